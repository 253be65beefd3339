"""Puts a walk on its character: as a new action, on the hips, a root bone or the object, and in the NLA if asked."""

import re
from typing import Any

import bpy
import numpy as np

from ...core import quaternions as quat
from ...core.errors import Refusal
from ...core.quaternions import Array
from ...core.walk.anatomy import Body, heading
from ...core.walk.signals import turned
from ...core.walk.skeleton import Motion
from .. import keys, rollback, versions
from ..colliders.solids import moved
from . import actions, rigs

_OURS = "arcstride_walk"  # on an action: its fingerprint as it was baked
_TRACK = "Arcstride Walk"
_TRANSFORM = re.compile(r"(^|\]\.)(location|rotation_\w+)$|\]\.scale$")


def write(
    rig: bpy.types.Object, motion: Motion, body: Body, places: Array, headings: Array, first: int, loops: bool
) -> bpy.types.Action:
    """Return a new action. `motion`, and its root's `places` and `headings`, are in the scene's world."""
    if rig.animation_data and rig.animation_data.use_tweak_mode:
        rollback.keep(rig.animation_data, "use_tweak_mode")
        rig.animation_data.use_tweak_mode = False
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
    for curve in versions.action_curves(action) if loops else ():
        curve.modifiers.new("CYCLES")
    if previous := replaced(rig):
        _carry_over(previous, action, rig)
    action[_OURS] = str(actions.fingerprint(action, rig))
    return action


def _roots_back(rig: bpy.types.Object, motion: Motion, body: Body, moves_root: bool) -> Motion:
    """Return the motion relative to the armature object. Bones that carry no travel stay with the object."""
    carried = rigs.into_world(rig, motion, back=True)
    if moves_root:
        motion = motion.posed(top := motion.skeleton.chain(body.hips)[0], *carried.world(top))
    return motion.posed(body.hips, *carried.world(body.hips))


def _key_object(rig: bpy.types.Object, action: bpy.types.Action, frames: Array, places: Array, turns: Array) -> None:
    back = np.linalg.inv(np.array(rig.matrix_world @ rig.matrix_basis.inverted_safe(), float))
    unparent = quat.from_matrix(back[:3, :3] / np.cbrt(np.linalg.det(back[:3, :3])))
    rotations = quat.multiply(unparent, quat.multiply(quat.about(2, turns), quat.unit(rigs.stance(rig)[0])))
    curves, mode = versions.action_curves(action), rig.rotation_mode
    keys.write(curves, "location", "Object Transforms", frames, moved(places, back))
    keys.write(curves, keys.rotation_path(mode), "Object Transforms", frames, keys.rotation_values(rotations, mode))


def _our_strip(rig: bpy.types.Object) -> tuple[Any, Any]:
    """Return the track and the strip of the last walk, also if the artist pushed it down."""
    tracks = rig.animation_data.nla_tracks
    found = (
        (track, strip) for track in reversed(tracks) for strip in track.strips if strip.action and _OURS in strip.action
    )
    return next(found, (None, None))


def _layered(rig: bpy.types.Object) -> tuple[Any, Any]:
    """With a walk in the NLA, an active action that is not a walk is polish, and stays where it is."""
    data = rig.animation_data
    return _our_strip(rig) if data and not (data.action and _OURS in data.action) else (None, None)


def replaced(rig: bpy.types.Object) -> bpy.types.Action | None:
    """Return the action that a new walk takes the place of."""
    strip = _layered(rig)[1]
    return strip.action if strip else rig.animation_data and rig.animation_data.action


def holds_work(rig: bpy.types.Object) -> bool:
    previous = replaced(rig)
    return bool(previous) and previous.get(_OURS) != str(actions.fingerprint(previous, rig))


def play(rig: bpy.types.Object, action: bpy.types.Action, keep_previous: bool) -> None:
    if keep_previous and (previous := replaced(rig)):
        # Blender drops an unused action on saving, and this one may be hours of work.
        previous.use_fake_user = True
    track, strip = _layered(rig)
    if strip:
        track.strips.remove(strip)
        _add_strip(rig, track, action)
    else:
        versions.assign_action(rig, action)
        if rig.arcstride_character.use_strip:
            push_down(rig)


def drop_if_unused(old: bpy.types.Action | None, new: bpy.types.Action) -> None:
    """Remove an untouched walk that nothing plays any more, and pass its name on."""
    if old and not old.users and not old.library:
        name = old.name
        bpy.data.actions.remove(old)
        new.name = name


def _carry_over(old: bpy.types.Action, new: bpy.types.Action, rig: bpy.types.Object) -> None:
    """Keys on anything but the pose, such as custom properties, go on playing."""
    for curve in versions.action_curves(old, rig):
        if not _TRANSFORM.search(curve.data_path) and not versions.action_curves(new).find(
            curve.data_path, index=curve.array_index
        ):
            copy = versions.new_curve(
                versions.action_curves(new), curve.data_path, curve.array_index, curve.group.name if curve.group else ""
            )
            keys.write_table(copy, keys.read_table(curve))


def _add_strip(rig: bpy.types.Object, track: Any, action: bpy.types.Action) -> None:
    first, last = action.frame_range
    if any(other.frame_start <= last and other.frame_end >= first for other in track.strips):
        track = rig.animation_data.nla_tracks.new(prev=track)
    strip = track.strips.new(action.name, int(first), action)
    if any(curve.modifiers for curve in versions.action_curves(action)):
        strip.repeat = max(np.ceil((bpy.context.scene.frame_end - first) / (last - first)), 1)


def push_down(rig: bpy.types.Object) -> None:
    data = rig.animation_data
    track = data.nla_tracks.new()
    track.name, action = _TRACK, data.action
    versions.assign_action(rig, None)
    _add_strip(rig, track, action)


def add_polish_layer(rig: bpy.types.Object) -> None:
    """Move the walk into the NLA, and start an action above it whose keys add to it."""
    data = rig.animation_data
    if data and data.action and _OURS in data.action:
        push_down(rig)
    elif not data or not _our_strip(rig)[1]:
        raise Refusal(f"'{rig.name}' has no walk to polish yet")
    elif data.action:
        raise Refusal(f"'{data.action.name}' is already a layer above the walk")
    versions.assign_action(rig, bpy.data.actions.new(f"{rig.name} Polish"))
    data.action_blend_type = "COMBINE"
