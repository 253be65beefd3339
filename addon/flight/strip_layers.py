"""Plays throws as NLA strips, on top of animation that keys could not be laid into without changing it."""

from math import inf

import bpy

from ...core.math.key_fitting import closest_keys
from .. import keys, ownership, rollback, spaces, stack, versions
from ..subjects import THROW_TRACK, throw_strips
from .key_layers import PATHS, Layer, add_record

_RANGE = "arcstride_range"  # on the action: the frames that its strip was given


def is_ours(track: bpy.types.NlaTrack, strip: bpy.types.NlaStrip) -> bool:
    settings = strip.scale, strip.repeat, strip.blend_type, strip.blend_in, strip.blend_out
    switches = track.mute, track.is_override_data, strip.mute, strip.use_animated_influence, strip.use_reverse
    frames = strip.frame_start, strip.action_frame_start, strip.action_frame_end
    return (
        settings == (1, 1, "REPLACE", 0, 0)
        and not (any(switches) or strip.modifiers or len(track.strips) > 1)
        and frames == tuple(strip.action.get(_RANGE, ()))
        and ownership.stem(strip.name) == ownership.stem(strip.action.name)
        and ownership.is_ours(strip.action)
    )


def lift(item: bpy.types.Object) -> list[Layer]:
    """Take off the strips that are still ours, and return their throws."""
    layers = []
    for track, strip in [pair for pair in throw_strips(item) if is_ours(*pair)]:
        action, (record,) = strip.action, strip.action.arcstride_bakes
        tables = {
            (curve.data_path, curve.array_index): keys.read_table(curve) for curve in versions.played_curves(strip)
        }
        layers.append(Layer(record.launcher, record.release, record.flight, tables))
        stack.retire(item, track)
        rollback.on_success(lambda action=action: None if action.users else _remove(item, action))
    return layers


def _remove(item: bpy.types.Object, action: bpy.types.Action) -> None:
    """The action that took its place gets its name."""
    name = action.name
    bpy.data.actions.remove(action)
    heirs = (strip for track, strip in throw_strips(item) if strip.action.name > name and is_ours(track, strip))
    if heir := next(heirs, None):
        heir.action.name = heir.name = name if ownership.stem(name) == ownership.stem(heir.name) else heir.name


def give_up(item: bpy.types.Object, track: bpy.types.NlaTrack) -> None:
    """Leave an edited strip to the artist, as animation of their own."""
    rollback.keep(track, "name")
    track.name = f"{item.name} Throw"


def own_span(layer: stack.Layer) -> stack.Span | None:
    """Return when a layer moves its object. A flight that the artist has kept does not come back after a new one."""
    span, ends = layer.span(spaces.POSE_PATHS.__contains__), [record.last for record in layer.action.arcstride_bakes]
    return (span[0], span[0]) if span and ends and layer.action.curve_frame_range[1] <= max(ends) + 1 else span


def lay(item: bpy.types.Object, layers: list[Layer], moves: bool) -> list[str]:
    """Add layers that are in order of release, and return remarks. Each holds until other animation goes on."""
    spans = [span for layer in stack.layers(item) if (span := own_span(layer))]
    remarks, data = stack.unsolo(item), item.animation_data
    if data and data.action and any(curve.data_path in PATHS for curve in versions.played_curves(data)):
        remarks.append(f"'{data.action.name}' now plays as an NLA strip under the throw; Clear Bake brings it back")
        stack.push_down(item)
    stack.hold_base(item, {channel: 0 for layer in layers for channel in layer.channels})
    for layer, later in zip(layers, [*layers[1:], None], strict=True):
        action, (first, last) = _action(item, layer), layer.span
        until = min(max(stack.resumes(spans, last) - closest_keys(last), last), later.span[0] if later else inf)
        if until == last:
            remarks.append(stack.handing_back(item, last))
        extrapolation = "NOTHING" if until < inf else "HOLD_FORWARD"
        if not moves and layer is layers[0]:
            extrapolation = "HOLD"  # nothing else moves it, and a later throw lies above
        span = first, last if until == inf else max(until, first + 1)
        strip = stack.add_strip(stack.add_track(item, THROW_TRACK), action, span, extrapolation)
        action[_RANGE] = strip.frame_start, strip.action_frame_start, strip.action_frame_end
    return remarks


def _action(item: bpy.types.Object, layer: Layer) -> bpy.types.Action:
    action = bpy.data.actions.new(f"{item.name} Throw")
    curves = versions.writable_curves(action)
    for channel, table in layer.channels.items():
        keys.write_table(versions.new_curve(curves, *channel, keys.OBJECT_GROUP), table)
    add_record(action, layer.record([]))
    edited = any(len(table["co"]) for table in layer.edits().values())
    ownership.disown(action) if edited else ownership.claim(action)
    return action
