"""Warps the clips' root motion onto the trajectory: a little with every step, and not at all while standing.

Each correction looks only a few metres either way, so matching one stretch again leaves the rest alone.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..math import vectors as vec
from ..math.filters import accumulate, blur, derivative
from ..math.resampling import blurred_through_ends, interpolated
from ..math.runs import runs
from ..math.vectors import Array, rotate_z
from ..rig.body import BodyPlan, centre
from ..rig.sole import Sole
from .blend import BlendedPlan
from .stairs import Footfalls, fit_to_treads
from .trajectory import Trajectory

# The distances moved over which each kind of error is worked off, as standard deviations of a blur.
_TIMING_REACH, _HEADING_REACH, _POSITION_REACH = 0.8, 0.4, 0.3  # m
_BLUR_CUTOFF = 3  # standard deviations
_GRID = 0.02  # m between the samples that are blurred
_TURN_AS_DISTANCE = 0.15  # m per radian; stepping round hides a correction as well as walking does
_STANDING_AS_DISTANCE = 1e-4  # m per frame, so that the distance moved always grows
_SWAY_BLUR = 0.3  # s; enough to average a step out of the path's heading and the hips' sway
_GAIT_BLUR = 0.2  # s over which a walk's footwork changes into a run's
_TREAD_BLUR = 0.12  # s over which fitting the steps to the treads changes the pace
_DIRECTION_BLUR = 0.2  # s over which the direction of movement is taken


@dataclass(frozen=True, eq=False)
class RootTrack:
    """The root on each frame of the trajectory."""

    positions: Array  # on the path
    headings: Array
    distance: Array  # along the path
    steps: Array  # the clips' own root motion to each next frame
    smooth_steps: Array  # their x and y, blurred, with a row for each frame: the direction of movement
    stride_scale: Array
    tread_places: Array  # (frames, feet): the distance at which a ball belongs, in the middle of a contact on stairs
    climb: Array  # 1 up stairs, -1 down and 0 elsewhere
    treads: Array  # their length there
    gradient: Array  # of the ground along the path, as (x, y)
    running: Array  # from 0 to 1
    unwarped_hips: Array  # x and y, had the clips alone moved them


def warp_root(trajectory: Trajectory, blended: BlendedPlan, body: BodyPlan, sole: Sole) -> RootTrack:
    """`sole` is that of any foot, by which the steps are fitted to stairs."""
    path, steps, sway = trajectory.path, blended.root_motion, centre(blended.motion, body)
    positions, headings, distance, tread_places = _warped(trajectory, blended, body, sole)
    unwarped = _unwarped(trajectory, steps)
    if not trajectory.request.matching.warps:
        positions, headings = np.c_[unwarped[:, :2], positions[:, 2]], unwarped[:, 2]
    slopes = np.interp(distance, path.distance, path.slopes)
    return RootTrack(
        positions=positions,
        headings=headings,
        distance=distance,
        steps=steps,
        smooth_steps=blur(np.r_[steps, steps[-1:]][:, :2], _DIRECTION_BLUR),
        stride_scale=trajectory.stride_scale,
        tread_places=tread_places if trajectory.request.matching.warps else np.nan * tread_places,
        climb=np.interp(distance, path.distance, path.climb),
        treads=np.interp(distance, path.distance, path.treads),
        gradient=rotate_z(slopes[:, None] * [1, 0], path.heading(distance)),
        running=blur(trajectory.running, _GAIT_BLUR),
        unwarped_hips=unwarped[:, :2] + rotate_z(sway[:, :2], unwarped[:, 2]),
    )


def _unwarped(trajectory: Trajectory, steps: Array) -> Array:
    """Return the root's x, y and heading from the clips alone."""
    start, scale = np.r_[trajectory.positions[0], trajectory.headings[0]], trajectory.stride_scale
    scaled = steps * np.c_[scale, scale, np.ones(len(scale))][1:]
    return start + accumulate(rotate_z(scaled, start[2] + accumulate(steps[:-1, 2])))


def _warped(trajectory: Trajectory, blended: BlendedPlan, body: BodyPlan, sole: Sole) -> tuple[Array, ...]:
    """Return the root's positions, headings and distances along the path, and the `tread_places` of a `RootTrack`."""
    path, pins, steps, sway = trajectory.path, trajectory.pins, blended.root_motion, centre(blended.motion, body)
    moves = steps[:, :2] * trajectory.stride_scale[1:, None]
    moved = accumulate(vec.length(moves) + _TURN_AS_DISTANCE * np.abs(steps[:, 2]) + _STANDING_AS_DISTANCE)

    bearing = blur(path.heading(trajectory.distance), _SWAY_BLUR) - trajectory.headings
    distance = _corrected(rotate_z(moves, -bearing[:-1])[:, 0], trajectory.distance, moved, _TIMING_REACH, pins)
    tread_places = np.full(blended.on_ground.shape, np.nan)
    if path.staircases:
        footfalls = _footfalls(trajectory, blended, body, distance, bearing, moved)
        places = [stairs.ball_places(sole) for stairs in path.staircases]
        offsets, tread_places[footfalls.frames, footfalls.legs] = fit_to_treads(places, footfalls, moved, moved[pins])
        distance += blur(offsets, _TREAD_BLUR)

    wanted = trajectory.headings
    if trajectory.request.facing is None:  # being early or late on a bend changes the way to face
        wanted = wanted + blur(path.heading(distance) - path.heading(trajectory.distance), _SWAY_BLUR)
    # A turn on the spot begins and ends facing exactly as it was asked.
    turn_ends = (trajectory.turns - [0, 1]).ravel()
    heading_pins = np.unique(np.r_[0, len(moved) - 1, turn_ends]) if len(turn_ends) else None
    headings = _corrected(steps[:, 2], wanted, moved, _HEADING_REACH, heading_pins)

    # The hips sway about the path, even in a clip that holds them to one side. On a pin they are exactly on it.
    on_path, mean_sway = path.position(distance), blur(sway[:, :2], _SWAY_BLUR)
    targets = on_path[:, :2] - rotate_z(mean_sway, headings)
    pin_offsets = rotate_z(mean_sway[pins] - sway[pins, :2], headings[pins])
    positions = _corrected(rotate_z(moves, headings[:-1]), targets, moved, _POSITION_REACH, pins, pin_offsets)
    return np.c_[positions, on_path[:, 2]], headings, distance, tread_places


def _footfalls(
    trajectory: Trajectory, blended: BlendedPlan, body: BodyPlan, distance: Array, bearing: Array, moved: Array
) -> Footfalls:
    found = []
    for index, (leg, on_ground) in enumerate(zip(body.legs, blended.on_ground.T, strict=True)):
        ball, ankle = leg.ball_positions(blended.motion), blended.motion.world(leg.ankle)[0]
        along = distance + rotate_z(ball + (trajectory.stride_scale[:, None] - 1) * ankle, -bearing)[:, 0]
        found += [((start + stop) // 2, index, along[start:stop].mean()) for start, stop in runs(on_ground).tolist()]
    frames, legs, places = np.reshape(sorted(found), (-1, 3)).T
    at = frames.astype(int)
    pace = blur(vec.length(derivative(trajectory.roots[:, :2])) / trajectory.clip_speed, _GAIT_BLUR)
    return Footfalls(at, legs.astype(int), places, moved[at], trajectory.treads_per_step[at], pace[at].clip(0, 1) ** 2)


def _corrected(
    steps: Array, targets: Array, moved: Array, reach: float, pins: Array | None, pin_offsets: Array | float = 0.0
) -> Array:
    """Return the sum of the steps plus its error from the targets, blurred along the distance `moved`.

    On the pinned frames it meets the targets, plus their offsets, exactly.
    """
    free = accumulate(steps)
    errors = (targets - free).reshape(len(free), -1)
    grid = np.linspace(0, moved[-1], int(moved[-1] / _GRID) + 2)
    blurred = blurred_through_ends(interpolated(grid, moved, errors), reach / _GRID, _BLUR_CUTOFF)
    correction = interpolated(moved, grid, blurred)
    if pins is not None:
        # A bump on each pin, as wide as the blur but not reaching its neighbours, makes up what is left.
        residuals = errors[pins] + pin_offsets - correction[pins]
        widths = np.minimum(np.r_[np.inf, np.diff(moved[pins]), np.inf], _BLUR_CUTOFF * reach)
        for pin, residual, (before, after) in zip(pins, residuals, pairwise(widths), strict=True):
            away = moved - moved[pin]
            share = np.minimum(np.abs(away) / np.where(away < 0, before, after), 1)
            correction += np.cos(np.pi / 2 * share)[:, None] ** 2 * residual
    return free + correction.reshape(free.shape)
