"""A spinning disc in the air: lift, drag, pitching moment, precession, wobble and damping."""

from cmath import exp as complex_exp
from dataclasses import dataclass, field
from math import atan2, dist, hypot, sqrt

from ..math.triples import Quaternion, Vector, axes, dot, plus, polar, scaled, turned
from .air import Air
from .collision_world import CollisionWorld, SurfaceHit
from .disc_presets import DiscModel
from .flight import FlightLog, State
from .materials import Material
from .shapes import Puck, puck
from .tumbling import tumble

_Axes = tuple[Vector, Vector, Vector]


@dataclass(frozen=True)
class Disc:
    """Its attitude does not spin: spin is the state's twist. Rates of tilt are complex numbers, x + iy
    in the attitude's axes, which makes precession and wobble one linear equation with an exact step."""

    model: DiscModel
    material: Material = field(default_factory=Material)
    holds_attitude: bool = False
    tracks_attitude = True

    @property
    def radius(self) -> float:
        return self.model.diameter / 2

    @property
    def inner_radius(self) -> float:
        return self.model.height / 2

    @property
    def shape(self) -> Puck:
        model = self.model
        return puck(self.radius, model.height / 2, model.transverse / model.mass, model.axial / model.mass)

    def _loads(
        self, time: float, height: float, velocity: Vector, frame: _Axes, tilting: complex, spin: float, air: Air
    ) -> tuple[Vector, complex, complex, float]:
        """Return the acceleration, then `rate` and `drive` in tilting' = rate * tilting + drive, then spin'."""
        model, (gx, gy, gz), (ax, ay, az) = self.model, air.gravity, air.wind_at(height, time)
        (ix, iy, iz), (jx, jy, jz), (nx, ny, nz) = frame
        x, y, z = velocity[0] - ax, velocity[1] - ay, velocity[2] - az
        flow, through = complex(x * ix + y * iy + z * iz, x * jx + y * jy + z * jz), x * nx + y * ny + z * nz
        along = abs(flow)
        speed = hypot(along, through)
        lift, drag, moment = model.curves.at(atan2(-through, along))
        push = air.density * speed * model.area / 2.0  # the dynamic pressure's force, over the speed
        # Face on, the flow has no direction along the disc, and neither lift nor pitching moment has one.
        forward, lift = (flow / along, lift * push / (model.mass * along)) if along > 1e-9 else (0j, 0.0)
        normal, backward = lift * speed * speed, lift * through + drag * push / model.mass
        acceleration = (
            gx + normal * nx - backward * x,
            gy + normal * ny - backward * y,
            gz + normal * nz - backward * z,
        )
        if self.holds_attitude:
            return acceleration, -1e3 + 0j, 0j, 0.0
        damping = push * model.diameter**2 / 2.0
        unequal = (model.roll_damping - model.pitch_damping) / 2.0 * forward * forward * tilting.conjugate()
        drive = -1j * forward * push * speed * model.diameter * moment + damping * (
            unequal + model.spin_roll * spin * forward
        )
        rate = complex(damping * (model.roll_damping + model.pitch_damping) / 2.0, model.axial * spin)
        return (
            acceleration,
            rate / model.transverse,
            drive / model.transverse,
            damping * model.spin_damping * spin / model.axial,
        )

    def longest_step(self, state: State, air: Air) -> float:
        model, normal = self.model, axes(state.attitude)[2]
        speed = dist(state.velocity, air.wind_at(state.position[2], state.time)) + 1.0
        spin = dot(state.spin, normal)
        tilting = dist(state.spin, scaled(normal, spin))
        push = air.density * speed * model.area / 2.0
        pitching = push * speed * model.diameter * 0.3 / model.transverse  # its frequency without spin, squared
        wobble = abs(model.axial * spin / model.transverse)
        return 1.0 / max(
            10 if air.gusts else 6,
            4.5 * push / model.mass,
            4.0 * pitching / max(wobble, sqrt(pitching)),
            min(20.0 * tilting, 2.0 * wobble + 12.0 * tilting),
        )

    def advance(self, state: State, span: float, air: Air) -> State:
        """An exponential midpoint step."""
        time, (x, y, z), velocity, (p, q, r), attitude, twist = state
        (ix, iy, iz), (jx, jy, jz), (nx, ny, nz) = frame = axes(attitude)
        tilting, spin = complex(p * ix + q * iy + r * iz, p * jx + q * jy + r * jz), p * nx + q * ny + r * nz
        (u, v, w), half, sixth = velocity, span / 2.0, span / 6.0
        (ax, ay, az), rate, drive, braking = self._loads(time, z, velocity, frame, tilting, spin, air)
        middle, halfway = _tilt(attitude, tilting, rate, drive, half)
        velocity = u + half * ax, v + half * ay, w + half * az
        (bx, by, bz), rate, drive, braking = self._loads(
            time + half, z + half * w, velocity, axes(middle), halfway, spin + half * braking, air
        )
        attitude, tilting = _tilt(attitude, tilting, rate, drive, span)
        (ix, iy, iz), (jx, jy, jz), (nx, ny, nz) = axes(attitude)
        p, q, r = tilting.real, tilting.imag, spin + span * braking
        return State(
            time + span,
            (
                x + span * (u + sixth * (ax + 2.0 * bx)),
                y + span * (v + sixth * (ay + 2.0 * by)),
                z + span * (w + sixth * (az + 2.0 * bz)),
            ),
            (u + span * bx, v + span * by, w + span * bz),
            (p * ix + q * jx + r * nx, p * iy + q * jy + r * ny, p * iz + q * jz + r * nz),
            attitude,
            twist + span * (spin + half * braking),
        )

    def meet(self, near: SurfaceHit, air: Air, world: CollisionWorld, log: FlightLog) -> None:
        # Whatever held the attitude in the air lets go on the ground.
        tumble(Disc(self.model, self.material) if self.holds_attitude and log.max_bounces else self, air, world, log)


def _tilt(
    attitude: Quaternion, tilting: complex, rate: complex, drive: complex, span: float
) -> tuple[Quaternion, complex]:
    """Solve tilting' = rate * tilting + drive exactly over a step, and turn the attitude by its integral."""
    exponent = rate * span
    if abs(exponent) < 1e-3:
        once, twice = 1 + exponent / 2, 0.5 + exponent / 6
    else:
        once = (complex_exp(exponent) - 1) / exponent
        twice = (once - 1) / exponent
    turn = span * (once * tilting + span * twice * drive)
    return turned(attitude, turn.real, turn.imag, 0.0), tilting + once * (exponent * tilting + span * drive)


def released(position: Vector, velocity: Vector, nose: float, bank: float, spin: float, wobble: float = 0.0) -> State:
    """Return a disc's first state. Nose and bank are measured from the flight; wobble is its half angle."""
    _, heading, elevation = polar(velocity)
    attitude = (1.0, 0.0, 0.0, 0.0)
    for turn in (
        (0, 0, heading if velocity[0] or velocity[1] else 0),
        (0, -elevation, 0),
        (-bank, 0, 0),
        (0, -nose, 0),
    ):
        attitude = turned(attitude, *turn)
    front, _, normal = axes(attitude)
    # A disc's axial inertia is twice its transverse, so its axis circles at twice the spin.
    return State(0.0, position, velocity, plus(scaled(normal, spin), front, 2 * abs(spin) * wobble), attitude)
