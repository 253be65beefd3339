"""Draws on the viewport: the active throw's contacts, apex and ghosts, and the active walk's clips and footprints."""

from typing import Any

import blf
import bpy
import gpu
from bpy_extras.view3d_utils import location_3d_to_region_2d
from gpu_extras.batch import batch_for_shader

from ..addon import caches, scene, subjects

_LINE, _HANDLE, _TICK = (1.0, 0.55, 0.1, 1.0), (1.0, 0.75, 0.1, 0.9), (1.0, 1.0, 1.0, 0.75)
_CONTACT, _APEX, _GHOST = (1.0, 0.25, 0.2, 1.0), (0.3, 0.8, 1.0, 1.0), (0.75, 0.85, 1.0, 0.3)
_FIGURE = (0.75, 0.85, 1.0, 0.9)
_handlers: list[Any] = []


def _shown() -> tuple[Any, Any]:
    context = bpy.context
    launcher = context.space_data.overlay.show_overlays and context.object
    if not launcher or not launcher.arcstride_throw.is_launcher:
        return None, None
    prediction = caches.store.predictions.get(launcher.session_uid)
    if not prediction:
        return launcher, None
    from ..addon.flight import overlay_geometry  # needs numpy

    return launcher, overlay_geometry.of(
        prediction, launcher.arcstride_throw.ghosts, launcher.arcstride_throw.visual_spin
    )


def _segments(points: Any, colour: Any, width: float) -> None:
    """`colour` is a tuple, or an array with a colour for each point."""
    if len(points):
        shader: Any = gpu.shader.from_builtin("POLYLINE_SMOOTH_COLOR")
        shader.uniform_float("viewportSize", (bpy.context.region.width, bpy.context.region.height))
        shader.uniform_float("lineWidth", width * bpy.context.preferences.system.ui_scale)
        colours = [colour] * len(points) if isinstance(colour, tuple) else colour
        _draw(shader, "LINES", pos=points, color=colours)


def _draw(shader: Any, kind: Any, **attributes: Any) -> None:
    from ..addon import strokes  # needs numpy

    packed: Any = {name: strokes.packed(values) for name, values in attributes.items()}
    batch_for_shader(shader, kind, packed).draw(shader)


def _draw_marks() -> None:
    launcher, geometry = _shown()
    if not launcher:
        return
    gpu.state.blend_set("ALPHA")
    _segments([subjects.release_of(launcher)[0], subjects.handle_of(launcher)], _HANDLE, 2)
    if geometry:
        gpu.state.depth_test_set("LESS_EQUAL")
        _segments(geometry.line, _LINE, 2.5)
        _segments(geometry.ticks if launcher.arcstride_throw.show_ticks else (), _TICK, 1)
        _segments(geometry.contacts, _CONTACT, 2)
        _segments(geometry.apex, _APEX, 1.5)
        if len(geometry.ghosts):
            shader: Any = gpu.shader.from_builtin("UNIFORM_COLOR")
            shader.uniform_float("color", _GHOST)
            _draw(shader, "TRIS", pos=geometry.ghosts)
        gpu.state.depth_test_set("NONE")
    gpu.state.blend_set("NONE")


def _shown_walk() -> tuple[Any, Any]:
    rig = (
        subjects.character(bpy.context)
        if bpy.context.space_data.overlay.show_overlays and caches.store.reviews
        else None
    )
    if not rig or rig.arcstride_character.colour_by == "NONE":
        return None, None
    return rig.arcstride_character, caches.store.reviews.get(rig.session_uid)


def _draw_walk() -> None:
    character, review = _shown_walk()
    if review:
        from ..addon.walk import overlay_geometry  # needs numpy

        shown = overlay_geometry.of(review.walk, character.colour_by == "COST")
        gpu.state.blend_set("ALPHA")
        _segments(shown.line, shown.colours, 5)
        _segments(shown.transitions, _TICK, 2)
        for side, outlines in shown.footprints:
            _segments(outlines, _APEX if side > 0 else _LINE, 1.5)
        if subjects.is_previewed(character.id_data):
            _segments(
                overlay_geometry.stick_figure(
                    review.walk, scene.current_frame(bpy.context.scene) - character.first_frame
                ),
                _FIGURE,
                4,
            )
        gpu.state.blend_set("NONE")


def _labels() -> list[tuple[Any, str]]:
    if geometry := _shown()[1]:
        return geometry.labels
    character, review = _shown_walk()
    if not review:
        return []
    from ..addon.walk import overlay_geometry  # needs numpy

    waypoints = zip(character.waypoints, overlay_geometry.waypoint_positions(review.walk), strict=False)
    return [(position, f"\N{BLACK DIAMOND} {waypoint.name}") for waypoint, position in waypoints]


def _draw_labels() -> None:
    context = bpy.context
    scale, taken = context.preferences.system.ui_scale, []
    blf.size(0, 11 * scale)
    blf.color(0, 1, 1, 1, 0.95)
    for place, text in _labels():
        at = location_3d_to_region_2d(context.region, context.region_data, place)
        if at and all((at - other).length > 36 * scale for other in taken):
            taken.append(at)
            blf.position(0, at.x + 6 * scale, at.y + 8 * scale, 0)
            blf.draw(0, text)


def register() -> None:
    if bpy.app.background:
        return
    for draw, stage in ((_draw_marks, "POST_VIEW"), (_draw_walk, "POST_VIEW"), (_draw_labels, "POST_PIXEL")):
        _handlers.append(bpy.types.SpaceView3D.draw_handler_add(draw, (), "WINDOW", stage))


def unregister() -> None:
    while _handlers:
        bpy.types.SpaceView3D.draw_handler_remove(_handlers.pop(), "WINDOW")
