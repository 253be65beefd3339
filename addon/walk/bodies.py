"""Finds the body in an armature, and the skeleton that the core animates for it."""

from dataclasses import dataclass, replace

import bpy
import numpy as np

from ...core.errors import Refusal
from ...core.math import quaternions as quat
from ...core.math import vectors as vec
from ...core.rig.anatomy import find_standing_figure
from ...core.rig.body import BodyPlan
from ...core.rig.roles import ROLES
from ...core.rig.skeleton import RestPose, Skeleton
from ...core.rig.skin import Skin
from .. import caches
from . import rigs, skins

_SAMPLED_VERTICES = 3000
_CACHED_BODIES = 32


@dataclass(frozen=True, eq=False)
class FoundBody:
    rest_pose: RestPose  # in character space; the armature's own if no body was found
    body: BodyPlan | None
    cause: str = ""  # why none was
    has_skinned_root: bool = False


def mapping(rig: bpy.types.Object) -> dict[str, str]:
    """Return the bones that the artist has chosen, by role."""
    bones = rig.arcstride_character.bones
    return {role: name for role in ROLES if (name := getattr(bones, role))}


def _fingerprint(rig: bpy.types.Object) -> int:
    """Return a number that changes with anything that the body is found from, other than single weights."""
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
        cache[key] = _find(rig)
    return cache[key]


def _find(rig: bpy.types.Object) -> FoundBody:
    own = rigs.read_rest_pose(rig)
    tilt, _, scale = rigs.stance(rig)
    placed = own.skeleton.rest.transformed(vec.unit(tilt), scale).skeleton
    skin = _skin(rig, placed.names)
    skin = skin and replace(skin, points=quat.rotate(vec.unit(tilt), skin.points * scale))
    try:
        figure = find_standing_figure(placed, mapping(rig), skin)
    except Refusal as cause:
        return FoundBody(RestPose(placed, own.joint_axes), None, str(cause))
    axes = dict(zip(placed.names, own.joint_axes, strict=True))
    joint_axes = np.array([axes.get(name, quat.IDENTITY) for name in figure.skeleton.names])
    roots = [placed.names.index(figure.skeleton.names[bone]) for bone in figure.skeleton.chain(figure.body.hips)[:-1]]
    has_skinned_root = bool(skin and skin.weights[:, roots].any())
    return FoundBody(RestPose(figure.skeleton, joint_axes), figure.body, has_skinned_root=has_skinned_root)


def _skin(rig: bpy.types.Object, names: tuple[str, ...]) -> Skin | None:
    """Return a sample of the skin, unless it is on bones other than these, as a control rig's is."""
    if not {bone.name for bone in rig.data.bones if bone.use_deform} <= set(names):
        return None
    meshes = skins.RestMeshes(rig)
    return meshes.skin(meshes.spread(_SAMPLED_VERTICES), names)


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
