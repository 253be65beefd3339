"""Draws on the viewport: the active throw's contacts, apex and ghosts, the active walk's clips and footprints, and
the body that is found in the active rig.

This module loads with the add-on, so the modules that need numpy are imported on the first draw.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import blf
import bpy
import gpu
from bpy_extras.view3d_utils import location_3d_to_region_2d
from gpu_extras.batch import batch_for_shader

from ..addon import caches, scene, subjects
from ..addon.settings.clips import role_label

if TYPE_CHECKING:
    from ..addon.flight.overlay_geometry import OverlayGeometry
    from ..addon.walk.body_view import BodyView

# Each style is a colour, and a width in pixels before the interface's scale.
_FLIGHT = (1.0, 0.55, 0.1, 1.0), 2.5
_HANDLE = (1.0, 0.75, 0.1, 0.9), 2.0
_FRAME_TICK = (1.0, 1.0, 1.0, 0.75), 1.0
_CONTACT = (1.0, 0.25, 0.2, 1.0), 2.0
_APEX = (0.3, 0.8, 1.0, 1.0), 1.5
_TRANSITION = (1.0, 1.0, 1.0, 0.75), 2.0
_LEFT_FOOTPRINT = (0.3, 0.8, 1.0, 1.0), 1.5
_RIGHT_FOOTPRINT = (1.0, 0.55, 0.1, 1.0), 1.5
_STICK_FIGURE = (0.75, 0.85, 1.0, 0.9), 4.0
_PATH_WIDTH = 5.0
_LIMB_WIDTH, _FINGER_WIDTH = 4.0, 1.5
_GHOST_COLOUR = (0.75, 0.85, 1.0, 0.3)

_LABEL_COLOUR = (1.0, 1.0, 1.0, 0.95)
_LABEL_SIZE = 11  # points
_LABEL_OFFSET = 6, 8  # pixels to the right of and above what is labelled
_LABEL_SPACING = 36  # pixels; a label that is nearer to an earlier one is left out
_ROLE_OFFSET = 8  # pixels from a joint to its role
_FONT = 0  # Blender's default

_handlers: list[Any] = []


def _shown_launcher() -> bpy.types.Object | None:
    active = bpy.context.object
    is_shown = bpy.context.space_data.overlay.show_overlays and active and active.arcstride_throw.is_launcher
    return active if is_shown else None


def _flight_geometry(launcher: bpy.types.Object) -> OverlayGeometry | None:
    if not (prediction := caches.store.predictions.get(launcher.session_uid)):
        return None
    from ..addon.flight import overlay_geometry

    settings = launcher.arcstride_throw
    return overlay_geometry.of(prediction, settings.ghosts, settings.visual_spin)


def _shown_character() -> bpy.types.Object | None:
    """Return the active character, if it has a walk to show."""
    if not (bpy.context.space_data.overlay.show_overlays and caches.store.reviews):
        return None
    rig = subjects.character(bpy.context)
    is_shown = rig and rig.arcstride_character.colour_by != "NONE" and rig.session_uid in caches.store.reviews
    return rig if is_shown else None


def _shown_body() -> tuple[bpy.types.Object, BodyView] | None:
    """Return the active character and its body, if that is to be shown. In Edit Mode its pose is out of date."""
    rig = subjects.character(bpy.context) if bpy.context.space_data.overlay.show_overlays else None
    if not (rig and rig.arcstride_character.show_body and rig.mode != "EDIT"):
        return None
    from ..addon.walk import body_view

    view = body_view.of(rig)
    return (rig, view) if view.body else None


def _draw_segments(points: Any, colour: Any, width: float) -> None:
    """Draw a line between each pair of points. `colour` is a tuple, or an array with a colour for each point."""
    if len(points):
        shader: Any = gpu.shader.from_builtin("POLYLINE_SMOOTH_COLOR")
        shader.uniform_float("viewportSize", (bpy.context.region.width, bpy.context.region.height))
        shader.uniform_float("lineWidth", width * bpy.context.preferences.system.ui_scale)
        colours = [colour] * len(points) if isinstance(colour, tuple) else colour
        _draw_batch(shader, "LINES", pos=points, color=colours)


def _draw_batch(shader: Any, primitive: Any, **attributes: Any) -> None:
    from ..addon import strokes

    packed: Any = {name: strokes.packed(values) for name, values in attributes.items()}
    batch_for_shader(shader, primitive, packed).draw(shader)


def _draw_throw() -> None:
    if not (launcher := _shown_launcher()):
        return
    gpu.state.blend_set("ALPHA")
    _draw_segments([subjects.release_of(launcher)[0], subjects.handle_of(launcher)], *_HANDLE)
    if geometry := _flight_geometry(launcher):
        gpu.state.depth_test_set("LESS_EQUAL")
        _draw_segments(geometry.line, *_FLIGHT)
        if launcher.arcstride_throw.show_ticks:
            _draw_segments(geometry.ticks, *_FRAME_TICK)
        _draw_segments(geometry.contacts, *_CONTACT)
        _draw_segments(geometry.apex, *_APEX)
        if len(geometry.ghosts):
            shader: Any = gpu.shader.from_builtin("UNIFORM_COLOR")
            shader.uniform_float("color", _GHOST_COLOUR)
            _draw_batch(shader, "TRIS", pos=geometry.ghosts)
        gpu.state.depth_test_set("NONE")
    gpu.state.blend_set("NONE")


def _draw_walk() -> None:
    if not (rig := _shown_character()):
        return
    from ..addon.walk import overlay_geometry

    character, walk = rig.arcstride_character, caches.store.reviews[rig.session_uid].walk
    geometry = overlay_geometry.of(walk, by_cost=character.colour_by == "COST")
    gpu.state.blend_set("ALPHA")
    _draw_segments(geometry.line, geometry.colours, _PATH_WIDTH)
    _draw_segments(geometry.transitions, *_TRANSITION)
    for side, outlines in geometry.footprints:
        _draw_segments(outlines, *(_LEFT_FOOTPRINT if side > 0 else _RIGHT_FOOTPRINT))
    if subjects.is_previewed(rig):
        frame = scene.current_frame(bpy.context.scene) - character.first_frame
        _draw_segments(overlay_geometry.stick_figure(walk, frame), *_STICK_FIGURE)
    gpu.state.blend_set("NONE")


def _draw_body() -> None:
    if not (shown := _shown_body()):
        return
    from ..addon.walk import body_view

    rig, view = shown
    gpu.state.blend_set("ALPHA")
    for links, width in ((view.fingers, _FINGER_WIDTH), (view.limbs, _LIMB_WIDTH)):
        points = body_view.in_world(rig, view, [point for link in links for point in (link.start, link.end)])
        _draw_segments(points, [link.colour for link in links for _ in range(2)], width)
    gpu.state.blend_set("NONE")


def _draw_body_labels() -> None:
    """Label each joint on the side away from the hips. Where labels would overlap, those in doubt come first."""
    if not (shown := _shown_body()):
        return
    from ..addon.walk import body_view

    context, (rig, view) = bpy.context, shown
    joints = sorted(view.joints, key=lambda joint: joint.role not in view.unsure)
    positions = body_view.in_world(rig, view, [joint.point for joint in joints])
    pixels = [location_3d_to_region_2d(context.region, context.region_data, position) for position in positions]
    seen = [(joint, pixel) for joint, pixel in zip(joints, pixels, strict=True) if pixel]
    middle = next((pixel.x for joint, pixel in seen if joint.role == "hips"), 0)
    scale = context.preferences.system.ui_scale
    height, offset = _LABEL_SIZE * scale, _ROLE_OFFSET * scale
    blf.size(_FONT, height)
    blf.enable(_FONT, blf.SHADOW)
    blf.shadow(_FONT, 6, 0, 0, 0, 1)  # an outline, since the text lies over the mesh
    taken: list[tuple[float, float, float]] = []
    for joint, (x, y) in seen:
        text = role_label(joint.role) + "?" * (joint.role in view.unsure)
        width = blf.dimensions(_FONT, text)[0]
        left = x + offset if x > middle - 1 else x - offset - width
        if all(abs(y - row) > height or left > end or left + width < start for start, end, row in taken):
            taken.append((left, left + width, y))
            blf.color(_FONT, *joint.colour)
            blf.position(_FONT, left, y - height / 2, 0)
            blf.draw(_FONT, text)
    blf.disable(_FONT, blf.SHADOW)


def _labels() -> list[tuple[Any, str]]:
    """Return the position in the world and the text of each label."""
    if (launcher := _shown_launcher()) and (geometry := _flight_geometry(launcher)):
        return geometry.labels
    if not (rig := _shown_character()):
        return []
    from ..addon.walk import overlay_geometry

    positions = overlay_geometry.waypoint_positions(caches.store.reviews[rig.session_uid].walk)
    waypoints = zip(rig.arcstride_character.waypoints, positions, strict=False)
    return [(position, f"\N{BLACK DIAMOND} {waypoint.name}") for waypoint, position in waypoints]


def _draw_labels() -> None:
    context = bpy.context
    scale = context.preferences.system.ui_scale
    right, up = (pixels * scale for pixels in _LABEL_OFFSET)
    blf.size(_FONT, _LABEL_SIZE * scale)
    blf.color(_FONT, *_LABEL_COLOUR)
    labelled = []
    for position, text in _labels():
        pixel = location_3d_to_region_2d(context.region, context.region_data, position)
        if pixel and all((pixel - other).length > _LABEL_SPACING * scale for other in labelled):
            labelled.append(pixel)
            blf.position(_FONT, pixel.x + right, pixel.y + up, 0)
            blf.draw(_FONT, text)


def register() -> None:
    if bpy.app.background:
        return
    stages = {"POST_VIEW": (_draw_throw, _draw_walk, _draw_body), "POST_PIXEL": (_draw_labels, _draw_body_labels)}
    for stage, draws in stages.items():
        _handlers.extend(bpy.types.SpaceView3D.draw_handler_add(draw, (), "WINDOW", stage) for draw in draws)


def unregister() -> None:
    while _handlers:
        bpy.types.SpaceView3D.draw_handler_remove(_handlers.pop(), "WINDOW")
