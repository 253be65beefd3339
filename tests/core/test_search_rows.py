"""The search, on queries whose answer is known."""

import numpy as np
import pytest
import starters
from starters import costs_for, finish, wandering

from core.matching.database import build
from core.matching.search import find_rows, replan_stretch
from core.math.filters import RATE

METHODS = pytest.mark.parametrize("method", [{}, {"quick": True}, {"warps": False}, {"reactive": True}], ids=str)


def total_cost(costs, rows):
    """Return a plan's cost by the definition, without the pose table."""
    database, total = costs.database, 0.0
    for frame in range(0, len(rows), costs.step):
        row, source = rows[frame], rows[frame - 1] + 1
        errors = database.trajectory_features[row] - costs.query_features.values[frame]
        total += costs.trajectory_weight[frame] * (errors**2).sum() + costs.bias(frame).continuing[row]
        if frame and row != source:
            jump = database.pose_features[row] - database.pose_features[source]
            total += costs.pose_weight * (jump**2).sum() + costs.transition_penalty
    return total


@METHODS
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_clips_own_root_motion_plays_that_clip_without_a_transition(method, mirrored):
    database = starters.database()
    own = starters.rows_of_clip(database, "Walk Corner", mirrored)[:97]
    roots = database.segments[database.segment[own[0]]].root
    rows = finish(find_rows(costs_for(database, roots, **method), stop=len(own) - 1))
    assert rows.tolist() == own.tolist()


@pytest.mark.parametrize("seed", range(5))
def test_the_beams_plan_costs_no_more_than_the_greedy_one(seed):
    planned, reactive = (costs_for(starters.database(), wandering(seed), reactive=each) for each in (False, True))
    assert total_cost(planned, finish(find_rows(planned))) <= total_cost(planned, finish(find_rows(reactive)))


@METHODS
def test_excluded_ranges_never_play_and_protected_ones_are_never_entered(method):
    clips = [starters.clip(name, loop=False, excluded=((1.0, 2.0),), no_entry=((3.0, 3.5),)) for name in starters.NAMES]
    database = build(clips, body=starters.database().body)
    for seed in range(3):
        rows = finish(find_rows(costs_for(database, wandering(seed), **method)))
        seconds = database.frame[rows] / RATE
        entered = seconds[np.diff(rows, prepend=-2) != 1]
        assert not ((seconds >= 1.0) & (seconds <= 2.0)).any()
        assert not ((entered >= 3.0) & (entered <= 3.5)).any()


@METHODS
def test_a_pinned_last_row_plays_however_badly_it_fits(method):
    database = starters.database()
    costs = costs_for(database, wandering(0), **method)
    for name in ("Idle", "Walk Arc"):
        pinned = int(starters.rows_of_clip(database, name)[50])
        rows = finish(find_rows(costs, 20, 100, last_row=pinned))
        assert len(rows) == 81
        assert rows[-1] == pinned


@METHODS
def test_a_first_row_that_fits_continues(method):
    database = starters.database()
    first = int(starters.rows_of_clip(database, "Walk")[37])
    costs = costs_for(database, starters.roots_turning(np.zeros(60)), **method)
    assert finish(find_rows(costs, 20, 60, first_row=first))[0] == first


@pytest.mark.parametrize("seed", range(3))
def test_replanning_a_stretch_keeps_the_rows_on_both_sides(seed):
    database = starters.database()
    rows = finish(find_rows(costs_for(database, wandering(seed))))
    replanned = finish(replan_stretch(costs_for(database, wandering(seed + 10)), rows, 32, 128, tries=1))
    assert np.array_equal(replanned[:32], rows[:32])
    assert np.array_equal(replanned[128:], rows[128:])
    assert not np.array_equal(replanned, rows)
