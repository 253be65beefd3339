"""Checks that Blender plays a bake as it was worked out, and names the cause if it does not."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import floor, log2
from typing import Any

import bpy
import numpy as np

from ..core.errors import Refusal
from ..core.math.vectors import Array
from . import scene, stack, timeline

_LOOKS = 3  # at least, for each bake
_ROUNDING = 4e-6  # of single precision, through a chain of matrices


@dataclass(frozen=True)
class Check:
    item: bpy.types.Object
    first: float
    last: float
    wanted: Callable[[Array], Array]  # where some points should be, on frames; NaN where that does not matter
    played: Callable[[], Array]  # where they are on the present frame
    tolerance: float  # in scene units
    bones: Sequence[str] = ()  # that the points depend on
    flight: stack.Span | None = None  # frames among those that matter most

    @property
    def frames(self) -> Array:
        """A constraint or a rigid body can take hold on any one frame, so then all of a flight's are looked at."""
        if not self.flight or (span := (self.flight[0], min(self.flight[1], self.last)))[1] < span[0]:
            return looks(self.first, self.last, _LOOKS)
        count = scene.LAST_FRAME if self.item.constraints or self.item.rigid_body else _LOOKS
        return np.union1d(looks(self.first, self.last, _LOOKS), looks(*span, count))


def looks(first: float, last: float, count: int) -> Array:
    """Return at least so many whole frames of a span, if it has them, on a grid that other spans share."""
    step = 2 ** floor(log2(max((last - first) / count, 1)))
    frames = np.arange(np.ceil(first / step) * step, last + 1e-6, step)
    return frames[np.abs(frames) <= scene.LAST_FRAME * min(scene.stretch(bpy.context.scene), 1)]


def verify(context: bpy.types.Context, checks: Sequence[Check]) -> None:
    due: dict[float, list[tuple[Check, Array]]] = {}
    for check in checks:
        frames = check.frames
        for frame, wanted in zip(frames.tolist(), check.wanted(frames) if len(frames) else (), strict=True):
            due.setdefault(frame, []).extend([(check, wanted)] * (not np.isnan(wanted).any()))

    def compare(frame: float) -> None:
        for check, wanted in due[frame]:
            miss = float(np.linalg.norm(check.played() - wanted, axis=-1).max())
            if not miss <= check.tolerance + _ROUNDING * np.abs(wanted).max():
                off = f"{miss * scene.metres_per_unit(context.scene):.3g} m off on frame {frame:.0f}"
                raise Refusal(f"{_cause(check)} would pull '{check.item.name}' {off}")

    rides = any(check.item.parent or check.item.constraints or stack.driven_paths(check.item) for check in checks)
    timeline.over_frames(context, due, compare, physics=rides)


def _cause(check: Check) -> str:
    """Look at the object as it is on the frame that is wrong."""
    item, driven = check.item, stack.driven_paths(check.item)
    parts: list[Any] = [(item.pose.bones[name], f" on its bone '{name}'") for name in check.bones] + [(item, "")]
    for part, where in parts:
        prefix = "" if part == item else part.path_from_id() + "."
        if pulling := [f"'{each.name}'" for each in part.constraints if each.enabled and each.influence]:
            return f"the constraint {' or '.join(pulling)}{where}"
        for channel in (path.removeprefix(prefix) for path in sorted(driven) if path.startswith(prefix)):
            if channel.removeprefix("delta_").startswith(("location", "rotation", "scale")):
                return f"the driver of {channel}{where}"
        if part != item and not np.allclose(part.scale[:], 1, 0, 1e-4):
            return f"the scale{where}"
        if part != item and not part.bone.use_inherit_rotation:
            return f"Inherit Rotation being off{where}"
    if item.rigid_body and not item.rigid_body.kinematic:
        return "its rigid body"
    if not stack.keyed_paths(item).isdisjoint(("scale", "delta_scale")):
        return "its changing scale"
    if item.parent:
        return f"the scale or the motion of its parent '{item.parent.name}'"
    return "its own rig or a script" if check.bones else "a script or a simulation"
