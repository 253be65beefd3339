"""The manual's script runs, and the names and files that it lists exist."""

import re

import bpy
import checkout
import numpy as np
from stage import distance_to_line, line

PAGE = (checkout.ROOT / "docs/scripting.md").read_text(encoding="utf-8")


def test_the_scripting_example_runs():
    names = {}
    exec(PAGE.split("```python")[1].split("```")[0], names)
    assert distance_to_line(np.array([8, 2, 0.1]), line(names["throw"].id_data))[0] < 0.01
    assert names["character"].id_data.animation_data.action.frame_range[1] > 300


def test_the_documented_names_exist():
    for section in PAGE.split("\n## ")[1:]:
        names = [
            name
            for row in section.splitlines()
            if row.startswith("| `")
            for name in re.findall(r"`(\w+)", row.split("|")[1])
        ]
        group = re.match(r"`\w+\.(\w+)`", section)
        known = bpy.types.Object.bl_rna.properties[group[1]].fixed_type.properties if group else dir(bpy.ops.arcstride)
        assert names
        assert not [name for name in names if name not in known]


def test_the_architecture_page_names_real_files_and_types():
    page = (checkout.ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    paths = re.findall(r"\b(?:addon|core|operators|panels|tests|tools)/[\w/]*(?:\.py)?", page)
    assert len(paths) > 100
    assert not [path for path in paths if not (checkout.ROOT / path).exists()]
    source = "".join(
        file.read_text(encoding="utf-8")
        for layer in ("addon", "core")
        for file in (checkout.ROOT / layer).rglob("*.py")
    )
    types = re.findall(r"`([A-Z][a-z]\w+)`", page)
    assert not [name for name in types if not re.search(rf"^(class {name}\b|{name} =)", source, re.MULTILINE)]
