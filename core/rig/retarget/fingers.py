"""Poses hands: after those of another skeleton, or relaxed where a clip has no fingers.

Each phalanx is made to point, in its palm's axes, as its counterpart does. So the two rest poses need not agree on
how far the fingers curl or spread, nor on which way the palm faces.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from ...math import quaternions as quat
from ...math.vectors import Array
from ..body import BodyPlan
from ..skeleton import Motion, Skeleton
from .bone_map import BoneMap, Source, aligned_source, is_at_rest
from .by_role import matched_limbs
from .hands import MOST_PHALANGES, Digit, Hand, find_hands
from .rest_stance import RestStance

# A hand that hangs at ease. The angle of each phalanx from the palm's plane, for the first finger and the last:
_RELAXED_CURL = np.radians([[18, 45, 60], [30, 66, 84]])
_RELAXED_SPREAD = 0.35  # the share of their spread at rest that the fingers keep
_RELAXED_THUMB = np.array([[0.78, 0.44, 0.44], [0.9, 0.24, 0.36], [0.92, 0.06, 0.4]])  # in a left palm's axes
_CURLED = np.radians(55)  # fingertips that rest at this angle from the palm were modelled at ease, and are left so


class _Joint(NamedTuple):
    """A target bone whose local rotation is a linear function of the product of some source bones'."""

    bone: int
    sources: list[int]
    matrix: Array  # (4, 4)


@dataclass(frozen=True, eq=False)
class HandMap:
    bone: int
    palm_turn: Array  # in the hand's own axes, from where the forearm's axes alone would put it
    joints: list[_Joint]
    source_bones: list[int]  # of the source's fingers


def map_hands(source: RestStance, target: RestStance, bone_map: BoneMap) -> list[HandMap]:
    """Return a map for each of the target's hands, unless neither it nor its source has fingers."""
    source_hands, hands = ({hand.arm: hand for hand in find_hands(stance)} for stance in (source, target))
    pairs = [(source_hands[theirs], hands[ours]) for theirs, ours in matched_limbs(source.body.arms, target.body.arms)]
    return [
        _hand_map(source, theirs, target, ours, bone_map) for theirs, ours in pairs if theirs.fingers or ours.fingers
    ]


def _hand_map(source: RestStance, source_hand: Hand, target: RestStance, hand: Hand, bone_map: BoneMap) -> HandMap:
    def aligned(source_bone: int, bone: int, turn: Array) -> Source:
        axes = quat.multiply(source_hand.palm, turn)
        return aligned_source(source_bone, source.in_bone(source_bone, axes), target.in_bone(bone, hand.palm))

    wrist = aligned(source_hand.arm.hand, hand.arm.hand, quat.IDENTITY)
    carrier = aligned(source_hand.carrier, hand.carrier, quat.IDENTITY)
    joints = []
    for source_digit, digit, phalanges in _matched_digits(source_hand, hand):
        above, above_source = hand.carrier, carrier
        turns = _turns(digit, source_digit.directions[phalanges])
        for bone, phalanx, turn in zip(digit.bones, phalanges, turns, strict=True):
            followed = aligned(source_digit.bones[phalanx], bone, turn)
            # Bones between two that are mapped, such as a metacarpal, stay at rest.
            into_parent = target.in_bone(target.skeleton.parents[bone], target.rotation(above))
            before = quat.multiply(into_parent, quat.inverse(above_source.alignment))
            matrix = quat.multiply(before, quat.multiply(np.eye(4), followed.alignment))
            joints.append(_Joint(bone, source.chain_between(above_source.bone, followed.bone)[1:], matrix))
            above, above_source = bone, followed
    palm_turn = quat.multiply(quat.inverse(bone_map.links[hand.arm.hand].source.alignment), wrist.alignment)
    return HandMap(hand.arm.hand, palm_turn, joints, source_hand.bones)


def _matched_digits(source: Hand, target: Hand) -> Iterator[tuple[Digit, Digit, list[int]]]:
    """Yield a source digit for each of the target's, and the source's phalanx for each of its own."""
    if source.fingers:
        for finger, across in zip(target.fingers, _places_across(target), strict=True):
            theirs = source.fingers[int(np.ceil(across * (len(source.fingers) - 1) - 0.5))]
            yield theirs, finger, _finger_phalanges(len(theirs.bones), finger)
    if source.thumb and target.thumb:
        yield source.thumb, target.thumb, _thumb_phalanges(len(source.thumb.bones), target.thumb)


def _places_across(hand: Hand) -> Array:
    """Return each finger's place in its row, from 0 beside the thumb to 1. A mitten is in the middle."""
    return np.linspace(0, 1, len(hand.fingers)) if len(hand.fingers) != 1 else np.array([0.5])


def _finger_phalanges(count: int, finger: Digit) -> list[int]:
    """Return which of `count` phalanges lies at the middle of each of a finger's own."""
    return [int((index + 0.5) * count / len(finger.bones)) for index in range(len(finger.bones))]


def _thumb_phalanges(count: int, thumb: Digit) -> list[int]:
    """A thumb with fewer bones lacks the one inside the palm, so they are counted from the tip."""
    return [max(index + count - len(thumb.bones), 0) for index in range(len(thumb.bones))]


def _turns(digit: Digit, directions: Array) -> list[Array]:
    """Return the rotation, in the palm's axes, that points each phalanx in a direction with the least twist."""
    turns = [quat.IDENTITY]
    for at_rest, wanted in zip(digit.directions, directions, strict=True):
        turns.append(quat.multiply(quat.between(quat.rotate(turns[-1], at_rest), wanted), turns[-1]))
    return turns[1:]


def with_hands(result: Motion, motion: Motion, hand_maps: list[HandMap]) -> Motion:
    """Return a retargeted motion with its palms and fingers after the source's. Fingers at rest there stay at rest."""
    rotations = list(result.rotations)
    for hand in hand_maps:
        rotations[hand.bone] = quat.multiply(rotations[hand.bone], hand.palm_turn)
        if not is_at_rest(motion, hand.source_bones):
            for bone, sources, matrix in hand.joints:
                tracks = [motion.rotations[source] for source in sources] or [quat.IDENTITY[None]]
                rotations[bone] = reduce(quat.multiply, tracks) @ matrix
    return replace(result, rotations=rotations)


class RelaxedHands:
    """Relaxes the hands of one skeleton, in the motions that leave their fingers at rest."""

    def __init__(self, skeleton: Skeleton, body: BodyPlan) -> None:
        stance = RestStance(skeleton, body)
        self._hands = [(hand.bones, _relaxed_pose(stance, hand)) for hand in find_hands(stance) if _is_flat(hand)]

    def __call__(self, motion: Motion) -> Motion:
        rotations = list(motion.rotations)
        for bones, pose in self._hands:
            if is_at_rest(motion, bones):
                for bone, rotation in pose.items():
                    rotations[bone] = rotation[None]
        return replace(motion, rotations=rotations) if self._hands else motion


def _is_flat(hand: Hand) -> bool:
    # Measured either way, since a palm is known from its back only by the thumb.
    tips = [np.arctan2(abs(finger.directions[-1, 2]), finger.directions[-1, 0]) for finger in hand.fingers]
    return bool(tips and np.mean(tips) < _CURLED)


def _relaxed_pose(stance: RestStance, hand: Hand) -> dict[int, Array]:
    """Return the local rotation of each phalanx."""
    pose = {}
    for digit, directions in _relaxed_directions(hand):
        turns = [quat.IDENTITY, *_turns(digit, directions * [1, 1, hand.arm.side])]
        for bone, above, turn in zip(digit.bones, turns, turns[1:], strict=False):
            palm = stance.in_bone(bone, hand.palm)
            bend = quat.multiply(palm, quat.multiply(quat.multiply(quat.inverse(above), turn), quat.inverse(palm)))
            pose[bone] = quat.multiply(stance.skeleton.rotations[bone], bend)
    return pose


def _relaxed_directions(hand: Hand) -> Iterator[tuple[Digit, Array]]:
    """Yield each digit, and where its phalanges point in a left palm's axes."""
    for finger, across in zip(hand.fingers, _places_across(hand), strict=True):
        curls = (np.array([1 - across, across]) @ _RELAXED_CURL)[_finger_phalanges(MOST_PHALANGES, finger)]
        spread = _RELAXED_SPREAD * finger.directions[0, 1]
        yield finger, np.c_[np.cos(curls), spread * np.cos(curls), np.sin(curls)]
    if hand.thumb:
        yield hand.thumb, _RELAXED_THUMB[_thumb_phalanges(MOST_PHALANGES, hand.thumb)]
