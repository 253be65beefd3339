"""The pose database: every frame of every clip segment, and of its mirror image, as rows to search."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from typing import NamedTuple, TypeVar, TypeVarTuple

import numpy as np

from ..clips.clip import Clip
from ..clips.key_joints import KeyJoints
from ..clips.mirroring import Mirror, find_mirror
from ..clips.segments import ClipSegment
from ..errors import Refusal
from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.filters import RATE
from ..math.vectors import Array
from ..rig.anatomy import find_figure
from ..rig.body import ADULT_LEG, BodyPlan
from ..rig.reparenting import reparented
from ..rig.retarget.fingers import RelaxedHands
from ..rig.skeleton import Motion, Skeleton, joined, sampled
from ..rig.standing import stands
from .features import columns_of
from .findings import findings_of
from .indexing import IndexedClip, Memo, index_clip
from .pose_table import PoseTable
from .rows import Rows, concatenated, rows_of_clips
from .schema import DEFAULT_SCHEMA, Channel

_FLAT_FOOT_PERCENTILE = 25  # of a planted ankle's heights; the higher ones have the heel raised
_FLAT_FOOT_TOLERANCE = 0.02  # m; if the clips differ from a standing rest pose by more, their feet never lie flat

_Arguments = TypeVarTuple("_Arguments")
_Result = TypeVar("_Result")


@dataclass(frozen=True, eq=False)
class SynthesizedClip:
    """A clip that was synthesized from a stride of another."""

    clip: Clip
    indexed: IndexedClip
    kind: str  # of its recipe
    origin: int  # the index of the stride's clip; -1 if that is in the fallback database
    sources: Array  # the rows that it was synthesized from, beginning with the stride's
    seconds: float  # into its clip at which the stride begins


class LeftOut(NamedTuple):
    """A clip that could not be used."""

    key: int
    name: str
    cause: str


@dataclass(frozen=True, eq=False)
class Database(Rows):
    """The row arrays, with the clips and the body that they describe."""

    clips: Sequence[Clip]
    indexed: Sequence[IndexedClip]  # one for each clip
    segments: Sequence[ClipSegment]  # of all clips, in the order of the rows
    schema: Sequence[Channel]
    body: BodyPlan
    scale: float  # the character's size, where an adult's is one
    ankle_height: float  # over the ball of a flat foot
    mirror: Mirror
    mean_pose: Array  # of the user's clips; it has been subtracted from the pose features
    synthesized: Sequence[SynthesizedClip] = ()  # these are the last of the clips
    base: "Database | None" = None  # the same database without them
    left_out: Sequence[LeftOut] = ()
    derived: Memo = field(default_factory=dict, init=False, repr=False)  # see `cached_per_database`

    @property
    def own(self) -> "Database":
        """The database of the user's clips alone. Its rows have the same numbers here."""
        return self.base or self

    @cached_property
    def is_synthesized(self) -> Array:
        """Whether each row is in a synthesized clip."""
        return self.clip >= len(self.own.clips)

    @cached_property
    def is_mirrored(self) -> Array:
        """Whether each row is in a mirror image."""
        return np.array([segment.mirrored for segment in self.segments])[self.segment]

    @cached_property
    def segment_starts(self) -> Array:
        """The first row of each segment."""
        lengths = np.array([len(segment.root) for segment in self.segments])
        return np.cumsum(lengths) - lengths

    @cached_property
    def speeds(self) -> Array:
        """Each row's root speed, in m/s."""
        return vec.length(self.root_motion[:, :2]) * RATE

    @cached_property
    def joints(self) -> KeyJoints:
        """Each row's key joints relative to the root, in single precision."""
        positions = np.concatenate([segment.joints.positions for segment in self.segments], dtype=np.float32)
        return KeyJoints(positions, len(self.body.legs))

    @cached_property
    def table(self) -> PoseTable:
        return PoseTable(self.trajectory_features, self.pose_features)

    @cached_property
    def channel_columns(self) -> dict[Channel, slice]:
        """Each channel's columns, in the trajectory features or in the pose features."""
        first = next(entry for entry in self.indexed if entry.segments)
        pose_channels = [channel for channel in self.schema if not channel.is_path]
        return first.trajectory_features[0].columns | columns_of(pose_channels, first.pose_features[0])

    @cached_property
    def _segments_by_key(self) -> dict[tuple[int | str, bool], list[int]]:
        """The indices of the segments, by their clip's key and whether they are mirrored."""
        found: dict[tuple[int | str, bool], list[int]] = {}
        for index, clip in enumerate(self.clip[self.segment_starts]):
            found.setdefault((self.clips[clip].key, self.segments[index].mirrored), []).append(index)
        return found

    def row_of(self, key: int | str, mirrored: bool, frame: int, count: int) -> int | None:
        """Return the row of a clip's frame, or None unless `count` frames from there are all in one segment."""
        for index in self._segments_by_key.get((key, mirrored), ()):
            segment = self.segments[index]
            if segment.start <= frame <= segment.start + len(segment.root) - count:
                return int(self.segment_starts[index]) + frame - segment.start
        return None

    def synthesized_at(self, row: int) -> SynthesizedClip | None:
        return self.synthesized[self.clip[row] - len(self.own.clips)] if self.is_synthesized[row] else None

    def seconds_in(self, row: int) -> float:
        """Return how far into its clip a row is; for a synthesized row, where its stride begins."""
        if synthesized := self.synthesized_at(row):
            return synthesized.seconds
        return self.frame[row] % self.indexed[self.clip[row]].period / RATE

    def findings(self, key: int) -> list[str]:
        """Return what indexing found out about a clip, as phrases for the panel."""
        keys = [clip.key for clip in self.clips]
        if key in keys:
            return findings_of(self.indexed[keys.index(key)])
        return [f"left out, because {each.cause}" for each in self.left_out if each.key == key]

    @property
    def remarks(self) -> list[str]:
        """A sentence for each cause for which clips were left out."""
        by_cause: dict[str, list[str]] = {}
        for each in self.left_out:
            by_cause.setdefault(each.cause, []).append(each.name)
        return [
            f"The clip '{first}' is left out{f' with {len(others)} more' if others else ''}, because {cause}"
            for cause, (first, *others) in by_cause.items()
        ]


def cached_per_database(
    function: Callable[[Database, *_Arguments], _Result],
) -> Callable[[Database, *_Arguments], _Result]:
    """Memoize a function on the database that is its first argument. The others must be positional and hashable."""

    @wraps(function)
    def memoized(database: Database, *arguments: *_Arguments) -> _Result:
        key = (function, *arguments)
        if key not in database.derived:
            database.derived[key] = function(database, *arguments)
        return database.derived[key]

    return memoized


def build(
    clips: Sequence[Clip],
    schema: Sequence[Channel] = DEFAULT_SCHEMA,
    before: Database | None = None,
    mapping: Mapping[str, str] | None = None,
    body: BodyPlan | None = None,
) -> Database:
    """Return the database of some clips. Those that are unchanged from the database `before` are not indexed again.

    Without a `body`, it is found from the clips and from the `mapping` of roles to bone names.
    """
    if {channel.is_path for channel in schema} != {True, False}:
        raise Refusal("the schema needs a channel of the path and a channel of the pose")
    poses = sampled([clip.motion for clip in clips])
    if not body:
        figure = find_figure(poses, mapping)
        body, poses = figure.body, reparented(poses, figure.skeleton)
        if figure.skeleton is not clips[0].motion.skeleton:
            clips = [replace(clip, motion=reparented(clip.motion, figure.skeleton)) for clip in clips]
    scale = body.leg_length / ADULT_LEG

    reusable = {}
    if before:
        before.derived.clear()  # its values refer back to the database, and would keep that in memory
        if before.body == body and tuple(before.schema) == tuple(schema):
            reusable = {clip.indexing: entry for clip, entry in zip(before.clips, before.indexed, strict=True)}
    relaxed = RelaxedHands(poses.skeleton, body)
    indexed = [
        reusable.get(clip.indexing) or index_clip(replace(clip, motion=relaxed(clip.motion)), scale, body, schema)
        for clip in clips
    ]
    segments = [segment for entry in indexed for segment in entry.segments]
    if not segments:
        raise Refusal("the clips are too short or too broken to search")

    rows = rows_of_clips(clips, indexed)
    mean_pose = rows.pose_features.mean(axis=0)
    rows.pose_features[:] -= mean_pose
    return Database(
        **vars(rows),
        clips=clips,
        indexed=indexed,
        segments=segments,
        schema=schema,
        body=body,
        scale=scale,
        ankle_height=_ankle_height(segments, indexed[0].motion.skeleton, body),
        mirror=find_mirror(poses.transformed(scale=1 / scale), body),
        mean_pose=mean_pose,
    )


def extended(database: Database, synthesized: Sequence[SynthesizedClip]) -> Database:
    """Return the database with synthesized clips appended. Its existing rows keep their numbers."""
    if not synthesized:
        return database
    clips = [each.clip for each in synthesized]
    indexed = [each.indexed for each in synthesized]
    rows = rows_of_clips(clips, indexed, first_clip=len(database.clips), first_segment=len(database.segments))
    rows.pose_features[:] -= database.mean_pose
    return replace(
        database,
        **vars(concatenated([database, rows])),
        clips=[*database.clips, *clips],
        indexed=[*database.indexed, *indexed],
        segments=[*database.segments, *(segment for entry in indexed for segment in entry.segments)],
        synthesized=synthesized,
        base=database,
    )


def poses_at(database: Database, rows: Array) -> tuple[Motion, Array, Array]:
    """Return the rows' poses with the hips at rest, and the hips' positions and rotations relative to the root."""
    clips, frames = database.clip[rows], database.frame[rows]
    by_clip = joined([database.indexed[clip].motion.pick(frames[clips == clip]) for clip in np.unique(clips)])
    motion = by_clip.pick(np.argsort(np.argsort(clips, kind="stable")))  # back into the order of the rows
    motion = database.mirror(motion, np.flatnonzero(database.is_mirrored[rows]))

    hips = database.body.hips
    hips_rotations = quat.multiply(quat.about(2, -database.root_headings[rows]), motion.world(hips)[1])
    # The caller puts all root motion on the hips, so they and their ancestors are reset.
    skeleton, offsets, rotations = motion.skeleton, list(motion.offsets), list(motion.rotations)
    for bone in skeleton.chain(hips):
        offsets[bone] = skeleton.rest.offsets[bone]
        rotations[bone] = skeleton.rest.rotations[bone]
    return replace(motion, offsets=offsets, rotations=rotations), database.hips[rows], hips_rotations


def _ankle_height(segments: Sequence[ClipSegment], skeleton: Skeleton, body: BodyPlan) -> float:
    """Return the ankle's height over the ball of a flat foot.

    Planted feet show it whatever the rest pose, unless the clips only ever run, kneel or swim.
    """
    leg = body.legs[0]
    at_rest = float((skeleton.rest.world(leg.ankle)[0] - leg.ball_positions(skeleton.rest))[0, 2])
    planted = np.concatenate(
        [(segment.joints.ankles[..., 2] - segment.joints.balls[..., 2])[segment.contacts] for segment in segments]
    )
    if not len(planted):
        return at_rest
    in_clips = float(np.percentile(planted, _FLAT_FOOT_PERCENTILE))
    return at_rest if stands(skeleton, body) and abs(in_clips - at_rest) > _FLAT_FOOT_TOLERANCE else in_clips
