"""Builds the `CollisionWorld` of one flight from the scene's static and moving colliders."""

from dataclasses import dataclass
from math import inf
from typing import NamedTuple

import bpy
import numpy as np

from ...core.flight.collision_world import SurfaceHit
from ...core.math.triples import Vector
from ...core.math.vectors import Array
from .clock import Clock
from .collider_set import SOLID_KINDS, ColliderSet, has_own_surface
from .moving import DynamicColliders, MovingColliders, Sweep
from .recording import geometry_on
from .samples import ColliderTrack
from .static import Resting, StaticColliders
from .swept_blocks import SweptBlock, blocks_of

_MAX_CACHED_SELECTIONS = 64  # for one collider set; past this, all are dropped


@dataclass(frozen=True)
class CollisionFilter:
    """Which objects a flight collides with, by uid."""

    only: frozenset[int] | None = None  # None for everything that is rendered
    ignored: frozenset[int] = frozenset()
    delayed: frozenset[int] = frozenset()
    delay: float = 0.0  # s of flight before the delayed objects collide

    def allows(self, colliders: ColliderSet, uid: int) -> bool:
        is_chosen = uid not in colliders.opt_in if self.only is None else uid in self.only
        return is_chosen and uid not in colliders.excluded and uid not in self.ignored

    def active_from(self, uids: Array) -> Array:
        """Return the time from which each object collides."""
        return np.where(np.isin(uids, list(self.delayed)), self.delay, -inf)


class Selection(NamedTuple):
    """What a flight may collide with, and when."""

    filter: CollisionFilter
    clock: Clock
    duration: float  # s

    @property
    def frames(self) -> range:
        """The whole frames that enclose the flight, and one more."""
        return range(int(np.floor(self.clock.start)), int(np.ceil(self.clock.frame(self.duration))) + 2)


@dataclass(frozen=True)
class _Group:
    """The colliders of one kind: solid, or foliage."""

    static: StaticColliders
    moving: MovingColliders | None

    def nearest(self, point: Vector, time: float, limit: float) -> SurfaceHit | None:
        hit = self.static.nearest(point, time, limit)
        if self.moving:
            return self.moving.nearest(point, time, hit.distance if hit else limit) or hit
        return hit


class SceneCollisionWorld:
    """A `CollisionWorld` that can also give the height of the static ground."""

    def __init__(self, solid: _Group, foliage: _Group) -> None:
        self.moves = solid.moving is not None
        self.has_foliage = bool(foliage.static.meshes or foliage.moving)
        # Bound methods save a call on every step of a flight.
        self.nearest = solid.nearest if self.moves else solid.static.nearest
        self.foliage = foliage.nearest
        self.height_under = solid.static.height_under
        self._moving = solid.moving

    def safe_time(self, point: Vector, velocity: Vector, time: float, radius: float) -> float:
        return self._moving.safe_time(point, velocity, time, radius) if self._moving else inf

    def next_motion(self, point: Vector, reach: float, time: float, until: float) -> float:
        return self._moving.next_motion(point, reach, time, until) if self._moving else inf


def of_scene(context: bpy.types.Context, colliders: ColliderSet, selection: Selection) -> SceneCollisionWorld:
    """Return the collision world of a flight. It is cached with the collider set."""
    key = selection if colliders.dynamic else (selection.filter,)
    if key not in colliders.selections:
        if len(colliders.selections) > _MAX_CACHED_SELECTIONS:
            colliders.selections.clear()
        prefetch(context, colliders, [selection])
        dynamic = DynamicColliders(context, colliders)
        sweeps = _sweeps(dynamic, selection)
        solid = _group(context, dynamic, selection, sweeps, SOLID_KINDS)
        foliage = _group(context, dynamic, selection, sweeps, ("FOLIAGE",))
        colliders.selections[key] = SceneCollisionWorld(solid, foliage)
    return colliders.selections[key]


def prefetch(context: bpy.types.Context, colliders: ColliderSet, selections: list[Selection]) -> None:
    """Sample the dynamic colliders for many flights in one pass over the frames."""
    filters = {selection.filter for selection in selections}
    with_dynamic = {each for each in filters if any(each.allows(colliders, uid) for uid in colliders.dynamic)}
    blocks = {number for each in selections if each.filter in with_dynamic for number in blocks_of(each.frames)}
    if blocks:
        DynamicColliders(context, colliders).sweep(context, blocks)


def _sweeps(dynamic: DynamicColliders, selection: Selection) -> list[Sweep]:
    """Return the sweep of each dynamic collider that the flight may hit."""
    frames = selection.frames
    blocks_by_track: dict[ColliderTrack, dict[int, SweptBlock]] = {}
    for number in blocks_of(frames):
        for block in dynamic.recording.blocks.get(number, ()):
            if selection.filter.allows(dynamic.colliders, block.track.owner_uid):
                blocks_by_track.setdefault(block.track, {})[number] = block
    return [
        Sweep(blocks, frames, only_if_rendered=selection.filter.only is None and not has_own_surface(track.owner))
        for track, blocks in blocks_by_track.items()
    ]


def _group(
    context: bpy.types.Context,
    dynamic: DynamicColliders,
    selection: Selection,
    sweeps: list[Sweep],
    kinds: tuple[str, ...],
) -> _Group:
    """Return the colliders with some kinds of surface. A dynamic one that keeps still meanwhile counts as static."""
    frames = selection.frames
    moving, resting = [], []
    for sweep in sweeps:
        track = sweep.track
        if track.settings.kind not in kinds:
            continue
        if sweep.moves.any():
            moving.append(sweep)
        else:
            matrix = track.samples[frames[0]].matrix
            geometry = geometry_on(context, dynamic.colliders, dynamic.recording, track, frames[0])
            resting.append(Resting(track, matrix, geometry))
    static = _static(dynamic.colliders, selection.filter, kinds, resting)
    if not moving:
        return _Group(static, None)
    active_from = selection.filter.active_from(np.array([sweep.track.owner_uid for sweep in moving]))
    return _Group(static, MovingColliders(dynamic, moving, frames, active_from, selection.clock))


def _static(
    colliders: ColliderSet, chosen: CollisionFilter, kinds: tuple[str, ...], resting: list[Resting]
) -> StaticColliders:
    """The result is cached, so a volley's throws share it unless a resting collider moves between them."""
    key = (chosen, kinds, *((track, matrix.tobytes(), geometry) for track, matrix, geometry in resting))
    if key not in colliders.selections:
        owners = np.unique(colliders.owner_uids).tolist()
        allowed = [uid for uid in owners if uid not in colliders.dynamic and chosen.allows(colliders, uid)]
        mask = np.isin(colliders.owner_uids, allowed) & colliders.of_kind(*kinds)
        colliders.selections[key] = StaticColliders.of(colliders, mask, resting, chosen.active_from)
    return colliders.selections[key]
