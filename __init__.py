"""Arcstride: throws, disc flights and motion-matched walks.

Blender loads this package as an extension. Installed with pip, it is the `arcstride` package, and a script calls
`register()` itself. Nothing here imports Blender until then, so that `arcstride.core` works without it.
"""

import atexit
import sys
from contextlib import ExitStack

_registration: ExitStack | None = None  # closing it unregisters every part, in reverse order


def register() -> None:
    """Add Arcstride's operators, properties and panels to Blender. A second call does nothing."""
    global _registration
    if _registration:
        return
    try:
        import bpy
    except ImportError as error:
        raise ImportError(f"Arcstride needs Blender's bpy module, which cannot be imported ({error})") from None
    if hasattr(bpy.types.Object, "arcstride_throw"):
        raise RuntimeError("Another copy of Arcstride is already registered; disable that one first")

    from . import operators, panels
    from .addon import exports, handlers, live, settings

    with ExitStack() as registered:
        for part in (settings, handlers, exports, live, operators, panels):
            part.register()
            registered.callback(part.unregister)
        _registration = registered.pop_all()

    is_python_module = not bpy.app.binary_path
    if is_python_module:
        atexit.unregister(_release_blender)
        atexit.register(_release_blender)


def unregister() -> None:
    """Undo `register()`. It does nothing if Arcstride is not registered."""
    global _registration
    if _registration:
        registered, _registration = _registration, None
        registered.close()


def __getattr__(name: str) -> type:
    """Give Blender's glTF exporter the class that it looks for by this name in every add-on."""
    if name != "glTF2ExportUserExtension" or not _registration:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .addon.exports import GltfExtension

    return GltfExtension


def _release_blender() -> None:
    """Drop our references to `bpy` at exit.

    As a Python module, Blender 4 shuts down when `bpy` is freed, and hangs or crashes if that never happens.
    Registered classes keep it alive through their modules' globals. In 4.2 and 4.3, property groups do so even after
    they are unregistered.
    """
    unregister()
    for name, module in list(sys.modules.items()):
        if name.startswith(f"{__name__}."):
            vars(module).pop("bpy", None)
