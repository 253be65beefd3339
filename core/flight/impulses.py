"""What surfaces do to a ball's velocity and spin. Impulses are per unit of mass."""

from math import sqrt

import numpy as np

from .surroundings import Near
from .vectors import ZERO, Vector, dot, plus, scaled


def simple_bounce(velocity: Vector, near: Near, friction: float, bounciness: float) -> Vector:
    """The game-engine rule: v' = (1 - friction) v_tangent - bounciness v_normal."""
    relative = plus(velocity, near.velocity, -1)
    inward = dot(relative, near.normal)
    along = scaled(plus(relative, near.normal, -inward), max(1 - friction, 0))
    return plus(near.velocity, plus(along, near.normal, -bounciness * inward))


def rub(
    velocity: Vector, spin: Vector, near: Near, radius: float, inertia: float, most: float, given: Vector = ZERO
) -> tuple[Vector, Vector, Vector]:
    """Apply the Coulomb friction that would stop the contact slipping, up to `most` with what is `given` already.

    Returns the velocity, the spin and the friction impulse in all. An infinite inertia only slides.
    """
    (vx, vy, vz), (sx, sy, sz), (nx, ny, nz), (ux, uy, uz) = velocity, spin, near.normal, near.velocity
    x, y, z = (
        vx - ux - radius * (sy * nz - sz * ny),
        vy - uy - radius * (sz * nx - sx * nz),
        vz - uz - radius * (sx * ny - sy * nx),
    )
    outward, share, (gx, gy, gz) = x * nx + y * ny + z * nz, 1 / (1 + 1 / inertia), given
    tx, ty, tz = gx - share * (x - outward * nx), gy - share * (y - outward * ny), gz - share * (z - outward * nz)
    size = sqrt(tx * tx + ty * ty + tz * tz)
    if size > most:
        tx, ty, tz = tx * most / size, ty * most / size, tz * most / size
    x, y, z, lever = tx - gx, ty - gy, tz - gz, 1 / (inertia * radius)
    return (
        (vx + x, vy + y, vz + z),
        (sx - lever * (ny * z - nz * y), sy - lever * (nz * x - nx * z), sz - lever * (nx * y - ny * x)),
        (tx, ty, tz),
    )


def least_push(normals: list[Vector], needs: list[float]) -> tuple[Vector, list[float]] | None:
    """Return the shortest vector that goes at least `needs` along each normal, and each normal's part in it.

    None means that there is no such vector: the ball is crushed.
    """
    if len(normals) == 1:
        need = max(needs[0], 0.0)
        return scaled(normals[0], need), [need]
    from scipy.optimize import nnls  # slow to import, and most throws never lie in a groove

    # Least-distance programming (Lawson and Hanson), scaled so that its tolerances apply.
    size = max(needs)
    if size <= 0:
        return ZERO, [0.0] * len(needs)
    system = np.array([(*normal, need / size) for normal, need in zip(normals, needs, strict=True)]).T
    parts = nnls(system, np.array([0.0, 0.0, 0.0, 1.0]))[0]
    x, y, z, reached = (system @ parts).tolist()
    if reached > 1 - 1e-7:
        return None
    factor = size / (1 - reached)
    return (x * factor, y * factor, z * factor), (parts * factor).tolist()
