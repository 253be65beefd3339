"""A scene's time and units, and putting objects into it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy


def frame_rate(scene: bpy.types.Scene) -> float:
    return scene.render.fps / scene.render.fps_base


def metres_per_unit(scene: bpy.types.Scene) -> float:
    units = scene.unit_settings
    return 1.0 if units.system == "NONE" else units.scale_length


def add_object(
    context: bpy.types.Context, name: str, data: Any = None, beside: bpy.types.Object | None = None
) -> bpy.types.Object:
    created = bpy.data.objects.new(name, data)
    (beside.users_collection[0] if beside else context.collection).objects.link(created)
    return created


def activate(context: bpy.types.Context, chosen: bpy.types.Object) -> None:
    """Make an object the only selected one, and active."""
    context.view_layer.update()
    for other in list(context.view_layer.objects.selected):
        other.select_set(False)
    chosen.select_set(True)
    context.view_layer.objects.active = chosen


def leave_edit_modes(context: bpy.types.Context) -> None:
    if context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")


@contextmanager
def scratch_scene(context: bpy.types.Context) -> Iterator[bpy.types.Scene]:
    """Run importers in an empty scene, then remove it with everything that was made meanwhile."""
    before = set(_all_data())
    scene = bpy.data.scenes.new("Arcstride Scratch")
    try:
        with context.temp_override(scene=scene, view_layer=scene.view_layers[0]):
            yield scene
    finally:
        bpy.data.batch_remove([block for block in _all_data() if block not in before])


def _all_data() -> Iterator[bpy.types.ID]:
    for collection in bpy.data.bl_rna.properties:
        if collection.type == "COLLECTION" and collection.identifier != "shape_keys":
            yield from getattr(bpy.data, collection.identifier)
