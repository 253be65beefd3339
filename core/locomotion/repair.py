"""Searches again wherever a posed walk has a fault, relying more on synthesized clips each time, and keeps the best."""

from collections.abc import Generator
from dataclasses import dataclass, replace
from math import ceil
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from ..matching import search
from ..matching.costs import Avoided, Costs
from ..matching.plan import Plan
from ..math.filters import RATE
from ..math.runs import runs
from ..math.vectors import Array
from .inspection import Fault, Flaw, inspect
from .looping import Search
from .missing_clips import Cue, cues
from .trajectory import Trajectory
from .walk import Walk, animate


class _Try(NamedTuple):
    margin: float  # s either side of a fault that must change
    synthesized_only: bool  # whether only synthesized clips may play there


_TRIES = (_Try(0.3, False), _Try(0.6, True), _Try(1.2, True), _Try(0.6, True), _Try(2.5, True))
_LEEWAY = 1.0  # s beyond the margins, in which to find a transition out of the plan and back
# These two costs are well below that of leaving a tagged style, so a repair stays in style.
_AT_FAULT_COST = 10.0  # of the rows that played at a fault; half of that for synthesized ones, if nothing else may play
_CAPTURED_COST = 15.0  # of the user's own clips, where only synthesized ones may play
_BROKEN_FACTOR = 12.0  # on both, for a broken stretch, so that no bias on a clip can keep it
_SETTLING = 0.35  # s by which the steps of a small move may outlast it
_FLAW_WEIGHTS = {Flaw.SNAPS: 0.1, Flaw.CROSSES: 0.3}  # a frame of these shows less than one of the other flaws
_BROKEN_BADNESS = 1e6  # outweighs any number of lesser faults


@dataclass(frozen=True, eq=False)
class Attempt:
    walk: Walk
    faults: list[Fault]

    @property
    def is_broken(self) -> bool:
        return any(fault.is_broken for fault in self.faults)

    @property
    def badness(self) -> float:
        return sum(
            (1 + fault.excess) * _FLAW_WEIGHTS.get(fault.flaw, 1) + _BROKEN_BADNESS * fault.is_broken
            for fault in self.faults
        )


def attempt(trajectory: Trajectory, plan: Plan) -> Attempt:
    """Pose a plan and inspect the result. With the warp off, the artist has asked to see the clips as they are."""
    walk = animate(trajectory, plan)
    return Attempt(walk, inspect(walk) if trajectory.request.matching.warps else [])


def repaired(trajectory: Trajectory, plan: Plan, is_new: Array) -> Generator[int, None, Attempt]:
    """Return the best attempt. Frames that are not `is_new` are approved, and change only if they are broken."""
    costs = plan.costs
    if costs.matching.reactive:  # it is meant to show what a game's greedy search gives
        is_new = np.zeros_like(is_new)
    best = latest = attempt(trajectory, plan)
    for each in _TRIES:
        faults = [fault for fault in latest.faults if fault.is_broken or is_new[fault.start : fault.stop].any()]
        if not faults:
            break
        played = latest.walk.plan.rows
        avoided = [_avoided(costs, played, fault, each, is_new) for fault in faults if fault.flaw is not Flaw.DRAGS]
        costs = costs.avoiding(avoided)
        rows = yield from _searched_again(trajectory, costs, played, avoided)
        for cue in _missed_cues(trajectory, faults):
            rows = yield from _with_cue(costs, rows, cue)
        if not np.array_equal(rows, played):
            latest = attempt(trajectory, replace(plan, rows=rows))
            best = min(best, latest, key=lambda tried: tried.badness)
    return best


def whole_steps(trajectory: Trajectory, start: int, stop: int) -> tuple[int, int]:
    """Return a stretch widened to whole search steps, and cut to the keyed frames."""
    step, (first, last) = trajectory.request.matching.step, trajectory.keyed_frames
    return max(start // step * step, first), min(ceil(stop / step) * step, last)


def _avoided(costs: Costs, rows: Array, fault: Fault, each: _Try, is_new: Array) -> Avoided:
    """Return the stretch to search again for a fault, with the extra cost that steers the search away from it."""
    database, margin = costs.database, round(each.margin * RATE)
    start, stop = max(fault.start - margin, 0), fault.stop + margin
    played = rows[max(fault.start - costs.step, 0) : fault.stop + costs.step]
    clip = database.clip[rows[(fault.start + fault.stop) // 2]]
    # A fault in one lap of a cycle is in all of them. A jolt, though, comes from a transition.
    is_cycle = database.indexed[clip].loops
    recurs = is_cycle and fault.flaw is not Flaw.JOLTS
    if recurs:
        first, last = _run_at(database.clip[rows] == clip, fault)
        start, stop = min(start, first), max(stop, last)
    if not fault.is_broken:
        first, last = _run_at(is_new, fault)
        start, stop = max(start, first), min(stop, last)

    def row_costs() -> Array:
        at_fault = recurs & (database.clip == clip)
        at_fault[played] = True
        cost = _AT_FAULT_COST * maximum_filter1d(at_fault, 2 * costs.step + 1)
        if each.synthesized_only:
            cost = np.where(database.is_synthesized, cost / 2, _CAPTURED_COST)
        return cost * (_BROKEN_FACTOR if fault.is_broken else 1)

    return Avoided(start, stop, row_costs)


def _run_at(mask: Array, fault: Fault) -> list[int]:
    """Return the first run of true frames that ends after a fault begins."""
    return next(span for span in runs(mask).tolist() if span[1] > fault.start)


def _searched_again(trajectory: Trajectory, costs: Costs, rows: Array, avoided: list[Avoided]) -> Search:
    topology, (first, last) = trajectory.topology, trajectory.keyed_frames
    if any(topology.crosses_seam(len(rows), each.start, each.stop) for each in avoided):
        return (yield from topology.search_all(costs))
    again, leeway = np.zeros(len(rows), bool), round(_LEEWAY * RATE)
    for each in avoided:
        again[max(each.start - leeway, first) : min(each.stop + leeway, last)] = True
    stretches = [whole_steps(trajectory, start, stop) for start, stop in runs(again).tolist()]
    return (yield from topology.search_again(costs, rows, stretches))


def _missed_cues(trajectory: Trajectory, faults: list[Fault]) -> list[Cue]:
    """Return the small moves for which the search did not find the clip that was synthesized for them."""
    drags = [fault for fault in faults if fault.flaw is Flaw.DRAGS]
    if not drags or not trajectory.topology.has_ends:
        return []
    return [cue for cue in cues(trajectory) if any(drag.start < cue.stop and drag.stop > cue.start for drag in drags)]


def _with_cue(costs: Costs, rows: Array, cue: Cue) -> Search:
    """Return the rows with a cue's clip centred on its move, and with transitions into it and out."""
    database, step, end = costs.database, costs.step, len(rows) - 1
    keys = [clip.key for clip in database.clips]
    if cue.recipe.key not in keys:
        return rows
    clip_rows = np.flatnonzero(database.clip == keys.index(cue.recipe.key))
    margin, leeway = round(_SETTLING * RATE), round(_LEEWAY * RATE / step) * step
    start = max((cue.start - margin) // step * step, 0)
    stop = min((cue.stop + margin) // step * step + step, end)
    first = (len(clip_rows) - cue.start - cue.stop) // 2 + start
    if first < 0 or first + stop - start + step >= len(clip_rows):
        return rows
    count = stop - start + 1 if stop == end else stop - start
    rows = rows.copy()
    rows[start : start + count] = clip_rows[first : first + count]
    if start:
        rows = yield from search.replan_stretch(costs, rows, max(start - leeway, 0), start, tries=1)
    if stop < end:
        rows = yield from search.replan_stretch(costs, rows, stop, min(stop + leeway, end), tries=1)
    return rows
