"""Lays throws' keys over an object's own animation, so that each can be lifted off again.

The throws of one object form a stack in order of release. Each remembers what it displaced.
"""

import json
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from .. import keys, rollback, versions
from ..formats import FORMAT, require_known
from ..keys import KeyTable
from ..subjects import bake_records

_OURS = "arcstride_throw"  # on an action that was made for a bake
_PATHS = ("location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle")
_RECORDED = ("format", "launcher", "release", "first", "last", "flight", "displaced")
Channel = tuple[str, int]


@dataclass(frozen=True)
class Layer:
    launcher: bpy.types.Object | None
    release: float
    flight: str
    channels: dict[Channel, KeyTable]


def _curves(item: bpy.types.Object) -> dict[Channel, bpy.types.FCurve]:
    action = item.animation_data and item.animation_data.action
    return {
        (curve.data_path, curve.array_index): curve
        for curve in (versions.action_curves(action, item) if action else ())
    }


def transform_key_frames(item: bpy.types.Object) -> np.ndarray:
    paths = ("location", keys.rotation_path(item.rotation_mode))
    return np.concatenate(
        [np.zeros(0), *(keys.key_points(c)[:, 0] for (path, _), c in _curves(item).items() if path in paths)]
    )


def lift_all(item: bpy.types.Object) -> list[Layer]:
    """Take every throw's keys off, leaving the object as it was before any, and return them in order."""
    require_known(item, *(record.format for record in bake_records(item)))
    if bake_records(item):
        _own_action(item)
    layers = [_lift(item, record) for record in reversed(bake_records(item))]
    _set_records(item, [])
    item.update_tag(refresh={"OBJECT", "TIME"})
    return layers[::-1]


def lay_all(item: bpy.types.Object, layers: list[Layer]) -> None:
    for layer in sorted(layers, key=lambda layer: layer.release):
        if any(len(table["co"]) for table in layer.channels.values()):
            _lay(item, layer)
    item.update_tag(refresh={"OBJECT", "TIME"})


def drop_empty_action(item: bpy.types.Object) -> None:
    action = item.animation_data and item.animation_data.action
    if action and _OURS in action and not _curves(item):
        versions.assign_action(item, None)
        if not action.users:
            bpy.data.actions.remove(action)


def keep(item: bpy.types.Object) -> None:
    """Have all that lifting and laying can change put back, if the work fails."""
    had_data, action = bool(item.animation_data), item.animation_data and item.animation_data.action
    tables = {channel: keys.read_table(curve) for channel, curve in _curves(item).items() if channel[0] in _PATHS}
    records = _records(item)

    def put_back() -> None:
        if item.animation_data and item.animation_data.action != action:
            versions.assign_action(item, action) if had_data else item.animation_data_clear()
        elif action and not action.library:
            curves, existing = versions.writable_curves(action, item), _curves(item)
            for channel in (channel for channel in existing if channel[0] in _PATHS and channel not in tables):
                curves.remove(existing[channel])
            for channel, table in tables.items():
                keys.write_table(
                    existing.get(channel) or versions.new_curve(curves, *channel, keys.OBJECT_GROUP), table
                )
            _set_records(item, records)

    rollback.keep(item, *_PATHS)
    rollback.on_failure(put_back)


def _records(item: bpy.types.Object) -> list[dict[str, Any]]:
    return [{name: getattr(record, name) for name in _RECORDED} for record in bake_records(item)]


def _set_records(item: bpy.types.Object, records: list[dict[str, Any]]) -> None:
    while old := bake_records(item):
        stored = item.animation_data.action.arcstride_bakes
        stored.remove(list(stored).index(old[0]))
    for fields in records:
        record = item.animation_data.action.arcstride_bakes.add()
        record.slot = versions.slot_number(item)
        for name, value in fields.items():
            setattr(record, name, value)


def _own_action(item: bpy.types.Object) -> None:
    """Another object that shares the action must not start flying too."""
    action = item.animation_data and item.animation_data.action
    if action and (action.library or versions.is_shared(action, item)):
        versions.assign_action(item, action.copy())


def _lay(item: bpy.types.Object, layer: Layer) -> None:
    _own_action(item)
    if not (item.animation_data and item.animation_data.action):
        versions.assign_action(item, action := bpy.data.actions.new(f"{item.name} Throw"))
        action[_OURS] = True
    collection, existing = versions.writable_curves(item.animation_data.action, item), _curves(item)
    frames = np.concatenate([table["co"][:, 0] for table in layer.channels.values()])
    first, last = float(frames.min()), float(frames.max())
    earlier_end = max((record.last for record in bake_records(item)), default=last)
    displaced = []
    for (path, index), ours in layer.channels.items():
        curve = existing.get((path, index)) or versions.new_curve(collection, path, index, keys.OBJECT_GROUP)
        table = keys.read_table(curve)
        at = table["co"][:, 0]
        # What is left of an earlier flight has no meaning once the object is thrown again.
        gone = (at > first - 0.01) & ((at < last + 0.01) | ((table["type"] == keys.GENERATED) & (at <= earlier_end)))
        # Automatic handles would bend the artist's own curve toward our keys.
        neighbours = np.r_[np.flatnonzero(at <= first - 0.01)[-1:], np.flatnonzero(~gone & (at > last))[:1]]
        displaced.append(
            {
                "path": path,
                "index": index,
                "value": None if (path, index) in existing else getattr(item, path)[index],
                "keys": {field: column[gone].tolist() for field, column in table.items()},
                "handles": [
                    [float(at[key]), *(int(table[side][key]) for side in keys.HANDLE_TYPES)] for key in neighbours
                ],
            }
        )
        for side in keys.HANDLE_TYPES:
            table[side][neighbours] = keys.FREE
        keys.write_table(curve, keys.merged(keys.rows(table, ~gone), ours))
    fields = FORMAT, layer.launcher, layer.release, first, last, layer.flight, json.dumps(displaced)
    _set_records(item, [*_records(item), dict(zip(_RECORDED, fields, strict=True))])


def _lift(item: bpy.types.Object, record: Any) -> Layer:
    displaced, existing, channels = json.loads(record.displaced), _curves(item), {}
    for saved in displaced:
        path, index = saved["path"], saved["index"]
        if curve := existing.get((path, index)):
            table = keys.read_table(curve)
            at = table["co"][:, 0]
            ours = table["type"] == keys.GENERATED
            # The lowest layer also takes keys of ours that were dragged out of its range.
            if record != bake_records(item)[0] or saved["value"] is None:
                ours &= (at > record.first - 0.01) & (at < record.last + 0.01)
            channels[path, index] = keys.rows(table, ours)
            for frame, *types in saved["handles"]:
                for side, kind in zip(keys.HANDLE_TYPES, types, strict=True):
                    table[side][(at == frame) & (table[side] == keys.FREE)] = kind
            table, back = keys.rows(table, ~ours), keys.table_from(saved["keys"])
            table = keys.merged(table, keys.rows(back, ~np.isin(back["co"][:, 0], table["co"][:, 0])))
            if len(table["co"]) or saved["value"] is None:
                keys.write_table(curve, table)
                continue
            versions.writable_curves(item.animation_data.action, item).remove(curve)
        if saved["value"] is not None:
            getattr(item, path)[index] = saved["value"]
    return Layer(record.launcher, record.release, record.flight, channels)
