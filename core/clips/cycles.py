"""Cycles: detecting that a clip loops, closing its seam, repeating it, and giving an in-place one root motion.

Motions here have adult size and `RATE` frames a second.
"""

import numpy as np

from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.filters import RATE, accumulate, trend
from ..math.resampling import cubic_resampling
from ..math.vectors import Array, rotate_z
from ..rig.body import BodyPlan, heading
from ..rig.skeleton import Motion

_HORIZONTAL = np.array([1.0, 1.0, 0.0])
_SHORTEST_CYCLE, _LONGEST_CYCLE = 8, 3 * RATE  # frames of one stride
_LOOP_TOLERANCE = 0.012  # m between a joint's first and last positions; closer than an actor could repeat a pose
_REPEATED_LENGTH = 5 * RATE  # frames; leaves room for the look-ahead, so that a cycle seldom needs a transition
_IN_PLACE_SWAY = 0.3  # m; hips that stay within this have no root motion

# Closing a seam:
_LEAST_SWING = 0.3  # m that some limb moves to and fro in a stride
_SEAM_JUMP = 1.7  # times its neighbours; a last move this large skips frames
_LONGEST_GAP = 4.0  # frames that may be missing from the end of a cycle
# How far a joint may miss its first position, in m. Striding in place can only be meant as a cycle.
_SEAM_TOLERANCE_IN_PLACE, _SEAM_TOLERANCE_MOVING = 0.15, 0.02

# Root motion from the feet of an in-place clip:
_FLOOR_PERCENTILE = 5  # of the heights of the balls of the feet
_CONTACT_HEIGHT = 0.02  # m above the floor
_FEWEST_CONTACTS = 3  # frames
_SLOWEST_ROOT_MOTION = 0.25  # m/s; with feet that slide more slowly, the clip is left standing
_SLIDE_TOLERANCE = 0.5  # of the median slide; one that differs by more is of a foot that only brushes the floor
_ROOT_MOTION_SMOOTHING = 1.0  # s


def _local_joints(motion: Motion, body: BodyPlan) -> Array:
    """Return (frames, joints, 3): the hips, hands, knees and ankles, without the body's position and heading."""
    bones = [body.hips, *body.hands, *(bone for leg in body.legs for bone in (leg.knee, leg.ankle))]
    positions = motion.positions(bones)
    return rotate_z(positions - positions[:, :1] * _HORIZONTAL, -heading(motion, body.legs)[:, None])


def _is_in_place(hips: Array) -> bool:
    return bool(np.ptp(hips[:, :2], axis=0).max() <= _IN_PLACE_SWAY)


def is_loop(motion: Motion, body: BodyPlan) -> bool:
    """Return whether a motion ends on the pose that it began with."""
    first, last = _local_joints(motion.pick(np.array([0, motion.frames - 1])), body)
    return motion.frames >= _SHORTEST_CYCLE and float(vec.length(last - first).max()) < _LOOP_TOLERANCE


def closed(motion: Motion, body: BodyPlan) -> Motion:
    """Return a cycle that nearly ends on its first pose, or jumps to it, resampled to run smoothly into it.

    Exporters differ on whether a cycle's last frame repeats its first, and resampling blurs that further.
    Any other motion is returned as it is.
    """
    if not _SHORTEST_CYCLE <= motion.frames <= _LONGEST_CYCLE:
        return motion
    joints = _local_joints(motion, body)
    if np.ptp(joints[..., 0], axis=0).max() < _LEAST_SWING:
        return motion
    last = motion.frames - 1
    if is_loop(motion, body):
        moves = vec.length(np.diff(joints, axis=0).reshape(last, -1))
        if moves[-1] < _SEAM_JUMP * (moves[-2] + moves[0]) / 2:
            return motion
        last -= 1

    # The frames from the last pose to the first, by least squares, at the joints' velocity across the seam.
    velocity = (joints[1] - joints[0] + joints[last] - joints[last - 1]) / 2
    to_first = joints[0] - joints[last]
    gap = float(np.vdot(to_first, velocity) / (np.vdot(velocity, velocity) + 1e-9))
    tolerance = _SEAM_TOLERANCE_IN_PLACE if _is_in_place(motion.world(body.hips)[0]) else _SEAM_TOLERANCE_MOVING
    if not -1 < gap < _LONGEST_GAP or vec.length(to_first - gap * velocity).max() > tolerance:
        return motion
    dropped = max(int(np.ceil(1 - gap)), 0)  # so that the gap is at least a frame
    return _bridged(motion, body, last - dropped, gap + dropped)


def _bridged(motion: Motion, body: BodyPlan, last: int, gap: float) -> Motion:
    """Return the frames up to `last`, then the first pose again `gap` frames later, resampled evenly."""
    hips = motion.world(body.hips)[0]
    period = last + gap
    lap = np.zeros(3) if _is_in_place(hips) else (hips[last] - hips[0]) * _HORIZONTAL * period / last
    cycle = motion.pick(np.r_[: last + 1, 0]).posed(body.hips, np.r_[hips[: last + 1], hips[:1] + lap])
    times = np.linspace(0, period, round(period) + 1)
    return cycle.filtered(cubic_resampling(times, np.r_[: last + 1, period]).dot)


def repeated(motion: Motion, body: BodyPlan) -> Motion:
    """Return a loop played several times over, each lap starting from where the last one ended."""
    period = motion.frames - 1
    laps = max(int(np.ceil(_REPEATED_LENGTH / period)), 2)
    positions, rotations = motion.world(body.hips)
    headings = heading(motion, body.legs)
    lap_yaw = headings[-1] - headings[0]
    lap_move = (positions[-1] - positions[0]) * _HORIZONTAL
    start = positions[0] * _HORIZONTAL
    lap_starts = start + accumulate(rotate_z(lap_move, lap_yaw * np.arange(laps)))
    lap, frame = np.divmod(np.arange(laps * period + 1), period)
    return motion.pick(frame).posed(
        body.hips,
        lap_starts[lap] + rotate_z(positions[frame] - start, lap_yaw * lap),
        quat.multiply(quat.about(2, lap_yaw * lap), rotations[frame]),
    )


def with_root_motion(motion: Motion, body: BodyPlan) -> Motion:
    """Return an in-place clip with the root motion that stops its planted feet sliding, and any other as it is."""
    hips = motion.world(body.hips)[0]
    if motion.frames < _SHORTEST_CYCLE or not _is_in_place(hips):
        return motion
    balls = np.stack([leg.ball_positions(motion) for leg in body.legs], axis=1)
    # These have a row for each move from one frame to the next.
    heights = np.maximum(balls[1:, :, 2], balls[:-1, :, 2]) - np.percentile(balls[..., 2], _FLOOR_PERCENTILE)
    rows, lowest_foot = np.arange(len(heights)), heights.argmin(axis=1)
    slides = np.diff(balls, axis=0)[rows, lowest_foot] * _HORIZONTAL
    in_contact = heights[rows, lowest_foot] < _CONTACT_HEIGHT
    if in_contact.sum() < _FEWEST_CONTACTS:
        return motion
    median = np.median(slides[in_contact], axis=0)
    if vec.length(median) * RATE < _SLOWEST_ROOT_MOTION:
        return motion
    planted = in_contact & (vec.length(slides - median) < _SLIDE_TOLERANCE * vec.length(median))
    return motion.posed(body.hips, hips - accumulate(trend(slides, _ROOT_MOTION_SMOOTHING, 1e-6 + planted)))
