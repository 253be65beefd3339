"""Works out which clips to make for a route: cycles, starts, stops, corners, stands and turns on the spot."""

import json
from collections.abc import Iterator
from itertools import chain
from math import degrees
from typing import NamedTuple

import numpy as np

from .. import quaternions as quat
from ..quaternions import Array
from .gaits import Gait
from .route import Route
from .signals import RATE, accumulate, blur, rate_of, runs
from .stepping import usual_stride
from .strides import Span
from .timing import grip

KNOT_TIME = 0.3  # s between the headings that describe a turn on the spot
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


class Recipe(NamedTuple):
    """All that a made clip depends on, so that a stored plan can make it again whatever clips have been added."""

    kind: str
    stride: Span
    runs: bool
    stand: Span
    speed: float
    phase: float = 0.0
    shape: tuple[float, ...] = ()  # a corner's angle, a few steps' length, or a turn's headings; degrees and metres

    @property
    def key(self) -> str:
        return json.dumps(self, separators=(",", ":"))

    @staticmethod
    def of(key: str) -> "Recipe":
        kind, stride, runs, stand, speed, phase, shape = json.loads(key)
        return Recipe(kind, Span(*stride), runs, Span(*stand), speed, phase, tuple(shape))


class Cue(NamedTuple):
    """A move between two stands that has a clip made to measure, whose middle falls on the move's."""

    recipe: Recipe
    start: int  # frames of the route
    stop: int


def recipes_for(route: Route) -> set[Recipe]:
    found = {cue.recipe for cue in cues(route)}
    for kind, frames, shape in chain(_cruising(route), _corners(route)):
        gaits = (route.gaits[case] for case in np.unique(route.case[frames]))
        found |= {_recipe(gait, kind, phase, shape) for gait in gaits if gait.stride for phase in _PHASES[kind]}
    return found


def cues(route: Route) -> Iterator[Cue]:
    for kind, ends, shape in chain(_short_walks(route), _turns(route)):
        start, stop = ends.tolist()
        if (gait := route.gaits[route.case[start]]).stride:
            yield Cue(_recipe(gait, kind, 0.0, shape), start, stop)


def _cruising(route: Route) -> Iterator[_Need]:
    """A start or a stop also takes a runner up to speed from a walk, and down again."""
    speeds = quat.length(rate_of(route.roots[:, :2]))
    slow, gaining = route.travelling & (speeds < _UP_TO_SPEED * route.gait), rate_of(speeds) > 0
    yield "cycle", route.travelling, ()
    yield "stand", ~route.travelling, ()
    yield "start", slow & gaining, ()
    yield "stop", slow & ~gaining, ()


def _short_walks(route: Route) -> Iterator[_Need]:
    """From one stand to the next, with no room to get into stride."""
    travelled = accumulate(quat.length(np.diff(route.roots[:, :2], axis=0)))
    for start, stop in runs(route.travelling).tolist():
        length, gait = float(travelled[stop - 1] - travelled[start]), route.gaits[route.case[start]]
        room = gait.speed**2 / grip(gait.speed) + usual_stride(gait.speed, gait.runs) / 2
        if start > 0 and stop < len(travelled) and length < room:
            yield "steps", np.array([start, stop]), (max(round(length * 20) / 20, 0.05),)


def _corners(route: Route) -> Iterator[_Need]:
    turning, margin = blur(rate_of(route.headings), 0.1) * route.travelling, int(RATE / 3)
    for start, stop in runs(np.abs(turning) > _TIGHT_TURN).tolist():
        before, after = route.headings.take([start - margin, stop + margin], mode="clip").tolist()
        angle = round(degrees(after - before) / _CORNER_ANGLE) * _CORNER_ANGLE
        yield "corner", np.array([start]), (min(max(angle, -180), 180),)


def _turns(route: Route) -> Iterator[_Need]:
    frames = np.arange(len(route.headings))
    for start, stop in route.turns.tolist():
        knots = np.linspace(start, stop - 1, max(round((stop - start) / RATE / KNOT_TIME), 2) + 1)
        turned = np.degrees(np.interp(knots, frames, route.headings) - route.headings[start])
        yield "turn", np.array([start, stop]), tuple(turned.round().tolist())


def _recipe(gait: Gait, kind: str, phase: float, shape: tuple) -> Recipe:
    assert gait.stride and gait.stand
    speed = 1.0 if kind in ("stand", "turn") else gait.made_speed
    return Recipe(kind, gait.stride, gait.runs, gait.stand, speed, phase, shape)
