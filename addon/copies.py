"""The copies that a volley or a crowd is made of."""

from collections.abc import Iterable
from typing import Any

import bpy

from . import ownership, scene, stack


def new_collection(context: bpy.types.Context, leader: bpy.types.Object, kind: str) -> bpy.types.Collection:
    collection = bpy.data.collections.new(f"{leader.name} {kind}")
    scene.home(context, leader).children.link(collection)
    ownership.claim(collection)
    return collection


class Families:
    """Every object's descendants. Blender's own lists of children each go through the whole file."""

    def __init__(self) -> None:
        self._children: dict[Any, list[bpy.types.Object]] = {}
        for item in bpy.data.objects:
            self._children.setdefault(item.parent, []).append(item)

    def of(self, root: bpy.types.Object) -> list[bpy.types.Object]:
        found = [root]
        for item in found:
            found += self._children.get(item, ())
        return found


def copy_tree(family: list[bpy.types.Object], collection: bpy.types.Collection) -> list[bpy.types.Object]:
    """Copy an object and its descendants, sharing their data, and point the copies at each other."""
    copies = {item: item.copy() for item in family if not item.arcstride_throw.is_launcher}
    for item, copy in copies.items():
        collection.objects.link(copy)
        if item.parent in copies:
            copy.parent, copy.matrix_parent_inverse = copies[item.parent], item.matrix_parent_inverse
        for modifier in (modifier for modifier in copy.modifiers if modifier.type == "ARMATURE"):
            modifier.object = copies.get(modifier.object, modifier.object)
    return list(copies.values())


def with_their_actions(blocks: Iterable[Any]) -> set[Any]:
    """Add the actions that only these play, which would go with them."""
    blocks = set(blocks)
    return blocks | {action for block in blocks for action in stack.all_actions(block) if action.users == 1}


def adopt(copy: list[bpy.types.Object], original: list[bpy.types.Object], kind: str) -> None:
    """Claim a family that a version without stamps copied, as far as it still matches its original."""
    if ownership.is_made(copy[0]):
        return
    names = {(item.data, ownership.stem(item.name)) for item in original}
    for item in (item for item in copy if (item.data, ownership.stem(item.name)) in names):
        ownership.adopt(item, item.name)
        for action in stack.all_actions(item):
            ownership.adopt(action, action.name if "arcstride_throw" in action or action.arcstride_bakes else "")
    for collection in (each for each in copy[0].users_collection if ownership.stem(each.name).endswith(f" {kind}")):
        ownership.adopt(collection, collection.name)
