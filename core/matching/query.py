"""The query: what the search is asked for, over a whole walk."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..math.vectors import Array
from .gaits import Gait


@dataclass(frozen=True, eq=False)
class Query:
    """The motion that the clips should show. Arrays have a row for each frame of clip to be played."""

    roots: Array  # x, y and heading of the root motion to match, before strides are scaled
    positions: Array  # x and y on the path
    clip_speed: Array  # the cruising speed of the clips to play, m/s
    is_running_speed: Array  # whether the speed that the artist asks for is too fast for a walk
    gaits: list[Gait]
    gait_index: Array  # which of the gaits applies
    penalties: Array  # (frames, clips); the cost of playing each clip

    @cached_property
    def running(self) -> Array:
        """Whether each frame's gait, or else its speed, is a run."""
        return np.array([gait.runs for gait in self.gaits])[self.gait_index] | self.is_running_speed
