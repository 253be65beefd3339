"""Which way the body faces along its path."""

import numpy as np

from ..matching.database import Database
from ..matching.strides import strides_of
from ..math.filters import RATE, smoothstep
from ..math.runs import runs
from ..math.vectors import Array
from .path import Path
from .request import Samples, WalkRequest

TURN_PAUSE = 0.4  # s between standing still and stepping round
_LEAST_TURN_TIME = 0.5  # s for a turn on the spot
_TURN_TIME_PER_RADIAN = 0.3  # s
_MOST_CRAB_ANGLE = 0.37  # rad; how far from its own direction a clip can be made to move
_USABLE_STRIDE = 3.0  # the gait penalty below which a stride shows a direction that the character can move in


def requested_facing(request: WalkRequest, path: Path, times: Array, distance: Array) -> Array:
    """Return the heading that the artist asks for at each time."""
    if request.facing is None:
        return path.heading(distance)
    if isinstance(request.facing, Samples):
        to_target = request.facing.at(times) - path.position(distance)[:, :2]
        return np.unwrap(np.arctan2(to_target[:, 1], to_target[:, 0]))
    return np.full(len(times), request.facing)


def facing_offset(database: Database, bearing: Array, moving: Array) -> Array:
    """Return the least turn of the body after which some clip moves in the direction that is asked for.

    `bearing` is that direction, from the requested facing. Without the turn, the body would be dragged sideways.
    A body that stands for long enough steps round to face as it was asked.
    """
    if not moving.any():
        return np.zeros(len(bearing))
    strides = strides_of(database)
    # A forward walk can always be synthesized.
    available = np.unique(np.r_[0, strides.bearing[strides.posture_penalty < _USABLE_STRIDE].round(1)])
    apart = _shortest_angle(bearing[:, None] - available)
    nearest = apart[np.arange(len(bearing)), np.abs(apart).argmin(axis=1)]
    offset = nearest - nearest.clip(-_MOST_CRAB_ANGLE, _MOST_CRAB_ANGLE)

    for start, stop in runs(~moving).tolist():
        # The offset at each end of the stand that borders on movement, with the frames from there.
        ends = []
        if start > 0:
            ends.append((offset[start - 1], np.arange(stop - start)))
        if stop < len(offset):
            ends.append((offset[stop], np.arange(stop - start)[::-1]))
        if sum(TURN_PAUSE + _turn_time(angle) for angle, _ in ends) <= (stop - start) / RATE:
            offset[start:stop] = np.sum([_turned_away(angle, frames / RATE) for angle, frames in ends], axis=0)
    return offset


def starting_from(first_heading: float | None, headings: Array, times: Array) -> Array:
    """Return the headings with a turn at their start from the given one."""
    if first_heading is None:
        return headings
    return headings + _turned_away(_shortest_angle(first_heading - headings[0]), times)


def _shortest_angle(angles: Array) -> Array:
    return (angles + np.pi) % (2 * np.pi) - np.pi


def _turn_time(angle: Array) -> Array:
    return _LEAST_TURN_TIME + _TURN_TIME_PER_RADIAN * abs(angle)


def _turned_away(angle: Array, times: Array) -> Array:
    """Return what is left of an angle, at times after the body has come to stand."""
    return angle * (1 - smoothstep((times - TURN_PAUSE) / _turn_time(angle)))
