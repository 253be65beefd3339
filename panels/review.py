"""The parts of the Walk panel that show why the walk is as it is."""

from functools import lru_cache
from typing import Any

import bpy
import bpy.utils.previews

from ..addon import caches, scene, subjects
from .base import WalkSection, distance, fields, paragraph, readout, rows

_PLOT_PIXELS = 128
_pictures: list[Any] = []


class ARCSTRIDE_PT_review(WalkSection):
    bl_label = "Review"

    def draw_settings(self, context: bpy.types.Context, layout: Any, character: Any) -> None:
        fields(layout, character, "live", "colour_by")
        if review := caches.store.reviews.get(character.id_data.session_uid):
            metres, column = (
                review.walk.plan.database.scale * scene.metres_per_unit(context.scene),
                layout.column(align=True),
            )
            readout(column, "Path Error", distance(context, review.path_error * metres))
            readout(column, "Before Warp", distance(context, review.unwarped_error * metres))
            readout(column, "Slide", f"{review.slide * metres * 100:.2f} cm/s")
            readout(
                column,
                "Cuts",
                f"{review.transition_rate:.2f} a second",
            )
            _this_frame(context, layout, character, review)
        column = layout.column(align=True)
        for operator in ("another_take", "block_clip", "bake_again"):
            column.operator(f"arcstride.{operator}")
        column.operator("arcstride.match_path", text="Match Afresh").afresh = True
        if character.blocks:
            rows(layout, character, "blocks", add="", height=2)


@lru_cache(8)
def _reasons(review: Any, frame: int) -> tuple[list[tuple[str, float]], list[Any]]:
    return sorted(review.by_channel(frame).items(), key=lambda pair: -pair[1]), review.runners_up(frame)


def _this_frame(context: bpy.types.Context, layout: Any, character: Any, review: Any) -> None:
    if (frame := review.walk.trajectory.frame_at(scene.current_frame(context.scene))) is None:
        return
    playing, column = review.choice(review.walk.plan.rows[frame]), layout.box().column(align=True)
    clip = next(
        (
            clip
            for clip in subjects.list_owner(character.id_data, "clips").clips
            if clip.action and clip.action.name == playing.clip
        ),
        None,
    )
    column.label(text=playing.clip, icon="MOD_MIRROR" if playing.mirrored else "ACTION")
    if clip:
        at = f"{clip.action.frame_range[0] + playing.seconds * clip.fps:.0f}"
        column.label(
            text=f"{playing.synthesized.title()} made from frame {at}" if playing.synthesized else f"Frame {at}",
            icon="BLANK1",
        )
    channels, others = _reasons(review, frame - frame % review.walk.plan.costs.step)
    for title, entries in (("Cost", channels), ("Runners-up", [(other.clip, other.cost) for other in others])):
        column.separator()
        column.label(text=title)
        for name, cost in entries:
            row = column.split(factor=0.78)
            row.active = False
            row.label(text=name)
            row.label(text=f"{cost:.1f}")


class ARCSTRIDE_PT_coverage(WalkSection):
    bl_label = "Coverage"

    def draw_settings(self, context: bpy.types.Context, layout: Any, character: Any) -> None:
        uid = character.id_data.session_uid
        if not (built := caches.store.databases.get(uid)):
            paragraph(context, layout, "Build the database to see what it covers.")
            return
        icon, fastest = _plot(built.database, caches.store.reviews.get(uid))
        layout.template_icon(icon, scale=9)
        paragraph(context, layout, f"Up: speed, to {fastest:.2g}. Across: turning, to 180°/s either way.")
        paragraph(context, layout, "Blue is in the clips; orange is this walk.")


@lru_cache(1)
def _plot(database: Any, review: Any) -> tuple[int, float]:
    from ..addon.walk import overlay_geometry  # needs numpy

    if not _pictures:
        _pictures.append(bpy.utils.previews.new())
    _pictures[0].clear()
    pixels, fastest = overlay_geometry.coverage_pixels(database, review.walk if review else None, _PLOT_PIXELS)
    picture = _pictures[0].new("coverage")
    picture.image_size = _PLOT_PIXELS, _PLOT_PIXELS
    picture.image_pixels_float = pixels.ravel()
    return picture.icon_id, fastest


def forget_pictures() -> None:
    _plot.cache_clear()
    _reasons.cache_clear()
    while _pictures:
        bpy.utils.previews.remove(_pictures.pop())


CLASSES = (ARCSTRIDE_PT_review, ARCSTRIDE_PT_coverage)
