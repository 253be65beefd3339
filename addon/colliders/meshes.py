"""Meshes as BVH trees: one tree a mesh, in its own space, shared by instances and built on first need."""

from math import inf, sqrt
from typing import Any

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree

from ...core.flight.collision_world import Surface, SurfaceHit
from ...core.math.triples import ZERO, Vector
from ...core.math.vectors import Array
from .. import memory
from .trees import MOST_AT_ONCE, tree_of

_ROUNDING = 3e-7  # of single precision, over a few operations
_TRIANGLE = np.dtype((np.int32, 3))  # Blender keeps the numbers of its three corners


def vertices_of(mesh: bpy.types.Mesh) -> Array:
    points = np.empty(3 * len(mesh.vertices), np.float32)
    if len(points):
        mesh.attributes["position"].data.foreach_get("vector", points)
    return points.reshape(-1, 3)


def triangles_of(mesh: bpy.types.Mesh) -> Array:
    vertices = np.empty(len(mesh.loops), np.int32)
    if len(vertices):
        mesh.attributes[".corner_vert"].data.foreach_get("value", vertices)
    return vertices[memory.view(mesh.loop_triangles, _TRIANGLE)]


def evaluated_arrays(shown: bpy.types.Object) -> tuple[Array, Array]:
    mesh = shown.to_mesh()
    arrays = (vertices_of(mesh), triangles_of(mesh)) if mesh else (np.zeros((0, 3)), np.zeros((0, 3), int))
    shown.to_mesh_clear()
    return arrays


class Geometry:
    """An evaluated mesh. It is read at once if it exists only while instances are being listed."""

    def __init__(self, source: bpy.types.Object | None, arrays: tuple[Array, Array] | None, bounds: Array) -> None:
        self.source, self._arrays, self.bounds = source, arrays, bounds
        self.owners: set[int] = set()
        self._trees: dict[bytes, Any] = {}

    @staticmethod
    def of_arrays(vertices: Array, triangles: Array) -> "Geometry":
        return Geometry(None, (vertices, triangles), np.array([vertices.min(axis=0), vertices.max(axis=0)], float))

    def arrays(self) -> tuple[Array, Array]:
        if self._arrays is None:
            self._arrays = evaluated_arrays(self._shown())
        return self._arrays

    def vertices(self) -> Array:
        return self._arrays[0] if self._arrays else vertices_of(self._shown().data)

    def _shown(self) -> Any:
        assert self.source
        return self.source.evaluated_get(bpy.context.evaluated_depsgraph_get())

    def tree(self, stretch: Array | None, origin: Array) -> Any:
        """Return the tree of the mesh as it is, or moved to an origin and stretched."""
        key = b"" if stretch is None else (stretch.round(5) + 0.0).tobytes()
        if key not in self._trees:
            if stretch is None and self.source and len(self._shown().data.loop_triangles) <= MOST_AT_ONCE:
                self._trees[key] = BVHTree.FromObject(self.source, bpy.context.evaluated_depsgraph_get())
            else:
                vertices, triangles = self.arrays()
                self._trees[key] = tree_of(vertices if stretch is None else (vertices - origin) @ stretch.T, triangles)
        return self._trees[key]


class MeshInstance:
    """A tree placed in the world by a rotation or reflection, an even scale and a shift."""

    __slots__ = ("_axes", "_down", "_find", "_is_moved", "_noise", "_origin", "_scale", "_tree", "face")

    def __init__(self, geometry: Geometry, matrix: Array) -> None:
        left, scales, right = np.linalg.svd(matrix[:3, :3])
        scale = max(float(scales[0]), 1e-12)
        middle, size = geometry.bounds.mean(axis=0), float(np.ptp(geometry.bounds, axis=0).max())
        # Uneven scale bends distances, and a mesh far from its origin wastes the tree's precision.
        if scales[2] > 0.99999 * scale and np.abs(middle).max() < 10 * size:
            stretch, middle = None, np.zeros(3)
        else:
            stretch = right.T * (scales / scale) @ right
        self._tree = geometry.tree(stretch, middle)
        self._find = self._tree.find_nearest
        self._noise = _ROUNDING * float(np.abs(geometry.bounds - middle).max())
        self._axes: Any = tuple((left @ right).T.ravel().tolist())
        self._scale = scale
        self._origin = tuple((matrix[:3, :3] @ middle + matrix[:3, 3]).tolist())
        self._down = tuple(-part for part in self._axes[2::3])
        self._is_moved = stretch is not None or not np.array_equal(matrix, np.eye(4))
        self.face = 0  # the last one found

    def _inward(self, point: Vector) -> Vector:
        (a, b, c, d, e, f, g, h, i), (x, y, z), scale = self._axes, self._origin, self._scale
        x, y, z = (point[0] - x) / scale, (point[1] - y) / scale, (point[2] - z) / scale
        return a * x + b * y + c * z, d * x + e * y + f * z, g * x + h * y + i * z

    def nearest(self, point: Vector, limit: float, surface: Surface) -> SurfaceHit | None:
        x, y, z = point = self._inward(point) if self._is_moved else point
        spot, face, self.face, _ = self._find(point, limit / self._scale)
        if spot is None:
            return None
        x, y, z, nx, ny, nz = x - spot.x, y - spot.y, z - spot.z, face.x, face.y, face.z
        distance, height = sqrt(x * x + y * y + z * z), x * nx + y * ny + z * nz
        # Over a face, its own normal is exact, where the direction to a rounded point is not.
        on_face = abs(height) >= distance - self._noise and bool(nx or ny or nz)
        if on_face:
            distance, x, y, z = (height, nx, ny, nz) if height >= 0.0 else (-height, -nx, -ny, -nz)
        elif distance:
            x, y, z = x / distance, y / distance, z / distance
        else:
            z = 1.0
        if self._is_moved:
            a, b, c, d, e, f, g, h, i = self._axes
            x, y, z = a * x + d * y + g * z, b * x + e * y + h * z, c * x + f * y + i * z
        return SurfaceHit(distance * self._scale, (x, y, z), on_face, surface, ZERO)

    def height_under(self, x: float, y: float, top: float) -> float:
        start, down = self._inward((x, y, top)), self._down
        distance = self._tree.ray_cast(start, down)[3]
        if distance is None:
            # A ray can slip through the seam between two faces.
            distance = self._tree.ray_cast(
                [part + 30 * (1 + axis) * self._noise for axis, part in enumerate(start)], down
            )[3]
        return -inf if distance is None else top - distance * self._scale


def corners(bounds: Array) -> Array:
    """Return the eight corners of (..., 2, 3) boxes."""
    return bounds[..., np.indices((2, 2, 2)).reshape(3, -1).T, np.arange(3)]


def moved(points: Array, matrices: Array) -> Array:
    return points @ np.swapaxes(matrices[..., :3, :3], -1, -2) + matrices[..., None, :3, 3]


def box_around(points: Array) -> Array:
    return np.stack([points.min(axis=-2), points.max(axis=-2)], axis=-2)
