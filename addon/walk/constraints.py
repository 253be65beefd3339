"""Reads what an armature's bone constraints depend on."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import bpy

from .. import stack

TRACKING = ("DAMPED_TRACK", "LOCKED_TRACK", "TRACK_TO")
_PARENTING = ("CHILD_OF", "ARMATURE")
_LOCAL_SPACES = ("LOCAL", "LOCAL_OWNER_ORIENT")
_MOST_WEIGHT = 0.5  # a parenting constraint with more influence than this counts as a parent

Target = str | bpy.types.Object  # one of the rig's own bones, by name, or an object


class Link(NamedTuple):
    """A bone's constraint that acts, or that keys or a driver can make act."""

    owner: str
    constraint: Any
    target: Target | None  # None if it needs none, or if that is part of another object
    pole: Target | None
    chain: tuple[str, ...]  # the bones that it moves, from the top down: the owner alone, except for IK

    @property
    def kind(self) -> str:
        return self.constraint.type

    @property
    def targets(self) -> list[Target]:
        return [each for each in (self.target, self.pole) if each]

    @property
    def bone_targets(self) -> list[str]:
        return [each for each in self.targets if isinstance(each, str)]

    @property
    def object_targets(self) -> list[bpy.types.Object]:
        return [each for each in self.targets if not isinstance(each, str)]

    @property
    def looks_outside(self) -> bool:
        """Whether it depends on another object, or on the rig's place in the world."""
        named = (getattr(self.constraint, name, None) for name in ("target", "pole_target"))
        return sum(map(bool, named)) > len(self.bone_targets)

    @property
    def is_local(self) -> bool:
        """Whether it reads its target's channels, and not where the target is."""
        return self.kind != "IK" and self.constraint.target_space in _LOCAL_SPACES

    @property
    def is_additive(self) -> bool:
        """Whether it acts on top of its owner's own channels."""
        mix = getattr(self.constraint, "mix_mode", "REPLACE")
        return mix != "REPLACE" or (self.kind == "COPY_LOCATION" and self.constraint.use_offset)


def links(rig: bpy.types.Object) -> list[Link]:
    """Return the rig's constraints, except those that only stand for a parent."""
    found = [(bone, each) for bone in rig.pose.bones for each in bone.constraints if each.type not in _PARENTING]
    animated = stack.keyed_paths(rig) | stack.driven_paths(rig) if found else set()
    return [_link(rig, bone, each) for bone, each in found if _can_act(each, animated)]


def _can_act(constraint: Any, animated: set[str]) -> bool:
    if constraint.type != "IK" and not getattr(constraint, "target", True):
        return False
    switches = (constraint.path_from_id(name) for name in ("influence", "mute", "enabled"))
    return bool(constraint.enabled and constraint.influence) or not animated.isdisjoint(switches)


def _link(rig: bpy.types.Object, bone: bpy.types.PoseBone, constraint: Any) -> Link:
    target = _target(rig, getattr(constraint, "target", None), getattr(constraint, "subtarget", ""))
    if constraint.type != "IK":
        return Link(bone.name, constraint, target, None, (bone.name,))
    upward = [bone, *bone.parent_recursive][not constraint.use_tail :][: constraint.chain_count or None]
    pole = _target(rig, constraint.pole_target, constraint.pole_subtarget)
    return Link(bone.name, constraint, target, pole, tuple(each.name for each in reversed(upward or [bone])))


def _target(rig: bpy.types.Object, item: bpy.types.Object | None, part: str) -> Target | None:
    if item == rig:
        return part if part in rig.data.bones else None
    return None if item and part and item.type in ("ARMATURE", "MESH", "LATTICE") else item


def adoptive_parent(rig: bpy.types.Object, bone: bpy.types.PoseBone) -> str | None:
    """Return the bone of the same rig that a Child Of or Armature constraint makes a bone follow."""
    for constraint in bone.constraints:
        if constraint.type in _PARENTING and constraint.enabled and constraint.influence > _MOST_WEIGHT:
            for each in getattr(constraint, "targets", [constraint]):
                target = _target(rig, each.target, each.subtarget)
                if isinstance(target, str) and getattr(each, "weight", 1) > _MOST_WEIGHT:
                    return target
    return None


def upstream(
    rig: bpy.types.Object, bones: Iterable[str], found: list[Link], passes: Callable[[str], bool] = lambda _: True
) -> set[str]:
    """Return some bones with all that move them, through parents and links. Only bones that it `passes` are added."""
    sources: dict[str, list[Target]] = {}
    for link in found:
        for moved in {link.owner, *link.chain}:
            sources.setdefault(moved, []).extend(link.targets)
    reached = set(pending := list(bones))
    while pending:
        bone = rig.data.bones[pending.pop()]
        for source in (bone.parent and bone.parent.name, *sources.get(bone.name, ())):
            if isinstance(source, str) and source not in reached and passes(source):
                reached.add(source)
                pending.append(source)
    return reached


def state(rig: bpy.types.Object) -> tuple:
    """Return a value that changes with any setting of a constraint, except those that are animated."""
    found = [each for bone in rig.pose.bones for each in bone.constraints]
    animated = stack.keyed_paths(rig) | stack.driven_paths(rig) if found else set()
    return tuple(_settings(rig, each, animated) for each in found)


def _settings(rig: bpy.types.Object, constraint: Any, animated: set[str]) -> tuple:
    path = constraint.path_from_id()
    values: list[object] = [path, constraint.type]
    for field in constraint.bl_rna.properties:
        name = field.identifier
        if field.is_readonly or name in ("active", "show_expanded", "enabled") or f"{path}.{name}" in animated:
            continue
        value = getattr(constraint, name)
        # Which object it is does not count, so that copies of a character share a database.
        values.append((bool(value), value == rig) if field.type == "POINTER" else str(value))
    return tuple(values)
