"""Where a walk plays on its character: as the active action, or as an NLA strip under the artist's polish."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from math import ceil, inf
from typing import Any

import bpy

from ...core.errors import Refusal
from ...core.flight.key_fitting import closest_keys
from .. import keys, ownership, rollback, scene, stack, versions
from ..stack import Layer, Span
from . import succession
from .output import Written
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
    def alone(self) -> Iterator[None]:
        """Silence the layers above it, which the artist means to change it, and show the pose."""
        data, tracks = self.rig.animation_data, list(self.rig.animation_data.nla_tracks)
        above = tracks[tracks.index(self.layer.track) + 1 :] if self.layer.track else []
        changes: list[tuple[Any, str, Any]] = [(track, "mute", True) for track in above]
        changes += [(data, "action_influence", 0.0)] * bool(self.layer.track and data.action)
        with ExitStack() as back:
            for owner, name, value in [*changes, (self.rig.data, "pose_position", "POSE")]:
                if getattr(owner, name) != value:
                    back.callback(setattr, owner, name, getattr(owner, name))
                    setattr(owner, name, value)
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


def place(rig: bpy.types.Object, written: Written) -> Placed:
    action, before, is_body, span = (
        written.action,
        written.before,
        written.is_body,
        (written.check.first, written.check.last),
    )
    old, remarks = before.replaced, []
    if old and before.is_work:
        _set_aside(rig, old.action)
    elif old and not old.track:
        stack.assign(rig, None, blending=None)
    old_strip = old if old and old.track else None
    keeps_solo = bool(old_strip and old_strip.track.is_solo)
    if not keeps_solo:
        remarks += stack.unsolo(rig)
    playing = stack.layers(rig)
    polish = _polish(playing, old_strip, is_body, span)
    under = [layer for layer in playing if layer not in polish and layer != old_strip]
    spans = [(layer, keyed) for layer in under if (keyed := layer.span(is_body))]
    # A walk that the new one cuts into does not come back.
    later = [keyed for layer, keyed in spans if not succession.is_walk(layer.action) or keyed[0] > sum(span) / 2]
    until = stack.resumes(later, span[1])
    data, has_a_past = rig.animation_data, bool(spans) or written.is_held  # which it must leave alone
    is_strip = bool(polish or old_strip or until < inf or (has_a_past and action.use_cyclic))
    is_strip |= rig.arcstride_character.use_strip or bool(has_a_past and data and not data.use_nla)
    active = next((layer for layer in under if not layer.track), None)
    if active and (not is_strip or active.span(is_body)):
        remarks += _push_down_other(rig)
    tracks = list(data.nla_tracks) if data else []
    above = next((tracks[tracks.index(layer.track) - 1] for layer in polish[:1] if layer.track), None)
    if has_a_past:
        channels = [(curve.data_path, curve.array_index) for curve in versions.action_curves(action)]
        above = stack.hold_base(rig, channels, above)
    extrapolation = "HOLD" if not has_a_past else "HOLD_FORWARD" if until == inf else "NOTHING"
    if rig.data.pose_position == "REST":
        remarks.append(f"'{rig.name}' is in Rest Position, and walks once it is in Pose Position")
    if until == span[1]:
        remarks.append(f"The other animation of '{rig.name}' is still going on, and takes over after frame {until:.0f}")
    if not is_strip:
        stack.assign(rig, action, blending=("REPLACE", 1.0, extrapolation))
        return Placed(rig, Layer(rig.animation_data), None, remarks)
    track = stack.add_track(rig, TRACK, above)
    strip = _add_strip(
        track, action, until if until == inf else max(until - closest_keys(until), span[1]), extrapolation
    )
    if old_strip:
        _retire(rig, old_strip, track)
    return Placed(rig, Layer(strip, track), old_strip and old_strip.player, remarks)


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


def _polish(playing: list[Layer], old: Layer | None, is_body: IsBody, span: Span) -> list[Layer]:
    """Return the top layers that are to stay above the new walk: those that the artist laid over an earlier one."""
    if old and old in playing and not any(_hides(layer, span) for layer in playing[playing.index(old) + 1 :]):
        return [layer for layer in playing[playing.index(old) + 1 :] if layer.track != old.track]
    lowest = len(playing)
    for index, layer in reversed(list(enumerate(playing))):
        keyed, is_walk = layer.span(is_body), succession.is_walk(layer.action)
        if index and is_walk and keyed and keyed[0] > sum(span) / 2 and layer.extrapolation != "HOLD":
            lowest = index  # a later walk keeps its frames
        elif layer.blend == "REPLACE" and keyed:
            return playing[index + 1 if is_walk else lowest :]
    return playing[lowest:]


def _hides(layer: Layer, span: Span) -> bool:
    """Return whether a layer would carry the character off for most of a walk."""
    travel = layer.span(lambda path: path.endswith("location") and "ik" not in path.lower())
    if layer.blend != "REPLACE" or not travel:
        return False
    first, last = travel
    middle = sum(span) / 2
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
