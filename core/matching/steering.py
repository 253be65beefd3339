"""Steering: integrates each candidate's root motion, so that the search can keep it on the query's trajectory.

Positions and offsets in the plane are complex numbers.
"""

from typing import NamedTuple

import numpy as np

from ..math.filters import RATE
from ..math.vectors import Array, to_complex
from .costs import Costs
from .styles import PLAIN_GAIT

# As in a game, a simulated root is clamped to stay near the query's.
_MOST_DISTANCE = 2.0  # m along each axis
_MOST_HEADING_ERROR = 1.0  # rad
_MOST_DRIFT = 6  # in drift tolerances; any further to the side costs no more
_NEAREST_WINDOW = 24  # frames of the query, either side, among which the nearest root is found
_TIE_BREAK = 1e-6  # m² per frame²; it picks the present frame where the query stands still

# What the clips need in order to follow a path without the warp.
_SPEED_RATIO = 1.4  # rows within this ratio of the query's speeds count
_LEAST_TURN_RATE = 0.3  # rad/s
_LEAST_TURNING_FRAMES = 12.0 * RATE  # mirror images included


class Gains(NamedTuple):
    """How much of a candidate's drift is fed back into the trajectory features that it is matched against."""

    along: float  # for being early or late
    across: float  # for being to one side


class SimulatedRoots(NamedTuple):
    """The root of each candidate, had its clips played without a warp."""

    positions: Array
    headings: Array
    drift: Array  # from the query's root: the real part is ahead, and the imaginary part is to the left
    heading_errors: Array


def clips_can_steer(costs: Costs) -> bool:
    """Return whether the user's clips turn enough, at the query's speeds, to follow a path by themselves."""
    database, speeds = costs.database.own, costs.query.clip_speed
    at_speed = (database.speeds > speeds.min() / _SPEED_RATIO) & (database.speeds < speeds.max() * _SPEED_RATIO)
    turning = np.abs(database.root_motion[:, 2]) * RATE > _LEAST_TURN_RATE
    return np.count_nonzero(at_speed & turning & (database.gait_penalty < PLAIN_GAIT)) > _LEAST_TURNING_FRAMES


class Steering:
    def __init__(self, costs: Costs, drift_tolerance: float) -> None:
        self._costs = costs
        self._drift_tolerance = drift_tolerance
        self._positions = to_complex(costs.query.roots)
        self._headings = costs.query.roots[:, 2]
        self._to_root_axes = np.exp(-1j * self._headings)

    def on_trajectory(self, frame: int) -> SimulatedRoots:
        """Return one root, exactly on the query's."""
        return SimulatedRoots(self._positions[[frame]], self._headings[[frame]], np.zeros(1, complex), np.zeros(1))

    def corrected_features(self, frame: int, roots: SimulatedRoots, gains: Gains) -> Array:
        """Return, for each root, the trajectory features that would lead it back to the query's."""
        weight = self._costs.steering_weight[frame]
        shifts = gains.along * roots.drift.real + 1j * gains.across * roots.drift.imag
        return self._costs.query_features.relative_to(frame, weight * shifts, weight * roots.heading_errors)

    def moved(self, roots: SimulatedRoots, parents: Array, starts: Array, ends: Array, frame: int) -> SimulatedRoots:
        """Return the parents' roots on a frame, after the root motion from the start rows to the end rows."""
        database = self._costs.database
        frame = min(frame, len(self._positions) - 1)
        clip_to_world = roots.headings[parents] - database.root_headings[starts]
        displacements = database.root_positions[ends] - database.root_positions[starts]
        positions = roots.positions[parents] + displacements * np.exp(1j * clip_to_world)
        headings = clip_to_world + database.root_headings[ends]

        goal, goal_heading = self._positions[frame], self._headings[frame]
        offsets = positions - goal
        drift, nearest_headings = self._drift(frame, offsets)
        return SimulatedRoots(
            positions=goal + offsets.view(float).clip(-_MOST_DISTANCE, _MOST_DISTANCE).view(complex),
            headings=headings.clip(goal_heading - _MOST_HEADING_ERROR, goal_heading + _MOST_HEADING_ERROR),
            drift=drift,
            heading_errors=headings - nearest_headings,
        )

    def drift_costs(self, frame: int, roots: SimulatedRoots) -> Array:
        """Return the cost of each root's sideways drift, at the end of the step that starts on a frame."""
        drift = np.abs(roots.drift.imag) * (self._costs.steering_weight[frame] / self._drift_tolerance)
        return self._costs.trajectory_weight[frame] * np.minimum(drift, _MOST_DRIFT) ** 2

    def _drift(self, frame: int, offsets: Array) -> tuple[Array, Array]:
        """Return the drift of roots at offsets from a frame's root, and the query's heading nearest to each.

        Being early or late in a bend is not being to one side, so the side is measured from the nearest root.
        """
        frames = np.arange(max(frame - _NEAREST_WINDOW, 0), min(frame + _NEAREST_WINDOW + 1, len(self._positions)))
        track, headings = self._positions[frames] - self._positions[frame], self._headings[frames]
        # Squared distances as (offsets, frames), less each offset's own square, which does not change the nearest.
        distances = (-2 * offsets).view(float).reshape(-1, 2) @ track.view(float).reshape(-1, 2).T
        distances += np.abs(track) ** 2 + _TIE_BREAK * (frames - frame) ** 2
        nearest = distances.argmin(axis=1)
        ahead = (track * np.exp(-0.5j * (headings + self._headings[frame]))).real  # along the mean of both headings
        drift = (offsets - track[nearest]) * self._to_root_axes[frames][nearest] + ahead[nearest]
        return drift, headings[nearest]
