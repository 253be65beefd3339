"""Finds the parts of a biped from its shape, its skin, its motion and its bones' names together."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ..errors import Refusal
from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.vectors import Array, rotate_z
from .body import LEFT, RIGHT, UP, Arm, BodyPlan, Leg, heading
from .finding import arms, feet, hierarchy, legs, limbs, trunk
from .finding.evidence import HIGH, Evidence, descendants
from .finding.hierarchy import Parts
from .reparenting import reparented
from .roles import ARM_ROLES, LEG_ROLES, SIDES
from .skeleton import Motion, Skeleton, sampled
from .skin import Skin
from .standing import righting, stood_up, trunk_of
from .symmetry import find_twins

_TWIN_TOLERANCE = 0.1  # leg lengths; see `find_twins`
_MOST_POSES = 32  # more tell little more of which bone is which
_UPRIGHT_COSINE = 0.6  # of the angle from vertical of the line from the hips to the shoulders, and to the head
_LYING_COSINE = 0.85  # between the legs and the trunk of a body that lies down; an animal's are square to each other
_SHORTEST_SEGMENT = 0.005  # of the body's height, for a limb that is mapped by hand
_FEWEST_TRUNK_BONES = 4
_NOT_UPRIGHT = "its body is never upright on two legs, as a person's is"


@dataclass(frozen=True, eq=False)
class Figure:
    """A body plan, and the skeleton whose bones it numbers: see `finding/hierarchy.py`."""

    skeleton: Skeleton
    body: BodyPlan


def find_figure(poses: Motion, chosen: Mapping[str, str] | None = None, skin: Skin | None = None) -> Figure:
    """Return the biped in some poses that have z up.

    `chosen` gives bones' names for any of the roles; the rest are found. `skin` is in the first pose.
    """
    given = _bones_by_role(poses.skeleton, chosen or {})
    evidence = Evidence(poses if poses.frames <= _MOST_POSES else sampled([poses], _MOST_POSES), skin)
    parts, unsure = _find_parts(evidence, given)
    return _figure(evidence, poses, parts, frozenset(unsure - set(given)))


def find_body(poses: Motion, chosen: Mapping[str, str] | None = None) -> BodyPlan:
    """Return the body plan of a skeleton that has the hierarchy of a `Figure` already."""
    figure = find_figure(poses, chosen)
    if figure.skeleton is not poses.skeleton:
        raise Refusal("its bones do not hang from each other as a body's do")
    return figure.body


def require_upright(poses: Motion, figure: Figure) -> None:
    """Refuse a figure that is not upright in some good share of the poses."""
    poses, body = reparented(poses, figure.skeleton), figure.body
    hips = poses.positions([leg.thigh for leg in body.legs])
    lines = [trunk_of(poses, body)]
    if body.arms:
        shoulders = poses.positions([arm.upper for arm in body.arms])
        lines.append(vec.unit(shoulders.mean(axis=1) - hips.mean(axis=1)))
    elif rest := _upper_body(figure):
        lines.append(vec.unit(poses.positions(rest).mean(axis=1) - hips.mean(axis=1)))
    if min(np.percentile(line[:, 2], HIGH) for line in lines) < _UPRIGHT_COSINE:
        raise Refusal(_NOT_UPRIGHT)


def _upper_body(figure: Figure) -> list[int]:
    """Return the bones that hang from the hips other than by a leg, unless they are too few to be a trunk."""
    below = descendants(figure.skeleton.parents)
    above_legs = below[:, [leg.thigh for leg in figure.body.legs]].any(axis=1)
    in_legs = below[[leg.thigh for leg in figure.body.legs]].any(axis=0)
    bones = np.flatnonzero(below[figure.body.hips] & ~in_legs & ~above_legs)
    return bones.tolist() if len(bones) >= _FEWEST_TRUNK_BONES else []


def find_standing_figure(
    skeleton: Skeleton, chosen: Mapping[str, str] | None = None, skin: Skin | None = None
) -> Figure:
    """Return the biped in a rest pose, which may lie any way up, sit or crouch. The figure's own rest pose stands."""
    chosen = chosen or {}
    _bones_by_role(skeleton, chosen)

    def found_with(rotation: Array) -> Figure:
        turned = skeleton.rest.transformed(rotation).skeleton
        figure = find_figure(turned.rest, chosen, skin and replace(skin, points=quat.rotate(rotation, skin.points)))
        return replace(figure, skeleton=figure.skeleton.rest.transformed(quat.inverse(rotation)).skeleton)

    has_legs_chosen = all(f"thigh_{side}" in chosen for side in SIDES)
    try:
        figure = find_figure(skeleton.rest, chosen, skin)
        require_upright(skeleton.rest, figure)
    except legs.ManyLegs:
        raise
    except Refusal:
        lying = []
        for up in (*np.eye(3)[[1, 0]], *-np.eye(3)[[1, 0, 2]]):
            with suppress(Refusal):
                lying.append(found_with(quat.between(up, UP)))
        lying = [each for each in lying if _straightness(each) > _LYING_COSINE]
        if lying:
            best = max(lying, key=lambda each: (len(each.body.bones) - len(each.body.unsure), _straightness(each)))
            rotation = righting(best.skeleton.rest, best.body)
            figure = found_with(rotation)
            if _straightness(figure) <= _LYING_COSINE:
                raise
        elif has_legs_chosen:
            figure = find_figure(skeleton.rest, chosen, skin)
        else:
            raise
    return replace(figure, skeleton=stood_up(figure.skeleton, figure.body))


def _straightness(figure: Figure) -> float:
    """Return the cosine between a figure's legs and its trunk at rest, or zero if it lacks a person's upper body."""
    pose, body = figure.skeleton.rest, figure.body
    if not body.arms or len({body.hips, body.chest, body.head}) < 3:
        return 0.0
    along = np.sum([pose.world(leg.thigh)[0] - pose.world(leg.ankle)[0] for leg in body.legs], axis=0)
    return float(vec.dot(vec.unit(along), trunk_of(pose, body))[0])


def _bones_by_role(skeleton: Skeleton, chosen: Mapping[str, str]) -> dict[str, int]:
    for role, name in chosen.items():
        if name not in skeleton.names:
            raise Refusal(f"the mapping's {role.replace('_', ' ')} is '{name}', which is not one of its bones")
    return {role: skeleton.names.index(name) for role, name in chosen.items()}


def _find_parts(evidence: Evidence, given: dict[str, int]) -> tuple[Parts, set[str]]:
    """Return the body's bones, and the roles that are in doubt."""
    table = limbs.segments(evidence)
    leg_bones, unsure = _find_legs(evidence, table, given)
    thighs = [leg[0] for leg in leg_bones]
    forward = legs.facing(evidence, *leg_bones)
    from_hips = evidence.positions - evidence.positions[:, thighs].mean(axis=1, keepdims=True)
    shape = np.median(rotate_z(from_hips, -np.arctan2(forward[:, 1], forward[:, 0])[:, None]), axis=0)
    size = max(vec.length(np.diff(shape[leg_bones[0]], axis=0)).sum(), np.median(evidence.heights[:, thighs]))

    pair = arms.find_arms(evidence, table, shape, leg_bones, given)
    arm_bones = _merged(ARM_ROLES[1:], given, pair.limbs if pair else None)
    unsure |= _doubted(ARM_ROLES[1:], pair.doubted if pair else (True,) * 3)
    for side, leg in zip(SIDES, leg_bones, strict=True):
        leg.append(given.get(f"toe_{side}", legs.find_toe(evidence, leg, forward)))
    uppers = [arm[0] for arm in arm_bones]
    for side, arm, other in zip(SIDES, arm_bones, uppers[::-1], strict=False):
        arm.insert(0, given.get(f"collar_{side}", trunk.find_collar(evidence, arm[0], other, shape)))

    midline = trunk.on_midline(evidence, shape, thighs + uppers, [arm[0] for arm in arm_bones if arm[0] is not None])
    chest = given.get("chest", trunk.find_chest(evidence, shape, uppers, midline, size) if uppers else None)
    hips = given.get(
        "hips", trunk.find_hips(evidence, shape, thighs, given.get("head") if chest is None else chest, size)
    )
    if hips is None:
        hips = trunk.find_hips(evidence, shape, thighs, trunk.highest(shape, midline), size)
    if hips is None:
        raise Refusal("its skeleton has no bone for its hips")
    if chest is None or (evidence.below[chest, hips] and "chest" not in given):
        chest = hips
    head, is_clear = trunk.find_head(evidence, shape, chest, uppers, midline)
    parts = Parts(hips, chest, given.get("head", head), leg_bones, arm_bones)
    _require_consistent(evidence, parts)
    return parts, unsure | (set() if is_clear else {"head"})


def _find_legs(evidence: Evidence, table: limbs.Segments, given: dict[str, int]) -> tuple[list[list], set[str]]:
    """Return the thigh, the shin and the foot of the left leg and of the right, and the roles that are in doubt."""
    if mapped := _merged(LEG_ROLES[:3], given, None):
        return mapped, set()
    pair = legs.find_legs(evidence, table, given)
    *found, are_sides_clear = legs.sides(evidence, pair)
    return _merged(LEG_ROLES[:3], given, found), _doubted(
        LEG_ROLES[:3], pair.doubted if are_sides_clear else (True,) * 3
    )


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


def _require_consistent(evidence: Evidence, parts: Parts) -> None:
    """Refuse a mapping that contradicts itself. A bone may hang from a root, but not from another limb."""
    names = evidence.skeleton.names
    own = descendants(evidence.skeleton.parents)
    chains = [[bone for bone in limb if bone is not None] for limb in parts.legs]
    chains += [[bone for bone in (arm[:3] if arm[2] == arm[3] else arm) if bone is not None] for arm in parts.arms]
    trunk_bones = [parts.hips, parts.chest, parts.head]
    for chain in chains:
        others = [bone for other in chains if other is not chain for bone in other]
        for upper, lower in pairwise(chain):
            is_elsewhere = not own[upper, lower] and own[others, lower].any()
            if own[lower, upper] or lower in others or is_elsewhere:
                raise Refusal(f"in its mapping, '{names[lower]}' does not hang from '{names[upper]}'")
    for chain in chains:
        others = [bone for other in chains if other is not chain for bone in other]
        if twice := set(chain) & {*trunk_bones, *others}:
            raise Refusal(f"in its mapping, '{names[twice.pop()]}' is two parts of the body at once")
    for limb in (*(leg[:3] for leg in parts.legs), *(arm[1:] for arm in parts.arms)):
        for upper, lower in pairwise(limb):
            if upper != lower and evidence.distance(upper, lower) < _SHORTEST_SEGMENT * evidence.stature:
                raise Refusal(f"in its mapping, '{names[lower]}' starts where '{names[upper]}' does")


def _figure(evidence: Evidence, poses: Motion, parts: Parts, unsure: frozenset[str]) -> Figure:
    """Return the figure of some parts, on the hierarchy that they make."""
    source = evidence.skeleton
    handless = [arm for arm in parts.arms if arm[2] == arm[3]]
    parts = replace(parts, arms=[[*arm[:3], None] if arm in handless else arm for arm in parts.arms])
    skeleton = hierarchy.rehung(source, hierarchy.anatomical_parents(evidence, parts))
    index = {bone: skeleton.names.index(name) for bone, name in enumerate(source.names)}

    def renumbered(limb: list) -> list:
        return [index.get(bone) for bone in limb]

    found_legs = [Leg(*renumbered(leg), side=side) for leg, side in zip(parts.legs, (LEFT, RIGHT), strict=True)]
    found_arms = []
    for arm, side in zip(parts.arms, (LEFT, RIGHT), strict=False):
        bones = renumbered(arm)
        if arm[3] is None:
            skeleton = hierarchy.with_stand_in(skeleton, bones[2], arms.wrists(evidence)[arm[2]])
            bones[3] = len(skeleton.names) - 1
        found_arms.append(Arm(*bones, side=side))

    poses = poses if skeleton is source else reparented(poses, skeleton)
    positions = poses.positions()
    joints = positions[:, [[leg.thigh, leg.knee, leg.ankle] for leg in found_legs]]
    leg_lengths = vec.length(np.diff(joints, axis=2)).sum(axis=2).mean(axis=1)
    leg_length = float(f"{np.median(leg_lengths):.6g}")  # rounded, so as not to depend on which poses were sampled

    hips, chest, head = renumbered([parts.hips, parts.chest, parts.head])
    shape = np.median(rotate_z(positions - positions[:, [hips]], -heading(poses, found_legs)[:, None]), axis=0)
    known = [(bone, bone) for bone in skeleton.chain(head)]
    for left, right in (found_legs, found_arms) if found_arms else (found_legs,):
        known += [pair for pair in zip(left.bones, right.bones, strict=True) if None not in pair]
    twins = find_twins(skeleton, shape, _TWIN_TOLERANCE * leg_length, known)

    facing = heading(skeleton.rest, found_legs)[0]
    for place, (_, knee, *_) in enumerate(parts.legs):
        points = evidence.points_of(evidence.below[knee] | evidence.below[parts.legs[place][2]])
        found_legs[place] = feet.with_ball(
            skeleton, found_legs[place], facing, leg_length, points[: len(points) * evidence.has_skin]
        )
    body = BodyPlan(hips, tuple(found_legs), tuple(found_arms), chest, head, twins, leg_length, unsure=unsure)
    return Figure(skeleton, body)
