"""Turns a drawn line and a speed into where the character should be, and face, on each frame."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from .. import quaternions as quat
from ..errors import Refusal
from ..quaternions import Array
from .signals import RATE, accumulate, blur
from .takes import TRAVEL_BLUR

LONGEST_WALK = 3600.0  # s
_SPACING = 0.02  # m
_STAND_BEFORE, _STAND_AFTER = 0.5, 1.0  # s
# A hand's tremor is finer than this, and a corner rounded by it is cut by less than a foot's width.
_TREMOR = 0.1  # m


@dataclass(frozen=True, eq=False)
class Line:
    """A path at even steps of distance over the ground."""

    along: Array
    points: Array
    headings: Array

    def place(self, along: Array) -> Array:
        return np.stack([np.interp(along, self.along, axis) for axis in self.points.T], axis=-1)

    def heading(self, along: Array) -> Array:
        return np.interp(along, self.along, self.headings)


@dataclass(frozen=True, eq=False)
class Route:
    """One row for each frame of clip to be played. Clips play faster or slower, with longer or
    shorter strides, where the speed asked for lies between those that they have."""

    line: Line
    times: Array  # s
    along: Array
    stride: Array
    roots: Array  # what the clips must do, before their strides are scaled
    gait: float  # the clips' cruising speed


def trace(points: Array) -> Line:
    if not np.isfinite(points).all():
        raise Refusal("the path has a point that is not a finite number")
    along, even = _evenly(points)
    reach = min(len(even) - 1, int(4 * _TREMOR / _SPACING))
    padded = np.pad(even, ((reach, reach), (0, 0)), "reflect", reflect_type="odd")
    along, even = _evenly(gaussian_filter1d(padded, reach / 4, axis=0)[reach:-reach])
    direction = np.gradient(even, axis=0)
    return Line(along, even, np.unwrap(np.arctan2(direction[:, 1], direction[:, 0])))


def _evenly(points: Array) -> tuple[Array, Array]:
    along = accumulate(quat.length(np.diff(points[:, :2], axis=0)))
    if along[-1] < 0.1:
        raise Refusal("the path is shorter than a step")
    if along[-1] > 10 * LONGEST_WALK:
        raise Refusal("the path is too long to walk in an hour")
    even = np.linspace(0, along[-1], int(along[-1] / _SPACING) + 2)
    return even, np.stack([np.interp(even, along, axis) for axis in points.T], axis=1)


def schedule(line: Line, speed: float, gaits: Array) -> Route:
    speeds = _speeds(line, speed)
    passing = _STAND_BEFORE + accumulate(np.diff(line.along) * 2 / (speeds[1:] + speeds[:-1]))
    if passing[-1] > LONGEST_WALK:
        raise Refusal("at this speed the walk would take more than an hour")
    gait = nearest_gait(gaits, speed)
    # People go faster by longer and by quicker steps in about equal parts.
    stride = float(np.clip(np.sqrt(speed / gait), 0.55, 1.2))
    cadence = speed / gait / stride
    times = np.arange(0, passing[-1] + _STAND_AFTER, 1 / (RATE * cadence))
    along = blur(np.interp(times, passing, line.along), TRAVEL_BLUR / 2)
    places = blur(line.place(along)[:, :2], TRAVEL_BLUR / 2) / stride
    roots = np.c_[places, blur(line.heading(along), 1.5 * TRAVEL_BLUR)]
    return Route(line, times, along, np.full(len(times), stride), roots, gait)


def nearest_gait(gaits: Array, speed: float) -> float:
    """Return a speed near the one asked for, of which the clips have plenty."""
    if not len(gaits):
        raise Refusal("none of the clips travels forward at a steady pace")
    options = np.geomspace(gaits[0], gaits[-1], 100)
    frames = np.searchsorted(gaits, options * 1.06) - np.searchsorted(gaits, options / 1.06)
    plenty = np.log(np.clip(frames, 1e-9, 20 * RATE))
    return float(options[np.argmin((np.log(options / speed) / 0.17) ** 2 - plenty)])


def _speeds(line: Line, speed: float) -> Array:
    """The cruising speed, less what it takes to start, stop and get round each bend."""
    grip = 0.6 + 0.7 * speed  # m/s²; runners accept more than walkers
    bend = np.abs(np.gradient(gaussian_filter1d(line.headings, 0.2 / _SPACING, mode="nearest"), line.along))
    squared = np.minimum(speed**2, 1.1 * grip / np.maximum(bend, 1e-9))
    squared[[0, -1]] = 0
    gain = 2 * grip * line.along
    squared = np.minimum.accumulate(squared - gain) + gain
    squared = np.minimum.accumulate((squared + gain)[::-1])[::-1] - gain
    return np.sqrt(np.maximum(squared, 0))
