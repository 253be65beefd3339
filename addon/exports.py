"""Keeps source clips out of glTF and FBX exports, once a character has a walk.

By default both exporters write every action in the file that could play on an armature. The FBX exporter passes over
one with a channel that the object does not have, so each clip gets such a channel, without keys. The glTF exporter
asks `GltfExtension`, which goes by the same mark. Both still write a clip that is assigned or in an NLA strip.
"""

from typing import Any

import bpy

from . import versions
from .subjects import clip_owner

CLIP_MARK = '["Arcstride source clip"]'  # the channel's data path
_PACKAGE = __name__.rsplit(".", 2)[0]
_is_listed_by_us = False  # whether this module put the package among the preferences' add-ons


def mark_clips() -> None:
    """Mark the clips of every character that has a walk. Actions that the artist made and listed are left alone."""
    walkers = (item for item in bpy.data.objects if item.type == "ARMATURE" and item.arcstride_character.plan)
    for owner in {clip_owner(rig) for rig in walkers}:
        for clip in owner.arcstride_character.clips:
            curves = versions.action_curves(clip.action) if clip.action and clip.found else None
            if curves and not curves.find(CLIP_MARK):
                versions.new_curve(curves, CLIP_MARK, 0, "").mute = True


def _is_marked(action: bpy.types.Action) -> bool:
    curves = versions.action_curves(action)
    return bool(curves and curves.find(CLIP_MARK))


class GltfExtension:
    """A user extension of the glTF exporter, which finds it as the package's `glTF2ExportUserExtension`."""

    def gather_actions_hook(self, item: bpy.types.Object | None, gathered: Any, _settings: object) -> None:
        if not (item and item.animation_data):
            return
        animation = item.animation_data
        playing = {animation.action, *(strip.action for track in animation.nla_tracks for strip in track.strips)}
        versions.filter_gltf_actions(gathered, lambda action: action in playing or not _is_marked(action))


@bpy.app.handlers.persistent
def _after_load(*_: object) -> None:
    """Mark the clips in a file from a version that did not."""
    mark_clips()
    _list_as_addon()


def _list_as_addon() -> None:
    """The glTF exporter looks only at the add-ons in the preferences, and a script's `register()` adds none there."""
    global _is_listed_by_us
    addons = bpy.context.preferences.addons
    if not bpy.app.binary_path and not _PACKAGE.startswith("bl_ext.") and _PACKAGE not in addons:
        addons.new().module = _PACKAGE
        _is_listed_by_us = True


def register() -> None:
    bpy.app.handlers.load_post.append(_after_load)
    _list_as_addon()


def unregister() -> None:
    global _is_listed_by_us
    bpy.app.handlers.load_post.remove(_after_load)
    addons = bpy.context.preferences.addons
    if _is_listed_by_us and _PACKAGE in addons:
        addons.remove(addons[_PACKAGE])
    _is_listed_by_us = False
