"""Finds the controls of a rig's constraints, and where they must be for those to agree with a motion.

The body's own bones are keyed as well. An IK solver then starts from its solution, and an influence may have any value.
"""

from dataclasses import dataclass, field

import bpy
import numpy as np

from ...core.math import quaternions as quat
from ...core.math import vectors as vec
from ...core.math.vectors import Array
from ...core.rig.body import BodyPlan
from ...core.rig.skeleton import Motion, Skeleton
from .. import stack
from . import constraints, markers, stamps
from .constraints import Link, Target
from .goals import Deformation, Goals, at_rest, chain_names, deformation_in

_POLE_DISTANCE = 0.5  # of an IK chain's length; a pole is kept at least this far from the line through its ends
_ROTATING = ("COPY_ROTATION", "COPY_TRANSFORMS", "TRANSFORM", "ACTION")
_TRUNK = -1  # in place of a limb's first bone


@dataclass
class _Demand:
    """What the constraints that share a target ask of it."""

    leader: int  # the bone of the body that it moves with
    carrier: Deformation
    position: Array | None = None  # where it must be exactly, if not just where the carrier takes it
    rotation: Array | None = None


@dataclass
class _Search:
    """Passes the places of the body's bones on to their constraints' targets, and from those on to theirs."""

    rig: bpy.types.Object
    own: Skeleton  # the armature's, at rest
    motion: Motion
    body: BodyPlan
    links: list[Link]
    fixed: set[str]  # the trunk and the limbs, which the motion places
    stiff_toes: set[str]
    goals: Goals = field(default_factory=Goals)
    placed: dict[str, Deformation] = field(default_factory=dict)
    leaders: dict[str, int] = field(default_factory=dict)

    def run(self, links: list[Link]) -> None:
        """Place the targets of these links, and whatever those depend on."""
        exclusive = self._exclusive_bones()
        while links:
            demands: dict[Target, _Demand] = {}
            for link in links:
                self._ask(link, demands)
            known = set(self.placed)
            for target, demand in demands.items():
                self._place(target, demand)
            # The animator's handle is the top of what serves one limb alone, such as the foot above its roll bones.
            for target in (each for each in demands if isinstance(each, str)):
                for above in self.rig.data.bones[target].parent_recursive:
                    if above.name not in exclusive or above.name in self.placed:
                        break
                    self._place(above.name, _Demand(self.leaders[target], self.placed[target]))
            for link in links:
                self._place_pole(link)
            links = [link for link in self.links if link.owner in self.placed.keys() - known]

    def carry_along(self, link: Link) -> None:
        """Move the targets of a constraint on hair, an eye or the like with its owner, unless the body carries them."""
        skeleton = self.motion.skeleton
        travelling = {name for name in self.fixed if self.body.hips in skeleton.chain(skeleton.names.index(name))}
        for target in link.bone_targets:
            if not link.is_local and target not in self.fixed:
                lineage = {target, *(each.name for each in self.rig.data.bones[target].parent_recursive)}
                if lineage.isdisjoint(travelling | self.placed.keys()):
                    self._place(target, _Demand(self.body.hips, self._deformation(link.owner)))

    def limb_of(self, bone: int) -> int:
        """Return the first bone of the limb that a bone of the motion belongs to."""
        starts = [*(leg.thigh for leg in self.body.legs), *(arm.upper for arm in self.body.arms)]
        return next((link for link in self.motion.skeleton.chain(bone) if link in starts), _TRUNK)

    def _exclusive_bones(self) -> set[str]:
        """Return the bones outside the body that only one limb depends on."""
        parts: dict[int, list[str]] = {}
        for name in self.fixed:
            parts.setdefault(self.limb_of(self.motion.skeleton.names.index(name)), []).append(name)
        seen, shared = set(), set(self.fixed)
        for names in parts.values():
            sources = constraints.upstream(self.rig, names, self.links, lambda name: name not in self.fixed)
            shared |= seen & sources
            seen |= sources
        return seen - shared

    def _deformation(self, name: str) -> Deformation:
        bone = self.rig.data.bones[name]
        for each in (bone, *bone.parent_recursive):
            if each.name in self.placed:
                return self.placed[each.name]
            if each.name in self.fixed:
                break
        return deformation_in(self.motion, self.own, name)

    def _world(self, name: str) -> tuple[Array, Array]:
        return self._deformation(name).carry(self.own, name)

    def _tail(self, name: str) -> Array:
        position, rotation = self._world(name)
        return position + quat.rotate(rotation, self.own.tips[self.own.names.index(name)])

    def _leader(self, name: str) -> int:
        """Return the joint of the body that a bone moves with."""
        if name in self.leaders:
            return self.leaders[name]
        chain = self.motion.skeleton.chain(self.motion.skeleton.names.index(name))
        return next((link for link in reversed(chain) if link in self.body.bones), self.body.hips)

    def _is_free(self, target: Target | None, link: Link) -> bool:
        if isinstance(target, str):
            return target not in self.fixed and target not in self.placed
        return bool(target) and target not in self.goals.objects and self._is_control(target, link)

    def _is_control(self, item: bpy.types.Object, link: Link) -> bool:
        """Return whether an object is part of the rig, and not something that the artist has it reach for or watch."""
        limb = self.limb_of(self._leader(link.owner))
        solvers = [each for each in self.links if each.kind == "IK" and self.limb_of(self._leader(each.owner)) == limb]
        if limb == _TRUNK or not solvers:
            return False
        if limb in (leg.thigh for leg in self.body.legs):
            return True
        is_drawn = item.type == "MESH" and len(item.data.polygons) > 0 and not item.hide_render
        is_held = item.constraints or item.parent_type == "BONE" or stamps.is_animated_by_artist(item)
        return not (is_drawn or is_held) and all(each.constraint.influence == 1 for each in solvers)

    def _ask(self, link: Link, demands: dict[Target, _Demand]) -> None:
        if not link.target or not self._is_free(link.target, link) or link.owner in self.stiff_toes:
            return
        if link.is_additive and link.is_local:
            # Its target at rest adds nothing, unless that is moved by constraints in turn.
            sources = constraints.upstream(self.rig, link.bone_targets, [], self._is_outside)
            if all(sources.isdisjoint(other.chain) for other in self.links):
                return
            self.goals.unkeyed.add(link.owner)
        leader, carrier = self._leader(link.owner), self._deformation(link.owner)
        ends = {leg.knee: leg.ankle for leg in self.body.legs} | {arm.elbow: arm.hand for arm in self.body.arms}
        if link.kind == "IK" and leader in ends:
            leader = ends[leader]
            carrier = deformation_in(self.motion, self.own, self.motion.skeleton.names[leader])
        demand = demands.setdefault(link.target, _Demand(leader, carrier))
        position, rotation = self._copied(link)
        demand.position = position if demand.position is None else demand.position
        demand.rotation = rotation if demand.rotation is None else demand.rotation

    def _is_outside(self, name: str) -> bool:
        return name not in self.fixed

    def _copied(self, link: Link) -> tuple[Array | None, Array | None]:
        """Return the position and the rotation that a constraint takes from its target as they are, if it does."""
        constraint = link.constraint
        if link.kind == "IK":
            return self._tail(link.chain[-1]), self._world(link.chain[-1])[1] if constraint.use_rotation else None
        is_inverted = any(getattr(constraint, f"invert_{axis}", False) for axis in "xyz")
        if link.is_local or link.is_additive or is_inverted or getattr(constraint, "head_tail", 0):
            return None, None
        position, rotation = self._world(link.owner)
        return (
            position if link.kind in ("COPY_LOCATION", "COPY_TRANSFORMS") else None,
            rotation if link.kind in ("COPY_ROTATION", "COPY_TRANSFORMS") else None,
        )

    def _place(self, target: Target, demand: _Demand) -> None:
        if not isinstance(target, str):
            self.goals.objects[target] = demand.position, demand.rotation
            return
        position, rotation = demand.carrier.carry(self.own, target)
        position = position if demand.position is None else demand.position
        rotation = rotation if demand.rotation is None else demand.rotation
        self.goals.bones[target] = position, rotation
        self.placed[target] = Deformation.of(self.own, target, position, rotation)
        self.leaders[target] = demand.leader

    def _place_pole(self, link: Link) -> None:
        """Blender turns a chain about the line through its ends, until its first bone's x axis faces the pole.

        The pole angle turns that axis towards z.
        """
        if not link.pole or not self._is_free(link.pole, link):
            return
        (start, rotation), end = self._world(link.chain[0]), self._tail(link.chain[-1])
        angle, along = link.constraint.pole_angle, vec.unit(end - start)
        facing = quat.rotate(rotation, np.array([np.cos(angle), 0, np.sin(angle)]))
        outward = vec.unit(facing - along * vec.dot(facing, along)[:, None])
        distance = _POLE_DISTANCE * sum(vec.length(self.own.tips[self.own.names.index(name)]) for name in link.chain)
        if isinstance(link.pole, str):
            knee = at_rest(self.own, link.chain[len(link.chain) // 2])[0]
            distance = max(distance, vec.length(at_rest(self.own, link.pole)[0] - knee)[0])
        position = (start + end) / 2 + outward * distance
        self._place(link.pole, _Demand(self._leader(link.chain[0]), self._deformation(link.chain[0]), position))


def goals_for(rig: bpy.types.Object, own: Skeleton, motion: Motion, body: BodyPlan) -> Goals:
    """Return the goals for a motion in armature space. `own` is the armature's skeleton."""
    skeleton, links = motion.skeleton, constraints.links(rig)
    fixed = {skeleton.names[link] for end in body.extremities for link in skeleton.chain(end)} & set(own.names)
    search = _Search(rig, own, motion, body, links, fixed, stiff_toes(rig, links, skeleton, body))
    goals, lineage = search.goals, chain_names(rig, skeleton, body.extremities)
    above_feet = chain_names(rig, skeleton, [leg.end for leg in body.legs])
    # What the head or an arm watches is the artist's to aim.
    driving = [link for link in links if link.kind not in constraints.TRACKING or link.owner in above_feet]
    goals.body = constraints.upstream(rig, lineage, driving)
    goals.carriers = chain_names(rig, skeleton, [body.hips])
    goals.bearing = chain_names(rig, skeleton, [leg.ankle for leg in body.legs])
    goals.always_keyed = set(goals.carriers)
    goals.is_constrained = any(not {link.owner, *link.chain}.isdisjoint(above_feet) for link in links)
    if links:
        on_body = [link for link in driving if not {link.owner, *link.chain}.isdisjoint(lineage)]
        search.run(sorted(on_body, key=lambda link: search.motion.skeleton.names.index(link.owner)))
        for link in links:
            if link.owner not in goals.bones:
                search.carry_along(link)
    constrained = {name for link in links for name in (link.owner, *link.chain)}
    taken = fixed | constrained | goals.bones.keys()
    for marker, marked in markers.find(rig, own, skeleton, body, taken).items():
        goals.bones[marker] = deformation_in(motion, own, marked).carry(own, marker)
        # Its keys hold only if the walk has the bones above it too, whatever pose another action left them in.
        goals.body |= {own.names[link] for link in own.chain(own.names.index(marker))}

    for bone, parent in zip(own.names, own.parents, strict=True):
        follows = parent >= 0 and (own.names[parent] in goals.bones or own.names[parent] in goals.resting)
        if follows and bone not in fixed:
            goals.resting.add(bone)
    goals.unkeyed |= _self_turning(rig, links) - {*lineage, *goals.bones}
    return goals


def stiff_toes(rig: bpy.types.Object, links: list[Link], skeleton: Skeleton, body: BodyPlan) -> set[str]:
    """Return the toes that keys cannot bend, because they aim at a pivot of a reverse foot that a roll control turns.

    Moving that pivot would move the ankle too.
    """
    toes = {skeleton.names[leg.toe] for leg in body.legs if leg.toe is not None}
    aiming = [link for link in links if link.owner in toes and link.kind in ("IK", *constraints.TRACKING)]
    if not aiming:
        return set()
    bones, rolled = rig.data.bones, _self_turning(rig, [link for link in links if not link.is_additive])
    knees = {skeleton.names[leg.knee] for leg in body.legs}
    targets = [bones[link.target] for link in links if knees & set(link.chain) and isinstance(link.target, str)]
    pivots = [bone for target in targets for bone in target.parent_recursive if bone.name in rolled]
    carriers = {above.name for pivot in pivots for above in pivot.parent_recursive}
    return {link.owner for link in aiming if link.target in carriers}


def _self_turning(rig: bpy.types.Object, links: list[Link]) -> set[str]:
    """Return the bones that a constraint or a driver turns, such as twist bones. Keys would turn them twice."""
    driven = {path.rpartition(".")[0] for path in stack.driven_paths(rig) if ".rotation_" in path}
    by_drivers = {bone.name for bone in rig.pose.bones if bone.path_from_id() in driven} if driven else set()
    return by_drivers | {link.owner for link in links if link.kind in _ROTATING}
