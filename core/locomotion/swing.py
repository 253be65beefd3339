"""Keeps a swinging foot clear of the floor, of steps, and of the other leg."""

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.optimize import nnls

from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.filters import RATE, blur, smoothstep
from ..math.runs import runs
from ..math.vectors import Array, to_complex
from ..rig.body import FORWARD, UP
from ..rig.gait_profile import GaitProfile
from ..rig.sole import Sole
from .foot_roll import FOOT_SMOOTHING
from .ground import Ground, heights

_FULL_LIFT_SPEED = 1.2  # m/s of a walker's foot at which it has its whole clearance
_FULL_RUNNING_LIFT_SPEED = 1.0  # m/s, likewise

# A correction to a swing eases in after lift-off and out before landing, as a blur of the swing with this gain.
_EASE_BLUR, _EASE_GAIN = 0.04, 2.2  # s; factor

_PASSING_LENGTH = 0.12  # m; ankles that are nearer than this lengthwise are passing, and twice this apart are clear
_PASSING_SHARE = 0.45  # of a long shoe's length, likewise
_CROSSOVER_GAP = 0.05  # m; feet that come nearer than this in the clips cross over on purpose, and are left to it
_DETOUR_WINDOW, _DETOUR_BLUR = 5, 0.07  # frames; s

_UNFELT = 0.005  # m; a foot is not lifted over less
_STEP = 0.05  # m between the ground under neighbouring probes, or under one on neighbouring frames; more is an edge
_EDGE_MARGIN = 0.02  # m by which a foot clears one, above it and beside it
_LOOK_AHEAD = 0.6  # frames; keys fall between these frames, so the tip is probed ahead of itself and the heel behind
_PROBES, _STAIR_PROBES = 2, 6
_RISING, _COMING_DOWN = 0.14, 0.22  # the shares of a swing on stairs in which the foot does nothing else
_LONGEST_SWING = 150  # frames; a foot that is up for longer is not walking
_LIFT_WEIGHT = 0.1  # of a lift, against its second difference


def lifted(
    position: Array, height: Array, least_height: Array, on_ground: Array, running: Array, profile: GaitProfile
) -> tuple[Array, Array]:
    """Return a foot's x and y, and its height, lifted and smoothed while it swings. Captured feet often scuff."""
    speed = vec.length(np.diff(position, axis=0)) * RATE
    before, after = np.r_[speed[0], speed], np.r_[speed, speed[-1]]
    walking_clearance, running_clearance = profile.swing_clearance
    walker = walking_clearance * smoothstep(np.minimum(before, after) / _FULL_LIFT_SPEED)
    # With no other foot on the ground, a runner's that skims it is seen to slide.
    runner = running * running_clearance * smoothstep((before + after) / 2 / _FULL_RUNNING_LIFT_SPEED)
    track = np.c_[position, np.where(on_ground, height, np.maximum(height, least_height + np.maximum(walker, runner)))]
    track += (blur(track, FOOT_SMOOTHING) - track) * ~on_ground[:, None]
    return track[:, :2], np.maximum(track[:, 2], least_height)


def detours(
    ankles: list[Array], clips_gap: Array, headings: Array, on_ground: Array, sole: Sole, profile: GaitProfile
) -> list[Array]:
    """Return offsets for a left and a right foot that take the swinging one round the other.

    The warp can bring feet closer than the clips have them. `clips_gap` is how far the left ankle is to the left of
    the right one in the clips.
    """
    forward, side = np.exp(1j * headings), np.sign(clips_gap)
    gap = (to_complex(ankles[0]) - to_complex(ankles[1])) / forward
    wanted = np.abs(clips_gap).clip(min(sole.width, profile.ankle_gap), max(sole.width, profile.ankle_gap))
    passing = max(_PASSING_LENGTH, _PASSING_SHARE * (sole.tip - sole.heel))
    lacking = np.maximum(wanted - side * gap.imag, 0)
    lacking *= smoothstep(2 - np.abs(gap.real) / passing) * smoothstep(np.abs(clips_gap) / _CROSSOVER_GAP)
    apart = 1j * forward * blur(side * maximum_filter1d(lacking, _DETOUR_WINDOW), _DETOUR_BLUR)
    freedom = _mid_swing(~on_ground)
    offsets = apart[:, None] * [1, -1] * freedom / np.maximum(freedom.sum(axis=1, keepdims=True), 1)
    return [np.c_[offset.real, offset.imag, np.zeros(len(offset))] for offset in offsets.T]


def stepping_over(
    ground: Ground, sole: Sole, ball: Array, foot: Array, toes: Array, swinging: Array, climb: Array, lift: float
) -> Array:
    """Return a ball's track with each swing raised to clear whatever lies between its footprints.

    `foot` and `toes` are the rotations of the sole's axes, and the ground's heights are raised by `lift`.
    """
    ball, swings = ball.copy(), []
    for start, stop in runs(swinging).tolist():
        is_whole = start > 0 and stop < len(ball)
        if is_whole and np.ptp(ball[[start - 1, stop], 2]) > _STEP and (way := round(climb[(start + stop) // 2])):
            ball[start - 1 : stop + 1, :2] = _stair_swing(ball[start - 1 : stop + 1, :2], way)
        start, stop = max(start, 1), min(stop, len(ball) - 1)
        if 0 < stop - start < _LONGEST_SWING:
            swings.append((start, stop))

    # Probes lie along the foot from the heel to the ball, and at the tip. Edges need more of them.
    stations = np.r_[np.linspace(sole.heel, 0, _STAIR_PROBES if climb.any() else _PROBES), sole.tip]
    rotations = np.stack([*[foot] * (len(stations) - 1), toes], axis=1)
    probes = ball[:, None] + quat.rotate(rotations, stations[:, None] * FORWARD - sole.depth * UP) + lift * UP
    lowest, highest = ground.extent(probes.reshape(-1, 3))
    if highest - lowest < _UNFELT:
        return ball
    steps = np.gradient(ball, axis=0) * [1, 1, 0]
    ahead = _LOOK_AHEAD * steps + _EDGE_MARGIN * vec.unit(steps)
    probes[:, 0] -= ahead
    probes[:, -1] += ahead
    for start, stop in swings:
        whole = slice(start - 1, stop + 1)
        if ground.extent(probes[whole].reshape(-1, 3))[1] > probes[start:stop, :, 2].min():
            floor = probes[[start - 1, stop], :, 2].min()
            ball[whole, 2] = _over(ball[whole, 2], _needed_lift(ground, probes[start:stop], floor))
    return ball


def _stair_swing(track: Array, climb: int) -> Array:
    """Return a swing's x and y, timed so that the foot rises before it goes forward, or arrives before it drops."""
    chord = track[-1] - track[0]
    first, last = (_RISING, 1) if climb > 0 else (0, 1 - _COMING_DOWN)
    time = (np.linspace(0, 1, len(track)) - first) / (last - first)
    progress = (track - track[0]) @ chord / (chord @ chord + 1e-9)
    return track + (smoothstep(time) - progress)[:, None] * chord


def _needed_lift(ground: Ground, probes: Array, floor: float) -> Array:
    """Return how much higher a foot must be on each frame for its (frames, probes, 3) points to clear the ground.

    What lies below the `floor` of its footprints, such as a crack, is no obstacle.
    """
    # Rays start a step above a point, so those of a high foot start from its lowest.
    starts = probes.copy()
    starts[..., 2] = probes[..., 2].min(axis=1, keepdims=True)
    under = np.maximum(heights(ground, starts, bearing=False), floor)
    lifts = under - probes[..., 2]
    # An edge may be anywhere between two probes, so both must clear it.
    is_edge = np.abs(np.diff(under)) > _STEP
    over_edges = np.maximum(under[:, 1:], under[:, :-1]) - np.minimum(probes[:, 1:, 2], probes[:, :-1, 2])
    needed = np.maximum(lifts.max(axis=1), np.where(is_edge, over_edges, -np.inf).max(axis=1))
    margin = _EDGE_MARGIN if np.ptp(under) > _STEP else 0
    return needed + margin * _mid_swing(np.pad(np.ones(len(under), bool), 1))[1:-1]


def _over(track: Array, needed: Array) -> Array:
    """Return a swing's heights, from lift-off to landing, with the smoothest lift that is at least the needed one."""
    if needed.max() < _UNFELT:
        return track
    count = len(needed)
    # The lift is zero on two frames at either end, so that it also begins and ends at rest.
    terms = np.r_[np.diff(np.pad(np.eye(count), [(2, 2), (0, 0)]), 2, axis=0), _LIFT_WEIGHT * np.eye(count)]
    least = needed.clip(0)
    return track + np.pad(least + nnls(terms, -terms @ least)[0], 1)


def _mid_swing(swinging: Array) -> Array:
    """Return a weight that eases in after a foot has left the ground, and out before it lands."""
    return smoothstep(_EASE_GAIN * blur(swinging, _EASE_BLUR) - 1.0) * swinging
