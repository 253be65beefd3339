"""Which clips, and which parts of them, the tags and the chooser ask for along a walk."""

from dataclasses import dataclass

import numpy as np

from .. import quaternions as quat
from ..errors import Refusal
from ..quaternions import Array
from .database import Database, remembered
from .direction import Direction, Rule
from .signals import blur, distinct_rows
from .takes import HANDS, HEAD, HIPS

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


def styles_along(
    database: Database, direction: Direction, times: Array, cruise: Array, passed: Array
) -> tuple[list[Style], Array]:
    """Return each distinct style, and which of them applies at each time. `passed` has a row a waypoint."""
    tags, tag = [""], np.zeros(len(times), int)
    for waypoint, beyond in sorted(zip(direction.waypoints, passed, strict=True), key=lambda pair: pair[0].place):
        if waypoint.tag is not None:
            tag[beyond] = len(tags)
            tags.append(waypoint.tag)
    rule = np.full(len(times), -1)
    for index, row in reversed(list(enumerate(direction.rules))):
        holds = (cruise >= row.speeds[0]) & (cruise <= row.speeds[1]) & (row.holds(times) if row.holds else True)
        rule[holds & np.array([row.tag in ("", name) for name in tags])[tag]] = index
    pairs, which = distinct_rows(np.c_[tag, rule])
    # The starter clips follow the listed ones, and have no tags.
    own = direction.tags + (frozenset(),) * (len(database.clips) - len(direction.tags))
    return [_style(database, own, tags[t], direction.rules[r] if r >= 0 else None) for t, r in pairs], which


def _style(database: Database, tags: tuple[frozenset[str], ...], tag: str, rule: Rule | None) -> Style:
    penalties = np.zeros(len(tags), np.float32)
    if rule:
        penalties[[index not in rule.clips for index in range(len(tags))]] = UNWANTED
    if tag and not (rule and rule.tag):
        if not any(tag in each for each in tags):
            raise Refusal(f"a waypoint asks for the tag '{tag}', which no clip in use has")
        penalties[[tag not in each for each in tags]] += UNWANTED
    elif not rule:
        penalties[[bool(each) for each in tags]] = TAG_NOT_ASKED_FOR
    tagged = np.flatnonzero(penalties == penalties.min()).tolist() if tag else []
    return Style(tag, penalties, _off_style(database, tuple(tagged)))


@remembered
def _off_style(database: Database, clips: tuple[int, ...]) -> Array:
    """A take of crouching opens and closes upright. Its style is how most of it differs from a plain walk."""
    off = np.zeros(len(database.clip), bool)
    if not clips:
        return off
    hips, head, hands = (database.joints[:, part] for part in (HIPS, HEAD, HANDS))
    hands = (hands - hips[:, None])[..., ::2].reshape(-1, 4)
    carriage = np.c_[hips[:, 2], head[:, 2], head[:, 0] - hips[:, 0], hands] / _NOTICED
    plain = database.oddness < 0.5
    walking = plain & (database.speeds > 0.3) & (database.speeds < 1.9) & ~np.isin(database.clip, clips)
    if not plain.any():
        return off
    usual = np.median(carriage[walking if walking.any() else plain], axis=0)
    for take in np.unique(database.take[np.isin(database.clip, clips)]):
        rows = np.flatnonzero(database.take == take)
        apart = quat.length(blur(carriage[rows], 0.4) - usual)
        usually, at_most = np.percentile(apart, [85, 97])
        off[rows] = apart < max(usually / 2 * (usually > _MARKED), _MARKED * (at_most > 3 * _MARKED))
    return off
