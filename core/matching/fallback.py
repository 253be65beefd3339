"""The starter clips on a user's character: all of them if it has no clips, or a walk and a run as fallbacks."""

from collections.abc import Iterable

import numpy as np

from ..clips.clip import Clip
from ..clips.starter_clips import NAMES, starter_clip
from ..math.vectors import Array
from ..rig.anatomy import find_body
from ..rig.body import BodyPlan
from ..rig.retarget import Retargeter
from ..rig.skeleton import Skeleton
from ..rig.standing import stands
from .database import Database, build, cached_per_database
from .strides import ClipRange, strides_of

_WALK, _RUN = "Walk (procedural)", "Run (procedural)"


def retargeted(skeleton: Skeleton, body: BodyPlan, names: Iterable[str] = NAMES) -> list[Clip]:
    """Return starter clips on a skeleton. Their keys are negative, unlike those of the user's clips."""
    walk = starter_clip(_WALK)
    retarget = Retargeter(walk.skeleton, find_body(walk), skeleton, body)
    results = {name: retarget(starter_clip(name)) for name in names}
    return [Clip(name, motion, -1 - NAMES.index(name), plain=plain) for name, (motion, plain) in results.items()]


@cached_per_database
def fallback_database(database: Database) -> Database | None:
    """Return a database of the starter walk and run on the same character, or None if its rest pose does not stand."""
    skeleton = database.clips[0].motion.skeleton
    if not stands(skeleton, database.body):
        return None
    return build(retargeted(skeleton, database.body, (_WALK, _RUN)), database.schema, body=database.body)


def locate(database: Database, clip_range: ClipRange) -> tuple[Database, Array] | None:
    """Return the database that holds a range of frames, which is this one or its fallback, and their rows in it."""
    if (rows := clip_range.rows(database)) is not None:
        return database, rows
    fallback = fallback_database(database) if clip_range.key < 0 else None
    if fallback and (rows := clip_range.rows(fallback)) is not None:
        return fallback, rows
    return None


def fallback_stride(database: Database, runs: bool) -> ClipRange | None:
    """Return the best stride of the starter run, or of the starter walk."""
    fallback = fallback_database(database)
    if not fallback:
        return None
    strides = strides_of(fallback)
    clip = [each.name for each in fallback.clips].index(_RUN if runs else _WALK)
    in_clip = fallback.clip[strides.first] == clip
    if not in_clip.any():
        return None
    return strides.clip_range(int(np.where(in_clip, strides.repeat_cost, np.inf).argmin()))
