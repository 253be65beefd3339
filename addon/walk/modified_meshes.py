"""Gives a character's meshes as their shape keys and modelling modifiers make them, but without their pose."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import bpy

from .. import caches, timeline

_MODELLING = {"MIRROR", "SUBSURF", "MULTIRES", "SOLIDIFY", "BEVEL", "MASK"}
_MOST_LEVELS = 2  # of subdivision; more adds vertices, but hardly moves the surface


@contextmanager
def of(parts: Sequence[bpy.types.Object]) -> Iterator[dict[bpy.types.Object, bpy.types.Mesh]]:
    """Yield the meshes of the parts that differ from their data. A live preview may add no copy, and gets none."""
    modified = [part for part in parts if _is_modified(part)] if timeline.may_add_data() else []
    if not modified:
        yield {}
        return
    with caches.muted(), ExitStack() as back:
        stage = bpy.data.scenes.new("Arcstride Meshes")
        back.callback(bpy.data.scenes.remove, stage)
        copies = []
        for part in modified:
            copies.append(copy := part.copy())
            back.callback(bpy.data.objects.remove, copy)
            _keep_modelling(copy)
            stage.collection.objects.link(copy)
        stage.frame_set(stage.frame_current)
        graph = stage.view_layers[0].depsgraph
        yield {part: copy.evaluated_get(graph).data for part, copy in zip(modified, copies, strict=True)}


def _is_modified(part: bpy.types.Object) -> bool:
    keys = part.data.shape_keys.key_blocks[1:] if part.data.shape_keys else ()
    return any(map(_models, part.modifiers)) or any(key.value and not key.mute for key in keys)


def _models(modifier: bpy.types.Modifier) -> bool:
    return modifier.type in _MODELLING and modifier.show_viewport


def _keep_modelling(copy: bpy.types.Object) -> None:
    copy.hide_viewport = False
    if copy.parent_type == "ARMATURE":
        copy.parent_type = "OBJECT"
    for modifier in list(copy.modifiers):
        if not _models(modifier):
            copy.modifiers.remove(modifier)
        elif isinstance(modifier, bpy.types.SubsurfModifier | bpy.types.MultiresModifier):
            modifier.levels = min(modifier.levels, _MOST_LEVELS)
