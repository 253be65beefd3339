"""Which clips the waypoints' tags, the chooser and the blocks ask for along a walk."""

import numpy as np

from ..matching.database import Database
from ..matching.styles import UNWANTED, Style, style_of
from ..math.runs import distinct_rows
from ..math.vectors import Array
from .path import Path
from .request import ChooserRule, WalkRequest
from .timing import Timing

_BLOCKED = 10 * UNWANTED  # more than a tag or the chooser can outweigh
_SHARE_TOLERANCE = 1e-6  # shares of the path are stored in single precision


def tags_along(timing: Timing, times: Array, shares: Array) -> tuple[list[str], Array]:
    """Return the tags that the waypoints ask for, and which of them applies at each time and share of the path."""
    tags, tag_index = [""], np.zeros(len(times), int)
    for index, waypoint in sorted(enumerate(timing.waypoints), key=lambda pair: pair[1].place):
        if waypoint.tag is not None:
            reached = shares >= waypoint.place - _SHARE_TOLERANCE
            if waypoint.wait > 0 and timing.arrivals:
                reached |= times >= timing.arrivals[index]  # a wait has its waypoint's tag, however its place rounds
            tag_index[reached] = len(tags)
            tags.append(waypoint.tag)
    return tags, tag_index


def styles_along(
    database: Database, request: WalkRequest, tags: list[str], tag_index: Array, times: Array, cruise: Array
) -> tuple[list[Style], Array]:
    """Return each distinct style, and which of them applies at each time."""
    rule_index = np.full(len(times), -1)
    for index, rule in reversed(list(enumerate(request.rules))):  # the first that holds wins
        has_tag = np.array([rule.tag in ("", tag) for tag in tags])[tag_index]
        rule_index[has_tag & _holds(rule, times, cruise)] = index
    pairs, style_index = distinct_rows(np.c_[tag_index, rule_index])

    # The starter clips follow the listed ones, and have no tags.
    untagged = (frozenset(),) * (len(database.clips) - len(request.clips))
    clip_tags = (*(clip.tags for clip in request.clips), *untagged)
    styles = []
    for tag, index in pairs:
        rule = request.rules[index] if index >= 0 else None
        styles.append(style_of(database, clip_tags, tags[tag], rule.clips if rule else None, bool(rule and rule.tag)))
    return styles, style_index


def _holds(rule: ChooserRule, times: Array, cruise: Array) -> Array:
    holds = (cruise >= rule.speeds[0]) & (cruise <= rule.speeds[1])
    if rule.custom:
        values = rule.custom.at(times)[:, 0]
        holds &= (values >= rule.limits[0]) & (values <= rule.limits[1])
    return holds


def with_blocks(penalties: Array, database: Database, request: WalkRequest, path: Path, distance: Array) -> Array:
    """Return (frames, clips) penalties with each blocked clip's raised on its stretch of the path."""
    penalties, step = penalties.copy(), request.matching.step
    shares = path.topology.wrapped(path.share(distance), 1)
    keys = np.array([clip.key for clip in database.clips])
    for block in request.blocks:
        start, end = path.from_drawn([block.start, block.end])
        within = shares <= end + _SHARE_TOLERANCE
        if block.start:  # one from the path's very start covers the approach too
            within &= shares >= start - _SHARE_TOLERANCE
        # A clip that is chosen one search interval before the stretch plays on into it.
        within |= np.r_[within[step:], np.zeros(step, bool)]
        penalties[np.ix_(within, keys == block.clip_key)] += _BLOCKED
    return penalties
