"""Finds a clip's floor, and the frames on which each foot is in contact with it.

`heights` and `speeds` are those of the balls of the feet, as (frames, legs); the speeds are horizontal.
"""

import numpy as np

from ..math.filters import trend
from ..math.runs import debounced
from ..math.vectors import Array
from ..rig.gait_profile import GaitProfile

_FLOOR_SMOOTHING = 1.0  # s
_STILL_SPEED = 0.25  # m/s at which a foot has half its weight in the fit of the floor
_FLOOR_TOLERANCE = 0.01  # m above the last fit at which it has half its weight in the next
_FLOOR_REFITS = 3
_SHORTEST_SWING, _SHORTEST_CONTACT = 3, 2  # frames; anything shorter is noise


def floor_heights(heights: Array, speeds: Array) -> Array:
    """Return the floor's height on each frame: where the lowest foot keeps still. It follows a tilted capture too."""
    frames, lowest_foot = np.arange(len(heights)), heights.argmin(axis=1)
    lowest = heights[frames, lowest_foot]
    stillness = 1e-6 + 1 / (1 + (speeds[frames, lowest_foot] / _STILL_SPEED) ** 4)
    floor = trend(lowest, _FLOOR_SMOOTHING, stillness)
    # A foot is also still at the top of a jump, so refit with less weight on what lies above the floor.
    for _ in range(_FLOOR_REFITS):
        above = np.maximum(lowest - floor, 0)
        floor = trend(lowest, _FLOOR_SMOOTHING, stillness / (1 + (above / _FLOOR_TOLERANCE) ** 2))
    return floor


def detect_contacts(heights: Array, speeds: Array, root_speeds: Array, profile: GaitProfile) -> Array:
    """Return (frames, legs): whether each foot is both low and slow. `heights` are above the floor."""
    thresholds = profile.contact
    running = profile.running_share(root_speeds)[:, None]
    speed_threshold = (
        thresholds.speed
        + thresholds.speed_per_root_speed * root_speeds[:, None]
        + thresholds.running_speed_allowance * running
    )
    height_threshold = thresholds.height + thresholds.running_height_allowance * running
    contacts = (speeds / speed_threshold) ** 2 + (np.maximum(heights, 0) / height_threshold) ** 2 < 1
    return np.stack([debounced(foot, _SHORTEST_SWING, _SHORTEST_CONTACT) for foot in contacts.T], axis=1)
