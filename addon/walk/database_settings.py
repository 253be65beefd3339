"""Reads the settings that a pose database is built with: those of each clip, and the schema."""

import re
from typing import Any, NamedTuple

from ...core.clips.clip import Clip, Spans
from ...core.errors import Refusal
from ...core.matching.schema import DEFAULT_SCHEMA, Channel, Kind
from ...core.rig.skeleton import Motion

_NUMBER = r"\s*(-?\d+(?:\.\d*)?)\s*"
_FRAME_RANGE = re.compile(f"{_NUMBER}(?:[-\N{EN DASH}]{_NUMBER})?")
_LOOPS = {"AUTO": None, "ON": True, "OFF": False}
_FARTHEST_OFFSET = 5.0  # s; how far ahead or behind a channel may sample the trajectory


class ClipSettings(NamedTuple):
    """The fields of a `Clip` other than its motion, as values that can be compared."""

    name: str
    key: int
    mirror: bool
    loop: bool | None
    bias: float
    excluded: Spans
    no_entry: Spans
    turn: float
    level: bool

    def with_motion(self, motion: Motion, plain: Motion) -> Clip:
        return Clip(motion=motion, plain=plain, **self._asdict())


def read_clip(character: Any, clip: Any) -> ClipSettings:
    """Return the settings of one of a character's clips."""
    group = character.databases.get(clip.database)
    return ClipSettings(
        name=clip.action.name,
        key=clip.key,
        mirror=clip.mirror,
        loop=_LOOPS[clip.loop],
        bias=clip.bias + (group.bias if group else 0),
        excluded=_spans(clip, clip.excluded),
        no_entry=_spans(clip, clip.no_entry),
        turn=clip.turn,
        level=clip.floor == "LEVEL",
    )


def _spans(clip: Any, text: str) -> Spans:
    """Return frame ranges such as "1-12, 80" as seconds into the clip."""
    first = clip.action.frame_range[0]
    spans = []
    for part in filter(str.strip, re.split("[,;]", text)):
        found = _FRAME_RANGE.fullmatch(part)
        if not found:
            raise Refusal(f"the clip '{clip.action.name}' has '{part.strip()}' where frames such as 10-25 belong")
        start, end = sorted((float(found[1]), float(found[2] or found[1])))
        spans.append(((start - first) / clip.fps, (end - first) / clip.fps))
    return tuple(spans)


def read_schema(character: Any) -> tuple[Channel, ...]:
    """Return a character's channels without repeats, or the default ones if it lists none."""
    return tuple(dict.fromkeys(_channel(row) for row in character.schema)) or DEFAULT_SCHEMA


def _channel(row: Any) -> Channel:
    channel = Channel(Kind[row.kind], row.weight, part=row.part, bone=row.bone)
    if not channel.is_path:
        return channel
    try:
        offsets = tuple(float(word) for word in re.split(r"[,;\s]+", row.offsets.strip(" ,;")))
    except ValueError:
        offsets = ()
    if not offsets or not all(abs(offset) <= _FARTHEST_OFFSET for offset in offsets):
        raise Refusal(f"the channel {channel.label} needs times within {_FARTHEST_OFFSET:g} s, such as -0.2, 0.4")
    return Channel(channel.kind, row.weight, offsets)
