"""Samples motion that is keyed on objects: joints that have no skin, and the travel of an armature's parents."""

from collections.abc import Mapping, Sequence

import bpy
import numpy as np

from ...core.math import quaternions as quat
from ...core.math.vectors import Array
from ...core.rig.skeleton import Motion, Skeleton
from .. import keys
from ..keys import ActionKeys
from . import rigs
from .sampling import Channels

Take = Mapping[bpy.types.Object, bpy.types.Action]  # the action that each object plays


def lineage(item: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the objects from a root down to this one."""
    items = [item]
    while items[-1].parent:
        items.append(items[-1].parent)
    return items[::-1]


def skeleton_of(items: Sequence[bpy.types.Object], names: Sequence[str]) -> Skeleton:
    """Return objects, parents first, as a skeleton that rests as they stand now."""
    offsets, rotations = _local_tracks(items, {}, np.zeros(1))
    indices = {item: index for index, item in enumerate(items)}
    parents = tuple(indices.get(item.parent, -1) for item in items)
    return Skeleton(
        tuple(names), parents, np.concatenate(offsets), np.concatenate(rotations), np.zeros((len(items), 3))
    )


def motion_of(items: Sequence[bpy.types.Object], skeleton: Skeleton, take: Take, frames: Array, rate: float) -> Motion:
    return Motion(skeleton, rate, len(frames), *_local_tracks(items, take, frames))


def _local_tracks(items: Sequence[bpy.types.Object], take: Take, frames: Array) -> tuple[list[Array], list[Array]]:
    """An object's scale is taken as even and constant, and goes into the offsets of those below it."""
    offsets, rotations, scales = [], [], {}
    for item in items:
        mode, location = item.rotation_mode, np.array([item.location[:]])
        rotation = keys.rotations_from(np.array([getattr(item, keys.rotation_path(mode))[:]]), mode)
        if item in take:
            channels = Channels(ActionKeys(take[item], item), frames)
            location = channels.values("location", item.location[:])
            keyed = channels.rotations("", mode)
            rotation = rotation if keyed is None else keyed
        inverse, above = item.matrix_parent_inverse, scales.get(item.parent, 1.0)
        offsets.append(above * (location @ np.array(inverse, float)[:3, :3].T + inverse.translation[:]))
        rotations.append(quat.multiply(np.array(inverse.to_quaternion()), rotation))
        scales[item] = above * inverse.median_scale * item.matrix_basis.median_scale
    return offsets, rotations


def carried(rig: bpy.types.Object, motion: Motion, take: Take, frames: Array) -> Motion:
    """Return a motion in a rig's character space with the travel of the rig's parents put on its root bones."""
    parents = lineage(rig)[:-1]
    if not any(parent in take for parent in parents):
        return motion
    skeleton = skeleton_of(parents, [parent.name for parent in parents])
    positions, rotations = motion_of(parents, skeleton, take, frames, motion.rate).world(len(parents) - 1)
    position_now, rotation_now = skeleton.rest.world(len(parents) - 1)
    turn = quat.multiply(rotations, quat.inverse(rotation_now))
    moved = rigs.into_world(rig, motion)
    for root in (bone for bone, parent in enumerate(motion.skeleton.parents) if parent < 0):
        position, axes = moved.world(root)
        moved = moved.posed(root, positions + quat.rotate(turn, position - position_now), quat.multiply(turn, axes))
    return rigs.into_world(rig, moved, back=True)
