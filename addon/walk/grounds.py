"""Finds the ground for a walk among the scene's meshes."""

import bpy
import numpy as np

from ...core.locomotion.ground import Ground
from ...core.locomotion.path import lengths_along
from ...core.locomotion.request import WalkRequest
from .. import scene
from ..colliders import collider_set, ground
from ..colliders.meshes import box_around

_FEWEST_BONES = 7  # of a character: hips, and two legs


def under(context: bpy.types.Context, rig: bpy.types.Object, request: WalkRequest, scale: float) -> Ground | None:
    """`scale` is the character's size in scene units, where an adult's in metres is one."""
    character, points = rig.arcstride_character, request.walked_points
    colliders = collider_set.current(context, scene.metres_per_unit(context.scene))
    if request.point_times is not None:
        seconds = request.point_times[-1]
    else:
        seconds = request.duration or lengths_along(points)[-1] / request.speed
        seconds += sum(waypoint.wait for waypoint in character.waypoints)
    if not np.isfinite(seconds):
        return None  # such a path is refused once it is traced
    last = min(request.first_frame + seconds * request.fps, scene.LAST_FRAME)
    extent = ground.Extent(box_around(points) * scale * colliders.unit, request.first_frame, last)
    # Characters, and whatever they wear or carry, are never ground.
    characters = (item for item in context.scene.objects if item == rig or _is_character(item, colliders))
    static = ground.of_scene(context, colliders, character.ground, colliders.hierarchy.family_uids(characters), extent)
    return ground.SceneGround(static, scale * colliders.unit, request.ball_height) if static else None


def _is_character(item: bpy.types.Object, colliders: collider_set.ColliderSet) -> bool:
    """A piece of the set that is rigged with a few bones is not one."""
    if item.type != "ARMATURE":
        return False
    settings = item.arcstride_character
    is_set_up = bool(settings.format or settings.path or settings.library)
    return is_set_up or (item.session_uid in colliders.hierarchy.skinned and len(item.data.bones) >= _FEWEST_BONES)
