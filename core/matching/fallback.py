"""The starter clips on a user's own character: all of them if it has no clips, or a walk and a run to stand in."""

from collections.abc import Iterable

from ..clips.clip import Clip
from ..clips.starter_clips import NAMES, starter_clip
from ..math.vectors import Array
from ..rig.anatomy import find_body, stands
from ..rig.body import BodyPlan
from ..rig.retarget import retarget
from ..rig.skeleton import Skeleton
from .database import Database, build, cached_per_database
from .strides import ClipRange, strides_of

_WALK, _RUN = "Walk (procedural)", "Run (procedural)"


def retargeted(skeleton: Skeleton, body: BodyPlan, names: Iterable[str] = NAMES) -> list[Clip]:
    """Their keys are below zero, where no listed clip's is."""
    own = find_body(starter_clip(_WALK))
    return [Clip(name, retarget(starter_clip(name), own, skeleton, body), -1 - NAMES.index(name)) for name in names]


@cached_per_database
def fallback_database(database: Database) -> Database | None:
    """Return a database of the starter walk and run on the same character, unless it cannot take them."""
    skeleton = database.clips[0].motion.skeleton
    if not stands(skeleton, database.body):
        return None
    return build(retargeted(skeleton, database.body, (_WALK, _RUN)), database.schema, body=database.body)


def located(database: Database, span: ClipRange) -> tuple[Database, Array] | None:
    """Return the database that holds some frames, this one or its stand-ins, and their rows there."""
    home = database if span.key >= 0 or span.rows(database) is not None else fallback_database(database)
    rows = span.rows(home) if home else None
    return None if home is None or rows is None else (home, rows)


def fallback_stride(database: Database, runs: bool) -> ClipRange | None:
    if not (starters := fallback_database(database)):
        return None
    strides = strides_of(starters)
    own = starters.clip[strides.first] == runs
    return strides.span(int((strides.flaws + 1e6 * ~own).argmin())) if own.any() else None
