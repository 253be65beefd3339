"""The figures that describe how one kind of body walks and runs."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class GaitProfile:
    """The defaults are a person's. Lengths are for a body that is scaled to legs of `ADULT_LEG`.

    A pair of values is for walking, then for running.
    """

    usual_walk_speed: float = 1.2  # m/s
    fastest_walk: float = 1.9  # m/s; above this the body runs
    either_gait_speeds: tuple[float, float] = (1.6, 2.35)  # m/s between which a brisk walk or a slow run will do
    certain_run_speed: float = 2.6  # m/s; a faster stride is a run, even if no flight phase is found
    sprint_speed: float = 4.5  # m/s; beyond this, longer and harder steps are expected

    base_acceleration: float = 0.6  # m/s²
    acceleration_per_speed: float = 0.7  # 1/s; runners accept more than walkers
    cornering: float = 1.1  # the most centripetal acceleration, as a share of that
    walk_stride: float = 1.25  # m at 1 m/s; it grows with the square root of the speed
    base_run_cadence: float = 1.25  # strides a second
    run_cadence_per_speed: float = 0.045  # 1/m

    swing_clearance: tuple[float, float] = (0.03, 0.05)  # m under a swinging foot
    foot_braking: tuple[float, float] = (36.0, 54.0)  # m/s²; the hardest that a leg can stop its foot
    ankle_gap: float = 0.1  # m between two ankles' centres as they pass
    shin_width: float = 0.084  # m

    def acceleration(self, speed: Any) -> Any:
        """Return the acceleration, in m/s², with which the body starts and stops for cruising speeds."""
        return self.base_acceleration + self.acceleration_per_speed * speed

    def usual_stride(self, speed: float, runs: bool) -> float:
        """Return the usual stride length at a speed. A walker gains speed equally by stride and by cadence."""
        if runs:
            return speed / (self.base_run_cadence + self.run_cadence_per_speed * speed)
        return self.walk_stride * np.sqrt(speed)


HUMAN = GaitProfile()
