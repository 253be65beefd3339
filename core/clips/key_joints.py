"""The few joints by which poses are compared."""

from dataclasses import dataclass, replace
from typing import Any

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

    def __getitem__(self, frames: Any) -> "KeyJoints":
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
