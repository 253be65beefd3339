"""Fits Bézier keys to channels that can be evaluated at any frame."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .vectors import Array

_MIN_KEY_SPACING = 0.011  # frames; Blender merges keys that are within a hundredth of a frame
_MIN_SPLIT_SPAN = 2.1  # times the least spacing, so that both halves of a split span keep it
_WHOLE_FRAME_SPAN = 2  # frames; a longer span is split on a whole frame, which is easier to edit
_TEST_FRACTIONS = np.array([0.25, 0.5, 0.75])  # where in each span the error is measured

# A slope is a one-sided, second-order difference. It leaves out the key itself, which may lie just past a corner.
_SLOPE_STEP = 2e-3  # frames
_SLOPE_WEIGHTS = (-5, 8, -3)  # of the samples one, two and three steps away, over twice the step
_STENCIL = np.array([0, -1, -2, -3, 1, 2, 3])  # in steps: the key, the samples before it, and those after


@dataclass(frozen=True)
class Keys:
    frames: Array  # (keys,)
    values: Array  # (keys, channels)
    arriving: Array  # (keys, channels): the slope per frame on the left of each key
    leaving: Array  # and on the right


def min_key_spacing(frames: Array | float) -> float:
    """Return the least spacing of two keys near these frames. Frames are single precision, so it grows with them."""
    return max(_MIN_KEY_SPACING, float(np.spacing(np.float32(np.abs(frames).max()))))


def spaced(frames: Array, lesser: Array) -> Array:
    """Return sorted frames that are far enough apart for keys: `frames`, then those of `lesser` that fit between."""
    spacing = min_key_spacing(frames)
    kept: list[float] = []
    for frame in np.unique(frames).tolist():
        if not kept or frame - kept[-1] >= spacing:
            kept.append(frame)
    if len(kept) > 1:
        kept[-1] = float(frames.max())  # the last frame takes priority over one just before it
    following = np.searchsorted(kept, lesser)
    padded = np.r_[-np.inf, kept, np.inf]
    clearances = np.minimum(lesser - padded[following], padded[following + 1] - lesser)
    return np.union1d(kept, lesser[clearances >= spacing])


def fit_keys(channels: Callable[[Array], Array], frames: Array, tolerance: float, checks: Array) -> Keys:
    """Return keys on the given frames, and on as many more as it takes to follow the channels within the tolerance.

    `channels` takes sorted frames and returns (frames, channels) values. The error is the Euclidean norm across
    channels, measured within each span and at the frames in `checks`. Every call includes all of `checks`, so that
    `channels` can unwrap angles along them.
    """
    # Blender stores frames in single precision, so fit to the frames that it will really have.
    frames = np.unique(frames.astype(np.float32)).astype(float)
    while True:
        spans = np.diff(frames)
        test_frames = np.r_[(frames[:-1, None] + spans[:, None] * _TEST_FRACTIONS).ravel(), checks]
        keys, expected = _sample(channels, frames, test_frames)
        if len(frames) < 2:
            return keys
        test_spans = np.clip(np.searchsorted(frames, test_frames) - 1, 0, len(spans) - 1)
        errors = np.linalg.norm(_evaluate(keys, test_spans, test_frames) - expected, axis=1)
        can_split = spans[test_spans] > _MIN_SPLIT_SPAN * min_key_spacing(frames)
        split = np.unique(test_spans[(errors > tolerance) & can_split])
        if not len(split):
            return keys
        midpoints = frames[split] + spans[split] / 2
        midpoints = np.where(spans[split] > _WHOLE_FRAME_SPAN, np.round(midpoints), midpoints)
        frames = np.union1d(frames, midpoints.astype(np.float32))


def _sample(channels: Callable[[Array], Array], frames: Array, test_frames: Array) -> tuple[Keys, Array]:
    """Return keys at the frames and the values at the test frames, from a single call of `channels`."""
    stencils = np.clip(frames + _SLOPE_STEP * _STENCIL[:, None], frames[0], frames[-1])
    sorted_frames, order = np.unique(np.r_[stencils.ravel(), test_frames], return_inverse=True)
    samples = channels(sorted_frames)[order]
    values = samples[: stencils.size].reshape(*stencils.shape, -1)
    arriving = np.tensordot(_SLOPE_WEIGHTS, -values[1:4], 1) / (2 * _SLOPE_STEP)
    leaving = np.tensordot(_SLOPE_WEIGHTS, values[4:], 1) / (2 * _SLOPE_STEP)
    return Keys(frames, values[0], arriving, leaving), samples[stencils.size :]


def _evaluate(keys: Keys, spans: Array, frames: Array) -> Array:
    """Return the keys' cubic Hermite curve at the frames, given the index of the span that each lies in."""
    width = np.diff(keys.frames)[spans, None]
    t = (frames - keys.frames[spans])[:, None] / width
    start = keys.values[spans]
    change = keys.values[spans + 1] - start
    bend = (1 - t) * (keys.leaving[spans] * width - change) - t * (keys.arriving[spans + 1] * width - change)
    return start + t * change + t * (1 - t) * bend
