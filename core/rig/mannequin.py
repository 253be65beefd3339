"""A simple adult figure, facing +x, for the procedural starter clips and the demo."""

import numpy as np

from ..math import quaternions as quat
from ..math.vectors import Array
from .body import LEFT, RIGHT, Leg
from .skeleton import Skeleton
from .symmetry import REFLECT

# Name, parent, place at rest, and the half depth and half width of the flesh at each end of the bone.
_MIDLINE = [
    ("root", "", (0, 0, 0), ()),
    ("hips", "root", (0, 0, 0.98), (0.105, 0.15, 0.09, 0.125)),
    ("spine", "hips", (0, 0, 1.08), (0.085, 0.115, 0.095, 0.13)),
    ("chest", "spine", (0, 0, 1.24), (0.105, 0.14, 0.09, 0.165)),
    ("neck", "chest", (0, 0, 1.5), (0.045, 0.045, 0.04, 0.04)),
    ("head", "neck", (0.01, 0, 1.57), (0.085, 0.07, 0.1, 0.082)),
]
_LEFT = [
    ("upper_arm", "chest", (0, 0.195, 1.44), (0.052, 0.05, 0.038, 0.038)),
    ("forearm", "upper_arm", (0, 0.225, 1.15), (0.04, 0.04, 0.027, 0.025)),
    ("hand", "forearm", (0, 0.24, 0.89), (0.034, 0.02, 0.04, 0.016)),
    ("thigh", "hips", (0, 0.09, 0.94), (0.082, 0.078, 0.054, 0.052)),
    ("shin", "thigh", (0.025, 0.09, 0.51), (0.056, 0.054, 0.034, 0.032)),
    ("foot", "shin", (0, 0.09, 0.075), (0.048, 0.04, 0.022, 0.045)),
    ("toe", "foot", (0.135, 0.09, 0.022), (0.022, 0.045, 0.02, 0.04)),
]
_TIPS = {"root": (0.25, 0, 0), "head": (0, 0, 0.22), "hand": (0, 0, -0.16), "toe": (0.07, 0, 0)}
# A nose and thumbs show which way the head and the hands are turned. Ends from the bone's head, then flesh.
FEATURES = {
    "head": ((0.08, 0, 0.125), (0.1, 0, 0.09), (0.012, 0.008, 0.014, 0.014)),
    "hand": ((0.015, 0, -0.03), (0.062, 0, -0.095), (0.019, 0.016, 0.012, 0.011)),
}

HEEL = np.array([-0.04, 0.0, -0.075])  # from the ankle


def _bones() -> list[tuple[str, str, Array, tuple[float, ...]]]:
    bones = [(name, parent, np.array(place), flesh) for name, parent, place, flesh in _MIDLINE]
    central = [name for name, *_ in _MIDLINE]
    for side, flip in ((".L", 1), (".R", REFLECT)):
        for name, parent, place, flesh in _LEFT:
            bones.append((name + side, parent if parent in central else parent + side, np.array(place) * flip, flesh))
    return bones


def flesh() -> dict[str, tuple[float, ...]]:
    return {name: sizes for name, _, _, sizes in _bones() if sizes}


def skeleton() -> Skeleton:
    names, parent_names, places, _ = zip(*_bones(), strict=True)
    parents = tuple(names.index(parent) if parent else -1 for parent in parent_names)
    heads = np.array([*places, (0, 0, 0)])
    tips = np.array([_TIPS.get(name.partition(".")[0], (0, 0, 0)) for name in names], float)
    return Skeleton(names, parents, heads[:-1] - heads[list(parents)], np.tile(quat.IDENTITY, (len(names), 1)), tips)


def legs(figure: Skeleton) -> list[Leg]:
    bones = ([figure.names.index(part + side) for part in ("thigh", "shin", "foot", "toe")] for side in (".L", ".R"))
    return [
        Leg(thigh, shin, foot, toe, side) for (thigh, shin, foot, toe), side in zip(bones, (LEFT, RIGHT), strict=True)
    ]
