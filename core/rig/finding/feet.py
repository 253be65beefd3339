"""Finds the ball of a foot that has no toe bone."""

from dataclasses import replace

import numpy as np

from ...math import quaternions as quat
from ...math import vectors as vec
from ...math.vectors import Array, rotate_z
from ..body import Leg
from ..skeleton import Skeleton

# From the skin:
_FEWEST_POINTS = 4
_SOLE_DEPTH = 0.08  # leg lengths above the foot's lowest point
_BALL_SHARE = 0.72  # of the way from the heel to the tip
_BALL_HEIGHT = 0.02  # leg lengths above the sole, as a toe joint is
_SHORTEST_FOOT = 0.03  # leg lengths ahead of the ankle; a peg still needs a line to roll about

# From the tail, in leg lengths from the ankle:
_LONGEST_FOOT = 0.6  # a cartoon's comes near it
_HIGHEST_BALL = 0.02
_USUAL_BALL = np.array([0.15, 0.0, -0.07])


def with_ball(skeleton: Skeleton, leg: Leg, facing: float, leg_length: float, points: Array) -> Leg:
    """Return a toeless leg with a usable ball. `points` are the skin of its shin and foot at rest, if it has any."""
    (position,), (rotation,) = skeleton.rest.world(leg.ankle)
    if len(points) >= _FEWEST_POINTS:
        ball = _ball_in(rotate_z(points - position, -facing) / leg_length)
    else:
        # Importers often guess at tails. A clip with none gets its ball from the rig that it is put on.
        tail = rotate_z(quat.rotate(rotation, skeleton.tips[leg.ankle]), -facing) / leg_length
        if vec.length(tail) < _LONGEST_FOOT and tail[0] >= 0 and tail[2] <= _HIGHEST_BALL:
            return leg
        ball = _USUAL_BALL
    in_ankle = quat.rotate(quat.inverse(rotation), rotate_z(leg_length * ball, facing))
    return replace(leg, assumed_ball=tuple((in_ankle / vec.length(skeleton.offsets[leg.ankle])).round(4).tolist()))


def _ball_in(points: Array) -> Array:
    """`points` are in leg lengths from the ankle, facing +x."""
    floor = points[:, 2].min()
    sole = points[points[:, 2] < floor + _SOLE_DEPTH]
    ahead = sole[:, 0].min() + _BALL_SHARE * np.ptp(sole[:, 0])
    # A shoe that is mostly heel still rolls over its front, and the trailing leg needs that reach.
    ahead = max(ahead, min(sole[:, 0].max(), _USUAL_BALL[0]))
    return np.array([max(ahead, _SHORTEST_FOOT), 0, min(floor + _BALL_HEIGHT, 0)])
