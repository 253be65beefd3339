"""Colliders that keep their place: finds the few that are near, and asks their trees."""

from math import inf

import numpy as np

from ...core.flight.surroundings import Near
from ...core.flight.vectors import Vector
from ...core.quaternions import Array
from . import survey
from .solids import Solid

_REGION = 3.0  # m; the colliders within about this of a flight are kept at hand


class Still:
    def __init__(self, pieces: list[survey.Piece], matrices: Array, boxes: Array, begins: Array) -> None:
        self.pieces, self.matrices, self.begins = pieces, matrices, begins.tolist()
        self.lows, self.highs = boxes[:, 0].T.copy(), boxes[:, 1].T.copy()
        self._column: tuple[float, float, list] = inf, inf, []
        self._centre, self._reach, self._at_hand = (0.0, 0.0, 0.0), -1.0, []

    def nearest(self, point: Vector, time: float, limit: float) -> Near | None:
        (x, y, z), (cx, cy, cz), spare = point, self._centre, self._reach - limit
        if not (-spare < x - cx < spare and -spare < y - cy < spare and -spare < z - cz < spare):
            self._gather(point, limit)
        best = None
        for entry in self._at_hand:
            lx, ly, lz, hx, hy, hz, begins, solid, surface, index = entry
            if (
                lz - limit < z < hz + limit
                and lx - limit < x < hx + limit
                and ly - limit < y < hy + limit
                and time >= begins
            ):
                if solid is None:
                    entry[7:9] = solid, surface = self._solid(index), survey.surface_of(self.pieces[index])
                if near := solid.nearest(point, limit, surface):
                    best, limit = near, near.distance
        return best

    def height_under(self, x: float, y: float, z: float) -> float | None:
        """Return the height of the first surface straight below a point."""
        if not (-_REGION < x - self._column[0] < _REGION and -_REGION < y - self._column[1] < _REGION):
            centre = np.array([[x], [y]])
            close = np.flatnonzero(
                ((self.lows[:2] < centre + _REGION) & (self.highs[:2] > centre - _REGION)).all(axis=0)
            )
            boxes = np.r_[self.lows[:, close] - 1e-4, self.highs[:, close] + 1e-4].T.tolist()
            self._column = x, y, list(zip(boxes, close.tolist(), strict=True))
        best = -inf
        for (lx, ly, lz, hx, hy, hz), index in self._column[2]:
            if lx < x < hx and ly < y < hy and lz < z and hz > best:
                solid = self.pieces[index].solid or self._solid(index)
                if (height := solid.height_under(x, y, z if z < hz + 0.01 else hz + 0.01)) > best:
                    best = height
        return best if best > -inf else None

    def _solid(self, index: int) -> Solid:
        piece = self.pieces[index]
        piece.solid = piece.solid or Solid(piece.geometry, self.matrices[index])
        return piece.solid

    def _gather(self, point: Vector, limit: float) -> None:
        # With only a few colliders, they may as well all be at hand for good.
        self._centre, self._reach = point, _REGION + 2 * limit if len(self.pieces) > 6 else inf
        close = np.flatnonzero((self.lows[0] < point[0] + self._reach) & (self.highs[0] > point[0] - self._reach))
        centre = np.array(point)[:, None]
        close = close[
            ((self.lows[:, close] < centre + self._reach) & (self.highs[:, close] > centre - self._reach)).all(axis=0)
        ]
        boxes = np.r_[self.lows[:, close], self.highs[:, close]].T.tolist()
        self._at_hand = [
            [*box, self.begins[index], None, None, index] for box, index in zip(boxes, close.tolist(), strict=True)
        ]
