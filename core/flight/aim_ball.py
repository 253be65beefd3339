"""Finds the velocity that takes a ball to a target: at a given speed, by a given apex, or at a given time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import hypot, inf, pi

import numpy as np
from scipy.optimize import brentq, least_squares, minimize_scalar, root

from .. import quaternions as quat
from ..errors import Refusal
from ..quaternions import Array
from .aiming import Blocked, Target, check_clear
from .flight import Flight
from .surroundings import OpenAir, Surroundings
from .throw import Throw
from .vectors import from_polar, polar, triple

FASTEST = 2000.0  # m/s
_TOLERANCE = 0.005  # m


@dataclass(frozen=True)
class Wish:
    """With neither an apex nor a time, the present speed is kept."""

    high: bool = False
    apex: float | None = None  # above the release
    time: float | None = None
    bounces: int = 0


def aim_ball(throw: Throw, world: Surroundings, target: Target, wish: Wish) -> Throw:
    if wish.time is not None and not 0 < wish.time <= throw.duration:
        raise Refusal("the arrival frame must come after the release and within the flight's duration")
    target = target.reachable(throw.projectile.core, world)
    if wish.bounces:
        return _by_bounces(throw, world, target, wish)
    aimed = _direct(throw, target, wish)
    try:
        check_clear(aimed, world, target, _TOLERANCE)
    except Blocked as blocked:
        if wish.apex is None and wish.time is None and _is_clear(throw, world, target, Wish(high=not wish.high)):
            raise Blocked(f"{blocked}; the {'low' if wish.high else 'high'} arc is clear") from None
        raise
    return aimed


def _is_clear(throw: Throw, world: Surroundings, target: Target, wish: Wish) -> bool:
    try:
        check_clear(_direct(throw, target, wish), world, target, _TOLERANCE)
    except Refusal:
        return False
    return True


def _open_flight(throw: Throw, velocity: Array, time: float) -> Flight:
    # A prop's centre flies as a ball does, and much more cheaply.
    projectile = getattr(throw.projectile, "in_air", throw.projectile)
    return replace(throw, projectile=projectile, velocity=triple(velocity), duration=time).fly(OpenAir())


def _arriving(throw: Throw, target: Target, time: float) -> Array:
    """Return the velocity that meets the target at a time, or infinities if none does."""
    goal = target.track.at(time)
    guess = (goal - throw.position) / time - np.array(throw.air.gravity) * time / 2 - throw.carried

    def miss(velocity: Array) -> Array:
        return _open_flight(throw, np.clip(velocity, -FASTEST, FASTEST), time).states[-1].position - goal

    if quat.length(guess) < FASTEST:
        # Starting off zero lets the solver's relative steps probe every axis.
        found = root(lambda shifted: miss(shifted - 10), guess + 10, options={"maxfev": 60, "xtol": 1e-9})
        if quat.length(found.fun) < 1e-4:
            return found.x - 10
    return np.full(3, inf)


def _apex(flight: Flight) -> float:
    heights = flight.positions(np.linspace(0, flight.duration, 400))[:, 2]
    return float(heights.max() - heights[0])


def _direct(throw: Throw, target: Target, wish: Wish) -> Throw:
    """Each arrival time has one velocity, so every wish is a search along time."""
    times = np.geomspace(min(2e-3, throw.duration / 100), throw.duration, 36)

    def needed(time: float) -> float:
        return min(float(quat.length(_arriving(throw, target, time))), 2 * FASTEST)

    if wish.time is not None:
        time = wish.time
    elif wish.apex is not None:
        time = _time_for_apex(throw, target, wish.apex, times)
    else:
        speed = hypot(*throw.velocity)
        needs = np.array([needed(time) for time in times])
        best = int(needs.argmin())
        bounds = times[max(best - 1, 0)], times[min(best + 1, len(times) - 1)]
        easiest = minimize_scalar(needed, bounds=bounds, method="bounded")
        times[best], needs[best] = easiest.x, easiest.fun  # type: ignore[union-attr]
        if needs[best] > speed:
            raise _out_of_reach(throw, target, float(times[best]), float(needs[best]))
        crossings = np.flatnonzero(np.diff(needs > speed))
        if wish.high and needs[-1] <= speed:
            raise Refusal(f"the high arc would take longer than the flight's duration of {throw.duration:g} s")
        index = crossings[-1 if wish.high else 0] if len(crossings) and (wish.high or needs[0] > speed) else None
        time = times[0] if index is None else _solve(lambda time: needed(time) - speed, times[index], times[index + 1])
    velocity = _arriving(throw, target, float(time))
    if not np.isfinite(velocity).all():
        raise Refusal(f"the target is out of reach: no speed up to {FASTEST:g} m/s gets there through the air in time")
    return replace(throw, velocity=triple(velocity))


def _solve(function: Callable[[float], float], low: float, high: float) -> float:
    return float(brentq(function, low, high, xtol=1e-9))  # type: ignore[arg-type]


def _time_for_apex(throw: Throw, target: Target, apex: float, times: Array) -> float:
    def excess(time: float) -> float:
        velocity = _arriving(throw, target, time)
        return _apex(_open_flight(throw, velocity, time)) - apex if np.isfinite(velocity).all() else np.nan

    excesses = np.array([excess(time) for time in times])
    rising = np.flatnonzero((excesses[:-1] <= 0) & (excesses[1:] > 0))
    if len(rising):
        return _solve(excess, times[rising[-1]], times[rising[-1] + 1])
    if (excesses > 0).any():
        raise Refusal(f"the target is out of reach: it is {np.nanmin(excesses):.2f} m above the apex")
    raise Refusal(f"the target is out of reach by that apex within the flight's duration of {throw.duration:g} s")


def _out_of_reach(throw: Throw, target: Target, time: float, needed: float) -> Refusal:
    speed, best = hypot(*throw.velocity), _arriving(throw, target, time)
    if not np.isfinite(best).all():
        return Refusal(f"the target is out of reach: no speed up to {FASTEST:g} m/s gets there through the air in time")
    short = _open_flight(throw, best * speed / needed, throw.duration).closest(target.track)[1]
    return Refusal(
        f"the target is out of reach by {short:.2f} m: it takes {needed:.2f} m/s, and the throw has {speed:.2f}"
    )


def _by_bounces(throw: Throw, world: Surroundings, target: Target, wish: Wish) -> Throw:
    """Bounces make many separate answers, so try a fan of directions and polish the most promising."""
    if wish.bounces > throw.max_bounces:
        raise Refusal(f"arriving after {wish.bounces} bounces needs Max Bounces to be at least that")
    speed = hypot(*throw.velocity) or 5.0
    keeps_speed = wish.apex is None and wish.time is None

    def velocity_for(values: Array) -> tuple[float, float, float]:
        return from_polar(speed if keeps_speed else float(values[2]), float(values[0]), float(values[1]))

    def miss(values: Array) -> Array:
        flight = replace(throw, velocity=velocity_for(values), max_bounces=wish.bounces).fly(world)
        if len(flight.contacts) < wish.bounces:
            return np.full(4, 1e3)
        last = flight.contacts[wish.bounces - 1].time
        if wish.time is not None:
            time = np.array([np.clip(wish.time, last, flight.duration)])
            return np.r_[(flight.positions(time) - target.track.at(time))[0], 5 * (time - wish.time)]
        return np.r_[target.miss(flight, last), 0 if wish.apex is None else _apex(flight) - wish.apex]

    toward = polar(triple(target.track.at(0.0) - throw.position))[1]
    speeds = [speed] if keeps_speed else [3.0, 6.0, 12.0]
    fan = [(toward, elevation, pace) for elevation in np.linspace(-1.45, 1.45, 40) for pace in speeds]
    fan += [(toward + 2.39996 * k, np.arcsin(k / 100.5 - 1 + 1e-3), speeds[k % len(speeds)]) for k in range(201)]
    starts = np.array(fan)[:, : 2 if keeps_speed else 3]
    ranked = starts[np.argsort([quat.length(miss(start)) for start in starts])[:10]]
    # The offset keeps the solver's relative steps from vanishing at an angle of zero.
    results = [
        least_squares(lambda x: miss(x - 4 * pi), start + 4 * pi, diff_step=3e-5, max_nfev=25) for start in ranked
    ]
    hits = [result.x - 4 * pi for result in results if quat.length(result.fun) < _TOLERANCE]
    if not hits:
        short = min(float(quat.length(result.fun)) for result in results)
        how = f"the nearest misses by {short:.2f} m" if short < 1e3 else "no throw bounces that often"
        raise Refusal(f"the target is out of reach after {wish.bounces} bounce(s): {how}")
    chosen = (max if wish.high else min)(hits, key=lambda values: velocity_for(values)[2])
    return replace(throw, velocity=velocity_for(chosen))
