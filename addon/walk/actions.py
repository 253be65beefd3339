"""Writes a motion or a pose as a new action. `sampling` reads one back."""

from dataclasses import dataclass
from typing import NamedTuple

import bpy
import numpy as np

from ...core.math import quaternions as quat
from ...core.math import vectors as vec
from ...core.math.vectors import Array
from ...core.rig.body import BodyPlan
from ...core.rig.reparenting import reparented
from ...core.rig.skeleton import Motion
from .. import keys, versions
from . import bodies, constraints, controls, rigify, rigify_bones, rigs
from .goals import Goals
from .inheritance import Inheritance

_REST_ROTATION = 1e-4  # a bone is at rest if its quaternion's x, y and z stay within this
_REST_OFFSET = 1e-4  # of the skeleton's size; a bone is at rest if its offset changes by no more
_CONNECTED_STRETCH = 0.2  # of the skeleton's size; a connected bone's smaller offsets are dropped, except the hips'


class BoneChannels(NamedTuple):
    """The values to key on a pose bone: a row a frame, or one row if constant. None is left unkeyed."""

    location: Array | None
    rotation: Array | None  # quaternions


@dataclass(frozen=True)
class Keying:
    """The channels that make a rig play a motion."""

    bones: dict[str, BoneChannels]
    goals: Goals
    is_exact: bool  # whether the hips and the feet are sure to be where the motion has them


def prefix(name: str) -> str:
    """Return the start of the data paths of a bone's channels, up to and including the dot."""
    return f'pose.bones["{bpy.utils.escape_identifier(name)}"].'


def animated_bones(action: bpy.types.Action, rig: bpy.types.Object) -> int:
    """Return how many of the rig's bones the action has curves for."""
    prefixes = {curve.data_path.rpartition(".")[0] + "." for curve in versions.action_curves(action, rig)}
    return sum(prefix(bone.name) in prefixes for bone in rig.data.bones)


def write_motion(rig: bpy.types.Object, motion: Motion, name: str, frames: Array) -> bpy.types.Action:
    """Return a new action for a motion in character space (see `rigs`), with the skeleton of `bodies.rest_pose`."""
    body = bodies.found_body(rig).body if rigify_bones.is_rigify(rig) or constraints.links(rig) else None
    return write(rig, keying(rig, rigs.into_armature(rig, motion), body), name, frames)


def keying(rig: bpy.types.Object, motion: Motion, body: BodyPlan | None) -> Keying:
    """Return the channels for a motion in armature space, whose bones are matched by name, whatever their hierarchy.

    Without its body, no controls are keyed.
    """
    armature = rigs.read_bones(rig)
    own = armature.built
    if not body:
        goals = Goals()
    elif rigify_bones.is_rigify(rig):
        goals = rigify.goals_for(rig, own, rigs.plain_skeleton(rig, armature), motion, body)
    else:
        goals = controls.goals_for(rig, own, motion, body)
    plain = armature.plain(reparented(motion, own, goals.bones, goals.resting))
    connected = [rig.data.bones[name].use_connect and name not in goals.unkeyed for name in own.names]
    hips = own.names.index(motion.skeleton.names[body.hips]) if body else None
    plain = _moved_by_unconnected_bones(plain, connected, hips)
    feet = [own.names.index(motion.skeleton.names[leg.ankle]) for leg in body.legs] if body else []
    is_stretched = any(connected[link] and _moves(plain, link) for foot in feet for link in own.chain(foot))
    return Keying(_bone_channels(armature, plain, goals), goals, not (goals.is_constrained or is_stretched))


def write(rig: bpy.types.Object, channels: Keying, name: str, frames: Array) -> bpy.types.Action:
    action = bpy.data.actions.new(name)
    curves = versions.writable_curves(action)
    for bone, (location, rotation) in channels.bones.items():
        if location is not None:
            keys.write(curves, prefix(bone) + "location", bone, frames, location)
        if rotation is not None:
            mode = rig.pose.bones[bone].rotation_mode
            values = keys.rotation_values(rotation, mode)
            keys.write(curves, prefix(bone) + keys.rotation_path(mode), bone, frames, values)
    for bone, switch, value in channels.goals.switches:
        keys.write(curves, f'{prefix(bone).removesuffix(".")}["{switch}"]', bone, frames, np.array([[value]]))
    return action


def _moves(plain: Motion, bone: int, share: float = _REST_OFFSET) -> bool:
    """Return whether a bone leaves its rest offset by more than a share of the skeleton's size."""
    skeleton = plain.skeleton
    return bool(np.abs(plain.offsets[bone] - skeleton.offsets[bone]).max() > share * skeleton.reach.max())


def _bone_channels(armature: Inheritance, plain: Motion, goals: Goals) -> dict[str, BoneChannels]:
    """Return the channels of each bone that needs keys."""
    skeleton = armature.skeleton
    inverse_rest = quat.inverse(skeleton.rotations)
    # Most bones of a film rig never leave their rest pose, so test all the bones' first frames at once.
    first = plain.pick(np.zeros(1, int))
    first_offsets = np.concatenate(first.offsets) - skeleton.offsets
    first_rotations = quat.multiply(inverse_rest, np.concatenate(first.rotations))
    starts_at_rest = np.abs(first_offsets).max(axis=1) <= _REST_OFFSET * skeleton.reach.max()
    starts_at_rest &= np.abs(first_rotations[:, 1:]).max(axis=1) <= _REST_ROTATION
    channels = {}
    for index, name in enumerate(skeleton.names):
        is_constant, always = len(plain.offsets[index]) == len(plain.rotations[index]) == 1, name in goals.always_keyed
        if name in goals.unkeyed or (is_constant and starts_at_rest[index] and not always):
            continue
        rotations = quat.multiply(inverse_rest[index], plain.rotations[index])
        rotates = always or np.abs(rotations[:, 1:]).max() > _REST_ROTATION
        locations = None
        if name in goals.carriers or _moves(plain, index):
            offsets = plain.offsets[index] - skeleton.offsets[index]
            locations = quat.rotate(quat.inverse(armature.location_axes[index]), offsets)
        channels[name] = BoneChannels(locations, rotations if rotates else None)
    return channels


def _moved_by_unconnected_bones(plain: Motion, connected: list[bool], hips: int | None) -> Motion:
    """Return the motion with each connected bone's translation passed to its nearest unconnected ancestor.

    Blender ignores the location channels of a connected bone.
    """
    skeleton = plain.skeleton
    for bone, parent in enumerate(skeleton.parents):
        if connected[bone] and _moves(plain, bone, _REST_OFFSET if bone == hips else _CONNECTED_STRETCH):
            ancestor = next(link for link in reversed(skeleton.chain(bone)) if not connected[link])
            position = plain.world(bone)[0]
            shift = position - plain.point(parent, skeleton.offsets[bone])
            links = skeleton.chain(parent)[len(skeleton.chain(ancestor)) - 1 :]
            branches = [child for link in links for child in skeleton.children[link] if not connected[child]]
            moved = plain.posed(ancestor, plain.world(ancestor)[0] + shift).posed(bone, position)
            for branch in branches:
                moved = moved.posed(branch, plain.world(branch)[0])
            plain = moved
    return plain


def pose_action(rig: bpy.types.Object, name: str) -> bpy.types.Action:
    """Return a new action of one frame that holds the rig's present pose, keyed or not."""
    action = bpy.data.actions.new(name)
    curves = versions.writable_curves(action)
    frames = np.array([float(rig.arcstride_character.first_frame)])
    # The action cannot hold other objects, so the bones that those pose are keyed as they are seen.
    as_seen = {bone for link in constraints.links(rig) if link.looks_outside for bone in link.chain}
    for bone in rig.pose.bones:
        path = keys.rotation_path(bone.rotation_mode)
        location, rotation = np.array([bone.location[:]]), np.array([getattr(bone, path)[:]])
        if bone.name in as_seen:
            basis = rig.convert_space(pose_bone=bone, matrix=bone.matrix, from_space="POSE", to_space="LOCAL")
            location = np.array([basis.translation[:]])
            rotation = keys.rotation_values(vec.unit(np.array([basis.to_quaternion()[:]])), bone.rotation_mode)
        keys.write(curves, prefix(bone.name) + "location", bone.name, frames, location)
        keys.write(curves, prefix(bone.name) + path, bone.name, frames, rotation)
    return action
