"""The path that a character walks: the drawn one, smoothed, measured and laid on the ground."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..errors import Refusal
from ..math import vectors as vec
from ..math.filters import accumulate
from ..math.resampling import interpolated
from ..math.vectors import Array
from .ground import Ground, drape
from .looping import Loop, Topology
from .request import WalkRequest
from .stairs import Staircase, find_staircases

SPACING = 0.02  # m between a path's points
LONGEST = 20_000.0  # m
_SHORTEST = 0.1  # m; about one short step
_BLUR_REACH = 4  # standard deviations, where scipy cuts off a Gaussian
_SLOPE_BLUR = 0.25  # m; about one tread, so that stairs read as a ramp
_STAIR_BLUR = 0.12  # m
# The body is over the foot that stands before the first riser, and then over the one beyond the last.
_ON_STAIRS = np.array([-0.8, 0.4])  # treads from those risers
_FIRST_DIRECTION = 0.3  # m of a path that show which way it begins


@dataclass(frozen=True, eq=False)
class Path:
    """Points at even steps of horizontal distance, over all laps."""

    distance: Array
    points: Array
    headings: Array
    slopes: Array
    span: tuple[float, float]  # the distances at which the keyed walk begins and ends
    # Smoothing and an approach make this path's lengths differ from those of the drawn one.
    request_distances: Array  # at each of the request's `walked_points`
    drawn_shares: Array  # of the drawn path's length, at each of the request's `points`
    topology: Topology
    ground: Ground | None
    staircases: tuple[Staircase, ...]

    @cached_property
    def climb(self) -> Array:
        """At each point: 1 where the body goes up stairs, -1 where it goes down, and easing to 0 on the landings."""
        climb = np.zeros(len(self.distance))
        for stairs in self.staircases:
            climb[slice(*self.distance.searchsorted(stairs.risers[[0, -1]] + stairs.tread * _ON_STAIRS))] = stairs.climb
        return gaussian_filter1d(climb, _STAIR_BLUR / SPACING, mode="nearest") if self.staircases else climb

    @cached_property
    def treads(self) -> Array:
        """At each point, the length of the nearest treads."""
        middles = [(stairs.risers[1:] + stairs.risers[:-1]) / 2 for stairs in self.staircases]
        if not middles:
            return np.ones(len(self.distance))
        lengths = [gaussian_filter1d(np.diff(stairs.risers), 1, mode="reflect") for stairs in self.staircases]
        return np.interp(self.distance, np.concatenate(middles), np.concatenate(lengths))

    def position(self, distance: Array | float) -> Array:
        return interpolated(distance, self.distance, self.points)

    def heading(self, distance: Array) -> Array:
        return np.interp(distance, self.distance, self.headings)

    def at_share(self, share: float) -> float:
        """Return the distance at a share of the span."""
        return self.span[0] + share * (self.span[1] - self.span[0])

    def share(self, distance: Array) -> Array:
        """Return the share of the span at each distance."""
        return (distance - self.span[0]) / (self.span[1] - self.span[0])

    def from_drawn(self, drawn_shares: list[float]) -> Array:
        """Return the share of the span at each share of the drawn path."""
        return self.share(np.interp(drawn_shares, self.drawn_shares, self._drawn_distances))

    def to_drawn(self, distance: Array) -> Array:
        """Return the share of the drawn path at each distance."""
        return np.interp(distance, self._drawn_distances, self.drawn_shares)

    @property
    def _drawn_distances(self) -> Array:
        return self.request_distances[-len(self.drawn_shares) :]


def trace_path(request: WalkRequest, ground: Ground | None) -> Path:
    topology = Loop() if request.loop else Topology()
    drawn = request.walked_points
    if not np.isfinite(drawn).all():
        raise Refusal("the path has a point that is not a finite number")
    drawn_lengths = _checked_lengths(drawn)
    even = _evenly_spaced(drawn, drawn_lengths)

    # A gentle blur takes out a hand's tremor, and cuts a corner by less than a foot's width.
    reach = min(len(even) - 1, int(_BLUR_REACH * max(request.smoothing, SPACING) / SPACING))
    smooth = topology.smoothed_path(even, reach / _BLUR_REACH)
    lengths = _checked_lengths(smooth)
    points = _evenly_spaced(smooth, lengths)
    points = topology.unrolled_path(drape(points, ground) if ground else points)

    span = topology.keyed_span(float(lengths[-1]))
    distance = np.linspace(0, lengths[-1] * topology.laps, len(points))
    tangents = np.gradient(points, axis=0)
    heights = gaussian_filter1d(points[:, 2], _SLOPE_BLUR / SPACING, mode="nearest")
    return Path(
        distance=distance,
        points=points,
        headings=np.unwrap(np.arctan2(tangents[:, 1], tangents[:, 0])),
        slopes=np.gradient(heights, distance),
        span=span,
        request_distances=np.interp(drawn_lengths, np.linspace(0, drawn_lengths[-1], len(even)), lengths) + span[0],
        drawn_shares=length_shares(request.points),
        topology=topology,
        ground=ground,
        staircases=find_staircases(distance, points, ground),
    )


def lengths_along(points: Array) -> Array:
    """Return the horizontal distance from the first point to each."""
    return accumulate(vec.length(np.diff(points[:, :2], axis=0)))


def length_shares(points: Array) -> Array:
    lengths = lengths_along(points)
    return lengths / max(lengths[-1], 1e-9)


def first_direction(points: Array) -> Array:
    """Return the horizontal unit vector along which a path begins."""
    ahead = interpolated(_FIRST_DIRECTION, lengths_along(points), points)
    return vec.unit((ahead - points[0]) * [1, 1, 0])


def _checked_lengths(points: Array) -> Array:
    lengths = lengths_along(points)
    if lengths[-1] < _SHORTEST:
        raise Refusal("the path is shorter than a step")
    if lengths[-1] > LONGEST:
        raise Refusal(f"the path is longer than the limit of {LONGEST / 1000:g} km for a body of adult size")
    return lengths


def _evenly_spaced(points: Array, lengths: Array) -> Array:
    # Rounding keeps the count the same for the same path at another scale.
    count = int(round(lengths[-1] / SPACING, 2)) + 2
    return interpolated(np.linspace(0, lengths[-1], count), lengths, points)
