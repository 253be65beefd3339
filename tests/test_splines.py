"""A path's centre line, against Blender's own tessellation of the same curve."""

from itertools import product

import bpy
import checkout
import numpy as np
import pytest
from stage import link

paths = checkout.module("addon.walk.paths")
RESOLUTION = 32
ROUNDING = 1e-4  # Blender steps along a spline in float32, and these are 10 units across


def random_path(chance, kind, count, **settings):
    curve = bpy.data.curves.new("Path", "CURVE")
    curve.dimensions = "3D"
    add_spline(chance, curve, kind, count, **settings)
    return link("Path", curve)


def add_spline(chance, curve, kind, count, **settings):
    spline = curve.splines.new(kind)
    points = spline.bezier_points if kind == "BEZIER" else spline.points
    points.add(count - 1)
    for point in points:
        point.radius = chance.uniform(0.5, 2)
        if kind == "BEZIER":
            point.co, point.handle_left, point.handle_right = chance.uniform(-5, 5, (3, 3))
        else:
            point.co = *chance.uniform(-5, 5, 3), chance.uniform(0.5, 2)
    for name, value in (settings | {"resolution_u": RESOLUTION}).items():
        setattr(spline, name, value)


def evaluated_mesh(path):
    mesh = path.evaluated_get(bpy.context.evaluated_depsgraph_get()).to_mesh()
    return np.array([path.matrix_world @ vertex.co for vertex in mesh.vertices]), [e.vertices[:] for e in mesh.edges]


def blender_s_line(path):
    points, edges = evaluated_mesh(path)
    return points[[edges[0][0], *(end for _, end in edges)]]


def blender_s_ribbon(path):
    """Return x, y, z and radius along the middle of the extruded curve, whose half width is the radius."""
    path.data.extrude = 1
    sides = evaluated_mesh(path)[0].reshape(-1, 2, 3)
    path.data.extrude = 0
    return np.c_[sides.mean(axis=1), np.linalg.norm(sides[:, 1] - sides[:, 0], axis=1) / 2]


def read(path):
    (line,) = paths.read_splines(bpy.context, path)
    return line


def assert_close(ours, blender_s, tolerance=ROUNDING):
    assert ours.shape == blender_s.shape
    assert np.abs(ours - blender_s).max() < tolerance


@pytest.mark.parametrize("cyclic", [False, True])
@pytest.mark.parametrize("interpolation", ["LINEAR", "CARDINAL", "BSPLINE", "EASE"])
def test_bezier_splines(cyclic, interpolation):
    chance = np.random.default_rng(len(interpolation))
    for count in range(2, 8):
        path = random_path(chance, "BEZIER", count, use_cyclic_u=cyclic, radius_interpolation=interpolation)
        line, ribbon = read(path), blender_s_ribbon(path)
        assert_close(line[:, :3], blender_s_line(path))
        if cyclic:  # the ribbon starts at the last control point, and does not repeat its start
            ribbon = np.roll(ribbon, -RESOLUTION, axis=0)[[*range(len(ribbon)), 0]]
        assert_close(line, ribbon)


@pytest.mark.parametrize("cyclic", [False, True])
def test_poly_splines(cyclic):
    chance = np.random.default_rng(0)
    for count in range(2, 8):
        path = random_path(chance, "POLY", count, use_cyclic_u=cyclic)
        assert_close(read(path)[:, :3], blender_s_line(path))
        assert_close(read(path)[:count], blender_s_ribbon(path))


@pytest.mark.parametrize(("cyclic", "endpoint", "bezier"), list(product([False, True], repeat=3)))
def test_nurbs_splines(cyclic, endpoint, bezier):
    """Those with too few points for their mode are among these."""
    chance = np.random.default_rng(0)
    mode = {"use_cyclic_u": cyclic, "use_endpoint_u": endpoint, "use_bezier_u": bezier}
    for count, order in product(range(2, 11), range(2, 7)):
        path = random_path(chance, "NURBS", count, **mode, order_u=order)
        assert_close(read(path)[:, :3], blender_s_line(path))
        # A radius is interpolated as a coordinate is. From 5.0 a ribbon has other samples, so it cannot show that.
        for point in path.data.splines[0].points:
            point.radius = point.co.x + 5
        assert_close(read(path)[:, 3], blender_s_line(path)[:, 0] + 5)
        bpy.data.objects.remove(path)


def test_nurbs_radii_are_those_of_the_extruded_curve():
    path = random_path(np.random.default_rng(0), "NURBS", 6, use_cyclic_u=True, order_u=4)
    assert_close(read(path)[:-1], blender_s_ribbon(path), 10 * ROUNDING)  # a ribbon's steps add up their rounding


@pytest.mark.parametrize("kind", ["BEZIER", "NURBS", "POLY"])
def test_a_hook_and_the_transform_count_but_not_a_bevel_or_the_resolution(kind):
    path = random_path(np.random.default_rng(0), kind, 6, order_u=4)
    path.location, path.rotation_euler, path.scale = (1, 2, 3), (0.1, 0.2, 0.3), (1, 0.5, 1.5)
    unhooked = read(path)
    hook = path.modifiers.new("Hook", "HOOK")
    hook.object = link("Hook")
    hook.vertex_indices_set([3, 4, 5])
    hook.object.location.y = 4
    wanted = blender_s_line(path)
    assert np.abs(wanted - unhooked[:, :3]).max() > 0.1
    path.data.bevel_depth, path.data.resolution_u = 0.3, 3
    assert_close(read(path)[:, :3], wanted)


def test_edit_mode_is_read_as_it_stands_and_no_data_is_added():
    chance = np.random.default_rng(0)
    path = random_path(chance, "BEZIER", 4)
    add_spline(chance, path.data, "POLY", 1)
    add_spline(chance, path.data, "NURBS", 5, order_u=3)
    before = paths.read_splines(bpy.context, path)
    bpy.context.view_layer.objects.active = path
    bpy.ops.object.mode_set(mode="EDIT")
    for point in path.data.splines[2].points:
        point.co.z += 1
    last_uid = bpy.data.texts.new("Before").session_uid
    after = paths.read_splines(bpy.context, path)
    assert not [block for block in bpy.data.user_map() if block.session_uid > last_uid]
    assert len(after) == 2
    assert_close(after[0], before[0])
    assert_close(after[1], before[1] + [0, 0, 1, 0])
