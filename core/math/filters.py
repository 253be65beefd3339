"""Filters for values sampled once a frame, with time on the first axis."""

import numpy as np
from scipy.linalg import solveh_banded
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from .vectors import Array

# Clips are searched and blended at this many frames a second, whatever the scene's rate.
RATE = 30.0
_PEAK_HOLD = 10 / 7  # blur widths for which a peak is held on either side, so that the blur keeps its height
_SLOPE_DAMPING = 0.02  # of `trend`'s width; the slope goes to zero where the weight is concentrated within this


def blur(values: Array, seconds: float) -> Array:
    """Return a Gaussian blur whose standard deviation is `seconds`."""
    return gaussian_filter1d(np.asarray(values, float), seconds * RATE, axis=0, mode="nearest")


def smooth_envelope(values: Array, sigma: float) -> Array:
    """Return a smooth track that keeps nearly the whole height of each peak. `sigma` is in frames."""
    # A hold of a fraction of a frame is a blend of two whole ones, so that every frame rate gives the same track.
    whole, fraction = divmod(round(_PEAK_HOLD * sigma, 6), 1)
    shorter, longer = (maximum_filter1d(values, 2 * int(hold) + 1, axis=0) for hold in (whole, whole + 1))
    return gaussian_filter1d(shorter + fraction * (longer - shorter), sigma, axis=0, mode="nearest")


def trend(values: Array, seconds: float, weights: Array | None = None) -> Array:
    """Return a Gaussian-weighted local linear regression. Unlike `blur`, it keeps the slope at the ends."""
    time = (np.arange(len(values)) / RATE).reshape(-1, *[1] * (values.ndim - 1))
    weights = np.ones_like(time) if weights is None else weights.reshape(time.shape)

    def local_sum(of: Array) -> Array:
        return gaussian_filter1d(of, seconds * RATE, axis=0, mode="constant")

    total_weight = local_sum(weights)

    def mean(of: Array) -> Array:
        return local_sum(of * weights) / total_weight

    centre, level = mean(time), mean(values)
    covariance = mean(time * values) - centre * level
    variance = mean(time**2) - centre**2
    slope = covariance / (variance + (_SLOPE_DAMPING * seconds) ** 2)
    return level + slope * (time - centre)


def derivative(values: Array) -> Array:
    """Return the rate of change per second, by central differences."""
    return np.gradient(values, axis=0) * RATE


def accumulate(steps: Array) -> Array:
    """Return running totals that start at zero, one more than there are steps."""
    return np.concatenate([np.zeros((1, *steps.shape[1:])), np.cumsum(steps, axis=0)])


def follow(steps: Array, stiffness: Array, targets: Array, pull: Array) -> Array:
    """Return the least-squares track that takes the given steps and stays near the targets.

    `stiffness` weighs each step and `pull` each target, so the error goes where steps are soft.
    """
    free = accumulate(steps)
    bands = np.stack([np.r_[0, -stiffness], pull + np.r_[0, stiffness] + np.r_[stiffness, 0]])
    return free + solveh_banded(bands, ((targets - free).T * pull).T)


def smoothstep(values: Array) -> Array:
    clipped = np.clip(values, 0, 1)
    return clipped**2 * (3 - 2 * clipped)
