"""Keeps each character's pose database, and rebuilds it whenever what it was made from has changed."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...core.clips.clip import Clip, Spans
from ...core.clips.segments import SHORTEST_SEGMENT
from ...core.errors import Refusal
from ...core.matching import database, fallback
from ...core.matching.database import Database
from ...core.matching.schema import DEFAULT_SCHEMA, Channel, Kind
from ...core.math import quaternions as quat
from ...core.math import vectors as vec
from ...core.math.filters import RATE
from ...core.math.vectors import Array
from ...core.rig.retarget import retarget
from ...core.rig.skeleton import Motion
from .. import Job, caches, finish, keys
from ..settings import fields
from ..subjects import holder
from . import actions, paths, rigs
from .watches import Watch

_NUMBER = r"\s*(-?\d+(?:\.\d*)?)\s*"
_FARTHEST_OFFSET = 5.0  # s
_LONG_CLIP = 20 * RATE  # frames; a shorter one is as quickly read whole as in part


class ClipFingerprint(NamedTuple):
    """What a clip's motion on a character depends on."""

    rig: int
    home: int  # the armature that its action plays on
    fps: float
    keys: int


class _Source(NamedTuple):
    rig: int
    prints: list[ClipFingerprint]
    rules: list[tuple]
    schema: tuple[Channel, ...]


@dataclass(frozen=True)
class _Built:
    source: _Source
    motions: dict[ClipFingerprint, Motion]
    watches: dict[ClipFingerprint, Watch]  # on the long clips
    database: Database
    fingerprints: dict[int, int]


@dataclass
class Shared:
    """What was read once, for a job on many characters in which nothing is edited."""

    fingerprints: dict[int, int] = field(default_factory=dict)
    _splines: dict[int, list[Array]] = field(default_factory=dict)

    def splines(self, context: bpy.types.Context, path: bpy.types.Object) -> list[Array]:
        if path.session_uid not in self._splines:
            self._splines[path.session_uid] = paths.read_splines(context, path)
        return self._splines[path.session_uid]


def clips_in_use(rig: bpy.types.Object) -> list[Any]:
    character = holder(rig).arcstride_character
    switched_off = {group.name for group in character.databases if not group.enabled}
    return [clip for clip in character.clips if clip.action and clip.enabled and clip.database not in switched_off]


def current(rig: bpy.types.Object) -> Database:
    return finish(refreshing(rig, Shared()))


def _figure(rig: bpy.types.Object) -> int:
    """Return a number that changes with anything about an armature that changes how its actions play."""
    tilt, _, scale = rigs.stance(rig)
    links = tuple(
        (bone.name, bone.parent and bone.parent.name, bone.rotation_mode, bone.bone.use_connect)
        for bone in rig.pose.bones
    )
    return hash((rigs.rest_matrices(rig).tobytes(), links, tuple(tilt), scale, tuple(rigs.mapping(rig).items())))


def _source(rig: bpy.types.Object, fingerprints: dict[int, int]) -> _Source:
    """The keys of clips that are not among the `fingerprints` are read, and added to them."""
    owner, listed = holder(rig), clips_in_use(rig)
    if not listed and any(clip.action for clip in owner.arcstride_character.clips):
        raise Refusal(f"the database is empty, because all the clips of '{owner.name}' are turned off")
    for group in (*listed, *owner.arcstride_character.databases, *rig.arcstride_character.schema):
        fields.require_finite(group, "walk")
    homes = [clip.source or owner for clip in listed]
    figures = {home: _figure(home) for home in {rig, *homes}}
    for clip, home in zip(listed, homes, strict=True):
        if clip.action.session_uid not in fingerprints:
            fingerprints[clip.action.session_uid] = keys.fingerprint(clip.action, home)
    return _Source(
        figures[rig],
        [
            ClipFingerprint(figures[rig], figures[home], clip.fps, fingerprints[clip.action.session_uid])
            for clip, home in zip(listed, homes, strict=True)
        ],
        [(clip.action.name, *_rules(owner.arcstride_character, clip)) for clip in listed],
        _schema(rig.arcstride_character),
    )


def refreshing(rig: bpy.types.Object, shared: Shared) -> Job[Database]:
    """Characters with the same skeleton and clips get one and the same database."""
    source = _source(rig, shared.fingerprints)
    built = next((built for built in caches.store.databases.values() if built.source == source), None)
    built = built or (yield from _building(rig, source, caches.store.databases.get(rig.session_uid)))
    caches.store.databases[rig.session_uid] = replace(built, fingerprints=dict(shared.fingerprints))
    return built.database


def _building(rig: bpy.types.Object, source: _Source, before: _Built | None) -> Job[_Built]:
    motions = {key: before.motions[key] for key in source.prints if before and key in before.motions}
    watches, readers = {key: watch for key, watch in before.watches.items() if key in motions} if before else {}, {}
    for index, (key, clip) in enumerate(zip(source.prints, clips_in_use(rig), strict=True)):
        if key not in motions:
            yield index / len(source.prints), f"Indexing {clip.action.name}"
            if (home := clip.source or holder(rig)) not in readers:
                readers[home] = _reader(home, rig, key.home != key.rig)
            motions[key] = readers[home](clip)
            if motions[key].frames > _LONG_CLIP:
                watches[key] = Watch(clip.action, home)
    clips = [Clip(name, motions[key], *rules) for key, (name, *rules) in zip(source.prints, source.rules, strict=True)]
    if all(clip.motion.frames < SHORTEST_SEGMENT for clip in clips):
        yield 0.0, "Fitting the starter clips"
        clips += fallback.retargeted(rigs.placed_figure(rig).skeleton, rigs.body_of(rig))
    # Clips are retargeted to the body that the rest pose shows. Only sitting or swimming, they would show another.
    homes = zip(source.prints, (clip.source or holder(rig) for clip in clips_in_use(rig)), strict=True)
    body = rigs.body_of(rig) if any(key.home != key.rig and home.data != rig.data for key, home in homes) else None
    try:
        made = database.build(clips, source.schema, before and before.database, rigs.mapping(rig), body)
    except Refusal as cause:
        raise Refusal(f"no database was built for '{rig.name}': {cause}") from cause
    return _Built(source, motions, watches, made, {})


def last_built(rig: bpy.types.Object) -> Database | None:
    """Return the database if all that it was made from is as it was, but for its clips' keys, which are not read."""
    built = caches.store.databases.get(rig.session_uid)
    return built.database if built and built.source == _source(rig, dict(built.fingerprints)) else None


def plays_unedited(rig: bpy.types.Object, rows: Array) -> bool:
    """Return whether these rows of `last_built` still have the keys that they were made from."""
    built, listed = caches.store.databases[rig.session_uid], clips_in_use(rig)
    clips = built.database.clip[rows]

    def is_unedited(index: int) -> bool:
        action, home, key = listed[index].action, listed[index].source or holder(rig), built.source.prints[index]
        if key not in built.watches:
            return keys.fingerprint(action, home) == key.keys
        frames = built.database.frame[rows[clips == index]] % built.database.indexed[index].period
        return built.watches[key].is_unedited(action, home, np.r_[frames, frames + 1] / (built.motions[key].frames - 1))

    return all(map(is_unedited, np.unique(clips[clips < len(listed)]).tolist()))


def _reader(home: bpy.types.Object, rig: bpy.types.Object, differs: bool) -> Callable[[Any], Motion]:
    """Return a function that reads a clip of one armature as a motion of another."""
    skeleton = rigs.read_figure(home).skeleton

    def read(clip: Any) -> Motion:
        # Ending on the clip's very last key, a cycle closes whatever its own frame rate.
        first, last = clip.action.frame_range
        seconds = min((last - first) / clip.fps, actions.LONGEST_CLIP)
        return actions.read_motion(
            home, skeleton, clip.action, clip.fps, RATE, np.linspace(first, last, round(seconds * RATE) + 1)
        )

    if not differs:
        return read
    if rig.data == home.data:
        return lambda clip: read(clip).transformed(*_restood(home, rig))
    body, figure, target = rigs.body_of(home), rigs.placed_figure(rig), rigs.body_of(rig)
    return lambda clip: retarget(read(clip), body, figure.skeleton, target)


def _restood(home: bpy.types.Object, rig: bpy.types.Object) -> tuple[Any, float]:
    (was, _, size), (tilt, _, scale) = rigs.stance(home), rigs.stance(rig)
    return vec.unit(quat.multiply(tilt, quat.inverse(was))), scale / size


def _rules(character: Any, clip: Any) -> tuple:
    """Return the settings of a clip in the order of `Clip`'s fields."""
    group, loop = character.databases.get(clip.database), {"AUTO": None, "ON": True, "OFF": False}[clip.loop]
    bias, spans = clip.bias + (group.bias if group else 0), (_spans(clip, clip.excluded), _spans(clip, clip.no_entry))
    return clip.key, clip.mirror, loop, bias, *spans, clip.turn, clip.floor == "LEVEL"


def _spans(clip: Any, text: str) -> Spans:
    """Return "1-12, 80" as seconds into the clip."""
    spans, first = [], clip.action.frame_range[0]
    for part in filter(str.strip, re.split("[,;]", text)):
        if not (found := re.fullmatch(f"{_NUMBER}(?:[-\N{EN DASH}]{_NUMBER})?", part)):
            raise Refusal(f"the clip '{clip.action.name}' has '{part.strip()}' where frames such as 10-25 belong")
        start, end = sorted((float(found[1]), float(found[2] or found[1])))
        spans.append(((start - first) / clip.fps, (end - first) / clip.fps))
    return tuple(spans)


def _schema(character: Any) -> tuple[Channel, ...]:
    channels = []
    for row in character.schema:
        channel = Channel(Kind[row.kind], row.weight, part=row.part, bone=row.bone)
        if channel.is_path:
            try:
                offsets = tuple(float(word) for word in re.split(r"[,;\s]+", row.offsets.strip(" ,;")))
            except ValueError:
                offsets = ()
            if not offsets or not all(abs(offset) <= _FARTHEST_OFFSET for offset in offsets):
                raise Refusal(
                    f"the channel {channel.label} needs times within {_FARTHEST_OFFSET:g} s, such as -0.2, 0.4"
                )
            channel = Channel(channel.kind, row.weight, offsets)
        channels.append(channel)
    return tuple(dict.fromkeys(channels)) or DEFAULT_SCHEMA


def fill_schema(character: Any) -> None:
    """Replace the schema's channels by the default ones, to be edited."""
    character.schema.clear()
    for channel in DEFAULT_SCHEMA:
        row = character.schema.add()
        row.kind, row.weight, row.part = channel.kind.name, channel.weight, channel.part or "HIPS"
        row.offsets = ", ".join(map(str, channel.offsets)) or row.offsets


def fill_mapping(rig: bpy.types.Object) -> None:
    """Write out the bones that are found for each part, to be checked and edited."""
    has_own = any(not clip.source for clip in clips_in_use(rig)) and holder(rig) == rig
    body, names = current(rig).body if has_own else rigs.body_of(rig), rigs.read_figure(rig).skeleton.names
    for role, bone in body.roles.items():
        setattr(rig.arcstride_character.bones, role, "" if bone is None else names[bone])
