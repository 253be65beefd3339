"""Studies a clip: its usable stretches, floor, travel, foot contacts, and how unlike a plain gait it is."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import maximum_filter1d

from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.filters import RATE, blur, derivative, smoothstep, trend
from ..math.runs import runs, without_short_runs
from ..math.vectors import Array, rotate_z
from ..rig.body import ADULT_LEG, BodyPlan, heading
from ..rig.skeleton import Motion
from ..rig.symmetry import REFLECT
from .key_joints import KeyJoints

# Long enough to take the sway of single steps out of the hips' track, short enough to keep turns.
ROOT_SMOOTHING = 0.2
SHORTEST_SEGMENT = 8  # frames
# No limb changes its step by this much in one frame; a stray pose or a dropped marker does.
_GLITCH = 0.3  # m
_MOST_FIDGETING = 30.0
_OTHER_SIDE = [0, 2, 1, 4, 3, 6, 5, 7]


@dataclass(frozen=True, eq=False)
class ClipSegment:
    """An unbroken stretch of a clip, seen from a root that glides along the floor under the hips."""

    start: int  # the clip's frame on which it begins
    mirrored: bool
    root: Array  # x, y and heading
    floor: Array  # the height of a planted ball of the foot, in the clip
    joints: KeyJoints  # relative to the root; heights are above a planted ball of the foot
    contacts: Array  # (frames, 2)
    gait_penalty: Array
    posture_penalty: Array  # the part that a made clip would keep
    fidget_penalty: Array

    def in_world(self, places: Array) -> Array:
        """Return (frames, points, 3) places that were relative to the root."""
        return rotate_z(places, self.root[:, 2:]) + (self.root * [1, 1, 0])[:, None]

    def mirror(self) -> "ClipSegment":
        return replace(
            self,
            mirrored=not self.mirrored,
            root=self.root * [1, -1, -1],
            joints=replace(self.joints, positions=self.joints.positions[:, _OTHER_SIDE] * REFLECT),
            contacts=self.contacts[:, ::-1],
        )


def segments_of(motion: Motion, body: BodyPlan, turn: float = 0.0, level: bool = False) -> list[ClipSegment]:
    """Return the takes of a motion that has adult size and `RATE` frames a second.

    `turn` is added to the way that the pelvis faces; `level` takes the floor as one height throughout.
    """
    joints = KeyJoints.of(motion, body)
    facing = heading(motion, body.legs) + turn
    # Each hand from its shoulder, in arm lengths, says what the arms are up to on any build of body.
    arms = np.tile([0.0, 0.0, -1.0], (motion.frames, 2, 1))
    for side, arm in enumerate(body.arms):
        shoulder, elbow, hand = (motion.world(bone)[0] for bone in (arm.upper, arm.elbow, arm.hand))
        arms[:, side] = (hand - shoulder) / (vec.length(elbow - shoulder) + vec.length(hand - elbow))[:, None]
    hang = (motion.positions([leg.thigh for leg in body.legs]) - joints.ankles)[..., 2].max(axis=1)
    rest = motion.skeleton.rest
    ahead = quat.rotate(
        quat.inverse(rest.world(body.head)[1]), rotate_z(np.array([1.0, 0, 0]), heading(rest, body.legs))
    )
    # The way that the face points goes with the arms, as a third direction.
    arms = np.concatenate([arms, quat.rotate(motion.world(body.head)[1], ahead)[:, None]], axis=1)
    straight = vec.length(motion.positions([leg.thigh for leg in body.legs]) - joints.ankles).max(axis=1)
    legs = np.c_[hang, straight]
    sound = np.ones(motion.frames, bool)
    if motion.frames > 2:
        jumps = (
            vec.length(np.diff(np.concatenate([joints.hips_and_feet, 0.55 * arms[:, :2]], axis=1), 2, axis=0)).max(
                axis=1
            )
            > _GLITCH
        )
        sound = ~np.r_[jumps[0], jumps, jumps[-1]]
    return [
        _segment(start, joints[start:stop], facing[start:stop], arms[start:stop], legs[start:stop], level)
        for start, stop in runs(sound)
        if stop - start >= SHORTEST_SEGMENT
    ]


def _segment(start: int, joints: KeyJoints, facing: Array, arms: Array, legs: Array, level: bool) -> ClipSegment:
    """`legs` has how far the lower ankle hangs below its hip, and the length of the straighter leg."""
    root = np.c_[trend(joints.hips[:, :2], ROOT_SMOOTHING), trend(facing, 1.25 * ROOT_SMOOTHING)]
    speed = vec.length(derivative(root[:, :2]))
    toe_speeds = vec.length(derivative(joints.balls[..., :2]))
    floor = _floor(joints.balls[..., 2], toe_speeds)
    origins = np.c_[root[:, :2], np.full(len(floor), np.percentile(floor, 10)) if level else floor]
    local = replace(joints, positions=rotate_z(joints.positions - origins[:, None], -root[:, 2:]))
    contacts = _contacts(local.balls[..., 2], toe_speeds, speed)
    pointing = rotate_z(arms, -root[:, 2:])
    posture = _odd_posture(local, pointing[:, :2], legs[:, 0], speed)
    gait_penalty, posture = _lasting(posture + _odd_footwork(contacts, local.hips[:, 2], speed)), _lasting(posture)
    return ClipSegment(
        start,
        False,
        root,
        origins[:, 2],
        local,
        contacts,
        gait_penalty,
        posture,
        _fidgeting(pointing, legs[:, 1], speed),
    )


def _floor(heights: Array, speeds: Array) -> Array:
    """The floor is wherever the lower foot keeps still, which also follows a tilted capture volume."""
    frames, lower = np.arange(len(heights)), heights.argmin(axis=1)
    lowest = heights[frames, lower]
    stillness = 1e-6 + 1 / (1 + (speeds[frames, lower] / 0.25) ** 4)
    floor = trend(lowest, 1.0, stillness)
    for _ in range(3):
        # A foot also hangs still at the top of a jump.
        floor = trend(lowest, 1.0, stillness / (1 + (np.maximum(lowest - floor, 0) / 0.01) ** 2))
    return floor


def _running(speed: Array) -> Array:
    return np.clip((speed - 1.5) / 1.5, 0, 1)


def _contacts(heights: Array, toe_speeds: Array, speed: Array) -> Array:
    """Down is low and slow, judged more loosely for a runner, whose foot lands and leaves in a frame."""
    running = _running(speed)[:, None]
    slip = toe_speeds / (0.45 + 0.2 * speed[:, None] + 0.6 * running)
    down = slip**2 + (np.maximum(heights, 0) / (0.035 + 0.025 * running)) ** 2 < 1
    return np.stack([without_short_runs(~without_short_runs(~foot, 3), 2) for foot in down.T], axis=1)


def _odd_posture(joints: KeyJoints, arms: Array, hang: Array, speed: Array) -> Array:
    """Zero for walking, running and standing; one and more for crouches, stoops and gestures."""
    hips, running = joints.hips, _running(speed)
    spine = blur(vec.unit(joints.head - hips), 0.25)
    hands = blur(arms, 0.25)
    return _squared_excess(
        (0.785 - 0.07 * running - blur(hang, 0.25)) / 0.04,
        (vec.length(spine[:, :2]) - 0.25 - 0.2 * running) / 0.1,
        (np.abs(hands[..., 1]).max(axis=1) - 0.5) / 0.12,
        (hands[..., 2].max(axis=1) + 0.5 - 0.35 * running) / 0.25,
    )


def _odd_footwork(contacts: Array, heights: Array, speed: Array) -> Array:
    """Likewise for stutter steps, bounds and jumps."""
    running, flight = _running(speed), np.zeros(len(speed))
    for start, stop in runs(~contacts.any(axis=1)):
        flight[start:stop] = (stop - start) / RATE
    footfalls = blur(np.r_[0, (contacts[1:] & ~contacts[:-1]).sum(axis=1)], 0.25) * RATE
    return _squared_excess(
        (footfalls - 2.6 - 0.8 * running) / 0.5,
        (np.abs(heights - blur(heights, 0.25)) - 0.04 - 0.03 * running) / 0.03,
        (flight - 0.1 - 0.22 * running) / 0.07,
    )


def _fidgeting(pointing: Array, straight: Array, speed: Array) -> Array:
    """Zero for a calm stand or any travel; one and more for looking around, busy hands or bent knees."""
    arms, face = pointing[:, :2], pointing[:, 2]
    moves = vec.length(derivative(blur(pointing, 0.07)))
    excess = _squared_excess(
        (np.abs(face[:, 1]) - 0.25) / 0.08,
        (np.abs(face[:, 2]) - 0.4) / 0.1,
        (moves[:, 2] - 0.35) / 0.15,
        (moves[:, :2].max(axis=1) - 0.3) / 0.2,
        (arms[..., 2].max(axis=1) + 0.8) / 0.07,
        (0.965 * ADULT_LEG - straight) / 0.005,
    )
    # Starting, stopping and stepping round are busy for a reason.
    still = 1 - smoothstep(maximum_filter1d(speed, int(RATE)) / 0.25 - 1)
    return _lasting(np.minimum(excess, _MOST_FIDGETING)) * still


def _squared_excess(*excesses: Array) -> Array:
    return (np.maximum(excesses, 0) ** 2).sum(axis=0)


def _lasting(gait_penalty: Array) -> Array:
    """Take-off and recovery belong to the jump."""
    return blur(maximum_filter1d(gait_penalty, int(0.5 * RATE)), 0.1)
