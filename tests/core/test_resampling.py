"""Resampling and smoothing keep what they should."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.math import resampling


@given(st.integers(0, 10_000), st.integers(4, 40))
def test_a_cubic_is_resampled_exactly_from_uneven_times(seed, count):
    chance = np.random.default_rng(seed)
    cubic, known = np.polynomial.Polynomial(chance.normal(size=4)), np.cumsum(chance.uniform(0.02, 0.08, count))
    at = np.linspace(known[0], known[-1], 50)
    assert resampling.cubic_resampling(at, known) @ cubic(known) == pytest.approx(cubic(at), abs=1e-9)


@given(st.integers(0, 10_000), st.integers(20, 60))
def test_a_blur_keeps_the_ends_and_any_straight_line(seed, count):
    rough = np.random.default_rng(seed).normal(size=count)
    rows = np.c_[rough, np.arange(count)]
    blurred = resampling.blurred_through_ends(rows, 3)
    assert blurred[[0, -1]] == pytest.approx(rows[[0, -1]])
    assert blurred[:, 1] == pytest.approx(rows[:, 1])
    assert np.abs(np.diff(blurred[:, 0], 2)).max() < 0.2 * np.abs(np.diff(rough, 2)).max()
