"""Moves a sphere, or turns its velocity, out of several surfaces at once by the least amount."""

from math import hypot

import numpy as np

from ..math.triples import ZERO, Vector, dot, plus, scaled
from .collision_world import CollisionWorld, SurfaceHit

_MIN_SCALED_DISTANCE = -1e6  # bounds a constraint that is met by a wide margin, to keep the system well scaled
_INFEASIBLE_RESIDUAL = 1e-7  # a smaller residual of the dual problem means that the constraints conflict
_OVERLAP_TOLERANCE = 1e-4  # the fraction of the radius by which a sphere may still overlap a surface
_MAX_SURFACES = 20
_MAX_SHIFT = 2.0  # radii


def least_separation(normals: list[Vector], distances: list[float]) -> Vector | None:
    """Return the shortest vector that goes at least the given distance along each normal, or None if none does."""
    if len(normals) == 1:
        return scaled(normals[0], max(distances[0], 0.0))
    from scipy.optimize import nnls  # slow to import, and most throws never touch two surfaces at once

    # Least-distance programming (Lawson and Hanson), scaled so that its tolerances apply.
    scale = max(distances)
    if scale < 1e-12:
        return ZERO
    columns = [
        (*normal, max(distance / scale, _MIN_SCALED_DISTANCE))
        for normal, distance in zip(normals, distances, strict=True)
    ]
    system = np.array(columns).T
    weights, _ = nnls(system, np.array([0.0, 0.0, 0.0, 1.0]))
    x, y, z, fitted = (system @ weights).tolist()
    if fitted > 1 - _INFEASIBLE_RESIDUAL:
        return None
    factor = scale / (1 - fitted)
    return x * factor, y * factor, z * factor


def separating_velocity(velocity: Vector, hits: list[SurfaceHit]) -> Vector | None:
    """Return the nearest velocity that moves into none of the surfaces, or None if they close in from all sides."""
    change = least_separation([hit.normal for hit in hits], [hit.closing_speed(velocity) for hit in hits])
    return None if change is None else plus(velocity, change)


def depenetrate(centre: Vector, radius: float, world: CollisionWorld, max_depth: float) -> Vector | SurfaceHit:
    """Return the nearest centre at which a sphere overlaps nothing at time zero, or else the surface that traps it.

    A surface traps the sphere if it is more than `max_depth` radii deep, or leaves no room nearby.
    """
    normals: list[Vector] = []
    distances: list[float] = []
    shift = ZERO
    while hit := world.nearest(plus(centre, shift), 0.0, radius * (1 - _OVERLAP_TOLERANCE)):
        if hit.distance < (1 - max_depth) * radius or len(normals) == _MAX_SURFACES:
            return hit
        normals.append(hit.normal)
        distances.append(radius - hit.distance + dot(shift, hit.normal))
        shift = least_separation(normals, distances)
        if shift is None or hypot(*shift) > _MAX_SHIFT * radius:
            return hit
    return plus(centre, shift)
