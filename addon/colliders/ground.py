"""Serves the scene to a walk, as ground to stand on."""

from dataclasses import dataclass
from math import inf

import bpy
import numpy as np

from ...core.quaternions import Array
from . import survey
from .still import Still


@dataclass(frozen=True, eq=False)
class SceneGround:
    """A `Ground` whose unit of length is `metres`, and whose heights are raised by `lift`."""

    still: Still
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
    context: bpy.types.Context, scene: survey.Survey, only: bpy.types.Collection | None, size: float, lift: float
) -> SceneGround | None:
    """Return what a character may stand on: a collection, or else everything solid that keeps still.

    Characters, and whatever they wear or carry, are never ground.
    """
    people = scene.kin.family(item for item in context.scene.objects if item.type == "ARMATURE")
    owners = scene.owners[:, 0]
    chosen = (
        np.isin(owners, [item.session_uid for item in only.all_objects])
        if only
        else ~np.isin(owners, list(scene.animated))
    )
    indices = np.flatnonzero(chosen & ~np.isin(owners, list(people | scene.never)) & scene.of_kind("SOLID", "SOFT"))
    pieces = [scene.pieces[index] for index in indices.tolist()]
    still = Still(pieces, scene.matrices[indices], scene.boxes[indices], np.full(len(pieces), -inf))
    return SceneGround(still, size * scene.unit, lift) if pieces else None
