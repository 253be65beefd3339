"""The one cost function: for playing a database row at a point of the route, and for cutting to it."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from ..errors import Refusal
from ..math.filters import RATE, blur, derivative
from ..math.vectors import Array, length, squared_length
from .database import Database
from .features import TrajectoryFeatures
from .query import Query
from .strides import walk_cycles
from .styles import UNWANTED

_CUT_PRICE, _POSE_WEIGHT = 16.0, 2.0
# A greedy search sets a cut's whole cost against one step's saving, so at full cost it would never turn.
_GREEDY_PRICE, _GREEDY_POSE = 0.02, 0.7
_ODDNESS_WEIGHT = 3.0
_MOST_UNREST = 25.0
# The user's own clips play wherever they serve, and their idle sways more than a made one.
_MADE, _MADE_STAND = 2.5, 1.0
_FROZEN = 8.0  # so that a held pose gives way to the same pose breathing
_OUT_OF_STYLE = 200.0  # more than the cut into any style is worth, and less than a block
_MAKING_DO = 8.0  # in its place, where the clips that are asked for cannot do what the route does
_UNDER_WAY = 0.2  # of the gait's speed
_IDLING = 20.0  # on standing while under way, which at a slow pace misses the route by too little to count
_WRONG_GAIT = 10.0  # on a walk cycle, where there is a run to play
_KEPT_BIASES = 6
_TURNING, _ENOUGH_TURNING = 0.3, 12.0  # rad/s; and seconds of it, mirror images included
_SEED_NOISE = 1.5


@dataclass(frozen=True)
class Matching:
    reactive: bool = False
    responsiveness: float = 0.5  # from the pose alone at 0 to the path alone at 1, roughly
    interval: float = 0.13  # s between chances to cut
    continuing: float = 1.0  # scales the price of a cut
    sample_rate: float = RATE  # poses a second that can be cut to
    blend: float = 0.25  # s
    seed: int = 0
    warps: bool = True  # whether a warp follows, to which the steering can be left
    quick: bool = False  # a narrow beam that leaves all steering to the warp, for crowds

    @property
    def step(self) -> int:
        return max(round(self.interval * RATE), 1)


@dataclass(frozen=True, eq=False)
class Bias:
    """Each row's cost that does not depend on the path's shape."""

    playing: Array
    entering: Array  # infinite too where a row may not be cut to


class Avoided(NamedTuple):
    """More cost on some rows, from one of the route's frames up to another."""

    start: int
    stop: int
    row_costs: Callable[[], Array]  # worked out on need, since a long walk may have hundreds of these


class Costs:
    def __init__(self, database: Database, query: Query, matching: Matching, extra: Array | float = 0.0) -> None:
        self.database, self.query, self.matching, self.step = database, query, matching, matching.step
        self.wanted = TrajectoryFeatures(query.roots, database.schema)
        # Costs are per unit of time; faster gaits differ more in everything, so their errors count for less.
        self.pace = matching.step / 4
        self._leniency = 1 + (query.clip_speed / 2.5) ** 2
        self.travel_weight = self.pace * 4 ** (2 * matching.responsiveness - 1) / self._leniency
        self.pose_weight = _POSE_WEIGHT * (_GREEDY_POSE if matching.reactive else 1)
        self.price = _CUT_PRICE * matching.continuing * (_GREEDY_PRICE if matching.reactive else 1)
        self.playable = database.frames_left >= self.step
        self.allows_transition = self.playable & database.allows_transition
        if (every := round(RATE / matching.sample_rate)) > 1:
            self.allows_transition &= database.frame % every == 0
        if not self.allows_transition.any():
            raise Refusal("the clips' excluded and protected ranges leave nothing to cut to")
        self._own = np.array([clip.bias for clip in database.clips], np.float32)[database.clip]
        self._own = self._own + _MADE * database.is_synthesized + extra
        if matching.seed:
            self._own = self._own + seeded_preference(database, matching.seed)
        rates = derivative(query.roots)
        self._under_way = length(rates[:, :2]) > _UNDER_WAY * query.clip_speed
        moving = ((np.abs(rates).max(axis=1) > 0.08) | self._under_way).astype(float)
        # Drift is not worth chasing into a stop, and whoever has stopped should be keeping still.
        self.chasing = blur(minimum_filter1d(moving, int(1.2 * RATE)), 0.15)
        self.standing = maximum_filter1d(moving, int(0.3 * RATE), origin=int(0.15 * RATE) - 1) == 0
        self._avoided: dict[int, tuple[Callable[[], Array], ...]] = {}  # by frame
        self._biases: dict[tuple, Bias] = {}

    @property
    def can_steer(self) -> bool:
        """Whether the clips turn enough, at the route's speeds, to hold a path by themselves.

        A repair never steers, since a stretch that is pinned at both ends has no drift to work off.
        """
        if self._avoided:
            return False
        database, speeds = self.database.own, self.query.clip_speed
        near = (database.speeds > speeds.min() / 1.4) & (database.speeds < speeds.max() * 1.4)
        turning = near & (np.abs(database.root_motion[:, 2]) * RATE > _TURNING) & (database.gait_penalty < 0.5)
        return np.count_nonzero(turning) > _ENOUGH_TURNING * RATE

    def avoiding(self, stretches: Sequence[Avoided]) -> "Costs":
        result = copy(self)
        result._avoided, result._biases = dict(self._avoided), {}
        for start, stop, row_costs in stretches:
            result._avoided |= {frame: (*result._avoided.get(frame, ()), row_costs) for frame in range(start, stop)}
        return result

    def bias(self, frame: int) -> Bias:
        avoided, moving = self._avoided.get(frame, ()), (self.standing[frame], self._under_way[frame])
        key = self.query.penalties[frame].tobytes(), self.query.gait_index[frame], moving, avoided
        if key not in self._biases:
            cost = self._row_costs(frame) + reduce(np.maximum, (row_costs() for row_costs in avoided), 0)
            cost = (self.pace * cost).astype(np.float32)
            if len(self._biases) >= _KEPT_BIASES:
                self._biases.clear()
            self._biases[key] = Bias(
                *(np.where(rows, cost, np.inf) for rows in (self.playable, self.allows_transition))
            )
        return self._biases[key]

    def _row_costs(self, frame: int) -> Array:
        database, gait = self.database, self.query.gaits[self.query.gait_index[frame]]
        style, standing = gait.style, self.standing[frame]
        performing = standing and gait.performs
        unwanted = _MAKING_DO if gait.lacks_tag and not performing else _OUT_OF_STYLE

        def by_row(of_clips: Array, of_starter_set: float) -> Array:
            """A made clip goes with the clip that it was made from."""
            return np.r_[of_clips, of_starter_set][database.origins][database.clip]

        penalties = style.penalties + (unwanted - UNWANTED) * ~style.wanted
        cost = self._own + by_row(penalties, penalties.min() + unwanted * (style.is_asked_for or not gait.is_fallback))
        # With every clip blocked, there is still a calm stand.
        cost += by_row(self.query.penalties[frame] - style.penalties, 0) * ~database.synthesized_as("stand")
        off_style = database.inherited(style.off_style)
        asked_for = (by_row(style.wanted & style.is_asked_for, 0) > 0) & ~off_style
        gait_penalty = np.maximum(database.gait_penalty - gait.gait_penalty, 0)
        if not self.query.running[frame]:
            gait_penalty += 20 * np.maximum(database.flight - 0.08, 0)
        cost += unwanted * off_style + (_ODDNESS_WEIGHT * gait_penalty + database.fidget_penalty) * ~asked_for
        if gait.runs:
            cost += _WRONG_GAIT * by_row(walk_cycles(database.own), 0) * ~database.is_synthesized
        if self._under_way[frame]:
            cost += _IDLING * database.idle
        if standing:
            cost += np.minimum((database.peak_speed / 0.06) ** 2, _MOST_UNREST) * ~(asked_for & performing)
            cost += np.where(database.is_synthesized, _MADE_STAND, _FROZEN * (database.frozen & ~asked_for))
        return cost

    def playing(self, frame: int, trajectory_features: Array, rows: Array) -> Array:
        """Return the cost of playing each row on, where its own of the `trajectory_features` is wanted."""
        misfits = squared_length(self.database.trajectory_features.take(rows, axis=0) - trajectory_features)
        return self.travel_weight[frame] * misfits + self.bias(frame).playing[rows]

    def queries(
        self,
        frame: int,
        trajectory_features: Array,
        sources: Array,
        pose_share: float = 1.0,
        spent: Array | float = 0.0,
    ) -> Array:
        """Return the table's queries for cutting from the source rows; a cut also has a bias and a price."""
        weights = float(self.travel_weight[frame]), self.pose_weight * pose_share
        return self.database.table.queries(trajectory_features, sources, *weights, spent)

    def roughness(self, frames: Array, sources: Array, targets: Array) -> Array:
        """Return how much cuts on those frames would show; a faster gait hides more."""
        pose = self.database.pose_features
        return squared_length(pose[sources] - pose[targets]) / self._leniency[frames]

    def suitable(self, frame: int, count: int) -> Array:
        """Return, in order, about so many rows that suit the route best, whatever their pose."""
        costs = self.database.table.travel_costs(self.wanted.features[frame], float(self.travel_weight[frame]))
        costs += self.bias(frame).entering
        # A sample gives the threshold, in a fraction of the time that ranking every row would take.
        sample = costs[:: (every := max(len(costs) // (3 * count), 1))]
        rank = min(count // every, len(sample) - 1)
        return np.flatnonzero(costs <= min(np.partition(sample, rank)[rank], np.float32(1e30)))


def seeded_preference(database: Database, seed: int) -> Array:
    """Return a seeded liking for each two seconds of each take."""
    stretch = np.cumsum((database.frame % int(2 * RATE) == 0) | (np.diff(database.segment, prepend=-1) != 0))
    return np.random.default_rng(seed).uniform(0, _SEED_NOISE, stretch[-1] + 1)[stretch]
