import atexit
import os
import re
import sys
from collections import Counter
from pathlib import Path

import pytest
import seeded  # noqa: F401

sys.path[:0] = [str(Path(__file__).parent.parent / "tools")]
import checkout

SHARED = checkout.SHARED


def pytest_addoption(parser):
    parser.addoption(
        "--sweep", default="1/1", metavar="K/N", help="of each test marked `sweep`, run every Nth case from the Kth"
    )


def pytest_collection_modifyitems(config, items):
    share = re.fullmatch(r"(\d+)/(\d+)", config.getoption("sweep"))
    first, step = map(int, share.groups()) if share else (0, 0)
    if not 1 <= first <= step:
        raise pytest.UsageError("--sweep takes K/N with K from 1 to N, such as 1/2")
    cases, kept, left_out = Counter(), [], []
    for item in items:
        is_kept = True
        if item.get_closest_marker("sweep"):
            is_kept = cases[item.function] % step == first - 1
            cases[item.function] += 1
        (kept if is_kept else left_out).append(item)
    config.hook.pytest_deselected(items=left_out)
    items[:] = kept


def pytest_configure():
    # Test modules import parts of the add-on as they load.
    checkout.enable_addon()
    checkout.disable_addon()


def pytest_sessionfinish(exitstatus):
    import bpy

    if not bpy.app.binary_path:
        atexit.register(checkout.exit_at_once, exitstatus)


@pytest.fixture(autouse=True)
def addon():
    """Run each test in an empty file, with the add-on enabled."""
    checkout.empty_file()
    checkout.enable_addon()
    # Some tests call Blender's glTF importer themselves.
    checkout.module("addon.handlers").adopt_context()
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
