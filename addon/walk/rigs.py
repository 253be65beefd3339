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
from .. import keys, scene, stack, tracks
from . import constraints, rigify_bones
from .inheritance import Inheritance, rigid_axes

_JOINT_AXES = "arcstride_joint_axes"  # a bone's custom property; see `RestPose.joint_axes`
SCALE_NOISE = 1e-3  # imported bones' scales are this far from one, or from even, for no reason
_SQUASH = 0.05  # a bone's uneven scale that is nearer than this to one is taken for a pose
_MOST_UNEVEN_SCALE = 1.002  # the largest ratio between an object's scales that counts as uniform
# A stance is rounded so that the float32 noise of turning a character does not make its database stale.
_TILT_DECIMALS = 5
_SCALE_DIGITS = 6
_CACHED_SKELETONS = 8


class Stance(NamedTuple):
    """An armature object's world rotation, as a tilt followed by a rotation about z, and its uniform scale."""

    tilt: Array  # a quaternion, rounded, so not quite of unit length
    heading: float  # radians
    scale: float


def _armature_parents(rig: bpy.types.Object) -> dict[str, str | None]:
    """Return the bone that each bone follows: its parent, or for one without, what a constraint puts in its place."""
    parents = {bone.name: bone.parent and bone.parent.name for bone in rig.data.bones}
    root = rigify_bones.root(rig) if rigify_bones.is_rigify(rig) else None
    for name in [name for name, parent in parents.items() if not parent and name in rig.pose.bones]:
        # A walk switches Rigify's controls to follow the root.
        above = adopter = root or constraints.adoptive_parent(rig, rig.pose.bones[name])
        while above and above != name:
            above = parents[above]
        parents[name] = None if above else adopter
    return parents


def _depth_first(parents: dict[str, str | None]) -> dict[str, str | None]:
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


def build_scales(rig: bpy.types.Object) -> dict[str, Array]:
    """Return the bones' pose scales that are part of the character's shape, such as a root that makes it taller.

    A scale that changes with time, or is only a little uneven, is a pose such as squash. One of zero hides a bone.
    """
    scales = np.empty((len(rig.pose.bones), 3), np.float32)
    rig.pose.bones.foreach_get("scale", scales.ravel())
    change, unevenness = np.abs(scales - 1).max(axis=1), np.ptp(scales, axis=1)
    counts = (change > SCALE_NOISE) & ((unevenness < SCALE_NOISE) | (change > _SQUASH))
    counts &= np.isfinite(change) & (np.abs(scales).min(axis=1) > SCALE_NOISE)
    if not counts.any():
        return {}
    curves = (curve for layer in stack.layers(rig) for curve in layer.curves if curve.data_path.endswith(".scale"))
    animated = {curve.data_path for curve in curves if keys.CurveKeys(curve).spread() > SCALE_NOISE}
    bones = ((rig.pose.bones[index], scales[index]) for index in np.flatnonzero(counts).tolist())
    return {bone.name: scale.astype(float) for bone, scale in bones if bone.path_from_id("scale") not in animated}


def built_matrices(rig: bpy.types.Object) -> Array:
    """Return `rest_matrices` at the character's build, with its scale."""
    if not build_scales(rig):
        return rest_matrices(rig).astype(float)
    armature = read_bones(rig)
    return armature.built_matrices[[armature.skeleton.names.index(bone.name) for bone in rig.data.bones]]


def read_bones(rig: bpy.types.Object) -> Inheritance:
    """Return all the armature's bones, with the settings that decide what their channels do."""
    hierarchy = _depth_first(_armature_parents(rig))
    if not hierarchy:
        raise Refusal(f"'{rig.name}' has no bones")
    by_name = {bone.name: (index, bone) for index, bone in enumerate(rig.data.bones)}
    order, bones = zip(*(by_name[name] for name in hierarchy), strict=True)
    skeleton = _skeleton(hierarchy, rest_matrices(rig)[list(order)], np.array([bone.length for bone in bones]))
    location_axes = skeleton.rotations.copy()
    for index, bone in enumerate(bones):
        if not bone.use_local_location:
            parent = -1 if bone.parent else skeleton.parents[index]
            location_axes[index] = quat.inverse(skeleton.rest.world(parent)[1][0])
    return Inheritance(
        skeleton,
        scale_modes=tuple(bone.inherit_scale if bone.parent else "FULL" for bone in bones),
        hinged=frozenset(index for index, bone in enumerate(bones) if not bone.use_inherit_rotation and bone.parent),
        location_axes=location_axes,
        build={skeleton.names.index(name): scale[None] for name, scale in build_scales(rig).items()},
    )


def _skeleton(hierarchy: dict[str, str | None], matrices: Array, lengths: Array) -> Skeleton:
    return _skeleton_of(tuple(hierarchy.items()), matrices.astype(float).tobytes(), lengths.tobytes())


@lru_cache(_CACHED_SKELETONS)
def _skeleton_of(hierarchy: tuple[tuple[str, str | None], ...], matrices: bytes, lengths: bytes) -> Skeleton:
    """Every clip of an import asks for the same skeleton."""
    indices = {name: index for index, (name, _) in enumerate(hierarchy)}
    parents = [indices[parent] if parent else -1 for _, parent in hierarchy]
    world = np.concatenate([np.frombuffer(matrices).reshape(-1, 4, 4), [np.eye(4)]])  # the last is the roots' parent
    local = np.linalg.inv(world[parents]) @ world[:-1]
    tips = np.frombuffer(lengths)[:, None] * np.array([0, 1, 0])
    return Skeleton(tuple(indices), tuple(parents), local[:, :3, 3], quat.from_matrix(local[:, :3, :3]), tips)


def plain_skeleton(rig: bpy.types.Object, armature: Inheritance) -> Skeleton:
    """Return the bones that make the character's pose: all, or those of a Rigify rig that were the metarig's."""
    if not rigify_bones.is_rigify(rig):
        return armature.built
    hierarchy, built = _depth_first(rigify_bones.hierarchy(rig)), armature.built
    order = [built.names.index(name) for name in hierarchy]
    matrices = armature.built_matrices[order]
    matrices[:, :3, :3] = rigid_axes(matrices[:, :3, :3])
    return _skeleton(hierarchy, matrices, built.tips[order, 1])


def read_rest_pose(rig: bpy.types.Object) -> RestPose:
    """Return the rest pose in armature space, at the character's build."""
    skeleton = plain_skeleton(rig, read_bones(rig))
    axes = {bone.name: bone.get(_JOINT_AXES, quat.IDENTITY)[:] for bone in rig.data.bones}
    return RestPose(skeleton, np.array([axes[name] for name in skeleton.names]))


def shape_state(rig: bpy.types.Object) -> tuple:
    """Return a value that changes with the bones' matrices and parents, or the character's build."""
    build = tuple((name, *scale) for name, scale in build_scales(rig).items())
    flags = tuple((bone.use_inherit_rotation, bone.inherit_scale) for bone in rig.data.bones) if build else ()
    return rest_matrices(rig).tobytes(), tuple(_armature_parents(rig).values()), build, flags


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


def into_armature(rig: bpy.types.Object, motion: Motion) -> Motion:
    """Return a motion in character space in armature space."""
    tilt, _, scale = stance(rig)
    return motion.transformed(quat.inverse(vec.unit(tilt)), 1 / scale)


def into_world(rig: bpy.types.Object, motion: Motion, size: float = 1.0, back: bool = False) -> Motion:
    """Return a motion in character space in world space, or `back`. Its unit of length is `size` scene units."""
    rotation = quat.about(2, stance(rig).heading)
    position = np.array(rig.matrix_world.translation) / size
    if back:
        rotation = quat.inverse(rotation)
        position = -quat.rotate(rotation, position)
    return replace(motion.transformed(rotation, shift=position), skeleton=motion.skeleton)
