"""Retargeting: carries a motion over to another skeleton.

A `BoneMap` says which source bone each target bone follows, and `apply_bone_map` poses the target by it. For the
same rig the map is built by name, and nothing more is needed. For a different body it is built by role, and
corrections for the difference in proportions follow, and then the hands.
"""

from typing import NamedTuple

from ..body import ADULT_LEG, BodyPlan
from ..skeleton import Motion, RestPose, Skeleton
from .bone_map import apply_bone_map
from .by_name import is_same_rig, map_by_name
from .by_role import map_by_role
from .corrections import CORRECTIONS
from .fingers import map_hands, with_hands
from .rest_stance import RestStance

__all__ = ["Retargeted", "Retargeter", "is_same_rig", "retarget", "retarget_same_rig"]


def retarget_same_rig(motion: Motion, body: BodyPlan, target: RestPose) -> Motion:
    """Return the motion on a skeleton for which `is_same_rig` holds. Its bone axes, rest pose and size may differ."""
    return apply_bone_map(map_by_name(motion, body, target), motion)


class Retargeted(NamedTuple):
    motion: Motion
    plain: Motion  # the same before its palms were aligned and its fingers posed

    @staticmethod
    def unchanged(motion: Motion) -> "Retargeted":
        return Retargeted(motion, motion)


class Retargeter:
    """Carries the motions of one body over to a different one. Both must rest standing."""

    def __init__(self, source: Skeleton, source_body: BodyPlan, target: Skeleton, target_body: BodyPlan) -> None:
        self._to_adult, self._size = ADULT_LEG / source_body.leg_length, target_body.leg_length / ADULT_LEG
        self._source = RestStance(source.rest.transformed(scale=self._to_adult).skeleton, source_body)
        self._target = RestStance(target.rest.transformed(scale=1 / self._size).skeleton, target_body)
        self._bone_map = map_by_role(self._source, self._target)
        self._hand_maps = map_hands(self._source, self._target, self._bone_map)

    def __call__(self, motion: Motion) -> Retargeted:
        """Return a motion on the target, with its stride scaled to that body's legs."""
        motion = motion.transformed(scale=self._to_adult)
        result = apply_bone_map(self._bone_map, motion)
        for correct in CORRECTIONS:
            result = correct(result, motion, self._source, self._target)
        plain = result.transformed(scale=self._size)
        return Retargeted(with_hands(plain, motion, self._hand_maps), plain)


def retarget(motion: Motion, body: BodyPlan, skeleton: Skeleton, target_body: BodyPlan) -> Motion:
    """Return one motion on a different body."""
    return Retargeter(motion.skeleton, body, skeleton, target_body)(motion).motion
