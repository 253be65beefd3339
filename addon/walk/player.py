"""Has Blender play an action on a copy of a rig, for poses that are known only once its constraints are evaluated."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from math import floor

import bpy
import numpy as np
from mathutils import Matrix

from ...core.errors import Refusal
from ...core.math import quaternions as quat
from ...core.math.vectors import Array
from ...core.rig.skeleton import Motion, Skeleton, collapsed
from .. import caches, scene, versions
from . import rigs
from .constraints import Link
from .inheritance import rigid_axes

_CONSTANT_OFFSET = 1e-4  # of the skeleton's size; a played bone whose offset varies by less keeps one offset
_CONSTANT_ROTATION = 1e-5  # likewise for the parts of a quaternion


def played(
    rig: bpy.types.Object, skeleton: Skeleton, action: bpy.types.Action, frames: Array, muted: Iterable[Link] = ()
) -> Motion:
    """Return the action as a motion in armature space, at a rate of one. Bones without keys are at rest."""
    positions, rotations = transforms(rig, skeleton.names, action, frames, muted)
    # The last column is the roots' parent, -1.
    positions = np.concatenate([positions, np.zeros((len(frames), 1, 3))], axis=1)
    rotations = np.concatenate([rotations, np.tile(quat.IDENTITY, (len(frames), 1, 1))], axis=1)
    parents = list(skeleton.parents)
    to_parent = quat.inverse(rotations[:, parents])
    offsets = quat.rotate(to_parent, positions[:, :-1] - positions[:, parents])
    rotations = quat.continuous(quat.multiply(to_parent, rotations[:, :-1]))
    return Motion(
        skeleton,
        1.0,
        len(frames),
        [collapsed(track, _CONSTANT_OFFSET * skeleton.reach.max()) for track in np.swapaxes(offsets, 0, 1)],
        [collapsed(track, _CONSTANT_ROTATION) for track in np.swapaxes(rotations, 0, 1)],
    )


def transforms(
    rig: bpy.types.Object, names: Sequence[str], action: bpy.types.Action, frames: Array, muted: Iterable[Link] = ()
) -> tuple[Array, Array]:
    """Return some bones' (frames, bones, 3) positions and their rotations, in armature space.

    The copy plays in a scene of its own, so no mesh is evaluated, and the artist's scene stays on its frame.
    """
    wanted = np.array([rig.pose.bones.find(name) for name in names])
    columns, matrices = np.empty((len(rig.pose.bones), 4, 4), np.float32), np.empty((len(frames), len(names), 4, 4))
    with caches.muted(), ExitStack() as back:
        stage = bpy.data.scenes.new("Arcstride Player")
        back.callback(bpy.data.scenes.remove, stage)
        copy = _copy_at_rest(rig, muted)
        back.callback(bpy.data.objects.remove, copy)
        stage.collection.objects.link(copy)
        versions.assign_action(copy, action, versions.slot_for(action, rig))
        animation = copy.animation_data
        animation.use_nla, animation.action_blend_type, animation.action_influence = False, "REPLACE", 1
        scene.set_temporarily(back, rig.data, "pose_position", "POSE")
        for index, frame in enumerate(frames.tolist()):
            stage.frame_set(floor(frame), subframe=frame % 1)
            copy.evaluated_get(stage.view_layers[0].depsgraph).pose.bones.foreach_get("matrix", columns.ravel())
            matrices[index] = columns[wanted].swapaxes(1, 2)
    if not np.isfinite(matrices).all():
        raise Refusal(f"'{action.name}' gives '{rig.name}' a pose that is not a finite number")
    axes = matrices[..., :3, :3]
    axes[np.linalg.det(axes) == 0] = np.eye(3)  # a bone that is hidden by scaling it to nothing
    return matrices[..., :3, 3], quat.from_matrix(rigid_axes(axes))


def _copy_at_rest(rig: bpy.types.Object, muted: Iterable[Link]) -> bpy.types.Object:
    copy, build = rig.copy(), rigs.build_scales(rig)
    copy.hide_viewport = False
    if copy.animation_data:
        copy.animation_data.use_tweak_mode = False
    for bone in copy.pose.bones:
        bone.matrix_basis = Matrix.Identity(4)
        bone.scale = tuple(build.get(bone.name, (1, 1, 1)))
    for link in muted:
        constraints = copy.pose.bones[link.owner].constraints
        constraints.remove(constraints[link.constraint.name])
    return copy
