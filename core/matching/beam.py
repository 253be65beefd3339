"""One step of the beam search: each candidate continues its clip or makes a transition, and the cheapest are kept."""

from typing import NamedTuple

import numpy as np

from ..math.filters import RATE
from ..math.vectors import Array, squared_length
from .costs import Costs
from .steering import Gains, SimulatedRoots, Steering

# On a transition to a pinned row that allows none. It is finite, since that row must be reached somehow.
FORBIDDEN_TRANSITION_COST = 500.0

_NO_ROW = -1  # the row of the first candidate, when nothing plays before the search starts
_SHORTEST_JUMP = int(0.2 * RATE)  # rows; no transition lands this near to its source
_SHORT_JUMP_COST = 1e6  # enforces that
_GREEDY_DRIFT = 0.25  # m to the side at which the greedy search halves its pose weight, so that it never gets lost
_POOR_CONTINUING_COST = 12.0  # for a step of the reference length; if all candidates cost more, the beam is stuck
_STUCK_STEPS = 20  # for which a stuck candidate is expected to go on costing as much
_LEAD_IN_FRAMES = int(2 * RATE)  # before a pinned row, in which candidates are drawn toward the poses that precede it
_LEAD_IN_WEIGHT = 0.1  # on the squared distance from those poses


class Effort(NamedTuple):
    width: int  # candidates that are kept after each step
    sources: int  # the cheapest of those, from which transitions are tried
    shortlist: int  # rows to which transitions are tried
    drift_tolerance: float  # m to the side that costs as much as a trajectory feature that is one tolerance out


class Beam(NamedTuple):
    """The candidates on one frame. Each is the end of a partial plan, which `parents` leads back through."""

    frame: int
    rows: Array  # that would play on this frame without a transition
    totals: Array  # the cost of each partial plan, less a constant
    roots: SimulatedRoots  # not updated once the search has stopped steering
    played: Array  # the row on which the step before this frame started
    parents: Array  # indices into the previous beam
    previous: "Beam | None"

    def backtrack(self, since: "Beam | None" = None) -> list[tuple["Beam", int]]:
        """Return each beam after `since`, in order of time, with the index of the cheapest plan's candidate in it."""
        beam, index, steps = self, int(self.totals.argmin()), []
        while beam.previous and beam is not since:
            steps.append((beam, index))
            beam, index = beam.previous, beam.parents[index]
        return steps[::-1]


class _Transitions(NamedTuple):
    sources: Array  # indices into the beam
    targets: Array  # rows, in ascending order
    totals: Array  # (sources, targets); each source's total plus the trajectory and pose costs


class _Candidates(NamedTuple):
    """The beam's own candidates continuing, followed by the cheapest transition to each target."""

    rows: Array
    totals: Array
    ranks: Array  # what they are pruned by


class BeamSearch:
    """Advances a beam toward the frame `stop`, on which `pinned_row` must play if it is given."""

    def __init__(self, costs: Costs, effort: Effort, stop: int, pinned_row: int | None) -> None:
        self._costs = costs
        self._effort = effort
        self._stop = stop
        self._pinned_row = pinned_row
        self._steering = Steering(costs, effort.drift_tolerance)
        self._cheapest_by_pair = np.zeros(len(costs.database.segment) // 2 + 1, np.int32)  # scratch space for `_pruned`

    def first_beam(self, frame: int, row: int | None) -> Beam:
        rows = np.array([_NO_ROW if row is None else row])
        roots = self._steering.on_trajectory(frame)
        return Beam(frame, rows, totals=np.zeros(1), roots=roots, played=rows, parents=np.zeros(1, int), previous=None)

    def advance(self, beam: Beam, gains: Gains | None) -> Beam:
        """Return the beam one search step later. Without gains, the search does not steer."""
        if gains:
            features = self._steering.corrected_features(beam.frame, beam.roots, gains)
        else:
            features = self._costs.query_features.values[[beam.frame]]
        transitions = self._transitions(beam, features)
        candidates = self._candidates(beam, features, transitions)
        kept = self._pruned(candidates)

        played = candidates.rows[kept]
        totals = candidates.totals[kept]
        totals -= totals.min()
        parents = _parents(kept, len(beam.rows), transitions)
        frame = beam.frame + self._costs.step
        rows = played + self._costs.step if beam.frame < self._stop else played  # the last step is one frame long
        roots = beam.roots
        if gains:
            roots = self._steering.moved(beam.roots, parents, played, rows, frame)
            totals += self._steering.drift_costs(beam.frame, roots)
        return Beam(frame, rows, totals, roots, played, parents, beam)

    def _is_pinned(self, frame: int) -> bool:
        return frame == self._stop and self._pinned_row is not None

    def _lead_in_row(self, frame: int) -> int | None:
        """Return the row that would continue from a frame into the pinned row, once that is near."""
        if self._pinned_row is None:
            return None
        database, frames_to_go = self._costs.database, self._stop - frame
        frames_into_segment = self._pinned_row - database.segment_starts[database.segment[self._pinned_row]]
        is_near = 0 < frames_to_go <= min(_LEAD_IN_FRAMES, frames_into_segment)
        return self._pinned_row - frames_to_go if is_near else None

    def _transitions(self, beam: Beam, features: Array) -> _Transitions:
        """Return the transitions to try. `features` has one row for each candidate, or one for all."""
        costs, is_pinned = self._costs, self._is_pinned(beam.frame)
        sources = _smallest(beam.totals, len(beam.totals) if is_pinned else self._effort.sources)
        source_rows = beam.rows[sources]
        has_pose = beam.rows[0] != _NO_ROW
        pose_factor = float(has_pose)
        if costs.matching.reactive:
            pose_factor /= 1 + (beam.roots.drift[0].imag / _GREEDY_DRIFT) ** 2
        source_features = features[sources] if len(features) > 1 else features
        vectors = costs.transition_vectors(beam.frame, source_features, source_rows, pose_factor, beam.totals[sources])

        targets = self._targets(beam, vectors)
        totals = vectors @ costs.database.table.rows.take(targets, axis=0).T
        if has_pose and not is_pinned:
            totals[_short_jumps(source_rows, targets)] += _SHORT_JUMP_COST
        return _Transitions(sources, targets, totals)

    def _targets(self, beam: Beam, cost_vectors: Array) -> Array:
        costs, frame = self._costs, beam.frame
        if self._is_pinned(frame):
            return np.array([self._pinned_row])
        if costs.matching.reactive:
            row = beam.rows[0]
            barred = range(0) if row == _NO_ROW else range(row - _SHORTEST_JUMP, row + _SHORTEST_JUMP + 1)
            return np.array([costs.database.table.best_row(cost_vectors[0], costs.bias(frame).transition, barred)])
        targets = costs.shortlist(frame, self._effort.shortlist)
        lead_in = self._lead_in_row(frame)
        if lead_in is not None and lead_in not in targets:
            targets = np.insert(targets, targets.searchsorted(lead_in), lead_in)
        return targets

    def _candidates(self, beam: Beam, features: Array, transitions: _Transitions) -> _Candidates:
        costs, frame, targets = self._costs, beam.frame, transitions.targets
        if beam.rows[0] == _NO_ROW:
            continuing_costs = np.array([np.inf])
        else:
            continuing_costs = costs.continuing_costs(frame, features, beam.rows)
        continued = beam.totals + continuing_costs
        if self._is_pinned(frame):
            continued[beam.rows != self._pinned_row] = np.inf
            bias = FORBIDDEN_TRANSITION_COST * ~costs.allows_transition[targets]
        else:
            bias = costs.bias(frame).transition[targets]
        transitioned = transitions.totals.min(axis=0) + bias

        rows = np.concatenate([beam.rows, targets])
        totals = np.concatenate([continued, transitioned + costs.transition_penalty])
        # A continuing candidate has yet to pay for its next transition, so ranks leave out the penalty for this one.
        ranks = np.concatenate([continued + self._expected_costs(frame, continuing_costs, targets), transitioned])
        if (lead_in := self._lead_in_row(frame)) is not None:
            # Getting into phase with the pinned row takes a stride or two, so cannot be left to the last transition.
            poses = costs.database.pose_features
            pull = _LEAD_IN_WEIGHT * costs.step_weight * squared_length(poses.take(rows, axis=0) - poses[lead_in])
            totals += pull
            ranks += pull
        return _Candidates(rows, totals, ranks)

    def _expected_costs(self, frame: int, continuing_costs: Array, targets: Array) -> Array | float:
        """Return what each candidate is expected to cost in future if the beam is stuck on poor rows, and else zero.

        Without this, those rows would crowd out an expensive transition to rows that fit.
        """
        costs, cheapest = self._costs, continuing_costs.min()
        if cheapest <= _POOR_CONTINUING_COST * costs.step_weight:
            return 0.0
        best = min(cheapest, costs.continuing_costs(frame, costs.query_features.values[[frame]], targets).min())
        return _STUCK_STEPS * (continuing_costs - best) if np.isfinite(best) else 0.0

    def _pruned(self, candidates: _Candidates) -> Array:
        """Return the indices of the candidates to keep: the best by rank, and only one for each two adjacent rows."""
        rows, totals, ranks = candidates
        if self._costs.matching.reactive:
            return totals.argmin(keepdims=True)
        # Duplicates go first, or hundreds of equal idle poses would crowd the best start out of the beam.
        order = np.argsort(-totals)
        pairs = rows[order] >> 1
        self._cheapest_by_pair[pairs] = order  # the cheapest is written last
        distinct = order[(self._cheapest_by_pair[pairs] == order) & np.isfinite(totals[order])]
        return distinct[_smallest(ranks[distinct], self._effort.width)]


def _smallest(values: Array, count: int) -> Array:
    """Return the indices of the smallest values, in no order."""
    return values.argpartition(count)[:count] if count < len(values) else np.arange(len(values))


def _short_jumps(source_rows: Array, targets: Array) -> tuple[Array, Array]:
    """Return the indices of each source and target that are too near each other. The targets must be sorted."""
    first = targets.searchsorted(source_rows - _SHORTEST_JUMP)
    nearby = np.minimum(first[:, None] + np.arange(2 * _SHORTEST_JUMP + 1), len(targets) - 1)
    sources, columns = np.nonzero(np.abs(targets[nearby] - source_rows[:, None]) <= _SHORTEST_JUMP)
    return sources, nearby[sources, columns]


def _parents(kept: Array, beam_size: int, transitions: _Transitions) -> Array:
    """Return the index in the beam that each kept candidate comes from."""
    parents = kept.copy()
    is_transition = kept >= beam_size
    targets = kept[is_transition] - beam_size
    parents[is_transition] = transitions.sources[transitions.totals[:, targets].argmin(axis=0)]
    return parents
