"""Fits an earlier plan to a changed route, by searching again only where the route asks for something new."""

import zlib
from collections.abc import Generator
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d

from ..math.filters import RATE
from ..math.runs import runs, without_short_runs
from ..math.vectors import Array, to_complex
from . import search
from .costs import Costs
from .styles import TAG_NOT_ASKED_FOR

_AHEAD = int(0.8 * RATE)
_MARGIN = 1.0  # s either side of a change in which to find a way out of the old plan and back
_SHORTEST_KEPT = 2.0  # s; less between two changes is not worth the cuts into and out of it
# A course's columns: how to move, a checksum of the clips that are wanted, and x and y.
_MOVE, _STYLE, _PLACE = slice(4), 4, slice(5, 7)
# What the warp makes up unseen: cm ahead and aside, centiradians, and percent of the gait's speed.
_UNNOTICED = np.array([10, 7, 12, 6])
_ELSEWHERE = 50  # cm


def course_of(costs: Costs) -> Array:
    """Return what each step asks for, which does not depend on where the path lies, and then where it does lie."""
    roots = costs.query.roots
    now = np.arange(0, len(roots), costs.step)
    soon = np.minimum(now + _AHEAD, len(roots) - 1)
    way = (to_complex(roots[soon]) - to_complex(roots[now])) * np.exp(-1j * roots[now, 2])
    # A runner covers more ground in that time, and can be further out.
    way /= np.maximum(costs.query.clip_speed[now] / 1.3, 1)
    move = np.c_[way.real, way.imag, roots[soon, 2] - roots[now, 2], np.log(costs.query.clip_speed[now])]
    style = [zlib.crc32(penalties) % 997 for penalties in costs.query.penalties[now]]
    places = costs.query.positions[now]
    return np.c_[100 * move, style, 100 * places].round().astype(int)


@dataclass(frozen=True, eq=False)
class Revision:
    rows: Array  # of the earlier plan, moved to where they now belong
    course: Array  # that each step is planned for; keeping the old one stops small edits from adding up
    stretches: Array  # the first and last frame of each that is to be searched

    @staticmethod
    def of(costs: Costs, rows: Array, old: Array, is_recast: bool, in_part: bool) -> "Revision | None":
        """Return None if so much has changed, or so little can be left to a warp, that all should be searched.

        Once the clips or their tags are recast, styles do not compare, and a step stands if its clip is still wanted.
        Unless the plan may be searched `in_part`, it is kept whole or not at all.
        """
        new, step = course_of(costs), costs.step
        old = old.copy()
        styles = new[:, _STYLE].copy()
        if is_recast:
            old[:, _STYLE] = new[:, _STYLE] = 0
        if not costs.matching.warps or costs.matching.reactive or not in_part:
            if len(new) != len(old) or _changed(old, new, np.arange(len(old)), 1).any():
                return None
            old[:, _STYLE] = styles
            is_unwanted = is_recast and _unwanted(costs, rows[::step]).any()
            return None if is_unwanted else Revision(rows, old, np.zeros((0, 2), int))
        sources, seam = _aligned(old, new)
        changed = _changed(old, new, sources, _UNNOTICED)
        if is_recast:
            changed |= _unwanted(costs, rows.take(sources * step, mode="clip"))
        changed[seam] = True
        changed = maximum_filter1d(changed, 2 * round(_MARGIN * RATE / step) + 1).astype(bool)
        changed = ~without_short_runs(~changed, round(_SHORTEST_KEPT * RATE / step))
        if changed.mean() > 0.5:
            return None
        frames = (sources[:, None] * step + np.arange(step)).ravel()[: len(costs.query.roots)]
        stretches = np.minimum(runs(changed), len(new) - 1) * step
        new[~changed, : _PLACE.start] = old[sources[~changed], : _PLACE.start]
        if is_recast:
            new[:, _STYLE] = styles
        return Revision(rows.take(frames, mode="clip"), new, stretches)

    def searched(self, costs: Costs) -> Generator[int, None, Array]:
        rows = self.rows
        for start, stop in self.stretches.tolist():
            rows = yield from search.plan_again(costs, rows, start, stop)
        return rows


def _unwanted(costs: Costs, rows: Array) -> Array:
    """Return the steps whose rows, one for each, are of a clip that the route does not ask for there."""
    penalties, clips = (
        costs.query.penalties[:: costs.step][: len(rows)],
        costs.database.origins[costs.database.clip[rows]],
    )
    excess = penalties[np.arange(len(penalties)), clips[: len(penalties)]] - penalties.min(axis=1)
    return (excess > TAG_NOT_ASKED_FOR) & (clips[: len(penalties)] >= 0)


def _aligned(old: Array, new: Array) -> tuple[Array, slice]:
    """Return the old step for each new one, and the seam where steps are gained or lost.

    Steps up to some point keep their place from the start, and those after it their place from the end.
    """
    shared, gained = min(len(old), len(new)), len(new) - len(old)
    head, tail = (_misfits(old[part], new[part]) for part in (slice(shared), slice(-shared, None)))
    split = int(np.cumsum(np.r_[0, head - tail][:-1]).argmin())
    steps = np.arange(len(new))
    sources = np.where(steps < split, steps, np.maximum(steps - gained, split))
    return sources, slice(split, split + max(gained, 0) + bool(gained))


def _misfits(old: Array, new: Array) -> Array:
    """Along a straight every step asks the same, and only their places show where it has grown."""
    apart = np.abs(new - old)
    asked = np.minimum(np.maximum((apart[:, _MOVE] / _UNNOTICED).max(axis=1), 2 * apart[:, _STYLE]), 2)
    return asked + np.minimum(apart[:, _PLACE].max(axis=1) / _ELSEWHERE, 1)


def _changed(old: Array, new: Array, sources: Array, unnoticed: Array | int) -> Array:
    """Return the steps for which their old ones will not do."""
    changed = (np.abs(new - old[sources])[:, _MOVE] > unnoticed).any(axis=1)
    # A new length rounds to whole steps anew, so a tag or a block that kept its spot may begin a step away.
    changed |= (new[:, _STYLE, None] != old[:, _STYLE].take(sources[:, None] + (-1, 0, 1), mode="clip")).all(axis=1)
    return changed
