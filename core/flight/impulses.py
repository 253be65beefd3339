"""What surfaces do to a ball's velocity and spin. Impulses are per unit of mass."""

from math import sqrt

import numpy as np

from ..math.triples import ZERO, Vector, dot, plus, scaled
from .collision_world import SurfaceHit


def simple_bounce(velocity: Vector, near: SurfaceHit, friction: float, bounciness: float) -> Vector:
    """The game-engine rule: v' = (1 - friction) v_tangent - bounciness v_normal."""
    relative = plus(velocity, near.velocity, -1)
    inward = dot(relative, near.normal)
    along = scaled(plus(relative, near.normal, -inward), max(1 - friction, 0))
    return plus(near.velocity, plus(along, near.normal, -bounciness * inward))


# What a contact has given so far: its push, its friction (x, y, z), and its torque (x, y, z) over the radius.
Given = tuple[float, float, float, float, float, float, float]
NOTHING: Given = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


def press(
    velocity: Vector,
    spin: Vector,
    near: SurfaceHit,
    radius: float,
    inertia: float,
    friction: float,
    rolling: float,
    parting: float = 0.0,
    given: Given = NOTHING,
) -> tuple[Vector, Vector, Given]:
    """Apply one contact's push, Coulomb friction and rolling resistance, so that the ball leaves at `parting`.

    With infinite inertia the ball only slides. This runs on every step of a roll, hence the bare numbers.
    """
    (vx, vy, vz), (sx, sy, sz), (nx, ny, nz), (ux, uy, uz) = velocity, spin, near.normal, near.velocity
    pushed, fx, fy, fz, tx, ty, tz = given
    x, y, z = vx - ux, vy - uy, vz - uz
    outward = x * nx + y * ny + z * nz
    push = pushed + parting - outward
    if push < 0.0:
        push = 0.0

    share = 1.0 / (1.0 + 1.0 / inertia)
    x = fx - share * (x - outward * nx - radius * (sy * nz - sz * ny))
    y = fy - share * (y - outward * ny - radius * (sz * nx - sx * nz))
    z = fz - share * (z - outward * nz - radius * (sx * ny - sy * nx))
    if (size := sqrt(x * x + y * y + z * z)) > (most := friction * push):
        x, y, z = x * most / size, y * most / size, z * most / size
    fx, fy, fz, x, y, z = x, y, z, x - fx, y - fy, z - fz
    more, lever = push - pushed, 1.0 / (inertia * radius)
    vx, vy, vz = vx + x + more * nx, vy + y + more * ny, vz + z + more * nz
    sx, sy, sz = sx - lever * (ny * z - nz * y), sy - lever * (nz * x - nx * z), sz - lever * (nx * y - ny * x)

    if rolling and lever:
        # The torque brakes the spin, and grip passes that on to the travel.
        mass = 1.0 + inertia
        x, y, z = tx - radius * mass * sx, ty - radius * mass * sy, tz - radius * mass * sz
        if (size := sqrt(x * x + y * y + z * z)) > (most := rolling * push):
            x, y, z = x * most / size, y * most / size, z * most / size
        tx, ty, tz, x, y, z = x, y, z, (x - tx) / mass, (y - ty) / mass, (z - tz) / mass
        vx, vy, vz = vx + y * nz - z * ny, vy + z * nx - x * nz, vz + x * ny - y * nx
        sx, sy, sz = sx + x / radius, sy + y / radius, sz + z / radius
    return (vx, vy, vz), (sx, sy, sz), (push, fx, fy, fz, tx, ty, tz)


def least_push(normals: list[Vector], needs: list[float]) -> Vector | None:
    """Return the shortest vector that goes at least `needs` along each normal.

    None means that there is no such vector: the ball is crushed.
    """
    if len(normals) == 1:
        return scaled(normals[0], max(needs[0], 0.0))
    from scipy.optimize import nnls  # slow to import, and most throws never lie in a groove

    # Least-distance programming (Lawson and Hanson), scaled so that its tolerances apply.
    size = max(needs)
    if size < 1e-12:
        return ZERO
    system = np.array([(*normal, max(need / size, -1e6)) for normal, need in zip(normals, needs, strict=True)]).T
    parts = nnls(system, np.array([0.0, 0.0, 0.0, 1.0]))[0]
    x, y, z, reached = (system @ parts).tolist()
    if reached > 1 - 1e-7:
        return None
    factor = size / (1 - reached)
    return x * factor, y * factor, z * factor
