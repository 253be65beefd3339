"""The search, judged by rates and percentiles over many seeded walks. Any one of them is decided by rounding."""

import bpy
import numpy as np
import pytest
from mathutils import Vector
from scipy.ndimage import uniform_filter1d
from stage import link
from walking import a_long_walk, clips_played, facing, joints, mannequin, match, plan_of, review, straight, wander

pytestmark = pytest.mark.numerics


def test_idle_poses_do_not_crowd_a_start_out_of_the_search():
    rig = mannequin()
    for speed in np.linspace(1.0, 1.5, 11):
        match(rig, straight(5), speed=speed, plan="")
        assert clips_played(rig)[18] in ("Start", "Run Start")


def test_it_faces_an_object_at_any_speed():
    rig, post, worst, steady = mannequin(), link("Post", location=(12, 3, 0)), [], []
    for speed in np.random.default_rng(0).uniform(0.6, 1.3, 12):
        match(rig, straight(4), facing="OBJECT", facing_object=post, speed=speed, plan="")
        poses = joints(rig)
        errors = facing(poses) - np.arctan2(3, 12 - poses[:, 0, 0])
        worst.append(np.percentile(np.abs(errors), 90))
        # The pelvis itself swings a tenth of a radian either way in each stride.
        steady.append(np.abs(uniform_filter1d(errors, 35)).max())
    assert np.percentile(worst, 90) < 0.12
    assert max(steady) < 0.12


def test_the_controls_pull_the_way_that_they_say():
    rig, cuts, misfits = mannequin(), [], []
    for seed in (1, 2, 3, 5, 6, 7):
        points, speed = wander(seed)
        match(rig, points, speed=speed, continuing=0.2, responsiveness=0.9, search_interval=0.13)
        eager = review(rig)
        match(rig, continuing=5, responsiveness=0.1, search_interval=0.3)
        calm = review(rig)
        cuts.append(len(calm.walk.plan.transitions) / len(eager.walk.plan.transitions))
        misfits.append(calm.walk.plan.trajectory_errors.mean() / eager.walk.plan.trajectory_errors.mean())
        assert not (calm.walk.plan.transitions % 9).any()
    assert max(cuts) < 1
    assert np.median(misfits) > 1.1


def misfit_against_a_fresh_take(rig):
    revised = plan_of(rig).frame_costs.mean()
    bpy.ops.arcstride.match_path(afresh=True)
    return revised, plan_of(rig).frame_costs.mean()


def test_a_take_made_at_another_speed_is_no_worse_than_a_fresh_one():
    rig, chance, ratios = mannequin(), np.random.default_rng(0), []
    nudged = [(speed, speed * chance.uniform(0.85, 1.15)) for speed in chance.uniform(0.8, 3.5, 12)]
    for before, after in [(3.2, 1.3), (1.3, 3.2), (1.25, 0.8), (1.2, 1.23), *nudged]:
        match(rig, straight(10 * before), speed=before, plan="")
        match(rig, straight(10 * after), speed=after)
        revised, fresh = misfit_against_a_fresh_take(rig)
        ratios.append((revised - 0.05) / fresh)
    assert np.median(ratios) < 1.0
    assert np.percentile(ratios, 75) < 1.2
    assert max(ratios) < 2


def test_small_edits_do_not_add_up_to_a_plan_that_no_longer_fits():
    rig, chance, ratios = mannequin(), np.random.default_rng(0), []
    for _ in range(5):
        rig.arcstride_character.speed, rig.arcstride_character.plan = chance.uniform(1, 1.4), ""
        point = a_long_walk(rig)[int(chance.integers(4, 12))]
        for _ in range(40):
            point.co.y += 0.06
            match(rig)
        ratios.append(np.divide(*misfit_against_a_fresh_take(rig)))
    assert np.median(ratios) < 1.15
    assert np.percentile(ratios, 75) < 1.3


def test_the_joins_around_an_edit_do_not_jolt():
    rig, chance, ratios = mannequin(), np.random.default_rng(0), []
    for _ in range(8):
        rig.arcstride_character.speed, rig.arcstride_character.plan = chance.uniform(1, 1.4), ""
        points, before = a_long_walk(rig), joints(rig)
        points[9].co += Vector((*chance.normal(0, 0.7, 2), 0))
        match(rig)
        ratios.append(np.abs(np.diff(joints(rig), 2, axis=0)).max() / np.abs(np.diff(before, 2, axis=0)).max())
    assert np.median(ratios) == pytest.approx(1, abs=0.1)
    assert np.percentile(ratios, 75) < 1.2
