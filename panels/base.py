"""What all panels share."""

import textwrap
from typing import Any

import bpy

from ..addon import subjects


class Sidebar(bpy.types.Panel):
    bl_space_type, bl_region_type, bl_category = "VIEW_3D", "UI", "Arcstride"

    def form(self) -> Any:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        return self.layout


class ThrowSection(Sidebar):
    """A sub-panel that draws part of the active throw's settings."""

    bl_parent_id, bl_options = "ARCSTRIDE_PT_throw", {"DEFAULT_CLOSED"}
    kinds = ("BALL", "DISC")

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        launcher = subjects.launcher(context)
        return bool(launcher) and launcher.arcstride_throw.kind in cls.kinds

    def draw(self, context: bpy.types.Context) -> None:
        if launcher := subjects.launcher(context):
            self.draw_settings(context, self.form(), launcher.arcstride_throw)

    def draw_settings(self, context: bpy.types.Context, layout: Any, throw: Any) -> None:
        raise NotImplementedError


def fields(layout: Any, owner: Any, *names: str, align: bool = False) -> None:
    column = layout.column(align=align)
    for name in names:
        column.prop(owner, name)


def object_and_bone(layout: Any, owner: Any, name: str) -> None:
    column = layout.column()
    column.prop(owner, name)
    if (item := getattr(owner, name)) and item.type == "ARMATURE":
        column.prop_search(owner, f"{name}_bone", item.data, "bones")


def paragraph(context: bpy.types.Context, layout: Any, text: str, icon: str = "NONE") -> None:
    """Labels do not wrap by themselves."""
    width = max(
        int(context.region.width / context.preferences.system.ui_scale / 6.6) - (9 if icon != "NONE" else 5), 12
    )
    column = layout.column(align=True)
    for index, line in enumerate(textwrap.wrap(text, width)):
        column.label(text=line, icon=icon if index == 0 or icon == "NONE" else "BLANK1")


def readout(layout: Any, name: str, value: str) -> None:
    row = layout.split(factor=0.4)
    left = row.row()
    left.alignment = "RIGHT"
    left.label(text=name)
    row.label(text=value)


def distance(context: bpy.types.Context, metres: float) -> str:
    units = context.scene.unit_settings
    return (
        f"{metres:.2f}"
        if units.system == "NONE"
        else bpy.utils.units.to_string(units.system, "LENGTH", metres, precision=3)
    )


def preset_row(layout: Any, menu: type, operator: str) -> None:
    row = layout.row(align=True)
    # A preset's script sets the active object's throw.
    row.enabled = bool(bpy.context.object and bpy.context.object.arcstride_throw.is_launcher)
    row.menu(menu.__name__, text=menu.bl_label)
    row.operator(operator, text="", icon="ADD")
    row.operator(operator, text="", icon="REMOVE").remove_active = True
