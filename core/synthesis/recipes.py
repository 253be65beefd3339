"""Describes a clip to synthesize."""

import json
from typing import NamedTuple

from ..matching.strides import ClipRange

KNOT_TIME = 0.3  # s between the headings that describe a turn on the spot


class Recipe(NamedTuple):
    """All that a synthesized clip depends on. Its key is stored in plans, which can so synthesize it again."""

    kind: str  # cycle, stand, start, stop, corner, steps or turn
    stride: ClipRange
    runs: bool
    stand: ClipRange
    speed: float
    phase: float = 0.0
    shape: tuple[float, ...] = ()  # a corner's angle, a few steps' length, or a turn's headings; degrees and metres

    @property
    def key(self) -> str:
        return json.dumps(self, separators=(",", ":"))

    @staticmethod
    def of(key: str) -> "Recipe":
        kind, stride, runs, stand, speed, phase, shape = json.loads(key)
        return Recipe(kind, ClipRange(*stride), runs, ClipRange(*stand), speed, phase, tuple(shape))
