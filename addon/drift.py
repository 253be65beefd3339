"""Measures how far new bakes have moved from the bakes that they replace, on the poses that Blender evaluates."""

from collections import defaultdict
from dataclasses import dataclass

import bpy
import numpy as np

from ..core.math.vectors import Array
from . import playback, scene, stack, subjects, timeline
from .colliders.meshes import transformed
from .walk import stamps

# Each sampled frame evaluates the whole scene, so all bakes share one budget of frames.
_SAMPLE_BUDGET = 100
_MIN_SAMPLES_PER_BAKE = 4

BySubject = dict[bpy.types.Object, Array]  # keyed by launcher or character


@dataclass(frozen=True)
class Baseline:
    """Samples of the bakes that are about to be replaced."""

    # Each ends with the bake's last frame twice. The second is compared with the end of a new bake that lasts longer.
    frames: BySubject
    positions: BySubject  # (frames, points, 3), in world space

    @staticmethod
    def sample(context: bpy.types.Context, items: list[bpy.types.Object]) -> "Baseline":
        """Sample the present bake of each launcher or character that has one."""
        count = max(_SAMPLE_BUDGET // max(len(items), 1), _MIN_SAMPLES_PER_BAKE)
        projectiles = {item.arcstride_throw.projectile for item in items}
        records = (record for projectile in projectiles for record in subjects.bake_records(projectile))
        throw_spans = {record.launcher: (record.release, record.last) for record in records}
        frames = {}
        for item in items:
            original = item.override_library.reference if item.override_library else item
            if span := throw_spans.get(item) or throw_spans.get(original) or _walk_span(item):
                end = np.ceil(span[1])
                frames[item] = np.r_[playback.sample_frames(*span, count), end, end]
        return Baseline(frames, _sample_positions(context, frames))

    def distances(
        self, context: bpy.types.Context, new_ends: dict[bpy.types.Object, float]
    ) -> dict[bpy.types.Object, float]:
        """Return the farthest that each new bake is from the old, in scene units, given the new bakes' last frames."""
        frames = {
            item: np.r_[old_frames[:-1], max(old_frames[-1], np.ceil(new_ends[item]))]
            for item, old_frames in self.frames.items()
            if item in new_ends
        }
        return {
            item: float(np.linalg.norm(positions - self.positions[item], axis=-1).max())
            for item, positions in _sample_positions(context, frames).items()
        }


def _walk_span(item: bpy.types.Object) -> stack.Span | None:
    """Return the frame span of the topmost walk in a character's animation stack."""
    for layer in reversed(stack.layers(item)):
        if stamps.is_walk(layer.action):
            return layer.span(lambda path: path.endswith("location"))
    return None


def _sample_positions(context: bpy.types.Context, frames: BySubject) -> BySubject:
    """Return each subject's positions on its frames. The scene is evaluated once for each distinct frame."""
    clamped = {item: np.minimum(item_frames, scene.LAST_FRAME).tolist() for item, item_frames in frames.items()}
    items_by_frame: dict[float, set[bpy.types.Object]] = defaultdict(set)
    for item, item_frames in clamped.items():
        for frame in item_frames:
            items_by_frame[frame].add(item)

    def sample(frame: float) -> BySubject:
        return {item: _world_positions(item) for item in items_by_frame[frame]}

    samples = timeline.over_frames(context, items_by_frame, sample)
    return {item: np.array([samples[frame][item] for frame in item_frames]) for item, item_frames in clamped.items()}


def _world_positions(item: bpy.types.Object) -> Array:
    """Return the origin of a launcher's projectile, or a character's joints, on the current frame: (points, 3)."""
    if item.arcstride_throw.is_launcher:
        return np.array([item.arcstride_throw.projectile.matrix_world.translation])
    heads = np.empty(3 * len(item.pose.bones), np.float32)
    item.pose.bones.foreach_get("head", heads)
    return transformed(heads.reshape(-1, 3), np.array(item.matrix_world, float))
