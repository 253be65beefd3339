"""Corrects a solved foot, so that its skinned sole is on the ground and still there.

The footsteps are planned without the shin, which carries part of some shoes.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, minimum_filter1d

from ..math.filters import follow, smooth_envelope
from ..math.runs import runs
from ..math.vectors import Array
from ..rig.body import Leg
from ..rig.skeleton import Motion
from ..rig.sole import SHIN, Sole
from .footsteps import sole_heights
from .ground import Ground, heights

_UNSEEN = 0.005  # m by which a sole may be in the ground, or over it
_LANDING_GAP = 0.005  # m more that it may be over the ground on the first or last frame of a contact
_BLUR, _REACH = 0.025, 0.4  # s
_MOST_SLIP = 0.3  # m/s; a faster foot is leaving
_SEEN_SLIP = 0.03  # m/s
_SLIP_FADE, _HELD_STIFFNESS = 0.1, 1e5  # s in which a shift fades in a swing; against a swing's stiffness of one
_OVERHANG = 0.05  # m; a point with the ground this far below its foot's floor is over an edge


class Floor(NamedTuple):
    """The plane that one foot stands on, on each frame of a motion."""

    height: Array
    normal: Array
    is_down: Array
    ground: Ground | None
    lift: float  # by which the ground's heights are raised


def settling(motion: Motion, leg: Leg, sole: Sole, floor: Floor, tolerance: float) -> Array | None:
    """Return how to move the foot on each frame, or None if it is within `tolerance` of the ground throughout."""
    ball, offsets = leg.ball_positions(motion), sole.offsets(*sole.rotations(motion, leg))
    clearances = sole_heights(offsets, ball[:, 2] - floor.height, floor.normal)
    lowest, is_down, sigma = clearances.min(axis=1), floor.is_down, _BLUR * motion.rate
    hovering = (lowest - np.where(minimum_filter1d(is_down, 3), 0, _LANDING_GAP)) * is_down
    is_off = np.maximum(-lowest, hovering) > tolerance
    points = offsets + ball[:, :, None]
    overhangs = _overhangs(points, clearances, sole, floor)
    if not (is_off.any() or overhangs.any()):
        return None

    stays = is_down[1:] & is_down[:-1]
    slips = _slips(points, clearances + _OVERHANG * overhangs) * stays[:, None]
    is_off[1:] |= overhangs[1:].any(axis=1) & (np.hypot(*slips.T) > _SEEN_SLIP / motion.rate)
    if not is_off.any():
        return None
    # Only the steps that need it are touched, so that an edit to one stretch leaves the rest alone.
    is_near = maximum_filter1d(is_off, 2 * round(_REACH * motion.rate) + 1)
    depth, gap = (-lowest - _UNSEEN).clip(0) * is_near, (lowest - _UNSEEN).clip(0) * is_down * is_near
    most = _MOST_SLIP / motion.rate * is_near[1:, None]
    pull = np.full(len(ball), (_SLIP_FADE * motion.rate) ** -2)
    shift = follow(-slips.clip(-most, most), np.where(stays, _HELD_STIFFNESS, 1), np.zeros((len(ball), 2)), pull)
    lowering = np.minimum(gaussian_filter1d(gap, 2 * sigma, mode="nearest"), lowest.clip(0))
    return np.c_[shift, smooth_envelope(depth, sigma) - lowering]


def _overhangs(points: Array, clearances: Array, sole: Sole, floor: Floor) -> Array:
    """Return whether each of a planted sole's (frames, 3, points) is over an edge, where it bears no weight."""
    overhangs = np.zeros(clearances.shape, bool)
    if not sole.weights[:, SHIN].any():  # it keeps its shape, so all of it is as still as the part that bears
        return overhangs
    spans = runs(floor.is_down)
    middles = spans.sum(axis=1) // 2
    on_floor = points[middles].swapaxes(1, 2).copy()
    on_floor[..., 2] += floor.lift - clearances[middles]
    is_over_edge = heights(floor.ground, on_floor) < on_floor[..., 2] - _OVERHANG
    overhangs[floor.is_down] = is_over_edge.repeat(spans[:, 1] - spans[:, 0], axis=0)
    return overhangs


def _slips(points: Array, clearances: Array) -> Array:
    """Return the x and y, from each frame to the next, of the move of whichever touching point moves least."""
    moves, lowest = np.diff(points[:, :2], axis=0), clearances.min(axis=1)
    touching = clearances[1:] + clearances[:-1] < (lowest[1:] + lowest[:-1])[:, None] + 2 * _UNSEEN
    held = np.where(touching, np.hypot(moves[:, 0], moves[:, 1]), np.inf).argmin(axis=1)
    return moves[np.arange(len(held)), :, held]
