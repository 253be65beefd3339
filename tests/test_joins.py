"""A walk among hand animation, and on its way out of Blender."""

import bpy
import checkout
import numpy as np
import pytest
from stage import animate, curves, go, matrices, refused, select
from walking import (
    BEND,
    MANNEQUIN,
    TOES,
    bvh_text,
    captured,
    joints,
    mannequin,
    match,
    speeds,
    straight,
    waypoint,
)

RAISED = (0.5, -0.86, 0, 0)


def hand_animation(rig, name, keys):
    animate(rig.pose.bones["upper_arm.R"], "rotation_quaternion", keys, "BEZIER")
    action = rig.animation_data.action
    action.name, action.use_fake_user, rig.animation_data.action = name, True, None
    return action


def arm(rig, frame):
    go(frame)
    return np.array(rig.pose.bones["upper_arm.R"].rotation_quaternion)


def never_slides_or_pops(poses):
    low = np.maximum(poses[1:, TOES, 2], poses[:-1, TOES, 2]) < 0.0235
    assert np.linalg.norm(np.diff(poses[:, TOES, :2], axis=0), axis=2)[low].mean() * 30 < 0.01
    assert np.linalg.norm(np.diff(poses, 2, axis=0), axis=2).max() * 900 < 80


def test_it_blends_in_from_a_pose_where_the_character_stands_and_out_into_an_action():
    rig = mannequin()
    rig.arcstride_character.exit = hand_animation(rig, "Salute", {1: (1, 0, 0, 0), 20: RAISED})
    rig.location, rig.rotation_euler.z, rig.pose.bones["upper_arm.R"].rotation_quaternion = (
        (-1, 0.5, 0),
        0.8,
        (0.9, 0, 0, 0.4),
    )
    bpy.context.view_layer.update()
    posed = np.array([rig.matrix_world @ rig.pose.bones[name].head for name in MANNEQUIN])
    bpy.ops.arcstride.enter_from_pose()
    match(rig, straight(5))
    poses = joints(rig)
    assert poses[0] == pytest.approx(posed, abs=1e-4)
    assert arm(rig, len(poses)) == pytest.approx(RAISED, abs=0.01)
    assert poses[-1, 0, :2] == pytest.approx((5, 0), abs=0.01)
    never_slides_or_pops(poses)


def test_an_entry_actions_earlier_frames_are_kept():
    rig = mannequin()
    entry = hand_animation(rig, "Stretch", {1: (1, 0, 0, 0), 20: RAISED, 40: (1, 0, 0, 0)})
    match(rig, straight(4), entry=entry, start_frame=40)
    assert rig.animation_data.action.frame_range[0] == 1
    assert arm(rig, 20) == pytest.approx(RAISED, abs=0.01)


@pytest.mark.parametrize("mask", ["", "upper_arm.R"])
def test_a_waypoint_plays_an_action_whole_or_while_the_legs_walk_on(mask):
    rig = mannequin()
    wave = hand_animation(rig, "Wave", {1: (1, 0, 0, 0), 16: RAISED, 31: (1, 0, 0, 0)})
    waypoint(rig, place=0.5, use_frame=True, frame=150, action=wave, mask=mask)
    match(rig, straight(10))
    poses, peak = joints(rig), 165 if mask else 180
    assert arm(rig, peak) == pytest.approx(RAISED, abs=0.01)
    assert poses[peak - 1, 0, 0] == pytest.approx(5.6 if mask else 5, abs=0.1)
    never_slides_or_pops(poses)


def test_polish_on_a_layer_survives_matching_again():
    rig = mannequin()
    refused(bpy.ops.arcstride.add_polish_layer, "no walk to polish")
    match(rig, BEND)
    bpy.ops.arcstride.add_polish_layer()
    go(50)
    rig.pose.bones["head"].location.x = 0.05
    rig.pose.bones["head"].keyframe_insert("location")
    polish = rig.animation_data.action
    match(rig, straight(3), start_frame=10)
    assert rig.animation_data.action == polish
    assert [len(track.strips) for track in rig.animation_data.nla_tracks] == [1]
    assert joints(rig, frames=[10, 300])[:, 0, 0] == pytest.approx([0, 3], abs=0.01)
    assert rig.pose.bones["head"].location.x == pytest.approx(0.05)


@pytest.mark.parametrize("travel", ["ROOT", "OBJECT"])
def test_travel_goes_where_it_is_asked_for_and_the_walk_is_the_same(travel):
    rig = mannequin()
    rig.location, rig.rotation_euler.z = (3, 2, 1), 1
    match(rig, BEND)
    on_hips = joints(rig)
    for _ in range(2):
        match(rig, travel=travel, use_strip=True)
        assert joints(rig, frames=range(1, len(on_hips) + 1)) == pytest.approx(on_hips, abs=1e-3)
    assert joints(rig, ["root"], [len(on_hips)])[0, 0] == pytest.approx(BEND[-1], abs=0.06)
    assert (np.ptp(matrices(rig, [1, 200]), axis=0).max() > 1) == (travel == "OBJECT")


def test_connected_hips_still_travel(tmp_path):
    rig = mannequin()
    match(rig, straight(7))
    (tmp_path / "walk.bvh").write_text(bvh_text(rig, range(1, 240)))
    rig.arcstride_character.clips.clear()
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["hips"].use_connect, rig.data.edit_bones["hips"].head = True, (0, 0, 0.98)
    bpy.ops.object.mode_set(mode="OBJECT")
    match(captured(tmp_path), straight(4))
    assert joints(rig)[[0, -1], 0] == pytest.approx(np.array([(0, 0, 0.98), (4, 0, 0.98)]), abs=0.02)


@pytest.mark.parametrize("suffix", ["fbx", "glb"])
def test_a_walk_survives_export(suffix, tmp_path):
    rig, path = mannequin(), str(tmp_path / f"walk.{suffix}")
    match(rig, straight(3), travel="ROOT")
    truth = joints(rig)
    bpy.context.scene.frame_end = len(truth)
    if suffix == "fbx":
        bpy.ops.export_scene.fbx(
            filepath=path, bake_anim_use_all_actions=False, bake_anim_use_nla_strips=False, bake_anim_simplify_factor=0
        )
    else:
        bpy.ops.export_scene.gltf(
            filepath=path, export_animation_mode="ACTIVE_ACTIONS", export_anim_single_armature=False
        )
    checkout.empty_file()
    bpy.context.scene.render.fps = 30
    bpy.ops.import_scene.fbx(filepath=path) if suffix == "fbx" else bpy.ops.import_scene.gltf(filepath=path)
    select(rig := next(item for item in bpy.data.objects if item.type == "ARMATURE"))
    assert joints(rig) == pytest.approx(truth, abs=1e-3)


@pytest.mark.parametrize(("bone", "reach"), [("head", 0.11), ("hand.L", 0.07), ("hand.R", 0.07)])
def test_the_mannequins_nose_and_thumbs_point_forward(bone, reach):
    rig = mannequin()
    (body,) = rig.children
    group = body.vertex_groups[bone].index
    ahead = [
        rig.data.bones[bone].head_local.y - vertex.co.y
        for vertex in body.data.vertices
        if vertex.groups[0].group == group
    ]
    assert max(ahead) > reach > -min(ahead)


def test_what_the_artist_set_on_the_walk_s_strip_stays():
    rig = mannequin()
    match(rig, straight(4), use_strip=True)
    strip = rig.animation_data.nla_tracks[0].strips[0]
    settings = {"scale": 1.5, "frame_start_ui": 50, "blend_in": 10, "extrapolation": "NOTHING"}
    for name, value in settings.items():
        setattr(strip, name, value)
    strip.use_animated_influence = True
    for frame, value in ((60, 0.2), (120, 1)):
        strip.influence = value
        strip.keyframe_insert("influence", frame=frame)
    before = joints(rig, frames=range(1, 300, 7))
    match(rig)
    assert joints(rig, frames=range(1, 300, 7)) == pytest.approx(before, abs=1e-5)


def test_other_keys_go_on_as_they_were_and_do_not_lengthen_a_lap():
    rig = mannequin()
    for frame, value in ((1, 0.0), (400, 1.0)):
        rig["blink"] = value
        rig.keyframe_insert('["blink"]', frame=frame)
    curves(rig)[0].modifiers.new("CYCLES").mode_after = "MIRROR"
    angles = np.linspace(0, 2 * np.pi, 60)
    match(rig, 1.5 * np.c_[np.cos(angles), np.sin(angles), 0 * angles], loop=True)
    go(799)
    assert rig["blink"] == pytest.approx(0, abs=1e-4)
    bpy.context.scene.frame_end = 700
    match(rig, use_strip=True)
    assert speeds(joints(rig, frames=range(1, 700))).max() < 2


def test_a_strip_below_that_moves_the_object_does_not_carry_the_walk_off():
    rig = mannequin()
    animate(rig, "location", {1: (0, 0, 0), 60: (0, 5, 0)})
    action = rig.animation_data.action
    rig.animation_data.action = None
    rig.animation_data.nla_tracks.new().strips.new("Blocking", 1, action)
    go(1)
    match(rig, straight(4))
    assert joints(rig)[-1, 0, :2] == pytest.approx([4, 0], abs=0.02)
