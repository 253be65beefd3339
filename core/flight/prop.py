"""A rigid prop: its centre flies as a ball does, it rotates free of torque, and it collides as a convex hull."""

from dataclasses import dataclass
from math import hypot

import numpy as np

from ..math.triples import axes, rotated, triple
from .air import Air
from .ball import Ball
from .collision_world import CollisionWorld, SurfaceHit
from .contact import rigid
from .flight import State
from .materials import Material
from .shapes import Hull
from .simulation import FlightLog

_MAX_ROTATION = 0.15  # rad in one step
_MIDPOINT_ITERATIONS = 2


@dataclass(frozen=True)
class Prop:
    """A `Projectile` that tumbles."""

    shape: Hull
    in_air: Ball  # moves the centre of mass, and gives the material
    tracks_attitude = True

    @property
    def radius(self) -> float:
        return self.shape.radius

    @property
    def inner_radius(self) -> float:
        return self.shape.inner_radius

    @property
    def material(self) -> Material:
        return self.in_air.material

    def max_step(self, state: State, air: Air) -> float:
        return min(self.in_air.max_step(state, air), _MAX_ROTATION / (hypot(*state.spin) + 1e-9))

    def advance(self, state: State, span: float, air: Air) -> State:
        """Rotate by the spin at the step's midpoint, conserving angular momentum exactly."""
        inverse_inertia = self.shape.inverse_inertia
        to_body = np.array(axes(state.attitude))
        body_spin = to_body @ state.spin
        momentum = self.shape.inertia @ body_spin @ to_body  # in the world's axes
        for _ in range(_MIDPOINT_ITERATIONS):
            midpoint = rotated(state.attitude, *(body_spin * span / 2).tolist())
            body_spin = inverse_inertia @ (np.array(axes(midpoint)) @ momentum)
        attitude = rotated(state.attitude, *(body_spin * span).tolist())
        to_body = np.array(axes(attitude))
        spin = triple(inverse_inertia @ (to_body @ momentum) @ to_body)
        return self.in_air.advance(state, span, air)._replace(spin=spin, attitude=attitude)

    def resolve_contact(self, hit: SurfaceHit, air: Air, world: CollisionWorld, log: FlightLog) -> None:
        rigid.resolve_contact(self, air, world, log)
