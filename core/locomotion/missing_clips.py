"""Lists the clips to synthesize for a trajectory: cycles, starts, stops, corners, stands and turns on the spot."""

from collections.abc import Iterator
from itertools import chain
from math import degrees
from typing import NamedTuple

import numpy as np

from ..matching.gaits import Gait
from ..math import vectors as vec
from ..math.filters import RATE, accumulate, blur, derivative
from ..math.runs import runs
from ..math.vectors import Array
from ..synthesis.recipes import KNOT_TIME, Recipe
from ..synthesis.stepping import usual_stride
from .timing import grip
from .trajectory import Trajectory

# Where in the stride each variant begins. The warp makes up the distance between one and the next.
_PHASES = {
    "cycle": (0.0,),
    "stand": (0.0,),
    "start": (0.0, 0.5),
    "stop": (0.0, 0.17, 0.33, 0.5, 0.67, 0.83),
    "corner": (0.0, 0.33, 0.67),
}
_UP_TO_SPEED = 0.7  # of the gait's speed
_TIGHT_TURN = 1.3  # rad/s; the warp steers a straight cycle round anything wider
_CORNER_ANGLE = 45  # degrees to which a corner's angle is rounded
_Need = tuple[str, Array, tuple]  # a kind of clip, the route's frames that ask for it, and its shape


class Cue(NamedTuple):
    """A move between two stands that has a clip made to measure, whose middle falls on the move's."""

    recipe: Recipe
    start: int  # frames of the route
    stop: int


def recipes_for(trajectory: Trajectory) -> set[Recipe]:
    found = {cue.recipe for cue in cues(trajectory)}
    for kind, frames, shape in chain(_cruising(trajectory), _corners(trajectory)):
        gaits = (trajectory.gaits[gait_index] for gait_index in np.unique(trajectory.gait_index[frames]))
        found |= {_recipe(gait, kind, phase, shape) for gait in gaits if gait.stride for phase in _PHASES[kind]}
    return found


def cues(trajectory: Trajectory) -> Iterator[Cue]:
    for kind, ends, shape in chain(_short_walks(trajectory), _turns(trajectory)):
        start, stop = ends.tolist()
        if (gait := trajectory.gaits[trajectory.gait_index[start]]).stride:
            yield Cue(_recipe(gait, kind, 0.0, shape), start, stop)


def _cruising(trajectory: Trajectory) -> Iterator[_Need]:
    """A start or a stop also takes a runner up to speed from a walk, and down again."""
    speeds = vec.length(derivative(trajectory.roots[:, :2]))
    slow, gaining = trajectory.travelling & (speeds < _UP_TO_SPEED * trajectory.clip_speed), derivative(speeds) > 0
    yield "cycle", trajectory.travelling, ()
    yield "stand", ~trajectory.travelling, ()
    yield "start", slow & gaining, ()
    yield "stop", slow & ~gaining, ()


def _short_walks(trajectory: Trajectory) -> Iterator[_Need]:
    """From one stand to the next, with no room to get into stride."""
    travelled = accumulate(vec.length(np.diff(trajectory.roots[:, :2], axis=0)))
    for start, stop in runs(trajectory.travelling).tolist():
        length, gait = float(travelled[stop - 1] - travelled[start]), trajectory.gaits[trajectory.gait_index[start]]
        room = gait.speed**2 / grip(gait.speed) + usual_stride(gait.speed, gait.runs) / 2
        if start > 0 and stop < len(travelled) and length < room:
            yield "steps", np.array([start, stop]), (max(round(length * 20) / 20, 0.05),)


def _corners(trajectory: Trajectory) -> Iterator[_Need]:
    turning, margin = blur(derivative(trajectory.headings), 0.1) * trajectory.travelling, int(RATE / 3)
    for start, stop in runs(np.abs(turning) > _TIGHT_TURN).tolist():
        before, after = trajectory.headings.take([start - margin, stop + margin], mode="clip").tolist()
        angle = round(degrees(after - before) / _CORNER_ANGLE) * _CORNER_ANGLE
        yield "corner", np.array([start]), (min(max(angle, -180), 180),)


def _turns(trajectory: Trajectory) -> Iterator[_Need]:
    frames = np.arange(len(trajectory.headings))
    for start, stop in trajectory.turns.tolist():
        knots = np.linspace(start, stop - 1, max(round((stop - start) / RATE / KNOT_TIME), 2) + 1)
        turned = np.degrees(np.interp(knots, frames, trajectory.headings) - trajectory.headings[start])
        yield "turn", np.array([start, stop]), tuple(turned.round().tolist())


def _recipe(gait: Gait, kind: str, phase: float, shape: tuple) -> Recipe:
    assert gait.stride and gait.stand
    speed = 1.0 if kind in ("stand", "turn") else gait.synthesized_speed
    return Recipe(kind, gait.stride, gait.runs, gait.stand, speed, phase, shape)
