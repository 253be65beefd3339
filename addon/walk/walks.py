"""Bakes a character's matches, and previews them."""

from dataclasses import dataclass

import bpy
import numpy as np

from ...core.walk.joins import joined_up
from ...core.walk.review import Review
from ...core.walk.signals import RATE
from .. import Job, caches, finish
from ..formats import FORMAT
from . import anchors, briefs, databases, layers, matches, output, plans
from .anchors import Anchor
from .matches import Match
from .remarks import remarks_on

_LONGEST_PREVIEW = 180 * RATE  # frames of a route that may be searched afresh between two redraws


@dataclass(frozen=True)
class Baked:
    """A walk in an action of its own, which does not touch the character until it is played."""

    rig: bpy.types.Object
    action: bpy.types.Action
    plan: str
    anchors: list[Anchor]
    review: Review
    remarks: list[str]
    replaces: bpy.types.Action | None
    replaces_work: bool  # whether that is anything but an untouched walk

    def play(self) -> "Baked":
        layers.play(self.rig, self.action, self.replaces_work)
        self.rig.arcstride_character.format, self.rig.arcstride_character.plan = FORMAT, self.plan
        anchors.store(self.rig.arcstride_character, self.anchors)
        caches.reviews[self.rig.session_uid] = self.review
        caches.previews.discard(self.rig.session_uid)
        return self

    def tidy(self) -> None:
        layers.drop_if_unused(self.replaces, self.action)


def match_path(context: bpy.types.Context, rig: bpy.types.Object, afresh: bool = False) -> Job[Baked]:
    return keyed(rig, (yield from matches.match(context, rig, afresh))).play()


def bake_again(context: bpy.types.Context, rig: bpy.types.Object) -> Baked:
    return keyed(rig, matches.stored_take(context, rig)).play()


def retake(context: bpy.types.Context, rig: bpy.types.Object, block: bool) -> Baked:
    match, (key, start, end) = matches.retake(context, rig, block)
    baked = keyed(rig, match).play()
    if block:
        added = rig.arcstride_character.blocks.add()
        added.name = next(clip.name for clip in match.brief.database.clips if clip.key == key)
        added.clip = key
        start.store(added, "start")
        end.store(added, "end")
    return baked


def keyed(rig: bpy.types.Object, match: Match) -> Baked:
    character, brief, review = rig.arcstride_character, match.brief, match.review
    database, route, joins, walk = brief.database, brief.route, brief.joins, review.walk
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
    plan = plans.written(character, brief, review.database, review.rows, match.course, match.retakes)
    return Baked(
        rig,
        action,
        plan,
        brief.anchors,
        review,
        [*brief.remarks, *match.remarks, *remarks_on(review)],
        layers.replaced(rig),
        layers.holds_work(rig),
    )


def preview(context: bpy.types.Context, rig: bpy.types.Object) -> None:
    """Show what Match Path would now give, from the database as it was last built. Nothing is keyed."""
    path = rig.arcstride_character.path
    drawn = path and (path.type != "CURVE" or len(path.data.splines))
    if not drawn or not (database := databases.last_built(rig)):
        caches.reviews.pop(rig.session_uid, None)
        return
    uid, search = rig.session_uid, matches.Search.of(rig, briefs.read(context, rig, database))
    caches.previews.discard(uid)
    if not search.is_baked:
        caches.previews.add(uid)
    if (shown := caches.reviews.get(uid)) and shown.costs.equals(search.costs):
        return
    if len(search.brief.route.times) > _LONGEST_PREVIEW:
        caches.reviews.pop(uid, None)
    else:
        caches.reviews[uid] = finish(search.run()).review
