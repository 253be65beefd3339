"""The line that a character walks: the drawn one, steadied, measured, and laid on the ground."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..errors import Refusal
from ..math import vectors as vec
from ..math.filters import accumulate
from ..math.resampling import blurred_through_ends, interpolated
from ..math.vectors import Array
from .ground import Ground, drape
from .request import WalkRequest

SPACING = 0.02  # m
LONGEST = 20_000.0  # m


@dataclass(frozen=True, eq=False)
class GroundPath:
    """Even steps of level distance. A loop's line is three laps, of which the middle one is walked."""

    along: Array
    points: Array
    headings: Array
    slopes: Array
    drawn: Array  # how far along each of the drawn points lies
    span: tuple[float, float]

    def place(self, along: Array) -> Array:
        return interpolated(along, self.along, self.points)

    def heading(self, along: Array) -> Array:
        return np.interp(along, self.along, self.headings)

    def at_share(self, share: float) -> float:
        return self.span[0] + share * (self.span[1] - self.span[0])

    def share(self, along: Array) -> Array:
        return (along - self.span[0]) / (self.span[1] - self.span[0])


def trace(direction: WalkRequest, ground: Ground | None) -> GroundPath:
    points = direction.points
    if not np.isfinite(points).all():
        raise Refusal("the path has a point that is not a finite number")
    drawn = lengths_along(points)
    if drawn[-1] < 0.1:
        raise Refusal("the path is shorter than a step")
    if drawn[-1] > LONGEST:
        raise Refusal(f"the path is longer than the limit of {LONGEST / 1000:g} km for a body of adult size")
    if direction.loop and vec.length(points[-1] - points[0]) > 0.05:
        raise Refusal("only a closed path can loop")
    even = resampled(points, drawn, _count(drawn))
    # A gentle blur takes out a hand's tremor, and cuts a corner by less than a foot's width.
    reach = min(len(even) - 1, int(4 * max(direction.smoothing, SPACING) / SPACING))
    if direction.loop:
        smooth = gaussian_filter1d(even[:-1], reach / 4, axis=0, mode="wrap")[np.r_[: len(even) - 1, 0]]
    else:
        smooth = blurred_through_ends(even, reach / 4)
    lengths = lengths_along(smooth)
    if lengths[-1] < 0.1:
        raise Refusal("the path is shorter than a step")
    drawn = np.interp(drawn, np.linspace(0, drawn[-1], len(even)), lengths)
    points = resampled(smooth, lengths, _count(lengths))
    points = drape(points, ground) if ground else points
    span = (0.0, float(lengths[-1]))
    if direction.loop:
        points, drawn, span = np.r_[points[:-1], points[:-1], points], drawn + span[1], (span[1], 2 * span[1])
    along = np.linspace(0, lengths[-1] * (3 if direction.loop else 1), len(points))
    tangents = np.gradient(points, axis=0)
    slopes = np.gradient(gaussian_filter1d(points[:, 2], 0.25 / SPACING, mode="nearest"), along)
    return GroundPath(along, points, np.unwrap(np.arctan2(tangents[:, 1], tangents[:, 0])), slopes, drawn, span)


def lengths_along(points: Array) -> Array:
    return accumulate(vec.length(np.diff(points[:, :2], axis=0)))


def _count(lengths: Array) -> int:
    # Rounding keeps the count the same for the same path at another scale.
    return int(round(lengths[-1] / SPACING, 2)) + 2


def resampled(points: Array, lengths: Array, count: int) -> Array:
    return interpolated(np.linspace(0, lengths[-1], count), lengths, points)
