"""All that a flight may ask of the scene. Times are seconds of flight since the release."""

from dataclasses import dataclass
from math import inf
from typing import Protocol

from ..math.triples import Vector


@dataclass(frozen=True, slots=True)
class Surface:
    """A collider's name and material; None leaves a value to the throw."""

    name: str
    friction: float | None = None
    bounciness: float | None = None
    soft: bool = False


@dataclass(slots=True)
class SurfaceHit:
    distance: float
    normal: Vector  # from the surface toward the point asked about
    on_face: bool  # rather than on an edge or a corner
    surface: Surface
    velocity: Vector


class CollisionWorld(Protocol):
    moves: bool
    has_foliage: bool

    def nearest(self, point: Vector, time: float, limit: float) -> SurfaceHit | None:
        """Return the nearest solid surface, if one is within the limit."""
        ...

    def safe_time(self, point: Vector, velocity: Vector, time: float, radius: float) -> float:
        """Return how long a sphere can go on before a moving collider might pass through it."""
        ...

    def next_motion(self, point: Vector, reach: float, time: float, until: float) -> float:
        """Return when something may first move within reach of a point, or infinity if not in that time."""
        ...

    def foliage(self, point: Vector, time: float, limit: float) -> SurfaceHit | None:
        """Return the nearest surface that slows a flight without stopping it."""
        ...


class EmptyWorld:
    moves = has_foliage = False

    def nearest(self, point: Vector, time: float, limit: float) -> SurfaceHit | None:
        return None

    def safe_time(self, point: Vector, velocity: Vector, time: float, radius: float) -> float:
        return inf

    def next_motion(self, point: Vector, reach: float, time: float, until: float) -> float:
        return inf

    foliage = nearest
