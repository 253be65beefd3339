"""Finds when a sphere on an arc first touches the scene: a face, an edge or a corner, from either side."""

from math import hypot, inf, sqrt

from ..math.triples import Vector
from .collision_world import CollisionWorld, SurfaceHit
from .flight import State

# Nearer than this is touching; BVH trees answer in single precision.
TOUCHING = 2e-5  # m


def safe_advance(distance: float, radius: float) -> float:
    """Return how far a sphere may go between two looks at the scene, given its centre's distance from it.

    Two spheres, here and at the next look, cover the way between them but for a shallow waist:
    a graze of less than 0.6 mm, or a twentieth of the radius, is all that could be missed.
    """
    waist = radius - 6e-4 if radius > 0.012 else 0.95 * radius
    waist *= waist
    touching = sqrt(radius * radius - waist)
    return touching + (sqrt(distance * distance - waist) if distance > radius else touching)


def first_touch(
    start: State, end: State, radius: float, world: CollisionWorld
) -> tuple[float, Vector, SurfaceHit] | None:
    """Return the time, the centre and the surface of the first touch between two states."""
    span = end.time - start.time
    (x, y, z), (vx, vy, vz), (ex, ey, ez), (wx, wy, wz) = start.position, start.velocity, end.position, end.velocity
    mx, my, mz = (ex - x) / span, (ey - y) / span, (ez - z) / span
    square = span * span
    cx, cy, cz = (vx + wx - 2.0 * mx) / square, (vy + wy - 2.0 * my) / square, (vz + wz - 2.0 * mz) / square
    bx, by, bz = (mx - vx) / span - cx * span, (my - vy) / span - cy * span, (mz - vz) / span - cz * span
    speed = max(hypot(vx, vy, vz), hypot(wx, wy, wz), hypot(mx, my, mz), 1e-6)
    pull = 2.0 * hypot(bx, by, bz) + 1e-6
    stirred = world.moves and world.next_motion(start.position, radius + speed * span, start.time, end.time) < inf

    now, clear, blocked = 0.0, 0.0, inf
    while True:
        time = start.time + now
        point = (
            x + now * (vx + now * (bx + now * cx)),
            y + now * (vy + now * (by + now * cy)),
            z + now * (vz + now * (bz + now * cz)),
        )
        near = world.nearest(point, time, radius + speed * (span - now) + TOUCHING)
        if near is None and not stirred:
            return None
        velocity = (
            vx + now * (2.0 * bx + 3.0 * now * cx),
            vy + now * (2.0 * by + 3.0 * now * cy),
            vz + now * (2.0 * bz + 3.0 * now * cz),
        )
        step = inf
        if near is not None:
            gap, (nx, ny, nz), (ux, uy, uz) = near.distance - radius, near.normal, near.velocity
            if gap < -TOUCHING and now - clear > 1e-9:
                now, blocked = (clear + now) / 2.0, now
                continue
            closing = (ux - velocity[0]) * nx + (uy - velocity[1]) * ny + (uz - velocity[2]) * nz
            if gap < -TOUCHING or (gap < TOUCHING and closing > -1e-3):
                late = min(max(gap / closing, -now, -1e-4), 1e-4) if closing > 0.01 and gap > -TOUCHING else 0.0
                return time + late, tuple(p + late * v for p, v in zip(point, velocity, strict=True)), near  # type: ignore[return-value]
            room = gap if gap > 0.0 else 0.0
            # The arc must not bow out of the space that the stride vouches for.
            step = max(gap / speed, min(safe_advance(near.distance, radius) / speed, sqrt((4.0 * room + 2e-3) / pull)))
            # Stop where the arc meets the surface's tangent plane: exact for a face, and safely early for an edge.
            falling = -2.0 * ((bx + 3.0 * now * cx) * nx + (by + 3.0 * now * cy) * ny + (bz + 3.0 * now * cz) * nz)
            landing = closing * closing + 2.0 * falling * room
            if closing < 0.0 < falling:
                step = min(step, (sqrt(landing) - closing) / falling)
            elif closing >= 0.0 and landing > 0.0:
                step = min(step, 2.0 * gap / (closing + sqrt(landing)))
        if now >= span:
            return None
        if stirred:
            step = min(step, world.safe_time(point, velocity, time, radius))
        clear = now
        now = min(now + max(step, 1e-8), span, (now + blocked) / 2.0 if blocked - now > 1e-9 else blocked)
