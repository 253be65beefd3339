"""The vertices of a character's meshes, and the bones that carry them."""

from dataclasses import dataclass

from ..math.vectors import Array


@dataclass(frozen=True, eq=False)
class Skin:
    """Some of the vertices, at rest. A rigid part that is parented to a bone has all its weight on that bone."""

    points: Array  # (points, 3)
    weights: Array  # (points, bones); each row sums to one
