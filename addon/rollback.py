"""Leaves the scene as it was when work fails or is stopped.

New data, the window's scene, the selection and the mode are seen to here. Work that changes anything
else says first how to put it back, or leaves the change until nothing more can fail.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import bpy

from . import scene

_Steps = list[Callable[[], object]]
_guards: list[tuple[_Steps, _Steps]] = []  # what to do on failure, and on success


@contextmanager
def guarded(context: bpy.types.Context) -> Iterator[None]:
    window, layer, before = scene.window_of(context), context.view_layer, set(scene.all_data())
    shown, active, selected = window.scene, layer.objects.active, list(layer.objects.selected)
    mode = active.mode if active else "OBJECT"
    _guards.append(guard := ([], []))
    try:
        yield
    except BaseException:
        for step in reversed(guard[0]):
            step()
        if window.scene != shown:
            window.scene = shown
        if layer.objects.active != active:
            scene.leave_edit_modes(bpy.context)
        scene.remove_all_but(before)
        _select(layer, active, selected, mode)
        raise
    finally:
        _guards[:] = [other for other in _guards if other is not guard]
    for step in guard[1]:
        on_success(step)


def on_failure(step: Callable[[], object]) -> None:
    if _guards:
        _guards[-1][0].append(step)


def on_success(step: Callable[[], object]) -> None:
    """Leave what cannot be put back, such as removing data, until nothing more can fail."""
    if _guards:
        _guards[-1][1].append(step)
    else:
        step()


def keep(owner: Any, *names: str) -> None:
    """Have these of the owner's properties put back."""
    held = {name: getattr(owner, name) for name in names}
    held = {name: value if isinstance(value, _WHOLE) else tuple(value) for name, value in held.items()}

    def put_back() -> None:
        for name, value in held.items():
            setattr(owner, name, value)

    on_failure(put_back)


_WHOLE = (int, float, str, type(None), bpy.types.ID)


def _select(layer: bpy.types.ViewLayer, active: Any, selected: list[bpy.types.Object], mode: Any) -> None:
    layer.update()
    for item in set(layer.objects.selected).symmetric_difference(selected):
        item.select_set(item in selected)
    if layer.objects.active != active:
        layer.objects.active = active
    if active and active.mode != mode:
        bpy.ops.object.mode_set(mode=mode)
