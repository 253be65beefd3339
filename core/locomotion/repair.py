"""Searches again wherever a performed walk has a fault, leaning more on made clips each time, and keeps the best."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import maximum_filter1d

from ..matching import search
from ..matching.costs import Avoided, Costs
from ..matching.gaits import runner_up
from ..math.filters import RATE
from ..math.runs import runs
from ..math.vectors import Array
from ..synthesis.clips import with_synthesized_clips
from .inspection import Fault, Flaw, inspect
from .missing_clips import Cue, cues, recipes_for
from .walker import Walk

# For each try: seconds either side of a fault that must change, and whether only made clips may play there.
_TRIES = ((0.3, False), (0.6, True), (1.2, True), (0.6, True), (2.5, True))
_LEEWAY = 1.0  # s beyond those, in which to find a way out of the plan and back
# Both are well below what a tag asks with, so a repair stays in style.
_AT_FAULT, _NOT_MADE = 10.0, 15.0
_AT_ANY_PRICE = 12.0  # times those, for a broken stretch, which no bias on a clip may hold
_SETTLING = 0.35  # s by which the steps of a small move may outlast it
_SLIGHT = {Flaw.SNAPS: 0.1, Flaw.CROSSES: 0.3}  # a frame of these shows less than the other flaws
_BROKEN = 1e6  # outweighs any blemishes
_POOR = 0.6  # badness for each second of a walk at which a second search is worth its time
Perform = Callable[[Costs, Array], Walk]


@dataclass(frozen=True, eq=False)
class Attempt:
    costs: Costs  # without what the repairs avoided
    rows: Array
    walk: Walk
    faults: list[Fault]

    @property
    def is_broken(self) -> bool:
        return any(fault.is_broken for fault in self.faults)

    @property
    def badness(self) -> float:
        return sum((1 + fault.excess) * _SLIGHT.get(fault.flaw, 1) + _BROKEN * fault.is_broken for fault in self.faults)


def attempt(costs: Costs, rows: Array, perform: Perform) -> Attempt:
    """With the warp off, the artist has asked to see the clips as they are."""
    walk = perform(costs, rows)
    return Attempt(
        costs, rows, walk, inspect(costs.database, costs.trajectory, rows, walk) if costs.matching.warps else []
    )


def repaired(costs: Costs, rows: Array, perform: Perform, is_new: Array | None = None) -> Generator[int, None, Attempt]:
    """`is_new` marks the frames that were just searched. The rest are approved, and change only if broken."""
    is_new = np.full(len(rows), not costs.matching.reactive) & (True if is_new is None else is_new)
    best = last = attempt(costs, rows, perform)
    for margin, made_only in _TRIES:
        faults = [fault for fault in last.faults if fault.is_broken or is_new[fault.start : fault.stop].any()]
        if not faults:
            break
        drags = [fault for fault in faults if fault.flaw is Flaw.DRAGS]
        avoided = [
            _avoided(costs, last.rows, fault, round(margin * RATE), made_only, is_new)
            for fault in faults
            if fault.flaw is not Flaw.DRAGS
        ]
        costs = costs.avoiding(avoided)
        rows = yield from _searched_again(costs, last.rows, avoided)
        for cue in cues(costs.trajectory) if drags and not costs.trajectory.lap else ():
            if any(fault.start < cue.stop and fault.stop > cue.start for fault in drags):
                rows = yield from _cued(costs, rows, cue)
        if not np.array_equal(rows, last.rows):
            last = attempt(best.costs, rows, perform)
            best = min(best, last, key=lambda tried: tried.badness)
    return best


def afresh(costs: Costs, perform: Perform) -> Generator[int, None, Attempt]:
    """Search the whole route and repair it. If that is not enough, make the missing clips from another stride."""
    best = yield from repaired(costs, (yield from search.plan_route(costs)), perform)
    if best.badness > _POOR * max(costs.trajectory.duration, 10) and not costs.matching.reactive:
        own, trajectory = costs.database.own, costs.trajectory
        trajectory = replace(trajectory, gaits=[runner_up(own, gait, best.is_broken) for gait in trajectory.gaits])
        if trajectory.gaits != costs.trajectory.gaits:
            others = Costs(with_synthesized_clips(own, recipes_for(trajectory)), trajectory, costs.matching)
            other = yield from repaired(others, (yield from search.plan_route(others)), perform)
            best = other if other.badness < best.badness / 2 else best
    return best


def _avoided(costs: Costs, rows: Array, fault: Fault, margin: int, made_only: bool, is_new: Array) -> Avoided:
    database, start, stop = costs.database, max(fault.start - margin, 0), fault.stop + margin
    played = rows[max(fault.start - costs.step, 0) : fault.stop + costs.step]
    clip = database.clip[rows[(fault.start + fault.stop) // 2]]
    # What is wrong with one lap of a cycle is wrong with all of them.
    recurs = database.indexed[clip].period < database.indexed[clip].motion.frames and fault.flaw is not Flaw.JOLTS
    if recurs:
        first, last = _run_at(database.clip[rows] == clip, fault)
        start, stop = min(start, first), max(stop, last)
    if not fault.is_broken:
        first, last = _run_at(is_new, fault)
        start, stop = max(start, first), min(stop, last)

    def row_costs() -> Array:
        at_fault = recurs & (database.clip == clip)
        at_fault[played] = True
        cost = _AT_FAULT * maximum_filter1d(at_fault, 2 * costs.step + 1)
        cost = np.where(database.is_synthesized, cost / 2, _NOT_MADE) if made_only else cost
        return cost * (_AT_ANY_PRICE if fault.is_broken else 1)

    return Avoided(start, stop, row_costs)


def _run_at(frames: Array, fault: Fault) -> list[int]:
    return next(span for span in runs(frames).tolist() if span[1] > fault.start)


def _cued(costs: Costs, rows: Array, cue: Cue) -> Generator[int, None, Array]:
    """Return the rows with a move's own clip laid in, and a way found into it and out."""
    database, step, end = costs.database, costs.step, len(rows) - 1
    clips = [clip.key for clip in database.clips]
    if cue.recipe.key not in clips:
        return rows
    own = np.flatnonzero(database.clip == clips.index(cue.recipe.key))
    margin, leeway = round(_SETTLING * RATE), round(_LEEWAY * RATE / step) * step
    start, stop = max((cue.start - margin) // step * step, 0), min((cue.stop + margin) // step * step + step, end)
    first = (len(own) - cue.start - cue.stop) // 2 + start
    if first < 0 or first + stop - start + step >= len(own):
        return rows
    rows = rows.copy()
    rows[start : stop + step * (stop == end)] = own[first : first + stop - start + (stop == end)]
    if start:
        rows = yield from search.plan_again(costs, rows, max(start - leeway, 0), start, tries=1)
    if stop < end:
        rows = yield from search.plan_again(costs, rows, stop, min(stop + leeway, end), tries=1)
    return rows


def _searched_again(costs: Costs, rows: Array, spans: list[Avoided]) -> Generator[int, None, Array]:
    lap, step, leeway = costs.trajectory.lap, costs.step, round(_LEEWAY * RATE)
    low, high = (lap, 2 * lap) if lap else (0, len(rows) - 1)
    if lap and any(start <= low or stop >= high for start, stop, _ in spans):
        return (yield from search.plan_route(costs))  # a stretch cannot reach across the seam
    again = np.zeros(len(rows), bool)
    for start, stop, _ in spans:
        again[max(start - leeway, low) : min(stop + leeway, high)] = True
    for start, stop in runs(again).tolist():
        rows = yield from search.plan_again(costs, rows, start // step * step, min(-(-stop // step) * step, high))
    return search.as_laps(rows[low:high]) if lap else rows
