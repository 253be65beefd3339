"""Scene access: time, units, gravity, adding objects, and tracking new data-blocks."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import chain
from math import ceil, floor, isfinite
from typing import Any

import bpy

from . import Refusal

LAST_FRAME = 1_048_574  # Blender's limit, either side of zero
_EARTH_GRAVITY = 9.81  # m/s², and Blender's default in any unit
_DEFAULT_GRAVITY_TOLERANCE = 0.02  # scene units/s²; gravity this close to the default counts as unchanged
_UNIT_CONVERSION_TOLERANCE = 0.02  # relative; a gravity scale this close to the units per metre counts as a conversion


def frame_rate(scene: bpy.types.Scene) -> float:
    return scene.render.fps / scene.render.fps_base


def metres_per_unit(scene: bpy.types.Scene) -> float:
    units = scene.unit_settings
    return 1.0 if units.system == "NONE" else units.scale_length


def time_stretch(scene: bpy.types.Scene) -> float:
    """Return the time stretching: animation frames per playhead frame. Arcstride counts in animation frames."""
    return scene.render.frame_map_old / scene.render.frame_map_new


def frame_range(scene: bpy.types.Scene) -> tuple[int, int]:
    """Return the scene's first and last frames, in animation frames."""
    return floor(scene.frame_start * time_stretch(scene)), ceil(scene.frame_end * time_stretch(scene))


def current_frame(scene: bpy.types.Scene) -> int:
    """Return the animation frame under the playhead."""
    return round(scene.frame_current * time_stretch(scene))


def gravity(scene: bpy.types.Scene, scale: float) -> tuple[float, float, float]:
    """Return the scene's gravity in m/s², times a scale.

    Blender stores gravity in scene units, but does not rescale the default when the unit changes. So the default is
    read as the Earth's, unless the user's scale already converts it to scene units.
    """
    unit = metres_per_unit(scene)
    is_default = abs(scene.gravity.length - _EARTH_GRAVITY) < _DEFAULT_GRAVITY_TOLERANCE
    scale_converts_units = abs(scale * unit - 1) < _UNIT_CONVERSION_TOLERANCE
    to_metres = 1.0 if is_default and not scale_converts_units else unit
    factor = scale * to_metres if scene.use_gravity else 0.0
    x, y, z = (part * factor for part in scene.gravity)
    if not isfinite(x + y + z):
        raise Refusal("the scene's gravity is not a finite number")
    return x, y, z


def add_object(
    context: bpy.types.Context, name: str, data: Any = None, beside: bpy.types.Object | None = None
) -> bpy.types.Object:
    """Create an object, and link it into the collection that `collection_for` chooses."""
    created = bpy.data.objects.new(name, data)
    collection_for(context, beside).objects.link(created)
    return created


def collection_for(context: bpy.types.Context, beside: bpy.types.Object | None = None) -> bpy.types.Collection:
    """Return the collection for a new object: that of `beside`, or the active one.

    A linked or overridden collection cannot take new objects, so the fallback is the scene's own.
    """
    candidates = beside.users_collection if beside else [context.collection]
    editable = (each for each in candidates if not (each.library or each.override_library))
    return next(editable, context.scene.collection)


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
def editing(context: bpy.types.Context, item: bpy.types.Object) -> Iterator[None]:
    """Put an object alone in Edit Mode, and afterwards restore the selection and the mode."""
    objects = context.view_layer.objects
    active, selected = objects.active, list(objects.selected)
    mode: Any = active.mode if active else "OBJECT"
    leave_edit_modes(context)
    activate(context, item)
    bpy.ops.object.mode_set(mode="EDIT")
    try:
        yield
    finally:
        bpy.ops.object.mode_set(mode="OBJECT")
        item.select_set(False)
        for other in selected:
            other.select_set(True)
        objects.active = active
        if mode != "OBJECT":
            bpy.ops.object.mode_set(mode=mode)


def window_of(context: bpy.types.Context) -> bpy.types.Window:
    """Return the context's window, or the first, as the window manager lists it.

    In Blender 4.2 and 4.3, `context.window` can be owned by a scene that was removed, and changing it then crashes.
    """
    windows = context.window_manager.windows
    return next((window for window in windows if window == context.window), windows[0])


@contextmanager
def scratch_scene(context: bpy.types.Context) -> Iterator[bpy.types.Scene]:
    """Switch to an empty scene for importers. On exit, remove it and every data-block created since."""
    existing_data = set(all_data())
    # The glTF importer works on the window's scene, whatever the context says.
    window = window_of(context)
    window_scene, view_layer = window.scene, window.view_layer
    scene = window.scene = bpy.data.scenes.new("Arcstride Scratch")
    try:
        with context.temp_override(window=window):
            yield scene
    finally:
        window.scene, window.view_layer = window_scene, view_layer
        remove_all_but(existing_data)


def set_temporarily(back: ExitStack, owner: object, name: str, value: object) -> None:
    """Set a property, and restore its value when the exit stack `back` closes."""
    if getattr(owner, name) != value:
        back.callback(setattr, owner, name, getattr(owner, name))
        setattr(owner, name, value)


def is_launcher(item: bpy.types.Object) -> bool:
    # Testing the type first avoids reading the settings of every object in a scene.
    return item.type == "EMPTY" and item.arcstride_throw.is_launcher


def all_data() -> Iterator[bpy.types.ID]:
    return chain.from_iterable(getattr(bpy.data, name) for name in _data_collection_names())


def remove_all_but(kept: set[bpy.types.ID]) -> None:
    if new := [block for block in all_data() if block not in kept]:
        bpy.data.batch_remove(new)


@cache
def _data_collection_names() -> list[str]:
    """Return the names of the collections in `bpy.data`, except shape keys, which are removed with their owners."""
    names = (field.identifier for field in bpy.data.bl_rna.properties if field.type == "COLLECTION")
    return [name for name in names if name not in ("shape_keys", "all_ids")]
