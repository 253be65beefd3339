"""Whole walks from a request of plain values, judged on the posed skeleton."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from figures import centaur
from starters import finish

from core.clips.clip import Clip
from core.clips.starter_clips import NAMES, starter_clip
from core.errors import Refusal
from core.locomotion import passes, solver, walk
from core.locomotion.animation import animation_of
from core.locomotion.fingerprint import Fingerprint, is_same_trajectory
from core.locomotion.request import Samples, WalkRequest, Waypoint
from core.locomotion.stored_plan import StoredPlan
from core.locomotion.trajectory import plan_trajectory
from core.matching.costs import Matching
from core.matching.database import build
from core.matching.gaits import LONGEST_STEP
from core.math import quaternions as quat
from core.rig.body import heading


@cache
def person():
    return build([Clip(name, starter_clip(name), key) for key, name in enumerate(NAMES[:8], 1)])


@cache
def four_legged():
    motion, body = centaur("Walk")
    return build([Clip("Walk", motion, 1)], body=body)


def winding(seed, length=9):
    along, chance = np.linspace(0, length, 200), np.random.default_rng(seed)
    headings = chance.uniform(-np.pi, np.pi) + chance.uniform(0.2, 0.7) * np.sin(along / 1.5 + chance.uniform(0, 6))
    points = np.cumsum(np.exp(1j * headings)) * along[1] + complex(*chance.uniform(-20, 20, 2))
    return np.c_[points.real, points.imag, np.zeros(len(points))]


def solved(database, request, ground=None, stored=None):
    return finish(solver.solve(plan_trajectory(request, database, ground), database, stored))


def hips(result):
    return result.motion.world(result.body.hips)[0]


def balls(result):
    return np.stack([leg.ball_positions(result.motion) for leg in result.body.legs], axis=1)


def slide(result):
    """The mean speed of each foot's ball while it is within 2 mm of the floor."""
    feet = balls(result)
    down = np.maximum(feet[1:, :, 2], feet[:-1, :, 2]) < 0.002
    assert down.mean(axis=0).min() > 0.3
    speeds = np.linalg.norm(np.diff(feet, axis=0), axis=2) * result.motion.rate
    return (speeds * down).sum(axis=0) / down.sum(axis=0)


class Slope:
    def __init__(self, rise):
        self.rise = rise

    def height_under(self, x, y, z):
        return self.rise * x if self.rise * x < z else None

    def extent(self, points):
        return tuple(sorted(self.rise * np.array([points[:, 0].min(), points[:, 0].max()])))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("database", [person, four_legged])
def test_any_number_of_legs_keeps_to_the_path_on_planted_feet(database, seed):
    points, speed, fps = winding(seed), 0.9 + 0.2 * seed, (24, 30, 60)[seed]
    result = solved(database(), WalkRequest(points, speed, fps, waypoints=(Waypoint(0.5, wait=1),)))
    assert np.linalg.norm(hips(result)[:, None, :2] - points[:, :2], axis=2).min(axis=1).max() < 0.08
    assert hips(result)[[0, -1], :2] == pytest.approx(points[[0, -1], :2], abs=0.02)
    assert slide(result).max() < 0.02
    assert balls(result)[..., 2].min() > -0.003
    assert [len(foot.footprints) > 5 for foot in result.footsteps.feet] == [True] * len(database().body.legs)


@pytest.mark.parametrize("database", [person, four_legged])
def test_a_turn_on_the_spot_is_stepped_by_every_foot(database):
    result = solved(database(), WalkRequest(np.linspace((0, 0, 0), (4, 0, 0), 9), 1.2, first_heading=1.5))
    facing = heading(result.motion, result.body.legs)
    assert facing[0] == pytest.approx(1.5, abs=0.1)
    assert facing[-1] == pytest.approx(0, abs=0.1)
    assert slide(result).max() < 0.02


def test_deadlines_are_met():
    request = WalkRequest(np.linspace((0, 0, 0), (10, 0, 0), 9), 1.2, duration=11, waypoints=(Waypoint(0.3, time=4),))
    result = solved(person(), request)
    assert result.motion.frames == 11 * 30 + 1
    assert hips(result)[4 * 30, :2] == pytest.approx((3, 0), abs=0.02)
    with pytest.raises(Refusal, match="not time"):
        solved(person(), replace(request, duration=4.5))


@pytest.mark.parametrize("rise", [-0.2, 0.25])
def test_planted_feet_are_on_a_slope(rise):
    result = solved(person(), WalkRequest(np.linspace((0, 0, 0), (6, 1, 0), 9), 1.1), Slope(rise))
    over = balls(result)[..., 2] - rise * balls(result)[..., 0]
    assert over.min() > -0.005
    assert np.percentile(over.min(axis=1), 75) < 0.005


def test_a_loop_ends_as_it_begins():
    angles = np.linspace(0, 2 * np.pi, 100)
    request = WalkRequest(np.c_[2 * np.cos(angles), 2 * np.sin(angles), 0 * angles], 1.2, loop=True)
    animation = animation_of(solved(person(), request))
    joints = animation.motion.positions()
    assert animation.repeats
    assert joints[-1] == pytest.approx(joints[0])
    accelerations = np.linalg.norm(np.diff(np.r_[joints[:-1], joints[:2]], 2, axis=0), axis=2).max(axis=1)
    assert accelerations[-1] <= 1.05 * accelerations[:-1].max()
    with pytest.raises(Refusal, match="closed"):
        solved(person(), replace(request, points=request.points[:80]))


def test_it_faces_a_sampled_target():
    target = Samples(np.array([0.0, 5.0]), np.array([(12.0, 3.0), (12.0, -3.0)]))
    result = solved(person(), WalkRequest(np.linspace((0, 0, 0), (4, 0, 0), 9), 1.0, facing=target))
    to_target = target.at(np.arange(result.motion.frames) / 30) - hips(result)[:, :2]
    errors = heading(result.motion, result.body.legs) - np.arctan2(to_target[:, 1], to_target[:, 0])
    assert np.percentile(np.abs(errors), 90) < 0.15


def test_a_pass_that_is_added_before_the_legs_leaves_the_feet_planted(monkeypatch):
    def crouch(motion, context):
        position, rotation = motion.world(context.body.hips)
        return motion.posed(context.body.hips, position - [0, 0, 0.04], quat.multiply(rotation, quat.about(1, 0.05)))

    plain = solved(person(), WalkRequest(winding(4), 1.2))
    before = passes.PASSES.index(passes.plant_legs)
    monkeypatch.setattr(walk, "PASSES", (*passes.PASSES[:before], crouch, *passes.PASSES[before:]))
    crouched = walk.animate(plain.trajectory, plain.plan)
    assert np.median(hips(plain)[:, 2] - hips(crouched)[:, 2]) == pytest.approx(0.04, abs=0.01)
    assert np.median(np.linalg.norm(balls(crouched) - balls(plain), axis=2)[plain.planted]) < 1e-4
    assert slide(crouched).max() < 0.02


def stored(result):
    return StoredPlan.from_json(StoredPlan.of(result.trajectory, result.plan).to_json())


def test_a_stored_retake_plays_again_and_is_the_same_walk_until_something_changes():
    request = WalkRequest(winding(5, 14), 1.2)
    first = solved(person(), request)
    retake = finish(solver.another_take(first.trajectory, person(), stored(first), scene_frame=200, seed=0))
    assert not np.array_equal(retake.plan.rows, first.plan.rows)
    assert np.array_equal(retake.plan.rows[:60], first.plan.rows[:60])

    again = solved(person(), request, stored=stored(retake))
    assert again.motion.positions() == pytest.approx(retake.motion.positions())
    assert stored(retake).is_same_walk(again.trajectory, again.plan)
    assert not stored(first).is_same_walk(again.trajectory, again.plan)
    assert is_same_trajectory(first.trajectory, again.trajectory)
    for change in ({"points": request.points + 0.1}, {"speed": 1.25}, {"matching": Matching(seed=1)}):
        changed = plan_trajectory(replace(request, **change), person(), None)
        assert not stored(retake).is_same_walk(changed, again.plan)
        assert not is_same_trajectory(changed, again.trajectory)


def through_format_1(walk, columns=7):
    plan, fingerprint = stored(walk), Fingerprint.of(walk.trajectory, walk.plan.database.own)
    old = {
        "asked": fingerprint.search,
        "gaits": {key: speed for key, speed in plan.clip_speeds.items() if key != LONGEST_STEP},
        "pieces": plan.segments,
        "course": [step[:columns] for step in plan.course],
        "retakes": plan.retakes,
        "outline": fingerprint.outline,
    }
    return StoredPlan.from_json(json.dumps(old))


def test_a_brisk_retargeted_walk_takes_quicker_steps_and_one_of_format_1_keeps_its_long_ones():
    database = replace(person(), clips=[replace(each, plain=replace(each.motion)) for each in person().clips])
    request = WalkRequest(np.linspace((0, 0, 0), (20, 0, 0), 21), 1.88)
    released = finish(solver.solve(plan_trajectory(request, database, None, {LONGEST_STEP: np.inf}), database))

    def step(walk):
        return np.median(np.diff(walk.footsteps.feet[0].footprints[:, 0])) / 2

    assert step(solved(database, request)) < 0.83 < step(released)
    migrated = through_format_1(released)
    again = solver.replay(plan_trajectory(request, database, None, migrated.clip_speeds), database, migrated)
    assert again.motion.positions() == pytest.approx(released.motion.positions())


@pytest.mark.parametrize("columns", [5, 7])
def test_a_plan_of_format_1_is_migrated_and_kept_after_an_edit(columns):
    request = WalkRequest(np.linspace((0, 0, 0), (20, 0, 0), 21), 1.2)
    first = solved(person(), request)
    retake = finish(solver.another_take(first.trajectory, person(), stored(first), scene_frame=100, seed=0))
    migrated = through_format_1(retake, columns)
    assert migrated.is_same_walk(retake.trajectory, retake.plan)
    bent = request.points.copy()
    bent[-1, 1] = 0.6
    revised = solved(person(), replace(request, points=bent), stored=migrated)
    assert revised.plan.retakes == 1
    assert revised.plan.segments[:2] == retake.plan.segments[:2]
    assert hips(revised)[:300] == pytest.approx(hips(retake)[:300], abs=1e-3)
