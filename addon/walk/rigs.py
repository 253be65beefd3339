"""Converts armatures to skeletons and back.

Motions are kept in character space: world space without the armature object's position and heading, but with its
tilt and scale. So moving a character about does not change its clips.
"""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import bpy
import numpy as np

from ...core.errors import Refusal
from ...core.math import quaternions as quat
from ...core.math import vectors as vec
from ...core.math.vectors import Array
from ...core.rig.skeleton import Motion, RestPose, Skeleton
from .. import scene, tracks
from . import rigify

_JOINT_AXES = "arcstride_joint_axes"  # a bone's custom property; see `RestPose.joint_axes`
_MOST_UNEVEN_SCALE = 1.002  # the largest ratio between an object's scales that counts as uniform
# A stance is rounded so that the float32 noise of turning a character does not make its database stale.
_TILT_DECIMALS = 5
_SCALE_DIGITS = 6


class Stance(NamedTuple):
    """An armature object's world rotation, as a tilt followed by a rotation about z, and its uniform scale."""

    tilt: Array  # a quaternion, rounded, so not quite of unit length
    heading: float  # radians
    scale: float


def _hierarchy(rig: bpy.types.Object) -> dict[str, str | None]:
    """Return each bone's parent, in depth-first order."""
    if rigify.is_rigify(rig):
        parents = rigify.hierarchy(rig)
    else:
        parents = {bone.name: bone.parent and bone.parent.name for bone in rig.data.bones}
    children: dict[str | None, list[str]] = {}
    for name, parent in parents.items():
        children.setdefault(parent, []).append(name)
    ordered = {}
    pending = children.get(None, [])[::-1]
    while pending:
        name = pending.pop()
        ordered[name] = parents[name]
        pending += reversed(children.get(name, []))
    return ordered


def stance(rig: bpy.types.Object) -> Stance:
    """Return the armature object's stance, or refuse a transform that is not a rotation and a uniform scale."""
    tracks.require_finite(rig, np.array(rig.matrix_world))
    found = _stance(tuple(row[:3] for row in rig.matrix_world[:3]))
    if not found and rig.parent and not rig.parent.matrix_world.determinant():
        raise Refusal(f"the parent of '{rig.name}' is scaled to zero")
    if not found:
        raise Refusal(f"the scale of '{rig.name}' is uneven, zero or negative; apply it first")
    return found


@lru_cache
def _stance(rows: tuple[tuple[float, ...], ...]) -> Stance | None:
    matrix = np.array(rows)
    largest, scale, smallest = np.linalg.svd(matrix, compute_uv=False)
    if np.linalg.det(matrix) <= 0 or largest > _MOST_UNEVEN_SCALE * smallest:
        return None
    rotation = quat.from_matrix(matrix / scale)
    heading = 2 * np.arctan2(rotation[3], rotation[0])
    tilt = quat.multiply(quat.about(2, -heading), rotation)
    return Stance(tilt.round(_TILT_DECIMALS), float(heading), float(f"{scale:.{_SCALE_DIGITS}g}"))


def rest_matrices(rig: bpy.types.Object) -> Array:
    """Return each bone's matrix in the armature's space, in Blender's order of bones."""
    columns = np.empty(16 * len(rig.data.bones), np.float32)
    rig.data.bones.foreach_get("matrix_local", columns)
    return columns.reshape(-1, 4, 4).swapaxes(1, 2)


def read_rest_pose(rig: bpy.types.Object) -> RestPose:
    """Return the rest pose in armature space."""
    hierarchy = _hierarchy(rig)
    if not hierarchy:
        raise Refusal(f"'{rig.name}' has no bones")
    all_bones = list(rig.data.bones)
    blender_indices = {bone.name: index for index, bone in enumerate(all_bones)}
    order = [blender_indices[name] for name in hierarchy]
    bones = [all_bones[index] for index in order]
    indices = {name: index for index, name in enumerate(hierarchy)}
    parents = [indices[parent] if parent else -1 for parent in hierarchy.values()]
    matrices = np.concatenate([rest_matrices(rig)[order], [np.eye(4)]])  # the last is the roots' parent, -1
    local = np.linalg.inv(matrices[parents]) @ matrices[:-1]
    tips = np.array([(0, bone.length, 0) for bone in bones])
    skeleton = Skeleton(tuple(hierarchy), tuple(parents), local[:, :3, 3], quat.from_matrix(local[:, :3, :3]), tips)
    return RestPose(skeleton, np.array([bone.get(_JOINT_AXES, quat.IDENTITY)[:] for bone in bones]))


def create_rig(context: bpy.types.Context, name: str, figure: RestPose, hidden: bool = False) -> bpy.types.Object:
    """Add an armature for a rest pose in metres, and make it active.

    A `hidden` one is linked to no scene, and leaves the selection and the mode as they were.
    """
    active, selected = context.view_layer.objects.active, list(context.view_layer.objects.selected)
    mode = context.object.mode if context.object else "OBJECT"
    skeleton = figure.skeleton.rest.transformed(scale=1 / scene.metres_per_unit(context.scene)).skeleton
    scene.leave_edit_modes(context)
    armature = bpy.data.armatures.new(name)
    rig = scene.add_object(context, name, armature)
    rig.arcstride_character.suit_units(context.scene)
    scene.activate(context, rig)
    bpy.ops.object.mode_set(mode="EDIT")
    _add_bones(armature, skeleton, figure.joint_axes)
    bpy.ops.object.mode_set(mode="OBJECT")
    if hidden:
        rig.users_collection[0].objects.unlink(rig)
        context.view_layer.objects.active = active
        for item in selected:
            item.select_set(True)
        if mode != "OBJECT":
            bpy.ops.object.mode_set(mode=mode)
    return rig


def _add_bones(armature: bpy.types.Armature, skeleton: Skeleton, joint_axes: Array) -> None:
    bones: list[bpy.types.EditBone] = []
    for index, (name, parent) in enumerate(zip(skeleton.names, skeleton.parents, strict=True)):
        (head,), (rotation,) = skeleton.rest.world(index)
        bone = armature.edit_bones.new(name)
        bone.head, bone.tail = head, head + quat.rotate(rotation, skeleton.tips[index])
        bone.align_roll(quat.rotate(rotation, np.array([0.0, 0.0, 1.0])).tolist())
        if parent >= 0:
            bone.parent = bones[parent]
        bone[_JOINT_AXES] = joint_axes[index].tolist()
        bones.append(bone)


def through_stance(rig: bpy.types.Object, points: Array) -> Array:
    """Return world points taken into armature space by the object's exact matrix, and back by its rounded stance."""
    tilt, heading, scale = stance(rig)
    matrix = np.array(rig.matrix_world, float)
    local = (points - matrix[:3, 3]) @ np.linalg.inv(matrix[:3, :3]).T
    rotation = quat.multiply(quat.about(2, heading), vec.unit(tilt))
    return quat.rotate(rotation, local * scale) + matrix[:3, 3]


def into_world(rig: bpy.types.Object, motion: Motion, size: float = 1.0, back: bool = False) -> Motion:
    """Return a motion in character space in world space, or `back`. Its unit of length is `size` scene units."""
    rotation = quat.about(2, stance(rig).heading)
    position = np.array(rig.matrix_world.translation) / size
    if back:
        rotation = quat.inverse(rotation)
        position = -quat.rotate(rotation, position)
    return replace(motion.transformed(rotation, shift=position), skeleton=motion.skeleton)
