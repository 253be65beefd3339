"""Serves the scene to a flight: the nearest surface, among still and moving colliders, at any moment."""

from bisect import bisect_right
from dataclasses import dataclass, replace
from math import hypot, inf

import bpy
import numpy as np

from ...core.flight.surroundings import Near
from ...core.flight.sweep import stride
from ...core.flight.vectors import Vector, plus, scaled
from ...core.quaternions import Array
from . import movers, survey
from .still import Still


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


class _Moving:
    def __init__(self, frames: Array, pieces: list[movers.Mover], begins: Array, clock: Clock) -> None:
        self.times, self.pieces, self.begins, self.rate = (
            clock.time(frames).tolist(),
            pieces,
            begins,
            clock.frames_per_second,
        )
        self.surfaces = [survey.surface_of(piece) for piece in pieces]
        self.boxes = np.stack([piece.boxes for piece in pieces], axis=1)
        self.stirs = np.stack([piece.stirs for piece in pieces], axis=1)

    def next_stir(self, point: Vector, reach: float, time: float, until: float) -> float:
        ahead = slice(max(bisect_right(self.times, time + 1e-9) - 1, 0), bisect_right(self.times, until))
        gaps = np.maximum(self.boxes[ahead, :, 0] - point, point - self.boxes[ahead, :, 1]).max(axis=2)
        found = np.flatnonzero(((gaps < reach) & self.stirs[ahead]).any(axis=1))
        return max(self.times[ahead.start + found[0]], time) if len(found) else inf

    def _close(self, point: Vector, time: float, limit: float) -> tuple[int, float, list[int]]:
        """Return the interval, the share of it gone by, and the colliders whose way passes within the limit."""
        index = min(max(bisect_right(self.times, time + 1e-9) - 1, 0), len(self.times) - 2)
        share = min((time - self.times[index]) / (self.times[index + 1] - self.times[index]), 1.0)
        boxes = self.boxes[index]
        gaps = np.maximum(boxes[:, 0] - point, point - boxes[:, 1]).max(axis=1)
        return index, share, np.flatnonzero((gaps < limit) & (self.begins <= time)).tolist()

    def nearest(self, point: Vector, time: float, limit: float) -> Near | None:
        index, share, close = self._close(point, time, limit)
        best = None
        for which in close:
            if near := self.pieces[which].nearest(point, index, share, limit, self.surfaces[which]):
                best, limit = near, near.distance
        return best and replace(best, velocity=scaled(best.velocity, self.rate))

    def safe_time(self, point: Vector, velocity: Vector, time: float, radius: float) -> float:
        """Never past the end of the interval, where the colliders change their speeds."""
        index = bisect_right(self.times, time + 1e-9)
        if index >= len(self.times):
            return inf
        safe = self.times[index] - time
        slack = 15 * safe  # what gravity and drag may add to the speed meanwhile
        index, share, close = self._close(point, time, radius + (hypot(*velocity) + slack) * safe)
        for which in close:
            mean, spread = self.pieces[which].speeds(index)
            closing = hypot(*plus(velocity, mean, -self.rate)) + spread * self.rate + slack
            if near := self.pieces[which].nearest(point, index, share, radius + closing * safe, self.surfaces[which]):
                safe = min(safe, stride(near.distance, radius) / closing)
        return safe


class _Group:
    """The colliders of one kind: solid, or foliage."""

    def __init__(self, still: Still, moving: _Moving | None) -> None:
        self.still, self.moving = still, moving

    def nearest(self, point: Vector, time: float, limit: float) -> Near | None:
        near = self.still.nearest(point, time, limit)
        return (self.moving and self.moving.nearest(point, time, near.distance if near else limit)) or near


class SceneSurroundings:
    def __init__(self, solid: _Group, foliage: _Group) -> None:
        self.moves = solid.moving is not None
        self.has_foliage = bool(foliage.still.pieces or foliage.moving)
        self.nearest = solid.nearest if self.moves else solid.still.nearest
        self.foliage, self.height_under = foliage.nearest, solid.still.height_under
        self._moving = solid.moving

    def safe_time(self, point: Vector, velocity: Vector, time: float, radius: float) -> float:
        return self._moving.safe_time(point, velocity, time, radius) if self._moving else inf

    def next_stir(self, point: Vector, reach: float, time: float, until: float) -> float:
        return self._moving.next_stir(point, reach, time, until) if self._moving else inf


def of_scene(
    context: bpy.types.Context, scene: survey.Survey, chosen: Filter, clock: Clock, duration: float
) -> SceneSurroundings:
    frames = int(np.floor(clock.start)), int(np.ceil(clock.frame(duration))) + 1
    key = (chosen, clock, frames) if scene.animated else (chosen,)
    if key not in scene.selections:
        if len(scene.selections) > 64:
            scene.selections.clear()
        scene.selections[key] = _select(context, scene, chosen, clock, frames)
    return scene.selections[key]  # type: ignore[return-value]


def _select(
    context: bpy.types.Context, scene: survey.Survey, chosen: Filter, clock: Clock, frames: tuple[int, int]
) -> SceneSurroundings:
    def allowed(uid: int) -> bool:
        return uid not in scene.never and uid not in chosen.ignored and (chosen.only is None or uid in chosen.only)

    # An animated object may have no piece on this frame, and yet have one later.
    changing = {uid for uid in scene.animated if uid not in scene.never}
    changing |= set(scene.owners[np.isin(scene.owners[:, 1], list(changing)), 0].tolist())
    shapes = {item.session_uid for item in context.scene.objects if _may_have_faces(item)} if changing else set()
    owners = frozenset(changing & shapes)
    sampled = movers.sample(context, scene, owners, *frames) if any(map(allowed, owners)) else None

    uids = np.unique(scene.owners[:, 0]).tolist()
    usable = np.isin(scene.owners[:, 0], [uid for uid in uids if uid not in owners and allowed(uid)])
    met = [mover for mover in (sampled.movers if sampled else ()) if allowed(mover.owner.session_uid)]

    def begins(uids: Array) -> Array:
        return np.where(np.isin(uids, list(chosen.late)), chosen.late_time, -inf)

    def group(*kinds: str) -> _Group:
        indices = np.flatnonzero(usable & scene.of_kind(*kinds))
        ours = [mover for mover in met if survey.settings_of(mover).kind in kinds]
        resting, loose = ([mover for mover in ours if mover.is_still == still] for still in (True, False))
        pieces = [scene.pieces[index] for index in indices.tolist()]
        pieces += [survey.Piece((), mover.owner, mover.source, mover.geometry) for mover in resting if mover.geometry]
        still = Still(
            pieces,
            np.concatenate([scene.matrices[indices], *(mover.matrices[:1] for mover in resting)]),
            np.concatenate([scene.boxes[indices], *(mover.boxes[:1] for mover in resting)]),
            begins(np.r_[scene.owners[indices, 0], [mover.owner.session_uid for mover in resting]]),
        )
        late = begins(np.array([mover.owner.session_uid for mover in loose]))
        return _Group(still, _Moving(sampled.frames, loose, late, clock) if sampled and loose else None)

    return SceneSurroundings(group("SOLID", "SOFT"), group("FOLIAGE"))


def _may_have_faces(item: bpy.types.Object) -> bool:
    is_shape = item.type in ("MESH", "CURVE", "SURFACE", "FONT", "META", "CURVES", "POINTCLOUD") or item.is_instancer
    return is_shape and item.arcstride_collider.kind != "IGNORED"
