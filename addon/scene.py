"""A scene's time and units, and putting objects into it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import chain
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
    home(context, beside).objects.link(created)
    return created


def home(context: bpy.types.Context, beside: bpy.types.Object | None = None) -> bpy.types.Collection:
    """Return the collection for something new. A linked or overridden one cannot take it."""
    wanted = beside.users_collection if beside else [context.collection]
    return next((each for each in wanted if not (each.library or each.override_library)), context.scene.collection)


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


def window_of(context: bpy.types.Context) -> bpy.types.Window:
    """In Blender 4.2 and 4.3, `context.window` can belong to a scene that is gone, and changing it then crashes."""
    windows = context.window_manager.windows
    return next((window for window in windows if window == context.window), windows[0])


@contextmanager
def scratch_scene(context: bpy.types.Context) -> Iterator[bpy.types.Scene]:
    """Run importers in an empty scene, then remove it with everything that was made meanwhile."""
    before = set(all_data())
    # The glTF importer works on the window's scene, whatever the context says.
    window = window_of(context)
    shown, layer = window.scene, window.view_layer
    scene = window.scene = bpy.data.scenes.new("Arcstride Scratch")
    try:
        with context.temp_override(window=window):
            yield scene
    finally:
        window.scene, window.view_layer = shown, layer
        remove_all_but(before)


def copy_tree(root: bpy.types.Object, collection: bpy.types.Collection) -> bpy.types.Object:
    """Copy an object and its children, sharing their data, and point the copies at each other."""
    copies = {item: item.copy() for item in (root, *root.children_recursive) if not item.arcstride_throw.is_launcher}
    for item, copy in copies.items():
        collection.objects.link(copy)
        if item.parent in copies:
            copy.parent, copy.matrix_parent_inverse = copies[item.parent], item.matrix_parent_inverse
        for modifier in (modifier for modifier in copy.modifiers if modifier.type == "ARMATURE"):
            modifier.object = copies.get(modifier.object, modifier.object)
    return copies[root]


def all_data() -> Iterator[bpy.types.ID]:
    return chain.from_iterable(getattr(bpy.data, kind) for kind in _kinds_of_data())


def remove_all_but(kept: set[bpy.types.ID]) -> None:
    if new := [block for block in all_data() if block not in kept]:
        bpy.data.batch_remove(new)


@cache
def _kinds_of_data() -> list[str]:
    """Shape keys come and go with their owners."""
    lists = (field.identifier for field in bpy.data.bl_rna.properties if field.type == "COLLECTION")
    return [name for name in lists if name not in ("shape_keys", "all_ids")]
