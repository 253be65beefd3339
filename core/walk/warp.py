"""Bends the spliced clips' travel onto the route, a little on every step and not at all while standing.

Each correction looks only a few metres either way, so matching one stretch again leaves the rest alone.
"""

from itertools import pairwise

import numpy as np

from .. import quaternions as quat
from ..quaternions import Array
from ..sampling import blurred_through_ends, interpolated
from .route import Route
from .signals import accumulate, blur, turned

# The distances of travel, in metres, over which each kind of error is worked off.
_TIMING, _FACING, _PLACE = 0.8, 0.4, 0.3
_GRID = 0.02


def warp(route: Route, steps: Array, sway: Array) -> tuple[Array, Array, Array]:
    """Return the root's place on the ground, its heading, and its distance along the line, for each frame.

    `steps` are the root's moves in its own axes, and `sway` is the hips' place relative to it.
    """
    line, pins = route.line, route.pins
    moves = steps[:, :2] * route.stride[1:, None]
    # Stepping round on the spot hides a correction as well as walking does.
    effort = accumulate(quat.length(moves) + 0.15 * np.abs(steps[:, 2]) + 1e-4)
    bearing = blur(line.heading(route.along), 0.3) - route.headings
    along = _corrected(turned(moves, -bearing[:-1])[:, 0], route.along, effort, _TIMING, pins)
    wanted = route.headings + route.follows_path * blur(line.heading(along) - line.heading(route.along), 0.3)
    # A turn on the spot begins and ends facing exactly as it was asked.
    turns = np.unique(np.r_[0, len(effort) - 1, (route.turns - [0, 1]).ravel()]) if len(route.turns) else None
    heading = _corrected(steps[:, 2], wanted, effort, _FACING, turns)
    ground = line.place(along)
    # Mid-walk the hips sway about the line, also in a clip that holds them to one side; on a pin they are right on it.
    bias = blur(sway[:, :2], 0.3)
    targets, at_pins = ground[:, :2] - turned(bias, heading), turned(bias[pins] - sway[pins, :2], heading[pins])
    places = _corrected(turned(moves, heading[:-1]), targets, effort, _PLACE, pins, at_pins)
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
