"""Every pose's features, laid out so that weighted squared distances to them are one matrix product."""

from functools import cached_property

import numpy as np

from ..math.vectors import Array, squared_length


def least(values: Array, count: int) -> Array:
    """Return where the least values are, in no order."""
    return values.argpartition(count)[:count] if count < len(values) else np.arange(len(values))


class PoseTable:
    """A row is: travel, its square, one, pose, its square."""

    def __init__(self, travel: Array, pose: Array) -> None:
        self.rows = np.c_[travel, squared_length(travel), np.ones(len(pose), np.float32), pose, squared_length(pose)]
        self._one = travel.shape[1] + 1
        self._by_travel = self.rows[:, : self._one + 1].T.copy()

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
    def _by_column(self) -> Array:
        return self.rows.T.copy()

    def best_row(self, query: Array, bias: Array, barred: range) -> int:
        """Return the row with the least product plus bias, outside a barred range."""
        costs = query @ self._by_column
        costs += bias
        costs[max(barred.start, 0) : barred.stop] = np.inf
        return int(costs.argmin())
