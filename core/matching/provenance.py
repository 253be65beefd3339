"""Relates the rows of synthesized clips to the user's clips that they were synthesized from."""

import numpy as np

from ..math.vectors import Array
from .database import Database, cached_per_database


@cached_per_database
def clip_origins(database: Database) -> Array:
    """Return, for each clip, its own index or that of the clip that it was synthesized from; -1 for a fallback."""
    return np.array([*range(len(database.own.clips)), *(each.origin for each in database.synthesized)])


def by_origin(database: Database, clip_values: Array, fallback_value: float = 0) -> Array:
    """Return a value for each row, from one for each of the user's clips. A synthesized row has its origin's."""
    return np.r_[clip_values, fallback_value][clip_origins(database)][database.clip]


def inherited(database: Database, mask: Array) -> Array:
    """Extend a mask over the user's rows to all rows. A synthesized row has the value at the start of its stride."""
    by_clip = np.array([each.origin >= 0 and mask[each.sources[0]] for each in database.synthesized], bool)
    return np.r_[mask, by_clip[database.clip[len(mask) :] - len(database.own.clips)]]


def is_synthesized_as(database: Database, kind: str) -> Array:
    """Return whether each row is in a synthesized clip of a kind, such as "stand"."""
    by_clip = [False] * len(database.own.clips) + [each.kind == kind for each in database.synthesized]
    return np.array(by_clip)[database.clip]
