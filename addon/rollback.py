"""Transactions: leaves the scene as it was when work fails or is cancelled.

`guarded` itself removes new data and restores the window's scene, the selection and the mode. Code that changes
anything else must first register how to undo it (`keep`, `on_failure`), or defer the change (`on_success`).
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import bpy

from . import scene

Step = Callable[[], object]
# Property values of any other type are live views of arrays, and must be copied to be saved.
_SCALAR_TYPES = (int, float, str, type(None), bpy.types.ID)


@dataclass(eq=False)
class _Transaction:
    undo_steps: list[Step] = field(default_factory=list)
    commit_steps: list[Step] = field(default_factory=list)


_transactions: list[_Transaction] = []  # the open ones, innermost last


@contextmanager
def guarded(context: bpy.types.Context) -> Iterator[None]:
    """Open a transaction. When a nested one succeeds, its deferred steps pass to the enclosing one."""
    window = scene.window_of(context)
    window_scene = window.scene
    existing_data = set(scene.all_data())
    view_layer = context.view_layer
    active = view_layer.objects.active
    selected = list(view_layer.objects.selected)
    mode = active.mode if active else "OBJECT"

    transaction = _Transaction()
    _transactions.append(transaction)
    try:
        yield
    except BaseException:
        for step in reversed(transaction.undo_steps):
            step()
        if window.scene != window_scene:
            window.scene = window_scene
        if view_layer.objects.active != active:
            scene.leave_edit_modes(bpy.context)
        scene.remove_all_but(existing_data)
        _restore_selection(view_layer, active, selected, mode)
        raise
    finally:
        _transactions.remove(transaction)
    for step in transaction.commit_steps:
        on_success(step)


def on_failure(step: Step) -> None:
    """Run a step if the innermost transaction fails. Steps run in reverse order."""
    if _transactions:
        _transactions[-1].undo_steps.append(step)


def on_success(step: Step) -> None:
    """Defer a step that cannot be undone, such as removing data, until every open transaction has succeeded."""
    if _transactions:
        _transactions[-1].commit_steps.append(step)
    else:
        step()


def keep(owner: object, *names: str) -> None:
    """Restore the current values of these properties if the innermost transaction fails."""
    saved = {}
    for name in names:
        value = getattr(owner, name)
        saved[name] = value if isinstance(value, _SCALAR_TYPES) else tuple(value)

    def restore() -> None:
        for name, value in saved.items():
            setattr(owner, name, value)

    on_failure(restore)


def _restore_selection(
    view_layer: bpy.types.ViewLayer, active: bpy.types.Object, selected: list[bpy.types.Object], mode: Any
) -> None:
    view_layer.update()
    for item in set(view_layer.objects.selected).symmetric_difference(selected):
        item.select_set(item in selected)
    if view_layer.objects.active != active:
        view_layer.objects.active = active
    if active and active.mode != mode:
        bpy.ops.object.mode_set(mode=mode)
