"""The pass that keeps toes flat and still while their foot is down, and out of the ground as it leaves."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...math import quaternions as quat
from ...math import vectors as vec
from ...math.filters import smoothstep
from ...math.runs import runs
from ...math.vectors import Array, to_complex
from ...rig.body import UP, Leg
from ...rig.skeleton import Motion
from ..footsteps import FootTrack
from .context import PassContext

_STEEPEST_FOOT = 1.5  # drop per metre from the ankle to the ball, in a foot that rests flat
_GRIP_HEIGHT = 0.025  # m; toes are laid flat as the ball of a planted foot comes down through this
_MOST_BEND, _MOST_TWIST = 1.0, 0.25  # rad
_BEND_FADE = 3.0  # the bend fades out within a third of a toe's length, once the toe could hang straight down
_SMOOTHING = 0.015  # s


def lay_toes(motion: Motion, context: PassContext) -> Motion:
    on_ground = context.frames.linear(context.footsteps.on_ground) > 0.5
    for leg, foot, planted in zip(context.body.legs, context.footsteps.feet, on_ground.T, strict=True):
        motion = _lay_toe(motion, context, leg, foot, planted)
    return motion


def _lay_toe(motion: Motion, context: PassContext, leg: Leg, foot: FootTrack, planted: Array) -> Motion:
    """A foot that has no toe, or does not rest flat, is left alone."""
    rest, frames = motion.skeleton.rest, context.frames
    to_ball = (leg.ball_positions(rest) - rest.world(leg.ankle)[0])[0]
    if leg.toe is None or not 0 < -to_ball[2] < _STEEPEST_FOOT * vec.length(to_ball[:2]):
        return motion
    height = frames.without_overshoot(foot.ball[:, 2]) - frames.smooth(foot.ground_height)
    ground_tilt = quat.from_rotation_vector(frames.smooth(foot.rotation) * [1, 1, 0])

    # In these axes the toes point along x at rest, and the ground is level.
    resting = quat.multiply(quat.about(2, -np.angle(to_complex(to_ball))), rest.world(leg.toe)[1])
    toes = quat.multiply(quat.inverse(ground_tilt), quat.multiply(motion.world(leg.toe)[1], quat.inverse(resting)))
    forward, left, up = (quat.rotate(toes, axis) for axis in np.eye(3))

    # Bend the toes up until their tips clear the ground.
    clearance = np.interp(frames.smooth(context.footsteps.root.running), (0, 1), context.body.gait.swing_clearance)
    room = np.maximum(height - clearance, 0) / leg.sole.tip
    lowest_pitch, pitch = -np.arcsin(np.minimum(room, 1)), np.arctan2(forward[:, 2], up[:, 2])
    fade = smoothstep(1 + _BEND_FADE - _BEND_FADE * room)
    bend = _smoothed(np.clip(lowest_pitch - pitch, 0, _MOST_BEND) * fade, motion.rate)
    toes = quat.multiply(toes, quat.about(1, -bend))

    # Hold them flat, at one heading, through each contact.
    headings = np.unwrap(np.angle(to_complex(np.cross(left, UP))))
    held = headings.copy()
    for start, stop in runs(planted).tolist():
        held[start:stop] = headings[(start + stop) // 2]
    flat = quat.about(2, held.clip(headings - _MOST_TWIST, headings + _MOST_TWIST))
    grip = planted * (1 - smoothstep(height / _GRIP_HEIGHT))
    toes = quat.mix(toes, flat, np.maximum(grip, _smoothed(grip, motion.rate)))
    return motion.posed(leg.toe, rotation=quat.multiply(ground_tilt, quat.multiply(toes, resting)))


def _smoothed(values: Array, rate: float) -> Array:
    return gaussian_filter1d(values, _SMOOTHING * rate, mode="nearest")
