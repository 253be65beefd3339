"""The feet: when they step, where they land, and how they swing and roll."""

from typing import NamedTuple

import numpy as np

from ...math import quaternions as quat
from ...math import vectors as vec
from ...math.filters import RATE, smoothstep
from ...math.resampling import interpolated
from ...math.vectors import Array, rotate_z
from ...rig import mannequin
from ...rig.body import LEFT, RIGHT
from .root import RootTrack, eased


class _Timing:
    start_phase = {LEFT: 0.9, RIGHT: 0.4}  # a foot lifts off as its phase passes a whole number
    # The swing's share of a stride. A faster runner is on the ground for less of it, since legs reach no further.
    swing, run_swing, run_swing_per_speed = 0.38, 0.2, 0.04
    look_ahead = 0.2  # s after lift-off at which the cadence sets the swing's duration
    slowest_cadence = 0.8  # strides a second, for that purpose
    start_margin, end_margin = 0.2, 0.6  # s at the ends of the track in which no foot lifts off


class _ClosingStep:
    """Brings the trailing foot beside the other at a stop. In seconds."""

    needed_after = 0.45  # for which the body moves on after the foot's last landing
    delay = 0.6  # from that landing
    duration = 0.4


class _Footprint:
    # A footprint is where the root is at this mean of the landing and the next lift-off: just before mid-stance.
    landing_weight, lift_off_weight = 0.6, 0.4
    forward = -0.03  # m from the root to the ankle
    outward, outward_per_speed = 0.1, -0.02  # m
    narrowest_speed = 2  # m/s
    toe_out = 0.1  # rad


class _Swing:
    """The foot's lift is height * sin(pi * progress ** skew) ** sharpness."""

    height, run_height = 0.045, 0.19  # m
    skew, run_skew = 0.8, 0.1
    sharpness, run_sharpness = 1.5, 0.5


class _Pitch:
    """The keys of a foot's pitch through one step. Angles are in radians, positive with the heel up."""

    full_stride = 1.3  # m; a shorter stride scales the angles down
    heel_off_share, longest_heel_off = 0.5, 0.35  # of the stance, and s: for how long the heel rises
    rising_share, rising = 0.45, 0.22  # with this share of that time left
    lift_off = 0.95
    peak_share, peak, run_peak = 0.22, 1.3, 0.2  # at this share of the swing
    landing, run_landing = -0.3, 0.3
    flat_after, run_flat_after = 3.3, -2  # frames from landing


class Foot(NamedTuple):
    """Each has a row a frame."""

    ankle: Array
    rotation: Array
    pitch: Array
    load: Array  # 1 on the ground and 0 in the air


class _Steps(NamedTuple):
    """The frames on which one foot leaves the ground, and on which it lands again."""

    lift_offs: Array
    landings: Array


def feet_along(root: RootTrack) -> dict[int, Foot]:
    """Return the feet by side."""
    return {side: _foot(root, side) for side in (LEFT, RIGHT)}


def _foot(root: RootTrack, side: int) -> Foot:
    frames = np.arange(len(root.times))
    steps = _steps(root, side)
    mid_stances = _Footprint.landing_weight * steps.landings[:-1] + _Footprint.lift_off_weight * steps.lift_offs[1:]
    footprint_frames = np.r_[0, mid_stances, frames[-1]][: len(steps.lift_offs) + 1]
    strides = vec.length(np.diff(_beside_root(root, side, footprint_frames), axis=0))
    pitch = eased(_pitch_keys(root, steps, strides), frames)

    steps_taken, height, load = np.zeros(len(frames)), np.zeros(len(frames)), np.ones(len(frames))
    for lift_off, landing in zip(*steps, strict=True):
        progress = np.clip((frames - lift_off) / (landing - lift_off), 0, 1)
        steps_taken += smoothstep(progress)
        height += _swing_height(progress, root.running[lift_off])
        load[lift_off + 1 : landing] = 0

    # A swing follows the root's track round a bend. A straight line would take it through the other leg.
    root_distance = np.cumsum(root.speed + 1e-6)
    footprint_distances = np.interp(footprint_frames, frames, root_distance)
    foot_distance = np.interp(steps_taken, np.arange(len(footprint_frames)), footprint_distances)
    root_frames = np.interp(foot_distance, root_distance, frames)  # when the root is abreast of the foot
    yaw = np.interp(root_frames, frames, root.heading) + side * _Footprint.toe_out

    # The foot rolls over its heel when the toes are up, and over its ball when the heel is.
    skeleton = mannequin.skeleton()
    pivot = np.where(pitch[:, None] > 0, mannequin.legs(skeleton)[0].ball(skeleton), mannequin.HEEL)
    roll = quat.about(1, pitch)
    ankle = _beside_root(root, side, root_frames) + rotate_z(pivot - quat.rotate(roll, pivot), yaw)
    ankle[:, 2] += height - mannequin.HEEL[2]
    return Foot(ankle, quat.multiply(quat.about(2, yaw), roll), pitch, load)


def _steps(root: RootTrack, side: int) -> _Steps:
    phase = root.phase + _Timing.start_phase[side]
    lift_offs = np.flatnonzero(np.diff(np.floor(phase)) > 0) + 1
    earliest, latest = _Timing.start_margin * RATE, len(phase) - 1 - _Timing.end_margin * RATE
    lift_offs = lift_offs[(lift_offs > earliest) & (lift_offs < latest)]
    swing_share = _Timing.swing + (_Timing.run_swing + _Timing.run_swing_per_speed * root.speed) * root.running
    swing_frames = swing_share / np.maximum(np.gradient(phase), _Timing.slowest_cadence / RATE)
    landings = lift_offs + np.round(swing_frames[lift_offs + int(_Timing.look_ahead * RATE)]).astype(int)

    stops = len(lift_offs) > 0 and root.speed[-1] == 0
    if stops and landings[-1] < np.flatnonzero(root.speed)[-1] - _ClosingStep.needed_after * RATE:
        lift_offs = np.r_[lift_offs, landings[-1] + int(_ClosingStep.delay * RATE)]
        landings = np.r_[landings, lift_offs[-1] + int(_ClosingStep.duration * RATE)]
    return _Steps(lift_offs, landings)


def _beside_root(root: RootTrack, side: int, at: Array) -> Array:
    """Return the point of the floor under the ankle of a foot that stands beside the root, at fractional frames."""
    frames = np.arange(len(root.times))
    outward = _Footprint.outward + _Footprint.outward_per_speed * np.minimum(root.speed, _Footprint.narrowest_speed)
    offsets = np.c_[np.full(len(at), _Footprint.forward), side * np.interp(at, frames, outward), np.zeros(len(at))]
    return interpolated(at, frames, root.position) + rotate_z(offsets, np.interp(at, frames, root.heading))


def _swing_height(progress: Array, running: float) -> Array:
    height = _Swing.height + _Swing.run_height * running
    skew = _Swing.skew + _Swing.run_skew * running
    sharpness = _Swing.sharpness + _Swing.run_sharpness * running
    return height * np.sin(np.pi * progress**skew) ** sharpness


def _pitch_keys(root: RootTrack, steps: _Steps, strides: Array) -> dict[float, float]:
    """Return a foot's pitch by frame."""
    keys = {-1.0: 0.0, len(root.times): 0.0}
    last_landing = 0
    for lift_off, landing, stride in zip(*steps, strides, strict=True):
        running = root.running[lift_off]
        scale = min(stride / _Pitch.full_stride, 1)
        heel_off = min(_Pitch.heel_off_share * (lift_off - last_landing), _Pitch.longest_heel_off * RATE)
        keys[lift_off - heel_off] = 0
        keys[lift_off - _Pitch.rising_share * heel_off] = _Pitch.rising * scale
        keys[lift_off] = _Pitch.lift_off * scale
        keys[lift_off + _Pitch.peak_share * (landing - lift_off)] = (_Pitch.peak + _Pitch.run_peak * running) * scale
        keys[landing] = (_Pitch.landing + _Pitch.run_landing * running) * scale
        keys[landing + _Pitch.flat_after + _Pitch.run_flat_after * running] = 0
        last_landing = landing
    return dict(sorted(keys.items()))
