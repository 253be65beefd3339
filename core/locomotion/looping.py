"""Everything in which a loop differs from a walk with two ends.

A loop is worked out as three identical laps, of which the middle one is keyed. So filters, the warp and the footstep
planner see the same motion on both sides of the seam, and need no cyclic versions.
"""

from collections.abc import Generator
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..clips.segments import ROOT_SMOOTHING
from ..errors import Refusal
from ..matching import search
from ..matching.costs import Costs
from ..math import vectors as vec
from ..math.filters import RATE, blur
from ..math.resampling import blurred_through_ends
from ..math.vectors import Array
from ..rig.skeleton import Motion

_LAPS = 3
_CLOSING_GAP = 0.05  # m; a path whose ends are nearer than this is closed
_SEAM_MARGIN = 0.6  # s posed beyond each end of a lap, which is more than the leg solver's filters reach

Search = Generator[int, None, Array]  # yields the frames that it has reached, and returns a row for each frame


class Topology:
    """A walk from a start to an end."""

    has_ends = True
    laps = 1
    margin = 0.0  # s that are posed beyond the keyed frames

    def smoothed_path(self, points: Array, sigma: float) -> Array:
        """Return evenly spaced points, blurred."""
        return blurred_through_ends(points, sigma)

    def unrolled_path(self, points: Array) -> Array:
        return points

    def unrolled_track(self, values: Array, gain: float | None = None) -> Array:
        """Return one lap's values over all laps. They grow by `gain` in each; by default, as they do in this one."""
        return values

    def keyed_span(self, length: float) -> tuple[float, float]:
        """Return the distances along the unrolled path between which the keyed lap lies."""
        return 0.0, length

    def keyed_frames(self, frame_count: int) -> tuple[int, int]:
        """Return the first and the last frame of the keyed lap, among those of all laps."""
        return 0, frame_count - 1

    def wrapped(self, value: Any, period: float) -> Any:
        """Return a time or a distance on any lap as one on the keyed lap."""
        return value

    def exact_until(self, limit: float) -> float:
        """Return up to where timing is exact. Rounding to whole frames is spread over the rest."""
        return limit

    def smoothed_distance(self, distance: Array, span: tuple[float, float]) -> Array:
        """Smooth the distance along the path as clips' root motion is smoothed."""
        # A plain blur would flatten both ends of a walk that enters or leaves in stride.
        return np.clip(blurred_through_ends(distance, ROOT_SMOOTHING / 2 * RATE), *span)

    def search_all(self, costs: Costs) -> Search:
        return (yield from search.find_rows(costs))

    def search_again(self, costs: Costs, rows: Array, stretches: list[tuple[int, int]]) -> Search:
        """Return the rows with some stretches of the keyed lap searched again."""
        for start, stop in stretches:
            rows = yield from search.replan_stretch(costs, rows, start, stop)
        return rows

    def crosses_seam(self, frame_count: int, start: int, stop: int) -> bool:
        return False

    def keyed_motion(self, motion: Motion, keyed: Array) -> Motion:
        """Return the frames of a posed motion that are to be keyed."""
        return motion


class Loop(Topology):
    """One lap of a closed path, which repeats without a seam."""

    has_ends = False
    laps = _LAPS
    margin = _SEAM_MARGIN

    def smoothed_path(self, points: Array, sigma: float) -> Array:
        if vec.length(points[-1] - points[0]) > _CLOSING_GAP:
            raise Refusal("only a closed path can loop")
        smooth = gaussian_filter1d(points[:-1], sigma, axis=0, mode="wrap")
        return np.r_[smooth, smooth[:1]]

    def unrolled_path(self, points: Array) -> Array:
        return np.r_[points[:-1], points[:-1], points]

    def unrolled_track(self, values: Array, gain: float | None = None) -> Array:
        per_lap = values[-1] - values[0] if gain is None else gain
        return np.r_[values[:-1] - per_lap, values[:-1], values + per_lap]

    def keyed_span(self, length: float) -> tuple[float, float]:
        return length, 2 * length

    def keyed_frames(self, frame_count: int) -> tuple[int, int]:
        lap = (frame_count - 1) // _LAPS
        return lap, 2 * lap

    def wrapped(self, value: Any, period: float) -> Any:
        return value % period

    def exact_until(self, limit: float) -> float:
        return 0.0  # a change of pace before the seam would show on every lap

    def smoothed_distance(self, distance: Array, span: tuple[float, float]) -> Array:
        return blur(distance, ROOT_SMOOTHING / 2)

    def search_all(self, costs: Costs) -> Search:
        first, last = self.keyed_frames(len(costs.query.roots))
        # Run in for a lap to find a good row to begin on, then make the next lap end there.
        run_in = yield from search.find_rows(costs, 0, last)
        seam_row = int(run_in[first])
        rows = yield from search.find_rows(costs, first, last, seam_row, seam_row)
        return _repeated(rows[:-1])

    def search_again(self, costs: Costs, rows: Array, stretches: list[tuple[int, int]]) -> Search:
        first, last = self.keyed_frames(len(rows))
        for start, stop in stretches:
            # A second try would widen the stretch, perhaps past the seam.
            rows = yield from search.replan_stretch(costs, rows, start, stop, tries=1)
        return _repeated(rows[first:last])

    def crosses_seam(self, frame_count: int, start: int, stop: int) -> bool:
        first, last = self.keyed_frames(frame_count)
        return start <= first or stop >= last

    def keyed_motion(self, motion: Motion, keyed: Array) -> Motion:
        return motion.pick(np.r_[keyed[:-1], keyed[0]])


def _repeated(lap: Array) -> Array:
    return np.r_[np.tile(lap, _LAPS), lap[0]]
