"""The ground: its height along a path, and where on it a foot can stand."""

from math import inf
from typing import Protocol

import numpy as np

from ..math.vectors import Array

_HIGHEST_STEP = 0.45  # m; anything more is overhead, or a wall
HEEL, TIP = -0.18, 0.08  # m ahead of the ball of the foot
_PROBE_SPACING = 0.02  # m
_MOST_SHIFT = 0.16  # m
_LEVEL = 1e-5  # m
_DRAPE_EVERY = 5  # points; the feet look for themselves, so the line need only be near the ground


class Ground(Protocol):
    def height_under(self, x: float, y: float, z: float) -> float | None:
        """Return the height of the first surface under a point, if there is one."""
        ...

    def extent(self, points: Array) -> tuple[float, float]:
        """Return, at little cost, two heights between which all ground among the points lies."""
        ...


def _are_level(*heights: Array | tuple[float, float]) -> bool:
    """Where the ground is one level sheet, as most floors are, a look finds only what is expected."""
    return all(np.ptp(each) < _LEVEL for each in heights)


def drape(points: Array, ground: Ground) -> Array:
    """Return a path on the ground. Each look starts a step above the last height, so a bridge is passed under."""
    looks, offset, offsets = np.unique(np.r_[: len(points) : _DRAPE_EVERY, len(points) - 1]), 0.0, []
    for x, y, z in points[looks].tolist():
        height = ground.height_under(x, y, z + offset + _HIGHEST_STEP)
        if height is None and not offsets:
            height = ground.height_under(x, y, inf)  # the path was drawn under a hill
        # Where the drawn line itself goes on at its level, a gap in the ground is crossed and not fallen into.
        if height is not None and (not offsets or height > z + offset - 2 * _HIGHEST_STEP):
            offset = height - z
        offsets.append(offset)
        if len(offsets) == 1 and height is not None and _are_level(points[:, 2], ground.extent(points)):
            break
    return points + np.interp(np.arange(len(points)), looks[: len(offsets)], offsets)[:, None] * [0, 0, 1]


def heights(ground: Ground | None, points: Array) -> Array:
    """Return the ground's height at points that are about on it; with no ground there, their own."""
    flat = points.reshape(-1, 3)
    if not ground or not len(flat) or _are_level(np.append(flat[:, 2], ground.extent(flat))):
        return points[..., 2].copy()
    found = np.array([ground.height_under(x, y, z + _HIGHEST_STEP) for x, y, z in flat.tolist()], float)
    return np.where(found > flat[:, 2] - 1.5 * _HIGHEST_STEP, found, flat[:, 2]).reshape(points.shape[:-1])


def footholds(ground: Ground | None, balls: Array, forward: Array, sideways: Array) -> Array:
    """Return how to stand near each ball's place: a shift (x, y), the height there, and a tilt (about x and y).

    `forward` and `sideways` are the feet's level directions, with the expected rise per metre as their z.
    """
    heel, middle, here, tip = heights(ground, balls + np.array([HEEL, HEEL / 2, 0, TIP])[:, None, None] * forward)
    rise, shift = (here - heel) / -HEEL, np.zeros(len(balls))
    uneven = np.maximum(np.abs(middle - (heel + here) / 2), np.abs(tip - here - rise * TIP) / 2) > 0.01
    for step in np.flatnonzero(uneven | (np.abs(rise) > 0.55)):
        shift[step], here[step], rise[step] = _on_one_tread(ground, balls[step], forward[step])
    shifts = shift[:, None] * forward[:, :2]
    centres = np.c_[balls[:, :2] + shifts, here]
    right, left = heights(ground, centres + np.array([-0.04, 0.04])[:, None, None] * sideways)
    camber = np.where(np.abs(left - right) < 0.045, (left - right) / 0.08, 0)
    return np.c_[shifts, here, np.arctan(camber)[:, None] * forward[:, :2] - np.arctan(rise)[:, None] * sideways[:, :2]]


def _on_one_tread(ground: Ground | None, ball: Array, forward: Array) -> tuple[float, float, float]:
    """Slide the foot along its length to where nothing sticks up into it and most of it is borne."""
    sole = np.arange(HEEL, TIP + 1e-6, _PROBE_SPACING)
    shifts = np.arange(-_MOST_SHIFT, _MOST_SHIFT + 1e-6, _PROBE_SPACING)
    probes = sole[0] + shifts[0] + _PROBE_SPACING * np.arange(len(sole) + len(shifts) - 1)
    under = np.lib.stride_tricks.sliding_window_view(heights(ground, ball + probes[:, None] * forward), len(sole))
    at = int(np.abs(sole).argmin())
    rises = (under[:, at + 1] - under[:, at - 1]) / (2 * _PROBE_SPACING)
    gaps = under[:, at, None] + rises[:, None] * sole - under
    costs = (
        4 * np.maximum(-gaps, 0).max(axis=1)
        + np.clip(gaps, 0, 0.04).mean(axis=1)
        + 0.12 * np.abs(shifts)
        + (np.abs(rises) > 0.6)
    )
    best = int(costs.argmin())
    return float(shifts[best]), float(under[best, at]), float(np.clip(rises[best], -0.6, 0.6))
