"""Chooses which database row plays on each frame, by a beam search over the whole route."""

import numpy as np

from ..quaternions import Array
from .database import Database
from .features import LOOK_AHEAD, travel_features
from .route import Route
from .signals import RATE

_STEP = 4  # frames between chances to cut
_BEAM = 96
_SHORTLIST = 1200  # rows that suit the route best, among which cuts are sought
_CUT_PRICE = 6.0
_POSE_WEIGHT = 2.0
_ODDNESS_WEIGHT = 3.0
_NEIGHBOURS = int(0.2 * RATE)


def plan(database: Database, route: Route) -> Array:
    last = len(route.roots) - 1
    frames = np.arange(0, last + 1, _STEP)
    wanted = travel_features(route.roots[frames], route.roots[np.minimum(frames[:, None] + LOOK_AHEAD, last)])
    # Faster gaits differ more in everything, so errors of travel count for less.
    weight = 1 / (1 + (route.gait / 2.5) ** 2)
    playable = database.remaining >= _STEP
    base = weight * _squares(database.travel) + np.where(playable, _ODDNESS_WEIGHT * database.oddness, np.inf)
    count = min(_SHORTLIST, int(playable.sum()))

    rows, costs = np.zeros(0, int), np.zeros(0)
    history = []
    for query in (-2 * weight * wanted).astype(np.float32):
        fit = database.travel @ query + base
        options = np.argpartition(fit, count - 1)[:count]
        sources, entries = np.zeros(count, int), np.zeros(count)
        if len(rows):
            ours, theirs = database.pose[rows], database.pose[options]
            cuts = costs[:, None] + _POSE_WEIGHT * (_squares(ours)[:, None] - 2 * ours @ theirs.T + _squares(theirs))
            cuts[np.abs(rows[:, None] - options) <= _NEIGHBOURS] = np.inf
            sources, entries = cuts.argmin(axis=0), cuts.min(axis=0)
        # Rows that play on have yet to pay for their next cut, so they are ranked before the price.
        parents, rank = np.r_[np.arange(len(rows)), sources], np.r_[costs + fit[rows], entries + fit[options]]
        costs = rank + _CUT_PRICE * (np.arange(len(rank)) >= len(rows))
        rows = np.r_[rows, options]
        keep = _survivors(rows, costs, rank)
        history.append((rows[keep], parents[keep]))
        rows, costs = rows[keep] + _STEP, costs[keep] - costs[keep].min()

    choice, chosen = int(np.argmin(costs)), []
    for rows, parents in reversed(history):
        chosen.append(rows[choice])
        choice = parents[choice]
    return (np.array(chosen[::-1])[:, None] + np.arange(_STEP)).ravel()[: last + 1]


def _survivors(rows: Array, costs: Array, rank: Array) -> Array:
    """Return the best candidates by rank, with only the cheapest way into each pair of rows."""
    order = np.argsort(rank)[: 4 * _BEAM]
    order = order[np.isfinite(costs[order])]
    order = order[np.argsort(costs[order])]
    order = order[np.unique(rows[order] // 2, return_index=True)[1]]
    return order[np.argsort(rank[order])[:_BEAM]]


def _squares(rows: Array) -> Array:
    return np.einsum("ij,ij->i", rows, rows)
