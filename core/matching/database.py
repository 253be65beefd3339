"""The pose database: every frame of every take, and of its mirror image, as rows to search."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from typing import Any, TypeVar

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from ..clips import cycles
from ..clips.clip import Clip, Spans
from ..clips.key_joints import KeyJoints
from ..clips.mirroring import Mirror, find_mirror
from ..clips.segments import ClipSegment, segments_of
from ..errors import Refusal
from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.filters import RATE, blur, derivative
from ..math.vectors import Array, rotate_z, to_complex
from ..rig.anatomy import find_body, stands
from ..rig.body import ADULT_LEG, BodyPlan
from ..rig.skeleton import Motion, Skeleton, joined, sampled
from .features import TrajectoryFeatures, columns_of, pose_features
from .pose_table import PoseTable
from .schema import DEFAULT_SCHEMA, Channel

_Result = TypeVar("_Result")
_FROZEN = 0.0005  # m/s; the faintest breathing is several times this
_FLAT_ENOUGH = 0.02  # m; clips whose feet never lie flatter than this say nothing of the foot's shape


@dataclass(frozen=True, eq=False)
class IndexedClip:
    """One clip made ready: at adult size, repeated if it loops, travelling, and with its features."""

    motion: Motion
    period: int  # frames after which the clip's own frames come round again
    in_place: bool
    segments: list[ClipSegment]
    poses: list[list[Array]]  # by take, then by channel
    trajectory_features: list[TrajectoryFeatures]
    synthesized: dict = field(default_factory=dict, repr=False)  # what has been made from its strides


@dataclass(frozen=True, eq=False)
class SynthesizedClip:
    """A clip that was made from a stride of another."""

    clip: Clip
    indexed: IndexedClip
    kind: str
    origin: int  # the stride's clip; -1 for one of the starter set
    sources: Array  # the rows that it was made from, the stride's first
    seconds: float  # into its clip at which the stride begins


@dataclass(frozen=True, eq=False)
class Database:
    clips: Sequence[Clip]
    indexed: Sequence[IndexedClip]
    scale: float  # the character's size, where an adult's is one
    body: BodyPlan
    schema: Sequence[Channel]
    ankle_height: float  # over the ball of a flat foot
    mirror: Mirror
    mean_pose: Array  # of the user's own clips, which `pose` is measured from
    segments: Sequence[ClipSegment]
    starts: Array  # the row on which each take begins
    # One row a pose:
    segment: Array
    clip: Array
    frame: Array  # of the indexed clip's motion
    frames_left: Array  # frames that may still be played after this one
    allows_transition: Array
    pose_features: Array
    trajectory_features: Array
    gait_penalty: Array
    posture_penalty: Array
    fidget_penalty: Array
    flight: Array  # how much of the time around it both feet are off the ground
    frozen: Array  # whether nothing at all moves around it
    idle: Array  # whether no step is taken anywhere near it
    peak_speed: Array  # the speed of the fastest of the hips and feet
    contacts: Array
    root_positions: Array  # of the root in its clip, as complex numbers
    root_headings: Array
    hips: Array  # their place relative to the root
    root_motion: Array  # the root's move to the next frame, in its own axes
    steady: Array  # whether it travels at an even pace
    synthesized: Sequence[SynthesizedClip] = ()  # the last of the clips
    base: "Database | None" = None  # the same without them
    derived: dict = field(default_factory=dict, init=False, repr=False)

    @property
    def own(self) -> "Database":
        return self.base or self

    @cached_property
    def is_synthesized(self) -> Array:
        return self.clip >= len(self.own.clips)

    @cached_property
    def origins(self) -> Array:
        """For each clip: itself, or the one that it was made from; -1 if that is not in the database."""
        return np.array([*range(len(self.own.clips)), *(each.origin for each in self.synthesized)])

    def synthesized_as(self, kind: str) -> Array:
        """Return whether each row is of a made clip of a kind."""
        return np.array([False] * len(self.own.clips) + [each.kind == kind for each in self.synthesized])[self.clip]

    @cached_property
    def joints(self) -> KeyJoints:
        positions = np.concatenate([segment.joints.positions for segment in self.segments], dtype=np.float32)
        return KeyJoints(positions, len(self.body.legs))

    @cached_property
    def _segments_by_key(self) -> dict[tuple[int | str, bool], list[tuple[ClipSegment, int]]]:
        segments: dict = {}
        for segment, start in zip(self.segments, self.starts.tolist(), strict=True):
            segments.setdefault((self.clips[self.clip[start]].key, segment.mirrored), []).append((segment, start))
        return segments

    def row_of(self, key: int | str, mirrored: bool, frame: int, count: int) -> int | None:
        """Return the row of a clip's frame, if so many frames from there are all in one take."""
        for segment, start in self._segments_by_key.get((key, mirrored), ()):
            if segment.start <= frame <= segment.start + len(segment.root) - count:
                return start + frame - segment.start
        return None

    def synthesized_at(self, row: int) -> SynthesizedClip | None:
        return self.synthesized[self.clip[row] - len(self.own.clips)] if self.is_synthesized[row] else None

    def inherited(self, marks: Array) -> Array:
        """Return marks on the user's own rows, followed by each made row's: that of its stride."""
        synthesized = np.array([each.origin >= 0 and marks[each.sources[0]] for each in self.synthesized], bool)
        return np.r_[marks, synthesized[self.clip[len(marks) :] - len(self.own.clips)]]

    def sources(self, rows: Array) -> Array:
        """Return the rows of the user's own clips that these play, or were made from."""
        synthesized = np.unique(self.clip[rows[self.is_synthesized[rows]]]) - len(self.own.clips)
        return np.concatenate(
            [rows[~self.is_synthesized[rows]], *(self.synthesized[index].sources for index in synthesized)]
        )

    @cached_property
    def channel_columns(self) -> dict[Channel, slice]:
        """Where each channel lies: in `travel` for the path's, and in `pose` for the others."""
        first = next(entry for entry in self.indexed if entry.segments)
        of_pose = [channel for channel in self.schema if not channel.is_path]
        return first.trajectory_features[0].columns | columns_of(of_pose, first.poses[0])

    @cached_property
    def digest(self) -> str:
        """Coarse sums, so that rounding on another machine does not count as a change."""
        return " ".join(
            f"{np.abs(part).sum(dtype=float):.4g}" for part in (self.pose_features, self.trajectory_features)
        )

    @cached_property
    def clip_digests(self) -> list[str]:
        """As `digest`, for each clip by itself; `pose` will not do, since it is measured from the mean of all."""
        trajectory_features = np.bincount(self.clip, np.abs(self.trajectory_features).sum(axis=1), len(self.clips))
        turns = (sum(np.abs(track[::5]).sum(dtype=float) for track in clip.motion.rotations) for clip in self.clips)
        return [f"{travel:.4g} {turn:.5g}" for travel, turn in zip(trajectory_features, turns, strict=True)]

    @cached_property
    def speeds(self) -> Array:
        return vec.length(self.root_motion[:, :2]) * RATE

    @cached_property
    def table(self) -> PoseTable:
        return PoseTable(self.trajectory_features, self.pose_features)

    def findings(self, key: int) -> list[str]:
        """Return what indexing found out about a clip."""
        entry = next((entry for clip, entry in zip(self.clips, self.indexed, strict=True) if clip.key == key), None)
        if entry is None:
            return []
        segments = [segment for segment in entry.segments if not segment.mirrored]
        left_out = entry.motion.frames - sum(len(segment.root) for segment in segments)
        drift = max((float(np.ptp(segment.floor)) for segment in segments), default=0)
        travel = sum(_steps(segment.root)[:, :2].sum(axis=0) for segment in segments) + np.zeros(2)
        notes = {
            "loops": entry.period < entry.motion.frames,
            "in place": entry.in_place,
            f"travels {np.degrees(np.arctan2(travel[1], travel[0])):.0f}° to the left of its facing": vec.length(travel)
            > 0.5,
            f"floor varies by {drift * 100:.0f} cm": drift > 0.01,
            f"{left_out} stray frames left out": left_out,
        }
        return [note for note, holds in notes.items() if holds]

    def seconds_in(self, row: int) -> float:
        """Return how far into its clip a row is; for a made one, where its stride begins."""
        if synthesized := self.synthesized_at(row):
            return synthesized.seconds
        return self.frame[row] % self.indexed[self.clip[row]].period / RATE


def cached_per_database(work: Callable[..., _Result]) -> Callable[..., _Result]:
    """Keep a function's results with the database that is its first argument."""

    @wraps(work)
    def recalled(database: Database, *arguments: Hashable) -> _Result:
        if (key := (work, *arguments)) not in database.derived:
            database.derived[key] = work(database, *arguments)
        return database.derived[key]

    return recalled


def build(
    clips: Sequence[Clip],
    schema: Sequence[Channel] = DEFAULT_SCHEMA,
    before: Database | None = None,
    mapping: Mapping[str, str] | None = None,
    body: BodyPlan | None = None,
) -> Database:
    """Clips that are as they were in the database `before` are not indexed again. With no `body`, it is found."""
    if not any(channel.is_path for channel in schema) or all(channel.is_path for channel in schema):
        raise Refusal("the schema needs a channel of the path and a channel of the pose")
    poses = sampled([clip.motion for clip in clips])
    body = body or find_body(poses, mapping)
    scale = body.leg_length / ADULT_LEG
    same = before and (before.body, tuple(before.schema)) == (body, tuple(schema))
    known = (
        {c.indexing: entry for c, entry in zip(before.clips, before.indexed, strict=True)} if before and same else {}
    )
    if before:
        before.derived.clear()  # much of it refers back to the database, and would keep that in memory
    indexed = [known.get(clip.indexing) or _index(clip, scale, body, schema) for clip in clips]
    segments = [segment for entry in indexed for segment in entry.segments]
    if not segments:
        raise Refusal("the clips are too short or too broken to search")
    rows = _rows(clips, indexed)
    mean_pose = rows["pose_features"].mean(axis=0)
    rows["pose_features"] -= mean_pose
    ankle_height = _ankle_height(segments, indexed[0].motion.skeleton, body)
    mirror = find_mirror(poses.transformed(scale=1 / scale), body)
    return Database(clips, indexed, scale, body, schema, ankle_height, mirror, mean_pose, segments, **rows)


def extended(database: Database, synthesized: Sequence[SynthesizedClip]) -> Database:
    """Return the database with made clips after its own, whose rows keep their numbers."""
    if not synthesized:
        return database
    clips, indexed = [each.clip for each in synthesized], [each.indexed for each in synthesized]
    rows = _rows(clips, indexed)
    rows["pose_features"] -= database.mean_pose
    for name, count in (
        ("starts", len(database.segment)),
        ("segment", len(database.segments)),
        ("clip", len(database.clips)),
    ):
        rows[name] += count
    return replace(
        database,
        clips=[*database.clips, *clips],
        indexed=[*database.indexed, *indexed],
        segments=[*database.segments, *(segment for entry in indexed for segment in entry.segments)],
        synthesized=synthesized,
        base=database,
        **{name: np.concatenate([getattr(database, name), values]) for name, values in rows.items()},
    )


def _rows(clips: Sequence[Clip], indexed: Sequence[IndexedClip]) -> dict[str, Any]:
    """Return the database's arrays, by the names of its fields."""
    segments = [segment for entry in indexed for segment in entry.segments]
    lengths = np.array([len(segment.root) for segment in segments])
    owners = np.repeat(np.arange(len(clips)), [len(entry.segments) for entry in indexed])
    clip = np.repeat(owners, lengths)
    frame = np.concatenate([segment.start + np.arange(len(segment.root)) for segment in segments])
    seconds = frame % np.array([entry.period for entry in indexed])[clip] / RATE
    excluded = _within(clip, seconds, [each.excluded for each in clips])
    # A row can be played up to the end of its take, or to the next excluded one.
    stops = np.union1d(np.cumsum(lengths), np.flatnonzero(excluded))
    frames_left = np.where(
        excluded, -1, stops[np.searchsorted(stops, np.arange(len(clip)), "right")] - np.arange(len(clip)) - 1
    )

    def gathered(of: Callable[[ClipSegment], Array], kind: type | None = None) -> Array:
        return np.concatenate([of(segment) for segment in segments], dtype=kind)

    return {
        "starts": np.cumsum(lengths) - lengths,
        "segment": np.repeat(np.arange(len(segments)), lengths),
        "clip": clip,
        "frame": frame,
        "frames_left": frames_left,
        "allows_transition": ~_within(clip, seconds, [each.no_entry for each in clips]),
        "pose_features": np.concatenate([np.hstack(parts) for entry in indexed for parts in entry.poses]),
        "trajectory_features": np.concatenate(
            [travel.features for entry in indexed for travel in entry.trajectory_features]
        ),
        "gait_penalty": gathered(lambda segment: segment.gait_penalty, np.float32),
        "posture_penalty": gathered(lambda segment: segment.posture_penalty, np.float32),
        "fidget_penalty": gathered(lambda segment: segment.fidget_penalty, np.float32),
        "flight": gathered(lambda segment: blur(~segment.contacts.any(axis=1), 0.2), np.float32),
        "frozen": gathered(_frozen),
        "idle": gathered(lambda segment: minimum_filter1d(segment.contacts.all(axis=1), int(2 * RATE))),
        "peak_speed": gathered(_unrest, np.float32),
        "contacts": gathered(lambda segment: segment.contacts),
        "root_positions": gathered(lambda segment: to_complex(segment.root)),
        "root_headings": gathered(lambda segment: segment.root[:, 2]),
        "hips": gathered(lambda segment: segment.joints.hips),
        "root_motion": gathered(lambda segment: _steps(segment.root)),
        "steady": gathered(_steady) & ~excluded,
    }


def _index(clip: Clip, scale: float, body: BodyPlan, schema: Sequence[Channel]) -> IndexedClip:
    motion = clip.motion.transformed(scale=1 / scale)
    motion = motion if clip.loop is False else cycles.closed(motion, body)
    loops = motion.frames > 2 and (cycles.is_loop(motion, body) if clip.loop is None else clip.loop)
    period = motion.frames - loops
    whole = cycles.repeated(motion, body) if loops else motion
    motion = cycles.with_root_motion(whole, body)
    segments = segments_of(motion, body, clip.turn, clip.level)
    segments += [segment.mirror() for segment in segments if clip.mirror]
    return featured(motion, period, motion is not whole, segments, body, schema)


def featured(
    motion: Motion, period: int, in_place: bool, segments: list[ClipSegment], body: BodyPlan, schema: Sequence[Channel]
) -> IndexedClip:
    poses = [
        [pose_features(c, segment, motion, body).astype(np.float32) for c in schema if not c.is_path]
        for segment in segments
    ]
    trajectory_features = [TrajectoryFeatures(segment.root, schema) for segment in segments]
    # A copy leaves behind every bone's track in the world, which is larger than the motion itself.
    return IndexedClip(replace(motion), period, in_place, segments, poses, trajectory_features)


def _within(clip: Array, seconds: Array, spans: list[Spans]) -> Array:
    inside = np.zeros(len(clip), bool)
    for index, (start, end) in ((index, span) for index, own in enumerate(spans) for span in own):
        inside |= (clip == index) & (seconds > start - 0.5 / RATE) & (seconds < end + 0.5 / RATE)
    return inside


def _steps(root: Array) -> Array:
    steps = rotate_z(np.diff(root, axis=0), -root[:-1, 2])
    return np.r_[steps, steps[-1:]]


def _unrest(segment: ClipSegment) -> Array:
    speeds = vec.length(derivative(segment.in_world(segment.joints.hips_and_feet))).max(axis=1)
    return maximum_filter1d(speeds, 9, origin=-3)


def _frozen(segment: ClipSegment) -> Array:
    return maximum_filter1d(vec.length(derivative(segment.joints.positions)).max(axis=1), int(RATE)) < _FROZEN


def _steady(segment: ClipSegment) -> Array:
    velocity = _steps(segment.root) * RATE
    speed = vec.length(velocity[:, :2])
    return (speed > 0.25) & (blur(np.abs(derivative(speed)), 0.3) < 0.2 * speed) & (np.abs(velocity[:, 2]) < 0.9)


def _ankle_height(segments: Sequence[ClipSegment], skeleton: Skeleton, body: BodyPlan) -> float:
    """Planted feet show it whatever the rest pose, but not if they only ever run, kneel or swim."""
    heights = np.concatenate(
        [(segment.joints.ankles[..., 2] - segment.joints.balls[..., 2])[segment.contacts] for segment in segments]
    )
    leg = body.legs[0]
    at_rest = float((skeleton.rest.world(leg.ankle)[0] - leg.ball_positions(skeleton.rest))[0, 2])
    if not len(heights):
        return at_rest
    seen = float(np.percentile(heights, 25))
    return at_rest if stands(skeleton, body) and abs(seen - at_rest) > _FLAT_ENOUGH else seen


def transitions_in(database: Database, rows: Array) -> Array:
    """Return the frames on which a plan jumps."""
    return np.flatnonzero((np.diff(rows) != 1) | (np.diff(database.segment[rows]) != 0)) + 1


def poses_at(database: Database, rows: Array) -> tuple[Motion, Array, Array]:
    """Return the rows' poses, and the hips' place and rotation relative to the root."""
    clips, order = database.clip[rows], np.argsort(database.clip[rows], kind="stable")
    by_clip = [database.indexed[clip].motion.pick(database.frame[rows[clips == clip]]) for clip in np.unique(clips)]
    mirrored = np.array([segment.mirrored for segment in database.segments])[database.segment[rows]]
    motion = database.mirror(joined(by_clip).pick(np.argsort(order)), np.flatnonzero(mirrored))
    facing = quat.multiply(quat.about(2, -database.root_headings[rows]), motion.world(database.body.hips)[1])
    # The hips carry all travel, so whatever is above them rests.
    skeleton, offsets, rotations = motion.skeleton, list(motion.offsets), list(motion.rotations)
    for bone in skeleton.chain(database.body.hips):
        offsets[bone], rotations[bone] = skeleton.rest.offsets[bone], skeleton.rest.rotations[bone]
    return replace(motion, offsets=offsets, rotations=rotations), database.hips[rows], facing
