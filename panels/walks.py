"""The Walk panel, and the demo's."""

from typing import Any

import bpy

from ..addon import caches, subjects
from .base import Sidebar, fields, paragraph


class ARCSTRIDE_UL_clips(bpy.types.UIList):
    def draw_item(
        self, context: Any, layout: Any, data: Any, item: Any, icon: Any, active_data: Any, active_property: Any
    ) -> None:
        layout.use_property_split = False
        layout.prop(item, "enabled", text="")
        if item.action:
            layout.prop(item.action, "name", text="", emboss=False)
        else:
            layout.label(text="Deleted action", icon="ERROR")
        layout.prop(item, "mirror", text="", icon="MOD_MIRROR", emboss=item.mirror)


class ARCSTRIDE_PT_walk(Sidebar):
    bl_label = "Walk"

    def draw(self, context: bpy.types.Context) -> None:
        layout, rig = self.form(), subjects.character(context)
        layout.operator("arcstride.import_clips", icon="IMPORT")
        if not rig:
            layout.operator("arcstride.add_mannequin", icon="OUTLINER_OB_ARMATURE")
            paragraph(context, layout, "Select an armature to give it clips, or import clips to make one.")
            return
        character = rig.arcstride_character
        row = layout.row()
        row.template_list("ARCSTRIDE_UL_clips", "", character, "clips", character, "active_clip", rows=4)
        column = row.column(align=True)
        column.operator("arcstride.add_clip", text="", icon="ADD")
        column.operator("arcstride.remove_clip", text="", icon="REMOVE")
        layout.operator("arcstride.build_database", icon="FILE_REFRESH")
        if built := caches.databases.get(rig.session_uid):
            layout.label(text=f"{len(built.database.take):,} poses from {len(built.database.clips)} clips")
        layout.operator("arcstride.draw_path", icon="GREASEPENCIL")
        fields(layout, character, "path", "speed", "start_frame")
        row = layout.row()
        row.scale_y = 1.3
        row.operator("arcstride.match_path", icon="KEYFRAME_HLT")


class ARCSTRIDE_PT_demo(Sidebar):
    bl_label = "Demo"

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.operator("arcstride.demo", icon="SCENE_DATA")


CLASSES = (ARCSTRIDE_UL_clips, ARCSTRIDE_PT_walk, ARCSTRIDE_PT_demo)
