"""Builds the `Ground` of a walk from the colliders that keep still during it."""

from dataclasses import dataclass
from math import inf
from typing import NamedTuple

import bpy
import numpy as np

from ...core.math.vectors import Array
from .. import playback, timeline
from . import recording
from .collider_set import SOLID_KINDS, ColliderSet, has_own_surface
from .samples import Sample
from .static import Resting, StaticColliders

_FOOT_REACH = 2.0  # m outside the path's box, within which a foot may come down
_MIN_STILLNESS_SAMPLES = 12  # frames of the walk that are compared to tell whether a collider keeps still


class Extent(NamedTuple):
    """Roughly where, in metres, and on which frames a walk takes place."""

    box: Array
    first: float
    last: float


@dataclass(frozen=True, eq=False)
class SceneGround:
    """A `Ground` in a walk's own unit of length."""

    static: StaticColliders
    metres: float  # in one of the walk's units
    lift: float  # added to every height, in the walk's units

    def height_under(self, x: float, y: float, z: float) -> float | None:
        metres = self.metres
        height = self.static.height_under(x * metres, y * metres, (z - self.lift) * metres)
        return None if height is None else height / metres + self.lift

    def extent(self, points: Array) -> tuple[float, float]:
        """Return the lowest and highest that the ground can be within the horizontal bounds of (n, 2+) points."""
        lows, highs = self.static.lows, self.static.highs
        xy = np.ascontiguousarray(points[:, :2].T) * self.metres
        overlaps = (lows[:2] <= xy.max(axis=1, keepdims=True)) & (highs[:2] >= xy.min(axis=1, keepdims=True))
        under = overlaps.all(axis=0)
        low = lows[2, under].min(initial=inf)
        high = highs[2, under].max(initial=-inf)
        return low / self.metres + self.lift, high / self.metres + self.lift


def of_scene(
    context: bpy.types.Context,
    colliders: ColliderSet,
    only: bpy.types.Collection | None,
    people: set[int],
    walk: Extent,
) -> StaticColliders | None:
    """Return what a character may stand on: the collection `only`, or else everything solid that keeps still.

    `people` has the uids of the characters and of what they carry, which are never ground.
    """
    owners = colliders.owner_uids
    usable = ~np.isin(owners, list(people | colliders.excluded)) & colliders.of_kind(*SOLID_KINDS)
    is_dynamic = np.isin(owners, list(colliders.dynamic))
    if only:
        usable &= np.isin(owners, [item.session_uid for item in only.all_objects])
        to_sample = usable & is_dynamic
    else:
        usable &= ~np.isin(owners, list(colliders.opt_in))
        to_sample = usable & is_dynamic & _within_reach(colliders.boxes, walk.box)
    uids = frozenset(owners[to_sample].tolist())
    resting = _resting(context, colliders, uids, walk, is_chosen=bool(only)) if uids else []
    static = StaticColliders.of(colliders, usable & ~is_dynamic, resting)
    return static if static.meshes else None


def _within_reach(boxes: Array, path_box: Array) -> Array:
    """Return a mask of the boxes that a foot may reach, seen from above."""
    lows, highs = boxes[:, 0, :2], boxes[:, 1, :2]
    return ((lows < path_box[1, :2] + _FOOT_REACH) & (highs > path_box[0, :2] - _FOOT_REACH)).all(axis=1)


def _resting(
    context: bpy.types.Context, colliders: ColliderSet, owners: frozenset[int], walk: Extent, is_chosen: bool
) -> list[Resting]:
    """Return the dynamic colliders that keep still during a walk. Chosen ones all count, as they are at its start.

    A key on a material, or a Collision modifier, makes Blender evaluate an object that never moves.
    """
    recorded = recording.current(context, colliders, owners)
    later_frames = [] if is_chosen else playback.sample_frames(walk.first, walk.last, _MIN_STILLNESS_SAMPLES)
    wanted = np.r_[float(walk.first), later_frames]
    # While a path is dragged, the frames that are already recorded are enough.
    if timeline.may_change_frame() or walk.first not in recorded.frames:
        recording.extend(context, colliders, recorded, wanted)
    frames = sorted(recorded.frames.intersection(wanted.tolist()))
    resting = []
    for track in list(recorded.tracks.values()):
        first, *later = (track.samples.get(frame) for frame in frames)
        if not first or track.settings.kind not in SOLID_KINDS:
            continue
        collides = is_chosen or first.rendered or has_own_surface(track.owner)
        if collides and all(sample and _is_unchanged(first, sample) for sample in later):
            geometry = recording.geometry_on(context, colliders, recorded, track, frames[0])
            resting.append(Resting(track, first.matrix, geometry))
    return resting


def _is_unchanged(first: Sample, later: Sample) -> bool:
    return later.shape.checksum == first.shape.checksum and np.array_equal(later.matrix, first.matrix)
