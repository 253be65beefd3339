"""Bakes solved walks: keys each into a new action, then puts those on their characters and checks that they play."""

from contextlib import ExitStack
from dataclasses import dataclass

import bpy

from ...core.locomotion.animation import animation_of
from ...core.locomotion.remarks import remarks_on
from ...core.locomotion.review import Review
from ...core.locomotion.stored_plan import StoredPlan
from ...core.locomotion.walk import Walk
from .. import caches, exports, ownership, playback, rollback, timeline
from ..formats import FORMAT
from . import anchors, layers, output, targets
from .anchors import Anchor
from .layers import Placement
from .output import KeyedWalk, Output
from .requests import WalkInput
from .twist import twisted


@dataclass(frozen=True)
class Baked:
    """A walk in an action of its own, which does not touch the character until it is played."""

    rig: bpy.types.Object
    walk: Walk
    output: Output
    stored_plan: str
    anchors: list[Anchor]
    remarks: list[str]
    # The character's action, then those of its IK targets once they play; each with the action that it replaces.
    parts: list[tuple[KeyedWalk, bpy.types.Action | None]]

    @property
    def keyed(self) -> KeyedWalk:
        return self.output.keyed

    @property
    def action(self) -> bpy.types.Action:
        return self.keyed.action

    @property
    def frames(self) -> tuple[float, float]:
        return self.keyed.span

    @property
    def replaces(self) -> bpy.types.Action | None:
        return self.parts[0][1]

    @property
    def replaces_work(self) -> bool:
        """Whether it replaces anything but an untouched walk."""
        return self.keyed.replacement.is_work

    def tidy(self) -> None:
        """Remove the walk that this one replaces, if that is untouched and unused."""
        for keyed, old in self.parts:
            replaced = keyed.replacement.replaced
            if old and replaced and not keyed.replacement.is_work:
                layers.drop_if_unused(old, keyed.action, has_retired_strip=bool(replaced.track))


def key(context: bpy.types.Context, rig: bpy.types.Object, inputs: WalkInput, walk: Walk) -> Baked:
    written = output.write(context, rig, twisted(rig, animation_of(walk)), inputs.animated)
    remarks = [*inputs.remarks, *walk.remarks, *remarks_on(walk), *written.remarks]
    stored_plan = StoredPlan.of(walk.trajectory, walk.plan).to_json()
    return Baked(rig, walk, written, stored_plan, inputs.anchors, remarks, [_part(written.keyed)])


def _part(keyed: KeyedWalk) -> tuple[KeyedWalk, bpy.types.Action | None]:
    """Note the replaced action now, since its layer will soon play another or be gone."""
    replaced = keyed.replacement.replaced
    return keyed, replaced.action if replaced else None


def _alone(muted: ExitStack, keyed: KeyedWalk) -> Placement:
    """Put an action on its object, with nothing above it until `muted` closes."""
    placement = layers.place(keyed)
    muted.enter_context(placement.alone(keyed.is_body))
    keyed.item.update_tag(refresh={"OBJECT", "TIME"})
    return placement


def play(context: bpy.types.Context, bakes: list[Baked]) -> None:
    """Put walks on their characters, check that Blender plays them, and store their plans."""
    for baked in bakes:
        timeline.keep_values(context, baked.rig, baked.action)
    with ExitStack() as muted:
        muted.enter_context(ownership.kept(item for baked in bakes for item in baked.output.targets))
        placements = [[_alone(muted, baked.keyed)] for baked in bakes]
        for baked, placed in zip(bakes, placements, strict=True):
            for keyed in targets.keyed(context, baked.output, placed[0]):
                timeline.keep_values(context, keyed.item, keyed.action)
                baked.parts.append(_part(keyed))
                placed.append(_alone(muted, keyed))
        playback.verify(context, [baked.output.check for baked in bakes])

    for baked, placed in zip(bakes, placements, strict=True):
        for placement in placed:
            placement.inherit_strip_settings(placed[0].replaced_strip)
        baked.remarks.extend(placed[0].remarks)
        character = baked.rig.arcstride_character
        rollback.keep(character, "format", "plan")
        character.format = FORMAT
        character.plan = baked.stored_plan
        anchors.store(character, baked.anchors)
        caches.store.reviews[baked.rig.session_uid] = Review(baked.walk)
        caches.store.previews.discard(baked.rig.session_uid)
    rollback.on_success(exports.mark_clips)
