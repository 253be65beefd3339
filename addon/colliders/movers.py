"""A collider that moves or deforms, met wherever it is at each moment."""

from bisect import bisect_right
from dataclasses import replace
from functools import cached_property

import numpy as np

from ...core.flight.collision_world import Surface, SurfaceHit
from ...core.math import vectors as vec
from ...core.math.triples import Vector, triple
from ...core.math.vectors import Array
from .meshes import Geometry, MeshInstance, corners, moved
from .recording import Track


class Mover:
    """Between two samples every point goes in a straight line. Speeds here are in metres a frame."""

    def __init__(self, track: Track, frames: Array, geometry: Geometry | None) -> None:
        """`geometry` is that of a piece that keeps its shape."""
        self.frames = [frame for frame in frames.tolist() if frame in track.sightings]
        shown = [track.sightings[frame] for frame in self.frames]
        self.matrices, self.geometry = np.array([sighting.matrix for sighting in shown]), geometry
        meshes = [sighting.shape.arrays for sighting in shown if sighting.shape.arrays]
        if meshes and len({sighting.shape.checksum for sighting in shown}) == 1:
            self.geometry, meshes = Geometry.of_arrays(*meshes[0]), []
        scales = np.linalg.svd(self.matrices[:, :3, :3], compute_uv=False)
        # One tree cannot stand for a mesh whose proportions change.
        if (
            self.geometry
            and (scales[:, 2] < 0.9999 * scales[:, 0]).any()
            and np.ptp(scales, axis=0).max() > 1e-5 * scales.max()
        ):
            meshes = [self.geometry.arrays()] * len(shown)
        self.meshes, self.spans = meshes, np.diff(self.frames)
        self._interval: tuple[int, Array, Array, Array, Array] | None = None
        self._speeds: dict[int, tuple[Vector, float]] = {}

    def interval(self, frame: float) -> int:
        return min(max(bisect_right(self.frames, frame + 1e-7) - 1, 0), len(self.frames) - 2)

    def outline(self, sample: int, like: int) -> Array:
        """Return points that bound the motion of all others, in step with those of the sample `like`."""
        if not self.meshes:
            assert self.geometry
            return moved(corners(self.geometry.bounds), self.matrices[sample])
        same = len(self.meshes[sample][0]) == len(self.meshes[like][0])
        return moved(self.meshes[sample if same else like][0], self.matrices[sample])

    def speeds(self, index: int) -> tuple[Vector, float]:
        """Return the mean velocity over an interval, and the most that any point differs from it."""
        if index not in self._speeds:
            velocities = (self.outline(index + 1, index) - self.outline(index, index)) / self.spans[index]
            mean = velocities.mean(axis=0)
            self._speeds[index] = triple(mean), float(vec.length(velocities - mean).max())
        return self._speeds[index]

    def nearest(self, point: Vector, frame: float, limit: float, surface: Surface) -> SurfaceHit | None:
        index = self.interval(frame)
        share = min((frame - self.frames[index]) / self.spans[index], 1.0)
        return (self._nearest_deformed if self.meshes else self._nearest_rigid)(point, index, share, limit, surface)

    @cached_property
    def _at_home(self) -> tuple[MeshInstance, Array, Array]:
        """The collider where it is largest, its origin there, and each sample's rotation and scale from there."""
        assert self.geometry
        home = self.matrices[np.abs(np.linalg.det(self.matrices)).argmax()]
        return MeshInstance(self.geometry, home), home[:3, 3], self.matrices[:, :3, :3] @ np.linalg.pinv(home[:3, :3])

    def _nearest_rigid(
        self, point: Vector, index: int, share: float, limit: float, surface: Surface
    ) -> SurfaceHit | None:
        """Carry the point back to where the collider's tree is, and the answer forward again."""
        solid, home, relative = self._at_home
        change = relative[index + 1] - relative[index]
        travel = self.matrices[index + 1, :3, 3] - self.matrices[index, :3, 3]
        linear, origin = relative[index] + share * change, self.matrices[index, :3, 3] + share * travel
        scale = float(np.sqrt((linear**2).sum() / 3))
        if scale < 1e-6:
            return None
        inside = (point - origin) @ linear / scale**2
        near = solid.nearest(triple(inside + home), limit / scale, surface)
        if near is None:
            return None
        velocity = (change @ (inside - near.distance * np.array(near.normal)) + travel) / self.spans[index]
        return replace(
            near,
            distance=near.distance * scale,
            normal=triple(vec.unit(linear @ near.normal)),
            velocity=triple(velocity),
        )

    def _nearest_deformed(
        self, point: Vector, index: int, share: float, limit: float, surface: Surface
    ) -> SurfaceHit | None:
        """Build a tree of only the triangles that pass near the point, as they are at that moment."""
        if self._interval is None or self._interval[0] != index:
            triangles = self.meshes[index][1]
            start, end = self.outline(index, index), self.outline(index + 1, index)
            low, high = np.minimum(start, end)[triangles].min(axis=1), np.maximum(start, end)[triangles].max(axis=1)
            self._interval = index, start, end - start, low, high
        _, start, travel, low, high = self._interval
        gaps = vec.length(np.maximum(np.maximum(low - point, point - high), 0))
        # No triangle is nearer than its box, and the nearest box's triangle is no farther than its far corner.
        best = gaps.argmin()
        close = self.meshes[index][1][gaps <= min(limit, gaps[best] + vec.length(high[best] - low[best]))]
        if not len(close):
            return None
        used, triangles = np.unique(close, return_inverse=True)
        vertices = start[used] + share * travel[used] - point
        patch = MeshInstance(Geometry.of_arrays(vertices, triangles.reshape(-1, 3)), np.eye(4))
        near = patch.nearest((0.0, 0.0, 0.0), limit, surface)
        if near is None:
            return None
        corner = triangles.reshape(-1, 3)[patch.face]
        spot = -near.distance * np.array(near.normal)
        along = np.linalg.lstsq((vertices[corner[1:]] - vertices[corner[0]]).T, spot - vertices[corner[0]], rcond=None)[
            0
        ]
        return replace(near, velocity=triple(np.r_[1 - along.sum(), along] @ travel[used[corner]] / self.spans[index]))
