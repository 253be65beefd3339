"""Keys and triangles that are read and written in bulk, against what Blender gives item by item."""

import zlib

import bpy
import checkout
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from walking import mannequin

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


def test_written_keys_can_be_made_bezier():
    curves, frames = new_curves(), np.arange(100.0, 110.0)
    keys.write(curves, "location", "Group", frames, frames[:, None] / 10)
    for key in curves[0].keyframe_points:
        assert key.handle_left == key.co == key.handle_right
        key.interpolation = "BEZIER"
    between = frames[:-1] + 0.3
    assert [curves[0].evaluate(frame) for frame in between] == pytest.approx(between / 10, abs=1e-3)
    curves[0].update()  # as the editors do, which gives the automatic handles their lengths
    assert curves[0].keyframe_points[4].handle_right[:] == pytest.approx((104 + 1 / 3, 10.4 + 1 / 30), abs=1e-2)


def action_of_kind(kind):
    """Return an action with one curve, whose keys and samples are exact in float32, and so the same on any machine."""
    action = bpy.data.actions.new("Keys")
    curve = versions.new_curve(versions.writable_curves(action), "location", 1, "")
    spacing = 1 if kind == "dense" else 13
    curve.keyframe_points.add(0 if kind == "empty" else 4)
    for index, key in enumerate(curve.keyframe_points):
        key.interpolation = {"linear": "LINEAR", "bezier": "BEZIER", "dense": "BEZIER"}.get(kind, "CONSTANT")
        key.handle_left_type = key.handle_right_type = "FREE"
        frame, value = spacing * index, 0.75 if kind == "bezier" else index**2 / 4
        key.co, key.handle_left, key.handle_right = (frame, value), (frame - 0.25, value), (frame + 0.5, value)
    if kind == "sampled":
        curve.convert_to_samples(0, 2)
    if kind == "modified":
        curve.modifiers.new("LIMITS").use_max_y = True
    return action, curve


# The checksums of `shape_of`, of `fingerprint`, and of `fingerprint` with `exact_state`.
PINNED = {
    "linear": (2128787343, 3098563659, 3075978439),
    "bezier": (1314114455, 3679944259, 1838662404),
    "constant": (3206068412, 706481512, 3249635851),
    "dense": (3520499621, 341573503, 1139619011),
    "sampled": (3265854109, 3776889427, 2534138459),
    "modified": (2654549438, 188579946, 4049314319),
    "empty": (420107693, 2342848805, 1513313359),
}


@pytest.mark.parametrize("kind", PINNED)
def test_checksums_that_are_stored_in_files_do_not_change(kind):
    action, curve = action_of_kind(kind)
    shape, fingerprint, stamp = PINNED[kind]
    assert zlib.crc32(keys.shape_of(curve).tobytes()) == shape
    assert keys.fingerprint(action) == keys.ActionKeys(action).fingerprint() == fingerprint
    assert keys.fingerprint(action, None, keys.exact_state) == stamp


def test_building_a_database_reads_each_curve_once_and_a_preview_reads_none(monkeypatch):
    rig, databases = mannequin(), checkout.module("addon.walk.databases")
    checkout.module("addon.caches").forget_all()
    read, key_points = [], keys.key_points
    monkeypatch.setattr(keys, "key_points", lambda curve: read.append(curve) or key_points(curve))
    database = databases.current(rig)
    assert databases.for_preview(rig) is database
    assert len(read) == sum(len(versions.action_curves(clip.action)) for clip in rig.arcstride_character.clips)
