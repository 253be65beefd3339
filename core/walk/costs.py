"""The one cost function: for playing a database row at a point of the route, and for cutting to it."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from ..errors import Refusal
from ..quaternions import Array, squares
from .database import Database
from .features import Travel
from .route import Route
from .signals import RATE, blur, rate_of

_CUT_PRICE, _POSE_WEIGHT = 16.0, 2.0
# A greedy search sets a cut's whole cost against one step's saving, so at full cost it would never turn.
_GREEDY_PRICE, _GREEDY_POSE = 0.02, 0.7
_ODDNESS_WEIGHT = 3.0
_MOST_FIDGETING = 25.0
_FASTEST_WALK = 1.9  # m/s; below this, breaking into a jog is odd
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


class Costs:
    def __init__(self, database: Database, route: Route, matching: Matching, extra: Array | float = 0.0) -> None:
        self.database, self.route, self.matching, self.step = database, route, matching, matching.step
        self.wanted = Travel(route.roots, database.schema)
        # Costs are per unit of time; faster gaits differ more in everything, so their errors count for less.
        self.pace = matching.step / 4
        self._leniency = 1 + (route.gait / 2.5) ** 2
        self.travel_weight = self.pace * 4 ** (2 * matching.responsiveness - 1) / self._leniency
        self.pose_weight = _POSE_WEIGHT * (_GREEDY_POSE if matching.reactive else 1)
        self.price = _CUT_PRICE * matching.continuing * (_GREEDY_PRICE if matching.reactive else 1)
        self.playable = database.remaining >= self.step
        self.enterable = self.playable & database.enterable
        if (every := round(RATE / matching.sample_rate)) > 1:
            self.enterable &= database.frame % every == 0
        if not self.enterable.any():
            raise Refusal("the clips' excluded and protected ranges leave nothing to cut to")
        self._own = np.array([clip.bias for clip in database.clips], np.float32)[database.clip] + extra
        if matching.seed:
            self._own = self._own + favour(database, matching.seed)
        moving = (np.abs(rate_of(route.roots)).max(axis=1) > 0.08).astype(float)
        # Drift is not worth chasing into a stop, and whoever has stopped should be keeping still.
        self.chasing = blur(minimum_filter1d(moving, int(1.2 * RATE)), 0.15)
        self.standing = maximum_filter1d(moving, int(0.3 * RATE), origin=int(0.15 * RATE) - 1) == 0
        self._walking = route.cruise < _FASTEST_WALK
        self._bias: tuple[tuple, Bias] | None = None

    def equals(self, other: "Costs") -> bool:
        ours, theirs = (
            (route.line.points, route.roots, route.times, route.penalties, np.r_[0, route.waypoints])
            for route in (self.route, other.route)
        )
        return (self.database, self.matching) == (other.database, other.matching) and all(
            one.shape == another.shape and np.abs(one - another).max() < 1e-4
            for one, another in zip(ours, theirs, strict=True)
        )

    def bias(self, frame: int) -> Bias:
        database, penalties = self.database, self.route.penalties[frame]
        key = _, standing, walking = penalties.tobytes(), self.standing[frame], self._walking[frame]
        if not self._bias or key != self._bias[0]:
            asked_for = self.route.styled[frame] & (penalties == penalties.min())
            oddness = database.oddness + 20 * np.maximum(database.flight - 0.08, 0) if walking else database.oddness
            cost = self._own + penalties[database.clip] + _ODDNESS_WEIGHT * oddness * ~asked_for[database.clip]
            if standing:
                cost += np.minimum((database.unrest / 0.06) ** 2, _MOST_FIDGETING)
            cost = (self.pace * cost).astype(np.float32)
            self._bias = key, Bias(*(np.where(rows, cost, np.inf) for rows in (self.playable, self.enterable)))
        return self._bias[1]

    def playing(self, frame: int, travels: Array, rows: Array) -> Array:
        """Return the cost of playing each row on, where its own of the `travels` is wanted."""
        misfits = squares(self.database.travel.take(rows, axis=0) - travels)
        return self.travel_weight[frame] * misfits + self.bias(frame).playing[rows]

    def queries(self, frame: int, travels: Array, sources: Array, pose_share: float = 1.0) -> Array:
        """Return the table's queries for cutting from the source rows; a cut also has a bias and a price."""
        weights = float(self.travel_weight[frame]), self.pose_weight * pose_share
        return self.database.table.queries(travels, sources, *weights)

    def roughness(self, frames: Array, sources: Array, targets: Array) -> Array:
        """Return how much cuts on those frames would show; a faster gait hides more."""
        pose = self.database.pose
        return squares(pose[sources] - pose[targets]) / self._leniency[frames]

    def suitable(self, frame: int, count: int) -> Array:
        """Return, in order, about so many rows that suit the route best, whatever their pose."""
        costs = self.database.table.travel_costs(self.wanted.features[frame], float(self.travel_weight[frame]))
        costs += self.bias(frame).entering
        # A sample gives the threshold, in a fraction of the time that ranking every row would take.
        sample = costs[:: (every := max(len(costs) // (3 * count), 1))]
        rank = min(count // every, len(sample) - 1)
        return np.flatnonzero(costs <= min(np.partition(sample, rank)[rank], np.float32(1e30)))


def favour(database: Database, seed: int) -> Array:
    """Return a seeded liking for each two seconds of each take."""
    stretch = np.cumsum((database.frame % int(2 * RATE) == 0) | (np.diff(database.take, prepend=-1) != 0))
    return np.random.default_rng(seed).uniform(0, _SEED_NOISE, stretch[-1] + 1)[stretch]
