"""The buttons for clips, paths and walks."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import CollectionProperty, StringProperty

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


class RemoveClip(CharacterButton):
    """Take the highlighted clip off the list; its action stays in the file"""

    bl_idname, bl_label = "arcstride.remove_clip", "Remove Clip"

    def run(self, context: bpy.types.Context) -> None:
        character = self.rig(context).arcstride_character
        character.clips.remove(character.active_clip)
        character.active_clip = min(character.active_clip, len(character.clips) - 1)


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


class MatchPath(CharacterButton):
    """Walk the character along its path, as a new action"""

    bl_idname, bl_label = "arcstride.match_path", "Match Path"

    def run(self, context: bpy.types.Context) -> str:
        from ..addon.walk import walks

        baked = walks.match_path(context, self.rig(context))
        self.warn(*baked.remarks)
        first, last = baked.action.frame_range
        return "" if baked.remarks else f"Baked '{baked.action.name}', frames {first:g} to {last:g}"


CLASSES = (ImportClips, AddClip, RemoveClip, AddMannequin, BuildDatabase, DrawPath, MatchPath)
