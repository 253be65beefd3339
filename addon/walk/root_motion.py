"""Puts a walk's root motion on the hips, a root bone or the armature object, as the character's Travel On says."""

from typing import Any

import bpy
import numpy as np

from ...core.errors import Refusal
from ...core.locomotion.animation import Animation
from ...core.math import quaternions as quat
from ...core.math import vectors as vec
from ...core.math.vectors import Array, rotate_z
from ...core.rig.body import heading
from ...core.rig.skeleton import Motion
from .. import keys, spaces, tracks
from ..colliders.meshes import transformed
from . import bodies, rigs, skins

_STILL = 1e-4  # an object's channel that changes by less is only rounding
_STILL_GROWS_BY = 100.0  # that tolerance doubles at this value, for single precision
_LOOP_GAP = 1e-3  # an object's channel whose ends are this near repeats without a seam


def armature_motion(rig: bpy.types.Object, animation: Animation) -> Motion:
    """Return the motion relative to the armature object. Bones that carry no root motion stay with the object."""
    carrier, motion, hips = rig.arcstride_character.travel, animation.motion, animation.body.hips
    (positions, rotations), angles = motion.world(hips), _angles(animation)
    if carrier == "OBJECT":
        if loose := skins.loose_parts(rig):
            raise Refusal(f"'{loose[0].name}' is not a child of '{rig.name}', so it cannot travel on that object")
        relative = rotate_z(positions - animation.root_positions, -angles)
        return motion.posed(hips, relative, quat.multiply(quat.about(2, -angles), rotations))

    # The object's rotation and scale are rounded when they are read, which over a long path would add up.
    rounding = rigs.through_stance(rig, positions) - positions
    positions = positions + rounding
    carriers = [hips]
    # Skin that is weighted to a root bone would stay behind with it.
    if carrier == "ROOT" or bodies.found_body(rig).has_skinned_root:
        root = motion.skeleton.chain(hips)[0]
        if root == hips:
            raise Refusal(f"'{rig.name}' has no bone above its hips to carry the travel; click Add Root Bone first")
        rest_position, rest_rotation = motion.skeleton.rest.world(root)
        root_positions = animation.root_positions + rounding + rotate_z(rest_position, angles)
        motion = motion.posed(root, root_positions, quat.multiply(quat.about(2, angles), rest_rotation))
        carriers = [root, hips]
    motion = motion.posed(hips, positions, rotations)
    relative = rigs.into_world(rig, motion, back=True)
    for bone in carriers:
        motion = motion.posed(bone, *relative.world(bone))
    return motion


def path_motion(context: bpy.types.Context, path: bpy.types.Object, frames: Array, animated: dict[int, bool]) -> Array:
    """Return the matrices that take a curve from where it is now to where it is on each frame; one, if it is still."""
    if path.type == "CURVE" and spaces.TransformSources(path, animated).moves:
        now = np.array(path.matrix_world, float)
        matrices = tracks.world_matrices(context, path, "", frames.astype(float), True)
        if (matrices != now).any():
            return matrices @ np.linalg.pinv(now)
    return np.eye(4)[None]


def object_matrices(rig: bpy.types.Object, animation: Animation, path_matrices: Array) -> Array:
    """Return the armature object's world matrix on each frame of a walk; one, if it is still."""
    matrices = np.array(rig.matrix_world, float)[None]
    if rig.arcstride_character.travel == "OBJECT":
        turns = quat.to_matrix(quat.about(2, _angles(animation) - rigs.stance(rig).heading))
        axes, matrices = turns @ matrices[:, :3, :3], np.tile(np.eye(4), (len(turns), 1, 1))
        matrices[:, :3, :3], matrices[:, :3, 3] = axes, animation.root_positions
    return path_matrices @ matrices


def key_object(
    context: bpy.types.Context,
    sources: spaces.TransformSources,
    curves: Any,
    animation: Animation,
    path_matrices: Array,
) -> None:
    """Key the armature object to move with the path, and with the root if it carries that, whatever else moves it."""
    rig, frames = sources.item, animation.frames.astype(float)
    carries_root = rig.arcstride_character.travel == "OBJECT"
    tilt, angle, _ = rigs.stance(rig)
    positions = animation.root_positions if carries_root else np.array([rig.matrix_world.translation])
    rotations = quat.multiply(quat.about(2, _angles(animation) if carries_root else np.array([angle])), vec.unit(tilt))
    positions = np.broadcast_to(transformed(positions[:, None], path_matrices)[:, 0], (len(frames), 3))
    rotations = np.broadcast_to(quat.multiply(spaces.rotations_of(path_matrices), rotations), (len(frames), 4))

    space = spaces.Space(context, sources, frames)
    space.require_invertible(frames[0], frames[-1])
    local_rotations = space.local_rotations_for(frames, rotations)
    channels = {
        space.location_path: space.location_values(frames, positions),
        space.rotation_path: space.rotation_values(frames, local_rotations, space.current_rotation_values(frames[0])),
    }
    can_drift = sources.parent_moves or sources.channels_vary or len(path_matrices) > 1
    for data_path, values in channels.items():
        is_still = np.ptp(values, axis=0).max() < _STILL * (1 + np.abs(values).max() / _STILL_GROWS_BY)
        closes = carries_root and np.abs(values[-1] - values[0]).max() < _LOOP_GAP
        if animation.repeats and can_drift and not (is_still or closes):
            raise Refusal(f"one lap cannot repeat while '{rig.name}' and its path move apart; turn off Loop")
        keys.write(curves, data_path, keys.OBJECT_GROUP, frames, values[:1] if is_still else values)


def _angles(animation: Animation) -> Array:
    """Return the root's turn about z from the way that the rest pose faces."""
    return animation.root_headings - heading(animation.motion.skeleton.rest, animation.body.legs)[0]
