"""Makes the clips that a library lacks from a stride that it has, and adds them to its database."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..clips.clip import Clip
from ..clips.segments import segments_of
from ..matching.database import Database, IndexedClip, SynthesizedClip, extended, featured
from ..matching.fallback import located
from ..math.vectors import Array
from ..rig.skeleton import Motion
from . import stances
from .gait_cycle import gait_cycle
from .moves import perform
from .performer import Performer
from .recipes import Recipe

_KEPT_DATABASES, _KEPT_CLIPS = 4, 200


def with_synthesized_clips(database: Database, recipes: Iterable[Recipe]) -> Database:
    """Recipes whose frames are no longer in the clips are left out."""
    ordered, known = tuple(sorted(recipes)), database.derived.setdefault(with_synthesized_clips, {})
    if ordered not in known:
        synthesized = [clip for recipe in ordered if (clip := _made(database, recipe))]
        _keep(known, ordered, extended(database, synthesized), _KEPT_DATABASES)
    return known[ordered]


def _keep(cache: dict, key: object, value: object, most: int) -> None:
    if len(cache) >= most:
        del cache[next(iter(cache))]
    cache[key] = value


def _made(database: Database, recipe: Recipe) -> SynthesizedClip | None:
    strode, stood = (located(database, span) for span in (recipe.stride, recipe.stand))
    if not strode or not stood:
        return None
    (home, rows), (stand_home, stand_rows) = strode, stood
    clip = int(home.clip[rows[0]])
    # Kept with the stride's own clip, it outlives a change to any other.
    known = home.indexed[clip].synthesized
    key = recipe, stand_home.indexed[stand_home.clip[stand_rows[0]]], round(home.ankle_height, 3)
    if key not in known:
        if (cast := (recipe.stride, recipe.runs, recipe.stand, *key[1:])) not in known:
            is_pose = len(stand_rows) == 1
            stance = stances.from_row(*stood) if is_pose else stances.from_cycle(gait_cycle(*stood, False))
            _keep(known, cast, (gait_cycle(home, rows, recipe.runs), stance), _KEPT_CLIPS)
        cycle, stance = known[cast]
        motion, down = perform(recipe, Performer(cycle, stance, recipe.speed))
        _keep(known, key, _indexed(database, motion, down, float(home.posture_penalty[rows].mean())), _KEPT_CLIPS)
    source = home.clips[clip]
    listed = Clip(source.name, known[key].motion, recipe.key, mirror=False, bias=max(source.bias, 0))
    sources = np.concatenate([own for owner, own in (strode, stood) if owner is database] or [np.zeros(0, int)])
    return SynthesizedClip(
        listed, known[key], recipe.kind, clip if home is database else -1, sources, home.seconds_in(rows[0])
    )


def _indexed(database: Database, motion: Motion, down: Array, gait_penalty: float) -> IndexedClip:
    segments = []
    for segment in segments_of(motion, database.body, level=True):
        odd = np.full(len(segment.root), gait_penalty)
        contacts = down[segment.start : segment.start + len(odd)]
        segments.append(
            replace(segment, contacts=contacts, gait_penalty=odd, posture_penalty=odd, fidget_penalty=0 * odd)
        )
    return featured(motion, motion.frames, False, segments, database.body, database.schema)
