"""Retargeting: carries a motion over to another skeleton.

A `BoneMap` says which source bone each target bone follows, and `apply_bone_map` poses the target by it. For the
same rig the map is built by name, and nothing more is needed. For a different body it is built by role, and
corrections for the difference in proportions follow.
"""

from ..body import ADULT_LEG, BodyPlan
from ..skeleton import Motion, RestPose, Skeleton
from .bone_map import apply_bone_map
from .by_name import is_same_rig, map_by_name
from .by_role import map_by_role
from .corrections import CORRECTIONS
from .rest_stance import RestStance

__all__ = ["is_same_rig", "retarget", "retarget_same_rig"]


def retarget_same_rig(motion: Motion, body: BodyPlan, target: RestPose) -> Motion:
    """Return the motion on a skeleton for which `is_same_rig` holds. Its bone axes, rest pose and size may differ."""
    return apply_bone_map(map_by_name(motion, body, target), motion)


def retarget(motion: Motion, body: BodyPlan, skeleton: Skeleton, target_body: BodyPlan) -> Motion:
    """Return the motion on a different body, with its stride scaled to that body's legs. Both must rest standing."""
    size = target_body.leg_length / ADULT_LEG
    motion = motion.transformed(scale=ADULT_LEG / body.leg_length)
    source = RestStance(motion.skeleton, body)
    target = RestStance(skeleton.rest.transformed(scale=1 / size).skeleton, target_body)
    result = apply_bone_map(map_by_role(source, target), motion)
    for correct in CORRECTIONS:
        result = correct(result, motion, source, target)
    return result.transformed(scale=size)
