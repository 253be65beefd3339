"""Diagnostics for the sidebar: how good a walk is, and why each frame was chosen. The bake needs none of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import binary_erosion
from scipy.spatial import KDTree

from ..matching.database import Database
from ..matching.provenance import clip_origins
from ..math import vectors as vec
from ..math.filters import RATE
from ..math.vectors import Array
from ..rig.body import centre
from .remarks import remarks_on
from .trajectory import Trajectory
from .walk import Walk

_PATH_SPACING = 0.005  # m between the points from which the distance to the path is measured
_RUNNERS_UP = 3
_COVERED_SPEEDS = 99.9  # the percentile of the clips' speeds up to which the coverage plot goes


@dataclass(frozen=True)
class Choice:
    """A frame of a clip that plays, or that might have."""

    clip: str
    seconds: float
    mirrored: bool
    cost: float
    synthesized: str  # the kind of clip that was synthesized from it, if it does not play as it is


@dataclass(frozen=True, eq=False)
class Review:
    """Lengths are at adult size."""

    walk: Walk

    @cached_property
    def remarks(self) -> list[str]:
        return remarks_on(self.walk)

    @cached_property
    def path_error(self) -> float:
        """The hips' mean distance from the path."""
        return self._mean_distance_to_path(centre(self.walk.motion, self.walk.body))

    @cached_property
    def unwarped_error(self) -> float:
        """The same, had the clips alone moved them."""
        return self._mean_distance_to_path(self.walk.footsteps.root.unwarped_hips)

    @cached_property
    def slide(self) -> float:
        """The mean speed of the ball of a foot, leaving out the first and last frame of each contact."""
        motion, planted = self.walk.motion, self.walk.planted
        balls = np.stack([leg.ball_positions(motion) for leg in self.walk.body.legs], axis=1)
        down = binary_erosion(planted[1:] & planted[:-1], np.ones((3, 1), bool)).astype(bool)
        return float(vec.length(np.diff(balls[..., :2], axis=0))[down].mean() * motion.rate) if down.any() else 0.0

    @property
    def transition_rate(self) -> float:
        """Transitions a second."""
        return len(self.walk.plan.transitions) / float(np.ptp(self.walk.trajectory.times))

    def choice(self, row: int, cost: float = 0.0) -> Choice:
        database = self.walk.plan.database
        synthesized = database.synthesized_at(row)
        return Choice(
            clip=database.clips[database.clip[row]].name,
            seconds=database.seconds_in(row),
            mirrored=database.segments[database.segment[row]].mirrored,
            cost=cost,
            synthesized=synthesized.kind if synthesized else "",
        )

    def by_channel(self, frame: int) -> dict[str, float]:
        """Return the trajectory channels' costs on a frame, and the pose channels' at the last transition."""
        plan = self.walk.plan
        costs, features, rows = plan.costs, plan.database.pose_features, plan.rows
        latest = plan.transitions[plan.transitions <= frame][-1:]
        pose_costs = costs.pose_weight * ((features[rows[latest - 1] + 1] - features[rows[latest]]) ** 2).sum(axis=0)
        trajectory_costs = plan.trajectory_errors[frame] * costs.trajectory_weight[frame]
        result = {
            channel.label: float((trajectory_costs if channel.is_path else pose_costs)[columns].sum())
            for channel, columns in plan.database.channel_columns.items()
        }
        return result | {"Clip Bias": float(costs.bias(frame).continuing[rows[frame - frame % costs.step]])}

    def runners_up(self, frame: int) -> list[Choice]:
        """Return the cheapest transitions to other clips at the search step that a frame belongs to."""
        plan = self.walk.plan
        database, costs, frame = plan.database, plan.costs, frame - frame % plan.costs.step
        sources = plan.rows[[frame - 1]] + 1
        query = costs.transition_vectors(frame, costs.query_features.values[[frame]], sources, float(frame > 0))[0]
        totals = database.table.rows @ query + costs.bias(frame).transition + costs.transition_penalty
        origins = clip_origins(database)[database.clip]
        totals[origins == origins[plan.rows[frame]]] = np.inf
        found = []
        while len(found) < _RUNNERS_UP and np.isfinite(totals.min()):
            row = int(totals.argmin())
            found.append(self.choice(row, float(totals[row])))
            totals[origins == origins[row]] = np.inf
        return found

    def _mean_distance_to_path(self, points: Array) -> float:
        path = self.walk.trajectory.path
        tree = KDTree(path.position(np.arange(0, path.distance[-1], _PATH_SPACING))[:, :2])
        return float(np.mean(tree.query(points[:, :2])[0]))


def coverage(database: Database, trajectory: Trajectory | None, size: int) -> tuple[Array, Array, float]:
    """Return square histograms of speed (rows) against turn rate (left to right), and the top of their speeds.

    The first is the database's and the second the trajectory's. Turn rates span half a turn a second either way.
    """
    available = database.root_motion[database.frames_left >= 0] * RATE
    wanted = np.diff(trajectory.roots, axis=0) * RATE if trajectory else np.zeros((0, 3))
    clips_top = np.percentile(vec.length(available[:, :2]), _COVERED_SPEEDS)
    top_speed = float(np.ceil(max(clips_top, vec.length(wanted[:, :2]).max(initial=1))))

    def histogram(velocities: Array) -> Array:
        ranges = [(0, top_speed), (-np.pi, np.pi)]
        return np.histogram2d(vec.length(velocities[:, :2]), -velocities[:, 2], size, ranges)[0]

    return histogram(available), histogram(wanted), top_speed
