"""Bends the spliced clips' travel onto the route, a little on every step and not at all while standing.

Each correction looks only a few metres either way, so matching one stretch again leaves the rest alone.
"""

from itertools import pairwise

import numpy as np

from ..math import vectors as vec
from ..math.filters import accumulate, blur
from ..math.resampling import blurred_through_ends, interpolated
from ..math.vectors import Array, rotate_z
from .trajectory import Trajectory

# The distances of travel, in metres, over which each kind of error is worked off.
_TIMING, _FACING, _PLACE = 0.8, 0.4, 0.3
_GRID = 0.02


def warp(trajectory: Trajectory, steps: Array, sway: Array) -> tuple[Array, Array, Array]:
    """Return the root's place on the ground, its heading, and its distance along the line, for each frame.

    `steps` are the root's moves in its own axes, and `sway` is the hips' place relative to it.
    """
    line, pins = trajectory.path, trajectory.pins
    moves = steps[:, :2] * trajectory.stride_scale[1:, None]
    # Stepping round on the spot hides a correction as well as walking does.
    effort = accumulate(vec.length(moves) + 0.15 * np.abs(steps[:, 2]) + 1e-4)
    bearing = blur(line.heading(trajectory.distance), 0.3) - trajectory.headings
    along = _corrected(rotate_z(moves, -bearing[:-1])[:, 0], trajectory.distance, effort, _TIMING, pins)
    wanted = trajectory.headings + trajectory.follows_path * blur(
        line.heading(along) - line.heading(trajectory.distance), 0.3
    )
    # A turn on the spot begins and ends facing exactly as it was asked.
    turns = np.unique(np.r_[0, len(effort) - 1, (trajectory.turns - [0, 1]).ravel()]) if len(trajectory.turns) else None
    heading = _corrected(steps[:, 2], wanted, effort, _FACING, turns)
    ground = line.place(along)
    # Mid-walk the hips sway about the line, also in a clip that holds them to one side; on a pin they are right on it.
    bias = blur(sway[:, :2], 0.3)
    targets, at_pins = ground[:, :2] - rotate_z(bias, heading), rotate_z(bias[pins] - sway[pins, :2], heading[pins])
    places = _corrected(rotate_z(moves, heading[:-1]), targets, effort, _PLACE, pins, at_pins)
    return np.c_[places, ground[:, 2]], heading, along


def _corrected(
    steps: Array, targets: Array, effort: Array, reach: float, pins: Array | None, at_pins: Array | float = 0.0
) -> Array:
    """Return the track of the steps plus its error, blurred along the effort. It meets its targets on the pins."""
    free = accumulate(steps)
    errors = (targets - free).reshape(len(free), -1)
    grid = np.linspace(0, effort[-1], int(effort[-1] / _GRID) + 2)
    result = interpolated(effort, grid, blurred_through_ends(interpolated(grid, effort, errors), reach / _GRID, 3))
    if pins is not None:
        # A bump on each pin, as wide as the blur but not reaching its neighbours, makes up what is left.
        left, apart = errors[pins] + at_pins - result[pins], np.diff(effort[pins])
        for pin, rest, widths in zip(
            pins, left, pairwise(np.minimum(np.r_[np.inf, apart, np.inf], 3 * reach)), strict=True
        ):
            away = effort - effort[pin]
            result += np.cos(np.pi / 2 * np.minimum(np.abs(away) / np.where(away < 0, *widths), 1))[:, None] ** 2 * rest
    return free + result.reshape(free.shape)
