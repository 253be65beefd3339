"""Shows a flight as the launcher's line, which is a curve object."""

import bpy
import numpy as np
from mathutils import Matrix

from .. import caches, ownership, props, rollback, scene
from . import draw_on, predictions
from .predictions import Prediction

_FAR_FROM_ORIGIN = 500.0  # scene units; past this, single precision needs the line's own origin nearby
_IDENTITY = Matrix.Identity(4)
_APPLIED_THICKNESS = "styled"  # on the line: the Thickness setting that its bevel was last set from
_PAINT = props.Paint("Arcstride Line", (1.0, 0.45, 0.05))


def refresh(context: bpy.types.Context, launcher: bpy.types.Object) -> list[str]:
    """Predict a launcher's flight and show it. Return remarks."""
    return show(context, launcher, predictions.predict(context, launcher))


def preview(context: bpy.types.Context, launcher: bpy.types.Object, to_first_contact: bool) -> None:
    """Predict a flight and move the points of the existing line. It adds and keys nothing, so a timer may call it."""
    prediction = predictions.predict(context, launcher, to_first_contact)
    caches.store.predictions[launcher.session_uid] = prediction
    line = _own_line(context, launcher)
    if line and not (line.data.library or line.data.override_library):
        _set_points(line, launcher, prediction)


def show(context: bpy.types.Context, launcher: bpy.types.Object, prediction: Prediction) -> list[str]:
    """Draw a prediction on the launcher's line, adding a line if it has none to change. Return remarks."""
    settings = launcher.arcstride_throw
    remarks = []
    line = _own_line(context, launcher)
    if not line:
        old = settings.curve
        if old and old.arcstride_collider.line_of == launcher and _is_in_a_collection(context, old):
            remarks.append(f"'{old.name}' has been changed, so it stays as it is and the throw has a new line")
        line = _new_line(context, launcher)
    elif line.data.library or line.data.override_library:
        line.data = line.data.copy().make_local(clear_liboverride=True)
    _set_points(line, launcher, prediction)
    if settings.line_material and line.active_material != settings.line_material:
        line.active_material = settings.line_material
    if settings.draw_on or line.data.animation_data:
        with ownership.kept([line.data]):
            draw_on.update(line.data, prediction if settings.draw_on else None)
    caches.store.predictions[launcher.session_uid] = prediction
    return remarks


def adopt(line: bpy.types.Object) -> None:
    """Claim a line and its Draw On keys, in a file that has no ownership stamps."""
    if ownership.is_made(line) or line.parent or line.type != "CURVE":
        return
    if ownership.stem(line.name).endswith(" Line"):
        draw_on.adopt(line.data)
        for block in (line, line.data):
            ownership.adopt(block, block.name)


def _set_points(line: bpy.types.Object, launcher: bpy.types.Object, prediction: Prediction) -> None:
    points, curve = prediction.points, line.data
    matrix = _IDENTITY
    if np.abs(points[0]).max() > _FAR_FROM_ORIGIN:
        origin = points[0].astype(np.float32)
        matrix = Matrix.Translation(origin)
        points = points - origin
    if line.matrix_basis != matrix:
        line.matrix_basis = matrix
        ownership.claim(line, "place")
    coordinates = np.ones((len(points), 4), np.float32)
    coordinates[:, :3] = points
    curve.splines.clear()
    spline = curve.splines.new("POLY")
    spline.points.add(len(points) - 1)
    spline.points.foreach_set("co", coordinates.ravel())
    # A bevel that the artist set on the curve itself stays until the Thickness setting changes.
    thickness = launcher.arcstride_throw.thickness
    if line.get(_APPLIED_THICKNESS, 0) != thickness:
        curve.bevel_depth = thickness / 2
        line[_APPLIED_THICKNESS] = thickness
    ownership.claim(curve, "content")


def _own_line(context: bpy.types.Context, launcher: bpy.types.Object) -> bpy.types.Object | None:
    """Return the launcher's line, unless it is deleted, shared or edited. Keys on it do not count as an edit."""
    line = launcher.arcstride_throw.curve
    if not line or line.arcstride_collider.line_of != launcher or line.library:
        return None
    if not _is_in_a_collection(context, line):
        return None
    if line.type != "CURVE" or line.mode == "EDIT" or (line.data.users > 1 and not line.data.library):
        return None
    adopt(line)
    is_untouched = ownership.is_ours(line, "name", "place")
    return line if is_untouched and (line.data.library or ownership.is_ours(line.data, "content")) else None


def _new_line(context: bpy.types.Context, launcher: bpy.types.Object) -> bpy.types.Object:
    curve = bpy.data.curves.new(f"{launcher.name} Line", "CURVE")
    curve.dimensions = "3D"
    curve.use_fill_caps = True
    curve.twist_mode = "Z_UP"
    curve.materials.append(props.material(*_PAINT, glow=1.0))
    line = scene.add_object(context, curve.name, curve, beside=launcher)
    line.arcstride_collider.line_of = launcher
    line.hide_select = True
    line[_APPLIED_THICKNESS] = 0.0
    rollback.keep(launcher.arcstride_throw, "curve")
    launcher.arcstride_throw.curve = line
    ownership.claim(line)
    ownership.claim(curve)
    return line


def _is_in_a_collection(context: bpy.types.Context, item: bpy.types.Object) -> bool:
    """`users_collection` goes through every collection in the file, so visibility is tried first."""
    return item.visible_get(view_layer=context.view_layer) or bool(item.users_collection)
