"""The buttons for a character's clips, lists and bones."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import CollectionProperty, EnumProperty, FloatProperty, StringProperty

from ..addon import Job, Refusal, subjects
from ..addon.walk import CLIP_SUFFIXES
from .base import CharacterButton, LongButton

_UNITS = [
    ("AUTO", "Detect", ""),
    ("1", "Metres", ""),
    ("0.01", "Centimetres", ""),
    ("0.001", "Millimetres", ""),
    ("0.0254", "Inches", ""),
]
_AXES = [("AUTO", "Detect", ""), *((sign + axis, sign + axis, "") for sign in ("", "-") for axis in "XYZ")]


class ImportClips(LongButton):
    """Add BVH, FBX, glTF and VRM clips to the active armature, or make a character from them if there is none"""

    bl_idname, bl_label = "arcstride.import_clips", "Import Clips"
    bl_options = {"UNDO"}
    directory: StringProperty(
        name="Folder", description="Where the files are", subtype="DIR_PATH", options={"SKIP_SAVE", "HIDDEN"}
    )
    files: CollectionProperty(
        name="Files",
        description="The files to import; none means the whole folder",
        type=bpy.types.OperatorFileListElement,
        options={"HIDDEN", "SKIP_SAVE"},
    )
    filter_glob: StringProperty(default=";".join(f"*{suffix}" for suffix in CLIP_SUFFIXES), options={"HIDDEN"})
    units: EnumProperty(
        name="Units",
        description="The files' unit of length, which sets a new character's size",
        items=_UNITS,
        options={"SKIP_SAVE"},
    )
    up_axis: EnumProperty(
        name="Up", description="The files' up axis; FBX and glTF are read as Z up", items=_AXES, options={"SKIP_SAVE"}
    )
    frame_rate: FloatProperty(
        name="Frame Rate",
        description="The files' frames a second; zero takes each file's word",
        min=0,
        max=10_000,
        options={"SKIP_SAVE"},
    )

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return not subjects.character(context) or cls.needs_character(context)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        if self.directory:
            return super().invoke(context, event)
        self._clicked = True
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def job(self, context: bpy.types.Context) -> Job[str]:
        from ..addon.walk import clip_files, clips

        paths = clip_files.chosen(
            Path(bpy.path.abspath(self.directory)), [file.name for file in self.files if file.name]
        )
        unit = None if self.units == "AUTO" else float(self.units)
        up_axis = None if self.up_axis == "AUTO" else self.up_axis
        overrides = clips.Overrides(unit, up_axis, self.frame_rate or None)
        outcome = yield from clips.import_files(context, subjects.character(context), paths, overrides)
        self.warn(*outcome.remarks, *outcome.refusals)
        return "" if outcome.refusals else f"Imported {outcome.added} clip(s)"


class ARCSTRIDE_FH_clips(bpy.types.FileHandler):
    bl_label, bl_import_operator, bl_file_extensions = "Arcstride Clips", ImportClips.bl_idname, ";".join(CLIP_SUFFIXES)

    @classmethod
    def poll_drop(cls, context: bpy.types.Context) -> bool:
        return bool(context.area) and context.area.type == "VIEW_3D"


class BuildDatabase(LongButton, CharacterButton):
    """Index the clips for matching; Match Path does this by itself when it is needed"""

    bl_idname, bl_label = "arcstride.build_database", "Build Database"

    def job(self, context: bpy.types.Context) -> Job[str]:
        from ..addon.walk import databases

        database = yield from databases.refreshing(self.rig(context), databases.ReadCache())
        self.warn(*database.remarks)
        return f"{len(database.segment):,} poses to search"


class FindBones(CharacterButton):
    """Fill in the bone that is found for each part of the body, keeping any that you have chosen"""

    bl_idname, bl_label = "arcstride.find_bones", "Find Bones"

    def run(self, context: bpy.types.Context) -> None:
        from ..addon.walk import databases

        databases.fill_mapping(self.rig(context))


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


def _list_items(*names: str) -> list[tuple[str, str, str]]:
    return [(name, name.title(), "") for name in names]


# Clips and blocks are added by buttons of their own.
_ADDABLE_LISTS = _list_items("databases", "chooser", "schema", "waypoints")
_LISTS = [*_list_items("clips"), *_ADDABLE_LISTS, *_list_items("blocks")]


class AddRow(CharacterButton):
    """Add a row to the list; a waypoint goes on the path nearest the 3D cursor"""

    bl_idname, bl_label = "arcstride.add_row", "Add"
    to: EnumProperty(name="List", description="The list to add to", items=_ADDABLE_LISTS)

    def run(self, context: bpy.types.Context) -> None:
        from ..addon.walk import databases, waypoints

        character = subjects.list_owner(self.rig(context), self.to)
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
        character, active = subjects.list_owner(self.rig(context), self.of), f"active_{self.of}"
        rows = getattr(character, self.of)
        try:
            rows.remove(getattr(character, active))
        except TypeError as error:
            raise Refusal("that row comes from a linked file; turn it off, or remove it there") from error
        setattr(character, active, min(getattr(character, active), len(rows) - 1))


CLASSES: tuple[type, ...] = (ImportClips, ARCSTRIDE_FH_clips, BuildDatabase, FindBones, AddClip, AddRow, RemoveRow)
