"""Fitted keys follow their channels, as scipy evaluates the same cubic Béziers."""

import numpy as np
import pytest
from scipy.interpolate import BPoly

from core.math.key_fitting import fit_keys, min_key_spacing, spaced

NO_CHECKS = np.zeros(0)


def bezier(keys):
    third = np.diff(keys.frames)[:, None] / 3
    start, end = keys.values[:-1], keys.values[1:]
    return BPoly([start, start + third * keys.leaving[:-1], end - third * keys.arriving[1:], end], keys.frames)


def error_of_fit(seed, tolerance):
    rates, phases = np.random.default_rng(seed).uniform(0.02, 0.6, (2, 3))

    def channels(frames):
        assert (np.diff(frames) > 0).all()
        return np.sin(frames[:, None] * rates + phases)

    keys = fit_keys(channels, np.array([1.0, 60.0]), tolerance, np.arange(1.0, 60))
    dense = np.linspace(1, 60, 3000)
    return np.linalg.norm(bezier(keys)(dense) - channels(dense), axis=1).max()


@pytest.mark.parametrize("tolerance", [1e-2, 1e-3, 1e-4])
def test_keys_stay_within_the_tolerance(tolerance):
    errors = np.array([error_of_fit(seed, tolerance) for seed in range(100)])
    # The fit measures its error at a few frames of each span, so it may be slightly larger between them.
    assert np.percentile(errors, 90) < 1.02 * tolerance
    assert errors.max() < 1.25 * tolerance


def test_a_bounce_needs_only_a_key_at_each_end_of_its_parabolas():
    keys = fit_keys(lambda frames: np.abs(frames * (20 - frames))[:, None], np.array([0.0, 20, 30]), 1e-6, NO_CHECKS)
    assert keys.frames.tolist() == [0, 20, 30]
    assert (keys.arriving[1, 0], keys.leaving[1, 0]) == pytest.approx((-20, 20))


@pytest.mark.parametrize("start", [0.0, 500_000.0])
def test_a_jump_is_not_split_into_keys_that_blender_would_merge(start):
    keys = fit_keys(lambda frames: 1.0 * (frames > start + 3.3)[:, None], start + np.array([0, 8]), 1e-4, NO_CHECKS)
    assert np.diff(keys.frames).min() >= min_key_spacing(keys.frames) > 0.01
    assert (keys.frames == keys.frames.astype(np.float32)).all()


def test_spacing_keeps_the_ends_and_drops_the_lesser_frames_that_crowd():
    frames = spaced(np.array([1, 2.005, 2.008, 3.995, 4]), np.array([1.0, 2, 3, 4]))
    assert frames.tolist() == [1, 2.005, 3, 4]
