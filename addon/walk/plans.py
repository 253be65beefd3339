"""A walk's chosen cuts, stored with the character so that an approved take bakes again unchanged."""

import json
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.quaternions import Array
from ...core.walk.database import Database
from ...core.walk.gaits import Speeds
from ...core.walk.recipes import Recipe
from ...core.walk.splice import cuts_in
from .briefs import Brief


@dataclass(frozen=True)
class Plan:
    asked: int  # a checksum of what the search was given, apart from the route
    gaits: Speeds
    pieces: list[tuple[int | str, bool, int, int]]  # a clip's key, whether mirrored, its first frame, and how many
    course: list[list[int]]  # see `revision.course_of`
    retakes: int
    outline: list[float]  # of where and when it was baked

    @property
    def recipes(self) -> set[Recipe]:
        """Of the made clips that it plays."""
        return {Recipe.of(key) for key, *_ in self.pieces if isinstance(key, str)}


def load(character: Any) -> Plan | None:
    return Plan(**json.loads(character.plan)) if character.plan else None


def written(character: Any, brief: Brief, database: Database, rows: Array, course: Array, retakes: int) -> str:
    starts = np.r_[0, cuts_in(database, rows)]
    pieces = [
        (
            database.clips[database.clip[first]].key,
            database.takes[database.take[first]].mirrored,
            int(database.frame[first]),
            count,
        )
        for first, count in zip(rows[starts], np.diff(starts, append=len(rows)).tolist(), strict=True)
    ]
    plan = Plan(asked(brief), brief.route.speeds, pieces, course.tolist(), retakes, outline(character, brief))
    return json.dumps(vars(plan), separators=(",", ":"))


def outline(character: Any, brief: Brief) -> list[float]:
    route = brief.route
    totals = *route.line.place(route.along).mean(axis=0), route.headings.mean(), route.penalties.mean(dtype=float)
    return np.round([character.first_frame, route.duration, *totals], 4).tolist()


def asked(brief: Brief) -> int:
    database = brief.database
    clips = [
        (clip.key, clip.mirror, clip.loop, clip.bias, clip.excluded, clip.no_entry, clip.motion.frames)
        for clip in database.clips
    ]
    return zlib.crc32(repr((clips, database.schema, database.digest, brief.matching)).encode())


def rows_of(plan: Plan, database: Database) -> Array | None:
    """Return the plan's rows, or None if a stretch of its clips is gone."""
    rows = []
    for key, mirrored, first, count in plan.pieces:
        if (row := database.row_of(key, mirrored, first, count)) is None:
            return None
        rows += range(row, row + count)
    return np.array(rows)
