"""Directing a walk: pace, waypoints, facing, loops and the ground."""

import bpy
import numpy as np
import pytest
from mathutils.bvhtree import BVHTree
from stage import animate, box, curve, distance_to_line, link, plane, refused, select, terrain
from walking import (
    BEND,
    TOES,
    blemishes,
    captured,
    facing,
    joints,
    mannequin,
    match,
    remarks,
    review,
    slide,
    speeds,
    straight,
    waypoint,
)


@pytest.mark.numerics
@pytest.mark.parametrize(("fps", "arrival"), [(24, 260), (30, 290), (60, 420)])
def test_it_passes_waypoints_and_ends_on_their_frames(fps, arrival):
    rig = mannequin(fps)
    waypoint(rig, place=0.3, use_frame=True, frame=11 + 3 * fps)
    match(rig, straight(10), pace="ARRIVAL", arrival_frame=arrival, start_frame=11)
    hips = joints(rig)[:, 0]
    assert rig.animation_data.action.frame_range[:] == (11, arrival)
    assert np.interp(3, hips[fps : 4 * fps, 0], np.arange(fps, 4 * fps)) == pytest.approx(3 * fps, abs=0.5)
    assert hips[-1, :2] == pytest.approx((10, 0), abs=0.01)


def waiting_place(rig):
    poses = joints(rig)
    return poses[60:-60, 0, :2][speeds(poses)[59:-60] < 0.02].mean(axis=0)


@pytest.mark.numerics
@pytest.mark.parametrize("by_cursor", [True, False])
def test_a_waypoint_keeps_its_spot_or_its_stretch_when_the_path_is_edited(by_cursor):
    rig = mannequin()
    path = rig.arcstride_character.path = curve(straight(12, 5))
    if by_cursor:
        bpy.context.scene.cursor.location = (4.5, 1, 0)
        select(rig)
        bpy.ops.arcstride.add_row(to="waypoints")
        rig.arcstride_character.waypoints[0].wait = 2
    else:
        waypoint(rig, place=4.5 / 12, wait=2)
        match(rig)
    spline = path.data.splines[0]
    spline.points[0].co.x, spline.points[4].co.y = -2, 5
    match(rig)
    assert waiting_place(rig) == pytest.approx((4.5, 0), abs=0.05)

    spline.points.add(1)
    spline.points[5].co = (12, 12, 0, 1)
    match(rig)
    assert waiting_place(rig) == pytest.approx((4.5, 0), abs=0.05)

    spline.points[1].co.y = spline.points[2].co.y = -2
    match(rig)
    assert waiting_place(rig) == pytest.approx((4.5, -2), abs=0.05)
    poses = joints(rig)
    bpy.ops.arcstride.bake_again()
    assert joints(rig) == pytest.approx(poses, abs=1e-5)

    match(rig, straight(20))
    share = rig.arcstride_character.waypoints[0].place
    assert waiting_place(rig) == pytest.approx((20 * share, 0), abs=0.05), "another path has only the share to go by"
    rig.arcstride_character.waypoints[0].place = 0.75
    match(rig)
    assert waiting_place(rig) == pytest.approx((15, 0), abs=0.05)
    rig.arcstride_character.path.data.splines[0].points[1].co.x = 24
    rig.arcstride_character.waypoints[0].place = 0.75
    match(rig)
    assert waiting_place(rig) == pytest.approx((18, 0), abs=0.05)


@pytest.mark.numerics
def test_it_waits_at_a_waypoint_and_goes_on_at_a_new_pace():
    rig = mannequin()
    waypoint(rig, place=0.2, use_frame=True, frame=151, wait=2, speed=3)
    match(rig, straight(20))
    poses = joints(rig)
    assert poses[150:205, 0, :2] == pytest.approx(np.tile((4, 0), (55, 1)), abs=0.05)
    assert np.ptp(poses[168:200, TOES], axis=0).max() < 0.002
    assert speeds(poses)[280:330].mean() == pytest.approx(3, rel=0.05)


def test_a_deadline_that_cannot_be_met_is_refused():
    rig = mannequin()
    rig.arcstride_character.path = curve(straight(100))
    waypoint(rig, place=0.5, use_frame=True, frame=40)
    refused(bpy.ops.arcstride.match_path, "not time to be 50% of the way")


def test_the_curves_radius_varies_the_speed():
    rig, path = mannequin(), curve(straight(24, 25))
    for index, point in enumerate(path.data.splines[0].points):
        point.radius = 1 if index < 10 else 2.5
    match(rig, path=path, pace="RADIUS")
    poses = joints(rig)
    assert [speeds(poses)[np.abs(poses[:-1, 0, 0] - x) < 2].mean() for x in (5, 17)] == pytest.approx(
        [1.2, 3], rel=0.06
    )


def test_it_enters_and_leaves_in_stride():
    rig = mannequin()
    match(rig, straight(6), starts_standing=False, stops_standing=False)
    poses = joints(rig)
    assert len(poses) == 151
    assert speeds(poses)[[0, -1]] == pytest.approx(1.2, rel=0.25)
    assert poses[[0, -1], 0, 0] == pytest.approx([0, 6], abs=0.01)


@pytest.mark.numerics
@pytest.mark.parametrize(("fps", "travel"), [(30, "HIPS"), (24, "OBJECT")])
def test_a_closed_path_loops_without_a_seam(fps, travel):
    rig, turns = mannequin(fps), np.linspace(0, 2 * np.pi, 80, endpoint=False)
    match(
        rig, path=curve(np.c_[3 * np.cos(turns), 2 * np.sin(turns), 0 * turns], cyclic=True), loop=True, travel=travel
    )
    last = round(rig.animation_data.action.frame_range[1])
    across, within = joints(rig, frames=range(last - 40, last + 40)), joints(rig)
    assert within[0] == pytest.approx(within[-1], abs=1e-4)
    assert np.abs(np.diff(across, 2, axis=0))[36:42].max() <= 1.05 * np.abs(np.diff(within, 2, axis=0)).max()
    assert slide(across[:, TOES], fps) < 0.005
    rig.arcstride_character.path = curve(BEND)
    refused(bpy.ops.arcstride.match_path, "only a closed path")


def test_it_slows_for_a_corner_steadies_a_shaky_stroke_and_takes_a_crossing_in_order():
    rig = mannequin()
    match(rig, [(0, 0, 0), (5, 0, 0), (5, 3, 0), (2, 3, 0), (2, -3, 0)])
    poses = joints(rig)
    nearest = [
        np.linalg.norm(poses[:, 0, :2] - corner, axis=1).argmin() for corner in ((5, 0), (5, 3), (2, 3), (2, -3))
    ]
    assert nearest == sorted(nearest)
    assert speeds(poses)[nearest[0] - 4 : nearest[0] + 4].mean() < 0.95
    shaky = straight(8, 300) + np.random.default_rng(0).normal(0, 0.025, (300, 3)) * [1, 1, 0]
    match(rig, shaky)
    poses = joints(rig)
    assert np.abs(facing(poses)[50:-50]).max() < 0.3
    assert len(poses) < 290


@pytest.mark.numerics
@pytest.mark.parametrize(("angle", "kind"), [(np.pi, "Back"), (np.pi / 2, "Side")])
def test_facing_another_way_picks_backward_and_side_steps(shared, angle, kind):
    import score

    rig = captured(shared / "mocap/accad")
    match(rig, straight(6), facing="DIRECTION", facing_angle=angle, speed=0.8)
    poses, seen = joints(rig, score.BONES["accad"]), review(rig)
    assert np.cos(facing(poses) - angle).mean() > 0.95
    assert np.mean([kind in seen.choice(row).clip for row in seen.walk.plan.rows[40:-50]]) > 0.7
    assert slide(poses[:, TOES]) < 0.005


@pytest.mark.numerics
def test_it_says_which_clips_are_missing():
    rig = mannequin()
    match(rig, straight(4), speed=0.7)
    for angle, missing in ((np.pi / 2, "sideways"), (3, "backward")):
        match(rig, facing="DIRECTION", facing_angle=angle)
        assert any(missing in remark for remark in remarks(rig))
        found = blemishes(joints(rig))
        assert found["lowest_hips_m"] > 0.8, "it walks as nearly that way as it can, and is not dragged"
        assert found["shin_gap_m"] > 0.06
    for clip in rig.arcstride_character.clips:
        clip.enabled = "Run" not in clip.action.name and "Jog" not in clip.action.name
    waypoint(rig, place=0.5, speed=6)
    match(rig, straight(40), facing="PATH", speed=1.2)
    (remark,) = remarks(rig)
    assert remark.startswith("From 20.") or remark.startswith("From 19.")
    assert "sprinting" in remark


def test_it_follows_an_animated_object_in_time():
    rig, leader = mannequin(), link("Leader")
    animate(leader, "location", {20: (0, 0, 0), 130: (3, 2, 0), 240: (7, 0, 0)}, "BEZIER")
    match(rig, path=leader)
    poses = joints(rig)
    wanted = []
    for frame in range(1, len(poses) + 1):
        bpy.context.scene.frame_set(frame)
        wanted.append(leader.matrix_world.translation[:2])
    assert np.linalg.norm(poses[:, 0, :2] - wanted, axis=1).max() < 0.15
    rig.arcstride_character.path = link("Rock")
    refused(bpy.ops.arcstride.match_path, "neither a curve nor an object that moves")


def stairs(rise=0.17, tread=0.29):
    plane(half=30)
    for step in range(8):
        box("Step", (5 - step * tread, 1, rise / 2), location=(7, 0, rise * (step + 0.5)))


GROUNDS = {
    "slope up": lambda: terrain("Hill", lambda x, y: np.tan(np.radians(20)) * np.clip(x - 2, 0, 9), half=20, cells=40),
    "slope down": lambda: terrain("Hill", lambda x, y: -np.tan(np.radians(20)) * x, half=20, cells=10),
    "camber": lambda: terrain("Hill", lambda x, y: np.tan(np.radians(15)) * y, half=20, cells=10),
    "bumps": lambda: terrain(
        "Field", lambda x, y: 0.07 * np.sin(2.1 * x) * np.cos(1.7 * y) + 0.03 * np.sin(5 * x + y), half=15, cells=200
    ),
    "stairs": stairs,
    "bridge": lambda: (plane(half=30), box("Bridge", (1, 5, 0.1), location=(7, 0, 2.4))),
}


def surface_under(points):
    depsgraph = bpy.context.evaluated_depsgraph_get()
    grounds = [
        (BVHTree.FromObject(item, depsgraph), np.array(item.location))
        for item in bpy.data.objects
        if item.type == "MESH" and not item.parent
    ]
    hits = [
        [(tree.ray_cast(point - at + (0, 0, 0.3), (0, 0, -1)), at[2]) for tree, at in grounds]
        for point in points.reshape(-1, 3)
    ]
    tops = [max(((hit[0].z + lift, *hit[1]) for hit, lift in row if hit[0] is not None)) for row in hits]
    return np.reshape(tops, (*points.shape[:-1], 4))


@pytest.mark.sweep
@pytest.mark.parametrize("ground", GROUNDS)
def test_feet_stand_on_the_ground_and_lie_along_it(ground):
    GROUNDS[ground]()
    rig = mannequin()
    match(rig, straight(14))
    poses = joints(rig)
    toes, ankles, under = poses[:, TOES], poses[:, 5:7], surface_under(poses[:, TOES])
    still = np.linalg.norm(np.gradient(toes, axis=0), axis=2) < 1e-4
    assert still.mean() > 0.35
    assert np.abs(toes[..., 2] - 0.022 - under[..., 0])[still].max() < 0.01
    assert (toes[..., 2] - under[..., 0]).min() > 0.005, "no toe goes through a step"
    assert (ankles[..., 2] - surface_under(ankles)[..., 0]).min() > 0.035, "nor does a heel"
    # In a flat foot the ankle is 5.3 cm over the ball, measured square to the surface.
    assert np.percentile(((ankles - toes) * under[..., 1:]).sum(axis=2)[still], 30) == pytest.approx(0.053, abs=0.012)
    assert np.percentile(poses[:, 0, 2] - ankles[..., 2].min(axis=1), 2) > 0.75, "the hips do not sink"
    assert distance_to_line(poses[:, 0] * [1, 1, 0], straight(14)).max() < 0.06


@pytest.mark.numerics
@pytest.mark.parametrize(("fps", "size"), [(24, 1), (60, 1), (30, 0.1), (30, 10)])
def test_results_agree_across_frame_rates_and_sizes(fps, size):
    rig = mannequin()
    match(rig, BEND, pace="ARRIVAL", arrival_frame=1 + 10 * 30)
    usual = joints(rig, frames=1 + np.arange(60) * 5)
    bpy.context.scene.render.fps, rig.scale = fps, (size,) * 3
    match(rig, BEND * size, arrival_frame=1 + 10 * fps)
    assert joints(rig, frames=1 + np.arange(60) * fps // 6) / size == pytest.approx(usual, abs=0.01)
