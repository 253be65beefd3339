"""A generated Rigify rig: walked as the plain skeleton of its ORG bones, and keyed on its controls."""

import re
from typing import Any

import bpy
import numpy as np

from ...core.math import quaternions as quat
from ...core.math import vectors as vec
from ...core.math.vectors import Array
from ...core.rig.skeleton import Motion

_FK_NAMES = ("spine", "upper_arm", "forearm", "hand")
# The switches that the keys rely on: IK legs, FK arms, and every control following its natural parent.
SWITCHES = {
    "torso": {"neck_follow": 1, "head_follow": 1, "torso_parent": 1},
    **{f"thigh_parent.{side}": {"IK_FK": 0, "IK_parent": 1, "pole_vector": 0} for side in "LR"},
    **{f"upper_arm_parent.{side}": {"IK_FK": 1, "FK_limb_follow": 0} for side in "LR"},
}
TRUNK = ("root", "torso")
CARRIERS = (*TRUNK, "foot_ik.L", "foot_ik.R")
_OFFSETS = re.compile(r"hips|chest|tweak_spine.*|foot_(heel|spin)_ik\.[LR]|(thigh|shin|foot)_tweak\..*")
_NEEDED = (
    "root",
    "torso",
    "ORG-spine",
    "foot_ik.L",
    "foot_ik.R",
    "ORG-thigh.L",
    "ORG-thigh.R",
    "ORG-foot.L",
    "ORG-foot.R",
)


def is_rigify(rig: bpy.types.Object) -> bool:
    return "rig_id" in rig.data and all(name in rig.data.bones for name in _NEEDED)


def offsets(rig: bpy.types.Object) -> set[str]:
    """Return the controls that a walk leaves at rest, but that would move the body if they were not."""
    return {bone.name for bone in rig.data.bones if _OFFSETS.fullmatch(bone.name)}


def hierarchy(rig: bpy.types.Object) -> dict[str, str | None]:
    """Return the parent of each bone of the plain skeleton. The spine's are hidden behind its tweak bones."""
    skipped = {
        bone for root in ("ORG-face",) if root in rig.data.bones for bone in rig.data.bones[root].children_recursive
    }
    bones = [bone for bone in rig.data.bones if bone.name.startswith("ORG-") and bone not in skipped]
    parents: dict[str, str | None] = {"root": None}
    for bone in bones:
        above = next((other for other in bone.parent_recursive if other.name.startswith("ORG-")), None)
        ends_here = (
            other
            for other in bones
            if other.name.startswith("ORG-spine") and (other.tail_local - bone.head_local).length < 1e-4
        )
        parents[bone.name] = getattr(above or next(ends_here, None), "name", "root")
    return parents


def _controls(rig: bpy.types.Object, names: tuple[str, ...]) -> dict[str, str]:
    """Return the ORG bone that each control turns with."""
    spine = sorted(name for name in names if name.startswith("ORG-spine"))
    pairs = {"root": "root", "head": spine[-1]}
    for name in names:
        stem, dot, rest = name.removeprefix("ORG-").partition(".")
        suffix = (
            "_fk"
            if stem in _FK_NAMES
            else "_ik"
            if stem in ("foot", "toe", "thigh")
            else ""
            if stem == "shoulder"
            else None
        )
        if suffix is not None:
            control = f"{stem}{suffix}{dot}{rest}"
            pairs[control if control in rig.data.bones or stem != "toe" else f"toe{dot}{rest}"] = name
    pairs["neck"] = next(
        (name for name in spine if name.replace("ORG-spine", "spine_fk") not in rig.data.bones), spine[-1]
    )
    return {control: name for control, name in pairs.items() if control in rig.data.bones}


def control_poses(rig: bpy.types.Object, motion: Motion) -> dict[str, tuple[Array | None, Array]]:
    """Return each control's location and rotation channels, for a motion of the plain skeleton in armature space."""
    skeleton, bones = motion.skeleton, rig.data.bones

    def moved(name: str) -> tuple[Array, Array]:
        """Return the turn and the shift that take a bone's rest to its pose."""
        index = skeleton.names.index(name)
        (place, rotation), (rest_place, rest_rotation) = motion.world(index), skeleton.rest.world(index)
        turn = quat.multiply(rotation, quat.inverse(rest_rotation))
        return turn, place - quat.rotate(turn, rest_place)

    def carried(move: tuple[Array, Array], point: Any) -> Array:
        return quat.rotate(move[0], np.array(point)) + move[1]

    controls = _controls(rig, skeleton.names)
    moves = {name: moved(name) for name in skeleton.names} | {
        control: moved(name) for control, name in controls.items()
    }
    # The torso carries the spine by its pivot, where the hips and chest controls meet.
    pivot = bones["chest" if "chest" in bones else "torso"].head_local
    waist = min(
        (name for name in controls.values() if "spine" in name),
        key=lambda name: (bones[name].head_local - pivot).length,
    )
    moves["torso"] = moves[waist]

    poses = {}
    for control in ("torso", *controls):
        bone, (turn, _) = bones[control], moves[control]
        parent = next((moves[other.name] for other in bone.parent_recursive if other.name in moves), None)
        parent = parent or (moves["root"] if control != "root" else (quat.IDENTITY, np.zeros(3)))
        back, rest = quat.inverse(parent[0]), np.array(bone.matrix_local.to_quaternion())
        if control.startswith("thigh_ik"):
            # Its parent already points at the foot; all that is left to key is where the knee points.
            hip, ankle = bone.head_local, bones[control.replace("thigh_ik", "ORG-foot")].head_local
            leg = carried(moves[control.replace("thigh_ik", "ORG-foot")], ankle) - carried(moves[control], hip)
            back = quat.multiply(back, quat.between(leg, quat.rotate(parent[0], np.array(ankle - hip))))
        rotation = quat.multiply(quat.inverse(rest), quat.multiply(quat.multiply(back, turn), rest))
        location = None
        if control in ("root", "torso") or control.startswith("foot_ik"):
            location = quat.rotate(back, carried(moves[control], bone.head_local) - parent[1]) - bone.head_local
            location = quat.rotate(quat.inverse(rest), location) if bone.use_local_location else location
        poses[control] = location, vec.unit(rotation * [1, 0, 1, 0]) if control.startswith("thigh_ik") else rotation
    return poses
