"""Soles, stairs and lean, judged on a shoe that the tests skin themselves, and against closed forms."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from test_locomotion import Slope, hips, person, solved, winding

from core.locomotion.fingerprint import is_same_trajectory
from core.locomotion.path import trace_path
from core.locomotion.request import WalkRequest, Waypoint
from core.locomotion.trajectory import plan_trajectory
from core.math import quaternions as quat
from core.rig.sole import FOOT, assumed_sole, measured_sole, underside

pytestmark = pytest.mark.numerics


def shoe(seed, bends=True):
    """Return a shoe's points from the ball of the foot, with x forward, and their weights on shin, foot and toes."""
    chance = np.random.default_rng(seed)
    heel, tip, width, depth = chance.uniform((-0.22, 0.05, 0.04, 0.005), (-0.17, 0.1, 0.06, 0.05))
    x, y, z = (each.ravel() for each in np.meshgrid(np.linspace(heel, tip, 25), (-width, width), (-depth, 0.05)))
    z = z + 2 * np.maximum(x - tip + 0.04, 0) ** 2 / 0.2  # the toe springs up
    on_toes = np.clip(0.5 + x / 0.04, 0, 1) * bends
    return np.c_[x, y, z], np.c_[0 * x, 1 - on_toes, on_toes]


def shod(points, weights, request):
    database = person()
    skeleton, body = database.indexed[0].motion.skeleton, database.body
    soles = tuple(measured_sole(assumed_sole(skeleton, body, leg, 0), points, weights) for leg in body.legs)
    request = replace(request, soles=soles)
    return replace(request, points=request.points + np.array([0, 0, request.ball_height]))


def skinned(result, points, weights):
    """Return (frames, feet, points, 3) by linear blend skinning. The mannequin rests flat, facing +x."""
    motion, feet = result.motion, []
    for leg in result.body.legs:
        at_rest, total = points + leg.ball_positions(motion.skeleton.rest), 0
        for bone, weight in zip((leg.knee, leg.ankle, leg.toe), weights.T, strict=True):
            (head, axes), (position, rotation) = motion.skeleton.rest.world(bone), motion.world(bone)
            turn = quat.multiply(rotation, quat.inverse(axes))
            total = total + weight[:, None] * (position[:, None] + quat.rotate(turn[:, None], at_rest - head))
        feet.append(total)
    return np.stack(feet, axis=1)


@dataclass
class Steps:
    """Ground whose height is `rise` times the count of `risers` that a measure of position has passed."""

    risers: np.ndarray
    rise: float
    lift: float = 0.0
    measure: object = staticmethod(lambda x, y: x)

    def level(self, x, y):
        return np.searchsorted(self.risers, self.measure(x, y))

    def height_under(self, x, y, z):
        height = self.rise * self.level(x, y) + self.lift
        return height if height < z else None

    def extent(self, points):
        levels = self.level(points[:, 0], points[:, 1])
        return tuple(sorted(self.rise * np.array([levels.min(), levels.max()]) + self.lift))


def straight(length):
    return np.linspace((0, 0, 0), (length, 0, 0), 9)


def on_steps(steps, request, seed=0):
    """Return the walk, each shoe's height over the steps, and the levels that are stood on, in order."""
    points, weights = shoe(seed)
    request = shod(points, weights, request)
    result = solved(person(), request, replace(steps, lift=request.ball_height))
    feet = skinned(result, points, weights)
    levels = steps.level(feet[..., 0], feet[..., 1])
    heights = feet[..., 2] - steps.rise * levels
    lowest = np.take_along_axis(levels, heights.argmin(axis=2)[..., None], 2)[..., 0]
    stands = (np.linalg.norm(np.diff(feet, axis=0), axis=3).min(axis=2) < 1e-3) & (heights[1:].min(axis=2) < 0.005)
    trodden = [(foot, int(lowest[frame + 1, foot])) for frame, foot in np.argwhere(stands)]
    return result, heights.min(axis=2), [level for _, level in dict.fromkeys(trodden)]


def jolt(result):
    ankles = result.motion.positions([leg.ankle for leg in result.body.legs])
    return np.linalg.norm(np.diff(ankles, 2, axis=0), axis=2).max() * result.motion.rate**2


@pytest.mark.parametrize("seed", range(8))
def test_a_sole_is_measured_as_it_stands_however_the_foot_rests(seed):
    database, (points, weights) = person(), shoe(seed)
    assumed = assumed_sole(database.indexed[0].motion.skeleton, database.body, database.body.legs[0], 0)
    tilt = quat.from_rotation_vector(np.random.default_rng(seed).uniform(-1, 1, 3) * [0.2, 0.4, 0])
    tilted = quat.rotate(tilt, points)
    chosen = underside(tilted, assumed.ankle + np.array([0, 0, 0.1]))
    sole = measured_sole(assumed, tilted[chosen], weights[chosen])
    assert (sole.heel, sole.tip, sole.depth) == pytest.approx(
        (points[:, 0].min(), points[:, 0].max(), -points[:, 2].min()), abs=1e-3
    )
    assert abs(sole.axes[FOOT] @ quat.multiply(assumed.axes[FOOT], tilt)) == pytest.approx(1, abs=1e-5)
    assert len(sole.points) < 30


@pytest.mark.parametrize(("seed", "bends"), [(0, True), (1, False), (2, True), (3, False)])
def test_a_shoe_rolls_over_the_floor_without_sinking_or_sliding(seed, bends):
    points, weights = shoe(seed, bends)
    result = solved(person(), shod(points, weights, WalkRequest(winding(seed, 6), 1.2, (30, 24, 60, 30)[seed])))
    feet = skinned(result, points, weights)
    assert feet[..., 2].min() > -0.006
    assert np.percentile(feet[..., 2].min(axis=(1, 2)), 98) < 0.005
    touching = np.maximum(feet[1:, ..., 2], feet[:-1, ..., 2]) < 0.01
    speeds = np.linalg.norm(np.diff(feet[..., :2], axis=0), axis=3) * result.motion.rate
    assert np.where(touching, speeds, 1).min(axis=(1, 2)).mean() < 0.01
    heel, tip = feet[:, :, points[:, 0].argmin(), 2], feet[:, :, points[:, 0].argmax(), 2]
    assert ((heel < 0.005) & (tip > 0.04)).any(), "it lands on the heel"
    assert ((heel > 0.1) & (tip < 0.025)).any(), "and leaves from the toes"


def test_a_heel_that_the_shin_carries_stays_out_of_the_floor():
    points, weights = shoe(0)
    weights[points[:, 0] < -0.13] = 1, 0, 0
    result = solved(person(), shod(points, weights, WalkRequest(straight(4), 1.3)))
    assert skinned(result, points, weights)[..., 2].min() > -0.008


def test_wide_shoes_pass_each_other():
    points, weights = shoe(0)
    points[:, 1] *= 0.14 / points[:, 1].max()
    feet = skinned(solved(person(), shod(points, weights, WalkRequest(straight(4), 1.2))), points, weights)
    assert np.median(feet[:, 0, :, 1].min(axis=1) - feet[:, 1, :, 1].max(axis=1)) > -0.03


@pytest.mark.parametrize("seed", range(6))
def test_one_foot_goes_on_each_tread_in_a_steady_rhythm(seed):
    chance, count = np.random.default_rng(seed), (5, 9, 24)[seed % 3]
    rise, run, speed = chance.uniform((0.12, 0.25, 0.9), (0.2, 0.36, 1.5))
    steps = Steps(2.5 + run * np.arange(count), rise * (-1) ** seed)
    request = WalkRequest(straight(5 + run * count), speed, fps=(30, 24)[seed > 3])
    result, heights, trodden = on_steps(steps, request, seed)
    assert [level for level in trodden if 0 < level < count] == list(range(1, count))
    assert heights.min() > -0.01
    assert jolt(result) < 80
    landings = np.flatnonzero((result.planted[1:] & ~result.planted[:-1]).any(axis=1))
    beats = np.diff(landings[(hips(result)[landings, 0] > 2.5) & (hips(result)[landings, 0] < steps.risers[-1])])
    assert beats.max() < 1.3 * beats.min()


@pytest.mark.parametrize("rise", [0.17, -0.17])
def test_a_runner_takes_two_treads_at_a_time(rise):
    _, heights, trodden = on_steps(Steps(4 + 0.28 * np.arange(12), rise), WalkRequest(straight(12), 3.2))
    assert set(np.diff([level for level in trodden if 0 < level < 12])) == {2}
    assert heights.min() > -0.015


FLIGHT = 2 + 0.3 * np.arange(8)
ARC = np.linspace(-1.5, 2, 60)
AWKWARD = {
    "a landing": (Steps(np.r_[FLIGHT, FLIGHT + 3.4], 0.17), WalkRequest(straight(10), 1.2)),
    "askew": (Steps(FLIGHT, -0.16, measure=lambda x, y: 0.94 * x + 0.34 * y), WalkRequest(straight(7), 1.2)),
    "winding": (
        Steps(np.linspace(-0.5, 0.9, 10), 0.17, measure=lambda x, y: np.arctan2(y, x)),
        WalkRequest(2 * np.c_[np.cos(ARC), np.sin(ARC), 0 * ARC], 1.2),
    ),
    "a deadline": (Steps(FLIGHT, 0.18), WalkRequest(straight(7), 1.2, duration=10)),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_stairs_have_no_missteps(name):
    steps, request = AWKWARD[name]
    result, heights, trodden = on_steps(steps, request)
    treads = [level for level in range(len(steps.risers)) if level % len(FLIGHT)]
    assert [level for level in trodden if level in treads] == treads
    assert heights.min() > -0.012
    assert jolt(result) < 80


@pytest.mark.parametrize("rise", [0.17, -0.17])
@pytest.mark.parametrize("place", [0.4, 0.45, 0.5])
def test_a_wait_on_the_stairs_keeps_the_shoes_out_of_them(rise, place):
    request = WalkRequest(straight(6.5), 1.2, waypoints=(Waypoint(place, wait=1),))
    result, heights, trodden = on_steps(Steps(FLIGHT, rise), request)
    assert heights.min() > -0.012
    assert set(trodden) == set(range(len(FLIGHT) + 1))
    assert jolt(result) < 80


@pytest.mark.parametrize("rise", [0.15, -0.15])
@pytest.mark.parametrize("place", [2.0, 2.2, 2.4])
def test_a_kerb_is_stepped_over(rise, place):
    result, heights, _ = on_steps(Steps(np.array([place]), rise), WalkRequest(straight(4.5), 1.2))
    assert heights.min() > -0.012
    assert jolt(result) < 80


@pytest.mark.parametrize("rise", [0.3, 0.6, 1.0])
def test_a_ramp_is_no_staircase(rise):
    assert not trace_path(WalkRequest(straight(5), 1.2), Slope(rise)).staircases


def trunk(result):
    """The line from the middle of the ankles to the chest, and that from the hips to it."""
    chest = result.motion.world(result.body.chest)[0]
    return chest - result.motion.positions([leg.ankle for leg in result.body.legs]).mean(axis=1), chest - hips(result)


@pytest.mark.parametrize(("speed", "radius", "lean"), [(3.2, 3, 1), (3.0, -6, 1), (1.4, 1.5, 1), (3.2, 3, 0.5)])
def test_the_body_banks_by_what_speed_and_curvature_ask(speed, radius, lean):
    angles = np.linspace(0, 2 * np.pi, 200)
    points = np.c_[abs(radius) * np.cos(angles), radius * np.sin(angles), 0 * angles]
    result = solved(person(), WalkRequest(points, speed, loop=True, lean=lean))
    upright, inward = trunk(result)[0], -hips(result)[:, :2] / abs(radius)
    bank = np.arctan2((upright[:, :2] * inward).sum(axis=1), upright[:, 2]).mean()
    reached = 2 * np.pi * abs(radius) / result.trajectory.duration
    assert bank == pytest.approx(lean * np.arctan(reached**2 / abs(radius) / 9.81), rel=0.15, abs=0.015)
    assert np.abs(np.linalg.norm(hips(result)[:, :2], axis=1) - abs(radius)).mean() < 0.04


def test_the_body_leans_into_a_slope_and_slows_on_it():
    def pitch_and_speed(rise, lean=1.0):
        result = solved(person(), WalkRequest(straight(6), 1.2, lean=lean), Slope(rise))
        middle = np.abs(hips(result)[:, 0] - 3) < 1.5
        spine = trunk(result)[1][middle].mean(axis=0)
        return np.degrees(np.arctan2(spine[0], spine[2])), 3 * 30 / middle.sum()

    ramp = np.tan(np.radians(20))
    (level, speed), (up, slowed), (down, _) = map(pitch_and_speed, (0, ramp, -ramp))
    assert 6 < up - level < 14
    assert -5 < down - level < 0
    assert 0.6 < slowed / speed < 0.8
    assert pitch_and_speed(ramp, lean=0) == pytest.approx((level, slowed), abs=1)


def test_another_lean_is_another_walk():
    request = WalkRequest(winding(0), 1.2)
    assert not is_same_trajectory(*(plan_trajectory(replace(request, lean=lean), person(), None) for lean in (0, 1)))
