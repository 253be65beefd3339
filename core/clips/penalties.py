"""Scores how far each frame of a clip is from plain walking, running or standing."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.filters import RATE, blur, derivative, smoothstep
from ..math.runs import runs
from ..math.vectors import Array, rotate_z
from ..rig.body import FORWARD, UP, BodyPlan, heading
from ..rig.gait_profile import FidgetLimits, FootworkLimits, GaitProfile, PostureLimits
from ..rig.skeleton import Motion
from .key_joints import KeyJoints

_STEP_BLUR = 0.25  # s; averages out the movement within a step
_JITTER_BLUR = 0.07  # s; applied to the hands and the gaze before their speeds are taken
# A penalty spreads to the frames around it, so that a jump's take-off and recovery count as part of the jump.
_SPREAD_WINDOW, _SPREAD_BLUR = 0.5, 0.1  # s
_MOST_FIDGET_PENALTY = 30.0
# Starting, stopping and stepping round are not fidgeting.
_STANDING_SPEED = 0.25  # m/s; the fidget penalty fades out between this and twice this
_STANDING_WINDOW = 1.0  # s over which the highest speed is taken


class Penalties(NamedTuple):
    """A value a frame: zero within the gait profile's limits, and one at a tolerance beyond any of them."""

    gait: Array  # for odd posture and odd footwork
    posture: Array  # for odd posture alone, which is the part that a clip synthesized from this one would keep
    fidget: Array  # while standing


@dataclass(frozen=True, eq=False)
class Posture:
    """Measurements of each frame that compare between any builds of body."""

    hands: Array  # (frames, hands, 3): each from its shoulder, in arm lengths
    gaze: Array  # (frames, 3): the direction in which the face points
    hip_height: Array  # the most that any hip joint is above its ankle
    leg_extension: Array  # the longest distance from a hip joint to its ankle

    @staticmethod
    def of(motion: Motion, body: BodyPlan) -> "Posture":
        """Return a motion's posture in the world's axes. Without arms, the hands count as hanging straight down."""
        hands = np.tile(-UP, (motion.frames, len(body.hands), 1))
        for index, arm in enumerate(body.arms):
            shoulder, elbow, hand = (motion.world(bone)[0] for bone in (arm.upper, arm.elbow, arm.hand))
            arm_length = vec.length(elbow - shoulder) + vec.length(hand - elbow)
            hands[:, index] = (hand - shoulder) / arm_length[:, None]
        rest = motion.skeleton.rest
        gaze_in_head = quat.rotate(quat.inverse(rest.world(body.head)[1]), rotate_z(FORWARD, heading(rest, body.legs)))
        gaze = quat.rotate(motion.world(body.head)[1], gaze_in_head)
        legs = np.stack([motion.world(leg.thigh)[0] - motion.world(leg.ankle)[0] for leg in body.legs], axis=1)
        return Posture(hands, gaze, legs[..., 2].max(axis=1), vec.length(legs).max(axis=1))

    def __getitem__(self, frames: slice) -> "Posture":
        return Posture(self.hands[frames], self.gaze[frames], self.hip_height[frames], self.leg_extension[frames])

    def rotated(self, angles: Array) -> "Posture":
        """Return the posture rotated about z by an angle for each frame."""
        return replace(self, hands=rotate_z(self.hands, angles[:, None]), gaze=rotate_z(self.gaze, angles))


def penalties_of(
    joints: KeyJoints, posture: Posture, contacts: Array, root_speeds: Array, profile: GaitProfile
) -> Penalties:
    """Return the penalties of a segment whose joints and posture are relative to its root."""
    running = profile.running_share(root_speeds)
    odd_posture = _odd_posture(joints, posture, running, profile.posture)
    odd_footwork = _odd_footwork(contacts, joints.hips[:, 2], running, profile.footwork)
    nearby_speeds = maximum_filter1d(root_speeds, int(_STANDING_WINDOW * RATE))
    standing = 1 - smoothstep(nearby_speeds / _STANDING_SPEED - 1)
    return Penalties(
        gait=_spread(odd_posture + odd_footwork),
        posture=_spread(odd_posture),
        fidget=_spread(np.minimum(_fidgeting(posture, profile.fidget), _MOST_FIDGET_PENALTY)) * standing,
    )


def _odd_posture(joints: KeyJoints, posture: Posture, running: Array, limits: PostureLimits) -> Array:
    trunk = blur(vec.unit(joints.head - joints.hips), _STEP_BLUR)
    hands = blur(posture.hands, _STEP_BLUR)
    return _sum_of_squares(
        limits.hip_height.excess_below(blur(posture.hip_height, _STEP_BLUR), running),
        limits.lean.excess_above(vec.length(trunk[:, :2]), running),
        limits.hand_spread.excess_above(np.abs(hands[..., 1]).max(axis=1), running),
        limits.hand_height.excess_above(hands[..., 2].max(axis=1), running),
    )


def _odd_footwork(contacts: Array, hip_heights: Array, running: Array, limits: FootworkLimits) -> Array:
    flight_times = np.zeros(len(contacts))
    for start, stop in runs(~contacts.any(axis=1)):
        flight_times[start:stop] = (stop - start) / RATE
    footfalls = np.r_[0, (contacts[1:] & ~contacts[:-1]).sum(axis=1)]
    leg_pairs = contacts.shape[1] / 2
    return _sum_of_squares(
        limits.step_rate.excess_above(blur(footfalls, _STEP_BLUR) * RATE / leg_pairs, running),
        limits.bounce.excess_above(np.abs(hip_heights - blur(hip_heights, _STEP_BLUR)), running),
        limits.flight_time.excess_above(flight_times, running),
    )


def _fidgeting(posture: Posture, limits: FidgetLimits) -> Array:
    def speeds(track: Array) -> Array:
        return vec.length(derivative(blur(track, _JITTER_BLUR)))

    return _sum_of_squares(
        limits.gaze_yaw.excess_above(np.abs(posture.gaze[:, 1])),
        limits.gaze_pitch.excess_above(np.abs(posture.gaze[:, 2])),
        limits.gaze_speed.excess_above(speeds(posture.gaze)),
        limits.hand_speed.excess_above(speeds(posture.hands).max(axis=1)),
        limits.hand_height.excess_above(posture.hands[..., 2].max(axis=1)),
        limits.leg_extension.excess_below(posture.leg_extension),
    )


def _sum_of_squares(*excesses: Array) -> Array:
    """Return the sum of the squares of the excesses that are positive."""
    return (np.maximum(excesses, 0) ** 2).sum(axis=0)


def _spread(penalty: Array) -> Array:
    return blur(maximum_filter1d(penalty, int(_SPREAD_WINDOW * RATE)), _SPREAD_BLUR)
