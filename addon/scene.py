"""A scene's time and units, and putting objects into it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import chain
from math import ceil, floor, isfinite
from typing import Any

import bpy

from . import Refusal

LAST_FRAME = 1_048_574  # Blender's limit, either side of zero
_EARTH_GRAVITY = 9.81


def frame_rate(scene: bpy.types.Scene) -> float:
    return scene.render.fps / scene.render.fps_base


def metres_per_unit(scene: bpy.types.Scene) -> float:
    units = scene.unit_settings
    return 1.0 if units.system == "NONE" else units.scale_length


def stretch(scene: bpy.types.Scene) -> float:
    """Return the frames of keys that play for each of the playhead's. All of Arcstride's frames are those of keys."""
    return scene.render.frame_map_old / scene.render.frame_map_new


def frame_range(scene: bpy.types.Scene) -> tuple[int, int]:
    return floor(scene.frame_start * stretch(scene)), ceil(scene.frame_end * stretch(scene))


def present_frame(scene: bpy.types.Scene) -> int:
    return round(scene.frame_current * stretch(scene))


def gravity(scene: bpy.types.Scene, scale: float) -> tuple[float, float, float]:
    """Return the scene's gravity in m/s², times a scale.

    It is in scene units, but Blender does not rescale its default with them, and that one means the Earth's.
    """
    unit = metres_per_unit(scene)
    is_default = abs(scene.gravity.length - _EARTH_GRAVITY) < 0.02
    scale_converts_it = abs(scale * unit - 1) < 0.02
    factor = scale * scene.use_gravity * (1.0 if is_default and not scale_converts_it else unit)
    x, y, z = (part * factor for part in scene.gravity)
    if not isfinite(x + y + z):
        raise Refusal("the scene's gravity is not a finite number")
    return x, y, z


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


def set_meanwhile(back: ExitStack, owner: object, name: str, value: object) -> None:
    """Change a setting until the stack is closed."""
    if getattr(owner, name) != value:
        back.callback(setattr, owner, name, getattr(owner, name))
        setattr(owner, name, value)


def is_launcher(item: bpy.types.Object) -> bool:
    """Asking for the type first spares reading the settings of every object in a scene."""
    return item.type == "EMPTY" and item.arcstride_throw.is_launcher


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
