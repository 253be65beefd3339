"""Fits an earlier plan to an edited query, by searching again only where the query asks for something new."""

import zlib
from collections.abc import Generator
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d

from ..math.filters import RATE
from ..math.runs import runs, without_short_runs
from ..math.vectors import Array, to_complex
from .costs import Costs
from .provenance import clip_origins
from .search import replan_stretch
from .styles import TAG_NOT_ASKED_FOR

# A query summary is stored in users' files. Its seven columns, and the constants in this block, must not change.
_MOTION = slice(0, 4)  # cm ahead, cm to the left and centiradians turned, a little later; 100 log(clip speed)
_STYLE = 4  # a checksum of the penalties on the clips
_POSITION = slice(5, 7)  # x and y on the path, in cm
_LOOKAHEAD = int(0.8 * RATE)  # frames
_WALKING_SPEED = 1.3  # m/s; a runner covers more ground and can be further out, so is scaled down to this
_CHECKSUM_MODULUS = 997

_WARP_TOLERANCES = np.array([10, 7, 12, 6])  # changes in the motion columns that the warp makes up unnoticed
_ROUNDING_TOLERANCE = 1  # replaces those where nothing can be left to the warp
_MARGIN = 1.0  # s either side of a change, in which to find a transition out of the old plan and back
_SHORTEST_KEPT = 2.0  # s; less between two changes is not worth the transitions into it and out
_MOST_CHANGED = 0.5  # the share of the steps above which the whole query is searched

# Aligning an old summary with a new one.
_MOST_REQUEST_MISMATCH = 2  # in tolerances; a different style counts as this much
_FAR_APART = 50  # cm between two positions, from which their mismatch is one


def summarize_query(costs: Costs) -> Array:
    """Return what the query asks for at each search step, as (steps, 7) integers.

    Only the last two columns depend on where the path lies.
    """
    query = costs.query
    now = np.arange(0, len(query.roots), costs.step)
    later = np.minimum(now + _LOOKAHEAD, len(query.roots) - 1)
    positions, headings, speeds = to_complex(query.roots), query.roots[:, 2], query.clip_speed[now]
    displacements = (positions[later] - positions[now]) * np.exp(-1j * headings[now])
    displacements /= np.maximum(speeds / _WALKING_SPEED, 1)
    motion = np.c_[displacements.real, displacements.imag, headings[later] - headings[now], np.log(speeds)]
    styles = [zlib.crc32(penalties) % _CHECKSUM_MODULUS for penalties in query.penalties[now]]
    return np.c_[100 * motion, styles, 100 * query.positions[now]].round().astype(int)


@dataclass(frozen=True, eq=False)
class Revision:
    rows: Array  # of the earlier plan, moved to the frames where they now belong
    query_summary: Array  # kept steps keep their old summary, so that small edits cannot add up unnoticed
    stretches: Array  # (stretches, 2); the first and last frame of each that is to be searched

    @staticmethod
    def of(costs: Costs, rows: Array, old: Array, is_relabelled: bool, allows_partial: bool) -> "Revision | None":
        """Return the revision of a plan with these rows and the `old` query summary, or None to search afresh.

        Once the clips or their tags are relabelled, style checksums cannot be compared, and a step is kept if its clip
        is still wanted. Unless `allows_partial` is set and a warp follows, a plan is kept whole or not at all.
        """
        new = summarize_query(costs)
        if allows_partial and costs.matching.warps and not costs.matching.reactive:
            return _partial_revision(costs, rows, old, new, is_relabelled)
        return _whole_revision(costs, rows, old, new, is_relabelled)

    def searched(self, costs: Costs) -> Generator[int, None, Array]:
        """Return the rows with the stretches searched again; yield the frames reached."""
        rows = self.rows
        for start, stop in self.stretches.tolist():
            rows = yield from replan_stretch(costs, rows, start, stop)
        return rows


def _whole_revision(costs: Costs, rows: Array, old: Array, new: Array, is_relabelled: bool) -> Revision | None:
    """Return the plan as it is, if the query has not changed beyond rounding."""
    if len(new) != len(old):
        return None
    if _changed_steps(old, new, np.arange(len(old)), _ROUNDING_TOLERANCE, is_relabelled).any():
        return None
    if is_relabelled and _plays_unwanted_clip(costs, rows[:: costs.step]).any():
        return None
    summary = old.copy()
    summary[:, _STYLE] = new[:, _STYLE]
    return Revision(rows, summary, stretches=np.zeros((0, 2), int))


def _partial_revision(costs: Costs, rows: Array, old: Array, new: Array, is_relabelled: bool) -> Revision | None:
    step = costs.step
    old_steps, seam = _aligned(old, new, is_relabelled)
    changed = _changed_steps(old, new, old_steps, _WARP_TOLERANCES, is_relabelled)
    if is_relabelled:
        changed |= _plays_unwanted_clip(costs, rows.take(old_steps * step, mode="clip"))
    changed[seam] = True
    changed = maximum_filter1d(changed, 2 * round(_MARGIN * RATE / step) + 1).astype(bool)
    kept = without_short_runs(~changed, round(_SHORTEST_KEPT * RATE / step))
    if np.mean(~kept) > _MOST_CHANGED:
        return None

    summary = new.copy()
    summary[kept, _MOTION] = old[old_steps[kept], _MOTION]
    if not is_relabelled:
        summary[kept, _STYLE] = old[old_steps[kept], _STYLE]
    old_frames = (old_steps[:, None] * step + np.arange(step)).ravel()[: len(costs.query.roots)]
    stretches = np.minimum(runs(~kept), len(new) - 1) * step
    return Revision(rows.take(old_frames, mode="clip"), summary, stretches)


def _plays_unwanted_clip(costs: Costs, step_rows: Array) -> Array:
    """Return whether each step's row is from a clip that the query does not ask for there. A fallback never is."""
    penalties = costs.query.penalties[:: costs.step][: len(step_rows)]
    clips = clip_origins(costs.database)[costs.database.clip[step_rows[: len(penalties)]]]
    excess = penalties[np.arange(len(penalties)), clips] - penalties.min(axis=1)
    return (excess > TAG_NOT_ASKED_FOR) & (clips >= 0)


def _aligned(old: Array, new: Array, ignores_style: bool) -> tuple[Array, slice]:
    """Return the old step for each new one, and the seam of new steps where steps are gained or lost.

    Steps before the seam keep their index from the start, and those after it their index from the end.
    """
    shared, gained = min(len(old), len(new)), len(new) - len(old)
    from_start = _mismatches(old[:shared], new[:shared], ignores_style)
    from_end = _mismatches(old[-shared:], new[-shared:], ignores_style)
    split = int(np.cumsum(np.r_[0, from_start - from_end][:-1]).argmin())
    steps = np.arange(len(new))
    old_steps = np.where(steps < split, steps, np.maximum(steps - gained, split))
    seam_length = max(gained, 0) + 1 if gained else 0
    return old_steps, slice(split, split + seam_length)


def _mismatches(old: Array, new: Array, ignores_style: bool) -> Array:
    """Return how unlike the steps of two summaries of equal length are."""
    differences = np.abs(new - old)
    of_request = np.minimum((differences[:, _MOTION] / _WARP_TOLERANCES).max(axis=1), _MOST_REQUEST_MISMATCH)
    if not ignores_style:
        of_request[differences[:, _STYLE] > 0] = _MOST_REQUEST_MISMATCH
    # Along a straight line every step asks for the same, and only the positions show where the path has grown.
    return of_request + np.minimum(differences[:, _POSITION].max(axis=1) / _FAR_APART, 1)


def _changed_steps(old: Array, new: Array, old_steps: Array, tolerances: Array | int, ignores_style: bool) -> Array:
    """Return whether each new step asks for something that its old step did not."""
    changed = (np.abs(new - old[old_steps])[:, _MOTION] > tolerances).any(axis=1)
    if not ignores_style:
        # A new length is rounded to whole steps again, so a tag or a block that has not moved may begin a step away.
        nearby_styles = old[:, _STYLE].take(old_steps[:, None] + (-1, 0, 1), mode="clip")
        changed |= (new[:, _STYLE, None] != nearby_styles).all(axis=1)
    return changed
