"""A disc's lift, drag and pitching-moment coefficients over every angle of attack."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import pi

import numpy as np

from ..math.resampling import interpolated
from ..math.vectors import Array

ANGLES = np.linspace(-90, 90, 721)  # degrees
_ROWS_PER_RADIAN = (len(ANGLES) - 1) / pi


@dataclass(frozen=True, eq=False)
class Curves:
    """A lookup table of the coefficients. It holds lists, which are faster than arrays for one lookup at a time."""

    rows: list[
        list[float]
    ]  # CL, CD and CM at each of ANGLES, with the last row repeated so that 90° can be interpolated

    @staticmethod
    def of(values: Array) -> "Curves":
        """Return the table for (angles, 3) values at ANGLES."""
        return Curves([*values.tolist(), values[-1].tolist()])

    def at(self, attack: float) -> tuple[float, float, float]:
        """Return CL, CD and CM at an angle of attack in radians."""
        index = (attack + pi / 2) * _ROWS_PER_RADIAN
        row = int(index)
        t = index - row
        lift, drag, moment = self.rows[row]
        next_lift, next_drag, next_moment = self.rows[row + 1]
        return lift + t * (next_lift - lift), drag + t * (next_drag - drag), moment + t * (next_moment - moment)


def interpolate_cubic(knots: Array | Sequence[Sequence[float]]) -> Array:
    """Return values at ANGLES, by monotone cubic interpolation of rows of angle, CL, CD and CM."""
    from scipy.interpolate import PchipInterpolator  # slow to import, and balls do not need it

    table = np.array(knots)
    return PchipInterpolator(table[:, 0], table[:, 1:])(ANGLES)


def interpolate_linear(table: Array) -> Array:
    """Return values at ANGLES, by linear interpolation of rows of angle, CL, CD and CM."""
    return interpolated(ANGLES, table[:, 0], table[:, 1:])


def linear(lift: Sequence[float], drag: Sequence[float], least_drag_at: float, moment: Sequence[float]) -> Array:
    """Return values at ANGLES of CL0 + CLa a, CD0 + CDa (a - a0)² and CM0 + CMa a, for the angle a in radians."""
    attack = np.radians(ANGLES)
    return np.c_[
        lift[0] + lift[1] * attack, drag[0] + drag[1] * (attack - least_drag_at) ** 2, moment[0] + moment[1] * attack
    ]
