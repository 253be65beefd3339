"""A walk from start to finish: route, plan, splice, warp, and plant the feet."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline, PchipInterpolator

from .. import quaternions as quat
from ..quaternions import Array
from .database import Database
from .footsteps import footsteps
from .legs import knee_hinge, stand_on
from .planner import plan
from .route import Route, schedule, trace
from .signals import blur, turned
from .skeleton import Motion
from .splice import Splice, splice
from .warp import warp


@dataclass(frozen=True, eq=False)
class Walk:
    motion: Motion
    rows: Array
    gait: float


def walk(database: Database, path: Array, speed: float, fps: float, ball_height: float) -> Walk:
    """Return a walk along the path's points. Lengths are in the unit of the database's clips."""
    scale = database.scale
    route = schedule(trace(path / scale), speed / scale, database.gaits)
    rows = plan(database, route)
    motion = _perform(database, route, splice(database, rows), fps)
    return Walk(motion.transformed(scale=scale, shift=np.array([0, 0, ball_height])), rows, route.gait * scale)


def _perform(database: Database, route: Route, spliced: Splice, fps: float) -> Motion:
    body, motion = database.body, spliced.motion
    sway, facing = motion.world(body.hips)
    places, heading = warp(route, spliced.steps, sway)
    balls = [leg.ball(motion.skeleton) for leg in body.legs]
    hinges = [knee_hinge(motion, leg, np.array([0.0, 1.0, 0.0])) for leg in body.legs]
    feet = [
        footsteps(
            motion.point(leg.ankle, ball),
            motion.world(leg.ankle)[0],
            planted,
            spliced.steps,
            route.stride,
            places,
            heading,
            database.ankle_height,
        )
        for leg, ball, planted in zip(body.legs, balls, spliced.contacts.T, strict=True)
    ]
    motion = motion.posed(body.hips, places + turned(sway, heading), quat.multiply(quat.about(2, heading), facing))

    times = np.arange(int(route.times[-1] * fps) + 1) / fps

    def smoothly(track: Array) -> Array:
        return track if len(track) == 1 else CubicSpline(route.times, track)(times)

    rotations = [quat.unit(smoothly(quat.continuous(track))) for track in motion.rotations]
    motion = Motion(motion.skeleton, fps, len(times), [smoothly(track) for track in motion.offsets], rotations)
    # This interpolation never overshoots, so a planted foot stays exactly still.
    tracks = [PchipInterpolator(route.times, track)(times) for track, _ in feet]
    soles = [
        quat.multiply(quat.about(2, smoothly(turn)), motion.world(leg.ankle)[1])
        for leg, (_, turn) in zip(body.legs, feet, strict=True)
    ]
    bearing = np.clip(smoothly(2.5 * blur(spliced.contacts, 0.05)), 0, 1)
    return stand_on(motion, body.legs, tracks, soles, hinges, bearing)
