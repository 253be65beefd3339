"""Shows a flight as the launcher's curve object."""

import bpy
import numpy as np
from mathutils import Matrix

from .. import caches, key_tables, keys, ownership, props, rollback, scene, stack, versions
from . import requests
from .requests import Prediction

_FAR = 500.0  # from the origin, past which single precision needs the line's own origin nearby
_IDENTITY = Matrix.Identity(4)
_END = "bevel_factor_end"
_DRAWN_ON = "arcstride_draw_on"  # on the curve: a checksum of the keys that grow it


def refresh(context: bpy.types.Context, launcher: bpy.types.Object) -> list[str]:
    return show(context, launcher, requests.predict(context, launcher))


def follow(context: bpy.types.Context, launcher: bpy.types.Object, to_first_contact: bool) -> None:
    """Move the points of the line that is there. It adds and keys nothing, so a timer may call it."""
    prediction = caches.store.predictions[launcher.session_uid] = requests.predict(context, launcher, to_first_contact)
    if (line := _own_line(context, launcher)) and not (line.data.library or line.data.override_library):
        _shape(line, launcher, prediction)


def show(context: bpy.types.Context, launcher: bpy.types.Object, prediction: Prediction) -> list[str]:
    """Return remarks."""
    settings, remarks = launcher.arcstride_throw, []
    if not (line := _own_line(context, launcher)):
        if (old := settings.curve) and old.arcstride_collider.line_of == launcher and _is_linked(context, old):
            remarks.append(f"'{old.name}' has been changed, so it stays as it is and the throw has a new line")
        line = _new_line(context, launcher)
    elif line.data.library or line.data.override_library:
        line.data = line.data.copy().make_local(clear_liboverride=True)
    _shape(line, launcher, prediction)
    if settings.line_material and line.active_material != settings.line_material:
        line.active_material = settings.line_material
    if settings.draw_on or line.data.animation_data:
        with ownership.kept([line.data]):
            _draw_on(line.data, prediction if settings.draw_on else None)
    caches.store.predictions[launcher.session_uid] = prediction
    return remarks


def _shape(line: bpy.types.Object, launcher: bpy.types.Object, prediction: Prediction) -> None:
    points, curve, thickness = prediction.points, line.data, launcher.arcstride_throw.thickness
    origin = points[0].astype(np.float32) if np.abs(points[0]).max() > _FAR else None
    place = _IDENTITY if origin is None else Matrix.Translation(origin)
    if line.matrix_basis != place:
        line.matrix_basis = place
        ownership.claim(line, "place")
    coordinates = np.ones((len(points), 4), np.float32)
    coordinates[:, :3] = points if origin is None else points - origin
    curve.splines.clear()
    spline = curve.splines.new("POLY")
    spline.points.add(len(points) - 1)
    spline.points.foreach_set("co", coordinates.ravel())
    # A bevel that was set on the curve itself stands until the Thickness changes.
    if line.get("styled", 0) != thickness:
        curve.bevel_depth, line["styled"] = thickness / 2, thickness
    ownership.claim(curve, "content")


def _own_line(context: bpy.types.Context, launcher: bpy.types.Object) -> bpy.types.Object | None:
    """Return the launcher's line, unless it is deleted, shared, or the artist's now. Keys on it do not count."""
    line = launcher.arcstride_throw.curve
    if not line or line.arcstride_collider.line_of != launcher or line.library or not _is_linked(context, line):
        return None
    if line.type != "CURVE" or line.mode == "EDIT" or (line.data.users > 1 and not line.data.library):
        return None
    adopt(line)
    is_untouched = ownership.is_ours(line, "name", "place")
    return line if is_untouched and (line.data.library or ownership.is_ours(line.data, "content")) else None


def adopt(line: bpy.types.Object) -> None:
    """Claim a line, and its Draw On keys, as a version without stamps left them."""
    if (
        ownership.is_made(line)
        or line.parent
        or line.type != "CURVE"
        or not ownership.stem(line.name).endswith(" Line")
    ):
        return
    curve, data = line.data, line.data.animation_data
    if data and data.action and _DRAWN_ON in data.action and (channel := versions.played_curves(data).find(_END)):
        curve[_DRAWN_ON] = _checksum(channel)
        if len(versions.played_curves(data)) == 1:
            ownership.adopt(data.action, data.action.name)
    for block in (line, curve):
        ownership.adopt(block, block.name)


def _new_line(context: bpy.types.Context, launcher: bpy.types.Object) -> bpy.types.Object:
    curve = bpy.data.curves.new(f"{launcher.name} Line", "CURVE")
    curve.dimensions, curve.use_fill_caps, curve.twist_mode = "3D", True, "Z_UP"
    curve.materials.append(props.material("Arcstride Line", (1.0, 0.45, 0.05), glow=1.0))
    line = scene.add_object(context, curve.name, curve, beside=launcher)
    line.arcstride_collider.line_of, line.hide_select, line["styled"] = launcher, True, 0.0
    rollback.keep(launcher.arcstride_throw, "curve")
    launcher.arcstride_throw.curve = line
    ownership.claim(line)
    ownership.claim(curve)
    return line


def _is_linked(context: bpy.types.Context, item: bpy.types.Object) -> bool:
    """Asking for its collections goes through every one in the file, so that comes second."""
    return item.visible_get(view_layer=context.view_layer) or bool(item.users_collection)


def _checksum(channel: bpy.types.FCurve) -> str:
    return f"{key_tables.marks(keys.read_table(channel)).sum()} {len(channel.modifiers)} {channel.mute}"


def _draw_on(curve: bpy.types.Curve, prediction: Prediction | None) -> None:
    """Key the tube's end to keep pace with the projectile, or take those keys away. The artist's own stay."""
    data = curve.animation_data
    action = data and data.action
    if action and (action.library or versions.is_shared(action, curve)):
        return
    channel = next((each for each in versions.played_curves(data) if each.data_path == _END), None) if action else None
    if channel and curve.get(_DRAWN_ON) == _checksum(channel):
        versions.played_curves(data).remove(channel)
        curve.bevel_factor_end = 1
    elif channel or _END in stack.keyed_paths(curve) | stack.driven_paths(curve):
        return
    if prediction:
        if not action:
            versions.assign_action(curve, action := bpy.data.actions.new(f"{curve.name} Draw On"))
            ownership.claim(action)
        clock, times = prediction.request.clock, prediction.times
        frames = np.arange(clock.start, clock.frame(times[-1]) + 1, 0.5)
        shares = np.interp(clock.time(frames), times, np.linspace(0, 1, len(times)))
        keys.write(curves := versions.writable_curves(action, curve), _END, "", frames, shares[:, None])
        curve[_DRAWN_ON] = _checksum(curves.find(_END))
        if len(curves) == 1 and ownership.is_made(action):
            ownership.claim(action, "content")
    elif channel and not versions.played_curves(data) and ownership.is_ours(action, "name", "additions"):
        bpy.data.actions.remove(action)
