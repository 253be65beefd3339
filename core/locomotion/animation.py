"""What is keyed for a walk: its motion with the artist's joins, at the character's own size."""

from dataclasses import dataclass

import numpy as np

from ..math.vectors import Array
from ..rig.body import BodyPlan
from ..rig.skeleton import Motion
from .fingerprint import path_checksum
from .joins import joined_up
from .walk import Walk


@dataclass(frozen=True, eq=False)
class Animation:
    """In the scene's world and units, with a row for each frame from `first_frame`."""

    motion: Motion
    body: BodyPlan
    root_positions: Array  # on the ground
    root_headings: Array
    first_frame: int
    repeats: bool
    path_checksum: int

    @property
    def frames(self) -> Array:
        return self.first_frame + np.arange(self.motion.frames)


def animation_of(walk: Walk) -> Animation:
    request, scale = walk.trajectory.request, walk.plan.database.scale
    motion, lead = joined_up(walk), request.joins.entry_frames
    # The root waits at the walk's ends during the entry and the exit.
    root_frames = np.clip(np.arange(motion.frames) - lead, 0, walk.motion.frames - 1)
    return Animation(
        motion=motion.transformed(scale=scale),
        body=walk.body,
        root_positions=(walk.root_positions[root_frames] - [0, 0, request.ball_height]) * scale,
        root_headings=walk.root_headings[root_frames],
        first_frame=request.first_frame - lead,
        repeats=not walk.trajectory.topology.has_ends,
        path_checksum=path_checksum(walk.trajectory),
    )
