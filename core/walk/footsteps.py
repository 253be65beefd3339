"""Plans where each foot goes: still while planted, making up the difference while it swings."""

import numpy as np

from .. import quaternions as quat
from ..quaternions import Array
from .signals import RATE, accumulate, follow, smoothstep, turned

_CLEARANCE = 0.028  # m


def footsteps(
    ball: Array, ankle: Array, planted: Array, steps: Array, stride: Array, places: Array, heading: Array, flat: float
) -> tuple[Array, Array]:
    """Return the track of the ball of one foot, and the turn about z that stops it twisting.

    `ball` is relative to a root that took `steps` in the clips and is now at `places` and `heading`.
    """
    carried = places + turned(ball, heading)
    own = turned(ball[1:], steps[:, 2]) + steps * [1, 1, 0] - ball[:-1]
    moves = turned(own, heading[:-1]) * np.c_[stride[1:], stride[1:], np.ones(len(own))]
    # A foot that lands on its heel has its ball still in the air.
    raised = np.maximum(1.2 * (flat - (ankle - ball)[:, 2]) - 0.006, 0)
    down = planted & (raised < 0.01)
    held = down[1:] & down[:-1]
    moves[held] = 0
    stiffness = np.where(held, 1e7, 0.02 / (quat.length(moves) + 1e-4))
    pull = np.where(planted, 1.0, 0.02)
    track = follow(moves, stiffness, carried, pull)
    heights = np.where(planted, places[:, 2] + raised, carried[:, 2])
    track[:, 2] = follow(own[:, 2] * ~held, np.where(held, 1.0, 3.0), heights, np.where(planted, 1e3, 0.1))

    # A moving foot clears the ground, where captured ones often scuff it.
    speed = quat.length(np.diff(track[:, :2], axis=0)) * RATE
    lift = _CLEARANCE * smoothstep(np.minimum(np.r_[speed, speed[-1]], np.r_[speed[0], speed]) / 1.2)
    track[:, 2] = np.where(planted, track[:, 2], np.maximum(track[:, 2], places[:, 2] + np.maximum(lift, raised)))

    added_turn = heading - accumulate(steps[:, 2])
    return track, follow(np.zeros(len(own)), stiffness, added_turn, pull) - added_turn
