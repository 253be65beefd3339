"""The parts of a throw that aiming may change. To free another part, add a function that returns its block."""

from collections.abc import Callable
from dataclasses import replace
from math import inf
from typing import NamedTuple

from ...math.triples import from_polar
from ..throw import Throw


class Parameter(NamedTuple):
    scale: float  # a change of this size costs as much as a change of any other parameter by its own scale
    low: float = -inf
    high: float = inf
    locked: bool = False  # keeps the seed's value, even outside the bounds


class ParameterBlock(NamedTuple):
    """Parameters that together set one part of a throw."""

    parameters: tuple[Parameter, ...]
    apply: Callable[..., Throw]  # takes a throw and one value for each parameter


def cartesian_velocity(component: Parameter) -> ParameterBlock:
    """Return the block for the velocity's x, y and z, in m/s."""
    return ParameterBlock((component,) * 3, lambda throw, *velocity: replace(throw, velocity=velocity))


def polar_velocity(speed: Parameter, heading: Parameter, elevation: Parameter) -> ParameterBlock:
    """Return the block for the speed in m/s, and the heading and elevation in radians."""
    return ParameterBlock(
        (speed, heading, elevation), lambda throw, *polar: replace(throw, velocity=from_polar(*polar))
    )


def disc_bank(bank: Parameter) -> ParameterBlock:
    """Return the block for a disc's bank angle, in radians."""
    return ParameterBlock((bank,), lambda throw, angle: replace(throw, disc=replace(throw.disc, bank=angle)))


def flight_time(time: Parameter) -> ParameterBlock:
    """Return the block for the time at which the flight ends, in seconds. It goes with `residuals.end_position`."""
    return ParameterBlock((time,), lambda throw, duration: replace(throw, duration=duration))
