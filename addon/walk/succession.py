"""What a new walk takes the place of, and what of the artist's goes on playing beside it. Changes nothing."""

import json
import re
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from .. import keys, ownership, scene, stack, versions
from ..stack import Layer, Span
from ..subjects import holder

TRACK = "Arcstride Walk"
WALK = "arcstride_walk"  # on an action that is a walk; a version without stamps kept its fingerprint here
# Also on it: its path's name and checksum, checksums of its curves beside the body's, and the range of its strip.
PATH, ROUTE, EXTRAS, STRIP = "arcstride_path", "arcstride_route", "arcstride_extras", "arcstride_strip"
_BONE_CHANNEL = re.compile(r"(pose\.bones\[.*\]\.)(location|rotation_\w+|scale)")
_AT_REST = 1e-3
IsBody = Callable[[str], bool]  # whether a data path moves the body, and so is the walk's to key


@dataclass(frozen=True)
class Succession:
    replaced: Layer | None
    is_work: bool  # whether that is anything but an untouched walk
    others: list[Layer]  # that go on playing, from the bottom up
    carried: list[bpy.types.FCurve]  # from the replaced action
    left_alone: set[str]  # the data paths, up to the dot, of bones that the artist animates


def is_walk(action: bpy.types.Action) -> bool:
    return WALK in action


def adopt(action: bpy.types.Action) -> None:
    """Claim a walk that a version without stamps baked, if it is unedited."""
    if is_walk(action) and not ownership.is_made(action) and action[WALK] == str(keys.fingerprint(action)):
        ownership.adopt(action, action.name if ownership.stem(action.name).endswith(" Walk") else "")


def is_ours(action: bpy.types.Action) -> bool:
    adopt(action)
    return is_walk(action) and ownership.is_ours(action)


def is_our_strip(track: bpy.types.NlaTrack, strip: Any) -> bool:
    """It may have been shifted, scaled and faded, which the next walk's strip takes over."""
    action = strip.action
    if not (action and track.name.startswith(TRACK)) or track.is_override_data or track.mute or track.lock:
        return False
    laps = strip.repeat if action.use_cyclic else 1
    *given, _ = json.loads(action[STRIP]) if STRIP in action else (*action.frame_range, laps, "")
    fades = strip.fcurves.find("influence") if strip.use_animated_influence else None
    influence = max(key.co.y for key in fades.keyframe_points) if fades and fades.keyframe_points else strip.influence
    return (
        np.allclose(given, (strip.action_frame_start, strip.action_frame_end, strip.repeat), 0, 1e-3)
        and strip.blend_type == "REPLACE"
        and not (strip.mute or strip.modifiers or (strip.use_animated_influence and influence < 1))
        and ownership.stem(strip.name) == ownership.stem(action.name)
        and is_ours(action)
    )


def keyed_span(layer: Layer, is_body: IsBody) -> Span | None:
    """Return the body's first and last key in the action's own frames."""
    return Layer(layer.player).span(is_body)


def of(rig: bpy.types.Object, is_body: IsBody, span: Span, trajectory: str) -> Succession:
    data, playing = rig.animation_data, stack.layers(rig)
    active = Layer(data) if data and data.action else None
    strips = [Layer(strip, track) for track in (data.nla_tracks if data else ()) for strip in track.strips]
    walks = [layer for layer in strips if is_our_strip(layer.track, layer.player)]
    walks += [active] if active and is_ours(active.action) else []

    def is_alone(layer: Layer) -> bool:
        return not any(other.span(is_body) for other in playing if other != layer)

    def is_the_same_walk(layer: Layer) -> bool:
        """Two walks take turns if either begins in the other's second half, or after it."""
        # A strip that was slid along takes its shift to the next walk on that curve, and counts where it is for others.
        is_slid_aside = layer.action.get(PATH) not in (None, rig.arcstride_character.path.name)
        first, last = (layer.span(is_body) if is_slid_aside else keyed_span(layer, is_body)) or span
        is_rival = first <= sum(span) / 2 and span[0] <= (first + last) / 2
        # The artist's keys in it can be carried over only if the new walk may hold on all frames.
        return (is_rival or layer.action.get(ROUTE) == trajectory) and (
            is_alone(layer) or not _artists(rig, layer, is_body)
        )

    replaced = next(filter(is_the_same_walk, reversed(walks)), None)
    is_work = not replaced and bool(active) and _gives_way(rig, active, is_body, span, is_alone(active))  # type: ignore[arg-type]
    replaced = active if is_work else replaced
    others = [layer for layer in playing if layer != replaced]
    carried = _artists(rig, replaced, is_body) if replaced and is_alone(replaced) else []
    theirs = [
        *carried,
        *(curve for layer in others if layer.blend == "REPLACE" for curve in _artists(rig, layer, is_body)),
    ]
    return Succession(
        replaced, is_work, others, carried, {bone for curve in theirs if (bone := bone_of(curve.data_path))}
    )


def _gives_way(rig: bpy.types.Object, active: Layer, is_body: IsBody, span: Span, is_alone: bool) -> bool:
    """Return whether the artist's active action can be set aside, because none of its body's motion would show."""
    character, keyed = rig.arcstride_character, keyed_span(active, is_body)
    opens_the_shot = span[0] <= scene.frame_range(bpy.context.scene)[0]
    is_source = _is_take(rig, active.action) or active.action in (
        character.exit,
        *(each.action for each in character.waypoints),
    )
    if active.action == character.entry or (opens_the_shot and is_source):
        return True
    if not is_alone or stack.has_strips(rig):
        return False
    if keyed is None:
        return not character.use_strip
    if is_walk(active.action):
        return span[0] <= keyed[0] < span[1]
    return opens_the_shot and keyed[1] <= span[1]


def _is_take(rig: bpy.types.Object, action: bpy.types.Action) -> bool:
    """Return whether an action is library material: a clip, or one of the takes that an importer stashes."""
    stashed = (strip.action for track in rig.animation_data.nla_tracks if track.mute for strip in track.strips)
    return not is_walk(action) and action in (
        *stashed,
        *(clip.action for clip in holder(rig).arcstride_character.clips),
    )


def bone_of(path: str) -> str | None:
    return found[1] if (found := _BONE_CHANNEL.fullmatch(path)) else None


def checksums(curves: Iterable[bpy.types.FCurve]) -> dict[str, int]:
    return {f"{curve.data_path}{curve.array_index}": zlib.crc32(keys.shape_of(curve).tobytes()) for curve in curves}


def _artists(rig: bpy.types.Object, layer: Layer, is_body: IsBody) -> list[bpy.types.FCurve]:
    """Return the artist's own curves on anything but the body, such as fingers and custom properties."""
    action = layer.action
    if layer.is_base:
        return []
    curves = [curve for curve in versions.played_curves(layer.player) if not is_body(curve.data_path)]
    made = json.loads(action.get(EXTRAS, "{}"))
    own = [
        curve
        for curve, (name, checksum) in zip(curves, checksums(curves).items(), strict=False)
        if made.get(name) != checksum
    ]
    is_captured = _is_take(rig, action) or (EXTRAS not in action and is_ours(action))
    posed = {bone_of(curve.data_path) for curve in own if not (is_captured or _rests(curve))}
    return [curve for curve in curves if (bone in posed if (bone := bone_of(curve.data_path)) else curve in own)]


def _rests(curve: bpy.types.FCurve) -> bool:
    channel = curve.data_path.rpartition(".")[2], curve.array_index
    rest = channel[0] == "scale" or channel in (("rotation_quaternion", 0), ("rotation_axis_angle", 2))
    values = keys.key_points(curve)[:, 1]
    return bool(len(values)) and not curve.modifiers and np.abs(values - rest).max() < _AT_REST
