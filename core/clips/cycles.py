"""Cycles: noticing that a clip loops, repeating it, and giving an in-place one its travel."""

import numpy as np

from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.filters import RATE, accumulate, trend
from ..math.resampling import cubic_resampling
from ..math.vectors import Array, rotate_z
from ..rig.body import BodyPlan, heading
from ..rig.skeleton import Motion

# Repeated to this length, a cycle has room for the look-ahead and seldom needs a cut.
_LEAST_LENGTH = 5 * RATE
_SHORTEST_CYCLE, _LONGEST_CYCLE = 8, 3 * RATE  # frames of one stride
_LONGEST_GAP = 4.0  # frames that may be missing from the end of a cycle
_SEAM_JUMP = 1.7  # times its neighbours; a last move this large skips frames
_LEAST_SWING = 0.3  # m that some limb moves to and fro in a stride
# How far a joint may miss its first place, in m. Striding on the spot can only be meant as a cycle.
_SEAM_IN_PLACE, _SEAM_TRAVELLING = 0.15, 0.02
_SWAY = 0.3  # m; hips that stay within this do not travel


def _limbs(motion: Motion, body: BodyPlan) -> Array:
    bones = [body.hips, *body.hands, *(bone for leg in body.legs for bone in (leg.knee, leg.ankle))]
    places = motion.positions(bones)
    return rotate_z(places - places[:, :1] * [1, 1, 0], -heading(motion, body.legs)[:, None])


def is_loop(motion: Motion, body: BodyPlan) -> bool:
    """A loop ends on the pose that it began with, more exactly than any actor could."""
    ends = _limbs(motion.pick(np.array([0, motion.frames - 1])), body)
    return motion.frames >= _SHORTEST_CYCLE and float(vec.length(ends[1] - ends[0]).max()) < 0.012


def closed(motion: Motion, body: BodyPlan) -> Motion:
    """Return a cycle that all but ends on its first pose, or jumps to it, as one that runs smoothly into it.

    Exporters differ on whether a cycle's last frame repeats its first, and resampling blurs that further.
    Any other motion is returned as it is.
    """
    if not _SHORTEST_CYCLE <= motion.frames <= _LONGEST_CYCLE:
        return motion
    limbs, hips, last = _limbs(motion, body), motion.world(body.hips)[0], motion.frames - 1
    if np.ptp(limbs[..., 0], axis=0).max() < _LEAST_SWING:
        return motion
    if is_loop(motion, body):
        moves = vec.length(np.diff(limbs, axis=0).reshape(last, -1))
        if moves[-1] < _SEAM_JUMP * (moves[-2] + moves[0]) / 2:
            return motion
        last -= 1
    velocity, gap = (limbs[1] - limbs[0] + limbs[last] - limbs[last - 1]) / 2, limbs[0] - limbs[last]
    missing = float(np.vdot(gap, velocity) / (np.vdot(velocity, velocity) + 1e-9))
    allowed = _SEAM_IN_PLACE if _stays_put(hips) else _SEAM_TRAVELLING
    if not -1 < missing < _LONGEST_GAP or vec.length(gap - missing * velocity).max() > allowed:
        return motion
    if missing < 1:
        last, missing = last - int(np.ceil(1 - missing)), missing + np.ceil(1 - missing)
    lap = (hips[last] - hips[0]) * [1, 1, 0] * (last + missing) / last * (not _stays_put(hips))
    whole = motion.pick(np.r_[: last + 1, 0]).posed(body.hips, np.r_[hips[: last + 1], hips[:1] + lap])
    times = np.linspace(0, last + missing, round(last + missing) + 1)
    return whole.filtered(cubic_resampling(times, np.r_[: last + 1, last + missing]).dot)


def _stays_put(hips: Array) -> bool:
    return bool(np.ptp(hips[:, :2], axis=0).max() <= _SWAY)


def repeated(motion: Motion, body: BodyPlan) -> Motion:
    """Return a loop played several times over, each lap setting off from where the last one ended."""
    laps = max(int(np.ceil(_LEAST_LENGTH / (motion.frames - 1))), 2)
    (places, rotations), facing = motion.world(body.hips), heading(motion, body.legs)
    turn, start = facing[-1] - facing[0], places[0] * [1, 1, 0]
    starts = start + accumulate(rotate_z((places[-1] - places[0]) * [1, 1, 0], turn * np.arange(laps)))
    lap, frame = np.divmod(np.arange(laps * (motion.frames - 1) + 1), motion.frames - 1)
    return motion.pick(frame).posed(
        body.hips,
        starts[lap] + rotate_z(places[frame] - start, turn * lap),
        quat.multiply(quat.about(2, turn * lap), rotations[frame]),
    )


def with_root_motion(motion: Motion, body: BodyPlan) -> Motion:
    """Return an in-place clip moving over the ground as its planted feet say it must; any other as it is."""
    hips = motion.world(body.hips)[0]
    if motion.frames < _SHORTEST_CYCLE or not _stays_put(hips):
        return motion
    balls = np.stack([leg.ball_positions(motion) for leg in body.legs], axis=1)
    heights = np.maximum(balls[1:, :, 2], balls[:-1, :, 2]) - np.percentile(balls[..., 2], 5)
    lower, frames = heights.argmin(axis=1), np.arange(motion.frames - 1)
    slips, down = np.diff(balls, axis=0)[frames, lower] * [1, 1, 0], heights[frames, lower] < 0.02
    if down.sum() < 3 or vec.length(typical := np.median(slips[down], axis=0)) * RATE < 0.25:
        return motion
    # Slips that are nothing like the rest come from a foot that is only brushing past.
    weights = 1e-6 + down * (vec.length(slips - typical) < 0.5 * vec.length(typical))
    return motion.posed(body.hips, hips - accumulate(trend(slips, 1.0, weights)))
