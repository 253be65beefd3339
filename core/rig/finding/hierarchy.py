"""Gives a body the hierarchy that the rest of the core expects, whatever its rig's own.

The hips carry the legs and the spine, the chest carries the arms and the head, and each joint of a limb hangs from
the one before it. Twist and half bones become side branches. A rig that is like this already is left as it is.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from ...math import quaternions as quat
from ...math import vectors as vec
from ...math.vectors import Array
from ..reparenting import reparented
from ..skeleton import Skeleton
from ..skin import LEAST_WEIGHT
from .bones import descendants, lineage
from .evidence import Evidence
from .parts import Parts

_IN_BODY = 0.12  # of the body's height; with no skin to tell, a loose bone this near to the body is part of it
_STAND_IN_LENGTH = 0.25  # of its parent's


def anatomical_parents(evidence: Evidence, parts: Parts) -> list[int]:
    parents = list(evidence.skeleton.parents)
    limbs = [[bone for bone in limb if bone is not None] for limb in (*parts.legs, *parts.arms)]
    fixed = {parts.hips, parts.chest, parts.head, *(bone for limb in limbs for bone in limb)}

    def hang(bone: int, parent: int) -> None:
        if bone in lineage(parents, parent):  # the rig has it the other way round
            parents[next(link for link in lineage(parents, parent) if parents[link] == bone)] = parents[bone]
        parents[bone] = parent

    def hang_branch(bone: int, parent: int, siblings: list[int]) -> None:
        """Have a bone hang from another, together with the bones above it that are its alone."""
        chain = lineage(parents, bone)
        shared = {link for other in (parent, *siblings) for link in lineage(parents, other)} | fixed
        own = next((index for index, link in enumerate(chain[1:]) if link in shared), len(chain) - 1)
        while own and not _is_beside(evidence, chain[own], bone, parent):
            own -= 1
        if parents[chain[own]] != parent:
            hang(chain[own], parent)

    # Grafts within the trunk, as in a rig whose bones have no parents at all.
    for bone in evidence.chain(parts.head) + evidence.chain(parts.chest):
        if evidence.is_grafted[bone] and evidence.below[parts.hips, evidence.parents[bone]]:
            hang(bone, int(evidence.parents[bone]))
    for lower, upper in ((parts.hips, parts.chest), (parts.chest, parts.head)):
        if lower not in lineage(parents, upper):
            hang_branch(upper, lower, [])
    for pair, base in ((limbs[:2], parts.hips), (limbs[2:], parts.chest)):
        for limb, other in zip(pair, pair[::-1], strict=True):
            hang_branch(limb[0], base, [other[0]])
            for upper, lower in pairwise(limb):
                hang(lower, upper)
    # Without a skin, loose bones are taken for helpers, unless the rig leaves its limbs loose too.
    if evidence.has_skin or not descendants(evidence.skeleton.parents)[parts.hips, list(fixed)].all():
        _gather_loose_bones(evidence, parents, parts.hips)
    return parents


def _is_beside(evidence: Evidence, link: int, bone: int, parent: int) -> bool:
    """Return whether a link lies about where a bone and its new parent do, unlike a root on the floor."""
    span = evidence.distance(bone, parent) + _IN_BODY * evidence.stature
    return max(evidence.distance(link, bone), evidence.distance(link, parent)) < span


def _gather_loose_bones(evidence: Evidence, parents: list[int], hips: int) -> None:
    """Hang whatever else belongs to the body from its nearest bone, so that no part of the skin stays behind."""
    places, below = evidence.positions[0], descendants(parents)
    is_loose = ~below[hips] & ~below[:, hips]
    if evidence.skin and evidence.has_skin:
        # A holder with no skin of its own, such as an IK target with a foot on it, stays where the rig has it.
        belongs = (evidence.skin.weights > LEAST_WEIGHT).any(axis=0)
    else:
        belongs = ~(below & evidence.named["control"]).any(axis=1)
    tops = [bone for bone in np.flatnonzero(is_loose & belongs) if (below[:, bone] & is_loose & belongs).sum() == 1]
    body = np.flatnonzero(below[hips] & (evidence.fleshy | (np.arange(len(parents)) == hips)))
    # Each bone of the body is the lines to its children, or its own length if it has none.
    links = body[body != hips]
    leaves = body[~np.isin(body, np.array(parents)[links])]
    owners = np.r_[np.array(parents)[links], leaves]
    tails = places[leaves] + quat.rotate(evidence.rotations[0, leaves], evidence.ends[leaves])
    steps = np.r_[places[links], tails] - places[owners]
    for bone in tops:
        points = evidence.points_of([bone]) if evidence.has_skin else np.zeros((0, 3))
        end = places[bone] + quat.rotate(evidence.rotations[0, bone], evidence.skeleton.tips[bone])
        # Its head may be at a joint, so its middle decides between the two bones that meet there.
        middle = points.mean(axis=0) if len(points) else (places[bone] + end) / 2
        distances = [vec.nearest_on_segments(places[owners] - point, steps)[1] for point in (places[bone], middle)]
        nearest = (2 * distances[0] + distances[1]).argmin()
        if evidence.has_skin or distances[0][nearest] < _IN_BODY * evidence.stature:
            parents[bone] = int(owners[nearest])


def rehung(skeleton: Skeleton, parents: list[int]) -> Skeleton:
    """Return a skeleton with other parents, and its bones where they were. Their order is kept as far as it can be."""
    if tuple(parents) == skeleton.parents:
        return skeleton
    order = list(dict.fromkeys(link for bone in range(len(parents)) for link in lineage(parents, bone)[::-1]))
    indices = {-1: -1} | {bone: index for index, bone in enumerate(order)}
    ordered = Skeleton(
        tuple(skeleton.names[bone] for bone in order),
        tuple(indices[parents[bone]] for bone in order),
        skeleton.offsets[order],
        skeleton.rotations[order],
        skeleton.tips[order],
    )
    rest = reparented(skeleton.rest, ordered)
    return replace(ordered, offsets=np.concatenate(rest.offsets), rotations=np.concatenate(rest.rotations))


def with_stand_in(skeleton: Skeleton, parent: int, offset: Array) -> Skeleton:
    """Return a skeleton with a last bone that its rig lacks, such as a hand for an arm that ends at the forearm."""
    name = f"{skeleton.names[parent]} end"
    while name in skeleton.names:
        name += "_"
    return Skeleton(
        (*skeleton.names, name),
        (*skeleton.parents, parent),
        np.vstack([skeleton.offsets, offset]),
        np.vstack([skeleton.rotations, quat.IDENTITY]),
        np.vstack([skeleton.tips, offset * _STAND_IN_LENGTH]),
    )
