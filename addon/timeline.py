"""Looks at other frames, and leaves the artist's frame and unkeyed changes exactly as they were."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np

from ..core.errors import Refusal
from ..core.quaternions import Array
from . import caches, versions

_ANIMATABLE = (
    "objects",
    "meshes",
    "curves",
    "shape_keys",
    "armatures",
    "lattices",
    "cameras",
    "lights",
    "materials",
    "worlds",
    "node_groups",
    "scenes",
)


class Busy(Exception):
    """Other frames are needed, but the artist is in the middle of a drag or of playback."""


_may_travel = True


@contextmanager
def staying() -> Iterator[None]:
    """Raise `Busy` rather than leave the frame."""
    global _may_travel
    _may_travel = False
    try:
        yield
    finally:
        _may_travel = True


@contextmanager
def travelling(context: bpy.types.Context) -> Iterator[Callable[[float], None]]:
    """Yield a function that goes to a frame."""
    if not _may_travel:
        raise Busy
    scene = context.scene
    home = scene.frame_current, scene.frame_subframe

    def go(frame: float) -> None:
        scene.frame_set(math.floor(frame), subframe=frame % 1)

    with unkeyed_kept(context):
        try:
            yield go
        finally:
            scene.frame_set(home[0], subframe=home[1])


@contextmanager
def unkeyed_kept(context: bpy.types.Context) -> Iterator[None]:
    """Put back the moves and poses that Blender throws away whenever it plays the animation again."""
    context.view_layer.update()
    held = _animated_values()
    with caches.muted():
        try:
            yield
        finally:
            context.view_layer.update()
            for owner, path, value in held:
                if _read(owner, path) != value:
                    _write(owner, path, value)
            context.view_layer.update()


def _animated_values() -> list[tuple[bpy.types.ID, str, Any]]:
    blocks = [block for name in _ANIMATABLE for block in getattr(bpy.data, name)]
    blocks += [block.node_tree for block in blocks if getattr(block, "node_tree", None)]
    held = []
    for block in (block for block in blocks if block.animation_data):
        data = block.animation_data
        actions = {data.action, *(strip.action for track in data.nla_tracks for strip in track.strips)} - {None}
        for path in {curve.data_path for action in actions for curve in versions.action_curves(action, block)}:
            if (value := _read(block, path)) is not None:
                held.append((block, path, value))
    return held


def _read(owner: bpy.types.ID, path: str) -> Any:
    try:
        value = owner.path_resolve(path)
    except ValueError:  # a curve for a bone or a modifier that is gone
        return None
    return value if isinstance(value, bool | int | float | str) else tuple(value)


def _write(owner: bpy.types.ID, path: str, value: Any) -> None:
    if path.endswith('"]'):
        holder, _, key = path[:-2].rpartition('["')
        (owner.path_resolve(holder) if holder else owner)[bpy.utils.unescape_identifier(key)] = value
        owner.update_tag()
    else:
        holder, _, name = path.rpartition(".")
        setattr(owner.path_resolve(holder) if holder else owner, name, value)


def find_animated(context: bpy.types.Context) -> dict[int, bool]:
    """Return the objects that change with time, and whether each changes shape.

    Blender knows, whatever the cause: they are the ones that it evaluates when the frame is set.
    """
    found: dict[int, bool] = {}

    def note(_: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
        for update in depsgraph.updates:
            if isinstance(update.id, bpy.types.Object):
                found[update.id.original.session_uid] = update.is_updated_geometry

    key = context.evaluated_depsgraph_get().as_pointer()
    if not _may_travel and key in caches.animated:
        return caches.animated[key]
    with travelling(context) as go:
        handlers: list = bpy.app.handlers.frame_change_post
        handlers.append(note)
        try:
            go(context.scene.frame_current_final)
        finally:
            handlers.remove(note)
    if caches.animated.get(key) != found:
        caches.samples.clear()
    caches.animated[key] = found
    return found


def world_matrices(context: bpy.types.Context, item: bpy.types.Object, bone: str, frames: Array, moves: bool) -> Array:
    """Return an object's matrix on each frame; for a bone, the matrix at its middle."""
    if bone and (not item.pose or bone not in item.pose.bones):
        raise Refusal(f"'{item.name}' has no bone named '{bone}'")

    def now() -> Array:
        matrix = np.array(item.matrix_world, float)
        if not bone:
            return matrix
        posed = np.array(item.pose.bones[bone].matrix, float)
        posed[:3, 3] += posed[:3, 1] * item.pose.bones[bone].bone.length / 2
        return matrix @ posed

    if not moves:
        return np.broadcast_to(now(), (len(frames), 4, 4))
    # Launchers do not clear the samples when they change, so their own transform is part of the key.
    key = (item.session_uid, bone, frames.tobytes(), now().tobytes())
    if key not in caches.samples:
        caches.samples[key] = over_frames(context, frames, now)
    return caches.samples[key]


def over_frames(context: bpy.types.Context, frames: Array, read: Callable[[], Array]) -> Array:
    values = []
    with travelling(context) as go:
        for frame in frames.tolist():
            go(frame)
            values.append(read())
    return np.array(values)


def parent_space(item: bpy.types.Object) -> Array:
    """Return the matrix from an object's own transform channels to the world, on the present frame."""
    if not (item.parent or item.constraints):
        return np.eye(4)
    return np.array(item.matrix_world, float) @ np.array(item.matrix_basis.inverted_safe(), float)
