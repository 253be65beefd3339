"""Checks the structure of the imports: layers point down, core's packages keep their order, and nothing is circular.

Every import statement counts, also inside a function or under `TYPE_CHECKING`.
"""

import ast
import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent

_BLENDER = {"bpy", "mathutils", "addon_utils", "bpy_extras"}
# What each layer may import, besides the standard library.
LAYERS = {
    "core": {"core", "numpy", "scipy"},
    "addon": {"addon", "core", "numpy", "scipy", *_BLENDER},
    "operators": {"operators", "addon", "command_options", "bl_operators", *_BLENDER},
    "panels": {"panels", "operators", "addon", "gpu", "gpu_extras", "blf", *_BLENDER},
    "command_options": set(),
}
# What each part of core may import from core, besides itself. A new package must be given its place here.
CORE_ORDER = {
    "errors": set(),
    "math": {"errors"},
    "rig": {"errors", "math"},
    "clips": {"errors", "math", "rig"},
    "matching": {"errors", "math", "rig", "clips"},
    "synthesis": {"errors", "math", "rig", "clips", "matching"},
    "locomotion": {"errors", "math", "rig", "clips", "matching", "synthesis"},
    "flight": {"errors", "math"},
}
# Access to Blender's memory by address can corrupt a file when a struct's layout changes.
BANNED = {"ctypes", "_ctypes"}
# The caches are typed by the modules that fill them, so this module's `TYPE_CHECKING` imports may close a cycle.
TYPED_CACHES = ("addon", "caches")

Module = tuple[str, ...]  # the parts of a dotted name; one of ours is relative to the root, which is ()


class Import(NamedTuple):
    importer: Module
    imported: Module
    location: str  # "path:line"
    is_relative: bool
    is_for_typing: bool


def _module_files(root: Path) -> dict[Module, Path]:
    paths = [*root.glob("*.py"), *(path for layer in LAYERS for path in (root / layer).rglob("*.py"))]
    files = {}
    for path in sorted(paths):
        parts = path.relative_to(root).with_suffix("").parts
        files[parts[:-1] if parts[-1] == "__init__" else parts] = path
    return files


def _nodes_for_typing(tree: ast.Module) -> set[ast.AST]:
    """Return the nodes that stand under `if TYPE_CHECKING:`."""
    conditions = (node for node in ast.walk(tree) if isinstance(node, ast.If))
    guards = (node for node in conditions if ast.unparse(node.test) in ("TYPE_CHECKING", "typing.TYPE_CHECKING"))
    return {node for guard in guards for statement in guard.body for node in ast.walk(statement)}


def _imported_modules(node: ast.Import | ast.ImportFrom, package: Module, ours: dict[Module, Path]) -> list[Module]:
    """Return the modules that a statement names. The packages that Python loads on the way are not among them."""
    if isinstance(node, ast.Import):
        return [tuple(alias.name.split(".")) for alias in node.names]
    source = tuple(node.module.split(".")) if node.module else ()
    if not node.level:
        return [source]
    source = package[: len(package) - node.level + 1] + source
    # In `from package import name`, the name is a submodule or else something that the package itself defines.
    candidates = ((*source, alias.name) for alias in node.names)
    return list(dict.fromkeys(candidate if candidate in ours else source for candidate in candidates))


def _imports(root: Path) -> Iterator[Import]:
    files = _module_files(root)
    for module, path in files.items():
        relative_path = path.relative_to(root)
        tree = ast.parse(path.read_text(encoding="utf-8"))
        for_typing = _nodes_for_typing(tree)
        for node in ast.walk(tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                location = f"{relative_path.as_posix()}:{node.lineno}"
                is_relative = isinstance(node, ast.ImportFrom) and node.level > 0
                for imported in _imported_modules(node, relative_path.parts[:-1], files):
                    yield Import(module, imported, location, is_relative, node in for_typing)


def _broken_rule(found: Import) -> str | None:
    """Return the rule that a single import breaks, if any."""
    layer, target = _dotted(found.importer[:1]), _dotted(found.imported[:1])
    if not found.is_relative:
        if target in BANNED:
            return f"nothing may import {target}"
        # An extension's package name depends on the repository that it is installed in.
        if target in LAYERS or target == "arcstride":
            return f"{layer} may not import {target} by an absolute name"
        if target in sys.stdlib_module_names:
            return None
    if layer in LAYERS and target not in LAYERS[layer]:
        return f"{layer} may not import {target}"
    if layer == target == "core" and len(found.imported) > 1 and found.importer[:2] != found.imported[:2]:
        part = _dotted(found.importer[1:2])
        if found.imported[1] not in CORE_ORDER.get(part, ()):
            return f"{_dotted(found.importer[:2])} may not import {_dotted(found.imported[:2])}"
    return None


def _cycles(imports: list[Import]) -> list[str]:
    """Describe enough of the shortest cycles to name every module that is in one."""
    graph: dict[Module, list[Import]] = {}
    for found in imports:
        is_exempt = found.is_for_typing and found.importer == TYPED_CACHES
        if found.is_relative and not is_exempt:
            graph.setdefault(found.importer, []).append(found)

    descriptions, reported = [], set()
    for module in graph:
        if module not in reported and (cycle := _shortest_cycle(module, graph)):
            reported.update(step.importer for step in cycle)
            chain = " -> ".join(_dotted(each) for each in [module, *(step.imported for step in cycle)])
            descriptions.append(f"{cycle[0].location}: import cycle {chain}")
    return descriptions


def _shortest_cycle(start: Module, graph: dict[Module, list[Import]]) -> list[Import] | None:
    """Search breadth first for a chain of imports from a module back to itself."""
    chains = deque([step] for step in graph[start])
    visited = set()
    while chains:
        chain = chains.popleft()
        end = chain[-1].imported
        if end == start:
            return chain
        if end not in visited:
            visited.add(end)
            chains.extend([*chain, step] for step in graph.get(end, ()))
    return None


def _dotted(module: Module) -> str:
    return ".".join(module) or "__init__"


def violations(root: Path) -> list[str]:
    """Return one line for each import that breaks a rule, and then for each cycle."""
    imports = list(_imports(root))
    broken = [f"{found.location}: {rule}" for found in imports if (rule := _broken_rule(found))]
    return [*dict.fromkeys(broken), *_cycles(imports)]


if __name__ == "__main__":
    sys.exit("\n".join(violations(ROOT)) or 0)
