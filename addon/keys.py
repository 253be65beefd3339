"""Reads and writes F-curve keys in bulk, for all three tools.

`foreach_get` and `foreach_set` are 3 to 10 times slower unless the array has the very type that Blender stores:
float32 for points and uint8 for interpolations.

The checksums made from `shape_of`, `exact_state` and `fingerprint` are stored in .blend files, so their bytes must not
change.
"""

import zlib
from collections.abc import Callable, Iterable
from typing import Any

import bpy
import numpy as np

from ..core.math import quaternions as quat
from ..core.math import vectors as vec
from ..core.math.vectors import Array
from . import key_tables, versions
from .exports import CLIP_MARK
from .key_tables import BEZIER, LINEAR, KeyTable

OBJECT_GROUP = "Object Transforms"  # Blender's own name for an object's channels
_DENSE_SPACING = 1.01  # frames; keys closer than this count as one on every frame, as in motion capture
_SHAPE_SAMPLES_PER_KEY = 3  # how finely `shape_of` samples a curve that is not a polyline
_CONSTANT_RANGE = 1e-6  # a channel that varies by no more than this gets a single key
_Summary = Callable[[bpy.types.FCurve], Any]  # returns the bytes, or a contiguous array, that stand for a curve


def key_points(curve: bpy.types.FCurve, field: str = "co") -> Array:
    """Return (keys, 2) float32 frames and values: of the keys, or of their "handle_left" or "handle_right"."""
    keyframes = curve.keyframe_points
    points = np.empty(2 * len(keyframes), np.float32)
    keyframes.foreach_get(field, points)
    return points.reshape(-1, 2)


def key_interpolations(curve: bpy.types.FCurve) -> Array:
    keyframes = curve.keyframe_points
    interpolations = np.empty(len(keyframes), np.uint8)
    keyframes.foreach_get("interpolation", interpolations)
    return interpolations


class CurveKeys:
    """An F-curve with one read of its keys. It is valid until the curve is edited."""

    def __init__(self, curve: bpy.types.FCurve) -> None:
        self.curve = curve
        self.points = key_points(curve)
        linear_keys = key_interpolations(curve).tobytes().count(LINEAR)
        self._is_linear = linear_keys == len(self.points) and curve.extrapolation == "CONSTANT"

    def _is_polyline(self, sample_spacing: float) -> bool:
        """Return whether straight lines between the keys will do: they are linear, or as dense as the samples."""
        if self.curve.modifiers or not len(self.points):
            return False
        if self._is_linear:
            return True
        widest_gap = np.diff(self.points[:, 0]).max(initial=0)
        return bool(widest_gap < _DENSE_SPACING * max(sample_spacing, 1.0))

    def sample(self, frames: Array) -> Array:
        """Return the curve's values on evenly spaced frames."""
        if self._is_polyline(frames[1] - frames[0] if len(frames) > 1 else 1):
            return np.interp(frames, self.points[:, 0], self.points[:, 1])
        return np.array([self.curve.evaluate(frame) for frame in frames.tolist()])

    def spread(self) -> float:
        """Return the range of the keyed values, or infinity if a modifier or samples give the curve others."""
        if self.curve.modifiers or not len(self.points):
            return np.inf
        return float(np.ptp(self.points[:, 1]))

    def shape(self) -> Array:
        """Return numbers that change whenever the curve's values do: its keys, and samples unless it is a polyline."""
        if self._is_polyline(1.0):
            return self.points
        first, last = self.curve.range()
        count = len(self.points) or len(self.curve.sampled_points)
        samples = self.sample(np.linspace(first, last, _SHAPE_SAMPLES_PER_KEY * count + 2))
        return np.concatenate([self.points, np.c_[samples, np.zeros(len(samples))]])


class ActionKeys:
    """The curves with which an action animates an owner. Each is read at most once, for fingerprint and samples."""

    def __init__(self, action: bpy.types.Action, owner: bpy.types.ID | None = None) -> None:
        self.action = action
        self.curves: list[bpy.types.FCurve] = list(versions.action_curves(action, owner))
        self._read: dict[bpy.types.FCurve, CurveKeys] = {}

    def of(self, curve: bpy.types.FCurve) -> CurveKeys:
        if curve not in self._read:
            self._read[curve] = CurveKeys(curve)
        return self._read[curve]

    def fingerprint(self) -> int:
        """Return the same number as the function `fingerprint`."""
        return _checksum(self.action, self.curves, lambda curve: self.of(curve).shape())


def sample(curve: bpy.types.FCurve, frames: Array) -> Array:
    return CurveKeys(curve).sample(frames)


def shape_of(curve: bpy.types.FCurve) -> Array:
    return CurveKeys(curve).shape()


def exact_state(curve: bpy.types.FCurve) -> bytes:
    """Return bytes that change with any edit to a curve that could change how it plays."""
    interpolations = key_interpolations(curve)
    parts = [key_points(curve), interpolations]
    is_bezier = interpolations == BEZIER
    if is_bezier.any():
        parts += [key_points(curve, side)[is_bezier] for side in ("handle_left", "handle_right")]
    modifiers = [(modifier.type, modifier.mute) for modifier in curve.modifiers]
    settings = curve.extrapolation, len(curve.sampled_points), modifiers
    return b"".join(part.tobytes() for part in parts) + repr(settings).encode()


def fingerprint(action: bpy.types.Action, owner: bpy.types.ID | None = None, summary: _Summary = shape_of) -> int:
    """Return a checksum of an action's curves. Blender does not report edits to an action that is not assigned."""
    return _checksum(action, versions.action_curves(action, owner), summary)


def _checksum(action: bpy.types.Action, curves: Iterable[bpy.types.FCurve], summary: _Summary) -> int:
    total = zlib.crc32(repr(action.frame_range[:]).encode())
    for curve in curves:
        if curve.data_path == CLIP_MARK:
            continue
        label = f"{curve.data_path}{curve.array_index}{curve.mute}"
        total = zlib.crc32(label.encode(), total)
        total = zlib.crc32(summary(curve), total)
    return total


def write(curves: Any, path: str, group: str, frames: Array, values: Array) -> None:
    """Add a curve with linear keys for each column of (frames, channels) values. A constant column gets one key."""
    columns = np.ascontiguousarray(values.T)
    varies = np.ptp(columns, axis=1) > _CONSTANT_RANGE
    for index, column in enumerate(columns):
        count = len(column) if varies[index] else 1
        points = np.empty((count, 2), np.float32)
        points[:, 0] = frames[:count]
        points[:, 1] = column[:count]
        keyframes = versions.new_curve(curves, path, index, group).keyframe_points
        keyframes.add(count)
        # New keys and their handles lie at (0, 0). "co_ui" moves the handles along, where "co" would leave them
        # there, to wreck the curve if a script made its keys Bézier.
        keyframes.foreach_set("co_ui", points.reshape(-1))
        keyframes.foreach_set("interpolation", np.full(count, LINEAR, np.uint8))


def read_table(curve: bpy.types.FCurve) -> KeyTable:
    table = key_tables.blank(len(curve.keyframe_points))
    for field, column in table.items():
        curve.keyframe_points.foreach_get(field, column.reshape(-1))
    return table


def write_table(curve: bpy.types.FCurve, table: KeyTable) -> None:
    """Replace all of a curve's keys."""
    curve.keyframe_points.clear()
    curve.keyframe_points.add(len(table["co"]))
    for field, column in table.items():
        curve.keyframe_points.foreach_set(field, column.reshape(-1))
    curve.keyframe_points.handles_recalc()


def copy_curve(source: bpy.types.FCurve, to: bpy.types.FCurve) -> None:
    """Copy a curve's keys or samples, its settings and its modifiers."""
    if source.sampled_points:
        points = np.array([point.co[:] for point in source.sampled_points])
        write_table(to, key_tables.polyline(points))
        to.convert_to_samples(round(points[0, 0]), round(points[-1, 0]) + 1)
    else:
        write_table(to, read_table(source))
    to.extrapolation = source.extrapolation
    to.mute = source.mute or bool(source.group and source.group.mute)
    for modifier in source.modifiers:
        copy: Any = to.modifiers.new(modifier.type)
        for field in modifier.bl_rna.properties:
            if not field.is_readonly:
                setattr(copy, field.identifier, getattr(modifier, field.identifier))
        for point in getattr(modifier, "control_points", ()):
            added = copy.control_points.add(point.frame)
            added.min, added.max = point.min, point.max


def rotation_path(mode: str) -> str:
    """Return the name of the property that holds the rotation in a rotation mode."""
    return {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}.get(mode, "rotation_euler")


def rotation_values(rotations: Array, mode: str, near: Array | None = None) -> Array:
    """Return (frames, 4) quaternions as the channels of a rotation mode, free of jumps.

    Of the equivalent quaternions or Euler angles, those that start closest to the channel values `near` are chosen.
    """
    rotations = quat.continuous(rotations)
    if mode == "QUATERNION":
        return rotations * np.copysign(1, rotations[0] @ (quat.IDENTITY if near is None else near))
    if mode == "AXIS_ANGLE":
        # The small offset gives a zero rotation Blender's default axis, y.
        axes = quat.continuous(vec.unit(rotations[:, 1:] + [0, 1e-9, 0]))
        half_angles = np.arctan2((rotations[:, 1:] * axes).sum(axis=1), rotations[:, 0])
        return np.c_[2 * np.unwrap(half_angles), axes]
    angles = quat.to_euler(rotations, mode)
    if near is None:
        return angles
    # Every rotation has a second set of Euler angles: the middle one negated, and half a turn added to all three.
    is_middle = np.arange(3) == "XYZ".index(mode[1])
    flipped = np.where(is_middle, -angles, angles) + np.pi
    options = [series + 2 * np.pi * np.round((near - series[0]) / (2 * np.pi)) for series in (angles, flipped)]
    return min(options, key=lambda series: np.abs(series[0] - near).sum())


def rotations_from(values: Array, mode: str) -> Array:
    """Return the channels of a rotation mode as (frames, 4) unit quaternions."""
    if mode == "QUATERNION":
        return vec.unit(values)
    if mode == "AXIS_ANGLE":
        return quat.from_rotation_vector(vec.unit(values[:, 1:]) * values[:, :1])
    return quat.from_euler(values, mode)
