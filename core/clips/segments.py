"""Splits a clip into its usable segments, and describes each relative to its root."""

from dataclasses import dataclass, replace

import numpy as np

from ..math import vectors as vec
from ..math.filters import derivative, trend
from ..math.runs import runs
from ..math.vectors import Array, rotate_z
from ..rig.body import BodyPlan, heading
from ..rig.skeleton import Motion
from .foot_contacts import detect_contacts, floor_heights
from .key_joints import KeyJoints
from .mirroring import mirrored_contacts, mirrored_key_joints, mirrored_root
from .penalties import Posture, penalties_of

ROOT_SMOOTHING = 0.2  # s; long enough to take the sway of single steps out of the hips' track, short enough for turns
_HEADING_SMOOTHING = 1.25 * ROOT_SMOOTHING  # s
SHORTEST_SEGMENT = 8  # frames
_GLITCH = 0.3  # m; no joint's move changes by this much between frames, but a stray pose or a dropped marker does
_ARM_LENGTH = 0.55  # m; converts hand positions from arm lengths, to compare them with that
_LEVEL_FLOOR_PERCENTILE = 10  # of the floor's heights, taken as the height of a level floor


@dataclass(frozen=True, eq=False)
class ClipSegment:
    """An unbroken range of a clip's frames, relative to a root that moves smoothly along the floor under the hips."""

    body: BodyPlan
    start: int  # the clip's frame on which it begins
    mirrored: bool
    root: Array  # (frames, 3): x, y and heading
    floor: Array  # the height of a planted ball of the foot, in the clip
    joints: KeyJoints  # relative to the root; heights are above `floor`
    contacts: Array  # (frames, legs)
    # As in `Penalties`:
    gait_penalty: Array
    posture_penalty: Array
    fidget_penalty: Array

    def in_world(self, positions: Array) -> Array:
        """Return the world positions of (frames, points, 3) positions relative to the root."""
        return rotate_z(positions, self.root[:, 2:]) + (self.root * [1, 1, 0])[:, None]

    def mirror(self) -> "ClipSegment":
        return replace(
            self,
            mirrored=not self.mirrored,
            root=mirrored_root(self.root),
            joints=mirrored_key_joints(self.joints, self.body),
            contacts=mirrored_contacts(self.contacts, self.body),
        )


def segments_of(motion: Motion, body: BodyPlan, turn: float = 0.0, level: bool = False) -> list[ClipSegment]:
    """Return the segments between the glitches of a motion that has adult size and `RATE` frames a second.

    `turn` is an angle to add to the pelvis's heading; `level` takes the floor as one height throughout.
    """
    joints = KeyJoints.of(motion, body)
    posture = Posture.of(motion, body)
    headings = heading(motion, body.legs) + turn
    return [
        _segment(body, start, joints[start:stop], posture[start:stop], headings[start:stop], level)
        for start, stop in runs(~_glitches(joints, posture))
        if stop - start >= SHORTEST_SEGMENT
    ]


def _glitches(joints: KeyJoints, posture: Posture) -> Array:
    """Return whether the hips, a foot or a hand jumps on each frame."""
    points = np.concatenate([joints.hips_and_feet, _ARM_LENGTH * posture.hands], axis=1)
    if len(points) < 3:
        return np.zeros(len(points), bool)
    jumps = vec.length(np.diff(points, 2, axis=0)).max(axis=1) > _GLITCH
    return np.r_[jumps[0], jumps, jumps[-1]]


def _segment(
    body: BodyPlan, start: int, joints: KeyJoints, posture: Posture, headings: Array, level: bool
) -> ClipSegment:
    root = np.c_[trend(joints.hips[:, :2], ROOT_SMOOTHING), trend(headings, _HEADING_SMOOTHING)]
    root_speeds = vec.length(derivative(root[:, :2]))
    ball_speeds = vec.length(derivative(joints.balls[..., :2]))
    floor = floor_heights(joints.balls[..., 2], ball_speeds)
    if level:
        floor = np.full(len(floor), np.percentile(floor, _LEVEL_FLOOR_PERCENTILE))
    origins = np.c_[root[:, :2], floor]
    local = replace(joints, positions=rotate_z(joints.positions - origins[:, None], -root[:, 2:]))
    contacts = detect_contacts(local.balls[..., 2], ball_speeds, root_speeds, body.gait)
    penalties = penalties_of(local, posture.rotated(-root[:, 2]), contacts, root_speeds, body.gait)
    return ClipSegment(
        body=body,
        start=start,
        mirrored=False,
        root=root,
        floor=floor,
        joints=local,
        contacts=contacts,
        gait_penalty=penalties.gait,
        posture_penalty=penalties.posture,
        fidget_penalty=penalties.fidget,
    )
