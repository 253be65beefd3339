"""Decides which clips play when: afresh, by revising the stored plan, or by a retake. Changes nothing."""

from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

import bpy
import numpy as np
from scipy.ndimage import maximum_filter1d

from ...core.errors import Refusal
from ...core.locomotion import repair
from ...core.locomotion.missing_clips import recipes_for
from ...core.locomotion.review import Review
from ...core.locomotion.trajectory import Trajectory
from ...core.matching import search
from ...core.matching.costs import Costs, seeded_preference
from ...core.matching.database import Database, transitions_in
from ...core.matching.revision import Revision, course_of
from ...core.matching.styles import UNWANTED
from ...core.math.filters import RATE
from ...core.math.vectors import Array
from ...core.synthesis.clips import with_synthesized_clips
from ...core.synthesis.recipes import Recipe
from .. import Job, finish, scene
from . import databases, plans, requests
from .anchors import Anchor
from .remarks import why_broken
from .requests import Brief

_MARGIN = int(0.8 * RATE)  # frames either side of a stretch in which to find a way out of it and back
_LONGEST_STRETCH = int(2.5 * RATE)  # frames either side of the playhead
_ALREADY_SEEN = 8.0  # the cost of a frame that the last take had
Block = tuple[int, Anchor, Anchor]  # a clip's key, and the places between which it is kept off
_Result = TypeVar("_Result")


@dataclass(frozen=True, eq=False)
class Match:
    brief: Brief
    review: Review
    course: Array
    retakes: int
    remarks: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Search:
    """Wherever nothing that it depends on has changed, the stored plan stands, with its retakes."""

    brief: Brief
    costs: Costs
    stored: plans.Plan | None
    revision: Revision | None
    is_baked: bool  # whether the brief asks for just the walk that was last baked

    @staticmethod
    def of(rig: bpy.types.Object, brief: Brief, afresh: bool = False, database: Database | None = None) -> "Search":
        """`database` is one that already has the made clips."""
        stored = None if afresh else plans.load(rig.arcstride_character)
        kept = stored if stored and plans.stands(stored, brief) else None
        costs = costs_for(rig, brief, database or with_synthesized_clips(brief.database, _recipes(brief, kept)))
        if not stored or not kept or (rows := plans.rows_of(stored, costs.database)) is None:
            return Search(brief, costs, stored, None, False)
        is_baked = np.allclose(stored.outline, plans.outline(rig.arcstride_character, brief), 0, 1e-3)
        is_recast = stored.cast not in (None, brief.cast)
        revision = Revision.of(costs, rows, np.array(stored.course), is_recast)
        return Search(
            brief, costs, stored, revision, is_baked and not (is_recast and revision and len(revision.stretches))
        )

    def run(self) -> Job[Match]:
        costs, revision, retakes = self.costs, self.revision, self.stored.retakes if self.stored else 0
        if revision:
            rows = yield from _reporting(costs, revision.searched(costs))
            repairing = repair.repaired(costs, rows, self.brief.perform, _changed(rows, revision.rows))
            review, untried = (
                _sound((yield from _reporting(costs, repairing))),
                self.stored and plans.offers_more(self.stored, self.brief),
            )
            remarks = ["The take was kept for its retakes; Match Afresh tries the clips that are new or changed"]
            return Match(self.brief, review, revision.course, retakes, remarks if untried else ())
        tried = yield from _reporting(costs, repair.afresh(costs, self.brief.perform))
        remarks = ["So much has changed that the whole path was matched again, without its retakes"] * bool(retakes)
        return Match(self.brief, _sound(tried), course_of(costs), 0, remarks)


def _reporting(costs: Costs, searching: Generator[int, None, _Result]) -> Job[_Result]:
    try:
        while True:
            yield next(searching) / len(costs.trajectory.times), "Matching"
    except StopIteration as done:
        return done.value


def _changed(rows: Array, before: Array) -> Array:
    return np.asarray(maximum_filter1d(rows != before, 2 * _MARGIN + 1), bool)


def _sound(tried: repair.Attempt) -> Review:
    """A broken walk is never keyed, nor shown as if it could be."""
    review = Review(tried.costs, tried.rows, tried.walk)
    if broken := [fault for fault in tried.faults if fault.is_broken]:
        raise Refusal(why_broken(review, max(broken, key=lambda fault: fault.stop - fault.start)))
    return review


def match(
    context: bpy.types.Context, rig: bpy.types.Object, afresh: bool = False, shared: databases.Shared | None = None
) -> Job[Match]:
    """After an edit to one path, reading every clip would take longer than the search, so only those played are."""
    requests.check(rig)  # before the wait for a database
    search = None if afresh or shared else _with_last_database(context, rig)
    if search and search.revision and not search.is_baked:
        with suppress(Refusal):  # the cause may lie in a clip that has since been mended
            found = yield from search.run()
            if databases.plays_unedited(rig, found.review.database.sources(found.review.rows)):
                return found
    database = yield from databases.refreshing(rig, shared or databases.Shared())
    if not search or search.brief.database is not database:
        search = Search.of(rig, requests.read(context, rig, database, shared=shared), afresh)
    return (yield from search.run())


def searches_together(context: bpy.types.Context, rigs: Sequence[bpy.types.Object]) -> list[Search]:
    """Characters with the same clips search one database, which has the made clips of them all."""
    shared, read, recipes = databases.Shared(), [], {}
    for rig in rigs:
        requests.check(rig)
        read.append(brief := requests.read(context, rig, finish(databases.refreshing(rig, shared)), shared=shared))
        recipes.setdefault(brief.database, set()).update(_recipes(brief, plans.load(rig.arcstride_character)))
    made = {database: with_synthesized_clips(database, wanted) for database, wanted in recipes.items()}
    return [Search.of(rig, brief, database=made[brief.database]) for rig, brief in zip(rigs, read, strict=True)]


def _with_last_database(context: bpy.types.Context, rig: bpy.types.Object) -> Search | None:
    if not rig.arcstride_character.plan or not (database := databases.last_built(rig)):
        return None
    try:
        return Search.of(rig, requests.read(context, rig, database))
    except Refusal:  # the cause may lie in a clip that has since been mended
        return None


def _stored(context: bpy.types.Context, rig: bpy.types.Object) -> tuple[Brief, Costs, Array, int]:
    if not (stored := plans.load(rig.arcstride_character)):
        raise Refusal(f"'{rig.name}' has no stored plan yet; match a path first")
    brief = requests.read(context, rig, databases.current(rig), stored.gaits)
    database = with_synthesized_clips(brief.database, _recipes(brief, stored))
    rows = plans.rows_of(stored, database)
    if rows is None or len(rows) != len(brief.trajectory.times):
        raise Refusal("the stored plan no longer fits the path, the pace or the clips; match the path again")
    return brief, costs_for(rig, brief, database), rows, stored.retakes


def stored_take(context: bpy.types.Context, rig: bpy.types.Object) -> Match:
    brief, costs, rows, retakes = _stored(context, rig)
    return Match(brief, _sound(repair.attempt(costs, rows, brief.perform)), course_of(costs), retakes)


def retake(context: bpy.types.Context, rig: bpy.types.Object, block: bool) -> tuple[Match, Block]:
    """Match the stretch that is playing again: without its clip, or just differently. Return the stretch too."""
    character, (brief, costs, rows, retakes) = rig.arcstride_character, _stored(context, rig)
    database, trajectory, step = costs.database, brief.trajectory, brief.matching.step
    now = route_frame(context, rig, trajectory)
    if now is None:
        raise Refusal("the current frame is not within the walk")
    low, high = (trajectory.lap, 2 * trajectory.lap) if trajectory.lap else (0, len(rows) - 1)
    edges = np.r_[low, (cuts := transitions_in(database, rows))[(cuts > low) & (cuts < high)], high]
    first = max(edges[edges <= now][-1], now - _LONGEST_STRETCH)
    last = min(np.r_[edges[edges > now], high][0], now + _LONGEST_STRETCH)
    start, stop = max((first - _MARGIN) // step * step, low), min(-(-(last + _MARGIN) // step) * step, high)

    begins, ends = (brief.drawn.anchor_along(trajectory.path, along) for along in trajectory.distance[[first, last]])
    clip = int(database.origins[database.clip[rows[now]]])
    stretch = int(brief.database.clips[clip].key), begins, ends
    if block and (clip < 0 or stretch[0] < 0):
        raise Refusal("the starter set plays here, for want of any other clip; import one to take its place")
    if block:
        costs = searched = costs_for(rig, brief, database, more_blocks=[stretch])
    else:
        extra = seeded_preference(database, character.seed + retakes + 1)
        extra[rows[first:last]] += _ALREADY_SEEN
        # Another lap of the same cycle would look just the same.
        extra[np.isin(database.clip, database.clip[rows[first:last]])] += _ALREADY_SEEN / 4
        searched = costs_for(rig, brief, database, extra)
    found = finish(search.plan_again(searched, rows, start, stop))
    found = search.as_laps(found[low:high]) if trajectory.lap else found
    tried = finish(_reporting(costs, repair.repaired(searched, found, brief.perform, _changed(found, rows))))
    if block and (tried.is_broken or database.origins[database.clip[tried.rows[now]]] == clip):
        raise Refusal(f"no other clip can stand in for '{database.clips[clip].name}' here")
    return Match(brief, _sound(replace(tried, costs=costs)), course_of(costs), retakes + 1), stretch


def route_frame(context: bpy.types.Context, rig: bpy.types.Object, trajectory: Trajectory) -> int | None:
    """Return the frame of the route that plays on the scene's current frame."""
    time = (scene.present_frame(context.scene) - rig.arcstride_character.first_frame) / scene.frame_rate(context.scene)
    time = time % trajectory.duration if trajectory.lap else time
    return int(np.abs(trajectory.times - time).argmin()) if 0 <= time <= trajectory.duration + 1e-6 else None


def _recipes(brief: Brief, stored: plans.Plan | None) -> set[Recipe]:
    """Return those of the clips to make for this route, and for what is kept of a stored plan."""
    return recipes_for(brief.trajectory) | (stored.recipes if stored else set())


def costs_for(
    rig: bpy.types.Object,
    brief: Brief,
    database: Database,
    extra: Array | float = 0.0,
    more_blocks: Sequence[Block] = (),
) -> Costs:
    trajectory, penalties = brief.trajectory, brief.trajectory.penalties.copy()
    shares, keys = trajectory.path.share(trajectory.distance), np.array([clip.key for clip in brief.database.clips])
    shares = shares % 1 if trajectory.lap else shares
    character = rig.arcstride_character
    ends = brief.anchors[len(character.waypoints) :]
    stored = zip((block.clip for block in character.blocks), ends[::2], ends[1::2], strict=True)
    for key, start, end in [*stored, *more_blocks]:
        low, high = trajectory.path.share(brief.drawn.along(trajectory.path, (start, end)))
        # From the path's very start, a block takes in the walk over from the entry.
        within = ((shares >= low - 1e-6) | (not start.place)) & (shares <= high + 1e-6)
        # A search just before the stretch plays on into it.
        within |= np.r_[within[brief.matching.step :], np.zeros(brief.matching.step, bool)]
        penalties[np.ix_(within, keys == key)] += 10 * UNWANTED
    return Costs(database, replace(trajectory, penalties=penalties), brief.matching, extra)
