"""Recognises the actions and NLA strips that are baked walks, and whether the artist has changed them since."""

import json
import zlib
from collections.abc import Iterable
from typing import Any

import bpy
import numpy as np

from .. import keys, ownership, stack

TRACK = "Arcstride Walk"
# Custom properties of a walk's action:
WALK = "arcstride_walk"  # marks it as a walk; in format 1 it holds the fingerprint of the keys
PATH_NAME = "arcstride_path"
PATH_CHECKSUM = "arcstride_route"
EXTRAS = "arcstride_extras"  # checksums of the curves that were baked on anything but the body
_STRIP = "arcstride_strip"  # the range, repeat and extrapolation that its strip was given
_FRAME_TOLERANCE = 1e-3


def is_walk(action: bpy.types.Action) -> bool:
    return WALK in action


def is_animated_by_artist(item: bpy.types.Object) -> bool:
    """Return whether anything but a walk animates an object."""
    playing = (layer for layer in stack.layers(item) if not layer.is_base)
    return bool(stack.driven_paths(item)) or any(not is_walk(layer.action) and layer.curves for layer in playing)


def adopt(action: bpy.types.Action) -> None:
    """Claim a walk of format 1, which has no ownership stamp, if it is unedited."""
    if is_walk(action) and not ownership.is_made(action) and action[WALK] == str(keys.fingerprint(action)):
        ownership.adopt(action, action.name if ownership.stem(action.name).endswith(" Walk") else "")


def is_ours(action: bpy.types.Action) -> bool:
    """Return whether an action is a walk that the artist has not touched."""
    adopt(action)
    return is_walk(action) and ownership.is_ours(action)


def stamp_strip(strip: Any) -> None:
    given = [strip.action_frame_start, strip.action_frame_end, strip.repeat, strip.extrapolation]
    strip.action[_STRIP] = json.dumps(given)


def given_extrapolation(strip: Any) -> str:
    return json.loads(strip.action[_STRIP])[-1] if _STRIP in strip.action else "HOLD"


def is_our_strip(track: bpy.types.NlaTrack, strip: Any) -> bool:
    """Return whether a strip plays an untouched walk. It may have been shifted, scaled and faded."""
    action = strip.action
    if not (action and track.name.startswith(TRACK)) or track.is_override_data or track.mute or track.lock:
        return False
    if _STRIP in action:
        given = json.loads(action[_STRIP])[:-1]
    else:
        given = *action.frame_range, strip.repeat if action.use_cyclic else 1
    return (
        np.allclose(given, (strip.action_frame_start, strip.action_frame_end, strip.repeat), 0, _FRAME_TOLERANCE)
        and strip.blend_type == "REPLACE"
        and not (strip.mute or strip.modifiers)
        and _peak_influence(strip) >= 1
        and ownership.stem(strip.name) == ownership.stem(action.name)
        and is_ours(action)
    )


def curve_checksums(curves: Iterable[bpy.types.FCurve]) -> dict[str, int]:
    return {f"{curve.data_path}{curve.array_index}": zlib.crc32(keys.shape_of(curve).tobytes()) for curve in curves}


def _peak_influence(strip: Any) -> float:
    if not strip.use_animated_influence:
        return 1.0
    curve = strip.fcurves.find("influence")
    return max(key.co.y for key in curve.keyframe_points) if curve and curve.keyframe_points else strip.influence
