"""Explains a walk: how good it is, what the clips could not do, and why each frame was chosen."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import numpy as np
from scipy.ndimage import binary_erosion
from scipy.spatial import KDTree

from ..matching.costs import Costs
from ..matching.database import Database, transitions_in
from ..matching.strides import FASTEST_WALK
from ..math import vectors as vec
from ..math.filters import RATE, blur, derivative
from ..math.runs import runs
from ..math.vectors import Array
from .trajectory import Trajectory
from .walker import Walk

# Beyond this ratio to the nearest gait, strides and tempo look wrong.
_PACE_STRETCH = 1.45
# Travel that differs from the route by this much for a second or more is being faked by the warp.
_POOR_FIT = 14.0
_BRIEFEST_GAP = 0.7 * RATE  # frames
_MOSTLY_STANDING = 0.3  # share of a stretch that travels, on its way into a wait and out
_TIGHT_TURN = 0.6  # rad/s


class Lack(Enum):
    FIT = auto()  # the clips play, but badly
    FALLBACK = auto()  # the starter set plays
    TAG = auto()  # other clips play than a tag or the chooser asks for


@dataclass(frozen=True)
class Gap:
    start: float  # along the line, at adult size
    end: float
    clip: str  # the kind that is missing
    speed: float
    lack: Lack
    tag: str
    lacks_tag: bool  # whether the tag's clips have no stride that goes that way


@dataclass(frozen=True)
class Choice:
    clip: str
    seconds: float
    mirrored: bool
    cost: float
    synthesized: str  # the kind of clip that was made from it, if it does not play as it is


@dataclass(frozen=True, eq=False)
class Review:
    costs: Costs
    rows: Array
    walk: Walk

    @property
    def database(self) -> Database:
        return self.costs.database

    @property
    def trajectory(self) -> Trajectory:
        return self.costs.trajectory

    @cached_property
    def transitions(self) -> Array:
        return transitions_in(self.database, self.rows)

    def _off_path(self, points: Array) -> float:
        line = self.trajectory.path
        return float(np.mean(KDTree(line.place(np.arange(0, line.along[-1], 0.005))[:, :2]).query(points[:, :2])[0]))

    @cached_property
    def path_error(self) -> float:
        return self._off_path(self.walk.motion.world(self.database.body.hips)[0])

    @cached_property
    def unwarped_error(self) -> float:
        return self._off_path(self.walk.unwarped)

    @cached_property
    def slide(self) -> float:
        """The mean speed of the ball of a foot, once it is down."""
        motion = self.walk.motion
        balls = np.stack([leg.track(motion) for leg in self.database.body.legs], axis=1)
        down = binary_erosion(self.walk.planted[1:] & self.walk.planted[:-1], np.ones((3, 1), bool)).astype(bool)
        return float(vec.length(np.diff(balls[..., :2], axis=0))[down].mean() * motion.rate) if down.any() else 0.0

    @cached_property
    def misfits(self) -> Array:
        """Each frame's squared differences from the route's travel, by column."""
        return (self.costs.wanted.features - self.database.trajectory_features[self.rows]) ** 2

    @cached_property
    def frame_costs(self) -> Array:
        return self.misfits.sum(axis=1) * self.costs.travel_weight / self.costs.pace

    @cached_property
    def gaps(self) -> list[Gap]:
        """The stretches for which a clip is missing."""
        trajectory = self.trajectory
        poor = (blur(self.frame_costs, 0.3) > _POOR_FIT) | (np.abs(trajectory.given_way) > 0.1)
        poor |= np.abs(np.log(trajectory.cruise / trajectory.clip_speed)) > np.log(_PACE_STRETCH)
        moving = vec.length(derivative(trajectory.roots[:, :2])) > 0.3
        starter = self.database.origins[self.database.clip[self.rows]] < 0
        # One remark covers all of a gait's stretch, its waits included.
        is_fallback = np.isin(trajectory.gait_index, trajectory.gait_index[starter & moving])
        found = self._stretches(Lack.FIT, poor & moving & ~is_fallback) + self._stretches(Lack.FALLBACK, is_fallback)
        return sorted(found + self._missing_tags(), key=lambda gap: gap.start)

    def _stretches(self, lack: Lack, frames: Array) -> list[Gap]:
        lap = self.trajectory.lap
        spans = [(start, stop) for start, stop in runs(frames).tolist() if stop - start > _BRIEFEST_GAP]
        return [self.gap(lack, start, stop) for start, stop in spans if not lap or (start < 2 * lap and stop > lap)]

    def _missing_tags(self) -> list[Gap]:
        database, trajectory, found = self.database, self.trajectory, []
        origins = database.origins[database.clip[self.rows]]
        for gait_index, gait in enumerate(trajectory.gaits):
            if gait.style.tag or gait.lacks_tag:
                off = database.inherited(gait.style.off_style)[self.rows]
                found.append((trajectory.gait_index == gait_index) & (~np.r_[gait.style.wanted, False][origins] | off))
        return self._stretches(Lack.TAG, np.any(found, axis=0)) if found else []

    def gap(self, lack: Lack, start: int, stop: int) -> Gap:
        """Describe some of the route's frames, and the kind of clip that they ask for."""
        trajectory, part = self.trajectory, slice(start, stop)
        pace, way = float(np.median(trajectory.cruise[part])), float(np.median(np.cos(trajectory.bearing[part])))
        kind = "sprinting" if pace > 5 else "running" if pace > FASTEST_WALK else "walking"
        if trajectory.travelling[part].mean() < _MOSTLY_STANDING:
            kind = "standing"
        elif way < 0.5 or trajectory.given_way[part].any():
            kind += " backward" if way < -0.5 else " sideways"
        elif lack is not Lack.FALLBACK and np.abs(derivative(trajectory.headings)[part]).mean() > _TIGHT_TURN:
            kind += " round a tight turn"
        begins, ends = np.clip(trajectory.distance[[start, stop - 1]], *trajectory.path.span)
        gait = trajectory.gaits[trajectory.gait_index[(start + stop) // 2]]
        return Gap(begins, ends, kind, pace, lack, gait.style.tag, gait.lacks_tag)

    def choice(self, row: int, cost: float = 0.0) -> Choice:
        database = self.database
        return Choice(
            database.clips[database.clip[row]].name,
            database.seconds_in(row),
            database.segments[database.segment[row]].mirrored,
            cost,
            synthesized.kind if (synthesized := database.synthesized_at(row)) else "",
        )

    def by_channel(self, frame: int) -> dict[str, float]:
        """Return the path's costs on a frame, and the pose's at the cut that began its stretch."""
        database, costs = self.database, self.costs
        transition = self.transitions[self.transitions <= frame][-1:]
        jump = costs.pose_weight * (
            (database.pose_features[self.rows[transition - 1] + 1] - database.pose_features[self.rows[transition]]) ** 2
        ).sum(axis=0)
        travel = self.misfits[frame] * costs.travel_weight[frame]
        result = {
            channel.label: float((travel if channel.is_path else jump)[columns].sum())
            for channel, columns in database.channel_columns.items()
        }
        return result | {"Clip Bias": float(costs.bias(frame).playing[self.rows[frame - frame % costs.step]])}

    def runners_up(self, frame: int, count: int = 3) -> list[Choice]:
        """Return the cheapest cuts to other clips at this frame's search."""
        database, costs, frame = self.database, self.costs, frame - frame % self.costs.step
        sources = self.rows[[frame - 1]] + 1
        query = costs.queries(frame, costs.wanted.features[[frame]], sources, float(frame > 0))[0]
        totals = database.table.rows @ query + costs.bias(frame).entering + costs.price
        origins = database.origins[database.clip]
        totals[origins == origins[self.rows[frame]]] = np.inf
        found = []
        while len(found) < count and np.isfinite(totals[row := int(totals.argmin())]):
            found.append(self.choice(row, float(totals[row])))
            totals[origins == origins[row]] = np.inf
        return found


def coverage(database: Database, trajectory: Trajectory | None, size: int) -> tuple[Array, Array, float]:
    """Return square histograms of speed (rows) against turn rate, left to right: the database's and a route's.

    Turn rates span half a turn a second either way, and speeds go up to the number that is also returned.
    """
    have = database.root_motion[database.frames_left >= 0] * RATE
    asked = np.diff(trajectory.roots, axis=0) * RATE if trajectory else np.zeros((0, 3))
    fastest = float(np.ceil(max(np.percentile(vec.length(have[:, :2]), 99.9), vec.length(asked[:, :2]).max(initial=1))))
    counts = [
        np.histogram2d(vec.length(s[:, :2]), -s[:, 2], size, [(0, fastest), (-np.pi, np.pi)])[0] for s in (have, asked)
    ]
    return counts[0], counts[1], fastest
