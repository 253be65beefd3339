"""Keeps toes flat and still while their foot is down, and out of the ground as it leaves."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.filters import smoothstep
from ..math.runs import runs
from ..math.vectors import Array, to_complex
from ..rig.body import Leg
from ..rig.skeleton import Motion

_UP = np.array([0.0, 0.0, 1.0])
_LENGTH = 0.08  # m
_CLEARANCE = 0.03, 0.05  # m under the tips once the foot is that high, walking and running
_GRIPPING = 0.025  # m; toes take hold as the ball of a planted foot comes down through this
_MOST_BEND, _MOST_TWIST = 1.0, 0.25  # rad
_SOFTENING = 0.015  # s


def with_toes_laid(motion: Motion, leg: Leg, height: Array, planted: Array, tilt: Array, running: Array) -> Motion:
    """`height` is the ball's over the ground, and `tilt` the ground's rotation from level.

    A foot that has no toe, or does not rest flat, is left alone.
    """
    rest = motion.skeleton.rest
    ahead = (leg.track(rest) - rest.world(leg.ankle)[0])[0]
    if leg.toe is None or not 0 < -ahead[2] < 1.5 * vec.length(ahead[:2]):
        return motion
    # In these axes the toes point along x, and the ground is level.
    resting = quat.multiply(quat.about(2, -np.angle(to_complex(ahead))), rest.world(leg.toe)[1])
    toes = quat.multiply(quat.inverse(tilt), quat.multiply(motion.world(leg.toe)[1], quat.inverse(resting)))
    forward, left, top = (quat.rotate(toes, axis) for axis in np.eye(3))

    free = np.maximum(height - np.interp(running, (0, 1), _CLEARANCE), 0) / _LENGTH
    lowest, pitch = -np.arcsin(np.minimum(free, 1)), np.arctan2(forward[:, 2], top[:, 2])
    bend = _softened(np.clip(lowest - pitch, 0, _MOST_BEND) * smoothstep(4 - 3 * free), motion.rate)
    toes = quat.multiply(toes, quat.about(1, -bend))

    headings = np.unwrap(np.angle(to_complex(np.cross(left, _UP))))
    steady = headings.copy()
    for start, stop in runs(planted).tolist():
        steady[start:stop] = headings[(start + stop) // 2]
    flat = quat.about(2, steady.clip(headings - _MOST_TWIST, headings + _MOST_TWIST))
    grip = planted * (1 - smoothstep(height / _GRIPPING))
    toes = quat.mix(toes, flat, np.maximum(grip, _softened(grip, motion.rate)))
    return motion.posed(leg.toe, rotation=quat.multiply(tilt, quat.multiply(toes, resting)))


def _softened(values: Array, rate: float) -> Array:
    return gaussian_filter1d(values, _SOFTENING * rate, mode="nearest")
