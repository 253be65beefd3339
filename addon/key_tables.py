"""An F-curve's keys as arrays, so that they can be split and joined without Blender."""

from typing import Any

import numpy as np

from ..core.math.vectors import Array

# Blender's enum values.
CONSTANT, LINEAR, BEZIER = 0, 1, 2  # interpolations
FREE = 0  # a handle type
GENERATED = 5  # a key type
# Each property of a `Keyframe` by name, with a row for each key.
KeyTable = dict[str, Array]
HANDLE_TYPES = ("handle_left_type", "handle_right_type")
_POINTS = ("co", "handle_left", "handle_right")
_FIELDS = (
    dict.fromkeys(_POINTS, np.float32)
    | dict.fromkeys(("back", "amplitude", "period"), np.float32)
    | dict.fromkeys(("interpolation", "easing", "type", *HANDLE_TYPES), np.int32)
)
# The checksums from `marks` are stored in .blend files, so these two must not change.
_ANGLE_STEPS = 100  # a radian; the precision to which a handle's direction counts
_HASH_MULTIPLIER = np.uint32(1_000_003)
_BISECTIONS = 30  # enough to find a Bézier's parameter to better than float32
_CONTEXT_KEYS = 2  # how many keys before a frame `KeyStack.take_from` includes


def table_from(columns: dict[str, Any]) -> KeyTable:
    """Return a table with a copy of each column, in the type and shape that Blender needs."""
    return {
        field: np.array(columns[field], dtype).reshape((-1, 2) if field in _POINTS else -1)
        for field, dtype in _FIELDS.items()
    }


def blank(count: int) -> KeyTable:
    return {field: np.zeros((count, 2) if field in _POINTS else count, dtype) for field, dtype in _FIELDS.items()}


def polyline(points: Array) -> KeyTable:
    """Return linear keys at (keys, 2) frames and values."""
    return table_from(blank(len(points)) | dict.fromkeys(_POINTS, points) | {"interpolation": [LINEAR] * len(points)})


def rows(table: KeyTable, chosen: Array | slice) -> KeyTable:
    return {field: column[chosen] for field, column in table.items()}


def merged(one: KeyTable, other: KeyTable) -> KeyTable:
    """Return the keys of both tables, sorted by frame."""
    both = _joined([one, other])
    return rows(both, np.argsort(both["co"][:, 0], kind="stable"))


def overlaid(under: KeyTable, over: KeyTable) -> KeyTable:
    """Return the keys of both tables, with those of `over` replacing any on the same frames."""
    is_replaced = np.isin(under["co"][:, 0], over["co"][:, 0])
    return merged(rows(under, ~is_replaced), over)


class KeyStack:
    """A curve's keys as a stack of chunks, so that editing its end does not get slower as it grows."""

    def __init__(self, table: KeyTable | None = None) -> None:
        self._chunks = [table or blank(0)]

    def take_from(self, frame: float) -> KeyTable:
        """Remove and return the keys from a frame on, and the two before those."""
        table = self._chunks.pop()
        while self._chunks and _count_before(table, frame) < _CONTEXT_KEYS:
            table = _joined([self._keep_start(self._chunks.pop(), frame), table])
        return self._keep_start(table, frame)

    def _keep_start(self, table: KeyTable, frame: float) -> KeyTable:
        """Put back the part of a table that `take_from` leaves, and return the rest."""
        split = max(_count_before(table, frame) - _CONTEXT_KEYS, 0)
        if split:
            self._chunks.append(rows(table, slice(split)))
        return rows(table, slice(split, None))

    def put(self, table: KeyTable) -> None:
        """Append keys that come after all the others."""
        self._chunks.append(table)

    def whole(self) -> KeyTable:
        return _joined(self._chunks)


def _count_before(table: KeyTable, frame: float) -> int:
    return int(np.searchsorted(table["co"][:, 0], np.float32(frame)))


def _joined(tables: list[KeyTable]) -> KeyTable:
    return {field: np.concatenate([table[field] for table in tables]) for field in _FIELDS}


def bezier_table(frames: Array, values: Array, arriving: Array, leaving: Array) -> KeyTable:
    """Return keys, marked as generated, whose handles give each span the cubic with those end slopes."""
    # Round the handles' frames first: late in a long timeline, float32 moves them by enough to change their slopes.
    left = (frames - np.diff(frames, prepend=frames[0] - 1) / 3).astype(np.float32)
    right = (frames + np.diff(frames, append=frames[-1] + 1) / 3).astype(np.float32)
    settings = {"interpolation": BEZIER, "type": GENERATED, **dict.fromkeys(HANDLE_TYPES, FREE)}
    return table_from(
        {field: np.full(len(frames), settings.get(field, 0)) for field in _FIELDS}
        | {
            "co": np.c_[frames, values],
            "handle_left": np.c_[left, values + (left - frames) * arriving],
            "handle_right": np.c_[right, values + (right - frames) * leaving],
        }
    )


def marks(table: KeyTable) -> Array:
    """Return a checksum for each key, which changes when the key is edited.

    Only the handles' directions count, since Blender shortens them when a key is added beside them.
    """
    points = table["co"] + np.float32(0)  # turns -0.0 into 0.0
    parts = [*points.view(np.uint32).T, table["interpolation"]]
    for side in ("handle_left", "handle_right"):
        handles = table[side].astype(float) - table["co"]
        angles = np.arctan2(handles[:, 1], np.abs(handles[:, 0]))
        parts.append(np.nan_to_num(np.round(_ANGLE_STEPS * angles)))
    checksums = np.zeros(len(points), np.uint32)
    for part in parts:
        checksums = checksums * _HASH_MULTIPLIER + part.astype(np.int64).astype(np.uint32)
    return checksums


def cut(table: KeyTable, frame: float) -> tuple[KeyTable, Array | None]:
    """Return a key that ends the curve on a frame, and the right handle that the key before it then needs.

    With those the curve keeps its shape up to that frame, if its keys are constant, linear or Bézier.
    """
    points = table["co"].astype(float)
    before = int(np.searchsorted(points[:, 0], frame, "right")) - 1
    interpolation = table["interpolation"][before] if 0 <= before < len(points) - 1 else CONSTANT
    value = np.interp(frame, *points.T) if interpolation == LINEAR else points[max(before, 0), 1]
    left_handle = np.array([frame, value])
    previous_handle = None
    if interpolation == BEZIER:
        controls = _bezier_controls(table, before)
        previous_handle, left_handle, (_, value) = _subdivided(controls, _parameter_at(controls, frame))
    elif before == len(points) - 1 and table["interpolation"][before] == BEZIER:
        previous_handle = points[before]  # past its last key, a curve is level whatever that key's handle
    key = polyline(np.array([[frame, value]]))
    key["handle_left"][0] = left_handle
    key["type"][0] = GENERATED
    return key, previous_handle


def _bezier_controls(table: KeyTable, index: int) -> Array:
    """Return the (4, 2) control points of the span that starts at a key."""
    start, end = table["co"][index : index + 2].astype(float)
    handles = np.array([table["handle_right"][index] - start, table["handle_left"][index + 1] - end])
    # Blender shortens a handle that reaches past the other key.
    handles *= np.minimum((end[0] - start[0]) / np.maximum(np.abs(handles[:, :1]), 1e-12), 1)
    return np.array([start, start + handles[0], end + handles[1], end])


def _parameter_at(controls: Array, frame: float) -> float:
    """Return the parameter at which a Bézier span reaches a frame."""
    frames = controls[:, 0].tolist()
    low, high = 0.0, 1.0
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        if _subdivided(frames, middle)[2] < frame:
            low = middle
        else:
            high = middle
    return low


def _subdivided(controls: Any, t: float) -> tuple[Any, Any, Any]:
    """Return the last three control points of the part of a cubic Bézier up to parameter `t` (de Casteljau)."""
    a, b, c, d = controls
    ab, bc, cd = a + t * (b - a), b + t * (c - b), c + t * (d - c)
    abc, bcd = ab + t * (bc - ab), bc + t * (cd - bc)
    return ab, abc, abc + t * (bcd - abc)
