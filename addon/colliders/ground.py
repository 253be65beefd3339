"""Serves the scene to a walk, as ground to stand on."""

from dataclasses import dataclass
from math import inf
from typing import NamedTuple

import bpy
import numpy as np

from ...core.math.vectors import Array
from .. import playback, timeline
from . import collider_set, recording
from .meshes import Geometry
from .static import StaticColliders

_BESIDE = 2.0  # m from a path's box, within which a foot may come down
_LOOKS = 12  # at least, to tell whether something keeps still


class Extent(NamedTuple):
    """Roughly where, in metres, and on which frames a walk takes place."""

    box: Array
    first: float
    last: float


@dataclass(frozen=True, eq=False)
class SceneGround:
    """A `Ground` whose unit of length is `metres`, and whose heights are raised by `lift`."""

    still: StaticColliders
    metres: float
    lift: float

    def height_under(self, x: float, y: float, z: float) -> float | None:
        metres = self.metres
        height = self.still.height_under(x * metres, y * metres, (z - self.lift) * metres)
        return None if height is None else height / metres + self.lift

    def extent(self, points: Array) -> tuple[float, float]:
        lows, highs, places = self.still.lows, self.still.highs, np.ascontiguousarray(points[:, :2].T) * self.metres
        near = (lows[:2] <= places.max(axis=1, keepdims=True)) & (highs[:2] >= places.min(axis=1, keepdims=True))
        near = near.all(axis=0)
        low, high = lows[2, near].min(initial=inf), highs[2, near].max(initial=-inf)
        return low / self.metres + self.lift, high / self.metres + self.lift


def of_scene(
    context: bpy.types.Context,
    scene: collider_set.ColliderSet,
    only: bpy.types.Collection | None,
    people: set[int],
    walk: Extent,
) -> StaticColliders | None:
    """Return what a character may stand on: a collection, or else everything solid that keeps still meanwhile."""
    owners = scene.owners[:, 0]
    usable = ~np.isin(owners, list(people | scene.never)) & scene.of_kind("SOLID", "SOFT")
    if only:
        usable &= np.isin(owners, [item.session_uid for item in only.all_objects])
    else:
        usable &= ~np.isin(owners, list(scene.offstage))
    changing, (lows, highs) = np.isin(owners, list(scene.changing)), np.moveaxis(scene.boxes[..., :2], 1, 0)
    under = ((lows < walk.box[1, :2] + _BESIDE) & (highs > walk.box[0, :2] - _BESIDE)).all(axis=1) | bool(only)
    doubtful = frozenset(owners[usable & changing & under].tolist())
    still = StaticColliders.of(
        scene, usable & ~changing, _resting(context, scene, doubtful, walk, bool(only)) if doubtful else {}
    )
    return still if still.pieces else None


def _resting(
    context: bpy.types.Context, scene: collider_set.ColliderSet, owners: frozenset[int], walk: Extent, is_chosen: bool
) -> dict[recording.Track, tuple[Array, Geometry]]:
    """Return what keeps still during a walk, as it is then; what is chosen counts as it is at the start, regardless.

    A key on a material or a Collision modifier has Blender evaluate an object that never moves.
    """
    seen = recording.current(context, scene, owners)
    wanted = np.r_[float(walk.first), [] if is_chosen else playback.looks(walk.first, walk.last, _LOOKS)]
    # While a path is dragged, the frames that were seen before will do.
    if timeline.may_travel() or walk.first not in seen.frames:
        recording.extend(context, scene, seen, wanted)
    frames, found = sorted(seen.frames.intersection(wanted.tolist())), {}
    for track in list(seen.tracks.values()):
        first, *others = (track.sightings.get(frame) for frame in frames)
        if not first or collider_set.settings_of(track).kind not in ("SOLID", "SOFT"):
            continue
        if (is_chosen or first.rendered or collider_set.is_set_to_collide(track.owner)) and all(
            other and other.shape.checksum == first.shape.checksum and np.array_equal(other.matrix, first.matrix)
            for other in others
        ):
            found[track] = first.matrix, recording.geometry_on(context, scene, seen, track, frames[0])
    return found
