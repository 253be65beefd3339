"""The geometry of a flight's overlay, in scene units. Lines are pairs of points."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...core.math import quaternions as quat
from ...core.math import vectors as vec
from ...core.math.vectors import Array
from ..strokes import pairs
from .requests import Prediction

_MOST_GHOST_TRIANGLES = 20_000
_MOST_MARKS = 200


@dataclass(frozen=True)
class OverlayGeometry:
    line: Array
    ticks: Array
    contacts: Array
    apex: Array
    ghosts: Array  # triangles
    labels: list[tuple[list[float], str]]


@lru_cache(1)
def of(prediction: Prediction, ghosts: int, visual_spin: float) -> OverlayGeometry:
    flight, clock, unit = prediction.flight, prediction.request.clock, prediction.request.unit
    line = prediction.points * unit
    size = max(prediction.request.throw.projectile.inner_radius, 0.006 * float(np.ptp(line, axis=0).max()))

    times = np.arange(0, flight.duration, 1 / clock.frames_per_second)
    across = vec.unit(np.cross(np.cross(flight.velocities(times), [0, 1e-6, 1]), flight.velocities(times)))
    lengths = np.where(np.round(clock.frame(times)) % 10 == 0, 0.9, 0.35)[:, None] * size
    ticks = flight.positions(times)[:, None] + np.array([[-1], [1]]) * (across * lengths)[:, None]

    hits = flight.contacts[:_MOST_MARKS]
    centres, normals = (np.array([hit[part] for hit in hits]).reshape(-1, 1, 3) for part in (1, 2))
    turns = np.linspace(0, 2 * np.pi, 25)
    ring = quat.rotate(
        quat.between(np.array([0.0, 0.0, 1.0]), normals), 1.5 * size * np.c_[np.cos(turns), np.sin(turns), 0 * turns]
    )
    rings = centres - 0.9 * prediction.request.throw.projectile.inner_radius * normals + ring

    top = line[line[:, 2].argmax()]
    labels = [((top / unit).tolist(), f"apex {(top[2] - line[0, 2]) / unit:+.2f}")] if top[2] > line[0, 2] else []
    labels += [([part / unit for part in hit.position], f"{clock.frame(hit.time):.1f}") for hit in hits[:12]]
    apex = np.array([top, [*top[:2], line[0, 2]]])
    parts = (pairs(line), ticks.reshape(-1, 3), pairs(rings), apex, _ghosts(prediction, ghosts, visual_spin, line))
    return OverlayGeometry(*((part / unit).astype(np.float32) for part in parts), labels=labels)


def _ghosts(prediction: Prediction, count: int, visual_spin: float, line: Array) -> Array:
    """Return copies of the projectile at even distances along the line."""
    form = prediction.request.form
    along = np.r_[0, np.cumsum(vec.length(np.diff(line, axis=0)))]
    places, attitudes = prediction.poses(
        np.interp(np.linspace(0, along[-1], count), along, prediction.times), visual_spin
    )
    shown = form.triangles[:: len(form.triangles) // _MOST_GHOST_TRIANGLES + 1]
    surface = form.points[shown.ravel()] - prediction.request.centre
    return (places[:, None] + quat.rotate(attitudes[:, None], surface)).reshape(-1, 3)
