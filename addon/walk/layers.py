"""Where a walk plays on its character: as the active action, or as an NLA strip under the artist's polish."""

import re
from math import ceil
from typing import Any

import bpy

from ...core.errors import Refusal
from .. import keys, rollback, versions
from . import actions

_OURS = "arcstride_walk"  # on an action: its fingerprint as it was baked
_TRACK = "Arcstride Walk"
_TRANSFORM = re.compile(r"(^|\]\.)(location|rotation_\w+)$|\]\.scale$")
# What an artist may have set on the walk's strip, in the order in which it can be set again.
_STRIP_SETTINGS = (
    "scale",
    "blend_type",
    "extrapolation",
    "use_auto_blend",
    "blend_in",
    "blend_out",
    "use_reverse",
    "mute",
    "influence",
    "use_animated_influence",
    "use_animated_time",
    "use_animated_time_cyclic",
)


def leave_tweak_mode(rig: bpy.types.Object) -> None:
    if rig.animation_data and rig.animation_data.use_tweak_mode:
        rollback.keep(rig.animation_data, "use_tweak_mode")
        rig.animation_data.use_tweak_mode = False


def _our_strip(rig: bpy.types.Object) -> tuple[Any, Any]:
    """Return the track and the strip of the last walk, also if the artist pushed it down."""
    tracks = rig.animation_data.nla_tracks
    found = (
        (track, strip) for track in reversed(tracks) for strip in track.strips if strip.action and _OURS in strip.action
    )
    return next(found, (None, None))


def _layered(rig: bpy.types.Object) -> tuple[Any, Any]:
    """With a walk in the NLA, an active action that is not a walk is polish, and stays where it is."""
    data = rig.animation_data
    return _our_strip(rig) if data and not (data.action and _OURS in data.action) else (None, None)


def replaced(rig: bpy.types.Object) -> bpy.types.Action | None:
    """Return the action that a new walk takes the place of."""
    strip = _layered(rig)[1]
    return strip.action if strip else rig.animation_data and rig.animation_data.action


def holds_work(rig: bpy.types.Object) -> bool:
    """Return whether that action is anything but an untouched walk."""
    previous = replaced(rig)
    return bool(previous) and previous.get(_OURS) != str(actions.fingerprint(previous, rig))


def moves_the_object(rig: bpy.types.Object) -> bool:
    """Return whether a strip that will play under the walk moves the armature object."""
    ours, tracks = _layered(rig)[0], list(rig.animation_data.nla_tracks) if rig.animation_data else []
    below = (strip for track in tracks[: tracks.index(ours) if ours else None] for strip in track.strips)
    curves = (curve for strip in below if strip.action for curve in versions.action_curves(strip.action))
    return any(_TRANSFORM.match(curve.data_path) for curve in curves)


def finish_walk(rig: bpy.types.Object, action: bpy.types.Action) -> None:
    """Carry over the keys on anything but the pose, such as custom properties, and mark the action as a walk."""
    curves = versions.action_curves(action)
    for old in versions.action_curves(previous, rig) if (previous := replaced(rig)) else ():
        if not _TRANSFORM.search(old.data_path) and not curves.find(old.data_path, index=old.array_index):
            group = old.group.name if old.group else ""
            keys.copy_curve(old, versions.new_curve(curves, old.data_path, old.array_index, group))
    action[_OURS] = str(actions.fingerprint(action, rig))


def play(rig: bpy.types.Object, action: bpy.types.Action, keep_previous: bool) -> None:
    if keep_previous and (previous := replaced(rig)):
        # Blender drops an unused action on saving, and this one may be hours of work.
        previous.use_fake_user = True
    track, strip = _layered(rig)
    if strip:
        _replace_strip(rig, track, strip, action)
    else:
        versions.assign_action(rig, action)
        if rig.arcstride_character.use_strip:
            _push_down(rig)


def drop_if_unused(old: bpy.types.Action | None, new: bpy.types.Action) -> None:
    """Remove an untouched walk that nothing plays any more, and pass its name on."""
    if old and not old.users and not old.library:
        name = old.name
        bpy.data.actions.remove(old)
        new.name = name


def _replace_strip(rig: bpy.types.Object, track: Any, old: Any, action: bpy.types.Action) -> None:
    """The new strip is shifted, scaled and blended as the old was. It gets a track of its own if it does not fit."""
    settings = {name: getattr(old, name) for name in _STRIP_SETTINGS}
    tables = {curve.data_path: keys.read_table(curve) for curve in old.fcurves}
    first, last = action.frame_range
    start = old.frame_start + (first - old.action_frame_start) * old.scale
    end = start + (last - first) * old.scale * _laps(action)
    track.strips.remove(old)
    if any(other.frame_start <= max(end, start + last - first) and other.frame_end >= start for other in track.strips):
        track = rig.animation_data.nla_tracks.new(prev=track)
    strip = _add_strip(track, action, start)
    for name, value in settings.items():
        setattr(strip, name, value)
    for curve in strip.fcurves:
        keys.write_table(curve, tables.get(curve.data_path) or keys.read_table(curve))


def _laps(action: bpy.types.Action) -> int:
    first, last = action.frame_range
    return max(ceil((bpy.context.scene.frame_end - first) / (last - first)), 1) if action.use_cyclic else 1


def _add_strip(track: Any, action: bpy.types.Action, start: float) -> Any:
    strip = track.strips.new(action.name, int(start), action)
    strip.repeat, strip.frame_start_ui = _laps(action), start
    return strip


def _push_down(rig: bpy.types.Object) -> None:
    track, action = rig.animation_data.nla_tracks.new(), rig.animation_data.action
    track.name = _TRACK
    versions.assign_action(rig, None)
    _add_strip(track, action, action.frame_range[0])


def add_polish_layer(rig: bpy.types.Object) -> None:
    """Move the walk into the NLA, and start an action above it whose keys add to it."""
    data = rig.animation_data
    if data and data.action and _OURS in data.action:
        _push_down(rig)
    elif not data or not _our_strip(rig)[1]:
        raise Refusal(f"'{rig.name}' has no walk to polish yet")
    elif data.action:
        raise Refusal(f"'{data.action.name}' is already a layer above the walk")
    versions.assign_action(rig, bpy.data.actions.new(f"{rig.name} Polish"))
    data.action_blend_type = "COMBINE"
