"""Lays throws' keys over an object's own animation, so that each can be lifted off again.

The throws of one object form a stack in order of release. Where the active action plays plainly, they go into it, and
each remembers what it displaced. Anywhere else each is an NLA strip on top (`strip_layers`).
"""

import base64
import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import bpy
import numpy as np

from ...core.math.key_fitting import closest_keys
from ...core.math.vectors import Array
from .. import key_tables, keys, ownership, rollback, spaces, stack, versions
from ..formats import FORMAT
from ..key_tables import FREE, GENERATED, HANDLE_TYPES, KeyTable
from ..stack import Channel
from ..subjects import action_records

PATHS = (*spaces.POSE_PATHS, "delta_scale")
_MADE_UNSTAMPED = "arcstride_throw"  # on an action that a version without stamps made for a bake
_RECORDED = ("format", "launcher", "release", "first", "last", "flight", "displaced")
Tables = dict[Channel, KeyTable]


@dataclass(frozen=True)
class Layer:
    """One throw's keys, with any that the artist has since edited or added among them."""

    launcher: bpy.types.Object | None
    release: float
    flight: str
    channels: Tables
    marks: dict[Channel, Array] = field(default_factory=dict)  # of the keys as they were baked, unless they are new

    @cached_property
    def span(self) -> tuple[float, float]:
        frames = np.concatenate([table["co"][:, 0] for table in self.channels.values()])
        return float(frames.min()), float(frames.max())

    def record(self, displaced: list[dict[str, Any]]) -> dict[str, Any]:
        fields = FORMAT, self.launcher, self.release, *self.span, self.flight, json.dumps(displaced)
        return dict(zip(_RECORDED, fields, strict=True))

    def edits(self) -> Tables:
        """Return the artist's keys."""
        return {
            channel: key_tables.rows(table, ~np.isin(key_tables.marks(table), self.marks[channel]))
            for channel, table in self.channels.items()
            if channel in self.marks
        }


def _frames(table: KeyTable) -> Array:
    return table["co"][:, 0].astype(float)


def _curves(item: bpy.types.Object) -> dict[Channel, bpy.types.FCurve]:
    data = item.animation_data
    curves = versions.played_curves(data) if data and data.action else ()
    return {(curve.data_path, curve.array_index): curve for curve in curves if curve.data_path in PATHS}


def _tables(item: bpy.types.Object) -> Tables:
    return {channel: keys.read_table(curve) for channel, curve in _curves(item).items() if not curve.sampled_points}


def _write(item: bpy.types.Object, tables: Tables) -> None:
    collection, existing = versions.writable_curves(item.animation_data.action, item), _curves(item)
    for channel, table in tables.items():
        keys.write_table(existing.get(channel) or versions.new_curve(collection, *channel, keys.OBJECT_GROUP), table)


def can_take_keys(item: bpy.types.Object) -> bool:
    """Return whether keys in the active action would play as they are, and leave its other frames as they were."""
    strips = (layer for layer in stack.layers(item) if layer.track)
    return (
        stack.active_overrides(item)
        and not any(curve.data_path in PATHS for layer in strips for curve in layer.curves)
        and all(map(_is_plain, _curves(item).values()))
    )


def _is_plain(curve: bpy.types.FCurve) -> bool:
    curve.keyframe_points.foreach_get("interpolation", kinds := np.empty(len(curve.keyframe_points), np.int32))
    is_muted = curve.mute or (curve.group and curve.group.mute)
    is_keyed = not (curve.modifiers or curve.sampled_points) and kinds.max(initial=0) <= key_tables.BEZIER
    return is_keyed and not is_muted and curve.extrapolation == "CONSTANT"


def keep(item: bpy.types.Object) -> None:
    """Have the active action's keys and records put back, if the work fails."""
    action, tables, records = item.animation_data and item.animation_data.action, _tables(item), _records(item)

    def put_back() -> None:
        if action and not action.library:
            for channel, curve in _curves(item).items():
                if channel not in tables and not curve.sampled_points:
                    versions.writable_curves(action, item).remove(curve)
            if tables:
                _write(item, tables)
            _set_records(item, records)

    rollback.keep(item, *PATHS)
    rollback.on_failure(put_back)


def _records(item: bpy.types.Object) -> list[dict[str, Any]]:
    return [{name: getattr(record, name) for name in _RECORDED} for record in action_records(item)]


def _set_records(item: bpy.types.Object, records: list[dict[str, Any]]) -> None:
    stored, old = item.animation_data.action.arcstride_bakes, set(action_records(item))
    for index in reversed([index for index, record in enumerate(stored) if record in old]):
        stored.remove(index)
    for fields in records:
        add_record(item.animation_data.action, fields | {"slot": versions.slot_number(item)})


def add_record(action: Any, fields: dict[str, Any]) -> None:
    record = action.arcstride_bakes.add()
    for name, value in fields.items():
        setattr(record, name, value)


def own_action(item: bpy.types.Object) -> None:
    """Another object that shares the action must not start flying too."""
    data = item.animation_data
    if not (data and data.action):
        stack.assign(item, action := bpy.data.actions.new(f"{item.name} Throw"))
        ownership.claim(action)
    elif data.action.library or versions.is_shared(data.action, item):
        stack.assign(item, data.action.copy(), blending=None)


def spare_approved(item: bpy.types.Object) -> list[str]:
    """Once the artist has renamed or marked a bake's action, go on in a copy of it. Return a remark if so."""
    action: Any = item.animation_data and item.animation_data.action
    if not action_records(item) or action.library or not (ownership.is_made(action) or _MADE_UNSTAMPED in action):
        return []
    ownership.adopt(action, action.name if ownership.stem(action.name).endswith(" Throw") else "")
    if ownership.is_ours(action, "name"):
        return []
    copy = action.copy()
    copy.name, copy.use_fake_user = f"{item.name} Throw", False
    ownership.claim(copy)
    rollback.keep(action, "use_fake_user")
    action.use_fake_user = True
    stack.assign(item, copy, blending=None)
    return [f"'{action.name}' is kept in the file as it is, and '{item.name}' goes on in a copy"]


def drop_empty_action(item: bpy.types.Object) -> None:
    action = item.animation_data and item.animation_data.action
    is_empty = action and not versions.played_curves(item.animation_data) and versions.slot_count(action) == 1
    if is_empty and ownership.is_ours(action, "name", "additions"):
        versions.assign_action(item, None)
        if not action.users:
            bpy.data.actions.remove(action)


def lay(item: bpy.types.Object, layers: list[Layer], moves: bool) -> None:
    """Key layers that are in order of release. An object that `moves` by itself does so until the first begins."""
    own_action(item)
    tables, records, earlier, piles = _tables(item), [], None, {}
    own = np.concatenate([[], *(_frames(table) for (path, _), table in tables.items() if path == "location")])
    for layer in layers:
        displaced, resumes = [], own[own > layer.span[1] + 1].min(initial=np.inf)
        for channel in layer.channels:
            static = None if channel in tables or channel in piles else getattr(item, channel[0])[channel[1]]
            pile = piles.setdefault(channel, key_tables.Pile(tables.get(channel)))
            table, saved = _laid(pile.take_from(layer.span[0] - 1), static, layer, channel, earlier, moves, resumes)
            pile.put(table)
            displaced.append(saved)
        records.append(layer.record(displaced))
        earlier, moves = layer, True
    _write(item, {channel: pile.whole() for channel, pile in piles.items()})
    _set_records(item, records)


def _laid(
    table: KeyTable,
    static: float | None,
    layer: Layer,
    channel: Channel,
    earlier: Layer | None,
    pins: bool,
    resumes: float,
) -> tuple[KeyTable, dict[str, Any]]:
    """Return a curve's keys with a layer's laid over them, and what it takes to lift those off.

    `resumes` is the frame of the artist's next key on the object's location.
    """
    (first, last), ours = layer.span, layer.channels[channel]
    at, gap = _frames(table), 2 * closest_keys(last)
    gone = (at > first - 1.5 * gap) & (at < last + gap / 2)
    if earlier and channel in earlier.channels:
        # What is left of an earlier flight has no meaning once the object is thrown again.
        gone |= (at > first) & (at <= earlier.span[1])
    before, after = np.flatnonzero(~gone & (at < first))[-1:], np.flatnonzero(~gone & (at > last))[:1]
    marks = layer.marks.get(channel, key_tables.marks(ours))
    saved = {
        "path": channel[0],
        "index": channel[1],
        "value": static,
        "keys": {name: column[gone].tolist() for name, column in table.items()},
        "handles": [[float(at[key]), *(int(table[side][key]) for side in HANDLE_TYPES)] for key in (*before, *after)],
        "marks": base64.b64encode(marks.astype("<u4").tobytes()).decode(),
    }
    own = table if len(at) or static is None else key_tables.polyline(np.array([[first, static]]))
    if pins and len(own["co"]):
        # A key just before ours, on the curve as it was, leaves the motion up to there alone.
        pin, handle = key_tables.cut(own, first - gap)
        ours, saved["pins"] = key_tables.merged(pin, ours), pin["co"].tolist()
        for key in before if handle is not None else ():
            was, table["handle_right"][key] = table["handle_right"][key].tolist(), handle
            saved["shortened"] = [float(at[key]), was, table["handle_right"][key].tolist()]
    if "rotation" in channel[0] and resumes < np.inf and len(own["co"]) and not len(after):
        # Where the artist has the object again, it is also turned as it was.
        pin, _ = key_tables.cut(own, resumes)
        ours, saved["pins"] = key_tables.merged(ours, pin), saved.get("pins", []) + pin["co"].tolist()
    # Automatic handles would bend the artist's own curve toward our keys.
    for side in HANDLE_TYPES:
        table[side][np.r_[before, after]] = FREE
    return key_tables.merged(key_tables.rows(table, ~gone), ours), saved


def lift(item: bpy.types.Object) -> list[Layer]:
    """Take every throw's keys out of the active action, and return them in order."""
    if not action_records(item):
        return []
    own_action(item)
    piles, statics, layers = {channel: key_tables.Pile(table) for channel, table in _tables(item).items()}, {}, []
    for record in reversed(action_records(item)):
        layer = Layer(record.launcher, record.release, record.flight, {})
        for saved in json.loads(record.displaced):
            channel = saved["path"], saved["index"]
            if pile := piles.get(channel):
                table, ours, layer.marks[channel] = _lifted(pile.take_from(record.first - 1), record, saved)
                pile.put(table)
                layer.channels.update({channel: ours} if len(ours["co"]) else {})
            if saved["value"] is not None:
                statics[channel] = saved["value"]
        layers += [layer] * bool(layer.channels)
    curves, tables = _curves(item), {channel: pile.whole() for channel, pile in piles.items()}
    for channel, value in statics.items():
        if channel not in curves or (channel in tables and not len(tables[channel]["co"])):
            getattr(item, channel[0])[channel[1]] = value
        if channel in tables and not len(tables[channel]["co"]):
            if curves[channel].modifiers:  # they are the artist's, and need something to act on
                tables[channel] = key_tables.polyline(np.array([[1, value]]))
            else:
                versions.writable_curves(item.animation_data.action, item).remove(curves[channel])
                del tables[channel]
    _write(item, tables)
    _set_records(item, [])
    return layers[::-1]


def _lifted(table: KeyTable, record: Any, saved: dict[str, Any]) -> tuple[KeyTable, KeyTable, Array]:
    """Return a curve's keys as they were before a bake, the keys on the bake's frames, and their marks as baked."""
    at = _frames(table)
    within = (at > record.first - 0.01) & (at < record.last + 0.01)
    ours = key_tables.rows(table, within)
    if "marks" in saved:
        marks = np.frombuffer(base64.b64decode(saved["marks"]), "<u4")
    else:  # without them, only its type tells whose a key is
        marks = key_tables.marks(ours)[ours["type"] == GENERATED]
    if "shortened" in saved:
        frame, was, now = saved["shortened"]
        table["handle_right"][(at == frame) & (table["handle_right"] == now).all(axis=1)] = was
    for frame, *types in saved["handles"]:
        for side, kind in zip(HANDLE_TYPES, types, strict=True):
            table[side][(at == frame) & (table[side] == FREE)] = kind
    is_pin = (table["co"][:, None] == np.reshape(saved.get("pins", []), (-1, 2))).all(axis=2).any(axis=1)
    table = key_tables.rows(table, ~within & ~is_pin)
    return key_tables.overlaid(key_tables.table_from(saved["keys"]), table), ours, marks


def give_back(item: bpy.types.Object, layer: Layer) -> None:
    """Put the artist's keys from a layer that is being dropped among the object's own."""
    if edits := {channel: table for channel, table in layer.edits().items() if len(table["co"])}:
        tables = _tables(item)
        for table in edits.values():
            table["type"][table["type"] == GENERATED] = 0
        _write(item, {at: key_tables.overlaid(tables.get(at) or key_tables.blank(0), own) for at, own in edits.items()})
