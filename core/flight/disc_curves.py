"""A disc's lift, drag and pitching-moment coefficients over every angle of attack."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import pi

import numpy as np

from ..math.resampling import interpolated
from ..math.vectors import Array

ANGLES = np.linspace(-90, 90, 721)  # degrees
_PER_RADIAN = (len(ANGLES) - 1) / pi


@dataclass(frozen=True, eq=False)
class Curves:
    rows: list[list[float]]  # CL, CD and CM at each of ANGLES, and the last once more

    @staticmethod
    def of(values: Array) -> "Curves":
        return Curves([*values.tolist(), values[-1].tolist()])

    def at(self, attack: float) -> tuple[float, float, float]:
        place = (attack + pi / 2) * _PER_RADIAN
        row = int(place)
        (a, b, c), (d, e, f), share = self.rows[row], self.rows[row + 1], place - row
        return a + share * (d - a), b + share * (e - b), c + share * (f - c)


def smooth_through(knots: Array | Sequence[Sequence[float]]) -> Array:
    """Return values at ANGLES on smooth curves, free of overshoot, through rows of angle, CL, CD and CM."""
    from scipy.interpolate import PchipInterpolator  # slow to import, and balls do without

    table = np.array(knots)
    return PchipInterpolator(table[:, 0], table[:, 1:])(ANGLES)


def straight_through(table: Array) -> Array:
    return interpolated(ANGLES, table[:, 0], table[:, 1:])


def linear(lift: Sequence[float], drag: Sequence[float], least_drag_at: float, moment: Sequence[float]) -> Array:
    """Return CL0 + CLa a, CD0 + CDa (a - a0)² and CM0 + CMa a, for the angle a in radians."""
    attack = np.radians(ANGLES)
    return np.c_[
        lift[0] + lift[1] * attack, drag[0] + drag[1] * (attack - least_drag_at) ** 2, moment[0] + moment[1] * attack
    ]
