"""Finds a file's up axis and unit, and stands its motions upright at real size."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..errors import Refusal
from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.vectors import Array
from ..rig.anatomy import Figure, find_figure, require_upright
from ..rig.body import ADULT_LEG, UP, BodyPlan
from ..rig.finding.legs import ManyLegs
from ..rig.reparenting import reparented
from ..rig.skeleton import Motion, Skeleton, sampled
from ..rig.standing import stands

_UNITS = {1.0: "metres", 0.01: "centimetres", 0.0254: "inches", 0.001: "millimetres"}
_SHORTEST_LEG, _LONGEST_LEG = 0.55, 1.15  # m; a body whose legs are outside this in every unit is scaled to an adult
_SAMPLED_POSES = 60
_RIGID_TOLERANCE = 0.2  # of its length; a link that varies by more is root motion, and not a bone
_UP_AXIS_PRIOR = (0.4, 1, 1)  # for x, y and z; files seldom have x up


@dataclass(frozen=True)
class Overrides:
    """What the artist says of a file, in place of what would be detected."""

    unit: float | None = None  # metres
    up: str | None = None  # such as "Y" or "-Z"
    rate: float | None = None


@dataclass(frozen=True, eq=False)
class Upright:
    motion: Motion  # with z up, in metres
    body: BodyPlan
    found: str  # its file's unit, up axis and frame rate, to show to the user


def upright(
    motions: Sequence[Motion],
    overrides: Overrides = Overrides(),
    z_up: bool = False,
    roles: Mapping[str, str] | None = None,
) -> list[Upright]:
    """Return the motions of one file with z up and in metres. They share a skeleton, an up axis and a unit.

    They are judged together, because a sprint, a swim or a death by itself misleads as to which way is up and
    which limbs are legs. `z_up` says that an importer has already rotated the file by the axes that it declares.
    `roles` are the bones that the file names for parts of the body.
    """
    up, figure = _up_axis_and_figure(motions, overrides.up, z_up, roles)
    body = figure.body
    unit = overrides.unit or _likely_unit(body.leg_length)
    unit_name = _UNITS.get(unit, f"{unit * 100:.3g} cm units")
    body = replace(body, leg_length=body.leg_length * unit)
    skeleton = figure.skeleton.rest.transformed(scale=unit).skeleton
    results = []
    for motion in motions:
        rate = overrides.rate or motion.rate
        conformed = replace(motion, rate=rate).transformed(_to_z_up(up), unit)
        conformed = reparented(conformed, skeleton)
        results.append(Upright(conformed, body, f"{unit_name}, {up} up, {rate:.4g} fps"))
    return results


def _up_axis_and_figure(
    motions: Sequence[Motion], given_up: str | None, z_up: bool, roles: Mapping[str, str] | None
) -> tuple[str, Figure]:
    """Return the first likely up axis about which the motions show an upright biped, and that biped."""
    skeleton, poses = motions[0].skeleton, sampled(motions, _SAMPLED_POSES)
    if z_up and given_up in (None, "Z") and _rests_standing(skeleton, roles):
        attempts = [("Z", poses), ("Z", skeleton.rest)]
    else:
        attempts = [(up, poses) for up in ([given_up] if given_up else _likely_up_axes(poses))]
    refusals = []
    for up, evidence in attempts:
        try:
            return up, _upright_biped(evidence.transformed(_to_z_up(up)), roles)
        except Refusal as cause:
            refusals.append(cause)
            if isinstance(cause, ManyLegs) and len(refusals) == 1 and attempts[-1][0] != up:
                break
    raise refusals[0]


def _to_z_up(up: str) -> Array:
    sign = -1 if up.startswith("-") else 1
    return quat.between(sign * np.eye(3)["XYZ".index(up[-1])], UP)


def _likely_unit(leg_length: float) -> float:
    plausible = (unit for unit in _UNITS if _SHORTEST_LEG < unit * leg_length < _LONGEST_LEG)
    return next(plausible, ADULT_LEG / leg_length)


def _rests_standing(skeleton: Skeleton, roles: Mapping[str, str] | None) -> bool:
    try:
        figure = _upright_biped(skeleton.rest, roles)
    except Refusal:
        return False
    return stands(figure.skeleton, figure.body)


def _likely_up_axes(poses: Motion) -> list[str]:
    """Return up axes to try, likeliest first: a person's long bones lie mostly along the vertical."""
    positions, parents = poses.positions(), np.array(poses.skeleton.parents)
    links = (positions - positions[:, parents])[:, parents >= 0]
    lengths = vec.length(links)
    rigid = np.ptp(lengths, axis=0) <= _RIGID_TOLERANCE * lengths.max(axis=0)
    extents = (np.abs(links) * lengths[..., None])[:, rigid].sum(axis=(0, 1))
    likeliest = "XYZ"[int((extents * _UP_AXIS_PRIOR).argmax())]
    return [likeliest, f"-{likeliest}", *sorted({"Y", "Z"} - {likeliest})]


def _upright_biped(poses: Motion, roles: Mapping[str, str] | None) -> Figure:
    figure = find_figure(poses, roles)
    require_upright(poses, figure)
    return figure
