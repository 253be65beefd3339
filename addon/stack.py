"""An object's animation stack: its NLA strips, its active action and its drivers.

What is changed here to make room for a bake plays as it did before, and is put back if the bake fails.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from math import inf
from typing import Any, NamedTuple

import bpy
import numpy as np

from . import data_paths, key_tables, keys, ownership, rollback, scene, versions

BASE_TRACK = "Arcstride Base"
_RETIRED = "Retired"
_CHANGES = "arcstride_stack"  # on the object: what `restore` puts back
_RUN_UP, _RUN_ON = 250, 10_000  # frames before and after the scene for which a cycle plays once it is a strip
_BLENDING, _PLAIN = ("action_blend_type", "action_influence", "action_extrapolation"), ("REPLACE", 1.0, "HOLD")
Channel = tuple[str, int]
Span = tuple[float, float]


class Layer(NamedTuple):
    """A strip, or without a track the active action."""

    player: Any  # the strip, or the animation data
    track: Any = None

    @property
    def action(self) -> bpy.types.Action:
        return self.player.action

    @property
    def curves(self) -> list[bpy.types.FCurve]:
        """Those that play."""
        return [
            curve
            for curve in versions.played_curves(self.player)
            if not (curve.mute or curve.is_empty or (curve.group and curve.group.mute))
        ]

    @property
    def is_base(self) -> bool:
        """Whether it only holds values that nothing animates."""
        return bool(self.track) and self.track.name.startswith(BASE_TRACK)

    @property
    def blend(self) -> str:
        return self.player.blend_type if self.track else self.player.action_blend_type

    @property
    def extrapolation(self) -> str:
        return self.player.extrapolation if self.track else self.player.action_extrapolation

    def span(self, wanted: Callable[[str], bool]) -> Span | None:
        """Return the scene's frames from its first to its last key on the wanted data paths."""
        ranges = [curve.range()[:] for curve in self.curves if wanted(curve.data_path)]
        if not ranges or self.is_base:
            return None
        first, last, strip = min(first for first, _ in ranges), max(last for _, last in ranges), self.player
        if not self.track:
            return first, last
        if strip.repeat != 1 or strip.use_reverse or strip.use_animated_time:
            return strip.frame_start, strip.frame_end
        own, shown = (strip.action_frame_start, strip.action_frame_end), (strip.frame_start, strip.frame_end)
        first, last = np.interp((first, last), own, shown).tolist()
        return first, last


def _playing_tracks(data: Any) -> list[Any]:
    tracks = list(data.nla_tracks) if data and data.use_nla else []
    return [track for track in tracks if track.is_solo] or [track for track in tracks if not track.mute]


def _strips(strips: Iterable[Any]) -> Iterator[Any]:
    for strip in strips:
        yield from _strips(strip.strips) if strip.type == "META" else [strip] if strip.action else []


def is_soloed(item: bpy.types.Object) -> bool:
    return any(track.is_solo for track in _playing_tracks(item.animation_data))


def has_strips(item: bpy.types.Object) -> bool:
    """Without any, Blender plays the active action as it is, whatever its blending, influence and extrapolation."""
    return any(track.strips for track in _playing_tracks(item.animation_data))


def layers(item: Any) -> list[Layer]:
    """Return what plays, from the bottom up."""
    data = item.animation_data
    found = [
        Layer(strip, track) for track in _playing_tracks(data) for strip in _strips(track.strips) if not strip.mute
    ]
    return [*found, Layer(data)] if data and data.action and not is_soloed(item) else found


def all_actions(item: Any) -> list[bpy.types.Action]:
    """Return those that it holds, playing or not."""
    if not (data := item.animation_data):
        return []
    strips = (strip for track in data.nla_tracks for strip in _strips(track.strips))
    return [player.action for player in (*strips, data) if player.action]


def active_overrides(item: bpy.types.Object) -> bool:
    """Return whether keys in the active action play as they are, on every frame."""
    data = item.animation_data
    return not is_soloed(item) and (not has_strips(item) or _blending(data) == _PLAIN)


def _blending(data: Any) -> tuple:
    return tuple(getattr(data, name) for name in _BLENDING)


def keyed_paths(item: Any) -> set[str]:
    return {curve.data_path for layer in layers(item) if not layer.is_base for curve in layer.curves}


def driven_paths(item: Any) -> set[str]:
    return (
        {driver.data_path for driver in item.animation_data.drivers if not driver.mute}
        if item.animation_data
        else set()
    )


def resumes(spans: Iterable[Span], end: float) -> float:
    """Return the frame on which other animation takes over from a bake: at once, if it is still going on."""
    return min((max(first, end) for first, last in spans if last > end), default=inf)


def handing_back(item: bpy.types.Object, end: float) -> str:
    """Return the remark on a bake whose last pose is not held."""
    return f"The other animation of '{item.name}' is still going on, and takes over after frame {end:.0f}"


def leave_tweak_mode(item: bpy.types.Object) -> None:
    if item.animation_data and item.animation_data.use_tweak_mode:
        rollback.keep(item.animation_data, "use_tweak_mode")
        item.animation_data.use_tweak_mode = False


def _data(item: Any) -> Any:
    if not item.animation_data:
        rollback.on_failure(item.animation_data_clear)
    return item.animation_data or item.animation_data_create()


def assign(item: Any, action: bpy.types.Action | None, slot: Any = None, blending: tuple | None = _PLAIN) -> None:
    """Make an action the active one. With no `blending`, that stays as it is."""
    data = _data(item)
    before, its_slot = data.action, versions.slot_of(data)
    rollback.on_failure(lambda: versions.assign_action(item, before, its_slot))
    versions.assign_action(item, action, slot)
    if blending and blending != _blending(data):
        _set(data, **dict(zip(_BLENDING, blending, strict=True)))


def _set(owner: Any, **values: Any) -> None:
    rollback.keep(owner, *values)
    for name, value in values.items():
        setattr(owner, name, value)


def _note(item: bpy.types.Object, **changes: Any) -> None:
    before = item.get(_CHANGES)
    rollback.on_failure(lambda: item.__setitem__(_CHANGES, before) if before else item.pop(_CHANGES, None))
    item[_CHANGES] = json.dumps(json.loads(before or "{}") | changes)


def unsolo(item: bpy.types.Object) -> list[str]:
    """A soloed track lets nothing else play, so mute the others instead. Return a remark if that was done."""
    data = item.animation_data
    if not is_soloed(item):
        return []
    (soloed,) = _playing_tracks(data)
    muted = _mute([track for track in data.nla_tracks if track != soloed])
    _note(item, solo=[soloed.name, soloed.mute], muted=muted)
    _set(soloed, is_solo=False, mute=False)
    if data.action:
        _mute([push_down(item)])
    return [f"The track '{soloed.name}' of '{item.name}' is no longer soloed; the others are muted instead"]


def _mute(tracks: list[Any]) -> list[str]:
    playing = [track for track in tracks if not track.mute]
    for track in playing:
        _set(track, mute=True)
    return [track.name for track in playing]


def add_track(item: bpy.types.Object, name: str, above: Any = None) -> Any:
    """Add a track above another, or on top."""
    data = _data(item)
    if not data.use_nla:
        for track in (track for track in data.nla_tracks if track.is_solo):
            _note(item, solo=[track.name, track.mute])
            _set(track, is_solo=False)
        _note(item, muted=_mute(list(data.nla_tracks)), use_nla=False)
        _set(data, use_nla=True)
    if data.action and not has_strips(item):
        assign(item, data.action, versions.slot_of(data))  # or a blending that had no effect would begin to
    track = data.nla_tracks.new(prev=above)
    track.name = name
    rollback.on_failure(lambda: data.nla_tracks.remove(track))
    return track


def retire(item: bpy.types.Object, track: Any) -> None:
    """Silence a track now, and remove it once the work has succeeded."""
    _set(track, mute=True, name=_RETIRED)
    rollback.on_success(lambda: item.animation_data.nla_tracks.remove(track))


def add_strip(track: Any, action: bpy.types.Action, span: Span, extrapolation: str, slot: Any = None) -> Any:
    """Add a strip that plays an action's keys on their own frames."""
    strip = track.strips.new(action.name, int(span[0]), action)
    versions.set_slot(strip, slot)
    first, last = span[0], span[1] if span[1] > span[0] else span[0] + 1
    # Each end is held to the other, so widen the range before narrowing it.
    strip.action_frame_end = max(last, strip.action_frame_end)
    strip.action_frame_start, strip.action_frame_end, strip.use_sync_length = first, last, False
    strip.frame_start_ui, strip.extrapolation = first, extrapolation
    return strip


def push_down(item: bpy.types.Object, name: str = "") -> Any:
    """Move the active action into a strip that plays just as it did, and return the new track."""
    data = item.animation_data
    action, slot, stored = data.action, versions.slot_of(data), _blending(data)
    blend, influence, extrapolation = stored if has_strips(item) else _PLAIN
    first, last = action.curve_frame_range
    # The active action's modifiers and slopes go on past its keys, where a strip's stop at its ends.
    if any(curve.modifiers or curve.extrapolation != "CONSTANT" for curve in versions.played_curves(data)):
        start, end = scene.frame_range(bpy.context.scene)
        cycles = any(modifier for curve in versions.played_curves(data) for modifier in curve.modifiers)
        first = min(first, start) - _RUN_UP if cycles or extrapolation == "HOLD" else first
        last = max(last, end) + _RUN_ON if cycles or extrapolation != "NOTHING" else last
    assign(item, None)
    track = add_track(item, name or action.name)
    strip = add_strip(track, action, (first, last), extrapolation, slot)
    strip.blend_type = blend
    if influence < 1:
        strip.influence, strip.use_animated_influence = influence, True
        strip.fcurves[0].keyframe_points[0].co.y = influence
    if not name:
        _note(item, pushed=[track.name, *stored])
    return track


def hold_base(item: bpy.types.Object, channels: Iterable[Channel], above: Any = None) -> Any:
    """Add a strip with the present values of the channels that nothing animates, and return its track.

    Once any strip has a channel, Blender resets it on the frames where none plays it.
    """
    data = item.animation_data
    strips = [strip for track in _playing_tracks(data) for strip in _strips(track.strips)]
    known = {
        (curve.data_path, curve.array_index)
        for player in [*strips, *([data] if data and data.action else [])]
        for curve in Layer(player).curves
    }
    if not (missing := [channel for channel in channels if channel not in known]):
        return above
    action = bpy.data.actions.new(f"{item.name} Base")
    curves = versions.writable_curves(action)
    for path, index in missing:
        value = np.ravel(data_paths.read(item, path))[index]
        keys.write_table(versions.new_curve(curves, path, index, ""), key_tables.polyline(np.array([[1, value]])))
    track = add_track(item, BASE_TRACK, above)
    add_strip(track, action, (1, 2), "HOLD")
    ownership.claim(action)
    return track


def restore(item: bpy.types.Object) -> None:
    """Undo what was done to make room for bakes that are now gone, as far as it still stands as it was left."""
    data, changes = item.animation_data, json.loads(item.pop(_CHANGES, "{}"))
    tracks: Any = data.nla_tracks if data else ()
    for track in [track for track in tracks if track.name.startswith(BASE_TRACK) and not track.is_override_data]:
        actions = [strip.action for strip in _strips(track.strips)]
        curves = [curve for action in actions for curve in versions.action_curves(action)]
        if all(map(ownership.is_ours, actions)) and not any(curve.data_path.startswith("pose") for curve in curves):
            for curve in curves:
                item.path_resolve(curve.data_path)[curve.array_index] = curve.evaluate(1)
            tracks.remove(track)
            bpy.data.batch_remove([action for action in actions if not action.users])
    name, *blending = changes.get("pushed", [""])
    if len(tracks) and (top := tracks[-1]).name == name and len(top.strips) == 1 and not data.action:
        strip = top.strips[0]
        if (strip.frame_start, strip.scale, strip.repeat) == (strip.action_frame_start, 1, 1):
            assign(item, strip.action, versions.slot_of(strip), tuple(blending))
            tracks.remove(top)
    name, was_muted = changes.get("solo", ["", False])
    for track in tracks:
        track.mute &= track.name not in changes.get("muted", ())
        if track.name == name:
            track.is_solo, track.mute = True, was_muted
    if "use_nla" in changes and data:
        data.use_nla = False
