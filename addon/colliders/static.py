"""Colliders that keep their place: finds the few that are near, and asks their trees."""

from collections.abc import Callable
from math import inf

import numpy as np

from ...core.flight.collision_world import SurfaceHit
from ...core.math.triples import Vector
from ...core.math.vectors import Array
from . import collider_set
from .meshes import Geometry, MeshInstance, box_around, corners, moved
from .recording import Track

_REGION = 3.0  # m; the colliders within about this of a flight are kept at hand


class StaticColliders:
    def __init__(self, pieces: list[collider_set.Piece], matrices: Array, boxes: Array, begins: Array) -> None:
        self.pieces, self.matrices, self.begins = pieces, matrices, begins.tolist()
        self.lows, self.highs = boxes[:, 0].T.copy(), boxes[:, 1].T.copy()
        self._column: tuple[float, float, list] = inf, inf, []
        self._region = _REGION if len(pieces) > 6 else inf  # a few may as well all be at hand for good
        self._centre, self._reach, self._at_hand = (0.0, 0.0, 0.0), -1.0, []

    @staticmethod
    def of(
        scene: collider_set.ColliderSet,
        chosen: Array,
        resting: dict[Track, tuple[Array, Geometry]],
        begins: Callable[[Array], Array] = lambda uids: np.full(len(uids), -inf),
    ) -> "StaticColliders":
        """Join the chosen of a survey's pieces and some that rest for the while. `begins` says when owners collide."""
        pieces = [scene.pieces[index] for index in np.flatnonzero(chosen).tolist()]
        pieces += [
            collider_set.Piece(track.identity, track.owner, track.source, own) for track, (_, own) in resting.items()
        ]
        matrices = np.array([matrix for matrix, _ in resting.values()]).reshape(-1, 4, 4)
        bounds = np.array([geometry.bounds for _, geometry in resting.values()]).reshape(-1, 2, 3)
        return StaticColliders(
            pieces,
            np.concatenate([scene.matrices[chosen], matrices]),
            np.concatenate([scene.boxes[chosen], box_around(moved(corners(bounds), matrices))]),
            begins(np.r_[scene.owners[chosen, 0], [track.identity[0] for track in resting]]),
        )

    def nearest(self, point: Vector, time: float, limit: float) -> SurfaceHit | None:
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
                    entry[7:9] = solid, surface = self._solid(index), collider_set.surface_of(self.pieces[index])
                if near := solid.nearest(point, limit, surface):
                    best, limit = near, near.distance
        return best

    def height_under(self, x: float, y: float, z: float) -> float | None:
        """Return the height of the first surface straight below a point."""
        (cx, cy, column), reach = self._column, self._region
        if not (-reach < x - cx < reach and -reach < y - cy < reach):
            self._column = _, _, column = x, y, self._around((x, y), reach, 1e-4)
        best = -inf
        for (lx, ly, lz, hx, hy, hz), index in column:
            if lx < x < hx and ly < y < hy and lz < z and hz > best:
                solid = self.pieces[index].solid or self._solid(index)
                if (height := solid.height_under(x, y, z if z < hz + 0.01 else hz + 0.01)) > best:
                    best = height
        return best if best > -inf else None

    def _solid(self, index: int) -> MeshInstance:
        piece = self.pieces[index]
        piece.solid = piece.solid or MeshInstance(piece.geometry, self.matrices[index])
        return piece.solid

    def _gather(self, point: Vector, limit: float) -> None:
        self._centre, self._reach = point, self._region + 2 * limit
        self._at_hand = [
            [*box, self.begins[index], None, None, index] for box, index in self._around(point, self._reach)
        ]

    def _around(self, centre: tuple[float, ...], reach: float, margin: float = 0.0) -> list[tuple[list[float], int]]:
        """Return the box and index of each collider within reach, along as many axes as the centre has."""
        close = np.flatnonzero((self.lows[0] < centre[0] + reach) & (self.highs[0] > centre[0] - reach))
        for lows, highs, middle in zip(self.lows[1:], self.highs[1:], centre[1:], strict=False):
            close = close[(lows[close] < middle + reach) & (highs[close] > middle - reach)]
        boxes = np.concatenate([self.lows[:, close] - margin, self.highs[:, close] + margin])
        return list(zip(boxes.T.tolist(), close.tolist(), strict=True))
