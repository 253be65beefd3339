"""Continuous collision detection for a sphere, by conservative advancement along a cubic arc."""

from math import hypot, inf, sqrt
from typing import NamedTuple

from ..math.triples import Vector, plus
from .collision_world import CollisionWorld, SurfaceHit
from .flight import State

CONTACT_TOLERANCE = 2e-5  # m; a smaller gap is a contact, since BVH trees answer in single precision

# The deepest graze that may be missed between two queries.
_MAX_GRAZE = 6e-4  # m
_SMALL_RADIUS = 0.012  # m; below this, the depth is a fraction of the radius instead
_SMALL_COVERED_FRACTION = 0.95  # of the radius

_MAX_BOW = 2.5e-4  # m by which the arc may leave its chord between two queries, in addition to half the gap
_LEAVING_SPEED = 1e-3  # m/s; a touching sphere that separates faster is not in contact
_MIN_STEP = 1e-8  # s
_BISECTION_TOLERANCE = 1e-9  # s

# The time of impact is refined by one linear step, if the approach is fast enough for that to be well conditioned.
_REFINE_MIN_SPEED = 0.01  # m/s
_REFINE_MAX_TIME = 1e-4  # s


class SweepHit(NamedTuple):
    time: float
    position: Vector  # of the sphere's centre
    hit: SurfaceHit


def safe_advance(distance: float, radius: float) -> float:
    """Return how far a sphere may move before the next query, given its centre's distance from the nearest surface.

    The free spheres at two successive queries overlap, and so cover the swept volume except for a shallow groove
    round their intersection. A graze of under 0.6 mm, or a twentieth of the radius, is all that can be missed.
    """
    covered_radius = radius - _MAX_GRAZE if radius > _SMALL_RADIUS else _SMALL_COVERED_FRACTION * radius
    covered_squared = covered_radius * covered_radius
    when_touching = sqrt(radius * radius - covered_squared)
    return when_touching + (sqrt(distance * distance - covered_squared) if distance > radius else when_touching)


def _time_to_tangent_plane(gap: float, closing_speed: float, inward_acceleration: float) -> float:
    """Return when an arc meets the nearest surface's tangent plane: exact for a face, and safely early for an edge."""
    discriminant = closing_speed * closing_speed + 2.0 * inward_acceleration * (gap if gap > 0.0 else 0.0)
    if closing_speed < 0.0 < inward_acceleration:
        return (sqrt(discriminant) - closing_speed) / inward_acceleration
    if closing_speed >= 0.0 and discriminant > 0.0:
        return 2.0 * gap / (closing_speed + sqrt(discriminant))
    return inf


def sweep_sphere(start: State, end: State, radius: float, world: CollisionWorld) -> SweepHit | None:
    """Return the sphere's first contact between two states: with a face, an edge or a corner, from either side.

    Each turn of the loop queries the nearest surface, and advances as far as that proves to be clear. If it finds an
    overlap, it bisects back towards the last clear time. This is the hottest loop of a flight, hence the bare floats.
    """
    # The arc is the Hermite cubic p + v t + b t² + c t³. w is the final velocity, and m the mean.
    span = end.time - start.time
    x, y, z = start.position
    vx, vy, vz = start.velocity
    ex, ey, ez = end.position
    wx, wy, wz = end.velocity
    mx, my, mz = (ex - x) / span, (ey - y) / span, (ez - z) / span
    square = span * span
    cx, cy, cz = (vx + wx - 2.0 * mx) / square, (vy + wy - 2.0 * my) / square, (vz + wz - 2.0 * mz) / square
    bx, by, bz = (mx - vx) / span - cx * span, (my - vy) / span - cy * span, (mz - vz) / span - cz * span
    speed = max(hypot(vx, vy, vz), hypot(wx, wy, wz), hypot(mx, my, mz), 1e-6)
    acceleration = 2.0 * hypot(bx, by, bz) + 1e-6
    near_mover = world.moves and world.next_motion(start.position, radius + speed * span, start.time, end.time) < inf

    t = 0.0
    last_clear, first_overlap = 0.0, inf
    while True:
        time = start.time + t
        point = (
            x + t * (vx + t * (bx + t * cx)),
            y + t * (vy + t * (by + t * cy)),
            z + t * (vz + t * (bz + t * cz)),
        )
        hit = world.nearest(point, time, radius + speed * (span - t) + CONTACT_TOLERANCE)
        if hit is None and not near_mover:
            return None
        velocity = (
            vx + t * (2.0 * bx + 3.0 * t * cx),
            vy + t * (2.0 * by + 3.0 * t * cy),
            vz + t * (2.0 * bz + 3.0 * t * cz),
        )
        step = inf
        if hit is not None:
            gap = hit.distance - radius
            overlaps = gap < -CONTACT_TOLERANCE
            if overlaps and t - last_clear > _BISECTION_TOLERANCE:
                first_overlap = t
                t = (last_clear + t) / 2.0
                continue
            closing = hit.closing_speed(velocity)
            if overlaps or (gap < CONTACT_TOLERANCE and closing > -_LEAVING_SPEED):
                delay = 0.0
                if closing > _REFINE_MIN_SPEED and not overlaps:
                    delay = min(max(gap / closing, -t, -_REFINE_MAX_TIME), _REFINE_MAX_TIME)
                return SweepHit(time + delay, plus(point, velocity, delay), hit)

            # The safe advance holds for a straight line, and an arc bows from its chord by a t² / 8.
            clearance = gap if gap > 0.0 else 0.0
            straight_time = sqrt((4.0 * clearance + 8.0 * _MAX_BOW) / acceleration)
            step = max(gap / speed, min(safe_advance(hit.distance, radius) / speed, straight_time))

            nx, ny, nz = hit.normal
            outward = 2.0 * ((bx + 3.0 * t * cx) * nx + (by + 3.0 * t * cy) * ny + (bz + 3.0 * t * cz) * nz)
            step = min(step, _time_to_tangent_plane(gap, closing, -outward))
        if t >= span:
            return None
        if near_mover:
            step = min(step, world.safe_time(point, velocity, time, radius))
        last_clear = t
        bisection = (t + first_overlap) / 2.0 if first_overlap - t > _BISECTION_TOLERANCE else first_overlap
        t = min(t + max(step, _MIN_STEP), span, bisection)
