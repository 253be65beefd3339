"""Every pose's features, laid out so that weighted squared distances to them are one matrix product."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ..math.vectors import Array, squared_length, unit

_CELL = 32  # rows
_PROBES = 48  # the fewest cells in which a query looks


def least(values: Array, count: int) -> Array:
    """Return where the least values are, in no order."""
    return values.argpartition(count)[:count] if count < len(values) else np.arange(len(values))


class PoseTable:
    """A row is: travel, its square, one, pose, its square."""

    def __init__(self, travel: Array, pose: Array, gait_penalty: Array) -> None:
        self.rows = np.c_[travel, squared_length(travel), np.ones(len(pose), np.float32), pose, squared_length(pose)]
        self._one = travel.shape[1] + 1
        self._by_travel = self.rows[:, : self._one + 1].T.copy()
        self._oddness = gait_penalty

    def queries(
        self,
        trajectory_features: Array,
        sources: Array,
        travel_weight: float,
        pose_weight: float,
        spent: Array | float = 0.0,
    ) -> Array:
        """Return vectors whose products with a row add its distances from the travels and the sources to `spent`."""
        one, queries = self._one, self.rows.take(sources, axis=0)
        own = spent + travel_weight * squared_length(trajectory_features) + pose_weight * queries[:, -1]
        queries *= -2 * pose_weight
        queries[:, : one - 1] = -2 * travel_weight * trajectory_features
        queries[:, one - 1], queries[:, one], queries[:, -1] = travel_weight, own, pose_weight
        return queries

    def travel_costs(self, travel: Array, weight: float) -> Array:
        """Return every row's distance from a travel."""
        return self.queries(travel[None], np.zeros(1, int), weight, 0)[0, : self._one + 1] @ self._by_travel

    @cached_property
    def cells(self) -> "Cells":
        return Cells(self.rows, self._one, self._oddness)


class Cells:
    """Rows sorted into small cells of like poses, so that a query need look in only the most promising."""

    def __init__(self, rows: Array, one: int, gait_penalty: Array) -> None:
        # Odd poses get cells of their own, because a cell is judged by its least bias.
        points = np.c_[rows[:, : one - 1], rows[:, one + 1 : -1], np.sqrt(3 * np.minimum(gait_penalty, 10))]
        self._members = np.array([np.resize(cell, _CELL) for cell in _halved(points, np.arange(len(rows)))], np.int32)
        self._rows = rows[self._members]
        self._slots = np.unique(self._members, return_index=True)[1]  # where each row lies; a last cell has repeats
        # A wide cell may well hold a row that is nearer than its centre, so its spread counts in its favour.
        centres = self._rows.mean(axis=1)
        for square, features in ((one - 1, slice(one - 1)), (-1, slice(one + 1, -1))):
            centres[:, square] = 1.5 * squared_length(centres[:, features]) - 0.5 * centres[:, square]
        self._centres = centres.T.copy()
        self._bias = self._biases = self._least_biases = np.zeros(0)

    def best(self, query: Array, bias: Array, barred: range) -> int:
        """Return the row with the least product plus bias; about once in 200 times, a runner-up."""
        if bias is not self._bias:
            self._bias, self._biases = bias, np.full(self._members.shape, np.inf, np.float32)
            self._biases.put(self._slots, bias)
            self._least_biases = self._biases.min(axis=1)
        scores = query.dot(self._centres)
        scores += self._least_biases
        # The best of each eight gives a threshold in half the time that ranking all would take.
        leaders, limit = np.minimum.reduce(scores[: len(scores) // 8 * 8].reshape(8, -1)), np.inf
        if len(leaders) > _PROBES:
            leaders.partition(_PROBES)
            limit = leaders[_PROBES]
        (cells,) = (scores <= limit).nonzero()
        costs = self._rows.take(cells, axis=0) @ query
        # Barring those few for a moment is quicker than finding them among the candidates.
        barred_rows, biases = slice(max(barred.start, 0), barred.stop), self._biases.ravel()
        biases[slots := self._slots[barred_rows]] = 1e30
        costs += self._biases.take(cells, axis=0)
        biases[slots] = bias[barred_rows]
        cell, place = divmod(int(costs.argmin()), _CELL)
        return int(self._members[cells[cell], place])


def _halved(points: Array, rows: Array) -> Iterator[Array]:
    """Split the rows across their widest direction, again and again, into full cells."""
    if len(rows) <= _CELL:
        yield rows
        return
    offsets = points[rows] - points[rows].mean(axis=0)
    widest = offsets[squared_length(offsets).argmax()]
    for _ in range(3):
        widest = unit(offsets @ widest @ offsets)
    half = -(-len(rows) // _CELL) // 2 * _CELL
    for part in np.split(rows[np.argpartition(offsets @ widest, half)], [half]):
        yield from _halved(points, part)
