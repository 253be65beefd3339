name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

env:
  OPENBLAS_NUM_THREADS: "1"

jobs:
  lint:
    runs-on: ubuntu-24.04
    env:
      UV_PYTHON: "3.11"
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
      - run: uv run --only-group lint ruff check .
      - run: uv run --only-group lint ruff format --check .
      - run: uv run --only-group lint python tools/typecheck.py
      - run: uv run --only-group lint python tools/check_imports.py

  core:
    runs-on: ubuntu-24.04
    env:
      UV_PYTHON: "3.15"
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
      - run: uv run --no-group blender --group no-blender pytest tests/core

  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2022]
        blender: ["4-2", "4-3", "4-5", "5-2", "5-3"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    env:
      UV_PYTHON: ${{ startsWith(matrix.blender, '4') && '3.11' || '3.13' }}
      MARKERS: ${{ (matrix.blender != '4-5' && matrix.blender != '5-2') && 'not numerics' || '' }}
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
      # The tests that need other people's captures skip here, since those are not part of the project.
      - run: uv run --no-group blender --group blender-${{ matrix.blender }} pytest -m "$MARKERS"
        shell: bash

  packages:
    runs-on: ubuntu-24.04
    env:
      UV_PYTHON: "3.11"
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
      - run: uv run tools/build_zips.py
      - uses: actions/upload-artifact@v4
        with:
          name: extension-zips
          path: build/*.zip
          if-no-files-found: error
      - run: uv build
      - uses: actions/upload-artifact@v4
        with:
          name: python-package
          path: |
            dist/*.whl
            dist/*.tar.gz
          if-no-files-found: error
