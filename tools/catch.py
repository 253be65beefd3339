"""One mannequin runs in and throws a disc, and another runs to catch it. Saves the scene and a picture of it.

uv run tools/catch.py [FOLDER]
"""

from collections.abc import Sequence
from math import radians
from pathlib import Path
from typing import Any

import checkout

# isort: split
import bpy
import catch_poses
import catch_stage
import posing
import saving
from mathutils import Vector

FPS = 30
STOP, CATCH = 98, 194
# A whole-body action starts half a second after its waypoint's frame.
RELEASE = STOP + FPS // 2 + catch_poses.RELEASE_FRAME

_RUN_IN = [(-8, -2), (-4, -0.4), (0, 0), (2, 0)]
_CUT = [(25, -13), (24, -8), (20, -3), (15, 2)]
# From the middle of the hand to the disc's centre: toward the palm, the fingertips and the little finger.
_GRIP = (0.032, 0.085, -0.095)
# By frame, where each camera is and what it looks at.
_CAMERAS = {
    "Throw Camera": {
        1: ((-4.5, 2.2, 1.4), (-7.6, -1.8, 1)),
        50: ((-0.4, 3.7, 1.3), (-2.4, -0.2, 0.95)),
        STOP: ((1.6, 3.5, 1.3), (0.1, 0, 0.95)),
        RELEASE - 7: ((0, 3.7, 1.3), (0.3, 0.1, 0.95)),
        RELEASE + 16: ((-3.4, 2, 1.5), (2.4, -0.3, 0.95)),
    },
    "Catch Camera": {
        RELEASE + 28: ((26, -1, 1.5), (21.3, -4.6, 1.1)),
        CATCH: ((20.3, 1.9, 1.3), (18.9, -1.7, 1)),
        CATCH + 20: ((17.8, 3.5, 2.1), (17.5, -0.3, 1)),
        CATCH + 70: ((12.6, 5.2, 2.1), (15, 2, 1)),
    },
}
_MOMENTS = [38, RELEASE - 7, RELEASE, RELEASE + 15, CATCH - 1, CATCH + 21]


def build() -> tuple[bpy.types.Object, bpy.types.Object, bpy.types.Object]:
    """Fill the scene, which should be empty, and return the thrower, the catcher and the launcher."""
    scene = bpy.context.scene
    scene.render.fps = FPS
    catch_stage.add_field()

    thrower = _runner("Thrower", _RUN_IN, speed=3.4, starts_standing=False)
    ready = posing.action_from(thrower, "Ready", catch_poses.READY)
    backhand = posing.action_from(thrower, "Backhand", catch_poses.BACKHAND)
    _add_waypoint(thrower, ready, place=0.62, mask="chest")
    _add_waypoint(thrower, backhand, place=0.8, use_frame=True, frame=STOP, speed=1.2)
    bpy.ops.arcstride.match_path()

    catcher = _runner("Catcher", _CUT, speed=4, start_frame=64)
    catch = posing.action_from(catcher, "Catch", catch_poses.CATCH)
    _add_waypoint(catcher, catch, place=0.53, use_frame=True, frame=CATCH - catch_poses.GRASP_FRAME, mask="chest")
    bpy.ops.arcstride.match_path()

    # The bake carries the disc to the scene's end, so that comes first.
    scene.frame_end = round(max(rig.animation_data.action.frame_range[1] for rig in (thrower, catcher)))
    launcher = _pass(thrower, catcher)
    catch_stage.dress(catcher, (0.75, 0.13, 0.06))
    catch_stage.add_daylight()
    for name, keys in _CAMERAS.items():
        catch_stage.add_camera(name, keys)
    return thrower, catcher, launcher


def _set(settings: Any, **values: Any) -> None:
    for name, value in values.items():
        setattr(settings, name, value)


def _runner(name: str, places: Sequence[tuple[float, float]], **settings: Any) -> bpy.types.Object:
    curve = bpy.data.curves.new(f"{name} Path", "CURVE")
    points = curve.splines.new("BEZIER").bezier_points
    points.add(len(places) - 1)
    for point, place in zip(points, places, strict=True):
        point.co, point.handle_left_type, point.handle_right_type = (*place, 0), "AUTO", "AUTO"
    path = bpy.data.objects.new(curve.name, curve)
    bpy.context.scene.collection.objects.link(path)
    bpy.ops.arcstride.add_mannequin()
    rig = bpy.context.object
    rig.name = name
    _set(rig.arcstride_character, path=path, **settings)
    return rig


def _add_waypoint(rig: bpy.types.Object, action: bpy.types.Action, **settings: Any) -> None:
    _set(rig.arcstride_character.waypoints.add(), name=action.name, action=action, **settings)


def _pass(thrower: bpy.types.Object, catcher: bpy.types.Object) -> bpy.types.Object:
    bpy.context.scene.frame_set(RELEASE)
    bpy.ops.object.select_all(action="DESELECT")
    bpy.ops.arcstride.add_throw(kind="DISC")
    launcher = bpy.context.object
    throw = launcher.arcstride_throw
    _set(throw, holder=thrower, holder_bone="hand.R", target=catcher, target_bone="hand.R")
    launcher.location += Vector(_GRIP)
    _set(throw, aim_mode="FRAME", arrival_frame=CATCH, hyzer=radians(6), lock_hyzer=True)
    _set(throw, visual_spin=0.4, thickness=0.008, draw_on=True)
    bpy.ops.arcstride.aim()
    bpy.ops.arcstride.bake_throw()
    return launcher


def main(folder: Path) -> None:
    checkout.empty_file()
    checkout.enable_addon()
    build()
    saving.save(folder / "catch.blend", (1280, 960), _MOMENTS, columns=3)


if __name__ == "__main__":
    main(saving.folder_asked_for())
