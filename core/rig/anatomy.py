"""Finds the parts of a biped from its shape, its skin, its motion and its bones' names together."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..errors import Refusal
from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.vectors import Array, rotate_z
from .body import LEFT, RIGHT, UP, Arm, BodyPlan, Leg, heading
from .finding import arms, feet, hierarchy
from .finding.bones import HIGH, descendants
from .finding.evidence import Evidence
from .finding.legs import NOT_UPRIGHT, ManyLegs
from .finding.parts import Parts, bones_by_role, find_parts
from .roles import LEG_ROLES, SIDES
from .skeleton import Motion, Skeleton, sampled
from .skin import Skin
from .standing import leans, legs_of, righting, stood_up, trunk_of
from .symmetry import find_twins

MOST_POSES = 32  # more tell little more of which bone is which
_TWIN_TOLERANCE = 0.1  # leg lengths; see `find_twins`
_UPRIGHT_COSINE = 0.6  # of the angle from vertical of the line from the hips to the shoulders, and to the head
_FEWEST_TRUNK_BONES = 4  # for a body with no arms to have a trunk by which to judge that
_LYING_COSINE = 0.85  # between the legs and the trunk of a body that lies down; an animal's are square to each other
_SAME_AXIS_COSINE = 0.9


@dataclass(frozen=True, eq=False)
class Figure:
    """A body plan, and the skeleton whose bones it numbers: see `finding/hierarchy.py`."""

    skeleton: Skeleton
    body: BodyPlan
    is_upright: bool  # in a good share of the poses that it was found from
    source: Skeleton  # as it was given
    parts: Parts  # of the source
    parents: list[int]  # likewise


def find_figure(
    poses: Motion, chosen: Mapping[str, str] | None = None, skin: Skin | None = None, like: Figure | None = None
) -> Figure:
    """Return the biped in some poses that have z up.

    `chosen` gives bones' names for any of the roles; the rest are found. `skin` is in the first pose. The search is
    saved if `like` was found in the same bones, whole and with its legs beyond doubt, as in the files of a library.
    """
    skeleton = poses.skeleton
    evidence = Evidence(poses if poses.frames <= MOST_POSES else sampled([poses], MOST_POSES), skin)
    if like and _is_sure(like) and (like.source.names, like.source.parents) == (skeleton.names, skeleton.parents):
        return _figure(evidence, like.parts, like.parents)
    parts = find_parts(evidence, bones_by_role(skeleton, chosen or {}))
    return _figure(evidence, parts, hierarchy.anatomical_parents(evidence, parts))


def find_upright_figure(
    poses: Motion, chosen: Mapping[str, str] | None = None, skin: Skin | None = None, like: Figure | None = None
) -> Figure:
    """As `find_figure`, but refuse one that is never upright."""
    figure = find_figure(poses, chosen, skin, like)
    if not figure.is_upright:
        raise Refusal(NOT_UPRIGHT)
    return figure


def find_body(poses: Motion, chosen: Mapping[str, str] | None = None) -> BodyPlan:
    """Return the body plan of a skeleton that has the hierarchy of a `Figure` already."""
    figure = find_figure(poses, chosen)
    if figure.skeleton is not poses.skeleton:
        raise Refusal("its bones do not hang from each other as a body's do")
    return figure.body


def find_standing_figure(
    skeleton: Skeleton, chosen: Mapping[str, str] | None = None, skin: Skin | None = None
) -> Figure:
    """Return the biped in a rest pose, which may lie any way up, sit or crouch. The figure's own rest pose stands."""
    chosen, figure, refusal = chosen or {}, None, Refusal(NOT_UPRIGHT)
    try:
        figure = find_figure(skeleton.rest, chosen, skin)
    except ManyLegs:
        raise
    except Refusal as cause:
        refusal = cause
    if not (figure and figure.is_upright and _is_whole(figure)) or leans(figure.skeleton.rest, figure.body):
        # What is found in a body that lies down, if anything, is some fingers or some hair.
        is_usable = figure and (figure.is_upright or all(f"thigh_{side}" in chosen for side in SIDES))
        figure = _lying_figure(skeleton, chosen, skin, figure) or (figure if is_usable else None)
    if not figure:
        raise refusal
    return replace(figure, skeleton=stood_up(figure.skeleton, figure.body))


def _lying_figure(
    skeleton: Skeleton, chosen: Mapping[str, str], skin: Skin | None, guess: Figure | None
) -> Figure | None:
    """Return the whole person that lies straight in a rest pose, if there is one. `guess` was found with z up."""

    def found_with(rotation: Array) -> Figure | None:
        turned = skeleton.rest.transformed(rotation).skeleton
        try:
            found = find_figure(turned.rest, chosen, skin and replace(skin, points=quat.rotate(rotation, skin.points)))
        except ManyLegs:
            raise
        except Refusal:
            return None
        if not _is_whole(found) or _straightness(found) < _LYING_COSINE:
            return None
        return replace(found, skeleton=found.skeleton.rest.transformed(quat.inverse(rotation)).skeleton)

    if guess and _is_whole(guess) and _straightness(guess) < _LYING_COSINE:
        return None  # it stands on its legs, and stoops
    ups = _likely_ups(skeleton) + ([legs_of(guess.skeleton.rest, guess.body)] if guess else [])
    figures = [figure for up in ups if (figure := found_with(quat.between(up, UP)))]
    best = min(figures, key=lambda figure: figure.parts.cost, default=None)
    return best and found_with(righting(best.skeleton.rest, best.body))


def _likely_ups(skeleton: Skeleton) -> list[Array]:
    """Return both ways along the three axes, and along the two lines in which the joints are most spread out."""
    joints = skeleton.rest.positions()[0]
    spreads = np.linalg.svd(joints - joints.mean(axis=0), full_matrices=False)[2][:2]
    lines = [*np.eye(3), *(line for line in spreads if np.abs(line).max() < _SAME_AXIS_COSINE)]
    return [sign * line for line in lines for sign in (1, -1)]


def _is_sure(figure: Figure) -> bool:
    return _is_whole(figure) and not any(role.startswith(LEG_ROLES) for role in figure.body.unsure)


def _is_whole(figure: Figure) -> bool:
    body = figure.body
    return bool(body.arms) and body.chest != body.hips


def _straightness(figure: Figure) -> float:
    """Return the cosine between a figure's legs and its trunk at rest."""
    pose, body = figure.skeleton.rest, figure.body
    return float(legs_of(pose, body) @ trunk_of(pose, body)[0])


def _is_upright(evidence: Evidence, parts: Parts, parents: list[int]) -> bool:
    thighs = [leg[0] for leg in parts.legs]
    tops = [[parts.head]] if parts.head != parts.hips else []
    if parts.arms:
        tops.append([arm[1] for arm in parts.arms])
    else:
        below = descendants(parents)
        others = np.flatnonzero(below[parts.hips] & ~below[thighs].any(axis=0) & ~below[:, thighs].any(axis=1))
        tops += [others.tolist()] if len(others) >= _FEWEST_TRUNK_BONES else []
    hips = evidence.positions[:, thighs].mean(axis=1)
    lines = (vec.unit(evidence.positions[:, bones].mean(axis=1) - hips) for bones in tops)
    return all(np.percentile(line[:, 2], HIGH) >= _UPRIGHT_COSINE for line in lines)


def _figure(evidence: Evidence, parts: Parts, parents: list[int]) -> Figure:
    """Return the figure that some parts make, with these parents for the evidence's bones."""
    source = evidence.skeleton
    skeleton = hierarchy.rehung(source, parents)
    index = {source.names.index(name): bone for bone, name in enumerate(skeleton.names)}
    positions = evidence.positions[:, list(index)]
    legs = [
        Leg(index[thigh], index[knee], index[ankle], index.get(toe), side)
        for (thigh, knee, ankle, toe), side in zip(parts.legs, (LEFT, RIGHT), strict=True)
    ]
    found_arms = []
    for (collar, upper, elbow, hand), side in zip(parts.arms, (LEFT, RIGHT), strict=False):
        if hand is None:
            wrist = arms.wrists(evidence)[elbow]
            skeleton = hierarchy.with_stand_in(skeleton, index[elbow], wrist)
            positions = np.concatenate([positions, evidence.poses.point(elbow, wrist)[:, None]], axis=1)
        own_hand = len(skeleton.names) - 1 if hand is None else index[hand]
        found_arms.append(Arm(index.get(collar), index[upper], index[elbow], own_hand, side))

    joints = positions[:, [[leg.thigh, leg.knee, leg.ankle] for leg in legs]]
    leg_lengths = vec.length(np.diff(joints, axis=2)).sum(axis=2).mean(axis=1)
    leg_length = float(f"{np.median(leg_lengths):.6g}")  # rounded, so as not to depend on which poses were sampled

    hips, chest, head = index[parts.hips], index[parts.chest], index[parts.head]
    left = joints[:, 0, 0] - joints[:, 1, 0]
    shape = np.median(rotate_z(positions - positions[:, [hips]], np.arctan2(left[:, :1], left[:, 1:2])), axis=0)
    known = [(bone, bone) for bone in skeleton.chain(head)]
    for one, other in filter(None, (legs, found_arms)):
        pairs = zip(one.bones, other.bones, strict=True)
        known += [(bone, twin) for bone, twin in pairs if bone is not None and twin is not None]
    twins = find_twins(skeleton, shape, _TWIN_TOLERANCE * leg_length, known)

    for place, (_, knee, ankle, toe) in enumerate(parts.legs):
        if toe is None:
            shoe = evidence.points_of(evidence.below[[knee, ankle]].any(axis=0) & evidence.has_skin)
            legs[place] = feet.with_ball(skeleton, legs[place], heading(skeleton.rest, legs)[0], leg_length, shoe)
    body = BodyPlan(hips, tuple(legs), tuple(found_arms), chest, head, twins, leg_length, unsure=parts.unsure)
    return Figure(skeleton, body, _is_upright(evidence, parts, parents), source, parts, parents)
