"""BVH trees from arrays. A large mesh is cut into tiles, whose trees are built as queries come near."""

from collections.abc import Callable, Sequence
from math import inf
from typing import Any

import numpy as np
from mathutils.bvhtree import BVHTree

from ...core.math.vectors import Array

MOST_AT_ONCE = 2_000_000  # triangles; one tree answers sooner than tiles, so it is worth up to a second's wait
_TILE = 4000  # triangles, roughly
_MOST_CELLS = 40  # along an axis, so that a cell's number has 16 bits, which numpy sorts in linear time
_FAR = 1e30  # within an infinite limit, Blender reports a miss as a hit
Hit = tuple[Any, Any, Any, Any]  # as a BVHTree has it: place, normal, triangle and distance, or four Nones


def tree_of(vertices: Array, triangles: Array, most: int = MOST_AT_ONCE) -> Any:
    if len(triangles) > most and len(tiles := _tiles(vertices, triangles)) > 1:
        return Tiled(vertices, triangles, tiles)
    return BVHTree.FromPolygons(vertices.tolist(), triangles.tolist(), all_triangles=True)


def _tiles(vertices: Array, triangles: Array) -> list[Array]:
    """Return the triangles' numbers, grouped by the cell of a grid that their first corners lie in."""
    count = min(int((len(triangles) / _TILE) ** 0.5), _MOST_CELLS)
    firsts = vertices.take(triangles[:, 0], axis=0).T
    lows, highs = _box(firsts)
    density, cells = count / max(float((highs - lows).max()), 1e-12), np.zeros(len(triangles), np.uint16)
    for axis, low in zip(firsts, lows, strict=True):
        cells = cells * count + np.fmin(np.fmax((axis - low) * density, 0), count - 1).astype(np.uint16)
    sizes = np.bincount(cells)
    return np.split(np.argsort(cells, kind="stable"), np.cumsum(sizes[sizes > 0])[:-1])


def _box(axes: Array) -> Array:
    """A scan may have vertices that are not finite, which must not hide the rest."""
    sound = (axis[np.isfinite(axis)] for axis in axes)
    return np.array([(axis.min(initial=_FAR), axis.max(initial=-_FAR)) for axis in sound], np.float32).T


class Tiled:
    """Answers as one tree of the whole mesh would. A tile that is itself large is tiled in turn."""

    def __init__(self, vertices: Array, triangles: Array, tiles: list[Array]) -> None:
        self._vertices, self._triangles, self._tiles = vertices, triangles, tiles
        self._trees: dict[int, Any] = {}
        corners = (vertices.take(triangles.take(tile, axis=0).ravel(), axis=0).T for tile in tiles)
        self._lows, self._highs = np.stack([_box(axes) for axes in corners], axis=-1)

    def find_nearest(self, point: Sequence[float], limit: float) -> Hit:
        place = np.array(point, np.float32)[:, None]
        outside = np.minimum(np.maximum(place, self._lows), self._highs) - place
        distances = np.sqrt(np.einsum("ij,ij->j", outside, outside))
        return self._first(distances, limit, lambda tree, limit: tree.find_nearest(point, limit))

    def ray_cast(self, start: Sequence[float], direction: Sequence[float], limit: float = _FAR) -> Hit:
        place, way = np.array(start)[:, None], np.array([part or 1e-30 for part in direction])[:, None]
        low, high = (self._lows - place) / way, (self._highs - place) / way
        enters, leaves = np.minimum(low, high).max(axis=0, initial=0), np.maximum(low, high).min(axis=0)
        distances = np.where(enters <= leaves, enters, inf)
        return self._first(distances, limit, lambda tree, limit: tree.ray_cast(start, direction, limit))

    def _first(self, distances: Array, limit: float, ask: Callable[[Any, float], Hit]) -> Hit:
        """Ask the tiles in the order of their boxes' distances, until none can hold anything nearer."""
        best = None, None, None, None
        while distances[tile := int(distances.argmin())] < limit:
            distances[tile] = inf
            place, normal, triangle, distance = ask(self._tree(tile), limit)
            if place is not None:
                best, limit = (place, normal, self._tiles[tile][triangle], distance), distance
        return best

    def _tree(self, tile: int) -> Any:
        if tile not in self._trees:
            used, triangles = np.unique(self._triangles[self._tiles[tile]], return_inverse=True)
            self._trees[tile] = tree_of(self._vertices[used], triangles.reshape(-1, 3), 16 * _TILE)
        return self._trees[tile]
