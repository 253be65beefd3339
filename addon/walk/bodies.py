"""Finds the body in an armature, and the skeleton that the core animates for it."""

import bpy

from ...core.errors import Refusal
from ...core.math import vectors as vec
from ...core.rig.anatomy import find_body, stands
from ...core.rig.body import BodyPlan
from ...core.rig.roles import ROLES
from ...core.rig.skeleton import RestPose
from . import rigs


def mapping(rig: bpy.types.Object) -> dict[str, str]:
    """Return the bones that the artist has chosen, by role."""
    bones = rig.arcstride_character.bones
    return {role: name for role in ROLES if (name := getattr(bones, role))}


def body_of(rig: bpy.types.Object) -> BodyPlan:
    """Return the body plan found from the rest pose alone, which is the one used for retargeting."""
    try:
        skeleton = placed_rest_pose(rig).skeleton
        body = find_body(skeleton.rest, mapping(rig))
        if not stands(skeleton, body):
            raise Refusal("its rest pose does not stand upright")
    except Refusal as cause:
        raise Refusal(f"clips cannot be retargeted to or from '{rig.name}': {cause}") from cause
    return body


def rest_pose(rig: bpy.types.Object) -> RestPose:
    """Return the rest pose in armature space. Its bones' order and parents need not be the armature's own."""
    return rigs.read_rest_pose(rig)


def placed_rest_pose(rig: bpy.types.Object) -> RestPose:
    """Return the rest pose in character space."""
    figure = rest_pose(rig)
    tilt, _, scale = rigs.stance(rig)
    return RestPose(figure.skeleton.rest.transformed(vec.unit(tilt), scale).skeleton, figure.joint_axes)
