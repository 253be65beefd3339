"""Finds the calmest standing pose in a database's clips."""

from dataclasses import replace

import numpy as np

from ..math import vectors as vec
from ..math.filters import RATE, blur
from ..math.vectors import Array
from .database import Database
from .strides import ClipRange

_STILL = 0.12  # m/s of the hips and feet
_SHORTEST_STAND = 0.5  # s; a briefer one is a pause within some action
_CALM_ENOUGH = 6.0  # the most that a pose may cost, and still be stood in unasked
# The differences from a walker's own carriage that cost one each, in m.
_HANDS_APART, _LOWER, _STAGGER, _NARROWER = 0.15, 0.025, 0.25, 0.04
_LEAST_WIDTH = 0.17  # m between the ankles, for there to be room to step round


def calmest(
    database: Database, usable: Array, stride: tuple[Database, Array] | None, costs: Array, asked_for: bool
) -> ClipRange | None:
    """Return the frame of standing that best goes with a stride's rows, if any will do. `costs` are by clip."""
    still = usable & (database.peak_speed < _STILL) & database.contacts.all(axis=1)
    still &= ~np.array([segment.mirrored for segment in database.segments])[database.segment]
    rows = np.flatnonzero(still & (blur(still, _SHORTEST_STAND / 2) > 0.6))
    joints = database.joints[rows]
    stagger, width = (joints.ankles[:, 0, axis] - joints.ankles[:, 1, axis] for axis in (0, 1))
    totals = (database.peak_speed[rows] / _STILL) ** 2 + (stagger / _STAGGER) ** 2
    totals += (np.maximum(_LEAST_WIDTH - width, 0) / _NARROWER) ** 2
    gait_penalty, lower = database.gait_penalty[rows], 0.0
    if stride:
        home, own = stride
        walking = replace(home.joints, positions=home.joints[own].positions.mean(axis=0))
        arms = joints.hands - joints.hips[:, None] - (walking.hands - walking.hips)
        totals += np.minimum(vec.squared_length(arms).mean(axis=1) / _HANDS_APART**2, _CALM_ENOUGH / 2)
        gait_penalty, lower = gait_penalty - home.posture_penalty[own].mean(), walking.hips[2] - joints.hips[:, 2]
    if not asked_for:
        totals += database.fidget_penalty[rows] + 3 * np.maximum(gait_penalty, 0) + (np.maximum(lower, 0) / _LOWER) ** 2
        rows, totals = rows[totals < _CALM_ENOUGH], totals[totals < _CALM_ENOUGH]
    if not len(rows):
        return None
    # An idle that lasts is the artist's own word on how to stand.
    lasting = np.minimum(np.bincount(database.clip[rows])[database.clip[rows]] / (2 * RATE), 1)
    row = int(rows[np.argmin(totals + costs[database.clip[rows]] - lasting)])
    return ClipRange(database.clips[database.clip[row]].key, int(database.frame[row]), int(database.frame[row]))
