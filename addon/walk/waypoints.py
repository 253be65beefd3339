"""Adds a waypoint on the path, nearest to the 3D cursor."""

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
    rows, _ = paths.followed_line(rig, paths.read_splines(context, character.path), gap=rig.dimensions.length / 2)
    drawn = DrawnPath.of(character, rows[:, :3])
    shares, distances = drawn.nearest(np.array(context.scene.cursor.location))
    anchor = drawn.anchor(shares[distances.argmin()])
    waypoint = character.waypoints.add()
    anchor.store(waypoint, "place")
    waypoint.name = f"Waypoint {len(character.waypoints)}"
    waypoint.frame = scene.current_frame(context.scene)
    character.active_waypoints = len(character.waypoints) - 1
