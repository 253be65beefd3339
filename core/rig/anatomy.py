"""Finds the parts of a biped from the shape of an upright motion or rest pose, with names only as hints."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..errors import Refusal
from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.vectors import Array, rotate_z
from .body import LEFT, RIGHT, Arm, BodyPlan, Leg, heading
from .roles import ARM_ROLES, LEG_ROLES, SIDES
from .skeleton import Motion, Skeleton
from .symmetry import find_twins

# Control bones can have just the shape of a limb.
_CONTROL_NAME = re.compile(r"(?<![a-z])(ik|IK)(?![a-z])|[a-z]IK|control|ctrl|pole|target|MCH-")
_HAND_NAME = re.compile("hand|wrist", re.IGNORECASE)
_TWIN_TOLERANCE = 0.1  # leg lengths; see `find_twins`

# Finding legs. A link is the line from a bone's parent to it.
_LOW, _HIGH = 10, 90  # percentiles over the poses; a runner's or a sitter's leg hangs straight only now and then
_RIGID_RATIO = 0.7  # a link whose low length is less than this share of its high one is not a bone
_LEAST_DESCENT = 0.05  # the share of its length by which a link of a leg must point down
_LENGTH_WEIGHT = 0.5  # of a link's length in its score, where its descent weighs 1
_LONG_LINK = 0.35  # of the best score in a chain; links below this, such as twist bones', are skipped
_LEAST_LEG_LINK = 0.09  # of the body's height; the lowest score that a thigh or a shin may have
_HIGHEST_ANKLE = 0.25  # of the body's height

# Feet with no toe bone, in leg lengths from the ankle:
_LONGEST_FOOT = 0.6  # a cartoon's comes near it
_HIGHEST_BALL = 0.02
_USUAL_BALL = np.array([0.15, 0.0, -0.07])

# Finding arms and the head:
_LEAST_ARM_SCORE = 0.15  # leg lengths
_DEPTH_BONUS = 0.15  # for each bone of a limb, so that its last two links beat a long collarbone and the upper arm
_HAND_NAME_BONUS = 1.5  # the factor for a bone that is named as a hand
_FACE_BRANCHES = 3  # a bone with this many children is taken to carry the face

_STANCE_WEIGHT = 0.25  # of the offset between a pair of feet in a slouch, where lean and crouch weigh 1
_STANDING_SLOUCH = 0.35  # leg lengths; a rest pose with less is standing

_Bones = list[int | None]  # a limb's bones in the order of its roles; None where there is none


def find_body(poses: Motion, chosen: Mapping[str, str] | None = None) -> BodyPlan:
    """Return the body plan of a biped. `chosen` gives bones' names for any of the roles; the rest are found."""
    skeleton, positions = poses.skeleton, poses.positions()
    given = _bones_by_role(skeleton, chosen or {})

    legs_are_given = all(f"{role}_{side}" in given for role in LEG_ROLES[:3] for side in SIDES)
    found_legs = [] if legs_are_given else _find_legs(poses, positions)
    legs = tuple(Leg(*bones, side=side) for bones, side in _merged(LEG_ROLES, given, found_legs))
    hips = given.get("hips", skeleton.common_ancestor(*(leg.thigh for leg in legs)))
    for leg in legs:
        _require_chain(skeleton, [hips, *leg.bones])
    joints = positions[:, [[leg.thigh, leg.knee, leg.ankle] for leg in legs]]
    leg_lengths = vec.length(np.diff(joints, axis=2)).sum(axis=2).mean(axis=1)
    leg_length = float(f"{np.median(leg_lengths):.6g}")  # rounded, so as not to depend on which poses were sampled

    shape = np.median(rotate_z(positions - positions[:, [hips]], -heading(poses, legs)[:, None]), axis=0)
    twins = find_twins(skeleton, shape, _TWIN_TOLERANCE * leg_length)
    arm_bones = _merged(ARM_ROLES, given, _find_arms(skeleton, shape, twins, legs, leg_length))
    has_arms = all(None not in bones[1:] for bones, _ in arm_bones)  # only the collar is optional
    arms = tuple(Arm(*bones, side=side) for bones, side in arm_bones) if has_arms else ()
    for arm in arms:
        _require_chain(skeleton, arm.bones)

    chest = given.get("chest", max(skeleton.common_ancestor(*(arm.upper for arm in arms)), 0) if arms else hips)
    head = given.get("head", _find_head(skeleton, shape, twins, chest))
    legs = tuple(_with_usable_ball(skeleton, leg, legs, leg_length) for leg in legs)
    return BodyPlan(hips, legs, arms, chest, head, twins, leg_length)


def _bones_by_role(skeleton: Skeleton, chosen: Mapping[str, str]) -> dict[str, int]:
    for role, name in chosen.items():
        if name not in skeleton.names:
            raise Refusal(f"the mapping's {role.replace('_', ' ')} is '{name}', which is not one of its bones")
    return {role: skeleton.names.index(name) for role, name in chosen.items()}


def _merged(roles: tuple[str, ...], given: dict[str, int], found: list[_Bones]) -> list[tuple[list, int]]:
    """Return the bones and the side of the left limb and of the right. Given bones override those that were found."""
    limbs = []
    for name, side, bones in zip(SIDES, (LEFT, RIGHT), found or [[None] * len(roles)] * 2, strict=True):
        limbs.append(([given.get(f"{role}_{name}", bone) for role, bone in zip(roles, bones, strict=True)], side))
    return limbs


def _require_chain(skeleton: Skeleton, bones: _Bones) -> None:
    for upper, lower in pairwise(bone for bone in bones if bone is not None):
        if upper not in skeleton.chain(lower)[:-1]:
            raise Refusal(f"in its mapping, '{skeleton.names[lower]}' does not hang from '{skeleton.names[upper]}'")


def _with_usable_ball(skeleton: Skeleton, leg: Leg, legs: tuple[Leg, ...], leg_length: float) -> Leg:
    """Assume a ball for a foot with no toe whose tail is implausible. Importers often guess at tails."""
    if leg.toe is not None or not skeleton.tips[leg.ankle].any():
        return leg
    facing = heading(skeleton.rest, legs)[0]
    rotation = skeleton.rest.world(leg.ankle)[1][0]
    tail = rotate_z(quat.rotate(rotation, skeleton.tips[leg.ankle]), -facing) / leg_length
    if vec.length(tail) < _LONGEST_FOOT and tail[0] >= 0 and tail[2] <= _HIGHEST_BALL:
        return leg
    ball = quat.rotate(quat.inverse(rotation), rotate_z(leg_length * _USUAL_BALL, facing))
    return replace(leg, assumed_ball=tuple((ball / vec.length(skeleton.offsets[leg.ankle])).round(4).tolist()))


def _find_legs(poses: Motion, positions: Array) -> list[_Bones]:
    """Return the left leg and the right: the two separate candidates that end lowest."""
    candidates = _leg_candidates(poses.skeleton, positions)
    for other in candidates[1:]:
        lowest = candidates[0]
        if poses.skeleton.common_ancestor(lowest.thigh, other.thigh) not in (-1, lowest.thigh, other.thigh):
            lowest_is_left = _forwardness(poses, (lowest, replace(other, side=RIGHT))) >= 0
            return [lowest.bones, other.bones] if lowest_is_left else [other.bones, lowest.bones]
    raise Refusal("its skeleton has no pair of legs to stand on")


def _leg_candidates(skeleton: Skeleton, positions: Array) -> list[Leg]:
    """Return the chains that have two long, rigid links reaching down, lowest first. All are marked as left."""
    parents = np.array(skeleton.parents)
    links = positions[:, parents] - positions
    shortest, longest = np.percentile(vec.length(links), [_LOW, _HIGH], axis=0)
    is_control = np.array([bool(_CONTROL_NAME.search(name)) for name in skeleton.names])
    rigid = (parents >= 0) & (shortest > _RIGID_RATIO * longest) & ~is_control
    descents = np.percentile(links[..., 2], _HIGH, axis=0)
    scores = np.where(rigid & (descents > _LEAST_DESCENT * longest), descents + _LENGTH_WEIGHT * longest, 0)
    heights = np.percentile(positions[..., 2] - np.median(positions[..., 2], axis=1, keepdims=True), _LOW, axis=0)
    body_heights = heights[rigid] if rigid.any() else heights
    bottom, stature = body_heights.min(), np.ptp(body_heights)

    candidates = set()
    for leaf in (bone for bone, children in enumerate(skeleton.children) if not children):
        chain = skeleton.chain(leaf)
        long_links = [bone for bone in chain if scores[bone] > _LONG_LINK * scores[chain].max()]
        if len(long_links) < 2:
            continue
        thigh_end, ankle = max(pairwise(long_links), key=lambda pair: scores[list(pair)].prod())
        is_long = min(scores[thigh_end], scores[ankle]) > _LEAST_LEG_LINK * stature
        if is_long and heights[ankle] < bottom + _HIGHEST_ANKLE * stature:
            toe = max(skeleton.children[ankle], key=lambda bone: (rigid[bone], skeleton.reach[bone]), default=None)
            candidates.add(Leg(skeleton.parents[thigh_end], skeleton.parents[ankle], ankle, toe, LEFT))
    return sorted(candidates, key=lambda leg: (heights[leg.ankle], leg.ankle))


def _forwardness(poses: Motion, legs: tuple[Leg, Leg]) -> float:
    """Return how far knees and toes point forward, which is negative if the legs' sides are the wrong way round."""
    directions = np.zeros((poses.frames, 3))
    for leg in legs:
        hip, knee, ankle = (poses.world(bone)[0] for bone in (leg.thigh, leg.knee, leg.ankle))
        directions += knee - (hip + ankle) / 2
        foot = leg.ball_positions(poses) - ankle
        if leg.toe is not None or vec.length(foot[0]) < _LONGEST_FOOT * vec.length(hip - ankle).max():
            directions += foot
    return float(rotate_z(directions, -heading(poses, legs))[:, 0].mean())


def _find_arms(
    skeleton: Skeleton, shape: Array, twins: tuple[int, ...], legs: tuple[Leg, ...], leg_length: float
) -> list[_Bones]:
    """Return the left arm and the right, if any: the paired chain, other than a leg, with the two longest links."""
    lengths = vec.length(skeleton.offsets)
    best_score, best_limb = _LEAST_ARM_SCORE * leg_length, None
    for hand, name in enumerate(skeleton.names):
        limb = [bone for bone in skeleton.chain(hand) if twins[bone] not in (bone, -1)]
        if hand not in limb[2:] or _CONTROL_NAME.search(name) or any(leg.thigh in limb for leg in legs):
            continue
        score = min(lengths[hand], lengths[skeleton.parents[hand]]) * (1 + _DEPTH_BONUS * len(limb))
        if _HAND_NAME.search(name):
            score *= _HAND_NAME_BONUS
        if score > best_score:
            best_score, best_limb = score, limb
    if best_limb is None:
        return []
    collar = best_limb[-4] if len(best_limb) > 3 else None
    upper, elbow, hand = best_limb[-3:]
    arm: _Bones = [collar, upper, elbow, hand]
    other = [None if bone is None else twins[bone] for bone in arm]
    return [arm, other] if shape[upper, 1] > shape[twins[upper], 1] else [other, arm]


def _find_head(skeleton: Skeleton, shape: Array, twins: tuple[int, ...], chest: int) -> int:
    """Return the bone, on the midline above the chest, that is named as the head or else carries the face."""
    midline = [bone for bone, twin in enumerate(twins) if twin == bone and chest in skeleton.chain(bone)] or [chest]
    chain = skeleton.chain(max(midline, key=lambda bone: shape[bone, 2]))
    chain = chain[chain.index(chest) :]
    named = [bone for bone in chain if "head" in skeleton.names[bone].casefold()]
    branching = [bone for bone in chain[1:] if len(skeleton.children[bone]) >= _FACE_BRANCHES]
    return (named or branching or chain[-1:])[0]


def slouch_of(motion: Motion, body: BodyPlan) -> Array:
    """Return how far each frame is from standing tall and square, in leg lengths."""
    hips, head = motion.world(body.hips)[0], motion.world(body.head)[0]
    legs = motion.positions([leg.thigh for leg in body.legs]) - motion.positions([leg.ankle for leg in body.legs])
    lean = vec.length((head - hips)[:, :2])
    stance = vec.length(legs - legs[:, body.leg_twins]).max(axis=1)
    hip_height = legs[..., 2].min(axis=1)
    return 1 + (lean + _STANCE_WEIGHT * stance - hip_height) / motion.skeleton.reach[body.legs[0].knee]


def stands(skeleton: Skeleton, body: BodyPlan) -> bool:
    """Return whether a skeleton's rest pose stands upright."""
    return bool(slouch_of(skeleton.rest, body)[0] < _STANDING_SLOUCH)
