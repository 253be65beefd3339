"""Verifies that Blender plays a bake as it was computed, and names the likely cause if it does not."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import floor, log2

import bpy
import numpy as np

from ..core.errors import Refusal
from ..core.math.vectors import Array
from . import scene, stack, timeline

_MIN_SAMPLES = 3  # frames checked in each bake
_RELATIVE_TOLERANCE = 4e-6  # of the largest coordinate: single-precision rounding through a chain of matrices
_FRAME_TOLERANCE = 1e-6  # frames; keeps a span's last frame in spite of rounding


@dataclass(frozen=True)
class Check:
    """Points of one baked object, whose evaluated positions must match the computed ones from `first` to `last`."""

    item: bpy.types.Object
    first: float
    last: float
    wanted: Callable[[Array], Array]  # the computed positions on the given frames; a frame with NaN is not checked
    played: Callable[[], Array]  # the evaluated positions on the current frame
    tolerance: float  # in scene units
    bones: Sequence[str] = ()  # the bones that the points depend on
    flight: stack.Span | None = None  # a projectile's flight, which gets samples of its own
    doubtful: Sequence[float] = ()  # frames to check as well

    @property
    def frames(self) -> Array:
        """The frames to check."""
        frames = np.union1d(sample_frames(self.first, self.last, _MIN_SAMPLES), self.doubtful)
        if not self.flight:
            return frames
        start, end = self.flight[0], min(self.flight[1], self.last)
        if end < start:
            return frames
        # A constraint or a rigid body can take over on any single frame, so then every frame of the flight is checked.
        count = scene.LAST_FRAME if self.item.constraints or self.item.rigid_body else _MIN_SAMPLES
        return np.union1d(frames, sample_frames(start, end, count))


def sample_frames(first: float, last: float, count: int) -> Array:
    """Return at least `count` whole frames of a span, if it has that many.

    They are multiples of a power of two, so that overlapping spans share frames and the scene is evaluated less often.
    """
    step = 2 ** floor(log2(max((last - first) / count, 1)))
    frames = np.arange(np.ceil(first / step) * step, last + _FRAME_TOLERANCE, step)
    last_reachable = scene.LAST_FRAME * min(scene.time_stretch(bpy.context.scene), 1)
    return frames[np.abs(frames) <= last_reachable]


def verify(context: bpy.types.Context, checks: Sequence[Check]) -> None:
    """Raise a `Refusal` that names the cause if any check is out of tolerance."""
    checks_by_frame: dict[float, list[tuple[Check, Array]]] = {}
    for check in checks:
        frames = check.frames
        if not len(frames):
            continue
        for frame, expected in zip(frames.tolist(), check.wanted(frames), strict=True):
            on_frame = checks_by_frame.setdefault(frame, [])
            if not np.isnan(expected).any():
                on_frame.append((check, expected))

    def compare(frame: float) -> None:
        for check, expected in checks_by_frame[frame]:
            error = float(np.linalg.norm(check.played() - expected, axis=-1).max())
            tolerance = check.tolerance + _RELATIVE_TOLERANCE * np.abs(expected).max()
            if not error <= tolerance:  # also true of NaN
                metres = error * scene.metres_per_unit(context.scene)
                raise Refusal(f"{_cause(check)} would pull '{check.item.name}' {metres:.3g} m off on frame {frame:.0f}")

    may_follow_physics = any(
        check.item.parent or check.item.constraints or stack.driven_paths(check.item) for check in checks
    )
    timeline.over_frames(context, checks_by_frame, compare, physics=may_follow_physics)


def _cause(check: Check) -> str:
    """Return what most likely displaces the object. The scene must be on the frame that failed."""
    item = check.item
    driven_paths = sorted(stack.driven_paths(item))
    for name in check.bones:
        bone = item.pose.bones[name]
        if cause := _constraint_or_driver(bone, bone.path_from_id() + ".", driven_paths):
            return f"{cause} on its bone '{name}'"
    if cause := _constraint_or_driver(item, "", driven_paths):
        return cause
    if item.rigid_body and not item.rigid_body.kinematic:
        return "its rigid body"
    if not stack.keyed_paths(item).isdisjoint(("scale", "delta_scale")):
        return "its changing scale"
    if item.parent:
        return f"the scale or the motion of its parent '{item.parent.name}'"
    return "its own rig or a script" if check.bones else "a script or a simulation"


def _constraint_or_driver(
    owner: bpy.types.Object | bpy.types.PoseBone, path_prefix: str, driven_paths: list[str]
) -> str | None:
    """Name the owner's active constraints, or else a driver of its transform."""
    if active := [f"'{each.name}'" for each in owner.constraints if each.enabled and each.influence]:
        return f"the constraint {' or '.join(active)}"
    for channel in (path.removeprefix(path_prefix) for path in driven_paths if path.startswith(path_prefix)):
        if channel.removeprefix("delta_").startswith(("location", "rotation", "scale")):
            return f"the driver of {channel}"
    return None
