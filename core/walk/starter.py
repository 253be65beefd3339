"""The starter clips on a user's own character: all of them if it has no clips, or a walk and a run to stand in."""

from collections.abc import Iterable

from ..quaternions import Array
from .anatomy import Body, find_body
from .conform import stands
from .database import Clip, Database, build, remembered
from .retarget import retarget
from .skeleton import Skeleton
from .starter_clips import NAMES, starter_clip
from .strides import Span, strides_of

_WALK, _RUN = "Walk (procedural)", "Run (procedural)"


def retargeted(skeleton: Skeleton, body: Body, names: Iterable[str] = NAMES) -> list[Clip]:
    """Their keys are below zero, where no listed clip's is."""
    own = find_body(starter_clip(_WALK))
    return [Clip(name, retarget(starter_clip(name), own, skeleton, body), -1 - NAMES.index(name)) for name in names]


@remembered
def stand_ins(database: Database) -> Database | None:
    """Return a database of the starter walk and run on the same character, unless it cannot take them."""
    skeleton = database.clips[0].motion.skeleton
    if not stands(skeleton, database.body):
        return None
    return build(retargeted(skeleton, database.body, (_WALK, _RUN)), database.schema, body=database.body)


def located(database: Database, span: Span) -> tuple[Database, Array] | None:
    """Return the database that holds some frames, this one or its stand-ins, and their rows there."""
    home = database if span.key >= 0 or span.rows(database) is not None else stand_ins(database)
    rows = span.rows(home) if home else None
    return None if home is None or rows is None else (home, rows)


def stand_in_stride(database: Database, runs: bool) -> Span | None:
    if not (starters := stand_ins(database)):
        return None
    strides = strides_of(starters)
    own = starters.clip[strides.first] == runs
    return strides.span(int((strides.flaws + 1e6 * ~own).argmin())) if own.any() else None
