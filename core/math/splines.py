"""Tessellates Bézier and NURBS splines as Blender does.

Control points are (points, columns) arrays. Every column is interpolated, so a radius can ride along with x, y and z.
A cyclic spline's first sample is repeated at its end.
"""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import BSpline

from .vectors import Array

_CARDINAL_TENSION = 0.71  # Blender's; a Catmull-Rom spline has 0.5


def polyline(points: Array, cyclic: bool) -> Array:
    """Return the points, closed if they are cyclic and more than a single edge."""
    return np.concatenate([points, points[:1]]) if cyclic and len(points) > 2 else points


def bezier(points: Array, left_handles: Array, right_handles: Array, cyclic: bool, resolution: int) -> Array:
    """Return `resolution` samples of each segment of a cubic Bézier spline, and its end point."""
    starts = np.arange(len(points) if cyclic else len(points) - 1)
    ends = (starts + 1) % len(points)
    controls = np.stack([points[starts], right_handles[starts], left_handles[ends], points[ends]], axis=1)
    t = np.arange(resolution) / resolution
    bernstein = np.stack([(1 - t) ** 3, 3 * (1 - t) ** 2 * t, 3 * (1 - t) * t**2, t**3], axis=1)
    samples = (bernstein @ controls).reshape(-1, points.shape[1])
    return np.concatenate([samples, points[ends[-1:]]])


def bezier_attribute(values: Array, interpolation: str, cyclic: bool, resolution: int) -> Array:
    """Return a value that each control point has, such as its radius, at the samples of `bezier`.

    `interpolation` is "LINEAR", "CARDINAL", "BSPLINE" or "EASE". Each is a cubic, and differs only in its handles.
    """
    padded = np.pad(values[:, None], ((1, 1), (0, 0)), "wrap" if cyclic else "edge")
    before, points, after = padded[:-2], padded[1:-1], padded[2:]
    if interpolation == "EASE":
        left = right = points
    elif interpolation == "CARDINAL":
        tangents = _CARDINAL_TENSION * (after - before)
        left, right = points - tangents / 3, points + tangents / 3
    else:
        left, right = (2 * points + before) / 3, (2 * points + after) / 3
    if interpolation == "BSPLINE":
        points = (left + right) / 2
    samples = bezier(points, left, right, cyclic, resolution)[:, 0]
    if not cyclic:
        samples[-1] = values[-1]  # in Blender even a B-spline ends on its last value
    return samples


@dataclass(frozen=True)
class KnotMode:
    """The settings from which Blender derives a NURBS spline's knots."""

    order: int  # the degree plus one
    cyclic: bool
    endpoint: bool  # whether the spline is clamped to its first point, and to its last unless it is cyclic
    bezier: bool  # whether inner knots are repeated, so that the points act as Bézier points and handles

    def suits(self, count: int) -> bool:
        """Return whether so many control points make a valid spline."""
        if not self.bezier:
            return count >= self.order
        has_enough = count >= self.order if self.endpoint else count > self.order
        return has_enough and not (self.cyclic and count % (self.order - 1))

    def knots(self, count: int) -> Array:
        """Return the knot vector for so many control points, and for the `order - 1` that a cyclic spline repeats."""
        degree = self.order - 1
        inner = degree if self.bezier else 1
        if not self.endpoint:
            leading = [min(inner, 2)]
        elif self.cyclic:
            leading = [1, degree]
        else:
            leading = [self.order]
        multiplicities = leading + [inner] * (count + self.order)
        knots = np.repeat(np.arange(len(multiplicities), dtype=float), multiplicities)
        if self.cyclic:
            laps, indices = np.divmod(np.arange(count + degree + self.order), count)
            return knots[indices] + laps * knots[count]
        knots = knots[: count + self.order]
        return np.minimum(knots, knots[count]) if self.endpoint else knots


def nurbs(points: Array, weights: Array, mode: KnotMode, resolution: int, per_knot_span: bool) -> Array:
    """Return samples of a NURBS spline, evenly spaced in its parameter; or its control polygon, if it is not valid.

    There are `resolution` samples for each edge of the control polygon, or with `per_knot_span` for each knot span.
    """
    count, degree = len(points), mode.order - 1
    if not mode.suits(count):
        return polyline(points, mode.cyclic)
    knots = mode.knots(count)
    start, end = knots[degree], knots[-mode.order]
    if per_knot_span:
        steps = resolution * round(end - start)
    else:
        steps = resolution * count if mode.cyclic else resolution * (count - 1) - 1
    # Points past the last whole Bézier segment have no effect, and scipy cannot evaluate their empty knot spans.
    used = int(np.searchsorted(knots, end))
    homogeneous = np.c_[points * weights[:, None], weights][np.arange(used) % count]
    samples = BSpline(knots[: used + mode.order], homogeneous, degree)(np.linspace(start, end, steps + 1))
    if mode.cyclic:
        samples[-1] = samples[0]
    total_weights = samples[:, -1:]
    return samples[:, :-1] / np.where(total_weights == 0, 1, total_weights)
