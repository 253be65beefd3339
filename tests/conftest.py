import atexit
import os
import sys
from pathlib import Path

import pytest
import seeded  # noqa: F401

sys.path[:0] = [str(Path(__file__).parent.parent / "tools")]
import checkout

SHARED = checkout.SHARED


def pytest_configure():
    # Test modules import parts of the add-on as they load.
    checkout.enable_addon()
    checkout.disable_addon()


def pytest_sessionfinish(exitstatus):
    import bpy

    def leave():
        sys.stdout.flush()
        checkout.remove_profile()
        os._exit(exitstatus)

    # As a Python module, Blender 4 hangs at exit once Rigify has generated a rig.
    if not bpy.app.binary_path:
        atexit.register(leave)


@pytest.fixture(autouse=True)
def addon():
    checkout.empty_file()
    checkout.enable_addon()
    # Some tests call Blender's glTF importer themselves.
    checkout.module("addon.caches").adopt_context()
    yield
    checkout.disable_addon()


@pytest.fixture
def shared():
    """The folder of other people's captures and measurements, which is not part of the project."""
    if not SHARED.is_dir():
        (pytest.fail if os.environ.get("ARCSTRIDE_NEEDS_SHARED") else pytest.skip)(
            "needs the reference data in ../shared"
        )
    if str(SHARED / "yardstick") not in sys.path:
        sys.path.append(str(SHARED / "yardstick"))
    return SHARED
