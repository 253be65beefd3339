"""The parts of the Walk panel that show why the walk is as it is."""

from functools import lru_cache
from typing import Any

import bpy

from ..addon import caches, scene, subjects
from . import pictures
from .base import WalkSection, distance, fields, paragraph, readout, rows

_PLOT_PIXELS = 128
_PLOT_SCALE = 9  # icons across
_COST_NAME_SHARE = 0.78  # of a row's width; the cost has the rest


class ARCSTRIDE_PT_review(WalkSection):
    bl_label = "Review"

    def draw_settings(self, context: bpy.types.Context, layout: Any, character: Any) -> None:
        fields(layout, character, "live", "colour_by")
        if review := caches.store.reviews.get(character.id_data.session_uid):
            _draw_figures(context, layout.column(align=True), review)
            frame = review.walk.trajectory.frame_at(scene.current_frame(context.scene))
            if frame is not None:
                column = layout.box().column(align=True)
                _draw_playing_clip(column, character, review.choice(review.walk.plan.rows[frame]))
                _draw_costs(column, review, frame)
        column = layout.column(align=True)
        for operator in ("another_take", "block_clip", "bake_again"):
            column.operator(f"arcstride.{operator}")
        column.operator("arcstride.match_path", text="Match Afresh").afresh = True
        if character.blocks:
            rows(layout, character, "blocks", add="", height=2)


def _draw_figures(context: bpy.types.Context, column: Any, review: Any) -> None:
    # A review's lengths are at adult size.
    metres = review.walk.plan.database.scale * scene.metres_per_unit(context.scene)
    readout(column, "Path Error", distance(context, review.path_error * metres))
    readout(column, "Before Warp", distance(context, review.unwarped_error * metres))
    readout(column, "Slide", f"{review.slide * metres * 100:.2f} cm/s")
    readout(column, "Transitions", f"{review.transition_rate:.2f} a second")


def _draw_playing_clip(column: Any, character: Any, playing: Any) -> None:
    column.label(text=playing.clip, icon="MOD_MIRROR" if playing.mirrored else "ACTION")
    clips = subjects.list_owner(character.id_data, "clips").clips
    if clip := next((clip for clip in clips if clip.action and clip.action.name == playing.clip), None):
        frame = clip.action.frame_range[0] + playing.seconds * clip.fps
        source = f"{playing.synthesized.title()} made from frame" if playing.synthesized else "Frame"
        column.label(text=f"{source} {frame:.0f}", icon="BLANK1")


def _draw_costs(column: Any, review: Any, frame: int) -> None:
    search_frame = frame - frame % review.walk.plan.costs.step
    for title, costs in _cost_tables(review, search_frame).items():
        column.separator()
        column.label(text=title)
        for name, cost in costs:
            row = column.split(factor=_COST_NAME_SHARE)
            row.active = False
            row.label(text=name)
            row.label(text=f"{cost:.1f}")


@lru_cache(8)
def _cost_tables(review: Any, frame: int) -> dict[str, list[tuple[str, float]]]:
    """Cached, because the sidebar is redrawn far more often than the frame changes."""
    return {
        "Cost": sorted(review.by_channel(frame).items(), key=lambda pair: -pair[1]),
        "Runners-up": [(other.clip, other.cost) for other in review.runners_up(frame)],
    }


class ARCSTRIDE_PT_coverage(WalkSection):
    bl_label = "Coverage"

    def draw_settings(self, context: bpy.types.Context, layout: Any, character: Any) -> None:
        uid = character.id_data.session_uid
        if not (cached := caches.store.databases.get(uid)):
            paragraph(context, layout, "Build the database to see what it covers.")
            return
        icon, top_speed = _plot(cached.database, caches.store.reviews.get(uid))
        layout.template_icon(icon, scale=_PLOT_SCALE)
        paragraph(context, layout, f"Up: speed, to {top_speed:.2g}. Across: turning, to 180°/s either way.")
        paragraph(context, layout, "Blue is in the clips; orange is this walk.")


@lru_cache(1)
def _plot(database: Any, review: Any) -> tuple[int, float]:
    """Return the icon of the coverage plot, and the speed at its top."""
    from ..addon.walk import overlay_geometry  # needs numpy

    pixels, top_speed = overlay_geometry.coverage_pixels(database, review.walk if review else None, _PLOT_PIXELS)
    return pictures.icon_of("coverage", pixels), top_speed


def forget_pictures() -> None:
    _plot.cache_clear()
    _cost_tables.cache_clear()


CLASSES = (ARCSTRIDE_PT_review, ARCSTRIDE_PT_coverage)
