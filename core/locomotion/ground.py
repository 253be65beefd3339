"""The ground: its height along a path, and where on it a foot can stand."""

from math import inf
from typing import Protocol

import numpy as np

from ..math.vectors import Array
from ..rig.body import Sole

# The columns of a foothold: a shift (x, y), the ground's height there, and a tilt (about x and y).
SHIFT, HEIGHT, TILT = slice(0, 2), 2, slice(3, 5)

_HIGHEST_STEP = 0.45  # m; anything higher is overhead, or a wall
_DEEPEST_DROP = 2 * _HIGHEST_STEP  # m; a path crosses a deeper gap at its own level
_DEEPEST_FOOTHOLD = 1.5 * _HIGHEST_STEP  # m; likewise for a foot
_LEVEL = 1e-5  # m; ground that varies by less is one level sheet
_DRAPE_EVERY = 5  # points; the feet cast their own rays, so the path need only be near the ground

_UNEVEN = 0.01  # m by which the ground under a sole may depart from a straight line; more is an edge
_STEEPEST_PLAIN_SLOPE = 0.55  # rise per metre; a steeper one may be two treads
_STEEPEST_FOOT = 0.6  # rise per metre that a foot can lie on
_HALF_WIDTH = 0.04  # m from the middle of a foot to its sides
_MOST_CAMBER = 0.045  # m across a foot; more is an edge beside it, and the foot stays level

# Finding a place on one tread:
_PROBE_SPACING = 0.02  # m
_MOST_SHIFT = 0.16  # m along the foot
_PENETRATION_WEIGHT = 4.0  # per metre that the ground sticks up into the sole, against the mean overhang
_MOST_OVERHANG = 0.04  # m; a deeper gap under part of the sole is no worse
_SHIFT_WEIGHT = 0.12  # per metre


class Ground(Protocol):
    def height_under(self, x: float, y: float, z: float) -> float | None:
        """Return the height of the first surface under a point, if there is one."""
        ...

    def extent(self, points: Array) -> tuple[float, float]:
        """Return, at little cost, two heights between which all ground among the points lies."""
        ...


def drape(points: Array, ground: Ground) -> Array:
    """Return a path laid on the ground. Each ray starts a step above the last height, so a bridge is passed under."""
    probed = np.unique(np.r_[: len(points) : _DRAPE_EVERY, len(points) - 1])
    offset, offsets = 0.0, []
    for x, y, z in points[probed].tolist():
        is_first = not offsets
        height = ground.height_under(x, y, z + offset + _HIGHEST_STEP)
        if height is None and is_first:
            height = ground.height_under(x, y, inf)  # the path was drawn under a hill
        if height is not None and (is_first or height > z + offset - _DEEPEST_DROP):
            offset = height - z
        offsets.append(offset)
        if is_first and height is not None and _is_level(points[:, 2]) and _is_level(ground.extent(points)):
            break  # most floors are one sheet, and every other ray would find the same
    return points + np.interp(np.arange(len(points)), probed[: len(offsets)], offsets)[:, None] * [0, 0, 1]


def heights(ground: Ground | None, points: Array) -> Array:
    """Return the ground's height at points that are roughly on it. Where there is none, return their own."""
    flat = points.reshape(-1, 3)
    if not ground or not len(flat) or _is_level(np.append(flat[:, 2], ground.extent(flat))):
        return points[..., 2].copy()
    found = np.array([ground.height_under(x, y, z + _HIGHEST_STEP) for x, y, z in flat.tolist()], float)
    return np.where(found > flat[:, 2] - _DEEPEST_FOOTHOLD, found, flat[:, 2]).reshape(points.shape[:-1])


def footholds(ground: Ground | None, sole: Sole, balls: Array, forward: Array, left: Array) -> Array:
    """Return a foothold near each position of the ball of a foot, with the columns `SHIFT`, `HEIGHT` and `TILT`.

    `forward` and `left` are the feet's horizontal unit directions, with the expected rise per metre as their z.
    """
    probes = np.array([sole.heel, sole.heel / 2, 0, sole.tip])[:, None, None]
    heel, arch, height, tip = heights(ground, balls + probes * forward)
    slope, shift = (height - heel) / -sole.heel, np.zeros(len(balls))
    departure = np.maximum(np.abs(arch - (heel + height) / 2), np.abs(tip - height - slope * sole.tip) / 2)
    for index in np.flatnonzero((departure > _UNEVEN) | (np.abs(slope) > _STEEPEST_PLAIN_SLOPE)):
        shift[index], height[index], slope[index] = _on_one_tread(ground, sole, balls[index], forward[index])

    shifts = shift[:, None] * forward[:, :2]
    sides = np.array([-_HALF_WIDTH, _HALF_WIDTH])[:, None, None]
    right_height, left_height = heights(ground, np.c_[balls[:, :2] + shifts, height] + sides * left)
    across = left_height - right_height
    camber = np.where(np.abs(across) < _MOST_CAMBER, across / (2 * _HALF_WIDTH), 0)
    tilts = np.arctan(camber)[:, None] * forward[:, :2] - np.arctan(slope)[:, None] * left[:, :2]
    return np.c_[shifts, height, tilts]


def _is_level(heights: Array | tuple[float, float]) -> bool:
    return bool(np.ptp(heights) < _LEVEL)


def _on_one_tread(ground: Ground | None, sole: Sole, ball: Array, forward: Array) -> tuple[float, float, float]:
    """Return the shift along a foot, the height and the slope that keep its sole clear and best supported."""
    along_sole = np.arange(sole.heel, sole.tip + 1e-6, _PROBE_SPACING)
    shifts = np.arange(-_MOST_SHIFT, _MOST_SHIFT + 1e-6, _PROBE_SPACING)
    probes = along_sole[0] + shifts[0] + _PROBE_SPACING * np.arange(len(along_sole) + len(shifts) - 1)
    profile = heights(ground, ball + probes[:, None] * forward)
    under = np.lib.stride_tricks.sliding_window_view(profile, len(along_sole))  # (shifts, points of the sole)
    at_ball = int(np.abs(along_sole).argmin())
    slopes = (under[:, at_ball + 1] - under[:, at_ball - 1]) / (2 * _PROBE_SPACING)
    gaps = under[:, at_ball, None] + slopes[:, None] * along_sole - under
    costs = (
        _PENETRATION_WEIGHT * np.maximum(-gaps, 0).max(axis=1)
        + np.clip(gaps, 0, _MOST_OVERHANG).mean(axis=1)
        + _SHIFT_WEIGHT * np.abs(shifts)
        + (np.abs(slopes) > _STEEPEST_FOOT)
    )
    best = int(costs.argmin())
    slope = np.clip(slopes[best], -_STEEPEST_FOOT, _STEEPEST_FOOT)
    return float(shifts[best]), float(under[best, at_ball]), float(slope)
