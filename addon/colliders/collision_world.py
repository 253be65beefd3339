"""Serves the scene to a flight: the nearest surface, among still and moving colliders, at any moment."""

from bisect import bisect_right
from dataclasses import dataclass, replace
from math import hypot, inf

import bpy
import numpy as np

from ...core.flight.collision_world import Surface, SurfaceHit
from ...core.flight.sweep import safe_advance
from ...core.math.triples import Vector, plus, scaled
from ...core.math.vectors import Array
from . import collider_set
from .movers import Mover
from .passages import BLOCK, Passage, Traffic, blocks_of
from .recording import geometry_on
from .static import StaticColliders

_KEPT_SELECTIONS = 64


@dataclass(frozen=True)
class Clock:
    """Flight time against the scene's frames."""

    start: float
    frames_per_second: float

    def frame(self, time: Array | float) -> Array:
        return self.start + np.asarray(time) * self.frames_per_second

    def time(self, frame: Array | float) -> Array:
        return (np.asarray(frame) - self.start) / self.frames_per_second


@dataclass(frozen=True)
class Filter:
    only: frozenset[int] | None = None
    ignored: frozenset[int] = frozenset()
    late: frozenset[int] = frozenset()  # these do not collide until `late_time`
    late_time: float = 0.0

    def allows(self, scene: collider_set.ColliderSet, uid: int) -> bool:
        is_chosen = uid not in scene.offstage if self.only is None else uid in self.only
        return is_chosen and uid not in scene.never and uid not in self.ignored


class _Moving:
    """Each column of its arrays is a piece, and each row the interval from one whole frame to the next."""

    def __init__(self, traffic: Traffic, ways: list["_Way"], frames: range, begins: Array, clock: Clock) -> None:
        self.traffic, self.ways, self.frames, self.begins, self.clock = traffic, ways, frames, begins, clock
        self.times, self.rate = clock.time(np.array(frames)).tolist(), clock.frames_per_second
        self.surfaces = [collider_set.surface_of(way.track) for way in ways]
        self.boxes = np.stack([way.boxes for way in ways], axis=1)
        self.stirs = np.stack([way.stirs for way in ways], axis=1)

    def next_motion(self, point: Vector, reach: float, time: float, until: float) -> float:
        ahead = slice(max(bisect_right(self.times, time + 1e-9) - 1, 0), bisect_right(self.times, until))
        gaps = np.maximum(self.boxes[ahead, :, 0] - point, point - self.boxes[ahead, :, 1]).max(axis=2)
        found = np.flatnonzero(((gaps < reach) & self.stirs[ahead]).any(axis=1))
        return max(self.times[ahead.start + found[0]], time) if len(found) else inf

    def _close(self, point: Vector, time: float, limit: float) -> list[tuple[Mover, Surface]]:
        """Return the colliders whose way passes within the limit."""
        index = min(max(bisect_right(self.times, time + 1e-9) - 1, 0), len(self.times) - 2)
        boxes, block = self.boxes[index], self.frames[index] // BLOCK
        gaps = np.maximum(boxes[:, 0] - point, point - boxes[:, 1]).max(axis=1)
        return [
            (self.traffic.mover(self.ways[which].passages[block], point), self.surfaces[which])
            for which in np.flatnonzero((gaps < limit) & (self.begins <= time)).tolist()
        ]

    def nearest(self, point: Vector, time: float, limit: float) -> SurfaceHit | None:
        best, frame = None, self.clock.start + time * self.rate
        for mover, surface in self._close(point, time, limit):
            if near := mover.nearest(point, frame, limit, surface):
                best, limit = near, near.distance
        return best and replace(best, velocity=scaled(best.velocity, self.rate))

    def safe_time(self, point: Vector, velocity: Vector, time: float, radius: float) -> float:
        """Never past the end of an interval, where the colliders change their speeds."""
        index = bisect_right(self.times, time + 1e-9)
        if index >= len(self.times):
            return inf
        safe, frame = self.times[index] - time, self.clock.start + time * self.rate
        slack = 15 * safe  # what gravity and drag may add to the speed meanwhile
        for mover, surface in self._close(point, time, radius + (hypot(*velocity) + slack) * safe):
            mean, spread = mover.speeds(interval := mover.interval(frame))
            safe = min(safe, (mover.frames[interval + 1] - frame) / self.rate)
            closing = hypot(*plus(velocity, mean, -self.rate)) + spread * self.rate + slack
            if near := mover.nearest(point, frame, radius + closing * safe, surface):
                safe = min(safe, safe_advance(near.distance, radius) / closing)
        return safe


class _Way:
    """One piece's passages, joined over the intervals between some frames."""

    def __init__(self, passages: dict[int, Passage], frames: range, only_if_rendered: bool) -> None:
        self.passages, self.track = passages, next(iter(passages.values())).track
        blocks = blocks_of(frames[0], frames[-1])
        boxes, stirs = np.full((len(blocks), BLOCK, 2, 3), inf), np.ones((len(blocks), BLOCK), bool)
        for block, passage in passages.items():
            shown = passage.rendered | (not only_if_rendered)
            boxes[block - blocks[0], shown], stirs[block - blocks[0], shown] = (
                passage.boxes[shown],
                passage.stirs[shown],
            )
        within = slice(start := frames[0] % BLOCK, start + len(frames) - 1)
        self.boxes, self.stirs = boxes.reshape(-1, 2, 3)[within], stirs.ravel()[within]


class _Group:
    """The colliders of one kind: solid, or foliage."""

    def __init__(self, still: StaticColliders, moving: _Moving | None) -> None:
        self.still, self.moving = still, moving

    def nearest(self, point: Vector, time: float, limit: float) -> SurfaceHit | None:
        near = self.still.nearest(point, time, limit)
        return (self.moving and self.moving.nearest(point, time, near.distance if near else limit)) or near


class SceneCollisionWorld:
    def __init__(self, solid: _Group, foliage: _Group) -> None:
        self.moves = solid.moving is not None
        self.has_foliage = bool(foliage.still.pieces or foliage.moving)
        self.nearest = solid.nearest if self.moves else solid.still.nearest
        self.foliage, self.height_under = foliage.nearest, solid.still.height_under
        self._moving = solid.moving

    def safe_time(self, point: Vector, velocity: Vector, time: float, radius: float) -> float:
        return self._moving.safe_time(point, velocity, time, radius) if self._moving else inf

    def next_motion(self, point: Vector, reach: float, time: float, until: float) -> float:
        return self._moving.next_motion(point, reach, time, until) if self._moving else inf


def _frames(clock: Clock, duration: float) -> range:
    return range(int(np.floor(clock.start)), int(np.ceil(clock.frame(duration))) + 2)


def foresee(
    context: bpy.types.Context, scene: collider_set.ColliderSet, flights: list[tuple[Filter, Clock, float]]
) -> None:
    """Sample the changing colliders for many flights, of these durations, in one pass."""
    met = {chosen for chosen, *_ in flights if any(chosen.allows(scene, uid) for uid in scene.changing)}
    spans = [_frames(clock, duration) for chosen, clock, duration in flights if chosen in met]
    if spans:
        Traffic.of(context, scene).cover(context, {block for span in spans for block in blocks_of(span[0], span[-1])})


def of_scene(
    context: bpy.types.Context, scene: collider_set.ColliderSet, chosen: Filter, clock: Clock, duration: float
) -> SceneCollisionWorld:
    key = (chosen, clock, duration) if scene.changing else (chosen,)
    if key not in scene.selections:
        if len(scene.selections) > _KEPT_SELECTIONS:
            scene.selections.clear()
        scene.selections[key] = _select(context, scene, chosen, clock, duration)
    return scene.selections[key]


def _select(
    context: bpy.types.Context, scene: collider_set.ColliderSet, chosen: Filter, clock: Clock, duration: float
) -> SceneCollisionWorld:
    frames, passages = _frames(clock, duration), {}
    foresee(context, scene, [(chosen, clock, duration)])
    traffic = Traffic.of(context, scene)
    for block in blocks_of(frames[0], frames[-1]):
        for passage in traffic.recording.blocks.get(block, ()):
            if chosen.allows(scene, passage.track.identity[0]):
                passages.setdefault(passage.track, {})[block] = passage
    ways = [
        _Way(own, frames, chosen.only is None and not collider_set.is_set_to_collide(track.owner))
        for track, own in passages.items()
    ]

    def begins(uids: Array) -> Array:
        return np.where(np.isin(uids, list(chosen.late)), chosen.late_time, -inf)

    def group(*kinds: str) -> _Group:
        ours = [way for way in ways if collider_set.settings_of(way.track).kind in kinds]
        loose = [way for way in ours if way.stirs.any()]
        resting = {
            way.track: (
                way.track.sightings[frames[0]].matrix,
                geometry_on(context, scene, traffic.recording, way.track, frames[0]),
            )
            for way in ours
            if not way.stirs.any()
        }
        # A volley's throws all meet the same still colliders, unless one of those moves between them.
        key = (chosen, kinds, *((track, matrix.tobytes(), geometry) for track, (matrix, geometry) in resting.items()))
        if key not in scene.selections:
            uids = [uid for uid in np.unique(scene.owners[:, 0]).tolist() if uid not in scene.changing]
            usable = np.isin(scene.owners[:, 0], [uid for uid in uids if chosen.allows(scene, uid)])
            scene.selections[key] = StaticColliders.of(scene, usable & scene.of_kind(*kinds), resting, begins)
        late = begins(np.array([way.track.identity[0] for way in loose]))
        return _Group(scene.selections[key], _Moving(traffic, loose, frames, late, clock) if loose else None)

    return SceneCollisionWorld(group("SOLID", "SOFT"), group("FOLIAGE"))
