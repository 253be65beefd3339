"""Fits the discs' curves to published tables, and prints the knots for core/flight/disc_presets.py.

    uv run tools/fit_discs.py FOLDER

FOLDER holds ultimate.csv and wraith.csv, each with the columns angle, CL, CD and CM.
"""

import sys
from pathlib import Path

import checkout
import numpy as np
from scipy.optimize import least_squares

KNOTS = {
    "ultimate": [
        -90,
        -60,
        -33,
        -17,
        -10,
        -5,
        -3,
        -1,
        0,
        1,
        3,
        4,
        8,
        10,
        13,
        18,
        23,
        27,
        33,
        40,
        45,
        47,
        50,
        55,
        70,
        90,
    ],
    "wraith": [-90, -60, -30, -11, -3, 4, 18, 31, 60, 90],
}


def fit(table: np.ndarray, angles: list[int]) -> np.ndarray:
    curves = checkout.module("core.flight.disc_curves")
    published = curves.interpolate_linear(table)
    # Ordinary flights stay within a few degrees of level, where the pitching moment decides the line.
    weights = (0.03 + np.exp(-(((curves.ANGLES - 6) / 14) ** 2)))[:, None] * [1, 1, 10]

    def knots(values: np.ndarray) -> np.ndarray:
        rows = np.c_[angles, values.reshape(-1, 3)]
        rows[[0, -1], 1::2] = 0  # face on there is neither lift nor moment
        return rows

    start = published[np.searchsorted(curves.ANGLES, angles)].ravel()
    return knots(
        least_squares(lambda values: ((curves.interpolate_cubic(knots(values)) - published) * weights).ravel(), start).x
    )


if __name__ == "__main__":
    checkout.enable_addon()
    for name, angles in KNOTS.items():
        rows = fit(np.loadtxt(Path(sys.argv[1], f"{name}.csv"), delimiter=",", skiprows=1), angles)
        print(name, *map(tuple, rows.round(4).tolist()), sep="\n")
