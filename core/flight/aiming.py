"""What aiming a ball and aiming a disc have in common: the target, and what to say on missing it."""

from dataclasses import dataclass, replace

import numpy as np

from ..errors import Refusal
from ..math import vectors as vec
from ..math.triples import triple
from ..math.vectors import Array
from .collision_world import CollisionWorld, SurfaceHit
from .flight import Flight, Track
from .throw import Throw, pushed_clear


@dataclass(frozen=True)
class Target:
    track: Track
    names: frozenset[str] = frozenset()  # colliders that are the target itself, so that hitting one is arriving

    def reachable(self, radius: float, world: CollisionWorld) -> "Target":
        """Return a target that lies on a surface moved to where the projectile's centre would be."""
        if len(self.track.points) > 1:
            return self
        point = self.track.points[0]
        lifted = triple(point + np.array([0, 0, 1e-3 * radius]))
        near = world.nearest(lifted, 0.0, radius * 0.998)
        if near is None or near.surface.name in self.names:
            return self
        place = pushed_clear(lifted, radius, world, 0.0, deepest=1.0)
        return (
            self if isinstance(place, SurfaceHit) else replace(self, track=Track(self.track.times, np.array([place])))
        )

    def miss(self, flight: Flight, after: float = 0.0) -> Array:
        """Return the vector from the target to the flight, where they are closest."""
        time = np.array([flight.closest(self.track, after)[0]])
        return (flight.positions(time) - self.track.at(time))[0]


class Blocked(Refusal):
    pass


def check_arrival(throw: Throw, time: float | None) -> None:
    if time is not None and not 0 < time <= throw.duration:
        raise Refusal("the arrival frame must come after the release and within the flight's duration")


def check_clear(throw: Throw, world: CollisionWorld, target: Target, tolerance: float) -> None:
    """Refuse if the scene stops a throw that in open air would reach the target."""
    flight = replace(throw, max_bounces=0).fly(world)
    if flight.closest(target.track)[1] <= tolerance or not flight.contacts:
        return
    hit = flight.contacts[0]
    if hit.collider not in target.names:
        short = float(vec.length(hit.position - target.track.at(hit.time)))
        raise Blocked(f"the throw is blocked by '{hit.collider}', {short:.2f} m short of the target")
