"""Conforming clips, their cycles, their contacts and their penalties."""

from dataclasses import replace

import numpy as np
import pytest
from figures import balls, centaur, clip, person

from core.clips import cycles
from core.clips.conform import upright
from core.clips.rest_pose import rest_pose_from
from core.clips.segments import segments_of
from core.math import quaternions as quat
from core.rig.gait_profile import ContactThresholds, GaitProfile, Limit, PostureLimits
from core.rig.retarget import retarget_same_rig

PERIOD = 30  # frames
SPEED = 1.0  # m/s
both_bodies = pytest.mark.parametrize("figure", [person, centaur])


def cycle(figure, frames=PERIOD + 1, speed=SPEED):
    """An exactly periodic motion in which the limbs swing as sines."""
    motion, body = figure()
    rest, phase = motion.skeleton.rest, 2 * np.pi * np.arange(frames) / PERIOD
    rotations = list(rest.rotations)
    for leg in body.legs:
        rotations[leg.thigh] = quat.about(1, 0.3 * leg.side * np.sin(phase))
    hips = rest.world(body.hips)[0] + np.arange(frames)[:, None] * [speed / 30, 0, 0]
    return replace(rest, rate=30.0, frames=frames, rotations=rotations).posed(body.hips, hips), body


@both_bodies
def test_a_repeated_loop_is_the_motion_carried_on(figure):
    loop, body = cycle(figure)
    assert cycles.is_loop(loop, body)
    assert cycles.closed(loop, body) is loop
    repeated = cycles.repeated(loop, body)
    assert repeated.frames > 3 * PERIOD
    assert np.allclose(repeated.positions(), cycle(figure, repeated.frames)[0].positions())


@both_bodies
@pytest.mark.parametrize("frames", [PERIOD - 1, PERIOD])
def test_a_cycle_that_stops_short_is_closed(figure, frames):
    short, body = cycle(figure, frames)
    assert not cycles.is_loop(short, body)
    assert np.abs(cycles.closed(short, body).positions() - cycle(figure)[0].positions()).max() < 0.01


@both_bodies
def test_half_a_cycle_is_left_alone(figure):
    half, body = cycle(figure, PERIOD // 2)
    assert cycles.closed(half, body) is half


@both_bodies
def test_an_in_place_walk_gets_its_speed_back_from_its_feet(figure):
    walk, body = figure("Walk")
    assert cycles.with_root_motion(walk, body) is walk
    in_place = walk.posed(body.hips, walk.world(body.hips)[0] * [0, 1, 1])
    hips = cycles.with_root_motion(in_place, body).world(body.hips)[0]
    assert hips[-1, 0] - hips[0, 0] == pytest.approx(np.ptp(walk.world(body.hips)[0][:, 0]), rel=0.05)


def test_contacts_are_where_feet_are_still_on_a_floor_at_any_height():
    walk, body = person("Walk")
    (segment,) = segments_of(walk.transformed(shift=np.array([3, 4, 5.0])), body)
    speeds = np.linalg.norm(np.gradient(balls(walk, body), axis=0), axis=2) * walk.rate
    assert segment.contacts[speeds < 0.01].all()
    assert not segment.contacts[speeds > 1].any()
    assert segment.floor == pytest.approx(5.022, abs=0.003)


def test_a_second_pair_of_legs_in_step_has_its_own_contacts_and_no_penalty():
    (segment,) = segments_of(*centaur("Walk"))
    assert segment.contacts.shape[1] == 4
    assert (segment.contacts[:, :2] == segment.contacts[:, 2:]).mean() > 0.9
    assert segment.gait_penalty.max() < 0.1


def test_a_stray_pose_splits_a_clip():
    walk, body = person("Walk")
    hips = walk.world(body.hips)[0].copy()
    hips[50] += 1
    first, second = segments_of(walk.posed(body.hips, hips), body)
    assert (first.start, len(first.root), second.start) == (0, 49, 52)


def test_thresholds_come_from_the_gait_profile():
    walk, body = person("Walk")
    strict = GaitProfile(contact=ContactThresholds(height=0.001), posture=PostureLimits(hip_height=Limit(1.0, 0.04)))
    (usual,), (judged,) = segments_of(walk, body), segments_of(walk, replace(body, gait=strict))
    assert usual.posture_penalty.max() == 0
    assert judged.posture_penalty.min() > 1
    assert judged.contacts.sum() < usual.contacts.sum()


@pytest.mark.parametrize(("unit", "name"), [(0.01, "centimetres"), (0.0254, "inches")])
def test_a_file_with_y_up_is_stood_upright_and_plays_on_the_rest_pose_made_from_it(unit, name):
    (found,) = upright([clip().transformed(quat.about(0, -np.pi / 2), 1 / unit)])
    assert found.found == f"{name}, Y up, 30 fps"
    assert np.allclose(found.motion.positions(), clip().positions())
    played = retarget_same_rig(found.motion, found.body, rest_pose_from([found]))
    assert np.allclose(played.positions(), clip().positions())
