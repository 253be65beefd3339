"""Performs a plan: splice the rows, warp them onto the route, and plant the feet."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import gaussian_filter1d

from .. import quaternions as quat
from ..quaternions import Array
from ..sampling import cubic_resampling, interpolated
from .database import Database
from .footsteps import SOFTENING, Root, footsteps, passing_clear
from .ground import Ground
from .legs import knee_hinge, stand_on
from .route import Route
from .signals import accumulate, blur, turned
from .skeleton import Motion
from .splice import splice
from .warp import warp

_HOLD = 0.2  # s


@dataclass(frozen=True, eq=False)
class Walk:
    """At adult size, with a row for each of the scene's frames. Heights are those of a planted ball of the foot."""

    motion: Motion
    places: Array  # of the root, on the ground
    headings: Array
    planted: Array  # (frames, 2)
    prints: list[Array]  # for each foot
    unwarped: Array  # where the clips alone would have taken the hips, for each of the route's frames


def perform(
    database: Database, route: Route, rows: Array, blend: float, fps: float, ground: Ground | None, warps: bool = True
) -> Walk:
    body, line, spliced = database.body, route.line, splice(database, rows, blend)
    motion, steps = spliced.motion, spliced.steps
    sway, facing = motion.world(body.hips)
    start = np.r_[line.place(route.along[0])[:2], route.headings[0]]
    strides = steps * np.c_[route.stride, route.stride, np.ones(len(rows))][1:]
    free = start + accumulate(turned(strides, start[2] + accumulate(steps[:-1, 2])))
    places, heading, along = warp(route, steps, sway)
    if not warps:
        places, heading = np.c_[free[:, :2], places[:, 2]], free[:, 2]
    rise = turned(np.interp(along, line.along, line.slopes)[:, None] * [1, 0], line.heading(along))
    root = Root(steps, route.stride, places, heading, rise)
    hinges = [knee_hinge(motion, leg, np.array([0.0, 1.0, 0.0])) for leg in body.legs]
    feet = [
        footsteps(
            leg.track(motion),
            motion.world(leg.ankle)[0],
            fixed,
            low,
            root,
            database.ankle_height,
            ground,
        )
        for leg, fixed, low in zip(body.legs, spliced.contacts.T, spliced.low.T, strict=True)
    ]
    left, right = (motion.world(leg.ankle)[0][:, 1] for leg in body.legs)
    tracks = passing_clear(feet, left - right, heading, spliced.low)
    # The body rides on its feet rather than on the ground below it, which on stairs is a saw.
    places = np.c_[places[:, :2], blur((feet[0].level + feet[1].level) / 2, 0.13)]
    motion = motion.posed(body.hips, places + turned(sway, heading), quat.multiply(quat.about(2, heading), facing))

    # A loop's legs are solved a little beyond its ends, so that they meet.
    count, spare = round(route.duration * fps) + 1, round(0.6 * fps) if route.lap else 0
    times = np.arange(-spare, count + spare) / fps
    if route.along[-1] - route.along[-2] < 1e-3:
        # After a stop, the last of the sway eases into the hold that follows the last key.
        times -= np.maximum(times - times[-1] + _HOLD, 0) ** 2 / (2 * _HOLD)

    smoothly = cubic_resampling(times, route.times).dot
    motion = replace(motion.filtered(smoothly), rate=fps)
    # This interpolation never overshoots, so a planted foot stays exactly still.
    tracks = [PchipInterpolator(route.times, track)(times) for track in tracks]
    soles = []
    for leg, turn in zip(body.legs, (smoothly(foot.turn) for foot in feet), strict=True):
        lying = quat.multiply(quat.from_rotation_vector(turn * [1, 1, 0]), quat.about(2, turn[:, 2]))
        # The longer the foot, the farther each flick of it throws the ankle.
        softening = SOFTENING * np.clip(quat.length(leg.ball(motion.skeleton)) / 0.16, 1, 2.2)
        sole = gaussian_filter1d(motion.world(leg.ankle)[1], softening * fps, axis=0, mode="nearest")
        soles.append(quat.multiply(lying, quat.unit(sole)))
    bearing = np.clip(smoothly(2.5 * blur(spliced.contacts, 0.05)), 0, 1)
    # The lower foot on a stair or a hill goes on tiptoe, to spare the hips from sinking.
    tiptoe = smoothly(np.stack([np.clip(0.6 * (places[:, 2] - foot.level), 0, 0.045) for foot in feet], axis=1))
    motion = stand_on(motion, body.legs, tracks, soles, hinges, bearing, tiptoe)

    kept = spare + np.arange(count)
    planted = interpolated(times[kept], route.times, spliced.contacts) > 0.99
    return Walk(
        motion.pick(np.r_[kept[:-1], kept[0]] if route.lap else kept),
        smoothly(places)[kept],
        smoothly(heading)[kept],
        planted,
        [foot.prints for foot in feet],
        free[:, :2] + turned(sway[:, :2], free[:, 2]),
    )
