"""Moves one foot over its planned steps, as it moves in the gait cycle."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import PchipInterpolator

from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.filters import RATE, accumulate, smoothstep
from ..math.resampling import interpolated
from ..math.vectors import Array, rotate_z
from ..rig.body import Leg
from ..rig.ik import ball_height_on_heel
from .gait_cycle import FootCycle, along_cycle
from .performer import Performer
from .stepping import Steps

_FULL_STRIDE_GAIN = 1.5  # a footprint is placed as in the cycle, and not as in the stand, from two thirds of the speed
_TURN_AS_DISTANCE = 0.2  # m per radian, so that a step on the spot has a length
_EXTRA_STRIDES = 3  # by which the root's track is carried on, for the footprints beyond its ends
_LARGEST_STEP = 1.1  # of the cycle's; a longer one is lifted and rolled no more
_HEEL = 0.2  # m behind the ball
_LEAST_LIFT = 0.04  # m
# The shares of a swing's arc by which the cycle's own lift, and the least lift, have faded in.
_LIFT_FADE, _LEAST_LIFT_FADE = 0.6, 0.8

_ROLLING = 0.25  # s in which a foot rolls flat after its last step, or off the ground before its first
_ROLLING_SHARE = 1 / 2.1  # of a shorter stance, so that a moment of lying flat is left between the two rolls
_LEAST_ROLL = 0.2  # of the cycle's, for a step on the spot
_ROLL_EXPONENT = 0.7  # the roll grows with this power of the stride
_LONG_STANCE, _LEAST_DUTY = 1.1, 0.6  # a foot lies flat in a stance so many times that of this duty, or its own


@dataclass(frozen=True, eq=False)
class FootMotion:
    ball: Array  # in the world
    rotation: Array
    on_ground: Array
    foot_phases: Array  # of its own cycle: 0 at lift-off, and a half on landing
    stride_phases: Array
    roll: Array  # the share of the cycle's own rolling


def foot_motion(performer: Performer, root: Array, pace: Array, leg: Leg, foot: FootCycle, steps: Steps) -> FootMotion:
    """`root` has x, y and heading on each frame, and `pace` its speed as a share of the cruising speed."""
    cycle, times = performer.cycle, np.arange(len(root)) / RATE
    step, phases, roll = _timing(performer, times, pace, foot, steps)
    progress = step + along_cycle(foot.progress, phases)
    prints = np.arange(len(steps.print_times))
    striding = np.interp(progress, prints, smoothstep(_FULL_STRIDE_GAIN * np.interp(steps.print_times, times, pace)))

    # A swing follows the root round a bend; going straight to its next footprint would take it through another leg.
    extra = _EXTRA_STRIDES * performer.stride_frames
    track = _extended(root, extra)
    moves = np.diff(track, axis=0)
    distance = accumulate(vec.length(moves[:, :2]) + _TURN_AS_DISTANCE * np.abs(moves[:, 2]) + 1e-9)
    print_distances = np.interp(steps.print_times, (np.arange(len(track)) - extra) / RATE, distance)
    beside = interpolated(np.interp(progress, prints, print_distances), distance, track)
    step_size = np.minimum(np.r_[np.diff(print_distances), 0][step.clip(0)] / cycle.length, _LARGEST_STEP)

    standing = leg.ball_positions(performer.stance)[:, :2]
    offset = standing + striding[:, None] * (_striding_offset(performer, leg, foot) - standing)
    offset += np.outer(step_size * along_cycle(foot.sideways, phases), [-cycle.direction.imag, cycle.direction.real])
    flat = quat.mix(performer.stance.world(leg.ankle)[1], foot.flat_rotation[None], striding)
    rotation = quat.mix(flat, vec.unit(along_cycle(foot.rotations, phases)), roll)

    # Rolling over the heel lifts the ball and draws it back.
    to_ball = quat.rotate(rotation, leg.ball(cycle.poses.skeleton))
    heel_lift = ball_height_on_heel(-to_ball[:, 2], cycle.ankle_height)
    offset -= vec.unit(to_ball[:, :2]) * (_HEEL - np.sqrt(np.maximum(_HEEL**2 - heel_lift**2, 0)))[:, None]
    arc = np.sin(2 * np.pi * np.minimum(phases, 0.5))
    lift = along_cycle(foot.height, phases) * step_size * smoothstep(arc / _LIFT_FADE)
    height = np.maximum(heel_lift + _LEAST_LIFT * smoothstep(arc / _LEAST_LIFT_FADE), lift)
    return FootMotion(
        ball=np.c_[beside[:, :2] + rotate_z(offset, beside[:, 2]), height],
        rotation=quat.multiply(quat.about(2, beside[:, 2]), rotation),
        on_ground=(phases >= 0.5) | (phases <= 0),
        foot_phases=phases,
        stride_phases=along_cycle(foot.phases, phases),
        roll=roll,
    )


def _striding_offset(performer: Performer, leg: Leg, foot: FootCycle) -> Array:
    """Return a footprint's offset from the root. A shorter stride leaves it less far ahead of the hip, or behind."""
    cycle = performer.cycle
    direction = np.array([cycle.direction.real, cycle.direction.imag])
    to_ball = quat.rotate(foot.flat_rotation, leg.ball(cycle.poses.skeleton))
    under_hip = (cycle.neutral.world(leg.thigh)[0][0] + to_ball / 2)[:2]
    return foot.offset - np.dot(foot.offset - under_hip, direction) * (1 - min(performer.stride_scale, 1)) * direction


def _timing(
    performer: Performer, times: Array, pace: Array, foot: FootCycle, steps: Steps
) -> tuple[Array, Array, Array]:
    """Return each frame's step number, its phase in the foot's cycle, and how much of the cycle's roll it takes.

    A foot rolls as far as the body's pace leaves it behind or ahead, and lies flat through any long stance.
    """
    flat_phase = 0.5 + 0.5 * (foot.flat_phase - foot.phases[len(foot.phases) // 2]) / foot.duty
    full_roll = min(performer.stride_scale**_ROLL_EXPONENT, _LARGEST_STEP)
    lifting, landing = (
        np.maximum(np.interp(at, times, pace) * full_roll, _LEAST_ROLL) for at in (steps.lifts, steps.lands)
    )
    stances = np.r_[np.inf, steps.lifts[1:] - steps.lands[:-1], np.inf]
    long_stance = _LONG_STANCE * performer.stride_frames / RATE * max(foot.duty, _LEAST_DUTY)
    lies_flat = (stances > long_stance) | (not pace.any())

    # Keys of time, step number plus phase, and roll.
    keys = [(min(times[0], *steps.lifts[:1]) - 2 * _ROLLING, flat_phase - 1, 0.0)]
    for step, (lift, land) in enumerate(zip(steps.lifts, steps.lands, strict=True)):
        before, after = np.minimum(stances[step : step + 2] * _ROLLING_SHARE, _ROLLING)
        if lies_flat[step]:
            keys.append((lift - before, step - 1 + flat_phase, 0.0))
        keys += [(lift, step, lifting[step]), (land, step + 0.5, landing[step])]
        if lies_flat[step + 1]:
            keys.append((land + after, step + flat_phase, 0.0))
    keys.append((max(times[-1], keys[-1][0]) + _ROLLING, keys[-1][1], 0.0))
    key_times, key_phases, key_rolls = np.array(keys).T
    numbers, phases = np.divmod(np.interp(times, key_times, key_phases), 1)
    return numbers.astype(int), phases, PchipInterpolator(key_times, key_rolls)(times)


def _extended(root: Array, frames: int) -> Array:
    """Return a root's track carried straight on for so many frames at both ends."""
    count = np.arange(1, frames + 1)[:, None] * [1, 1, 0]
    return np.r_[root[0] - count[::-1] * (root[1] - root[0]), root, root[-1] + count * (root[-1] - root[-2])]
