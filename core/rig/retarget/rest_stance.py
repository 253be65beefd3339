"""Measurements of a standing rest pose, by which two different bodies are compared."""

import numpy as np

from ...math import quaternions as quat
from ...math import vectors as vec
from ...math.vectors import Array
from ..body import FORWARD, UP, Arm, BodyPlan, Leg, heading
from ..skeleton import Skeleton

_LEAST_SPLAY = 0.2  # rad; a shin that leans out by more than this is taken to tilt its sole with it
_POINTING_FORWARD = 0.85  # a cosine; a limb that points so nearly forward has no side that faces forward


class RestStance:
    """A body in its standing rest pose, rotated to face +x."""

    def __init__(self, skeleton: Skeleton, body: BodyPlan) -> None:
        self.skeleton, self.body = skeleton, body
        self._to_forward = quat.about(2, -heading(skeleton.rest, body.legs)[0])
        self.joints = quat.rotate(self._to_forward, skeleton.rest.positions()[0])

    def rotation(self, bone: int) -> Array:
        return quat.multiply(self._to_forward, self.skeleton.rest.world(bone)[1][0])

    def in_bone(self, bone: int, axes: Array) -> Array:
        """Return the axes of a body part, as it lies in this stance, relative to those of its bone."""
        return quat.multiply(quat.inverse(self.rotation(bone)), axes)

    def limb_axes(self, start: int, end: int) -> Array:
        """Return the rotation whose x runs from one joint to another, and whose y is the axis of a forward swing."""
        along = vec.unit(self.joints[end] - self.joints[start])
        front = UP if along @ FORWARD > _POINTING_FORWARD else FORWARD
        hinge = vec.unit(np.cross(front, along))
        return quat.from_matrix(np.stack([along, hinge, np.cross(along, hinge)], axis=1))

    def forearm_axes(self, arm: Arm) -> Array:
        """Return a forearm's `limb_axes`. One that points forward has those of the upper arm, bent at the elbow."""
        upper, forearm = vec.unit(np.diff(self.joints[[arm.upper, arm.elbow, arm.hand]], axis=0))
        if forearm @ FORWARD > _POINTING_FORWARD:
            return quat.multiply(quat.between(upper, forearm), self.limb_axes(arm.upper, arm.elbow))
        return self.limb_axes(arm.elbow, arm.hand)

    def sole_axes(self, leg: Leg) -> Array:
        """Return the rotation from a flat foot that points forward to the foot as it rests."""
        shin, ball = self.joints[leg.knee] - self.joints[leg.ankle], self.ball(leg)
        splay = np.arctan2(-shin[1], shin[2])
        roll = splay if abs(splay) > _LEAST_SPLAY else 0.0
        toe_out = np.arctan2(ball[1], ball[0]) if leg.toe is not None else 0.0
        return quat.multiply(quat.about(2, toe_out), quat.about(0, roll))

    def ball(self, leg: Leg) -> Array:
        """Return the vector from a leg's ankle to the ball of its foot."""
        return quat.rotate(self.rotation(leg.ankle), leg.ball(self.skeleton))

    def chain_between(self, start: int, end: int) -> list[int]:
        """Return `start`, then the bones that lead to `end` from it or from the ancestor that the two share."""
        chain = self.skeleton.chain(end)
        return [start, *chain[chain.index(self.skeleton.common_ancestor(start, end)) + 1 :]]

    def bone_lengths(self, chain: list[int]) -> Array:
        return vec.length(np.diff(self.joints[chain], axis=0))
