"""Armatures to skeletons and back.

A skeleton's world is the scene's, less the armature object's place and its turn about z, so that
moving a character about does not change its clips.
"""

from dataclasses import replace
from functools import lru_cache

import bpy
import numpy as np

from ...core.errors import Refusal
from ...core.math import quaternions as quat
from ...core.math import vectors as vec
from ...core.math.vectors import Array
from ...core.rig.anatomy import find_body, stands
from ...core.rig.body import BodyPlan
from ...core.rig.roles import ROLES
from ...core.rig.skeleton import Motion, RestPose, Skeleton
from .. import scene, tracks
from . import rigify

_JOINT_AXES = "arcstride_joint_axes"


def _hierarchy(rig: bpy.types.Object) -> dict[str, str | None]:
    """Return each bone's parent, with parents before their children."""
    parents = (
        rigify.hierarchy(rig)
        if rigify.is_rigify(rig)
        else {bone.name: bone.parent and bone.parent.name for bone in rig.data.bones}
    )
    children: dict[str | None, list[str]] = {}
    for name, parent in parents.items():
        children.setdefault(parent, []).append(name)
    pending, ordered = children.get(None, [])[::-1], {}
    while pending:
        name = pending.pop()
        ordered[name] = parents[name]
        pending += reversed(children.get(name, []))
    return ordered


def mapping(rig: bpy.types.Object) -> dict[str, str]:
    bones = rig.arcstride_character.bones
    return {role: name for role in ROLES if (name := getattr(bones, role))}


def body_of(rig: bpy.types.Object) -> BodyPlan:
    """Return the parts of a character as it rests, which is how it takes another skeleton's clips."""
    try:
        skeleton = placed_figure(rig).skeleton
        body = find_body(skeleton.rest, mapping(rig))
        if not stands(skeleton, body):
            raise Refusal("its rest pose does not stand upright")
    except Refusal as cause:
        raise Refusal(f"clips cannot be retargeted to or from '{rig.name}': {cause}") from cause
    return body


def stance(rig: bpy.types.Object) -> tuple[Array, float, float]:
    """Return the object's rotation as a tilt and then a turn about z, and its scale."""
    tracks.finite(rig, np.array(rig.matrix_world))
    found = _stance(tuple(row[:3] for row in rig.matrix_world[:3]))
    if not found and rig.parent and not rig.parent.matrix_world.determinant():
        raise Refusal(f"the parent of '{rig.name}' is scaled to zero")
    if not found:
        raise Refusal(f"the scale of '{rig.name}' is uneven, zero or negative; apply it first")
    return found


@lru_cache
def _stance(rows: tuple) -> tuple[Array, float, float] | None:
    matrix = np.array(rows)
    scales = np.linalg.svd(matrix, compute_uv=False)
    if np.linalg.det(matrix) <= 0 or scales[0] > 1.002 * scales[2]:
        return None
    rotation = quat.from_matrix(matrix / scales[1])
    turn = 2 * np.arctan2(rotation[3], rotation[0])
    return quat.multiply(quat.about(2, -turn), rotation).round(5), float(turn), float(f"{scales[1]:.6g}")


def rest_matrices(rig: bpy.types.Object) -> Array:
    """Return each bone's matrix in the armature's space, in Blender's order of bones."""
    columns = np.empty(16 * len(rig.data.bones), np.float32)
    rig.data.bones.foreach_get("matrix_local", columns)
    return columns.reshape(-1, 4, 4).swapaxes(1, 2)


def read_figure(rig: bpy.types.Object) -> RestPose:
    """Return the rest pose in the armature's own space."""
    hierarchy = _hierarchy(rig)
    listed = {bone.name: (place, bone) for place, bone in enumerate(rig.data.bones)}
    bones = [listed[name][1] for name in hierarchy]
    if not bones:
        raise Refusal(f"'{rig.name}' has no bones")
    places = {name: place for place, name in enumerate(hierarchy)}
    parents = [places[parent] if parent else -1 for parent in hierarchy.values()]
    matrices = np.concatenate([rest_matrices(rig)[[listed[name][0] for name in hierarchy]], [np.eye(4)]])
    local = np.linalg.inv(matrices[parents]) @ matrices[:-1]
    tips = np.array([(0, bone.length, 0) for bone in bones])
    skeleton = Skeleton(tuple(places), tuple(parents), local[:, :3, 3], quat.from_matrix(local[:, :3, :3]), tips)
    return RestPose(skeleton, np.array([bone.get(_JOINT_AXES, (1.0, 0.0, 0.0, 0.0))[:] for bone in bones]))


def placed_figure(rig: bpy.types.Object) -> RestPose:
    figure = read_figure(rig)
    tilt, _, scale = stance(rig)
    return RestPose(figure.skeleton.rest.transformed(vec.unit(tilt), scale).skeleton, figure.joint_axes)


def create_rig(context: bpy.types.Context, name: str, figure: RestPose, hidden: bool = False) -> bpy.types.Object:
    """Add an armature for a figure that is in metres, and make it active; or keep it out of the scene."""
    was = (
        context.view_layer.objects.active,
        list(context.view_layer.objects.selected),
        context.object.mode if context.object else "OBJECT",
    )
    skeleton = figure.skeleton.rest.transformed(scale=1 / scene.metres_per_unit(context.scene)).skeleton
    scene.leave_edit_modes(context)
    armature = bpy.data.armatures.new(name)
    rig = scene.add_object(context, name, armature)
    rig.arcstride_character.suit_units(context.scene)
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
    if hidden:
        rig.users_collection[0].objects.unlink(rig)
        context.view_layer.objects.active = was[0]
        for item in was[1]:
            item.select_set(True)
        if was[2] != "OBJECT":
            bpy.ops.object.mode_set(mode=was[2])
    return rig


def as_stood(rig: bpy.types.Object, points: Array) -> Array:
    """Return where `stance` would put the points of the armature's space that its exact matrix puts at these."""
    (tilt, turn, scale), matrix = stance(rig), np.array(rig.matrix_world, float)
    own = (points - matrix[:3, 3]) @ np.linalg.inv(matrix[:3, :3]).T
    return quat.rotate(quat.multiply(quat.about(2, turn), vec.unit(tilt)), own * scale) + matrix[:3, 3]


def into_world(rig: bpy.types.Object, motion: Motion, size: float = 1.0, back: bool = False) -> Motion:
    """Carry a motion from the skeleton's world to the scene's, or back. `size` is its unit of length."""
    turn, place = quat.about(2, stance(rig)[1]), np.array(rig.matrix_world.translation) / size
    if back:
        turn, place = quat.inverse(turn), -quat.rotate(quat.inverse(turn), place)
    return replace(motion.transformed(turn, shift=place), skeleton=motion.skeleton)
