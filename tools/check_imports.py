"""Checks that imports point down the layers: panels, operators, addon, core."""

import ast
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
_BLENDER = {"bpy", "mathutils", "addon_utils", "bpy_extras"}
ALLOWED = {
    "core": {"core", "numpy", "scipy"},
    "addon": {"addon", "core", "numpy", "scipy", *_BLENDER},
    "operators": {"operators", "addon", "bl_operators", *_BLENDER},
    "panels": {"panels", "operators", "addon", "gpu", "gpu_extras", "blf", *_BLENDER},
}


def imports(path: Path, root: Path) -> Iterator[tuple[int, str]]:
    """Yield the line and the top-level package of each import; one of ours must be relative."""
    package = path.relative_to(root).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            module = getattr(node, "module", None)
            level = getattr(node, "level", 0)
            for name in [module] if module else [alias.name for alias in node.names]:
                top = (*(package[: len(package) - level + 1] if level else ()), *name.split("."))[0]
                yield node.lineno, top if level or top not in ALLOWED else f"{top} by an absolute name"


def violations(root: Path) -> list[str]:
    return [
        f"{path.relative_to(root)}:{line}: {layer} may not import {name}"
        for layer, allowed in ALLOWED.items()
        for path in sorted((root / layer).rglob("*.py"))
        for line, name in imports(path, root)
        if name not in allowed and name not in sys.stdlib_module_names
    ]


if __name__ == "__main__":
    sys.exit("\n".join(violations(ROOT)) or 0)
