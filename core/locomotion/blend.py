"""Plays the planned rows one after another, and blends each cut away on both sides of it."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from ..matching.database import Database, poses_at, transitions_in
from ..math.filters import RATE
from ..math.runs import runs, without_short_runs
from ..math.vectors import Array
from ..rig.skeleton import Motion

_SHORTEST_PLANT, _SHORTEST_FOOTFALL = 3, 5  # frames
_QUICK_DROP = 0.08  # m of the hips' height that the usual blend can close
_LONGEST_BLEND = 4.0  # times the usual


@dataclass(frozen=True, eq=False)
class Splice:
    """A walk on the spot, facing +x, with the steps that its root takes."""

    motion: Motion
    steps: Array
    contacts: Array  # where a foot is fixed
    low: Array  # where it is on the ground, if only brushing it


def splice(database: Database, rows: Array, blend_time: float) -> Splice:
    transitions = transitions_in(database, rows)
    # Each piece runs one frame over, to the moment of its cut, where it is compared with the next.
    ends = np.r_[transitions, len(rows)]
    played = np.insert(rows, ends, rows[ends - 1] + (database.frames_left[rows[ends - 1]] > 0))
    # Sinking into a crouch takes longer than going from one stride to its like.
    drops = np.abs(database.hips[rows[transitions], 2] - database.hips[rows[transitions - 1], 2])
    blend = _Blend(np.diff(ends, prepend=0) + 1, blend_time * np.clip(drops / _QUICK_DROP, 1, _LONGEST_BLEND))
    motion, places, facings = poses_at(database, played)

    motion = motion.posed(database.body.hips, places, facings).filtered(blend)
    # Cuts leave flickers in the contacts.
    feet = [without_short_runs(~without_short_runs(~foot, 4), 2) for foot in database.contacts[rows].T]
    contacts, low = (
        np.stack([_lasting(foot, least) for foot in feet], axis=1) for least in (_SHORTEST_PLANT, _SHORTEST_FOOTFALL)
    )
    return Splice(motion, blend.rates(database.root_motion[played])[:-1], contacts, low)


def _lasting(planted: Array, least: int) -> Array:
    """Give even a sprinter's foot time to be seen standing."""
    planted = planted.copy()
    for start, stop in runs(planted).tolist():
        missing = max(least - (stop - start), 0)
        planted[max(start - (missing + 1) // 2, 0) : stop + missing // 2] = True
    return planted


class _Blend:
    """Closes the gap in value and slope at each cut with a cubic on either side.

    Unlike a cross-fade, it needs no frames beyond the cut and keeps both clips' fine detail.
    """

    def __init__(self, lengths: Array, seconds: Array) -> None:
        self.ends = np.cumsum(lengths)[:-1] - 1
        self.kept = np.delete(np.arange(lengths.sum()), np.r_[self.ends, lengths.sum() - 1])
        half = np.maximum(np.round(seconds * RATE / 2), 1).astype(int)[:, None]
        offsets = np.arange(-half.max(initial=1), half.max(initial=1))
        frames = (self.ends - np.arange(len(self.ends)))[:, None] + offsets
        inside = np.flatnonzero((frames >= 0) & (frames < len(self.kept)))
        self.spread = csr_array((np.ones(len(inside)), (frames.flat[inside], inside)), (len(self.kept), frames.size))
        near, side = np.maximum(1 - np.abs(offsets) / half, 0), np.where(offsets < 0, 0.5, -0.5)
        self.value_shape = (side * near**2 * (3 - near) / 2)[..., None]
        self.rate_shape = (side * np.maximum(1 - np.abs(offsets + 0.5) / half, 0) ** 2)[..., None]
        self.slope_shape = (half * near**3 / 6 * 0.75)[..., None]

    def rates(self, track: Array) -> Array:
        """Blend per-frame steps so that they add up to what they did, and the plan still goes where it meant to."""
        return self._added(track, (track[self.ends + 1] - track[self.ends])[:, None] * self.rate_shape)

    def __call__(self, track: Array) -> Array:
        ends = self.ends
        gap = track[ends + 1] - track[ends]
        kink = (track[ends + 2] - track[ends + 1]) - (track[ends] - track[ends - 1])
        return self._added(track, gap[:, None] * self.value_shape + kink[:, None] * self.slope_shape)

    def _added(self, track: Array, changes: Array) -> Array:
        blended = self.spread @ changes.reshape(-1, track.shape[1])
        blended += track.take(self.kept, axis=0)
        return blended
