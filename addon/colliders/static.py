"""Queries the colliders that keep still: a broad phase on their boxes, then their trees."""

from collections.abc import Callable
from math import inf
from typing import NamedTuple

import numpy as np

from ...core.flight.collision_world import Surface, SurfaceHit
from ...core.math.triples import Vector
from ...core.math.vectors import Array
from .collider_set import ColliderMesh, ColliderSet
from .meshes import Geometry, MeshInstance, box_around, corners, transformed
from .samples import ColliderTrack

_REGION = 3.0  # m; the colliders this near a query are listed once, and that list serves the queries that follow
_FEW_COLLIDERS = 6  # with no more than this, all are listed once and for all
_COLUMN_MARGIN = 1e-4  # m added to each box, so that a vertical ray along its side still finds it
_RAY_CLEARANCE = 0.01  # m; a downward ray starts no higher than this above a collider's box
_Box = list[float]  # the low corner, then the high one; the hot loops are quicker on floats than on arrays


class Resting(NamedTuple):
    """A dynamic collider that keeps still for as long as it matters."""

    track: ColliderTrack
    matrix: Array
    geometry: Geometry


class StaticColliders:
    def __init__(self, meshes: list[ColliderMesh], matrices: Array, boxes: Array, active_from: Array) -> None:
        """The arrays have a row for each mesh. `active_from` has the time from which it collides."""
        self.meshes = meshes
        self.lows = boxes[:, 0].T.copy()  # (3, n)
        self.highs = boxes[:, 1].T.copy()
        self._matrices = matrices
        self._active_from = active_from.tolist()
        self._region = _REGION if len(meshes) > _FEW_COLLIDERS else inf
        self._narrow_phase: dict[int, tuple[MeshInstance, Surface]] = {}

        # The colliders in a cube around a recent `nearest` query.
        self._centre = (0.0, 0.0, 0.0)
        self._reach = -1.0
        self._nearby: list[tuple[_Box, int]] = []
        # The colliders in a vertical column around a recent `height_under` query.
        self._column_centre = (inf, inf)
        self._column: list[tuple[_Box, int]] = []

    @staticmethod
    def of(
        colliders: ColliderSet,
        mask: Array,
        resting: list[Resting],
        active_from: Callable[[Array], Array] = lambda uids: np.full(len(uids), -inf),
    ) -> "StaticColliders":
        """Join a collider set's masked meshes and some resting ones. `active_from` maps owner uids to times."""
        meshes = [colliders.meshes[index] for index in np.flatnonzero(mask).tolist()]
        meshes += [ColliderMesh(track.identity, track.owner, track.source, geometry) for track, _, geometry in resting]
        matrices = np.array([each.matrix for each in resting]).reshape(-1, 4, 4)
        bounds = np.array([each.geometry.bounds for each in resting]).reshape(-1, 2, 3)
        return StaticColliders(
            meshes,
            np.concatenate([colliders.matrices[mask], matrices]),
            np.concatenate([colliders.boxes[mask], box_around(transformed(corners(bounds), matrices))]),
            active_from(np.r_[colliders.owner_uids[mask], [each.track.owner_uid for each in resting]]),
        )

    def nearest(self, point: Vector, time: float, limit: float) -> SurfaceHit | None:
        """Return the nearest surface, if one is within the limit."""
        x, y, z = point
        cx, cy, cz = self._centre
        spare = self._reach - limit
        if not (-spare < x - cx < spare and -spare < y - cy < spare and -spare < z - cz < spare):
            self._centre = point
            self._reach = self._region + 2 * limit
            self._nearby = self._boxes_around(point, self._reach)
        best = None
        for (lx, ly, lz, hx, hy, hz), index in self._nearby:
            if (
                lz - limit < z < hz + limit
                and lx - limit < x < hx + limit
                and ly - limit < y < hy + limit
                and time >= self._active_from[index]
            ):
                if index not in self._narrow_phase:
                    self._narrow_phase[index] = self._instance(index), self.meshes[index].surface
                instance, surface = self._narrow_phase[index]
                if hit := instance.nearest(point, limit, surface):
                    best, limit = hit, hit.distance
        return best

    def height_under(self, x: float, y: float, z: float) -> float | None:
        """Return the height of the first surface straight below a point."""
        cx, cy = self._column_centre
        reach = self._region
        if not (-reach < x - cx < reach and -reach < y - cy < reach):
            self._column_centre = x, y
            self._column = self._boxes_around((x, y), reach, _COLUMN_MARGIN)
        best = -inf
        for (lx, ly, lz, hx, hy, hz), index in self._column:
            if lx < x < hx and ly < y < hy and lz < z and hz > best:
                instance = self.meshes[index].instance or self._instance(index)
                top = hz + _RAY_CLEARANCE
                height = instance.height_under(x, y, z if z < top else top)
                if height > best:
                    best = height
        return best if best > -inf else None

    def _instance(self, index: int) -> MeshInstance:
        mesh = self.meshes[index]
        mesh.instance = mesh.instance or MeshInstance(mesh.geometry, self._matrices[index])
        return mesh.instance

    def _boxes_around(self, centre: tuple[float, ...], reach: float, margin: float = 0.0) -> list[tuple[_Box, int]]:
        """Return the box and index of each collider within reach, along as many axes as the centre has."""
        near = np.flatnonzero((self.lows[0] < centre[0] + reach) & (self.highs[0] > centre[0] - reach))
        for lows, highs, middle in zip(self.lows[1:], self.highs[1:], centre[1:], strict=False):
            near = near[(lows[near] < middle + reach) & (highs[near] > middle - reach)]
        boxes = np.concatenate([self.lows[:, near] - margin, self.highs[:, near] + margin])
        return list(zip(boxes.T.tolist(), near.tolist(), strict=True))
