"""Adds waypoints."""

import bpy
import numpy as np

from ...core.errors import Refusal
from .. import scene
from . import paths
from .anchors import DrawnPath


def add_at_cursor(context: bpy.types.Context, rig: bpy.types.Object) -> None:
    character = rig.arcstride_character
    if not character.path or character.path.type != "CURVE":
        raise Refusal("waypoints need a curve for a path")
    points = paths.walked(rig, paths.read_splines(context, character.path), rig.dimensions.length / 2)[0][:, :3]
    drawn = DrawnPath.of(character, points)
    shares, distances = drawn.nearest(np.array(context.scene.cursor.location))
    drawn.anchor(shares[distances.argmin()]).store(waypoint := character.waypoints.add(), "place")
    waypoint.name, waypoint.frame = f"Waypoint {len(character.waypoints)}", scene.present_frame(context.scene)
    character.active_waypoints = len(character.waypoints) - 1
