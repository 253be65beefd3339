"""Finds the parts of a generated Rigify rig from how they are put together, whatever they are named."""

from collections import Counter
from collections.abc import Sequence

import bpy
import numpy as np
from mathutils import Vector

from ...core.math import vectors as vec

_JOINED = 1e-3  # of a bone's length; two joints this near each other are one
_MOST_BRANCHES = 16  # Rigify's face has 22
_PREFIXES = ("ORG", "MCH", "DEF")  # each is also the name of the bone collection that holds such bones


def is_rigify(rig: bpy.types.Object) -> bool:
    """Return whether the rig has Rigify's stamp and its limbs, which one that was stripped for export has lost."""
    return "rig_id" in rig.data and bool(switch_bones(rig)) and bool(of_kind(rig, "ORG"))


def switch_bones(rig: bpy.types.Object) -> list[bpy.types.PoseBone]:
    """Return the bones that hold a limb's settings."""
    return [bone for bone in rig.pose.bones if "IK_FK" in bone]


def of_kind(rig: bpy.types.Object, kind: str) -> list[bpy.types.Bone]:
    """Return the "ORG" bones, which are the metarig's, the "MCH" bones of the mechanism, or the "DEF" bones."""
    collection = rig.data.collections_all.get(kind)
    members = {bone.name for bone in collection.bones} if collection else set()
    return [bone for bone in rig.data.bones if bone.name in members or bone.name.startswith(f"{kind}-")]


def controls(rig: bpy.types.Object) -> set[str]:
    return set(rig.data.bones.keys()).difference(bone.name for kind in _PREFIXES for bone in of_kind(rig, kind))


def root(rig: bpy.types.Object) -> str:
    """Return the root control: the one bone without a parent that no constraint moves."""
    tops = [bone for bone in rig.pose.bones if not bone.parent]
    return max(tops, key=lambda bone: (not bone.constraints, len(bone.bone.children))).name


def copied(rig: bpy.types.Object, name: str) -> list[str]:
    """Return the bones whose transforms a bone copies. A limb's ORG bone copies its FK bone, then its IK bone."""
    copies = (each for each in rig.pose.bones[name].constraints if isinstance(each, bpy.types.CopyTransformsConstraint))
    return [each.subtarget for each in copies if each.target_space == "WORLD" and each.subtarget in rig.data.bones]


def is_at(bone: bpy.types.Bone, point: Vector) -> bool:
    return (bone.head_local - point).length < _JOINED * bone.length


def hierarchy(rig: bpy.types.Object) -> dict[str, str | None]:
    """Return the parent of each bone of the plain skeleton: the root and the ORG bones, without the face's."""
    bones, top = of_kind(rig, "ORG"), root(rig)
    # A palm hangs from the DEF bone of its hand.
    originals = stand_ins(rig, bones) | {bone.name: bone.name for bone in bones}
    parents: dict[str, str | None] = {top: None}
    for bone in bones:
        above = (originals[other.name] for other in bone.parent_recursive if other.name in originals)
        parents[bone.name] = next((name for name in above if name != bone.name), top)
    # The spine's ORG bones are parented to controls, so only their positions show their order.
    loose = [bone for bone in bones if parents[bone.name] == top]
    for bone in loose:
        parents[bone.name] = next((other.name for other in loose if is_at(bone, other.tail_local)), top)
    face = _face(rig, parents)
    return {name: parent for name, parent in parents.items() if name not in face}


def _face(rig: bpy.types.Object, parents: dict[str, str | None]) -> set[str]:
    """Return the bones below any bone that has more children than a body has limbs or fingers."""
    counts = Counter(parents.values())
    faces = [rig.data.bones[name] for name, count in counts.items() if name and count > _MOST_BRANCHES]
    return {bone.name for face in faces if face.parent for bone in face.children_recursive}


def stand_ins(rig: bpy.types.Object, originals: Sequence[bpy.types.Bone]) -> dict[str, str]:
    """Return for each DEF bone that lies along one of these ORG bones, the name of that bone."""
    heads, tails = (np.array([getattr(bone, end)[:] for bone in originals]) for end in ("head_local", "tail_local"))
    found = {}
    for bone in of_kind(rig, "DEF"):
        ends = np.array([bone.head_local[:], bone.tail_local[:]])
        distances = np.sum([vec.nearest_on_segments(heads - end, tails - heads)[1] for end in ends], axis=0)
        if distances.min() < _JOINED * bone.length:
            found[bone.name] = originals[int(distances.argmin())].name
    return found
