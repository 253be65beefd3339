"""Finds marker bones, such as Unreal's `ik_foot_l`: a game reads from them where a foot or a hand is."""

from collections.abc import Container

import bpy
import numpy as np

from ...core.math import vectors as vec
from ...core.rig.body import BodyPlan
from ...core.rig.skeleton import Skeleton
from .skins import RestMeshes

_COINCIDENT = 0.01  # of the leg's length
_NEAREST_VERTICES = 40  # a bone that carries any skin carries some of these


def find(
    rig: bpy.types.Object, own: Skeleton, skeleton: Skeleton, body: BodyPlan, taken: Container[str]
) -> dict[str, str]:
    """Return the bone that each marker marks.

    A marker rests on the end of a limb without hanging from that limb, carries no skin, and is not `taken`. `own` is
    the armature's skeleton, and `body` refers to `skeleton`.
    """
    limbs = [(leg.thigh, end) for leg in body.legs for end in dict.fromkeys((leg.ankle, leg.end))]
    limbs += [(arm.upper, arm.hand) for arm in body.arms]
    named = [(skeleton.names[start], skeleton.names[end]) for start, end in limbs]
    limbs = [(own.names.index(start), own.names.index(end)) for start, end in named if end in own.names]
    heads = own.rest.positions()[0]
    tolerance = _COINCIDENT * vec.length(heads[limbs[0][0]] - heads[limbs[0][1]])
    found = {}
    for start, end in limbs:
        for bone in np.flatnonzero(vec.length(heads - heads[end]) < tolerance).tolist():
            if own.names[bone] not in taken and not {start, end}.intersection(own.chain(bone)):
                found.setdefault(bone, end)
    meshes = RestMeshes(rig) if found else None
    if meshes and len(meshes.points):
        count = min(_NEAREST_VERTICES, len(meshes.points))
        near = [np.argpartition(vec.squared_length(meshes.points - heads[bone]), count - 1)[:count] for bone in found]
        skinned = meshes.skin(np.unique(near), own.names).weights.any(axis=0)
        found = {bone: end for bone, end in found.items() if not skinned[bone]}
    return {own.names[bone]: own.names[end] for bone, end in found.items()}
