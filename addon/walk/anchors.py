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
from .. import rollback

# In the character's size, where an adult's metre is one:
_STAYS = 0.05  # an anchor keeps its position if the path still passes this near
_FOLLOWS = 1.0  # and moves to the nearest point within this, if points were added or removed
_SAME_SHARE = 1e-6  # single precision
_ANCHOR_OF = {"place": "anchor", "start": "start_anchor", "end": "end_anchor"}


class Anchor(NamedTuple):
    """Where a share of the path lay when it was last added or baked. It is stored under these names."""

    path: str
    spline: int
    place: float  # the share of the path's length
    count: int  # of the path's points
    index: float  # among those
    spot: list[float]  # the position

    def store(self, owner: Any, field: str) -> None:
        rollback.keep(owner, field, _ANCHOR_OF[field])
        setattr(owner, field, self.place)
        setattr(owner, _ANCHOR_OF[field], json.dumps(self._asdict()))


def store(character: Any, anchors: Sequence[Anchor]) -> None:
    for anchor, (owner, field) in zip(anchors, _anchored_fields(character), strict=True):
        anchor.store(owner, field)


@dataclass(frozen=True, eq=False)
class DrawnPath:
    """A character's path as it now is, in scene units."""

    name: str
    spline: int
    points: Array

    @staticmethod
    def of(character: Any, points: Array) -> "DrawnPath":
        return DrawnPath(character.path.name, character.spline, points)

    def anchors(self, character: Any, scale: float) -> list[Anchor]:
        """Return where each waypoint now lies, and then the start and end of each block."""
        return [self.anchor(self._present_share(owner, field, scale)) for owner, field in _anchored_fields(character)]

    def anchor(self, share: float) -> Anchor:
        share, count = float(np.float32(share)), len(self.points)  # as Blender will store it
        index = float(np.interp(share, self._shares, np.arange(count)))
        return Anchor(
            self.name, self.spline, share, count, index, interpolated(share, self._shares, self.points).tolist()
        )

    def nearest(self, position: Array) -> tuple[Array, Array]:
        """Return where each segment comes nearest to a position, as a share of the whole path, and how near."""
        parts, distances = vec.nearest_on_segments(self.points[:-1] - position, np.diff(self.points, axis=0))
        return self._shares[:-1] + parts * np.diff(self._shares), distances

    @cached_property
    def _shares(self) -> Array:
        return length_shares(self.points)

    def _present_share(self, owner: Any, field: str, scale: float) -> float:
        """An anchor keeps its position if the path still passes there. Otherwise it moves with its part of the path."""
        share, stored = getattr(owner, field), getattr(owner, _ANCHOR_OF[field])
        old = Anchor(**json.loads(stored)) if stored else None
        if not old or (old.path, old.spline, old.place) != (self.name, self.spline, share) or share in (0, 1):
            return share
        shares, distances = self.nearest(np.array(old.spot))
        # Where a path crosses itself, take the pass that comes at about the same share.
        best = (distances + _STAYS * scale * np.abs(shares - share)).argmin()
        if distances[best] > _STAYS * scale and len(self.points) == old.count:
            return float(np.interp(old.index, np.arange(old.count), self._shares))
        has_moved = abs(shares[best] - share) > _SAME_SHARE
        return float(shares[best]) if has_moved and distances[best] < _FOLLOWS * scale else share


def _anchored_fields(character: Any) -> Iterator[tuple[Any, str]]:
    yield from ((waypoint, "place") for waypoint in character.waypoints)
    yield from ((block, field) for block in character.blocks for field in ("start", "end"))
