"""An F-curve's keys as arrays, to be cut and joined away from Blender."""

from typing import Any

import numpy as np

from ..core.math.vectors import Array

# Blender's numbers for interpolations, a handle type and a key type.
CONSTANT, LINEAR, BEZIER, FREE, GENERATED = 0, 1, 2, 0, 5
# Every field of a curve's keys, a row a key.
KeyTable = dict[str, Array]
HANDLE_TYPES = ("handle_left_type", "handle_right_type")
_POINTS = ("co", "handle_left", "handle_right")
_FIELDS = (
    dict.fromkeys(_POINTS, np.float32)
    | dict.fromkeys(("back", "amplitude", "period"), np.float32)
    | dict.fromkeys(("interpolation", "easing", "type", *HANDLE_TYPES), np.int32)
)


def table_from(columns: dict[str, Any]) -> KeyTable:
    return {
        field: np.array(columns[field], kind).reshape((-1, 2) if field in _POINTS else -1)
        for field, kind in _FIELDS.items()
    }


def blank(count: int) -> KeyTable:
    return {field: np.zeros((count, 2) if field in _POINTS else count, kind) for field, kind in _FIELDS.items()}


def polyline(points: Array) -> KeyTable:
    return table_from(blank(len(points)) | dict.fromkeys(_POINTS, points) | {"interpolation": [LINEAR] * len(points)})


def rows(table: KeyTable, chosen: Array | slice) -> KeyTable:
    return {field: column[chosen] for field, column in table.items()}


def merged(one: KeyTable, other: KeyTable) -> KeyTable:
    both = _joined([one, other])
    return rows(both, np.argsort(both["co"][:, 0], kind="stable"))


def overlaid(under: KeyTable, over: KeyTable) -> KeyTable:
    return merged(rows(under, ~np.isin(under["co"][:, 0], over["co"][:, 0])), over)


class Pile:
    """A curve's keys in parts, so that work near its end does not take longer as it grows."""

    def __init__(self, table: KeyTable | None = None) -> None:
        self._parts = [table or blank(0)]

    def take_from(self, frame: float) -> KeyTable:
        """Take off the keys from a frame on, and the two before those."""
        table = self._parts.pop()
        while (before := int(np.searchsorted(table["co"][:, 0], np.float32(frame)))) < 2 and self._parts:
            part = self._parts.pop()
            split = max(int(np.searchsorted(part["co"][:, 0], np.float32(frame))) - 2, 0)
            self._parts += [rows(part, slice(split))] if split else []
            table = _joined([rows(part, slice(split, None)), table])
        self._parts += [rows(table, slice(before - 2))] if before > 2 else []
        return rows(table, slice(max(before - 2, 0), None))

    def put(self, table: KeyTable) -> None:
        self._parts.append(table)

    def whole(self) -> KeyTable:
        return _joined(self._parts)


def _joined(tables: list[KeyTable]) -> KeyTable:
    return {field: np.concatenate([table[field] for table in tables]) for field in _FIELDS}


def bezier_table(frames: Array, values: Array, arriving: Array, leaving: Array) -> KeyTable:
    """Return keys, marked as generated, whose handles give each span the cubic with those end slopes."""
    before, after = np.diff(frames, prepend=frames[0] - 1) / 3, np.diff(frames, append=frames[-1] + 1) / 3
    # Late in a long timeline, single precision moves a handle's frame by enough to change its slope.
    left, right = (frames - before).astype(np.float32), (frames + after).astype(np.float32)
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
    """Return a number for each key that changes when the key is edited.

    Only the handles' directions count, since Blender shortens them when a key is added beside them.
    """
    reaches = [table[side].astype(float) - table["co"] for side in ("handle_left", "handle_right")]
    slopes = [np.nan_to_num(np.round(100 * np.arctan2(reach[:, 1], np.abs(reach[:, 0])))) for reach in reaches]
    total = np.zeros(len(table["co"]), np.uint32)
    for part in (*(table["co"] + np.float32(0)).view(np.uint32).T, table["interpolation"], *slopes):
        total = total * np.uint32(1_000_003) + part.astype(np.int64).astype(np.uint32)
    return total


def cut(table: KeyTable, frame: float) -> tuple[KeyTable, Array | None]:
    """Return a key that ends the curve on a frame, and the right handle that the key before it then needs.

    With those the curve keeps its shape up to that frame, if its keys are constant, linear or Bézier.
    """
    points = table["co"].astype(float)
    before = int(np.searchsorted(points[:, 0], frame, "right")) - 1
    kind = table["interpolation"][before] if 0 <= before < len(points) - 1 else CONSTANT
    value = np.interp(frame, *points.T) if kind == LINEAR else points[max(before, 0), 1]
    left, handle = np.array([frame, value]), None
    if kind == BEZIER:
        start, end = points[before : before + 2]
        reaches = np.array([table["handle_right"][before] - start, table["handle_left"][before + 1] - end])
        # Blender shortens a handle that reaches past the other key.
        reaches *= np.minimum((end[0] - start[0]) / np.maximum(np.abs(reaches[:, :1]), 1e-12), 1)
        controls, low, high = np.array([start, start + reaches[0], end + reaches[1], end]), 0.0, 1.0
        for _ in range(30):
            middle = (low + high) / 2
            low, high = (middle, high) if _first_part(controls[:, 0].tolist(), middle)[2] < frame else (low, middle)
        handle, left, (_, value) = _first_part(controls, low)
    elif before == len(points) - 1 and table["interpolation"][before] == BEZIER:
        handle = points[before]  # past its last key, a curve is level whatever that key's handle
    key = polyline(np.array([[frame, value]]))
    key["handle_left"][0], key["type"][0] = left, GENERATED
    return key, handle


def _first_part(controls: Any, share: float) -> tuple[Any, Any, Any]:
    """Return the last three control points of a cubic Bézier that is cut off at a share (de Casteljau)."""
    a, b, c, d = controls
    ab, bc, cd = a + share * (b - a), b + share * (c - b), c + share * (d - c)
    abc, bcd = ab + share * (bc - ab), bc + share * (cd - bc)
    return ab, abc, abc + share * (bcd - abc)
