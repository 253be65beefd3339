"""Where a walk plays on its character: as the active action, or as an NLA strip under the artist's polish."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from math import ceil, inf
from typing import Any

import bpy

from ...core.errors import Refusal
from ...core.math.key_fitting import min_key_spacing
from .. import keys, ownership, rollback, scene, stack, versions
from ..stack import Layer
from . import stamps
from .output import KeyedWalk
from .replacement import IsBody
from .stamps import TRACK

# What an artist may have set on the walk's strip, in the order in which it can be set again.
_STRIP_SETTINGS = (
    "scale",
    "use_auto_blend",
    "blend_in",
    "blend_out",
    "use_reverse",
    "influence",
    "use_animated_influence",
    "use_animated_time",
    "use_animated_time_cyclic",
)


@dataclass(frozen=True)
class Placement:
    """A walk that plays on the frames for which it was keyed."""

    rig: bpy.types.Object  # or one of its IK targets
    layer: Layer
    until: float  # the frame on which other animation takes over
    replaced_strip: Any
    remarks: list[str]

    @contextmanager
    def alone(self, is_body: IsBody) -> Iterator[None]:
        """Mute the layers above it that move the body, and leave Rest Position, so that it can be checked."""
        playing = stack.layers(self.rig)
        above = [layer for layer in playing[playing.index(self.layer) + 1 :] if layer.span(is_body)]
        with ExitStack() as restore:
            for layer in above:
                name, muted = ("mute", True) if layer.track else ("action_influence", 0.0)
                scene.set_temporarily(restore, layer.player, name, muted)
            if self.rig.type == "ARMATURE":
                scene.set_temporarily(restore, self.rig.data, "pose_position", "POSE")
            yield

    def inherit_strip_settings(self, old: Any) -> None:
        """Shift, scale and fade the strip as the artist had the character's strip that the walk replaces."""
        strip = self.layer.player
        if not old:
            return
        strip.frame_start_ui = old.frame_start + (strip.action_frame_start - old.action_frame_start) * old.scale
        for name in _STRIP_SETTINGS:
            setattr(strip, name, getattr(old, name))
        if old.extrapolation != stamps.given_extrapolation(old):
            strip.extrapolation = old.extrapolation
        for curve in strip.fcurves:
            keys.write_table(curve, keys.read_table(old.fcurves.find(curve.data_path) or curve))


def place(walk: KeyedWalk) -> Placement:
    """Put a walk into its object's animation stack."""
    rig, action, last, replaced = walk.item, walk.action, walk.span[1], walk.replacement.replaced
    old_strip = replaced if replaced and replaced.track else None
    remarks = _make_way(rig, walk)
    playing = stack.layers(rig)
    polish = _layers_above(playing, old_strip, walk)
    under = [layer for layer in playing if layer not in polish and layer != old_strip]
    until, extrapolation = _hold(under, walk)
    if until == last:
        remarks.append(stack.takeover_remark(rig, until))

    data, is_bounded = rig.animation_data, extrapolation != "HOLD"
    # The active action lies on top, and ends with its keys or never; a loop there has no beginning either.
    is_strip = bool(polish or old_strip or last < until < inf or walk.is_strip)
    is_strip |= is_bounded and (action.use_cyclic or bool(data and not data.use_nla))
    active = next((layer for layer in under if not layer.track), None)
    if active and (not is_strip or active.span(walk.is_body)):
        remarks += _push_down_active(rig)

    track_below = None  # on top of all tracks
    if polish and polish[0].track:
        tracks = list(data.nla_tracks)
        track_below = tracks[tracks.index(polish[0].track) - 1]
    if is_bounded:
        channels = [(curve.data_path, curve.array_index) for curve in versions.action_curves(action)]
        track_below = stack.hold_base(rig, channels, track_below)
    if not is_strip:
        stack.assign(rig, action, blending=("REPLACE", 1.0, extrapolation))
        return Placement(rig, Layer(rig.animation_data), until, None, remarks)

    track = stack.add_track(rig, TRACK, track_below)
    strip = _add_strip(track, action, inf if until == inf else max(until - min_key_spacing(until), last), extrapolation)
    if old_strip:
        _retire(rig, old_strip, track)
    return Placement(rig, Layer(strip, track), until, old_strip.player if old_strip else None, remarks)


def drop_if_unused(old: bpy.types.Action, new: bpy.types.Action, has_retired_strip: bool) -> None:
    """Remove an untouched walk that nothing plays any more, and pass its name on."""
    if old.users > int(has_retired_strip) or old.library:
        return
    name, old.name = old.name, "Retired"
    if ownership.stem(name) == ownership.stem(new.name):
        new.name = name
    rollback.on_success(lambda: bpy.data.actions.remove(old))


def add_polish_layer(rig: bpy.types.Object) -> None:
    """Move the walk into the NLA, and start an action above it whose keys add to it."""
    stack.leave_tweak_mode(rig)
    data = rig.animation_data
    if not any(stamps.is_walk(layer.action) for layer in stack.layers(rig)):
        raise Refusal(f"'{rig.name}' has no walk to polish yet")
    if data.action and not stamps.is_walk(data.action):
        raise Refusal(f"'{data.action.name}' is already a layer above the walk")
    stack.unsolo(rig)
    if action := data.action:
        extrapolation = data.action_extrapolation if stack.has_strips(rig) else "HOLD"
        stack.assign(rig, None)
        _add_strip(stack.add_track(rig, TRACK), action, inf, extrapolation)
    stack.assign(rig, bpy.data.actions.new(f"{rig.name} Polish"), blending=("COMBINE", 1.0, "HOLD"))


def _make_way(rig: bpy.types.Object, walk: KeyedWalk) -> list[str]:
    """Unassign the action that the walk replaces, and lift a solo that would keep it from playing. Return remarks."""
    old = walk.replacement.replaced
    if old and walk.replacement.is_work:
        _set_aside(rig, old.action)
    elif old and not old.track:
        stack.assign(rig, None, blending=None)
    inherits_solo = old and old.track and old.track.is_solo
    remarks = [] if inherits_solo else stack.unsolo(rig)
    if rig.type == "ARMATURE" and rig.data.pose_position == "REST":
        remarks.append(f"'{rig.name}' is in Rest Position, and walks once it is in Pose Position")
    return remarks


def _set_aside(rig: bpy.types.Object, action: Any) -> None:
    """Unassign the artist's action with a fake user, since Blender drops an unused one on saving."""
    if not action.library:
        rollback.keep(action, "use_fake_user")
        action.use_fake_user = True
    if versions.slot_count(action) > 1:
        # A muted strip is all that would remember which of its slots is this character's.
        stack.push_down(rig, f"{action.name} (set aside)").mute = True
    else:
        stack.assign(rig, None, blending=None)


def _push_down_active(rig: bpy.types.Object) -> list[str]:
    action = rig.animation_data.action
    if not stamps.is_ours(action):
        stack.push_down(rig, action.name)
        return [f"'{action.name}' now plays as an NLA strip under the walk"]
    track = stack.push_down(rig, TRACK)
    if not action.use_cyclic:
        stamps.stamp_strip(track.strips[0])
    return []


def _hold(under: list[Layer], walk: KeyedWalk) -> tuple[float, str]:
    """Return the frame on which the layers under a walk take over again, and the extrapolation that lets them."""
    spans = [(layer, span) for layer in under if (span := layer.span(walk.is_body))]
    # An earlier walk that the new one interrupts does not come back.
    returning = [span for layer, span in spans if not stamps.is_walk(layer.action) or span[0] > sum(walk.span) / 2]
    until = min(stack.takeover_frame(returning, walk.span[1]), walk.until)
    if until < inf:
        return until, "NOTHING"
    return until, "HOLD_FORWARD" if spans or walk.is_held else "HOLD"


def _layers_above(playing: list[Layer], old: Layer | None, walk: KeyedWalk) -> list[Layer]:
    """Return the top layers that are to stay above the new walk: those that the artist laid over an earlier one."""
    if old and old in playing:
        above = playing[playing.index(old) + 1 :]
        if not any(_overrides_root_motion(layer, walk) for layer in above):
            return [layer for layer in above if layer.track != old.track]
    lowest = len(playing)
    for index, layer in reversed(list(enumerate(playing))):
        span, is_walk = layer.span(walk.is_body), stamps.is_walk(layer.action)
        if index and is_walk and span and span[0] > sum(walk.span) / 2 and layer.extrapolation != "HOLD":
            lowest = index  # a later walk keeps its frames
        elif layer.blend == "REPLACE" and span:
            return playing[index + 1 if is_walk else lowest :]
    return playing[lowest:]


def _overrides_root_motion(layer: Layer, walk: KeyedWalk) -> bool:
    """Return whether a layer would carry the character elsewhere for most of a walk."""
    span = layer.span(walk.root_motion_paths.__contains__)
    if layer.blend != "REPLACE" or not span:
        return False
    (first, last), middle = span, sum(walk.span) / 2
    return (first <= middle or layer.extrapolation == "HOLD") and (last >= middle or layer.extrapolation != "NOTHING")


def _retire(rig: bpy.types.Object, old: Layer, new_track: Any) -> None:
    """Mute a replaced strip now, and remove it once the work has succeeded."""
    if old.track.is_solo:
        rollback.on_failure(lambda: setattr(old.track, "is_solo", True))
        new_track.is_solo = True
    if len(old.track.strips) == 1:
        stack.retire(rig, old.track)
        new_track.name = TRACK
    else:
        rollback.keep(old.player, "mute")
        old.player.mute = True
        rollback.on_success(lambda: old.track.strips.remove(old.player))


def _add_strip(track: Any, action: bpy.types.Action, until: float, extrapolation: str) -> Any:
    """Add a strip that holds a walk's last pose until a frame, or repeats a cyclic one until then."""
    first, last = action.frame_range
    strip = stack.add_strip(track, action, (first, last if action.use_cyclic or until == inf else until), extrapolation)
    if action.use_cyclic:
        laps = (min(until, scene.frame_range(bpy.context.scene)[1]) - first) / (last - first)
        strip.repeat = max(ceil(laps) if until == inf else laps, 1)
    stamps.stamp_strip(strip)
    return strip
