"""Standing still: the calmest pose in the clips, or failing that one made from a stride."""

import numpy as np

from .. import quaternions as quat
from ..quaternions import Array
from .database import Database
from .gait_cycle import GaitCycle
from .legs import knee_hinge, stand_on
from .signals import RATE, blur
from .skeleton import Motion
from .splice import poses_at
from .strides import Span
from .takes import ANKLES, HANDS, HIPS

_STILL = 0.12  # m/s of the hips and feet
_SHORTEST_STAND = 0.5  # s; a briefer one is a pause within some action
_CALM_ENOUGH = 6.0  # the most that a pose may cost, and still be stood in unasked
# The differences from a walker's own carriage that cost one each, in m.
_HANDS_APART, _LOWER, _STAGGER, _NARROWER = 0.15, 0.025, 0.25, 0.04
_STRAIGHT = 0.993  # of a leg's length, when it stands at ease
_UPRIGHT = 0.95  # of a leg's length; a walker who stays below this is crouching, and stands so too
_LEAST_WIDTH = 0.17  # m between the ankles, for there to be room to step round
_HEELS_BACK = 0.02  # m from the hip joints to the ankles, so that the weight is over the feet
_FEET_APART = 0.1  # m from the midline, at the least


def calmest(
    database: Database, usable: Array, stride: tuple[Database, Array] | None, costs: Array, asked_for: bool
) -> Span | None:
    """Return the frame of standing that best goes with a stride's rows, if any will do. `costs` are by clip."""
    still = usable & (database.unrest < _STILL) & database.contacts.all(axis=1)
    still &= ~np.array([take.mirrored for take in database.takes])[database.take]
    rows = np.flatnonzero(still & (blur(still, _SHORTEST_STAND / 2) > 0.6))
    joints = database.joints[rows]
    stagger, width = (joints[:, ANKLES.start, axis] - joints[:, ANKLES.stop - 1, axis] for axis in (0, 1))
    totals = (database.unrest[rows] / _STILL) ** 2 + (stagger / _STAGGER) ** 2
    totals += (np.maximum(_LEAST_WIDTH - width, 0) / _NARROWER) ** 2
    oddness, lower = database.oddness[rows], 0.0
    if stride:
        home, own = stride
        walking = home.joints[own].mean(axis=0)
        arms = joints[:, HANDS] - joints[:, HIPS, None] - (walking[HANDS] - walking[HIPS])
        totals += np.minimum(quat.squares(arms).mean(axis=1) / _HANDS_APART**2, _CALM_ENOUGH / 2)
        oddness, lower = oddness - home.posture_oddness[own].mean(), walking[HIPS, 2] - joints[:, HIPS, 2]
    if not asked_for:
        totals += database.fidgeting[rows] + 3 * np.maximum(oddness, 0) + (np.maximum(lower, 0) / _LOWER) ** 2
        rows, totals = rows[totals < _CALM_ENOUGH], totals[totals < _CALM_ENOUGH]
    if not len(rows):
        return None
    # An idle that lasts is the artist's own word on how to stand.
    lasting = np.minimum(np.bincount(database.clip[rows])[database.clip[rows]] / (2 * RATE), 1)
    row = int(rows[np.argmin(totals + costs[database.clip[rows]] - lasting)])
    return Span(database.clips[database.clip[row]].key, int(database.frame[row]), int(database.frame[row]))


def held(database: Database, row: Array) -> Motion:
    """Return one row's pose, relative to its root."""
    motion, places, facings = poses_at(database, row)
    return motion.posed(database.body.hips, places, facings)


def from_cycle(cycle: GaitCycle) -> Motion:
    """Return the stride's average carriage, with the feet flat and side by side under it."""
    body, pose = cycle.body, cycle.neutral
    hips, thighs = pose.world(body.hips)[0], pose.positions([leg.thigh for leg in body.legs])[0]
    balls = []
    for leg, foot, thigh, side in zip(body.legs, cycle.feet, thighs, (1, -1), strict=True):
        width = max(abs(thigh[1] - thighs[:, 1].mean()), _FEET_APART)
        toward = quat.rotate(foot.flat, leg.ball(pose.skeleton))
        ankle = np.array([thighs[:, 0].mean() - hips[0, 0] - _HEELS_BACK, side * width, -toward[2]])
        balls.append((ankle + toward)[None])
    leg = body.legs[0]
    length = quat.length(np.diff(pose.positions([leg.thigh, leg.knee, leg.ankle])[0], axis=0)).sum()
    reach = (thighs[:, 2].mean() - cycle.ankle_height) / length
    hips = hips * [0, 0, 1] + [0, 0, (_STRAIGHT - reach) * length * (reach > _UPRIGHT)]
    hinges = [knee_hinge(cycle.poses, leg, np.array([0.0, 1.0, 0.0])) for leg in body.legs]
    soles = [foot.flat[None] for foot in cycle.feet]
    # The solver straightens a knee only part of the way at a time.
    for _ in range(3):
        pose = stand_on(pose.posed(body.hips, hips), body.legs, balls, soles, hinges, np.ones((1, 2)))
    return pose
