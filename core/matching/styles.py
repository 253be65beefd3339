"""Which clips, and which parts of them, the tags and the chooser ask for along a walk."""

from dataclasses import dataclass

import numpy as np

from ..errors import Refusal
from ..math import vectors as vec
from ..math.filters import blur
from ..math.vectors import Array
from .database import Database, cached_per_database

# Costs for each search. Finite, so that a wrong clip still beats none.
UNWANTED, TAG_NOT_ASKED_FOR = 40.0, 2.0
# Differences of carriage that an eye just notices, in m: the hips' and the head's height, the head's lead, the hands.
_NOTICED = np.array([0.03, 0.03, 0.04, 0.08, 0.08, 0.08, 0.08])
_MARKED = 4.0  # such differences; a take that strays less from a plain walk is in its style throughout


@dataclass(frozen=True, eq=False)
class Style:
    tag: str
    penalties: Array  # for each clip
    off_style: Array  # rows of the clips asked for in which the actor is not doing what they are tagged for

    @property
    def is_asked_for(self) -> bool:
        return bool(self.tag) or self.penalties.max() >= UNWANTED

    @property
    def wanted(self) -> Array:
        """Whether each clip may play."""
        return self.penalties <= self.penalties.min() + TAG_NOT_ASKED_FOR


def style_of(
    database: Database,
    tags: tuple[frozenset[str], ...],
    tag: str,
    chosen: frozenset[int] | None,
    is_chosen_by_tag: bool,
) -> Style:
    """`chosen` are the clips of the chooser's row that holds, if any does."""
    penalties = np.zeros(len(tags), np.float32)
    if chosen is not None:
        penalties[[index not in chosen for index in range(len(tags))]] = UNWANTED
    if tag and not is_chosen_by_tag:
        if not any(tag in each for each in tags):
            raise Refusal(f"a waypoint asks for the tag '{tag}', which no clip in use has")
        penalties[[tag not in each for each in tags]] += UNWANTED
    elif chosen is None:
        penalties[[bool(each) for each in tags]] = TAG_NOT_ASKED_FOR
    tagged = np.flatnonzero(penalties == penalties.min()).tolist() if tag else []
    return Style(tag, penalties, _off_style(database, tuple(tagged)))


@cached_per_database
def _off_style(database: Database, clips: tuple[int, ...]) -> Array:
    """A take of crouching opens and closes upright. Its style is how most of it differs from a plain walk."""
    off = np.zeros(len(database.clip), bool)
    if not clips:
        return off
    hips, head, hands = database.joints.hips, database.joints.head, database.joints.hands
    hands = (hands - hips[:, None])[..., ::2].reshape(-1, 4)
    carriage = np.c_[hips[:, 2], head[:, 2], head[:, 0] - hips[:, 0], hands] / _NOTICED
    plain = database.gait_penalty < 0.5
    walking = plain & (database.speeds > 0.3) & (database.speeds < 1.9) & ~np.isin(database.clip, clips)
    if not plain.any():
        return off
    usual = np.median(carriage[walking if walking.any() else plain], axis=0)
    for segment in np.unique(database.segment[np.isin(database.clip, clips)]):
        rows = np.flatnonzero(database.segment == segment)
        apart = vec.length(blur(carriage[rows], 0.4) - usual)
        usually, at_most = np.percentile(apart, [85, 97])
        off[rows] = apart < max(usually / 2 * (usually > _MARKED), _MARKED * (at_most > 3 * _MARKED))
    return off
