"""Bone maps, and posing a skeleton by one."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from ...math import quaternions as quat
from ...math.vectors import Array
from ..skeleton import Motion, Skeleton, collapsed

_TRANSLATION_TOLERANCE = 1e-4  # m; a bone that moves less than this in its parent's axes keeps the target's offset
_REST_COSINE = np.cos(np.radians(0.5) / 2)  # between quaternions; exporters round a rest pose by less than this


class Source(NamedTuple):
    """A source bone. Its world rotation times `alignment` is the target bone's world rotation."""

    bone: int
    alignment: Array


def aligned_source(bone: int, source_axes: Array, target_axes: Array) -> Source:
    """Return the source that makes a body part's axes coincide, given them in the source bone and the target bone."""
    return Source(bone, quat.multiply(source_axes, quat.inverse(target_axes)))


class Copy(Enum):
    """What a target bone takes from its source."""

    WORLD_ROTATION = auto()
    WORLD_TRANSFORM = auto()  # the position too, for the bones that carry root motion
    # Rotation and translation relative to the parent, which must follow the source's parent. This needs no forward
    # kinematics, and a constant track stays one row.
    LOCAL_TRANSFORM = auto()


class Link(NamedTuple):
    """How one target bone follows the source skeleton."""

    source: Source
    copy: Copy = Copy.WORLD_ROTATION
    # A bone that lies between two source bones, as in spines with different bone counts, blends toward the second.
    second: Source | None = None
    blend: float = 0.0


@dataclass(frozen=True, eq=False)
class BoneMap:
    target: Skeleton
    links: dict[int, Link]  # by target bone
    scale: float = 1.0  # from the source's lengths to the target's


def apply_bone_map(bone_map: BoneMap, motion: Motion) -> Motion:
    """Return the motion on the map's target skeleton. Bones with no link keep their rest pose."""
    target = bone_map.target
    offsets, rotations = list(target.rest.offsets), list(target.rest.rotations)
    for bone, link in bone_map.links.items():
        if link.copy is Copy.LOCAL_TRANSFORM:
            offsets[bone], rotations[bone] = _local_tracks(bone_map, bone, motion)
    result = Motion(target, motion.rate, motion.frames, offsets, rotations)

    for bone, link in sorted(bone_map.links.items()):  # parents first
        if link.copy is Copy.WORLD_ROTATION:
            result = result.posed(bone, rotation=_world_rotation(link, motion))
        elif link.copy is Copy.WORLD_TRANSFORM:
            position = motion.world(link.source.bone)[0] * bone_map.scale
            result = result.posed(bone, position, _world_rotation(link, motion))
    return result


def _local_tracks(bone_map: BoneMap, bone: int, motion: Motion) -> tuple[Array, Array]:
    """Return a target bone's offsets and rotations relative to its parent."""
    target, source = bone_map.target, bone_map.links[bone].source
    into_parent = quat.inverse(bone_map.links[target.parents[bone]].source.alignment)
    rotations = quat.multiply(into_parent, quat.multiply(motion.rotations[source.bone], source.alignment))
    if len(collapsed(motion.offsets[source.bone], _TRANSLATION_TOLERANCE)) == 1:
        return target.rest.offsets[bone], rotations
    translation = motion.offsets[source.bone] - motion.skeleton.offsets[source.bone]
    return target.offsets[bone] + bone_map.scale * quat.rotate(into_parent, translation), rotations


def _world_rotation(link: Link, motion: Motion) -> Array:
    def aligned(source: Source) -> Array:
        return quat.multiply(motion.world(source.bone)[1], source.alignment)

    rotation = aligned(link.source)
    if link.second is not None:
        rotation = quat.mix(rotation, aligned(link.second), np.array([link.blend]))
    return quat.continuous(rotation)


def is_at_rest(motion: Motion, bones: list[int]) -> bool:
    """Return whether a motion leaves all these bones in their rest rotations."""
    rest = motion.skeleton.rotations
    return all(np.abs(motion.rotations[bone] @ rest[bone]).min() > _REST_COSINE for bone in bones)
