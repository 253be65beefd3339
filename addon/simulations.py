"""Cloth, soft and rigid bodies, particles and simulation zones: what is right only if it is played from its start."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from math import ceil, floor
from typing import Any

import bpy

from . import caches, scene

_unplayed: list[list[bpy.types.PointCache]] = []  # for each `caches_kept` that is open


def _objects(context: bpy.types.Context) -> list[bpy.types.Object]:
    evaluated = context.evaluated_depsgraph_get().ids
    return [item.original for item in evaluated if isinstance(item, bpy.types.Object) and item.modifiers]


def _point_caches(context: bpy.types.Context, items: list[bpy.types.Object]) -> list[bpy.types.PointCache]:
    """Return those that are not baked."""
    world = context.scene.rigidbody_world
    holders: list[Any] = [world] if world and world.enabled else []
    for modifier in (modifier for item in items for modifier in item.modifiers if modifier.show_viewport):
        if modifier.type in ("CLOTH", "SOFT_BODY"):
            holders.append(modifier)
        elif modifier.type == "PARTICLE_SYSTEM" and modifier.particle_system.settings.type == "EMITTER":
            holders.append(modifier.particle_system)
        elif modifier.type == "DYNAMIC_PAINT" and modifier.canvas_settings:
            holders += modifier.canvas_settings.canvas_surfaces
    return [holder.point_cache for holder in holders if not holder.point_cache.is_baked]


def zones_of(item: bpy.types.Object) -> list[Any]:
    trees = (modifier for modifier in item.modifiers if modifier.type == "NODES" and modifier.show_viewport)
    return [bake for tree in trees for bake in tree.bakes if bake.node and bake.node.type == "SIMULATION_OUTPUT"]


def _last_cached(cache: bpy.types.PointCache) -> int:
    """Only a cache's text tells how many frames it has."""
    count = int((re.findall(r"\d+", cache.info) or [0])[0])
    return cache.frame_start + max(count - 1, 0) * cache.frame_step


def _free(cache: bpy.types.PointCache) -> None:
    cache.frame_step = cache.frame_step  # as any change of its settings does


def rewound(context: bpy.types.Context, last: float | None) -> tuple[range, list[int]]:
    """Make ready to visit the playhead's frames up to the `last`; without one, physics is left out.

    Return the frames that may be reached only by playing up to them, and those that must be played before leaving.
    A cache that is too short starts again, because Blender marks one that is extended after a rewind as inexact, and
    then drops its frames.
    """
    stage, items, spans, owed = context.scene, _objects(context), [], []
    for cache in _point_caches(context, items) if last is not None else ():
        had = _last_cached(cache)
        if had >= min(last or 0, cache.frame_end) and not (cache.is_outdated or cache.is_frame_skip):
            continue
        spans.append((cache.frame_start, cache.frame_end))
        if had > cache.frame_start:
            owed += [had] * (not cache.is_outdated)
            _free(cache)
        elif _unplayed and cache not in _unplayed[-1]:
            _unplayed[-1].append(cache)
    own = stage.use_custom_simulation_range
    usual = (stage.simulation_frame_start, stage.simulation_frame_end) if own else (stage.frame_start, stage.frame_end)
    for zone in (zone for item in items for zone in zones_of(item)):
        spans.append((zone.frame_start, zone.frame_end) if zone.use_custom_simulation_frame_range else usual)
    frames = [frame / scene.stretch(stage) for span in spans for frame in span]
    return range(floor(min(frames)), ceil(max(frames)) + 1) if frames else range(0), sorted(owed)[-1:]


@contextmanager
def caches_kept(context: bpy.types.Context) -> Iterator[None]:
    """Empty again the caches that were empty, and that the work has filled."""
    _unplayed.append(filled := [])
    layer = context.view_layer
    try:
        yield
    finally:
        _unplayed.pop()
        if filled:
            layer.update()
            with caches.muted():
                for cache in filled:
                    _free(cache)
                layer.update()


@contextmanager
def stand_ins(context: bpy.types.Context, items: Iterable[bpy.types.Object]) -> Iterator[dict[int, bpy.types.Object]]:
    """Add a copy of each object, and yield the originals by their copies' session_uids.

    A zone's cache holds whatever jumps the playhead has made, and cannot be read without being changed. A copy's
    is empty.
    """
    copies: dict[bpy.types.Object, bpy.types.Object] = {}
    try:
        for item in items:
            copies[copy := item.copy()] = item
            context.scene.collection.objects.link(copy)
            for ours, theirs in zip(copy.modifiers, item.modifiers, strict=True):
                if theirs.type == "NODES" and theirs.bake_directory:
                    ours.bake_directory = bpy.path.abspath(theirs.bake_directory, library=item.library)
        yield {copy.session_uid: item for copy, item in copies.items()}
    finally:
        if copies:
            bpy.data.batch_remove(list(copies))
