"""A prop that is not round: it flies like a ball, turns as its inertia says, and lands on its hull."""

from dataclasses import dataclass
from math import hypot

import numpy as np

from ..math.triples import axes, triple, turned
from .air import Air
from .ball import Ball
from .collision_world import CollisionWorld, SurfaceHit
from .flight import FlightLog, State
from .materials import Material
from .shapes import Hull
from .tumbling import tumble


@dataclass(frozen=True)
class Prop:
    shape: Hull
    in_air: Ball
    tracks_attitude = True

    @property
    def radius(self) -> float:
        return self.shape.radius

    @property
    def inner_radius(self) -> float:
        return float(-self.shape.planes[:, 3].max())

    @property
    def material(self) -> Material:
        return self.in_air.material

    def longest_step(self, state: State, air: Air) -> float:
        return min(self.in_air.longest_step(state, air), 0.15 / (hypot(*state.spin) + 1e-9))

    def advance(self, state: State, span: float, air: Air) -> State:
        """Angular momentum is kept; the turn is the one at the step's midpoint."""
        rotation = np.array(axes(state.attitude))
        own_spin = rotation @ state.spin
        momentum = self.shape.inertia @ own_spin @ rotation
        for _ in range(2):
            own_spin = self.shape.inverse_inertia @ (
                np.array(axes(turned(state.attitude, *(own_spin * span / 2).tolist()))) @ momentum
            )
        attitude = turned(state.attitude, *(own_spin * span).tolist())
        rotation = np.array(axes(attitude))
        spin = triple(self.shape.inverse_inertia @ (rotation @ momentum) @ rotation)
        return self.in_air.advance(state, span, air)._replace(spin=spin, attitude=attitude)

    def meet(self, near: SurfaceHit, air: Air, world: CollisionWorld, log: FlightLog) -> None:
        tumble(self, air, world, log)
