"""Writes a walk as a new action, with its travel on the hips, a root bone or the object."""

import json
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ...core.errors import Refusal
from ...core.locomotion.animation import Animation
from ...core.math import quaternions as quat
from ...core.math import vectors as vec
from ...core.math.vectors import Array, rotate_z
from ...core.rig.body import BodyPlan, heading
from ...core.rig.skeleton import Motion
from .. import keys, ownership, playback, scene, spaces, stack, tracks, versions
from ..colliders.meshes import moved
from . import actions, rigify, rigs, succession
from .succession import IsBody, Succession

_PLAYED_TOLERANCE = 1e-3  # of the legs' length
_RIGIFY_TOLERANCE = 0.08  # its spine and IK do not follow their controls as a plain skeleton would
_SQUASH = 0.05  # a bone's scale that is nearer than this to one is taken for a pose
_STILL = 1e-4  # channels that change by less are only rounding


@dataclass(frozen=True)
class KeyedWalk:
    action: bpy.types.Action
    succession: Succession
    is_body: IsBody
    check: playback.Check
    is_held: bool  # whether a parent or a driver has the object until the walk starts
    travel_paths: set[str]  # whose keys would carry the whole character elsewhere

    @property
    def span(self) -> stack.Span:
        return self.check.first, self.check.last


def write(
    context: bpy.types.Context, rig: bpy.types.Object, animation: Animation, animated: dict[int, bool]
) -> KeyedWalk:
    stack.leave_tweak_mode(rig)
    motion, body, first, loops = animation.motion, animation.body, animation.first_frame, animation.repeats
    places, headings, travel, trajectory = (
        animation.root_positions,
        animation.root_headings,
        rig.arcstride_character.travel,
        str(animation.path_checksum),
    )
    frames, turns = first + np.arange(motion.frames), headings - heading(motion.skeleton.rest, body.legs)[0]
    on_the_rig = _relative(rig, motion, body, places, turns)
    action = actions.write_motion(rig, on_the_rig, f"{rig.name} Walk", frames, complete=body.hips)
    curves = versions.action_curves(action)
    bones = _body_bones(rig, motion, body, curves)
    scales = _posed_scales(rig, motion, body)

    def is_body(path: str) -> bool:
        bone, dot, channel = path.rpartition(".")
        return path in scales or (channel.startswith(("location", "rotation_")) and (not dot or bone + dot in bones))

    before = succession.of(rig, is_body, (first, float(frames[-1])), trajectory)
    for curve in [curve for curve in curves if succession.bone_of(curve.data_path) in before.left_alone]:
        if not is_body(curve.data_path):
            curves.remove(curve)
    disturbed = {curve.data_path for layer in before.others for curve in layer.curves}
    _key_at_rest(rig, curves, bones, is_body, disturbed, frames)
    sources, carriage = (
        spaces.Sources(rig, animated),
        _carriage(context, rig.arcstride_character.path, frames, animated),
    )
    is_moved = sources.rides or sources.varies or not disturbed.isdisjoint(spaces.POSE_PATHS) or len(carriage) > 1
    is_held = (sources.rides or sources.varies) and len(carriage) == 1 and first > scene.frame_range(context.scene)[0]
    if travel == "OBJECT" or is_moved:
        if travel != "OBJECT":
            places, turns = np.array([rig.matrix_world.translation]), np.array([rigs.stance(rig)[1]])
        rotations = quat.multiply(quat.about(2, turns), vec.unit(rigs.stance(rig)[0]))
        _key_object(context, sources, curves, frames, carriage, places, rotations, loops)
    if loops:
        for curve in curves:
            curve.modifiers.new("CYCLES")
        action.use_frame_range, action.use_cyclic, action.frame_range = True, True, (frames[0], frames[-1])
    action[succession.PATH] = rig.arcstride_character.path.name
    _finish(action, before, is_body, trajectory)
    trunk = (
        rigify.TRUNK
        if rigify.is_rigify(rig)
        else [motion.skeleton.names[bone] for bone in motion.skeleton.chain(body.hips)]
    )
    travel_paths = {"location", *(actions.prefix(name) + "location" for name in trunk)}
    return KeyedWalk(action, before, is_body, _check(rig, motion, body, first, carriage), is_held, travel_paths)


def _relative(rig: bpy.types.Object, motion: Motion, body: BodyPlan, places: Array, turns: Array) -> Motion:
    """Return the motion relative to the armature object. Bones that carry no travel stay with the object."""
    travel, skeleton = rig.arcstride_character.travel, motion.skeleton
    hips, above = motion.world(body.hips), skeleton.chain(body.hips)[:-1]
    if travel == "OBJECT":
        return motion.posed(
            body.hips, rotate_z(hips[0] - places, -turns), quat.multiply(quat.about(2, -turns), hips[1])
        )
    # The object's stance is rounded, which over a long way would add up.
    slip = rigs.as_stood(rig, hips[0]) - hips[0]
    hips, places = (hips[0] + slip, hips[1]), places + slip
    motion = motion.posed(body.hips, *hips)
    if travel == "ROOT":
        if not above:
            raise Refusal(f"'{rig.name}' has no bone above its hips to carry the travel")
        place, rotation = skeleton.rest.world(above[0])
        motion = motion.posed(
            above[0], places + rotate_z(place, turns), quat.multiply(quat.about(2, turns), rotation)
        ).posed(body.hips, *hips)
    carried = rigs.into_world(rig, motion, back=True)
    if travel == "ROOT":
        motion = motion.posed(above[0], *carried.world(above[0]))
    return motion.posed(body.hips, *carried.world(body.hips))


def _body_bones(rig: bpy.types.Object, motion: Motion, body: BodyPlan, curves: Any) -> dict[str, str]:
    """Return the bones that place the trunk and the limbs, by their data paths up to the dot."""
    if rigify.is_rigify(rig):
        names = {curve.group.name for curve in curves if succession.bone_of(curve.data_path)} | rigify.offsets(rig)
    else:
        tips = (body.head, *body.hands, *(leg.toe or leg.ankle for leg in body.legs))
        names = {motion.skeleton.names[bone] for tip in tips for bone in motion.skeleton.chain(tip)}
    return {actions.prefix(name): name for name in sorted(names)}


def _posed_scales(rig: bpy.types.Object, motion: Motion, body: BodyPlan) -> set[str]:
    """Return the scales that carry the feet and are only a pose, such as squash; any other is the character's build."""
    keyed, skeleton = stack.keyed_paths(rig), motion.skeleton
    below = {skeleton.names[bone]: bone > body.hips for leg in body.legs for bone in skeleton.chain(leg.ankle)}
    return {
        path
        for name, is_leg in (dict.fromkeys(rigify.CARRIERS, False) if rigify.is_rigify(rig) else below).items()
        if ((path := actions.prefix(name) + "scale") in keyed and is_leg)
        or np.abs(np.array(rig.pose.bones[name].scale) - 1).max() < _SQUASH
    }


def _key_at_rest(
    rig: bpy.types.Object, curves: Any, bones: dict[str, str], is_body: IsBody, disturbed: set[str], frames: Array
) -> None:
    """Key the body's channels that the walk leaves at rest, where a pose or other animation would move them."""
    keyed = {curve.data_path for curve in curves}
    for prefix, name in bones.items():
        bone = rig.pose.bones[name]
        unturned = keys.rotation_values(quat.IDENTITY[None], bone.rotation_mode)
        rests = {
            "location": np.zeros((1, 3)),
            keys.rotation_path(bone.rotation_mode): unturned,
            "scale": np.ones((1, 3)),
        }
        for channel, rest in ((channel, rest) for channel, rest in rests.items() if is_body(prefix + channel)):
            present = np.array([getattr(bone, channel)[:]])
            if channel == "rotation_axis_angle":
                present[:, 1:] = rest[:, 1:]
            if prefix + channel not in keyed and (prefix + channel in disturbed or np.abs(present - rest).max() > 1e-6):
                keys.write(curves, prefix + channel, name, frames, rest)


def _carriage(context: bpy.types.Context, path: bpy.types.Object, frames: Array, animated: dict[int, bool]) -> Array:
    """Return what takes a curve from where it is now to where it is on each frame; or one matrix, if it keeps still."""
    if path.type == "CURVE" and spaces.Sources(path, animated).moves:
        now = np.array(path.matrix_world, float)
        matrices = tracks.world_matrices(context, path, "", frames.astype(float), True)
        if (matrices != now).any():
            return matrices @ np.linalg.pinv(now)
    return np.eye(4)[None]


def _key_object(
    context: bpy.types.Context,
    sources: spaces.Sources,
    curves: Any,
    frames: Array,
    carriage: Array,
    places: Array,
    rotations: Array,
    loops: bool,
) -> None:
    """Key the object to be at places, which go with the path, whatever its parent and its other animation do."""
    frames, rig = frames.astype(float), sources.item
    space = spaces.Space(context, sources, frames)
    space.require_room(frames[0], frames[-1])
    places = np.broadcast_to(moved(places[:, None], carriage)[:, 0], (len(frames), 3))
    rotations = np.broadcast_to(quat.multiply(spaces.rotations_of(carriage), rotations), (len(frames), 4))
    turns = space.turns_for(frames, rotations)
    for path, values in (
        (space.location_path, space.location_values(frames, places)),
        (space.rotation_path, space.rotation_values(frames, turns, space.present_rotation(frames[0]))),
    ):
        is_still = np.ptp(values, axis=0).max() < _STILL * (1 + np.abs(values).max() / 100)
        closes = rig.arcstride_character.travel == "OBJECT" and np.abs(values[-1] - values[0]).max() < 10 * _STILL
        if loops and not (is_still or closes) and (sources.rides or sources.varies or len(carriage) > 1):
            raise Refusal(f"one lap cannot repeat while '{rig.name}' and its path move apart; turn off Loop")
        keys.write(curves, path, keys.OBJECT_GROUP, frames, values[:1] if is_still else values)


def _finish(action: bpy.types.Action, before: Succession, is_body: IsBody, trajectory: str) -> None:
    """Carry over the artist's keys on anything but the body, and mark the action as our walk."""
    curves = versions.action_curves(action)
    action[succession.EXTRAS] = json.dumps(succession.checksums(each for each in curves if not is_body(each.data_path)))
    for old in (old for old in before.carried if not curves.find(old.data_path, index=old.array_index)):
        keys.copy_curve(
            old, versions.new_curve(curves, old.data_path, old.array_index, old.group.name if old.group else "")
        )
    action[succession.WALK], action[succession.ROUTE] = "", trajectory
    ownership.claim(action)


def _check(rig: bpy.types.Object, motion: Motion, body: BodyPlan, first: int, carriage: Array) -> playback.Check:
    """The hips and the ankles are checked. The artist's constraints may do as they like with the head and the arms."""
    joints, names = [body.hips, *(each.ankle for each in body.legs)], motion.skeleton.names

    def wanted(frames: Array) -> Array:
        indices = frames.astype(int) - first
        return moved(motion.pick(indices).positions(joints), carriage.take(indices, axis=0, mode="clip"))

    def played() -> Array:
        return np.array([rig.matrix_world @ rig.pose.bones[names[joint]].head for joint in joints])

    is_rigify, scales = rigify.is_rigify(rig), np.linalg.svd(np.array(rig.matrix_world)[:3, :3], compute_uv=False)
    chains = [names[bone] for joint in joints for bone in motion.skeleton.chain(joint)]
    bones = rigify.CARRIERS if is_rigify else list(dict.fromkeys(chains))
    leg = float(vec.length(np.diff(motion.skeleton.rest.positions(joints[:2])[0], axis=0))[0])
    tolerance = leg * (_RIGIFY_TOLERANCE if is_rigify else _PLAYED_TOLERANCE + np.ptp(scales) / scales.max())
    return playback.Check(rig, first, first + motion.frames - 1, wanted, played, tolerance, bones)
