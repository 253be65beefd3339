"""A character's path: reading any curve's centre line, and starting a freehand one."""

from itertools import pairwise

import bpy
import numpy as np

from ...core.errors import Refusal
from ...core.math import splines
from ...core.math import vectors as vec
from ...core.math.vectors import Array
from .. import caches, scene, versions
from ..colliders.meshes import transformed

_RESOLUTION = 32  # samples a segment, whatever the curve's own resolution is


def read_splines(context: bpy.types.Context, path: bpy.types.Object) -> list[Array]:
    """Return each spline's centre line, with hooks and modifiers, as rows of world x, y, z and radius.

    `to_mesh` would give a bevelled curve's surface, and no radii. A bare copy of the curve cannot be made either:
    the live preview runs in a timer, where adding data can crash the next undo. So the splines are tessellated here.
    """
    if path.mode == "EDIT":
        context.view_layer.update()
        with caches.muted():  # or each preview would trigger the next
            path.update_from_editmode()
            context.view_layer.update()
    depsgraph = context.evaluated_depsgraph_get()
    evaluated = path.evaluated_get(depsgraph)
    curve = evaluated.to_curve(depsgraph, apply_modifiers=True)
    lines = [_tessellated(spline) for spline in curve.splines if spline.point_count_u > 1]
    evaluated.to_curve_clear()
    if not lines:
        raise Refusal(f"the path '{path.name}' has no line in it yet")
    matrix = np.array(evaluated.matrix_world, float)
    return [np.c_[transformed(line[:, :3], matrix), np.abs(line[:, 3])] for line in lines]


def _tessellated(spline: bpy.types.Spline) -> Array:
    """Return rows of x, y, z and radius along a spline, in its object's space."""
    cyclic = spline.use_cyclic_u
    if spline.type == "BEZIER":
        points = spline.bezier_points
        controls = [_read(points, field, 3) for field in ("co", "handle_left", "handle_right")]
        positions = splines.bezier(*controls, cyclic=cyclic, resolution=_RESOLUTION)
        radii = _read(points, "radius", 1)[:, 0]
        return np.c_[positions, splines.bezier_attribute(radii, spline.radius_interpolation, cyclic, _RESOLUTION)]
    weighted = _read(spline.points, "co", 4)
    points = np.c_[weighted[:, :3], _read(spline.points, "radius", 1)]
    if spline.type == "POLY":
        return splines.polyline(points, cyclic)
    order = min(spline.order_u, len(points))
    mode = splines.KnotMode(order, cyclic, endpoint=spline.use_endpoint_u, bezier=spline.use_bezier_u)
    return splines.nurbs(points, weighted[:, 3], mode, _RESOLUTION, versions.SAMPLES_NURBS_PER_KNOT_SPAN)


def _read(points: bpy.types.bpy_prop_collection, field: str, width: int) -> Array:
    values = np.empty(width * len(points), np.float32)
    points.foreach_get(field, values)
    return values.reshape(-1, width).astype(float)


def followed_line(rig: bpy.types.Object, lines: list[Array], gap: float) -> tuple[Array, int]:
    """Return the centre line that a character follows, and how many splines are left out of it.

    That is the spline that it is set to. Otherwise it is the longest chain of splines that each start within `gap`
    of the last one's end.
    """
    chosen = rig.arcstride_character.spline
    if chosen > len(lines):
        raise Refusal(f"'{rig.name}' is to walk spline {chosen}, but its path has {len(lines)}")
    if chosen:
        return lines[chosen - 1], 0
    chains = [[lines[0]]]
    for previous, line in pairwise(lines):
        if vec.length(line[0, :3] - previous[-1, :3]) < gap:
            chains[-1].append(line)
        else:
            chains.append([line])
    longest = max(chains, key=lambda chain: sum(vec.length(np.diff(line[:, :3], axis=0)).sum() for line in chain))
    return np.concatenate(longest), len(lines) - len(longest)


def start_drawing(context: bpy.types.Context, rig: bpy.types.Object) -> None:
    """Give the character a new, empty path in Edit Mode, with Blender's Draw tool active."""
    scene.leave_edit_modes(context)
    path = rig.arcstride_character.path
    if not (path and path.type == "CURVE" and not path.data.splines and path.visible_get()):
        curve = bpy.data.curves.new(f"{rig.name} Path", "CURVE")
        # The tool keeps a 2D curve in its own plane, so the stroke lies on the floor from any view.
        curve.dimensions, curve.fill_mode = "2D", "NONE"
        path = scene.add_object(context, curve.name, curve)
        path.location.z = rig.matrix_world.translation.z
        path.show_in_front = True
        rig.arcstride_character.path = path
    scene.activate(context, path)
    bpy.ops.object.mode_set(mode="EDIT")
    if context.area and context.area.type == "VIEW_3D" and not bpy.app.background:
        bpy.ops.wm.tool_set_by_id(name="builtin.draw")
