"""One thin class for each button. The work is in `addon`, imported on the first click to keep start-up quick."""

import bpy

from . import clips, command, demo, drag, presets, throws, walks

_CLASSES = (*throws.CLASSES, *drag.CLASSES, *presets.CLASSES, *clips.CLASSES, *walks.CLASSES, *demo.CLASSES)


def register() -> None:
    for operator in _CLASSES:
        bpy.utils.register_class(operator)
    command.register()


def unregister() -> None:
    command.unregister()
    for operator in reversed(_CLASSES):
        bpy.utils.unregister_class(operator)
