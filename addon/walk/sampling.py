"""Samples an action as a motion: straight from its F-curves, or on a rig with constraints by playing it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import bpy
import numpy as np

from ...core.errors import Refusal
from ...core.math import quaternions as quat
from ...core.math import vectors as vec
from ...core.math.vectors import Array
from ...core.rig.reparenting import reparented
from ...core.rig.skeleton import Motion, Skeleton, collapsed
from .. import caches, keys, stack, timeline, tracks, versions
from ..keys import ActionKeys
from . import actions, constraints, player, rigify_bones, rigs, stamps
from .constraints import Link
from .inheritance import Inheritance

LONGEST_CLIP = 4 * 3600.0  # s
_END_TOLERANCE = 0.01  # of a sample; an action that ends this little before a sample still has it
_CACHED_PLAYBACKS = 16  # how many earlier results of playing a control rig are kept for the live preview
_STILL = 1e-4  # a channel whose keys differ by no more only holds a pose
_ROTATION_MODES = ("QUATERNION", "XYZ", "AXIS_ANGLE")
_NO_ROTATION = {"QUATERNION": (1, 0, 0, 0), "AXIS_ANGLE": (0, 0, 1, 0)}  # Euler angles are all zero


class Channels:
    """An action's playing curves by data path, sampled on demand."""

    def __init__(self, action_keys: ActionKeys, frames: Array) -> None:
        self._keys = action_keys
        self.frames = frames
        self._curves: dict[str, list[bpy.types.FCurve]] = {}
        for curve in action_keys.curves:
            if not curve.mute and not curve.is_empty:
                self._curves.setdefault(curve.data_path, []).append(curve)

    def __contains__(self, path: str) -> bool:
        return path in self._curves

    def varies(self, path: str, tolerance: float) -> bool:
        curves = self._curves.get(path, ())
        return any(self._keys.of(curve).spread() > tolerance for curve in curves)

    def values(self, path: str, default: Sequence[float]) -> Array:
        """Return a property's (frames, components) values, or one row if they are constant."""
        if path not in self:
            return np.array([default], float)
        values = np.tile(np.array(default, float), (len(self.frames), 1))
        for curve in self._curves[path]:
            values[:, curve.array_index] = self._keys.of(curve).sample(self.frames)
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


def rig_state(rig: bpy.types.Object) -> tuple:
    """Return a value that changes with the settings that decide how a rig plays its keys."""
    flags = tuple((bone.use_inherit_rotation, bone.inherit_scale, bone.use_local_location) for bone in rig.data.bones)
    # Rigify's hundreds of constraints are generated, and too many to read for every preview.
    return flags, () if rigify_bones.is_rigify(rig) else constraints.state(rig)


def frames_of(action: bpy.types.Action, fps: float, rate: float) -> Array:
    """Return the frames at which an action that plays at `fps` is sampled `rate` times a second."""
    first, last = action.frame_range
    seconds = (last - first) / fps
    if seconds > LONGEST_CLIP:
        raise Refusal(f"'{action.name}' is longer than the limit of {LONGEST_CLIP / 3600:g} hours")
    return first + np.arange(int(seconds * rate + _END_TOLERANCE) + 1) * fps / rate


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
    all_frames = frames_of(action, fps, rate)
    sampled = all_frames if frames is None else frames
    action_keys = action_keys or ActionKeys(action, rig)
    channels = Channels(action_keys, sampled)
    armature = rigs.read_bones(rig)
    links = constraints.links(rig)
    muted = [] if rigify_bones.is_rigify(rig) else _bypassed(rig, links, action_keys)
    if len(muted) < len(links):
        motion = _played(rig, rigs.plain_skeleton(rig, armature), action_keys, sampled, muted)
    else:
        motion = _keyed(rig, armature, channels)
    stance = rigs.stance(rig)
    motion = reparented(replace(motion, rate=rate), skeleton)
    return _with_object_motion(rig, motion.transformed(vec.unit(stance.tilt), stance.scale), channels)


def _keyed(rig: bpy.types.Object, armature: Inheritance, channels: Channels) -> Motion:
    """Return the motion straight from the curves. A scale that they hold constant gives way to the rig's build."""
    skeleton, scales = armature.skeleton, {}
    offsets, rotations = list(skeleton.rest.offsets), list(skeleton.rest.rotations)
    for index, name in enumerate(skeleton.names):
        prefix, pose_bone = actions.prefix(name), rig.pose.bones[name]
        rotation = channels.rotations(prefix, pose_bone.rotation_mode)
        if rotation is not None:
            rotations[index] = quat.multiply(skeleton.rotations[index], rotation)
        if prefix + "location" in channels and not pose_bone.bone.use_connect:
            location = channels.values(prefix + "location", (0, 0, 0))
            offsets[index] = offsets[index] + quat.rotate(armature.location_axes[index], location)
        if skeleton.children[index] and channels.varies(prefix + "scale", rigs.SCALE_NOISE):
            scale = channels.values(prefix + "scale", (1, 1, 1))
            if np.abs(scale).min() > rigs.SCALE_NOISE:
                scales[index] = scale
    return armature.evaluated(Motion(skeleton, 1.0, len(channels.frames), offsets, rotations), scales)


def _bypassed(rig: bpy.types.Object, links: list[Link], action_keys: ActionKeys) -> list[Link]:
    """Return the constraints that an action was made without: it animates their bones, and not their targets.

    Such is a clip from before the rig was given IK, whose feet would otherwise stay behind with the targets.
    """
    spreads: dict[str, float] = {}
    for curve in action_keys.curves if links else ():
        if not (curve.mute or curve.is_empty):
            owner = curve.data_path.rpartition(".")[0] + "."
            spreads[owner] = max(spreads.get(owner, 0), action_keys.of(curve).spread())

    def animation(names: Iterable[str]) -> int:
        """Return 0 if none of these bones has keys, 1 if they are held in a pose, and 2 if any moves."""
        found = [spreads[prefix] for prefix in map(actions.prefix, names) if prefix in spreads]
        return bool(found) + (max(found, default=0) > _STILL)

    bypassed: list[Link] = []
    for link in sorted(links, key=lambda link: len(rig.data.bones[link.owner].parent_recursive)):
        lineage = {link.owner, *(bone.name for bone in rig.data.bones[link.owner].parent_recursive)}
        objects = link.object_targets
        if not (link.targets or link.looks_outside) or link.constraint.path_from_id() + "." in spreads:
            continue
        sources = constraints.upstream(rig, link.bone_targets, links, lambda name, lineage=lineage: name not in lineage)
        driven = 2 if any(map(stamps.is_animated_by_artist, objects)) else animation(sources)
        is_below_bypassed = any(other.owner in lineage for other in bypassed)
        follows_a_walk = any(stamps.is_walk(action) for each in objects for action in stack.all_actions(each))
        if follows_a_walk or driven < max(animation(link.chain), 2 * is_below_bypassed):
            bypassed.append(link)
    return bypassed


def _with_object_motion(rig: bpy.types.Object, motion: Motion, channels: Channels) -> Motion:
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


def _played(
    rig: bpy.types.Object, skeleton: Skeleton, action_keys: ActionKeys, frames: Array, muted: list[Link]
) -> Motion:
    """Return the motion of a rig with constraints.

    That takes a copy of the rig. The live preview may not add one, so it uses what the last operator read.
    """
    cache = caches.store.control_rig_poses
    key = (rig.data.session_uid, skeleton.names, action_keys.fingerprint(), frames.tobytes())
    if timeline.may_add_data():
        played = player.played(rig, skeleton, action_keys.action, frames, muted)
        for oldest in list(cache)[:-_CACHED_PLAYBACKS]:
            del cache[oldest]
        cache[key] = played
    elif key not in cache:
        raise timeline.Busy
    return cache[key]
