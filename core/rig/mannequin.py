"""A simple adult figure, facing +x, for the procedural starter clips and the demo. Lengths are in metres."""

from typing import NamedTuple

import numpy as np

from ..math import quaternions as quat
from .body import LEFT, RIGHT, Leg
from .roles import LEG_ROLES
from .skeleton import Skeleton

SUFFIXES = {LEFT: ".L", RIGHT: ".R"}  # of bones' names, by side
HEEL = np.array([-0.04, 0.0, -0.075])  # from the ankle

_Point = tuple[float, float, float]
_Flesh = tuple[float, ...]  # a capsule's half depth and half width at its start, then at its end


class _Bone(NamedTuple):
    name: str
    parent: str
    position: _Point  # at rest, in the world
    flesh: _Flesh = ()
    tip: _Point = (0, 0, 0)  # from its position, for a bone that does not end at a child


class Feature(NamedTuple):
    """A small capsule on a bone, with its ends measured from the bone's position."""

    start: _Point
    end: _Point
    flesh: _Flesh


_MIDLINE = (
    _Bone("root", "", (0, 0, 0), tip=(0.25, 0, 0)),
    _Bone("hips", "root", (0, 0, 0.98), (0.105, 0.15, 0.09, 0.125)),
    _Bone("spine", "hips", (0, 0, 1.08), (0.085, 0.115, 0.095, 0.13)),
    _Bone("chest", "spine", (0, 0, 1.24), (0.105, 0.14, 0.09, 0.165)),
    _Bone("neck", "chest", (0, 0, 1.5), (0.045, 0.045, 0.04, 0.04)),
    _Bone("head", "neck", (0.01, 0, 1.57), (0.085, 0.07, 0.1, 0.082), tip=(0, 0, 0.22)),
)
_LEFT_SIDE = (
    _Bone("upper_arm", "chest", (0, 0.195, 1.44), (0.052, 0.05, 0.038, 0.038)),
    _Bone("forearm", "upper_arm", (0, 0.225, 1.15), (0.04, 0.04, 0.027, 0.025)),
    _Bone("hand", "forearm", (0, 0.24, 0.89), (0.034, 0.02, 0.04, 0.016), tip=(0, 0, -0.16)),
    _Bone("thigh", "hips", (0, 0.09, 0.94), (0.082, 0.078, 0.054, 0.052)),
    _Bone("shin", "thigh", (0.025, 0.09, 0.51), (0.056, 0.054, 0.034, 0.032)),
    _Bone("foot", "shin", (0, 0.09, 0.075), (0.048, 0.04, 0.022, 0.045)),
    _Bone("toe", "foot", (0.135, 0.09, 0.022), (0.022, 0.045, 0.02, 0.04), tip=(0.07, 0, 0)),
)
# A nose and thumbs show which way the head and the hands face.
FEATURES = {
    "head": Feature((0.08, 0, 0.125), (0.1, 0, 0.09), (0.012, 0.008, 0.014, 0.014)),
    "hand": Feature((0.015, 0, -0.03), (0.062, 0, -0.095), (0.019, 0.016, 0.012, 0.011)),
}


def _bones() -> list[_Bone]:
    bones = list(_MIDLINE)
    midline = {bone.name for bone in _MIDLINE}
    for side, suffix in SUFFIXES.items():
        for bone in _LEFT_SIDE:
            x, y, z = bone.position
            parent = bone.parent if bone.parent in midline else bone.parent + suffix
            bones.append(bone._replace(name=bone.name + suffix, parent=parent, position=(x, side * y, z)))
    return bones


def flesh() -> dict[str, _Flesh]:
    """Return the size of the capsule around each bone that has one."""
    return {bone.name: bone.flesh for bone in _bones() if bone.flesh}


def skeleton() -> Skeleton:
    bones = _bones()
    names = tuple(bone.name for bone in bones)
    parents = tuple(names.index(bone.parent) if bone.parent else -1 for bone in bones)
    positions = np.array([bone.position for bone in bones])
    parent_positions = np.vstack([positions, np.zeros(3)])[list(parents)]
    tips = np.array([bone.tip for bone in bones], float)
    return Skeleton(names, parents, positions - parent_positions, np.tile(quat.IDENTITY, (len(bones), 1)), tips)


def legs(figure: Skeleton) -> list[Leg]:
    """Return the left leg and the right, in a skeleton with the mannequin's names."""

    def leg(side: int) -> Leg:
        thigh, shin, foot, toe = (figure.names.index(part + SUFFIXES[side]) for part in LEG_ROLES)
        return Leg(thigh, shin, foot, toe, side)

    return [leg(LEFT), leg(RIGHT)]
