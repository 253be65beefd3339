"""Finds the whole strides in a database's clips, and picks the one that best stands for a gait."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..clips.key_joints import KeyJoints
from ..math import vectors as vec
from ..math.filters import RATE, accumulate, blur
from ..math.vectors import Array, to_complex
from .database import Database, cached_per_database

_A_WALK = re.compile(r"(?!.*(run|jog|sprint)).*walk", re.IGNORECASE)
_SHORTEST, _LONGEST = 0.35 * RATE, 3.0 * RATE  # frames
_SLOWEST = 0.15  # m/s
_LEAST_SPREAD = 0.25  # m over which the gap between the feet must range
_HIGHEST_FEET = 0.08, 0.3  # m of the lower foot over the floor on average, walking and running
_MOST_BOUNCE = 0.11  # m of the hips, as a standard deviation
_MOST_TURNING = 1.2  # rad/s
_MOST_MISMATCH = 40.0  # pose cost between a stride's first and last frames
LEAST_ARM_SWING = 0.03  # m, as a standard deviation
_WIDEST_BEARING = 0.5, 0.9  # rad from the way that is wanted: forward, which the starter set can do; and any other
_ODD = 10.0  # oddness above which a gait is a crouch, a crawl or the like
# The differences that count as much as each other in choosing a stride.
_SPEED_RATIO, _TURNING, _SPEED_CHANGE, _BEARING, _MISMATCH = 0.3, 0.25, 0.15, 0.2, 3.0
_LIMP = 0.007  # m
_STIFF_ARMS = 6.0


class ClipRange(NamedTuple):
    """Frames of a clip, in terms that a stored plan can keep."""

    key: int
    first: int
    last: int

    def rows(self, database: Database) -> Array | None:
        count = self.last - self.first + 1
        row = database.row_of(self.key, False, self.first, count)
        return None if row is None else row + np.arange(count)


@dataclass(frozen=True, eq=False)
class Strides:
    """One row for each stride: from a pose to the next like it, a left and a right step later."""

    database: Database
    first: Array
    last: Array
    speed: Array
    bearing: Array  # of the travel from the facing
    runs: Array
    gait_penalty: Array
    flaws: Array  # what makes it a poor one to repeat, whatever is wanted

    def best(self, usable: Array, speed: float, bearing: float, any_gait: bool, costs: Array) -> int | None:
        """Return the stride to play at a speed, among those whose rows are all `usable`. `costs` are by clip.

        A walk seldom stands for a run, or the reverse, unless `any_gait` says that these clips were asked for.
        """
        aside = np.abs(np.angle(np.exp(1j * (self.bearing - bearing))))
        fits = (_sums(~usable, self.first, self.last + 1) == 0) & (aside < _WIDEST_BEARING[bool(bearing)])
        if not any_gait and (fits & (self.gait_penalty < _ODD)).any():
            fits &= self.gait_penalty < _ODD
        same_gait = fits & (self.runs == (speed > self.database.body.gait.fastest_walk))
        either = (
            any_gait
            or self.database.body.gait.either_gait_speeds[0] < speed < self.database.body.gait.either_gait_speeds[1]
        )
        fits = fits if either and not same_gait.any() else same_gait
        if not fits.any():
            return None
        totals = self.flaws + (np.log(self.speed / speed) / _SPEED_RATIO) ** 2 + (aside / _BEARING) ** 2
        totals = totals + costs[self.database.clip[self.first]] + 2 * self.gait_penalty * (not any_gait)
        return int(np.where(fits, totals, np.inf).argmin())

    def span(self, stride: int) -> ClipRange:
        database, first, last = self.database, self.first[stride], self.last[stride]
        return ClipRange(
            database.clips[database.clip[first]].key, int(database.frame[first]), int(database.frame[last])
        )


@cached_per_database
def strides_of(database: Database) -> Strides:
    joints = database.joints
    spread = _spread(database, joints)
    own = [(start, len(segment.root)) for start, segment in zip(database.starts, database.segments, strict=True)]
    own = [place for place, segment in zip(own, database.segments, strict=True) if not segment.mirrored]
    pairs = [start + _windows(spread[start : start + count]) for start, count in own]
    first, last = np.concatenate(pairs).T
    last, mismatch = _closest_ends(database, first, last)

    def mean(values: Array) -> Array:
        return _sums(values, first, last) / (last - first)

    def covariance(one: Array, other: Array) -> Array:
        return mean(one * other) - mean(one) * mean(other)

    velocity, turning = mean(to_complex(database.root_motion)), mean(database.root_motion[:, 2])
    speed, turning = np.maximum(np.abs(velocity) * RATE, 1e-6), turning * RATE
    hands = joints.hands[..., 0] - joints.hips[:, None, 0]
    arm_swing = np.minimum(*(covariance(hand, hand) for hand in hands.T))
    # A walker vaults over the planted leg, so is lowest with the feet apart. A runner is then in the air.
    bounds = (covariance(np.abs(spread), joints.hips[:, 2]) > 0) & (mean(~database.contacts.any(axis=1)) > 0.1)
    # A capture's noise, or a tilted floor, would be repeated as a limp.
    limp = np.hypot(
        mean(np.diff(joints.ankles[..., 2])[:, 0]), covariance(database.contacts @ [1, -1], joints.hips[:, 2])
    )
    flaws = (
        mismatch / _MISMATCH
        + (turning / _TURNING) ** 2
        + ((database.speeds[last] - database.speeds[first]) / speed / _SPEED_CHANGE) ** 2
        + _STIFF_ARMS * (arm_swing < LEAST_ARM_SWING**2)
        + mean(database.fidget_penalty) / 4
        + np.minimum((limp / _LIMP) ** 2, _STIFF_ARMS)
    )
    sound = (speed > _SLOWEST) & (np.abs(turning) < _MOST_TURNING) & (mismatch < _MOST_MISMATCH)
    sound &= covariance(spread, spread) > _LEAST_SPREAD**2 / 8
    runs = (speed > database.body.gait.certain_run_speed) | (bounds & (speed > 0.7 * database.body.gait.fastest_walk))
    # A hand-keyed walk may float and slide so much that only its name tells it from a run.
    clips = zip(database.clips, database.indexed, strict=True)
    named = np.array([entry.in_place and bool(_A_WALK.match(clip.name)) for clip, entry in clips])[database.clip[first]]
    # Hopping and climbing also pass one foot by the other.
    sound &= mean(joints.balls[..., 2].min(axis=1)) < np.where(runs | named, *_HIGHEST_FEET[::-1])
    sound &= covariance(joints.hips[:, 2], joints.hips[:, 2]) < _MOST_BOUNCE**2
    columns = first, last, speed, np.angle(velocity), runs & ~named, mean(database.posture_penalty), flaws
    return Strides(database, *(column[sound] for column in columns))


@cached_per_database
def walk_cycles(database: Database) -> Array:
    """Return whether each clip is a loop of walking, however fast its feet say that it goes."""
    strides, loops = strides_of(database), [entry.period < entry.motion.frames for entry in database.indexed]
    clips, own = np.arange(len(loops)), database.clip[strides.first]
    return np.array(loops) & np.isin(clips, own) & ~np.isin(clips, own[strides.runs])


def _sums(values: Array, starts: Array, stops: Array) -> Array:
    totals = accumulate(values)
    return totals[stops] - totals[starts]


def _spread(database: Database, joints: KeyJoints) -> Array:
    """Return how far the left foot leads the right, along the way that the body goes."""
    way, apart = (
        vec.unit(blur(database.root_motion[:, :2], 0.3)),
        (joints.ankles[:, 0] - joints.ankles[:, 1]),
    )
    # Side steps open and close the feet about their usual width.
    return way[:, 0] * apart[:, 0] + way[:, 1] * (apart[:, 1] - blur(apart[:, 1], 0.6))


def _windows(spread: Array) -> Array:
    """Return the first and last frames of strides. The feet pass each other twice in one."""
    before = np.flatnonzero((spread[:-1] > 0) != (spread[1:] > 0))
    passes = before + spread[before] / (spread[before] - spread[before + 1])
    windows = np.c_[passes[:-2], passes[2:]]
    if len(passes) > 1:
        # A short take may hold a stride only from its very first frame, or up to its last.
        opening, closing = 2 * np.diff(passes)[[0, -1]]
        end = len(spread) - 1
        windows = np.r_[windows, [(0, opening), (end - closing, end)]]
    windows = np.round(windows).astype(int)
    lengths = windows[:, 1] - windows[:, 0]
    inside = (windows[:, 0] >= -1) & (windows[:, 1] <= len(spread))
    return windows[inside & (lengths >= _SHORTEST) & (lengths <= _LONGEST)].clip(0, len(spread) - 1)


def _closest_ends(database: Database, first: Array, last: Array) -> tuple[Array, Array]:
    """Return the row near each stride's end that is most like its first, and the pose cost between them."""
    ends = last[:, None] + np.array([0, -1, 1, -2, 2])
    ends = np.where(database.segment.take(ends, mode="clip") == database.segment[first, None], ends, last[:, None])
    ends = ends.clip(0, len(database.segment) - 1)
    mismatches = vec.squared_length(database.pose_features[ends] - database.pose_features[first, None])
    best = np.arange(len(first)), mismatches.argmin(axis=1)
    return ends[best], mismatches[best]
