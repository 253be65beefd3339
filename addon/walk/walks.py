"""Bakes a character's matches, and previews them."""

from contextlib import ExitStack
from dataclasses import dataclass

import bpy
import numpy as np

from ...core.locomotion.joins import joined_up
from ...core.locomotion.review import Review
from ...core.math.filters import RATE
from .. import Job, caches, finish, playback, timeline
from ..formats import FORMAT
from . import anchors, databases, layers, matches, output, plans, requests
from .anchors import Anchor
from .matches import Match
from .remarks import remarks_on

_LONGEST_PREVIEW = 180 * RATE  # frames of a route that may be searched afresh between two redraws


@dataclass(frozen=True)
class Baked:
    """A walk in an action of its own, which does not touch the character until it is played."""

    rig: bpy.types.Object
    written: output.Written
    plan: str
    anchors: list[Anchor]
    review: Review
    remarks: list[str]
    replaces: bpy.types.Action | None

    @property
    def action(self) -> bpy.types.Action:
        return self.written.action

    @property
    def frames(self) -> tuple[float, float]:
        return self.written.span

    @property
    def replaces_work(self) -> bool:
        """Whether it replaces anything but an untouched walk."""
        return self.written.before.is_work

    def tidy(self) -> None:
        if self.replaces and not self.replaces_work:
            layers.drop_if_unused(self.replaces, self.action, held=bool(self.written.before.replaced.track))  # type: ignore[union-attr]


def play(context: bpy.types.Context, *bakes: Baked) -> Baked:
    """Put walks on their characters, and check that they play. Return the first."""
    for each in bakes:
        timeline.keep_values(context, each.rig, each.action)
    placed = [layers.place(each.rig, each.written) for each in bakes]
    with ExitStack() as silenced:
        for baked, each in zip(bakes, placed, strict=True):
            silenced.enter_context(each.alone(baked.written.is_body))
            each.rig.update_tag(refresh={"OBJECT", "TIME"})
        playback.verify(context, [each.written.check for each in bakes])
    for baked, own in zip(bakes, placed, strict=True):
        own.take_over()
        rig, character = baked.rig, baked.rig.arcstride_character
        baked.remarks.extend(own.remarks)
        character.format, character.plan = FORMAT, baked.plan
        anchors.store(character, baked.anchors)
        caches.store.reviews[rig.session_uid] = baked.review
        caches.store.previews.discard(rig.session_uid)
    return bakes[0]


def match_path(context: bpy.types.Context, rig: bpy.types.Object, afresh: bool = False) -> Job[Baked]:
    return play(context, keyed(context, rig, (yield from matches.match(context, rig, afresh))))


def bake_again(context: bpy.types.Context, rig: bpy.types.Object) -> Baked:
    return play(context, keyed(context, rig, matches.stored_take(context, rig)))


def retake(context: bpy.types.Context, rig: bpy.types.Object, block: bool) -> Baked:
    match, (key, start, end) = matches.retake(context, rig, block)
    baked = play(context, keyed(context, rig, match))
    if block:
        added = rig.arcstride_character.blocks.add()
        added.name = next(clip.name for clip in match.brief.database.clips if clip.key == key)
        added.clip = key
        start.store(added, "start")
        end.store(added, "end")
    return baked


def keyed(context: bpy.types.Context, rig: bpy.types.Object, match: Match) -> Baked:
    character, brief, review = rig.arcstride_character, match.brief, match.review
    database, trajectory, joins, walk = brief.database, brief.trajectory, brief.joins, review.walk
    motion = joined_up(walk.motion, database.body, joins, trajectory.arrivals, walk.places[:, 2], brief.standing)
    held = np.clip(np.arange(motion.frames) - joins.entry_frames, 0, walk.motion.frames - 1)
    places = (walk.places[held] - [0, 0, brief.lift]) * database.scale
    first = character.first_frame - joins.entry_frames
    motion, root = motion.transformed(scale=database.scale), (places, walk.headings[held])
    written = output.write(context, rig, motion, database.body, root, first, brief)
    plan = plans.written(character, brief, review.database, review.rows, match.course, match.retakes)
    remarks, replaced = [*brief.remarks, *match.remarks, *remarks_on(review)], written.before.replaced
    return Baked(rig, written, plan, brief.anchors, review, remarks, replaced and replaced.action)


def preview(context: bpy.types.Context, rig: bpy.types.Object) -> None:
    """Show what Match Path would now give, from the database as it was last built. Nothing is keyed."""
    path = rig.arcstride_character.path
    drawn = path and (path.type != "CURVE" or len(path.data.splines))
    if not drawn or not (database := databases.last_built(rig)):
        caches.store.reviews.pop(rig.session_uid, None)
        return
    uid, search = rig.session_uid, matches.Search.of(rig, requests.read(context, rig, database))
    caches.store.previews.discard(uid)
    if not search.is_baked:
        caches.store.previews.add(uid)
    if (shown := caches.store.reviews.get(uid)) and shown.costs.equals(search.costs):
        return
    if len(search.brief.trajectory.times) > _LONGEST_PREVIEW:
        caches.store.reviews.pop(uid, None)
    else:
        caches.store.reviews[uid] = finish(search.run()).review
