"""Inserts throws as NLA strips, above animation that keys could not be spliced into, and extracts them again."""

from functools import partial
from math import inf

import bpy

from ...core.math.key_fitting import min_key_spacing
from .. import keys, ownership, rollback, spaces, stack, versions
from ..subjects import THROW_TRACK, throw_strips
from .throw_keys import PATHS, ThrowKeys, add_record

_RANGE = "arcstride_range"  # on a throw's action: the `_strip_range` that its strip was given
_END_TOLERANCE = 1  # frames past its last throw within which an action counts as having no keys after it


def insert(item: bpy.types.Object, throws: list[ThrowKeys], moves: bool) -> list[str]:
    """Add a strip for each throw, in order of release, and return remarks.

    Each strip holds its last pose until other animation resumes. `moves` is whether the object has motion of its own.
    """
    own_spans = [span for layer in stack.layers(item) if (span := controlled_span(layer))]
    remarks = stack.unsolo(item)
    data = item.animation_data
    if data and data.action and any(curve.data_path in PATHS for curve in versions.played_curves(data)):
        remarks.append(f"'{data.action.name}' now plays as an NLA strip under the throw; Clear Bake brings it back")
        stack.push_down(item)
    stack.hold_base(item, {channel: 0 for throw in throws for channel in throw.channels})
    next_starts = [throw.span[0] for throw in throws[1:]] + [inf]
    for throw, next_start in zip(throws, next_starts, strict=True):
        action = _new_action(item, throw)
        first, last = throw.span
        before_resuming = max(stack.takeover_frame(own_spans, last) - min_key_spacing(last), last)
        hold_until = min(before_resuming, next_start)
        if hold_until == last:
            remarks.append(stack.takeover_remark(item, last))
        if not moves and throw is throws[0]:
            extrapolation = "HOLD"  # nothing else moves the object, and any later throw is on a higher track
        else:
            extrapolation = "HOLD_FORWARD" if hold_until == inf else "NOTHING"
        end = last if hold_until == inf else max(hold_until, first + 1)
        strip = stack.add_strip(stack.add_track(item, THROW_TRACK), action, (first, end), extrapolation)
        action[_RANGE] = _strip_range(strip)
    return remarks


def _new_action(item: bpy.types.Object, throw: ThrowKeys) -> bpy.types.Action:
    action = bpy.data.actions.new(f"{item.name} Throw")
    curves = versions.writable_curves(action)
    for channel, table in throw.channels.items():
        keys.write_table(versions.new_curve(curves, *channel, keys.OBJECT_GROUP), table)
    add_record(action, throw.record([]))
    if throw.edits():
        ownership.disown(action)
    else:
        ownership.claim(action)
    return action


def extract(item: bpy.types.Object) -> list[ThrowKeys]:
    """Take off the throws' strips that the artist has not changed, and return their keys."""
    throws = []
    for track, strip in [pair for pair in throw_strips(item) if _is_untouched(*pair)]:
        action = strip.action
        (record,) = action.arcstride_bakes
        curves = versions.played_curves(strip)
        tables = {(curve.data_path, curve.array_index): keys.read_table(curve) for curve in curves}
        throws.append(ThrowKeys(record.launcher, record.release, record.flight, tables))
        stack.retire(item, track)
        rollback.on_success(partial(_remove_if_unused, item, action))
    return throws


def _remove_if_unused(item: bpy.types.Object, action: bpy.types.Action) -> None:
    """The action that replaces it takes over its name, so that baking again does not add a numeric suffix."""
    if action.users:
        return
    name = action.name
    bpy.data.actions.remove(action)
    for track, strip in throw_strips(item):
        if strip.action.name > name and _is_untouched(track, strip):
            new_name = name if ownership.stem(name) == ownership.stem(strip.name) else strip.name
            strip.action.name = strip.name = new_name
            return


def disown(item: bpy.types.Object, track: bpy.types.NlaTrack) -> None:
    """Rename the track of an edited strip, so that it counts as the artist's own animation."""
    rollback.keep(track, "name")
    track.name = f"{item.name} Throw"


def controlled_span(layer: stack.Layer) -> stack.Span | None:
    """Return the frames over which a layer controls its object's pose.

    A throw that the artist has kept counts only at its start, so that it does not resume after a new throw.
    """
    span = layer.span(lambda path: path in spaces.POSE_PATHS)
    throw_ends = [record.last for record in layer.action.arcstride_bakes]
    if span and throw_ends and layer.action.curve_frame_range[1] <= max(throw_ends) + _END_TOLERANCE:
        return span[0], span[0]
    return span


def _strip_range(strip: bpy.types.NlaStrip) -> tuple[float, float, float]:
    return strip.frame_start, strip.action_frame_start, strip.action_frame_end


def _is_untouched(track: bpy.types.NlaTrack, strip: bpy.types.NlaStrip) -> bool:
    """Return whether a throw's strip, its track and its action are as the bake left them."""
    is_retimed = strip.scale != 1 or strip.repeat != 1 or strip.use_reverse
    is_blended = strip.blend_type != "REPLACE" or strip.blend_in or strip.blend_out or strip.use_animated_influence
    has_additions = strip.modifiers or len(track.strips) > 1
    return (
        not (is_retimed or is_blended or has_additions or track.mute or strip.mute or track.is_override_data)
        and _strip_range(strip) == tuple(strip.action.get(_RANGE, ()))
        and ownership.stem(strip.name) == ownership.stem(strip.action.name)
        and ownership.is_ours(strip.action)
    )
