"""Chooses which database row plays on each frame of a query.

There is one search. With a wide beam it plans over the whole query. With a beam of one and every row open to it,
it is the greedy search that a game runs. The searches are generators, which yield the frame that they have reached.
"""

from collections.abc import Generator
from math import ceil

import numpy as np

from ..math.filters import RATE
from ..math.vectors import Array
from .beam import FORBIDDEN_TRANSITION_COST, Beam, BeamSearch, Effort
from .costs import Costs, Matching
from .steering import Gains, clips_can_steer

_GREEDY = Effort(width=1, sources=1, shortlist=0, drift_tolerance=np.inf)
_QUICK = Effort(width=32, sources=16, shortlist=400, drift_tolerance=0.035)
_USUAL = Effort(width=400, sources=128, shortlist=700, drift_tolerance=0.035)
_UNWARPED = Effort(width=600, sources=200, shortlist=1500, drift_tolerance=0.018)  # it alone must hold the path

_GENTLE_STEERING = Gains(along=0.25, across=1)
_FIRM_STEERING = Gains(along=0.6, across=1.3)

# When steering has failed.
_CHECK_INTERVAL = int(6 * RATE)  # frames between checkpoints, at which the plan since the last but one is judged
_LOST_DRIFT = 1.0  # m to the side at any moment
_LOST_MEAN_DRIFT = 0.12  # m to the side on average
_MOST_POSE_JUMP = 17.0  # at one transition; steering is not worth more
_MOST_POSE_JUMP_RATE = 10.0  # summed over a second
_SHORTEST_JUDGED = 5 * RATE  # frames; so that one transition does not give a short walk a high rate

# Replanning a stretch.
_JOIN_STEPS = 3  # search steps at each end of the stretch that count as its join with the old rows
_MOST_JOIN_JUMP = 11.0  # the pose jump in a join from which the stretch is widened
_WIDENING = int(0.7 * RATE)  # frames


def find_rows(
    costs: Costs, start: int = 0, stop: int | None = None, first_row: int | None = None, last_row: int | None = None
) -> Generator[int, None, Array]:
    """Return a row for each frame of the query from `start` to `stop` inclusive, which are whole steps apart.

    If given, `first_row` would play on `start` without a transition, and `last_row` must play on `stop`.
    The search steers, to keep the clips' own root motion on the trajectory. Where that fails, it goes back to a
    checkpoint and steers more firmly, or leaves the steering to the warp from there on.
    """
    stop = len(costs.query.roots) - 1 if stop is None else stop
    search = BeamSearch(costs, _effort(costs.matching), stop, last_row)
    gains = _GENTLE_STEERING if _should_steer(costs) else None
    beam = checkpoint = restart = search.first_beam(start, first_row)  # `restart` is the checkpoint before the latest
    while beam.frame <= stop:
        beam = search.advance(beam, gains)
        is_check_due = beam.frame - checkpoint.frame >= _CHECK_INTERVAL or beam.frame > stop
        next_gains = _next_gains(costs, gains, beam, restart, stop, is_check_due)
        if next_gains != gains:
            gains = next_gains
            beam = checkpoint = restart
        elif is_check_due:
            restart, checkpoint = checkpoint, beam
            yield min(beam.frame, stop)
    step_rows = np.array([each.played[index] for each, index in beam.backtrack()])
    return (step_rows[:, None] + np.arange(costs.step)).ravel()[: stop - start + 1]


def replan_stretch(costs: Costs, rows: Array, start: int, stop: int, tries: int = 3) -> Generator[int, None, Array]:
    """Return the rows with a stretch searched again. The clip before it may continue, and the row after it is pinned.

    If that forces a visible transition at either end, the stretch is widened there for another try.
    """
    end = len(rows) - 1
    widening = ceil(_WIDENING / costs.step) * costs.step
    results = []
    for _ in range(tries):
        first_row = int(rows[start - 1]) + 1 if start > 0 else None
        last_row = int(rows[stop]) if stop < end else None
        stretch = yield from find_rows(costs, start, stop, first_row, last_row)
        replanned = np.r_[rows[:start], stretch, rows[stop + 1 :]]
        start_jump, stop_jump = _join_jumps(costs, replanned, start, stop)
        results.append((max(start_jump, stop_jump), replanned))
        if max(start_jump, stop_jump) < _MOST_JOIN_JUMP:
            break
        if start_jump >= _MOST_JOIN_JUMP:
            start = max(start - widening, 0)
        if stop_jump >= _MOST_JOIN_JUMP:
            stop = min(stop + widening, end)
    _, smoothest = min(results, key=lambda result: result[0])
    return smoothest


def _effort(matching: Matching) -> Effort:
    if matching.reactive:
        return _GREEDY
    if not matching.warps:
        return _UNWARPED
    return _QUICK if matching.quick else _USUAL


def _should_steer(costs: Costs) -> bool:
    matching = costs.matching
    if matching.reactive or not matching.warps:
        return True
    # A repair does not steer, since a stretch that is pinned at both ends has no drift to correct.
    return not matching.quick and not costs.avoids_rows and clips_can_steer(costs)


def _next_gains(
    costs: Costs, gains: Gains | None, beam: Beam, since: Beam, stop: int, is_check_due: bool
) -> Gains | None:
    """Return the gains to go on with, judging by the cheapest plan since an earlier beam. None is no steering."""
    warps = costs.matching.warps
    is_last_resort = gains is None or (gains == _FIRM_STEERING and not warps)
    if costs.matching.reactive or is_last_resort:
        return gains
    if_lost = _FIRM_STEERING if gains == _GENTLE_STEERING else None
    if _sideways_drift(costs, beam, int(beam.totals.argmin())) > _LOST_DRIFT:
        return if_lost
    if not is_check_due:
        return gains

    steps = beam.backtrack(since)
    if np.mean([_sideways_drift(costs, each, index) for each, index in steps]) > _LOST_MEAN_DRIFT:
        return if_lost
    rows = np.array([each.played[index] for each, index in steps])
    frames = since.frame + costs.step * np.arange(len(rows) - 1)
    jumps = costs.pose_jumps(frames, rows[:-1] + costs.step, rows[1:])
    judged_frames = max(beam.frame - since.frame, min(2 * _CHECK_INTERVAL, stop - since.frame), _SHORTEST_JUDGED)
    is_jerky = jumps.sum() * RATE > _MOST_POSE_JUMP_RATE * judged_frames or jumps.max(initial=0) > _MOST_POSE_JUMP
    return None if warps and is_jerky else gains


def _sideways_drift(costs: Costs, beam: Beam, index: int) -> float:
    """Return how far a candidate is to the side, in m, weighted by how much that matters there."""
    return abs(beam.roots.drift[index].imag) * costs.steering_weight[beam.frame - costs.step]


def _join_jumps(costs: Costs, rows: Array, start: int, stop: int) -> tuple[float, float]:
    """Return the greatest pose jumps near the start and near the stop of a stretch; zero at either end of the walk."""
    frames = np.arange(start or costs.step, stop + 1, costs.step)
    sources, targets = rows[frames - 1] + 1, rows[frames]
    jumps = costs.pose_jumps(frames, sources, targets)
    jumps += FORBIDDEN_TRANSITION_COST * ((sources != targets) & ~costs.allows_transition[targets])
    at_start = jumps[:_JOIN_STEPS].max(initial=0) if start > 0 else 0.0
    at_stop = jumps[-_JOIN_STEPS:].max(initial=0) if stop < len(rows) - 1 else 0.0
    return at_start, at_stop
