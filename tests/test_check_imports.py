"""The import checker, on small synthetic source trees."""

import check_imports
import pytest

FOR_TYPING = "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    "
STAGES = ["math", "rig", "clips", "matching", "synthesis", "locomotion"]


@pytest.fixture(autouse=True)
def addon():
    """Overrides the fixture that enables the add-on, which these do not need."""


@pytest.fixture
def check(tmp_path):
    """Return a function that writes files, given as {path: source}, and returns the rules that they break."""

    def check(files):
        for name, source in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(source + "\n")
        return [line.split(": ", 1)[1] for line in check_imports.violations(tmp_path)]

    return check


def test_the_import_check_catches_an_upward_import(check):
    found = check({"core/bad.py": "import math\nimport bpy\nfrom ..addon import keys\nfrom . import fine"})
    assert [line.split()[-1] for line in found] == ["bpy", "addon"]


@pytest.mark.parametrize("source", ["import core.math", "from core import math", "from arcstride.core import math"])
def test_our_own_modules_are_imported_relatively(check, source):
    (found,) = check({"addon/a.py": source})
    assert found.endswith("by an absolute name")


@pytest.mark.parametrize("path", ["core/math/a.py", "addon/a.py", "__main__.py"])
@pytest.mark.parametrize("source", ["import os, ctypes.util", "def f():\n    from ctypes import c_int"])
def test_ctypes_is_refused_everywhere(check, path, source):
    assert check({path: source}) == ["nothing may import ctypes"]


@pytest.mark.parametrize(
    "back",
    ["from . import a", "from .a import x", "def f():\n    from ..addon import a", FOR_TYPING + "from . import a"],
)
def test_a_cycle_is_found_however_it_is_closed(check, back):
    files = {"addon/a.py": "from .sub import b", "addon/sub/b.py": "from ..c import y", "addon/c.py": back}
    assert check(files) == ["import cycle addon.a -> addon.sub.b -> addon.c -> addon.a"]


def test_separate_cycles_are_each_reported_and_a_diamond_is_none(check):
    diamond = {"addon/a.py": "from . import b, c", "addon/b.py": "from . import d", "addon/c.py": "from . import d"}
    assert not check(diamond | {"addon/d.py": ""})
    pairs = {f"panels/{one}.py": f"from . import {other}" for one, other in ("ab", "ba", "cd", "dc")}
    assert len(check(pairs)) == 2


def test_only_the_typing_imports_of_the_caches_may_close_a_cycle(check):
    assert not check({"addon/a.py": "from . import caches", "addon/caches.py": FOR_TYPING + "from .a import A"})
    assert check({"addon/caches.py": FOR_TYPING + "pass\nelse:\n    from .a import A"})
    assert check({"addon/caches.py": "def f():\n    from .a import A"})
    assert check({"addon/caches.py": FOR_TYPING + "from ..panels import a"}) == ["addon may not import panels"]


def test_a_package_is_in_a_cycle_only_if_its_own_names_are_imported(check):
    assert not check({"addon/__init__.py": "from . import a", "addon/a.py": "from . import b", "addon/b.py": ""})
    assert check({"addon/b.py": "from . import Job"}) == ["import cycle addon -> addon.a -> addon.b -> addon"]


@pytest.mark.parametrize("importer", [*STAGES, "flight"])
def test_the_packages_of_the_core_keep_their_order(check, importer):
    others = [name for name in [*STAGES, "flight"] if name != importer]
    allowed = ["math"] if importer == "flight" else STAGES[: STAGES.index(importer)]
    source = "from ..errors import Refusal\nfrom .c import y\n" + "\n".join(
        f"from ..{name} import b" for name in others
    )
    assert check({f"core/{importer}/a.py": source}) == [
        f"core.{importer} may not import core.{name}" for name in others if name not in allowed
    ]


def test_a_new_package_of_the_core_must_be_given_its_place(check):
    assert check({"core/new/a.py": "from ..math import b"}) == ["core.new may not import core.math"]
