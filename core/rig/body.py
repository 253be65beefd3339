"""A body plan: which bones of a skeleton are the trunk and the limbs."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.vectors import Array
from .gait_profile import HUMAN, GaitProfile
from .roles import ARM_ROLES, LEG_ROLES, SIDES
from .skeleton import Motion, Skeleton

# The length of leg, from hip joint to ankle, for which every threshold is stated. Other bodies are scaled to it.
ADULT_LEG = 0.87  # m
# A limb's side is the sign of its y in a body that faces +x.
LEFT, RIGHT = 1, -1
FORWARD, LEFTWARD, UP = np.eye(3)  # for a body at heading zero
_OFF_CENTRE = 0.06  # leg lengths before or behind the hip joints; most rigs' hips are nearer


@dataclass(frozen=True)
class Leg:
    """The bones of a leg, each named for the joint or the part that it starts at."""

    thigh: int
    knee: int
    ankle: int
    toe: int | None
    side: int
    # For a foot with no toe and no usable tail: its ball in the ankle's axes, in lengths of the shin.
    assumed_ball: tuple[float, ...] = ()

    @property
    def bones(self) -> list[int | None]:
        return [self.thigh, self.knee, self.ankle, self.toe]

    @property
    def end(self) -> int:
        """The last bone of the leg."""
        return self.ankle if self.toe is None else self.toe

    def ball(self, skeleton: Skeleton) -> Array:
        """Return the ball of the foot, which is the point that it rolls over, in the ankle's axes."""
        if self.assumed_ball:
            return np.multiply(self.assumed_ball, vec.length(skeleton.offsets[self.ankle]))
        return skeleton.tips[self.ankle] if self.toe is None else skeleton.offsets[self.toe]

    def ball_positions(self, motion: Motion) -> Array:
        """Return the world position of the ball of the foot on each frame."""
        return motion.point(self.ankle, self.ball(motion.skeleton))


@dataclass(frozen=True)
class Arm:
    """The bones of an arm, each named for the joint or the part that it starts at."""

    collar: int | None
    upper: int
    elbow: int
    hand: int
    side: int

    @property
    def bones(self) -> list[int | None]:
        return [self.collar, self.upper, self.elbow, self.hand]


@dataclass(frozen=True)
class BodyPlan:
    """Any number of limbs, listed in pairs of left and right. The first pair of legs sets the gait's phase."""

    hips: int
    legs: tuple[Leg, ...]
    arms: tuple[Arm, ...]
    chest: int
    head: int
    twins: tuple[int, ...]  # each bone's counterpart on the other side: itself on the midline, -1 if none
    leg_length: float
    gait: GaitProfile = HUMAN
    unsure: frozenset[str] = field(default=frozenset(), compare=False)  # the roles that the evidence left in doubt

    @property
    def hands(self) -> tuple[int, ...]:
        """The hand bones. Without arms the hips serve as a pair of hands, so that hand features still have columns."""
        return tuple(arm.hand for arm in self.arms) or (self.hips, self.hips)

    @property
    def extremities(self) -> tuple[int, ...]:
        """The head, and the last bone of every limb."""
        return self.head, *self.hands, *(leg.end for leg in self.legs)

    @property
    def bones(self) -> list[int]:
        """The hips, the chest, the head and the bones of every limb."""
        of_limbs = (bone for limb in (*self.legs, *self.arms) for bone in limb.bones if bone is not None)
        return [self.hips, self.chest, self.head, *of_limbs]

    @property
    def leg_sides(self) -> Array:
        return np.array([leg.side for leg in self.legs])

    @property
    def leg_pairs(self) -> list[tuple[int, int]]:
        """The index in `legs` of each left leg and of its twin on the right."""
        return _pairs(self.legs)

    @property
    def leg_twins(self) -> list[int]:
        """For each leg, the index in `legs` of its twin."""
        return _twin_indices(self.legs)

    @property
    def hand_twins(self) -> list[int]:
        """For each hand, the index in `hands` of its twin."""
        return _twin_indices(self.arms) or list(range(len(self.hands)))

    @property
    def roles(self) -> dict[str, int | None]:
        """The bone for each part that the bone mapping names, which covers the first pair of each kind of limb."""
        found: dict[str, int | None] = {"hips": self.hips, "chest": self.chest, "head": self.head}
        for limbs, names in ((self.legs, LEG_ROLES), (self.arms, ARM_ROLES)):
            for side, limb in zip(SIDES, limbs, strict=False):
                found |= {f"{name}_{side}": bone for name, bone in zip(names, limb.bones, strict=True)}
        return found


def _pairs(limbs: Sequence[Leg | Arm]) -> list[tuple[int, int]]:
    lefts = [index for index, limb in enumerate(limbs) if limb.side == LEFT]
    rights = [index for index, limb in enumerate(limbs) if limb.side == RIGHT]
    return list(zip(lefts, rights, strict=True))


def _twin_indices(limbs: Sequence[Leg | Arm]) -> list[int]:
    twins = list(range(len(limbs)))
    for left, right in _pairs(limbs):
        twins[left], twins[right] = right, left
    return twins


def centre(motion: Motion, body: BodyPlan) -> Array:
    """Return the track of the point that follows the path: the hips, unless their bone is well off the hip joints."""
    rest = motion.skeleton.rest
    (position,), (rotation,) = rest.world(body.hips)
    pair = [body.legs[index] for index in body.leg_pairs[0]]
    joints = rest.positions([bone for leg in pair for bone in (leg.thigh, leg.knee, leg.ankle)])[0]
    offset = (joints[::3].mean(axis=0) - position) * [1, 1, 0]
    if vec.length(offset) < _OFF_CENTRE * vec.length(np.diff(joints[:3], axis=0)).sum():
        return motion.world(body.hips)[0]
    return motion.point(body.hips, quat.rotate(quat.inverse(rotation), offset))


def heading(motion: Motion, legs: Sequence[Leg]) -> Array:
    """Return the angle about z that the body faces on each frame, from the line across its hip joints."""
    left = np.sum([leg.side * motion.world(leg.thigh)[0] for leg in legs], axis=0)
    return np.unwrap(np.arctan2(-left[:, 0], left[:, 1]))
