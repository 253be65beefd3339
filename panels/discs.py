"""The Throw panel's sub-panels for discs only."""

from typing import Any

import bpy

from .base import ThrowSection, fields, preset_row


class ARCSTRIDE_PT_release(ThrowSection):
    bl_label, bl_options, kinds = "Release", set(), ("DISC",)

    def draw_settings(self, context: bpy.types.Context, layout: Any, throw: Any) -> None:
        layout.row().prop(throw, "hand", expand=True)
        layout.prop(throw, "style")
        fields(layout, throw, "hyzer", "nose", "wobble", align=True)
        row = layout.row(align=True)
        row.prop(throw, "disc_spin")
        row.prop(throw, "spin_follows_speed", text="", icon="LINKED" if throw.spin_follows_speed else "UNLINKED")
        layout.prop(throw, "visual_spin")


class ARCSTRIDE_MT_coefficient_presets(bpy.types.Menu):
    bl_label = "Presets"
    preset_subdir, preset_operator = "arcstride/coefficients", "script.execute_preset"
    draw = bpy.types.Menu.draw_preset  # pyright: ignore[reportAssignmentType]


class ARCSTRIDE_PT_disc(ThrowSection):
    bl_label, kinds = "Disc", ("DISC",)

    def draw_settings(self, context: bpy.types.Context, layout: Any, throw: Any) -> None:
        if throw.disc == "NUMBERS":
            fields(layout, throw, "disc_speed", "disc_glide", "disc_turn", "disc_fade", align=True)
        if throw.disc != "ULTIMATE":
            layout.prop(throw, "disc_weight")
        if throw.disc == "LINEAR":
            preset_row(layout, ARCSTRIDE_MT_coefficient_presets, "arcstride.add_coefficient_preset", throw)
            fields(layout, throw, "lift_terms", "drag_terms", "least_drag_angle", "moment_terms")
        if throw.disc in ("LINEAR", "TABLE"):
            fields(layout, throw, "disc_body", "disc_area")
            fields(layout, throw, "roll_damping", "pitch_damping", "spin_damping", "spin_roll", align=True)
        layout.prop(throw, "hold_attitude")
        loaded = throw.table_name if throw.disc == "TABLE" else ""
        layout.operator("arcstride.load_disc_table", text=loaded or "Load Table", icon="FILEBROWSER")


CLASSES = (ARCSTRIDE_PT_release, ARCSTRIDE_MT_coefficient_presets, ARCSTRIDE_PT_disc)
