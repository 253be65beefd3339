"""Keeps waypoints, and the ends of blocked stretches, where they were put when their path is edited."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...core.locomotion.path import length_shares
from ...core.math import vectors as vec
from ...core.math.resampling import interpolated
from ...core.math.vectors import Array

_STAYS, _FOLLOWS = 0.05, 1.0  # of the character's size: how near its spot the path must pass, in two tries
_ANCHOR_OF = {"place": "anchor", "start": "start_anchor", "end": "end_anchor"}


class Anchor(NamedTuple):
    """Where a place on the path lay when it was last added or baked."""

    path: str
    spline: int
    place: float  # the share of the path's length
    count: int  # of the path's points
    index: float  # among those
    spot: list[float]

    def store(self, owner: Any, field: str) -> None:
        setattr(owner, field, self.place)
        setattr(owner, _ANCHOR_OF[field], json.dumps(self._asdict()))


def _placed(character: Any) -> Iterator[tuple[Any, str]]:
    yield from ((waypoint, "place") for waypoint in character.waypoints)
    yield from ((block, field) for block in character.blocks for field in ("start", "end"))


def store(character: Any, anchors: Sequence[Anchor]) -> None:
    for anchor, (owner, field) in zip(anchors, _placed(character), strict=True):
        anchor.store(owner, field)


@dataclass(frozen=True, eq=False)
class DrawnPath:
    """A character's path as it now is."""

    name: str
    spline: int
    points: Array

    @staticmethod
    def of(character: Any, points: Array) -> "DrawnPath":
        return DrawnPath(character.path.name, character.spline, points)

    @cached_property
    def _shares(self) -> Array:
        return length_shares(self.points)

    def anchors(self, character: Any, size: float) -> list[Anchor]:
        """Return where each waypoint now lies, and then the start and end of each block."""
        return [self.anchor(self._place(owner, field, size)) for owner, field in _placed(character)]

    def anchor(self, place: float) -> Anchor:
        place, count = float(np.float32(place)), len(self.points)  # as Blender will store it
        index, spot = np.interp(place, self._shares, np.arange(count)), interpolated(place, self._shares, self.points)
        return Anchor(self.name, self.spline, place, count, float(index), spot.tolist())

    def nearest(self, spot: Array) -> tuple[Array, Array]:
        """Return where each segment comes nearest to a spot, as a share of the whole, and how near."""
        parts, distances = vec.nearest_on_segments(self.points[:-1] - spot, np.diff(self.points, axis=0))
        return self._shares[:-1] + parts * np.diff(self._shares), distances

    def _place(self, owner: Any, field: str, size: float) -> float:
        """It keeps its spot if the path still passes there. Otherwise it goes with the stretch that it was on."""
        place, stored = getattr(owner, field), getattr(owner, _ANCHOR_OF[field])
        old = Anchor(**json.loads(stored)) if stored else None
        if not old or old[:3] != (self.name, self.spline, place) or place in (0, 1):
            return place
        shares, distances = self.nearest(np.array(old.spot))
        # Where a path crosses itself, the pass is meant that comes at about the same share.
        best = (distances + _STAYS * size * np.abs(shares - place)).argmin()
        if distances[best] > _STAYS * size and len(self.points) == old.count:
            return float(np.interp(old.index, np.arange(old.count), self._shares))
        moved = abs(shares[best] - place) > 1e-6
        return float(shares[best]) if moved and distances[best] < _FOLLOWS * size else place
