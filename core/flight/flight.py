"""A finished flight: what the line shows and what the bake keys."""

from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.resampling import interpolated
from ..math.triples import ZERO, Quaternion, Vector
from ..math.vectors import Array
from .collision_world import SurfaceHit


class State(NamedTuple):
    time: float
    position: Vector
    velocity: Vector
    spin: Vector = ZERO  # the whole angular velocity, in the world's axes
    attitude: Quaternion = (1.0, 0.0, 0.0, 0.0)
    twist: float = 0.0  # a disc's turn about its own axis, which the attitude leaves out


class Contact(NamedTuple):
    time: float
    position: Vector  # of the projectile's centre
    normal: Vector
    collider: str
    speed: float  # toward the surface


class Ending(Enum):
    TIME = "out of time"
    REST = "at rest"
    BOUNCES = "last bounce"
    STUCK = "stuck"
    WEDGED = "wedged"
    CAUGHT = "caught"


@dataclass
class FlightLog:
    """A flight in the making."""

    states: list[State]
    duration: float
    max_bounces: int
    contacts: list[Contact] = field(default_factory=list)
    ending: Ending | None = None

    def hit(self, state: State, near: SurfaceHit, speed: float) -> bool:
        """Note an impact, and return whether the flight goes on."""
        self.contacts.append(Contact(state.time, state.position, near.normal, near.surface.name, speed))
        if len(self.contacts) > self.max_bounces:
            self.ending = Ending.BOUNCES
        return self.ending is None


@dataclass(frozen=True, eq=False)
class Flight:
    """States joined by cubic arcs. A time that appears twice is an impact: before, then after."""

    states: list[State]
    contacts: list[Contact]
    ending: Ending
    tracks_attitude: bool  # if not, the attitude is worked out from the spin when it is wanted

    @cached_property
    def _knots(self) -> Array:
        """A column a state, since numpy is quick only along long rows."""
        numbers: list[float] = []
        for time, position, velocity, _, _, _ in self.states:
            numbers += (time, *position, *velocity)
        return np.fromiter(numbers, float, len(numbers)).reshape(-1, 7).T.copy()

    @property
    def times(self) -> Array:
        return self._knots[0]

    @property
    def duration(self) -> float:
        return self.states[-1].time

    def _locate(self, times: Array) -> tuple[Array, Array, Array, Array]:
        """Return the states either side of each time, the share of the way there, and the span."""
        known = self.times
        before = np.clip(np.searchsorted(known, times, "right") - 1, 0, max(len(known) - 2, 0))
        after = np.minimum(before + 1, len(known) - 1)
        spans = known[after] - known[before]
        return before, after, np.clip((times - known[before]) / np.maximum(spans, 1e-12), 0, 1), spans

    def _arcs(self, times: Array) -> tuple[Array, Array, Array, Array, Array, Array]:
        before, after, share, span = self._locate(times)
        start, end = self._knots.take(before, axis=1), self._knots.take(after, axis=1)
        mean = np.where(span > 1e-9, (end[1:4] - start[1:4]) / np.maximum(span, 1e-9), start[4:])
        cubic = start[4:] + end[4:] - 2 * mean
        return start[1:4], start[4:], mean - start[4:] - cubic, cubic, share, span

    def positions(self, times: Array) -> Array:
        start, linear, square, cubic, share, span = self._arcs(times)
        return (start + share * span * (linear + share * (square + share * cubic))).T

    def velocities(self, times: Array) -> Array:
        _, linear, square, cubic, share, _ = self._arcs(times)
        return (linear + share * (2 * square + 3 * share * cubic)).T

    def attitudes(self, times: Array, twist_scale: float = 1.0) -> Array:
        before, after, share, _ = self._locate(times)
        attitudes, turns, twists = self._rotations
        tilts = quat.multiply(quat.from_rotation_vector(turns[before] * share[:, None]), attitudes[before])
        twist = twists[before] + share * (twists[after] - twists[before])
        return quat.multiply(tilts, quat.about(2, twist_scale * twist))

    @cached_property
    def _rotations(self) -> tuple[Array, Array, Array]:
        """Each state's attitude, its rotation vector to the next, and its twist."""
        _, _, _, spins, attitudes, twists = (np.array(column) for column in zip(*self.states, strict=True))
        if self.tracks_attitude:
            turns = quat.to_rotation_vector(quat.multiply(attitudes[1:], quat.inverse(attitudes[:-1])))
        else:
            turns = (spins[1:] + spins[:-1]) / 2 * np.diff(self.times)[:, None]
            attitudes[1:] = quat.from_rotation_vector(turns)
            # A running product, in a few doubling passes.
            for span in 2 ** np.arange(len(turns).bit_length()):
                attitudes[span:] = quat.multiply(attitudes[span:], attitudes[:-span])
        return attitudes, np.r_[turns, np.zeros((1, 3))], twists

    def closest(self, track: "Track", after: float = 0.0) -> tuple[float, float]:
        """Return the time and the distance of the closest approach to a moving point."""
        times = np.union1d(np.clip(self.times, after, None), np.arange(after, self.duration, 0.02))
        time = distance = 0.0
        for _ in range(3):
            # Taken as straight between the times, the approach has a closed form on each piece.
            gaps = self.positions(times) - track.at(times)
            shares, distances = vec.nearest_on_segments(gaps, np.diff(gaps, axis=0, append=gaps[-1:]))
            best = int(distances.argmin())
            later = times[min(best + 1, len(times) - 1)]
            time, distance = float(times[best] + shares[best] * (later - times[best])), float(distances[best])
            times = np.clip(time + (later - times[best]) * np.linspace(-1, 1, 17), after, self.duration)
        return time, distance

    def first_approach(self, track: "Track", reach: float) -> float | None:
        """Return when the flight is closest to a point, the first time that it comes within reach from outside."""
        times = np.union1d(self.times, np.arange(0, self.duration, 0.004))
        distances = vec.length(self.positions(times) - track.at(times))
        within = distances < reach + vec.length(self.velocities(times)) * 0.002
        entries = np.flatnonzero(within[1:] & ~within[:-1])
        if not len(entries):
            return None
        passed = entries[0] + np.append(np.diff(distances[entries[0] :]) > 0, True).argmax()
        piece = self.until(float(times[min(passed + 1, len(times) - 1)]), self.ending)
        return piece.closest(track, float(times[entries[0]]))[0]

    def pointing(self, times: Array, axis: Array) -> Array:
        """Return attitudes that hold a body's axis along the flight, without rolling about it."""
        start = np.array(self.states[0].attitude)
        first = np.array(self.states[0].velocity if any(self.states[0].velocity) else self.states[-1].velocity)
        level = quat.multiply(quat.between(quat.rotate(start, axis), first), start)
        return quat.multiply(quat.between(first, self.velocities(np.maximum(times, 1e-6))), level)

    def until(self, time: float, ending: Ending) -> "Flight":
        at = np.array([time])
        kept = [state for state in self.states if state.time < time] or self.states[:1]
        (position,), (velocity,), (attitude,) = self.positions(at), self.velocities(at), self.attitudes(at, 0)
        twist = float(np.interp(time, self.times, self._rotations[2]))
        last = State(time, tuple(position), tuple(velocity), kept[-1].spin, tuple(attitude), twist)
        return Flight([*kept, last], [hit for hit in self.contacts if hit.time <= time], ending, self.tracks_attitude)


@dataclass(frozen=True, eq=False)
class Track:
    """A point that may move; it holds still before its first time and after its last."""

    times: Array
    points: Array

    @staticmethod
    def smooth(times: Array, points: Array) -> "Track":
        """Return a track that follows a smooth curve through the points, as animation does between frames."""
        if not np.ptp(points, axis=0).any():
            return Track(times[:1], points[:1])
        from scipy.interpolate import CubicSpline  # slow to import, and most targets keep still

        finer = np.linspace(times[0], times[-1], 8 * len(times) - 7)
        return Track(finer, CubicSpline(times, points)(finer))

    def at(self, times: Array | float) -> Array:
        return interpolated(times, self.times, self.points)
