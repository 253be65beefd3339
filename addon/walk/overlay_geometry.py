"""The geometry of a walk's overlay, in scene units, and the picture of what its database covers."""

from colorsys import hsv_to_rgb
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...core.locomotion.review import Review, coverage
from ...core.matching.database import Database
from ...core.math.vectors import Array, rotate_z
from ..strokes import pairs

_SOLE = np.array(
    [
        (0.08, 0),
        (0.05, 0.04),
        (-0.02, 0.045),
        (-0.16, 0.03),
        (-0.19, 0),
        (-0.16, -0.03),
        (-0.02, -0.045),
        (0.05, -0.04),
        (0.08, 0),
    ]
)
_RED_COST = 12.0


@dataclass(frozen=True)
class OverlayGeometry:
    """Lines are pairs of points."""

    line: Array
    colours: Array
    prints: list[Array]
    transitions: Array


@lru_cache(4)
def of(review: Review, by_cost: bool) -> OverlayGeometry:
    trajectory, size = review.trajectory, review.database.scale
    shown = slice(trajectory.lap, 2 * trajectory.lap + 1) if trajectory.lap else slice(None)
    line = trajectory.path.place(trajectory.distance)
    hues = (
        (1 - np.minimum(review.frame_costs / _RED_COST, 1)) / 3
        if by_cost
        else review.database.clip[review.rows] * 0.618 % 1
    )
    colours = np.array([(*hsv_to_rgb(hue, 0.8, 1), 1) for hue in hues[shown]])
    prints = [
        pairs((foot[:, None, :3] + rotate_z(np.c_[_SOLE, 0 * _SOLE[:, 0]], foot[:, 3:])) * size)
        for foot in review.walk.prints
    ]
    cuts = line[review.transitions, None] + rotate_z(
        np.array([(0, -0.2, 0), (0, 0.2, 0)]), trajectory.path.heading(trajectory.distance[review.transitions])[:, None]
    )
    return OverlayGeometry(pairs(line[shown] * size), pairs(colours), prints, pairs(cuts * size))


def figure(review: Review, frame: int) -> Array:
    """Return a stick figure of the walk, so many frames into it."""
    motion, body = review.walk.motion, review.database.body
    frame = frame % (motion.frames - 1) if review.trajectory.lap else min(max(frame, 0), motion.frames - 1)
    pose, tips = motion.pick(np.array([frame])), [body.head, *body.hands, *(leg.toe or leg.ankle for leg in body.legs)]
    limbs = [[bone for bone in motion.skeleton.chain(tip) if bone >= body.hips] for tip in tips]
    return np.concatenate([pairs(pose.positions(limb)[0] * review.database.scale) for limb in limbs if limb])


def coverage_pixels(database: Database, review: Review | None, size: int) -> tuple[Array, float]:
    """Return an RGBA picture of speed (up) against turn rate, with the walk's own in orange; and the top speed."""
    counts, asked, fastest = coverage(database, review and review.trajectory, size // 2)
    shade = np.log1p(counts) / np.log1p(counts.max())
    pixels = np.where(shade[..., None] > 0, [0.1, 0.25, 0.45] + shade[..., None] * [0.45, 0.65, 0.55], 0.08)
    grid = np.round(np.arange(1, fastest) / fastest * size // 2).astype(int)
    pixels[grid] += 0.12
    pixels[:, size // 4] += 0.12
    pixels[asked > 0] = (1, 0.55, 0.1)
    return np.dstack([pixels, np.ones(shade.shape)]).repeat(2, axis=0).repeat(2, axis=1).astype(
        np.float32
    ), fastest * database.scale
