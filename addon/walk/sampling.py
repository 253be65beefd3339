"""Samples an action as a motion: straight from its F-curves, or for a control rig by playing it."""

from collections.abc import Sequence

import bpy
import numpy as np
from mathutils import Matrix

from ...core.errors import Refusal
from ...core.math import quaternions as quat
from ...core.math import vectors as vec
from ...core.math.vectors import Array
from ...core.rig.reparenting import reparented
from ...core.rig.skeleton import Motion, Skeleton, collapsed
from .. import caches, keys, timeline, tracks, versions
from ..keys import ActionKeys
from . import actions, rigify, rigs

LONGEST_CLIP = 4 * 3600.0  # s
_END_TOLERANCE = 0.01  # of a sample; an action that ends this little before a sample still has it
_CACHED_PLAYBACKS = 16  # how many earlier results of playing a control rig are kept for the live preview
_CONSTANT_OFFSET = 1e-4  # armature units; a played bone whose offset varies by less keeps one offset
_ROTATION_MODES = ("QUATERNION", "XYZ", "AXIS_ANGLE")
_NO_ROTATION = {"QUATERNION": (1, 0, 0, 0), "AXIS_ANGLE": (0, 0, 1, 0)}  # Euler angles are all zero

# Each bone's offsets, and each bone's rotations, as in `Motion`.
LocalTracks = tuple[list[Array], list[Array]]


class _Channels:
    """An action's playing curves by data path, sampled on demand."""

    def __init__(self, action_keys: ActionKeys, frames: Array) -> None:
        self._keys = action_keys
        self._frames = frames
        self._curves: dict[str, list[bpy.types.FCurve]] = {}
        for curve in action_keys.curves:
            if not curve.mute and not curve.is_empty:
                self._curves.setdefault(curve.data_path, []).append(curve)

    def __contains__(self, path: str) -> bool:
        return path in self._curves

    def values(self, path: str, default: Sequence[float]) -> Array:
        """Return a property's (frames, components) values, or one row if they are constant."""
        if path not in self:
            return np.array([default], float)
        values = np.tile(np.array(default, float), (len(self._frames), 1))
        for curve in self._curves[path]:
            values[:, curve.array_index] = self._keys.of(curve).sample(self._frames)
        if not np.isfinite(values).all():
            raise Refusal(f"'{self._keys.action.name}' has a key that is not a finite number")
        return collapsed(values)

    def rotations(self, prefix: str, present_mode: str) -> Array | None:
        """Return a bone's or the object's keyed rotations as quaternions, even if keyed in another rotation mode."""
        for mode in (present_mode, *_ROTATION_MODES):
            path = prefix + keys.rotation_path(mode)
            if path in self:
                return keys.rotations_from(self.values(path, _NO_ROTATION.get(mode, (0, 0, 0))), mode)
        return None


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
    action_keys: ActionKeys | None = None,
) -> Motion:
    """Return an action that plays at `fps` as a motion of `rate` samples a second, in character space (see `rigs`).

    `skeleton` is in armature space, and may have any hierarchy of the rig's bones. `frames` are the action's frames to
    sample, by default from its first to its last. Pass `action_keys` if its keys have already been read.
    """
    first, last = action.frame_range
    seconds = (last - first) / fps
    if seconds > LONGEST_CLIP:
        raise Refusal(f"'{action.name}' is longer than the limit of {LONGEST_CLIP / 3600:g} hours")
    count = int(seconds * rate + _END_TOLERANCE) + 1
    sampled: Array = first + np.arange(count) * fps / rate if frames is None else frames
    action_keys = action_keys or ActionKeys(action, rig)
    channels = _Channels(action_keys, sampled)
    own = rigs.read_rest_pose(rig).skeleton
    if rigify.is_rigify(rig):
        offsets, rotations = _played_tracks(rig, own, action_keys, sampled)
    else:
        offsets, rotations = _keyed_tracks(rig, own, channels)
    stance = rigs.stance(rig)
    motion = reparented(Motion(own, rate, len(sampled), offsets, rotations), skeleton)
    return _with_object_motion(rig, motion.transformed(vec.unit(stance.tilt), stance.scale), channels)


def _keyed_tracks(rig: bpy.types.Object, skeleton: Skeleton, channels: _Channels) -> LocalTracks:
    offsets, rotations = list(skeleton.rest.offsets), list(skeleton.rest.rotations)
    for index, name in enumerate(skeleton.names):
        prefix, pose_bone = actions.prefix(name), rig.pose.bones[name]
        rotation = channels.rotations(prefix, pose_bone.rotation_mode)
        if rotation is not None:
            rotations[index] = quat.multiply(skeleton.rotations[index], rotation)
        if prefix + "location" in channels and not pose_bone.bone.use_connect:
            location = channels.values(prefix + "location", (0, 0, 0))
            axes = actions.location_axes(pose_bone.bone, skeleton.rotations[index])
            offsets[index] = offsets[index] + quat.rotate(axes, location)
    return offsets, rotations


def _with_object_motion(rig: bpy.types.Object, motion: Motion, channels: _Channels) -> Motion:
    """Return the motion with any root motion that is keyed on the armature object moved onto its root bones."""
    keyed_rotation = channels.rotations("", rig.rotation_mode)
    if keyed_rotation is None and "location" not in channels:
        return motion
    stance = rigs.stance(rig)
    parent_matrix = tracks.parent_space(rig)[:3, :3]
    if keyed_rotation is None:
        world_rotation = quat.about(2, stance.heading)
    else:
        parent_rotation = quat.from_matrix(parent_matrix / np.cbrt(np.linalg.det(parent_matrix)))
        untilt = quat.inverse(vec.unit(stance.tilt))
        world_rotation = quat.multiply(quat.multiply(parent_rotation, keyed_rotation), untilt)
    world_shift = (channels.values("location", rig.location[:]) - rig.location[:]) @ parent_matrix.T
    to_character = quat.about(2, -stance.heading)
    shift = quat.rotate(to_character, world_shift)
    rotation = quat.multiply(to_character, world_rotation)
    for root in (bone for bone, parent in enumerate(motion.skeleton.parents) if parent < 0):
        position, axes = motion.world(root)
        motion = motion.posed(root, shift + quat.rotate(rotation, position), quat.multiply(rotation, axes))
    return motion


def _played_tracks(rig: bpy.types.Object, skeleton: Skeleton, action_keys: ActionKeys, frames: Array) -> LocalTracks:
    """Return the tracks of a control rig, whose pose is known only once Blender has evaluated its constraints.

    That takes a copy of the rig. The live preview may not add one, so it uses what the last operator read.
    """
    cache = caches.store.control_rig_poses
    key = (rig.data.session_uid, skeleton.names, action_keys.fingerprint(), frames.tobytes())
    if timeline.may_add_data():
        played = _local_tracks(skeleton, _played_matrices(rig, skeleton, action_keys.action, frames))
        for oldest in list(cache)[:-_CACHED_PLAYBACKS]:
            del cache[oldest]
        cache[key] = played
    elif key not in cache:
        raise timeline.Busy
    offsets, rotations = cache[key]
    return list(offsets), list(rotations)


def _played_matrices(rig: bpy.types.Object, skeleton: Skeleton, action: bpy.types.Action, frames: Array) -> Array:
    """Return (frames, bones + 1, 4, 4) matrices in armature space. The last is the identity, as the roots' parent."""
    player = rig.copy()
    bpy.context.scene.collection.objects.link(player)
    try:
        versions.assign_action(player, action, versions.slot_for(action, rig))
        player.animation_data.use_nla = False
        player.hide_viewport = False
        for bone in player.pose.bones:
            bone.matrix_basis = Matrix.Identity(4)
        bones = [player.pose.bones[name] for name in skeleton.names]
        by_frame = timeline.over_frames(
            bpy.context,
            frames.tolist(),
            lambda _: np.array([*(bone.matrix for bone in bones), Matrix.Identity(4)], float),
        )
        return np.array([by_frame[frame] for frame in frames.tolist()])
    finally:
        bpy.data.objects.remove(player)


def _local_tracks(skeleton: Skeleton, matrices: Array) -> LocalTracks:
    """Return `_played_matrices` relative to each bone's parent, without their scale."""
    positions, bases = matrices[..., :3, 3], matrices[..., :3, :3]
    scales = vec.length(np.swapaxes(bases, -1, -2))
    axes = quat.from_matrix(bases / scales[..., None, :])
    parents = list(skeleton.parents)
    to_parent = quat.inverse(axes[:, parents])
    offsets = quat.rotate(to_parent, positions[:, :-1] - positions[:, parents])
    rotations = quat.continuous(quat.multiply(to_parent, axes[:, :-1]))
    return (
        [collapsed(track, _CONSTANT_OFFSET) for track in np.swapaxes(offsets, 0, 1)],
        [collapsed(track) for track in np.swapaxes(rotations, 0, 1)],
    )
