"""What is kept between clicks, and when it goes stale. None of it is stored in the .blend."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import bpy

from .scene import is_launcher


@dataclass
class Caches:
    databases: dict[int, Any] = field(default_factory=dict)
    reviews: dict[int, Any] = field(default_factory=dict)
    previews: set[int] = field(default_factory=set)
    predictions: dict[int, Any] = field(default_factory=dict)
    projectile_shapes: dict[tuple, Any] = field(default_factory=dict)
    geometry: dict[tuple, Any] = field(default_factory=dict)
    collider_sets: dict[int, Any] = field(default_factory=dict)
    animated: dict[int, dict[int, bool]] = field(default_factory=dict)
    control_rig_poses: dict[tuple, Any] = field(default_factory=dict)
    samples: dict[tuple, Any] = field(default_factory=dict)


store = Caches()

# Told of the launchers and characters that changed, or of None if the scene itself did.
listeners: list[Callable[[set[int] | None], None]] = []
_muted = _doubted = False
_maybe_reshaped: set[int] = set()


@contextmanager
def muted() -> Iterator[None]:
    """Ignore updates, while the scene is changed and then put back."""
    global _muted
    was, _muted = _muted, True
    try:
        yield
    finally:
        _muted = was


@bpy.app.handlers.persistent
def _on_update(_: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    if not _muted:
        _take_in(list(depsgraph.updates))


@bpy.app.handlers.persistent
def _on_frame_change(_: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    """An edit that is first evaluated by a change of frame is reported only here, among all that is store.animated."""
    global _doubted
    if (
        _muted
        or not (store.collider_sets or store.geometry or store.projectile_shapes or store.samples)
        or depsgraph.mode != "VIEWPORT"
    ):
        return
    _doubted, known, edits = True, store.animated.setdefault(depsgraph.as_pointer(), {}), []
    for update in (update for update in depsgraph.updates if isinstance(update.id, bpy.types.Object)):
        uid = update.id.original.session_uid
        if uid not in known or update.is_updated_geometry > known[uid]:
            edits.append(update)
            known[uid] = update.is_updated_geometry  # it may have been given keys, and must not count on every frame
        elif update.is_updated_geometry:
            _maybe_reshaped.add(uid)
    _take_in(edits)


def doubt() -> None:
    """Say that what was sampled will do for a live preview, but not for a button."""
    global _doubted
    _doubted = True


def settle_doubts() -> None:
    global _doubted
    if _doubted:
        for cache in (store.collider_sets, store.samples, store.projectile_shapes):
            cache.clear()
        _forget(store.geometry, _maybe_reshaped)
    _doubted = False
    _maybe_reshaped.clear()


def _take_in(updates: list[bpy.types.DepsgraphUpdate]) -> None:
    launchers, edited, reshaped, scene_changed, path_edited = set(), set(), set(), False, False
    # Keys on something other than a place or a shape, such as visibility, are reported with neither flag.
    rekeyed = any(isinstance(update.id, bpy.types.Action) for update in updates)
    for update in updates:
        block = update.id.original
        if not isinstance(block, bpy.types.Object):
            scene_changed |= isinstance(block, bpy.types.Scene | bpy.types.Collection)
        elif is_launcher(block):
            launchers.add(block.session_uid)
        elif block.arcstride_collider.line_of or not (
            update.is_updated_transform or update.is_updated_geometry or rekeyed
        ):
            continue
        else:
            is_path = not update.is_updated_transform and _is_path(block)
            scene_changed, path_edited = scene_changed or not is_path, path_edited or is_path
            reshaped.update([block.session_uid] if update.is_updated_geometry else ())
        edited.add(block.session_uid)
    for cache, uids in ((store.samples, edited), (store.projectile_shapes, edited), (store.geometry, reshaped)):
        _forget(cache, uids)
    # A launcher that has just been given keys or a parent has begun to move.
    if scene_changed or (launchers and rekeyed):
        store.collider_sets.clear()
    if scene_changed or path_edited or launchers:
        announce(None if scene_changed or path_edited else launchers)


def _is_path(item: bpy.types.Object) -> bool:
    """Nothing collides with a character's path, so editing its points leaves the surveys good."""
    return item.type == "CURVE" and all(item.session_uid in survey.paths for survey in store.collider_sets.values())


def announce(launchers: set[int] | None) -> None:
    for listener in listeners if not _muted else ():
        listener(launchers)


def _forget(cache: dict[tuple, Any], uids: set[int]) -> None:
    for key in [key for key, entry in cache.items() if not uids.isdisjoint(entry.owners)] if uids else ():
        del cache[key]


@bpy.app.handlers.persistent
def forget_scene(*_: object) -> None:
    """Databases stay, because they check their own sources."""
    for cache in (
        store.reviews,
        store.previews,
        store.predictions,
        store.projectile_shapes,
        store.geometry,
        store.collider_sets,
        store.animated,
        store.samples,
    ):
        cache.clear()
    announce(None)


@bpy.app.handlers.persistent
def forget_all(*_: object) -> None:
    forget_scene()
    store.databases.clear()
    store.control_rig_poses.clear()


@bpy.app.handlers.persistent
def adopt_context(*_: object) -> None:
    """Make the present scene the owner of `context.window`, now and after each file that is opened.

    In Blender 4.2 and 4.3 the owner is whichever scene's tool settings were last read. The glTF importer changes
    that window, and crashes if the scene is gone.
    """
    if bpy.app.version < (4, 4):
        _settings = bpy.context.tool_settings
        if adopt_context not in bpy.app.handlers.load_post:
            bpy.app.handlers.load_post.append(adopt_context)


def _hooks() -> list[tuple[Any, Any]]:
    handlers = bpy.app.handlers
    return [
        (handlers.depsgraph_update_post, _on_update),
        (handlers.frame_change_post, _on_frame_change),
        (handlers.undo_post, forget_scene),
        (handlers.redo_post, forget_scene),
        (handlers.load_pre, forget_all),
    ]


def register() -> None:
    for handlers, hook in _hooks():
        handlers.append(hook)


def unregister() -> None:
    for handlers, hook in _hooks():
        handlers.remove(hook)
    if adopt_context in bpy.app.handlers.load_post:
        bpy.app.handlers.load_post.remove(adopt_context)
    forget_all()
