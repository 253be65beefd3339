"""The ground: its height along a path, and where on it a foot can stand."""

from collections.abc import Callable
from math import inf

import numpy as np

from ..quaternions import Array

# The height of the first surface under a point (x, y, z), if there is one.
Ground = Callable[[float, float, float], float | None]

_HIGHEST_STEP = 0.45  # m; anything more is overhead, or a wall
HEEL, TIP = -0.18, 0.08  # m ahead of the ball of the foot
_PROBE_SPACING = 0.02  # m
_MOST_SHIFT = 0.16  # m


def drape(points: Array, ground: Ground) -> Array:
    """Return a path on the ground. Each look starts a step above the last height, so a bridge is passed under."""
    draped, offset = points.copy(), 0.0
    for index, (x, y, z) in enumerate(points.tolist()):
        height = ground(x, y, z + offset + _HIGHEST_STEP)
        if height is None and index == 0:
            height = ground(x, y, inf)  # the path was drawn under a hill
        # Where the drawn line itself goes on at its level, a gap in the ground is crossed and not fallen into.
        if height is not None and (index == 0 or height > z + offset - 2 * _HIGHEST_STEP):
            offset = height - z
        draped[index, 2] = z + offset
    return draped


def heights(ground: Ground | None, points: Array) -> Array:
    """Return the ground's height at points that are about on it; with no ground there, their own."""
    flat = points.reshape(-1, 3)
    found = np.array([ground(x, y, z + _HIGHEST_STEP) for x, y, z in flat.tolist()] if ground else flat[:, 2], float)
    return np.where(found > flat[:, 2] - 1.5 * _HIGHEST_STEP, found, flat[:, 2]).reshape(points.shape[:-1])


def foothold(ground: Ground | None, ball: Array, forward: Array, sideways: Array) -> Array:
    """Return how to stand near a ball's place: a shift (x, y), the height there, and a tilt (about x and y).

    `forward` and `sideways` are the foot's level directions, with the expected rise per metre as their z.
    """
    heel, middle, here, tip = heights(ground, ball + np.array([[HEEL], [HEEL / 2], [0], [TIP]]) * forward)
    rise, shift = (here - heel) / -HEEL, 0.0
    if max(abs(middle - (heel + here) / 2), abs(tip - here - rise * TIP) / 2) > 0.01 or abs(rise) > 0.55:
        shift, here, rise = _on_one_tread(ground, ball, forward)
    centre = np.r_[(ball + shift * forward)[:2], here]
    right, left = heights(ground, centre + np.array([[-0.04], [0.04]]) * sideways)
    camber = (left - right) / 0.08 if abs(left - right) < 0.045 else 0.0
    tilt = np.arctan(camber) * forward[:2] - np.arctan(rise) * sideways[:2]
    return np.r_[shift * forward[:2], here, tilt]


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
