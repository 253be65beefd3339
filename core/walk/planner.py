"""Chooses which database row plays on each frame.

There is one search. With a wide beam it plans over the whole route; with a beam of one and every
row on its shortlist, it is the greedy search that a game runs.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from ..errors import Refusal
from ..quaternions import Array
from .database import Database
from .features import Travel
from .route import Route
from .signals import RATE, blur, rate_of, turned


class _Effort(NamedTuple):
    beam: int
    shortlist: int  # rows that suit the route best, among which cuts are sought
    stray: float  # m to the side that costs as much as an ordinary misfit


# With no warp to follow, the search alone must hold the path.
_QUICK, _USUAL, _UNWARPED = _Effort(32, 400, 0.035), _Effort(240, 700, 0.035), _Effort(600, 1500, 0.018)
_CUT_PRICE, _POSE_WEIGHT = 16.0, 2.0
# A greedy search sets a cut's whole cost against one step's saving, so at full cost it would never turn.
_GREEDY_PRICE, _GREEDY_POSE = 0.02, 0.7
_GREEDY_STRAY = 0.25  # m off the path at which it cares half as much for the pose, so that it never gets lost
# How much being early or late counts against being off the path, on each try; the last does not steer at all.
_TRIES = ((0.25, 1, 1), (0.6, 1.3, 1), (0, 0, 0))
_ODDNESS_WEIGHT = 3.0
_MOST_FIDGETING = 25.0
_FASTEST_WALK = 1.9  # m/s; below this, breaking into a jog is odd
_ROUGHEST = 10.0  # pose cost a second; steering is not worth more than this in cuts
_LOST, _LOST_ON_AVERAGE = 1.0, 0.12  # m off the path
_NEIGHBOURS = int(0.2 * RATE)
_SEED_NOISE = 1.5
_LEASH = np.array([2.0, 2.0, 1.0])  # m, m, rad; as in a game, a character that strays further is dragged along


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


class Costs:
    """The one cost function: for playing a row at a point of the route, and for cutting to it."""

    def __init__(self, database: Database, route: Route, matching: Matching, extra: Array | float = 0.0) -> None:
        self.database, self.route, self.step = database, route, matching.step
        self.wanted = Travel(route.roots, database.schema)
        # Costs are per unit of time; faster gaits differ more in everything, so their errors count for less.
        self.pace = matching.step / 4
        self.travel_weight = self.pace * 4 ** (2 * matching.responsiveness - 1) / (1 + (route.gait / 2.5) ** 2)
        self.reactive, self.quick = matching.reactive, matching.quick and matching.warps and not matching.reactive
        self.warps = matching.warps
        self.pose_weight = _POSE_WEIGHT * (_GREEDY_POSE if self.reactive else 1)
        self.price = _CUT_PRICE * matching.continuing * (_GREEDY_PRICE if self.reactive else 1)
        self.playable = database.remaining >= self.step
        self.enterable = (
            self.playable & database.enterable & (database.frame % max(round(RATE / matching.sample_rate), 1) == 0)
        )
        if not self.enterable.any():
            raise Refusal("the clips' excluded and protected ranges leave nothing to cut to")
        self.own = np.array([clip.bias for clip in database.clips])[database.clip] + extra
        if matching.seed:
            self.own = self.own + favour(database, matching.seed)
        self._squares = _squares(database.travel)
        moving = (np.abs(rate_of(route.roots)).max(axis=1) > 0.08).astype(float)
        # Drift is not worth chasing into a stop, and whoever has stopped should be keeping still.
        self.chasing = blur(minimum_filter1d(moving, int(1.2 * RATE)), 0.15)
        self.standing = maximum_filter1d(moving, int(0.3 * RATE), origin=int(0.15 * RATE) - 1) == 0
        self._fidgeting = np.minimum((database.unrest / 0.06) ** 2, _MOST_FIDGETING)
        self._bias: tuple[bytes, Array] = (b"", np.zeros(0))

    def bias(self, frame: int) -> Array:
        """Return every row's cost that does not depend on the path's shape."""
        database, penalties, styled = self.database, self.route.penalties[frame], self.route.styled[frame]
        walking = self.route.cruise[frame] < _FASTEST_WALK
        if (key := penalties.tobytes() + self.standing[frame].tobytes() + walking.tobytes()) != self._bias[0]:
            asked_for = styled & (penalties == penalties.min())[database.clip]
            cost = (
                self.own
                + penalties[database.clip]
                + _ODDNESS_WEIGHT
                * (database.oddness + 20 * walking * np.maximum(database.flight - 0.08, 0))
                * ~asked_for
                + self._fidgeting * self.standing[frame]
            )
            self._bias = key, np.where(self.playable, self.pace * cost, np.inf).astype(np.float32)
        return self._bias[1]

    def queries(self, frame: int, roots: Array) -> Array:
        return np.hstack(self.wanted.features(np.array([frame]), roots)).astype(np.float32)

    def playing(self, frame: int, queries: Array, rows: Array | slice = slice(None)) -> Array:
        """Return (queries, rows) costs."""
        weight = float(self.travel_weight[frame])
        costs = (-2 * weight * queries) @ self.database.travel[rows].T
        costs += weight * self._squares[rows] + self.bias(frame)[rows]
        costs += weight * _squares(queries)[:, None]
        return costs

    def cutting(self, sources: Array, targets: Array | slice = slice(None)) -> Array:
        """Return (sources, targets) costs, without the price."""
        ours, theirs = self.database.pose[sources], self.database.pose[targets]
        costs = (-2 * self.pose_weight * ours) @ theirs.T
        costs += self.pose_weight * _squares(theirs)
        costs += self.pose_weight * _squares(ours)[:, None]
        return costs


def favour(database: Database, seed: int) -> Array:
    """Return a seeded liking for each two seconds of each take."""
    stretch = np.cumsum((database.frame % int(2 * RATE) == 0) | (np.diff(database.take, prepend=-1) != 0))
    return np.random.default_rng(seed).uniform(0, _SEED_NOISE, stretch[-1] + 1)[stretch]


def plan(
    costs: Costs,
    start: int = 0,
    stop: int | None = None,
    first: int | None = None,
    last: int | None = None,
    attempt: int = 0,
) -> Array:
    """Return rows for the route's frames from `start` to `stop`, which are whole steps apart.

    If given, `first` is the row that would play next on `start`, and `last` the row that must play on `stop`.
    The search steers to keep the clips' own travel on the path. If they cannot do that, trying only
    spoils them, so it starts again and leaves the steering to the warp.
    """
    database, route, step, reactive = costs.database, costs.route, costs.step, costs.reactive
    stop = len(route.roots) - 1 if stop is None else stop
    entries, gains = np.flatnonzero(costs.enterable), np.array(_TRIES[-1 if costs.quick else attempt])
    effort = _QUICK if costs.quick else _USUAL if costs.warps else _UNWARPED
    rows, totals, roots = np.array([first or 0]), np.zeros(1), route.roots[[start]]
    history, drift = [], np.zeros((1, 3))
    steers = gains.any() and not reactive
    may_yield = steers and (costs.warps or attempt + 2 < len(_TRIES))
    for frame in range(start, stop + 1, step):
        goal, playing_on = route.roots[frame], first is not None or frame > start
        if frame == stop and last is not None:
            options = np.array([last])
        elif reactive or len(entries) <= effort.shortlist:
            options = entries
        else:
            ideal = costs.playing(frame, costs.queries(frame, goal[None]))[0, entries]
            options = entries[np.argpartition(ideal, effort.shortlist)[: effort.shortlist]]
        queries = costs.queries(frame, goal + turned(drift * gains * costs.chasing[frame], goal[2]))
        cuts = costs.playing(frame, queries, options) + totals[:, None].astype(np.float32)
        onward = np.full(len(rows), np.inf)
        if playing_on:
            joining = costs.cutting(rows, options)
            cuts += joining / (1 + (drift[0, 1] / _GREEDY_STRAY) ** 2) if reactive else joining
            onward = totals + np.diagonal(costs.playing(frame, queries, rows))
            if frame == stop and last is not None:
                onward[rows != last] = np.inf
            else:
                near = np.abs(rows[:, None] - options) <= _NEIGHBOURS
                cuts[near] += 1e6
        sources = cuts.argmin(axis=0)
        # Rows that play on have yet to pay for their next cut, so a beam ranks them all before the price.
        parents, rank = np.r_[np.arange(len(rows)), sources], np.r_[onward, cuts[sources, np.arange(len(options))]]
        totals = rank + costs.price * (np.arange(len(rank)) >= len(rows))
        rows = np.r_[rows, options]
        keep = totals.argmin(keepdims=True) if reactive else _survivors(rows, totals, rank, effort.beam)
        rows, parents, totals = rows[keep], parents[keep], totals[keep] - totals[keep].min()
        roots = advanced(roots[parents], database.steps[rows[:, None] + np.arange(step)])[:, -1]
        goal = route.roots[min(frame + step, stop)]
        drift = _drift(roots, route.roots, frame + step)
        strays = np.abs(drift[:, 1]) * costs.chasing[frame] * steers
        totals += costs.travel_weight[frame] * np.minimum(strays / effort.stray, 6) ** 2
        if may_yield and strays[totals.argmin()] > _LOST:
            return plan(costs, start, stop, first, last, attempt + 1)
        history.append((rows, parents, strays))
        rows, roots = rows + step, goal + np.clip(roots - goal, -_LEASH, _LEASH)

    choice, chosen, strayed = int(totals.argmin()), [], 0.0
    for rows, parents, strays in reversed(history):
        chosen.append(rows[choice])
        choice, strayed = parents[choice], strayed + strays[choice] / len(history)
    if may_yield and strayed > _LOST_ON_AVERAGE:
        return plan(costs, start, stop, first, last, attempt + 1)
    firsts = np.array(chosen[::-1])
    jumps = _squares(database.pose[firsts[:-1] + step] - database.pose[firsts[1:]]) / (
        1 + (route.gait[start:stop:step] / 2.5) ** 2
    )
    if steers and costs.warps and jumps.sum() * RATE > _ROUGHEST * max(stop - start, 5 * RATE):
        return plan(costs, start, stop, first, last, len(_TRIES) - 1)
    return (firsts[:, None] + np.arange(step)).ravel()[: stop - start + 1]


def plan_route(costs: Costs) -> Array:
    lap = costs.route.lap
    if not lap:
        return plan(costs)
    # Run in for a lap to find a good row to begin on, then make the next lap end there.
    row = int(plan(costs, 0, 2 * lap)[lap])
    rows = plan(costs, lap, 2 * lap, row, row)
    return np.r_[np.tile(rows[:-1], 3), rows[0]]


def advanced(roots: Array, steps: Array) -> Array:
    """Return where (n, 3) roots are after each of their (n, frames, 3) steps."""
    headings = roots[:, 2:] + np.cumsum(steps[..., 2], axis=1) - steps[..., 2]
    return roots[:, None] + np.cumsum(turned(steps, headings), axis=1)


def _drift(roots: Array, track: Array, frame: int) -> Array:
    """Return how far roots are ahead of the route's root on a frame, then to its left, and turned from it.

    Being early or late on a bend is not being off it, so the last two are measured from the nearest root.
    """
    frames = np.arange(max(frame - 24, 0), min(frame + 25, len(track)))
    apart = ((roots[:, None, :2] - track[frames, :2]) ** 2).sum(axis=2) + 1e-6 * (frames - frame) ** 2
    nearest, goal = track[frames[apart.argmin(axis=1)]], track[min(frame, len(track) - 1)]
    drift = turned(roots - nearest, -nearest[:, 2])
    drift[:, 0] += turned(nearest - goal, -(nearest[:, 2] + goal[2]) / 2)[:, 0]
    return drift


def _survivors(rows: Array, totals: Array, rank: Array, beam: int) -> Array:
    """Return the best candidates by rank, with only the cheapest way into each pair of rows."""
    order = np.argsort(rank)[: 4 * beam]
    order = order[np.isfinite(totals[order])]
    order = order[np.argsort(totals[order])]
    order = order[np.unique(rows[order] // 2, return_index=True)[1]]
    return order[np.argsort(rank[order])[:beam]]


def _squares(rows: Array) -> Array:
    return np.einsum("ij,ij->i", rows, rows)
