"""Gravity and the air, for balls and discs alike."""

import random
from dataclasses import dataclass
from functools import cached_property
from math import hypot, log, pi, sin, sqrt

from ..math.triples import ZERO, Vector

_ROUGHNESS = 0.1  # m; open country with hedges
_SHEAR_NORM = log((1.5 + _ROUGHNESS) / _ROUGHNESS)  # the wind is stated at 1.5 m
_GUST_PERIODS = (7.3, 3.1, 1.3)  # s


@dataclass(frozen=True)
class Air:
    gravity: Vector = (0.0, 0.0, -9.81)
    density: float = 1.225
    wind: Vector = ZERO
    ground: float | None = None  # the height at which a sheared wind dies; None for no shear
    gusts: float = 0.0  # their standard deviation, as a share of the wind's speed
    seed: int = 0

    def wind_at(self, height: float, time: float) -> Vector:
        if self.ground is None and not self.gusts:
            return self.wind
        x, y, z = self.wind
        for period, size, (first, second, third) in self._gusts:
            angle = 2 * pi * time / period
            x, y, z = x + size * sin(angle + first), y + size * sin(angle + second), z + size / 3 * sin(angle + third)
        if self.ground is None:
            return x, y, z
        share = log(max(height - self.ground, 0) / _ROUGHNESS + 1) / _SHEAR_NORM
        return x * share, y * share, z * share

    @cached_property
    def _gusts(self) -> list[tuple[float, float, list[float]]]:
        if not self.gusts:
            return []
        chance = random.Random(self.seed)
        # Kolmogorov's law: an eddy's speed goes with the cube root of its size.
        sizes = [period ** (1 / 3) for period in _GUST_PERIODS]
        unit = self.gusts * hypot(*self.wind) * sqrt(2) / hypot(*sizes)
        return [
            (period * chance.uniform(0.8, 1.25), size * unit, [chance.uniform(0, 2 * pi) for _ in range(3)])
            for period, size in zip(_GUST_PERIODS, sizes, strict=True)
        ]
