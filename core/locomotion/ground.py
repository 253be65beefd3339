"""The ground: its height along a path, and where on it a foot can stand."""

from itertools import product
from math import inf
from typing import Protocol

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..math.vectors import Array
from ..rig.sole import Sole

# The columns of a foothold: a shift (x, y), the ground's height there, and a tilt (about x and y).
SHIFT, HEIGHT, TILT = slice(0, 2), 2, slice(3, 5)

# How far a shoe keeps from a riser. The toes need room to swing up past its nosing.
TOE_MARGIN, HEEL_MARGIN = 0.06, 0.035  # m

_HIGHEST_STEP = 0.45  # m; anything higher is overhead, or a wall
_DEEPEST_DROP = 2 * _HIGHEST_STEP  # m; a path crosses a deeper gap at its own level
_DEEPEST_FOOTHOLD = 1.5 * _HIGHEST_STEP  # m; likewise for a foot
_LEVEL = 1e-5  # m; ground that varies by less is one level sheet
_DRAPE_EVERY = 5  # points; the feet cast their own rays, so the path need only be near the ground

_BRIDGING = 0.02, 0.045  # m to either side of a crack, at which its banks are looked for
_CRACK = 0.015  # m; the least depth of one

_STATIONS = 4  # at which the ground is probed along a sole
_GIVE = 0.004  # m by which a sole bends over uneven ground
_UNEVEN = 0.025  # m by which the ground under a sole may depart from a straight line; more is an edge
_STEEPEST_PLAIN_SLOPE = 0.55  # rise per metre; a steeper one may be two treads
_STEEPEST_FOOT = 0.6  # rise per metre that a foot can lie on
_HALF_WIDTH = 0.04  # m from the middle of a foot to its sides
_MOST_CAMBER = 0.045  # m across a foot; more is an edge beside it, and the foot stays level

_LEAST_WALL, _SIDE_MARGIN = 0.07, 0.015  # m by which ground rises over a foot's own; m that the shoe keeps from it
_SIDESTEPS = np.outer(np.arange(0.015, 0.11, 0.015), (1, -1)).ravel()  # m, the shortest first

# Finding a place on one tread:
_PROBE_SPACING = 0.02  # m
_MOST_SHIFT = 0.16  # m along the foot
_MOST_OVERHANG = 0.04  # m; a deeper gap under part of the sole is no worse
# These are weighed against the mean gap under the sole.
_MARGIN_WEIGHT = 0.6  # per metre that a riser is within the margins
_BALL_WEIGHT = 0.3  # per metre of gap under the ball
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
        height = _bearing_height(ground, x, y, z + offset + _HIGHEST_STEP, inf if is_first else z + offset)
        if height is None and is_first:
            height = _bearing_height(ground, x, y, inf, inf)  # the path was drawn under a hill
        if height is not None and (is_first or height > z + offset - _DEEPEST_DROP):
            offset = height - z
        offsets.append(offset)
        if is_first and height is not None and _is_level(points[:, 2]) and _is_level(ground.extent(points)):
            break  # most floors are one sheet, and every other ray would find the same
    return points + np.interp(np.arange(len(points)), probed[: len(offsets)], offsets)[:, None] * [0, 0, 1]


def heights(ground: Ground | None, points: Array, bearing: bool = True) -> Array:
    """Return the ground's height at points that are roughly on it. Where there is none, return their own.

    Unless the ground is to be `bearing` weight, it saves rays to let them fall into its cracks.
    """
    flat = points.reshape(-1, 3)
    if not ground or not len(flat) or _is_level(np.append(flat[:, 2], ground.extent(flat))):
        return points[..., 2].copy()
    rays = flat.tolist()
    found = np.array(
        [_bearing_height(ground, x, y, z + _HIGHEST_STEP, z if bearing else -inf) for x, y, z in rays], float
    )
    return np.where(found > flat[:, 2] - _DEEPEST_FOOTHOLD, found, flat[:, 2]).reshape(points.shape[:-1])


def _bearing_height(ground: Ground, x: float, y: float, top: float, expected: float) -> float | None:
    """Return the height under a point. If that is lower than `expected` and in a crack, return that of its banks."""
    height = ground.height_under(x, y, top)
    if height is None or height > expected - _CRACK:
        return height

    def bank(along_x: float, along_y: float) -> float:
        found = (ground.height_under(x + reach * along_x, y + reach * along_y, top) for reach in _BRIDGING)
        return max((each for each in found if each is not None), default=-inf)

    for along_x, along_y in ((1, 0), (0, 1)):
        if (one := bank(along_x, along_y)) > height + _CRACK < (other := bank(-along_x, -along_y)):
            return min(one, other)
    return height


def footholds(ground: Ground | None, sole: Sole, balls: Array, forward: Array, left: Array) -> Array:
    """Return a foothold near each position of the ball of a foot, with the columns `SHIFT`, `HEIGHT` and `TILT`.

    `forward` and `left` are the feet's horizontal unit directions, with the expected rise per metre as their z.
    """
    stations = np.r_[sole.heel - HEEL_MARGIN, np.linspace(sole.heel, sole.tip, _STATIONS), sole.tip + TOE_MARGIN]
    under = heights(ground, balls + stations[:, None, None] * forward)
    slope, height = np.linalg.pinv(np.vander(stations[1:-1], 2)) @ under[1:-1]
    departure, shift = under - height - slope * stations[:, None], np.zeros(len(balls))
    height += (departure[1:-1].max(axis=0) - _GIVE).clip(0)
    for index in np.flatnonzero((np.ptp(departure, axis=0) > _UNEVEN) | (np.abs(slope) > _STEEPEST_PLAIN_SLOPE)):
        shift[index], height[index], slope[index] = _on_one_tread(ground, sole, balls[index], forward[index])

    shifts = shift[:, None] * forward[:, :2]
    lengthwise = np.c_[forward[:, :2], slope]
    shifts += _clear_of_walls(ground, sole, np.c_[balls[:, :2] + shifts, height], lengthwise, left)
    sides = np.array([-_HALF_WIDTH, _HALF_WIDTH])[:, None, None]
    right_height, left_height = heights(ground, np.c_[balls[:, :2] + shifts, height] + sides * left)
    across = left_height - right_height
    camber = np.where(np.abs(across) < _MOST_CAMBER, across / (2 * _HALF_WIDTH), 0)
    tilts = np.arctan(camber)[:, None] * forward[:, :2] - np.arctan(slope)[:, None] * left[:, :2]
    return np.c_[shifts, height, tilts]


def _clear_of_walls(ground: Ground | None, sole: Sole, balls: Array, forward: Array, left: Array) -> Array:
    """Return the least sideways moves that take shoes out of a kerb or a riser beside them, and leave them standing."""
    sides = sole.points[:, 1].min() - _SIDE_MARGIN, sole.points[:, 1].max() + _SIDE_MARGIN
    along, across = np.array([(0, 0), *product((sole.heel, sole.tip), sides)]).T[..., None, None]
    outlines = balls + along * forward + across * left  # the ball, and then the corners

    def rises(points: Array) -> Array:
        return heights(ground, points) - points[..., 2]

    moves = np.zeros(len(balls))
    for index in np.flatnonzero(rises(outlines[1:]).max(axis=0) > _LEAST_WALL):
        tried = rises(outlines[:, index] + _SIDESTEPS[:, None, None] * left[index] * [1, 1, 0])
        is_clear = (tried.max(axis=1) < _LEAST_WALL) & (tried[:, 0] > -_LEAST_WALL)
        moves[index] = _SIDESTEPS[is_clear.argmax()] * is_clear.any()
    return moves[:, None] * left[:, :2]


def _is_level(heights: Array | tuple[float, float]) -> bool:
    return bool(np.ptp(heights) < _LEVEL)


def _on_one_tread(ground: Ground | None, sole: Sole, ball: Array, forward: Array) -> tuple[float, float, float]:
    """Return the shift along a foot, the height and the slope that keep its sole clear and best supported."""
    behind, ahead = (int(np.ceil(reach / _PROBE_SPACING)) for reach in (HEEL_MARGIN - sole.heel, sole.tip + TOE_MARGIN))
    along = _PROBE_SPACING * np.arange(-behind, ahead + 1)
    shifts = np.arange(-_MOST_SHIFT, _MOST_SHIFT + 1e-6, _PROBE_SPACING)
    probes = along[0] + shifts[0] + _PROBE_SPACING * np.arange(len(along) + len(shifts) - 1)
    under = sliding_window_view(heights(ground, ball + probes[:, None] * forward), len(along))  # (shifts, along)
    on_sole = (along > sole.heel - _PROBE_SPACING) & (along < sole.tip + _PROBE_SPACING)
    # Risers are left out of the slope. The sole then rests on the highest ground under it, which should be at its ball.
    slopes = (
        np.median(np.diff(under[:, on_sole]), axis=1).clip(
            -_STEEPEST_FOOT * _PROBE_SPACING, _STEEPEST_FOOT * _PROBE_SPACING
        )
        / _PROBE_SPACING
    )
    levels = under - slopes[:, None] * along
    rests_at = levels[:, on_sole].max(axis=1)
    gaps = rests_at[:, None] - levels
    overhangs = gaps[:, on_sole].clip(0, _MOST_OVERHANG)
    costs = (
        _MARGIN_WEIGHT * _PROBE_SPACING * (gaps < -_MOST_OVERHANG).sum(axis=1)
        + overhangs.mean(axis=1)
        + _BALL_WEIGHT * gaps[:, behind].clip(0, _MOST_OVERHANG)
        + _SHIFT_WEIGHT * np.abs(shifts)
    )
    best = int(costs.argmin())
    return float(shifts[best]), float(rests_at[best]), float(slopes[best])
