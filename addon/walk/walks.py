"""Matches a character to its path, again or in part, and bakes the result."""

from dataclasses import dataclass, replace
from typing import Any

import bpy
import numpy as np

from ...core.errors import Refusal
from ...core.quaternions import Array
from ...core.walk import planner
from ...core.walk.joins import joined_up
from ...core.walk.planner import Costs
from ...core.walk.review import Review
from ...core.walk.route import UNWANTED
from ...core.walk.signals import RATE
from ...core.walk.splice import cuts_in
from ...core.walk.walker import perform
from .. import caches
from . import briefs, output, plans
from .briefs import Brief

_MARGIN = int(0.8 * RATE)  # frames either side of a stretch in which to find a way out of it and back
_LONGEST_STRETCH = int(2.5 * RATE)  # frames either side of the playhead
_ALREADY_SEEN = 8.0  # the cost of a frame that the last take had


@dataclass(frozen=True)
class Baked:
    action: bpy.types.Action
    remarks: list[str]


def match_path(context: bpy.types.Context, rig: bpy.types.Object) -> Baked:
    return bake(rig, *planned(rig, briefs.read(context, rig)))


def planned(rig: bpy.types.Object, brief: Brief) -> tuple[Brief, Costs, Array, int]:
    """If nothing that the search depends on has changed, the stored plan stands, with its retakes."""
    character = rig.arcstride_character
    costs, stored = _costs(character, brief), plans.load(character)
    rows = plans.rows_of(stored, brief) if stored and stored.asked == plans.asked(character, brief) else None
    return brief, costs, planner.plan_route(costs) if rows is None else rows, stored.retakes if stored else 0


def bake_again(context: bpy.types.Context, rig: bpy.types.Object) -> Baked:
    brief, rows, stored = _stored(context, rig)
    return bake(rig, brief, _costs(rig.arcstride_character, brief), rows, stored.retakes)


def retake(context: bpy.types.Context, rig: bpy.types.Object, block: bool) -> Baked:
    """Match the stretch that is playing again: without its clip for good, or just differently."""
    character, (brief, rows, stored) = rig.arcstride_character, _stored(context, rig)
    database, route, step = brief.database, brief.route, brief.matching.step
    now = route_frame(context, rig, route)
    if now is None:
        raise Refusal("the current frame is not within the walk")
    low, high = (route.lap, 2 * route.lap) if route.lap else (0, len(rows) - 1)
    edges = np.r_[low, (cuts := cuts_in(database, rows))[(cuts > low) & (cuts < high)], high]
    first, last = (
        max(edges[edges <= now][-1], now - _LONGEST_STRETCH),
        min(np.r_[edges[edges > now], high][0], now + _LONGEST_STRETCH),
    )
    start, stop = max((first - _MARGIN) // step * step, low), min(-(-(last + _MARGIN) // step) * step, high)

    extra = np.zeros(len(database.take))
    clip, shares = int(database.clip[rows[now]]), np.clip(route.line.share(route.along[[first, last]]), 0, 1)
    if not block:
        extra += planner.favour(database, character.seed + stored.retakes + 1)
        extra[rows[first:last]] += _ALREADY_SEEN
    costs = _costs(character, brief, extra, [(database.clips[clip].key, *shares)] * block)
    # What plays into the stretch must still be able to; what comes after it is pinned.
    entering = int(rows[start - 1]) + 1 if start else None
    rows = rows.copy()
    rows[start : stop + 1] = planner.plan(
        costs, start, stop, entering, int(rows[stop]) if stop < len(rows) - 1 else None
    )
    if route.lap:
        rows = np.r_[np.tile(rows[low:high], 3), rows[low]]
    if block and database.clip[rows[now]] == clip:
        raise Refusal(f"no other clip can stand in for '{database.clips[clip].name}' here")
    baked = bake(rig, brief, _costs(character, brief), rows, stored.retakes + 1)
    if block:
        added = character.blocks.add()
        added.name, added.clip, (added.start, added.end) = database.clips[clip].name, database.clips[clip].key, shares
        plans.store(character, brief, rows, stored.retakes + 1)
    return baked


def route_frame(context: bpy.types.Context, rig: bpy.types.Object, route: Any) -> int | None:
    """Return the frame of the route that plays on the scene's current frame."""
    time = (
        (context.scene.frame_current - rig.arcstride_character.first_frame)
        * context.scene.render.fps_base
        / context.scene.render.fps
    )
    time = time % route.duration if route.lap else time
    return int(np.abs(route.times - time).argmin()) if 0 <= time <= route.duration + 1e-6 else None


def _stored(context: bpy.types.Context, rig: bpy.types.Object) -> tuple[Brief, Array, plans.Plan]:
    if not (stored := plans.load(rig.arcstride_character)):
        raise Refusal(f"'{rig.name}' has no stored plan yet; match a path first")
    brief = briefs.read(context, rig, stored.gaits)
    if (rows := plans.rows_of(stored, brief)) is None:
        raise Refusal("the stored plan no longer fits the path, the pace or the clips; match the path again")
    return brief, rows, stored


def _costs(character: Any, brief: Brief, extra: Array | float = 0.0, more_blocks: list[tuple] | None = None) -> Costs:
    route, penalties = brief.route, brief.route.penalties.copy()
    shares, keys = route.line.share(route.along), np.array([clip.key for clip in brief.database.clips])
    shares = shares % 1 if route.lap else shares
    for key, start, end in [
        *((block.clip, block.start, block.end) for block in character.blocks),
        *(more_blocks or ()),
    ]:
        within = (shares >= start - 1e-6) & (shares <= end + 1e-6)
        # A search just before the stretch plays on into it.
        within |= np.r_[within[brief.matching.step :], np.zeros(brief.matching.step, bool)]
        penalties[np.ix_(within, keys == key)] += 10 * UNWANTED
    return Costs(brief.database, replace(route, penalties=penalties), brief.matching, extra)


def bake(rig: bpy.types.Object, brief: Brief, costs: Costs, rows: Array, retakes: int) -> Baked:
    character, database, route, joins = rig.arcstride_character, brief.database, brief.route, brief.joins
    walk = perform(database, route, rows, brief.matching.blend, brief.fps, brief.ground, brief.matching.warps)
    motion = joined_up(walk.motion, database.body, joins, route.arrivals, walk.places[:, 2], brief.standing)
    held = np.clip(np.arange(motion.frames) - joins.entry_frames, 0, walk.motion.frames - 1)
    places = (walk.places[held] - [0, 0, brief.lift]) * database.scale
    first = character.first_frame - joins.entry_frames
    action = output.write(
        rig,
        motion.transformed(scale=database.scale),
        database.body,
        places,
        walk.headings[held],
        first,
        bool(route.lap),
    )
    plans.store(character, brief, rows, retakes)
    review = caches.reviews[rig.session_uid] = Review(costs, rows, walk)
    return Baked(action, brief.remarks + remarks_on(review))


def remarks_on(review: Review) -> list[str]:
    size, remarks = review.database.scale, []
    for gap in review.gaps:
        start, end = ((along - review.route.line.span[0]) * size for along in (gap.start, gap.end))
        if gap.clip == "standing":
            remarks.append("The clips have none of standing still, so the start and stop are rough; add an idle clip")
        else:
            missing = f"add one of {gap.clip} at a speed of {gap.speed * size:.2g}"
            remarks.append(f"From {start:.1f} to {end:.1f} along the path the clips fit badly; {missing}")
    return remarks
