"""Synthesizes the clips that a library lacks from a stride that it has, and adds them to its database."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ..clips.clip import Clip
from ..clips.segments import segments_of
from ..matching.database import Database, SynthesizedClip, extended
from ..matching.fallback import locate
from ..matching.indexing import IndexedClip, Memo, index_segments
from ..math.vectors import Array
from ..rig.skeleton import Motion
from . import stances
from .gait_cycle import GaitCycle, gait_cycle
from .moves import perform
from .performer import Performer
from .recipes import Recipe

_KEPT_DATABASES = 4  # enough to go back and forth between a few speeds; each is a copy of all the rows
_KEPT_CLIPS = 200  # for each source clip
_Value = TypeVar("_Value")


def with_synthesized_clips(database: Database, recipes: Iterable[Recipe]) -> Database:
    """Return the database with the recipes' clips after its own. One whose source frames are gone is left out."""
    ordered = tuple(sorted(recipes))

    def build() -> Database:
        return extended(database, [clip for recipe in ordered if (clip := _synthesized(database, recipe))])

    return _cached(database.derived.setdefault(with_synthesized_clips, {}), ordered, build, _KEPT_DATABASES)


def _cached(memo: Memo, key: Hashable, compute: Callable[[], _Value], most: int) -> _Value:
    """Return a memo's value, computing it if need be. A full memo drops its oldest."""
    if key not in memo:
        value = compute()
        if len(memo) >= most:
            del memo[next(iter(memo))]
        memo[key] = value
    return memo[key]


def _synthesized(database: Database, recipe: Recipe) -> SynthesizedClip | None:
    # The stride and the stand may each be in this database, or in its fallback.
    stride, stand = locate(database, recipe.stride), locate(database, recipe.stand)
    if not stride or not stand:
        return None
    (source, rows), (stand_source, stand_rows) = stride, stand
    clip = int(source.clip[rows[0]])
    # Cached with the stride's own clip, the result outlives a change to any other.
    memo = source.indexed[clip].synthesized
    context = stand_source.indexed[stand_source.clip[stand_rows[0]]], round(source.ankle_height, 3)

    def style() -> tuple[GaitCycle, Motion]:
        is_pose = len(stand_rows) == 1
        stance = stances.from_row(*stand) if is_pose else stances.from_cycle(gait_cycle(*stand, runs=False))
        return gait_cycle(source, rows, recipe.runs), stance

    def index() -> IndexedClip:
        cycle, stance = _cached(memo, (recipe.stride, recipe.runs, recipe.stand, context), style, _KEPT_CLIPS)
        motion, contacts = perform(recipe, Performer(cycle, stance, recipe.speed))
        return _indexed(database, motion, contacts, float(source.posture_penalty[rows].mean()))

    indexed, original = _cached(memo, (recipe, context), index, _KEPT_CLIPS), source.clips[clip]
    return SynthesizedClip(
        clip=Clip(original.name, indexed.motion, recipe.key, mirror=False, bias=max(original.bias, 0)),
        indexed=indexed,
        kind=recipe.kind,
        origin=clip if source is database else -1,
        sources=np.concatenate([np.zeros(0, int), *(own for owner, own in (stride, stand) if owner is database)]),
        seconds=source.seconds_in(rows[0]),
    )


def _indexed(database: Database, motion: Motion, contacts: Array, posture_penalty: float) -> IndexedClip:
    """Index a synthesized motion with the contacts that were planned for it, and its stride's posture penalty."""
    segments = []
    for segment in segments_of(motion, database.body, level=True):
        frames = len(segment.root)
        segments.append(
            replace(
                segment,
                contacts=contacts[segment.start : segment.start + frames],
                gait_penalty=np.full(frames, posture_penalty),
                posture_penalty=np.full(frames, posture_penalty),
                fidget_penalty=np.zeros(frames),
            )
        )
    return index_segments(motion, motion.frames, False, segments, database.body, database.schema)
