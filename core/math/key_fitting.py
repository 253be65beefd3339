"""Fits Bézier keys to any channels that are known as a function of time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .vectors import Array

_PROBES = np.array([0.25, 0.5, 0.75])
_NUDGE = 2e-3  # frames


@dataclass(frozen=True)
class Keys:
    """(keys, channels) values, with the slopes per frame at which each is reached and left."""

    frames: Array
    values: Array
    arriving: Array
    leaving: Array


def closest_keys(frames: Array | float) -> float:
    """Return how near two keys may lie, around these frames.

    Blender takes keys within a hundredth of a frame for one, and stores frames in single precision.
    """
    return max(0.011, float(np.spacing(np.float32(np.abs(frames).max()))))


def spaced(frames: Array, lesser: Array) -> Array:
    """Return the frames, and those of the lesser frames that crowd none of them, in order."""
    kept: list[float] = []
    closest = closest_keys(frames)
    for frame in np.unique(frames).tolist():
        if not kept or frame - kept[-1] >= closest:
            kept.append(frame)
    if len(kept) > 1:
        kept[-1] = float(frames.max())  # the end counts before a corner just short of it
    after = np.searchsorted(kept, lesser)
    fenced = np.r_[-np.inf, kept, np.inf]
    return np.union1d(kept, lesser[np.minimum(lesser - fenced[after], fenced[after + 1] - lesser) >= closest])


def fit_keys(channels: Callable[[Array], Array], frames: Array, tolerance: float, checks: Array) -> Keys:
    """Start from the given frames, and split every span that strays by more than the tolerance.

    `channels` is always asked for its frames in order, `checks` among them, so that it can unwrap angles.
    """
    # Blender stores frames in single precision; fit to the frames that it will really have.
    frames = np.unique(frames.astype(np.float32)).astype(float)
    while True:
        spans = np.diff(frames)
        probes = np.r_[(frames[:-1, None] + spans[:, None] * _PROBES).ravel(), checks]
        around = frames + _NUDGE * np.array([[0], [-1], [-2], [-3], [1], [2], [3]])
        asked, back = np.unique(np.r_[np.clip(around.ravel(), frames[0], frames[-1]), probes], return_inverse=True)
        answers = channels(asked)[back]
        values = answers[: around.size].reshape(7, len(frames), -1)
        # Each slope comes from one side only, and not from the key itself, which may be just past a corner.
        arriving, leaving = (np.tensordot([-5, 8, -3], side, 1) / (2 * _NUDGE) for side in (-values[1:4], values[4:]))
        keys = Keys(frames, values[0], arriving, leaving)
        if len(frames) < 2:
            return keys
        span = np.clip(np.searchsorted(frames, probes) - 1, 0, len(spans) - 1)
        errors = np.linalg.norm(_between(keys, span, probes) - answers[around.size :], axis=1)
        split = np.unique(span[(errors > tolerance) & (spans[span] > 2.1 * closest_keys(frames))])
        if not len(split):
            return keys
        middles = frames[split] + spans[split] / 2
        # Whole frames are the easier to edit.
        middles = np.where(spans[split] > 2, np.round(middles), middles)
        frames = np.union1d(frames, middles.astype(np.float32))


def _between(keys: Keys, span: Array, frames: Array) -> Array:
    width = np.diff(keys.frames)[span, None]
    t = (frames - keys.frames[span])[:, None] / width
    start, end = keys.values[span], keys.values[span + 1]
    bend = (1 - t) * (keys.leaving[span] * width - (end - start)) - t * (
        keys.arriving[span + 1] * width - (end - start)
    )
    return start + t * (end - start) + t * (1 - t) * bend
