"""Chains of bones that hang nearly to the ground, such as long hair, a cape or a tail. Lengths are at adult size."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from ..math import quaternions as quat
from ..math.vectors import Array
from .body import BodyPlan
from .skeleton import Skeleton

_NEAR_THE_GROUND = 0.25  # m over the balls of the feet, at rest
_TRAILING_SLANT = 0.6  # m out for each metre down
_OUTWARD = np.array(list(product((-1, 0, 1), (-1, 0, 1), (-2, 0))))  # a bone keeps its farthest point each way


@dataclass(frozen=True, eq=False)
class Strand:
    bones: list[int]  # from the top down
    points: list[Array]  # a few of the vertices that each carries, in its own axes
    trails: bool  # whether it reaches out as a tail does, rather than hanging


def low_chains(skeleton: Skeleton, body: BodyPlan) -> list[list[int]]:
    """Return the unbranched chains on the trunk or the head whose last bone starts below the middle of the thighs."""
    heights = skeleton.rest.positions()[0, :, 2]
    limbs = {*(leg.thigh for leg in body.legs), *(arm.upper for arm in body.arms)}
    of_body = {link for bone in body.bones for link in skeleton.chain(bone)}
    chains = []
    for bone in np.flatnonzero(heights < heights[[body.legs[0].thigh, body.legs[0].knee]].mean()).tolist():
        above = skeleton.chain(bone)
        if not skeleton.children[bone] and body.hips in above and limbs.isdisjoint(above):
            fixed = [link for link in above if link in of_body or len(skeleton.children[link]) > 1]
            chains.append(above[above.index(fixed[-1]) + 1 :])
    return [chain for chain in chains if chain]


def strand_of(skeleton: Skeleton, body: BodyPlan, chain: list[int], points: list[Array]) -> Strand | None:
    """Return a chain as a strand, if the points that its bones carry, in their own axes, come near the ground."""
    rest, kept, lowest = skeleton.rest, [], np.inf
    for bone, own in zip(chain, points, strict=True):
        position, rotation = rest.world(bone)
        placed = position + quat.rotate(rotation, own)
        lowest = min(lowest, placed[:, 2].min(initial=np.inf))
        kept.append(own[np.unique((placed @ _OUTWARD.T).argmax(axis=0))] if len(own) else np.zeros((1, 3)))
    if lowest - body.legs[0].ball_positions(rest)[0, 2] > _NEAR_THE_GROUND:
        return None
    count = max(index for index, own in enumerate(points, 1) if len(own))  # any after that only mark the end
    span = rest.world(chain[count - 1])[0][0] - rest.world(chain[0])[0][0]
    return Strand(chain[:count], kept[:count], bool(np.hypot(*span[:2]) > _TRAILING_SLANT * abs(span[2])))
