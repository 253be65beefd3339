"""Keeps each character's pose database, and rebuilds it whenever what it was made from has changed."""

import re
from dataclasses import dataclass
from typing import Any

import bpy

from ...core.errors import Refusal
from ...core.walk import database
from ...core.walk.database import Clip, Database, Spans
from ...core.walk.schema import DEFAULT_SCHEMA, Channel, Kind
from ...core.walk.signals import RATE
from ...core.walk.skeleton import Motion
from .. import caches
from . import actions, rigs

_NUMBER = r"\s*(-?\d+(?:\.\d*)?)\s*"
_FARTHEST_OFFSET = 5.0  # s


@dataclass(frozen=True)
class _Built:
    source: tuple
    motions: dict[tuple, Motion]
    database: Database


def clips_in_use(character: Any) -> list[Any]:
    switched_off = {group.name for group in character.databases if not group.enabled}
    return [clip for clip in character.clips if clip.action and clip.enabled and clip.database not in switched_off]


def current(rig: bpy.types.Object) -> Database:
    character = rig.arcstride_character
    listed = clips_in_use(character)
    if not listed:
        raise Refusal(f"the database is empty, because '{rig.name}' has no clips in use")
    skeleton = rigs.read_figure(rig).skeleton
    tilt, _, scale = rigs.stance(rig)
    modes = tuple((bone.rotation_mode, bone.bone.use_connect) for bone in rig.pose.bones)
    shape = (skeleton.names, skeleton.parents, skeleton.offsets.tobytes(), skeleton.rotations.tobytes())
    figure = hash((shape, modes, tuple(tilt), scale))
    prints = [(figure, clip.fps, actions.fingerprint(clip.action, rig)) for clip in listed]
    rules, schema = [_rules(character, clip) for clip in listed], _schema(character)
    source = (prints, rules, schema, [clip.action.name for clip in listed])

    built = caches.databases.get(rig.session_uid)
    if built and built.source == source:
        return built.database
    motions = {}
    for key, clip in zip(prints, listed, strict=True):
        known = built and built.motions.get(key)
        motions[key] = known or actions.read_motion(rig, skeleton, clip.action, clip.fps, RATE)
    clips = [Clip(clip.action.name, motions[key], *rule) for clip, key, rule in zip(listed, prints, rules, strict=True)]
    try:
        result = database.build(clips, schema, built and built.database)
    except Refusal as cause:
        raise Refusal(f"no database was built for '{rig.name}': {cause}") from cause
    caches.databases[rig.session_uid] = _Built(source, motions, result)
    return result


def _rules(character: Any, clip: Any) -> tuple[int, bool, bool | None, float, Spans, Spans]:
    group = character.databases.get(clip.database)
    loop = {"AUTO": None, "ON": True, "OFF": False}[clip.loop]
    return (
        clip.key,
        clip.mirror,
        loop,
        clip.bias + (group.bias if group else 0),
        _spans(clip, clip.excluded),
        _spans(clip, clip.no_entry),
    )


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
