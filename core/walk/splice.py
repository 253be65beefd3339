"""Plays the planned rows one after another, and blends each cut away on both sides of it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from .. import quaternions as quat
from ..quaternions import Array
from .database import Database
from .signals import RATE, runs, without_short_runs
from .skeleton import Motion, joined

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


def cuts_in(database: Database, rows: Array) -> Array:
    """Return the frames on which a plan jumps."""
    return np.flatnonzero((np.diff(rows) != 1) | (np.diff(database.take[rows]) != 0)) + 1


def splice(database: Database, rows: Array, blend_time: float) -> Splice:
    cuts = cuts_in(database, rows)
    # Each piece runs one frame over, to the moment of its cut, where it is compared with the next.
    ends = np.r_[cuts, len(rows)]
    played = np.insert(rows, ends, rows[ends - 1] + (database.remaining[rows[ends - 1]] > 0))
    # Sinking into a crouch takes longer than going from one stride to its like.
    drops = np.abs(database.hips[rows[cuts], 2] - database.hips[rows[cuts - 1], 2])
    blend = _Blend(np.diff(ends, prepend=0) + 1, blend_time * np.clip(drops / _QUICK_DROP, 1, _LONGEST_BLEND))
    motion, places, facings = poses_at(database, played)

    motion = motion.posed(database.body.hips, places, facings).filtered(blend)
    # Cuts leave flickers in the contacts.
    feet = [without_short_runs(~without_short_runs(~foot, 4), 2) for foot in database.contacts[rows].T]
    contacts, low = (
        np.stack([_lasting(foot, least) for foot in feet], axis=1) for least in (_SHORTEST_PLANT, _SHORTEST_FOOTFALL)
    )
    return Splice(motion, blend.rates(database.steps[played])[:-1], contacts, low)


def _lasting(planted: Array, least: int) -> Array:
    """Give even a sprinter's foot time to be seen standing."""
    planted = planted.copy()
    for start, stop in runs(planted).tolist():
        missing = max(least - (stop - start), 0)
        planted[max(start - (missing + 1) // 2, 0) : stop + missing // 2] = True
    return planted


def poses_at(database: Database, rows: Array) -> tuple[Motion, Array, Array]:
    """Return the rows' poses, and the hips' place and rotation relative to the root."""
    clips, order = database.clip[rows], np.argsort(database.clip[rows], kind="stable")
    by_clip = [database.indexed[clip].motion.pick(database.frame[rows[clips == clip]]) for clip in np.unique(clips)]
    mirrored = np.array([take.mirrored for take in database.takes])[database.take[rows]]
    motion = database.mirror(joined(by_clip).pick(np.argsort(order)), np.flatnonzero(mirrored))
    facing = quat.multiply(quat.about(2, -database.headings[rows]), motion.world(database.body.hips)[1])
    # The hips carry all travel, so whatever is above them rests.
    skeleton, offsets, rotations = motion.skeleton, list(motion.offsets), list(motion.rotations)
    for bone in skeleton.chain(database.body.hips):
        offsets[bone], rotations[bone] = skeleton.rest.offsets[bone], skeleton.rest.rotations[bone]
    return replace(motion, offsets=offsets, rotations=rotations), database.hips[rows], facing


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
