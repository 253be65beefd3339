"""Finds the calmest standing pose in a database's clips."""

from dataclasses import replace

import numpy as np

from ..clips.key_joints import KeyJoints
from ..math import vectors as vec
from ..math.filters import RATE, blur
from ..math.vectors import Array
from ..rig.body import BodyPlan
from .database import Database
from .strides import ClipRange

_STILL_SPEED = 0.12  # m/s of the hips and feet, below which a row is standing
_STILL_BLUR = 0.25  # s
_LEAST_STILL_SHARE = 0.6  # of the time within that blur; any less is a pause within some action
_LEAST_WIDTH = 0.17  # m between a pair's ankles, to leave room for turning on the spot
_LONG_IDLE = 2 * RATE  # frames of standing from which a clip counts fully as an idle

# A difference of one tolerance costs one.
_STAGGER_TOLERANCE = 0.25  # m of one ankle ahead of its partner
_WIDTH_TOLERANCE = 0.04  # m narrower than `_LEAST_WIDTH`
_HAND_TOLERANCE = 0.15  # m from the hands' mean positions in the stride
_CROUCH_TOLERANCE = 0.025  # m below the hips' mean height in the stride
_GAIT_PENALTY_WEIGHT = 3
_MOST_COST = 6.0  # of a pose from clips that were not asked for
_MOST_HAND_COST = _MOST_COST / 2  # so that the hands alone never rule a pose out


def calmest(
    database: Database, usable: Array, stride: tuple[Database, Array] | None, clip_costs: Array, is_asked_for: bool
) -> ClipRange | None:
    """Return the `usable` frame of standing that best goes with a stride, or None if none is calm enough.

    The stride is a database and rows in it. Clips that are asked for may stand in any posture.
    """
    rows = _standing_rows(database, usable)
    joints = database.joints[rows]
    stagger_costs, width_costs = _stance_costs(joints, database.body)
    costs = (database.peak_speed[rows] / _STILL_SPEED) ** 2 + stagger_costs + width_costs

    gait_penalty, crouch = database.gait_penalty[rows], 0.0
    if stride:
        stride_database, stride_rows = stride
        stride_joints = stride_database.joints[stride_rows]
        mean_pose = replace(stride_joints, positions=stride_joints.positions.mean(axis=0))
        costs += _hand_costs(joints, mean_pose)
        gait_penalty = gait_penalty - stride_database.posture_penalty[stride_rows].mean()
        crouch = mean_pose.hips[2] - joints.hips[:, 2]
    if not is_asked_for:
        crouch_costs = (np.maximum(crouch, 0) / _CROUCH_TOLERANCE) ** 2
        costs += database.fidget_penalty[rows] + _GAIT_PENALTY_WEIGHT * np.maximum(gait_penalty, 0) + crouch_costs
        is_calm = costs < _MOST_COST
        rows, costs = rows[is_calm], costs[is_calm]
    if not len(rows):
        return None

    # A clip that stands for long is an idle, and shows how the artist wants the character to stand.
    clips = database.clip[rows]
    idle_bonus = np.minimum(np.bincount(clips)[clips] / _LONG_IDLE, 1)
    row = int(rows[np.argmin(costs + clip_costs[clips] - idle_bonus)])
    frame = int(database.frame[row])
    return ClipRange(int(database.clips[database.clip[row]].key), frame, frame)


def _standing_rows(database: Database, usable: Array) -> Array:
    still = usable & (database.peak_speed < _STILL_SPEED) & database.contacts.all(axis=1) & ~database.is_mirrored
    return np.flatnonzero(still & (blur(still, _STILL_BLUR) > _LEAST_STILL_SHARE))


def _stance_costs(joints: KeyJoints, body: BodyPlan) -> tuple[Array, Array]:
    """Return each pose's costs for staggered feet and for feet that are too close, as means over the pairs of legs."""
    lefts, rights = np.transpose(body.leg_pairs)
    apart = joints.ankles[:, lefts] - joints.ankles[:, rights]
    stagger_costs = (apart[..., 0] / _STAGGER_TOLERANCE) ** 2
    width_costs = (np.maximum(_LEAST_WIDTH - apart[..., 1], 0) / _WIDTH_TOLERANCE) ** 2
    return stagger_costs.mean(axis=1), width_costs.mean(axis=1)


def _hand_costs(joints: KeyJoints, reference: KeyJoints) -> Array:
    """Return each pose's cost for holding its hands, relative to the hips, elsewhere than one reference pose does."""
    offsets = joints.hands - joints.hips[:, None] - (reference.hands - reference.hips)
    return np.minimum(vec.squared_length(offsets).mean(axis=1) / _HAND_TOLERANCE**2, _MOST_HAND_COST)
