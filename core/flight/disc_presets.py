"""The physical models of discs: an Ultimate disc, and any golf disc from its flight numbers."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import pi
from typing import NamedTuple

import numpy as np

from .disc_curves import ANGLES, Curves, interpolate_cubic


@dataclass(frozen=True)
class DiscModel:
    curves: Curves
    mass: float  # kg
    diameter: float  # m
    height: float  # m
    axial: float  # the moment of inertia about the axis, kg m²
    transverse: float  # and about a diameter
    roll_damping: float  # Clp
    pitch_damping: float  # Cmq
    spin_damping: float  # Cnr
    spin_roll: float = 0.0  # Clr

    @cached_property
    def area(self) -> float:
        return pi * self.diameter**2 / 4


class FlightNumbers(NamedTuple):
    """The four ratings that makers print on a golf disc."""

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

# A golf disc is the driver above, changed by these amounts for each unit by which its flight numbers differ.
# Blunt, slow rims have more drag, and a flatter moment curve that trims at a higher angle (Kamaruddin 2011).
_MOMENT_GAIN_PER_SPEED = 0.07
_MOMENT_PER_SPEED = 0.0005
_DRAG_PER_SPEED = -0.003
_HEIGHT_PER_SPEED = -0.0005  # m
_INERTIA_GAIN_PER_SPEED = -0.002  # a driver's wide rim puts more of its mass inboard than a putter's
_LIFT_PER_GLIDE = 0.018
_MOMENT_PER_TURN = 0.006  # times the turn ramp
_MOMENT_PER_FADE = 0.002  # at every angle
_RAMPED_MOMENT_PER_FADE = 0.005  # times the fade ramp

# Turn acts at low angles of attack, while the disc is fast and level. Fade acts at high ones, as it slows and sinks.
_TURN_RAMP = np.clip((8 - ANGLES) / 8, 0, 1)
_FADE_RAMP = np.clip((ANGLES - 2) / 8, 0, 2)
# The changes apply where the flow is attached, within about 28°. Stalled, all golf discs are much alike.
_ATTACHED_FLOW = np.exp(-((ANGLES[:, None] / 28) ** 4))

# Calibration against two tracked drives; docs/discs.md gives the evidence.
_FORCE_GAIN = 1.13
_LIFT_OFFSET = 0.025
_MOMENT_GAIN = 0.62
_MOMENT_OFFSET = -0.002

_DRIVER_MASS = 0.175  # kg
_DRIVER_HEIGHT = 0.016  # m
_DRIVER_AXIAL_INERTIA = 0.001306  # kg m²
_TRANSVERSE_INERTIA_RATIO = 0.503  # to the axial


@lru_cache
def ultimate() -> DiscModel:
    """Return an Ultimate disc. Mass, inertia and damping are from Hummel (2003) and Crowther and Potts (2007)."""
    return DiscModel(
        Curves.of(interpolate_cubic(_ULTIMATE)),
        mass=0.175,
        diameter=0.2694,
        height=0.031,
        axial=0.002352,
        transverse=0.001219,
        roll_damping=-1.3,
        pitch_damping=-1.4,
        spin_damping=-0.0034,
    )


@lru_cache(32)
def golf_disc(numbers: FlightNumbers, mass: float = _DRIVER_MASS) -> DiscModel:
    """Return the golf disc with these flight numbers, and this mass in kg."""
    difference = FlightNumbers(*(own - base for own, base in zip(numbers, GOLF_DISCS["DRIVER"], strict=True)))
    axial = _DRIVER_AXIAL_INERTIA * mass / _DRIVER_MASS * (1 + _INERTIA_GAIN_PER_SPEED * difference.speed)
    return DiscModel(
        _golf_curves(difference),
        mass=mass,
        diameter=0.211,
        height=_DRIVER_HEIGHT + _HEIGHT_PER_SPEED * difference.speed,
        axial=axial,
        transverse=_TRANSVERSE_INERTIA_RATIO * axial,
        roll_damping=-0.15,
        pitch_damping=-0.15,
        spin_damping=-0.005,
    )


def stock_disc(golf: FlightNumbers | None, golf_mass: float = _DRIVER_MASS) -> DiscModel:
    """Return the golf disc with these flight numbers, or for None the Ultimate disc."""
    return golf_disc(golf, golf_mass) if golf else ultimate()


def _golf_curves(difference: FlightNumbers) -> Curves:
    """Return the driver's curves, reshaped for flight numbers that differ from its own by this much."""
    driver = interpolate_cubic(_DRIVER)
    lift, drag, moment = driver.T
    lift = lift + _LIFT_PER_GLIDE * difference.glide
    drag = drag + _DRAG_PER_SPEED * difference.speed
    turn = _MOMENT_PER_TURN * difference.turn * _TURN_RAMP
    fade = difference.fade * (_MOMENT_PER_FADE + _RAMPED_MOMENT_PER_FADE * _FADE_RAMP)
    rim_gain = 1 + _MOMENT_GAIN_PER_SPEED * difference.speed
    moment = rim_gain * (moment + turn + fade) + _MOMENT_PER_SPEED * difference.speed
    calibrated = np.c_[
        _FORCE_GAIN * lift + _LIFT_OFFSET, _FORCE_GAIN * drag, _MOMENT_GAIN * moment + _MOMENT_OFFSET * rim_gain
    ]
    return Curves.of(driver + _ATTACHED_FLOW * (calibrated - driver))
