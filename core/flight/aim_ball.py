"""Finds the velocity that takes a ball to a target: at a given speed, by a given apex, or at a given time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from math import hypot, inf, pi

import numpy as np
from scipy.optimize import brentq, least_squares, minimize_scalar, root

from ..errors import Refusal
from ..math import vectors as vec
from ..math.triples import from_polar, polar, triple
from ..math.vectors import Array
from .aiming import Blocked, Target, check_arrival, check_clear
from .collision_world import CollisionWorld, EmptyWorld
from .flight import Flight
from .throw import Throw

FASTEST = 2000.0  # m/s
_TOLERANCE = 0.005  # m
_TOO_FAR = f"the target is out of reach: no speed up to {FASTEST:g} m/s gets there through the air in time"


@dataclass(frozen=True)
class AimGoal:
    """With neither an apex nor a time, the present speed is kept."""

    high: bool = False
    apex: float | None = None  # above the release
    time: float | None = None
    bounces: int = 0


def aim_ball(throw: Throw, world: CollisionWorld, target: Target, goal: AimGoal) -> Throw:
    check_arrival(throw, goal.time)
    target = target.reachable(throw.projectile.inner_radius, world)
    if goal.bounces:
        return _by_bounces(throw, world, target, goal)
    aimed = _direct(throw, target, goal)
    try:
        check_clear(aimed, world, target, _TOLERANCE)
    except Blocked as blocked:
        if goal.apex is None and goal.time is None and _is_clear(throw, world, target, AimGoal(high=not goal.high)):
            raise Blocked(f"{blocked}; the {'low' if goal.high else 'high'} arc is clear") from None
        raise
    return aimed


def _is_clear(throw: Throw, world: CollisionWorld, target: Target, goal: AimGoal) -> bool:
    try:
        check_clear(_direct(throw, target, goal), world, target, _TOLERANCE)
    except Refusal:
        return False
    return True


def _open_flight(throw: Throw, velocity: Array, time: float) -> Flight:
    # A prop's centre flies as a ball does, and much more cheaply.
    projectile = getattr(throw.projectile, "in_air", throw.projectile)
    return replace(throw, projectile=projectile, velocity=triple(velocity), duration=time).fly(EmptyWorld())


class _Arrivals:
    """The one velocity that meets the target at each time. Each search starts from the last answer."""

    def __init__(self, throw: Throw, target: Target) -> None:
        self.throw, self.target = throw, target
        self._for_air = np.zeros(3)

    def velocity(self, time: float) -> Array:
        """Return infinities if no velocity does."""
        throw, goal = self.throw, self.target.track.at(time)
        in_vacuum = (goal - throw.position) / time - np.array(throw.air.gravity) * time / 2 - throw.carried

        def miss(velocity: Array) -> Array:
            return _open_flight(throw, np.clip(velocity, -FASTEST, FASTEST), time).states[-1].position - goal

        if vec.length(in_vacuum) < FASTEST:
            # Starting off zero lets the solver's relative steps probe every axis.
            found = root(lambda x: miss(x - 10), in_vacuum + self._for_air + 10, options={"maxfev": 40, "xtol": 1e-9})
            if vec.length(found.fun) < 1e-4:
                self._for_air = found.x - 10 - in_vacuum
                return found.x - 10
        return np.full(3, inf)

    def speed(self, time: float) -> float:
        return min(float(vec.length(self.velocity(time))), 2 * FASTEST)

    def apex(self, time: float) -> float:
        velocity = self.velocity(time)
        return _apex(_open_flight(self.throw, velocity, time)) if np.isfinite(velocity).all() else np.nan


def _apex(flight: Flight) -> float:
    heights = flight.positions(np.linspace(0, flight.duration, 400))[:, 2]
    return float(heights.max() - heights[0])


def _direct(throw: Throw, target: Target, goal: AimGoal) -> Throw:
    """Each arrival time has one velocity, so every wish is a search along time."""
    arrivals, times = (
        _Arrivals(throw, target),
        np.geomspace(min(2e-3, throw.duration / 100), throw.duration, 30).tolist(),
    )
    if goal.time is not None:
        time = goal.time
    elif goal.apex is not None:
        time = _time_for_apex(arrivals, times, goal.apex)
    else:
        time = _time_for_speed(arrivals, times, hypot(*throw.velocity), goal.high)
    velocity = arrivals.velocity(time)
    if not np.isfinite(velocity).all():
        raise Refusal(_TOO_FAR)
    return replace(throw, velocity=triple(velocity))


def _solve(function: Callable[[float], float], value: float, low: float, high: float) -> float:
    return float(brentq(lambda time: function(time) - value, low, high, xtol=1e-9))  # type: ignore[arg-type]


def _time_for_speed(arrivals: _Arrivals, times: list[float], speed: float, high: bool) -> float:
    """The speed needed falls with time, then rises again: the low arc is on the way down, the high on the way up."""
    needs = [arrivals.speed(times[0])]
    for before, time in pairwise(times):
        needs.append(arrivals.speed(time))
        if (needs[-2] > speed) != (needs[-1] > speed) and (needs[-1] > speed) == high:
            return _solve(arrivals.speed, speed, before, time)
        if needs[-1] > max(3 * min(needs), speed):
            break
    if min(needs) <= speed:
        if high:
            raise Refusal(f"the high arc would take longer than the flight's duration of {times[-1]:g} s")
        return times[0]
    best = int(np.argmin(needs))
    early, late = times[max(best - 1, 0)], times[min(best + 1, len(times) - 1)]
    easiest = float(minimize_scalar(arrivals.speed, bounds=(early, late), method="bounded").x)  # type: ignore[union-attr]
    if (needed := arrivals.speed(easiest)) <= speed:
        return _solve(arrivals.speed, speed, *((easiest, late) if high else (early, easiest)))
    if needed > FASTEST:
        raise Refusal(_TOO_FAR)
    nearest = _open_flight(arrivals.throw, arrivals.velocity(easiest) * speed / needed, times[-1])
    short = nearest.closest(arrivals.target.track)[1]
    raise Refusal(
        f"the target is out of reach by {short:.2f} m: it takes {needed:.2f} m/s, and the throw has {speed:.2f}"
    )


def _time_for_apex(arrivals: _Arrivals, times: list[float], apex: float) -> float:
    heights = [arrivals.apex(times[0])]
    for before, time in pairwise(times):
        heights.append(arrivals.apex(time))
        if heights[-2] <= apex < heights[-1]:
            return _solve(arrivals.apex, apex, before, time)
    if any(height > apex for height in heights):
        raise Refusal(f"the target is out of reach: it is {np.nanmin(heights) - apex:.2f} m above the apex")
    raise Refusal(f"the target is out of reach by that apex within the flight's duration of {times[-1]:g} s")


def _by_bounces(throw: Throw, world: CollisionWorld, target: Target, goal: AimGoal) -> Throw:
    """Bounces make many separate answers, so try a fan of directions and polish the most promising."""
    if goal.bounces > throw.max_bounces:
        raise Refusal(f"arriving after {goal.bounces} bounces needs Max Bounces to be at least that")
    speed = hypot(*throw.velocity) or 5.0
    keeps_speed = goal.apex is None and goal.time is None

    def velocity_for(values: Array) -> tuple[float, float, float]:
        return from_polar(speed if keeps_speed else float(values[2]), float(values[0]), float(values[1]))

    def miss(values: Array) -> Array:
        flight = replace(throw, velocity=velocity_for(values), max_bounces=goal.bounces).fly(world)
        if len(flight.contacts) < goal.bounces:
            return np.full(4, 1e3)
        last = flight.contacts[goal.bounces - 1].time
        if goal.time is not None:
            time = np.array([np.clip(goal.time, last, flight.duration)])
            return np.r_[(flight.positions(time) - target.track.at(time))[0], 5 * (time - goal.time)]
        return np.r_[target.miss(flight, last), 0 if goal.apex is None else _apex(flight) - goal.apex]

    toward = polar(triple(target.track.at(0.0) - throw.position))[1]
    speeds = [speed] if keeps_speed else [3.0, 6.0, 12.0]
    fan = [(toward, elevation, pace) for elevation in np.linspace(-1.45, 1.45, 40) for pace in speeds]
    fan += [(toward + 2.39996 * k, np.arcsin(k / 100.5 - 1 + 1e-3), speeds[k % len(speeds)]) for k in range(201)]
    starts = np.array(fan)[:, : 2 if keeps_speed else 3]
    ranked = starts[np.argsort([vec.length(miss(start)) for start in starts])[:10]]
    # The offset keeps the solver's relative steps from vanishing at an angle of zero.
    results = [
        least_squares(lambda x: miss(x - 4 * pi), start + 4 * pi, diff_step=3e-5, max_nfev=25) for start in ranked
    ]
    hits = [result.x - 4 * pi for result in results if vec.length(result.fun) < _TOLERANCE]
    if not hits:
        short = min(float(vec.length(result.fun)) for result in results)
        how = f"the nearest misses by {short:.2f} m" if short < 1e3 else "no throw bounces that often"
        raise Refusal(f"the target is out of reach after {goal.bounces} bounce(s): {how}")
    chosen = (max if goal.high else min)(hits, key=lambda values: velocity_for(values)[2])
    return replace(throw, velocity=velocity_for(chosen))
