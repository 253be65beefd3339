"""Turns key poses into an action for the mannequin, as an animator's control rig would.

Places are metres forward, left and up from where the figure stands. Angles are degrees, and each is measured
from the ground's axes rather than from the parent bone, so a pose can be read without adding up a chain.

| Control | Values |
|---|---|
| `place` | Of the hips |
| `hips`, `chest`, `head` | Tilt to the right, lean forward, turn to the left |
| `upper_arm.R`, `forearm.R` | Where it points: to the left of forward, and above level |
| `hand.R` | The same, then its roll from thumb up: 90 is palm down, and -90 palm up |
| `foot.R` | The place of its ball, its turn to the left, and how far the heel is raised |
"""

from math import radians, sqrt
from typing import cast

import bpy
import numpy as np
from mathutils import Euler, Matrix, Quaternion, Vector
from scipy.interpolate import PchipInterpolator

Pose = dict[str, tuple[float, ...]]
Turns = dict[str, Quaternion]  # of each bone from its rest

_FORWARD, _LEFT = Vector((1, 0, 0)), Vector((0, 1, 0))
_FROM_RIG = Matrix.Rotation(radians(90), 4, "Z")  # the mannequin rests facing -Y


def action_from(rig: bpy.types.Object, name: str, poses: dict[int, Pose]) -> bpy.types.Action:
    """Key every frame, since a foot stays planted only where its leg is solved. A pose may leave controls out."""
    frames, tracks = range(min(poses), max(poses) + 1), {}
    for control in poses[frames[0]]:
        keyed = {frame: pose[control] for frame, pose in poses.items() if control in pose}
        # Holding beyond both ends eases the action in and out.
        keyed = {frames[0] - 1: keyed[frames[0]], **keyed, frames[-1] + 1: keyed[max(keyed)]}
        # This interpolation never overshoots, so what is keyed alike twice keeps still in between.
        tracks[control] = PchipInterpolator(list(keyed), np.array(list(keyed.values())))(frames).tolist()
    for index, frame in enumerate(frames):
        _key(rig, {control: tuple(track[index]) for control, track in tracks.items()}, frame)
    action = rig.animation_data.action
    action.name = name
    rig.animation_data_clear()
    for bone in rig.pose.bones:
        bone.matrix_basis = Matrix.Identity(4)
    return action


def _key(rig: bpy.types.Object, pose: Pose, frame: int) -> None:
    rest = {bone.name: _FROM_RIG @ bone.matrix_local for bone in rig.data.bones}
    turns = _trunk(pose) | _arm(pose, rest, ".L") | _arm(pose, rest, ".R")
    if "place" in pose:
        turns |= _leg(pose, rest, ".L") | _leg(pose, rest, ".R")
        rig.pose.bones["hips"].location = rest["hips"].inverted() @ Vector(pose["place"])
        rig.pose.bones["hips"].keyframe_insert("location", frame=frame)
    for name, turn in turns.items():
        bone, axes = rig.pose.bones[name], rest[name].to_quaternion()
        local = axes.inverted() @ turns.get(bone.parent.name, Quaternion()).inverted() @ turn @ axes
        local.make_compatible(bone.rotation_quaternion)
        bone.rotation_quaternion = local
        bone.keyframe_insert("rotation_quaternion", frame=frame)


def _turn(*degrees: float) -> Quaternion:
    return Euler([radians(angle) for angle in degrees]).to_quaternion()


def _across(one: Vector, other: Vector) -> Vector:
    return cast(Vector, one.cross(other)).normalized()


def _trunk(pose: Pose) -> Turns:
    hips, chest, head = (_turn(*pose[control]) for control in ("hips", "chest", "head"))
    return {"hips": hips, "spine": hips.slerp(chest, 0.5), "chest": chest, "neck": chest.slerp(head, 0.5), "head": head}


def _pointed(rest: Matrix, rest_hinge: Vector, along: Vector, hinge: Vector) -> Quaternion:
    """Return the turn that lays a bone along a direction, with its joint's axis toward `hinge`."""

    def axes(first: Vector, second: Vector) -> Quaternion:
        first, third = first.normalized(), _across(first, second)
        return Matrix((first[:], _across(third, first)[:], third[:])).transposed().to_quaternion()

    return axes(along, hinge) @ axes(rest.col[1].xyz, rest_hinge).inverted()


def _arm(pose: Pose, rest: dict[str, Matrix], side: str) -> Turns:
    upper, lower = (
        _turn(0, -pose[part + side][1], pose[part + side][0]) @ _FORWARD for part in ("upper_arm", "forearm")
    )
    heading, rise, roll = pose["hand" + side]
    hand = _turn(roll if side == ".L" else -roll, -rise, heading)
    return {
        "upper_arm" + side: _pointed(rest["upper_arm" + side], _LEFT, upper, _across(lower, upper)),
        "forearm" + side: _pointed(rest["forearm" + side], _LEFT, lower, _across(lower, upper)),
        "hand" + side: _pointed(rest["hand" + side], _LEFT, hand @ _FORWARD, hand @ _LEFT),
    }


def _leg(pose: Pose, rest: dict[str, Matrix], side: str) -> Turns:
    hip, knee, ankle, ball = (rest[part + side].translation for part in ("thigh", "shin", "foot", "toe"))
    thigh, shin = (knee - hip).length, (ankle - knee).length
    forward, left, up, heading, heel = pose["foot" + side]
    flat, sole = _turn(0, 0, heading), _turn(0, heel, heading)
    start = Vector(pose["place"]) + _turn(*pose["hips"]) @ (hip - rest["hips"].translation)
    reach = Vector((forward, left, up + ball.z)) + sole @ (ankle - ball) - start
    if reach.length >= thigh + shin:
        raise ValueError(f"foot{side} is out of reach with the hips at {pose['place']}")
    along = (thigh**2 - shin**2 + reach.length_squared) / (2 * reach.length)
    hinge = _across(flat @ _FORWARD, reach)  # the knee bends over the toes
    upper = reach.normalized() * along + _across(reach, hinge) * sqrt(thigh**2 - along**2)
    return {
        "thigh" + side: _pointed(rest["thigh" + side], _LEFT, upper, hinge),
        "shin" + side: _pointed(rest["shin" + side], _LEFT, reach - upper, hinge),
        "foot" + side: sole,
        "toe" + side: flat,
    }
