"""Finds the arms: the pair of limbs that start beside the top of the trunk and end in hands."""

from collections.abc import Mapping

import numpy as np

from ...math import vectors as vec
from ...math.vectors import Array
from ..roles import ARM_ROLES
from . import limbs
from .bones import HIGH
from .evidence import Evidence
from .limbs import Limbs, Pair, Segments

_SHORTEST_ARM = 0.2  # leg lengths
_LOWEST_SHOULDER = 0.1  # leg lengths above the hip joints
# Half the width of the shoulders is close to this share of an arm's length, in people and cartoons alike.
_USUAL_SHOULDER = 0.35
_SHOULDER_COST = 0.5  # for the square of the logarithm of a ratio to that
_ASKEW_COST = 1.0  # for each arm length by which the shoulders are not side by side
_OFF_TRUNK_COST, _MOST_OFF_TRUNK_COST = 0.8, 0.5  # for each of their widths behind or before the trunk, as wings are
_USUAL_LEAN = 0.15  # of their height over the hips, which that does not count
_BACKWARD_COST = 0.7  # for an upper arm that points straight back
_USUAL_BACKWARD = 0.2  # the sine of an angle that this does not count
_DROP_COST = 0.8  # for each arm length by which it starts below what it hangs from, as a hanging forearm does
_USUAL_DROP = 0.3  # arm lengths that this does not count
_COLLAR_BONUS = 0.06
_USUAL_HAND = 0.5  # arm lengths; what reaches further beyond the wrist has more arm in it
_OVERHANG_COST, _MOST_OVERHANG = 0.6, 2.0  # for each arm length more, up to so many
_LONGEST_SKIN = 2.0  # of the bone before
_FINGERS_BONUS = 0.3
_HANDLESS_COST = 0.3
_FOREARM_SHARE = 0.7  # of the skin on a forearm that carries the hand too
_ON_LINE = 0.03  # of a bone's length; a leaf this near to its line is a twist bone
_DIGITS_APART = 0.22  # of the bone that they hang from; fingers this close together hang from a forearm, not a hand
_ON_HEAD_COST = 0.5  # for limbs with no neck or head above them, as hair has none
_MIDLINE = 0.15  # of the furthest that any bone is to one side
_LOW_COST = 0.4  # for each trunk height by which the shoulders are below their usual place
_USUAL_TRUNK = 0.45  # of the height from the hips to the top of the body, at least
_MOST_COST = 1.2


def find_arms(
    evidence: Evidence, table: Segments, shape: Array, legs: list[list[int]], given: Mapping[str, int]
) -> Pair | None:
    """Return the upper arm, the forearm and the hand of two arms, the left first. A missing hand is the forearm again.

    `shape` is each joint's typical position from between the hip joints, in a body that faces +x.
    """
    thighs = [leg[0] for leg in legs]
    leg_length = vec.length(np.diff(shape[legs[0]], axis=0)).sum()
    is_free = ~evidence.below[thighs].any(axis=0) & ~evidence.below[:, thighs].any(axis=1)
    rises = np.percentile(evidence.heights - evidence.heights[:, thighs].mean(axis=1, keepdims=True), HIGH, axis=0)
    found = _with_hands(evidence, table, np.flatnonzero(is_free), given)
    handless = _without_hands(evidence, table, np.flatnonzero(is_free), given)
    found = Limbs(*(np.concatenate(parts) for parts in zip(vars(found).values(), vars(handless).values(), strict=True)))
    roots = found.joints[:, 0]
    found = found.where(
        is_free[roots] & (rises[roots] > _LOWEST_SHOULDER * leg_length) & (found.lengths > _SHORTEST_ARM * leg_length)
    )
    only_children = np.bincount(evidence.parents + 1)[evidence.parents + 1] == 1
    found = found.costing(-_COLLAR_BONUS * only_children[found.joints[:, 0]])
    tops = np.where(evidence.below, shape[:, 2, None], -np.inf).max(axis=0)
    drops = (tops - shape[:, 2])[found.joints[:, 0]] / found.lengths
    found = found.costing(_DROP_COST * np.clip(drops - _USUAL_DROP, 0, 1))
    # Fingers, hair and the face make thousands of candidates, which the width of one side alone thins out.
    thinning = _shoulder_cost(np.abs(shape[found.joints[:, 0], 1]) / found.lengths)
    rows = found.costing(thinning).best_rows()
    found = found.where(rows)
    pair = limbs.best_pair(evidence, found, _pairing_cost(evidence, found, shape))
    if not pair or pair.cost > _MOST_COST:
        return None
    left, right = sorted(pair.limbs, key=lambda arm: -shape[arm[0], 1])
    return Pair((left, right), pair.cost, pair.doubted)


def _with_hands(evidence: Evidence, table: Segments, bones: Array, given: Mapping[str, int]) -> Limbs:
    found = limbs.candidates(evidence, table, bones)
    _, elbows, hands = found.joints.T
    has_fingers = _has_fingers(evidence)
    costs = _overhang_cost(evidence, found) - _FINGERS_BONUS * has_fingers[hands]
    # A hand is never passed over, and a bone that has fingers beside it is one of them.
    forks_above = (evidence.below & has_fingers[:, None]).sum(axis=0)
    costs += _FINGERS_BONUS * (forks_above[evidence.parents[hands]] - forks_above[elbows])
    costs += 2 * _HANDLESS_COST * _is_digit(evidence)[hands]
    return found.costing(costs + limbs.naming_cost(evidence, found.joints, ARM_ROLES[1:], given))


def _without_hands(evidence: Evidence, table: Segments, bones: Array, given: Mapping[str, int]) -> Limbs:
    """Return the limbs whose second segment is a bone's own length."""
    forearms = vec.length(wrists(evidence))
    bones = bones[forearms[bones] > 0]
    rows, columns = np.nonzero(np.isfinite(table.costs[bones]))
    elbows = bones[rows]
    joints = np.c_[table.starts[elbows, columns], elbows, elbows]
    spans = np.c_[table.lengths[elbows, columns], forearms[elbows]]
    costs = table.costs[elbows, columns] + limbs.imbalance_cost(spans) + _HANDLESS_COST
    costs += limbs.half_cost(table, elbows, columns)
    costs += limbs.naming_cost(evidence, joints[:, :2], ARM_ROLES[1:], given)
    # Any bone that goes on from it would be the hand.
    costs += 2 * _HANDLESS_COST * np.isin(elbows, evidence.parents[~_is_digit(evidence) & ~evidence.named["helper"]])
    if evidence.has_skin:
        costs += 2 * _HANDLESS_COST * ~evidence.skinned[elbows]
    costs -= _FINGERS_BONUS * np.isin(elbows, evidence.parents[_is_digit(evidence)])
    return Limbs(joints, spans, costs)


def wrists(evidence: Evidence) -> Array:
    """Return where each bone's hand would be, in its own axes, if it were a forearm with no hand bone."""
    ends, digits = (
        evidence.ends * np.where(evidence.skinned & evidence.has_skin, _FOREARM_SHARE, 1)[:, None],
        np.flatnonzero(_is_digit(evidence)),
    )
    for bone in np.unique(evidence.parents[digits]):
        ends[bone] = evidence.skeleton.offsets[digits[evidence.parents[digits] == bone]].mean(axis=0)
    return ends


def _has_fingers(evidence: Evidence) -> Array:
    """Return whether each bone has three branches, or two of several bones."""
    parents, count = evidence.parents, len(evidence.parents)
    has_children = np.isin(np.arange(count), parents)
    links = evidence.positions[0] - evidence.positions[0, parents]
    lengths, longest = vec.length(links), np.zeros((count + 1, 3))
    for bone in np.argsort(lengths):
        longest[parents[bone]] = links[bone]
    lines = longest[parents]
    is_twist = vec.length(np.cross(links, lines)) < _ON_LINE * vec.squared_length(lines)
    is_twist &= ~has_children & (lengths < vec.length(lines))
    branches = np.bincount(parents + 1, ~is_twist, minlength=count + 1)[1:]
    jointed = np.bincount(parents + 1, has_children, minlength=count + 1)[1:]
    return (branches >= 3) | (jointed >= 2)


def _is_digit(evidence: Evidence) -> Array:
    """Return whether each bone is one of three or more jointed branches that start close together, far along a bone."""
    parents, offsets = np.array(evidence.skeleton.parents), evidence.skeleton.offsets
    bones = np.flatnonzero(np.isin(np.arange(len(parents)), parents) & (parents >= 0) & ~evidence.is_grafted)
    bones = bones[~(_has_fingers(evidence) | evidence.named["hand"])[bones]]
    apart = vec.length(offsets[bones, None] - offsets[bones])
    alike = (parents[bones, None] == parents[bones]) & (apart < _DIGITS_APART * vec.length(offsets[bones]))
    return np.isin(np.arange(len(parents)), bones[alike.sum(axis=1) >= 3])


def _overhang_cost(evidence: Evidence, found: Limbs) -> Array:
    """Return the cost of what reaches on beyond the wrist, whether it hangs from the hand or from the forearm."""
    _, elbows, hands = found.joints.T
    distances = vec.length(evidence.positions[0, :, None] - evidence.positions[0])
    if evidence.has_skin:
        # What a hand holds may be of any length, so a bone's skin counts only so far.
        is_counted = evidence.skinned & ~_has_fingers(evidence) & ~evidence.named["hand"]
        links = distances[np.arange(len(distances)), evidence.parents]
        distances += is_counted * np.minimum(vec.length(evidence.ends), _LONGEST_SKIN * links)
    reaches = np.where(evidence.below, distances, 0).max(axis=1)
    beyond = np.maximum(reaches[hands], reaches[elbows] - found.segments[:, 1])
    return _OVERHANG_COST * np.clip(beyond / found.lengths - _USUAL_HAND, 0, _MOST_OVERHANG)


def _shoulder_cost(half_widths: Array) -> Array:
    """`half_widths` are in arm lengths."""
    return _SHOULDER_COST * np.log((half_widths + 1e-3) / _USUAL_SHOULDER) ** 2


def _pairing_cost(evidence: Evidence, found: Limbs, shape: Array) -> Array:
    roots = found.joints[:, 0]
    lengths = (found.lengths[:, None] + found.lengths) / 2
    across, middles = np.abs(shape[roots, None] - shape[roots]), (shape[roots, None] + shape[roots]) / 2
    costs = _shoulder_cost(across[..., 1] / 2 / lengths) + _ASKEW_COST * across[..., [0, 2]].sum(axis=2) / lengths / 2
    off_trunk = vec.length(middles[..., :2]) - _USUAL_LEAN * middles[..., 2]
    costs += np.clip(_OFF_TRUNK_COST * off_trunk / (across[..., 1] + 1e-9), 0, _MOST_OFF_TRUNK_COST)
    backward = (shape[roots, 0] - shape[found.joints[:, 1], 0]) / found.segments[:, 0]
    costs += _BACKWARD_COST * np.maximum(backward - _USUAL_BACKWARD, 0)
    top = max(shape[evidence.fleshy, 2].max(initial=0), 1e-9)
    costs += _LOW_COST * np.maximum(1 - middles[..., 2] / (_USUAL_TRUNK * top), 0)
    costs += _ON_HEAD_COST * ~_has_head_above(evidence, roots, shape)
    return 2 * np.where(shape[roots, None, 1] * shape[roots, 1] < 0, costs, np.inf)


def _has_head_above(evidence: Evidence, roots: Array, shape: Array) -> Array:
    """Return (limbs, limbs): whether some bone of the body is between two limbs' roots, and higher than they are."""
    is_between = np.abs(shape[:, 1]) < np.abs(shape[roots, 1, None]) / 2
    is_above = (shape[:, 2] > shape[roots, 2, None]) & is_between & evidence.fleshy & ~evidence.below[:, roots].T
    found = is_above.any(axis=1)
    head = evidence.likeliest_head(np.abs(shape[:, 1]) < _MIDLINE * np.abs(shape[:, 1]).max())
    if head is not None and not evidence.below[head, roots].all():
        found &= ~evidence.below[head, roots]
    return found[:, None] & found
