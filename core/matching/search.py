"""Chooses which database row plays on each frame.

There is one search. With a wide beam it plans over the whole route; with a beam of one and every
row open to it, it is the greedy search that a game runs.
"""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from ..math.filters import RATE
from ..math.vectors import Array, squared_length, to_complex
from .costs import Costs
from .pose_table import least


class _Effort(NamedTuple):
    beam: int
    sources: int  # the cheapest of the beam, from which cuts are tried
    shortlist: int  # rows that suit the route best, to which cuts are tried
    stray: float  # m to the side that costs as much as an ordinary misfit


class _Gains(NamedTuple):
    """How much being early or late counts, against being off the path or turned from it."""

    timing: float
    path: float


# With no warp to follow, the search alone must hold the path.
_QUICK, _USUAL, _UNWARPED = _Effort(32, 16, 400, 0.035), _Effort(400, 128, 700, 0.035), _Effort(600, 200, 1500, 0.018)
_GREEDY = _Effort(1, 1, 0, np.inf)
_GREEDY_STRAY = 0.25  # m off the path at which it cares half as much for the pose, so that it never gets lost
_TRIES = (_Gains(0.25, 1), _Gains(0.6, 1.3), _Gains(0, 0))  # the last does not steer at all
_ROUGHEST, _ROUGHEST_CUT = 10.0, 17.0  # pose cost a second, and at once; steering is not worth more
_LOST, _LOST_ON_AVERAGE = 1.0, 0.12  # m off the path
_CHECK = int(6 * RATE)  # frames between looks at whether steering works
_NEAR = int(0.2 * RATE)  # frames; no cut lands this near to where it left
_LEASH, _TURN_LEASH = 2.0, 1.0  # m, rad; as in a game, a character that strays further is dragged along
_HOMING, _HOMING_WEIGHT = int(2 * RATE), 0.1  # frames before a pinned row, and the pull toward its poses
_ROUGHEST_JOIN, _WIDENING = 11.0, int(0.7 * RATE)  # pose cost, frames
_STUCK, _FORESIGHT = 12.0, 20  # the cost of a step that suits badly, and for how many steps it is expected again
_TRESPASS = 500.0  # on a cut to a pinned row that may not be cut to; finite, since it must be reached somehow
_AROUND = 24  # frames of the route either side in which the nearest root is sought


class _Beam(NamedTuple):
    """The plans that are still in the running on a frame. Places are complex numbers."""

    frame: int
    rows: Array  # that would play next
    totals: Array
    places: Array
    headings: Array
    drift: Array  # ahead of the route's root, and to its left
    veer: Array  # turned from it
    parents: Array  # in the beam before
    before: "_Beam | None"


def plan(
    costs: Costs, start: int = 0, stop: int | None = None, first: int | None = None, last: int | None = None
) -> Generator[int, None, Array]:
    """Return rows for the route's frames from `start` to `stop`, which are whole steps apart; yield frames reached.

    If given, `first` is the row that would play next on `start`, and `last` the row that must play on `stop`.
    The search steers to keep the clips' own travel on the path. Where they cannot do that, trying only
    spoils them, so it goes back a little and leaves the steering to the warp from there on.
    """
    stop = len(costs.query.roots) - 1 if stop is None else stop
    search = _Search(costs, stop, last)
    steers = search.effort is not _QUICK and (costs.can_steer or search.effort is not _USUAL)
    attempt = 0 if steers else len(_TRIES) - 1
    checked = [beam := search.begin(start, first)]
    while beam.frame <= stop:
        beam = search.advance(beam, _TRIES[attempt])
        due = beam.frame - checked[-1].frame >= _CHECK or beam.frame > stop
        if (better := search.better_try(beam, checked[-2:][0], attempt, due)) != attempt:
            attempt, checked = better, [beam := checked[-2:][0]]
        elif due:
            checked.append(beam)
            yield min(beam.frame, stop)
    firsts = search.best_plan(beam)[0]
    return (firsts[:, None] + np.arange(costs.step)).ravel()[: stop - start + 1]


def plan_again(costs: Costs, rows: Array, start: int, stop: int, tries: int = 3) -> Generator[int, None, Array]:
    """Return the rows with a stretch searched again. What plays into it still can, and what follows is pinned.

    Where that forces a rough cut at either end, the stretch is widened there.
    """
    found, end, wider = [], len(rows) - 1, -(-_WIDENING // costs.step) * costs.step
    for _ in range(tries):
        first, last = int(rows[start - 1]) + 1 if start else None, int(rows[stop]) if stop < end else None
        new = np.r_[rows[:start], (yield from plan(costs, start, stop, first, last)), rows[stop + 1 :]]
        frames = np.arange(start + costs.step * (not start), stop + 1, costs.step)
        jumps = costs.roughness(frames, new[frames - 1] + 1, new[frames])
        jumps += _TRESPASS * (new[frames - 1] + 1 != new[frames]) * ~costs.allows_transition[new[frames]]
        leaving, joining = jumps[:3].max(initial=0) * (start > 0), jumps[-3:].max(initial=0) * (stop < end)
        found.append((max(leaving, joining), new))
        if found[-1][0] < _ROUGHEST_JOIN:
            break
        start = max(start - wider, 0) if leaving >= _ROUGHEST_JOIN else start
        stop = min(stop + wider, end) if joining >= _ROUGHEST_JOIN else stop
    return min(found, key=lambda tried: tried[0])[1]


class _Search:
    def __init__(self, costs: Costs, stop: int, last: int | None) -> None:
        self.costs, self.matching, self.stop, self.last = costs, costs.matching, stop, last
        warped = _QUICK if self.matching.quick else _USUAL
        self.effort = _GREEDY if self.matching.reactive else warped if self.matching.warps else _UNWARPED
        self.places, self.headings = to_complex(costs.query.roots), costs.query.roots[:, 2]
        self._unturns = np.exp(-1j * self.headings)
        self._owners = np.zeros(len(costs.database.segment) // 2 + 1, np.int32)

    def begin(self, frame: int, first: int | None) -> _Beam:
        zero, rows = np.zeros(1), np.array([-1 if first is None else first])
        return _Beam(frame, rows, zero, self.places[[frame]], self.headings[[frame]], zero + 0j, zero, rows, None)

    def advance(self, beam: _Beam, gains: _Gains) -> _Beam:
        """Let each plan play on for a step or cut, and keep the best."""
        costs, frame = self.costs, beam.frame
        trajectory_features = costs.wanted.features[[frame]]
        if gains.path:
            shifts = gains.timing * beam.drift.real + 1j * gains.path * beam.drift.imag
            trajectory_features = costs.wanted.seen_from(
                frame, costs.chasing[frame] * shifts, costs.chasing[frame] * beam.veer
            )
        playing = costs.playing(frame, trajectory_features, beam.rows) if beam.rows[0] >= 0 else np.array([np.inf])
        onward = beam.totals + playing
        pinned = frame == self.stop and self.last is not None
        if pinned:
            onward[beam.rows != self.last] = np.inf
        home = self._home(frame)
        sources, options, transitions = self._cuts(beam, trajectory_features, pinned, home)

        # Rows that play on have yet to pay for their next cut, so a beam ranks them all before the price.
        cheapest = transitions.min(axis=0) + (
            _TRESPASS * ~costs.allows_transition[options] if pinned else costs.bias(frame).entering[options]
        )
        rank, totals = np.concatenate([onward, cheapest]), np.concatenate([onward, cheapest + costs.price])
        rows = np.concatenate([beam.rows, options])
        if playing.min() > _STUCK * costs.pace:
            # Rows that do not suit will go on costing, and must not crowd out a dear cut to rows that do.
            best = min(playing.min(), costs.playing(frame, costs.wanted.features[[frame]], options).min())
            rank[: len(onward)] += _FORESIGHT * (playing - best if np.isfinite(best) else 0)
        if home is not None:
            # Falling into step with the pinned row takes a stride or two, and cannot be left to the last cut.
            pose = costs.database.pose_features
            apart = _HOMING_WEIGHT * costs.pace * squared_length(pose.take(rows, axis=0) - pose[home])
            rank, totals = rank + apart, totals + apart
        keep = totals.argmin(keepdims=True) if self.matching.reactive else self._survivors(rows, totals, rank)
        parents, transition = keep.copy(), keep >= len(onward)
        parents[transition] = sources[transitions[:, keep[transition] - len(onward)].argmin(axis=0)]
        rows, totals = rows[keep], totals[keep]
        totals -= totals.min()
        moved = beam._replace(
            frame=frame + costs.step,
            rows=rows + costs.step * (frame < self.stop),
            totals=totals,
            parents=parents,
            before=beam,
        )
        return self._steered(moved, beam, rows) if gains.path else moved

    def _home(self, frame: int) -> int | None:
        """Return the row that would play on into the pinned one, once that is near."""
        database, lead = self.costs.database, self.stop - frame
        near = self.last is not None and 0 < lead <= min(
            _HOMING, self.last - database.starts[database.segment[self.last]]
        )
        return self.last - lead if self.last is not None and near else None

    def _cuts(
        self, beam: _Beam, trajectory_features: Array, pinned: bool, home: int | None
    ) -> tuple[Array, Array, Array]:
        """Return the plans that may cut, the rows that they may cut to, and each cut's total before bias and price."""
        costs, frame, table = self.costs, beam.frame, self.costs.database.table
        sources = least(beam.totals, len(beam.totals) if pinned else self.effort.sources)
        rows, share = beam.rows[sources], float(beam.rows[0] >= 0)
        if self.matching.reactive:
            share /= 1 + (beam.drift[0].imag / _GREEDY_STRAY) ** 2
        wanted = trajectory_features[sources] if len(trajectory_features) > 1 else trajectory_features
        queries = costs.queries(frame, wanted, rows, share, beam.totals[sources])
        if pinned:
            options = np.array([self.last])
        elif self.matching.reactive:
            barred = range(rows[0] - _NEAR, rows[0] + _NEAR + 1) if share else range(0)
            options = np.array([table.best_row(queries[0], costs.bias(frame).entering, barred)])
        else:
            options = costs.suitable(frame, self.effort.shortlist)
            if home is not None and home not in options:
                options = np.insert(options, options.searchsorted(home), home)
        transitions = queries @ table.rows.take(options, axis=0).T
        if share and not pinned:
            near = np.minimum(options.searchsorted(rows - _NEAR)[:, None] + np.arange(2 * _NEAR + 1), len(options) - 1)
            which, where = np.nonzero(np.abs(options[near] - rows[:, None]) <= _NEAR)
            transitions[which, near[which, where]] += 1e6
        return sources, options, transitions

    def _survivors(self, rows: Array, totals: Array, rank: Array) -> Array:
        """Return the best candidates by rank, with only the cheapest way into each pair of rows."""
        # Duplicates go first, or hundreds of equal idle poses would crowd the best start out of the beam.
        order = np.argsort(-totals)
        pairs = rows[order] >> 1
        self._owners[pairs] = order
        order = order[(self._owners[pairs] == order) & np.isfinite(totals[order])]
        return order[least(rank[order], self.effort.beam)]

    def _steered(self, beam: _Beam, before: _Beam, played: Array) -> _Beam:
        """Move each plan's root as its rows do, and charge for how far that is off the route.

        Being early or late on a bend is not being off it, so the side is measured from the nearest root.
        """
        costs, database, frame = self.costs, self.costs.database, min(beam.frame, len(self.places) - 1)
        turns = before.headings[beam.parents] - database.root_headings[played]
        places = before.places[beam.parents] + (
            database.root_positions[beam.rows] - database.root_positions[played]
        ) * np.exp(1j * turns)
        headings, goal = turns + database.root_headings[beam.rows], self.places[frame]
        frames = np.arange(max(frame - _AROUND, 0), min(frame + _AROUND + 1, len(self.places)))
        away, track = places - goal, self.places[frames] - goal
        apart = (-2 * away).view(float).reshape(-1, 2) @ track.view(float).reshape(-1, 2).T
        apart += np.abs(track) ** 2 + 1e-6 * (frames - frame) ** 2
        nearest = apart.argmin(axis=1)
        leads = (track * np.exp(-0.5j * (self.headings[frames] + self.headings[frame]))).real
        drift = (away - track[nearest]) * self._unturns[frames][nearest] + leads[nearest]
        strays = np.abs(drift.imag) * (costs.chasing[before.frame] / self.effort.stray)
        return beam._replace(
            totals=beam.totals + costs.travel_weight[before.frame] * np.minimum(strays, 6) ** 2,
            places=goal + away.view(float).clip(-_LEASH, _LEASH).view(complex),
            headings=headings.clip(self.headings[frame] - _TURN_LEASH, self.headings[frame] + _TURN_LEASH),
            drift=drift,
            veer=headings - self.headings[frames][nearest],
        )

    def best_plan(self, beam: _Beam, since: _Beam | None = None) -> tuple[Array, Array]:
        """Return the cheapest plan's first row in each step, and how far to the side it then strayed."""
        choice, rows, sides = int(beam.totals.argmin()), [], []
        while beam.before and beam is not since:
            rows.append(beam.rows[choice] - self.costs.step * (beam.frame <= self.stop))
            sides.append(abs(beam.drift[choice % len(beam.drift)].imag) * self.costs.chasing[beam.before.frame])
            choice, beam = beam.parents[choice], beam.before
        return np.array(rows[::-1]), np.array(sides[::-1])

    def better_try(self, beam: _Beam, since: _Beam, attempt: int, thorough: bool) -> int:
        """Return which of the tries to go on with."""
        costs, last = self.costs, len(_TRIES) - 1
        if self.matching.reactive or attempt >= (last if self.matching.warps else last - 1):
            return attempt
        if abs(beam.drift[beam.totals.argmin()].imag) * costs.chasing[beam.frame - costs.step] > _LOST:
            return attempt + 1
        if not thorough:
            return attempt
        rows, sides = self.best_plan(beam, since)
        if sides.mean() > _LOST_ON_AVERAGE:
            return attempt + 1
        jumps = costs.roughness(since.frame + costs.step * np.arange(len(rows) - 1), rows[:-1] + costs.step, rows[1:])
        span = max(beam.frame - since.frame, min(2 * _CHECK, self.stop - since.frame), 5 * RATE)
        rough = jumps.sum() * RATE > _ROUGHEST * span or jumps.max(initial=0) > _ROUGHEST_CUT
        return last if self.matching.warps and rough else attempt
