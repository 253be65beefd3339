"""Flies any projectile: through the air until it nears something, then as it sees fit until it is clear."""

from math import exp, hypot, inf
from typing import Protocol

from ..math.triples import ZERO, plus, scaled
from .air import Air
from .collision_world import CollisionWorld, SurfaceHit
from .flight import Ending, Flight, FlightLog, State
from .sweep import first_touch

# Past this many states a flight is going nowhere, and ends rather than hang.
MOST_STATES = 200_000
_FOLIAGE_BRAKE = 22.0  # 1/s while in touch with it


class Projectile(Protocol):
    @property
    def radius(self) -> float:
        """Of a sphere that holds it."""
        ...

    @property
    def inner_radius(self) -> float:
        """The radius of a sphere that it holds."""
        ...

    @property
    def tracks_attitude(self) -> bool: ...

    def longest_step(self, state: State, air: Air) -> float: ...

    def advance(self, state: State, span: float, air: Air) -> State:
        """Return the state after a time in free flight."""
        ...

    def meet(self, near: SurfaceHit, air: Air, world: CollisionWorld, log: FlightLog) -> None:
        """Carry the log on from a touch, until the projectile is in the air again or the flight ends."""
        ...


def fly(
    projectile: Projectile,
    release: State,
    air: Air,
    world: CollisionWorld,
    duration: float,
    max_bounces: int,
    floor: float = -inf,
) -> Flight:
    log = FlightLog([release], duration, max_bounces)
    states, radius = log.states, projectile.radius
    while goes_on(log) and states[-1].position[2] > floor:
        state = states[-1]
        span = min(projectile.longest_step(state, air), duration - state.time)
        if world.has_foliage:
            state, longest = through_foliage(state, radius, world, log)
            span = min(span, longest)
        end = projectile.advance(state, span, air)
        touch = first_touch(state, end, radius, world)
        if touch is None:
            states.append(end)
            continue
        time, position, near = touch
        if time > state.time:
            states.append(projectile.advance(state, time - state.time, air)._replace(position=position))
        projectile.meet(near, air, world, log)
    return Flight(states, log.contacts, log.ending or Ending.TIME, projectile.tracks_attitude)


def goes_on(log: FlightLog) -> bool:
    if len(log.states) > MOST_STATES:
        log.ending = Ending.WEDGED
    return log.ending is None and log.states[-1].time < log.duration - 1e-9


def rest(log: FlightLog, radius: float, world: CollisionWorld) -> None:
    """End the flight at rest, or wait there if something is going to come by."""
    state = log.states[-1]
    wakes = world.next_motion(state.position, 1.1 * radius, state.time, log.duration)
    if wakes > state.time:
        still = log.states[-1] = state._replace(velocity=ZERO, spin=ZERO)
        if wakes < log.duration:
            log.states.append(still._replace(time=wakes))
        else:
            log.ending = Ending.REST


def through_foliage(state: State, radius: float, world: CollisionWorld, log: FlightLog) -> tuple[State, float]:
    """Brake the latest state for the time it has just spent among leaves or chains; also limit the next step."""
    speed = hypot(*state.velocity) + 1
    near = world.foliage(state.position, state.time, radius + 0.25 * speed)
    if near is None:
        return state, 0.2
    if near.distance < radius and len(log.states) > 1:
        spent = min(state.time - log.states[-2].time, 0.01)
        # Drag grows with speed, so a hard throw is stopped in little more depth than a soft one.
        kept = exp(-spent * _FOLIAGE_BRAKE * speed / 3)
        velocity = plus(near.velocity, plus(state.velocity, near.velocity, -1), kept)
        state = log.states[-1] = state._replace(velocity=velocity, spin=scaled(state.spin, kept))
    return state, max(near.distance - radius, min(0.2 * radius, 0.01)) / speed
