"""A character's path: reading any curve's centre line, and starting a freehand one."""

import bpy
import numpy as np

from ...core.errors import Refusal
from ...core.math import vectors as vec
from ...core.math.vectors import Array
from .. import caches, scene, versions
from ..colliders.meshes import moved, vertices_of

_SAMPLES_PER_SEGMENT = 32


def read_splines(context: bpy.types.Context, path: bpy.types.Object) -> list[Array]:
    """Return each spline's centre line, with hooks and modifiers, as rows of world x, y, z and radius."""
    if path.mode == "EDIT":
        context.view_layer.update()
        with caches.muted():  # or a preview would set off the next
            path.update_from_editmode()
            context.view_layer.update()
    depsgraph = context.evaluated_depsgraph_get()
    shown = path.evaluated_get(depsgraph)
    # Removing data from the file's own would make Blender rebuild the whole dependency graph.
    with versions.temporary_data() as scratch:
        bare = scratch.curves.new("Centre Line", "CURVE")
        bare.dimensions = "3D"
        for spline in shown.to_curve(depsgraph, apply_modifiers=True).splines:
            _copy(spline, bare.splines.new(spline.type))
        shown.to_curve_clear()
        holder = scratch.objects.new(bare.name, bare)
        lines = _lines(holder.to_mesh())
        # A ribbon's half width is the radius at each point.
        bare.extrude = 1
        ribbon = vertices_of(holder.to_mesh()).reshape(-1, 2, 3) if lines else np.zeros((0, 2, 3))
        radii = vec.length(ribbon[:, 1] - ribbon[:, 0]) / 2
        holder.to_mesh_clear()
    if not lines:
        raise Refusal(f"the path '{path.name}' has no line in it yet")
    matrix = np.array(shown.matrix_world, float)
    return [np.c_[moved(points, matrix), radii[np.minimum(indices, len(radii) - 1)]] for indices, points in lines]


def _copy(spline: bpy.types.Spline, to: bpy.types.Spline) -> None:
    is_bezier = spline.type == "BEZIER"
    theirs, ours = (each.bezier_points if is_bezier else each.points for each in (spline, to))
    ours.add(max(len(theirs) - 1, 0))
    fields = {"co": 3, "handle_left": 3, "handle_right": 3} if is_bezier else {"co": 4}
    for field, width in (fields | {"radius": 1}).items() if len(theirs) else ():
        theirs.foreach_get(field, values := np.empty(width * len(theirs), np.float32))
        ours.foreach_set(field, values)
    for name in ("use_cyclic_u", "use_endpoint_u", "use_bezier_u", "order_u", "radius_interpolation"):
        setattr(to, name, getattr(spline, name))
    to.resolution_u = _SAMPLES_PER_SEGMENT


def _lines(mesh: bpy.types.Mesh | None) -> list[tuple[Array, Array]]:
    if not mesh or not mesh.edges:
        return []
    points, edges = vertices_of(mesh).astype(float), np.empty(2 * len(mesh.edges), np.int32)
    mesh.edges.foreach_get("vertices", edges)
    starts, ends = edges.reshape(-1, 2).T
    pieces = np.split(np.arange(len(starts)), np.flatnonzero(starts[1:] != ends[:-1]) + 1)
    return [(indices, points[indices]) for indices in (np.r_[starts[piece], ends[piece[-1]]] for piece in pieces)]


def walked(rig: bpy.types.Object, splines: list[Array], gap: float) -> tuple[Array, int]:
    """Return the character's own spline, or else the longest run of joined ones, and how many that leaves out."""
    chosen = rig.arcstride_character.spline
    if chosen > len(splines):
        raise Refusal(f"'{rig.name}' is to walk spline {chosen}, but its path has {len(splines)}")
    if chosen:
        return splines[chosen - 1], 0
    chains = [[splines[0]]]
    for spline in splines[1:]:
        if vec.length((spline[0] - chains[-1][-1][-1])[:3]) < gap:
            chains[-1].append(spline)
        else:
            chains.append([spline])
    longest = max(chains, key=lambda chain: sum(vec.length(np.diff(line[:, :3], axis=0)).sum() for line in chain))
    return np.concatenate(longest), len(splines) - len(longest)


def start_drawing(context: bpy.types.Context, rig: bpy.types.Object) -> None:
    """Give the character a new, empty path and hand the artist Blender's curve pen."""
    scene.leave_edit_modes(context)
    path = rig.arcstride_character.path
    if not (path and path.type == "CURVE" and not path.data.splines and path.visible_get()):
        curve = bpy.data.curves.new(f"{rig.name} Path", "CURVE")
        # The pen keeps a 2D curve in its own plane, so the stroke lies on the floor from any view.
        curve.dimensions, curve.fill_mode = "2D", "NONE"
        path = scene.add_object(context, curve.name, curve)
        path.location.z = rig.matrix_world.translation.z
        path.show_in_front = True
        rig.arcstride_character.path = path
    scene.activate(context, path)
    bpy.ops.object.mode_set(mode="EDIT")
    if context.area and context.area.type == "VIEW_3D" and not bpy.app.background:
        bpy.ops.wm.tool_set_by_id(name="builtin.draw")
