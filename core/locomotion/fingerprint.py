"""Answers "is this the same walk?": for a stored plan, for the live preview, and for a baked action.

The checksums are stored in users' files, so what goes into them must not change without a migration.
"""

import zlib
from dataclasses import dataclass

import numpy as np

from ..clips.clip import Clip
from ..matching.database import Database
from ..matching.digests import clip_digests, database_digest
from .trajectory import Trajectory

_OUTLINE_TOLERANCE = 1e-3  # rounding on another machine is less
_TRAJECTORY_TOLERANCE = 1e-4  # m, s and rad; Blender's single precision is less


@dataclass(frozen=True)
class Fingerprint:
    """What a plan depends on. A plan that was stored in format 1 may lack the parts that can be None."""

    search: int  # a checksum of the clips and the matching settings together
    settings: int | None  # of the matching settings and the schema alone
    clips: dict[str, int] | None  # of each clip, by its key
    labels: int | None  # of the clips' tags and databases
    outline: list[float]  # the first frame, the duration, and means of the trajectory
    lean: float | None = None

    @staticmethod
    def of(trajectory: Trajectory, database: Database) -> "Fingerprint":
        request, database = trajectory.request, database.own
        clip_settings = [_clip_settings(clip) for clip in database.clips]
        digests = zip(database.clips, clip_settings, clip_digests(database), strict=True)
        penalties = np.array([gait.style.penalties for gait in trajectory.gaits])[trajectory.gait_index]
        centre = trajectory.path.position(trajectory.distance).mean(axis=0)
        outline = (
            request.first_frame,
            trajectory.duration,
            *centre,
            trajectory.headings.mean(),
            penalties.mean(dtype=float),
        )
        return Fingerprint(
            search=_checksum((clip_settings, database.schema, database_digest(database), request.matching)),
            settings=_checksum((database.schema, request.matching)),
            clips={str(clip.key): _checksum((settings, digest)) for clip, settings, digest in digests},
            labels=_checksum([(clip.key, sorted(clip.tags), clip.database) for clip in request.clips]),
            outline=np.round(outline, 4).tolist(),
            lean=request.lean,
        )

    def has_new_clips(self, stored: "Fingerprint") -> bool:
        """Return whether a clip has been added or changed since a plan was stored."""
        return self.search != stored.search and not (self.clips or {}).items() <= (stored.clips or {}).items()

    def allows_plan(self, stored: "Fingerprint", played_clips: set[int], has_retakes: bool) -> bool:
        """A plan outlasts the loss of clips that it does not play. One with retakes also outlasts new clips."""
        if self.search == stored.search:
            return True
        if not (self.clips and stored.clips) or self.settings != stored.settings:
            return False
        return not self._has_edited(stored, played_clips) and (has_retakes or not self.has_new_clips(stored))

    def gives_same_walk(self, stored: "Fingerprint", played_clips: set[int], has_retakes: bool) -> bool:
        """Return whether a stored plan would be posed as it was."""
        return (
            self.allows_plan(stored, played_clips, has_retakes)
            and not self._has_edited(stored, played_clips)
            and np.allclose(self.outline, stored.outline, 0, _OUTLINE_TOLERANCE)
            and stored.lean in (None, self.lean)
        )

    def has_new_labels(self, stored: "Fingerprint") -> bool:
        return stored.labels not in (None, self.labels)

    def _has_edited(self, stored: "Fingerprint", clip_keys: set[int]) -> bool:
        """Return whether any of these clips is known to have changed, even in bones that the search ignores."""
        if not (self.clips and stored.clips):
            return False
        return any(self.clips.get(str(key)) != stored.clips.get(str(key)) for key in clip_keys)


def is_same_trajectory(one: Trajectory, other: Trajectory) -> bool:
    """Return whether the same database would give the same walk for both."""

    def tracks(of: Trajectory) -> tuple:
        return of.path.points, of.roots, of.times, of.penalties, np.array(of.waypoint_distances)

    return (one.request.matching, one.request.lean) == (other.request.matching, other.request.lean) and all(
        ours.shape == theirs.shape and np.allclose(ours, theirs, 0, _TRAJECTORY_TOLERANCE)
        for ours, theirs in zip(tracks(one), tracks(other), strict=True)
    )


def path_checksum(trajectory: Trajectory) -> int:
    """Return a number that tells the paths of a character's walks apart, to the centimetre."""
    return zlib.crc32((trajectory.path.points * 100).round().astype("<i8").tobytes())


def _checksum(value: object) -> int:
    return zlib.crc32(repr(value).encode())


def _clip_settings(clip: Clip) -> tuple:
    return clip.key, clip.mirror, clip.loop, clip.bias, clip.excluded, clip.no_entry, clip.motion.frames
