"""When each part of the path is reached: speeds, bends, stops, waits and deadlines."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from ..errors import Refusal
from ..math.filters import accumulate
from ..math.vectors import Array
from ..rig.gait_profile import GaitProfile
from .path import SPACING, Path
from .request import WalkRequest, Waypoint
from .slopes import speed_shares

LONGEST_WALK = 3600.0  # s
FASTEST = 12.0  # m/s; about a sprinter's top speed
_SLOWEST = 0.02  # m/s
_LEAST_SPEED_FACTOR = 0.05  # so that a curve's point with no radius does not stop the walk for good
_STAND_BEFORE = 0.5  # s of standing before a start
# From the body's stopping to the last foot's coming down beside the other. A stop's time is when that is done.
_SETTLE, _SETTLE_AT_END = 0.35, 0.9  # s
_BEND_BLUR = 0.2  # m over which the path's curvature is measured

_DEADLINE_ITERATIONS = 25  # starts and bends do not scale with the speed, so it is found by iteration
_DEADLINE_TOLERANCE = 0.02  # s; under a frame
_LEAST_TIME = 1e-3  # s to move in, where waits use up all the time to a deadline
_CREEPING = 1e-3  # m/s between two stops in a row, so that the time there is finite
_RUNAWAY_SPEED = 3 * FASTEST  # m/s at which the iteration is held, on its way to an impossible deadline

# When following an object:
_GAIT_WINDOW = 2.0  # s; slowing for less than this is a manoeuvre within a gait, and not another gait
_SLOW_GAIT_WINDOW = 12.0  # s for which the object must be slow before a slow gait is used
_FOLLOWING_CRUISE = 0.05, 0.8  # m/s; the bounds of the lowest cruising speed
_PIN_MARGIN, _PIN_INTERVAL = 0.5, 0.75  # s from either end, and between the times at which the hips are on the object


@dataclass(frozen=True, eq=False)
class Timing:
    """Distance along the path, and the speed that is being aimed for, at increasing times."""

    times: Array
    distance: Array
    cruise: Array
    speed_shares: Array  # of that, which slopes and stairs allow
    pins: list[float]  # times at which the hips must be exactly on schedule
    waypoints: list[Waypoint]  # with their places as shares of the path's span
    arrivals: list[float]  # at each waypoint


class _Standing(NamedTuple):
    """Seconds for which the character stands at each point of the path: before it counts as there, and after."""

    before: Array
    after: Array


def time_path(path: Path, request: WalkRequest, profile: GaitProfile) -> Timing:
    waypoints = _located_waypoints(path, request)
    if request.point_times is not None:
        return _following(path, request.point_times, waypoints)

    def nearest_point(distance: float) -> int:
        return int(np.abs(path.distance - distance).argmin())

    first, last = (nearest_point(end) for end in path.span)
    at_points = [(nearest_point(path.at_share(waypoint.place)), waypoint) for waypoint in waypoints]
    standing = _standing(path, request, at_points, first, last)
    deadlines = {point: waypoint.time for point, waypoint in at_points if waypoint.time is not None and point > first}
    if request.duration is not None:
        deadlines[last] = request.duration - standing.after[last]
    cruise, times = _meet_deadlines(path, profile, _cruise(path, request, at_points), standing, first, deadlines)
    if times[last] + standing.after[last] > LONGEST_WALK:
        raise Refusal("at this speed the walk would take more than an hour")

    # Each point appears twice: as it is reached, and as it is left.
    walked = slice(first, last + 1)
    moments = np.stack([times - standing.before, times + standing.after], axis=1)[walked].ravel()
    pinned = {*deadlines, *np.flatnonzero(standing.before).tolist()}
    return Timing(
        times=np.maximum(moments, 0),
        distance=np.repeat(path.distance[walked], 2),
        cruise=np.repeat(cruise[walked], 2),
        speed_shares=np.repeat(speed_shares(path, cruise, profile)[walked], 2),
        pins=[float(times[point]) for point in pinned if first < point < last],
        waypoints=waypoints,
        arrivals=[float(times[point]) for point, _ in at_points],
    )


def _located_waypoints(path: Path, request: WalkRequest) -> list[Waypoint]:
    shares = path.from_drawn([waypoint.place for waypoint in request.waypoints]).clip(0, 1).tolist()
    located = [replace(waypoint, place=share) for waypoint, share in zip(request.waypoints, shares, strict=True)]
    if request.approach_has_tag:
        located += [Waypoint(0.0, tag=waypoint.tag) for waypoint in request.waypoints if not waypoint.place]
    return located


def _cruise(path: Path, request: WalkRequest, at_points: list[tuple[int, Waypoint]]) -> Array:
    """Return the speed that is asked for at each point of the path."""
    if min([request.speed, *(waypoint.speed for _, waypoint in at_points if waypoint.speed)]) < _SLOWEST:
        raise Refusal(
            f"a speed is below the {_SLOWEST:g} m/s that an adult can walk at; to stand, use a waypoint's Wait"
        )
    cruise = np.full(len(path.distance), request.speed)
    if request.speed_factors is not None:
        start, end = path.span
        on_keyed_lap = start + path.topology.wrapped(path.distance - start, end - start)
        factors = np.interp(on_keyed_lap, path.request_distances[-len(request.points) :], request.speed_factors)
        cruise *= np.maximum(factors, _LEAST_SPEED_FACTOR)
    for point, waypoint in sorted(at_points, key=lambda pair: pair[0]):
        if waypoint.speed:
            cruise[point:] *= waypoint.speed / cruise[point]
    return cruise


def _standing(
    path: Path, request: WalkRequest, at_points: list[tuple[int, Waypoint]], first: int, last: int
) -> _Standing:
    before, after = np.zeros((2, len(path.distance)))
    for point, waypoint in at_points:
        if waypoint.wait > 0 and point > first:
            before[point] = _SETTLE
        after[point] += waypoint.wait
    if request.starts_standing and path.topology.has_ends:
        after[first] += _STAND_BEFORE
    if request.stops_standing and path.topology.has_ends:
        before[last] = _SETTLE_AT_END
    return _Standing(before, after)


def _meet_deadlines(
    path: Path, profile: GaitProfile, cruise: Array, standing: _Standing, first: int, deadlines: dict[int, float]
) -> tuple[Array, Array]:
    """Return the cruising speed, scaled on the way to each deadline to meet it, and when each point is reached."""
    before, after = standing

    def arrival_times(cruise: Array) -> Array:
        speeds = _speed_profile(path, profile, cruise, stops=before + after > 0)
        moving = np.diff(path.distance) * 2 / np.maximum(speeds[1:] + speeds[:-1], _CREEPING)
        times = accumulate(moving + after[:-1] + before[1:])
        return times - times[first]

    sections = list(pairwise([(first, 0.0), *sorted(deadlines.items())]))
    times = arrival_times(cruise)
    if not sections:
        return cruise, times
    for _ in range(_DEADLINE_ITERATIONS):
        for (start, leaves), (end, due) in sections:
            waiting = after[start:end].sum() + before[start + 1 : end + 1].sum()
            cruise[start:end] *= (times[end] - times[start] - waiting) / max(due - leaves - waiting, _LEAST_TIME)
            cruise[-1] = cruise[-2]
            if cruise[start:end].max() > _RUNAWAY_SPEED:
                break
        cruise = np.minimum(cruise, _RUNAWAY_SPEED)
        times = arrival_times(cruise)
    for (start, _), (end, due) in sections:
        if cruise[start:end].max() > FASTEST or abs(times[end] - due) > _DEADLINE_TOLERANCE:
            raise Refusal(
                f"there is not time to be {path.share(path.distance[end]):.0%} of the way along by the frame asked for"
            )
    return cruise, times


def _speed_profile(path: Path, profile: GaitProfile, cruise: Array, stops: Array) -> Array:
    """Return the fastest speeds, up to the cruising speed, that allow for starts, stops, slopes and bends."""
    acceleration = profile.acceleration(cruise)
    headings = gaussian_filter1d(path.headings, _BEND_BLUR / SPACING, mode="nearest")
    curvature = np.maximum(np.abs(np.gradient(headings, path.distance)), 1e-9)
    climbing = cruise * speed_shares(path, cruise, profile)
    squared = np.where(stops, 0, np.minimum(climbing**2, profile.cornering * acceleration / curvature))
    # The squared speed changes by at most 2 a s, so one pass forward and one backward limit it.
    gain = accumulate(2 * acceleration[1:] * np.diff(path.distance))
    squared = np.minimum.accumulate(squared - gain) + gain
    squared = np.minimum.accumulate((squared + gain)[::-1])[::-1] - gain
    return np.sqrt(np.maximum(squared, 0))


def _following(path: Path, times: Array, waypoints: list[Waypoint]) -> Timing:
    if times[-1] > LONGEST_WALK:
        raise Refusal("the object to follow moves for more than an hour")
    speeds = np.gradient(path.request_distances, times)

    def fastest_within(seconds: float) -> Array:
        return np.asarray(maximum_filter1d(speeds, int(seconds * len(times) / times[-1]) + 1))

    cruise = np.maximum(fastest_within(_GAIT_WINDOW), np.clip(fastest_within(_SLOW_GAIT_WINDOW), *_FOLLOWING_CRUISE))
    pins = np.arange(_PIN_MARGIN, times[-1] - _PIN_MARGIN, _PIN_INTERVAL).tolist()
    return Timing(times, path.request_distances, cruise, np.ones(len(times)), pins, waypoints, [])
