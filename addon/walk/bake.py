"""Bakes solved walks: keys each into a new action, then puts those on their characters and checks that they play."""

from contextlib import ExitStack
from dataclasses import dataclass

import bpy

from ...core.locomotion.animation import animation_of
from ...core.locomotion.remarks import remarks_on
from ...core.locomotion.review import Review
from ...core.locomotion.stored_plan import StoredPlan
from ...core.locomotion.walk import Walk
from .. import caches, playback, rollback, timeline
from ..formats import FORMAT
from . import anchors, layers, output
from .anchors import Anchor
from .requests import WalkInput
from .twist import twisted


@dataclass(frozen=True)
class Baked:
    """A walk in an action of its own, which does not touch the character until it is played."""

    rig: bpy.types.Object
    walk: Walk
    keyed: output.KeyedWalk
    stored_plan: str
    anchors: list[Anchor]
    remarks: list[str]
    replaces: bpy.types.Action | None

    @property
    def action(self) -> bpy.types.Action:
        return self.keyed.action

    @property
    def frames(self) -> tuple[float, float]:
        return self.keyed.span

    @property
    def replaces_work(self) -> bool:
        """Whether it replaces anything but an untouched walk."""
        return self.keyed.replacement.is_work

    def tidy(self) -> None:
        """Remove the walk that this one replaces, if that is untouched and unused."""
        replaced = self.keyed.replacement.replaced
        if self.replaces and replaced and not self.replaces_work:
            layers.drop_if_unused(self.replaces, self.action, has_retired_strip=bool(replaced.track))


def key(context: bpy.types.Context, rig: bpy.types.Object, inputs: WalkInput, walk: Walk) -> Baked:
    keyed = output.write(context, rig, twisted(rig, animation_of(walk)), inputs.animated)
    replaced = keyed.replacement.replaced
    remarks = [*inputs.remarks, *walk.remarks, *remarks_on(walk)]
    stored_plan = StoredPlan.of(walk.trajectory, walk.plan).to_json()
    return Baked(rig, walk, keyed, stored_plan, inputs.anchors, remarks, replaced.action if replaced else None)


def play(context: bpy.types.Context, bakes: list[Baked]) -> None:
    """Put walks on their characters, check that Blender plays them, and store their plans."""
    for baked in bakes:
        timeline.keep_values(context, baked.rig, baked.action)
    placements = [layers.place(baked.rig, baked.keyed) for baked in bakes]
    with ExitStack() as muted:
        for baked, placement in zip(bakes, placements, strict=True):
            muted.enter_context(placement.alone(baked.keyed.is_body))
            baked.rig.update_tag(refresh={"OBJECT", "TIME"})
        playback.verify(context, [baked.keyed.check for baked in bakes])

    for baked, placement in zip(bakes, placements, strict=True):
        placement.inherit_strip_settings()
        baked.remarks.extend(placement.remarks)
        character = baked.rig.arcstride_character
        rollback.keep(character, "format", "plan")
        character.format = FORMAT
        character.plan = baked.stored_plan
        anchors.store(character, baked.anchors)
        caches.store.reviews[baked.rig.session_uid] = Review(baked.walk)
        caches.store.previews.discard(baked.rig.session_uid)
