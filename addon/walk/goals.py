"""Where the bones and objects that drive a rig must be, for its body to make a motion."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import bpy

from ...core.math import quaternions as quat
from ...core.math.vectors import Array
from ...core.rig.reparenting import Placement
from ...core.rig.skeleton import Motion, Skeleton


class Deformation(NamedTuple):
    """The rigid transform, in armature space, that takes a bone from its rest pose to its pose on each frame."""

    rotation: Array
    translation: Array

    @classmethod
    def of(cls, skeleton: Skeleton, name: str, position: Array, rotation: Array) -> "Deformation":
        rest_position, rest_rotation = at_rest(skeleton, name)
        change = quat.multiply(rotation, quat.inverse(rest_rotation))
        return cls(change, position - quat.rotate(change, rest_position))

    def carry(self, skeleton: Skeleton, name: str) -> tuple[Array, Array]:
        """Return the positions and rotations of a bone that moves rigidly with it."""
        position, rotation = at_rest(skeleton, name)
        return quat.rotate(self.rotation, position) + self.translation, quat.multiply(self.rotation, rotation)


@dataclass
class Goals:
    """What to key beside or instead of a motion's own bones. Placements are in armature space."""

    bones: dict[str, Placement] = field(default_factory=dict)
    objects: dict[bpy.types.Object, Placement] = field(default_factory=dict)
    resting: set[str] = field(default_factory=set)  # stay at rest on their parents in the armature
    unkeyed: set[str] = field(default_factory=set)  # are taken where they should be by the rig itself
    always_keyed: set[str] = field(default_factory=set)  # even if they stay at rest
    switches: list[tuple[str, str, int]] = field(default_factory=list)  # a bone, its custom property, and the value
    body: set[str] = field(default_factory=set)  # all whose channels would move the trunk or a limb
    bearing: list[str] = field(default_factory=list)  # those that place the hips and the feet, whose scale matters
    carriers: list[str] = field(default_factory=list)  # those that carry the whole body
    posing: dict[str, str] = field(default_factory=dict)  # by control, the motion's bone that it poses in its stead
    mastered: dict[str, list[str]] = field(default_factory=dict)  # by control, the keyed ones that it turns as well
    is_constrained: bool = False  # whether constraints have a say in where the hips or the feet go


def at_rest(skeleton: Skeleton, name: str) -> tuple[Array, Array]:
    return skeleton.rest.world(skeleton.names.index(name))


def deformation_in(motion: Motion, skeleton: Skeleton, name: str) -> Deformation:
    """Return a bone's deformation in a motion, from its rest pose in the armature's own skeleton.

    A bone that the armature lacks, such as the hand of an arm that has none, moves with its parent.
    """
    names = motion.skeleton.names
    bone = next(link for link in reversed(motion.skeleton.chain(names.index(name))) if names[link] in skeleton.names)
    return Deformation.of(skeleton, names[bone], *motion.world(bone))


def chain_names(rig: bpy.types.Object, skeleton: Skeleton, bones: Iterable[int]) -> list[str]:
    """Return the names of some bones and of all that they hang from, in the skeleton or in the armature, each once."""
    found: dict[str, None] = {}
    for link in (link for bone in bones for link in skeleton.chain(bone)):
        bone = rig.data.bones.get(skeleton.names[link])
        while bone and bone.name not in found:
            found[bone.name], bone = None, bone.parent
    return list(found)
