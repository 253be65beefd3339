"""A walk's chosen cuts, stored with the character so that an approved take bakes again unchanged."""

import json
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.clips.clip import Clip
from ...core.matching.database import Database, transitions_in
from ...core.matching.gaits import ClipSpeeds
from ...core.math.vectors import Array
from ...core.synthesis.recipes import Recipe
from .requests import Brief


@dataclass(frozen=True)
class Plan:
    asked: int  # a checksum of what the search was given, apart from the route
    gaits: ClipSpeeds
    pieces: list[tuple[int | str, bool, int, int]]  # a clip's key, whether mirrored, its first frame, and how many
    course: list[list[int]]  # see `revision.course_of`
    retakes: int
    outline: list[float]  # of where and when it was baked
    # The parts of `asked`, and of what the route's styles were worked out from.
    settings: int | None = None
    clips: dict[str, int] | None = None  # a checksum for each clip's key
    cast: int | None = None

    @property
    def recipes(self) -> set[Recipe]:
        """Of the made clips that it plays."""
        return {Recipe.of(key) for key, *_ in self.pieces if isinstance(key, str)}


def load(character: Any) -> Plan | None:
    return Plan(**json.loads(character.plan)) if character.plan else None


def written(character: Any, brief: Brief, database: Database, rows: Array, course: Array, retakes: int) -> str:
    starts = np.r_[0, transitions_in(database, rows)]
    pieces = [
        (
            database.clips[database.clip[first]].key,
            database.segments[database.segment[first]].mirrored,
            int(database.frame[first]),
            count,
        )
        for first, count in zip(rows[starts], np.diff(starts, append=len(rows)).tolist(), strict=True)
    ]
    plan = Plan(
        asked(brief),
        brief.trajectory.speeds,
        pieces,
        course.tolist(),
        retakes,
        outline(character, brief),
        _settings(brief),
        _clips(brief),
        brief.cast,
    )
    return json.dumps(vars(plan), separators=(",", ":"))


def outline(character: Any, brief: Brief) -> list[float]:
    trajectory = brief.trajectory
    totals = (
        *trajectory.path.place(trajectory.distance).mean(axis=0),
        trajectory.headings.mean(),
        trajectory.penalties.mean(dtype=float),
    )
    return np.round([character.first_frame, trajectory.duration, *totals], 4).tolist()


def _rules(clip: Clip) -> tuple:
    return clip.key, clip.mirror, clip.loop, clip.bias, clip.excluded, clip.no_entry, clip.motion.frames


def asked(brief: Brief) -> int:
    database = brief.database
    clips = [_rules(clip) for clip in database.clips]
    return zlib.crc32(repr((clips, database.schema, database.digest, brief.matching)).encode())


def _settings(brief: Brief) -> int:
    return zlib.crc32(repr((brief.database.schema, brief.matching)).encode())


def _clips(brief: Brief) -> dict[str, int]:
    pairs = zip(brief.database.clips, brief.database.clip_digests, strict=True)
    return {str(clip.key): zlib.crc32(repr((_rules(clip), digest)).encode()) for clip, digest in pairs}


def offers_more(plan: Plan, brief: Brief) -> bool:
    """Return whether a clip has been added or changed since the plan was made."""
    return plan.asked != asked(brief) and not _clips(brief).items() <= (plan.clips or {}).items()


def stands(plan: Plan, brief: Brief) -> bool:
    """A plan outlasts the loss of clips that it does not play. One with retakes outlasts any change to those."""
    if plan.asked == asked(brief):
        return True
    if not plan.clips or plan.settings != _settings(brief):
        return False
    used = {key for key, *_ in plan.pieces if isinstance(key, int)}
    used |= {span[0] for recipe in plan.recipes for span in (recipe.stride, recipe.stand)}
    now = _clips(brief)
    is_intact = all(now.get(str(key)) == plan.clips.get(str(key)) for key in used)
    return is_intact and (bool(plan.retakes) or not offers_more(plan, brief))


def rows_of(plan: Plan, database: Database) -> Array | None:
    """Return the plan's rows, or None if a stretch of its clips is gone."""
    rows = []
    for key, mirrored, first, count in plan.pieces:
        if (row := database.row_of(key, mirrored, first, count)) is None:
            return None
        rows += range(row, row + count)
    return np.array(rows)
