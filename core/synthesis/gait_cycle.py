"""One stride of the user's own, taken apart into what the body does and how each foot steps."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..matching.database import Database, poses_at
from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.filters import RATE, accumulate, smoothstep
from ..math.resampling import interpolated
from ..math.vectors import Array, to_complex
from ..rig.body import BodyPlan, Leg
from ..rig.skeleton import Motion

_PHASES = 120  # samples of a foot's cycle
_SMOOTHING = 0.7  # frames; enough to take a pop out of hand-set keys
# The least and most of a stride that a foot may spend on the ground.
_WALKING_DUTY, _RUNNING_DUTY = (0.5, 0.64), (0.16, 0.45)
_DOUBLE_SUPPORT = 0.08  # of a stride; the least time for which a walker has both feet down
_STANCE_HEIGHT = 0.05  # m; lower and slower than this, a foot is taken to be down
_STANCE_SPEED = 0.7  # of the body's
_SHIFTS = np.linspace(-0.1, 0.1, 21)  # m by which a print may be moved, to bring it within reach
_LEAST_WIDTH = 0.06  # m from the midline to an ankle
_EASING = 0.14  # of a swing, in which the foot gathers speed or loses it


@dataclass(frozen=True, eq=False)
class FootCycle:
    """Tracks are sampled evenly from lift-off to landing, then evenly from there to the next lift-off."""

    centre: float  # of its stance, as a share of the stride
    duty: float  # the share of the stride that it stands for
    offset: Array  # of its ball from the root, in the middle of the stance
    flat: Array  # its rotation when it lies flat
    flat_phase: float  # when it is nearest to that
    progress: Array  # from one print at 0 to the next at 1
    aside: Array
    height: Array
    rotations: Array
    phases: Array  # of the stride, for each sample


@dataclass(frozen=True, eq=False)
class GaitCycle:
    body: BodyPlan
    poses: Motion  # relative to a root that goes straight at an even speed; the last leads into the first
    velocity: complex  # in the root's axes
    runs: bool
    ankle_height: float

    @property
    def speed(self) -> float:
        return abs(self.velocity)

    @property
    def length(self) -> float:
        return self.speed * self.poses.frames / RATE

    def weights(self, phases: Array) -> Array:
        """Return the matrix that takes `poses` to the poses at these shares of the stride."""
        count = self.poses.frames
        apart = (phases[:, None] * count - np.arange(count) + count / 2) % count - count / 2
        weights = np.exp(-0.5 * (apart / _SMOOTHING) ** 2)
        return weights / weights.sum(axis=1, keepdims=True)

    @cached_property
    def feet(self) -> list[FootCycle]:
        dense = self.poses.filtered(self.weights(np.arange(_PHASES) / _PHASES).dot)
        stances = np.array([self._stance(dense, leg) for leg in self.body.legs])
        if not self.runs:
            stances = _overlapping(stances)
        return [self._foot(dense, leg, *stance) for leg, stance in zip(self.body.legs, stances, strict=True)]

    @cached_property
    def neutral(self) -> Motion:
        """The pose that is left when the stride shrinks to nothing: the average one, on two standing legs."""
        mean = self.poses.filtered(lambda tracks: tracks.mean(axis=0, keepdims=True))
        upright = self.poses.filtered(self.weights(np.array([foot.centre for foot in self.feet])).dot)
        rotations, skeleton = list(mean.rotations), mean.skeleton
        flat = self.poses.filtered(self.weights(np.array([foot.flat_phase for foot in self.feet])).dot)
        for side, leg in enumerate(self.body.legs):
            for bone in (bone for bone in range(len(rotations)) if leg.thigh in skeleton.chain(bone)):
                source = flat if leg.ankle in skeleton.chain(bone) else upright
                rotations[bone] = source.pick(np.array([side])).rotations[bone]
        hips = mean.world(self.body.hips)[0].copy()
        if not self.runs:
            hips[:, 2] = upright.world(self.body.hips)[0][:, 2].mean()
        return replace(mean, rotations=rotations).posed(self.body.hips, hips)

    def _over_ground(self, dense: Motion, leg: Leg) -> tuple[Array, Array]:
        """Return the ball's move to each next sample, along the way and to its left; and the sole's height."""
        ball, ankle = leg.ball_positions(dense), dense.world(leg.ankle)[0]
        moves = to_complex(np.roll(ball, -1, axis=0) - ball) * self.speed / self.velocity + self.length / _PHASES
        sole = np.minimum(ball[:, 2], ankle[:, 2] - self.ankle_height)
        return moves, sole - sole.min()

    def _stance(self, dense: Motion, leg: Leg) -> tuple[float, float]:
        """Return when a foot lands and lifts. Hand-keyed feet slide and float, so this is one loose fit a stride."""
        moves, sole = self._over_ground(dense, leg)
        pace = np.maximum(moves.real, 0) * _PHASES / self.length
        peak_speed = (pace / _STANCE_SPEED) ** 2 + (sole / _STANCE_HEIGHT) ** 2 * (1 if self.runs else 0.25)
        middle = int(gaussian_filter1d(np.minimum(peak_speed, 4), _PHASES / 12, mode="wrap").argmin())
        lifted = np.roll(peak_speed, -middle) > 1
        back, ahead = (int(side.argmax()) / _PHASES for side in (lifted[::-1], lifted))
        duty = np.clip(back + ahead, *(_RUNNING_DUTY if self.runs else _WALKING_DUTY))
        centre = middle / _PHASES + (ahead - back) / 2
        return centre - duty / 2, centre + duty / 2

    def _within_reach(self, posed: Motion, leg: Leg, locking: Array, landing: int) -> float:
        """Return the shift along the way that lets a leg best reach its foot, once that no longer slides."""
        thigh, knee, ankle = (posed.world(bone)[0][landing:] for bone in (leg.thigh, leg.knee, leg.ankle))
        length = vec.length(knee - thigh) + vec.length(ankle - knee)
        level = np.abs(to_complex(ankle - thigh)[:, None] + locking + _SHIFTS * self.velocity / self.speed)
        drop = thigh[:, 2] - ankle[:, 2] + leg.ball_positions(posed)[landing:, 2].clip(0, 0.03)
        lacking = (np.hypot(level, drop[:, None]) - 0.99 * length[:, None]).max(axis=0)
        return float(_SHIFTS[(np.maximum(lacking, 0) + 0.1 * np.abs(_SHIFTS)).argmin()])

    def _progress(self, dense: Motion, leg: Leg, swing: Array) -> Array:
        """Return how far a foot has come at each phase of its swing. It sets off and lands at rest."""
        middles, shares = (swing[1:] + swing[:-1]) / 2, (np.arange(len(swing) - 1) + 0.5) / (len(swing) - 1)
        moves = np.interp(middles, np.arange(_PHASES) / _PHASES, self._over_ground(dense, leg)[0].real, period=1)
        easing = smoothstep(shares / _EASING) * smoothstep((1 - shares) / _EASING)
        progress = accumulate(np.maximum(moves, 0.1 * self.length / _PHASES) * easing)
        return progress / progress[-1]

    def _foot(self, dense: Motion, leg: Leg, lands: float, lifts: float) -> FootCycle:
        half = _PHASES // 2
        swing = np.linspace(lifts, lands + 1, half + 1)
        phases = np.r_[swing, np.linspace(lands + 1, lifts + 1, half + 1)[1:]]
        posed = self.poses.filtered(self.weights(phases).dot)
        ball, (ankle, rotations) = leg.ball_positions(posed), posed.world(leg.ankle)

        way, centre = self.velocity / self.speed, (lands + lifts) / 2
        stood = to_complex(ball[half:]) + way * self.length * (phases[half:] - 1 - centre)
        offset = np.median(stood.real) + 1j * np.median(stood.imag)
        offset += way * self._within_reach(posed, leg, (offset - stood)[:, None], half)
        arc = np.sin(np.pi * np.linspace(0, 1, half + 1))
        aside = ((to_complex(ball) - offset) / way).imag[: half + 1] * arc
        if abs(way.real) > abs(way.imag):
            # A walk along a line leaves no room for the legs to pass, once its feet keep exactly to their prints.
            side, from_ball = (1, -1)[self.body.legs.index(leg)], (ankle - ball)[:, 1]
            offset += 1j * side * max(_LEAST_WIDTH - side * (offset.imag + np.median(from_ball[half:])), 0)
            lacking = np.maximum(_LEAST_WIDTH - side * (offset.imag + from_ball[: half + 1] + aside * way.real), 0)
            aside += side * way.real * lacking * smoothstep(3 * arc)

        height = ball[: half + 1, 2] - ball[half:, 2].min()
        flattest = half + int(np.abs((ankle - ball)[half:, 2] - self.ankle_height)[: half * 2 // 3].argmin())
        flat = _laid_flat(rotations[flattest], (ankle - ball)[flattest], self.ankle_height)
        return FootCycle(
            centre,
            lifts - lands,
            np.array([offset.real, offset.imag]),
            flat,
            phases[flattest],
            np.r_[self._progress(dense, leg, swing), np.ones(half)],
            np.r_[aside, np.zeros(half)],
            np.r_[np.maximum(height, 0), np.zeros(half)],
            quat.continuous(rotations),
            phases,
        )


def gait_cycle(database: Database, rows: Array, runs: bool) -> GaitCycle:
    """`rows` run from a pose to the next like it. Whatever differs between the two is spread over the stride."""
    motion, places, facings = poses_at(database, rows)
    travel, shares = accumulate(database.root_motion[rows[:-1], :2]), np.linspace(0, 1, len(rows))[:, None]
    places = places + np.c_[travel - shares * travel[-1], 0 * shares]
    motion = motion.posed(database.body.hips, places, facings)
    closed = motion.filtered(lambda tracks: (tracks - shares * (tracks[-1] - tracks[0]))[:-1])
    velocity = complex(*travel[-1]) * RATE / closed.frames
    return GaitCycle(database.body, closed, velocity, runs, round(database.ankle_height, 3))


def along_cycle(track: Array, at: Array) -> Array:
    """Return one of a `FootCycle`'s tracks where 0 is lift-off, a half is landing and 1 is the next lift-off."""
    return interpolated(at, np.linspace(0, 1, len(track)), track.reshape(len(track), -1)).reshape(-1, *track.shape[1:])


def _overlapping(stances: Array) -> Array:
    """Lengthen a walker's stances until each foot is down before the other lifts."""
    stances = stances.copy()
    stances[1] += np.ceil(stances[0].mean() - stances[1].mean())
    for leaving, landing, lap in ((0, 1, 0), (1, 0, 1)):
        lacking = max(_DOUBLE_SUPPORT - (stances[leaving, 1] - stances[landing, 0] - lap), 0)
        stances[leaving, 1] += lacking / 2
        stances[landing, 0] -= lacking / 2
    stances[:, 1] = np.minimum(stances[:, 1], stances[:, 0] + 0.8)
    return stances


def _laid_flat(rotation: Array, heel: Array, ankle_height: float) -> Array:
    """Return a foot's rotation, pitched until its ankle is as high over its ball as in a flat foot."""
    level = heel * [1, 1, 0]
    wanted = vec.unit(level) * np.sqrt(max(vec.squared_length(heel) - ankle_height**2, 1e-6)) + [0, 0, ankle_height]
    return quat.multiply(quat.between(heel, wanted), rotation)
