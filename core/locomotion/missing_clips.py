"""Lists the clips to synthesize for a trajectory: cycles, starts, stops, corners, stands and turns on the spot."""

from collections.abc import Iterator
from itertools import chain
from math import degrees
from typing import NamedTuple

import numpy as np

from ..matching.gaits import Gait
from ..math import vectors as vec
from ..math.filters import RATE, blur, derivative
from ..math.runs import runs
from ..math.vectors import Array
from ..synthesis.recipes import KNOT_TIME, Recipe
from .path import lengths_along
from .trajectory import Trajectory

# The phases of the stride at which each kind's variants begin. The warp makes up the distance between two of them.
_PHASES = {
    "cycle": (0.0,),
    "stand": (0.0,),
    "start": (0.0, 0.5),
    "stop": (0.0, 0.17, 0.33, 0.5, 0.67, 0.83),
    "corner": (0.0, 0.33, 0.67),
}
_UP_TO_SPEED = 0.7  # of the clips' speed; any slower is starting or stopping
_TIGHT_TURN = 1.3  # rad/s; the warp steers a straight cycle round anything wider
_TURN_RATE_BLUR = 0.1  # s
_CORNER_MARGIN = int(RATE / 3)  # frames either side of a tight turn that count toward its angle
# Shapes are rounded, so that like moves share a clip.
_CORNER_ANGLE = 45  # degrees
_LENGTHS_PER_METRE = 20


class Cue(NamedTuple):
    """A move between two stands that has a clip synthesized to measure, whose middle falls on the move's."""

    recipe: Recipe
    start: int  # frames of the trajectory
    stop: int


class _Need(NamedTuple):
    kind: str
    frames: Array  # that need it
    shape: tuple[float, ...] = ()


def recipes_for(trajectory: Trajectory) -> set[Recipe]:
    found = {cue.recipe for cue in cues(trajectory)}
    for need in chain(_cruising(trajectory), _corners(trajectory)):
        gaits = (trajectory.gaits[index] for index in np.unique(trajectory.gait_index[need.frames]))
        found |= {_recipe(gait, need, phase) for gait in gaits if gait.stride for phase in _PHASES[need.kind]}
    return found


def cues(trajectory: Trajectory) -> Iterator[Cue]:
    for need in chain(_short_walks(trajectory), _turns(trajectory)):
        start, stop = need.frames.tolist()
        gait = trajectory.gaits[trajectory.gait_index[start]]
        if gait.stride:
            yield Cue(_recipe(gait, need, 0.0), start, stop)


def _cruising(trajectory: Trajectory) -> Iterator[_Need]:
    """A start or a stop also takes a runner up to speed from a walk, and down again."""
    speeds = vec.length(derivative(trajectory.roots[:, :2]))
    slow = trajectory.moving & (speeds < _UP_TO_SPEED * trajectory.clip_speed)
    accelerating = derivative(speeds) > 0
    yield _Need("cycle", trajectory.moving)
    yield _Need("stand", ~trajectory.moving)
    yield _Need("start", slow & accelerating)
    yield _Need("stop", slow & ~accelerating)


def _short_walks(trajectory: Trajectory) -> Iterator[_Need]:
    """From one stand to the next, with no room to get into stride."""
    distance, profile = lengths_along(trajectory.roots), trajectory.profile
    for start, stop in runs(trajectory.moving).tolist():
        gait = trajectory.gaits[trajectory.gait_index[start]]
        length = float(distance[stop - 1] - distance[start])
        to_start_and_stop = gait.speed**2 / profile.acceleration(gait.speed)
        one_step = profile.usual_stride(gait.speed, gait.runs) / 2
        if start > 0 and stop < len(distance) and length < to_start_and_stop + one_step:
            rounded = max(round(length * _LENGTHS_PER_METRE), 1) / _LENGTHS_PER_METRE
            yield _Need("steps", np.array([start, stop]), (rounded,))


def _corners(trajectory: Trajectory) -> Iterator[_Need]:
    turn_rate = blur(derivative(trajectory.headings), _TURN_RATE_BLUR) * trajectory.moving
    for start, stop in runs(np.abs(turn_rate) > _TIGHT_TURN).tolist():
        before, after = trajectory.headings.take([start - _CORNER_MARGIN, stop + _CORNER_MARGIN], mode="clip").tolist()
        angle = round(degrees(after - before) / _CORNER_ANGLE) * _CORNER_ANGLE
        yield _Need("corner", np.array([start]), (min(max(angle, -180), 180),))


def _turns(trajectory: Trajectory) -> Iterator[_Need]:
    headings = trajectory.headings
    for start, stop in trajectory.turns.tolist():
        knots = np.linspace(start, stop - 1, max(round((stop - start) / RATE / KNOT_TIME), 2) + 1)
        angles = np.degrees(np.interp(knots, np.arange(len(headings)), headings) - headings[start])
        yield _Need("turn", np.array([start, stop]), tuple(angles.round().tolist()))


def _recipe(gait: Gait, need: _Need, phase: float) -> Recipe:
    assert gait.stride and gait.stand
    # A clip that goes nowhere is the same at every speed, so all share one.
    speed = 1.0 if need.kind in ("stand", "turn") else gait.synthesized_speed
    return Recipe(need.kind, gait.stride, gait.runs, gait.stand, speed, phase, need.shape)
