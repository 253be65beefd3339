"""Fingers and twist bones in a baked walk, measured on the bones that Blender evaluates."""

import bpy
import checkout
import numpy as np
import pytest
from stage import animate, select
from walking import clips_played, joints, mannequin, match, straight, waypoint

INDEX = {
    "mannequiny": ["hand.{}", "index_01.{}", "index_02.{}", "index_03.{}"],
    "library": ["DEF-hand.{}", "DEF-f_index.01.{}", "DEF-f_index.02.{}", "DEF-f_index.03.{}"],
}


def bends(rig, names, frames=None):
    """Return the angle at a finger's middle joint on each frame, in degrees."""
    links = np.diff(joints(rig, names[1:], frames), axis=1)
    links /= np.linalg.norm(links, axis=2, keepdims=True)
    return np.degrees(np.arccos(np.clip((links[:, 0] * links[:, 1]).sum(axis=1), -1, 1)))


def index_fingers(name):
    return [[bone.format(side) for bone in INDEX[name]] for side in ("lr" if name == "mannequiny" else "LR")]


@pytest.mark.sweep
@pytest.mark.parametrize("name", ["mannequiny", "library"])
def test_fingers_bend_as_another_rigs_clip_has_them(shared, name):
    import zoo

    path = shared / "mocap/unreal/ThirdPersonRun.FBX"
    bpy.ops.import_scene.fbx(filepath=str(path))
    source = next(item for item in bpy.data.objects if item.type == "ARMATURE")
    truth = [bends(source, ["", *(f"index_0{joint}_{side}" for joint in "123")]).mean() for side in "lr"]
    rig = zoo.load(zoo.PEOPLE[name])
    zoo.give_clips(rig, [path])
    rig.arcstride_character.clips[0].mirror = False
    match(rig, straight(9), speed=4, starts_standing=False, stops_standing=False)
    assert set(clips_played(rig)) == {path.stem}
    assert min(truth) > 45
    assert [bends(rig, names).mean() for names in index_fingers(name)] == pytest.approx(truth, abs=5)


@pytest.mark.numerics
def test_flat_hands_relax_on_the_starter_clips_and_on_own_clips_without_finger_keys(shared):
    import zoo

    rig = zoo.load(zoo.PEOPLE["library"])
    fingers = index_fingers("library")
    assert bends(rig, fingers[0], [1]) < 2
    match(rig, straight(3))
    for names in fingers:
        assert bends(rig, names) == pytest.approx(27, abs=5)

    own = rig.animation_data.action.copy()
    curves = checkout.module("addon.versions").action_curves(own)
    for curve in [each for each in curves if "DEF-f_" in each.data_path or "thumb" in each.data_path]:
        curves.remove(curve)
    rig.animation_data_clear()
    for bone in rig.pose.bones:
        bone.matrix_basis.identity()
    bpy.ops.arcstride.add_clip(action=own.name)
    match(rig)
    assert bends(rig, fingers[0]) == pytest.approx(27, abs=5)


def twist_of(rig, name, above):
    """Return how far a bone has turned from rest about its own length, relative to another."""
    bone, other = rig.pose.bones[name], rig.pose.bones[above]
    unposed = other.matrix @ other.bone.matrix_local.inverted() @ bone.bone.matrix_local
    return (unposed.inverted() @ bone.matrix).to_quaternion().to_swing_twist("Y")[1]


def test_a_twist_bone_takes_its_share_unless_a_constraint_turns_it():
    rig = mannequin()
    select(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    for side in "LR":
        forearm, hand = (rig.data.edit_bones[f"{part}.{side}"] for part in ("forearm", "hand"))
        added = rig.data.edit_bones.new(f"extra.{side}")
        added.head, added.tail, added.parent = forearm.head.lerp(hand.head, 0.6), hand.head, forearm
        hand.tail = hand.head + forearm.vector / 2
    bpy.ops.object.mode_set(mode="OBJECT")
    copy = rig.pose.bones["extra.R"].constraints.new("COPY_ROTATION")
    copy.target, copy.subtarget, copy.influence = rig, "hand.R", 0.5
    versions = checkout.module("addon.versions")
    for clip in rig.arcstride_character.clips:
        curves = versions.action_curves(clip.action)
        for curve in [each for each in curves if '"hand.' in each.data_path]:
            curves.remove(curve)
        for side in "LR":
            for index, value in ((0, np.cos(0.5)), (2, np.sin(0.5))):
                path = f'pose.bones["hand.{side}"].rotation_quaternion'
                versions.new_curve(curves, path, index, "").keyframe_points.insert(1, value)
        clip.mirror = False
    match(rig, straight(2))
    bpy.context.scene.frame_set(30)
    assert twist_of(rig, "hand.L", "forearm.L") == pytest.approx(1, abs=0.01)
    assert twist_of(rig, "extra.L", "forearm.L") == pytest.approx(0.6, abs=0.01)
    assert not [each for each in versions.action_curves(rig.animation_data.action) if "extra.R" in each.data_path]


def hand_gap(rig, coat_radius):
    """Return the least distance of a wrist from a coat round the hips, over the walk."""
    poses = joints(rig, ["hips", "hand.L", "hand.R"])
    return np.linalg.norm((poses[:, 1:] - poses[:, :1])[..., :2], axis=2).min() - coat_radius


@pytest.mark.numerics
def test_retargeted_arms_keep_out_of_a_wide_coat_and_own_clips_are_left_alone():
    rig, radius = mannequin(), 0.3
    bpy.ops.mesh.primitive_cylinder_add(radius=radius, depth=0.4, location=(0, 0, 0.9), end_fill_type="NOTHING")
    coat = bpy.context.object
    bpy.ops.object.modifier_apply(modifier=coat.modifiers.new("Rows", "SUBSURF").name)
    coat.vertex_groups.new(name="hips").add(range(len(coat.data.vertices)), 1, "REPLACE")
    coat.modifiers.new("Armature", "ARMATURE").object = rig
    match(rig, straight(3))
    assert hand_gap(rig, radius) < -0.03
    rig.arcstride_character.clips.clear()
    match(rig)
    assert 0.01 < hand_gap(rig, radius) < 0.12


@pytest.mark.numerics
def test_hands_stay_relaxed_through_a_waypoints_action_that_has_no_finger_keys(shared):
    import zoo

    rig = zoo.load(zoo.PEOPLE["library"])
    animate(rig.pose.bones["DEF-forearm.L"], "rotation_quaternion", {1: (1, 0, 0, 0), 30: (0.8, 0.6, 0, 0)})
    waypoint(rig, place=0.5, action=rig.animation_data.action)
    rig.animation_data.action = None
    match(rig, straight(3))
    assert bends(rig, index_fingers("library")[0]) == pytest.approx(27, abs=5)
