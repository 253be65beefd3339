"""Adds waypoints, and keeps each where it was put when its path is edited."""

import json
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...core import quaternions as quat
from ...core.errors import Refusal
from ...core.quaternions import Array
from ...core.sampling import interpolated
from ...core.walk.line import lengths_along
from . import paths

_STAYS, _FOLLOWS = 0.05, 1.0  # of the character's size: how near its spot the path must pass, in two tries


class Anchor(NamedTuple):
    """Where a waypoint lay when it was last added or baked."""

    path: str
    spline: int
    place: float  # the share of the path's length
    count: int  # of the path's points
    index: float  # among those
    spot: list[float]

    def store(self, waypoint: Any) -> None:
        waypoint.place, waypoint.anchor = self.place, json.dumps(self._asdict())


def add_at_cursor(context: bpy.types.Context, rig: bpy.types.Object) -> None:
    character = rig.arcstride_character
    if not character.path or character.path.type != "CURVE":
        raise Refusal("waypoints need a curve for a path")
    points = paths.walked(rig, paths.read_splines(context, character.path), rig.dimensions.length / 2)[0][:, :3]
    shares, distances = _nearest(points, np.array(context.scene.cursor.location))
    anchor = _anchor(character, points, shares[distances.argmin()])
    anchor.store(waypoint := character.waypoints.add())
    waypoint.name, waypoint.frame = f"Waypoint {len(character.waypoints)}", context.scene.frame_current
    character.active_waypoints = len(character.waypoints) - 1


def anchors(character: Any, points: Array, size: float) -> list[Anchor]:
    """Return where each waypoint lies on the path as it now is."""
    return [_anchor(character, points, _place(character, each, points, size)) for each in character.waypoints]


def _place(character: Any, waypoint: Any, points: Array, size: float) -> float:
    """It keeps its spot if the path still passes there. Otherwise it goes with the stretch that it was on."""
    old = Anchor(**json.loads(waypoint.anchor)) if waypoint.anchor else None
    if not old or old[:3] != (character.path.name, character.spline, waypoint.place) or old.place in (0, 1):
        return waypoint.place
    shares, distances = _nearest(points, np.array(old.spot))
    # Where a path crosses itself, the pass is meant that comes at about the same share.
    best = (distances + _STAYS * size * np.abs(shares - old.place)).argmin()
    if distances[best] > _STAYS * size and len(points) == old.count:
        return float(np.interp(old.index, np.arange(len(points)), shares_along(points)))
    moved = abs(shares[best] - old.place) > 1e-6
    return float(shares[best]) if moved and distances[best] < _FOLLOWS * size else old.place


def _anchor(character: Any, points: Array, place: float) -> Anchor:
    place, shares = float(np.float32(place)), shares_along(points)  # as Blender will store it
    index, spot = np.interp(place, shares, np.arange(len(points))), interpolated(place, shares, points)
    return Anchor(character.path.name, character.spline, place, len(points), float(index), spot.tolist())


def shares_along(points: Array) -> Array:
    lengths = lengths_along(points)
    return lengths / max(lengths[-1], 1e-9)


def _nearest(points: Array, spot: Array) -> tuple[Array, Array]:
    """Return where each segment comes nearest to a spot, as a share of the whole, and how near."""
    shares, (parts, distances) = shares_along(points), quat.nearest_on(points[:-1] - spot, np.diff(points, axis=0))
    return shares[:-1] + parts * np.diff(shares), distances
