"""The few joints by which poses are compared."""

from dataclasses import dataclass, replace

import numpy as np

from ..math.vectors import Array
from ..rig.body import BodyPlan
from ..rig.skeleton import Motion


@dataclass(frozen=True, eq=False)
class KeyJoints:
    """Positions of the hips, each ball of a foot, each ankle, each hand and the head, in that order."""

    positions: Array  # (frames, joints, 3), or (joints, 3) for one pose
    leg_count: int

    @staticmethod
    def of(motion: Motion, body: BodyPlan) -> "KeyJoints":
        """Return a motion's key joints in the world."""
        balls = [leg.ball_positions(motion) for leg in body.legs]
        others = [motion.world(bone)[0] for bone in (*(leg.ankle for leg in body.legs), *body.hands, body.head)]
        return KeyJoints(np.stack([motion.world(body.hips)[0], *balls, *others], axis=1), len(body.legs))

    @staticmethod
    def twins(body: BodyPlan) -> Array:
        """Return, for each key joint, the index of its twin on the other side of the body."""
        legs, hands = np.array(body.leg_twins), np.array(body.hand_twins)
        first_ankle, first_hand = 1 + len(legs), 1 + 2 * len(legs)
        return np.r_[0, 1 + legs, first_ankle + legs, first_hand + hands, first_hand + len(hands)]

    def __getitem__(self, frames: int | slice | Array) -> "KeyJoints":
        return replace(self, positions=self.positions[frames])

    @property
    def hips(self) -> Array:
        return self.positions[..., 0, :]

    @property
    def balls(self) -> Array:
        return self.positions[..., 1 : 1 + self.leg_count, :]

    @property
    def ankles(self) -> Array:
        return self.positions[..., 1 + self.leg_count : 1 + 2 * self.leg_count, :]

    @property
    def hips_and_feet(self) -> Array:
        return self.positions[..., : 1 + 2 * self.leg_count, :]

    @property
    def hands(self) -> Array:
        return self.positions[..., 1 + 2 * self.leg_count : -1, :]

    @property
    def head(self) -> Array:
        return self.positions[..., -1, :]
