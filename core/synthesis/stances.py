"""Standing still: the calmest pose in the clips, or failing that one made from a stride."""

import numpy as np

from ..matching.database import Database, poses_at
from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.vectors import Array
from ..rig.ik import knee_hinge, stand_on
from ..rig.skeleton import Motion
from .gait_cycle import GaitCycle

_STRAIGHT = 0.993  # of a leg's length, when it stands at ease
_UPRIGHT = 0.95  # of a leg's length; a walker who stays below this is crouching, and stands so too
_HEELS_BACK = 0.02  # m from the hip joints to the ankles, so that the weight is over the feet
_FEET_APART = 0.1  # m from the midline, at the least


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
    length = vec.length(np.diff(pose.positions([leg.thigh, leg.knee, leg.ankle])[0], axis=0)).sum()
    reach = (thighs[:, 2].mean() - cycle.ankle_height) / length
    hips = hips * [0, 0, 1] + [0, 0, (_STRAIGHT - reach) * length * (reach > _UPRIGHT)]
    hinges = [knee_hinge(cycle.poses, leg, np.array([0.0, 1.0, 0.0])) for leg in body.legs]
    soles = [foot.flat[None] for foot in cycle.feet]
    # The solver straightens a knee only part of the way at a time.
    for _ in range(3):
        pose = stand_on(pose.posed(body.hips, hips), body.legs, balls, soles, hinges, np.ones((1, 2)))
    return pose
