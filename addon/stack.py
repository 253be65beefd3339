"""An object's animation stack: its NLA strips, its active action and its drivers.

The edits that make room for a bake leave the existing animation playing as before, and are rolled back if it fails.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from math import inf
from typing import Any, NamedTuple

import bpy
import numpy as np

from . import data_paths, key_tables, keys, ownership, rollback, scene, versions

BASE_TRACK = "Arcstride Base"
_RETIRED_TRACK = "Retired"
_EDIT_RECORD = "arcstride_stack"  # custom property of the object: JSON of the edits that `restore` undoes
# A strip stops at its ends, so a cyclic or extrapolated action is pushed down with this margin around the scene.
_PRE_ROLL = 250  # frames
_POST_ROLL = 10_000  # frames
_BLENDING_PROPERTIES = ("action_blend_type", "action_influence", "action_extrapolation")
_PLAIN_BLENDING = ("REPLACE", 1.0, "HOLD")

Channel = tuple[str, int]  # data path and array index
Span = tuple[float, float]  # first and last frame


class Layer(NamedTuple):
    """One level of the stack: an NLA strip, or the active action if there is no track."""

    player: Any  # what plays the action: the strip, or the object's animation data
    track: Any = None

    @property
    def action(self) -> bpy.types.Action:
        return self.player.action

    @property
    def curves(self) -> list[bpy.types.FCurve]:
        """The F-curves that play: those with keys, and not muted."""
        return [
            curve
            for curve in versions.played_curves(self.player)
            if not (curve.mute or curve.is_empty or (curve.group and curve.group.mute))
        ]

    @property
    def is_base(self) -> bool:
        """Whether it is a base strip, which only holds the values of unanimated channels (see `hold_base`)."""
        return bool(self.track) and self.track.name.startswith(BASE_TRACK)

    @property
    def blend(self) -> str:
        return self.player.blend_type if self.track else self.player.action_blend_type

    @property
    def extrapolation(self) -> str:
        return self.player.extrapolation if self.track else self.player.action_extrapolation

    def span(self, wanted: Callable[[str], bool]) -> Span | None:
        """Return the scene frames of its first and last keys on the data paths for which `wanted` is true."""
        ranges = [curve.range()[:] for curve in self.curves if wanted(curve.data_path)]
        if not ranges or self.is_base:
            return None
        first = min(start for start, _ in ranges)
        last = max(end for _, end in ranges)
        if not self.track:
            return first, last
        strip = self.player
        if strip.repeat != 1 or strip.use_reverse or strip.use_animated_time:
            return strip.frame_start, strip.frame_end
        action_range = (strip.action_frame_start, strip.action_frame_end)
        scene_range = (strip.frame_start, strip.frame_end)
        first, last = np.interp((first, last), action_range, scene_range).tolist()
        return first, last


def _playing_tracks(animation: bpy.types.AnimData) -> list[bpy.types.NlaTrack]:
    tracks = list(animation.nla_tracks) if animation and animation.use_nla else []
    return [track for track in tracks if track.is_solo] or [track for track in tracks if not track.mute]


def _action_strips(strips: Iterable[bpy.types.NlaStrip]) -> Iterator[bpy.types.NlaStrip]:
    """Yield the strips that have an action, also from inside meta strips."""
    for strip in strips:
        if strip.type == "META":
            yield from _action_strips(strip.strips)
        elif strip.action:
            yield strip


def is_soloed(item: bpy.types.Object) -> bool:
    return any(track.is_solo for track in _playing_tracks(item.animation_data))


def has_strips(item: bpy.types.Object) -> bool:
    """Return whether a playing track has strips. If none has, Blender ignores the active action's blend settings."""
    return any(track.strips for track in _playing_tracks(item.animation_data))


def layers(item: Any) -> list[Layer]:
    """Return the layers that play, from the bottom up."""
    animation = item.animation_data
    found = [
        Layer(strip, track)
        for track in _playing_tracks(animation)
        for strip in _action_strips(track.strips)
        if not strip.mute
    ]
    if animation and animation.action and not is_soloed(item):
        found.append(Layer(animation))
    return found


def all_actions(item: Any) -> list[bpy.types.Action]:
    """Return the actions of every strip and the active action, whether or not they play."""
    if not (animation := item.animation_data):
        return []
    strips = (strip for track in animation.nla_tracks for strip in _action_strips(track.strips))
    return [player.action for player in (*strips, animation) if player.action]


def active_overrides(item: bpy.types.Object) -> bool:
    """Return whether the active action's keys replace whatever is below them, on every frame."""
    animation = item.animation_data
    return not is_soloed(item) and (not has_strips(item) or _blending(animation) == _PLAIN_BLENDING)


def _blending(animation: bpy.types.AnimData) -> tuple:
    return tuple(getattr(animation, name) for name in _BLENDING_PROPERTIES)


def keyed_paths(item: Any) -> set[str]:
    """Return the data paths that playing layers animate, apart from base strips."""
    return {curve.data_path for layer in layers(item) if not layer.is_base for curve in layer.curves}


def driven_paths(item: Any) -> set[str]:
    if not item.animation_data:
        return set()
    return {driver.data_path for driver in item.animation_data.drivers if not driver.mute}


def takeover_frame(spans: Iterable[Span], end: float) -> float:
    """Return the first frame, from a bake's `end` on, that other animation's spans cover; infinity if there is none."""
    return min((max(first, end) for first, last in spans if last > end), default=inf)


def takeover_remark(item: bpy.types.Object, end: float) -> str:
    """Return the warning for a bake whose last pose is not held, because other animation takes over at once."""
    return f"The other animation of '{item.name}' is still going on, and takes over after frame {end:.0f}"


def leave_tweak_mode(item: bpy.types.Object) -> None:
    if item.animation_data and item.animation_data.use_tweak_mode:
        rollback.keep(item.animation_data, "use_tweak_mode")
        item.animation_data.use_tweak_mode = False


def _ensure_animation_data(item: bpy.types.Object) -> bpy.types.AnimData:
    if not item.animation_data:
        rollback.on_failure(item.animation_data_clear)
    return item.animation_data or item.animation_data_create()


def assign(
    item: Any, action: bpy.types.Action | None, slot: Any = None, blending: tuple | None = _PLAIN_BLENDING
) -> None:
    """Make an action the active one. With `blending=None`, the blend settings stay as they are."""
    animation = _ensure_animation_data(item)
    previous, previous_slot = animation.action, versions.slot_of(animation)
    rollback.on_failure(lambda: versions.assign_action(item, previous, previous_slot))
    versions.assign_action(item, action, slot)
    if blending and blending != _blending(animation):
        _set_with_rollback(animation, **dict(zip(_BLENDING_PROPERTIES, blending, strict=True)))


def _set_with_rollback(owner: object, **values: object) -> None:
    rollback.keep(owner, *values)
    for name, value in values.items():
        setattr(owner, name, value)


def _record_edit(item: bpy.types.Object, **changes: object) -> None:
    """Store on the object what `restore` needs in order to undo an edit.

    solo: [track name, its mute]; muted: [track names]; use_nla: False; pushed: [track name, *blend settings].
    """
    previous = item.get(_EDIT_RECORD)

    def undo() -> None:
        if previous:
            item[_EDIT_RECORD] = previous
        else:
            item.pop(_EDIT_RECORD, None)

    rollback.on_failure(undo)
    item[_EDIT_RECORD] = json.dumps(json.loads(previous or "{}") | changes)


def unsolo(item: bpy.types.Object) -> list[str]:
    """Replace a track's solo, which would silence a bake, by muting everything else. Return a warning if it did."""
    animation = item.animation_data
    if not is_soloed(item):
        return []
    (soloed,) = _playing_tracks(animation)
    muted = _mute([track for track in animation.nla_tracks if track != soloed])
    _record_edit(item, solo=[soloed.name, soloed.mute], muted=muted)
    _set_with_rollback(soloed, is_solo=False, mute=False)
    if animation.action:
        _mute([push_down(item)])
    return [f"The track '{soloed.name}' of '{item.name}' is no longer soloed; the others are muted instead"]


def _mute(tracks: list[bpy.types.NlaTrack]) -> list[str]:
    """Mute tracks, and return the names of those that were not muted already."""
    playing = [track for track in tracks if not track.mute]
    for track in playing:
        _set_with_rollback(track, mute=True)
    return [track.name for track in playing]


def add_track(item: bpy.types.Object, name: str, above: Any = None) -> bpy.types.NlaTrack:
    """Add a track above another, or on top. If the NLA is off, turn it on with the existing tracks muted."""
    animation = _ensure_animation_data(item)
    if not animation.use_nla:
        for track in (track for track in animation.nla_tracks if track.is_solo):
            _record_edit(item, solo=[track.name, track.mute])
            _set_with_rollback(track, is_solo=False)
        _record_edit(item, muted=_mute(list(animation.nla_tracks)), use_nla=False)
        _set_with_rollback(animation, use_nla=True)
    if animation.action and not has_strips(item):
        # Reset the blend settings: Blender has been ignoring them, and the first strip would make them apply.
        assign(item, animation.action, versions.slot_of(animation))
    track = animation.nla_tracks.new(prev=above)
    track.name = name
    rollback.on_failure(lambda: animation.nla_tracks.remove(track))
    return track


def retire(item: bpy.types.Object, track: bpy.types.NlaTrack) -> None:
    """Mute a track now, and remove it once the work has succeeded."""
    _set_with_rollback(track, mute=True, name=_RETIRED_TRACK)
    rollback.on_success(lambda: item.animation_data.nla_tracks.remove(track))


def add_strip(
    track: bpy.types.NlaTrack, action: bpy.types.Action, span: Span, extrapolation: Any, slot: Any = None
) -> bpy.types.NlaStrip:
    """Add a strip that plays an action's keys on their own frames."""
    strip = track.strips.new(action.name, int(span[0]), action)
    versions.set_slot(strip, slot)
    first, last = span
    if last <= first:
        last = first + 1
    # Blender clamps each end to the other, so widen the range before narrowing it.
    strip.action_frame_end = max(last, strip.action_frame_end)
    strip.action_frame_start, strip.action_frame_end = first, last
    strip.use_sync_length = False
    strip.frame_start_ui = first
    strip.extrapolation = extrapolation
    return strip


def push_down(item: bpy.types.Object, name: str = "") -> bpy.types.NlaTrack:
    """Move the active action into a strip that plays just as it did, and return the new track.

    Without a name, the track is named after the action and `restore` makes that action active again.
    """
    animation = item.animation_data
    action, slot = animation.action, versions.slot_of(animation)
    stored_blending = _blending(animation)
    blend, influence, extrapolation = stored_blending if has_strips(item) else _PLAIN_BLENDING
    span = _span_as_strip(animation, extrapolation)
    assign(item, None)
    track = add_track(item, name or action.name)
    strip = add_strip(track, action, span, extrapolation, slot)
    strip.blend_type = blend
    if influence < 1:
        strip.influence = influence
        strip.use_animated_influence = True
        strip.fcurves[0].keyframe_points[0].co.y = influence
    if not name:
        _record_edit(item, pushed=[track.name, *stored_blending])
    return track


def _span_as_strip(animation: bpy.types.AnimData, extrapolation: str) -> Span:
    """Return the span that a strip needs in order to play like the active action.

    The active action's F-curve modifiers and linear extrapolation go on past its keys, but a strip's stop at its ends.
    """
    first, last = animation.action.curve_frame_range
    curves = versions.played_curves(animation)
    has_modifiers = any(len(curve.modifiers) for curve in curves)
    has_slopes = any(curve.extrapolation != "CONSTANT" for curve in curves)
    scene_start, scene_end = scene.frame_range(bpy.context.scene)
    if has_modifiers or (has_slopes and extrapolation == "HOLD"):
        first = min(first, scene_start) - _PRE_ROLL
    if has_modifiers or (has_slopes and extrapolation != "NOTHING"):
        last = max(last, scene_end) + _POST_ROLL
    return first, last


def hold_base(item: bpy.types.Object, channels: Iterable[Channel], above: Any = None) -> Any:
    """Add a base strip with the current values of those channels that nothing animates.

    Once any strip has a channel, Blender resets it to its default on the frames where no strip plays it.
    Return the new track, or `above` if none was needed.
    """
    animation = item.animation_data
    players: list[Any] = [strip for track in _playing_tracks(animation) for strip in _action_strips(track.strips)]
    if animation and animation.action:
        players.append(animation)
    animated = {(curve.data_path, curve.array_index) for player in players for curve in Layer(player).curves}
    unanimated = [channel for channel in channels if channel not in animated]
    if not unanimated:
        return above

    action = bpy.data.actions.new(f"{item.name} Base")
    curves = versions.writable_curves(action)
    for path, index in unanimated:
        value = np.ravel(data_paths.read(item, path))[index]
        keys.write_table(versions.new_curve(curves, path, index, ""), key_tables.polyline(np.array([[1, value]])))
    track = add_track(item, BASE_TRACK, above)
    add_strip(track, action, (1, 2), "HOLD")
    ownership.claim(action)
    return track


def restore(item: bpy.types.Object) -> None:
    """Undo the edits that made room for bakes which are now gone, except where the user has built on them."""
    edits = json.loads(item.pop(_EDIT_RECORD, "{}"))
    animation = item.animation_data
    if not animation:
        return
    _remove_base_tracks(item)
    if "pushed" in edits:
        track_name, *blending = edits["pushed"]
        _undo_push_down(item, track_name, tuple(blending))
    solo_name, solo_was_muted = edits.get("solo", ["", False])
    for track in animation.nla_tracks:
        track.mute = track.mute and track.name not in edits.get("muted", ())
        if track.name == solo_name:
            track.is_solo = True
            track.mute = solo_was_muted
    if "use_nla" in edits:
        animation.use_nla = False


def _remove_base_tracks(item: bpy.types.Object) -> None:
    """Remove the unedited base tracks that hold only object channels, and set those channels to the held values."""
    tracks = item.animation_data.nla_tracks
    for track in [track for track in tracks if track.name.startswith(BASE_TRACK) and not track.is_override_data]:
        actions = [strip.action for strip in _action_strips(track.strips)]
        curves = [curve for action in actions for curve in versions.action_curves(action)]
        holds_bones = any(curve.data_path.startswith("pose") for curve in curves)
        if all(map(ownership.is_ours, actions)) and not holds_bones:
            for curve in curves:
                item.path_resolve(curve.data_path)[curve.array_index] = curve.evaluate(1)
            tracks.remove(track)
            bpy.data.batch_remove([action for action in actions if not action.users])


def _undo_push_down(item: bpy.types.Object, track_name: str, blending: tuple) -> None:
    """Make a pushed-down action active again, if its strip is still alone on top and has not been retimed."""
    animation = item.animation_data
    if animation.action or not len(animation.nla_tracks):
        return
    top = animation.nla_tracks[-1]
    if top.name != track_name or len(top.strips) != 1:
        return
    strip = top.strips[0]
    if strip.frame_start == strip.action_frame_start and strip.scale == 1 and strip.repeat == 1:
        assign(item, strip.action, versions.slot_of(strip), blending)
        animation.nla_tracks.remove(top)
