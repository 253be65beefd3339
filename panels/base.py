"""What all panels share."""

import textwrap
from typing import Any

import bpy

from ..addon import subjects

_CHARACTER_WIDTH = 6.6  # pixels, on average in the default font
_MARGINS, _ICON_WIDTH, _SHORTEST_LINE = 5, 4, 12  # characters
_LABEL_SHARE = 0.4  # of a row's width, as Blender splits a property from its name


class Sidebar(bpy.types.Panel):
    bl_space_type, bl_region_type, bl_category = "VIEW_3D", "UI", "Arcstride"

    def form(self) -> Any:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        return self.layout


class Section(Sidebar):
    """A sub-panel that draws part of some settings, if there are any to draw."""

    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def settings(cls, context: bpy.types.Context) -> Any:
        raise NotImplementedError

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return cls.settings(context) is not None

    def draw(self, context: bpy.types.Context) -> None:
        self.draw_settings(context, self.form(), self.settings(context))

    def draw_settings(self, context: bpy.types.Context, layout: Any, settings: Any) -> None:
        raise NotImplementedError


class ThrowSection(Section):
    bl_parent_id, kinds = "ARCSTRIDE_PT_throw", ("BALL", "DISC")

    @classmethod
    def settings(cls, context: bpy.types.Context) -> Any:
        launcher = subjects.launcher(context)
        return launcher.arcstride_throw if launcher and launcher.arcstride_throw.kind in cls.kinds else None


class WalkSection(Section):
    bl_parent_id = "ARCSTRIDE_PT_walk"

    @classmethod
    def settings(cls, context: bpy.types.Context) -> Any:
        rig = subjects.character(context)
        return rig.arcstride_character if rig else None


def rows(layout: Any, character: Any, name: str, add: str = "arcstride.add_row", height: int = 3) -> Any:
    """Draw one of a character's lists with its buttons, and return the highlighted row."""
    character = subjects.list_owner(character.id_data, name)
    row = layout.row()
    row.template_list("ARCSTRIDE_UL_rows", name, character, name, character, f"active_{name}", rows=height)
    buttons = row.column(align=True)
    if add and hasattr(button := buttons.operator(add, text="", icon="ADD"), "to"):
        button.to = name
    buttons.operator("arcstride.remove_row", text="", icon="REMOVE").of = name
    items, active = getattr(character, name), getattr(character, f"active_{name}")
    return items[active] if active < len(items) else None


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
    """Draw text on as many lines as it needs, because labels do not wrap."""
    characters = int(context.region.width / context.preferences.system.ui_scale / _CHARACTER_WIDTH)
    width = max(characters - _MARGINS - (_ICON_WIDTH if icon != "NONE" else 0), _SHORTEST_LINE)
    column = layout.column(align=True)
    for index, line in enumerate(textwrap.wrap(text, width)):
        column.label(text=line, icon=icon if index == 0 or icon == "NONE" else "BLANK1")


def readout(layout: Any, name: str, value: str) -> None:
    row = layout.split(factor=_LABEL_SHARE)
    left = row.row()
    left.alignment = "RIGHT"
    left.label(text=name)
    row.label(text=value)


def distance(context: bpy.types.Context, metres: float) -> str:
    units = context.scene.unit_settings
    if units.system == "NONE":
        return f"{metres:.2f}"
    return bpy.utils.units.to_string(units.system, "LENGTH", metres, precision=3)


def preset_row(layout: Any, menu: type, operator: str, settings: Any) -> None:
    row = layout.row(align=True)
    # A preset's script sets the active object's settings.
    row.enabled = settings.id_data == bpy.context.object
    row.menu(menu.__name__, text=menu.bl_label)
    row.operator(operator, text="", icon="ADD")
    row.operator(operator, text="", icon="REMOVE").remove_active = True
