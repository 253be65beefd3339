"""Synthesizes the motion for each kind of recipe: its root's track, its steps, and the body over them."""

from dataclasses import replace

import numpy as np
from scipy.interpolate import PchipInterpolator

from ..math.filters import RATE, accumulate, blur, smoothstep
from ..math.vectors import Array, rotate_z
from ..rig.gait_profile import GaitProfile
from ..rig.skeleton import Motion
from .performer import Performer
from .posing import BREATH, breathing, synthesize
from .recipes import KNOT_TIME, Recipe
from .stepping import striding, turning

_CYCLE_TIME = 6.0  # s; long enough that it seldom needs a transition
_STAND_TIME = 2 * BREATH  # s
_STAND_BEFORE, _STAND_AFTER = 0.8, 1.3  # s; longer than a trajectory's own
_CRUISING_STRIDES = 1.2  # before and after a manoeuvre, to have every phase to make a transition at
_SPEED_BLUR = 0.14  # s; about as much as a trajectory's changes of speed are smoothed
_STRAIGHT_AHEAD = 0.85  # the cosine of a cycle's bearing, above which it only crabs a little and is straightened

_CORNER_TURN_RATE = 2.3  # rad/s at the tightest
_SHORTEST_CORNER = 1.0  # s
_RIGHT_ANGLE, _SHARP_CORNER_EXPONENT = 1.6, 0.7  # rad; a sharper corner is slower by this power of the angles' ratio


def perform(recipe: Recipe, performer: Performer) -> tuple[Motion, Array]:
    """Return a recipe's motion, and whether each foot is on the ground."""
    if recipe.kind == "stand":
        return _stand(performer)
    if recipe.kind == "turn":
        return _turn(performer, np.radians(recipe.shape))
    cycle, period = performer.cycle, performer.stride_frames / RATE
    if recipe.kind == "corner":
        speeds, headings = _corner(recipe, cycle.body.gait, period)
    else:
        speeds = _straight(recipe, cycle.body.gait, period)
        headings = np.zeros(len(speeds))
    direction = 1 + 0j if cycle.direction.real >= _STRAIGHT_AHEAD else cycle.direction
    positions = accumulate(rotate_z(np.outer(speeds[1:], [direction.real, direction.imag]), headings[1:]) / RATE)
    steps, phases = striding(cycle, recipe.speed, speeds, recipe.phase, performer.stagger)
    return synthesize(performer, np.c_[positions, headings], steps, phases)


def _stand(performer: Performer) -> tuple[Motion, Array]:
    body, times = performer.cycle.body, np.arange(_STAND_TIME * RATE + 1) / RATE
    still = replace(performer.stance, rate=RATE, frames=len(times))
    return breathing(still, body, times), np.ones((len(times), len(body.legs)), bool)


def _turn(performer: Performer, knot_headings: Array) -> tuple[Motion, Array]:
    knots = _STAND_AFTER + KNOT_TIME * np.arange(len(knot_headings))
    times = np.arange(0, knots[-1] + _STAND_AFTER, 1 / RATE)
    headings = PchipInterpolator(knots, knot_headings)(times.clip(knots[0], knots[-1]))
    root = np.c_[np.zeros((len(times), 2)), headings]
    return synthesize(performer, root, turning(performer.cycle.body, headings), np.zeros(len(times)))


def _corner(recipe: Recipe, profile: GaitProfile, period: float) -> tuple[Array, Array]:
    """Return the root's speed and heading on each frame. `period` is a stride's."""
    speed, angle, acceleration = recipe.speed, np.radians(recipe.shape[0]), profile.acceleration(recipe.speed)
    turn_time = max(1.5 * abs(angle) / _CORNER_TURN_RATE, _SHORTEST_CORNER)  # a smoothstep's steepest slope is 1.5
    times = np.arange(0, turn_time + 2 * (_CRUISING_STRIDES * period + speed / acceleration / 2), 1 / RATE)
    from_apex = times - times[-1] / 2
    sharpness = (_RIGHT_ANGLE / max(abs(angle), _RIGHT_ANGLE)) ** _SHARP_CORNER_EXPONENT
    slowest = min(speed, profile.cornering * acceleration / _CORNER_TURN_RATE * sharpness)
    speeds = np.minimum(slowest + acceleration * np.abs(from_apex), speed)
    return blur(speeds, _SPEED_BLUR), angle * smoothstep(from_apex / turn_time + 0.5)


def _straight(recipe: Recipe, profile: GaitProfile, period: float) -> Array:
    """Return the root's speed on each frame, for a cycle, a start, a stop or a few steps."""
    speed, acceleration, cruising = recipe.speed, profile.acceleration(recipe.speed), _CRUISING_STRIDES * period
    # Each ramp is a duration, and the speed that is reached at its end.
    if recipe.kind == "steps":
        length = recipe.shape[0]
        top = min(speed, np.sqrt(length * acceleration))
        rising = top / acceleration
        ramps = [(_STAND_AFTER, 0), (rising, top), (length / top - rising, top), (rising, 0), (_STAND_AFTER, 0)]
    elif recipe.kind == "start":
        ramps = [(_STAND_BEFORE, 0), (speed / acceleration, speed), (cruising + period / 2, speed)]
    elif recipe.kind == "stop":
        ramps = [(0, speed), (cruising, speed), (speed / acceleration, 0), (_STAND_AFTER, 0)]
    else:
        ramps = [(0, speed), (_CYCLE_TIME, speed)]
    durations, speeds = np.array(ramps).T
    times = np.arange(0, durations.sum(), 1 / RATE)
    return blur(np.interp(times, np.cumsum(durations), speeds), _SPEED_BLUR)
