"""Colliders that move or deform: sampled over a flight's frames, and met wherever they are at each moment."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import bpy
import numpy as np

from ...core import quaternions as quat
from ...core.flight.surroundings import Near, Surface
from ...core.flight.vectors import Vector, triple
from ...core.quaternions import Array
from .. import caches, timeline
from . import survey
from .solids import Geometry, Solid, box_around, corners, evaluated_arrays, moved, vertices_of

# A swing is sampled between frames until straight steps stray from it by no more than this.
_CHORD = 0.002  # m
_MOST_SUBFRAMES = 8


@dataclass(eq=False)
class _Samples:
    owner: bpy.types.Object
    source: bpy.types.Object
    geometry: Geometry | None  # if it keeps its shape
    matrices: dict[float, Array] = field(default_factory=dict)
    meshes: dict[float, tuple[Array, Array]] = field(default_factory=dict)


class Mover:
    """Between two samples every point goes in a straight line. Speeds here are in metres a frame."""

    def __init__(self, samples: _Samples, frames: Array) -> None:
        self.owner, self.source = samples.owner, samples.source
        seen = np.array(sorted(samples.matrices))
        present = np.isin(frames, seen)
        shown = seen[np.minimum(np.searchsorted(seen, frames), len(seen) - 1)].tolist()
        self.matrices = np.array([samples.matrices[frame] for frame in shown])
        meshes = [samples.meshes[frame] for frame in shown] if samples.meshes else []
        self.geometry = samples.geometry
        if meshes and all(mesh[0] is meshes[0][0] for mesh in meshes):
            self.geometry, meshes = Geometry.of_arrays(*meshes[0]), []
        self.is_still = not meshes and bool(present.all()) and not np.ptp(self.matrices, axis=0).any()
        scales = np.linalg.svd(self.matrices[:, :3, :3], compute_uv=False)
        if (
            self.geometry
            and not self.is_still
            and (scales[:, 2] < 0.9999 * scales[:, 0]).any()
            and np.ptp(scales, axis=0).max() > 1e-5 * scales.max()
        ):
            meshes = [self.geometry.arrays()] * len(frames)
        self.meshes = meshes

        bounds = np.array([box_around(mesh[0]) for mesh in meshes]) if meshes else self.geometry.bounds  # type: ignore[union-attr]
        boxes = box_around(moved(corners(bounds), self.matrices))
        self.boxes = np.stack(
            [np.minimum(boxes[:-1, 0], boxes[1:, 0]), np.maximum(boxes[:-1, 1], boxes[1:, 1])], axis=1
        )
        self.boxes[~(present[:-1] & present[1:])] = np.inf
        self.stirs = np.diff(self.matrices, axis=0).any(axis=(1, 2)) | ~np.r_[True, present[:-2]] | ~present[1:]
        if meshes:
            self.stirs |= [one[0] is not other[0] for one, other in pairwise(meshes)]
        self.spans = np.diff(frames)
        self._interval: tuple[int, Array, Array, Array, Array] | None = None
        self._speeds: dict[int, tuple[Vector, float]] = {}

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
            self._speeds[index] = triple(mean), float(quat.length(velocities - mean).max())
        return self._speeds[index]

    def nearest(self, point: Vector, index: int, share: float, limit: float, surface: Surface) -> Near | None:
        return (self._nearest_deformed if self.meshes else self._nearest_rigid)(point, index, share, limit, surface)

    @cached_property
    def _at_home(self) -> tuple[Solid, Array, Array]:
        """The collider where it is largest, its origin there, and each sample's rotation and scale from there."""
        assert self.geometry
        home = self.matrices[np.abs(np.linalg.det(self.matrices)).argmax()]
        return Solid(self.geometry, home), home[:3, 3], self.matrices[:, :3, :3] @ np.linalg.pinv(home[:3, :3])

    def _nearest_rigid(self, point: Vector, index: int, share: float, limit: float, surface: Surface) -> Near | None:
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
            normal=triple(quat.unit(linear @ near.normal)),
            velocity=triple(velocity),
        )

    def _nearest_deformed(self, point: Vector, index: int, share: float, limit: float, surface: Surface) -> Near | None:
        """Build a tree of only the triangles that pass near the point, as they are at that moment."""
        if self._interval is None or self._interval[0] != index:
            triangles = self.meshes[index][1]
            start, end = self.outline(index, index), self.outline(index + 1, index)
            low, high = np.minimum(start, end)[triangles].min(axis=1), np.maximum(start, end)[triangles].max(axis=1)
            self._interval = index, start, end - start, low, high
        _, start, travel, low, high = self._interval
        gaps = quat.length(np.maximum(np.maximum(low - point, point - high), 0))
        # No triangle is nearer than its box, and the nearest box's triangle is no farther than its far corner.
        best = gaps.argmin()
        close = self.meshes[index][1][gaps <= min(limit, gaps[best] + quat.length(high[best] - low[best]))]
        if not len(close):
            return None
        used, triangles = np.unique(close, return_inverse=True)
        vertices = start[used] + share * travel[used] - point
        patch = Solid(Geometry.of_arrays(vertices, triangles.reshape(-1, 3)), np.eye(4))
        near = patch.nearest((0.0, 0.0, 0.0), limit, surface)
        if near is None:
            return None
        corner = triangles.reshape(-1, 3)[patch.face]
        spot = -near.distance * np.array(near.normal)
        along = np.linalg.lstsq((vertices[corner[1:]] - vertices[corner[0]]).T, spot - vertices[corner[0]], rcond=None)[
            0
        ]
        return replace(near, velocity=triple(np.r_[1 - along.sum(), along] @ travel[used[corner]] / self.spans[index]))


@dataclass(frozen=True)
class Timeline:
    frames: Array
    movers: list[Mover]


def sample(context: bpy.types.Context, scene: survey.Survey, owners: frozenset[int], first: int, last: int) -> Timeline:
    """Return the pieces that belong to the owners, from the first frame to the last."""
    rigid = {piece.identity: piece.geometry for piece in scene.pieces if piece.identity[0] in owners}
    # Hiding an object is not reported as a change to it.
    hidden = frozenset(item.session_uid for item in context.view_layer.objects if item.hide_get()) & owners
    key = ("movers", context.evaluated_depsgraph_get().as_pointer(), owners, frozenset(rigid), hidden, scene.unit)
    known = caches.samples.get(key)
    if known and known.frames[0] <= first and known.frames[-1] >= last:
        return known
    if known and last - first > max(known.frames[0] - last, first - known.frames[-1]):
        first, last = min(first, int(known.frames[0])), max(last, int(known.frames[-1]))
    found: dict[tuple, _Samples] = {}
    with timeline.travelling(context) as go:
        simulation = context.scene.rigidbody_world
        # A simulation only has the frames that it has been stepped through.
        for frame in range(simulation.point_cache.frame_start, first) if simulation and simulation.enabled else ():
            go(frame)

        def at(frames: Array, known: Array) -> Timeline:
            for frame in np.setdiff1d(frames, known).tolist():
                go(frame)
                _record(context.evaluated_depsgraph_get(), frame, scene, owners, rigid, found)
            return Timeline(frames, [Mover(samples, frames) for samples in found.values()])

        result = at(np.arange(first, last + 1.0), np.zeros(0))
        if len(finer := _refined(result)) > len(result.frames):
            result = at(finer, result.frames)
    caches.samples[key] = result
    return result


def _record(
    depsgraph: bpy.types.Depsgraph,
    frame: float,
    scene: survey.Survey,
    owners: frozenset[int],
    rigid: dict[tuple, Geometry],
    found: dict[tuple, _Samples],
) -> None:
    read: dict[int, tuple[Array, Array]] = {}
    for identity, owner, instance in survey.visible_meshes(depsgraph):
        if identity[0] not in owners:
            continue
        shown = instance.object
        if identity not in found:
            deforms = scene.animated.get(identity[0]) or scene.animated.get(shown.original.session_uid)
            found[identity] = _Samples(owner, shown.original, None if deforms else rigid.get(identity))
        samples = found[identity]
        if samples.geometry is None:
            if shown.data.as_pointer() not in read:
                read[shown.data.as_pointer()] = _mesh(shown, next(reversed(samples.meshes.values()), None))
            if not len((mesh := read[shown.data.as_pointer()])[1]):
                if not samples.matrices:
                    del found[identity]
                continue
            samples.meshes[frame] = mesh
        samples.matrices[frame] = np.array(instance.matrix_world, float) * [
            [scene.unit],
            [scene.unit],
            [scene.unit],
            [1],
        ]


def _mesh(shown: bpy.types.Object, before: tuple[Array, Array] | None) -> tuple[Array, Array]:
    """Share whatever is as it was on the frame before."""
    if before is None or len(shown.data.vertices) != len(before[0]):
        return evaluated_arrays(shown)
    vertices = vertices_of(shown.data)
    return before if np.array_equal(vertices, before[0]) else (vertices, before[1])


def _refined(sampled: Timeline) -> Array:
    """Return the frames, with more between them wherever some collider's way is curved."""
    frames = sampled.frames
    bows = np.zeros(len(frames))
    for mover in (mover for mover in sampled.movers if not mover.is_still):
        outlines = _landmarks(mover)
        bows[1:-1] = np.maximum(bows[1:-1], quat.length(np.diff(outlines, 2, axis=0)).max(axis=1, initial=0) / 8)
    counts = np.clip(np.ceil(np.sqrt(np.maximum(bows[:-1], bows[1:]) / _CHORD)), 1, _MOST_SUBFRAMES).astype(int)
    steps = [frame + np.arange(count) / count for frame, count in zip(frames[:-1], counts, strict=True)]
    return np.concatenate([*steps, frames[-1:]])


def _landmarks(mover: Mover) -> Array:
    if not mover.meshes:
        assert mover.geometry
        return moved(corners(mover.geometry.bounds), mover.matrices)
    spread = np.linspace(0, 1, 64, endpoint=False)
    return moved(
        np.array([vertices[(spread * len(vertices)).astype(int)] for vertices, _ in mover.meshes]), mover.matrices
    )
