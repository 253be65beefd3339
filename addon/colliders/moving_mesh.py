"""The narrow phase for one collider that moves or deforms: its nearest surface at any moment."""

from bisect import bisect_right
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...core.flight.collision_world import Surface, SurfaceHit
from ...core.math import vectors as vec
from ...core.math.triples import Vector, triple
from ...core.math.vectors import Array
from .meshes import Geometry, MeshInstance, corners, transformed
from .samples import ColliderTrack

_UNIFORM_SCALE = 0.9999  # the smallest scale over the largest, from which a scale counts as uniform
_SCALE_TOLERANCE = 1e-5  # relative change within which a scale counts as constant
_VANISHED_SCALE = 1e-6  # of its largest size, below which a collider is not hit
_FRAME_TOLERANCE = 1e-7  # frames; rounding this far short of a sample still selects the interval that begins there


class _Reference(NamedTuple):
    """A rigid collider at the sample where it is largest, which is where its tree is placed."""

    instance: MeshInstance
    origin: Array
    relative: Array  # (samples, 3, 3), each sample's rotation and scale relative to it


class _Deformation(NamedTuple):
    """A deforming collider over one interval, in the world."""

    interval: int
    start: Array  # (vertices, 3)
    displacement: Array  # (vertices, 3)
    lows: Array  # (triangles, 3), the corners of the box that each triangle sweeps
    highs: Array


class MovingMesh:
    """Every point moves in a straight line over each interval between two samples. Velocities are in m per frame."""

    def __init__(self, track: ColliderTrack, frames: Array, geometry: Geometry | None) -> None:
        """`geometry` is the mesh of a collider that does not deform."""
        self.frames = [frame for frame in frames.tolist() if frame in track.samples]
        samples = [track.samples[frame] for frame in self.frames]
        self._durations = np.diff(self.frames)
        self._matrices = np.array([sample.matrix for sample in samples])
        self._geometry = geometry
        # The vertices and triangles at each sample, or none if the collider is rigid.
        self._meshes = [sample.shape.arrays for sample in samples if sample.shape.arrays]
        if self._meshes and len({sample.shape.checksum for sample in samples}) == 1:
            self._geometry = Geometry.of_arrays(*self._meshes[0])
            self._meshes = []
        if self._geometry and _changes_proportions(self._matrices):
            self._meshes = [self._geometry.arrays()] * len(samples)
        self._deformation: _Deformation | None = None
        self._velocity_bounds: dict[int, tuple[Vector, float]] = {}

    def interval_at(self, frame: float) -> int:
        return min(max(bisect_right(self.frames, frame + _FRAME_TOLERANCE) - 1, 0), len(self.frames) - 2)

    def velocity_bounds(self, interval: int) -> tuple[Vector, float]:
        """Return the mean velocity over an interval, and the most that any point's differs from it."""
        if interval not in self._velocity_bounds:
            start, end = self._endpoints(interval)
            velocities = (end - start) / self._durations[interval]
            mean = velocities.mean(axis=0)
            self._velocity_bounds[interval] = triple(mean), float(vec.length(velocities - mean).max())
        return self._velocity_bounds[interval]

    def nearest(self, point: Vector, frame: float, limit: float, surface: Surface) -> SurfaceHit | None:
        """Return the nearest surface point on a frame, if one is within the limit."""
        interval = self.interval_at(frame)
        fraction = min((frame - self.frames[interval]) / self._durations[interval], 1.0)
        query = self._nearest_deformed if self._meshes else self._nearest_rigid
        return query(point, interval, fraction, limit, surface)

    def _endpoints(self, interval: int) -> tuple[Array, Array]:
        """Return world points at the start and end of an interval: the vertices, or a rigid collider's box corners."""
        if self._meshes:
            start, end = self._meshes[interval][0], self._meshes[interval + 1][0]
            if len(end) != len(start):  # the topology changes, so the first mesh is held
                end = start
        else:
            assert self._geometry
            start = end = corners(self._geometry.bounds)
        return transformed(start, self._matrices[interval]), transformed(end, self._matrices[interval + 1])

    @cached_property
    def _reference(self) -> _Reference:
        assert self._geometry
        matrix = self._matrices[np.abs(np.linalg.det(self._matrices)).argmax()]
        relative = self._matrices[:, :3, :3] @ np.linalg.pinv(matrix[:3, :3])
        return _Reference(MeshInstance(self._geometry, matrix), matrix[:3, 3], relative)

    def _nearest_rigid(
        self, point: Vector, interval: int, fraction: float, limit: float, surface: Surface
    ) -> SurfaceHit | None:
        """Transform the point to the reference pose, query the tree there, and transform the hit back."""
        instance, reference_origin, relative = self._reference
        linear_change = relative[interval + 1] - relative[interval]
        displacement = self._matrices[interval + 1, :3, 3] - self._matrices[interval, :3, 3]
        linear = relative[interval] + fraction * linear_change
        origin = self._matrices[interval, :3, 3] + fraction * displacement
        scale = float(np.sqrt((linear**2).sum() / 3))
        if scale < _VANISHED_SCALE:
            return None
        local = (point - origin) @ linear / scale**2
        hit = instance.nearest(triple(local + reference_origin), limit / scale, surface)
        if hit is None:
            return None
        on_surface = local - hit.distance * np.array(hit.normal)
        velocity = (linear_change @ on_surface + displacement) / self._durations[interval]
        normal = vec.unit(linear @ hit.normal)
        return replace(hit, distance=hit.distance * scale, normal=triple(normal), velocity=triple(velocity))

    def _deformation_over(self, interval: int) -> _Deformation:
        if self._deformation is None or self._deformation.interval != interval:
            triangles = self._meshes[interval][1]
            start, end = self._endpoints(interval)
            lows = np.minimum(start, end)[triangles].min(axis=1)
            highs = np.maximum(start, end)[triangles].max(axis=1)
            self._deformation = _Deformation(interval, start, end - start, lows, highs)
        return self._deformation

    def _nearest_deformed(
        self, point: Vector, interval: int, fraction: float, limit: float, surface: Surface
    ) -> SurfaceHit | None:
        """Build a tree of only the triangles that pass near the point, as they are at that moment."""
        _, start, displacement, lows, highs = self._deformation_over(interval)
        gaps = vec.length(np.maximum(np.maximum(lows - point, point - highs), 0))
        # No triangle is nearer than its box, and the nearest box's triangle is no farther than its far corner.
        nearest = gaps.argmin()
        reach = min(limit, gaps[nearest] + vec.length(highs[nearest] - lows[nearest]))
        candidates = self._meshes[interval][1][gaps <= reach]
        if not len(candidates):
            return None
        used, triangles = np.unique(candidates, return_inverse=True)
        triangles = triangles.reshape(-1, 3)
        vertices = start[used] + fraction * displacement[used] - point
        patch = MeshInstance(Geometry.of_arrays(vertices, triangles), np.eye(4))
        hit = patch.nearest((0.0, 0.0, 0.0), limit, surface)
        if hit is None:
            return None
        triangle = triangles[patch.face]
        weights = _barycentric(-hit.distance * np.array(hit.normal), vertices[triangle])
        velocity = weights @ displacement[used[triangle]] / self._durations[interval]
        return replace(hit, velocity=triple(velocity))


def _changes_proportions(matrices: Array) -> bool:
    """Return whether a non-uniform scale changes over (n, 4, 4) matrices, in which case no one tree fits them all."""
    scales = np.linalg.svd(matrices[:, :3, :3], compute_uv=False)
    is_non_uniform = (scales[:, 2] < _UNIFORM_SCALE * scales[:, 0]).any()
    return bool(is_non_uniform and np.ptp(scales, axis=0).max() > _SCALE_TOLERANCE * scales.max())


def _barycentric(point: Array, triangle: Array) -> Array:
    edges = triangle[1:] - triangle[0]
    along = np.linalg.lstsq(edges.T, point - triangle[0], rcond=None)[0]
    return np.r_[1 - along.sum(), along]
