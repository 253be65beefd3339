"""The pose database: every frame of every take, and of its mirror image, as rows to search."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from typing import Any, TypeVar

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from .. import quaternions as quat
from ..errors import Refusal
from ..quaternions import Array
from . import cycles
from .anatomy import ADULT_LEG, Body, find_body
from .conform import stands
from .features import Travel, columns_of, pose_features
from .mirror import Mirror, find_mirror
from .pose_table import PoseTable
from .schema import DEFAULT_SCHEMA, Channel
from .signals import RATE, blur, planar, rate_of, turned
from .skeleton import Motion, Skeleton, sampled
from .takes import ANKLES, HIPS, TOES, Take, study

Spans = tuple[tuple[float, float], ...]  # in seconds from a clip's start
_Result = TypeVar("_Result")
_FROZEN = 0.0005  # m/s; the faintest breathing is several times this
_FLAT_ENOUGH = 0.02  # m; clips whose feet never lie flatter than this say nothing of the foot's shape


@dataclass(frozen=True, eq=False)
class Clip:
    name: str
    motion: Motion  # upright, at `RATE`, in any unit of length
    key: int | str = 0  # what a stored plan knows it by; a made clip's is its recipe
    mirror: bool = True
    loop: bool | None = None  # None works it out
    bias: float = 0.0
    excluded: Spans = ()
    no_entry: Spans = ()
    turn: float = 0.0  # added to the way that its pelvis faces
    level: bool = False  # whether its floor is one height throughout

    @property
    def indexing(self) -> tuple:
        return id(self.motion), self.mirror, self.loop, self.turn, self.level


@dataclass(frozen=True, eq=False)
class Indexed:
    """One clip made ready: at adult size, repeated if it loops, travelling, and with its features."""

    motion: Motion
    period: int  # frames after which the clip's own frames come round again
    in_place: bool
    takes: list[Take]
    poses: list[list[Array]]  # by take, then by channel
    travels: list[Travel]
    made: dict = field(default_factory=dict, repr=False)  # what has been made from its strides


@dataclass(frozen=True, eq=False)
class Made:
    """A clip that was made from a stride of another."""

    clip: Clip
    indexed: Indexed
    kind: str
    origin: int  # the stride's clip; -1 for one of the starter set
    sources: Array  # the rows that it was made from, the stride's first
    seconds: float  # into its clip at which the stride begins


@dataclass(frozen=True, eq=False)
class Database:
    clips: Sequence[Clip]
    indexed: Sequence[Indexed]
    scale: float  # the character's size, where an adult's is one
    body: Body
    schema: Sequence[Channel]
    ankle_height: float  # over the ball of a flat foot
    mirror: Mirror
    mean_pose: Array  # of the user's own clips, which `pose` is measured from
    takes: Sequence[Take]
    starts: Array  # the row on which each take begins
    # One row a pose:
    take: Array
    clip: Array
    frame: Array  # of the indexed clip's motion
    remaining: Array  # frames that may still be played after this one
    enterable: Array
    pose: Array
    travel: Array
    oddness: Array
    posture_oddness: Array
    fidgeting: Array
    flight: Array  # how much of the time around it both feet are off the ground
    frozen: Array  # whether nothing at all moves around it
    idle: Array  # whether no step is taken anywhere near it
    unrest: Array  # the speed of the fastest of the hips and feet
    contacts: Array
    places: Array  # of the root in its clip, as complex numbers
    headings: Array
    hips: Array  # their place relative to the root
    steps: Array  # the root's move to the next frame, in its own axes
    steady: Array  # whether it travels at an even pace
    made: Sequence[Made] = ()  # the last of the clips
    base: "Database | None" = None  # the same without them
    derived: dict = field(default_factory=dict, init=False, repr=False)

    @property
    def own(self) -> "Database":
        return self.base or self

    @cached_property
    def is_made(self) -> Array:
        return self.clip >= len(self.own.clips)

    @cached_property
    def origins(self) -> Array:
        """For each clip: itself, or the one that it was made from; -1 if that is not in the database."""
        return np.array([*range(len(self.own.clips)), *(each.origin for each in self.made)])

    def made_as(self, kind: str) -> Array:
        """Return whether each row is of a made clip of a kind."""
        return np.array([False] * len(self.own.clips) + [each.kind == kind for each in self.made])[self.clip]

    @cached_property
    def joints(self) -> Array:
        return np.concatenate([take.joints for take in self.takes], dtype=np.float32)

    @cached_property
    def _takes_by_key(self) -> dict[tuple[int | str, bool], list[tuple[Take, int]]]:
        takes: dict = {}
        for take, start in zip(self.takes, self.starts.tolist(), strict=True):
            takes.setdefault((self.clips[self.clip[start]].key, take.mirrored), []).append((take, start))
        return takes

    def row_of(self, key: int | str, mirrored: bool, frame: int, count: int) -> int | None:
        """Return the row of a clip's frame, if so many frames from there are all in one take."""
        for take, start in self._takes_by_key.get((key, mirrored), ()):
            if take.start <= frame <= take.start + len(take.root) - count:
                return start + frame - take.start
        return None

    def making(self, row: int) -> Made | None:
        return self.made[self.clip[row] - len(self.own.clips)] if self.is_made[row] else None

    def inherited(self, marks: Array) -> Array:
        """Return marks on the user's own rows, followed by each made row's: that of its stride."""
        made = np.array([each.origin >= 0 and marks[each.sources[0]] for each in self.made], bool)
        return np.r_[marks, made[self.clip[len(marks) :] - len(self.own.clips)]]

    def sources(self, rows: Array) -> Array:
        """Return the rows of the user's own clips that these play, or were made from."""
        made = np.unique(self.clip[rows[self.is_made[rows]]]) - len(self.own.clips)
        return np.concatenate([rows[~self.is_made[rows]], *(self.made[index].sources for index in made)])

    @cached_property
    def channel_columns(self) -> dict[Channel, slice]:
        """Where each channel lies: in `travel` for the path's, and in `pose` for the others."""
        first = next(entry for entry in self.indexed if entry.takes)
        of_pose = [channel for channel in self.schema if not channel.is_path]
        return first.travels[0].columns | columns_of(of_pose, first.poses[0])

    @cached_property
    def digest(self) -> str:
        """Coarse sums, so that rounding on another machine does not count as a change."""
        return " ".join(f"{np.abs(part).sum(dtype=float):.4g}" for part in (self.pose, self.travel))

    @cached_property
    def clip_digests(self) -> list[str]:
        """As `digest`, for each clip by itself; `pose` will not do, since it is measured from the mean of all."""
        travels = np.bincount(self.clip, np.abs(self.travel).sum(axis=1), len(self.clips))
        turns = (sum(np.abs(track[::5]).sum(dtype=float) for track in clip.motion.rotations) for clip in self.clips)
        return [f"{travel:.4g} {turn:.5g}" for travel, turn in zip(travels, turns, strict=True)]

    @cached_property
    def speeds(self) -> Array:
        return quat.length(self.steps[:, :2]) * RATE

    @cached_property
    def table(self) -> PoseTable:
        return PoseTable(self.travel, self.pose, self.oddness)

    def findings(self, key: int) -> list[str]:
        """Return what indexing found out about a clip."""
        entry = next((entry for clip, entry in zip(self.clips, self.indexed, strict=True) if clip.key == key), None)
        if entry is None:
            return []
        takes = [take for take in entry.takes if not take.mirrored]
        left_out = entry.motion.frames - sum(len(take.root) for take in takes)
        drift = max((float(np.ptp(take.floor)) for take in takes), default=0)
        travel = sum(_steps(take.root)[:, :2].sum(axis=0) for take in takes) + np.zeros(2)
        notes = {
            "loops": entry.period < entry.motion.frames,
            "in place": entry.in_place,
            f"travels {np.degrees(np.arctan2(travel[1], travel[0])):.0f}° to the left of its facing": quat.length(
                travel
            )
            > 0.5,
            f"floor varies by {drift * 100:.0f} cm": drift > 0.01,
            f"{left_out} stray frames left out": left_out,
        }
        return [note for note, holds in notes.items() if holds]

    def seconds_in(self, row: int) -> float:
        """Return how far into its clip a row is; for a made one, where its stride begins."""
        if made := self.making(row):
            return made.seconds
        return self.frame[row] % self.indexed[self.clip[row]].period / RATE


def remembered(work: Callable[..., _Result]) -> Callable[..., _Result]:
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
    body: Body | None = None,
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
    takes = [take for entry in indexed for take in entry.takes]
    if not takes:
        raise Refusal("the clips are too short or too broken to search")
    rows = _rows(clips, indexed)
    mean_pose = rows["pose"].mean(axis=0)
    rows["pose"] -= mean_pose
    ankle_height = _ankle_height(takes, indexed[0].motion.skeleton, body)
    mirror = find_mirror(poses.transformed(scale=1 / scale), body)
    return Database(clips, indexed, scale, body, schema, ankle_height, mirror, mean_pose, takes, **rows)


def extended(database: Database, made: Sequence[Made]) -> Database:
    """Return the database with made clips after its own, whose rows keep their numbers."""
    if not made:
        return database
    clips, indexed = [each.clip for each in made], [each.indexed for each in made]
    rows = _rows(clips, indexed)
    rows["pose"] -= database.mean_pose
    for name, count in (("starts", len(database.take)), ("take", len(database.takes)), ("clip", len(database.clips))):
        rows[name] += count
    return replace(
        database,
        clips=[*database.clips, *clips],
        indexed=[*database.indexed, *indexed],
        takes=[*database.takes, *(take for entry in indexed for take in entry.takes)],
        made=made,
        base=database,
        **{name: np.concatenate([getattr(database, name), values]) for name, values in rows.items()},
    )


def _rows(clips: Sequence[Clip], indexed: Sequence[Indexed]) -> dict[str, Any]:
    """Return the database's arrays, by the names of its fields."""
    takes = [take for entry in indexed for take in entry.takes]
    lengths = np.array([len(take.root) for take in takes])
    owners = np.repeat(np.arange(len(clips)), [len(entry.takes) for entry in indexed])
    clip = np.repeat(owners, lengths)
    frame = np.concatenate([take.start + np.arange(len(take.root)) for take in takes])
    seconds = frame % np.array([entry.period for entry in indexed])[clip] / RATE
    excluded = _within(clip, seconds, [each.excluded for each in clips])
    # A row can be played up to the end of its take, or to the next excluded one.
    stops = np.union1d(np.cumsum(lengths), np.flatnonzero(excluded))
    remaining = np.where(
        excluded, -1, stops[np.searchsorted(stops, np.arange(len(clip)), "right")] - np.arange(len(clip)) - 1
    )

    def gathered(of: Callable[[Take], Array], kind: type | None = None) -> Array:
        return np.concatenate([of(take) for take in takes], dtype=kind)

    return {
        "starts": np.cumsum(lengths) - lengths,
        "take": np.repeat(np.arange(len(takes)), lengths),
        "clip": clip,
        "frame": frame,
        "remaining": remaining,
        "enterable": ~_within(clip, seconds, [each.no_entry for each in clips]),
        "pose": np.concatenate([np.hstack(parts) for entry in indexed for parts in entry.poses]),
        "travel": np.concatenate([travel.features for entry in indexed for travel in entry.travels]),
        "oddness": gathered(lambda take: take.oddness, np.float32),
        "posture_oddness": gathered(lambda take: take.posture_oddness, np.float32),
        "fidgeting": gathered(lambda take: take.fidgeting, np.float32),
        "flight": gathered(lambda take: blur(~take.contacts.any(axis=1), 0.2), np.float32),
        "frozen": gathered(_frozen),
        "idle": gathered(lambda take: minimum_filter1d(take.contacts.all(axis=1), int(2 * RATE))),
        "unrest": gathered(_unrest, np.float32),
        "contacts": gathered(lambda take: take.contacts),
        "places": gathered(lambda take: planar(take.root)),
        "headings": gathered(lambda take: take.root[:, 2]),
        "hips": gathered(lambda take: take.joints[:, HIPS]),
        "steps": gathered(lambda take: _steps(take.root)),
        "steady": gathered(_steady) & ~excluded,
    }


def _index(clip: Clip, scale: float, body: Body, schema: Sequence[Channel]) -> Indexed:
    motion = clip.motion.transformed(scale=1 / scale)
    motion = motion if clip.loop is False else cycles.closed(motion, body)
    loops = motion.frames > 2 and (cycles.is_loop(motion, body) if clip.loop is None else clip.loop)
    period = motion.frames - loops
    whole = cycles.repeated(motion, body) if loops else motion
    motion = cycles.with_travel(whole, body)
    takes = study(motion, body, clip.turn, clip.level)
    takes += [take.mirror() for take in takes if clip.mirror]
    return featured(motion, period, motion is not whole, takes, body, schema)


def featured(
    motion: Motion, period: int, in_place: bool, takes: list[Take], body: Body, schema: Sequence[Channel]
) -> Indexed:
    poses = [
        [pose_features(c, take, motion, body).astype(np.float32) for c in schema if not c.is_path] for take in takes
    ]
    travels = [Travel(take.root, schema) for take in takes]
    # A copy leaves behind every bone's track in the world, which is larger than the motion itself.
    return Indexed(replace(motion), period, in_place, takes, poses, travels)


def _within(clip: Array, seconds: Array, spans: list[Spans]) -> Array:
    inside = np.zeros(len(clip), bool)
    for index, (start, end) in ((index, span) for index, own in enumerate(spans) for span in own):
        inside |= (clip == index) & (seconds > start - 0.5 / RATE) & (seconds < end + 0.5 / RATE)
    return inside


def _steps(root: Array) -> Array:
    steps = turned(np.diff(root, axis=0), -root[:-1, 2])
    return np.r_[steps, steps[-1:]]


def _unrest(take: Take) -> Array:
    speeds = quat.length(rate_of(take.in_world(take.joints[:, : ANKLES.stop]))).max(axis=1)
    return maximum_filter1d(speeds, 9, origin=-3)


def _frozen(take: Take) -> Array:
    return maximum_filter1d(quat.length(rate_of(take.joints)).max(axis=1), int(RATE)) < _FROZEN


def _steady(take: Take) -> Array:
    velocity = _steps(take.root) * RATE
    speed = quat.length(velocity[:, :2])
    return (speed > 0.25) & (blur(np.abs(rate_of(speed)), 0.3) < 0.2 * speed) & (np.abs(velocity[:, 2]) < 0.9)


def _ankle_height(takes: Sequence[Take], skeleton: Skeleton, body: Body) -> float:
    """Planted feet show it whatever the rest pose, but not if they only ever run, kneel or swim."""
    heights = np.concatenate([(take.joints[:, ANKLES, 2] - take.joints[:, TOES, 2])[take.contacts] for take in takes])
    leg = body.legs[0]
    at_rest = float((skeleton.rest.world(leg.ankle)[0] - leg.track(skeleton.rest))[0, 2])
    if not len(heights):
        return at_rest
    seen = float(np.percentile(heights, 25))
    return at_rest if stands(skeleton, body) and abs(seen - at_rest) > _FLAT_ENOUGH else seen
