"""Every row's features, laid out so that weighted squared distances to all of them are one matrix product.

It uses |a - b|² = |a|² - 2 a·b + |b|². A row holds b and |b|², and a cost vector holds the weights and the terms in a:

    row:          trajectory b   |b|²   1          pose b    |b|²
    cost vector:  -2 w a         w      constant   -2 w a    w
"""

from functools import cached_property

import numpy as np

from ..math.vectors import Array, squared_length


class PoseTable:
    def __init__(self, trajectory_features: Array, pose_features: Array) -> None:
        self.rows = np.c_[
            trajectory_features,
            squared_length(trajectory_features),
            np.ones(len(pose_features), np.float32),
            pose_features,
            squared_length(pose_features),
        ]
        self._trajectory_width = trajectory_features.shape[1]
        # A scan of all rows is faster over a transposed copy.
        self._trajectory_columns = self.rows[:, : self._trajectory_width + 2].T.copy()

    @cached_property
    def _all_columns(self) -> Array:
        """Only the greedy search scans the pose features of all rows, so this copy is made on demand."""
        return self.rows.T.copy()

    def cost_vectors(
        self,
        trajectory_features: Array,
        sources: Array,
        trajectory_weight: float,
        pose_weight: float,
        base_costs: Array | float = 0.0,
    ) -> Array:
        """Return a vector for each source row, whose product with a row of the table is a cost.

        That cost is the base cost, plus the row's weighted squared distances from the trajectory features and from
        the source's pose features. There is one row of `trajectory_features` for each source, or one for all.
        """
        width = self._trajectory_width
        vectors = self.rows.take(sources, axis=0)
        constants = base_costs + trajectory_weight * squared_length(trajectory_features) + pose_weight * vectors[:, -1]
        vectors *= -2 * pose_weight
        vectors[:, :width] = -2 * trajectory_weight * trajectory_features
        vectors[:, width] = trajectory_weight
        vectors[:, width + 1] = constants
        vectors[:, -1] = pose_weight
        return vectors

    def trajectory_costs(self, trajectory_features: Array, weight: float) -> Array:
        """Return every row's weighted squared distance from one frame's trajectory features."""
        any_source = np.zeros(1, int)
        vector = self.cost_vectors(trajectory_features[None], any_source, weight, pose_weight=0)[0]
        return vector[: len(self._trajectory_columns)] @ self._trajectory_columns

    def best_row(self, cost_vector: Array, bias: Array, barred: range) -> int:
        """Return the row with the least cost plus bias, outside a barred range. Every row is scanned."""
        costs = cost_vector @ self._all_columns
        costs += bias
        costs[max(barred.start, 0) : barred.stop] = np.inf
        return int(costs.argmin())
