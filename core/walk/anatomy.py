"""Finds hips, legs, hands and facing from the shape of an upright motion, without reading names."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from .. import quaternions as quat
from ..errors import Refusal
from ..quaternions import Array
from .signals import turned
from .skeleton import Motion, Skeleton

# Every tolerance in the walk is stated for this leg, thigh joint to ankle; other sizes are scaled to it.
ADULT_LEG = 0.87
# A body at heading zero faces +x, with +y to its left.
REFLECT = np.array([1.0, -1.0, 1.0])


@dataclass(frozen=True)
class Leg:
    thigh: int
    knee: int
    ankle: int
    toe: int | None

    def ball(self, skeleton: Skeleton) -> Array:
        """Return the point that the foot rolls over, in the ankle's axes."""
        return skeleton.tips[self.ankle] if self.toe is None else skeleton.offsets[self.toe]


@dataclass(frozen=True)
class Body:
    """Pairs are left, then right. Without arms or a head, the hips stand in."""

    hips: int
    legs: tuple[Leg, Leg]
    hands: tuple[int, int]
    head: int
    twins: tuple[int, ...]  # each bone's partner on the other side: itself on the midline, -1 if none
    leg_length: float


def find_body(poses: Motion) -> Body:
    skeleton, positions = poses.skeleton, poses.positions()
    first, second = _legs(skeleton, positions)
    if _lead(poses, (first, second)) < 0:
        first, second = second, first
    legs = (first, second)
    hips = _fork(skeleton, first.thigh, second.thigh)
    shape = np.median(turned(positions - positions[:, [hips]], -heading(poses, legs)[:, None]), axis=0)
    twins = _twins(skeleton, shape, legs)
    joints = positions[:, [[leg.thigh, leg.knee, leg.ankle] for leg in legs]]
    # Rounded, so that it does not depend on which poses were looked at.
    leg_length = float(f"{np.median(quat.length(np.diff(joints, axis=2)).sum(axis=2).mean(axis=1)):.6g}")
    hands = _hands(skeleton, shape, twins, legs, leg_length) or (hips, hips)
    midline = [bone for bone, twin in enumerate(twins) if twin == bone and hips in skeleton.chain(bone)]
    return Body(hips, legs, hands, max(midline, key=lambda bone: shape[bone, 2]), twins, leg_length)


def heading(motion: Motion, legs: tuple[Leg, Leg]) -> Array:
    """Return the angle about z that the pelvis faces on each frame."""
    left = motion.world(legs[0].thigh)[0] - motion.world(legs[1].thigh)[0]
    return np.unwrap(np.arctan2(-left[:, 0], left[:, 1]))


def _fork(skeleton: Skeleton, one: int, other: int) -> int:
    return max(set(skeleton.chain(one)) & set(skeleton.chain(other)), default=-1)


def _legs(skeleton: Skeleton, positions: Array) -> tuple[Leg, Leg]:
    """A leg is a chain with two long, rigid, downward links; the legs are the two that end lowest."""
    heights = (positions[..., 2] - np.median(positions[..., 2], axis=1, keepdims=True)).mean(axis=0)
    parents = np.array(skeleton.parents)
    spans = np.percentile(quat.length(positions - positions[:, parents]), [10, 90], axis=0)
    drops = np.where((parents >= 0) & (spans[0] > 0.7 * spans[1]), heights[parents] - heights, 0)
    stature = np.ptp(heights)
    candidates = set()
    for leaf in (bone for bone, children in enumerate(skeleton.children) if not children):
        longest = sorted(skeleton.chain(leaf), key=lambda bone: drops[bone])[-2:]
        if len(longest) == 2 and drops[longest[0]] > max(0.06 * stature, 0.45 * drops[longest[1]]):
            upper, ankle = sorted(longest)
            toe = max(skeleton.children[ankle], key=lambda bone: skeleton.reach[bone], default=None)
            if heights[ankle] < heights.min() + 0.25 * stature:
                candidates.add(Leg(skeleton.parents[upper], skeleton.parents[ankle], ankle, toe))
    ranked = sorted(candidates, key=lambda leg: (heights[leg.ankle], leg.ankle))
    for other in ranked[1:]:
        if _fork(skeleton, ranked[0].thigh, other.thigh) not in (-1, ranked[0].thigh, other.thigh):
            return ranked[0], other
    raise Refusal("its skeleton has no pair of legs to stand on")


def _lead(poses: Motion, legs: tuple[Leg, Leg]) -> float:
    """Knees and toes point forward, so this is positive if the first leg is the left."""
    ahead = np.zeros((poses.frames, 3))
    for leg in legs:
        thigh, knee, ankle = (poses.world(bone)[0] for bone in (leg.thigh, leg.knee, leg.ankle))
        ahead += knee - (thigh + ankle) / 2 + poses.point(leg.ankle, leg.ball(poses.skeleton)) - ankle
    return float(turned(ahead, -heading(poses, legs))[:, 0].mean())


def _twins(skeleton: Skeleton, shape: Array, legs: tuple[Leg, Leg]) -> tuple[int, ...]:
    """Pair the children of paired bones, by the size of their branches and by mirrored place."""
    sizes = np.ones(len(shape))
    for bone in reversed(range(len(shape))):
        if skeleton.parents[bone] >= 0:
            sizes[skeleton.parents[bone]] += sizes[bone]
    # The middle of a branch tells left from right even where its first joint is on the midline.
    middles = np.zeros_like(shape)
    for bone in range(len(shape)):
        middles[skeleton.chain(bone)] += shape[bone]
    middles /= sizes[:, None]
    tolerance = 0.1 * skeleton.reach[legs[0].knee]

    twins = [-1] * len(shape)
    roots = [bone for bone, parent in enumerate(skeleton.parents) if parent < 0]
    pending = [(roots, roots)]
    while pending:
        ones, others = pending.pop()
        mismatch = np.abs(skeleton.reach[ones, None] - skeleton.reach[others])
        apart = quat.length(middles[ones, None] * REFLECT - middles[others])
        cost = 4 * mismatch + apart + tolerance * np.abs(np.log(sizes[ones, None] / sizes[others]))
        for row, column in zip(*linear_sum_assignment(cost), strict=True):
            one, other = ones[row], others[column]
            if twins[one] < 0 and twins[other] < 0:
                twins[one], twins[other] = other, one
                pending.append((skeleton.children[one], skeleton.children[other]))
    return tuple(twins)


def _hands(
    skeleton: Skeleton, shape: Array, twins: tuple[int, ...], legs: tuple[Leg, Leg], leg_length: float
) -> tuple[int, int] | None:
    """A hand ends the paired chain, other than a leg, whose two longest links are longest."""
    links = quat.length(skeleton.offsets)
    best, hand = 0.15 * leg_length, None
    for leaf in (bone for bone, children in enumerate(skeleton.children) if not children):
        limb = [bone for bone in skeleton.chain(leaf) if twins[bone] not in (bone, -1)][1:]
        if len(limb) >= 2 and not any(leg.knee in limb for leg in legs):
            longest = sorted(limb, key=lambda bone: links[bone])[-2:]
            if links[longest[0]] > best:
                best, hand = links[longest[0]], max(longest)
    if hand is None:
        return None
    return (hand, twins[hand]) if shape[hand, 1] > shape[twins[hand], 1] else (twins[hand], hand)
