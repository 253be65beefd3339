"""What is compared when matching: a pose, and the travel around it.

Each feature is divided by the difference that an eye would just mind, for a body of adult size.
Unlike dividing by a database's spread, that keeps a cost's meaning when clips are added.
"""

import numpy as np

from ..quaternions import Array
from .signals import RATE, accumulate, rate_of, turned
from .takes import ANKLES, HANDS, HEAD, HIPS, TOES, Take

LOOK_AHEAD = np.array([5, 12, 24])  # frames
_PLACE_TOLERANCE = np.array([0.04, 0.11, 0.3])  # m
_FACING_TOLERANCE = np.array([0.2, 0.25, 0.4])  # rad


def pose_features(take: Take) -> Array:
    heading = take.root[:, 2:]
    world = turned(take.joints, heading) + (take.root * [1, 1, 0])[:, None]
    velocity = turned(rate_of(world), -heading)
    channels = [
        take.joints[:, TOES] / 0.1,
        take.joints[:, ANKLES] / [0.14, 0.14, 0.07],
        velocity[:, ANKLES] / 0.9,
        take.joints[:, HIPS] / 0.03,
        velocity[:, HIPS] / 0.25,
        take.joints[:, HANDS] / 0.16,
        velocity[:, HANDS] / 1.2,
        take.joints[:, HEAD] / 0.08,
        take.contacts / 1.2,
    ]
    return np.concatenate([channel.reshape(len(heading), -1) for channel in channels], axis=1)


def travel_features(roots: Array, futures: Array) -> Array:
    """Return features for (n, 3) roots and the (n, len(LOOK_AHEAD), 3) roots that follow them."""
    change = futures - roots[:, None]
    places = turned(change[..., :2], -roots[:, 2:]) / _PLACE_TOLERANCE[:, None]
    return np.c_[places.reshape(len(roots), -1), change[..., 2] / _FACING_TOLERANCE]


def futures_of(root: Array) -> Array:
    """Return the roots ahead of each frame; past the end, the last speed and turn carry on."""
    recent = min(len(root) - 1, int(0.2 * RATE))
    step = (root[-1] - root[-1 - recent]) / recent
    turns = step[2] * (np.arange(LOOK_AHEAD[-1]) + recent / 2)
    beyond = root[-1] + accumulate(turned(step, turns))[1:]
    return np.r_[root, beyond][np.arange(len(root))[:, None] + LOOK_AHEAD]
