"""A walk's chosen cuts, stored with the character so that an approved take bakes again unchanged."""

import json
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.quaternions import Array
from ...core.walk.route import Gaits
from ...core.walk.splice import cuts_in
from .briefs import Brief

FORMAT = 1


@dataclass(frozen=True)
class Plan:
    asked: int  # a checksum of everything that the search was given
    gaits: Gaits
    pieces: list[tuple[int, bool, int, int]]  # a clip's key, whether it is mirrored, its first frame, and how many
    retakes: int


def load(character: Any) -> Plan | None:
    stored = json.loads(character.plan) if character.plan else {}
    return (
        Plan(stored["asked"], stored["gaits"], stored["pieces"], stored["retakes"])
        if stored.get("format") == FORMAT
        else None
    )


def store(character: Any, brief: Brief, rows: Array, retakes: int) -> None:
    database = brief.database
    pieces = [
        (
            database.clips[database.clip[first]].key,
            database.takes[database.take[first]].mirrored,
            int(database.frame[first]),
            len(rest) + 1,
        )
        for first, *rest in np.split(rows, cuts_in(database, rows))
    ]
    character.plan = json.dumps(
        {
            "format": FORMAT,
            "asked": asked(character, brief),
            "gaits": brief.route.gaits,
            "pieces": pieces,
            "retakes": retakes,
        }
    )


def asked(character: Any, brief: Brief) -> int:
    database, route = brief.database, brief.route
    clips = [
        (clip.key, clip.mirror, clip.loop, clip.bias, clip.excluded, clip.no_entry, clip.motion.frames)
        for clip in database.clips
    ]
    blocks = [(block.clip, block.start, block.end) for block in character.blocks]
    # Coarse sums, so that rounding on another machine does not count as a change.
    sums = [
        f"{np.abs(part).sum(dtype=float):.4g}"
        for part in (*np.diff(route.roots, axis=0).T, route.penalties, database.pose, database.travel)
    ]
    return zlib.crc32(repr((clips, blocks, database.schema, brief.matching, len(route.times), sums)).encode())


def rows_of(plan: Plan, brief: Brief) -> Array | None:
    """Return the plan's rows, or None if it no longer fits the route or a stretch of its clips is gone."""
    database, rows = brief.database, []
    keys = [database.clips[clip].key for clip in database.clip[database.starts]]
    for key, mirrored, first, count in plan.pieces:
        holds = (
            start + first - take.start
            for take, start, own in zip(database.takes, database.starts, keys, strict=True)
            if (own, take.mirrored) == (key, mirrored) and take.start <= first <= take.start + len(take.root) - count
        )
        if (row := next(holds, None)) is None:
            return None
        rows += range(row, row + count)
    return np.array(rows) if len(rows) == len(brief.route.times) else None
