"""Resampling and smoothing of tracks that have a row for each sample."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from .quaternions import Array


def interpolated(at: Array | float, known: Array, rows: Array) -> Array:
    """Return rows on straight lines between the known ones, held beyond the ends."""
    return np.stack([np.interp(at, known, column) for column in rows.T], axis=-1)


def blurred_through_ends(rows: Array, sigma: float, truncate: float = 4.0) -> Array:
    """Blur, keeping the first and last values and slopes."""
    margin = min(len(rows) - 1, int(truncate * sigma))
    padded = np.pad(rows, [(margin, margin)] + [(0, 0)] * (rows.ndim - 1), "reflect", reflect_type="odd")
    return gaussian_filter1d(padded, sigma, axis=0, mode="nearest", truncate=truncate)[margin:-margin]
