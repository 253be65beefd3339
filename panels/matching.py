"""The parts of the Walk panel that steer the search."""

from typing import Any

import bpy

from ..addon import caches, subjects
from ..operators.base import sentence
from .base import WalkSection, fields, paragraph, rows
from .bones import ARCSTRIDE_MT_mapping_presets, ARCSTRIDE_PT_bones


class ARCSTRIDE_PT_clip(WalkSection):
    bl_label = "Highlighted Clip"

    def draw_settings(self, context: bpy.types.Context, layout: Any, character: Any) -> None:
        owner = subjects.list_owner(character.id_data, "clips")
        if owner.active_clips < len(owner.clips):
            clip = owner.clips[owner.active_clips]
            notes = [clip.found, "retargeted" if clip.source else ""]
            if cached := caches.store.databases.get(character.id_data.session_uid):
                notes.extend(cached.database.findings(clip.key))
            paragraph(context, layout, sentence(", ".join(filter(None, notes))))
            fields(layout, clip, "fps", "turn", "floor", "loop", "mirror", "tags", "bias", "excluded", "no_entry")
            layout.prop_search(clip, "database", owner, "databases")


class ARCSTRIDE_PT_matching(WalkSection):
    bl_label = "Matching"

    def draw_settings(self, context: bpy.types.Context, layout: Any, character: Any) -> None:
        column = layout.column()
        column.prop(character, "method")
        column.prop(character, "responsiveness", text="Response")
        column.prop(character, "blend_time")
        column.prop(character, "search_interval", text="Interval")
        column.prop(character, "continuing", text="Continuing")
        fields(column, character, "sample_rate", "seed", "warp")


class ARCSTRIDE_PT_schema(WalkSection):
    bl_label = "Schema"

    def draw_settings(self, context: bpy.types.Context, layout: Any, character: Any) -> None:
        if not character.schema:
            paragraph(context, layout, "The default channels are in use.")
            layout.operator("arcstride.add_row", text="Edit Channels").to = "schema"
        elif channel := rows(layout, character, "schema"):
            fields(layout, channel, "kind", "weight")
            if channel.kind != "PHASE":
                layout.prop(channel, "offsets" if channel.kind.startswith("PATH") else "part")
            if channel.part == "BONE" and not channel.kind.startswith(("PATH", "PHASE")):
                layout.prop_search(channel, "bone", character.id_data.data, "bones")


class ARCSTRIDE_PT_databases(WalkSection):
    bl_label = "Databases and Chooser"

    def draw_settings(self, context: bpy.types.Context, layout: Any, character: Any) -> None:
        if group := rows(layout, character, "databases", height=2):
            layout.prop(group, "bias")
        layout.label(text="Chooser: the first row that holds")
        if row := rows(layout, character, "chooser", height=2):
            layout.prop_search(row, "database", subjects.list_owner(character.id_data, "databases"), "databases")
            fields(layout, row, "slowest", "fastest", "tag", "custom", *(["least", "most"] if row.custom else []))


CLASSES = (
    ARCSTRIDE_PT_clip,
    ARCSTRIDE_MT_mapping_presets,
    ARCSTRIDE_PT_bones,
    ARCSTRIDE_PT_matching,
    ARCSTRIDE_PT_schema,
    ARCSTRIDE_PT_databases,
)
