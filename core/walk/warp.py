"""Bends the spliced clips' travel onto the route, a little on every step and not at all while standing."""

import numpy as np

from .. import quaternions as quat
from ..quaternions import Array
from .route import Route
from .signals import blur, follow, turned

# The distances of travel, in metres, over which each kind of error is worked off.
_TIMING, _FACING, _PLACE = 2.0, 0.35, 0.25


def warp(route: Route, steps: Array, sway: Array) -> tuple[Array, Array]:
    """Return the root's place on the ground and its heading, for each frame.

    `steps` are the root's moves in its own axes, and `sway` is the hips' place relative to it.
    """
    moves = steps[:, :2] * route.stride[1:, None]
    distance = quat.length(moves)
    # Stepping round on the spot hides a correction as well as walking does.
    effort = distance + 0.15 * np.abs(steps[:, 2]) + 1e-5
    share = (np.r_[effort, 0] + np.r_[0, effort]) / 2
    pinned = share.copy()
    pinned[[0, -1]] = 1e6

    forward = np.maximum(moves[:, 0], 0)
    along = follow(forward, _TIMING**2 / effort, route.along, pinned)
    wanted = blur(route.line.heading(along), 0.25)
    heading = follow(steps[:, 2], _FACING**2 / effort, wanted, share)
    ground = route.line.place(along)
    # Mid-walk the hips sway about the line; at either end they stand right on it.
    targets = ground[:, :2].copy()
    targets[[0, -1]] -= turned(sway[[0, -1], :2], heading[[0, -1]])
    places = follow(turned(moves, heading[:-1]), _PLACE**2 / effort, targets, pinned)
    return np.c_[places, blur(ground[:, 2], 0.2)], heading
