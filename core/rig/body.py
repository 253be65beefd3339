"""A body plan: which bones of a skeleton are the trunk and the limbs."""

from dataclasses import dataclass

import numpy as np

from ..math import vectors as vec
from ..math.vectors import Array
from .roles import ARM_ROLES, LEG_ROLES, SIDES
from .skeleton import Motion, Skeleton

# Every tolerance in the walk is stated for this leg, thigh joint to ankle; other sizes are scaled to it.
ADULT_LEG = 0.87


@dataclass(frozen=True)
class Leg:
    thigh: int
    knee: int
    ankle: int
    toe: int | None
    # For a foot with no toe and no telling tail: its ball in the ankle's axes, in lengths of the shin.
    assumed_ball: tuple[float, ...] = ()

    @property
    def bones(self) -> list[int | None]:
        return [self.thigh, self.knee, self.ankle, self.toe]

    def ball(self, skeleton: Skeleton) -> Array:
        """Return the point that the foot rolls over, in the ankle's axes."""
        if self.assumed_ball:
            return np.multiply(self.assumed_ball, vec.length(skeleton.offsets[self.ankle]))
        return skeleton.tips[self.ankle] if self.toe is None else skeleton.offsets[self.toe]

    def track(self, motion: Motion) -> Array:
        """Return where that point is on each frame."""
        return motion.point(self.ankle, self.ball(motion.skeleton))


@dataclass(frozen=True)
class Arm:
    collar: int | None
    upper: int
    elbow: int
    hand: int

    @property
    def bones(self) -> list[int | None]:
        return [self.collar, self.upper, self.elbow, self.hand]


@dataclass(frozen=True)
class BodyPlan:
    """Pairs are left, then right."""

    hips: int
    legs: tuple[Leg, Leg]
    arms: tuple[Arm, ...]  # none, or two
    chest: int
    head: int
    twins: tuple[int, ...]  # each bone's partner on the other side: itself on the midline, -1 if none
    leg_length: float

    @property
    def hands(self) -> tuple[int, ...]:
        """Without arms, the hips stand in."""
        return tuple(arm.hand for arm in self.arms) or (self.hips, self.hips)

    @property
    def roles(self) -> dict[str, int | None]:
        found: dict[str, int | None] = {"hips": self.hips, "chest": self.chest, "head": self.head}
        for limbs, names in ((self.legs, LEG_ROLES), (self.arms, ARM_ROLES)):
            for side, limb in zip(SIDES, limbs, strict=False):
                found |= {f"{name}_{side}": bone for name, bone in zip(names, limb.bones, strict=True)}
        return found


def heading(motion: Motion, legs: tuple[Leg, Leg]) -> Array:
    """Return the angle about z that the pelvis faces on each frame."""
    left = motion.world(legs[0].thigh)[0] - motion.world(legs[1].thigh)[0]
    return np.unwrap(np.arctan2(-left[:, 0], left[:, 1]))
