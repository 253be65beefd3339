"""Where each changing collider passes, frame by frame. It is looked at closely only where a flight comes near."""

from dataclasses import dataclass
from functools import cached_property

import bpy
import numpy as np

from ...core.math import vectors as vec
from ...core.math.triples import Vector
from ...core.math.vectors import Array
from . import collider_set, recording
from .meshes import box_around, corners, moved
from .movers import Mover

BLOCK = 24  # frames; blocks begin on its multiples, so a flight does not depend on what was sampled before it
# A swing is sampled between frames until straight steps stray from it by no more than this.
_CHORD = 0.002  # m
_MOST_SUBFRAMES = 8
_NEIGHBOURHOOD = 10.0  # m; what passes this near a flight is looked at in the same pass


class Passage:
    """One piece over one block. Its arrays have a row for each interval between two frames."""

    def __init__(self, track: recording.Track, block: int) -> None:
        self.track, self.frames = track, BLOCK * block + np.arange(BLOCK + 1.0)
        # One frame more on either side shows how the way curves at the ends.
        seen = [track.sightings.get(frame) for frame in (BLOCK * block + np.arange(-1, BLOCK + 2.0)).tolist()]
        present = np.array([sighting is not None for sighting in seen])
        shown = [sighting or next(filter(None, seen)) for sighting in seen]
        matrices = np.array([sighting.matrix for sighting in shown])
        landmarks = moved(np.array([sighting.shape.landmarks for sighting in shown]), matrices)
        bows = vec.length(np.diff(landmarks, 2, axis=0)).max(axis=1) / 8 * (present[:-2] & present[2:])
        bows, there = np.maximum(bows[:-1], bows[1:]), present[1:-2] & present[2:-1]
        checksums = np.array([sighting.shape.checksum for sighting in shown[1:-1]])
        self.stirs = np.diff(matrices[1:-1], axis=0).any(axis=(1, 2)) | (np.diff(checksums) != 0)
        self.stirs |= ~(there & present[:-3])
        bows *= self.stirs
        ends = box_around(moved(corners(np.array([sighting.shape.bounds for sighting in shown[1:-1]])), matrices[1:-1]))
        lows, highs = np.minimum(ends[:-1, 0], ends[1:, 0]), np.maximum(ends[:-1, 1], ends[1:, 1])
        self.boxes = np.stack([lows - 2 * bows[:, None], highs + 2 * bows[:, None]], axis=1)
        self.boxes[~there] = np.inf
        self.rendered = np.array([sighting.rendered for sighting in shown[1:-2]])
        self._steps = np.clip(np.sqrt(bows / _CHORD) * (there & (not track.is_zone)), 1, _MOST_SUBFRAMES)
        self.mover: Mover | None = None

    @cached_property
    def fine_frames(self) -> Array:
        """Frames are halved, so that neighbours share their subframes, and single precision holds them."""
        counts = (2 ** np.ceil(np.log2(self._steps))).astype(int)
        parts = [frame + np.arange(count) / count for frame, count in zip(self.frames, counts, strict=False)]
        return np.concatenate([*parts, self.frames[-1:]])

    def passes_near(self, point: Vector) -> bool:
        return bool((np.maximum(self.boxes[:, 0] - point, point - self.boxes[:, 1]).max(axis=1) < _NEIGHBOURHOOD).any())


@dataclass(frozen=True, eq=False)
class Traffic:
    """The scene's changing colliders."""

    scene: collider_set.ColliderSet
    recording: recording.Recording

    @staticmethod
    def of(context: bpy.types.Context, scene: collider_set.ColliderSet) -> "Traffic":
        return Traffic(scene, recording.current(context, scene, frozenset(scene.changing)))

    def cover(self, context: bpy.types.Context, blocks: set[int]) -> None:
        """Sample the blocks that are new, in one pass."""
        if not (new := blocks - self.recording.blocks.keys()):
            return
        frames = BLOCK * np.array(list(new))[:, None] + np.arange(-1, BLOCK + 2.0)
        recording.extend(context, self.scene, self.recording, frames.ravel())
        for block, own in zip(new, frames[:, 1:-1].tolist(), strict=True):
            tracks = self.recording.tracks.values()
            self.recording.blocks[block] = [
                Passage(track, block) for track in tracks if not track.sightings.keys().isdisjoint(own)
            ]

    def mover(self, passage: Passage, point: Vector) -> Mover:
        if passage.mover is None:
            others = self.recording.blocks[int(passage.frames[0]) // BLOCK]
            near = [other for other in others if other is passage or (not other.mover and other.passes_near(point))]
            recording.detail(bpy.context, self.scene, self.recording, {each.track: each.fine_frames for each in near})
            for each in near:
                each.mover = Mover(each.track, each.fine_frames, self.recording.geometry.get((each.track.identity, 0)))
        assert passage.mover
        return passage.mover


def blocks_of(first: float, last: float) -> range:
    return range(int(first // BLOCK), int(last // BLOCK) + 1)
