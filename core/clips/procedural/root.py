"""The root's track, and the phase of the gait along it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.interpolate import PchipInterpolator

from ...math.filters import RATE, accumulate, smoothstep
from ...math.vectors import Array, rotate_z
from ...rig.body import FORWARD

Keys = Mapping[float, float]  # values by increasing time


class _Gait:
    running_speed = 1.72  # m/s at which a walk begins to blend into a run
    blend_range = 0.35  # m/s over which it does
    # A run sets off with running steps; a walk's would stretch into a lunge as the body accelerates.
    anticipation = 0.4  # s


class _Cadence:
    """Strides a second."""

    walking, walking_per_speed = 0.56, 0.3
    running, running_per_speed = 1.25, 0.045
    slowest_speed = 0.9  # m/s; a slower walk keeps this cadence and shortens its steps
    standing_speed = 0.02  # m/s below which no steps are taken


class RootTrack(NamedTuple):
    """Each has a row a frame."""

    times: Array
    speed: Array
    yaw_rate: Array
    position: Array
    heading: Array
    running: Array  # from 0 for a walk to 1 for a run
    phase: Array  # strides since the first frame


def eased(keys: Keys, times: Array) -> Array:
    """Return a smooth curve through the keys that never overshoots them, and is held beyond the ends."""
    if not keys:
        return np.zeros(len(times))
    return PchipInterpolator(list(keys), list(keys.values()))(np.clip(times, min(keys), max(keys)))


def root_track(speed_keys: Keys, yaw_rate_keys: Keys, times: Array) -> RootTrack:
    speed, yaw_rate = eased(speed_keys, times), eased(yaw_rate_keys, times)
    heading = accumulate(yaw_rate[1:] / RATE)
    position = accumulate(rotate_z(speed[1:, None] * FORWARD, heading[1:]) / RATE)
    coming_speed = np.maximum(speed, eased(speed_keys, times + _Gait.anticipation))
    running = smoothstep((coming_speed - _Gait.running_speed) / _Gait.blend_range)
    walk_cadence = _Cadence.walking + _Cadence.walking_per_speed * np.maximum(speed, _Cadence.slowest_speed)
    run_cadence = _Cadence.running + _Cadence.running_per_speed * speed
    cadence = np.where(speed > _Cadence.standing_speed, walk_cadence * (1 - running), 0) + run_cadence * running
    return RootTrack(times, speed, yaw_rate, position, heading, running, accumulate(cadence[1:] / RATE))
