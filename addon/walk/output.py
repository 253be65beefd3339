"""Writes a walk as a new action."""

import json
from dataclasses import dataclass
from math import inf
from typing import Any

import bpy
import numpy as np

from ...core.locomotion.animation import Animation
from ...core.math import quaternions as quat
from ...core.math import vectors as vec
from ...core.math.vectors import Array
from ...core.rig.reparenting import Placement
from ...core.rig.retarget.hands import finger_bones
from .. import keys, ownership, playback, scene, spaces, stack, versions
from ..colliders.meshes import transformed
from . import actions, corrections, replacement, rigs, root_motion, stamps
from .corrections import Corrected
from .replacement import IsBody, Replacement

_PLAYED_TOLERANCE = 1e-3  # of the legs' length
_CONSTRAINED_TOLERANCE = 0.08  # likewise, for a rig whose constraints may not allow the very pose
_NOTICEABLE_MISS = 0.02  # likewise; a larger one gets a remark


@dataclass(frozen=True)
class KeyedWalk:
    """An action for the character or for one of its IK targets, and how it is to play."""

    item: bpy.types.Object
    action: bpy.types.Action
    span: stack.Span
    replacement: Replacement
    is_body: IsBody
    is_held: bool  # whether a parent or a driver has the object until the walk starts
    is_strip: bool  # whether it must be an NLA strip
    root_motion_paths: set[str]  # whose keys would carry the whole character elsewhere
    until: float = inf  # the latest frame on which other animation takes over


@dataclass(frozen=True)
class Output:
    keyed: KeyedWalk
    animation: Animation
    check: playback.Check
    remarks: list[str]
    targets: dict[bpy.types.Object, Placement]  # still to be keyed; in armature space
    object_matrices: Array  # the armature's in the world, on each frame or one for all
    moves_object: bool  # whether the action keys the armature object
    animated: dict[int, bool]  # the scene's objects that change with time


def write(context: bpy.types.Context, rig: bpy.types.Object, animation: Animation, animated: dict[int, bool]) -> Output:
    stack.leave_tweak_mode(rig)
    character, frames = rig.arcstride_character, animation.frames
    motion = rigs.into_armature(rig, root_motion.armature_motion(rig, animation))
    corrected = corrections.corrected(rig, motion, animation.body)
    goals, span = corrected.keying.goals, (int(frames[0]), int(frames[-1]))
    action = actions.write(rig, corrected.keying, f"{rig.name} Walk", frames)
    curves = versions.action_curves(action)
    bones = {actions.prefix(name): name for name in sorted(goals.body)}
    scales = {actions.prefix(name) + "scale" for name in goals.bearing}

    def is_body(path: str) -> bool:
        bone, dot, channel = path.rpartition(".")
        return path in scales or (channel.startswith(("location", "rotation_")) and (not dot or bone + dot in bones))

    skeleton = animation.motion.skeleton
    fingers = {skeleton.names[bone] for bone in finger_bones(skeleton, animation.body)}
    fingers |= {control for control, name in goals.posing.items() if name in fingers}
    replaces = replacement.of(rig, rig, is_body, span, str(animation.path_checksum), set(map(actions.prefix, fingers)))
    artists = {name for name in rig.pose.bones.keys() if actions.prefix(name) in replaces.artists_bones}  # noqa: SIM118
    yielded = replaces.artists_bones | {
        actions.prefix(name) for each in artists for name in goals.mastered.get(each, ())
    }
    for curve in list(curves):
        if replacement.bone_of(curve.data_path) in yielded and not is_body(curve.data_path):
            curves.remove(curve)
    keyed_elsewhere = {curve.data_path for layer in replaces.others for curve in layer.curves}
    _key_at_rest(rig, curves, bones, is_body, keyed_elsewhere, frames)

    sources = spaces.TransformSources(rig, animated)
    path_matrices = root_motion.path_motion(context, character.path, frames, animated)
    path_moves, object_moves = len(path_matrices) > 1, sources.parent_moves or sources.channels_vary
    moves_object = character.travel == "OBJECT" or object_moves or path_moves
    moves_object |= not keyed_elsewhere.isdisjoint(spaces.POSE_PATHS)
    if moves_object:
        root_motion.key_object(context, sources, curves, animation, path_matrices)
    complete(rig, action, animation, replaces, is_body)

    keyed = KeyedWalk(
        item=rig,
        action=action,
        span=span,
        replacement=replaces,
        is_body=is_body,
        is_held=object_moves and not path_moves and animation.first_frame > scene.frame_range(context.scene)[0],
        is_strip=character.use_strip,
        root_motion_paths={"location", *(actions.prefix(name) + "location" for name in goals.carriers)},
    )
    return Output(
        keyed=keyed,
        animation=animation,
        check=_check(rig, animation, path_matrices, corrected),
        remarks=_remarks(context, rig, animation, corrected.miss),
        targets=goals.objects,
        object_matrices=root_motion.object_matrices(rig, animation, path_matrices),
        moves_object=moves_object,
        animated=animated,
    )


def complete(
    rig: bpy.types.Object, action: bpy.types.Action, animation: Animation, replaces: Replacement, is_body: IsBody
) -> None:
    """Make a new action repeat if the walk does, carry the artist's curves over to it, and stamp it as a walk."""
    curves = versions.action_curves(action)
    if animation.repeats:
        for curve in curves:
            curve.modifiers.new("CYCLES")
        action.use_frame_range = action.use_cyclic = True
        action.frame_range = animation.frames[0], animation.frames[-1]
    action[stamps.EXTRAS] = json.dumps(stamps.curve_checksums(each for each in curves if not is_body(each.data_path)))
    _copy_curves(replaces.carried, curves)
    action[stamps.WALK] = ""
    action[stamps.PATH_NAME] = rig.arcstride_character.path.name
    action[stamps.PATH_CHECKSUM] = str(animation.path_checksum)
    ownership.claim(action)


def _key_at_rest(
    rig: bpy.types.Object, curves: Any, bones: dict[str, str], is_body: IsBody, keyed_elsewhere: set[str], frames: Array
) -> None:
    """Key the body's channels that the walk leaves at rest, where a pose or other animation would move them."""
    keyed, build = {curve.data_path for curve in curves}, rigs.build_scales(rig)
    for prefix, name in bones.items():
        bone = rig.pose.bones[name]
        rest_values = {
            "location": np.zeros((1, 3)),
            keys.rotation_path(bone.rotation_mode): keys.rotation_values(quat.IDENTITY[None], bone.rotation_mode),
            "scale": build.get(name, np.ones(3))[None],
        }
        for channel, rest in rest_values.items():
            path = prefix + channel
            if path in keyed or not is_body(path):
                continue
            present = np.array([getattr(bone, channel)[:]])
            if channel == "rotation_axis_angle":
                present[:, 1:] = rest[:, 1:]  # with no angle, the axis does not matter
            if path in keyed_elsewhere or np.abs(present - rest).max() > 1e-6:
                keys.write(curves, path, name, frames, rest)


def _copy_curves(sources: list[bpy.types.FCurve], curves: Any) -> None:
    for source in sources:
        if not curves.find(source.data_path, index=source.array_index):
            group = source.group.name if source.group else ""
            keys.copy_curve(source, versions.new_curve(curves, source.data_path, source.array_index, group))


def _check(rig: bpy.types.Object, animation: Animation, path_matrices: Array, corrected: Corrected) -> playback.Check:
    """Return the check of the hips and the ankles. The artist's constraints may move the head and the arms."""
    motion, body, first = animation.motion, animation.body, animation.first_frame
    joints = [body.hips, *(leg.ankle for leg in body.legs)]

    def wanted(frames: Array) -> Array:
        indices = frames.astype(int) - first
        return transformed(motion.pick(indices).positions(joints), path_matrices.take(indices, axis=0, mode="clip"))

    def played() -> Array:
        return np.array([rig.matrix_world @ rig.pose.bones[motion.skeleton.names[joint]].head for joint in joints])

    # The object's scale is taken as even, so whatever unevenness it has is allowed for.
    scales = np.linalg.svd(np.array(rig.matrix_world)[:3, :3], compute_uv=False)
    share = _PLAYED_TOLERANCE if corrected.keying.is_exact else _CONSTRAINED_TOLERANCE
    tolerance = _leg_length(animation) * (share + np.ptp(scales) / scales.max())
    last, doubtful = first + motion.frames - 1, [first + frame for frame in corrected.worst_frames]
    return playback.Check(
        rig, first, last, wanted, played, tolerance, corrected.keying.goals.bearing, doubtful=doubtful
    )


def _leg_length(animation: Animation) -> float:
    hips, ankle = animation.motion.skeleton.rest.positions([animation.body.hips, animation.body.legs[0].ankle])[0]
    return float(vec.length(ankle - hips))


def _remarks(context: bpy.types.Context, rig: bpy.types.Object, animation: Animation, miss: float) -> list[str]:
    if miss < _NOTICEABLE_MISS:
        return []
    metres = miss * _leg_length(animation) * scene.metres_per_unit(context.scene)
    return [f"The constraints of '{rig.name}' keep its hips or feet up to {metres:.2g} m from their planned places"]
