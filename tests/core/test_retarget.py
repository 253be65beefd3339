"""Retargeting keeps the movement, whatever the target's bone axes, size and proportions."""

from dataclasses import replace

import numpy as np
import pytest
from figures import HIND_LEGS, angles_between, balls, centaur, person, with_offsets_scaled, with_random_axes
from hypothesis import given, settings
from hypothesis import strategies as st

from core.math import quaternions as quat
from core.rig.anatomy import find_body
from core.rig.retarget import is_same_rig, retarget, retarget_same_rig
from core.rig.skeleton import RestPose

seeds, sizes = st.integers(0, 10_000), st.floats(0.3, 3)
few = settings(max_examples=4)


def rest_pose(skeleton):
    return RestPose(skeleton, np.tile(quat.IDENTITY, (len(skeleton.names), 1)))


def hand(motion, body):
    return motion.world(body.arms[0].hand)[0] - motion.world(body.arms[0].upper)[0]


def worst_angle(one, other):
    return max(angles_between(one.world(bone)[1], other.world(bone)[1]).max() for bone in range(len(one.offsets)))


@pytest.mark.parametrize("figure", [person, centaur])
@few
@given(seed=seeds, size=sizes)
def test_the_same_rig_moves_exactly_alike_with_any_bone_axes_and_size(figure, seed, size):
    motion, body = figure()
    expected = with_random_axes(motion, seed).transformed(scale=size)
    target = rest_pose(replace(expected.skeleton, names=tuple(f"Rig:{name.upper()}" for name in motion.skeleton.names)))
    assert is_same_rig(motion, body, target)
    result = retarget_same_rig(motion, body, target)
    assert np.abs(result.positions() - expected.positions()).max() < 1e-6
    assert worst_angle(result, expected) < 1e-6


def test_constant_tracks_stay_one_row_on_the_same_rig():
    motion, body = person()
    rotations = list(motion.rotations)
    rotations[body.head] = rotations[body.head][:1]
    target = rest_pose(with_random_axes(motion, 0).skeleton)
    result = retarget_same_rig(replace(motion, rotations=rotations), body, target)
    assert len(result.rotations[body.head]) == 1
    assert all(len(track) == 1 for track in result.offsets[body.hips + 1 :])


def test_other_names_or_proportions_or_a_missing_limb_make_another_rig():
    motion, body = person()
    skeleton = motion.skeleton
    assert not is_same_rig(motion, body, rest_pose(replace(skeleton, names=tuple(f"{n}_" for n in skeleton.names))))
    assert not is_same_rig(motion, body, rest_pose(with_offsets_scaled(skeleton, shin=0.4, foot=0.4)))
    assert not is_same_rig(*centaur(), rest_pose(skeleton))


@pytest.mark.parametrize("figure", [person, centaur])
@few
@given(seed=seeds, size=sizes)
def test_by_role_a_like_body_keeps_footprints_and_world_rotations(figure, seed, size):
    motion, body = figure()
    expected = with_random_axes(motion, seed).transformed(scale=size)
    result = retarget(motion, body, expected.skeleton, replace(body, leg_length=size * body.leg_length))
    assert np.abs(balls(result, body) - balls(expected, body)).max() < 1e-6
    assert worst_angle(result, expected) < 1e-5


def test_a_stocky_body_keeps_its_feet_planted_and_its_arms_clear():
    motion, body = person("Walk")
    skeleton = with_offsets_scaled(motion.skeleton, shin=0.6, foot=0.6, toe=1.2, thigh=1.8)
    target = find_body(skeleton.rest)
    result = retarget(motion, body, skeleton, target)
    planted = np.linalg.norm(np.diff(balls(motion, body), axis=0), axis=2) < 1e-4
    assert planted.mean() > 0.3
    assert np.linalg.norm(np.diff(balls(result, target), axis=0), axis=2)[planted].max() < 0.003
    assert hand(result, body)[:, 1].mean() > hand(motion, body)[:, 1].mean() + 0.05


def test_a_body_on_short_legs_swings_its_arms_less():
    motion, body = person("Walk")
    skeleton = with_offsets_scaled(motion.skeleton, shin=0.6, foot=0.6)
    result = retarget(motion, body, skeleton, find_body(skeleton.rest))
    middle = slice(20, -20)  # a blur has little effect at the ends
    assert np.ptp(hand(result, body)[middle, 0]) < 0.9 * np.ptp(hand(motion, body)[middle, 0])


def test_hind_legs_keep_their_own_distance_whatever_the_source_has():
    longer, target = centaur("Walk", behind=1.5 * HIND_LEGS)
    for source in (person("Walk"), centaur("Walk")):
        feet = balls(retarget(*source, longer.skeleton, target), target)
        assert (feet[:, :2, 0] - feet[:, 2:, 0]).mean() == pytest.approx(1.5 * HIND_LEGS, abs=0.01)
