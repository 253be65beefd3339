"""Which style of clips the waypoints' tags and the chooser ask for along a walk."""

import numpy as np

from ..matching.database import Database
from ..matching.styles import Style, style_of
from ..math.runs import distinct_rows
from ..math.vectors import Array
from .request import WalkRequest


def styles_along(
    database: Database, direction: WalkRequest, times: Array, cruise: Array, passed: Array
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
    return [style_of(database, own, tags[t], direction.rules[r] if r >= 0 else None) for t, r in pairs], which
