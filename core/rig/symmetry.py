"""Pairs each bone with its twin on the other side of the body."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..math import vectors as vec
from ..math.vectors import Array
from .skeleton import Skeleton

# A body at heading zero faces +x, with +y to its left.
REFLECT = np.array([1.0, -1.0, 1.0])


def find_twins(skeleton: Skeleton, shape: Array, tolerance: float) -> tuple[int, ...]:
    """Pair the children of paired bones, by the size of their branches and by mirrored place.

    `shape` has each joint's usual place in a body that faces +x.
    """
    sizes = np.ones(len(shape))
    for bone in reversed(range(len(shape))):
        if skeleton.parents[bone] >= 0:
            sizes[skeleton.parents[bone]] += sizes[bone]
    # The middle of a branch tells left from right even where its first joint is on the midline.
    middles = np.zeros_like(shape)
    for bone in range(len(shape)):
        middles[skeleton.chain(bone)] += shape[bone]
    middles /= sizes[:, None]

    twins = [-1] * len(shape)
    roots = [bone for bone, parent in enumerate(skeleton.parents) if parent < 0]
    pending = [(roots, roots)]
    while pending:
        ones, others = pending.pop()
        mismatch = np.abs(skeleton.reach[ones, None] - skeleton.reach[others])
        apart = vec.length(middles[ones, None] * REFLECT - middles[others])
        cost = 4 * mismatch + apart + tolerance * np.abs(np.log(sizes[ones, None] / sizes[others]))
        for row, column in zip(*linear_sum_assignment(cost), strict=True):
            one, other = ones[row], others[column]
            if twins[one] < 0 and twins[other] < 0:
                twins[one], twins[other] = other, one
                pending.append((skeleton.children[one], skeleton.children[other]))
    return tuple(twins)
