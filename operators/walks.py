"""The buttons for paths and walks."""

from contextlib import suppress
from typing import Any

import bpy
from bpy.props import BoolProperty

from ..addon import Job, Refusal
from .base import Button, CharacterButton, LongButton


class AddMannequin(Button):
    """Add a mannequin with a set of procedural clips, ready to walk"""

    bl_idname, bl_label = "arcstride.add_mannequin", "Add Mannequin"

    def run(self, context: bpy.types.Context) -> None:
        from ..addon.walk import mannequin

        mannequin.add_mannequin(context)


class DrawPath(CharacterButton):
    """Draw a new path on the floor with the freehand pen"""

    bl_idname, bl_label = "arcstride.draw_path", "Draw Path"

    def run(self, context: bpy.types.Context) -> str:
        from ..addon.walk import databases, paths

        with suppress(Refusal):  # the preview needs it, but a path can be drawn without
            databases.current(self.rig(context))
        paths.start_drawing(context, self.rig(context))
        return "Drag in the viewport to draw the path, then click Match Path"


class _Baking(CharacterButton):
    def outcome(self, baked: Any) -> str:
        if self.options.is_invoke:  # a script may still hold the last walk, but from clicks they would pile up
            baked.tidy()
        self.warn(*baked.remarks)
        first, last = baked.frames
        return "" if baked.remarks else f"Baked '{baked.action.name}', frames {first:g} to {last:g}"


class MatchPath(LongButton, _Baking):
    """Walk the character along its path, as a new action; where the path is as it was, so is the take"""

    bl_idname, bl_label = "arcstride.match_path", "Match Path"
    afresh: BoolProperty(
        name="Afresh",
        description="Search the whole path, and keep nothing of the stored take",
        options={"SKIP_SAVE"},
    )

    def job(self, context: bpy.types.Context) -> Job[str]:
        from ..addon.walk import walks

        return self.outcome((yield from walks.match_path(context, self.rig(context), self.afresh)))


class _WithPlan(_Baking):
    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        if not super().poll(context):
            return False
        return bool(cls.rig(context).arcstride_character.plan) or cls.needs(None, "Match a path first")


class BakeAgain(_WithPlan):
    """Bake the stored take without searching, whatever clips or matching settings have changed since"""

    bl_idname, bl_label = "arcstride.bake_again", "Bake Stored Take"

    def run(self, context: bpy.types.Context) -> str:
        from ..addon.walk import walks

        return self.outcome(walks.bake_again(context, self.rig(context)))


class BlockClip(_WithPlan):
    """Keep the clip that plays on this frame off this stretch of the path, and match that stretch again"""

    bl_idname, bl_label = "arcstride.block_clip", "Block This Clip Here"

    def run(self, context: bpy.types.Context) -> str:
        from ..addon.walk import walks

        return self.outcome(walks.block_clip(context, self.rig(context)))


class AnotherTake(_WithPlan):
    """Match the stretch around this frame differently, and leave the rest alone"""

    bl_idname, bl_label = "arcstride.another_take", "Another Take"

    def run(self, context: bpy.types.Context) -> str:
        from ..addon.walk import walks

        return self.outcome(walks.another_take(context, self.rig(context)))


class EnterFromPose(CharacterButton):
    """Keep the character's present pose as an action, and have the walk blend in from it"""

    bl_idname, bl_label = "arcstride.enter_from_pose", "Enter from This Pose"

    def run(self, context: bpy.types.Context) -> None:
        from ..addon.walk import actions

        rig = self.rig(context)
        rig.arcstride_character.entry = actions.pose_action(rig, f"{rig.name} Entry Pose")


class AddPolishLayer(CharacterButton):
    """Start an action whose keys add to the walk, and survive matching again"""

    bl_idname, bl_label = "arcstride.add_polish_layer", "Add Polish Layer"

    def run(self, context: bpy.types.Context) -> None:
        from ..addon.walk import layers

        layers.add_polish_layer(self.rig(context))


class AddRootBone(CharacterButton):
    """Add a bone above all others to carry the travel; the character's actions and skin look as they did"""

    bl_idname, bl_label = "arcstride.add_root_bone", "Add Root Bone"

    def run(self, context: bpy.types.Context) -> str:
        from ..addon.walk import root_bone

        return f"Added the bone '{root_bone.add(context, self.rig(context))}'"


class MatchCrowd(LongButton, CharacterButton):
    """Walk all selected characters on their paths; or, with one selected, a copy on each spline of its path"""

    bl_idname, bl_label = "arcstride.match_crowd", "Match Crowd"

    def involved(self, context: bpy.types.Context) -> list[bpy.types.Object]:
        return [self.rig(context), *context.view_layer.objects.selected]

    def job(self, context: bpy.types.Context) -> Job[None]:
        from ..addon.walk import crowds

        self.warn(*(yield from crowds.match_crowd(context, self.rig(context))))


CLASSES = (
    AddMannequin,
    DrawPath,
    MatchPath,
    BakeAgain,
    BlockClip,
    AnotherTake,
    EnterFromPose,
    AddPolishLayer,
    AddRootBone,
    MatchCrowd,
)
