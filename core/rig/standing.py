"""Tells whether a body stands, and stands up one whose rest pose lies, sits or crouches."""

from dataclasses import replace

import numpy as np

from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.vectors import Array, rotate_z
from .body import UP, BodyPlan, Leg, heading
from .skeleton import Motion, Skeleton

_STANCE_WEIGHT = 0.25  # of the offset between a pair of feet in a slouch, where lean and crouch weigh 1
# A standing pose:
_LEAST_LEG_DROP = 0.88  # of a leg's length, from its hip joint straight down to its ankle
_LEAST_TRUNK_COSINE = 0.8  # of the trunk's angle from vertical, which is a stoop's
_MOST_STAGGER = 0.25  # leg lengths by which one ankle is ahead of the other, or above it
_MOST_LEAN = 0.17  # the sine of the angle by which the legs and the trunk may both lean one way
_LEAST_HOCK, _HOCK_COSINE = 0.25, 0.77  # leg lengths of a digitigrade's ankle over its ball; of that line from vertical

_SQUARE_COSINE = 0.988  # a body whose length is this near to an axis was laid along that axis
_FLAT_FOOT_PITCHES = np.radians([-60, 5])  # of the line from the ankle to the ball
_LEAST_CROUCHED_PITCH = np.radians(-15)  # a foot that straightening would leave flatter than this was flat already
_TOE_HEIGHT = 0.02  # leg lengths


def slouch_of(motion: Motion, body: BodyPlan) -> Array:
    """Return how far each frame is from standing tall and square, in leg lengths."""
    hips, head = motion.world(body.hips)[0], motion.world(body.head)[0]
    legs = motion.positions([leg.thigh for leg in body.legs]) - motion.positions([leg.ankle for leg in body.legs])
    lean = vec.length((head - hips)[:, :2])
    stance = vec.length(legs - legs[:, body.leg_twins]).max(axis=1)
    hip_height = legs[..., 2].min(axis=1)
    return 1 + (lean + _STANCE_WEIGHT * stance - hip_height) / motion.skeleton.reach[body.legs[0].knee]


def trunk_of(motion: Motion, body: BodyPlan) -> Array:
    """Return the direction from between the first two hip joints to the head on each frame; up if there is no head."""
    if body.head == body.hips:
        return np.tile(UP, (motion.frames, 1))
    return vec.unit(motion.world(body.head)[0] - motion.positions([leg.thigh for leg in body.legs[:2]]).mean(axis=1))


def legs_of(pose: Motion, body: BodyPlan) -> Array:
    """Return the direction from the ankles to the hip joints in a single pose."""
    return vec.unit(np.sum([pose.world(leg.thigh)[0][0] - pose.world(leg.ankle)[0][0] for leg in body.legs], axis=0))


def leans(pose: Motion, body: BodyPlan) -> bool:
    """Return whether the legs and the trunk of a single pose both lean one way, as they do if all of it is tilted."""
    trunk, legs = trunk_of(pose, body)[0, :2], legs_of(pose, body)[:2]
    return bool(min(vec.length(trunk), vec.length(legs)) > _MOST_LEAN and trunk @ legs > 0)


def stands(skeleton: Skeleton, body: BodyPlan) -> bool:
    """Return whether a skeleton's rest pose stands upright."""
    return _legs_stand(skeleton.rest, body) and bool(trunk_of(skeleton.rest, body)[0, 2] > _LEAST_TRUNK_COSINE)


def _legs_stand(pose: Motion, body: BodyPlan) -> bool:
    joints = np.array([pose.positions([leg.thigh, leg.knee, leg.ankle])[0] for leg in body.legs])
    lengths = vec.length(np.diff(joints, axis=1)).sum(axis=1)
    legs = rotate_z(joints[:, 0] - joints[:, 2], -heading(pose, body.legs)[0]) / lengths[:, None]
    stagger = np.abs(legs - legs[body.leg_twins])[:, [0, 2]].max()
    drops = legs[:, 2] > _LEAST_LEG_DROP
    return bool(all(drops | [_is_digitigrade(pose, leg) for leg in body.legs]) and stagger < _MOST_STAGGER)


def _is_digitigrade(pose: Motion, leg: Leg) -> bool:
    """Return whether a leg stands on a long, steep foot, as a dog's does. Its knee is bent though it stands tall."""
    thigh, knee, ankle = pose.positions([leg.thigh, leg.knee, leg.ankle])[0]
    ball, length = leg.ball_positions(pose)[0], vec.length(knee - thigh) + vec.length(ankle - knee)
    is_steep = vec.unit(np.array([ankle, thigh]) - ball)[:, 2] > (_HOCK_COSINE, _LEAST_LEG_DROP)
    return bool(is_steep.all() and ankle[2] - ball[2] > _LEAST_HOCK * length and thigh[2] > knee[2] > ankle[2])


def righting(pose: Motion, body: BodyPlan) -> Array:
    """Return the rotation that brings a pose's trunk upright and its hip joints level."""
    ankles = pose.positions([leg.ankle for leg in body.legs])[0].mean(axis=0)
    left, right = pose.positions([leg.thigh for leg in body.legs[:2]])[0]
    legs, trunk = legs_of(pose, body), trunk_of(pose, body)[0]
    is_straight = body.head == body.hips or legs @ trunk > _LEAST_TRUNK_COSINE
    up = vec.unit(pose.world(body.head)[0][0] - ankles) if is_straight else trunk
    across = vec.unit(left - right)
    up = vec.unit(up - across * (up @ across))
    if np.abs(up).max() > _SQUARE_COSINE:
        up = np.where(np.abs(up) > _SQUARE_COSINE, np.sign(up), 0.0)
    return quat.between(up, UP)


def stood_up(skeleton: Skeleton, body: BodyPlan) -> Skeleton:
    """Return a skeleton that rests standing, with its feet on z = 0. One that stands already is returned as it is."""
    pose = skeleton.rest
    if stands(skeleton, body) and not leans(pose, body):
        return skeleton
    if leans(pose, body) or trunk_of(pose, body)[0, 2] <= _LEAST_TRUNK_COSINE:
        pose = pose.posed(body.hips, rotation=quat.multiply(righting(pose, body), pose.world(body.hips)[1]))
    if not _legs_stand(pose, body):
        pose = _with_straight_legs(pose, body)
    floor = min(leg.ball_positions(pose)[0, 2] for leg in body.legs) - _TOE_HEIGHT * body.leg_length
    pose = pose.posed(body.hips, (pose.world(body.hips)[0] - floor * UP) * UP)
    return replace(skeleton, offsets=np.concatenate(pose.offsets), rotations=np.concatenate(pose.rotations))


def _with_straight_legs(pose: Motion, body: BodyPlan) -> Motion:
    facing = heading(pose, body.legs)[0]
    for leg in body.legs:
        foot = rotate_z((leg.ball_positions(pose) - pose.world(leg.ankle)[0])[0], -facing)
        shin = rotate_z((pose.world(leg.knee)[0] - pose.world(leg.ankle)[0])[0], -facing)
        sole = pose.world(leg.ankle)[1]
        for bone, end in ((leg.thigh, leg.knee), (leg.knee, leg.ankle)):
            position, rotation = pose.world(bone)
            pose = pose.posed(bone, rotation=quat.multiply(quat.between(pose.world(end)[0] - position, -UP), rotation))
        # In a crouch the shin leans forward over a flat foot. In other poses the foot has turned with the shin.
        least, most = _FLAT_FOOT_PITCHES
        pitch, lean = np.arctan2(foot[2], foot[0]), np.arctan2(shin[0], shin[2])
        if lean > abs(np.arctan2(shin[1], shin[2])) and least < pitch < most and pitch + lean > _LEAST_CROUCHED_PITCH:
            pose = pose.posed(leg.ankle, rotation=sole)
    return pose
