"""Keeps lines and the active walk's preview up to date in a window: in a timer, never inside Blender's update.

Nothing here may add or remove data, or touch keys: that would be in no undo step, and undo would then crash.
"""

from time import perf_counter

import bpy

from ..core.errors import Refusal
from . import caches, scene, subjects, workspace

_SLICE = 0.03  # s of work before the window gets a turn
_SLOW_FLIGHT = 0.1  # s; during a drag, a slower one is drawn only to its first contact
_SLOW_SCENE = 1.0  # s; a slower one waits until its launcher is selected
_SLOW_WALK = 0.6  # s; a slower preview waits for the end of a drag
_DRAGS = ("TRANSFORM_OT", "ARCSTRIDE_OT_drag")

_stale: set[int] = set()
_all_stale = False
_costs: dict[int, float] = {}
problems: dict[int, str] = {}


def _mark(changed: set[int] | None) -> None:
    global _all_stale
    _all_stale |= changed is None
    _stale.update(changed or ())
    if not bpy.app.timers.is_registered(_catch_up):
        bpy.app.timers.register(_catch_up)


def _followed(context: bpy.types.Context) -> list[bpy.types.Object]:
    """Return the live launchers, and the active character if it has a database to preview from."""
    launchers = [
        item
        for item in context.scene.objects
        if scene.is_launcher(item) and item.arcstride_throw.live and item.arcstride_throw.curve and not item.library
    ]
    rig = subjects.character(context) if caches.store.databases else None
    previewed = (
        rig and rig.session_uid in caches.store.databases and rig.arcstride_character.live and rig.mode != "EDIT"
    )
    return [*launchers, rig] if rig and previewed else launchers


def _catch_up() -> float | None:
    global _all_stale
    context = bpy.context
    windows, followed = context.window_manager.windows, _followed(context)
    uids = {item.session_uid for item in followed}
    _stale.update(uids if _all_stale else ())
    _stale.intersection_update(uids)
    _all_stale = False
    for uid in (caches.store.previews | problems.keys()) - uids:
        problems.pop(uid, None)
        if uid in caches.store.previews:
            caches.store.previews.discard(uid)
            caches.store.reviews.pop(uid, None)
    running = [operator for window in windows for operator in window.modal_operators]
    if any(getattr(operator, "holds_the_scene", False) for operator in running):
        return 0.2
    dragging = any(operator.bl_idname.startswith(_DRAGS) for operator in running)
    busy = dragging or bpy.app.is_job_running("RENDER") or any(window.screen.is_animation_playing for window in windows)
    began, active = perf_counter(), context.view_layer.objects.active
    for item in sorted(followed, key=lambda item: item != active):
        if item.session_uid in _stale and perf_counter() - began < _SLICE:
            _refresh(context, item, item == active or item.type == "ARMATURE", dragging, busy)
    for area in (
        area
        for window in windows
        for area in window.screen.areas
        if area.type == "VIEW_3D" and (followed or caches.store.databases)
    ):
        area.tag_redraw()
    return (0.05 if busy else 0.0) if _stale else None


def _refresh(context: bpy.types.Context, item: bpy.types.Object, active: bool, dragging: bool, busy: bool) -> None:
    from . import timeline  # needs numpy

    uid, began, is_walk = item.session_uid, perf_counter(), item.type == "ARMATURE"
    cost = _costs.get(uid, 0.0)
    # Posing a character changes the scene all the time, and its walk not at all.
    if is_walk and dragging and (cost > _SLOW_WALK or context.object != item.arcstride_character.path):
        return
    rough, waits = dragging and cost > _SLOW_FLIGHT and not is_walk, cost > _SLOW_SCENE and not active
    problems.pop(uid, None)
    try:
        with timeline.previewing(may_travel=not (busy or waits)), workspace.prepared(context, [item]):
            _show(context, item, rough)
        with caches.muted():
            context.view_layer.update()
    except timeline.Busy:
        if busy:
            return
    except Refusal as refusal:
        problems[uid] = str(refusal)
        (caches.store.reviews if is_walk else caches.store.predictions).pop(uid, None)
    if not rough:
        _stale.discard(uid)
        if not waits:
            _costs[uid] = perf_counter() - began


def _show(context: bpy.types.Context, item: bpy.types.Object, rough: bool) -> None:
    if item.type == "ARMATURE":
        from .walk import walks

        walks.preview(context, item)
    else:
        from .flight import lines

        lines.follow(context, item, to_first_contact=rough)


def register() -> None:
    if not bpy.app.background:
        caches.listeners.append(_mark)


def unregister() -> None:
    caches.listeners.clear()
    if bpy.app.timers.is_registered(_catch_up):
        bpy.app.timers.unregister(_catch_up)
