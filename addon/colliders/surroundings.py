"""Serves the scene to a flight: the nearest surface, among still and moving colliders, at any moment."""

from bisect import bisect_right
from dataclasses import dataclass
from math import hypot, inf
from typing import Any

import bpy
import numpy as np

from ...core.flight.surroundings import Near, Surface
from ...core.flight.sweep import stride
from ...core.flight.vectors import Vector, plus, scaled
from ...core.quaternions import Array
from ...core.walk.ground import Ground
from . import movers, survey
from .solids import Solid, box_around, corners, moved

_REGION = 3.0  # m; the colliders within about this of a flight are kept at hand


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


def _settings(piece: survey.Piece | movers.Mover) -> Any:
    """An instance has its instancer's settings, unless only the instanced object has any."""
    outer = piece.owner.arcstride_collider
    return outer if outer.kind != "SOLID" or outer.override else piece.source.arcstride_collider


def _surface(piece: survey.Piece | movers.Mover) -> Surface:
    settings = _settings(piece)
    own = (settings.friction, settings.bounciness) if settings.override else (None, None)
    return Surface(piece.owner.name, *own, soft=settings.kind == "SOFT")


class _Still:
    """Colliders that keep their place."""

    def __init__(self, pieces: list[survey.Piece], matrices: Array, boxes: Array, begins: list[float]) -> None:
        self.pieces, self.matrices, self.begins = pieces, matrices, begins
        self.lows, self.highs = boxes[:, 0].T.copy(), boxes[:, 1].T.copy()
        self._column: tuple[float, float, list] = inf, inf, []
        self._centre, self._reach, self._at_hand = (0.0, 0.0, 0.0), -1.0, []

    def nearest(self, point: Vector, time: float, limit: float) -> Near | None:
        (x, y, z), (cx, cy, cz), spare = point, self._centre, self._reach - limit
        if not (-spare < x - cx < spare and -spare < y - cy < spare and -spare < z - cz < spare):
            self._gather(point, limit)
        best = None
        for entry in self._at_hand:
            lx, ly, lz, hx, hy, hz, begins, solid, surface, index = entry
            if (
                lz - limit < z < hz + limit
                and lx - limit < x < hx + limit
                and ly - limit < y < hy + limit
                and time >= begins
            ):
                if solid is None:
                    entry[7:9] = solid, surface = self._solid(index), _surface(self.pieces[index])
                if near := solid.nearest(point, limit, surface):
                    best, limit = near, near.distance
        return best

    def height_under(self, x: float, y: float, z: float) -> float | None:
        """Return the height of the first surface straight below a point."""
        if max(abs(x - self._column[0]), abs(y - self._column[1])) > _REGION:
            centre = np.array([[x], [y]])
            close = np.flatnonzero(
                ((self.lows[:2] < centre + _REGION) & (self.highs[:2] > centre - _REGION)).all(axis=0)
            )
            boxes = np.r_[self.lows[:, close] - 1e-4, self.highs[:, close] + 1e-4].T.tolist()
            self._column = x, y, list(zip(boxes, close.tolist(), strict=True))
        best = -inf
        for (lx, ly, lz, hx, hy, hz), index in self._column[2]:
            if lx < x < hx and ly < y < hy and lz < z and hz > best:
                best = max(best, self._solid(index).height_under((x, y, min(z, hz + 0.01))))
        return best if best > -inf else None

    def _solid(self, index: int) -> Solid:
        piece = self.pieces[index]
        piece.solid = piece.solid or Solid(piece.geometry, self.matrices[index])
        return piece.solid

    def _gather(self, point: Vector, limit: float) -> None:
        # With only a few colliders, they may as well all be at hand for good.
        self._centre, self._reach = point, _REGION + 2 * limit if len(self.pieces) > 6 else inf
        close = np.flatnonzero((self.lows[0] < point[0] + self._reach) & (self.highs[0] > point[0] - self._reach))
        centre = np.array(point)[:, None]
        close = close[
            ((self.lows[:, close] < centre + self._reach) & (self.highs[:, close] > centre - self._reach)).all(axis=0)
        ]
        boxes = np.r_[self.lows[:, close], self.highs[:, close]].T.tolist()
        self._at_hand = [
            [*box, self.begins[index], None, None, index] for box, index in zip(boxes, close.tolist(), strict=True)
        ]


class _Moving:
    def __init__(self, frames: Array, pieces: list[movers.Mover], begins: list[float], clock: Clock) -> None:
        self.times, self.pieces, self.begins, self.rate = (
            clock.time(frames).tolist(),
            pieces,
            np.array(begins),
            clock.frames_per_second,
        )
        self.surfaces = [_surface(piece) for piece in pieces]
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
        return best and best._replace(velocity=scaled(best.velocity, self.rate))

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

    def __init__(self, still: _Still, moving: _Moving | None) -> None:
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

    still = [
        (piece, scene.matrices[index], scene.boxes[index])
        for index, piece in enumerate(scene.pieces)
        if piece.identity[0] not in owners and allowed(piece.identity[0])
    ]
    moving = []
    for mover in sampled.movers if sampled else ():
        if allowed(mover.owner.session_uid) and mover.is_still:
            assert mover.geometry
            box = box_around(moved(corners(mover.geometry.bounds), mover.matrices[0]))
            still.append((survey.Piece((), mover.owner, mover.source, mover.geometry), mover.matrices[0], box))
        elif allowed(mover.owner.session_uid):
            moving.append(mover)

    def begins(piece: survey.Piece | movers.Mover) -> float:
        return chosen.late_time if chosen.late and piece.owner.session_uid in chosen.late else -inf

    def group(*kinds: str) -> _Group:
        fixed = [entry for entry in still if _settings(entry[0]).kind in kinds]
        pieces = [entry[0] for entry in fixed]
        matrices, boxes = (
            np.array([entry[1] for entry in fixed]),
            np.array([entry[2] for entry in fixed]).reshape(-1, 2, 3),
        )
        loose = [mover for mover in moving if _settings(mover).kind in kinds]
        return _Group(
            _Still(pieces, matrices, boxes, [begins(piece) for piece in pieces]),
            _Moving(sampled.frames, loose, [begins(mover) for mover in loose], clock) if sampled and loose else None,
        )

    return SceneSurroundings(group("SOLID", "SOFT"), group("FOLIAGE"))


def _may_have_faces(item: bpy.types.Object) -> bool:
    is_shape = item.type in ("MESH", "CURVE", "SURFACE", "FONT", "META", "CURVES", "POINTCLOUD") or item.is_instancer
    return is_shape and item.arcstride_collider.kind != "IGNORED"


def ground_of(context: bpy.types.Context, scene: survey.Survey, only: bpy.types.Collection | None) -> Ground | None:
    """Return what a character may stand on: a collection, or else everything solid that keeps still.

    Characters, and whatever they wear or carry, are never ground.
    """
    people = survey.family(context.scene, {item for item in context.scene.objects if item.type == "ARMATURE"})
    chosen = (
        {item.session_uid for item in only.all_objects}
        if only
        else set(scene.owners[:, 0].tolist()) - set(scene.animated)
    )
    chosen -= people | scene.never
    indices = [
        index
        for index, piece in enumerate(scene.pieces)
        if piece.identity[0] in chosen and _settings(piece).kind in ("SOLID", "SOFT")
    ]
    pieces = [scene.pieces[index] for index in indices]
    return (
        _Still(pieces, scene.matrices[indices], scene.boxes[indices], [-inf] * len(pieces)).height_under
        if pieces
        else None
    )
