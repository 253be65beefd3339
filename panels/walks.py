"""The Walk panel: the clips, the path, and how to walk it. Also the demo's."""

from typing import Any

import bpy

from ..addon import caches, live, subjects
from ..operators.base import sentence
from .base import Sidebar, WalkSection, fields, paragraph, rows

_MOST_REMARKS = 3  # the rest are in the report of Match Path


class ARCSTRIDE_UL_rows(bpy.types.UIList):
    def draw_item(
        self, context: Any, layout: Any, data: Any, item: Any, icon: Any, active_data: Any, active_property: Any
    ) -> None:
        layout.use_property_split = False
        name = self.list_id
        if name in ("clips", "databases"):
            layout.prop(item, "enabled", text="")
        if name == "clips" and item.action:
            layout.prop(item.action, "name", text="", emboss=False)
        elif name == "clips":
            layout.label(text="Deleted action", icon="ERROR")
        elif name == "schema":
            label = layout.enum_item_name(item, "kind", item.kind)
            if not item.kind.startswith(("PATH", "PHASE")):
                part = item.bone if item.part == "BONE" else item.part.title()
                label = f"{part} {label}".strip()
            layout.label(text=label)
        elif name == "chooser":
            layout.label(text=item.database or "No database")
        else:
            layout.prop(item, "name", text="", emboss=False)


class ARCSTRIDE_PT_walk(Sidebar):
    bl_label = "Walk"

    def draw(self, context: bpy.types.Context) -> None:
        layout, rig = self.form(), subjects.character(context)
        column = layout.column(align=True)
        column.operator("arcstride.import_clips", icon="IMPORT")
        column.operator("arcstride.add_mannequin", icon="OUTLINER_OB_ARMATURE")
        if not rig:
            paragraph(context, layout, "Select an armature to give it clips, or import clips to make one.")
            return
        character = rig.arcstride_character
        rows(layout, character, "clips", "arcstride.add_clip", 4)
        if not any(clip.action for clip in subjects.list_owner(rig, "clips").clips):
            paragraph(
                context, layout, "With no clips, it walks on the starter set. Import yours to replace that.", "INFO"
            )
        layout.operator("arcstride.build_database", icon="FILE_REFRESH")
        if cached := caches.store.databases.get(rig.session_uid):
            layout.label(text=f"{len(cached.database.segment):,} poses from {len(cached.database.clips)} clips")
        elif character.live and character.path:
            layout.label(text="Build it for a live preview")
        layout.operator("arcstride.draw_path", icon="GREASEPENCIL")
        pace_detail = "arrival_frame" if character.pace == "ARRIVAL" else "speed"
        fields(layout, character, "path", "start_frame", "pace", pace_detail)
        row = layout.row()
        row.scale_y = 1.3
        row.operator("arcstride.match_path", icon="KEYFRAME_HLT")
        if problem := live.problems.get(rig.session_uid):
            paragraph(context, layout.box(), sentence(problem), "ERROR")
        elif review := caches.store.reviews.get(rig.session_uid):
            if subjects.is_previewed(rig):
                paragraph(context, layout, "This is a preview; Match Path keys it.", "INFO")
            for remark in review.remarks[:_MOST_REMARKS]:
                paragraph(context, layout.box(), remark, "ERROR")


class ARCSTRIDE_PT_direction(WalkSection):
    bl_label = "Direction"

    def draw_settings(self, context: bpy.types.Context, layout: Any, character: Any) -> None:
        detail = {"PATH": (), "OBJECT": ("facing_object",), "DIRECTION": ("facing_angle",)}[character.facing]
        fields(layout, character, "starts_standing", "stops_standing", "loop", "smoothing", "facing", *detail)
        fields(layout, character, "lean", "use_ground", *(["ground"] if character.use_ground else []))


class ARCSTRIDE_PT_waypoints(WalkSection):
    bl_label = "Waypoints"

    def draw_settings(self, context: bpy.types.Context, layout: Any, character: Any) -> None:
        if waypoint := rows(layout, character, "waypoints", height=2):
            layout.prop(waypoint, "place")
            for switch, value, label in (("use_frame", "frame", "On Frame"), ("use_tag", "tag", "Tag")):
                row = layout.row(heading=label)
                row.prop(waypoint, switch, text="")
                part = row.row()
                part.active = getattr(waypoint, switch)
                part.prop(waypoint, value, text="")
            fields(layout, waypoint, "wait", "speed", "action")
            if waypoint.action:
                layout.prop_search(waypoint, "mask", character.id_data.data, "bones")


class ARCSTRIDE_PT_output(WalkSection):
    bl_label = "Joins and Output"

    def draw_settings(self, context: bpy.types.Context, layout: Any, character: Any) -> None:
        fields(layout, character, "entry", "exit")
        layout.operator("arcstride.enter_from_pose", icon="POSE_HLT")
        fields(layout, character, "travel")
        if character.travel == "ROOT" and subjects.lacks_root(character.id_data):
            layout.operator("arcstride.add_root_bone", icon="BONE_DATA")
        fields(layout, character, "use_strip")
        layout.operator("arcstride.add_polish_layer", icon="NLA")


class ARCSTRIDE_PT_crowd(WalkSection):
    bl_label = "Crowd"

    def draw_settings(self, context: bpy.types.Context, layout: Any, character: Any) -> None:
        fields(layout, character, "crowd_pace", "crowd_delay", "seed")
        layout.operator("arcstride.match_crowd", icon="COMMUNITY")
        layout.label(text="This character")
        fields(layout, character, "spline", "pace_factor", "delay", "variety")


class ARCSTRIDE_PT_demo(Sidebar):
    bl_label = "Demo"

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.operator("arcstride.demo", icon="SCENE_DATA")


CLASSES = (
    ARCSTRIDE_UL_rows,
    ARCSTRIDE_PT_walk,
    ARCSTRIDE_PT_direction,
    ARCSTRIDE_PT_waypoints,
    ARCSTRIDE_PT_output,
    ARCSTRIDE_PT_crowd,
    ARCSTRIDE_PT_demo,
)
