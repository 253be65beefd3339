"""A pose to stand in: a frame of the clips, or one that is synthesized from a stride."""

import numpy as np

from ..matching.database import Database, poses_at
from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.vectors import Array
from ..rig.body import LEFTWARD
from ..rig.ik import knee_hinge, solve_legs
from ..rig.skeleton import Motion
from .gait_cycle import GaitCycle

_STRAIGHT = 0.993  # of a leg's length, when it stands at ease
_UPRIGHT = 0.95  # of a leg's length; a walker who stays below this is crouching, and stands so too
_HEELS_BACK = 0.02  # m from the hip joints to the ankles, so that the weight is over the feet
_FEET_APART = 0.1  # m from the midline, at the least
_IK_ROUNDS = 3  # the leg solver straightens a knee only part of the way at a time


def from_row(database: Database, row: Array) -> Motion:
    """Return one row's pose, relative to its root."""
    motion, hips_positions, hips_rotations = poses_at(database, row)
    return motion.posed(database.body.hips, hips_positions, hips_rotations)


def from_cycle(cycle: GaitCycle) -> Motion:
    """Return the stride's mean posture, with each pair of feet flat and side by side under it."""
    body, pose = cycle.body, cycle.neutral
    hips, thighs = pose.world(body.hips)[0], pose.positions([leg.thigh for leg in body.legs])[0]
    balls = []
    for leg, foot, thigh, middle in zip(body.legs, cycle.feet, thighs, cycle.pair_means(thighs), strict=True):
        width = max(abs(thigh[1] - middle[1]), _FEET_APART)
        to_ball = quat.rotate(foot.flat_rotation, leg.ball(pose.skeleton))
        ankle = np.array([middle[0] - hips[0, 0] - _HEELS_BACK, leg.side * width, -to_ball[2]])
        balls.append((ankle + to_ball)[None])

    leg = body.legs[0]
    length = vec.length(np.diff(pose.positions([leg.thigh, leg.knee, leg.ankle])[0], axis=0)).sum()
    extension = (thighs[:, 2].mean() - cycle.ankle_height) / length
    rise = (_STRAIGHT - extension) * length if extension > _UPRIGHT else 0.0
    hips = np.array([[0, 0, hips[0, 2] + rise]])

    hinges = [knee_hinge(cycle.poses, leg, LEFTWARD) for leg in body.legs]
    soles, load = [foot.flat_rotation[None] for foot in cycle.feet], np.ones((1, len(body.legs)))
    for _ in range(_IK_ROUNDS):
        pose = solve_legs(pose.posed(body.hips, hips), body.legs, balls, soles, hinges, load)
    return pose
