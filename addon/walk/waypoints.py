"""Adds waypoints, and finds where on a path they lie."""

import bpy
import numpy as np

from ...core import quaternions as quat
from ...core.errors import Refusal
from ...core.walk.line import lengths_along, resampled
from . import paths


def add_at_cursor(context: bpy.types.Context, rig: bpy.types.Object) -> None:
    character = rig.arcstride_character
    if not character.path or character.path.type != "CURVE":
        raise Refusal("waypoints need a curve for a path")
    points = paths.joined_strokes(paths.read_splines(context, character.path), gap=rig.dimensions.length / 2)[0][:, :3]
    even = resampled(points, lengths_along(points), 2000)
    nearest = int(quat.length(even - np.array(context.scene.cursor.location)).argmin())
    waypoint = character.waypoints.add()
    waypoint.place = nearest / (len(even) - 1)
    waypoint.name, waypoint.frame = f"Waypoint {len(character.waypoints)}", context.scene.frame_current
    character.active_waypoints = len(character.waypoints) - 1
