"""Measures how far new bakes have moved from those that they replace, on what Blender evaluates."""

from dataclasses import dataclass

import bpy
import numpy as np

from ..core.math.vectors import Array
from . import playback, scene, stack, subjects, timeline
from .colliders.meshes import moved
from .walk import stamps

# Frames to compare: at least so many of each bake, and more up to so many in all. Each evaluates the whole scene.
_FEWEST_LOOKS, _ALL_LOOKS = 4, 100
Frames = dict[bpy.types.Object, Array]  # by launcher or character


@dataclass(frozen=True)
class Earlier:
    frames: Frames
    points: dict[bpy.types.Object, Array]

    @staticmethod
    def of(context: bpy.types.Context, items: list[bpy.types.Object]) -> "Earlier":
        frames, count = {}, max(_ALL_LOOKS // max(len(items), 1), _FEWEST_LOOKS)
        props = {item.arcstride_throw.projectile for item in items}
        thrown = {each.launcher: (each.release, each.last) for prop in props for each in subjects.bake_records(prop)}
        for item in items:
            original = item.override_library.reference if item.override_library else item
            if span := thrown.get(item) or thrown.get(original) or _walked(item):
                # The new bake may go on for longer, while the old one holds its end.
                frames[item] = np.r_[playback.looks(*span, count), [np.ceil(span[1])] * 2]
        return Earlier(frames, _points(context, frames))

    def distances(
        self, context: bpy.types.Context, ends: dict[bpy.types.Object, float]
    ) -> dict[bpy.types.Object, float]:
        """`ends` are the last frames of the new bakes."""
        frames = {
            item: np.r_[own[:-1], own[-1] if ends[item] <= own[-2] else np.ceil(ends[item])]
            for item, own in self.frames.items()
            if item in ends
        }
        return {
            item: float(np.linalg.norm(points - self.points[item], axis=-1).max())
            for item, points in _points(context, frames).items()
        }


def _walked(item: bpy.types.Object) -> stack.Span | None:
    walks = (layer for layer in reversed(stack.layers(item)) if stamps.is_walk(layer.action))
    return next((layer.span(lambda path: path.endswith("location")) for layer in walks), None)


def _points(context: bpy.types.Context, frames: Frames) -> dict[bpy.types.Object, Array]:
    """Return each projectile's origin, or each character's joints, on its frames."""
    legal = {item: np.minimum(own, scene.LAST_FRAME).tolist() for item, own in frames.items()}
    due: dict[float, set[bpy.types.Object]] = {}
    for item, own in legal.items():
        for frame in own:
            due.setdefault(frame, set()).add(item)
    seen = timeline.over_frames(context, due, lambda frame: {item: _now(item) for item in due[frame]})
    return {item: np.array([seen[frame][item] for frame in own]) for item, own in legal.items()}


def _now(item: bpy.types.Object) -> Array:
    if item.arcstride_throw.is_launcher:
        return np.array([item.arcstride_throw.projectile.matrix_world.translation])
    item.pose.bones.foreach_get("head", heads := np.empty(3 * len(item.pose.bones), np.float32))
    return moved(heads.reshape(-1, 3), np.array(item.matrix_world, float))
