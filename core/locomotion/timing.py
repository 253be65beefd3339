"""When each part of the line is reached: speeds, bends, stops, waits and deadlines."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from ..errors import Refusal
from ..math.filters import accumulate
from ..math.vectors import Array
from .path import SPACING, GroundPath
from .request import WalkRequest

LONGEST_WALK = 3600.0  # s
FASTEST = 12.0  # m/s
_SLOWEST = 0.02  # m/s
_STAND_BEFORE = 0.5  # s
# From the body's stopping to the last foot's coming down beside the other. A stop's time is when it is done.
_SETTLE, _SETTLE_AT_END = 0.35, 0.9  # s


@dataclass(frozen=True, eq=False)
class Timing:
    """Distance along the line, and the speed that is being aimed for, at increasing times."""

    times: Array
    along: Array
    cruise: Array
    pins: list[float]  # times at which the hips must be exactly on schedule
    arrivals: list[float]  # at each waypoint


def slope_stride(slopes: Array) -> Array:
    """Steps shorten on a hill, to about one tread on stairs."""
    return np.maximum(1 / (1 + (np.abs(slopes) / 0.56) ** 3), 0.42)


def grip(speed: Any) -> Any:
    """Return the acceleration, in m/s², that goes with a cruising speed. Runners accept more than walkers."""
    return 0.6 + 0.7 * speed


class _Standing(NamedTuple):
    """How long the character stands at each point of the line: before its time there counts, and after."""

    before: Array
    after: Array


def timing(line: GroundPath, direction: WalkRequest) -> Timing:
    if direction.times is not None:
        return _following(line, direction.times)
    waypoints = direction.waypoints
    marks = [int(np.abs(line.along - line.at_share(waypoint.place)).argmin()) for waypoint in waypoints]
    first, last = (int(np.abs(line.along - end).argmin()) for end in line.span)
    before, after = standing = _standing(direction, marks, first, last, len(line.along))
    deadlines = {
        mark: waypoint.time
        for mark, waypoint in zip(marks, waypoints, strict=True)
        if waypoint.time is not None and mark > first
    }
    if direction.duration is not None:
        deadlines[last] = direction.duration - after[last]
    cruise, times = _in_time(line, _cruise(line, direction, marks), standing, first, deadlines)
    if times[last] + after[last] > LONGEST_WALK:
        raise Refusal("at this speed the walk would take more than an hour")

    walked = slice(first, last + 1)
    moments = np.stack([times - before, times + after], axis=1)[walked].ravel()
    pins = [float(times[mark]) for mark in {*deadlines, *np.flatnonzero(before).tolist()} if first < mark < last]
    along, cruise = np.repeat(line.along[walked], 2), np.repeat(cruise[walked], 2)
    return Timing(np.maximum(moments, 0), along, cruise, pins, times[marks].tolist())


def _cruise(line: GroundPath, direction: WalkRequest, marks: list[int]) -> Array:
    """Return the speed asked for at each point of the line. `marks` are the waypoints' points."""
    if min(direction.speed, *(waypoint.speed or np.inf for waypoint in direction.waypoints), np.inf) < _SLOWEST:
        raise Refusal(
            f"a speed is below the {_SLOWEST:g} m/s that an adult can walk at; to stand, use a waypoint's Wait"
        )
    cruise = np.full(len(line.along), direction.speed)
    if direction.paces is not None:
        period = line.span[1] - line.span[0] if direction.loop else None
        cruise *= np.maximum(np.interp(line.along, line.drawn, direction.paces, period=period), 0.05)
    for mark, waypoint in sorted(zip(marks, direction.waypoints, strict=True), key=lambda pair: pair[0]):
        if waypoint.speed:
            cruise[mark:] *= waypoint.speed / cruise[mark]
    return cruise


def _standing(direction: WalkRequest, marks: list[int], first: int, last: int, points: int) -> _Standing:
    before, after = np.zeros((2, points))
    for mark, waypoint in zip(marks, direction.waypoints, strict=True):
        before[mark] = max(before[mark], _SETTLE * (waypoint.wait > 0 and mark > first))
        after[mark] += waypoint.wait
    if direction.starts_standing and not direction.loop:
        after[first] += _STAND_BEFORE
    if direction.stops_standing and not direction.loop:
        before[last] = _SETTLE_AT_END
    return _Standing(before, after)


def _in_time(
    line: GroundPath, cruise: Array, standing: _Standing, first: int, deadlines: dict[int, float]
) -> tuple[Array, Array]:
    """Return the cruising speed, scaled on the way to each deadline to meet it, and when each point is reached."""
    before, after = standing

    def reached(cruise: Array) -> Array:
        speeds = _speeds(line, cruise, before + after > 0)
        times = accumulate(
            np.diff(line.along) * 2 / np.maximum(speeds[1:] + speeds[:-1], 1e-3) + after[:-1] + before[1:]
        )
        return times - times[first]

    legs = list(pairwise([(first, 0.0), *sorted(deadlines.items())]))
    times = reached(cruise)
    for _ in range(25 if legs else 0):
        for (start, leaves), (end, due) in legs:
            waiting = after[start:end].sum() + before[start + 1 : end + 1].sum()
            cruise[start:end] *= (times[end] - times[start] - waiting) / max(due - leaves - waiting, 1e-3)
            cruise[-1] = cruise[-2]
            if cruise[start:end].max() > FASTEST * 3:
                break
        cruise = np.minimum(cruise, FASTEST * 3)
        times = reached(cruise)
    for (start, _), (end, due) in legs:
        if cruise[start:end].max() > FASTEST or abs(times[end] - due) > 0.02:
            raise Refusal(
                f"there is not time to be {line.share(line.along[end]):.0%} of the way along by the frame asked for"
            )
    return cruise, times


def _speeds(line: GroundPath, cruise: Array, stops: Array) -> Array:
    """The cruising speed, less what it takes to start, stop, climb stairs and get round each bend."""
    most = grip(cruise)
    bend = np.abs(np.gradient(gaussian_filter1d(line.headings, 0.2 / SPACING, mode="nearest"), line.along))
    climbing = cruise * np.minimum(slope_stride(line.slopes) / 0.8, 1)
    squared = np.where(stops, 0, np.minimum(climbing**2, 1.1 * most / np.maximum(bend, 1e-9)))
    gain = accumulate(2 * most[1:] * np.diff(line.along))
    squared = np.minimum.accumulate(squared - gain) + gain
    squared = np.minimum.accumulate((squared + gain)[::-1])[::-1] - gain
    return np.sqrt(np.maximum(squared, 0))


def _following(line: GroundPath, times: Array) -> Timing:
    if times[-1] > LONGEST_WALK:
        raise Refusal("the object to follow moves for more than an hour")
    speeds = np.gradient(line.drawn, times)
    # Slowing for a moment is a manoeuvre within a gait, not another gait.
    cruise = maximum_filter1d(speeds, int(2.0 * len(times) / times[-1]) + 1)
    # Nor is setting off and stopping a slow gait, unless the object never gets any faster.
    slowest = np.clip(maximum_filter1d(speeds, int(12.0 * len(times) / times[-1]) + 1), 0.05, 0.8)
    return Timing(times, line.drawn, np.maximum(cruise, slowest), np.arange(0.5, times[-1] - 0.5, 0.75).tolist(), [])
