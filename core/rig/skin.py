"""The vertices of a character's meshes, and the bones that carry them."""

from dataclasses import dataclass

from ..math.vectors import Array

LEAST_WEIGHT = 1e-3  # on a bone that stays behind; less does not show over a path of some metres


@dataclass(frozen=True, eq=False)
class Skin:
    """Some of the vertices, at rest. A rigid part that is parented to a bone has all its weight on that bone."""

    points: Array  # (points, 3)
    weights: Array  # (points, bones); each row sums to one
