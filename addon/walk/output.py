"""Writes a walk as a new action."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ...core.locomotion.animation import Animation
from ...core.math import quaternions as quat
from ...core.math import vectors as vec
from ...core.math.vectors import Array
from .. import keys, ownership, playback, scene, spaces, stack, versions
from ..colliders.meshes import transformed
from . import actions, replacement, rigify, root_motion, stamps
from .replacement import IsBody, Replacement

_PLAYED_TOLERANCE = 1e-3  # of the legs' length
_RIGIFY_TOLERANCE = 0.08  # its spine and IK do not follow their controls as a plain skeleton would
_SQUASH = 0.05  # a bone's scale that is nearer than this to one is taken for a pose


@dataclass(frozen=True)
class KeyedWalk:
    action: bpy.types.Action
    replacement: Replacement
    is_body: IsBody
    check: playback.Check
    is_held: bool  # whether a parent or a driver has the object until the walk starts
    root_motion_paths: set[str]  # whose keys would carry the whole character elsewhere

    @property
    def span(self) -> stack.Span:
        return self.check.first, self.check.last


def write(
    context: bpy.types.Context, rig: bpy.types.Object, animation: Animation, animated: dict[int, bool]
) -> KeyedWalk:
    """`animated` has the scene's objects that change with time."""
    stack.leave_tweak_mode(rig)
    character, frames, hips = rig.arcstride_character, animation.frames, animation.body.hips
    motion = root_motion.armature_motion(rig, animation)
    action = actions.write_motion(rig, motion, f"{rig.name} Walk", frames, complete=hips)
    curves = versions.action_curves(action)
    bones, scales = _body_bones(rig, animation, curves), _posed_scales(rig, animation)

    def is_body(path: str) -> bool:
        bone, dot, channel = path.rpartition(".")
        return path in scales or (channel.startswith(("location", "rotation_")) and (not dot or bone + dot in bones))

    replaces = replacement.of(rig, is_body, (frames[0], float(frames[-1])), str(animation.path_checksum))
    for curve in list(curves):
        if replacement.bone_of(curve.data_path) in replaces.artists_bones and not is_body(curve.data_path):
            curves.remove(curve)
    keyed_elsewhere = {curve.data_path for layer in replaces.others for curve in layer.curves}
    _key_at_rest(rig, curves, bones, is_body, keyed_elsewhere, frames)

    sources = spaces.TransformSources(rig, animated)
    path_matrices = root_motion.path_motion(context, character.path, frames, animated)
    path_moves, object_moves = len(path_matrices) > 1, sources.parent_moves or sources.channels_vary
    if character.travel == "OBJECT" or object_moves or path_moves or keyed_elsewhere.intersection(spaces.POSE_PATHS):
        root_motion.key_object(context, sources, curves, animation, path_matrices)
    if animation.repeats:
        for curve in curves:
            curve.modifiers.new("CYCLES")
        action.use_frame_range = action.use_cyclic = True
        action.frame_range = frames[0], frames[-1]

    action[stamps.EXTRAS] = json.dumps(stamps.curve_checksums(each for each in curves if not is_body(each.data_path)))
    _copy_curves(replaces.carried, curves)
    action[stamps.WALK] = ""
    action[stamps.PATH_NAME] = character.path.name
    action[stamps.PATH_CHECKSUM] = str(animation.path_checksum)
    ownership.claim(action)

    trunk = rigify.TRUNK if rigify.is_rigify(rig) else _chain_names(rig, animation, [hips])
    return KeyedWalk(
        action=action,
        replacement=replaces,
        is_body=is_body,
        check=_check(rig, animation, path_matrices),
        is_held=object_moves and not path_moves and animation.first_frame > scene.frame_range(context.scene)[0],
        root_motion_paths={"location", *(actions.prefix(name) + "location" for name in trunk)},
    )


def _chain_names(rig: bpy.types.Object, animation: Animation, bones: Sequence[int]) -> list[str]:
    """Return the names of some bones and of all that they hang from, in the body or in the armature, each once."""
    skeleton = animation.motion.skeleton
    names = (skeleton.names[link] for bone in bones for link in skeleton.chain(bone))
    links = [rig.data.bones[name] for name in names if name in rig.data.bones]
    return list(dict.fromkeys(each.name for link in links for each in (*reversed(link.parent_recursive), link)))


def _body_bones(rig: bpy.types.Object, animation: Animation, curves: Any) -> dict[str, str]:
    """Return the names of the bones that place the trunk and the limbs, by their data paths up to the dot."""
    if rigify.is_rigify(rig):
        names = {curve.group.name for curve in curves if replacement.bone_of(curve.data_path)} | rigify.offset_controls(
            rig
        )
    else:
        names = _chain_names(rig, animation, animation.body.extremities)
    return {actions.prefix(name): name for name in sorted(names)}


def _posed_scales(rig: bpy.types.Object, animation: Animation) -> set[str]:
    """Return the data paths of the scales above the feet that are only a pose, such as squash.

    Any other scale is the character's build, and is left alone.
    """
    if rigify.is_rigify(rig):
        names, leg_names = rigify.CARRIERS, set()
    else:
        names = _chain_names(rig, animation, [leg.ankle for leg in animation.body.legs])
        leg_names = set(names).difference(_chain_names(rig, animation, [animation.body.hips]))
    keyed, found = stack.keyed_paths(rig), set()
    for name in names:
        path = actions.prefix(name) + "scale"
        if (name in leg_names and path in keyed) or np.abs(np.array(rig.pose.bones[name].scale) - 1).max() < _SQUASH:
            found.add(path)
    return found


def _key_at_rest(
    rig: bpy.types.Object, curves: Any, bones: dict[str, str], is_body: IsBody, keyed_elsewhere: set[str], frames: Array
) -> None:
    """Key the body's channels that the walk leaves at rest, where a pose or other animation would move them."""
    keyed = {curve.data_path for curve in curves}
    for prefix, name in bones.items():
        bone = rig.pose.bones[name]
        rest_values = {
            "location": np.zeros((1, 3)),
            keys.rotation_path(bone.rotation_mode): keys.rotation_values(quat.IDENTITY[None], bone.rotation_mode),
            "scale": np.ones((1, 3)),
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


def _check(rig: bpy.types.Object, animation: Animation, path_matrices: Array) -> playback.Check:
    """Return the check of the hips and the ankles. The artist's constraints may move the head and the arms."""
    motion, body, first = animation.motion, animation.body, animation.first_frame
    joints = [body.hips, *(leg.ankle for leg in body.legs)]

    def wanted(frames: Array) -> Array:
        indices = frames.astype(int) - first
        return transformed(motion.pick(indices).positions(joints), path_matrices.take(indices, axis=0, mode="clip"))

    def played() -> Array:
        return np.array([rig.matrix_world @ rig.pose.bones[motion.skeleton.names[joint]].head for joint in joints])

    if rigify.is_rigify(rig):
        bones, tolerance = rigify.CARRIERS, _RIGIFY_TOLERANCE
    else:
        # The object's scale is taken as even, so whatever unevenness it has is allowed for.
        scales = np.linalg.svd(np.array(rig.matrix_world)[:3, :3], compute_uv=False)
        bones, tolerance = _chain_names(rig, animation, joints), _PLAYED_TOLERANCE + np.ptp(scales) / scales.max()
    hips, ankle = motion.skeleton.rest.positions(joints[:2])[0]
    leg_length = float(vec.length(ankle - hips))
    return playback.Check(rig, first, first + motion.frames - 1, wanted, played, leg_length * tolerance, bones)
