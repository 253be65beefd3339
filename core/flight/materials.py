"""The friction, restitution and rolling resistance between a projectile and a surface."""

from dataclasses import dataclass

from ..math.triples import lerp, scaled
from .collision_world import Surface, SurfaceHit
from .flight import State

BOUNCE_SPEED = 0.15  # m/s; a slower impact does not bounce, since the hop would be about a millimetre

_SOFT_MIN_FRICTION = 1.2
_SOFT_MIN_ROLLING = 0.5
_SOFT_RETAINED = 0.3  # the fraction of speed and spin that is left after an impact on a soft surface


@dataclass(frozen=True)
class Material:
    friction: float = 0.5  # the Coulomb coefficient
    bounciness: float = 0.6  # the coefficient of restitution
    rolling: float = 0.01  # the resisting torque, over weight times radius
    simple: bool = False  # bounces by the game-engine rule, and slides without spinning
    sticky: bool = False  # the flight ends at the first impact

    def against(self, surface: Surface) -> tuple[float, float, float]:
        """Return the friction, bounciness and rolling resistance of a contact with the surface."""
        if surface.soft:
            return max(self.friction, _SOFT_MIN_FRICTION), 0.0, max(self.rolling, _SOFT_MIN_ROLLING)
        return (
            self.friction if surface.friction is None else surface.friction,
            self.bounciness if surface.bounciness is None else surface.bounciness,
            self.rolling,
        )


def absorb_impact(state: State, hit: SurfaceHit) -> State:
    """Return the state slowed by an impact if the surface is soft, and otherwise unchanged."""
    return damp(state, hit, _SOFT_RETAINED) if hit.surface.soft else state


def damp(state: State, hit: SurfaceHit, retained: float) -> State:
    """Return the state with a fraction of its spin, and of its velocity relative to the surface."""
    return state._replace(velocity=lerp(hit.velocity, state.velocity, retained), spin=scaled(state.spin, retained))
