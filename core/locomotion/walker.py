"""Performs a plan: splice the rows, warp them onto the route, and plant the feet."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import gaussian_filter1d

from ..matching.database import Database
from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.filters import accumulate, blur, smoothstep
from ..math.resampling import cubic_resampling, interpolated
from ..math.vectors import Array, rotate_z, to_complex
from ..rig.body import Leg
from ..rig.ik import knee_hinge, stand_on
from ..rig.skeleton import Motion
from .blend import splice
from .footsteps import SOFTENING, Root, always_supported, contact_of, footsteps, passing_clear
from .ground import Ground
from .toes import with_toes_laid
from .trajectory import Trajectory
from .warp import warp

_HOLD = 0.2  # s
_TRAILING = 0.15  # m behind the root


@dataclass(frozen=True, eq=False)
class Walk:
    """At adult size, with a row for each of the scene's frames. Heights are those of a planted ball of the foot."""

    motion: Motion
    places: Array  # of the root, on the ground
    headings: Array
    planted: Array  # (frames, 2)
    levels: Array  # of the ground that each foot is on or between
    prints: list[Array]  # for each foot
    unwarped: Array  # where the clips alone would have taken the hips, for each of the route's frames


def perform(
    database: Database,
    trajectory: Trajectory,
    rows: Array,
    blend: float,
    fps: float,
    ground: Ground | None,
    warps: bool = True,
) -> Walk:
    body, spliced = database.body, splice(database, rows, blend)
    motion = spliced.motion
    sway, facing = motion.world(body.hips)
    free = _own_travel(trajectory, spliced.steps)
    root = _root(trajectory, spliced.steps, sway, None if warps else free)
    hinges = [knee_hinge(motion, leg, np.array([0.0, 1.0, 0.0])) for leg in body.legs]
    ankles = [motion.world(leg.ankle)[0] for leg in body.legs]
    contacts = [
        contact_of(leg.track(motion), ankle, fixed, low, root, database.ankle_height)
        for leg, ankle, fixed, low in zip(body.legs, ankles, spliced.contacts.T, spliced.low.T, strict=True)
    ]
    contacts = always_supported(contacts, ~trajectory.running)
    fixed = spliced.contacts | np.stack([contact.fixed for contact in contacts], axis=1)
    low = np.stack([contact.planted for contact in contacts], axis=1)
    feet = [footsteps(contact, root, database.ankle_height, ground) for contact in contacts]
    tracks = passing_clear(feet, (ankles[0] - ankles[1])[:, 1], root.heading, low)
    # The body rides on its feet rather than on the ground below it, which on stairs is a saw.
    places, heading = np.c_[root.places[:, :2], blur((feet[0].level + feet[1].level) / 2, 0.13)], root.heading
    motion = motion.posed(body.hips, places + rotate_z(sway, heading), quat.multiply(quat.about(2, heading), facing))

    times, kept = _scene_times(trajectory, fps)
    smoothly = cubic_resampling(times, trajectory.times).dot
    motion = replace(motion.filtered(smoothly), rate=fps)
    # This interpolation never overshoots, so a planted foot stays exactly still.
    tracks = [PchipInterpolator(trajectory.times, track.round(12))(times) for track in tracks]
    soles = [_sole(motion, leg, smoothly(foot.turn)) for leg, foot in zip(body.legs, feet, strict=True)]
    bearing = np.clip(smoothly(2.5 * blur(fixed, 0.05)), 0, 1)
    # The lower foot on a stair or a hill goes on tiptoe, to spare the hips from sinking.
    tiptoe = smoothly(np.stack([np.clip(0.6 * (places[:, 2] - foot.level), 0, 0.045) for foot in feet], axis=1))
    way = to_complex(blur(np.r_[spliced.steps, spliced.steps[-1:]], 0.2)) * np.exp(1j * heading)
    behind = [-(to_complex(foot.track - places) * np.exp(-1j * np.angle(way))).real for foot in feet]
    trailing = smoothly(smoothstep(np.stack(behind, axis=1) / _TRAILING))
    motion = stand_on(motion, body.legs, tracks, soles, hinges, bearing, tiptoe, trailing)
    levels = smoothly(np.stack([foot.level for foot in feet], axis=1))
    down = interpolated(times, trajectory.times, low) > 0.5
    for leg, foot, track, level, planted in zip(body.legs, feet, tracks, levels.T, down.T, strict=True):
        tilt = quat.from_rotation_vector(smoothly(foot.turn) * [1, 1, 0])
        motion = with_toes_laid(motion, leg, track[:, 2] - level, planted, tilt, smoothly(root.running))
    return Walk(
        motion.pick(np.r_[kept[:-1], kept[0]]) if trajectory.lap else motion,
        smoothly(places)[kept],
        smoothly(heading)[kept],
        interpolated(times[kept], trajectory.times, fixed) > 0.99,
        levels[kept],
        [foot.prints for foot in feet],
        free[:, :2] + rotate_z(sway[:, :2], free[:, 2]),
    )


def _own_travel(trajectory: Trajectory, steps: Array) -> Array:
    """Return the root's x, y and heading as the clips alone would have them."""
    start = np.r_[trajectory.path.place(trajectory.distance[0])[:2], trajectory.headings[0]]
    strides = steps * np.c_[trajectory.stride_scale, trajectory.stride_scale, np.ones(len(trajectory.stride_scale))][1:]
    return start + accumulate(rotate_z(strides, start[2] + accumulate(steps[:-1, 2])))


def _root(trajectory: Trajectory, steps: Array, sway: Array, unwarped: Array | None) -> Root:
    line, (places, heading, along) = trajectory.path, warp(trajectory, steps, sway)
    if unwarped is not None:
        places, heading = np.c_[unwarped[:, :2], places[:, 2]], unwarped[:, 2]
    rise = rotate_z(np.interp(along, line.along, line.slopes)[:, None] * [1, 0], line.heading(along))
    return Root(steps, trajectory.stride_scale, places, heading, rise, blur(trajectory.running, 0.2))


def _scene_times(trajectory: Trajectory, fps: float) -> tuple[Array, Array]:
    """Return the times on which to solve the legs, and which to keep: a loop's go beyond its ends, to meet there."""
    count, spare = round(trajectory.duration * fps) + 1, round(0.6 * fps) if trajectory.lap else 0
    times = np.arange(-spare, count + spare) / fps
    if trajectory.distance[-1] - trajectory.distance[-2] < 1e-3:
        # After a stop, the last of the sway eases into the hold that follows the last key.
        times -= np.maximum(times - times[-1] + _HOLD, 0) ** 2 / (2 * _HOLD)
    return times, spare + np.arange(count)


def _sole(motion: Motion, leg: Leg, turn: Array) -> Array:
    """Return a foot's rotation, softened and laid on the ground."""
    lying = quat.multiply(quat.from_rotation_vector(turn * [1, 1, 0]), quat.about(2, turn[:, 2]))
    # The longer the foot, the farther each flick of it throws the ankle.
    softening = SOFTENING * np.clip(vec.length(leg.ball(motion.skeleton)) / 0.16, 1, 2.2)
    own = gaussian_filter1d(motion.world(leg.ankle)[1], softening * motion.rate, axis=0, mode="nearest")
    return quat.multiply(lying, vec.unit(own))
