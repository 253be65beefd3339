"""Finds a disc's release for a target, changing as little as it can, or going round what is in the way."""

from dataclasses import dataclass, replace
from math import pi

import numpy as np

from ..errors import Refusal
from ..math import vectors as vec
from ..math.triples import ZERO, from_polar, plus, polar, triple
from ..math.vectors import Array
from .aiming import Blocked, Target, check_arrival, check_clear
from .collision_world import CollisionWorld, EmptyWorld
from .flight import Track
from .throw import Throw

FASTEST = 40.0  # m/s; the record is a little over this
_TOLERANCE = 0.03  # m
# Speed, heading, elevation and bank: their limits, and the changes that a thrower minds equally.
_LOW, _HIGH = np.array([1.0, -np.inf, -1.2, -np.inf]), np.array([FASTEST, np.inf, 1.4, np.inf])
_SCALES = np.array([3.0, 0.3, 0.08, 0.15])
# Going left means setting off to the left, banked to the right to come back.
_DETOURS = {
    "STRAIGHT": np.zeros(4),
    "LEFT": np.array([0.0, 0.22, 0.05, -0.3]),
    "RIGHT": np.array([0.0, -0.22, 0.05, 0.3]),
    "OVER": np.array([2.0, 0.0, 0.2, 0.0]),
}


@dataclass(frozen=True)
class Locks:
    speed: bool = False
    elevation: bool = False
    bank: bool = False


def aim_disc(
    throw: Throw, world: CollisionWorld, target: Target, locks: Locks, line: str, arrival: float | None = None
) -> tuple[Throw, str]:
    """Return the throw and the line that it takes. The line "ANY" is the first of them that is clear."""
    check_arrival(throw, arrival)
    if any(throw.carried) and not (locks.speed or locks.elevation):
        # A hand may give most of the speed, so search the whole release. Only a lock needs the thrower's part.
        whole = replace(throw, velocity=plus(throw.velocity, throw.carried), carried=ZERO)
        aimed, line = aim_disc(whole, world, target, locks, line, arrival)
        return replace(aimed, velocity=plus(aimed.velocity, throw.carried, -1), carried=throw.carried), line
    target = target.reachable(throw.projectile.inner_radius, world)
    free = np.array([not locks.speed, True, not locks.elevation, not locks.bank])
    refusals = []
    for name in _DETOURS if line == "ANY" else [line]:
        for width in (0,) if name == "STRAIGHT" else (1, 1.8, 2.7):
            try:
                return _along(throw, world, target, free, width * _DETOURS[name], arrival), name
            except Refusal as refusal:
                refusals.append(refusal)
        if not any(isinstance(refusal, Blocked) for refusal in refusals):
            break
    raise next((refusal for refusal in refusals if isinstance(refusal, Blocked)), refusals[0])


def _with(throw: Throw, values: Array) -> Throw:
    assert throw.disc
    speed, heading, elevation, bank = values.tolist()
    return replace(throw, velocity=from_polar(speed, heading, elevation), disc=replace(throw.disc, bank=bank))


def _along(
    throw: Throw, world: CollisionWorld, target: Target, free: Array, detour: Array, arrival: float | None
) -> Throw:
    assert throw.disc
    speed, _, elevation = polar(throw.velocity)
    distance, toward, rise = polar(triple(target.track.at(arrival or 0.0) - throw.position))
    present = np.array([speed, toward, elevation, throw.disc.bank])
    # A detour holds on to whatever makes it one, and lets the rest do the aiming.
    scales = _SCALES * free * np.where((detour != 0) & [False, free[3], detour[1] == 0, False], 0.08, 1)
    plain = np.array([min(2.6 * np.sqrt(distance) + 1, 33), toward, rise + 0.17, present[3] * (abs(present[3]) > 1)])
    if detour.any():
        present[3] = plain[3] if free[3] else present[3]
    lofted = plain + np.array([3, 0, 0.2, 0])
    best = np.inf
    for seed in (present, plain, lofted):
        values, miss = _converge(throw, target, np.where(free, seed + detour, present), scales, arrival)
        best = min(best, miss)
        if miss < _TOLERANCE:
            aimed = _with(throw, _onto_the_rim(throw, world, target, values, scales, arrival))
            check_clear(aimed, world, target, 0.1 + throw.projectile.radius / 2)
            return aimed
    held = " with the locked settings" if not free.all() else ""
    when = " on the arrival frame" if arrival else ""
    raise Refusal(f"the target is out of reach{when}{held}: the nearest throw misses by {best:.2f} m")


def _onto_the_rim(
    throw: Throw, world: CollisionWorld, target: Target, values: Array, scales: Array, arrival: float | None
) -> Array:
    """A tilted disc lands on its rim with its centre still in the air, so aim that much higher."""
    for _ in range(3):
        flight = replace(_with(throw, values), max_bounces=0).fly(world)
        if not flight.contacts or flight.closest(target.track)[1] < _TOLERANCE:
            break
        hit = flight.contacts[0]
        offset = hit.position - target.track.at(hit.time)
        height = float(offset @ hit.normal)
        if not 0 < height < throw.projectile.radius or vec.length(offset - height * np.array(hit.normal)) < _TOLERANCE:
            break
        raised = Track(target.track.times, target.track.points + height * np.array(hit.normal))
        values = _converge(throw, replace(target, track=raised), values, scales, arrival)[0]
    return values


def _converge(throw: Throw, target: Target, values: Array, scales: Array, arrival: float | None) -> tuple[Array, float]:
    """Damped Gauss-Newton steps, each the least change that would close the miss."""

    def miss(values: Array) -> Array:
        if arrival is None:
            return target.miss(_with(throw, values).fly(EmptyWorld(), floor))
        flight = replace(_with(throw, values), duration=arrival).fly(EmptyWorld())
        return flight.states[-1].position - target.track.at(arrival)

    # With no time set, the miss is at right angles to the flight, so only two of its directions mean anything.
    rank = 2 if arrival is None else 3
    floor = min(throw.position[2], target.track.points[:, 2].min()) - 4

    values = np.clip(values, np.minimum(_LOW, values * (scales == 0)), np.maximum(_HIGH, values * (scales == 0)))
    values[1] = (values[1] + pi) % (2 * pi) - pi
    error = miss(values)
    for _ in range(14):
        if vec.length(error) < _TOLERANCE / 10:
            break
        axes = np.diag(scales)[scales > 0]
        slopes = np.array([(miss(values + 0.02 * axis) - error) / 0.02 for axis in axes]).T
        left, sizes, right = np.linalg.svd(slopes, full_matrices=False)
        step = -(left[:, :rank].T @ error / np.maximum(sizes[:rank], 1e-6)) @ right[:rank]
        step = step / max(1, vec.length(step) / 2.5) @ axes
        for share in (1, 0.4, 0.12):
            trial = np.where(scales > 0, np.clip(values + share * step, _LOW, _HIGH), values)
            if vec.length(trial_error := miss(trial)) < vec.length(error):
                values, error = trial, trial_error
                break
        else:
            break
    return values, float(vec.length(error))
