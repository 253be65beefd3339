"""Finds the body in an armature, and the skeleton that the core animates for it."""

from dataclasses import dataclass, replace

import bpy
import numpy as np

from ...core.errors import Refusal
from ...core.math import quaternions as quat
from ...core.math import vectors as vec
from ...core.math.vectors import Array
from ...core.rig.anatomy import Figure, find_standing_figure
from ...core.rig.body import BodyPlan
from ...core.rig.roles import ROLES
from ...core.rig.skeleton import Motion, RestPose, Skeleton
from ...core.rig.skin import LEAST_WEIGHT
from .. import caches
from . import rigs, skins

_SAMPLED_VERTICES = 3000
_STILL = 1e-4  # of the skeleton's size
_CACHED_BODIES = 32


@dataclass(frozen=True, eq=False)
class FoundBody:
    rest_pose: RestPose  # in character space; the armature's own if no body was found
    body: BodyPlan | None
    cause: str = ""  # why none was
    has_skinned_root: bool = False
    owners: frozenset[int] = frozenset()  # the uids of the meshes that it was found from


def mapping(rig: bpy.types.Object) -> dict[str, str]:
    """Return the bones that the artist has chosen, by role."""
    bones = rig.arcstride_character.bones
    return {role: name for role in ROLES if (name := getattr(bones, role))}


def _fingerprint(rig: bpy.types.Object) -> int:
    """Return a number that changes with anything that the body is found from, other than an edit to a mesh."""
    tilt, _, scale = rigs.stance(rig)
    bones = tuple(
        (bone.name, bone.parent and bone.parent.name, bone.use_deform, bone.length) for bone in rig.data.bones
    )
    return hash((rigs.shape_state(rig), bones, tuple(tilt), scale, tuple(mapping(rig).items()), skins.fingerprint(rig)))


def found_body(rig: bpy.types.Object) -> FoundBody:
    """Return what is found from the rest pose and the meshes. It does not refuse a rig for having no body."""
    cache, key = caches.store.bodies, _fingerprint(rig)
    if key not in cache:
        for oldest in list(cache)[:-_CACHED_BODIES]:
            del cache[oldest]
        cache[key] = replace(_find(rig), owners=skins.mesh_uids(rig))
    return cache[key]


def _find(rig: bpy.types.Object) -> FoundBody:
    own = rigs.read_rest_pose(rig)
    tilt, _, scale = rigs.stance(rig)
    placed = own.skeleton.rest.transformed(vec.unit(tilt), scale).skeleton
    # A control rig's skin is on bones that its skeleton leaves out.
    is_plain = {bone.name for bone in rig.data.bones if bone.use_deform} <= set(placed.names)
    meshes = skins.RestMeshes(rig)

    def figure_with(vertices: Array) -> Figure:
        skin = meshes.skin(vertices, placed.names)
        skin = replace(skin, points=quat.rotate(vec.unit(tilt), skin.points * scale))
        return find_standing_figure(placed, mapping(rig), skin)

    try:
        sample = meshes.spread(_SAMPLED_VERTICES) if is_plain else np.zeros(0, int)
        figure = figure_with(sample)
        # A sample can miss a few stray weights, which would tear the mesh if their bones stayed behind.
        outside = _outside_body(figure) if is_plain else []
        strays = meshes.carried_by({name for name in outside if rig.data.bones[name].use_deform})
        weights = meshes.skin(strays, placed.names).weights
        skinned = {name for name in outside if (weights[:, placed.names.index(name)] > LEAST_WEIGHT).any()}
        if skinned - _roots(figure):
            figure = figure_with(np.union1d(sample, strays))
    except Refusal as cause:
        return FoundBody(RestPose(placed, own.joint_axes), None, str(cause))
    axes = dict(zip(placed.names, own.joint_axes, strict=True))
    joint_axes = np.array([axes.get(name, quat.IDENTITY) for name in figure.skeleton.names])
    return FoundBody(RestPose(figure.skeleton, joint_axes), figure.body, "", bool(skinned & _roots(figure)))


def with_still_bones_carried(rig: bpy.types.Object, body: BodyPlan, motion: Motion) -> Motion:
    """Return a motion of `rest_pose` in which a loose bone that its action leaves still goes with the body."""
    skeleton, bones = motion.skeleton, rig.data.bones
    offsets, rotations = list(motion.offsets), list(motion.rotations)
    for bone in (bone for bone, track in enumerate(offsets) if len(track) > 1 and bone not in body.bones):
        own_parent, parent = bones[skeleton.names[bone]].parent, skeleton.parents[bone]
        is_rehung = parent >= 0 and (not own_parent or own_parent.name != skeleton.names[parent])
        if is_rehung and np.ptp(motion.world(bone)[0], axis=0).max() < _STILL * skeleton.reach.max():
            offsets[bone], rotations[bone] = skeleton.rest.offsets[bone], skeleton.rest.rotations[bone]
    return replace(motion, offsets=offsets, rotations=rotations)


def _outside_body(figure: Figure) -> list[str]:
    skeleton = figure.skeleton
    return [name for bone, name in enumerate(skeleton.names) if figure.body.hips not in skeleton.chain(bone)]


def _roots(figure: Figure) -> set[str]:
    return {figure.skeleton.names[bone] for bone in figure.skeleton.chain(figure.body.hips)[:-1]}


def body_of(rig: bpy.types.Object) -> BodyPlan:
    """Return the body plan found from the rest pose and the meshes, which is the one used for retargeting."""
    found = found_body(rig)
    if not found.body:
        raise Refusal(f"clips cannot be retargeted to or from '{rig.name}': {found.cause}")
    return found.body


def placed_rest_pose(rig: bpy.types.Object) -> RestPose:
    """Return the skeleton that the core animates, in character space.

    It stands, and has a body's hierarchy, whatever the armature's own order, parents and rest pose. Bones are matched
    to the armature's by name. An arm that ends at the forearm has a hand here that the armature lacks.
    """
    return found_body(rig).rest_pose


def rest_pose(rig: bpy.types.Object) -> RestPose:
    """Return `placed_rest_pose` in armature space."""
    placed = placed_rest_pose(rig)
    return replace(placed, skeleton=in_armature_space(rig, placed.skeleton))


def in_armature_space(rig: bpy.types.Object, skeleton: Skeleton) -> Skeleton:
    """Return a skeleton that is in the rig's character space in its armature's."""
    tilt, _, scale = rigs.stance(rig)
    return skeleton.rest.transformed(quat.inverse(vec.unit(tilt)), 1 / scale).skeleton
