"""Run-length helpers for masks and rows that change seldom from frame to frame."""

import numpy as np

from .vectors import Array


def runs(mask: Array) -> Array:
    """Return (start, stop) for each unbroken run of true values."""
    return np.flatnonzero(np.diff(np.r_[False, mask, False])).reshape(-1, 2)


def without_short_runs(mask: Array, frames: int) -> Array:
    """Return the mask with runs shorter than `frames` cleared, except those that touch either end."""
    result = mask.copy()
    for start, stop in runs(mask).tolist():
        if stop - start < frames and start > 0 and stop < len(mask):
            result[start:stop] = False
    return result


def debounced(mask: Array, shortest_gap: int, shortest_run: int) -> Array:
    """Return the mask with its short gaps filled, and then its short runs cleared."""
    return without_short_runs(~without_short_runs(~mask, shortest_gap), shortest_run)


def distinct_rows(rows: Array) -> tuple[Array, Array]:
    """Return the distinct rows, and each row's index among them."""
    # Most rows repeat the one before, so only the changes are sorted.
    changes = np.r_[True, np.diff(rows, axis=0).any(axis=1)]
    distinct, which = np.unique(rows[changes], axis=0, return_inverse=True)
    return distinct, which.ravel()[np.cumsum(changes) - 1]
