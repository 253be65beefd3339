"""Runs pyright with Blender's type stubs, after telling them of the properties that the add-on registers."""

import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


# The add-on reaches these classes only through subclasses, whose members the base's stub lacks.
_OPEN_CLASSES = "NodeSocket|Attribute|Modifier|ActionStrip|Gizmo|Space|PropertyGroup"
_ANY_MEMBER = (
    "    def __getattr__(self, name: str) -> typing.Any: ...\n"
    "    def __setattr__(self, name: str, value: typing.Any) -> None: ...\n"
)


def _add_members(stubs: str, classes: str, members: str) -> str:
    """Insert lines at the start of each class whose name matches a pattern."""
    return re.sub(rf"(?m)^class ({classes})\(.*\):\n", lambda header: header[0] + members, stubs)


def amend(stubs: str) -> str:
    """Return the stubs of `bpy.types` with the add-on's properties added, and the sources of false errors removed."""
    settings = (ROOT / "addon/settings/__init__.py").read_text(encoding="utf-8")
    our_properties = "".join(f"    {name}: typing.Any\n" for name in re.findall(r'"(arcstride_\w+)"', settings))
    stubs = _add_members(stubs, "Object|Action", our_properties)
    stubs = _add_members(stubs, _OPEN_CLASSES, _ANY_MEMBER)
    # The type of `Object.data` depends on `Object.type`, which a union cannot express.
    stubs = re.sub(r"    data: \(\n +Armature\n[^)]*\)\n", "    data: typing.Any\n", stubs)
    # The stubs make every pointer optional, even `context.scene`.
    stubs = re.sub(r"(?m)^(    \w+: [\w.]+|    def \w+\(self\) -> [\w.]+) \| None", r"\1", stubs)
    # The stubs list only some of the items of these enums.
    stubs = re.sub(r"(    (?:fill_mode|engine): )typing.Literal\[[^]]*\]", r"\1str", stubs)
    # A member of `Context` named `property` hides the decorator from the rest of that class.
    head, context, tail = re.split(r"(?s)(\nclass Context\(.*?(?=\nclass ))", stubs, maxsplit=1)
    return head + re.sub(r"(?m)^(    (?:def )?)property\b", r"\1property_", context) + tail


if __name__ == "__main__":
    folder = ROOT / "build/typings/bpy"
    shutil.copytree(Path(sysconfig.get_path("purelib"), "bpy-stubs"), folder, dirs_exist_ok=True)
    types = folder / "types/__init__.pyi"
    types.write_text(amend(types.read_text(encoding="utf-8")), encoding="utf-8")
    with (folder / "ops/__init__.pyi").open("a", encoding="utf-8") as operators:
        operators.write("\nimport typing\narcstride: typing.Any\n")
    sys.exit(subprocess.run([sys.executable, "-m", "pyright"], cwd=ROOT, check=False).returncode)
