"""A generated Rigify rig: animated as the plain skeleton of its ORG bones, and keyed on its controls.

Legs are keyed on their IK controls, and all else on FK controls.
"""

from itertools import product

import bpy
import numpy as np

from ...core.math import quaternions as quat
from ...core.math import vectors as vec
from ...core.rig.body import BodyPlan, Leg
from ...core.rig.reparenting import reparented
from ...core.rig.skeleton import Motion, Skeleton
from . import constraints, rigify_bones
from .goals import Deformation, Goals, at_rest, deformation_in
from .rigify_bones import copied, is_at

# The switches that the keys rely on: IK legs, FK arms, and every control following its natural parent.
_TRUNK_SWITCHES = {"neck_follow": 1, "head_follow": 1, "torso_parent": 1}
_LEG_SWITCHES = {"IK_FK": 0, "IK_parent": 1, "pole_vector": 0}
_ARM_SWITCHES = {"IK_FK": 1, "FK_limb_follow": 0}
_SHORTEST_FK = 0.75  # of its ORG bone's length; a tweak control is half as long
_LEAST_ALIGNED = 0.7  # the cosine between an FK control and its ORG bone; the neck's spans a curve


class _Rig:
    """The controls of a Rigify rig, each with the ORG bone that it moves with."""

    def __init__(self, rig: bpy.types.Object, plain: Skeleton, body: list[str]) -> None:
        self.rig, self.plain, self.root = rig, plain, plain.names[0]
        self.controls = rigify_bones.controls(rig)
        self.links = constraints.links(rig)
        self.turning: dict[str, str] = {}
        self.moving = {self.root: self.root}  # these are positioned as well
        self.spine = [name for name in body if self._hangs_from_control(name) and not copied(rig, name)]
        self.spine.sort(key=plain.names.index)

    def above(self, name: str) -> list[str]:
        """Return the controls that a bone hangs from, nearest first, without the root."""
        names = (bone.name for bone in self.rig.data.bones[name].parent_recursive)
        return [each for each in names if each in self.controls and each != self.root]

    def _hangs_from_control(self, name: str) -> bool:
        parent = self.rig.data.bones[name].parent
        return bool(parent) and parent.name in self.controls and parent.name != self.root

    def add_leg(self, thigh: str, foot: str, toe: str | None) -> str | None:
        """Add the IK controls of a leg that has them, and return the one that aims its knee."""
        sources = [copied(self.rig, name)[1:] for name in (thigh, foot)]
        if not all(sources) or not (handles := self.above(sources[1][0])):
            return None
        self.moving[handles[-1]] = foot
        if toe and (controls := self.controls.intersection(copied(self.rig, toe)[-1:])):
            self.turning[controls.pop()] = toe
        return sources[0][0]

    def add_fk(self, names: list[str]) -> None:
        """Add the controls that turn these ORG bones."""
        bones = self.rig.data.bones
        hanging = self.above(self.spine[0]) if self.spine else []
        # Below the torso's pivot, each FK control turns the bone that ends at its head.
        for control, name in product(hanging[1:-1], self.spine):
            if is_at(bones[control], bones[name].tail_local):
                self.turning[control] = name
        for name in names:
            first = next(iter(copied(self.rig, name)), None)
            if first in self.controls and bones[first].length > _SHORTEST_FK * bones[name].length:
                self.turning[first] = name
        # A master control acts on several bones through its local transform.
        masters = {link.target for link in self.links if link.is_local}
        spare = [bones[name] for name in sorted(self.controls - masters - {*hanging, *self.turning, *self.moving})]
        for bone in (bones[name] for name in names if name not in self.turning.values()):
            if twins := [control for control in spare if _is_twin(control, bone)]:
                self.turning[min(twins, key=lambda control: abs(control.length - bone.length)).name] = bone.name

        # Without FK controls, a spine is posed by its tweaks.
        self.moving |= {bones[name].parent.name: name for name in self.spine if name not in self.turning.values()}
        if hanging:
            # The torso moves the spine by its pivot, which is where its upper part begins.
            lower = {self.turning.get(control) for control in hanging}
            self.moving[hanging[-1]] = next((name for name in self.spine if name not in lower), self.spine[-1])


def _is_twin(control: bpy.types.Bone, bone: bpy.types.Bone) -> bool:
    if not is_at(bone, control.head_local) or control.length < _SHORTEST_FK * bone.length:
        return False
    return control.matrix_local.col[1].dot(bone.matrix_local.col[1]) > _LEAST_ALIGNED


def goals_for(rig: bpy.types.Object, own: Skeleton, plain: Skeleton, motion: Motion, body: BodyPlan) -> Goals:
    """Return the goals for a motion in armature space. `own` has all the bones, and `plain` the ORG bones."""
    names = motion.skeleton.names
    on_plain = reparented(motion, plain)
    ends = [plain.names.index(names[end]) for end in body.extremities if names[end] in plain.names]
    of_body = list(dict.fromkeys(plain.names[link] for end in ends for link in plain.chain(end)))
    found = _Rig(rig, plain, of_body)
    knees, on_ik = {}, set()
    for leg in body.legs:
        if knee := found.add_leg(names[leg.thigh], names[leg.ankle], None if leg.toe is None else names[leg.toe]):
            knees[knee] = leg
            on_ik |= {names[link] for link in motion.skeleton.chain(leg.end) if link >= leg.thigh}
    turned = [name for bone, name in enumerate(plain.names) if name in of_body or _turns(on_plain, bone)]
    found.add_fk([name for name in turned[1:] if name not in on_ik])

    controls = found.turning | found.moving
    # What has no control of its own stays at rest on its parent, and the controls below it make up for that.
    posed = reparented(on_plain, plain, resting=set(plain.names) - {*controls.values(), *of_body})
    goals = Goals(is_constrained=True)
    goals.bones = {name: posed.world(bone) for bone, name in enumerate(plain.names)}
    for control, name in controls.items():
        position, rotation = deformation_in(posed, own, name).carry(own, control)
        goals.bones[control] = position if control in found.moving else None, rotation
    for control, leg in knees.items():
        goals.bones[control] = None, _knee_rotation(own, motion, leg, control)
    goals.unkeyed = set(own.names) - {*controls, *knees}
    goals.always_keyed = {*knees, *(control for control, name in controls.items() if name in of_body)}
    goals.carriers = [found.root, *found.above(found.spine[0])[-1:]] if found.spine else [found.root]
    goals.bearing = [*goals.carriers, *(name for name in found.moving if name not in goals.carriers)]
    goals.posing = controls
    for control in controls.keys() - goals.always_keyed:
        sources = constraints.upstream(rig, [control], found.links, lambda name: name not in plain.names)
        for master in (found.controls & sources) - controls.keys():
            goals.mastered.setdefault(master, []).append(control)
    goals.body = goals.always_keyed | _offset_controls(found, [*found.spine, *on_ik])
    goals.switches = _switches(rig, [names[leg.thigh] for leg in knees.values()], of_body)
    return goals


def _turns(motion: Motion, bone: int) -> bool:
    rotations = motion.rotations[bone]
    return not np.allclose(np.abs(rotations @ motion.skeleton.rotations[bone]), 1, rtol=0, atol=1e-7)


def _knee_rotation(own: Skeleton, motion: Motion, leg: Leg, control: str) -> np.ndarray:
    """Return the rotation of a thigh's IK control, as if its parent turned with the hips.

    That parent already aims at the foot, so all that is left to key is the twist that aims the knee.
    """
    skeleton = motion.skeleton
    thigh, foot = skeleton.names[leg.thigh], skeleton.names[leg.ankle]
    hips = deformation_in(motion, own, skeleton.names[skeleton.parents[leg.thigh]])
    leg_at_rest = quat.rotate(hips.rotation, at_rest(own, foot)[0] - at_rest(own, thigh)[0])
    unswing = quat.between(motion.world(leg.ankle)[0] - motion.world(leg.thigh)[0], leg_at_rest)
    unswung = Deformation(quat.multiply(unswing, deformation_in(motion, own, thigh).rotation), hips.translation)
    unturned = hips.carry(own, control)[1]
    relative = quat.multiply(quat.inverse(unturned), unswung.carry(own, control)[1])
    return quat.multiply(unturned, vec.unit(relative * [1, 0, 1, 0]))  # the twist about the bone's y axis


def _offset_controls(found: _Rig, names: list[str]) -> set[str]:
    """Return the controls that would move these ORG bones, or the skin on them, if they were posed."""
    rig = found.rig
    skin = rigify_bones.stand_ins(rig, [rig.data.bones[name] for name in names]) if names else {}
    return found.controls & constraints.upstream(rig, [*names, *skin], found.links)


def _switches(rig: bpy.types.Object, ik_thighs: list[str], of_body: list[str]) -> list[tuple[str, str, int]]:
    """Return the bone, the custom property and the value of each switch to key, of those that the rig has."""
    wanted = [(bone, _TRUNK_SWITCHES) for bone in rig.pose.bones]
    for bone in rigify_bones.switch_bones(rig):
        limbs = [name for name in of_body if is_at(rig.data.bones[name], bone.bone.head_local)]
        if limbs:
            wanted.append((bone, _ARM_SWITCHES if set(limbs).isdisjoint(ik_thighs) else _LEG_SWITCHES))
    return [(bone.name, switch, value) for bone, values in wanted for switch, value in values.items() if switch in bone]
