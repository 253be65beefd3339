"""Finds the legs: the pair of limbs that reach from the trunk to the floor."""

from collections.abc import Mapping

import numpy as np

from ...errors import Refusal
from ...math import quaternions as quat
from ...math import vectors as vec
from ...math.vectors import Array
from ..body import UP
from ..roles import LEG_ROLES
from . import limbs
from .bones import HIGH, LOW, is_rigid
from .evidence import Evidence
from .limbs import Limbs, Pair, Segments

NOT_UPRIGHT = "its body is never upright on two legs, as a person's is"

_HIGHEST_ANKLE = 0.35  # of the body's height
_SHORTEST_LEG = 0.1  # likewise
_LOWEST_HIPS = 0.25  # likewise; a limb that hangs from nothing higher is only the end of a leg, or a control
_LEAST_DESCENT = 0.35  # the share of its length by which a leg must reach down
_SLOPE_COSTS = np.array([0.3, 1.0])  # of a level thigh, as a sitter's, and of a level shin
_MISSED_COST = 1.5  # for the share of the way from the trunk to the floor that is neither thigh nor shin
_FOOT_SLOPE = 0.5  # the drop below the ankle that a foot accounts for, for each unit of its length
_HOVER_COST = 4.0  # for each body height by which a limb ends above the floor, as a skirt does
_FOOT_HOVER_COST = 2.0  # likewise, for its foot alone
_HANGING_COST = 0.8  # for each body height up at which a limb hangs, as hair does from the head
_SKEW_COST = 2.0  # for each leg length by which one hip joint is above the other
_NARROWEST_HIPS = 0.03  # leg lengths
_MOST_COST = 2.2

# Another pair of legs, as an animal has:
_OTHER_LEGS_APART = 0.6  # leg lengths between the two pairs' roots, along the floor
_OTHER_LEGS_HOVER = 0.12  # of the body's height
_OTHER_LEGS_COST = 1.0  # more than the best pair's
_SKIRT_SHARE = 0.4  # of those two, for a pair that could be a skirt

# The toe, in leg lengths from the ankle:
_SHORTEST_FOOT, _LONGEST_FOOT = 0.03, 0.9
_TOE_NAME_BONUS, _TOE_PARENT_BONUS, _TOE_SKIN_BONUS = 0.1, 0.03, 0.1

# Which way the body faces is put to a vote. Each cue has a weight, which it gets in full at so many leg lengths.
_KNEE_VOTE, _TOE_VOTE, _SHOE_VOTE = (1.2, 0.03), (2.0, 0.05), (1.0, 0.04)
_TAIL_VOTE = 0.3, 0.05  # a toeless foot's tail may be an importer's guess
_NAME_VOTE = 0.6  # some rigs have left and right the wrong way round
_CLEAR_VOTE = 0.5


def find_legs(evidence: Evidence, table: Segments, given: Mapping[str, int]) -> Pair:
    """Return the thigh, the shin and the foot of two legs."""
    lowest = np.percentile(evidence.heights, LOW, axis=0)
    found = limbs.candidates(evidence, table, np.flatnonzero(lowest < _HIGHEST_ANKLE * evidence.stature))
    hovers = _hovers(evidence, lowest)
    found = found.costing(_standing_cost(evidence, found, lowest, hovers))
    by_shape = found.best()
    found = found.costing(limbs.naming_cost(evidence, found.joints, LEG_ROLES, given)).best()
    pair = limbs.best_pair(evidence, found, _pairing_cost(evidence, found))
    if not pair or pair.cost > _MOST_COST:
        raise Refusal("its skeleton has no pair of legs to stand on")
    if not any(role.startswith(LEG_ROLES) for role in given) and _has_other_legs(evidence, by_shape, pair, hovers):
        raise ManyLegs(NOT_UPRIGHT)
    return pair


class ManyLegs(Refusal):
    """The body stands, but on more than two legs, so it is no use to try it another way up."""


def _hovers(evidence: Evidence, lowest: Array) -> Array:
    """Return how far above the floor each bone's branch ends, in body heights."""
    if evidence.has_skin and evidence.skin:
        heights = evidence.skin.points[:, 2, None] - (evidence.positions[0, 0, 2] - evidence.heights[0, 0])
        lowest = np.where(evidence.carried, heights, np.inf).min(axis=0)
    ends = np.where(evidence.below, lowest, np.inf).min(axis=1)
    floor = ends[evidence.fleshy].min(initial=np.inf) if evidence.has_skin else 0
    return np.clip((ends - floor) / evidence.stature, 0, 1)


def _standing_cost(evidence: Evidence, found: Limbs, lowest: Array, hovers: Array) -> Array:
    thighs, knees, ankles = found.joints.T
    drops = np.percentile(-np.diff(evidence.heights[:, found.joints], axis=2), HIGH, axis=0)
    costs = (1 - drops / found.segments) @ _SLOPE_COSTS

    heights = np.median(evidence.heights, axis=0)
    tops = np.where(evidence.below, heights[:, None], -np.inf).max(axis=0)[thighs]
    in_foot = evidence.below[ankles] & (evidence.fleshy | ~evidence.named["control"])
    under = lowest[ankles] - np.where(in_foot, lowest, np.inf).min(axis=1, initial=np.inf)
    places = evidence.positions[0, :, :2]
    foot_lengths = np.where(in_foot, vec.length(places[ankles, None] - places), 0).max(axis=1, initial=0)
    missed = np.maximum(tops, _LOWEST_HIPS * evidence.stature) - heights[thighs]
    missed += np.maximum(under - _FOOT_SLOPE * foot_lengths, 0)
    # A bone beside the shin, such as a twist bone, ends above the foot.
    missed += np.maximum(lowest[ankles] - np.where(evidence.below[knees], lowest, np.inf).min(axis=1), 0) * (under <= 0)
    costs += _MISSED_COST * missed / (missed + found.lengths)
    costs += (
        _HOVER_COST * hovers[knees]
        + _FOOT_HOVER_COST * hovers[ankles] * evidence.fleshy[ankles]
        + _HANGING_COST * tops / evidence.stature
    )
    stands = (drops.sum(axis=1) > _LEAST_DESCENT * found.lengths) & (found.lengths > _SHORTEST_LEG * evidence.stature)
    return np.where(stands, costs, np.inf)


def _pairing_cost(evidence: Evidence, found: Limbs) -> Array:
    bones, rows = np.unique(found.joints[:, 0], return_inverse=True)
    across = evidence.positions[:, bones, None] - evidence.positions[:, None, bones]
    widths = np.median(vec.length(across), axis=0)[np.ix_(rows, rows)] / found.lengths
    skews = np.abs(np.median(across[..., 2], axis=0))[np.ix_(rows, rows)] / found.lengths
    return np.where(widths > _NARROWEST_HIPS, _SKEW_COST * skews, np.inf)


def _has_other_legs(evidence: Evidence, found: Limbs, pair: Pair, hovers: Array) -> bool:
    (thigh, knee, ankle), (other_thigh, *_) = pair.limbs
    length = evidence.distance(thigh, knee) + evidence.distance(knee, ankle)
    roots = found.joints[:, 0]
    offsets = evidence.positions[:, roots] - evidence.positions[:, [thigh, other_thigh]].mean(axis=1, keepdims=True)
    apart = np.percentile(vec.length(offsets[..., :2]), LOW, axis=0) > _OTHER_LEGS_APART * length
    is_own = evidence.below[[thigh, other_thigh]].any(axis=0) | evidence.below[:, [thigh, other_thigh]].any(axis=1)
    others = found.where(apart & ~is_own[roots] & (hovers[found.joints[:, 1]] < _OTHER_LEGS_HOVER))
    other = limbs.best_pair(evidence, others, _pairing_cost(evidence, others))
    if not other:
        return False
    # A wide skirt hangs from the hips, so what hangs from there must be very like them.
    (one, one_knee, _), (another, *_) = other.limbs
    holder = evidence.fork(one, another)
    is_from_hips = holder >= 0 and evidence.distance(holder, thigh) < _OTHER_LEGS_APART * length
    doubt = _SKIRT_SHARE if is_from_hips or holder == evidence.fork(thigh, other_thigh) else 1
    if other.cost > found.costs[0] + doubt * _OTHER_LEGS_COST or hovers[one_knee] > doubt * _OTHER_LEGS_HOVER:
        return False
    # The long arms of an upright body hang on either side of its legs.
    middle = evidence.positions[:, [limb[0] for limb in other.limbs]].mean(axis=1)
    offset = middle - evidence.positions[:, [thigh, other_thigh]].mean(axis=1)
    return bool(np.percentile(vec.length(offset[:, :2]) - np.abs(offset[:, 2]), LOW) > 0)


def find_toe(evidence: Evidence, leg: list[int], forward: Array) -> int | None:
    """Return the bone at the ball of a foot, if it has one. `forward` is the way that the body faces in each pose."""
    thigh, knee, ankle = leg
    length = evidence.distance(thigh, knee) + evidence.distance(knee, ankle)
    scores, pending = {}, evidence.children(ankle)
    while pending:
        bone = pending.pop(0)
        link = evidence.positions[:, bone] - evidence.positions[:, ankle]
        lengths = vec.length(link) / length
        if np.median(lengths) < _SHORTEST_FOOT:
            pending += evidence.children(bone)
        elif np.median(lengths) < _LONGEST_FOOT and is_rigid(lengths) and not evidence.named["control"][bone]:
            ahead, down = np.percentile(np.c_[vec.dot(link, forward), -link[:, 2]], HIGH, axis=0) / length
            if ahead > 0 and down > -_SHORTEST_FOOT:
                scores[bone] = ahead + down + _TOE_PARENT_BONUS * bool(evidence.children(bone))
                scores[bone] += _TOE_NAME_BONUS * (evidence.named["toe"] & ~evidence.named["helper"])[bone]
                scores[bone] += _TOE_SKIN_BONUS * (evidence.has_skin and evidence.fleshy[bone])
    return max(scores, key=lambda bone: scores[bone], default=None)


def facing(evidence: Evidence, left: list[int], right: list[int]) -> Array:
    """Return the level direction that a body faces in each pose."""
    return vec.unit(np.cross(evidence.positions[:, left[0]] - evidence.positions[:, right[0]], UP))


def sides(evidence: Evidence, pair: Pair) -> tuple[list[int], list[int], bool]:
    """Return the left leg and the right, by where the knees and the feet point, and whether that is clear."""
    positions, named = evidence.positions, evidence.named
    forward, score = facing(evidence, *pair.limbs), 0.0
    for sign, (thigh, knee, ankle) in zip((1, -1), pair.limbs, strict=True):
        in_foot, at_ankle = np.flatnonzero(evidence.below[ankle]), positions[:, ankle]
        cues = [(_KNEE_VOTE, positions[:, knee] - (positions[:, thigh] + at_ankle) / 2)]
        if len(in_foot) > 1:
            cues.append((_TOE_VOTE, positions[:, in_foot].mean(axis=1) - at_ankle))
        elif evidence.skeleton.tips[ankle].any():
            cues.append((_TAIL_VOTE, quat.rotate(evidence.rotations[:, ankle], evidence.skeleton.tips[ankle])))
        if evidence.has_skin and len(points := evidence.points_of(in_foot)):
            cues.append((_SHOE_VOTE, (points.min(axis=0) + points.max(axis=0)) / 2 - at_ankle))
        length = evidence.distance(thigh, knee) + evidence.distance(knee, ankle)
        for (weight, full), line in cues:
            score += weight * np.clip(vec.dot(line, forward).mean() / (full * length), -1, 1) / 2
        score += _NAME_VOTE * sign * (int(named["left"][thigh]) - int(named["right"][thigh])) / 2
    left, right = pair.limbs if score >= 0 else pair.limbs[::-1]
    return left, right, bool(abs(score) > _CLEAR_VOTE)
