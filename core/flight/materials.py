"""How a projectile behaves against a surface."""

from dataclasses import dataclass

from ..math.triples import plus, scaled
from .collision_world import Surface, SurfaceHit
from .flight import State

# Slower than this toward a surface is a touch, not a bounce: the hop would be about a millimetre.
BOUNCE_SPEED = 0.15  # m/s
_SOFT_FRICTION, _SOFT_ROLLING = 1.2, 0.5
_SOFT_KEEPS = 0.3  # of the speed and spin of whatever ploughs into it


@dataclass(frozen=True)
class Material:
    friction: float = 0.5
    bounciness: float = 0.6
    rolling: float = 0.01  # resisting torque, over weight times radius
    simple: bool = False  # the game-engine rule, without spin
    sticky: bool = False

    def against(self, surface: Surface) -> tuple[float, float, float]:
        """Return the friction, bounciness and rolling resistance of a contact."""
        if surface.soft:
            return max(self.friction, _SOFT_FRICTION), 0.0, max(self.rolling, _SOFT_ROLLING)
        return (
            self.friction if surface.friction is None else surface.friction,
            self.bounciness if surface.bounciness is None else surface.bounciness,
            self.rolling,
        )


def cushioned(state: State, near: SurfaceHit) -> State:
    """Return the state after a blow has been swallowed by a surface, if that is soft."""
    if not near.surface.soft:
        return state
    velocity = plus(near.velocity, plus(state.velocity, near.velocity, -1), _SOFT_KEEPS)
    return state._replace(velocity=velocity, spin=scaled(state.spin, _SOFT_KEEPS))
