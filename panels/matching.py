"""The parts of the Walk panel that steer the search."""

from typing import Any

import bpy

from .base import WalkSection, fields, paragraph, rows


class ARCSTRIDE_PT_clip(WalkSection):
    bl_label = "Highlighted Clip"

    def draw_settings(self, context: bpy.types.Context, layout: Any, character: Any) -> None:
        if character.active_clips < len(character.clips):
            clip = character.clips[character.active_clips]
            fields(layout, clip, "mirror", "loop", "fps", "tags", "bias", "excluded", "no_entry")
            layout.prop_search(clip, "database", character, "databases")


class ARCSTRIDE_PT_matching(WalkSection):
    bl_label = "Matching"

    def draw_settings(self, context: bpy.types.Context, layout: Any, character: Any) -> None:
        column = layout.column()
        labels = {"responsiveness": "Response", "search_interval": "Interval", "continuing": "Continuing"}
        for name in (
            "method",
            "responsiveness",
            "blend_time",
            "search_interval",
            "continuing",
            "sample_rate",
            "seed",
            "warp",
        ):
            column.prop(character, name, **({"text": labels[name]} if name in labels else {}))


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
            layout.prop_search(row, "database", character, "databases")
            fields(layout, row, "slowest", "fastest", "tag", "custom", *(["least", "most"] if row.custom else []))


CLASSES = (ARCSTRIDE_PT_clip, ARCSTRIDE_PT_matching, ARCSTRIDE_PT_schema, ARCSTRIDE_PT_databases)
