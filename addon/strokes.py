"""Prepares arrays of points for drawing in the viewport."""

import numpy as np

from ..core.math.vectors import Array


def pairs(strips: Array) -> Array:
    """Return polylines as the two ends of each of their segments."""
    ends = np.stack([strips[..., :-1, :], strips[..., 1:, :]], axis=-2)
    return ends.reshape(-1, strips.shape[-1]).astype(np.float32)


def packed(values: Array) -> Array:
    """Return C-contiguous float32 values, because the GPU module ignores an array's strides."""
    return np.ascontiguousarray(values, np.float32)
