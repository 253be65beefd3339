"""The figures that describe how one kind of body walks and runs."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..math.vectors import Array


@dataclass(frozen=True)
class Limit:
    """A soft limit on a measurement. `running` is from 0 for a walk to 1 for a run."""

    threshold: float
    tolerance: float  # how far beyond the threshold counts as an excess of one
    running_allowance: float = 0.0  # how much looser the threshold is in a run

    def excess_above(self, values: Array, running: Array | float = 0.0) -> Array:
        return (values - self.threshold - self.running_allowance * running) / self.tolerance

    def excess_below(self, values: Array, running: Array | float = 0.0) -> Array:
        return (self.threshold - self.running_allowance * running - values) / self.tolerance


@dataclass(frozen=True)
class ContactThresholds:
    """How low and slow the ball of a foot is in contact. A runner's lands and leaves within a frame, so gets more."""

    speed: float = 0.45  # m/s
    speed_per_root_speed: float = 0.2
    running_speed_allowance: float = 0.6  # m/s
    height: float = 0.035  # m
    running_height_allowance: float = 0.025  # m


@dataclass(frozen=True)
class PostureLimits:
    """Beyond these, a pose is a crouch, a stoop or a gesture."""

    hip_height: Limit = Limit(0.785, 0.04, 0.07)  # at least; m from the lowest ankle up to its hip joint
    lean: Limit = Limit(0.25, 0.1, 0.2)  # the sine of the trunk's angle from upright
    hand_spread: Limit = Limit(0.5, 0.12)  # arm lengths to the side of the shoulder
    hand_height: Limit = Limit(-0.5, 0.25, 0.35)  # arm lengths above the shoulder


@dataclass(frozen=True)
class FootworkLimits:
    """Beyond these, steps are stutters, bounds or jumps."""

    step_rate: Limit = Limit(2.6, 0.5, 0.8)  # footfalls a second, for each pair of legs
    bounce: Limit = Limit(0.04, 0.03, 0.03)  # m between the hips' height and its local mean
    flight_time: Limit = Limit(0.1, 0.07, 0.22)  # s with no foot in contact


@dataclass(frozen=True)
class FidgetLimits:
    """Beyond these, a standing body is looking around, busy with its hands or bending its knees."""

    gaze_yaw: Limit = Limit(0.25, 0.08)  # the sideways part of the unit vector along which the face points
    gaze_pitch: Limit = Limit(0.4, 0.1)  # its vertical part
    gaze_speed: Limit = Limit(0.35, 0.15)  # rad/s
    hand_speed: Limit = Limit(0.3, 0.2)  # arm lengths a second
    hand_height: Limit = Limit(-0.8, 0.07)  # arm lengths above the shoulder
    leg_extension: Limit = Limit(0.83955, 0.005)  # at least; m from hip to ankle in the straightest leg (96.5%)


@dataclass(frozen=True)
class GaitProfile:
    """The defaults are a person's. Lengths are for a body that is scaled to legs of `ADULT_LEG`.

    A pair of values is for walking, then for running, unless it is a range of speeds.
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
    longest_walking_step: float = 0.82  # m; about the length of the leg
    base_run_cadence: float = 1.25  # strides a second
    run_cadence_per_speed: float = 0.045  # 1/m

    swing_clearance: tuple[float, float] = (0.03, 0.05)  # m under a swinging foot
    foot_braking: tuple[float, float] = (36.0, 54.0)  # m/s²; the hardest that a leg can stop its foot
    ankle_gap: float = 0.1  # m between two ankles' centres as they pass
    shin_width: float = 0.084  # m

    # For analysing clips:
    running_ramp: tuple[float, float] = (1.5, 3.0)  # m/s over which thresholds go from a walk's to a run's
    contact: ContactThresholds = ContactThresholds()
    posture: PostureLimits = PostureLimits()
    footwork: FootworkLimits = FootworkLimits()
    fidget: FidgetLimits = FidgetLimits()

    def running_share(self, speeds: Array) -> Array:
        """Return how far each speed is along `running_ramp`, from 0 to 1."""
        start, end = self.running_ramp
        return np.clip((speeds - start) / (end - start), 0, 1)

    def acceleration(self, speed: Any) -> Any:
        """Return the acceleration, in m/s², with which the body starts and stops for cruising speeds."""
        return self.base_acceleration + self.acceleration_per_speed * speed

    def usual_stride(self, speed: Any, runs: bool) -> Any:
        """Return the usual stride length at a speed. A walker gains speed equally by stride and by cadence."""
        if runs:
            return speed / (self.base_run_cadence + self.run_cadence_per_speed * speed)
        return self.walk_stride * np.sqrt(speed)


HUMAN = GaitProfile()
