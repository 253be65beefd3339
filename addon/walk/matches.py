"""Decides which clips play when: afresh, by revising the stored plan, or by a retake. Changes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import bpy
import numpy as np

from ...core.errors import Refusal
from ...core.quaternions import Array
from ...core.walk import planner
from ...core.walk.costs import Costs, favour
from ...core.walk.review import Review
from ...core.walk.revision import Revision, course_of
from ...core.walk.route import UNWANTED, Route
from ...core.walk.signals import RATE
from ...core.walk.splice import cuts_in
from ...core.walk.walker import perform
from .. import Job, finish, scene
from . import briefs, databases, plans
from .briefs import Brief

_MARGIN = int(0.8 * RATE)  # frames either side of a stretch in which to find a way out of it and back
_LONGEST_STRETCH = int(2.5 * RATE)  # frames either side of the playhead
_ALREADY_SEEN = 8.0  # the cost of a frame that the last take had
Block = tuple[int, float, float]  # a clip's key, and the shares of the path between which it is kept off


@dataclass(frozen=True, eq=False)
class Match:
    brief: Brief
    costs: Costs
    rows: Array
    course: Array
    retakes: int
    remarks: Sequence[str] = ()

    def performed(self) -> Review:
        brief, matching = self.brief, self.brief.matching
        walk = perform(brief.database, brief.route, self.rows, matching.blend, brief.fps, brief.ground, matching.warps)
        return Review(self.costs, self.rows, walk)


def match(
    context: bpy.types.Context, rig: bpy.types.Object, shared: databases.Shared, afresh: bool = False
) -> Job[Match]:
    briefs.check(rig)  # before the wait for a database
    database = yield from databases.refreshing(rig, shared)
    return (yield from search(rig, briefs.read(context, rig, database, shared=shared), afresh))


def search(rig: bpy.types.Object, brief: Brief, afresh: bool = False) -> Job[Match]:
    """Wherever nothing that the search depends on has changed, the stored plan stands, with its retakes."""
    costs, stored = costs_for(rig, brief), plans.load(rig.arcstride_character)
    revision = None if afresh else _revision(stored, brief, costs)
    searching = revision.searched(costs) if revision else planner.plan_route(costs)
    try:
        while True:
            yield next(searching) / len(brief.route.times), "Matching"
    except StopIteration as done:
        rows = done.value
    if stored and revision:
        return Match(brief, costs, rows, revision.course, stored.retakes)
    lost = bool(stored and stored.retakes and not afresh)
    remarks = ["So much has changed that the whole path was matched again, without its retakes"] * lost
    return Match(brief, costs, rows, course_of(costs), 0, remarks)


def after_path_edit(context: bpy.types.Context, rig: bpy.types.Object) -> Match | None:
    """Return the stored plan with the changed stretches searched again, if that is all that is needed.

    Reading every clip's keys would take longer than this search, so only those that it plays are checked.
    """
    stored, database = plans.load(rig.arcstride_character), databases.last_built(rig)
    if not stored or not database:
        return None
    try:
        brief = briefs.read(context, rig, database)
    except Refusal:  # the cause may lie in a clip that has since been mended
        return None
    revision = _revision(stored, brief, costs := costs_for(rig, brief))
    if not revision or not len(revision.stretches):
        return None
    rows = finish(revision.searched(costs))
    fresh = databases.are_unedited(rig, np.unique(database.clip[rows]).tolist())
    return Match(brief, costs, rows, revision.course, stored.retakes) if fresh else None


def _revision(stored: plans.Plan | None, brief: Brief, costs: Costs) -> Revision | None:
    if not stored or stored.asked != plans.asked(brief) or (rows := plans.rows_of(stored, brief.database)) is None:
        return None
    return Revision.of(costs, rows, np.array(stored.course))


def stored_take(context: bpy.types.Context, rig: bpy.types.Object) -> Match:
    if not (stored := plans.load(rig.arcstride_character)):
        raise Refusal(f"'{rig.name}' has no stored plan yet; match a path first")
    brief = briefs.read(context, rig, databases.current(rig), stored.gaits)
    rows = plans.rows_of(stored, brief.database)
    if rows is None or len(rows) != len(brief.route.times):
        raise Refusal("the stored plan no longer fits the path, the pace or the clips; match the path again")
    costs = costs_for(rig, brief)
    return Match(brief, costs, rows, course_of(costs), stored.retakes)


def retake(context: bpy.types.Context, rig: bpy.types.Object, block: bool) -> tuple[Match, Block]:
    """Match the stretch that is playing again: without its clip, or just differently. Return the stretch too."""
    character, before = rig.arcstride_character, stored_take(context, rig)
    brief, rows = before.brief, before.rows
    database, route, step = brief.database, brief.route, brief.matching.step
    now = route_frame(context, rig, route)
    if now is None:
        raise Refusal("the current frame is not within the walk")
    low, high = (route.lap, 2 * route.lap) if route.lap else (0, len(rows) - 1)
    edges = np.r_[low, (cuts := cuts_in(database, rows))[(cuts > low) & (cuts < high)], high]
    first = max(edges[edges <= now][-1], now - _LONGEST_STRETCH)
    last = min(np.r_[edges[edges > now], high][0], now + _LONGEST_STRETCH)
    start, stop = max((first - _MARGIN) // step * step, low), min(-(-(last + _MARGIN) // step) * step, high)

    clip, shares = int(database.clip[rows[now]]), np.clip(route.line.share(route.along[[first, last]]), 0, 1)
    stretch = database.clips[clip].key, float(shares[0]), float(shares[1])
    if block:
        costs = searched = costs_for(rig, brief, more_blocks=[stretch])
    else:
        extra = favour(database, character.seed + before.retakes + 1)
        extra[rows[first:last]] += _ALREADY_SEEN
        # Another lap of the same cycle would look just the same.
        extra[np.isin(database.clip, database.clip[rows[first:last]])] += _ALREADY_SEEN / 4
        costs, searched = before.costs, costs_for(rig, brief, extra)
    rows = finish(planner.plan_again(searched, rows, start, stop))
    if route.lap:
        rows = np.r_[np.tile(rows[low:high], 3), rows[low]]
    if block and database.clip[rows[now]] == clip:
        raise Refusal(f"no other clip can stand in for '{database.clips[clip].name}' here")
    return Match(brief, costs, rows, course_of(costs), before.retakes + 1), stretch


def route_frame(context: bpy.types.Context, rig: bpy.types.Object, route: Route) -> int | None:
    """Return the frame of the route that plays on the scene's current frame."""
    time = (context.scene.frame_current - rig.arcstride_character.first_frame) / scene.frame_rate(context.scene)
    time = time % route.duration if route.lap else time
    return int(np.abs(route.times - time).argmin()) if 0 <= time <= route.duration + 1e-6 else None


def costs_for(
    rig: bpy.types.Object, brief: Brief, extra: Array | float = 0.0, more_blocks: Sequence[Block] = ()
) -> Costs:
    route, penalties = brief.route, brief.route.penalties.copy()
    shares, keys = route.line.share(route.along), np.array([clip.key for clip in brief.database.clips])
    shares = shares % 1 if route.lap else shares
    stored = [(block.clip, block.start, block.end) for block in rig.arcstride_character.blocks]
    for key, start, end in [*stored, *more_blocks]:
        within = (shares >= start - 1e-6) & (shares <= end + 1e-6)
        # A search just before the stretch plays on into it.
        within |= np.r_[within[brief.matching.step :], np.zeros(brief.matching.step, bool)]
        penalties[np.ix_(within, keys == key)] += 10 * UNWANTED
    return Costs(brief.database, replace(route, penalties=penalties), brief.matching, extra)
