"""Writes a motion or a pose as a new action. `sampling` reads one back."""

import bpy
import numpy as np

from ...core.math import quaternions as quat
from ...core.math import vectors as vec
from ...core.math.vectors import Array
from ...core.rig.reparenting import reparented
from ...core.rig.skeleton import Motion
from .. import keys, versions
from . import rigify, rigs
from .rigify import BoneChannels

_REST_ROTATION = 1e-4  # a bone is at rest if its quaternion's x, y and z stay within this
_REST_OFFSET = 1e-4  # of the skeleton's size; a bone is at rest if its offset changes by no more
_CONNECTED_STRETCH = 0.2  # of the skeleton's size; a connected bone's smaller offsets are dropped, except the hips'


def prefix(name: str) -> str:
    """Return the start of the data paths of a bone's channels, up to and including the dot."""
    return f'pose.bones["{bpy.utils.escape_identifier(name)}"].'


def animated_bones(action: bpy.types.Action, rig: bpy.types.Object) -> int:
    """Return how many of the rig's bones the action has curves for."""
    prefixes = {curve.data_path.rpartition(".")[0] + "." for curve in versions.action_curves(action, rig)}
    return sum(prefix(bone.name) in prefixes for bone in rig.data.bones)


def location_axes(bone: bpy.types.Bone, rest_rotation: Array) -> Array:
    """Return the rotation from the axes of a bone's location channels to its parent's axes."""
    return rest_rotation if bone.use_local_location else quat.IDENTITY


def write_motion(
    rig: bpy.types.Object, motion: Motion, name: str, frames: Array, complete: int | None = None
) -> bpy.types.Action:
    """Return a new action for a motion in character space (see `rigs`).

    Its bones are matched by name, whatever their hierarchy. Those that stay at rest get no keys, except from the root
    down to the bone `complete`.
    """
    stance = rigs.stance(rig)
    motion = motion.transformed(quat.inverse(vec.unit(stance.tilt)), 1 / stance.scale)
    skeleton = rigs.read_rest_pose(rig).skeleton
    complete = None if complete is None else skeleton.names.index(motion.skeleton.names[complete])
    motion = reparented(motion, skeleton)
    if rigify.is_rigify(rig):
        channels = rigify.control_channels(rig, motion)
        switches = rigify.switches(rig)
    else:
        channels = _bone_channels(rig, _moved_by_unconnected_bones(rig, motion, complete), complete)
        switches = []
    action = bpy.data.actions.new(name)
    curves = versions.writable_curves(action)
    for bone, (location, rotation) in channels.items():
        if location is not None:
            keys.write(curves, prefix(bone) + "location", bone, frames, location)
        if rotation is not None:
            mode = rig.pose.bones[bone].rotation_mode
            values = keys.rotation_values(rotation, mode)
            keys.write(curves, prefix(bone) + keys.rotation_path(mode), bone, frames, values)
    for bone, switch, value in switches:
        keys.write(curves, f'{prefix(bone).removesuffix(".")}["{switch}"]', bone, frames, np.array([[value]]))
    return action


def _bone_channels(rig: bpy.types.Object, motion: Motion, complete: int | None) -> dict[str, BoneChannels]:
    """Return the channels of each bone that needs keys, for a motion in armature space."""
    skeleton = motion.skeleton
    always_keyed = skeleton.chain(-1 if complete is None else complete)
    inverse_rest = quat.inverse(skeleton.rotations)
    offset_tolerance = _REST_OFFSET * skeleton.reach.max()
    # Most bones of a film rig never leave their rest pose, so test all the bones' first frames at once.
    first = motion.pick(np.zeros(1, int))
    first_offsets = np.concatenate(first.offsets) - skeleton.offsets
    first_rotations = quat.multiply(inverse_rest, np.concatenate(first.rotations))
    starts_at_rest = np.abs(first_offsets).max(axis=1) <= offset_tolerance
    starts_at_rest &= np.abs(first_rotations[:, 1:]).max(axis=1) <= _REST_ROTATION
    channels = {}
    for index, name in enumerate(skeleton.names):
        is_constant = len(motion.offsets[index]) == len(motion.rotations[index]) == 1
        if is_constant and starts_at_rest[index] and index not in always_keyed:
            continue
        offsets = motion.offsets[index] - skeleton.offsets[index]
        rotations = quat.multiply(inverse_rest[index], motion.rotations[index])
        moves = index in always_keyed or np.abs(offsets).max() > offset_tolerance
        rotates = index in always_keyed or np.abs(rotations[:, 1:]).max() > _REST_ROTATION
        to_channels = quat.inverse(location_axes(rig.data.bones[name], skeleton.rotations[index]))
        locations = quat.rotate(to_channels, offsets) if moves else None
        channels[name] = BoneChannels(locations, rotations if rotates else None)
    return channels


def _moved_by_unconnected_bones(rig: bpy.types.Object, motion: Motion, hips: int | None) -> Motion:
    """Return the motion with each connected bone's translation passed to its nearest unconnected ancestor.

    Blender ignores the location channels of a connected bone.
    """
    skeleton = motion.skeleton
    connected = [rig.data.bones[name].use_connect for name in skeleton.names]
    for bone, parent in enumerate(skeleton.parents):
        tolerance = (_REST_OFFSET if bone == hips else _CONNECTED_STRETCH) * skeleton.reach.max()
        if connected[bone] and np.abs(motion.offsets[bone] - skeleton.offsets[bone]).max() > tolerance:
            ancestor = next(link for link in reversed(skeleton.chain(bone)) if not connected[link])
            position = motion.world(bone)[0]
            shift = position - motion.point(parent, skeleton.offsets[bone])
            links = skeleton.chain(parent)[len(skeleton.chain(ancestor)) - 1 :]
            branches = [child for link in links for child in skeleton.children[link] if not connected[child]]
            moved = motion.posed(ancestor, motion.world(ancestor)[0] + shift).posed(bone, position)
            for branch in branches:
                moved = moved.posed(branch, motion.world(branch)[0])
            motion = moved
    return motion


def pose_action(rig: bpy.types.Object, name: str) -> bpy.types.Action:
    """Return a new action of one frame that holds the rig's present pose, keyed or not."""
    action = bpy.data.actions.new(name)
    curves = versions.writable_curves(action)
    frames = np.array([float(rig.arcstride_character.first_frame)])
    for bone in rig.pose.bones:
        for path in ("location", keys.rotation_path(bone.rotation_mode)):
            keys.write(curves, prefix(bone.name) + path, bone.name, frames, np.array([getattr(bone, path)[:]]))
    return action
