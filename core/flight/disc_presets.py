"""The discs themselves: an Ultimate disc, and any golf disc from its flight numbers."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import pi
from typing import NamedTuple

import numpy as np

from .disc_curves import ANGLES, Curves, smooth_through


@dataclass(frozen=True)
class DiscModel:
    curves: Curves
    mass: float
    diameter: float
    height: float
    axial: float  # moments of inertia, kg m²
    transverse: float
    roll_damping: float  # Clp
    pitch_damping: float  # Cmq
    spin_damping: float  # Cnr
    spin_roll: float = 0.0  # Clr

    @cached_property
    def area(self) -> float:
        return pi * self.diameter**2 / 4


class FlightNumbers(NamedTuple):
    speed: float
    glide: float
    turn: float
    fade: float


GOLF_DISCS = {
    "PUTTER": FlightNumbers(2, 3, 0, 1),
    "MIDRANGE": FlightNumbers(5, 4, -1, 1),
    "FAIRWAY": FlightNumbers(7, 5, 0, 2),
    "DRIVER": FlightNumbers(11, 5, -1, 3),
}

# Angle of attack, CL, CD and CM at the knots of curves fitted by tools/fit_discs.py:
# to Potts and Crowther's wind tunnel (2002), and to Giljarhus, Gooding and Njærheim's CFD of a Wraith (2022).
_ULTIMATE = [
    (-90, 0.0, 0.8518, 0.0),
    (-60, -0.4336, 0.726, -0.0844),
    (-33, -0.6528, 0.5467, -0.1229),
    (-17, -0.3775, 0.2634, -0.0948),
    (-10, -0.2231, 0.1521, -0.0397),
    (-5, -0.0631, 0.1006, -0.0218),
    (-3, 0.002, 0.0821, -0.0142),
    (-1, 0.1007, 0.0935, -0.0087),
    (0, 0.1504, 0.1003, -0.0062),
    (1, 0.2103, 0.1097, -0.006),
    (3, 0.3297, 0.1305, -0.0061),
    (4, 0.3909, 0.1384, -0.0042),
    (8, 0.6151, 0.2159, -0.0007),
    (10, 0.7235, 0.2619, 0.0032),
    (13, 0.8762, 0.3359, 0.0141),
    (18, 1.1112, 0.4957, 0.0351),
    (23, 1.346, 0.6801, 0.0605),
    (27, 1.5451, 0.8188, 0.091),
    (33, 1.7775, 1.0009, 0.133),
    (40, 2.0402, 1.2394, 0.1978),
    (45, 2.1271, 1.4498, 0.22),
    (47, 1.7261, 1.3129, 0.1439),
    (50, 1.1298, 1.0664, 0.0262),
    (55, 0.9966, 1.097, 0.0141),
    (70, 0.5725, 1.2183, 0.0204),
    (90, 0.0, 1.2853, 0.0),
]
_DRIVER = [
    (-90, 0.0, 1.0631, 0.0),
    (-60, -0.552, 0.8819, -0.0723),
    (-30, -0.9125, 0.4604, -0.0893),
    (-11, -0.2696, 0.0934, -0.0893),
    (-3, -0.0002, 0.0406, -0.0377),
    (4, 0.2813, 0.0667, -0.0001),
    (18, 1.0039, 0.291, 0.0897),
    (31, 1.9187, 0.8327, 0.1825),
    (60, 0.8149, 1.2189, 0.0783),
    (90, 0.0, 1.1712, 0.0),
]


@lru_cache
def ultimate() -> DiscModel:
    """Mass, inertia and damping are from Hummel (2003) and Crowther and Potts (2007)."""
    return DiscModel(
        Curves.of(smooth_through(_ULTIMATE)), 0.175, 0.2694, 0.031, 0.002352, 0.001219, -1.3, -1.4, -0.0034
    )


@lru_cache(32)
def golf_disc(numbers: FlightNumbers, mass: float = 0.175) -> DiscModel:
    """Reshape the driver's curves where the flow is attached; stalled, all golf discs are much alike."""
    speed, glide, turn, fade = (ours - its for ours, its in zip(numbers, GOLF_DISCS["DRIVER"], strict=True))
    fitted = smooth_through(_DRIVER)
    lift, drag, moment = fitted.T
    # Blunt, slow rims have more drag, and a flatter moment curve that trims higher (Kamaruddin 2011).
    sharpness = 1 + 0.07 * speed
    # Turn acts early, while the disc is fast and level; fade acts late, once it has slowed and is sinking.
    early, late = np.clip((8 - ANGLES) / 8, 0, 1), np.clip((ANGLES - 2) / 8, 0, 2)
    moment = sharpness * (moment + 0.006 * turn * early + fade * (0.002 + 0.005 * late)) + 0.0005 * speed
    lift, drag = lift + 0.018 * glide, drag - 0.003 * speed
    # Calibrated against two tracked drives; the manual gives the evidence.
    shaped = np.c_[1.13 * lift + 0.025, 1.13 * drag, 0.62 * moment - 0.002 * sharpness]
    attached = np.exp(-((ANGLES[:, None] / 28) ** 4))
    curves = Curves.of(fitted + attached * (shaped - fitted))
    # A driver carries its weight in a wide rim, so more of it lies inboard than a putter's does.
    axial = 0.001306 * mass / 0.175 * (1 - 0.002 * speed)
    return DiscModel(curves, mass, 0.211, 0.016 - 0.0005 * speed, axial, 0.503 * axial, -0.15, -0.15, -0.005)
