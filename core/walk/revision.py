"""Fits an earlier plan to a changed route, by searching again only where the route asks for something new."""

import zlib
from collections.abc import Generator
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d

from ..quaternions import Array
from . import planner
from .costs import Costs
from .signals import RATE, planar, runs, without_short_runs

_AHEAD = int(0.8 * RATE)
_MARGIN = 1.0  # s either side of a change in which to find a way out of the old plan and back
_SHORTEST_KEPT = 2.0  # s; less between two changes is not worth the cuts into and out of it
# For each number of a course, what the warp makes up unseen: cm ahead and aside, centiradians,
# percent of the gait's speed, and no change in which clips are wanted.
_UNNOTICED = np.array([10, 7, 12, 6, 0.5])


def course_of(costs: Costs) -> Array:
    """Return what each step asks for, in whole numbers that do not depend on where the path lies or how it turned."""
    roots = costs.route.roots
    now = np.arange(0, len(roots), costs.step)
    soon = np.minimum(now + _AHEAD, len(roots) - 1)
    way = (planar(roots[soon]) - planar(roots[now])) * np.exp(-1j * roots[now, 2])
    # A runner covers more ground in that time, and can be further out.
    way /= np.maximum(costs.route.gait[now] / 1.3, 1)
    style = [zlib.crc32(penalties) % 997 for penalties in costs.route.penalties[now]]
    return (
        np.c_[100 * np.c_[way.real, way.imag, roots[soon, 2] - roots[now, 2], np.log(costs.route.gait[now])], style]
        .round()
        .astype(int)
    )


@dataclass(frozen=True, eq=False)
class Revision:
    rows: Array  # of the earlier plan, moved to where they now belong
    course: Array  # that each step is planned for; keeping the old one stops small edits from adding up
    stretches: Array  # the first and last frame of each that is to be searched

    @staticmethod
    def of(costs: Costs, rows: Array, old: Array) -> "Revision | None":
        """Return None if so much has changed, or so little can be left to a warp, that all should be searched."""
        new, step = course_of(costs), costs.step
        if not costs.matching.warps or costs.matching.reactive or costs.route.lap:
            same = new.shape == old.shape and np.abs(new - old).max() <= 1
            return Revision(rows, old, np.zeros((0, 2), int)) if same else None
        sources, changed = _aligned(old, new)
        changed = maximum_filter1d(changed, 2 * round(_MARGIN * RATE / step) + 1).astype(bool)
        changed = ~without_short_runs(~changed, round(_SHORTEST_KEPT * RATE / step))
        if changed.mean() > 0.5:
            return None
        frames = (sources[:, None] * step + np.arange(step)).ravel()[: len(costs.route.roots)]
        stretches = np.minimum(runs(changed), len(new) - 1) * step
        return Revision(rows.take(frames, mode="clip"), np.where(changed[:, None], new, old[sources]), stretches)

    def searched(self, costs: Costs) -> Generator[int, None, Array]:
        rows = self.rows
        for start, stop in self.stretches.tolist():
            rows = yield from planner.plan_again(costs, rows, start, stop)
        return rows


def _aligned(old: Array, new: Array) -> tuple[Array, Array]:
    """Return the old step for each new one, and whether it will not do.

    Steps up to some point keep their place from the start, and those after it their place from the end.
    """
    shared, gained = min(len(old), len(new)), len(new) - len(old)
    head, tail = (
        np.minimum(np.abs(new[part] - old[part]) / _UNNOTICED, 2).max(axis=1)
        for part in (slice(shared), slice(-shared, None))
    )
    split = int(np.cumsum(np.r_[0, head - tail][:-1]).argmin())
    steps = np.arange(len(new))
    sources = np.where(steps < split, steps, np.maximum(steps - gained, split))
    changed = (np.abs(new - old[sources]) > _UNNOTICED).any(axis=1)
    changed[split : split + max(gained, 0) + 1] |= bool(gained)
    return sources, changed
