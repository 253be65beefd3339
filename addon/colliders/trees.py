"""Builds BVH trees from arrays. A large mesh is split into tiles, whose trees are built as queries come near."""

from collections.abc import Callable, Sequence
from math import inf
from typing import Any

import numpy as np
from mathutils.bvhtree import BVHTree

from ...core.math.vectors import Array

MAX_UNTILED = 2_000_000  # triangles; one tree answers faster than tiles, so it is worth up to a second to build
_TILE_SIZE = 4000  # triangles, roughly
_MAX_TILE_SIZE = 16 * _TILE_SIZE  # triangles; a larger tile is tiled in turn
_MAX_CELLS = 40  # along an axis, so that a cell's index fits in 16 bits, which numpy sorts in linear time
_FAR = 1e30  # stands for infinity, with which Blender reports a miss as a hit
Hit = tuple[Any, Any, Any, Any]  # as a BVHTree returns it: position, normal, triangle and distance, or four Nones


def tree_of(vertices: Array, triangles: Array, most: int = MAX_UNTILED) -> "BVHTree | TiledTree":
    """Return a tree of (n, 3) vertices and (m, 3) triangles, which is tiled if there are more than `most` of those."""
    if len(triangles) > most:
        tiles = _tiles(vertices, triangles)
        if len(tiles) > 1:
            return TiledTree(vertices, triangles, tiles)
    tree: Any = BVHTree.FromPolygons(vertices.tolist(), triangles.tolist(), all_triangles=True)  # the stub says None
    return tree


def _tiles(vertices: Array, triangles: Array) -> list[Array]:
    """Return the triangles' indices, grouped by the grid cell that their first corners lie in."""
    cells_per_axis = min(int((len(triangles) / _TILE_SIZE) ** 0.5), _MAX_CELLS)
    first_corners = vertices.take(triangles[:, 0], axis=0).T
    lows, highs = _finite_box(first_corners)
    cells_per_length = cells_per_axis / max(float((highs - lows).max()), 1e-12)
    cells = np.zeros(len(triangles), np.uint16)
    for coordinates, low in zip(first_corners, lows, strict=True):
        # Unlike clip, fmin and fmax also put NaN in a cell.
        along = np.fmin(np.fmax((coordinates - low) * cells_per_length, 0), cells_per_axis - 1)
        cells = cells * cells_per_axis + along.astype(np.uint16)
    sizes = np.bincount(cells)
    return np.split(np.argsort(cells, kind="stable"), np.cumsum(sizes[sizes > 0])[:-1])


def _finite_box(points: Array) -> Array:
    """Return the box of (3, n) points, ignoring the non-finite coordinates that a 3D scan may have."""
    finite = (axis[np.isfinite(axis)] for axis in points)
    return np.array([(axis.min(initial=_FAR), axis.max(initial=-_FAR)) for axis in finite], np.float32).T


class TiledTree:
    """Answers `find_nearest` and `ray_cast` as one BVHTree of the whole mesh would."""

    def __init__(self, vertices: Array, triangles: Array, tiles: list[Array]) -> None:
        self._vertices = vertices
        self._triangles = triangles
        self._tiles = tiles
        self._trees: dict[int, BVHTree | TiledTree] = {}
        corners = (vertices.take(triangles.take(tile, axis=0).ravel(), axis=0).T for tile in tiles)
        self._lows, self._highs = np.stack([_finite_box(points) for points in corners], axis=-1)

    def find_nearest(self, point: Sequence[float], limit: float) -> Hit:
        position = np.array(point, np.float32)[:, None]
        offsets = np.minimum(np.maximum(position, self._lows), self._highs) - position
        distances = np.sqrt(np.einsum("ij,ij->j", offsets, offsets))
        return self._nearest_hit(distances, limit, lambda tree, limit: tree.find_nearest(point, limit))

    def ray_cast(self, start: Sequence[float], direction: Sequence[float], limit: float = _FAR) -> Hit:
        # The slab test, on every tile's box.
        origin = np.array(start)[:, None]
        step = np.array([part or 1e-30 for part in direction])[:, None]
        to_lows = (self._lows - origin) / step
        to_highs = (self._highs - origin) / step
        enters = np.minimum(to_lows, to_highs).max(axis=0, initial=0)
        leaves = np.maximum(to_lows, to_highs).min(axis=0)
        distances = np.where(enters <= leaves, enters, inf)
        return self._nearest_hit(distances, limit, lambda tree, limit: tree.ray_cast(start, direction, limit))

    def _nearest_hit(self, distances: Array, limit: float, query: Callable[[Any, float], Hit]) -> Hit:
        """Query the tiles in the order of their boxes' distances, until none can hold anything nearer."""
        best = None, None, None, None
        while distances[tile := int(distances.argmin())] < limit:
            distances[tile] = inf
            position, normal, triangle, distance = query(self._tree(tile), limit)
            if position is not None:
                best = position, normal, self._tiles[tile][triangle], distance
                limit = distance
        return best

    def _tree(self, tile: int) -> "BVHTree | TiledTree":
        if tile not in self._trees:
            used, triangles = np.unique(self._triangles[self._tiles[tile]], return_inverse=True)
            self._trees[tile] = tree_of(self._vertices[used], triangles.reshape(-1, 3), _MAX_TILE_SIZE)
        return self._trees[tile]
