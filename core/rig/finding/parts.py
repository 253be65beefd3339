"""Settles which bone has each role, from what is found and what the artist has mapped by hand."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ...errors import Refusal
from ...math import vectors as vec
from ...math.vectors import rotate_z
from ..roles import ARM_ROLES, LEG_ROLES, SIDES
from ..skeleton import Skeleton
from . import arms, legs, limbs, trunk
from .bones import descendants
from .evidence import Evidence

_SHORTEST_SEGMENT = 0.005  # of the body's height, for a limb that is mapped by hand
_ALL_DOUBTED = (True, True, True)


@dataclass(frozen=True)
class Parts:
    """A body's bones. Each limb, left then right, has them in the order of its roles, with None for any it lacks."""

    hips: int
    chest: int
    head: int
    legs: list[list]
    arms: list[list]
    unsure: frozenset[str]
    cost: float  # of the limbs; see `limbs.py`


def bones_by_role(skeleton: Skeleton, chosen: Mapping[str, str]) -> dict[str, int]:
    for role, name in chosen.items():
        if name not in skeleton.names:
            raise Refusal(f"the mapping's {role.replace('_', ' ')} is '{name}', which is not one of its bones")
    return {role: skeleton.names.index(name) for role, name in chosen.items()}


def find_parts(evidence: Evidence, given: dict[str, int]) -> Parts:
    table = limbs.segments(evidence)
    leg_bones, unsure, cost = _find_legs(evidence, table, given)
    thighs = [leg[0] for leg in leg_bones]
    forward = legs.facing(evidence, *leg_bones)
    from_hips = evidence.positions - evidence.positions[:, thighs].mean(axis=1, keepdims=True)
    shape = np.median(rotate_z(from_hips, -np.arctan2(forward[:, 1], forward[:, 0])[:, None]), axis=0)
    size = max(vec.length(np.diff(shape[leg_bones[0]], axis=0)).sum(), np.median(evidence.heights[:, thighs]))

    pair = arms.find_arms(evidence, table, shape, leg_bones, given)
    arm_bones = _merged(ARM_ROLES[1:], given, pair.limbs if pair else None)
    if not arm_bones and any(role.startswith(ARM_ROLES) for role in given):
        raise Refusal("its mapping has only part of the arms, and the rest were not found")
    unsure |= _doubted(ARM_ROLES[1:], pair.doubted if pair else _ALL_DOUBTED)
    cost += pair.cost if pair else 0
    for side, leg in zip(SIDES, leg_bones, strict=True):
        leg.append(given.get(f"toe_{side}", legs.find_toe(evidence, leg, forward)))
    uppers = [arm[0] for arm in arm_bones]
    for side, arm, other in zip(SIDES, arm_bones, uppers[::-1], strict=False):
        collar = trunk.find_collar(evidence, arm[0], other, shape)
        arm.insert(0, given.get(f"collar_{side}", None if collar in given.values() else collar))
        arm[3] = None if arm[3] == arm[2] else arm[3]

    midline = trunk.on_midline(evidence, shape, thighs + uppers, [arm[0] for arm in arm_bones if arm[0] is not None])
    chest = given.get("chest", trunk.find_chest(evidence, shape, uppers, midline, size) if uppers else None)
    top = given.get("head", trunk.highest(evidence, shape, midline)) if chest is None else chest
    hips = given.get("hips", trunk.find_hips(evidence, shape, thighs, top, size))
    if hips is None:
        raise Refusal("its skeleton has no bone for its hips")
    if chest is None or (evidence.below[chest, hips] and "chest" not in given):
        chest = hips
    head, is_clear = trunk.find_head(evidence, shape, chest, uppers, midline)
    unsure |= set() if is_clear else {"head"}
    parts = Parts(hips, chest, given.get("head", head), leg_bones, arm_bones, frozenset(unsure - set(given)), cost)
    if cause := _contradiction(evidence, parts):
        raise Refusal(f"in its mapping, {cause}" if given else "its limbs cannot be told apart")
    return parts


def _find_legs(evidence: Evidence, table: limbs.Segments, given: dict[str, int]) -> tuple[list[list], set[str], float]:
    """Return the thigh, the shin and the foot of the left leg and the right, the roles in doubt, and the cost."""
    if mapped := _merged(LEG_ROLES[:3], given, None):
        return mapped, set(), 0.0
    pair = legs.find_legs(evidence, table, given)
    *found, are_sides_clear = legs.sides(evidence, pair)
    unsure = _doubted(LEG_ROLES[:3], pair.doubted if are_sides_clear else _ALL_DOUBTED)
    return _merged(LEG_ROLES[:3], given, found), unsure, pair.cost


def _doubted(roles: tuple[str, ...], doubted: tuple[bool, ...]) -> set[str]:
    return {f"{role}_{side}" for role, is_doubted in zip(roles, doubted, strict=True) if is_doubted for side in SIDES}


def _merged(roles: tuple[str, ...], given: dict[str, int], found: Sequence[list[int]] | None) -> list[list]:
    """Return the left limb and the right, or neither if one is incomplete. Given bones override those found."""
    mapped = [[given.get(f"{role}_{side}") for role in roles] for side in SIDES]
    if not found:
        if roles[-1] == "hand":
            mapped = [[upper, elbow, elbow if hand is None else hand] for upper, elbow, hand in mapped]
        return mapped if all(None not in limb for limb in mapped) else []
    if mapped[0][0] == found[1][0] or mapped[1][0] == found[0][0]:
        found = found[::-1]
    return [
        [bone if mine is None else mine for mine, bone in zip(own, limb, strict=True)]
        for own, limb in zip(mapped, found, strict=True)
    ]


def _contradiction(evidence: Evidence, parts: Parts) -> str:
    """Return what makes some parts no body, if anything. A bone may hang from a root, but not from another limb."""
    names, below = evidence.skeleton.names, descendants(evidence.skeleton.parents)
    chains = [[bone for bone in limb if bone is not None] for limb in (*parts.legs, *parts.arms)]
    for chain in chains:
        others = [bone for other in chains if other is not chain for bone in other]
        for upper, lower in pairwise(chain):
            if below[lower, upper] or (not below[upper, lower] and below[others, lower].any()):
                return f"'{names[lower]}' does not hang from '{names[upper]}'"
    in_limbs = [bone for chain in chains for bone in chain]
    for bone in in_limbs:
        if in_limbs.count(bone) > 1 or bone in (parts.hips, parts.chest, parts.head):
            return f"'{names[bone]}' is two parts of the body at once"
    for bone in (parts.hips, parts.chest, parts.head):
        if holder := next((names[each] for each in in_limbs if below[each, bone]), None):
            return f"'{names[bone]}' is part of the trunk, but hangs from the limb '{holder}'"
    if parts.head == parts.hips != parts.chest:
        return f"'{names[parts.head]}' is two parts of the body at once"
    for limb in (*(leg[:3] for leg in parts.legs), *(arm[1:] for arm in parts.arms)):
        for upper, lower in pairwise(bone for bone in limb if bone is not None):
            if evidence.distance(upper, lower) < _SHORTEST_SEGMENT * evidence.stature:
                return f"'{names[lower]}' starts where '{names[upper]}' does"
    return ""
