name: Set up
description: Installs uv, and on Linux the libraries that the bpy wheel links against

runs:
  using: composite
  steps:
    - uses: astral-sh/setup-uv@v6
      with:
        version: "0.14.1"
    - if: runner.os == 'Linux'
      shell: bash
      run: sudo apt-get update -q && xargs -a .ci/libraries sudo apt-get install -y -q --no-install-recommends
