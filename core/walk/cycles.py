"""Cycles: noticing that a clip loops, repeating it, and giving an in-place one its travel."""

import numpy as np

from .. import quaternions as quat
from ..quaternions import Array
from .anatomy import Body, heading
from .signals import RATE, accumulate, trend, turned
from .skeleton import Motion

# Repeated to this length, a cycle has room for the look-ahead and seldom needs a cut.
_LEAST_LENGTH = 5 * RATE


def _limbs(motion: Motion, body: Body) -> Array:
    bones = [body.hips, *body.hands, *(bone for leg in body.legs for bone in (leg.knee, leg.ankle))]
    places = motion.positions(bones)
    return turned(places - places[:, :1] * [1, 1, 0], -heading(motion, body.legs)[:, None])


def is_loop(motion: Motion, body: Body) -> bool:
    """A loop ends on the pose that it began with, more exactly than any actor could."""
    ends = _limbs(motion.pick(np.array([0, motion.frames - 1])), body)
    return motion.frames >= 8 and float(quat.length(ends[1] - ends[0]).max()) < 0.012


def repeated(motion: Motion, body: Body) -> Motion:
    """Return a loop played several times over, each lap setting off from where the last one ended."""
    laps = max(int(np.ceil(_LEAST_LENGTH / (motion.frames - 1))), 2)
    (places, rotations), facing = motion.world(body.hips), heading(motion, body.legs)
    turn, start = facing[-1] - facing[0], places[0] * [1, 1, 0]
    starts = start + accumulate(turned((places[-1] - places[0]) * [1, 1, 0], turn * np.arange(laps)))
    lap, frame = np.divmod(np.arange(laps * (motion.frames - 1) + 1), motion.frames - 1)
    return motion.pick(frame).posed(
        body.hips,
        starts[lap] + turned(places[frame] - start, turn * lap),
        quat.multiply(quat.about(2, turn * lap), rotations[frame]),
    )


def with_travel(motion: Motion, body: Body) -> Motion:
    """Return an in-place clip moving over the ground as its planted feet say it must; any other as it is."""
    hips = motion.world(body.hips)[0]
    if motion.frames < 8 or np.ptp(hips[:, :2], axis=0).max() > 0.3:
        return motion
    balls = np.stack([leg.track(motion) for leg in body.legs], axis=1)
    heights = np.maximum(balls[1:, :, 2], balls[:-1, :, 2]) - np.percentile(balls[..., 2], 5)
    lower, frames = heights.argmin(axis=1), np.arange(motion.frames - 1)
    slips, down = np.diff(balls, axis=0)[frames, lower] * [1, 1, 0], heights[frames, lower] < 0.02
    if down.sum() < 3 or quat.length(typical := np.median(slips[down], axis=0)) * RATE < 0.25:
        return motion
    # Slips that are nothing like the rest come from a foot that is only brushing past.
    weights = 1e-6 + down * (quat.length(slips - typical) < 0.5 * quat.length(typical))
    return motion.posed(body.hips, hips - accumulate(trend(slips, 1.0, weights)))
