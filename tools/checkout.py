"""Enables this checkout as an extension, in a Blender profile of its own. Import it before `bpy`."""

import atexit
import importlib
import os
import shutil
import sys
import tempfile
from pathlib import Path
from types import ModuleType

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"  # other people's captures and measurements, which a clone does not have
PACKAGE = "bl_ext.checkout.arcstride"

_profile = Path(tempfile.mkdtemp(prefix="arcstride-"))
os.environ.setdefault("BLENDER_USER_RESOURCES", str(_profile))


@atexit.register
def remove_profile() -> None:
    shutil.rmtree(_profile, ignore_errors=True)


def exit_at_once(status: int) -> None:
    """As a Python module, Blender 4 hangs at an ordinary exit once Rigify has generated a rig."""
    sys.stdout.flush()
    remove_profile()
    os._exit(status)


def _link_into(folder: Path) -> None:
    if not folder.exists():
        folder.mkdir(parents=True)
        try:
            (folder / "arcstride").symlink_to(ROOT, target_is_directory=True)
        except OSError:  # Windows allows links only in developer mode
            shutil.copytree(ROOT, folder / "arcstride", ignore=shutil.ignore_patterns(".*", "build", "wheels"))


def installed_profile(folder: Path) -> tuple[dict[str, str], str]:
    """Return the environment in which another Blender finds this checkout installed, and its module's name there."""
    _link_into(folder / "extensions" / "user_default")
    return {"BLENDER_USER_RESOURCES": str(folder)}, "bl_ext.user_default.arcstride"


def add_repository() -> None:
    """Add an extension repository that holds a link to this checkout."""
    import bpy

    repositories = bpy.context.preferences.extensions.repos
    if not any(repository.module == "checkout" for repository in repositories):
        folder = _profile / "checkout"
        _link_into(folder)
        repositories.new(name="Checkout", module="checkout", custom_directory=str(folder))


def enable_addon() -> None:
    import bpy

    add_repository()
    bpy.ops.preferences.addon_enable(module=PACKAGE)


def disable_addon() -> None:
    import bpy

    bpy.ops.preferences.addon_disable(module=PACKAGE)


def empty_file() -> None:
    import bpy

    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


def module(name: str) -> ModuleType:
    """Return one of the enabled add-on's modules, such as "core.flight.ball"."""
    return importlib.import_module(f"{PACKAGE}.{name}")
