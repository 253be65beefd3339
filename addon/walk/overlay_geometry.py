"""The geometry of a walk's overlay, in scene units, and the picture of what its database covers."""

from colorsys import hsv_to_rgb
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...core.locomotion.review import coverage
from ...core.locomotion.walk import Walk
from ...core.matching.database import Database
from ...core.math.vectors import Array, rotate_z
from ..strokes import pairs

# The left half of a footprint's outline, from its tip to its heel, in metres from the ball.
_HALF_PRINT = np.array([(0.08, 0, 0), (0.05, 0.04, 0), (-0.02, 0.045, 0), (-0.16, 0.03, 0), (-0.19, 0, 0)])
_FOOTPRINT = np.r_[_HALF_PRINT, _HALF_PRINT[-2::-1] * [1, -1, 1]]
_TRANSITION_TICK = np.array([(0, -0.2, 0), (0, 0.2, 0)])  # m, across the path
_RED_COST = 12.0  # a frame's cost that is drawn fully red; none is green
_GREEN_HUE = 1 / 3
_HUE_STEP = 0.618  # from one clip to the next; the golden ratio keeps any few of them apart
_SATURATION = 0.8

# The coverage picture's colours.
_EMPTY, _GRID_LIGHTENING = 0.08, 0.12
_FEW_POSES, _MOST_POSES = np.array([0.1, 0.25, 0.45]), np.array([0.55, 0.9, 1.0])
_THIS_WALK = 1, 0.55, 0.1


@dataclass(frozen=True)
class OverlayGeometry:
    """Lines are pairs of points."""

    line: Array
    colours: Array
    footprints: list[tuple[int, Array]]  # each leg's side, and its outlines
    transitions: Array


@lru_cache(4)
def of(walk: Walk, by_cost: bool) -> OverlayGeometry:
    trajectory, plan, scale = walk.trajectory, walk.plan, walk.plan.database.scale
    first, last = trajectory.keyed_frames
    shown = slice(first, last + 1)
    if by_cost:
        hues = _GREEN_HUE * (1 - np.minimum(plan.frame_costs / _RED_COST, 1))
    else:
        hues = plan.database.clip[plan.rows] * _HUE_STEP % 1
    colours = np.array([(*hsv_to_rgb(hue, _SATURATION, 1), 1) for hue in hues[shown]])

    footprints = []
    for leg, foot in zip(walk.body.legs, walk.footsteps.feet, strict=True):
        outlines = foot.footprints[:, None, :3] + rotate_z(_FOOTPRINT, foot.footprints[:, 3:])
        footprints.append((leg.side, pairs(outlines * scale)))

    line = trajectory.path.position(trajectory.distance)
    headings = trajectory.path.heading(trajectory.distance[plan.transitions])
    ticks = line[plan.transitions, None] + rotate_z(_TRANSITION_TICK, headings[:, None])
    return OverlayGeometry(pairs(line[shown] * scale), pairs(colours), footprints, pairs(ticks * scale))


def waypoint_positions(walk: Walk) -> Array:
    trajectory = walk.trajectory
    return trajectory.path.position(np.array(trajectory.waypoint_distances)) * walk.plan.database.scale


def stick_figure(walk: Walk, frame: int) -> Array:
    """Return the walk's pose, so many frames into it, as lines."""
    motion, body, last = walk.motion, walk.body, walk.motion.frames - 1
    pose = motion.pick(np.array([walk.trajectory.topology.wrapped(frame, last)]).clip(0, last))
    chains = [[bone for bone in motion.skeleton.chain(tip) if bone >= body.hips] for tip in body.extremities]
    return np.concatenate([pairs(pose.positions(chain)[0] * walk.plan.database.scale) for chain in chains if chain])


def coverage_pixels(database: Database, walk: Walk | None, size: int) -> tuple[Array, float]:
    """Return an RGBA picture of speed (up) against turn rate, with the walk's own in orange; and the top speed."""
    bins = size // 2
    counts, wanted, top_speed = coverage(database, walk.trajectory if walk else None, bins)
    shade = (np.log1p(counts) / np.log1p(counts.max()))[..., None]
    pixels = np.where(shade > 0, _FEW_POSES + shade * (_MOST_POSES - _FEW_POSES), _EMPTY)
    whole_speeds = (np.arange(1, top_speed) / top_speed * bins).astype(int)
    pixels[whole_speeds] += _GRID_LIGHTENING
    pixels[:, bins // 2] += _GRID_LIGHTENING
    pixels[wanted > 0] = _THIS_WALK
    opaque = np.dstack([pixels, np.ones(counts.shape)])
    return opaque.repeat(2, axis=0).repeat(2, axis=1).astype(np.float32), top_speed * database.scale
