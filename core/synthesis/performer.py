"""The style of a synthesized clip."""

from dataclasses import dataclass

import numpy as np

from ..math.filters import RATE
from ..math.vectors import Array, to_complex
from ..rig.skeleton import Motion
from .gait_cycle import GaitCycle
from .stepping import stride_frames


@dataclass(frozen=True, eq=False)
class Performer:
    """One way of striding and one way of standing, at a cruising speed."""

    cycle: GaitCycle
    stance: Motion  # one frame, relative to the root
    speed: float

    @property
    def stride_frames(self) -> int:
        return stride_frames(self.cycle, self.speed)

    @property
    def stride_scale(self) -> float:
        """The stride's length, as a share of the cycle's own."""
        return self.speed * self.stride_frames / RATE / self.cycle.length

    @property
    def stagger(self) -> Array:
        """How far ahead of the middle of its pair each foot stands, in the direction of movement."""
        cycle = self.cycle
        if cycle.is_sideways:
            return np.zeros(len(cycle.body.legs))
        balls = np.concatenate([leg.ball_positions(self.stance) for leg in cycle.body.legs])
        ahead = (to_complex(balls) * cycle.speed / cycle.velocity).real
        return ahead - cycle.pair_means(ahead)
