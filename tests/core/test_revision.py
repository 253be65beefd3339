"""A revision searches again only where the query has changed."""

import numpy as np
import pytest
import starters
from starters import costs_for, finish, roots_turning

from core.matching.revision import Revision, summarize_query
from core.matching.search import find_rows
from core.math.filters import RATE
from core.math.vectors import rotate_z

TURN_RATES = np.repeat(np.random.default_rng(0).uniform(-0.6, 0.6, 15), 40)  # for 20 s
REACH = int(3.5 * RATE)  # frames from an edit that the look-ahead, the margin and two widenings can affect


@pytest.fixture(scope="module")
def plan():
    costs = costs_for(starters.database(), roots_turning(TURN_RATES))
    return finish(find_rows(costs)), summarize_query(costs)


def revised(plan, roots, allows_partial=True):
    costs = costs_for(starters.database(), roots)
    revision = Revision.of(costs, *plan, is_relabelled=False, allows_partial=allows_partial)
    return finish(revision.searched(costs)) if revision else None


def with_bend(start, stop):
    turn_rates = TURN_RATES.copy()
    turn_rates[start:stop] -= 0.9 * np.sign(turn_rates[start])
    return roots_turning(turn_rates)


@pytest.mark.parametrize("allows_partial", [True, False])
def test_moving_and_rotating_the_whole_path_keeps_the_plan(plan, allows_partial):
    roots = rotate_z(roots_turning(TURN_RATES), 2.0) + np.array([7, -3, 2.0])
    assert np.array_equal(revised(plan, roots, allows_partial), plan[0])


@pytest.mark.parametrize("start", [160, 280, 400])
def test_a_bend_changes_only_the_rows_near_it(plan, start):
    changed = np.flatnonzero(revised(plan, with_bend(start, start + 40)) != plan[0])
    assert len(changed)
    assert start - REACH <= changed[0]
    assert changed[-1] <= start + 40 + REACH


def test_the_rows_after_an_inserted_stretch_keep_their_distance_from_the_end(plan):
    rows = revised(plan, roots_turning(np.insert(TURN_RATES, 280, np.zeros(48))))
    assert len(rows) == len(plan[0]) + 48
    assert np.array_equal(rows[: 280 - REACH], plan[0][: 280 - REACH])
    assert np.array_equal(rows[280 + 48 + REACH :], plan[0][280 + REACH :])


def test_a_plan_is_dropped_if_most_has_changed_or_if_it_must_be_kept_whole(plan):
    assert revised(plan, roots_turning(-TURN_RATES)) is None
    assert revised(plan, with_bend(280, 320), allows_partial=False) is None
