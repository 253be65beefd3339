"""Turns a projectile's story into keys on its own channels."""

import bpy
import numpy as np

from ...core.math import quaternions as quat
from ...core.math import vectors as vec
from ...core.math.key_fitting import closest_keys, fit_keys, spaced
from ...core.math.vectors import Array
from .. import key_tables, playback, spaces
from ..colliders.meshes import moved
from . import requests
from .key_layers import Tables
from .stories import Story, whole_frames

_PLACE_TOLERANCE = 3e-4  # m, between the keys of a full bake
_TURN_TOLERANCE = 0.004  # rad
_PLAYED_TOLERANCE = 1e-3  # m, of what Blender then plays


def fitted(
    context: bpy.types.Context,
    launcher: bpy.types.Object,
    prediction: requests.Prediction,
    sources: spaces.Sources,
    story: Story,
) -> tuple[Tables, playback.Check]:
    """Return the keys, and how to tell that they play."""
    settings, request, corners = launcher.arcstride_throw, prediction.request, story.corners
    prop, release, (first, last) = settings.projectile, request.clock.start, (corners.min(), corners.max())
    corners = corners.astype(np.float32).astype(float)  # as Blender will have them
    every_frame = spaced(corners, whole_frames(first, last))
    space = spaces.Space(context, sources, np.arange(np.floor(first), np.ceil(last) + 1))
    space.require_room(first, prediction.frames[1])
    mirroring, near = space.mirroring(request.sized_on), request.rotation_channels.get(space.rotation_path)
    near = space.present_rotation(release) if near is None else near
    # The point of the object that follows the line, in its own coordinates.
    (sized_axes,) = space.axes(np.array([request.sized_on]))
    centre = np.linalg.pinv(sized_axes) @ quat.rotate(space.attitude(request.sized_on), request.centre) / request.unit

    def turns(frames: Array, attitudes: Array) -> Array:
        return space.turns_for(frames, quat.multiply(attitudes, mirroring))

    def locations(frames: Array) -> Array:
        places, attitudes = story.poses(frames)
        return space.location_values(frames, places / request.unit, turns(frames, attitudes), centre)

    def rotations(frames: Array) -> Array:
        return space.rotation_values(frames, turns(frames, story.poses(frames)[1]), near)

    # Often enough that no turn can hide between two looks.
    fastest = max(np.hypot.reduce(state.spin) for state in prediction.flight.states) / request.clock.frames_per_second
    checks = np.union1d(every_frame, np.arange(first, last, 1 / np.clip(np.ceil(fastest / 0.8), 2, 64)))
    allowed = settings.tolerance * request.unit if settings.sparse else _PLACE_TOLERANCE
    place, turn = _tolerances(space, request, allowed)
    start = spaced(corners, np.zeros(0)) if settings.sparse else every_frame
    fits = {
        space.location_path: fit_keys(locations, start, place, checks),
        space.rotation_path: fit_keys(rotations, start, turn, checks),
    }
    tables = {
        (path, axis): key_tables.bezier_table(
            fit.frames, *(part[:, axis] for part in (fit.values, fit.arriving, fit.leaving))
        )
        for path, fit in fits.items()
        for axis in range(fit.values.shape[1])
    }
    if story.appears:
        for axis, size in enumerate(prop.delta_scale):
            tables["delta_scale", axis] = key_tables.polyline(
                np.array([[first - 2 * closest_keys(first), 0], [first, size]])
            )

    # The centre, and a point beside it on each axis, at a distance where the turn's tolerance counts as much.
    arms = np.eye(4, 3) * 0.1 * allowed / request.unit / turn / (np.linalg.norm(sized_axes, axis=0).max() or 1)

    def wanted(frames: Array) -> Array:
        places, attitudes = story.poses(frames)
        axes = space.axes(frames, turns(frames, attitudes))
        points = places[:, None] / request.unit + arms @ np.swapaxes(axes, 1, 2)
        return np.where(np.linalg.det(axes)[:, None, None], points, np.nan)  # or it is scaled to nothing

    def played() -> Array:
        return moved(centre + arms, np.array(prop.matrix_world, float))

    tolerance = max(1.3 * allowed, _PLAYED_TOLERANCE) / request.unit
    return tables, playback.Check(prop, first, last, wanted, played, tolerance, flight=prediction.frames)


def _tolerances(space: spaces.Space, request: requests.ThrowRequest, metres: float) -> tuple[float, float]:
    """Share an error in the world between the location's and the rotation's channels."""
    place = 0.7 * metres / request.unit / space.largest_scale
    turn = max(_TURN_TOLERANCE, min(0.5 * metres / max(request.form.size, 1e-6), 0.05))
    turn = min(turn, 0.25 * metres / max(float(vec.length(request.centre)), 1e-9))
    return place, turn / 2 if space.sources.mode == "QUATERNION" else turn
