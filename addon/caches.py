"""What is kept between clicks, and when it goes stale. None of it is stored in the .blend."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import bpy

# Keys are session_uids unless they say otherwise.
databases: dict[int, Any] = {}
reviews: dict[int, Any] = {}  # of each character's last walk, or of a preview since
previews: set[int] = set()  # the characters whose review is not of what is baked
predictions: dict[int, Any] = {}
shapes: dict[tuple, Any] = {}  # of projectiles; each knows its `owners`
geometry: dict[tuple, Any] = {}  # meshes and their trees; each knows its `owners`
surveys: dict[int, Any] = {}  # of each view layer's colliders, by its depsgraph
animated: dict[int, dict[int, bool]] = {}  # objects that change with time, and whether they deform; likewise
samples: dict[tuple, Any] = {}  # whatever was read from other frames

# Told of the launchers and characters that changed, or of None if the scene itself did.
listeners: list[Callable[[set[int] | None], None]] = []
_muted = False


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
    if _muted:
        return
    launchers, scene_changed, path_edited = set(), False, False
    for update in depsgraph.updates:
        block = update.id.original
        if not isinstance(block, bpy.types.Object):
            scene_changed |= isinstance(block, bpy.types.Scene | bpy.types.Collection)
        elif block.type == "EMPTY" and block.arcstride_throw.is_launcher:
            launchers.add(block.session_uid)
        elif (update.is_updated_transform or update.is_updated_geometry) and not block.arcstride_collider.line_of:
            is_path = not update.is_updated_transform and _is_path(block)
            scene_changed, path_edited = scene_changed or not is_path, path_edited or is_path
            _forget(block.session_uid, update.is_updated_geometry)
    if scene_changed:
        surveys.clear()
    if scene_changed or path_edited or launchers:
        announce(None if scene_changed or path_edited else launchers)


def _is_path(item: bpy.types.Object) -> bool:
    """Nothing collides with a character's path, so editing its points leaves the surveys good."""
    return item.type == "CURVE" and all(item.session_uid in survey.paths for survey in surveys.values())


def announce(launchers: set[int] | None) -> None:
    for listener in listeners if not _muted else ():
        listener(launchers)


def _forget(uid: int, reshaped: bool) -> None:
    if any(uid in known for known in animated.values()):
        samples.clear()
    for cache in (shapes, geometry) if reshaped else (shapes,):
        for key in [key for key, mesh in cache.items() if uid in mesh.owners]:
            del cache[key]


@bpy.app.handlers.persistent
def forget_scene(*_: object) -> None:
    """Databases stay, because they check their own sources."""
    for cache in (reviews, previews, predictions, shapes, geometry, surveys, animated, samples):
        cache.clear()
    announce(None)


@bpy.app.handlers.persistent
def forget_all(*_: object) -> None:
    forget_scene()
    databases.clear()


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
