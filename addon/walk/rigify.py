"""A generated Rigify rig: animated as the plain skeleton of its ORG bones, and keyed on its controls."""

import re
from typing import NamedTuple

import bpy
import numpy as np
from mathutils import Vector

from ...core.math import quaternions as quat
from ...core.math import vectors as vec
from ...core.math.vectors import Array
from ...core.rig.skeleton import Motion

TRUNK = ("root", "torso")
CARRIERS = (*TRUNK, "foot_ik.L", "foot_ik.R")  # the controls that position the hips and the feet
# The switches that the keys rely on: IK legs, FK arms, and every control following its natural parent.
_SWITCHES = {
    "torso": {"neck_follow": 1, "head_follow": 1, "torso_parent": 1},
    **{f"thigh_parent.{side}": {"IK_FK": 0, "IK_parent": 1, "pole_vector": 0} for side in "LR"},
    **{f"upper_arm_parent.{side}": {"IK_FK": 1, "FK_limb_follow": 0} for side in "LR"},
}
# What Rigify adds to the stem of an ORG bone's name to name the control that is keyed for it.
_CONTROL_SUFFIXES = {
    **dict.fromkeys(("spine", "upper_arm", "forearm", "hand"), "_fk"),
    **dict.fromkeys(("thigh", "foot", "toe"), "_ik"),
    "shoulder": "",
}
_OFFSET_CONTROLS = re.compile(r"hips|chest|tweak_spine.*|foot_(heel|spin)_ik\.[LR]|(thigh|shin|foot)_tweak\..*")
_REQUIRED_BONES = (*CARRIERS, "ORG-spine", "ORG-thigh.L", "ORG-thigh.R", "ORG-foot.L", "ORG-foot.R")
_JOINED = 1e-4  # armature units; a bone whose head is this near a spine bone's tail is its child


class BoneChannels(NamedTuple):
    """The values to key on a pose bone: a row a frame, or one row if constant. None is left unkeyed."""

    location: Array | None
    rotation: Array | None  # quaternions


class _Deformation(NamedTuple):
    """The rigid transform, in armature space, that takes a bone from its rest pose to its pose on each frame."""

    rotation: Array
    translation: Array

    def apply(self, point: Vector) -> Array:
        return quat.rotate(self.rotation, np.array(point)) + self.translation


def is_rigify(rig: bpy.types.Object) -> bool:
    return "rig_id" in rig.data and all(name in rig.data.bones for name in _REQUIRED_BONES)


def offset_controls(rig: bpy.types.Object) -> set[str]:
    """Return the controls that a walk leaves at rest, but that would move the body if they were posed."""
    return {bone.name for bone in rig.data.bones if _OFFSET_CONTROLS.fullmatch(bone.name)}


def switches(rig: bpy.types.Object) -> list[tuple[str, str, int]]:
    """Return the bone, the custom property and the value of each switch to key, of those that the rig has."""
    return [
        (bone, switch, value)
        for bone, values in _SWITCHES.items()
        for switch, value in values.items()
        if bone in rig.pose.bones and switch in rig.pose.bones[bone]
    ]


def hierarchy(rig: bpy.types.Object) -> dict[str, str | None]:
    """Return the parent of each bone of the plain skeleton, which leaves out the face."""
    face = rig.data.bones.get("ORG-face")
    face_bones = set(face.children_recursive) if face else set()
    bones = [bone for bone in rig.data.bones if bone.name.startswith("ORG-") and bone not in face_bones]
    spine = [bone for bone in bones if bone.name.startswith("ORG-spine")]
    parents: dict[str, str | None] = {"root": None}
    for bone in bones:
        ancestors = [other for other in bone.parent_recursive if other.name.startswith("ORG-")]
        # The spine's ORG bones are parented to tweak bones, so only their positions show their order.
        candidates = ancestors or [other for other in spine if (other.tail_local - bone.head_local).length < _JOINED]
        parents[bone.name] = candidates[0].name if candidates else "root"
    return parents


def _controls(rig: bpy.types.Object, names: tuple[str, ...]) -> dict[str, str]:
    """Return for each control the bone of the plain skeleton that it rotates with."""
    bones = rig.data.bones
    spine = sorted(name for name in names if name.startswith("ORG-spine"))
    controls = {"root": "root", "head": spine[-1]}
    for name in names:
        stem, dot, ending = name.removeprefix("ORG-").partition(".")
        if stem in _CONTROL_SUFFIXES:
            control = f"{stem}{_CONTROL_SUFFIXES[stem]}{dot}{ending}"
            if stem == "toe" and control not in bones:
                control = f"toe{dot}{ending}"  # one control serves both IK and FK
            controls[control] = name
    without_fk = (name for name in spine if name.replace("ORG-spine", "spine_fk") not in bones)
    controls["neck"] = next(without_fk, spine[-1])
    return {control: name for control, name in controls.items() if control in bones}


def control_channels(rig: bpy.types.Object, motion: Motion) -> dict[str, BoneChannels]:
    """Return each control's channels, for a motion of the plain skeleton in armature space."""
    bones = rig.data.bones
    controls = _controls(rig, motion.skeleton.names)
    deformations = {name: _deformation(motion, index) for index, name in enumerate(motion.skeleton.names)}
    deformations |= {control: deformations[name] for control, name in controls.items()}
    # The torso control moves the spine by its pivot, where the hips and chest controls meet.
    pivot = bones["chest" if "chest" in bones else "torso"].head_local
    spine = [name for name in controls.values() if "spine" in name]
    waist = min(spine, key=lambda name: (bones[name].head_local - pivot).length)
    deformations["torso"] = deformations[waist]
    return {control: _channels(rig, control, deformations) for control in ("torso", *controls)}


def _deformation(motion: Motion, bone: int) -> _Deformation:
    position, rotation = motion.world(bone)
    rest_position, rest_rotation = motion.skeleton.rest.world(bone)
    change = quat.multiply(rotation, quat.inverse(rest_rotation))
    return _Deformation(change, position - quat.rotate(change, rest_position))


def _channels(rig: bpy.types.Object, control: str, deformations: dict[str, _Deformation]) -> BoneChannels:
    bone, deformation = rig.data.bones[control], deformations[control]
    outermost = _Deformation(quat.IDENTITY, np.zeros(3)) if control == "root" else deformations["root"]
    parent = next((deformations[each.name] for each in bone.parent_recursive if each.name in deformations), outermost)
    to_parent = quat.inverse(parent.rotation)
    rest = np.array(bone.matrix_local.to_quaternion())

    is_ik_thigh = control.startswith("thigh_ik")
    if is_ik_thigh:
        # Its parent already aims at the foot, so all that is left to key is the twist that aims the knee.
        foot = control.replace("thigh_ik", "ORG-foot")
        hip, ankle = bone.head_local, rig.data.bones[foot].head_local
        leg = deformations[foot].apply(ankle) - deformation.apply(hip)
        leg_at_rest = quat.rotate(parent.rotation, np.array(ankle - hip))
        to_parent = quat.multiply(to_parent, quat.between(leg, leg_at_rest))
    relative = quat.multiply(to_parent, deformation.rotation)
    rotation = quat.multiply(quat.inverse(rest), quat.multiply(relative, rest))
    if is_ik_thigh:
        rotation = vec.unit(rotation * [1, 0, 1, 0])  # the twist about the bone's y axis

    if control not in TRUNK and not control.startswith("foot_ik"):
        return BoneChannels(None, rotation)
    location = quat.rotate(to_parent, deformation.apply(bone.head_local) - parent.translation) - bone.head_local
    return BoneChannels(quat.rotate(quat.inverse(rest), location) if bone.use_local_location else location, rotation)
