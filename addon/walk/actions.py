"""Actions to motions and back, straight from the F-curves wherever the rig allows."""

from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...core.errors import Refusal
from ...core.math import quaternions as quat
from ...core.math import vectors as vec
from ...core.math.vectors import Array
from ...core.rig.skeleton import Motion, Skeleton, collapsed
from .. import caches, keys, timeline, tracks, versions
from . import rigify, rigs

LONGEST_CLIP = 4 * 3600.0  # s
_AT_REST = 1e-4  # of a quaternion, and of the skeleton's size
_KEPT_PLAYED = 16
_ROTATION_MODES = ("QUATERNION", "XYZ", "AXIS_ANGLE")


class _Channels:
    """An action's curves, sampled on demand."""

    def __init__(self, action: bpy.types.Action, owner: bpy.types.Object, frames: Array) -> None:
        self.action, self.frames = action, frames
        self.curves: dict[str, list[bpy.types.FCurve]] = {}
        for curve in versions.action_curves(action, owner):
            if not curve.mute and not curve.is_empty:
                self.curves.setdefault(curve.data_path, []).append(curve)

    def values(self, path: str, default: Any) -> Array:
        if path not in self.curves:
            return np.array([default], float)
        values = np.tile(np.array(default, float), (len(self.frames), 1))
        for curve in self.curves[path]:
            values[:, curve.array_index] = keys.sample(curve, self.frames)
        if not np.isfinite(values).all():
            raise Refusal(f"'{self.action.name}' has a key that is not a finite number")
        return collapsed(values)

    def rotations(self, owner: str, mode: str) -> Array | None:
        """A clip keyed in another rotation mode than the bone's present one still counts."""
        for option in (mode, *_ROTATION_MODES):
            path = owner + keys.rotation_path(option)
            if path in self.curves:
                default = {"QUATERNION": (1, 0, 0, 0), "AXIS_ANGLE": (0, 0, 1, 0)}.get(option, (0, 0, 0))
                return keys.rotations_from(self.values(path, default), option)
        return None


def prefix(name: str) -> str:
    return f'pose.bones["{bpy.utils.escape_identifier(name)}"].'


def animated_bones(action: bpy.types.Action, rig: bpy.types.Object) -> int:
    paths = {curve.data_path.rpartition(".")[0] + "." for curve in versions.action_curves(action, rig)}
    return sum(prefix(bone.name) in paths for bone in rig.data.bones)


def key_spacing(action: bpy.types.Action, rig: bpy.types.Object) -> float:
    """Return the frames between keys on the action's densest curve."""
    densest = max(versions.action_curves(action, rig), key=lambda curve: len(curve.keyframe_points))
    frames = keys.key_points(densest)[:, 0]
    return float(frames[-1] - frames[0]) / (len(frames) - 1) if len(frames) > 1 else 1.0


def read_motion(
    rig: bpy.types.Object,
    skeleton: Skeleton,
    action: bpy.types.Action,
    fps: float,
    rate: float,
    frames: Array | None = None,
) -> Motion:
    """Sample an action that plays at `fps`, `rate` times a second. `skeleton` is in armature space."""
    first, last = action.frame_range
    if (last - first) / fps > LONGEST_CLIP:
        raise Refusal(f"'{action.name}' is longer than the limit of {LONGEST_CLIP / 3600:g} hours")
    frames = first + np.arange(int((last - first) / fps * rate + 0.01) + 1) * fps / rate if frames is None else frames
    assert frames is not None
    channels = _Channels(action, rig, frames)
    offsets, rotations = list(skeleton.rest.offsets), list(skeleton.rest.rotations)
    if is_rigify := rigify.is_rigify(rig):
        offsets, rotations = _evaluated(rig, skeleton, action, frames)
    for index, name in enumerate(() if is_rigify else skeleton.names):
        own, posed = prefix(name), rig.pose.bones[name]
        if (rotation := channels.rotations(own, posed.rotation_mode)) is not None:
            rotations[index] = quat.multiply(skeleton.rotations[index], rotation)
        if own + "location" in channels.curves and not posed.bone.use_connect:
            moved = channels.values(own + "location", (0, 0, 0))
            offsets[index] = offsets[index] + quat.rotate(_location_axes(posed.bone, skeleton, index), moved)

    tilt, turn, scale = rigs.stance(rig)
    rotation = channels.rotations("", rig.rotation_mode)
    motion = Motion(skeleton, rate, len(frames), offsets, rotations).transformed(vec.unit(tilt), scale)
    if rotation is None and "location" not in channels.curves:
        return motion
    # Travel keyed on the object moves onto the root bones.
    parent = tracks.parent_space(rig)[:3, :3]
    size = np.cbrt(np.linalg.det(parent))
    unturn = quat.about(2, -turn)
    placed = quat.about(2, turn)
    if rotation is not None:
        placed = quat.multiply(quat.multiply(quat.from_matrix(parent / size), rotation), quat.inverse(vec.unit(tilt)))
    shift = quat.rotate(unturn, (channels.values("location", rig.location[:]) - rig.location[:]) @ parent.T)
    placed = quat.multiply(unturn, placed)
    for root in (bone for bone, above in enumerate(skeleton.parents) if above < 0):
        position, axes = motion.world(root)
        motion = motion.posed(root, shift + quat.rotate(placed, position), quat.multiply(placed, axes))
    return motion


def _evaluated(
    rig: bpy.types.Object, skeleton: Skeleton, action: bpy.types.Action, frames: Array
) -> tuple[list[Array], list[Array]]:
    """A rig of controls shows its pose only by being played, so a copy of it plays the action.

    A live preview may add no copy, and makes do with what the last button read.
    """
    key = (rig.data.session_uid, skeleton.names, keys.fingerprint(action, rig), frames.tobytes())
    if not timeline.may_add_data():
        if key not in caches.store.control_rig_poses:
            raise timeline.Busy
        return list(caches.store.control_rig_poses[key][0]), list(caches.store.control_rig_poses[key][1])
    stand_in = rig.copy()
    bpy.context.scene.collection.objects.link(stand_in)
    try:
        versions.assign_action(stand_in, action, versions.slot_for(action, rig))
        stand_in.animation_data.use_nla, stand_in.hide_viewport = False, False
        for bone in stand_in.pose.bones:
            bone.matrix_basis = Matrix.Identity(4)
        bones = [stand_in.pose.bones[name] for name in skeleton.names]
        seen = timeline.over_frames(
            bpy.context,
            frames.tolist(),
            lambda _: np.array([*(bone.matrix for bone in bones), Matrix.Identity(4)], float),
        )
        poses = np.array([seen[frame] for frame in frames.tolist()])
    finally:
        bpy.data.objects.remove(stand_in)
    places, axes = (
        poses[..., :3, 3],
        quat.from_matrix(poses[..., :3, :3] / vec.length(np.swapaxes(poses[..., :3, :3], -1, -2))[..., None, :]),
    )
    back, parents = quat.inverse(axes[:, list(skeleton.parents)]), list(skeleton.parents)
    offsets, rotations = (
        quat.rotate(back, places[:, :-1] - places[:, parents]),
        quat.continuous(quat.multiply(back, axes[:, :-1])),
    )
    played = (
        [collapsed(track, 1e-4) for track in np.swapaxes(offsets, 0, 1)],
        [collapsed(track) for track in np.swapaxes(rotations, 0, 1)],
    )
    for old in list(caches.store.control_rig_poses)[:-_KEPT_PLAYED]:
        del caches.store.control_rig_poses[old]
    caches.store.control_rig_poses[key] = played
    return list(played[0]), list(played[1])


def _location_axes(bone: bpy.types.Bone, skeleton: Skeleton, index: int) -> Array:
    return skeleton.rotations[index] if bone.use_local_location else quat.IDENTITY


def write_motion(
    rig: bpy.types.Object, motion: Motion, name: str, frames: Array, complete: int | None = None
) -> bpy.types.Action:
    """Return a new action for a motion in the skeleton's world (see `rigs`).

    Bones that only rest get no keys, except those from the root down to the bone `complete`.
    """
    skeleton = rigs.read_figure(rig).skeleton
    tilt, _, scale = rigs.stance(rig)
    motion = replace(motion.transformed(quat.inverse(vec.unit(tilt)), 1 / scale), skeleton=skeleton)
    action = bpy.data.actions.new(name)
    curves, is_rigify = versions.writable_curves(action), rigify.is_rigify(rig)
    poses = (
        rigify.control_poses(rig, motion)
        if is_rigify
        else _bone_poses(rig, _unconnected(rig, skeleton, motion, complete), complete)
    )
    for bone, (location, rotation) in poses.items():
        mode = rig.pose.bones[bone].rotation_mode
        if location is not None:
            keys.write(curves, prefix(bone) + "location", bone, frames, location)
        if rotation is not None:
            keys.write(
                curves, prefix(bone) + keys.rotation_path(mode), bone, frames, keys.rotation_values(rotation, mode)
            )
    for bone, switches in rigify.SWITCHES.items() if is_rigify else ():
        for switch in (switch for switch in switches if bone in rig.pose.bones and switch in rig.pose.bones[bone]):
            keys.write(curves, f'{prefix(bone)[:-1]}["{switch}"]', bone, frames, np.array([[switches[switch]]]))
    return action


def _bone_poses(
    rig: bpy.types.Object, motion: Motion, complete: int | None
) -> dict[str, tuple[Array | None, Array | None]]:
    skeleton, poses = motion.skeleton, {}
    unturned, needed = quat.inverse(skeleton.rotations), skeleton.chain(-1 if complete is None else complete)
    least_move = _AT_REST * skeleton.reach.max()
    # Most bones of a film rig only ever rest, which one look at them all shows.
    first = motion.pick(np.zeros(1, int))
    rests_at_first = np.abs(np.concatenate(first.offsets) - skeleton.offsets).max(axis=1) <= least_move
    rests_at_first &= np.abs(quat.multiply(unturned, np.concatenate(first.rotations))[:, 1:]).max(axis=1) <= _AT_REST
    for index, name in enumerate(skeleton.names):
        offsets, rotations = motion.offsets[index], motion.rotations[index]
        if index not in needed and len(offsets) == len(rotations) == 1 and rests_at_first[index]:
            continue
        moved, turned = offsets - skeleton.offsets[index], quat.multiply(unturned[index], rotations)
        moves = index in needed or np.abs(moved).max() > least_move
        turns = index in needed or np.abs(turned[:, 1:]).max() > _AT_REST
        axes = quat.inverse(_location_axes(rig.data.bones[name], skeleton, index))
        poses[name] = quat.rotate(axes, moved) if moves else None, turned if turns else None
    return poses


def _unconnected(rig: bpy.types.Object, skeleton: Skeleton, motion: Motion, hips: int | None) -> Motion:
    """Connected hips cannot move by themselves, so the bone that they hang from takes them there."""
    connected = [rig.data.bones[name].use_connect for name in skeleton.names]
    for bone, parent in enumerate(skeleton.parents):
        least = (_AT_REST if bone == hips else 0.2) * skeleton.reach.max()
        if connected[bone] and np.abs(motion.offsets[bone] - skeleton.offsets[bone]).max() > least:
            free = next(link for link in reversed(skeleton.chain(bone)) if not connected[link])
            place = motion.world(bone)[0]
            gap = place - motion.point(parent, skeleton.offsets[bone])
            motion = motion.posed(free, motion.world(free)[0] + gap).posed(bone, place)
    return motion


def pose_action(rig: bpy.types.Object, name: str) -> bpy.types.Action:
    """Return a new action of one frame that holds the rig's present pose, keyed or not."""
    action = bpy.data.actions.new(name)
    curves, frame = versions.writable_curves(action), np.array([float(rig.arcstride_character.first_frame)])
    for bone in rig.pose.bones:
        for path in ("location", keys.rotation_path(bone.rotation_mode)):
            keys.write(curves, prefix(bone.name) + path, bone.name, frame, np.array([getattr(bone, path)[:]]))
    return action
