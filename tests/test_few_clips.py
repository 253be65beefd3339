"""Walks from libraries that lack a start, a stop, a stand or a turn, judged on the poses that Blender evaluates."""

import bpy
import checkout
import numpy as np
import pytest
from snapshots import snapshot
from stage import animate, curve, link, refused, select
from walking import (
    BEND,
    TOES,
    blemishes,
    clip,
    clips_played,
    facing,
    joints,
    made_played,
    mannequin,
    match,
    only,
    plan_of,
    remarks,
    review,
    slide,
    speeds,
    steps_taken,
    straight,
    wander,
    waypoint,
)

CHEST = ["hand.L", "neck"]


def is_sound(poses, running=False):
    found = blemishes(poses)
    assert slide(poses[:, TOES], share=0.1) < 0.005
    assert found["lowest_hips_m"] > (0.65 if running else 0.79)
    assert found["shin_gap_m"] > 0.08
    assert running or (poses[:, TOES, 2].min(axis=1) < 0.045).all(), "a walker always has a foot on the ground"


@pytest.mark.numerics
@pytest.mark.parametrize("names", [("Walk",), ("Slow Walk",), ("Walk", "Idle"), ("Run",), ("Walk Arc", "Stop")])
def test_one_cycle_sets_off_waits_and_stops(names):
    rig = only(mannequin(), *names)
    for seed in (1, 2, 4):
        points, speed = wander(seed)
        rig.arcstride_character.waypoints.clear()
        waypoint(rig, place=0.5, wait=3)
        match(rig, points[:200], speed=speed)
        poses = joints(rig)
        is_sound(poses, running=speed > 2)
        arrives = round(review(rig).walk.trajectory.arrivals[0] * 30)
        for stand in (poses[:10], poses[arrives + 20 : arrives + 75], poses[-5:]):
            assert np.ptp(stand[:, TOES], axis=0).max() < 0.002, "no marching on the spot"
            assert np.linalg.norm(stand[0, 5] - stand[0, 6]) < 0.3, "no splits"


def test_a_made_stand_breathes_and_so_does_a_held_pose():
    rig = only(mannequin(), "Walk")
    waypoint(rig, place=0.5, wait=6)
    for held in (False, True):
        clip(rig, "Idle").enabled = held
        for channel in checkout.module("addon.versions").action_curves(clip(rig, "Idle").action):
            for key in channel.keyframe_points:
                key.co.y = channel.keyframe_points[0].co.y
        match(rig, straight(6))
        arrives = round(review(rig).walk.trajectory.arrivals[0] * 30)
        moves = np.linalg.norm(np.ptp(joints(rig, CHEST, range(arrives + 30, arrives + 160)), axis=0), axis=1)
        assert moves.min() > 0.004
        assert moves.max() < 0.04


@pytest.mark.numerics
@pytest.mark.parametrize(("degrees", "frames"), [(90, 40), (-170, 70), (45, 150)])
@pytest.mark.parametrize("names", [("Walk",), ("Walk", "Idle", "Start", "Stop", "Walk Hairpin")])
def test_a_turn_on_the_spot_steps_round_to_its_angle(names, degrees, frames):
    rig, target = only(mannequin(), *names), link("Target")
    angles = np.radians(np.linspace(0, degrees, 11))
    animate(
        target,
        "location",
        {150 + frames * i // 10: (3 + 50 * np.cos(a), 50 * np.sin(a), 0) for i, a in enumerate(angles)},
    )
    waypoint(rig, place=1, wait=8)
    match(rig, straight(3), facing="OBJECT", facing_object=target)
    poses = joints(rig)[125:]
    is_sound(poses)
    assert np.degrees(np.unwrap(facing(poses))[[0, -1]]) == pytest.approx([0, degrees], abs=3)
    feet = poses[-1, TOES] - poses[-1, 5:7]
    assert np.cos(np.arctan2(feet[:, 1], feet[:, 0]) - angles[-1]).min() > 0.95, "the feet have come round too"
    assert 2 <= steps_taken(poses) <= 2 + abs(degrees) / 17


@pytest.mark.numerics
@pytest.mark.parametrize("length", [0.15, 0.4, 0.9, 1.6])
def test_a_short_way_is_stepped_and_not_leaned_across(length):
    rig = only(mannequin(), "Walk", "Idle")
    match(rig, straight(length))
    poses = joints(rig)
    is_sound(poses)
    assert poses[[0, -1], 5:7, 0] == pytest.approx(np.repeat([[0], [length]], 2, axis=1), abs=0.08)


def test_made_clips_swing_the_arms_as_the_users_cycle_does():
    rig, swings = only(mannequin(), "Walk"), []
    for muted in (False, True):
        for channel in checkout.module("addon.versions").action_curves(clip(rig, "Walk").action):
            channel.mute = muted and "arm.L" in channel.data_path
        match(rig, straight(8), speed=0.8)
        assert (made_played(rig) != "").all()
        poses = joints(rig)[60:-60]
        swings.append((poses[:, 9:11, 0] - poses[:, :1, 0]).std(axis=0))
    assert swings[1][0] < 0.3 * swings[0][0]
    assert swings[1][1] == pytest.approx(swings[0][1], rel=0.1)


def test_with_no_clips_it_walks_on_the_starter_set_until_it_has_some():
    rig = mannequin()
    walk = clip(rig, "Brisk Walk").action
    rig.arcstride_character.clips.clear()
    match(rig, BEND)
    is_sound(poses := joints(rig))
    assert poses[-1, 0, :2] == pytest.approx(BEND[-1, :2], abs=0.01)
    assert "Start" in clips_played(rig)
    bpy.ops.arcstride.bake_again()
    assert joints(rig) == pytest.approx(poses, abs=1e-5)
    bpy.ops.arcstride.add_clip(action=walk.name)
    match(rig)
    assert set(clips_played(rig)) == {"Brisk Walk"}


@pytest.mark.numerics
@pytest.mark.parametrize(("names", "speed", "missing"), [(("Idle",), 1.2, "walking"), (("Walk",), 3, "running")])
def test_the_starter_set_stands_in_for_a_missing_gait_and_says_so(names, speed, missing):
    rig = only(mannequin(), *names)
    match(rig, straight(12), speed=speed)
    is_sound(joints(rig), running=speed > 2)
    (remark,) = remarks(rig)
    assert f"the starter set stands in; add one of {missing}" in remark


def test_a_take_of_made_clips_bakes_the_same_after_saving_and_adding_clips(tmp_path):
    rig = only(mannequin(), "Slow Walk")
    waypoint(rig, place=0.5, wait=1)
    match(rig, BEND)
    approved = joints(rig)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    select(rig := only(bpy.data.objects["Mannequin"], "Slow Walk", "Walk", "Idle", "Start"))
    bpy.ops.arcstride.bake_again()
    assert joints(rig) == pytest.approx(approved, abs=2e-3)


def test_excluded_frames_are_not_made_into_clips():
    rig = only(mannequin(), "Walk")
    clip(rig, "Walk").excluded = "1-100"
    match(rig, straight(5), speed=0.8)
    database, rows = plan_of(rig).database, plan_of(rig).rows
    sources = [made.sources if (made := database.synthesized_at(row)) else [row] for row in rows]
    assert database.frame[np.concatenate(sources)].min() >= 100


def test_an_edit_to_the_stride_that_clips_were_made_from_is_not_missed():
    rig = only(mannequin(), "Walk")
    match(rig, path=curve(straight(30, 7)), speed=0.8)
    before = joints(rig, ["hand.L"], range(100, 140))
    for channel in checkout.module("addon.versions").action_curves(clip(rig, "Walk").action):
        channel.mute = "forearm" in channel.data_path
    rig.arcstride_character.path.data.splines[0].points[5].co.y += 0.3
    match(rig)
    assert np.abs(joints(rig, ["hand.L"], range(100, 140)) - before).max() > 0.03


def test_a_tag_that_cannot_travel_says_where_and_why():
    rig = mannequin()
    clip(rig, "Idle").tags = "rest"
    waypoint(rig, place=0.25, use_tag=True, tag="rest")
    waypoint(rig, place=0.75, use_tag=True, tag="")
    match(rig, straight(12))
    is_sound(joints(rig))
    (remark,) = remarks(rig)
    assert remark.startswith("From 3.0 to 9.0 along the path the tag 'rest' does not play, because none of its clips")


def test_a_search_that_would_float_along_in_the_idle_is_repaired():
    rig = only(mannequin(), "Walk", "Idle")
    clip(rig, "Idle").bias = -100
    match(rig, BEND)
    is_sound(poses := joints(rig))
    assert steps_taken(poses) > 10


def test_a_broken_walk_is_refused_by_its_stretch_and_the_clip_to_add(monkeypatch):
    rig = mannequin()
    match(rig, straight(10))
    # The starter set would step in, on any body that can be stood up.
    monkeypatch.setattr(checkout.module("core.matching.fallback"), "fallback_database", lambda database: None)
    only(rig, "Idle")
    before = snapshot()
    refused(bpy.ops.arcstride.match_path, r"from \d.* along the path the character would .*; add a clip of walking at")
    assert snapshot() == before


@pytest.mark.numerics
@pytest.mark.parametrize("speed", [0.03, 0.08, 0.3])
def test_a_creeping_pace_is_stepped_too(speed):
    rig = only(mannequin(), "Walk", "Idle")
    match(rig, straight(1), speed=speed)
    poses = joints(rig)
    assert np.abs(poses[:, 0, 0] - poses[:, 5:7, 0].mean(axis=1)).max() < 0.15


def test_it_steps_back_round_before_it_leaves_a_wait():
    rig, target = only(mannequin(), "Walk"), link("Target")
    animate(target, "location", {130: (50, 0, 0), 190: (3, 50, 0)})
    waypoint(rig, place=0.5, wait=8)
    match(rig, straight(6), facing="OBJECT", facing_object=target)
    headings = np.unwrap(facing(joints(rig)))
    assert np.degrees(headings[230]) == pytest.approx(90, abs=3)
    assert np.degrees(np.abs(np.diff(headings)).max()) * 30 < 200


@pytest.mark.numerics
@pytest.mark.parametrize("standing", [True, False])
def test_a_delayed_member_of_a_crowd_stands_or_walks_in(standing):
    rig = mannequin()
    match(rig, straight(6), delay=90, starts_standing=standing, start_frame=11)
    poses = joints(rig)
    assert rig.animation_data.action.frame_range[0] == 11
    assert poses[90, 0, :2] == pytest.approx((0, 0), abs=0.06)
    assert poses[-1, 0, :2] == pytest.approx((6, 0), abs=0.01)
    is_sound(poses)
    if standing:
        assert np.ptp(poses[:90, TOES], axis=0).max() < 1e-4
        assert np.ptp(joints(rig, ["neck"], range(11, 101)), axis=0).max() > 0.004
    else:
        assert speeds(poses)[:90].mean() == pytest.approx(1.2, rel=0.03)


@pytest.mark.numerics
@pytest.mark.parametrize("missing", [0, 1, 2])
def test_a_cycle_on_the_spot_loops_whether_or_not_it_ends_on_its_first_pose(missing):
    rig, cycles = mannequin(), checkout.module("core.clips.cycles")
    database = checkout.module("addon.walk.databases").current(rig)
    walk, body = next(each.motion for each in database.clips if each.name.startswith("Walk (")), database.body
    # Its stride takes 32 frames, at 1.25 m/s.
    lap = walk.pick(40 + np.arange(33 - missing))
    hips = lap.world(body.hips)[0]
    lap = cycles.closed(lap.posed(body.hips, hips * [1, 0, 1]), body)
    assert cycles.is_loop(lap, body)
    assert lap.frames == pytest.approx(33, abs=1)
    hips = cycles.with_root_motion(cycles.repeated(lap, body), body).world(body.hips)[0]
    assert np.linalg.norm(hips[-1] - hips[0]) * 30 / (len(hips) - 1) == pytest.approx(1.25, rel=0.05)
