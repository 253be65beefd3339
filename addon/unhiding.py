"""Blender does not evaluate what is disabled or excluded, so what a throw or a walk needs is shown for the while."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

import bpy

from . import caches, scene

revealed: set[int] = set()  # the colliders that are shown only for the throws and walks that name them


@contextmanager
def evaluated(context: bpy.types.Context, subjects: Iterable[bpy.types.Object]) -> Iterator[None]:
    """Have Blender evaluate all that these launchers and characters depend on. Nothing else begins to collide."""
    needed: dict[bpy.types.Object, bool] = {}
    for item, seen in _needs(list(subjects)):
        if item and not item.visible_get():
            needed[item] = seen or needed.get(item, False)
    enabled = set(_enabled(context.view_layer.layer_collection)) if needed else set()
    hidden = [
        item for item, seen in needed.items() if seen or item.hide_viewport or not enabled & {*item.users_collection}
    ]
    if not hidden:
        yield
        return
    layer, top = context.view_layer, context.scene.collection.objects
    with ExitStack() as back:
        layer.update()
        back.callback(_update, layer)
        back.callback(revealed.clear)
        revealed.update(item.session_uid for item in hidden)
        linked = set(top)
        for item in hidden:
            if item not in linked:
                top.link(item)
                back.callback(top.unlink, item)
            scene.set_meanwhile(back, item, "hide_viewport", False)
        _update(layer)
        for item in hidden:
            back.callback(item.hide_set, item.hide_get(), view_layer=layer)
            item.hide_set(not needed[item])
        _update(layer)
        yield


@contextmanager
def eyes_open(context: bpy.types.Context) -> Iterator[None]:
    """Show what is hidden only by an eye icon, which is how a file happened to be left."""
    layer = context.view_layer
    with ExitStack() as back:
        layer.update()
        back.callback(_update, layer)
        branches = [layer.layer_collection]
        for branch in branches:
            branches += branch.children
            scene.set_meanwhile(back, branch, "hide_viewport", False)
        for item in [item for item in layer.objects if item.hide_get()]:
            back.callback(item.hide_set, True, view_layer=layer)
            item.hide_set(False)
        _update(layer)
        yield


def _needs(subjects: list[bpy.types.Object]) -> Iterator[tuple[bpy.types.Object | None, bool]]:
    """Yield each object, and whether its surface must be seen too. Blender sees to their parents."""
    collections = set()
    for subject in subjects:
        throw, character = subject.arcstride_throw, subject.arcstride_character
        others = (throw.target,) if throw.is_launcher else (character.path, character.facing_object)
        yield from ((item, False) for item in (subject, *others))
        if throw.is_launcher and (prop := throw.projectile) and not prop.visible_get():
            yield from ((item, True) for item in (prop, *prop.children_recursive))
        collections.add(throw.colliders if throw.is_launcher else character.ground)
    yield from ((item, True) for collection in collections - {None} for item in collection.all_objects)


def _enabled(branch: bpy.types.LayerCollection) -> Iterator[bpy.types.Collection]:
    if not branch.collection.hide_viewport:
        if not branch.exclude:
            yield branch.collection
        for child in branch.children:
            yield from _enabled(child)


def _update(layer: bpy.types.ViewLayer) -> None:
    with caches.muted():
        layer.update()
    caches.store.collider_sets.clear()
