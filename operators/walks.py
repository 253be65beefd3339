"""The buttons for clips, paths and walks."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import CollectionProperty, EnumProperty, StringProperty

from ..addon import Refusal, subjects
from .base import Button, CharacterButton


class ImportClips(Button):
    """Add BVH and FBX clips to the active armature, or make a character from them if there is none"""

    bl_idname, bl_label = "arcstride.import_clips", "Import Clips"
    bl_options = {"UNDO"}
    directory: StringProperty(
        name="Folder", description="Where the files are", subtype="DIR_PATH", options={"SKIP_SAVE"}
    )
    files: CollectionProperty(
        name="Files",
        description="The files to import; none means the whole folder",
        type=bpy.types.OperatorFileListElement,
        options={"HIDDEN", "SKIP_SAVE"},
    )
    filter_glob: StringProperty(default="*.bvh;*.fbx", options={"HIDDEN"})

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return not subjects.character(context) or CharacterButton.poll.__func__(cls, context)  # type: ignore[attr-defined]

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        if self.directory:
            return self.execute(context)
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def run(self, context: bpy.types.Context) -> str:
        from ..addon.walk import clip_files, clips

        paths = clip_files.chosen(
            Path(bpy.path.abspath(self.directory)), [file.name for file in self.files if file.name]
        )
        outcome = clips.import_files(context, subjects.character(context), paths)
        self.warn(*outcome.remarks, *outcome.refusals)
        return "" if outcome.refusals else f"Imported {outcome.added} clip(s)"


class AddClip(CharacterButton):
    """Add an action that is already in this file as a clip"""

    bl_idname, bl_label = "arcstride.add_clip", "Add Action"
    action: StringProperty(name="Action", description="The name of the action to add")

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        return context.window_manager.invoke_props_dialog(self)

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.prop_search(self, "action", bpy.data, "actions")

    def run(self, context: bpy.types.Context) -> None:
        from ..addon.walk import clips

        if self.action not in bpy.data.actions:
            raise Refusal(f"there is no action named '{self.action}'")
        clips.add_action(context, self.rig(context), bpy.data.actions[self.action])


_LISTS = [(name, name.title(), "") for name in ("clips", "databases", "chooser", "schema", "waypoints", "blocks")]


class AddRow(CharacterButton):
    """Add a row to the list; a waypoint goes on the path nearest the 3D cursor"""

    bl_idname, bl_label = "arcstride.add_row", "Add"
    to: EnumProperty(name="List", description="The list to add to", items=_LISTS[1:5])

    def run(self, context: bpy.types.Context) -> None:
        from ..addon.walk import databases, waypoints

        character = self.rig(context).arcstride_character
        rows = getattr(character, self.to)
        if self.to == "waypoints":
            waypoints.add_at_cursor(context, self.rig(context))
        elif self.to == "schema" and not rows:
            databases.fill_schema(character)
        else:
            rows.add().name = f"Database {len(rows)}" if self.to == "databases" else ""
            setattr(character, f"active_{self.to}", len(rows) - 1)


class RemoveRow(CharacterButton):
    """Remove the highlighted row; a clip's action stays in the file"""

    bl_idname, bl_label = "arcstride.remove_row", "Remove"
    of: EnumProperty(name="List", description="The list to remove from", items=_LISTS)

    def run(self, context: bpy.types.Context) -> None:
        character, active = self.rig(context).arcstride_character, f"active_{self.of}"
        rows = getattr(character, self.of)
        rows.remove(getattr(character, active))
        setattr(character, active, min(getattr(character, active), len(rows) - 1))


class AddMannequin(Button):
    """Add a mannequin with a set of procedural clips, ready to walk"""

    bl_idname, bl_label = "arcstride.add_mannequin", "Add Mannequin"

    def run(self, context: bpy.types.Context) -> None:
        from ..addon.walk import mannequin

        mannequin.add_mannequin(context)


class BuildDatabase(CharacterButton):
    """Index the clips for matching; Match Path does this by itself when it is needed"""

    bl_idname, bl_label = "arcstride.build_database", "Build Database"

    def run(self, context: bpy.types.Context) -> str:
        from ..addon.walk import databases

        return f"{len(databases.current(self.rig(context)).take):,} poses to search"


class DrawPath(CharacterButton):
    """Draw a new path on the floor with the freehand pen"""

    bl_idname, bl_label = "arcstride.draw_path", "Draw Path"

    def run(self, context: bpy.types.Context) -> str:
        from ..addon.walk import paths

        paths.start_drawing(context, self.rig(context))
        return "Drag in the viewport to draw the path, then click Match Path"


class _Baking(CharacterButton):
    def bake(self, walks: Any, context: bpy.types.Context) -> Any:
        raise NotImplementedError

    def run(self, context: bpy.types.Context) -> str:
        from ..addon.walk import walks

        baked = self.bake(walks, context)
        self.warn(*baked.remarks)
        first, last = baked.action.frame_range
        return "" if baked.remarks else f"Baked '{baked.action.name}', frames {first:g} to {last:g}"


class MatchPath(_Baking):
    """Walk the character along its path, as a new action"""

    bl_idname, bl_label = "arcstride.match_path", "Match Path"

    def bake(self, walks: Any, context: bpy.types.Context) -> Any:
        return walks.match_path(context, self.rig(context))


class _WithPlan(_Baking):
    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return super().poll(context) and (
            bool(cls.rig(context).arcstride_character.plan) or cls.needs(None, "Match a path first")
        )


class BakeAgain(_WithPlan):
    """Bake the stored take without searching, whatever clips or matching settings have changed since"""

    bl_idname, bl_label = "arcstride.bake_again", "Bake Stored Take"

    def bake(self, walks: Any, context: bpy.types.Context) -> Any:
        return walks.bake_again(context, self.rig(context))


class BlockClip(_WithPlan):
    """Keep the clip that plays on this frame off this stretch of the path, and match that stretch again"""

    bl_idname, bl_label = "arcstride.block_clip", "Block This Clip Here"

    def bake(self, walks: Any, context: bpy.types.Context) -> Any:
        return walks.retake(context, self.rig(context), block=True)


class AnotherTake(_WithPlan):
    """Match the stretch around this frame differently, and leave the rest alone"""

    bl_idname, bl_label = "arcstride.another_take", "Another Take"

    def bake(self, walks: Any, context: bpy.types.Context) -> Any:
        return walks.retake(context, self.rig(context), block=False)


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
        from ..addon.walk import output

        output.add_polish_layer(self.rig(context))


CLASSES = (
    ImportClips,
    AddClip,
    AddRow,
    RemoveRow,
    AddMannequin,
    BuildDatabase,
    DrawPath,
    MatchPath,
    BakeAgain,
    BlockClip,
    AnotherTake,
    EnterFromPose,
    AddPolishLayer,
)
