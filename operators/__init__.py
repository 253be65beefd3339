"""One thin class for each button. The work is in `addon`, imported on the first click to keep start-up quick."""

import bpy

from . import demo, drag, presets, throws, walks

register, unregister = bpy.utils.register_classes_factory(
    [*throws.CLASSES, *drag.CLASSES, *presets.CLASSES, *walks.CLASSES, *demo.CLASSES]
)
