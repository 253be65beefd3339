"""Plays the planned rows one after another, and blends each cut away on both sides of it."""

from dataclasses import dataclass, replace

import numpy as np

from .. import quaternions as quat
from ..quaternions import Array
from .database import Database
from .signals import RATE, runs, without_short_runs
from .skeleton import Motion, joined
from .takes import HIPS

_SHORTEST_PLANT, _SHORTEST_FOOTFALL = 3, 5  # frames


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
    pieces = [np.r_[piece, piece[-1] + (database.remaining[piece[-1]] > 0)] for piece in np.split(rows, cuts)]
    blend = _Blend(np.array([len(piece) for piece in pieces]), blend_time)
    poses, places, facings = zip(*(_piece(database, piece) for piece in pieces), strict=True)
    motion = joined(poses)

    def rotations(track: Array) -> Array:
        return quat.unit(blend(quat.continuous(track)))

    motion = replace(
        motion,
        frames=len(rows),
        offsets=[track if len(track) == 1 else blend(track) for track in motion.offsets],
        rotations=[track if len(track) == 1 else rotations(track) for track in motion.rotations],
    )
    motion = motion.posed(database.body.hips, blend(np.concatenate(places)), rotations(np.concatenate(facings)))
    contacts, low = (
        np.stack([_footfalls(foot, least) for foot in database.contacts[rows].T], axis=1)
        for least in (_SHORTEST_PLANT, _SHORTEST_FOOTFALL)
    )
    return Splice(motion, blend.rates(database.steps[np.concatenate(pieces)])[:-1], contacts, low)


def _footfalls(planted: Array, least: int) -> Array:
    """Mend the flickers that cuts leave, and give even a sprinter's foot time to be seen standing."""
    planted = without_short_runs(~without_short_runs(~planted, 4), 2)
    for start, stop in runs(planted):
        missing = max(least - (stop - start), 0)
        planted[max(start - (missing + 1) // 2, 0) : stop + missing // 2] = True
    return planted


def _piece(database: Database, rows: Array) -> tuple[Motion, Array, Array]:
    """Return the poses of one take's rows, and the hips' place and rotation relative to the root."""
    index = database.take[rows[0]]
    take, frames = database.takes[index], rows - database.starts[index]
    motion = database.indexed[database.clip[rows[0]]].motion.pick(database.frame[rows])
    if take.mirrored:
        motion = database.mirror(motion)
    facing = quat.multiply(quat.about(2, -take.root[frames, 2]), motion.world(database.body.hips)[1])
    # The hips carry all travel, so whatever is above them rests.
    skeleton, offsets, rotations = motion.skeleton, list(motion.offsets), list(motion.rotations)
    for bone in skeleton.chain(database.body.hips):
        offsets[bone], rotations[bone] = skeleton.rest.offsets[bone], skeleton.rest.rotations[bone]
    return replace(motion, offsets=offsets, rotations=rotations), take.joints[frames, HIPS], facing


class _Blend:
    """Closes the gap in value and slope at each cut with a cubic on either side.

    Unlike a cross-fade, it needs no frames beyond the cut and keeps both clips' fine detail.
    """

    def __init__(self, lengths: Array, seconds: float) -> None:
        self.ends = np.cumsum(lengths)[:-1] - 1
        self.kept = np.delete(np.arange(lengths.sum()), np.r_[self.ends, lengths.sum() - 1])
        half = max(round(seconds * RATE / 2), 1)
        offsets = np.arange(-half, half)
        frames = (self.ends - np.arange(len(self.ends)))[:, None] + offsets
        self.inside = (frames >= 0) & (frames < len(self.kept))
        self.frames = frames[self.inside]
        near, side = 1 - np.abs(offsets) / half, np.where(offsets < 0, 0.5, -0.5)
        self.value_shape = (side * near**2 * (3 - near) / 2)[:, None]
        self.rate_shape = (side * (1 - np.abs(offsets + 0.5) / half) ** 2)[:, None]
        self.slope_shape = (half * near**3 / 6 * 0.75)[:, None]

    def rates(self, track: Array) -> Array:
        """Blend per-frame steps so that they add up to what they did, and the plan still goes where it meant to."""
        result, gap = track[self.kept], track[self.ends + 1] - track[self.ends]
        np.add.at(result, self.frames, (gap[:, None] * self.rate_shape)[self.inside])
        return result

    def __call__(self, track: Array) -> Array:
        ends = self.ends
        gap = track[ends + 1] - track[ends]
        kink = (track[ends + 2] - track[ends + 1]) - (track[ends] - track[ends - 1])
        result = track[self.kept].astype(float)
        np.add.at(
            result, self.frames, (gap[:, None] * self.value_shape + kink[:, None] * self.slope_shape)[self.inside]
        )
        return result
