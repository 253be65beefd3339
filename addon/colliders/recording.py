"""Plays the scene, and notes where its changing colliders are. Meshes are kept only where they are asked for."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...core.math.vectors import Array
from .. import caches, simulations, timeline, tracks
from . import collider_set
from .meshes import Geometry, box_around, corners, evaluated_arrays, vertices_of

_LANDMARKS = np.linspace(0, 1, 64, endpoint=False)  # shares of a mesh's vertices, which show how its way curves


class Shape(NamedTuple):
    checksum: int
    bounds: Array
    landmarks: Array
    arrays: tuple[Array, Array] | None


class Sighting(NamedTuple):
    """A piece on one frame."""

    matrix: Array  # into metres
    shape: Shape
    rendered: bool


@dataclass(eq=False)
class Track:
    identity: tuple
    owner: bpy.types.Object
    source: bpy.types.Object
    deforms: bool
    is_zone: bool  # simulated by nodes, so known only on whole frames and only from the start
    sightings: dict[float, Sighting] = field(default_factory=dict)


@dataclass(eq=False)
class Recording:
    owners: frozenset[int]
    frames: set[float] = field(default_factory=set)
    tracks: dict[tuple, Track] = field(default_factory=dict)
    geometry: dict[tuple, Geometry] = field(default_factory=dict)  # by a piece's identity and its shape's checksum
    blocks: dict[int, list] = field(default_factory=dict)  # of passages, by their number


def current(context: bpy.types.Context, scene: collider_set.ColliderSet, owners: frozenset[int]) -> Recording:
    # Hiding an object is not reported as a change to it.
    present = frozenset(piece.identity for piece in scene.changing_pieces if piece.identity[0] in owners)
    hidden = frozenset(uid for uid in owners if scene.changing[uid].hide_get())
    key = ("colliders", context.evaluated_depsgraph_get().as_pointer(), owners, present, hidden, scene.unit)
    return caches.store.samples.setdefault(key, Recording(owners))


def extend(context: bpy.types.Context, scene: collider_set.ColliderSet, recording: Recording, frames: Array) -> None:
    """Note every piece on those of the frames that are new."""
    if missing := sorted(set(frames.tolist()) - recording.frames):
        _play(context, scene, recording, dict.fromkeys(missing, recording.owners), set())
        recording.frames.update(missing)


def detail(
    context: bpy.types.Context, scene: collider_set.ColliderSet, recording: Recording, wanted: dict[Track, Array]
) -> None:
    """Note some pieces on more frames, with their meshes."""
    due: dict[float, Any] = {}
    for track, frames in wanted.items():
        for frame in frames.tolist():
            seen = track.sightings.get(frame)
            if (track.deforms and not seen.shape.arrays) if seen else frame not in recording.frames:
                due.setdefault(frame, set()).add(track.identity[0])
    if due:
        _play(context, scene, recording, due, {track.identity for track in wanted})


def _play(
    context: bpy.types.Context,
    scene: collider_set.ColliderSet,
    recording: Recording,
    due: dict[float, Any],
    whole: set[tuple],
) -> None:
    """`due` has the owners to note on each frame, and `whole` the pieces whose meshes are to be kept."""
    zones = [item for uid in set().union(*due.values()) if simulations.zones_of(item := scene.changing[uid])]
    camera = _Camera(scene, recording, whole, {item.session_uid for item in zones})
    if zones and not timeline.may_add_data():
        caches.doubt()
    with (
        timeline.travelling(context, max(due)) as go,
        simulations.stand_ins(
            context, [item for item in zones if item.visible_get() and timeline.may_add_data()]
        ) as stand_ins,
    ):
        for frame in sorted(due):
            go(frame)
            camera.note(context.evaluated_depsgraph_get(), frame, due[frame], stand_ins)


class _Camera:
    def __init__(
        self, scene: collider_set.ColliderSet, recording: Recording, whole: set[tuple], zones: set[int]
    ) -> None:
        self.scene, self.recording, self.whole, self.zones = scene, recording, whole, zones
        self.into_metres = np.array([[scene.unit]] * 3 + [[1]])
        self.rigid: dict[tuple, Shape] = {}
        self.latest: dict[tuple, Shape] = {}
        for piece in (piece for piece in scene.changing_pieces if piece.identity[0] in recording.owners):
            geometry = piece.geometry
            if not self._deforms(piece.owner, piece.source):
                self.rigid[piece.identity] = Shape(0, geometry.bounds, corners(geometry.bounds), None)
                recording.geometry[piece.identity, 0] = geometry
            elif not recording.frames:
                # A mesh that turns out never to change can then use the tree that it has on the present frame.
                recording.geometry[piece.identity, zlib.crc32(geometry.vertices().data)] = geometry

    def _deforms(self, *items: bpy.types.Object) -> bool:
        return any(self.scene.animated.get(item.session_uid) for item in items)

    def _pieces(self, depsgraph: bpy.types.Depsgraph, owners: Any, stand_ins: dict[int, Any]) -> Iterator[tuple]:
        """Yield each piece's identity, owner, source, evaluated object and matrix."""
        items = [self.scene.changing[uid] for uid in owners]
        if not any(map(_may_have_instances, items)):  # which spares a pass over everything else in the scene
            for item in (item for item in items if item.visible_get()):
                shown = item.evaluated_get(depsgraph)
                yield (item.session_uid,), item, item, shown, shown.matrix_world
            return
        replaced = {item.session_uid for item in stand_ins.values()}
        for (uid, *place), owner, instance in collider_set.visible_meshes(depsgraph):
            if uid in stand_ins or (uid in owners and uid not in replaced):
                owner, source = (stand_ins.get(item.session_uid, item) for item in (owner, instance.object.original))
                yield (owner.session_uid, *place), owner, source, instance.object, instance.matrix_world

    def note(self, depsgraph: bpy.types.Depsgraph, frame: float, owners: Any, stand_ins: dict[int, Any]) -> None:
        shapes: dict[tuple, Shape | None] = {}  # instances share their mesh
        for identity, owner, source, shown, matrix in self._pieces(depsgraph, owners, stand_ins):
            if not (shape := self.rigid.get(identity)):
                key = shown.data.as_pointer(), identity in self.whole or identity[0] in self.zones
                if key not in shapes:
                    shapes[key] = _shape(shown, key[1], self.latest.get(identity))
                if not (shape := shapes[key]):
                    continue
                self.latest[identity] = shape
            if identity not in self.recording.tracks:
                kinds = identity not in self.rigid, identity[0] in self.zones
                self.recording.tracks[identity] = Track(identity, owner, source, *kinds)
            placed = tracks.finite(owner, np.array(matrix, float) * self.into_metres)
            self.recording.tracks[identity].sightings[frame] = Sighting(placed, shape, not owner.hide_render)


def _may_have_instances(item: bpy.types.Object) -> bool:
    makers = ("NODES", "PARTICLE_SYSTEM")
    return (
        item.type != "MESH" or item.mode == "EDIT" or item.is_instancer or any(m.type in makers for m in item.modifiers)
    )


def _shape(shown: bpy.types.Object, whole: bool, before: Shape | None) -> Shape | None:
    """Share whatever is as it was on the frame before."""
    if not shown.data.polygons:
        return None
    vertices = vertices_of(shown.data)
    checksum, arrays = zlib.crc32(vertices.data), None
    if before and before.checksum == checksum and (before.arrays or not whole):
        return before
    if whole:
        alike = before and before.arrays and len(before.arrays[0]) == len(vertices)
        arrays = (vertices, before.arrays[1]) if alike else evaluated_arrays(shown)  # type: ignore[index]
    bounds = box_around(np.ascontiguousarray(vertices.T).T).astype(float)  # far quicker along rows of memory
    return Shape(checksum, bounds, vertices[(_LANDMARKS * len(vertices)).astype(int)], arrays)


def geometry_on(
    context: bpy.types.Context, scene: collider_set.ColliderSet, recording: Recording, track: Track, frame: float
) -> Geometry:
    key = track.identity, track.sightings[frame].shape.checksum
    if key not in recording.geometry:
        detail(context, scene, recording, {track: np.array([frame])})
        recording.geometry[key] = Geometry.of_arrays(*track.sightings[frame].shape.arrays)  # type: ignore[misc]
    return recording.geometry[key]
