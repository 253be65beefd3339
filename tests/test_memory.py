"""Keys and triangles are seen in Blender's own memory, so check that against its interface on every version."""

import bpy
import checkout
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

keys, versions = checkout.module("addon.keys"), checkout.module("addon.versions")
VALUES = st.lists(st.floats(-1000, 1000, width=32), min_size=1, max_size=30)


def new_curves():
    return versions.writable_curves(bpy.data.actions.new("Keys"))


@given(VALUES, st.sampled_from(["LINEAR", "BEZIER", "CONSTANT", "BOUNCE"]), st.sampled_from(["CONSTANT", "LINEAR"]))
def test_what_is_read_is_what_blender_evaluates(values, interpolation, extrapolation):
    curve = versions.new_curve(new_curves(), "location", 0, "")
    curve.extrapolation, shapes = extrapolation, {keys.shape_of(curve).tobytes()}
    for index, value in enumerate(values):
        curve.keyframe_points.insert(3 * index, value).interpolation = interpolation
        shapes.add(keys.shape_of(curve).tobytes())
    assert len(shapes) == len(values) + 1
    assert keys.key_points(curve).tolist() == [list(key.co) for key in curve.keyframe_points]
    frames = np.arange(-2.0, 3 * len(values) + 2)
    assert keys.sample(curve, frames) == pytest.approx([curve.evaluate(frame) for frame in frames], abs=1e-3)


@given(VALUES)
def test_what_is_written_is_what_blender_has(values):
    curves, frames = new_curves(), np.arange(len(values)) * 0.5
    keys.write(curves, "location", "Group", frames, np.c_[values, np.ones(len(values))])
    assert [curves[0].evaluate(frame) for frame in frames] == pytest.approx(values, abs=1e-3)
    assert {key.interpolation for key in curves[0].keyframe_points} == {"LINEAR"}
    assert [key.co[:] for key in curves[1].keyframe_points] == [(0, 1)]


@pytest.mark.parametrize("mode", ["OBJECT", "EDIT"])
@pytest.mark.parametrize("modifier", ["WIREFRAME", "SUBSURF", "DISPLACE", "MASK"])
def test_triangles_are_those_that_blender_lists(mode, modifier):
    bpy.ops.mesh.primitive_cone_add()
    cone = bpy.context.object
    cone.modifiers.new("Change", modifier)
    if modifier == "MASK":
        cone.modifiers[0].vertex_group = cone.vertex_groups.new().name
    bpy.ops.object.mode_set(mode=mode)
    shown = cone.evaluated_get(bpy.context.evaluated_depsgraph_get())
    triangles = checkout.module("addon.colliders.meshes").evaluated_arrays(shown)[1]
    assert triangles.shape[1:] == (3,)
    assert triangles.tolist() == [list(triangle.vertices) for triangle in shown.to_mesh().loop_triangles]
