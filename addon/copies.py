"""Copies objects with their children, for volleys and crowds."""

from collections.abc import Iterable
from typing import Any

import bpy

from . import ownership, scene, stack
from .hierarchy import Hierarchy


class FileHierarchy(Hierarchy):
    """The parenting of all the file's objects."""

    def __init__(self) -> None:
        super().__init__()
        for item in bpy.data.objects:
            if parent := item.parent:
                self.add(parent, item)


def new_collection(context: bpy.types.Context, leader: bpy.types.Object, kind: str) -> bpy.types.Collection:
    """Add a collection for copies of `leader`, beside it. `kind` ends its name: "Volley" or "Crowd"."""
    collection = bpy.data.collections.new(f"{leader.name} {kind}")
    scene.collection_for(context, leader).children.link(collection)
    ownership.claim(collection)
    return collection


def copy_tree(family: list[bpy.types.Object], collection: bpy.types.Collection) -> list[bpy.types.Object]:
    """Copy an object and its descendants, except launchers. The copies share their data, and refer to each other."""
    copies = {item: item.copy() for item in family if not item.arcstride_throw.is_launcher}
    for item, copy in copies.items():
        collection.objects.link(copy)
        if item.parent in copies:
            copy.parent = copies[item.parent]
            copy.matrix_parent_inverse = item.matrix_parent_inverse
        for modifier in copy.modifiers:
            if modifier.type == "ARMATURE":
                modifier.object = copies.get(modifier.object, modifier.object)
        for constraint in (each for bone in (copy.pose.bones if copy.pose else ()) for each in bone.constraints):
            for name in ("target", "pole_target"):
                if (target := getattr(constraint, name, None)) in copies:
                    setattr(constraint, name, copies[target])
    return list(copies.values())


def with_their_actions(blocks: Iterable[Any]) -> set[Any]:
    """Return data-blocks together with the actions that nothing else uses."""
    blocks = set(blocks)
    return blocks | {action for block in blocks for action in stack.all_actions(block) if action.users == 1}


def adopt(copy: list[bpy.types.Object], original: list[bpy.types.Object], kind: str) -> None:
    """Claim a copied family from a file that has no ownership stamps, as far as it still matches its original."""
    if ownership.is_made(copy[0]):
        return
    originals = {(item.data, ownership.stem(item.name)) for item in original}
    for item in copy:
        if (item.data, ownership.stem(item.name)) in originals:
            ownership.adopt(item, item.name)
            for action in stack.all_actions(item):
                is_baked = "arcstride_throw" in action or action.arcstride_bakes
                ownership.adopt(action, action.name if is_baked else "")
    for collection in copy[0].users_collection:
        if ownership.stem(collection.name).endswith(f" {kind}"):
            ownership.adopt(collection, collection.name)
