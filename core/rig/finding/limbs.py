"""Lists every way to read three bones as a limb, and chooses the best pair by cost.

A limb is a run of bones, and its joints are where it bends. Twist and half bones lie on the line between two joints,
so they are passed over at almost no cost. Costs have no unit: about 0.3 is one clear piece of evidence.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...math import vectors as vec
from ...math.vectors import Array
from ..roles import LEG_ROLES, SIDES
from .bones import HIGH, is_rigid
from .evidence import Evidence

_MOST_LINKS = 6  # in one segment of a limb
_SHORTEST_SEGMENT = 0.025  # of the body's height
_MOST_IMBALANCE = 4  # the ratio of a limb's two segments
_IMBALANCE_COST = 0.4  # for the square of that ratio's logarithm
# A bone that is passed over, but lies off the line:
_STRAIGHT = 0.015  # of the segment's length; this far off, it is surely a joint
_BEND_COST, _BEND_COST_PER_LENGTH = 0.3, 1.5
_PASSING_COST = 0.01
_EVEN = 0.1  # segment lengths from an even division
_HALF_COST = 0.25
_UNEVEN_COST = 0.8  # for each segment length by which it is from an even division
_GRAFT_COST, _SKINLESS_GRAFT_COST = 0.05, 0.3  # with no skin to tell, a loose bone may well be a control
_BARE_COST = 0.6  # for a segment that carries no skin; half of it for the hand or the foot
_SKINNED_JOINT_BONUS = 0.03  # decides between bones in one place
_NAME_BONUS = 0.2
_ILL_NAMED_COSTS = {"helper": 0.15, "digit": 0.3, "accessory": 0.4, "control": 0.5}
_HALF_NAME_COST = 0.15
_OTHER_LIMB_COST = 0.25  # for a bone of a leg that is named as an arm's, or the reverse
_GIVEN_BONUS = 10.0  # for a bone that the artist has chosen
_MOST_CANDIDATES = 120
_ASYMMETRY_COST = 2.0  # for the logarithm of the ratio between the two sides' segments
_MOST_ASYMMETRY = 0.6
_DOUBT = 0.12  # a reading that costs less than this more than the best leaves it in doubt
_SAME_PLACE = 0.05  # of a limb's length


class Segments(NamedTuple):
    """The lines to each bone from its parent, its grandparent and so on. Arrays are (bones, `_MOST_LINKS`)."""

    starts: Array
    lengths: Array
    costs: Array  # infinite where there is no such segment
    is_straight: Array  # whether the bones that it passes over divide it evenly, on its line, as twist bones do


@dataclass(frozen=True, eq=False)
class Limbs:
    """Candidates, with a row for each."""

    joints: Array  # (limbs, 3): the bones at its root, its middle and its end
    segments: Array  # (limbs, 2): their lengths
    costs: Array

    @property
    def lengths(self) -> Array:
        return self.segments.sum(axis=1)

    def where(self, rows: Array) -> "Limbs":
        return Limbs(self.joints[rows], self.segments[rows], self.costs[rows])

    def costing(self, more: Array) -> "Limbs":
        return Limbs(self.joints, self.segments, self.costs + more)

    def best_rows(self) -> Array:
        order = np.argsort(self.costs, kind="stable")[:_MOST_CANDIDATES]
        return order[np.isfinite(self.costs[order])]

    def best(self) -> "Limbs":
        return self.where(self.best_rows())


@dataclass(frozen=True)
class Pair:
    """Two limbs, not yet known as left and right."""

    limbs: tuple[list[int], list[int]]
    cost: float  # for each limb
    doubted: tuple[bool, ...]  # for each of the three joints


def candidates(evidence: Evidence, table: Segments, ends: Array) -> Limbs:
    """Return the limbs that end at any of some bones, costed by their shape and their skin."""
    starts, lengths, costs, _ = table
    rows, lower, upper = np.nonzero(np.isfinite(costs[ends][..., None] + costs[starts[ends]]))
    ends = ends[rows]
    middles = starts[ends, lower]
    spans = np.c_[lengths[middles, upper], lengths[ends, lower]]
    total = costs[middles, upper] + costs[ends, lower] + imbalance_cost(spans)
    total += half_cost(table, middles, upper) + half_cost(table, ends, lower) * (upper > 0) / 2
    total += _HALF_COST * _goes_on(evidence, table)[middles, ends]
    if evidence.has_skin:
        total += _BARE_COST / 2 * ~evidence.fleshy[ends] - _SKINNED_JOINT_BONUS * evidence.skinned[ends]
    return Limbs(np.c_[starts[middles, upper], middles, ends], spans, total).where(np.isfinite(total))


def segments(evidence: Evidence) -> Segments:
    parents, positions = np.append(evidence.parents, -1), evidence.positions
    ancestors = [evidence.parents]
    for _ in range(_MOST_LINKS - 1):
        ancestors.append(parents[ancestors[-1]])
    starts = np.stack(ancestors, axis=1)
    lines = positions[:, starts] - positions[:, :, None]
    squares = vec.squared_length(lines)
    lengths = np.median(np.sqrt(squares), axis=0)

    # (poses, bones, passed over, start): how far each ancestor is from the line to each further one.
    products = lines @ lines.swapaxes(-1, -2)
    shares = np.clip(products / (squares[..., None, :] + 1e-30), 0, 1)
    offsets = squares[..., None] - 2 * shares * products + shares**2 * squares[..., None, :]
    furthest = np.sqrt(np.percentile(np.triu(offsets, 1).max(axis=-2), HIGH, axis=0))
    bends = furthest / (lengths + 1e-30)
    costs = _BEND_COST * np.minimum(bends / _STRAIGHT, 1) + _BEND_COST_PER_LENGTH * bends
    costs += _PASSING_COST * np.arange(_MOST_LINKS)
    # Twist bones divide a segment evenly.
    counts = np.arange(1, _MOST_LINKS + 1)
    uneven = np.abs(lengths[:, :, None] / (lengths[:, None] + 1e-30) - counts[:, None] / counts)
    costs += _UNEVEN_COST * np.triu(uneven, 1).max(axis=1)
    grafts = np.cumsum(evidence.is_grafted[np.c_[np.arange(len(starts)), starts[:, :-1]]], axis=1)
    is_straight = (bends < _STRAIGHT / 2) & (np.triu(uneven, 1).max(axis=1) < _EVEN) & (starts >= 0)
    costs += grafts * (_GRAFT_COST if evidence.has_skin else _SKINLESS_GRAFT_COST)
    if evidence.has_skin:
        counts = (evidence.below & evidence.skinned).sum(axis=1)
        costs += _BARE_COST * (counts[starts] == counts[:, None]) - _SKINNED_JOINT_BONUS * evidence.skinned[starts]
    exists = (starts >= 0) & (lengths > _SHORTEST_SEGMENT * evidence.stature) & is_rigid(np.sqrt(squares))
    return Segments(starts, lengths, np.where(exists, costs, np.inf), is_straight)


def half_cost(table: Segments, ends: Array, columns: Array) -> Array:
    """Return the cost of some segments for starting at what looks like a twist bone of a longer one."""
    longer = np.c_[table.is_straight[:, 1:], np.zeros(len(table.starts), bool)]
    return _HALF_COST * longer[ends, columns]


def _goes_on(evidence: Evidence, table: Segments) -> Array:
    """Return (bones, bones): whether a segment between two goes straight on, so that its end is only a twist bone."""
    ends, columns = np.nonzero(table.is_straight[:, 1:] & evidence.fleshy[:, None])
    goes_on = np.zeros_like(evidence.below)
    goes_on[table.starts[ends, columns + 1], evidence.parents[ends]] = True
    return goes_on


def imbalance_cost(spans: Array) -> Array:
    """Return the cost of (limbs, 2) segments for being unequal, as a knee or an elbow is near its limb's middle."""
    logarithms = np.abs(np.log(spans[:, 0] / spans[:, 1]))
    return np.where(logarithms < np.log(_MOST_IMBALANCE), _IMBALANCE_COST * logarithms**2, np.inf)


def naming_cost(evidence: Evidence, joints: Array, roles: tuple[str, ...], given: Mapping[str, int]) -> Array:
    """Return the cost of (limbs, roles) bones by their names, and by what the artist has chosen for those roles."""
    named, costs = evidence.named, np.zeros(len(joints))
    ill_named = sum(cost * named[kind] for kind, cost in _ILL_NAMED_COSTS.items())
    other_limb, limb = ("arm", "leg") if roles[0] in LEG_ROLES else ("leg", "arm")
    ill_named += _OTHER_LIMB_COST * (named[other_limb] & ~named[limb])
    # The second half of a segment is often named as the first is, with a number added.
    names = evidence.skeleton.names
    halves = [
        parent >= 0 and name.startswith(names[parent]) for name, parent in zip(names, evidence.parents, strict=True)
    ]
    ill_named += _HALF_NAME_COST * np.array(halves)
    for role, bones in zip(roles, joints.T, strict=False):
        chosen = [given.get(f"{role}_{side}", -1) for side in SIDES]
        costs += (ill_named - _NAME_BONUS * named[role])[bones] - _GIVEN_BONUS * np.isin(bones, chosen)
    return costs


def best_pair(evidence: Evidence, limbs: Limbs, pair_costs: Array) -> Pair | None:
    """Return the two separate limbs that cost least, and are most alike. `pair_costs` is (limbs, limbs)."""
    roots, logarithms = limbs.joints[:, 0], np.log(limbs.segments)
    costs = limbs.costs[:, None] + limbs.costs + pair_costs
    asymmetry = np.abs(logarithms[:, None] - logarithms).sum(axis=2)
    costs += np.where(asymmetry < _MOST_ASYMMETRY, _ASYMMETRY_COST * asymmetry, np.inf)
    related = evidence.below[np.ix_(roots, roots)]
    costs = np.where(related | related.T, np.inf, costs / 2)
    if not np.isfinite(costs).any():
        return None
    one, other = np.unravel_index(costs.argmin(), costs.shape)
    places = evidence.positions[0, limbs.joints]
    rivals = places[(costs < costs[one, other] + _DOUBT).any(axis=1)]
    away = np.minimum(vec.length(rivals - places[one]), vec.length(rivals - places[other])).max(axis=0)
    doubted = tuple((away > _SAME_PLACE * limbs.lengths[one]).tolist())
    return Pair((limbs.joints[one].tolist(), limbs.joints[other].tolist()), float(costs[one, other]), doubted)
