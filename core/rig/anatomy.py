"""Finds the parts of a body from the shape of an upright motion or rest pose, with names only as hints."""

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

_LONGEST_FOOT = 0.6  # of the leg, from the ankle to the ball; a cartoon's comes near it
_USUAL_BALL = np.array([0.15, 0.0, -0.07])  # from the ankle, in lengths of the leg
# Bones that only steer a rig can look just like a limb.
_HELPER = re.compile(r"(?<![a-z])(ik|IK)(?![a-z])|[a-z]IK|control|ctrl|pole|target|MCH-")
_HAND = re.compile("hand|wrist", re.IGNORECASE)


def find_body(poses: Motion, chosen: Mapping[str, str] | None = None) -> BodyPlan:
    """`chosen` gives bones' names for any of the roles; the rest are found."""
    skeleton, positions = poses.skeleton, poses.positions()
    given = {}
    for role, name in (chosen or {}).items():
        if name not in skeleton.names:
            raise Refusal(f"the mapping's {role.replace('_', ' ')} is '{name}', which is not one of its bones")
        given[role] = skeleton.names.index(name)

    def limbs(names: tuple[str, ...], found: list[list]) -> list[list]:
        return [
            [given.get(f"{name}_{side}", own) for name, own in zip(names, limb, strict=True)]
            for side, limb in zip(SIDES, found, strict=True)
        ]

    named = all(f"{name}_{side}" in given for name in LEG_ROLES[:3] for side in SIDES)
    left, right = (
        Leg(a, b, c, d, side)
        for (a, b, c, d), side in zip(
            limbs(LEG_ROLES, [[None] * 4] * 2 if named else _legs(poses, positions)), (LEFT, RIGHT), strict=True
        )
    )
    legs, hips = (left, right), given.get("hips", skeleton.fork(left.thigh, right.thigh))
    _check_chains(skeleton, [[hips, *leg.bones] for leg in legs])
    joints = positions[:, [[leg.thigh, leg.knee, leg.ankle] for leg in legs]]
    # Rounded, so that it does not depend on which poses were looked at.
    leg_length = float(f"{np.median(vec.length(np.diff(joints, axis=2)).sum(axis=2).mean(axis=1)):.6g}")

    shape = np.median(rotate_z(positions - positions[:, [hips]], -heading(poses, legs)[:, None]), axis=0)
    twins = find_twins(skeleton, shape, 0.1 * leg_length)
    found = limbs(ARM_ROLES, _arms(skeleton, shape, twins, legs, leg_length))
    arms = (
        tuple(Arm(a, b, c, d, side) for (a, b, c, d), side in zip(found, (LEFT, RIGHT), strict=True))
        if all(None not in bones[1:] for bones in found)
        else ()
    )
    _check_chains(skeleton, [arm.bones for arm in arms])
    chest = given.get("chest", max(skeleton.fork(arms[0].upper, arms[1].upper), 0) if arms else hips)
    left, right = (_with_ball(skeleton, leg, legs, leg_length) for leg in legs)
    return BodyPlan(
        hips, (left, right), arms, chest, given.get("head", _head(skeleton, shape, twins, chest)), twins, leg_length
    )


def _with_ball(skeleton: Skeleton, leg: Leg, legs: tuple[Leg, Leg], leg_length: float) -> Leg:
    """The tail of a foot with no toe is often an importer's guess, metres long or pointing anywhere."""
    if leg.toe is not None or not skeleton.tips[leg.ankle].any():
        return leg
    facing, (_, (rotation,)) = heading(skeleton.rest, legs)[0], skeleton.rest.world(leg.ankle)
    tail = rotate_z(quat.rotate(rotation, skeleton.tips[leg.ankle]), -facing) / leg_length
    if vec.length(tail) < _LONGEST_FOOT and tail[0] >= 0 and tail[2] <= 0.02:
        return leg
    ball = quat.rotate(quat.inverse(rotation), rotate_z(leg_length * _USUAL_BALL, facing))
    return replace(leg, assumed_ball=tuple((ball / vec.length(skeleton.offsets[leg.ankle])).round(4).tolist()))


def _check_chains(skeleton: Skeleton, chains: list[list[int | None]]) -> None:
    for chain in ([bone for bone in chain if bone is not None] for chain in chains):
        for upper, lower in pairwise(chain):
            if upper not in skeleton.chain(lower)[:-1]:
                raise Refusal(f"in its mapping, '{skeleton.names[lower]}' does not hang from '{skeleton.names[upper]}'")


def _legs(poses: Motion, positions: Array) -> list[list]:
    """A leg is a chain with two long, rigid links that reach down; the legs are the two that end lowest."""
    skeleton, parents = poses.skeleton, np.array(poses.skeleton.parents)
    links = positions[:, parents] - positions
    spans = np.percentile(vec.length(links), [10, 90], axis=0)
    rigid = (parents >= 0) & (spans[0] > 0.7 * spans[1]) & [not _HELPER.search(name) for name in skeleton.names]
    # A runner's or a sitter's leg hangs straight only now and then.
    down = np.percentile(links[..., 2], 90, axis=0)
    drops = np.where(rigid & (down > 0.05 * spans[1]), down + 0.5 * spans[1], 0)
    heights = np.percentile(positions[..., 2] - np.median(positions[..., 2], axis=1, keepdims=True), 10, axis=0)
    body = heights[rigid] if rigid.any() else heights
    candidates = set()
    for leaf in (bone for bone, children in enumerate(skeleton.children) if not children):
        chain = skeleton.chain(leaf)
        # Short links, such as a twist bone's, may lie between the thigh's and the shin's.
        long = [bone for bone in chain if drops[bone] > 0.35 * drops[chain].max()]
        upper, ankle = max(pairwise(long), key=lambda pair: drops[list(pair)].prod(), default=(0, 0))
        if upper != ankle and drops[[upper, ankle]].min() > 0.09 * np.ptp(body):
            toe = max(skeleton.children[ankle], key=lambda bone: (rigid[bone], skeleton.reach[bone]), default=None)
            if heights[ankle] < body.min() + 0.25 * np.ptp(body):
                candidates.add(Leg(skeleton.parents[upper], skeleton.parents[ankle], ankle, toe, LEFT))
    ranked = sorted(candidates, key=lambda leg: (heights[leg.ankle], leg.ankle))
    for other in ranked[1:]:
        if skeleton.fork(ranked[0].thigh, other.thigh) not in (-1, ranked[0].thigh, other.thigh):
            pair = (ranked[0], replace(other, side=RIGHT))
            return [leg.bones for leg in (pair if _lead(poses, pair) >= 0 else pair[::-1])]
    raise Refusal("its skeleton has no pair of legs to stand on")


def _lead(poses: Motion, legs: tuple[Leg, Leg]) -> float:
    """Knees and toes point forward, so this is positive if the first leg is the left."""
    ahead = np.zeros((poses.frames, 3))
    for leg in legs:
        thigh, knee, ankle = (poses.world(bone)[0] for bone in (leg.thigh, leg.knee, leg.ankle))
        foot = leg.ball_positions(poses) - ankle
        is_a_foot = vec.length(foot[0]) < _LONGEST_FOOT * vec.length(thigh - ankle).max()
        ahead += knee - (thigh + ankle) / 2 + foot * (leg.toe is not None or is_a_foot)
    return float(rotate_z(ahead, -heading(poses, legs))[:, 0].mean())


def _arms(
    skeleton: Skeleton, shape: Array, twins: tuple[int, ...], legs: tuple[Leg, Leg], leg_length: float
) -> list[list]:
    """An arm is the paired chain, other than a leg, whose two longest links in a row are longest."""
    links, parents = vec.length(skeleton.offsets), skeleton.parents
    best, arm = 0.15 * leg_length, None
    for hand in range(len(links)):
        limb = [bone for bone in skeleton.chain(hand) if twins[bone] not in (bone, -1)]
        if hand in limb[2:] and not _HELPER.search(skeleton.names[hand]) and not any(leg.thigh in limb for leg in legs):
            # The last two links win a tie with a long collarbone and the upper arm.
            score = min(links[hand], links[parents[hand]]) * (1 + 0.15 * len(limb))
            score *= 1.5 if _HAND.search(skeleton.names[hand]) else 1
            if score > best:
                best, arm = score, [limb[-4] if len(limb) > 3 else None, *limb[-3:]]
    if arm is None:
        return [[None] * 4] * 2
    other = [None if bone is None else twins[bone] for bone in arm]
    return [arm, other] if shape[arm[1], 1] > shape[other[1], 1] else [other, arm]


def _head(skeleton: Skeleton, shape: Array, twins: tuple[int, ...], chest: int) -> int:
    above = [bone for bone, twin in enumerate(twins) if twin == bone and chest in skeleton.chain(bone)] or [chest]
    chain = skeleton.chain(max(above, key=lambda bone: shape[bone, 2]))
    chain = chain[chain.index(chest) :]
    named = [bone for bone in chain if "head" in skeleton.names[bone].casefold()]
    # Unnamed, it is the last bone before the face begins.
    return named[0] if named else next((bone for bone in chain[1:] if len(skeleton.children[bone]) > 2), chain[-1])


def slouch_of(motion: Motion, body: BodyPlan) -> Array:
    """Return how far each frame is from standing tall and square, in leg lengths."""
    hips, head = motion.world(body.hips)[0], motion.world(body.head)[0]
    ankles = motion.positions([leg.ankle for leg in body.legs])
    thighs = motion.positions([leg.thigh for leg in body.legs])
    leg = motion.skeleton.reach[body.legs[0].knee]
    lean = vec.length((head - hips)[:, :2])
    hang = (thighs - ankles)[..., 2].min(axis=1)
    return 1 + (lean + vec.length(np.diff(ankles - thighs, axis=1)[:, 0]) / 4 - hang) / leg


def stands(skeleton: Skeleton, body: BodyPlan) -> bool:
    return bool(slouch_of(skeleton.rest, body)[0] < 0.35)
