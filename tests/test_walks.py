"""Matching a path, judged on the poses that Blender evaluates."""

import bpy
import checkout
import numpy as np
import pytest
from stage import curve, distance_to_line, link, refused, select
from walking import BEND, TOES, blemishes, captured, joints, mannequin, match, slide, speeds, straight, wander


def follows(rig, points, tolerance=0.06):
    poses = joints(rig)
    hips = poses[:, 0] * [1, 1, 0]
    assert distance_to_line(hips, points * [1, 1, 0]).max() < tolerance
    assert hips[[0, -1], :2] == pytest.approx(points[[0, -1], :2], abs=0.01)
    return poses


@pytest.mark.numerics
@pytest.mark.parametrize("clips", ["accad", "o3de"])
def test_captured_clips_walk_every_yardstick_path_within_all_limits(shared, clips):
    import gait
    import paths
    import score

    rig = captured(shared / "mocap" / clips)
    for name, (points, speed) in (paths.SMOOTH | paths.CORNERS | {seed: wander(seed) for seed in (1, 4)}).items():
        match(rig, points, speed=speed)
        poses = score.sample(rig, score.BONES[clips])
        assert not gait.shortfalls(
            gait.measure(poses, points, speed, 30), running=speed > 2, corners=name in paths.CORNERS
        ), name
        looks_right(poses, speed)


def looks_right(poses, speed):
    found = blemishes(poses)
    # The captures' own knees turn round by up to 15 degrees in a frame.
    assert found["knee_snap_deg"] < 17
    assert found["shin_gap_m"] > 0.08
    assert found["lowest_hips_m"] > (0.6 if speed > 2 else 0.77)


def test_the_starter_clips_look_right_by_themselves():
    rig = mannequin()
    for clip in rig.arcstride_character.clips:
        checkout.module("addon.versions").assign_action(rig, clip.action)
        poses = joints(rig)
        looks_right(poses, speeds(poses).max())
        assert slide(poses[:, TOES], share=0) < 0.02, clip.action.name


def test_the_mannequin_walks_with_planted_feet_at_its_speed_from_its_start_frame():
    rig = mannequin()
    match(rig, BEND, speed=1.4, start_frame=101)
    poses = follows(rig, BEND)
    assert rig.animation_data.action.frame_range[0] == 101
    assert slide(poses[:, TOES]) < 0.005
    assert poses[:, TOES, 2].min() == pytest.approx(0.022, abs=0.002)
    assert np.linalg.norm(np.diff(poses[80:-80, 0, :2], axis=0), axis=1).mean() * 30 == pytest.approx(1.4, rel=0.03)


def test_a_moved_turned_scaled_rig_with_euler_bones_walks_the_same():
    rig = mannequin()
    match(rig, BEND)
    plain = joints(rig)
    rig.parent = link("Parent", location=(3, 1, 2), rotation_euler=(0, 0, 2))
    rig.location, rig.scale = (1, 2, 3), (10, 10, 10)
    for bone, mode in zip(rig.pose.bones, ["XYZ", "YZX", "AXIS_ANGLE", "ZYX"] * 9, strict=False):
        bone.rotation_mode = mode
    match(rig, BEND * 10, speed=12)
    assert joints(rig) / 10 == pytest.approx(plain, abs=2e-3)


@pytest.mark.parametrize("kind", ["bezier_circle", "nurbs_path", "bezier_curve"])
def test_any_curve_serves_however_transformed_or_bevelled(kind):
    rig = mannequin()
    getattr(bpy.ops.curve, f"primitive_{kind}_add")(location=(4, 5, 1.5), rotation=(0, 0, 1))
    path = bpy.context.object
    path.scale, path.data.resolution_u = (-3, 4, 1), 64
    path.data.splines[0].resolution_u = 64
    bpy.context.view_layer.update()
    points = np.array([path.matrix_world @ vertex.co for vertex in path.to_mesh().vertices])
    path.data.bevel_depth, path.data.extrude = 0.4, 0.2
    match(rig, path=path)
    poses = follows(rig, np.r_[points, points[:1]] if "circle" in kind else points)
    assert poses[:, TOES, 2].min() == pytest.approx(1.522, abs=0.002)
    assert path.data.bevel_depth == pytest.approx(0.4)


def test_draw_path_opens_a_new_curve_and_matching_reads_it_in_edit_mode():
    rig = mannequin()
    old = rig.arcstride_character.path = curve(BEND)
    bpy.ops.arcstride.draw_path()
    assert (bpy.context.mode, bpy.context.object) == ("EDIT_CURVE", rig.arcstride_character.path)
    assert old.data.splines
    refused(bpy.ops.arcstride.match_path, "no line in it")
    bpy.ops.curve.primitive_nurbs_path_add(radius=2)
    bpy.ops.arcstride.match_path()
    assert joints(rig)[[0, -1], 0, 0] == pytest.approx([-4, 4], abs=0.01)


def test_matching_makes_a_new_action_and_keeps_the_artists():
    rig = mannequin()
    rig.keyframe_insert("location", frame=1)
    own = rig.animation_data.action
    match(rig, BEND)
    first, poses = rig.animation_data.action, joints(rig)
    match(rig)
    assert own.use_fake_user
    assert first not in (own, None)
    assert np.array_equal(joints(rig), poses)


def test_what_is_missing_gets_one_sentence_and_changes_nothing():
    rig = mannequin()
    refused(bpy.ops.arcstride.match_path, "has no path")
    rig.arcstride_character.path = curve([(1, 1, 0), (1, 1, 0)])
    refused(bpy.ops.arcstride.match_path, "shorter than a step")
    rig.arcstride_character.path, rig.arcstride_character.speed = curve(BEND), 0
    refused(bpy.ops.arcstride.match_path, "speed is below")
    rig.arcstride_character.path, rig.arcstride_character.speed = curve(straight(500)), 0.1
    refused(bpy.ops.arcstride.match_path, "more than an hour")
    rig.scale.x = 2
    refused(bpy.ops.arcstride.match_path, "scale")
    for clip in rig.arcstride_character.clips:
        clip.enabled = False
    refused(bpy.ops.arcstride.match_path, "database is empty")
    refused(bpy.ops.arcstride.build_database, "database is empty")
    select()
    refused(bpy.ops.arcstride.match_path, "Select an armature")


def test_a_stale_database_is_never_used():
    rig = mannequin()
    match(rig, BEND)
    before = joints(rig, ["hand.L"])
    for clip in rig.arcstride_character.clips:
        for channel in checkout.module("addon.versions").action_curves(clip.action):
            if "forearm" in channel.data_path:
                channel.mute = True
    match(rig)
    after = joints(rig, ["hand.L"])
    assert np.abs(after[:100] - before[:100]).max() > 0.05


def test_the_database_has_contacts_and_true_mirror_images():
    rig = mannequin()
    bpy.ops.arcstride.build_database()
    database = checkout.module("addon.walk.databases").current(rig)
    names = database.clips[0].motion.skeleton.names
    assert [names[leg.knee] for leg in database.body.legs] == ["shin.L", "shin.R"]
    assert sum(take.mirrored for take in database.segments) * 2 == len(database.segments)
    walk = next(index for index, clip in enumerate(database.clips) if clip.name == "Walk (procedural)")
    assert database.contacts[database.clip == walk].mean() == pytest.approx(0.62, abs=0.08)
    motion = database.indexed[9].motion
    assert database.mirror(motion, np.arange(motion.frames)).positions() == pytest.approx(
        motion.positions(database.body.twins) * [1, -1, 1], abs=5e-3
    )


def test_the_demo_bakes_all_three_in_a_scene_of_its_own():
    home = bpy.context.scene
    bpy.ops.arcstride.demo()
    assert not home.objects
    assert bpy.context.scene != home
    moved = {}
    for frame in (1, 400):
        bpy.context.scene.frame_set(frame)
        rig = bpy.data.objects["Mannequin"]
        moved[frame] = np.array(
            [bpy.data.objects["Ball"].location, bpy.data.objects["Disc"].location, rig.pose.bones["hips"].head]
        )
    assert np.linalg.norm(moved[400] - moved[1], axis=1).min() > 4


def test_mirrored_limbs_do_not_twist(shared):
    """A mirrored hand or foot must face as the reflection of its twin does, give or take the actor's habits."""
    database = checkout.module("addon.walk.databases").current(captured(shared / "mocap/accad"))
    quat, body = checkout.module("core.math.quaternions"), database.body
    motion = next(
        entry.motion for clip, entry in zip(database.clips, database.indexed, strict=True) if "B3_Walk" in clip.name
    )
    for bone in (*body.hands, *(leg.ankle for leg in body.legs), body.head):
        averages = []
        for each in (motion, database.mirror(motion, np.arange(motion.frames))):
            unturn = quat.about(2, -checkout.module("core.rig.body").heading(each, body.legs))
            averages.append(quat.from_matrix(quat.to_matrix(quat.multiply(unturn, each.world(bone)[1])).mean(axis=0)))
        assert np.degrees(2 * np.arccos(min(abs(averages[0] @ averages[1]), 1))) < 20
