"""Where a walk plays on its character: as the active action, or as an NLA strip under the artist's polish."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from math import ceil, inf
from typing import Any

import bpy

from ...core.errors import Refusal
from ...core.math.key_fitting import closest_keys
from .. import keys, ownership, rollback, scene, stack, versions
from ..stack import Layer
from . import succession
from .output import KeyedWalk
from .succession import STRIP, TRACK, IsBody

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
class Placed:
    """A walk that plays on the frames for which it was made, with nothing taken over from the last one's strip yet."""

    rig: bpy.types.Object
    layer: Layer
    heir_to: Any = None  # the last walk's strip
    remarks: list[str] = field(default_factory=list)

    @contextmanager
    def alone(self, is_body: IsBody) -> Iterator[None]:
        """Silence the layers above it with which the artist means to change it, and show the pose."""
        playing = stack.layers(self.rig)
        above = [layer for layer in playing[playing.index(self.layer) + 1 :] if layer.span(is_body)]
        with ExitStack() as back:
            for layer in above:
                name, silent = ("mute", True) if layer.track else ("action_influence", 0.0)
                scene.set_meanwhile(back, layer.player, name, silent)
            scene.set_meanwhile(back, self.rig.data, "pose_position", "POSE")
            yield

    def take_over(self) -> None:
        """Shift, scale and fade the strip as the last one was."""
        if not (old := self.heir_to):
            return
        strip = self.layer.player
        strip.frame_start_ui = old.frame_start + (strip.action_frame_start - old.action_frame_start) * old.scale
        for name in _STRIP_SETTINGS:
            setattr(strip, name, getattr(old, name))
        if old.extrapolation != (json.loads(old.action[STRIP])[-1] if STRIP in old.action else "HOLD"):
            strip.extrapolation = old.extrapolation
        for curve in strip.fcurves:
            keys.write_table(curve, keys.read_table(old.fcurves.find(curve.data_path) or curve))


def place(rig: bpy.types.Object, keyed_walk: KeyedWalk) -> Placed:
    action, is_body, span, old = keyed_walk.action, keyed_walk.is_body, keyed_walk.span, keyed_walk.succession.replaced
    old_strip = old if old and old.track else None
    remarks = _make_way(rig, keyed_walk)
    playing = stack.layers(rig)
    polish = _polish(playing, old_strip, keyed_walk)
    under = [layer for layer in playing if layer not in polish and layer != old_strip]
    until, extrapolation = _reach(under, keyed_walk)
    if until == span[1]:
        remarks.append(stack.handing_back(rig, until))
    data, is_bounded = rig.animation_data, extrapolation != "HOLD"
    # The active action lies on top, and ends with its keys or never; a loop there has no beginning either.
    is_strip = bool(polish or old_strip or span[1] < until < inf or rig.arcstride_character.use_strip)
    is_strip |= is_bounded and (action.use_cyclic or bool(data and not data.use_nla))
    if any(not layer.track and (not is_strip or layer.span(is_body)) for layer in under):
        remarks += _push_down_other(rig)
    tracks = list(data.nla_tracks) if data else []
    above = next((tracks[tracks.index(layer.track) - 1] for layer in polish[:1] if layer.track), None)
    if is_bounded:
        channels = [(curve.data_path, curve.array_index) for curve in versions.action_curves(action)]
        above = stack.hold_base(rig, channels, above)
    if not is_strip:
        stack.assign(rig, action, blending=("REPLACE", 1.0, extrapolation))
        return Placed(rig, Layer(rig.animation_data), None, remarks)
    track = stack.add_track(rig, TRACK, above)
    strip = _add_strip(track, action, inf if until == inf else max(until - closest_keys(until), span[1]), extrapolation)
    if old_strip:
        _retire(rig, old_strip, track)
    return Placed(rig, Layer(strip, track), old_strip and old_strip.player, remarks)


def _make_way(rig: bpy.types.Object, keyed_walk: KeyedWalk) -> list[str]:
    """Unassign the action that the walk replaces, and lift a solo that would keep it from playing. Return remarks."""
    old = keyed_walk.succession.replaced
    if old and keyed_walk.succession.is_work:
        _set_aside(rig, old.action)
    elif old and not old.track:
        stack.assign(rig, None, blending=None)
    remarks = [] if old and old.track and old.track.is_solo else stack.unsolo(rig)
    if rig.data.pose_position == "REST":
        remarks.append(f"'{rig.name}' is in Rest Position, and walks once it is in Pose Position")
    return remarks


def _reach(under: list[Layer], keyed_walk: KeyedWalk) -> tuple[float, str]:
    """Return the frame on which the layers under a walk take over again, and the extrapolation that lets them."""
    spans = [(layer, keyed) for layer in under if (keyed := layer.span(keyed_walk.is_body))]
    # A walk that the new one cuts into does not come back.
    later = [
        keyed for layer, keyed in spans if not succession.is_walk(layer.action) or keyed[0] > sum(keyed_walk.span) / 2
    ]
    until = stack.resumes(later, keyed_walk.span[1])
    return until, "NOTHING" if until < inf else "HOLD_FORWARD" if spans or keyed_walk.is_held else "HOLD"


def _set_aside(rig: bpy.types.Object, action: Any) -> None:
    """Blender drops an unused action on saving, and this one may be hours of work."""
    if not action.library:
        rollback.keep(action, "use_fake_user")
        action.use_fake_user = True
    if versions.slot_count(action) > 1:
        # A muted strip is all that would remember which of its slots is this character's.
        stack.push_down(rig, f"{action.name} (set aside)").mute = True
    else:
        stack.assign(rig, None, blending=None)


def _push_down_other(rig: bpy.types.Object) -> list[str]:
    action = rig.animation_data.action
    is_ours = succession.is_ours(action)
    track = stack.push_down(rig, TRACK if is_ours else action.name)
    if is_ours and not action.use_cyclic:
        _note_strip(track.strips[0])
    return [] if is_ours else [f"'{action.name}' now plays as an NLA strip under the walk"]


def _polish(playing: list[Layer], old: Layer | None, keyed_walk: KeyedWalk) -> list[Layer]:
    """Return the top layers that are to stay above the new walk: those that the artist laid over an earlier one."""
    if old and old in playing and not any(_hides(layer, keyed_walk) for layer in playing[playing.index(old) + 1 :]):
        return [layer for layer in playing[playing.index(old) + 1 :] if layer.track != old.track]
    lowest = len(playing)
    for index, layer in reversed(list(enumerate(playing))):
        keyed, is_walk = layer.span(keyed_walk.is_body), succession.is_walk(layer.action)
        if index and is_walk and keyed and keyed[0] > sum(keyed_walk.span) / 2 and layer.extrapolation != "HOLD":
            lowest = index  # a later walk keeps its frames
        elif layer.blend == "REPLACE" and keyed:
            return playing[index + 1 if is_walk else lowest :]
    return playing[lowest:]


def _hides(layer: Layer, keyed_walk: KeyedWalk) -> bool:
    """Return whether a layer would carry the character off for most of a walk."""
    travel = layer.span(keyed_walk.travel_paths.__contains__)
    if layer.blend != "REPLACE" or not travel:
        return False
    first, last = travel
    middle = sum(keyed_walk.span) / 2
    return (first <= middle or layer.extrapolation == "HOLD") and (last >= middle or layer.extrapolation != "NOTHING")


def _retire(rig: bpy.types.Object, old: Layer, heir: Any) -> None:
    if old.track.is_solo:
        rollback.on_failure(lambda: setattr(old.track, "is_solo", True))
        heir.is_solo = True
    if len(old.track.strips) == 1:
        stack.retire(rig, old.track)
        heir.name = TRACK
    else:
        rollback.keep(old.player, "mute")
        old.player.mute = True
        rollback.on_success(lambda: old.track.strips.remove(old.player))


def _add_strip(track: Any, action: bpy.types.Action, until: float, extrapolation: str) -> Any:
    """A walk holds its last pose until a frame, and a loop goes on until then."""
    first, last = action.frame_range
    strip = stack.add_strip(track, action, (first, last if action.use_cyclic or until == inf else until), extrapolation)
    if action.use_cyclic:
        laps = (min(until, scene.frame_range(bpy.context.scene)[1]) - first) / (last - first)
        strip.repeat = max(ceil(laps) if until == inf else laps, 1)
    _note_strip(strip)
    return strip


def _note_strip(strip: Any) -> None:
    strip.action[STRIP] = json.dumps(
        [strip.action_frame_start, strip.action_frame_end, strip.repeat, strip.extrapolation]
    )


def drop_if_unused(old: bpy.types.Action, new: bpy.types.Action, held: bool) -> None:
    """Remove an untouched walk that nothing plays any more, and pass its name on. A retired strip has it `held`."""
    if old.users <= held and not old.library:
        name, old.name = old.name, "Retired"
        new.name = name if ownership.stem(name) == ownership.stem(new.name) else new.name
        rollback.on_success(lambda: bpy.data.actions.remove(old))


def add_polish_layer(rig: bpy.types.Object) -> None:
    """Move the walk into the NLA, and start an action above it whose keys add to it."""
    stack.leave_tweak_mode(rig)
    data = rig.animation_data
    if not any(succession.is_walk(layer.action) for layer in stack.layers(rig)):
        raise Refusal(f"'{rig.name}' has no walk to polish yet")
    if data.action and not succession.is_walk(data.action):
        raise Refusal(f"'{data.action.name}' is already a layer above the walk")
    stack.unsolo(rig)
    if action := data.action:
        extrapolation = data.action_extrapolation if stack.has_strips(rig) else "HOLD"
        stack.assign(rig, None)
        _add_strip(stack.add_track(rig, TRACK), action, inf, extrapolation)
    stack.assign(rig, bpy.data.actions.new(f"{rig.name} Polish"), blending=("COMBINE", 1.0, "HOLD"))
