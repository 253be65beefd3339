"""Reads and writes F-curve keys in bulk, for all three tools."""

from typing import Any

import bpy
import numpy as np

from ..core import quaternions as quat
from ..core.quaternions import Array
from . import versions

# Blender's numbers for interpolations, a handle type and a key type.
LINEAR, BEZIER, FREE, GENERATED = 1, 2, 0, 5


def key_points(curve: bpy.types.FCurve) -> Array:
    """Return (frame, value) for each key."""
    points = np.empty(2 * len(curve.keyframe_points), np.float32)
    curve.keyframe_points.foreach_get("co", points)
    return points.reshape(-1, 2)


def _is_dense(points: Array, spacing: float) -> bool:
    return len(points) == 1 or bool(len(points) and np.diff(points[:, 0]).max() < 1.01 * spacing)


def shape_of(curve: bpy.types.FCurve) -> bytes:
    """Return bytes that change whenever the curve's values do."""
    points = key_points(curve)
    if not len(points) or (_is_dense(points, 1.0) and not curve.modifiers):
        return points.tobytes()
    return points.tobytes() + sample(curve, np.linspace(points[0, 0], points[-1, 0], 3 * len(points) + 2)).tobytes()


def sample(curve: bpy.types.FCurve, frames: Array) -> Array:
    """Return the curve's values; between keys as dense as a capture's, a line is as good as a Bézier."""
    points = key_points(curve)
    spacing = frames[1] - frames[0] if len(frames) > 1 else 1
    if _is_dense(points, max(spacing, 1.0)) and not curve.modifiers:
        return np.interp(frames, points[:, 0], points[:, 1])
    return np.array([curve.evaluate(frame) for frame in frames.tolist()])


def write(curves: Any, path: str, group: str, frames: Array, values: Array) -> None:
    """Add a curve with linear keys for each column of `values`; a constant column gets a single key."""
    for index, column in enumerate(values.T):
        count = len(column) if np.ptp(column) > 1e-6 else 1
        points = versions.new_curve(curves, path, index, group).keyframe_points
        points.add(count)
        keys = np.c_[frames[:count], column[:count]].astype(np.float32).ravel()
        for field in ("co", "handle_left", "handle_right"):
            points.foreach_set(field, keys)
        points.foreach_set("interpolation", np.full(count, LINEAR, np.int32))


def rotation_path(mode: str) -> str:
    return {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}.get(mode, "rotation_euler")


def rotation_values(rotations: Array, mode: str, near: Array | None = None) -> Array:
    """Return a sequence of quaternions as the channels of a rotation mode, free of jumps, starting `near`."""
    rotations = quat.continuous(rotations)
    if mode == "QUATERNION":
        return rotations * np.copysign(1, rotations[0] @ (quat.IDENTITY if near is None else near))
    if mode == "AXIS_ANGLE":
        axes = quat.continuous(quat.unit(rotations[:, 1:] + [0, 1e-9, 0]))
        return np.c_[2 * np.unwrap(np.arctan2((rotations[:, 1:] * axes).sum(axis=1), rotations[:, 0])), axes]
    angles = quat.to_euler(rotations, mode)
    if near is None:
        return angles
    twins = np.where(np.arange(3) == "XYZ".index(mode[1]), -angles, angles) + np.pi
    options = [series + 2 * np.pi * np.round((near - series[0]) / (2 * np.pi)) for series in (angles, twins)]
    return min(options, key=lambda series: np.abs(series[0] - near).sum())


def rotations_from(values: Array, mode: str) -> Array:
    if mode == "QUATERNION":
        return quat.unit(values)
    if mode == "AXIS_ANGLE":
        return quat.from_rotation_vector(quat.unit(values[:, 1:]) * values[:, :1])
    return quat.from_euler(values, mode)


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


def read_table(curve: bpy.types.FCurve) -> KeyTable:
    count = len(curve.keyframe_points)
    table = table_from({field: np.zeros(count * (2 if field in _POINTS else 1)) for field in _FIELDS})
    for field, column in table.items():
        curve.keyframe_points.foreach_get(field, column.reshape(-1))
    return table


def write_table(curve: bpy.types.FCurve, table: KeyTable) -> None:
    curve.keyframe_points.clear()
    curve.keyframe_points.add(len(table["co"]))
    for field, column in table.items():
        curve.keyframe_points.foreach_set(field, column.reshape(-1))
    curve.keyframe_points.handles_recalc()


def rows(table: KeyTable, chosen: Array) -> KeyTable:
    return {field: column[chosen] for field, column in table.items()}


def merged(one: KeyTable, other: KeyTable) -> KeyTable:
    both = {field: np.concatenate([one[field], other[field]]) for field in one}
    return rows(both, np.argsort(both["co"][:, 0], kind="stable"))


def bezier_table(frames: Array, values: Array, arriving: Array, leaving: Array) -> KeyTable:
    """Return keys, marked as generated, whose handles give each span the cubic with those end slopes."""
    before, after = np.diff(frames, prepend=frames[0] - 1) / 3, np.diff(frames, append=frames[-1] + 1) / 3
    settings = {"interpolation": BEZIER, "type": GENERATED, **dict.fromkeys(HANDLE_TYPES, FREE)}
    return table_from(
        {field: np.full(len(frames), settings.get(field, 0)) for field in _FIELDS}
        | {
            "co": np.c_[frames, values],
            "handle_left": np.c_[frames - before, values - before * arriving],
            "handle_right": np.c_[frames + after, values + after * leaving],
        }
    )
