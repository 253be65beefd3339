"""Finds a file's up axis and unit, and stands its motions upright at real size."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..errors import Refusal
from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.vectors import Array
from ..rig.anatomy import MOST_POSES, Figure, find_upright_figure
from ..rig.body import ADULT_LEG, UP, BodyPlan
from ..rig.finding.legs import ManyLegs
from ..rig.reparenting import reparented
from ..rig.skeleton import Motion, Skeleton, sampled
from ..rig.standing import stands

_UNITS = {1.0: "metres", 0.01: "centimetres", 0.0254: "inches", 0.001: "millimetres"}
_SHORTEST_LEG, _LONGEST_LEG = 0.55, 1.15  # m; a body whose legs are outside this in every unit is scaled to an adult
_RIGID_TOLERANCE = 0.2  # of its length; a link that varies by more is root motion, and not a bone
_UP_AXIS_PRIOR = (0.4, 1, 1)  # for x, y and z; files seldom have x up

_Finder = Callable[[Motion], Figure]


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
    figure: Figure | None = None  # as it was found, in the file's unit


def upright(
    motions: Sequence[Motion],
    overrides: Overrides = Overrides(),
    z_up: bool = False,
    roles: Mapping[str, str] | None = None,
    like: Figure | None = None,
) -> list[Upright]:
    """Return the motions of one file with z up and in metres. They share a skeleton, an up axis and a unit.

    They are judged together, because a sprint, a swim or a death by itself misleads as to which way is up and
    which limbs are legs. `z_up` says that an importer has already rotated the file by the axes that it declares.
    `roles` are the bones that the file names for parts of the body. `like` is the figure of an earlier file, which
    saves a search if this one has the same bones.
    """
    find = partial(find_upright_figure, chosen=roles, like=None if roles else like)
    up, figure = _up_axis_and_figure(motions, overrides.up, z_up, find)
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
        results.append(Upright(conformed, body, f"{unit_name}, {up} up, {rate:.4g} fps", figure))
    return results


def _up_axis_and_figure(
    motions: Sequence[Motion], given_up: str | None, z_up: bool, find: _Finder
) -> tuple[str, Figure]:
    """Return the first likely up axis about which the motions show an upright biped, and that biped."""
    skeleton, poses = motions[0].skeleton, sampled(motions, MOST_POSES)
    ups = [given_up] if given_up else _likely_up_axes(poses)
    if z_up and ups[0] == "Z":
        with suppress(Refusal):  # the usual case, which needs no look at the rest pose
            return "Z", find(poses)
    if z_up and given_up in (None, "Z") and _rests_standing(skeleton, find):
        attempts = [("Z", poses), ("Z", skeleton.rest)]
    else:
        attempts = [(up, poses) for up in ups]
    refusals = []
    for up, evidence in attempts:
        try:
            return up, find(evidence.transformed(_to_z_up(up)))
        except Refusal as cause:
            refusals.append(cause)
            # A body that stands on all fours the likeliest way up is an animal's, unless its rest pose stands.
            if isinstance(cause, ManyLegs) and len(refusals) == 1 and attempts[-1][0] != up:
                break
    raise refusals[0]


def _to_z_up(up: str) -> Array:
    sign = -1 if up.startswith("-") else 1
    return quat.between(sign * np.eye(3)["XYZ".index(up[-1])], UP)


def _likely_unit(leg_length: float) -> float:
    plausible = (unit for unit in _UNITS if _SHORTEST_LEG < unit * leg_length < _LONGEST_LEG)
    return next(plausible, ADULT_LEG / leg_length)


def _rests_standing(skeleton: Skeleton, find: _Finder) -> bool:
    try:
        figure = find(skeleton.rest)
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
