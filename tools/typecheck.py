"""Runs pyright with Blender's type stubs, after telling them of the properties that the add-on registers."""

import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def amend(stubs: str) -> str:
    settings = (ROOT / "addon/settings/__init__.py").read_text(encoding="utf-8")
    ours = "".join(f"    {name}: typing.Any\n" for name in re.findall(r'"(arcstride_\w+)"', settings))
    # An object's data is whatever its type says, which a union cannot express.
    stubs = re.sub(r"    data: \(\n +Armature\n[^)]*\)\n", "    data: typing.Any\n", stubs)
    stubs = re.sub(r"(?m)^class (Object|Action)\(.*\):\n", lambda found: found[0] + ours, stubs)
    # The stubs call every pointer optional, even the scene; and these classes are only ever seen as subclasses.
    stubs = re.sub(r"(?m)^(    \w+: [\w.]+|    def \w+\(self\) -> [\w.]+) \| None", r"\1", stubs)
    stubs = re.sub(r"(    (?:fill_mode|engine): )typing.Literal\[[^]]*\]", r"\1str", stubs)
    anything = "    def __getattr__(self, name: str) -> typing.Any: ...\n"
    anything += "    def __setattr__(self, name: str, value: typing.Any) -> None: ...\n"
    bases = "NodeSocket|Attribute|Modifier|ActionStrip|Gizmo|Space|PropertyGroup"
    stubs = re.sub(rf"(?m)^class ({bases})\(.*\):\n", lambda found: found[0] + anything, stubs)
    # A member named `property` hides the decorator from the rest of its class.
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
