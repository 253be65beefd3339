"""One baked throw's keys, and the record of them that is stored on their action."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import bpy
import numpy as np

from ...core.math.vectors import Array
from .. import key_tables, spaces, versions
from ..formats import FORMAT
from ..key_tables import KeyTable
from ..stack import Channel
from ..subjects import action_records

PATHS = (*spaces.POSE_PATHS, "delta_scale")  # all that a throw may key
_RECORD_FIELDS = ("format", "launcher", "release", "first", "last", "flight", "displaced")
Tables = dict[Channel, KeyTable]
RecordFields = dict[str, Any]  # the values of a `BakeRecord`, by property name


@dataclass(frozen=True)
class ThrowKeys:
    """One throw's keys, with any that the artist has since edited or added among them."""

    launcher: bpy.types.Object | None
    release: float
    signature: str  # of the prediction that was baked
    channels: Tables
    # The checksum of each key as it was baked. There are none for a throw that has only just been fitted.
    baked_checksums: dict[Channel, Array] = field(default_factory=dict)

    @cached_property
    def span(self) -> tuple[float, float]:
        """The frames of its first and last keys."""
        frames = np.concatenate([table["co"][:, 0] for table in self.channels.values()])
        return float(frames.min()), float(frames.max())

    def record(self, displaced: list[dict[str, Any]]) -> RecordFields:
        """Return what to store. `displaced` has what each curve needs in order to be restored."""
        first, last = self.span
        return {
            "format": FORMAT,
            "launcher": self.launcher,
            "release": self.release,
            "first": first,
            "last": last,
            "flight": self.signature,
            "displaced": json.dumps(displaced),
        }

    def edits(self) -> Tables:
        """Return the keys that the artist has edited or added, for the channels that have any."""
        edits = {}
        for channel, table in self.channels.items():
            if channel in self.baked_checksums:
                is_edited = ~np.isin(key_tables.marks(table), self.baked_checksums[channel])
                if is_edited.any():
                    edits[channel] = key_tables.rows(table, is_edited)
        return edits


def read_records(item: bpy.types.Object) -> list[RecordFields]:
    """Return copies of an object's records in its active action."""
    return [{name: getattr(record, name) for name in _RECORD_FIELDS} for record in action_records(item)]


def replace_records(item: bpy.types.Object, records: list[RecordFields]) -> None:
    """Replace an object's records in its active action. Those of the action's other slots stay."""
    action = item.animation_data.action
    old = set(action_records(item))
    for index in reversed([index for index, record in enumerate(action.arcstride_bakes) if record in old]):
        action.arcstride_bakes.remove(index)
    for fields in records:
        add_record(action, fields | {"slot": versions.slot_number(item)})


def add_record(action: bpy.types.Action, fields: RecordFields) -> None:
    record = action.arcstride_bakes.add()
    for name, value in fields.items():
        setattr(record, name, value)
