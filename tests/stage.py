"""Builds scenes and reads back what Blender evaluates."""

import math

import bpy
import checkout
import numpy as np
import pytest
from mathutils import Matrix

G = 9.81


def link(name, data=None, **attributes):
    made = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(made)
    for key, value in attributes.items():
        setattr(made, key, value)
    return made


def mesh(name, points, faces, **attributes):
    data = bpy.data.meshes.new(name)
    points, faces = np.asarray(points, np.float32), np.asarray(faces, np.int32)
    for part, field, values in (
        (data.vertices, "co", points),
        (data.loops, "vertex_index", faces.ravel()),
        (data.polygons, "loop_start", np.arange(len(faces), dtype=np.int32) * faces.shape[-1]),
    ):
        part.add(len(values))
        part.foreach_set(field, values.ravel())
    data.update(calc_edges=True)
    return link(name, data, **attributes)


def plane(name="Floor", half=200, **attributes):
    return mesh(
        name, [(-half, -half, 0), (half, -half, 0), (half, half, 0), (-half, half, 0)], [(0, 1, 2, 3)], **attributes
    )


def box(name, half, **attributes):
    points = (np.indices((2, 2, 2)).reshape(3, -1).T * 2 - 1) * half
    return mesh(
        name, points, [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)], **attributes
    )


def terrain(name, height, half=10, cells=40, **attributes):
    x, y = np.meshgrid(*[np.linspace(-half, half, cells + 1)] * 2, indexing="ij")
    index = np.arange(x.size).reshape(x.shape)
    a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
    faces = np.concatenate([np.stack(corners, axis=-1).reshape(-1, 3) for corners in ((a, b, c), (a, c, d))])
    return mesh(name, np.stack([x, y, height(x, y) + 0 * x], axis=-1).reshape(-1, 3), faces, **attributes)


def select(*items):
    bpy.context.view_layer.update()
    for item in bpy.context.view_layer.objects:
        item.select_set(item in items)
    bpy.context.view_layer.objects.active = items[0] if items else None


def launcher(place=(0, 0, 1), kind="BALL", of=None, **settings):
    select(*([of] if of else []))
    bpy.ops.arcstride.add_throw(kind=kind)
    made = bpy.context.object
    if place is not None:
        made.location = place
    configure(made, **settings)
    return made


def configure(made, **settings):
    for name, value in settings.items():
        setattr(made.arcstride_throw, name, value)


def flight(made=None, **settings):
    """Predict through the operator, and return the flight behind the line."""
    made = made or bpy.context.object
    configure(made, **settings)
    bpy.context.view_layer.objects.active = made
    assert bpy.ops.arcstride.predict() == {"FINISHED"}
    return checkout.module("addon.caches").store.predictions[made.session_uid].flight


def line(made):
    bpy.context.view_layer.update()
    drawn = made.arcstride_throw.curve
    (spline,) = drawn.data.splines
    assert spline.type == "POLY"
    matrix = np.array(drawn.matrix_world, float)
    return np.array([point.co[:3] for point in spline.points]) @ matrix[:3, :3].T + matrix[:3, 3]


def distance_to_line(points, polyline):
    starts, steps = polyline[:-1], np.diff(polyline, axis=0)
    offsets = np.reshape(points, (-1, 1, 3)) - starts
    shares = np.clip((offsets * steps).sum(axis=2) / np.maximum((steps**2).sum(axis=1), 1e-20), 0, 1)
    return np.linalg.norm(offsets - shares[..., None] * steps, axis=2).min(axis=1)


def go(frame):
    bpy.context.scene.frame_set(math.floor(frame), subframe=frame % 1)


def matrices(item, frames):
    result = []
    for frame in frames:
        go(float(frame))
        result.append(np.array(item.matrix_world, float))
    return np.array(result)


def places(item, frames, point=(0, 0, 0)):
    return (matrices(item, frames) @ [*point, 1])[:, :3]


def turn_between(one, other):
    """Return the rotation vector from one matrix to another."""
    turn = Matrix(other).to_quaternion() @ Matrix(one).to_quaternion().inverted()
    return np.array((-turn if turn.w < 0 else turn).to_exponential_map())


def curves(item):
    return list(checkout.module("addon.versions").action_curves(item.animation_data.action, item))


def animate(item, path, keys, interpolation="LINEAR"):
    for frame, value in keys.items():
        setattr(item, path, value)
        item.keyframe_insert(path, frame=frame)
    for channel in curves(item.id_data):
        for key in channel.keyframe_points if channel.data_path.endswith(path) else ():
            key.interpolation = interpolation


def contents():
    """Return what a refused operator must leave as it was."""
    scene = bpy.context.scene
    names = {
        kind: sorted(getattr(bpy.data, kind).keys())
        for kind in ("objects", "actions", "armatures", "curves", "meshes", "scenes", "materials", "collections")
    }
    return (
        names,
        scene.render.fps,
        scene.render.fps_base,
        scene.frame_start,
        scene.frame_end,
        scene.frame_current,
        bpy.context.mode,
    )


def refused(operator, cause, **arguments):
    before = contents()
    with pytest.raises(RuntimeError, match="(?i)" + cause) as caught:
        operator(**arguments)
    assert "Traceback" not in str(caught.value)
    assert len(str(caught.value).strip().splitlines()) == 1
    assert contents() == before


def curve(points, name="Path", cyclic=False, smooth=False):
    data = bpy.data.curves.new(name, "CURVE")
    data.dimensions = "3D"
    spline = data.splines.new("BEZIER" if smooth else "POLY")
    (spline.bezier_points if smooth else spline.points).add(len(points) - 1)
    if smooth:
        for point, place in zip(spline.bezier_points, points, strict=True):
            point.co, point.handle_left_type, point.handle_right_type = place, "AUTO", "AUTO"
    else:
        spline.points.foreach_set("co", np.c_[points, np.ones(len(points))].ravel())
    spline.use_cyclic_u = cyclic
    return link(name, data)
