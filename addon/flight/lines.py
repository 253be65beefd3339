"""Shows a flight as the launcher's curve object."""

import bpy
import numpy as np
from mathutils import Matrix

from .. import caches, keys, props, rollback, scene, versions
from . import shots
from .shots import Prediction

_FAR = 500.0  # from the origin, past which single precision needs the line's own origin nearby
_IDENTITY = Matrix.Identity(4)


def refresh(context: bpy.types.Context, launcher: bpy.types.Object, to_first_contact: bool = False) -> Prediction:
    prediction = shots.predict(context, launcher, to_first_contact)
    show(context, launcher, prediction)
    return prediction


def show(context: bpy.types.Context, launcher: bpy.types.Object, prediction: Prediction) -> None:
    settings, points, line = launcher.arcstride_throw, prediction.points, _line(context, launcher)
    curve = line.data
    origin = points[0].astype(np.float32) if np.abs(points[0]).max() > _FAR else None
    place = _IDENTITY if origin is None else Matrix.Translation(origin)
    if line.matrix_world != place:
        line.matrix_world = place
    coordinates = np.ones((len(points), 4), np.float32)
    coordinates[:, :3] = points if origin is None else points - origin
    curve.splines.clear()
    spline = curve.splines.new("POLY")
    spline.points.add(len(points) - 1)
    spline.points.foreach_set("co", coordinates.ravel())
    if curve.bevel_depth != settings.thickness / 2 and (settings.thickness or line.get("styled")):
        curve.bevel_depth, line["styled"] = settings.thickness / 2, True
    if settings.line_material and line.active_material != settings.line_material:
        line.active_material = settings.line_material
    if settings.draw_on or curve.animation_data:
        _draw_on(curve, prediction if settings.draw_on else None)
    caches.predictions[launcher.session_uid] = prediction


def _line(context: bpy.types.Context, launcher: bpy.types.Object) -> bpy.types.Object:
    """Return the launcher's own line. A curve that is someone else's, or was deleted, is left alone."""
    line = launcher.arcstride_throw.curve
    if line and line.arcstride_collider.line_of == launcher and not line.library and _is_linked(context, line):
        if line.data.library or line.data.override_library:
            line.data = line.data.copy().make_local(clear_liboverride=True)
        if line.data.users == 1:
            return line
    curve = bpy.data.curves.new(f"{launcher.name} Line", "CURVE")
    curve.dimensions, curve.use_fill_caps, curve.twist_mode = "3D", True, "Z_UP"
    curve.materials.append(props.material("Arcstride Line", (1.0, 0.45, 0.05), glow=1.0))
    line = scene.add_object(context, curve.name, curve, beside=launcher)
    line.arcstride_collider.line_of, line.hide_select = launcher, True
    rollback.keep(launcher.arcstride_throw, "curve")
    launcher.arcstride_throw.curve = line
    return line


def _is_linked(context: bpy.types.Context, item: bpy.types.Object) -> bool:
    """Asking for its collections goes through every one in the file, so that comes second."""
    return item.visible_get(view_layer=context.view_layer) or bool(item.users_collection)


def _draw_on(curve: bpy.types.Curve, prediction: Prediction | None) -> None:
    """Key the tube's end to keep pace with the projectile, or take those keys away again."""
    action = curve.animation_data and curve.animation_data.action
    ours = action and action.get("arcstride_draw_on")
    if not prediction and not ours:
        return
    if ours:
        bpy.data.actions.remove(action)
        curve.animation_data_clear()
        curve.bevel_factor_end = 1
    if prediction:
        action = bpy.data.actions.new(f"{curve.name} Draw On")
        action["arcstride_draw_on"] = True
        versions.assign_action(curve, action)
        clock, times = prediction.shot.clock, prediction.times
        frames = np.arange(clock.start, clock.frame(times[-1]) + 1, 0.5)
        shares = np.interp(clock.time(frames), times, np.linspace(0, 1, len(times)))
        keys.write(versions.writable_curves(action, curve), "bevel_factor_end", "", frames, shares[:, None])
