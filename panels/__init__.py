"""The sidebar, the gizmo and the overlay: drawing only."""

from pathlib import Path

import bpy

from . import discs, gizmo, overlay, throws, walks

_PRESETS = str(Path(__file__).parent.parent)
_register, _unregister = bpy.utils.register_classes_factory(
    [*throws.FIRST, *discs.CLASSES, *throws.LAST, *walks.CLASSES, *gizmo.CLASSES]
)


def register() -> None:
    _register()
    bpy.utils.register_preset_path(_PRESETS)
    overlay.register()


def unregister() -> None:
    overlay.unregister()
    bpy.utils.unregister_preset_path(_PRESETS)
    _unregister()
