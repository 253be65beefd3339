"""The cost function, for one search step that starts on a row at a frame of the query.

    continuing cost = trajectory cost + cost bias
    transition cost = trajectory cost + cost bias + pose cost + transition penalty

The trajectory cost is the weighted squared distance between the row's trajectory features and the query's. The pose
cost is that between its pose features and those of the row that would have played without the transition.
"""

from collections.abc import Callable, Hashable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from ..errors import Refusal
from ..math.filters import RATE, blur, derivative
from ..math.vectors import Array, length, squared_length
from .cost_bias import constant_bias, frame_bias
from .database import Database
from .features import TrajectoryFeatures
from .query import Query

_TRANSITION_PENALTY = 16.0
_POSE_WEIGHT = 2.0
# Factors on those two. A greedy search sets a transition's whole cost against one step's saving,
# so at the full cost it would never turn.
_GREEDY_PENALTY_FACTOR, _GREEDY_POSE_FACTOR = 0.02, 0.7
_REFERENCE_STEP = 4  # frames; the search interval for which the costs of a step are stated
_RESPONSIVENESS_RANGE = 4  # the factor on the trajectory weight at full responsiveness, and the divisor at none
_TOLERANT_SPEED = 2.5  # m/s at which errors count half, since faster gaits vary more in every feature

# Telling where the query moves and where it stands.
_MOVING_SPEED = 0.2  # of the clip speed
_LEAST_ROOT_RATE = 0.08  # m/s along an axis, or rad/s; a slower root is at rest
_STANDING_WINDOW = int(0.3 * RATE)  # frames, up to the present one, for which the root must have been at rest
_STEERING_WINDOW = int(1.2 * RATE)  # frames around the present one in which the root must not rest, to be steered
_STEERING_BLUR = 0.15  # s

_KEPT_BIASES = 6  # each has two values for every row
_SAMPLES_PER_SHORTLISTED = 3  # rows that are sampled to estimate the shortlist's threshold, for each row wanted
_LARGEST_FINITE_COST = np.float32(1e30)


@dataclass(frozen=True)
class Matching:
    """The artist's settings. The repr goes into a checksum in users' files: keep the names and the field order."""

    reactive: bool = False  # a greedy search, as in a game
    responsiveness: float = 0.5  # from mostly the pose at 0 to mostly the trajectory at 1
    interval: float = 0.13  # s; the search interval
    continuing: float = 1.0  # scales the transition penalty
    sample_rate: float = RATE  # poses a second that a transition can land on
    blend: float = 0.25  # s
    seed: int = 0
    warps: bool = True  # whether a warp follows, to which the steering can be left
    quick: bool = False  # a narrow beam that leaves all steering to the warp, for crowds

    @property
    def step(self) -> int:
        """The search interval in frames."""
        return max(round(self.interval * RATE), 1)


class CostBias(NamedTuple):
    """Each row's cost bias on one frame."""

    continuing: Array  # infinite where the row cannot play for a whole step
    transition: Array  # also infinite where no transition may land


class Avoided(NamedTuple):
    """Extra cost bias on some rows, from one frame of the query up to another."""

    start: int
    stop: int
    row_costs: Callable[[], Array]  # computed on demand, since a long walk may have hundreds of these


class Costs:
    """The costs of a database's rows against one query. `extra_bias` is added to each row's bias on all frames."""

    def __init__(self, database: Database, query: Query, matching: Matching, extra_bias: Array | float = 0.0) -> None:
        self.database = database
        self.query = query
        self.matching = matching
        self.step = matching.step
        self.query_features = TrajectoryFeatures(query.roots, database.schema)

        self.step_weight = matching.step / _REFERENCE_STEP  # makes a second cost the same at any search interval
        self._speed_tolerance = 1 + (query.clip_speed / _TOLERANT_SPEED) ** 2
        responsiveness = _RESPONSIVENESS_RANGE ** (2 * matching.responsiveness - 1)
        self.trajectory_weight = self.step_weight * responsiveness / self._speed_tolerance  # by frame
        self.pose_weight = _POSE_WEIGHT
        self.transition_penalty = _TRANSITION_PENALTY * matching.continuing
        if matching.reactive:
            self.pose_weight *= _GREEDY_POSE_FACTOR
            self.transition_penalty *= _GREEDY_PENALTY_FACTOR

        self._playable = database.frames_left >= self.step
        self.allows_transition = self._playable & database.allows_transition
        if (spacing := round(RATE / matching.sample_rate)) > 1:
            self.allows_transition &= database.frame % spacing == 0
        if not self.allows_transition.any():
            raise Refusal("the clips' excluded and protected ranges leave no frame for a transition to land on")

        rates = derivative(query.roots)
        self._moves = length(rates[:, :2]) > _MOVING_SPEED * query.clip_speed
        is_active = ((np.abs(rates).max(axis=1) > _LEAST_ROOT_RATE) | self._moves).astype(float)
        self._stands = maximum_filter1d(is_active, _STANDING_WINDOW, origin=_STANDING_WINDOW // 2 - 1) == 0
        # By frame, from 0 to 1. It fades out before a stop, where drift is not worth correcting.
        self.steering_weight = blur(minimum_filter1d(is_active, _STEERING_WINDOW), _STEERING_BLUR)

        self._constant_bias = constant_bias(database, matching.seed, extra_bias)
        self._avoided: dict[int, tuple[Callable[[], Array], ...]] = {}  # by frame
        self._biases: dict[Hashable, CostBias] = {}

    @property
    def avoids_rows(self) -> bool:
        """Whether these are the costs of a repair."""
        return bool(self._avoided)

    def avoiding(self, stretches: Sequence[Avoided]) -> "Costs":
        """Return a copy with extra bias on some stretches. Where they overlap, the greatest applies."""
        result = copy(self)
        result._avoided = dict(self._avoided)
        result._biases = {}
        for start, stop, row_costs in stretches:
            for frame in range(start, stop):
                result._avoided[frame] = (*result._avoided.get(frame, ()), row_costs)
        return result

    def bias(self, frame: int) -> CostBias:
        """Return the cost bias on a frame. Long runs of frames share one, so the latest few are cached."""
        moves, stands = self._moves[frame], self._stands[frame]
        avoided = self._avoided.get(frame, ())
        query = self.query
        key = query.penalties[frame].tobytes(), query.gait_index[frame], query.running[frame], moves, stands, avoided
        if key not in self._biases:
            if len(self._biases) >= _KEPT_BIASES:
                self._biases.clear()
            bias = frame_bias(self.database, self.query, frame, self._constant_bias, moves, stands)
            bias += reduce(np.maximum, (row_costs() for row_costs in avoided), 0)
            bias = (self.step_weight * bias).astype(np.float32)
            self._biases[key] = CostBias(
                continuing=np.where(self._playable, bias, np.inf),
                transition=np.where(self.allows_transition, bias, np.inf),
            )
        return self._biases[key]

    def continuing_costs(self, frame: int, trajectory_features: Array, rows: Array) -> Array:
        """Return the continuing cost of each row. `trajectory_features` has one row for each, or one for all."""
        errors = squared_length(self.database.trajectory_features.take(rows, axis=0) - trajectory_features)
        return self.trajectory_weight[frame] * errors + self.bias(frame).continuing[rows]

    def transition_vectors(
        self,
        frame: int,
        trajectory_features: Array,
        sources: Array,
        pose_factor: float = 1.0,
        base_costs: Array | float = 0.0,
    ) -> Array:
        """Return the pose table's cost vectors for transitions from the source rows.

        Their products with the table's rows are the base costs plus the trajectory and pose costs.
        The caller adds the cost bias and the transition penalty.
        """
        trajectory_weight = float(self.trajectory_weight[frame])
        pose_weight = self.pose_weight * pose_factor
        return self.database.table.cost_vectors(
            trajectory_features, sources, trajectory_weight, pose_weight, base_costs
        )

    def pose_jumps(self, frames: Array, sources: Array, targets: Array) -> Array:
        """Return how visible transitions between rows would be on some frames. A faster gait hides more."""
        features = self.database.pose_features
        return squared_length(features[sources] - features[targets]) / self._speed_tolerance[frames]

    def shortlist(self, frame: int, count: int) -> Array:
        """Return the cheapest transition targets if pose is ignored: about `count` rows, in ascending order."""
        features, weight = self.query_features.values[frame], float(self.trajectory_weight[frame])
        costs = self.database.table.trajectory_costs(features, weight)
        costs += self.bias(frame).transition
        # A sample gives the threshold, in a fraction of the time that ranking every row would take.
        spacing = max(len(costs) // (_SAMPLES_PER_SHORTLISTED * count), 1)
        sample = costs[::spacing]
        rank = min(count // spacing, len(sample) - 1)
        threshold = min(np.partition(sample, rank)[rank], _LARGEST_FINITE_COST)
        return np.flatnonzero(costs <= threshold)
