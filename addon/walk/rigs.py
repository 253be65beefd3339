"""Armatures to skeletons and back.

A skeleton's world is the scene's, less the armature object's place and its turn about z, so that
moving a character about does not change its clips.
"""

from dataclasses import replace

import bpy
import numpy as np
from mathutils import Matrix

from ...core import quaternions as quat
from ...core.errors import Refusal
from ...core.quaternions import Array
from ...core.walk.conform import Figure
from ...core.walk.skeleton import Motion, Skeleton
from .. import scene

_JOINT_AXES = "arcstride_joint_axes"


def bones_of(rig: bpy.types.Object) -> list[bpy.types.Bone]:
    """Return the bones with parents before their children."""
    pending, ordered = [bone for bone in rig.data.bones if not bone.parent][::-1], []
    while pending:
        ordered.append(pending.pop())
        pending.extend(reversed(ordered[-1].children))
    return ordered


def stance(rig: bpy.types.Object) -> tuple[Array, float, float]:
    """Return the object's rotation as a tilt and then a turn about z, and its scale."""
    matrix = np.array(rig.matrix_world, float)[:3, :3]
    scales = np.linalg.svd(matrix, compute_uv=False)
    if np.linalg.det(matrix) <= 0 or scales[0] > 1.002 * scales[2]:
        raise Refusal(f"the scale of '{rig.name}' is uneven, zero or negative; apply it first")
    rotation = quat.from_matrix(matrix / scales[1])
    turn = 2 * np.arctan2(rotation[3], rotation[0])
    return quat.multiply(quat.about(2, -turn), rotation).round(5), float(turn), float(f"{scales[1]:.6g}")


def read_figure(rig: bpy.types.Object) -> Figure:
    """Return the rest pose in the armature's own space."""
    bones = bones_of(rig)
    if not bones:
        raise Refusal(f"'{rig.name}' has no bones")
    places = {bone.name: place for place, bone in enumerate(bones)}
    parents = [places[bone.parent.name] if bone.parent else -1 for bone in bones]
    matrices = np.array([*(bone.matrix_local for bone in bones), Matrix.Identity(4)], float)
    local = np.linalg.inv(matrices[parents]) @ matrices[:-1]
    tips = np.array([(0, bone.length, 0) for bone in bones])
    skeleton = Skeleton(tuple(places), tuple(parents), local[:, :3, 3], quat.from_matrix(local[:, :3, :3]), tips)
    return Figure(skeleton, np.array([tuple(bone.get(_JOINT_AXES, quat.IDENTITY)) for bone in bones]))


def placed_figure(rig: bpy.types.Object) -> Figure:
    figure = read_figure(rig)
    tilt, _, scale = stance(rig)
    return Figure(figure.skeleton.rest.transformed(quat.unit(tilt), scale).skeleton, figure.joint_axes)


def create_rig(context: bpy.types.Context, name: str, figure: Figure) -> bpy.types.Object:
    """Add an armature for a figure that is in metres, and make it active."""
    skeleton = figure.skeleton.rest.transformed(scale=1 / scene.metres_per_unit(context.scene)).skeleton
    scene.leave_edit_modes(context)
    armature = bpy.data.armatures.new(name)
    rig = scene.add_object(context, name, armature)
    rig.arcstride_character.speed /= scene.metres_per_unit(context.scene)
    scene.activate(context, rig)
    bpy.ops.object.mode_set(mode="EDIT")
    made: list[bpy.types.EditBone] = []
    for index, (bone_name, parent) in enumerate(zip(skeleton.names, skeleton.parents, strict=True)):
        (head,), (rotation,) = skeleton.rest.world(index)
        bone = armature.edit_bones.new(bone_name)
        bone.head, bone.tail = head, head + quat.rotate(rotation, skeleton.tips[index])
        bone.align_roll(quat.rotate(rotation, np.array([0.0, 0.0, 1.0])).tolist())
        if parent >= 0:
            bone.parent = made[parent]
        bone[_JOINT_AXES] = figure.joint_axes[index].tolist()
        made.append(bone)
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def into_world(rig: bpy.types.Object, motion: Motion, size: float = 1.0, back: bool = False) -> Motion:
    """Carry a motion from the skeleton's world to the scene's, or back. `size` is its unit of length."""
    turn, place = quat.about(2, stance(rig)[1]), np.array(rig.matrix_world.translation) / size
    if back:
        turn, place = quat.inverse(turn), -quat.rotate(quat.inverse(turn), place)
    return replace(motion.transformed(turn, shift=place), skeleton=motion.skeleton)
