"""Finds the staircases along a path, and puts one footfall on each tread."""

from dataclasses import dataclass

import numpy as np

from ..math.runs import runs
from ..math.vectors import Array
from ..rig.sole import Sole
from .ground import HEEL_MARGIN, TOE_MARGIN, Ground, heights

_SUSPECT_SLOPE = 0.45  # rise per metre between the path's points, above which the ground is probed for a riser
_LEAST_RISER = 0.06  # m
_RISER_SLOPE = 1.5  # rise per metre; anything gentler is a ramp, or the rounding of a nosing
_TREADS = 0.15, 0.62  # m; nobody takes a longer tread in one step

# Choosing each footfall's tread. An offset is how far the body must be from its schedule for the foot to land there.
_SEARCHED = 1.5  # m before and after a staircase within which a footfall may be on it
_OFFSET_WEIGHT = 0.1  # per m²
_LARGE_OFFSET, _LARGE_OFFSET_WEIGHT = 0.7, 10.0  # m; per m² beyond that
_CHANGE_WEIGHT = 3.0  # per m² by which the offset changes from one footfall to the next
_MISSTEP_COST = 2.0  # of skipping a tread or stepping on it twice, in full stride
_LEAST_FADE, _FADE_PER_OFFSET = 1.5, 6.0  # m of walking in which an offset is taken up; m for each of its own


@dataclass(frozen=True, eq=False)
class Staircase:
    risers: Array  # their distances along the path
    climb: int  # 1 up, or -1 down

    @property
    def tread(self) -> float:
        return float(np.diff(self.risers).mean())

    def ball_places(self, sole: Sole) -> Array:
        """Return where the ball of a foot belongs on each tread, and on the landing at either end.

        A long shoe keeps clear of the riser and overhangs the edge: by its heel going up, and its toes going down.
        """
        edges = np.r_[self.risers[0] - self.tread, self.risers, self.risers[-1] + self.tread]
        centred = (edges[1:] + edges[:-1] - sole.heel - sole.tip) / 2
        if self.climb > 0:
            return np.minimum(centred, edges[1:] - sole.tip - TOE_MARGIN)
        return np.maximum(centred, edges[:-1] - sole.heel + HEEL_MARGIN)


@dataclass(frozen=True, eq=False)
class Footfalls:
    """In the order in which they happen."""

    frames: Array  # in the middle of each contact
    legs: Array
    places: Array  # of the ball of the foot, as a distance along the path
    moved: Array  # how far the body has moved by then
    treads_per_step: Array
    in_stride: Array  # 1 in full stride, and less while starting or stopping


def find_staircases(distance: Array, points: Array, ground: Ground | None) -> tuple[Staircase, ...]:
    """Return each run of two or more risers that go the same way, a tread apart. The points lie on the ground."""
    spacing, risers = distance[1] - distance[0], []
    is_suspect = np.abs(np.diff(points[:, 2])) > _SUSPECT_SLOPE * spacing
    for start, stop in runs(is_suspect).tolist() if ground else []:
        rises = np.diff(heights(ground, points[start : stop + 1]))
        for first, last in runs(np.abs(rises) > _RISER_SLOPE * spacing).tolist():
            rise = rises[first:last].sum()
            if abs(rise) > _LEAST_RISER:
                risers.append((distance[start + first] + spacing * (last - first) / 2, np.sign(rise)))
    places, climbs = np.reshape(risers, (-1, 2)).T
    gaps = np.diff(places)
    continues = (gaps > _TREADS[0]) & (gaps < _TREADS[1]) & (np.diff(climbs) == 0)
    return tuple(Staircase(places[start : stop + 1], int(climbs[start])) for start, stop in runs(continues).tolist())


def fit_to_treads(ball_places: list[Array], footfalls: Footfalls, moved: Array, pinned: Array) -> tuple[Array, Array]:
    """Return how far ahead of its schedule the body must be on each frame, and each footfall's place on its tread.

    `ball_places` has where the ball of a foot belongs on each tread of each staircase; a footfall that is on none
    gets NaN. The offset is zero wherever the distance `moved` is one of the `pinned` ones.
    """
    knots, on_treads = dict.fromkeys(pinned.tolist(), 0.0), np.full(len(footfalls.places), np.nan)
    for places in ball_places:
        near = np.flatnonzero((footfalls.places > places[0] - _SEARCHED) & (footfalls.places < places[-1] + _SEARCHED))
        chosen = _choose_treads(places, footfalls, near) if len(near) else {}
        on_treads[list(chosen)] = places[list(chosen.values())]
        offsets = (on_treads - footfalls.places)[list(chosen)]
        # The feet make up for a difference between left and right steps; the body must not surge with it.
        smooth = np.convolve(np.pad(offsets, 1, "edge"), (0.25, 0.5, 0.25), "valid") if chosen else offsets
        knots = dict(zip(footfalls.moved[list(chosen)].tolist(), smooth.tolist(), strict=True)) | knots
    return np.interp(moved, *_with_fades(knots)), on_treads


def _choose_treads(places: Array, footfalls: Footfalls, near: Array) -> dict[int, int]:
    """Return the tread of each footfall that is on one, by dynamic programming.

    The states are the landing before, each tread, and the landing after.
    """
    count, states = len(places), np.arange(len(places) + 2)
    offsets = np.r_[places[0], places, places[-1]] - footfalls.places[near, None]
    # A footfall on a landing needs an offset only if it would otherwise be on the stairs.
    offsets[:, 0], offsets[:, -1] = offsets[:, 0].clip(max=0), offsets[:, -1].clip(min=0)
    costs = _OFFSET_WEIGHT * offsets**2 + _LARGE_OFFSET_WEIGHT * (np.abs(offsets) - _LARGE_OFFSET).clip(0) ** 2

    advance = states - states[:, None]  # from each state to each
    on_treads = (states > 0) & (states <= count)
    between_treads, on_one_landing = on_treads & on_treads[:, None], np.diag(~on_treads)
    totals, choices = costs[0], []
    for row, index in enumerate(near[1:], 1):
        wanted = footfalls.treads_per_step[index]
        missteps = np.where(between_treads, np.abs(advance - wanted), (advance - wanted).clip(0)) * ~on_one_landing
        changes = between_treads * (offsets[row] - offsets[row - 1, :, None]) ** 2
        steps = _MISSTEP_COST * footfalls.in_stride[index] * missteps + _CHANGE_WEIGHT * changes
        options = totals[:, None] + np.where(advance < 0, np.inf, steps + _MISSTEP_COST * (advance > wanted))
        choices.append(options.argmin(axis=0))
        totals = options.min(axis=0) + costs[row]
    path = [int(totals.argmin())]
    for choice in reversed(choices):
        path.append(int(choice[path[-1]]))
    return {index: state - 1 for index, state in zip(near.tolist(), path[::-1], strict=True) if on_treads[state]}


def _with_fades(knots: dict[float, float]) -> tuple[Array, Array]:
    """Return the knots in order, with more that bring the offset to zero wherever there is room between two."""
    places, offsets = np.array(sorted(knots.items())).T
    fades = np.maximum(_LEAST_FADE, _FADE_PER_OFFSET * np.abs(offsets)) * (offsets != 0)
    has_room = np.diff(places) > fades[:-1] + fades[1:]
    zeros = np.r_[(places + fades)[:-1][has_room], (places - fades)[1:][has_room]]
    order = np.argsort(np.r_[places, zeros], kind="stable")
    return np.r_[places, zeros][order], np.r_[offsets, 0 * zeros][order]
