"""Looks at other frames, and leaves the artist's frame and unkeyed changes exactly as they were."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import bpy

from . import caches, data_paths, rollback, scene, simulations, stack, versions

_Value = TypeVar("_Value")
_Held = list[tuple[bpy.types.ID, str, Any]]  # owners, data paths and values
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
    """A live preview needs something that it may not do now, or that only a button may do."""


_may_travel = _may_add_data = True


@contextmanager
def previewing(may_travel: bool) -> Iterator[None]:
    """Mark work that runs in a timer. Data that a timer adds or removes is in no undo step, and undo then crashes."""
    global _may_travel, _may_add_data
    _may_travel, _may_add_data = may_travel, False
    try:
        yield
    finally:
        _may_travel = _may_add_data = True


def may_travel() -> bool:
    return _may_travel


def may_add_data() -> bool:
    return _may_add_data


@contextmanager
def travelling(context: bpy.types.Context, last: float | None) -> Iterator[Callable[[float], None]]:
    """Yield a function that goes to any frame up to the `last`. Without one, physics need not be right there."""
    if not _may_travel:
        raise Busy
    stage, stretch = context.scene, scene.stretch(context.scene)
    home, unplayed = stage.frame_current + stage.frame_subframe, range(0)

    def visit(playhead: float) -> None:
        nonlocal unplayed
        # A simulation has only the frames that it has been stepped through, and a jump spoils a zone's cache.
        steps = range(unplayed.start, min(math.ceil(playhead) + 1, unplayed.stop))
        for step in steps:
            stage.frame_set(step)
        if not steps or steps[-1] != playhead:
            stage.frame_set(math.floor(playhead), subframe=playhead % 1)
        unplayed = unplayed[len(steps) :]

    with unkeyed_kept(context):
        unplayed, owed = simulations.rewound(context, None if last is None else last / stretch)
        try:
            yield lambda frame: visit(round(frame / stretch, 6))
        finally:
            for playhead in (*owed, home):
                visit(playhead)


@contextmanager
def unkeyed_kept(context: bpy.types.Context) -> Iterator[None]:
    """Put back the moves and poses that Blender throws away whenever it plays the animation again."""
    context.view_layer.update()
    held = _animated_values()
    with caches.muted():
        try:
            yield
        finally:
            _put_back(context, held)


def keep_values(context: bpy.types.Context, owner: bpy.types.ID, action: bpy.types.Action) -> None:
    """Have what an action is about to overwrite put back, if the work fails."""
    held = _values(owner, versions.action_curves(action))
    rollback.on_failure(lambda: _put_back(context, held))


def _put_back(context: bpy.types.Context, held: _Held) -> None:
    context.view_layer.update()
    for owner, path, value in held:
        if data_paths.read(owner, path) != value:
            data_paths.write(owner, path, value)
    context.view_layer.update()


def _values(owner: bpy.types.ID, curves: Iterable[bpy.types.FCurve]) -> _Held:
    paths = {curve.data_path for curve in curves}
    return [(owner, path, value) for path in paths if (value := data_paths.read(owner, path)) is not None]


def _animated_values() -> _Held:
    blocks = [block for name in _ANIMATABLE for block in getattr(bpy.data, name)]
    blocks += [block.node_tree for block in blocks if getattr(block, "node_tree", None)]
    held = []
    for block in (block for block in blocks if block.animation_data):
        held += _values(block, (curve for layer in stack.layers(block) for curve in layer.curves))
    return held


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
    if not _may_travel:
        if key not in caches.store.animated:
            raise Busy
        return caches.store.animated[key]
    with unkeyed_kept(context):
        handlers: list = bpy.app.handlers.frame_change_post
        handlers.append(note)
        try:
            context.scene.frame_set(context.scene.frame_current, subframe=context.scene.frame_subframe)
        finally:
            handlers.remove(note)
    caches.store.animated[key] = found
    return found


def over_frames(
    context: bpy.types.Context, frames: Iterable[float], read: Callable[[float], _Value], physics: bool = True
) -> dict[float, _Value]:
    """Go to each frame in order, and return what is read there. With no frames, the scene is left alone."""
    values, ordered = {}, sorted(frames)
    if ordered:
        with travelling(context, ordered[-1] if physics else None) as go:
            for frame in ordered:
                go(frame)
                values[frame] = read(frame)
    return values
