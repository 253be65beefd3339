"""Builds the bone map between two different bodies, from their body plans.

Limbs are aligned by where they point and which way they bend, so an A pose, a T pose and any bone roll all serve.
"""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from ...math import quaternions as quat
from ...math.filters import accumulate
from ...math.vectors import Array
from ..body import Arm, Leg
from .bone_map import BoneMap, Link, Source, aligned_source
from .rest_stance import RestStance

_Limb = TypeVar("_Limb", Arm, Leg)


def matched_limbs(sources: Sequence[_Limb], targets: Sequence[_Limb]) -> list[tuple[_Limb, _Limb]]:
    """Return (source, target) for each target limb, in order along each side. Too few sources are used again."""
    matches = []
    for index, limb in enumerate(targets):
        if candidates := [source for source in sources if source.side == limb.side]:
            rank = sum(earlier.side == limb.side for earlier in targets[:index])
            matches.append((candidates[rank % len(candidates)], limb))
    return matches


def map_by_role(source: RestStance, target: RestStance) -> BoneMap:
    """Return the map in which each bone of the target's trunk and limbs rotates as its counterpart does."""
    links: dict[int, Link] = {}

    def aligned(
        source_bone: int, bone: int, source_axes: Array = quat.IDENTITY, target_axes: Array = quat.IDENTITY
    ) -> Source:
        """The axes are those of the body part, as it lies in each rest pose."""
        return aligned_source(source_bone, source.in_bone(source_bone, source_axes), target.in_bone(bone, target_axes))

    def link(source_bone: int | None, bone: int | None, *axes: Array) -> None:
        if source_bone is not None and bone is not None:
            links[bone] = Link(aligned(source_bone, bone, *axes))

    def link_chain(source_chain: list[int], chain: list[int]) -> None:
        """Each bone blends the two source bones that are as far along their chain as it is along its own."""
        indices = np.interp(_shares(target, chain), _shares(source, source_chain), np.arange(len(source_chain)))
        for bone, index in zip(chain[1:], indices[1:], strict=True):
            below, above = source_chain[int(index)], source_chain[int(np.ceil(index))]
            links[bone] = Link(aligned(below, bone), second=aligned(above, bone), blend=index % 1)

    source_body, body = source.body, target.body
    link(source_body.hips, body.hips)
    link_chain(source.chain_between(source_body.hips, source_body.chest), target.chain_between(body.hips, body.chest))
    link_chain(source.chain_between(source_body.chest, source_body.head), target.chain_between(body.chest, body.head))
    for source_arm, arm in matched_limbs(source_body.arms, body.arms):
        upper_axes = source.limb_axes(source_arm.upper, source_arm.elbow), target.limb_axes(arm.upper, arm.elbow)
        forearm_axes = source.forearm_axes(source_arm), target.forearm_axes(arm)
        link(source_arm.collar, arm.collar)
        link(source_arm.upper, arm.upper, *upper_axes)
        link(source_arm.elbow, arm.elbow, *forearm_axes)
        link(source_arm.hand, arm.hand, *forearm_axes)
    for source_leg, leg in matched_limbs(source_body.legs, body.legs):
        thigh_axes = source.limb_axes(source_leg.thigh, source_leg.knee), target.limb_axes(leg.thigh, leg.knee)
        shin_axes = source.limb_axes(source_leg.knee, source_leg.ankle), target.limb_axes(leg.knee, leg.ankle)
        sole_axes = source.sole_axes(source_leg), target.sole_axes(leg)
        link(source_leg.thigh, leg.thigh, *thigh_axes)
        link(source_leg.knee, leg.knee, *shin_axes)
        link(source_leg.ankle, leg.ankle, *sole_axes)
        link(source_leg.end, leg.toe, *sole_axes)
    return BoneMap(target.skeleton, links)


def _shares(stance: RestStance, chain: list[int]) -> Array:
    """Return how far along a chain each of its bones begins, from 0 to 1."""
    along = accumulate(stance.bone_lengths(chain) + 1e-9)
    return along / max(along[-1], 1e-9)
