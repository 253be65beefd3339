"""The part of the Walk panel that shows the body that is found, and lets the artist correct it."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, Any

import bpy

from ..addon import Refusal, caches, workspace
from ..addon.settings.clips import ROLES, role_label
from ..operators.base import sentence
from . import pictures
from .base import WalkSection, paragraph, preset_row

if TYPE_CHECKING:
    from ..addon.walk.body_view import BodyView

_FIGURE_PIXELS = 256
_FIGURE_SCALE = 9  # icons across


class ARCSTRIDE_MT_mapping_presets(bpy.types.Menu):
    bl_label = "Presets"
    preset_subdir, preset_operator = "arcstride/mapping", "script.execute_preset"
    draw = bpy.types.Menu.draw_preset  # pyright: ignore[reportAssignmentType]


class ARCSTRIDE_PT_bones(WalkSection):
    bl_label = "Bones and Library"

    def draw_header_preset(self, context: bpy.types.Context) -> None:
        """While closed it does not look for the body, but tells of doubts in one that a database has."""
        cached = caches.store.databases.get(self.settings(context).id_data.session_uid)
        if cached and cached.database.body.unsure:
            self.layout.label(text="Check", icon="QUESTION")

    def draw_settings(self, context: bpy.types.Context, layout: Any, character: Any) -> None:
        layout.prop(character, "library")
        try:
            workspace.require_scipy()
        except Refusal as cause:
            paragraph(context, layout.box(), sentence(str(cause)), "ERROR")
            return
        from ..addon.walk import body_view  # needs numpy

        view = body_view.of(character.id_data)
        _draw_findings(context, layout, character, view)
        preset_row(layout, ARCSTRIDE_MT_mapping_presets, "arcstride.add_mapping_preset", character)
        layout.operator("arcstride.find_bones", icon="VIEWZOOM")
        column = layout.column(align=True)
        for role in ROLES:
            row = column.row(align=True)
            row.alert = role in view.unsure
            icon = "QUESTION" if row.alert else "BONE_DATA"
            found = view.names.get(role, "None" if view.body else "")
            row.prop(character.bones, role, text=role_label(role), icon=icon, placeholder=found, translate=False)


def _draw_findings(context: bpy.types.Context, layout: Any, character: Any, view: BodyView) -> None:
    if view.cause:
        paragraph(context, layout.box(), sentence(view.cause), "ERROR")
        return
    layout.template_icon(_figure(view), scale=_FIGURE_SCALE)
    layout.prop(character, "show_body")
    if view.unsure:
        paragraph(context, layout, "The red parts are guesses. Check them, and pick any that is wrong.", "QUESTION")


@lru_cache(1)
def _figure(view: BodyView) -> int:
    """Return the icon of a body's picture."""
    from ..addon.walk import body_view

    return pictures.icon_of("body", body_view.picture(view, _FIGURE_PIXELS))


def forget_pictures() -> None:
    _figure.cache_clear()
