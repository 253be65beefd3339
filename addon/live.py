"""Keeps lines up to date in a window. Work is done in a timer, never inside Blender's own update."""

from contextlib import nullcontext
from time import perf_counter

import bpy

from ..core.errors import Refusal
from . import caches

_SLICE = 0.03  # s of work before the window gets a turn
_SLOW_FLIGHT = 0.1  # s; during a drag, a slower one is drawn only to its first contact
_SLOW_SCENE = 1.0  # s; a slower one waits until its launcher is selected
_DRAGS = ("TRANSFORM_OT", "ARCSTRIDE_OT_drag")

_stale: set[int] = set()
_all_stale = False
_costs: dict[int, float] = {}
problems: dict[int, str] = {}


def _mark(launchers: set[int] | None) -> None:
    global _all_stale
    _all_stale |= launchers is None
    _stale.update(launchers or ())
    if not bpy.app.timers.is_registered(_catch_up):
        bpy.app.timers.register(_catch_up)


def _catch_up() -> float | None:
    global _all_stale
    context = bpy.context
    windows = context.window_manager.windows
    followed = [
        item
        for item in context.scene.objects
        if item.type == "EMPTY"
        and item.arcstride_throw.is_launcher
        and item.arcstride_throw.live
        and item.arcstride_throw.curve
        and not item.library
    ]
    uids = {item.session_uid for item in followed}
    _stale.update(uids if _all_stale else ())
    _stale.intersection_update(uids)
    _all_stale = False
    dragging = any(operator.bl_idname.startswith(_DRAGS) for window in windows for operator in window.modal_operators)
    busy = dragging or bpy.app.is_job_running("RENDER") or any(window.screen.is_animation_playing for window in windows)
    began, active = perf_counter(), context.view_layer.objects.active
    for launcher in sorted(followed, key=lambda item: item != active):
        if launcher.session_uid in _stale and perf_counter() - began < _SLICE:
            _refresh(context, launcher, launcher == active, dragging, busy)
    for area in (area for window in windows for area in window.screen.areas if area.type == "VIEW_3D" and followed):
        area.tag_redraw()
    return (0.05 if busy else 0.0) if _stale else None


def _refresh(context: bpy.types.Context, launcher: bpy.types.Object, active: bool, dragging: bool, busy: bool) -> None:
    from . import timeline  # these need numpy
    from .flight import lines

    uid, began = launcher.session_uid, perf_counter()
    cost = _costs.get(uid, 0.0)
    rough, waits = dragging and cost > _SLOW_FLIGHT, cost > _SLOW_SCENE and not active
    problems.pop(uid, None)
    try:
        with timeline.staying() if busy or waits else nullcontext():
            lines.refresh(context, launcher, to_first_contact=rough)
        with caches.muted():
            context.view_layer.update()
    except timeline.Busy:
        if busy:
            return
    except Refusal as refusal:
        problems[uid] = str(refusal)
        caches.predictions.pop(uid, None)
    if not rough:
        _stale.discard(uid)
        if not waits:
            _costs[uid] = perf_counter() - began


def register() -> None:
    if not bpy.app.background:
        caches.listeners.append(_mark)


def unregister() -> None:
    caches.listeners.clear()
    if bpy.app.timers.is_registered(_catch_up):
        bpy.app.timers.unregister(_catch_up)
