"""Inserts throws into an object's active action, among its own keys, and extracts them again.

Throws go in by order of release and come out in reverse, and each records what it displaced. Where keys in the active
action would not play as they are, `strip_keys` is used instead.
"""

import json

import bpy
import numpy as np

from .. import key_tables, keys, ownership, rollback, stack, versions
from ..stack import Channel
from ..subjects import action_records
from . import splices
from .throw_keys import PATHS, Tables, ThrowKeys, read_records, replace_records

_UNSTAMPED_TAG = "arcstride_throw"  # on a bake's action, in a file that has no ownership stamps
_ORDINARY_KEY = 0  # Blender's number for the key type "KEYFRAME"
_SPLICE_MARGIN = 1  # frames before a throw from which a splice may touch keys
_RESUME_MARGIN = 1  # frames after a throw within which the artist's animation does not count as resuming


def can_insert(item: bpy.types.Object) -> bool:
    """Return whether keys in the active action would play as they are, and leave its other frames unchanged."""
    strips = (layer for layer in stack.layers(item) if layer.track)
    return (
        stack.active_overrides(item)
        and not any(curve.data_path in PATHS for layer in strips for curve in layer.curves)
        and all(map(_can_splice, _curves(item).values()))
    )


def _can_splice(curve: bpy.types.FCurve) -> bool:
    has_easing = keys.key_interpolations(curve).max(initial=0) > key_tables.BEZIER
    is_muted = curve.mute or (curve.group and curve.group.mute)
    return not (curve.modifiers or curve.sampled_points or has_easing or is_muted) and curve.extrapolation == "CONSTANT"


def insert(item: bpy.types.Object, throws: list[ThrowKeys], moves: bool) -> None:
    """Key throws that are in order of release. An object that `moves` by itself keeps that motion until the first."""
    ensure_own_action(item)
    tables = _read(item)
    own_locations = (splices.frames_of(table) for (path, _), table in tables.items() if path == "location")
    own_frames = np.concatenate([[], *own_locations])
    piles: dict[Channel, key_tables.KeyStack] = {}
    records = []
    earlier = None
    for throw in throws:
        first, last = throw.span
        resumes = own_frames[own_frames > last + _RESUME_MARGIN].min(initial=np.inf)
        neighbours = splices.Neighbours(earlier, moves or earlier is not None, resumes)
        all_displaced = []
        for channel in throw.channels:
            path, index = channel
            static_value = None if channel in tables or channel in piles else getattr(item, path)[index]
            pile = piles.setdefault(channel, key_tables.KeyStack(tables.get(channel)))
            tail = pile.take_from(first - _SPLICE_MARGIN)
            spliced, displaced = splices.splice_in(tail, static_value, throw, channel, neighbours)
            pile.put(spliced)
            all_displaced.append(displaced)
        records.append(throw.record(all_displaced))
        earlier = throw
    _write(item, {channel: pile.whole() for channel, pile in piles.items()})
    replace_records(item, records)


def extract(item: bpy.types.Object) -> list[ThrowKeys]:
    """Take every throw's keys out of the active action, and return them in order of release."""
    if not action_records(item):
        return []
    ensure_own_action(item)
    piles = {channel: key_tables.KeyStack(table) for channel, table in _read(item).items()}
    static_values: dict[Channel, float] = {}
    throws = []
    for record in reversed(action_records(item)):
        channels, checksums = {}, {}
        for displaced in json.loads(record.displaced):
            channel = displaced["path"], displaced["index"]
            if pile := piles.get(channel):
                tail = pile.take_from(record.first - _SPLICE_MARGIN)
                restored, removed, checksums[channel] = splices.splice_out(tail, record.first, record.last, displaced)
                pile.put(restored)
                if len(removed["co"]):
                    channels[channel] = removed
            if displaced["value"] is not None:
                static_values[channel] = displaced["value"]
        if channels:
            throws.append(ThrowKeys(record.launcher, record.release, record.flight, channels, checksums))
    tables = {channel: pile.whole() for channel, pile in piles.items()}
    _restore_static_values(item, tables, static_values)
    _write(item, tables)
    replace_records(item, [])
    return throws[::-1]


def _restore_static_values(item: bpy.types.Object, tables: Tables, values: dict[Channel, float]) -> None:
    """Reset the properties that only throws had keyed, and remove their empty curves from the action and `tables`."""
    curves = _curves(item)
    for channel, value in values.items():
        path, index = channel
        is_empty = channel in tables and not len(tables[channel]["co"])
        if is_empty or channel not in curves:
            getattr(item, path)[index] = value
        if not is_empty:
            continue
        if curves[channel].modifiers:  # the artist added these, and they need a key to act on
            tables[channel] = key_tables.polyline(np.array([[1, value]]))
        else:
            versions.writable_curves(item.animation_data.action, item).remove(curves[channel])
            del tables[channel]


def keep_edits(item: bpy.types.Object, throw: ThrowKeys) -> None:
    """Make the artist's edits to a throw that is being discarded part of the object's own animation."""
    if not (edits := throw.edits()):
        return
    tables = _read(item)
    merged = {}
    for channel, edited in edits.items():
        edited["type"][edited["type"] == key_tables.GENERATED] = _ORDINARY_KEY
        merged[channel] = key_tables.overlaid(tables.get(channel) or key_tables.blank(0), edited)
    _write(item, merged)


def restore_on_failure(item: bpy.types.Object) -> None:
    """Restore the object's transform, and its active action's keys and records, if the operation fails."""
    action = item.animation_data and item.animation_data.action
    tables = _read(item)
    records = read_records(item)

    def restore() -> None:
        if action and not action.library:
            for channel, curve in _curves(item).items():
                if channel not in tables and not curve.sampled_points:
                    versions.writable_curves(action, item).remove(curve)
            if tables:
                _write(item, tables)
            replace_records(item, records)

    rollback.keep(item, *PATHS)
    rollback.on_failure(restore)


def ensure_own_action(item: bpy.types.Object) -> None:
    """Give the object a local action that it does not share, so that no other object starts to fly with it."""
    data = item.animation_data
    if not (data and data.action):
        action = bpy.data.actions.new(f"{item.name} Throw")
        stack.assign(item, action)
        ownership.claim(action)
    elif data.action.library or versions.is_shared(data.action, item):
        stack.assign(item, data.action.copy(), blending=None)


def branch_if_approved(item: bpy.types.Object) -> list[str]:
    """If the artist has renamed or marked a bake's action, keep it and switch the object to a copy. Return remarks."""
    if not action_records(item):
        return []
    action = item.animation_data.action
    if action.library or not (ownership.is_made(action) or _UNSTAMPED_TAG in action):
        return []
    ownership.adopt(action, action.name if ownership.stem(action.name).endswith(" Throw") else "")
    if ownership.is_ours(action, "name"):
        return []
    copy = action.copy()
    copy.name = f"{item.name} Throw"
    copy.use_fake_user = False
    ownership.claim(copy)
    rollback.keep(action, "use_fake_user")
    action.use_fake_user = True
    stack.assign(item, copy, blending=None)
    return [f"'{action.name}' is kept in the file as it is, and '{item.name}' goes on in a copy"]


def remove_empty_action(item: bpy.types.Object) -> None:
    """Remove the active action if it is empty, the add-on made it, and the artist has not changed it."""
    action = item.animation_data and item.animation_data.action
    is_empty = action and not versions.played_curves(item.animation_data) and versions.slot_count(action) == 1
    if is_empty and ownership.is_ours(action, "name", "additions"):
        versions.assign_action(item, None)
        if not action.users:
            bpy.data.actions.remove(action)


def _curves(item: bpy.types.Object) -> dict[Channel, bpy.types.FCurve]:
    data = item.animation_data
    curves = versions.played_curves(data) if data and data.action else ()
    return {(curve.data_path, curve.array_index): curve for curve in curves if curve.data_path in PATHS}


def _read(item: bpy.types.Object) -> Tables:
    return {channel: keys.read_table(curve) for channel, curve in _curves(item).items() if not curve.sampled_points}


def _write(item: bpy.types.Object, tables: Tables) -> None:
    collection = versions.writable_curves(item.animation_data.action, item)
    existing = _curves(item)
    for channel, table in tables.items():
        keys.write_table(existing.get(channel) or versions.new_curve(collection, *channel, keys.OBJECT_GROUP), table)
