"""Finds the keys that put an object where it should be in the world, whatever else moves it.

A parent, a delta transform and a scale are allowed for. A driver overrides any key, so a driven location or rotation
is steered by keys on its delta instead.
"""

from collections.abc import Callable, Container, Mapping
from functools import cached_property

import bpy
import numpy as np
from mathutils import Matrix
from scipy.interpolate import CubicSpline

from ..core.errors import Refusal
from ..core.math import quaternions as quat
from ..core.math import vectors as vec
from ..core.math.vectors import Array
from . import keys, stack, tracks

ROTATIONS = ("rotation_euler", "rotation_quaternion", "rotation_axis_angle")
DELTAS = ("delta_location", "delta_rotation_euler", "delta_rotation_quaternion")
POSE_PATHS = ("location", *ROTATIONS, *DELTAS)
SCALES = ("scale", "delta_scale")


def interpolated(frames: Array, values: Array) -> Callable[[Array], Array]:
    """`values` has a row for each frame, or one for all."""
    if len(frames) < 2 or not np.ptp(values, axis=0).any():
        return lambda wanted: np.broadcast_to(values[0], (len(wanted), *values.shape[1:]))
    spline = CubicSpline(frames, values)
    return lambda wanted: spline(np.clip(wanted, frames[0], frames[-1]))


def rotations_of(matrices: Array) -> Array:
    if len(matrices) > 1 and not matrices.strides[0]:  # one matrix, broadcast
        return np.broadcast_to(rotations_of(matrices[:1]), (len(matrices), 4))
    left, _, right = np.linalg.svd(matrices[:, :3, :3])
    axes = left @ right
    return quat.from_matrix(axes * np.sign(np.linalg.det(axes))[:, None, None])


class Sources:
    """What moves an object, and how to read that on other frames."""

    def __init__(self, item: bpy.types.Object, animated: Container[int]) -> None:
        self.item, self.mode = item, item.rotation_mode
        self.rotation = keys.rotation_path(self.mode)
        # An axis and angle has no delta that can be keyed.
        self.delta = None if self.mode == "AXIS_ANGLE" else f"delta_{self.rotation}"
        self.paths = [path for path in ("location", self.rotation, "delta_location", self.delta, *SCALES) if path]
        self.driven = stack.driven_paths(item).intersection(self.paths)
        self.keyed = stack.keyed_paths(item).intersection(self.paths)
        self.rides = bool(item.constraints) or (bool(item.parent) and item.parent.session_uid in animated)
        self.varies = bool(self.driven or self.keyed - {"location", self.rotation})  # beside the keys that we set

    @property
    def moves(self) -> bool:
        return self.rides or not (self.keyed | self.driven).issubset(SCALES)

    @property
    def may_resize(self) -> bool:
        return self.rides or not (self.keyed | self.driven).isdisjoint(SCALES)

    def channels(self) -> Array:
        return np.array([value for path in self.paths for value in getattr(self.item, path)])

    @property
    def own_probe(self) -> tracks.Probe:
        return tracks.Probe(("channels", self.item.session_uid, self.mode), {self.item.session_uid}, self.channels)

    @property
    def probes(self) -> list[tracks.Probe]:
        return [tracks.parent_probe(self.item) for _ in range(self.rides)] + [self.own_probe] * self.varies


class Space:
    """An object's parent space and channels over some frames, and smoothly between them."""

    def __init__(
        self, context: bpy.types.Context, sources: Sources, frames: Array, given: Mapping[str, Array] | None = None
    ) -> None:
        """`given` are values for some channels, which stand for the object's own."""
        item, self.sources = sources.item, sources
        parents = tracks.sampled(context, tracks.parent_probe(item), frames) if sources.rides else None
        own = tracks.sampled(context, sources.own_probe, frames) if sources.varies else sources.channels()[None]
        ends = np.cumsum([len(getattr(item, path)) for path in sources.paths])
        columns = dict(zip(sources.paths, np.split(tracks.finite(item, own), ends[:-1], axis=1), strict=True))
        columns |= {path: tracks.finite(item, values[None]) for path, values in (given or {}).items()}
        self._own = {path: interpolated(frames, values) for path, values in columns.items()}
        self._sampled = tracks.finite(item, tracks.parent_space(item)[None] if parents is None else parents)
        self.parents, self._frames = interpolated(frames, self._sampled), frames
        self.location_path = "delta_location" if "location" in sources.driven else "location"
        self.rotation_path = sources.delta if sources.rotation in sources.driven and sources.delta else sources.rotation

    def require_room(self, first: float, last: float) -> None:
        within = (self._frames >= first) & (self._frames <= last) if len(self._sampled) > 1 else [True]
        if not np.linalg.det(self._sampled[within]).all():
            raise Refusal(f"the parent of '{self.sources.item.name}' is scaled to zero, so no key can move it")

    @cached_property
    def largest_scale(self) -> float:
        """Of the parent space."""
        return float(np.linalg.norm(self._sampled[:, :3, :3], axis=1).max())

    def _parent_turns(self, frames: Array) -> Array:
        return rotations_of(self.parents(frames)) if len(self._sampled) > 1 else self._still_turn

    @cached_property
    def _still_turn(self) -> Array:
        return rotations_of(self._sampled)

    def _turns(self, path: str | None, frames: Array) -> Array:
        if not path:
            return quat.IDENTITY[None]
        values = self._own[path](frames)
        return keys.rotations_from(values if values.strides[0] else values[:1], self.sources.mode)

    def _scales(self, frames: Array) -> Array:
        return self._own["scale"](frames) * self._own["delta_scale"](frames)

    def own_turns(self, frames: Array) -> Array:
        return quat.multiply(self._turns(self.sources.delta, frames), self._turns(self.sources.rotation, frames))

    def axes(self, frames: Array, turns: Array | None = None) -> Array:
        """Return the object's scaled axes in the world, as columns: as it is, or with other turns in its parent."""
        turns = self.own_turns(frames) if turns is None else turns
        turned = quat.rotate(turns[:, None], np.eye(3) * self._scales(frames)[:, None])
        return self.parents(frames)[:, :3, :3] @ np.swapaxes(turned, 1, 2)

    def attitude(self, frame: float) -> Array:
        """Return the object's rotation in the world, as Blender takes it from its matrix."""
        if np.linalg.det(axes := self.axes(np.array([frame]))[0]):
            return vec.unit(np.array(Matrix(axes.tolist()).to_quaternion(), float))
        return self._keyed_turn(frame)

    def mirroring(self, frame: float) -> Array:
        """Return the turn that a negative scale puts between an object's attitude and its channels."""
        return quat.multiply(quat.inverse(self.attitude(frame)), self._keyed_turn(frame))

    def _keyed_turn(self, frame: float) -> Array:
        frames = np.array([frame])
        return quat.multiply(self._parent_turns(frames), self.own_turns(frames))[0]

    def turns_for(self, frames: Array, rotations: Array) -> Array:
        """Return the turns in the parent's space that give rotations in the world."""
        return quat.multiply(quat.inverse(self._parent_turns(frames)), rotations)

    def rotation_values(self, frames: Array, turns: Array, near: Array) -> Array:
        """Return the values of `rotation_path` for turns, free of jumps, starting near some values."""
        sources = self.sources
        if self.rotation_path == sources.rotation:
            turns = quat.multiply(quat.inverse(self._turns(sources.delta, frames)), turns)
        else:
            turns = quat.multiply(turns, quat.inverse(self._turns(sources.rotation, frames)))
        return keys.rotation_values(turns, sources.mode, near)

    def present_rotation(self, frame: float) -> Array:
        return self._own[self.rotation_path](np.array([frame]))[0]

    def location_values(
        self, frames: Array, places: Array, turns: Array | None = None, point: Array | None = None
    ) -> Array:
        """Return the values of `location_path` that put the origin on places; or, with turns, a point of the object."""
        parents = self.parents(frames)
        inverses = np.linalg.pinv(parents[:, :3, :3] if parents.strides[0] else parents[:1, :3, :3])
        values = (inverses @ (places - parents[:, :3, 3])[..., None])[..., 0]
        if turns is not None:
            values = values - quat.rotate(turns, self._scales(frames) * point)
        return values - self._own["location" if self.location_path == "delta_location" else "delta_location"](frames)
