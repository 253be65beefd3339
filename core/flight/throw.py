"""A throw: what is thrown, how it is released, and through what air."""

from dataclasses import dataclass, replace
from math import hypot, inf

from ..errors import Refusal
from ..math.triples import ZERO, Quaternion, Vector, dot, plus
from .air import Air
from .collision_world import CollisionWorld, SurfaceHit
from .disc import released
from .flight import Flight, State
from .impulses import least_push
from .simulation import Projectile, fly


@dataclass(frozen=True)
class DiscRelease:
    nose: float = 0.0
    bank: float = 0.0
    spin: float = 0.0
    spin_per_speed: float = 0.0  # added to the spin, so that it can follow the speed
    wobble: float = 0.0


@dataclass(frozen=True)
class Throw:
    projectile: Projectile
    air: Air
    position: Vector
    velocity: Vector  # the thrower's own doing, which aiming changes
    duration: float
    max_bounces: int
    carried: Vector = ZERO  # the velocity of the hand
    spin: Vector = ZERO
    attitude: Quaternion = (1.0, 0.0, 0.0, 0.0)
    disc: DiscRelease | None = None

    def release(self) -> State:
        velocity = plus(self.velocity, self.carried)
        if (disc := self.disc) is None:
            return State(0.0, self.position, velocity, self.spin, self.attitude)
        spin = disc.spin + disc.spin_per_speed * hypot(*velocity)
        return released(self.position, velocity, disc.nose, disc.bank, spin, disc.wobble)

    def fly(self, world: CollisionWorld, floor: float = -inf) -> Flight:
        """A flight that sinks below the height `floor` is cut short."""
        return fly(self.projectile, self.release(), self.air, world, self.duration, self.max_bounces, floor)

    def clear_of(self, world: CollisionWorld) -> "Throw":
        """Return the throw nudged off whatever it touches. Refuse if it starts well inside a surface."""
        position = depenetrate(self.position, self.projectile.inner_radius, world)
        if isinstance(position, SurfaceHit):
            raise Refusal(f"the release is inside '{position.surface.name}'; move the launcher clear of it")
        return replace(self, position=position)


def depenetrate(
    point: Vector, radius: float, world: CollisionWorld, max_depth: float = 0.5
) -> Vector | SurfaceHit:
    """Return the nearest place where a sphere only touches, or the surface that it is too deep in."""
    normals: list[Vector] = []
    needs: list[float] = []
    shift = ZERO
    while near := world.nearest(plus(point, shift), 0.0, radius * (1 - 1e-4)):
        normals.append(near.normal)
        needs.append(radius - near.distance + dot(shift, near.normal))
        pushed = least_push(normals, needs)
        if near.distance < (1 - max_depth) * radius or pushed is None or hypot(*pushed) > 2 * radius or len(needs) > 20:
            return near
        shift = pushed
    return plus(point, shift)
