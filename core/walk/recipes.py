"""Works out which clips to make for a route: cycles, starts, stops, corners, stands and turns on the spot."""

import json
from collections.abc import Iterator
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
_STARTS, _STOPS, _CORNERS = (0.0, 0.5), np.arange(6) / 6, np.arange(3) / 3
_TIGHT_TURN = 1.3  # rad/s; the warp steers a straight cycle round anything wider
_CORNER_ANGLE = 45  # degrees to which a corner's angle is rounded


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


def recipes_for(route: Route) -> set[Recipe]:
    def made(frames: Array | slice, kind: str, phases: object = (0.0,), shape: tuple = ()) -> Iterator[Recipe]:
        for gait in (route.gaits[case] for case in np.unique(route.case[frames])):
            yield from (_recipe(gait, kind, phase, shape) for phase in np.ravel(phases) if gait.stride and gait.stand)

    travelling, end = route.travelling, len(route.roots)
    found = {*made(travelling, "cycle"), *made(~travelling, "stand")}
    travelled = accumulate(quat.length(np.diff(route.roots[:, :2], axis=0)))
    for start, stop in runs(travelling).tolist():
        # The gait that counts is the one that has been reached, a second from the stand.
        found |= {*made(slice(start, min(start + int(RATE), stop) if start else 0), "start", _STARTS)}
        found |= {*made(slice(max(stop - int(RATE), start), stop if stop < end else 0), "stop", _STOPS)}
        length, gait = float(travelled[stop - 1] - travelled[start]), route.gaits[route.case[start]]
        if start > 0 and stop < end and length < gait.speed**2 / grip(gait.speed) + usual_stride(gait.speed, gait.runs) / 2:
            found |= {*made(slice(start, start + 1), "steps", _STARTS, (max(round(length, 1), 0.1),))}
    headings = np.degrees(route.headings)
    turning = blur(rate_of(route.headings), 0.1) * travelling
    for start, stop in runs(np.abs(turning) > _TIGHT_TURN).tolist():
        angle = headings[min(stop + int(RATE / 3), end - 1)] - headings[max(start - int(RATE / 3), 0)]
        angle = int(np.clip(round(angle / _CORNER_ANGLE), -4, 4)) * _CORNER_ANGLE
        found |= {*made(slice(start, start + 1), "corner", _CORNERS, (angle,))}
    for start, stop in route.turns.tolist():
        knots = np.linspace(start, stop - 1, max(round((stop - start) / RATE / KNOT_TIME), 2) + 1)
        turned = np.interp(knots, np.arange(end), headings) - headings[start]
        found |= {*made(slice(start, start + 1), "turn", shape=tuple(turned.round().tolist()))}
    return found


def _recipe(gait: Gait, kind: str, phase: float, shape: tuple) -> Recipe:
    assert gait.stride and gait.stand
    speed = 1.0 if kind in ("stand", "turn") else gait.made_speed
    return Recipe(kind, gait.stride, gait.runs, gait.stand, speed, round(float(phase), 2), shape)
