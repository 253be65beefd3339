"""Splices a throw's keys into one F-curve's keys, and out again so that the curve is exactly as it was."""

import base64
from typing import Any, NamedTuple

import numpy as np

from ...core.math.key_fitting import min_key_spacing
from ...core.math.vectors import Array
from .. import key_tables
from ..key_tables import FREE, GENERATED, HANDLE_TYPES, KeyTable
from ..stack import Channel
from .throw_keys import ThrowKeys

# A pin is a key that is added on the artist's curve to keep its shape beside a throw. The pin gap is how long before
# the throw's first key it lies. The artist's keys this close to the throw are displaced along with those under it.
_CLEARANCE_BEFORE = 1.5  # pin gaps
_CLEARANCE_AFTER = 0.5  # pin gaps
_FRAME_TOLERANCE = 0.01  # frames; a key this far outside a record's span still belongs to its throw

# What undoes a splice. It is stored in the .blend as JSON, with these keys:
#   path, index  the channel
#   value        the property's value if it had no curve, or else None
#   keys         the displaced keys, as the columns of a key table
#   handles      [frame, left type, right type] of the keys on either side
#   marks        the checksums of the throw's keys, as base64 of little-endian uint32 (not in the oldest files)
#   pins         [frame, value] of each pin (optional)
#   shortened    [frame, old handle, new handle] of the key before the first pin (optional)
Displaced = dict[str, Any]


class Neighbours(NamedTuple):
    """What else animates the object around a throw."""

    earlier: ThrowKeys | None  # the previous throw
    moves_before: bool  # whether the object has motion before this throw, which must be kept
    resumes: float  # the frame of the artist's next location key, or infinity


def frames_of(table: KeyTable) -> Array:
    return table["co"][:, 0].astype(float)


def splice_in(
    table: KeyTable, static_value: float | None, throw: ThrowKeys, channel: Channel, neighbours: Neighbours
) -> tuple[KeyTable, Displaced]:
    """Return a curve's keys with a throw's among them, and what undoes that. `table` is changed too.

    `static_value` is the property's value if it has no curve.
    """
    first, last = throw.span
    path, index = channel
    inserted = throw.channels[channel]
    frames = frames_of(table)
    pin_gap = 2 * min_key_spacing(last)
    is_displaced = (frames > first - _CLEARANCE_BEFORE * pin_gap) & (frames < last + _CLEARANCE_AFTER * pin_gap)
    if neighbours.earlier and channel in neighbours.earlier.channels:
        # The rest of an earlier flight has no meaning once the object is thrown again.
        is_displaced |= (frames > first) & (frames <= neighbours.earlier.span[1])
    # The indices of the keys on either side: one each, or none.
    before = np.flatnonzero(~is_displaced & (frames < first))[-1:]
    after = np.flatnonzero(~is_displaced & (frames > last))[:1]
    beside = np.r_[before, after]
    checksums = throw.baked_checksums.get(channel, key_tables.marks(inserted))
    displaced: Displaced = {
        "path": path,
        "index": index,
        "value": static_value,
        "keys": {name: column[is_displaced].tolist() for name, column in table.items()},
        "handles": [[float(frames[key]), *(int(table[side][key]) for side in HANDLE_TYPES)] for key in beside],
        "marks": base64.b64encode(checksums.astype("<u4").tobytes()).decode(),
    }

    original = table
    if not len(frames) and static_value is not None:
        original = key_tables.polyline(np.array([[first, static_value]]))
    has_keys = len(original["co"]) > 0
    if has_keys and neighbours.moves_before:
        pin, handle = key_tables.cut(original, first - pin_gap)
        inserted = key_tables.merged(pin, inserted)
        displaced["pins"] = pin["co"].tolist()
        if handle is not None and len(before):
            key = before[0]
            old_handle = table["handle_right"][key].tolist()
            table["handle_right"][key] = handle
            displaced["shortened"] = [float(frames[key]), old_handle, table["handle_right"][key].tolist()]
    if has_keys and "rotation" in path and neighbours.resumes < np.inf and not len(after):
        # Where the artist's location keys resume, the object also returns to its own rotation.
        pin, _ = key_tables.cut(original, neighbours.resumes)
        inserted = key_tables.merged(inserted, pin)
        displaced["pins"] = displaced.get("pins", []) + pin["co"].tolist()
    # Automatic handles would bend the artist's curve toward the throw's keys.
    for side in HANDLE_TYPES:
        table[side][beside] = FREE
    return key_tables.merged(key_tables.rows(table, ~is_displaced), inserted), displaced


def splice_out(table: KeyTable, first: float, last: float, displaced: Displaced) -> tuple[KeyTable, KeyTable, Array]:
    """Undo `splice_in` for a throw between two frames. `table` is changed too.

    Return the restored keys, the keys that were on the throw's frames, and the checksums that those were baked with.
    """
    frames = frames_of(table)
    in_throw = (frames > first - _FRAME_TOLERANCE) & (frames < last + _FRAME_TOLERANCE)
    removed = key_tables.rows(table, in_throw)
    if "marks" in displaced:
        checksums = np.frombuffer(base64.b64decode(displaced["marks"]), "<u4")
    else:  # only the key type tells the baked keys from the artist's
        checksums = key_tables.marks(removed)[removed["type"] == GENERATED]
    # Handles and pins that the artist has edited since are left as they are.
    if "shortened" in displaced:
        frame, old_handle, new_handle = displaced["shortened"]
        table["handle_right"][(frames == frame) & (table["handle_right"] == new_handle).all(axis=1)] = old_handle
    for frame, *handle_types in displaced["handles"]:
        for side, handle_type in zip(HANDLE_TYPES, handle_types, strict=True):
            table[side][(frames == frame) & (table[side] == FREE)] = handle_type
    pins = np.reshape(displaced.get("pins", []), (-1, 2))
    is_pin = (table["co"][:, None] == pins).all(axis=2).any(axis=1)
    remaining = key_tables.rows(table, ~in_throw & ~is_pin)
    return key_tables.overlaid(key_tables.table_from(displaced["keys"]), remaining), removed, checksums
