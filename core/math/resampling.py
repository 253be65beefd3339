"""Resampling and smoothing of tracks that have a row for each sample."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.sparse import csr_array

from .vectors import Array


def interpolated(at: Array | float, known: Array, rows: Array) -> Array:
    """Return `rows`, which are given at the times `known`, linearly interpolated and held beyond the ends."""
    return np.stack([np.interp(at, known, column) for column in rows.T], axis=-1)


def cubic_resampling(at: Array, known: Array) -> csr_array:
    """Return the matrix that takes rows at the known times to others, by a cubic through the nearest four."""
    near = np.clip(np.searchsorted(known, at) - 2, 0, len(known) - 4)[:, None] + np.arange(4)
    times, weights = known[near], np.ones(near.shape)
    for others in (np.roll(times, shift, axis=1) for shift in (1, 2, 3)):
        weights *= (at[:, None] - others) / (times - others)
    return csr_array((weights.ravel(), near.ravel(), 4 * np.arange(len(at) + 1)), (len(at), len(known)))


def blurred_through_ends(rows: Array, sigma: float, truncate: float = 4.0) -> Array:
    """Return a Gaussian blur of `sigma` rows that keeps the first and last values and slopes."""
    margin = min(len(rows) - 1, int(truncate * sigma))
    padded = np.pad(rows, [(margin, margin)] + [(0, 0)] * (rows.ndim - 1), "reflect", reflect_type="odd")
    return gaussian_filter1d(padded, sigma, axis=0, mode="nearest", truncate=truncate)[margin:-margin]
