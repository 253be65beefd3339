"""Decides which layer a new walk replaces, and what of the artist's goes on playing beside it. Changes nothing."""

import json
import re
from collections.abc import Callable, Set
from dataclasses import dataclass
from itertools import takewhile

import bpy
import numpy as np

from .. import keys, scene, stack, versions
from ..stack import Layer, Span
from ..subjects import clip_owner
from . import stamps

_BONE_CHANNEL = re.compile(r"(pose\.bones\[.*\]\.)(location|rotation_\w+|scale)")
_AT_REST = 1e-3  # a channel that stays this near its rest value is not the artist's posing
IsBody = Callable[[str], bool]  # whether a data path moves the body, and so is the walk's to key


@dataclass(frozen=True)
class Replacement:
    replaced: Layer | None
    is_work: bool  # whether that is anything but an untouched walk
    others: list[Layer]  # that go on playing, from the bottom up
    carried: list[bpy.types.FCurve]  # the artist's curves to copy from the replaced action
    artists_bones: set[str]  # the data paths, up to the dot, of the bones that the artist animates


def of(
    item: bpy.types.Object,
    rig: bpy.types.Object,
    is_body: IsBody,
    span: Span,
    path_checksum: str,
    fingers: Set[str] = frozenset(),
) -> Replacement:
    """`item` is the rig or one of its IK targets, and `span` has the new walk's first and last frame.

    `fingers` has the finger bones' data paths, up to the dot.
    """
    data, playing = item.animation_data, stack.layers(item)

    def artists_curves(layer: Layer) -> list[bpy.types.FCurve]:
        return _artists_curves(item, layer, is_body, fingers)

    active = Layer(data) if data and data.action else None
    strips = [Layer(strip, track) for track in data.nla_tracks for strip in track.strips] if data else []
    walks = [layer for layer in strips if stamps.is_our_strip(layer.track, layer.player)]
    if active and stamps.is_ours(active.action):
        walks.append(active)

    def is_alone(layer: Layer) -> bool:
        return not any(other.span(is_body) for other in playing if other != layer)

    def is_replaced(walk: Layer) -> bool:
        is_earlier_take = _overlaps(rig, walk, is_body, span) or walk.action.get(stamps.PATH_CHECKSUM) == path_checksum
        # The artist's keys in it can be carried over only if the new walk may hold on all frames.
        return is_earlier_take and (is_alone(walk) or not artists_curves(walk))

    replaced, is_work = next(filter(is_replaced, reversed(walks)), None), False
    if not replaced and active and _can_be_set_aside(item, rig, active, is_body, span, is_alone(active)):
        replaced, is_work = active, True
    others = [layer for layer in playing if layer != replaced]
    carried = artists_curves(replaced) if replaced and is_alone(replaced) else []
    kept = [curve for layer in others if layer.blend == "REPLACE" for curve in artists_curves(layer)]
    # Keys that add to a walk's fingers are polish. Those that had no walk under them are the whole pose.
    under_walks = takewhile(lambda layer: not stamps.is_walk(layer.action), playing)
    added = (curve for layer in under_walks if layer != replaced for curve in artists_curves(layer))
    kept += [curve for curve in added if bone_of(curve.data_path) in fingers]
    artists_bones = {bone for curve in (*carried, *kept) if (bone := bone_of(curve.data_path))}
    return Replacement(replaced, is_work, others, carried, artists_bones)


def bone_of(path: str) -> str | None:
    """Return a data path up to the dot, if it is that of a bone's transform."""
    found = _BONE_CHANNEL.fullmatch(path)
    return found[1] if found else None


def _keyed_span(layer: Layer, is_body: IsBody) -> Span | None:
    """Return the body's first and last key in the action's own frames, wherever its strip lies."""
    return Layer(layer.player).span(is_body)


def _overlaps(rig: bpy.types.Object, walk: Layer, is_body: IsBody, span: Span) -> bool:
    """Return whether two walks compete for frames. If either begins after the other's middle, they play in turn."""
    # A shifted strip passes its shift on to the next walk on its path; for other paths, it counts where it lies.
    has_other_path = walk.action.get(stamps.PATH_NAME) not in (None, rig.arcstride_character.path.name)
    first, last = (walk.span(is_body) if has_other_path else _keyed_span(walk, is_body)) or span
    return first <= sum(span) / 2 and span[0] <= (first + last) / 2


def _can_be_set_aside(
    item: bpy.types.Object, rig: bpy.types.Object, active: Layer, is_body: IsBody, span: Span, is_alone: bool
) -> bool:
    """Return whether none of the body's motion in the artist's active action would show beside the new walk."""
    character, keyed = rig.arcstride_character, _keyed_span(active, is_body)
    opens_the_shot = span[0] <= scene.frame_range(bpy.context.scene)[0]
    joined = character.exit, *(waypoint.action for waypoint in character.waypoints)
    is_source = _is_library_material(item, active.action) or active.action in joined
    if active.action == character.entry or (opens_the_shot and is_source):
        return True
    if not is_alone or stack.has_strips(item):
        return False
    if keyed is None:
        return not character.use_strip
    if stamps.is_walk(active.action):
        return span[0] <= keyed[0] < span[1]
    return opens_the_shot and keyed[1] <= span[1]


def _is_library_material(rig: bpy.types.Object, action: bpy.types.Action) -> bool:
    """Return whether an action is a clip, or one that an importer has stashed on a muted track."""
    stashed = (strip.action for track in rig.animation_data.nla_tracks if track.mute for strip in track.strips)
    clips = (clip.action for clip in clip_owner(rig).arcstride_character.clips)
    return not stamps.is_walk(action) and action in (*stashed, *clips)


def _artists_curves(rig: bpy.types.Object, layer: Layer, is_body: IsBody, fingers: Set[str]) -> list[bpy.types.FCurve]:
    """Return the artist's own curves on anything but the body, such as fingers and custom properties."""
    if layer.is_base:
        return []
    action = layer.action
    curves = [
        curve for curve in versions.played_curves(layer.player) if not (curve.is_empty or is_body(curve.data_path))
    ]
    baked = json.loads(action.get(stamps.EXTRAS, "{}"))
    checksums = stamps.curve_checksums(curves).items()
    edited = [curve for curve, (name, checksum) in zip(curves, checksums, strict=False) if baked.get(name) != checksum]
    # The bones' keys in a clip, or in an untouched walk of format 1, were captured and not set by the artist.
    is_captured = _is_library_material(rig, action) or (stamps.EXTRAS not in action and stamps.is_ours(action))
    posed = set() if is_captured else {bone_of(curve.data_path) for curve in edited if not _is_at_rest(curve)}
    # A finger that is keyed at rest is meant to be straight, unless all are, along with the body.
    if not is_captured and (posed & fingers or stamps.is_walk(action) or not layer.span(is_body)):
        posed |= {bone_of(curve.data_path) for curve in edited} & fingers

    def is_artists(curve: bpy.types.FCurve) -> bool:
        """A bone's curves go together."""
        bone = bone_of(curve.data_path)
        return bone in posed if bone else curve in edited

    return list(filter(is_artists, curves))


def _is_at_rest(curve: bpy.types.FCurve) -> bool:
    channel = curve.data_path.rpartition(".")[2], curve.array_index
    rests_at_one = channel[0] == "scale" or channel in (("rotation_quaternion", 0), ("rotation_axis_angle", 2))
    values = keys.key_points(curve)[:, 1]
    return bool(len(values)) and not curve.modifiers and np.abs(values - rests_at_one).max() < _AT_REST
