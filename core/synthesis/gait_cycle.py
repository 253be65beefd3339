"""One stride from the user's clips, taken apart into what the body does and how each foot steps."""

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

_SAMPLES = 120  # of a stride
_LANDING = _SAMPLES // 2  # the sample of a `FootCycle` on which the foot lands
_SMOOTHING = 0.7  # frames; enough to take a pop out of hand-set keys

# Finding a foot's stance:
_STANCE_HEIGHT, _STANCE_SPEED = 0.05, 0.7  # m, and a share of the body's; lower and slower than both, a foot is down
_WALKING_HEIGHT_WEIGHT = 0.25  # a hand-keyed walker's feet float, so their height counts for less
_MOST_SWING_SCORE = 4.0  # so that the fastest part of a swing does not outweigh the rest
_STANCE_BLUR = _SAMPLES / 12  # samples
_WALKING_DUTY, _RUNNING_DUTY = (0.5, 0.64), (0.16, 0.45)  # the least and most of a stride that is spent on the ground
_DOUBLE_SUPPORT = 0.08  # of a stride; the least time for which both feet of a walker's pair are down
_MOST_DUTY = 0.8  # after stances are lengthened for that
_FLAT_WITHIN = _LANDING * 2 // 3  # samples after landing; later, the heel is lifting

# Placing its footprint:
_SHIFTS = np.linspace(-0.1, 0.1, 21)  # m by which a footprint may be moved, to bring it within reach
_SHIFT_WEIGHT = 0.1  # of a shift, against the reach that is lacking
_FULL_REACH = 0.99  # of a leg's length
_MOST_FLOAT = 0.03  # m by which a planted foot may be above the ground in the clip, and will be lowered
_LEAST_WIDTH = 0.06  # m from the midline to an ankle
_WIDENING_RATE = 3.0  # a swing is fully widened from a third of the height of its arc

_EASING = 0.14  # of a swing, in which the foot gathers speed or loses it
_SLOWEST_SWING = 0.1  # of the body's speed, so that a swing always advances


@dataclass(frozen=True, eq=False)
class FootCycle:
    """Tracks are sampled evenly from lift-off to landing, and then evenly from there to the next lift-off."""

    centre: float  # of its stance, as a phase of the stride
    duty: float  # the share of the stride that it stands for
    offset: Array  # of its ball from the root, in the middle of the stance
    flat_rotation: Array
    flat_phase: float  # when it is nearest to lying flat
    progress: Array  # from one footprint at 0 to the next at 1
    sideways: Array  # from the line between those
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
    def direction(self) -> complex:
        return self.velocity / self.speed

    @property
    def is_sideways(self) -> bool:
        return abs(self.velocity.real) <= abs(self.velocity.imag)

    @property
    def length(self) -> float:
        return self.speed * self.poses.frames / RATE

    def weights(self, phases: Array) -> Array:
        """Return the matrix that takes `poses` to the poses at these phases of the stride."""
        count = self.poses.frames
        apart = (phases[:, None] * count - np.arange(count) + count / 2) % count - count / 2
        weights = np.exp(-0.5 * (apart / _SMOOTHING) ** 2)
        return weights / weights.sum(axis=1, keepdims=True)

    def pair_means(self, values: Array) -> Array:
        """Return, for values with a row for each leg, the mean of each leg's and its partner's."""
        means = values.copy()
        for left, right in self.body.leg_pairs:
            means[[left, right]] = (values[left] + values[right]) / 2
        return means

    def at(self, phases: Array) -> Motion:
        return self.poses.filtered(self.weights(phases).dot)

    @cached_property
    def feet(self) -> list[FootCycle]:
        dense = self.at(np.arange(_SAMPLES) / _SAMPLES)
        stances = np.array([self._stance(dense, leg) for leg in self.body.legs])
        if not self.runs:
            for left, right in self.body.leg_pairs:
                stances[[left, right]] = _overlapping(stances[[left, right]])
        return [self._foot(dense, leg, *stance) for leg, stance in zip(self.body.legs, stances, strict=True)]

    @cached_property
    def neutral(self) -> Motion:
        """The pose that is left when the stride shrinks to nothing: the mean one, with each leg as it stands."""
        mean = self.poses.filtered(lambda tracks: tracks.mean(axis=0, keepdims=True))
        mid_stance = self.at(np.array([foot.centre for foot in self.feet]))
        flat = self.at(np.array([foot.flat_phase for foot in self.feet]))
        rotations = list(mean.rotations)
        for index, leg in enumerate(self.body.legs):
            for bone in range(len(rotations)):
                chain = mean.skeleton.chain(bone)
                if leg.thigh in chain:
                    source = flat if leg.ankle in chain else mid_stance
                    rotations[bone] = source.pick(np.array([index])).rotations[bone]
        hips = mean.world(self.body.hips)[0].copy()
        if not self.runs:
            hips[:, 2] = mid_stance.world(self.body.hips)[0][:, 2].mean()
        return replace(mean, rotations=rotations).posed(self.body.hips, hips)

    def _ground_moves(self, dense: Motion, leg: Leg) -> Array:
        """Return how far the ball moves over the ground to each next sample, in the direction of movement."""
        ball = leg.ball_positions(dense)
        moves = to_complex(np.roll(ball, -1, axis=0) - ball) * self.speed / self.velocity
        return moves.real + self.length / _SAMPLES

    def _stance(self, dense: Motion, leg: Leg) -> tuple[float, float]:
        """Return the phases at which a foot lands and lifts. Hand-keyed feet slide and float, so the fit is loose."""
        sole = np.minimum(leg.ball_positions(dense)[:, 2], dense.world(leg.ankle)[0][:, 2] - self.ankle_height)
        speed = np.maximum(self._ground_moves(dense, leg), 0) * _SAMPLES / self.length
        height_score = ((sole - sole.min()) / _STANCE_HEIGHT) ** 2 * (1 if self.runs else _WALKING_HEIGHT_WEIGHT)
        swing_score = (speed / _STANCE_SPEED) ** 2 + height_score
        middle = int(gaussian_filter1d(np.minimum(swing_score, _MOST_SWING_SCORE), _STANCE_BLUR, mode="wrap").argmin())
        swinging = np.roll(swing_score, -middle) > 1
        before, after = int(swinging[::-1].argmax()) / _SAMPLES, int(swinging.argmax()) / _SAMPLES
        duty = np.clip(before + after, *(_RUNNING_DUTY if self.runs else _WALKING_DUTY))
        centre = middle / _SAMPLES + (after - before) / 2
        return centre - duty / 2, centre + duty / 2

    def _foot(self, dense: Motion, leg: Leg, lands: float, lifts: float) -> FootCycle:
        swing_phases = np.linspace(lifts, lands + 1, _LANDING + 1)
        phases = np.r_[swing_phases, np.linspace(lands + 1, lifts + 1, _LANDING + 1)[1:]]
        swing, stance = slice(_LANDING + 1), slice(_LANDING, None)
        posed, centre = self.at(phases), (lands + lifts) / 2
        ball, (ankle, rotations) = leg.ball_positions(posed), posed.world(leg.ankle)
        to_ankle = ankle - ball

        # The footprint is where the ball stands on the whole, once the root's motion is added back.
        standing = to_complex(ball[stance]) + self.direction * self.length * (phases[stance] - 1 - centre)
        offset = np.median(standing.real) + 1j * np.median(standing.imag)
        offset += self.direction * self._shift_into_reach(posed, leg, offset - standing)
        arc = np.sin(np.pi * np.linspace(0, 1, _LANDING + 1))
        sideways = ((to_complex(ball) - offset) / self.direction).imag[swing] * arc
        if not self.is_sideways:
            # A walk along one line leaves the legs no room to pass, once its feet keep exactly to their footprints.
            forward = self.direction.real
            offset += 1j * leg.side * max(_LEAST_WIDTH - leg.side * (offset.imag + np.median(to_ankle[stance, 1])), 0)
            width = leg.side * (offset.imag + to_ankle[swing, 1] + sideways * forward)
            sideways += leg.side * forward * np.maximum(_LEAST_WIDTH - width, 0) * smoothstep(_WIDENING_RATE * arc)

        flattest = _LANDING + int(np.abs(to_ankle[stance, 2] - self.ankle_height)[:_FLAT_WITHIN].argmin())
        return FootCycle(
            centre=centre,
            duty=lifts - lands,
            offset=np.array([offset.real, offset.imag]),
            flat_rotation=_laid_flat(rotations[flattest], to_ankle[flattest], self.ankle_height),
            flat_phase=phases[flattest],
            progress=np.r_[self._progress(dense, leg, swing_phases), np.ones(_LANDING)],
            sideways=np.r_[sideways, np.zeros(_LANDING)],
            height=np.r_[np.maximum(ball[swing, 2] - ball[stance, 2].min(), 0), np.zeros(_LANDING)],
            rotations=quat.continuous(rotations),
            phases=phases,
        )

    def _shift_into_reach(self, posed: Motion, leg: Leg, locking: Array) -> float:
        """Return the shift of a footprint that lets the leg best reach it. `locking` stops the foot from sliding."""
        thigh, knee, ankle = (posed.world(bone)[0][_LANDING:] for bone in (leg.thigh, leg.knee, leg.ankle))
        length = vec.length(knee - thigh) + vec.length(ankle - knee)
        horizontal = np.abs((to_complex(ankle - thigh) + locking)[:, None] + _SHIFTS * self.direction)
        vertical = thigh[:, 2] - ankle[:, 2] + leg.ball_positions(posed)[_LANDING:, 2].clip(0, _MOST_FLOAT)
        lacking = (np.hypot(horizontal, vertical[:, None]) - _FULL_REACH * length[:, None]).max(axis=0)
        return float(_SHIFTS[(np.maximum(lacking, 0) + _SHIFT_WEIGHT * np.abs(_SHIFTS)).argmin()])

    def _progress(self, dense: Motion, leg: Leg, swing_phases: Array) -> Array:
        """Return how far a foot has come at each phase of its swing. It sets off and lands at rest."""
        middles = (swing_phases[1:] + swing_phases[:-1]) / 2
        shares = (np.arange(len(middles)) + 0.5) / len(middles)
        moves = np.interp(middles, np.arange(_SAMPLES) / _SAMPLES, self._ground_moves(dense, leg), period=1)
        easing = smoothstep(shares / _EASING) * smoothstep((1 - shares) / _EASING)
        progress = accumulate(np.maximum(moves, _SLOWEST_SWING * self.length / _SAMPLES) * easing)
        return progress / progress[-1]


def gait_cycle(database: Database, rows: Array, runs: bool) -> GaitCycle:
    """`rows` run from a pose to the next like it. Whatever differs between the two is spread over the stride."""
    motion, hips_positions, hips_rotations = poses_at(database, rows)
    root, shares = accumulate(database.root_motion[rows[:-1], :2]), np.linspace(0, 1, len(rows))[:, None]
    # What the root does beyond moving evenly goes onto the hips.
    hips_positions = hips_positions + np.c_[root - shares * root[-1], np.zeros(len(rows))]
    motion = motion.posed(database.body.hips, hips_positions, hips_rotations)
    closed = motion.filtered(lambda tracks: (tracks - shares * (tracks[-1] - tracks[0]))[:-1])
    velocity = complex(*root[-1]) * RATE / closed.frames
    return GaitCycle(database.body, closed, velocity, runs, round(database.ankle_height, 3))


def along_cycle(track: Array, foot_phases: Array) -> Array:
    """Sample one of a `FootCycle`'s tracks, where 0 is lift-off, a half is landing and 1 is the next lift-off."""
    rows = interpolated(foot_phases, np.linspace(0, 1, len(track)), track.reshape(len(track), -1))
    return rows.reshape(-1, *track.shape[1:])


def _overlapping(stances: Array) -> Array:
    """Lengthen two legs' stances, given as landing and lift-off, until each lands before the other lifts."""
    stances = stances.copy()
    stances[1] += np.ceil(stances[0].mean() - stances[1].mean())
    for leaving, landing, lap in ((0, 1, 0), (1, 0, 1)):
        lacking = max(_DOUBLE_SUPPORT - (stances[leaving, 1] - stances[landing, 0] - lap), 0)
        stances[leaving, 1] += lacking / 2
        stances[landing, 0] -= lacking / 2
    stances[:, 1] = np.minimum(stances[:, 1], stances[:, 0] + _MOST_DUTY)
    return stances


def _laid_flat(rotation: Array, to_ankle: Array, ankle_height: float) -> Array:
    """Return a foot's rotation, pitched until its ankle is as high over its ball as in a flat foot."""
    horizontal = np.sqrt(max(vec.squared_length(to_ankle) - ankle_height**2, 1e-6))
    wanted = vec.unit(to_ankle * [1, 1, 0]) * horizontal + [0, 0, ankle_height]
    return quat.multiply(quat.between(to_ankle, wanted), rotation)
