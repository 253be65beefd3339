"""Filters and run-length helpers, against closed forms and direct solutions."""

from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.math import filters
from core.math.runs import distinct_rows, runs, without_short_runs


def test_a_blur_damps_a_sine_as_a_gaussian_does():
    sine = np.sin(2 * np.pi * np.arange(300) / filters.RATE)
    damping = np.exp(-0.5 * (2 * np.pi * 0.2) ** 2)
    assert filters.blur(sine, 0.2)[50:-50] == pytest.approx(damping * sine[50:-50], abs=1e-3)


def test_a_trend_keeps_a_line_to_its_ends_and_ignores_what_has_no_weight():
    line = 2 + 3 * np.arange(60) / filters.RATE
    outlier = np.arange(60) == 30
    assert filters.trend(line + 100 * outlier, 0.2, 1.0 - outlier) == pytest.approx(line, abs=1e-3)
    assert filters.derivative(line) == pytest.approx(3)


@given(st.integers(0, 10_000))
def test_following_solves_its_least_squares_problem(seed):
    chance = np.random.default_rng(seed)
    steps, targets = chance.normal(size=9), chance.normal(size=10)
    stiffness, pull = chance.uniform(0.1, 10, 9), chance.uniform(0.1, 10, 10)
    weights = np.sqrt(np.r_[stiffness, pull])
    rows = np.r_[np.diff(np.eye(10), axis=0), np.eye(10)] * weights[:, None]
    expected = np.linalg.lstsq(rows, np.r_[steps, targets] * weights, rcond=None)[0]
    assert filters.follow(steps, stiffness, targets, pull) == pytest.approx(expected)


@given(st.lists(st.booleans(), min_size=1, max_size=20))
def test_runs_agree_with_groupby(values):
    mask, groups = np.array(values), [list(group) for _, group in groupby(values)]
    assert [stop - start for start, stop in runs(mask)] == [len(group) for group in groups if group[0]]
    ends = (0, len(groups) - 1)
    kept = [value and (len(group) >= 3 or index in ends) for index, group in enumerate(groups) for value in group]
    assert without_short_runs(mask, 3).tolist() == kept
    rows = np.c_[mask, mask[::-1]].astype(int)
    distinct, indices = distinct_rows(rows)
    assert np.array_equal(distinct[indices], rows)
    assert len(distinct) == len(set(map(tuple, rows)))
