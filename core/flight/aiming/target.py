"""What is aimed at, and the checks that every kind of aim makes."""

from dataclasses import dataclass, replace

import numpy as np

from ...errors import Refusal
from ...math import vectors as vec
from ...math.triples import triple
from ..collision_world import CollisionWorld, SurfaceHit
from ..flight import Track
from ..separation import depenetrate
from ..throw import Throw

# Both are fractions of the projectile's radius.
_LIFT = 1e-3  # raises a target that lies exactly on a floor, so that it is pushed out upward
_OVERLAP_DISTANCE = 0.998  # a target that is farther from every surface stays where it is


@dataclass(frozen=True)
class Target:
    track: Track
    names: frozenset[str] = frozenset()  # colliders that are the target itself, so that hitting one is arriving

    def reachable(self, radius: float, world: CollisionWorld) -> "Target":
        """Return the target moved off any surface that it lies on, to where the projectile's centre can be."""
        if len(self.track.points) > 1:
            return self
        lifted = triple(self.track.points[0] + np.array([0, 0, _LIFT * radius]))
        hit = world.nearest(lifted, 0.0, radius * _OVERLAP_DISTANCE)
        if hit is None or hit.surface.name in self.names:
            return self
        position = depenetrate(lifted, radius, world, max_depth=1.0)
        if isinstance(position, SurfaceHit):
            return self
        return replace(self, track=Track(self.track.times, np.array([position])))


class Blocked(Refusal):
    """The throw would reach the target in open air, but a collider is in the way."""


def check_arrival(throw: Throw, time: float | None) -> None:
    if time is not None and not 0 < time <= throw.duration:
        raise Refusal("the arrival frame must come after the release and within the flight's duration")


def check_clear(throw: Throw, world: CollisionWorld, target: Target, tolerance: float) -> None:
    """Raise `Blocked` if the throw hits a collider before it comes within the tolerance of the target."""
    flight = replace(throw, max_bounces=0).fly(world)
    _, miss = flight.closest(target.track)
    if miss <= tolerance or not flight.contacts:
        return
    contact = flight.contacts[0]
    if contact.collider not in target.names:
        shortfall = float(vec.length(contact.position - target.track.at(contact.time)))
        raise Blocked(f"the throw is blocked by '{contact.collider}', {shortfall:.2f} m short of the target")
