"""Finds, before a walk is keyed, the stretches that an animator would send back."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from ..matching.database import Database
from ..math.runs import runs
from ..math.vectors import Array
from .measures import SPRINT, Measures
from .trajectory import Trajectory
from .walker import Walk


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


# Where a flaw begins to show, walking and running; and where the walk is broken, likewise.
_LIMITS = {
    Flaw.FLOATS: ((0.012, 0.27), (0.2, 0.6)),  # m under the lower sole
    Flaw.SINKS: ((0.058, 0.085), (0.25, 0.3)),  # m of the hips below their usual height
    Flaw.GLIDES: ((2.2, 3.6), (3.5, 8.0)),  # m from a foot's lifting to its landing
    Flaw.SKIMS: ((np.inf, 3.5), (np.inf, np.inf)),  # m between footfalls that last long enough to be seen
    Flaw.LEANS: ((0.35, 0.5), (0.7, 1.0)),  # m that the body goes with both feet planted
    Flaw.SPLITS: ((1.0, 1.1), (1.5, 1.5)),  # m between planted ankles
    Flaw.MARCHES: ((0.9, 0.9), (2.5, 2.5)),  # s into a stand at which a foot is still in the air
    Flaw.SLIDES: ((0.025, 0.05), (np.inf, np.inf)),  # m/s of the stillest point on the ground, over two seconds
    Flaw.JOLTS: ((72.0, 145.0), (np.inf, np.inf)),  # m/s² of the hips, ankles and hands
    Flaw.SNAPS: ((0.28, 0.28), (np.inf, np.inf)),  # rad by which a straight knee's bending changes in a frame
    Flaw.CROSSES: ((1.0, 1.0), (np.inf, np.inf)),  # a shin's width, over the gap between their middles
    Flaw.DRAGS: ((1.0, 1.0), (np.inf, np.inf)),  # what the clips leave out of a small move, over what they may
    Flaw.STIFF: ((1.0, 1.0), (np.inf, np.inf)),  # the least swing that shows, over the hands' own
}
_OWN_DIP = 0.015  # m by which the hips may dip further than in the gait's own stride


@dataclass(frozen=True)
class Fault:
    flaw: Flaw
    start: int  # frames of the route
    stop: int
    excess: float  # shares of the limit, summed over its frames
    is_broken: bool


def inspect(database: Database, trajectory: Trajectory, rows: Array, walk: Walk) -> list[Fault]:
    seen, faults = Measures(database, trajectory, rows, walk), []
    measures = {
        Flaw.FLOATS: seen.floating,
        Flaw.SINKS: seen.sinking,
        Flaw.GLIDES: seen.gliding,
        Flaw.SKIMS: seen.skimming,
        Flaw.LEANS: seen.leaning,
        Flaw.SPLITS: seen.splitting,
        Flaw.MARCHES: seen.marching,
        Flaw.SLIDES: seen.sliding,
        Flaw.JOLTS: seen.jolts,
        Flaw.SNAPS: seen.snapping,
        Flaw.CROSSES: seen.crossing,
        Flaw.DRAGS: seen.dragging,
        Flaw.STIFF: seen.stiffness,
    }
    for flaw, measure in measures.items():
        shows, breaks = np.array(_LIMITS[flaw])[:, seen.running.astype(int)]
        if flaw in (Flaw.FLOATS, Flaw.SINKS, Flaw.SLIDES):
            shows = np.where(seen.level, shows, breaks)
        if flaw in (Flaw.GLIDES, Flaw.JOLTS, Flaw.SINKS, Flaw.SNAPS):
            shows = shows * np.maximum(trajectory.cruise[seen.frames] / SPRINT, 1) ** 1.5
        if flaw is Flaw.SINKS:
            shows = np.maximum(shows, seen.of_gait("dip") + _OWN_DIP)
        shows = np.minimum(shows, breaks)
        values = np.nan_to_num(measure() * (~seen.performing | (flaw is Flaw.SPLITS)), nan=1e9)
        for start, stop in runs(values > shows).tolist():
            part = slice(start, stop)
            excess, is_broken = float((values[part] / shows[part] - 1).sum()), bool((values > breaks)[part].any())
            faults.append(Fault(flaw, int(seen.frames[start]), int(seen.frames[stop - 1]) + 1, excess, is_broken))
    return faults
