"""A sphere in the air: gravity, drag and Magnus lift."""

from dataclasses import dataclass, field
from functools import cached_property
from math import exp, hypot, pi, sqrt

from ..math.triples import ZERO, Vector
from .air import Air
from .collision_world import CollisionWorld, SurfaceHit
from .flight import FlightLog, State
from .materials import Material
from .rolling import meet

SOLID, HOLLOW = 2 / 5, 2 / 3  # moments of inertia, over mass times radius squared
# Spin fades as it does on a golf ball (Smits and Smith 1994), by about 4% a second at full drive.
_SPIN_DRAG = 0.012


@dataclass(frozen=True)
class Ball:
    radius: float
    mass: float = 0.43
    drag: float = 0.0  # the coefficient; zero leaves the air out altogether
    inertia: float = SOLID
    material: Material = field(default_factory=Material)
    lift: bool = True
    tracks_attitude = False

    @property
    def inner_radius(self) -> float:
        return self.radius

    @cached_property
    def _resistance(self) -> float:
        """Acceleration per squared speed and air density, at a coefficient of one."""
        return pi * self.radius**2 / (2 * self.mass)

    def acceleration(self, time: float, height: float, velocity: Vector, spin: Vector, air: Air) -> Vector:
        if not self.drag:
            return air.gravity
        (gx, gy, gz), (ax, ay, az), (sx, sy, sz) = air.gravity, air.wind_at(height, time), spin
        x, y, z = velocity[0] - ax, velocity[1] - ay, velocity[2] - az
        speed, radius = sqrt(x * x + y * y + z * z), self.radius
        force = self._resistance * air.density * speed
        drag = force * self.drag
        if spin is ZERO or not self.lift:
            return gx - drag * x, gy - drag * y, gz - drag * z
        # The lift coefficient is 1 / (2.32 + 0.4 / S) for the spin ratio S (Nathan's fit to baseballs).
        lift = force * radius / (2.32 * radius * sqrt(sx * sx + sy * sy + sz * sz) + 0.4 * speed + 1e-12)
        return (
            gx - drag * x + lift * (sy * z - sz * y),
            gy - drag * y + lift * (sz * x - sx * z),
            gz - drag * z + lift * (sx * y - sy * x),
        )

    def longest_step(self, state: State, air: Air) -> float:
        if not self.drag:
            return 0.25
        resistance = self._resistance * air.density * (self.drag + 0.4)
        speed = hypot(*state.velocity) + 2.0 * hypot(*air.wind)
        return 1.0 / max(6.0 * resistance * speed + 6.0 * sqrt(resistance * hypot(*air.gravity)), 8 if air.gusts else 5)

    def advance(self, state: State, span: float, air: Air) -> State:
        """A fourth-order Runge-Kutta step, which without air is the exact parabola."""
        time, (x, y, z), (u, v, w), spin, attitude, _ = state
        half, find = span / 2.0, self.acceleration
        if self.drag:
            fade = exp(-half * _SPIN_DRAG * self._resistance * air.density * hypot(u, v, w) / self.inertia)
            middle = (spin[0] * fade, spin[1] * fade, spin[2] * fade)
            last = (middle[0] * fade, middle[1] * fade, middle[2] * fade)
        else:
            middle = last = spin
        ax, ay, az = find(time, z, (u, v, w), spin, air)
        bx, by, bz = find(time + half, z + half * w, (u + half * ax, v + half * ay, w + half * az), middle, air)
        cx, cy, cz = find(
            time + half, z + half * (w + half * az), (u + half * bx, v + half * by, w + half * bz), middle, air
        )
        dx, dy, dz = find(
            time + span, z + span * (w + half * bz), (u + span * cx, v + span * cy, w + span * cz), last, air
        )
        sixth = span / 6.0
        return State(
            time + span,
            (
                x + span * (u + sixth * (ax + bx + cx)),
                y + span * (v + sixth * (ay + by + cy)),
                z + span * (w + sixth * (az + bz + cz)),
            ),
            (
                u + sixth * (ax + 2.0 * (bx + cx) + dx),
                v + sixth * (ay + 2.0 * (by + cy) + dy),
                w + sixth * (az + 2.0 * (bz + cz) + dz),
            ),
            last,
            attitude,
        )

    def meet(self, near: SurfaceHit, air: Air, world: CollisionWorld, log: FlightLog) -> None:
        meet(self, near, air, world, log)
