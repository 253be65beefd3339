"""Gives twist bones their share of a limb's twist, so that its skin does not wring at the wrist or the shoulder.

A twist bone is any bone that lies along a segment of a limb, whether the next joint hangs from it or beside it.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ...math import quaternions as quat
from ...math import vectors as vec
from ...math.vectors import Array
from ..body import BodyPlan
from ..skeleton import Motion, Skeleton
from .bone_map import is_at_rest

# A bone that lies further from a segment's axis is a muscle or a piece of clothing.
_OFF_AXIS = 0.1  # of its distance from the next joint
_AT_THE_END = 0.97  # of a segment's length; a bone beyond this belongs to the next joint


class _Segment(NamedTuple):
    bone: int
    end: int  # the next joint
    is_upper: bool  # an upper arm or a thigh twists at its top; a forearm or a shin at its bottom


def with_twist(motion: Motion, body: BodyPlan, inline: Collection[str], driven: Collection[str] = ()) -> Motion:
    """Return a motion with the twist bones posed, in each segment in which it leaves them all at rest.

    `inline` names the bones that a hand or a foot hangs from in the armature. `driven` bones are posed by the rig.
    """
    names = motion.skeleton.names
    for segment in _segments(body):
        places = _places(motion.skeleton, body, segment)
        if places and is_at_rest(motion, list(places)) and not any(names[bone] in driven for bone in places):
            if segment.is_upper and any(names[bone] in inline for bone in places):
                places[segment.bone] = 0.0  # its skin ends where the next bone begins, so it is the one at the top
            motion = _twisted(motion, segment, places)
    return motion


def _segments(body: BodyPlan) -> list[_Segment]:
    limbs = [(arm.upper, arm.elbow, arm.hand) for arm in body.arms]
    limbs += [(leg.thigh, leg.knee, leg.ankle) for leg in body.legs]
    return [each for top, middle, end in limbs for each in (_Segment(top, middle, True), _Segment(middle, end, False))]


def _places(skeleton: Skeleton, body: BodyPlan, segment: _Segment) -> dict[int, float]:
    """Return how far along a segment, from 0 to 1, each of its twist bones lies."""
    start, end = skeleton.rest.positions([segment.bone, segment.end])[0]
    length, axis = vec.length(end - start), vec.unit(end - start)
    places, pending = {}, list(skeleton.children[segment.bone])
    while pending and length > 0:
        bone = pending.pop()
        offset = (skeleton.rest.world(bone)[0][0] - start) / length
        place = max(float(offset @ axis), 0)
        is_along = place < _AT_THE_END and vec.length(offset - place * axis) < _OFF_AXIS * (1 - place)
        if is_along and bone not in body.bones:
            places[bone] = place
            pending += skeleton.children[bone]
    return places


def _twisted(motion: Motion, segment: _Segment, places: dict[int, float]) -> Motion:
    skeleton, rest = motion.skeleton, motion.skeleton.rest
    start, end = rest.positions([segment.bone, segment.end])[0]
    joint = (skeleton.parents[segment.bone], segment.bone) if segment.is_upper else (segment.bone, segment.end)
    angles, change = _twist(motion, *joint, vec.unit(end - start)), _change(motion, segment.bone)
    rotations = {segment.end: motion.world(segment.end)[1]}
    for bone, place in places.items():
        # An upper segment already has all the twist, and its twist bones take that back toward the top.
        share = place - 1 if segment.is_upper else place
        (head,), at_rest = rest.world(bone)
        twist = quat.from_rotation_vector(np.outer(share * angles, vec.unit(end - head)))
        rotations[bone] = quat.multiply(change, quat.multiply(twist, at_rest))
    for bone in sorted(rotations):  # parents first
        motion = motion.posed(bone, rotation=rotations[bone])
    return motion


def _change(motion: Motion, bone: int) -> Array:
    """Return a bone's world rotation from its rest pose."""
    return quat.multiply(motion.world(bone)[1], quat.inverse(motion.skeleton.rest.world(bone)[1]))


def _twist(motion: Motion, upper: int, lower: int, axis: Array) -> Array:
    """Return the angle by which one bone has turned from rest about an axis, relative to the bone above it."""
    relative = quat.multiply(quat.inverse(_change(motion, upper)), _change(motion, lower))
    angles = np.unwrap(2 * np.arctan2(relative[:, 1:] @ axis, relative[:, 0]))
    return angles - 2 * np.pi * np.round(np.median(angles) / (2 * np.pi))
