"""The sequential-impulse solver for a sphere. It runs on every step of a roll, so it is written on bare floats."""

from dataclasses import dataclass
from math import dist, inf, sqrt
from typing import Protocol

from ...math.triples import ZERO, Vector, dot, plus, scaled
from ..air import Air
from ..collision_world import SurfaceHit
from ..flight import State
from ..materials import BOUNCE_SPEED, Material
from ..separation import least_separation, separating_velocity
from ..sweep import CONTACT_TOLERANCE

_MAX_ITERATIONS = 25
_CONVERGED_CHANGE = 1e-6  # m/s in one iteration

# A contact's accumulated impulses: normal, friction (x, y, z), and rolling torque (x, y, z) over the radius.
# It is a plain tuple because one is built on every step.
Impulses = tuple[float, float, float, float, float, float, float]
_NO_IMPULSES: Impulses = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


class Sphere(Protocol):
    """What sphere contact needs of a projectile."""

    @property
    def radius(self) -> float: ...

    @property
    def inertia(self) -> float:
        """The moment of inertia, over mass times radius squared."""
        ...

    @property
    def material(self) -> Material: ...

    def acceleration(self, time: float, height: float, velocity: Vector, spin: Vector, air: Air) -> Vector: ...


@dataclass(slots=True)
class _Constraint:
    """A contact that acts on the sphere during one step."""

    hit: SurfaceHit
    friction: float
    rolling: float
    impulses: Impulses
    correction: float  # m along the normal; closes the gap exactly, given no normal velocity at the end of the step


def step(ball: Sphere, state: State, contacts: list[SurfaceHit], acceleration: Vector, span: float) -> State | None:
    """Return the state after `span` seconds of sliding or rolling on the contacts, or None if they crush the ball."""
    time, (x, y, z), (vx, vy, vz), spin, attitude, _ = state
    ax, ay, az = acceleration
    radius, inertia, material = ball.radius, ball.inertia, ball.material
    if material.simple:
        inertia, spin = inf, ZERO
    velocity = (vx + ax * span, vy + ay * span, vz + az * span)

    # A contact is active if the ball touches it, or would reach it in this step too slowly to bounce.
    constraints = []
    for hit in contacts:
        gap = hit.distance - radius
        nx, ny, nz = hit.normal
        ux, uy, uz = hit.velocity
        closing = (ux - vx) * nx + (uy - vy) * ny + (uz - vz) * nz
        if gap < CONTACT_TOLERANCE or (
            closing < BOUNCE_SPEED and gap < (closing - (ax * nx + ay * ny + az * nz) * span / 2.0) * span
        ):
            friction, _, rolling = material.against(hit.surface)
            if rolling > friction:
                # Rolling resistance reaches the centre through friction, so it can brake no harder than a skid.
                rolling = min(rolling, friction * (1.0 + ball.inertia))
            velocity, spin, impulses = solve_contact(velocity, spin, hit, radius, inertia, friction, rolling)
            constraints.append(_Constraint(hit, friction, rolling, impulses, closing * span / 2.0 - gap))
    if len(constraints) > 1:
        velocity, spin = _solve(constraints, velocity, spin, radius, inertia)
        velocity = separating_velocity(velocity, [constraint.hit for constraint in constraints])
        if velocity is None:
            return None

    # Move by the mean velocity, then correct the position so that each gap closes exactly.
    half = span / 2.0
    x, y, z = x + half * (vx + velocity[0]), y + half * (vy + velocity[1]), z + half * (vz + velocity[2])
    if len(constraints) == 1:
        constraint = constraints[0]
        normal_impulse = constraint.impulses[0]
        if normal_impulse:
            nx, ny, nz = constraint.hit.normal
            correction = constraint.correction
            x, y, z = x + correction * nx, y + correction * ny, z + correction * nz
    elif constraints:
        x, y, z = plus((x, y, z), _position_correction(constraints, velocity, half))
    return State(time + span, (x, y, z), velocity, spin, attitude)


def _position_correction(constraints: list[_Constraint], velocity: Vector, half_span: float) -> Vector:
    normals = [constraint.hit.normal for constraint in constraints]
    distances = [each.correction + half_span * each.hit.closing_speed(velocity) for each in constraints]
    return least_separation(normals, distances) or ZERO


def _solve(
    constraints: list[_Constraint], velocity: Vector, spin: Vector, radius: float, inertia: float
) -> tuple[Vector, Vector]:
    """Return the velocity and spin after projected Gauss-Seidel iterations over the contacts."""
    for _ in range(_MAX_ITERATIONS):
        previous = velocity
        for each in constraints:
            velocity, spin, each.impulses = solve_contact(
                velocity, spin, each.hit, radius, inertia, each.friction, each.rolling, 0.0, each.impulses
            )
        if dist(previous, velocity) < _CONVERGED_CHANGE:
            break
    return velocity, spin


def solve_contact(
    velocity: Vector,
    spin: Vector,
    hit: SurfaceHit,
    radius: float,
    inertia: float,
    friction: float,
    rolling: float,
    separation_speed: float = 0.0,
    impulses: Impulses = _NO_IMPULSES,
) -> tuple[Vector, Vector, Impulses]:
    """Return the velocity, spin and accumulated impulses after solving one contact.

    The ball leaves the surface at `separation_speed` or faster. With infinite inertia it slides and never spins.
    """
    vx, vy, vz = velocity
    sx, sy, sz = spin
    nx, ny, nz = hit.normal
    ux, uy, uz = hit.velocity
    old_normal, old_fx, old_fy, old_fz, tx, ty, tz = impulses

    # The normal impulse, which cannot pull.
    x, y, z = vx - ux, vy - uy, vz - uz
    outward = x * nx + y * ny + z * nz
    normal = old_normal + separation_speed - outward
    if normal < 0.0:
        normal = 0.0

    # The friction impulse that would stop the slip, clamped to the Coulomb cone.
    tangent_mass = 1.0 / (1.0 + 1.0 / inertia)
    fx = old_fx - tangent_mass * (x - outward * nx - radius * (sy * nz - sz * ny))
    fy = old_fy - tangent_mass * (y - outward * ny - radius * (sz * nx - sx * nz))
    fz = old_fz - tangent_mass * (z - outward * nz - radius * (sx * ny - sy * nx))
    size = sqrt(fx * fx + fy * fy + fz * fz)
    limit = friction * normal
    if size > limit:
        fx, fy, fz = fx * limit / size, fy * limit / size, fz * limit / size

    # Apply the change in both.
    x, y, z = fx - old_fx, fy - old_fy, fz - old_fz
    added = normal - old_normal
    spin_gain = 1.0 / (inertia * radius)
    vx, vy, vz = vx + x + added * nx, vy + y + added * ny, vz + z + added * nz
    sx -= spin_gain * (ny * z - nz * y)
    sy -= spin_gain * (nz * x - nx * z)
    sz -= spin_gain * (nx * y - ny * x)

    if rolling and spin_gain:
        # Rolling resistance is a torque about the contact point, so it slows the spin and the centre together.
        rolling_mass = 1.0 + inertia
        x, y, z = tx - radius * rolling_mass * sx, ty - radius * rolling_mass * sy, tz - radius * rolling_mass * sz
        size = sqrt(x * x + y * y + z * z)
        limit = rolling * normal
        if size > limit:
            x, y, z = x * limit / size, y * limit / size, z * limit / size
        dx, dy, dz = (x - tx) / rolling_mass, (y - ty) / rolling_mass, (z - tz) / rolling_mass
        tx, ty, tz = x, y, z
        vx, vy, vz = vx + dy * nz - dz * ny, vy + dz * nx - dx * nz, vz + dx * ny - dy * nx
        sx, sy, sz = sx + dx / radius, sy + dy / radius, sz + dz / radius
    return (vx, vy, vz), (sx, sy, sz), (normal, fx, fy, fz, tx, ty, tz)


def simple_bounce(velocity: Vector, hit: SurfaceHit, friction: float, bounciness: float) -> Vector:
    """Return the velocity by the game-engine rule: v' = (1 - friction) v_tangent - bounciness v_normal."""
    relative = plus(velocity, hit.velocity, -1)
    normal_speed = dot(relative, hit.normal)
    tangential = scaled(plus(relative, hit.normal, -normal_speed), max(1 - friction, 0))
    return plus(hit.velocity, plus(tangential, hit.normal, -bounciness * normal_speed))
