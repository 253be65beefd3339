"""Writes a walk as a new action, with its travel on the hips, a root bone or the object."""

import bpy
import numpy as np

from ...core import quaternions as quat
from ...core.errors import Refusal
from ...core.quaternions import Array
from ...core.walk.anatomy import Body, heading
from ...core.walk.signals import turned
from ...core.walk.skeleton import Motion
from .. import keys, timeline, versions
from ..colliders.solids import moved
from . import actions, layers, rigs


def write(
    rig: bpy.types.Object, motion: Motion, body: Body, places: Array, headings: Array, first: int, loops: bool
) -> bpy.types.Action:
    """Return a new action. `motion`, and its root's `places` and `headings`, are in the scene's world."""
    layers.leave_tweak_mode(rig)
    travel, skeleton = rig.arcstride_character.travel, motion.skeleton
    hips, above = motion.world(body.hips), skeleton.chain(body.hips)[:-1]
    turns = headings - heading(skeleton.rest, body.legs)[0]
    frames = first + np.arange(motion.frames)
    if travel == "ROOT":
        if not above:
            raise Refusal(f"'{rig.name}' has no bone above its hips to carry the travel")
        place, rotation = skeleton.rest.world(above[0])
        motion = motion.posed(
            above[0], places + turned(place, turns), quat.multiply(quat.about(2, turns), rotation)
        ).posed(body.hips, *hips)
    if travel == "OBJECT":
        motion = motion.posed(
            body.hips, turned(hips[0] - places, -turns), quat.multiply(quat.about(2, -turns), hips[1])
        )
    else:
        motion = _roots_back(rig, motion, body, moves_root=travel == "ROOT")
    action = actions.write_motion(rig, motion, f"{rig.name} Walk", frames, complete=body.hips)
    if travel == "OBJECT":
        _key_object(rig, action, frames, places, turns)
    elif layers.moves_the_object(rig):
        for path in ("location", keys.rotation_path(rig.rotation_mode)):
            keys.write(
                versions.action_curves(action), path, keys.OBJECT_GROUP, frames, np.array([getattr(rig, path)[:]])
            )
    if loops:
        for curve in versions.action_curves(action):
            curve.modifiers.new("CYCLES")
        action.use_frame_range, action.use_cyclic, action.frame_range = True, True, (frames[0], frames[-1])
    layers.finish_walk(rig, action)
    return action


def _roots_back(rig: bpy.types.Object, motion: Motion, body: Body, moves_root: bool) -> Motion:
    """Return the motion relative to the armature object. Bones that carry no travel stay with the object."""
    carried = rigs.into_world(rig, motion, back=True)
    if moves_root:
        motion = motion.posed(top := motion.skeleton.chain(body.hips)[0], *carried.world(top))
    return motion.posed(body.hips, *carried.world(body.hips))


def _key_object(rig: bpy.types.Object, action: bpy.types.Action, frames: Array, places: Array, turns: Array) -> None:
    back = np.linalg.inv(timeline.parent_space(rig))
    unparent = quat.from_matrix(back[:3, :3] / np.cbrt(np.linalg.det(back[:3, :3])))
    rotations = quat.multiply(unparent, quat.multiply(quat.about(2, turns), quat.unit(rigs.stance(rig)[0])))
    curves, mode = versions.action_curves(action), rig.rotation_mode
    keys.write(curves, "location", keys.OBJECT_GROUP, frames, moved(places, back))
    keys.write(curves, keys.rotation_path(mode), keys.OBJECT_GROUP, frames, keys.rotation_values(rotations, mode))
