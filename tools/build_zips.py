"""Builds one extension zip for each platform, with scipy inside.

uv run tools/build_zips.py [PLATFORM ...]
"""

import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import checkout

# Blender 4.2 to 5.0 have Python 3.11; later ones, and some Linux distributions' builds, 3.13.
SCIPY = {"3.11": "1.15.3", "3.13": "1.18.1"}
# scipy's first wheels for Windows on ARM are of 1.16, which needs the numpy of Blender 4.4 or later.
SCIPY_BY_PLATFORM = {"windows-arm64": SCIPY | {"3.11": "1.16.3"}}
WHEEL_PLATFORMS = {
    "linux-x64": ["manylinux2014_x86_64", "manylinux_2_28_x86_64"],
    "macos-arm64": ["macosx_12_0_arm64"],
    "macos-x64": ["macosx_12_0_x86_64"],
    "windows-arm64": ["win_arm64"],
    "windows-x64": ["win_amd64"],
}


def shipped_paths() -> list[str]:
    """Return the top-level files and folders of a zip: those of the wheel, without the standalone command."""
    project = tomllib.loads((checkout.ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    return ["LICENSE", *(name for name in project["tool"]["hatch"]["build"]["only-include"] if name != "__main__.py")]


def builder() -> Path:
    """Return Blender's own extension builder and validator."""
    import bpy

    return Path(bpy.utils.__file__).parents[3] / "addons_core/bl_pkg/cli/blender_ext.py"


def _download_scipy(version: str, python: str, platform: str, folder: Path) -> None:
    """The wheel appears in the folder only once it is complete, because two test runs may share that folder."""
    folder.mkdir(parents=True, exist_ok=True)
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
    target = [f"--python-version={python}", *(f"--platform={tag}" for tag in WHEEL_PLATFORMS[platform])]
    with tempfile.TemporaryDirectory(dir=folder) as staging:
        subprocess.run([*download, *target, f"--dest={staging}", f"scipy=={version}"], check=True)
        for wheel in Path(staging).iterdir():
            wheel.replace(folder / wheel.name)


def scipy_wheels(platform: str) -> list[Path]:
    """Return the platform's wheels, fetched once into the `wheels` folder. numpy is Blender's own."""
    wheels = []
    for python, version in SCIPY_BY_PLATFORM.get(platform, SCIPY).items():
        folder = checkout.ROOT / "wheels" / f"{platform}-{python}-{version}"
        if not list(folder.glob("*.whl")):
            _download_scipy(version, python, platform, folder)
        wheels += folder.glob("*.whl")
    return wheels


def _copy_source(source: Path, platforms: list[str], manifest: str) -> None:
    """Fill a folder for the builder: the shipped files, the platforms' wheels, and a manifest that lists them."""
    for name in shipped_paths():
        copy = shutil.copytree if (checkout.ROOT / name).is_dir() else shutil.copy
        copy(checkout.ROOT / name, source / name)
    (source / "wheels").mkdir()
    wheels = [wheel for platform in platforms for wheel in scipy_wheels(platform)]
    for wheel in wheels:
        shutil.copy(wheel, source / "wheels")
    listed = f"platforms = {platforms}\nwheels = {[f'./wheels/{wheel.name}' for wheel in wheels]}"
    lines = [listed if line.startswith("platforms =") else line for line in manifest.splitlines()]
    (source / "blender_manifest.toml").write_text("\n".join(lines) + "\n", encoding="utf-8")


def build(platforms: list[str], folder: Path) -> list[Path]:
    """Build and validate one zip for each platform in the folder, and return their paths."""
    folder.mkdir(parents=True, exist_ok=True)
    manifest = (checkout.ROOT / "blender_manifest.toml").read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as source:
        _copy_source(Path(source), platforms, manifest)
        options = ["--split-platforms", f"--source-dir={source}", f"--output-dir={folder}"]
        subprocess.run([sys.executable, builder(), "build", *options], check=True)
    version = tomllib.loads(manifest)["version"]
    zips = [folder / f"arcstride-{version}-{platform.replace('-', '_')}.zip" for platform in platforms]
    for path in zips:
        subprocess.run([sys.executable, builder(), "validate", path], check=True)
    return zips


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(WHEEL_PLATFORMS):
        sys.exit(f"Unknown platform {unknown.pop()}; choose from {', '.join(WHEEL_PLATFORMS)}")
    build(sys.argv[1:] or list(WHEEL_PLATFORMS), checkout.ROOT / "build")
