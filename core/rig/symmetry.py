"""Pairs each bone with its twin on the other side of the body."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..math import vectors as vec
from ..math.vectors import Array
from .skeleton import Skeleton

# Reflects in the xz plane, which divides a body at heading zero into left and right.
REFLECT = np.array([1.0, -1.0, 1.0])
_REACH_WEIGHT = 4  # the cost of a difference in two branches' lengths, where that of their positions is 1


def find_twins(
    skeleton: Skeleton, shape: Array, tolerance: float, known: Sequence[tuple[int, int]] = ()
) -> tuple[int, ...]:
    """Return each bone's twin: itself on the midline, -1 if it has none.

    The children of twins are paired by their branches' lengths, bone counts and mirrored positions. `shape` is
    (bones, 3): each joint's typical position in a body that faces +x. `tolerance` is the distance that costs as
    much as a factor of e between bone counts. `known` are pairs that are settled already, such as the limbs' joints.
    """
    bone_counts = np.ones(len(shape))
    for bone in reversed(range(len(shape))):
        if skeleton.parents[bone] >= 0:
            bone_counts[skeleton.parents[bone]] += bone_counts[bone]
    # The centroid of a branch tells left from right even where its first joint is on the midline.
    centroids = np.zeros_like(shape)
    for bone in range(len(shape)):
        centroids[skeleton.chain(bone)] += shape[bone]
    centroids /= bone_counts[:, None]

    twins = [-1] * len(shape)
    roots = [bone for bone, parent in enumerate(skeleton.parents) if parent < 0]
    pending = [(roots, roots)]
    for one, other in known:
        twins[one], twins[other] = other, one
        pending.append((skeleton.children[one], skeleton.children[other]))
    while pending:
        ones, others = ([bone for bone in bones if twins[bone] < 0] for bones in pending.pop())
        reach_difference = np.abs(skeleton.reach[ones, None] - skeleton.reach[others])
        distance = vec.length(centroids[ones, None] * REFLECT - centroids[others])
        count_ratio = np.abs(np.log(bone_counts[ones, None] / bone_counts[others]))
        cost = _REACH_WEIGHT * reach_difference + distance + tolerance * count_ratio
        for row, column in zip(*linear_sum_assignment(cost), strict=True):
            one, other = ones[row], others[column]
            if twins[one] < 0 and twins[other] < 0:
                twins[one], twins[other] = other, one
                pending.append((skeleton.children[one], skeleton.children[other]))
    return tuple(twins)
