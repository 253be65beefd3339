"""The shapes that tumble: a convex hull and a disc. All in the body's own axes, about its centre of mass.

A shape feels the scene with probes, points inside it. Against a face, a probe stands for a point
of the surface; against an edge or a corner of the scene, the shape measures the gap itself.
"""

from dataclasses import dataclass
from functools import lru_cache
from math import hypot
from typing import Protocol

import numpy as np

from ..math import vectors as vec
from ..math.triples import Vector, triple
from ..math.vectors import Array

_MOST_CORNERS = 64


class Shape(Protocol):
    @property
    def radius(self) -> float: ...
    @property
    def depth(self) -> float:
        """How far the probes lie under the surface."""
        ...

    @property
    def rounding(self) -> float:
        """How far the surface lies beyond the probes' tips."""
        ...

    @property
    def spacing(self) -> float:
        """No point of the surface is farther than this from a probe."""
        ...

    @property
    def probes(self) -> Array: ...
    @property
    def tips(self) -> Array: ...
    @property
    def inertia(self) -> Array:
        """The tensor, per unit of mass."""
        ...

    @property
    def inverse_inertia(self) -> Array:
        """Its inverse."""
        ...

    @property
    def is_round(self) -> bool:
        """Whether turning about z leaves the shape as it was."""
        ...

    def farthest_from(self, point: Vector) -> float: ...

    def gap_to(self, point: Array) -> tuple[float, Array]:
        """Return a point's distance from the surface, and the outward normal there."""
        ...


@dataclass(frozen=True, eq=False)
class Hull:
    radius: float
    depth: float
    spacing: float
    probes: Array
    tips: Array
    inertia: Array
    inverse_inertia: Array
    planes: Array
    centre: Array  # of mass, among the points that the hull was made from
    rounding = 0.0
    is_round = False

    def farthest_from(self, point: Vector) -> float:
        return float(vec.length(self.tips - point).max())

    def gap_to(self, point: Array) -> tuple[float, Array]:
        heights = self.planes[:, :3] @ point + self.planes[:, 3]
        face = heights.argmax()
        return float(heights[face]), self.planes[face, :3]


def hull_of(points: Array) -> Hull:
    """Return a solid hull. A sheet or a rod gets a little thickness."""
    from scipy.spatial import ConvexHull  # slow to import, and balls do without

    middle = points.mean(axis=0)
    principal = np.linalg.eigh(np.cov((points - middle).T, bias=True))[1]
    extents = np.ptp(points @ principal, axis=0)
    least = max(0.02 * extents.max(), 1e-4)
    for axis in principal.T[extents < least]:
        points = np.r_[points - axis * least / 2, points + axis * least / 2]
    corners = points[ConvexHull(points).vertices]
    # Keep the corners that matter most, until the rest lie within a hair of their hull.
    kept = np.unique(np.r_[(corners @ principal).argmin(axis=0), (corners @ principal).argmax(axis=0)]).tolist()
    hull = ConvexHull(corners)
    if len(corners) > _MOST_CORNERS:
        kept = list({*kept, *hull.simplices[0], int((-corners @ hull.equations[0, :3]).argmax())})
        while True:
            hull = ConvexHull(corners[kept])
            beyond = (corners @ hull.equations[:, :3].T + hull.equations[:, 3]).max(axis=1)
            if len(kept) >= _MOST_CORNERS or beyond.max() < 1e-3 * extents.max():
                break
            kept.append(int(beyond.argmax()))

    faces = hull.points[hull.simplices] - middle
    volumes = np.abs(np.linalg.det(faces))
    volumes /= volumes.sum()
    sums = faces.sum(axis=1)
    shift = volumes @ sums / 4
    moments = (np.einsum("f,fvi,fvj->ij", volumes, faces, faces) + (sums.T * volumes) @ sums) / 20 - np.outer(
        shift, shift
    )
    centre, faces = middle + shift, faces - shift
    planes = np.c_[hull.equations[:, :3], hull.equations[:, 3] + hull.equations[:, :3] @ centre]

    corners = hull.points[hull.vertices] - centre
    radius, depth = float(vec.length(corners).max()), float(-0.4 * planes[:, 3].max())
    tips, spacing = _spread(corners, faces, radius)
    inertia = np.trace(moments) * np.eye(3) - moments
    return Hull(
        radius,
        depth,
        spacing + 2 * depth,
        _inset(tips, planes, depth),
        tips,
        inertia,
        np.linalg.inv(inertia),
        planes,
        centre,
    )


def _spread(corners: Array, faces: Array, radius: float) -> tuple[Array, float]:
    """Return the corners, then more points of the surface until none is far from one of them."""
    shares = np.array([(i, j, 4 - i - j) for i in range(5) for j in range(5 - i)]) / 4
    pool = (shares @ faces).reshape(-1, 3)
    apart = vec.length(pool[:, None] - corners).min(axis=1)
    chosen = list(corners)
    while apart.max() > 0.35 * radius:
        chosen.append(pool[apart.argmax()])
        apart = np.minimum(apart, vec.length(pool - chosen[-1]))
    return np.array(chosen), 0.45 * radius


def _inset(points: Array, planes: Array, depth: float) -> Array:
    """Move points in until they are `depth` under every face."""
    points = points.copy()
    for _ in range(8):
        heights = points @ planes[:, :3].T + planes[:, 3] + depth
        points -= planes[heights.argmax(axis=1), :3] * np.maximum(heights.max(axis=1), 0)[:, None]
    return points


@dataclass(frozen=True, eq=False)
class Puck:
    """A flat disc with a fully rounded rim."""

    radius: float
    rounding: float  # half the thickness
    inertia: Array
    inverse_inertia: Array
    probes: Array
    is_round = True

    @property
    def depth(self) -> float:
        return self.rounding

    @property
    def spacing(self) -> float:
        return hypot(0.26 * self.radius, self.rounding)

    @property
    def tips(self) -> Array:
        return self.probes

    def farthest_from(self, point: Vector) -> float:
        return hypot(hypot(point[0], point[1]) + self.radius - self.rounding, point[2]) + self.rounding

    def gap_to(self, point: Array) -> tuple[float, Array]:
        x, y, z = triple(point)
        outside = max(1 - (self.radius - self.rounding) / max(hypot(x, y), 1e-12), 0)
        away = np.array([x * outside, y * outside, z or 1e-12])
        distance = hypot(*away)
        return distance - self.rounding, away / distance


@lru_cache(32)
def puck(radius: float, rounding: float, transverse: float, axial: float) -> Puck:
    rings = [share * np.exp(2j * np.pi * np.arange(count) / count) for share, count in ((1, 24), (0.6, 10), (0.2, 3))]
    flat = (radius - rounding) * np.concatenate(rings)
    moments = np.array([transverse, transverse, axial])
    return Puck(radius, rounding, np.diag(moments), np.diag(1 / moments), np.c_[flat.real, flat.imag, 0 * flat.real])
