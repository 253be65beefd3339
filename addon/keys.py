"""Reads and writes F-curve keys in bulk, for all three tools."""

import zlib
from collections.abc import Callable
from typing import Any

import bpy
import numpy as np

from ..core.math import quaternions as quat
from ..core.math import vectors as vec
from ..core.math.vectors import Array
from . import key_tables, memory, versions
from .key_tables import BEZIER, LINEAR, KeyTable

OBJECT_GROUP = "Object Transforms"  # Blender's own name for an object's channels
DENSE = 1.01  # frames between the keys of a capture, at most

# The start of Blender's BezTriple, which the .blend format fixes.
_RECORD = np.dtype(
    {
        "names": ["handle_left", "co", "handle_right", "interpolation"],
        "formats": [np.complex64, np.complex64, np.complex64, np.int8],
        "offsets": [0, 12, 24, 48],
        "itemsize": 72,
    }
)


def _records(curve: bpy.types.FCurve) -> Array:
    return memory.view(curve.keyframe_points, _RECORD)


def in_place(curve: bpy.types.FCurve) -> Array:
    """Return each key as frame + value j, in Blender's own memory. Use it at once, and never keep it."""
    return _records(curve)["co"]


def key_points(curve: bpy.types.FCurve) -> Array:
    """Return (frame, value) for each key."""
    return in_place(curve).copy().view(np.float32).reshape(-1, 2)


def _is_polyline(curve: bpy.types.FCurve, records: Array, spacing: float) -> bool:
    """Between keys as dense as a capture's, a line is as good as a Bézier."""
    if curve.modifiers or not len(records):
        return False
    if curve.extrapolation == "CONSTANT" and records["interpolation"].copy().tobytes().count(LINEAR) == len(records):
        return True
    return bool(np.diff(records["co"].real).max(initial=0) < DENSE * max(spacing, 1.0))


def shape_of(curve: bpy.types.FCurve) -> Array:
    """Return numbers that change whenever the curve's values do."""
    records = _records(curve)
    if _is_polyline(curve, records, 1.0):
        return records["co"].copy()
    first, last = curve.range()
    frames = np.linspace(first, last, 3 * (len(records) or len(curve.sampled_points)) + 2)
    return np.concatenate([records["co"], sample(curve, frames)])


def make_of(curve: bpy.types.FCurve) -> bytes:
    """Return bytes that change with any edit to a curve that could change how it plays."""
    records = _records(curve)
    kinds = records["interpolation"].tobytes()
    handles = [
        records[side][records["interpolation"] == BEZIER] for side in ("handle_left", "handle_right") if BEZIER in kinds
    ]
    rest = curve.extrapolation, len(curve.sampled_points), [(each.type, each.mute) for each in curve.modifiers]
    return b"".join([records["co"].tobytes(), kinds, *(each.tobytes() for each in handles), repr(rest).encode()])


def sample(curve: bpy.types.FCurve, frames: Array) -> Array:
    records = _records(curve)
    if _is_polyline(curve, records, frames[1] - frames[0] if len(frames) > 1 else 1):
        points = records["co"].astype(complex)
        return np.interp(frames, points.real, points.imag)
    return np.array([curve.evaluate(frame) for frame in frames.tolist()])


def write(curves: Any, path: str, group: str, frames: Array, values: Array) -> None:
    """Add a curve with linear keys for each column of `values`; a constant column gets a single key."""
    columns = np.ascontiguousarray(values.T)
    for index, (column, varies) in enumerate(zip(columns, np.ptp(columns, axis=1) > 1e-6, strict=True)):
        curve, points = versions.new_curve(curves, path, index, group), np.empty(len(column) if varies else 1, "c8")
        points.real, points.imag = frames[: len(points)], column[: len(points)]
        curve.keyframe_points.add(len(points))
        records = _records(curve)
        records["co"] = records["handle_left"] = records["handle_right"] = points
        records["interpolation"] = LINEAR


def rotation_path(mode: str) -> str:
    return {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}.get(mode, "rotation_euler")


def rotation_values(rotations: Array, mode: str, near: Array | None = None) -> Array:
    """Return a sequence of quaternions as the channels of a rotation mode, free of jumps, starting `near`."""
    rotations = quat.continuous(rotations)
    if mode == "QUATERNION":
        return rotations * np.copysign(1, rotations[0] @ (quat.IDENTITY if near is None else near))
    if mode == "AXIS_ANGLE":
        axes = quat.continuous(vec.unit(rotations[:, 1:] + [0, 1e-9, 0]))
        return np.c_[2 * np.unwrap(np.arctan2((rotations[:, 1:] * axes).sum(axis=1), rotations[:, 0])), axes]
    angles = quat.to_euler(rotations, mode)
    if near is None:
        return angles
    twins = np.where(np.arange(3) == "XYZ".index(mode[1]), -angles, angles) + np.pi
    options = [series + 2 * np.pi * np.round((near - series[0]) / (2 * np.pi)) for series in (angles, twins)]
    return min(options, key=lambda series: np.abs(series[0] - near).sum())


def rotations_from(values: Array, mode: str) -> Array:
    if mode == "QUATERNION":
        return vec.unit(values)
    if mode == "AXIS_ANGLE":
        return quat.from_rotation_vector(vec.unit(values[:, 1:]) * values[:, :1])
    return quat.from_euler(values, mode)


def read_table(curve: bpy.types.FCurve) -> KeyTable:
    table = key_tables.blank(len(curve.keyframe_points))
    for field, column in table.items():
        curve.keyframe_points.foreach_get(field, column.reshape(-1))
    return table


def write_table(curve: bpy.types.FCurve, table: KeyTable) -> None:
    curve.keyframe_points.clear()
    curve.keyframe_points.add(len(table["co"]))
    for field, column in table.items():
        curve.keyframe_points.foreach_set(field, column.reshape(-1))
    curve.keyframe_points.handles_recalc()


def copy_curve(source: bpy.types.FCurve, to: bpy.types.FCurve) -> None:
    if source.sampled_points:
        points = np.array([point.co[:] for point in source.sampled_points])
        write_table(to, key_tables.polyline(points))
        to.convert_to_samples(round(points[0, 0]), round(points[-1, 0]) + 1)
    else:
        write_table(to, read_table(source))
    to.extrapolation, to.mute = source.extrapolation, source.mute or bool(source.group and source.group.mute)
    for modifier in source.modifiers:
        copy: Any = to.modifiers.new(modifier.type)
        for field in modifier.bl_rna.properties:
            if not field.is_readonly:
                setattr(copy, field.identifier, getattr(modifier, field.identifier))
        for point in getattr(modifier, "control_points", ()):
            added = copy.control_points.add(point.frame)
            added.min, added.max = point.min, point.max


def fingerprint(action: bpy.types.Action, owner: Any = None, shape_of: Callable[[Any], Any] = shape_of) -> int:
    """Blender does not say when an unassigned action is edited, so read its keys."""
    total = zlib.crc32(repr(action.frame_range[:]).encode())
    for curve in versions.action_curves(action, owner):
        label = f"{curve.data_path}{curve.array_index}{curve.mute}"
        total = zlib.crc32(shape_of(curve), zlib.crc32(label.encode(), total))
    return total
