"""Finds, before a walk is keyed, the stretches that an animator would send back."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from math import inf
from typing import NamedTuple

import numpy as np

from ..math.runs import runs
from ..math.vectors import Array
from .measures import Measures
from .walk import Walk


class Flaw(Enum):
    """Each value says, for a refusal, what the walk would do."""

    FLOATS = "have no foot on the ground"
    SINKS = "sink into a lunge"
    GLIDES = "cover more ground than its steps do"
    SKIMS = "barely touch the ground"
    LEANS = "move on without its feet"
    SPLITS = "do the splits"
    MARCHES = "march on the spot"
    SLIDES = "slide its feet"
    JOLTS = "jolt"
    SNAPS = "snap a knee straight"
    CROSSES = "pass one leg through the other"
    DRAGS = "turn or move without stepping"
    STIFF = "hold its arms stiff"


class _Check(NamedTuple):
    """Limits are for walking, then for running, in the measure's own unit."""

    measure: Callable[[Measures], Array]
    shows: tuple[float, float]  # above this, the stretch is searched again
    breaks: tuple[float, float] = (inf, inf)  # above this, the walk is refused
    level_only: bool = False  # whether it is excused on stairs and slopes, short of breaking
    grows_in_sprint: bool = False


_CHECKS = {
    Flaw.FLOATS: _Check(Measures.floating, (0.012, 0.27), (0.2, 0.6), level_only=True),
    Flaw.SINKS: _Check(Measures.sinking, (0.058, 0.085), (0.25, 0.3), level_only=True, grows_in_sprint=True),
    Flaw.GLIDES: _Check(Measures.gliding, (2.2, 3.6), (3.5, 8.0), grows_in_sprint=True),
    Flaw.SKIMS: _Check(Measures.skimming, (inf, 3.5)),
    Flaw.LEANS: _Check(Measures.leaning, (0.35, 0.5), (0.7, 1.0)),
    Flaw.SPLITS: _Check(Measures.splitting, (1.0, 1.1), (1.5, 1.5)),
    Flaw.MARCHES: _Check(Measures.marching, (0.9, 0.9), (2.5, 2.5)),
    Flaw.SLIDES: _Check(Measures.sliding, (0.025, 0.05), level_only=True),
    Flaw.JOLTS: _Check(Measures.jolts, (72.0, 145.0), grows_in_sprint=True),
    Flaw.SNAPS: _Check(Measures.snapping, (0.28, 0.28), grows_in_sprint=True),
    Flaw.CROSSES: _Check(Measures.crossing, (1.0, 1.0)),
    Flaw.DRAGS: _Check(Measures.dragging, (1.0, 1.0)),
    Flaw.STIFF: _Check(Measures.stiffness, (1.0, 1.0)),
}
_SPRINT_EXPONENT = 1.5  # limits grow with this power of the speed, beyond the profile's sprint speed
_EXTRA_DIP = 0.01  # m by which the hips may dip further than in the gait's own stride
_NOT_A_NUMBER = 1e9  # a measure that fails counts as broken


@dataclass(frozen=True)
class Fault:
    flaw: Flaw
    start: int  # frames of the trajectory
    stop: int
    excess: float  # over the limit, as shares of it, summed over the frames
    is_broken: bool


def inspect(walk: Walk) -> list[Fault]:
    measures, faults = Measures(walk), []
    for flaw, check in _CHECKS.items():
        shows, breaks = _limits(measures, flaw, check)
        is_judged = ~measures.performing | (flaw is Flaw.SPLITS)
        values = np.nan_to_num(check.measure(measures) * is_judged, nan=_NOT_A_NUMBER)
        for start, stop in runs(values > shows).tolist():
            part = slice(start, stop)
            excess = float((values[part] / shows[part] - 1).sum())
            is_broken = bool((values[part] > breaks[part]).any())
            faults.append(
                Fault(flaw, int(measures.frames[start]), int(measures.frames[stop - 1]) + 1, excess, is_broken)
            )
    return faults


def _limits(measures: Measures, flaw: Flaw, check: _Check) -> tuple[Array, Array]:
    """Return, for each sample, the values above which a flaw shows and breaks the walk."""
    shows, breaks = np.array([check.shows, check.breaks])[:, measures.running.astype(int)]
    if check.level_only:
        shows = np.where(measures.level, shows, breaks)
    if check.grows_in_sprint:
        shows = shows * np.maximum(measures.cruise / measures.body.gait.sprint_speed, 1) ** _SPRINT_EXPONENT
    if flaw is Flaw.SINKS:
        shows = np.maximum(shows, measures.of_gait("hip_dip") + _EXTRA_DIP)
    return np.minimum(shows, breaks), breaks
