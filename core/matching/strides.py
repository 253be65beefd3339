"""Finds the whole strides in a database's clips, and picks the one that best represents a gait."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..math import vectors as vec
from ..math.filters import RATE, accumulate, blur
from ..math.vectors import Array, to_complex
from .database import Database, cached_per_database

LEAST_ARM_SWING = 0.03  # m, as a standard deviation; arms that swing less look stiff

# Finding strides.
_DIRECTION_BLUR = 0.3  # s, on the direction of the root motion
_WIDTH_BLUR = 0.6  # s over which the feet's usual sideways distance is measured
_SHORTEST, _LONGEST = 0.35 * RATE, 3.0 * RATE  # frames
_END_SHIFTS = np.array([0, -1, 1, -2, 2])  # frames by which a stride's end may move to match its start; nearest first

# What counts as a stride at all.
_LEAST_SPEED = 0.15  # m/s
_MOST_TURN_RATE = 1.2  # rad/s
_MOST_SEAM_COST = 40.0  # the squared distance between the pose features of its first and last frames
_LEAST_LEAD_RANGE = 0.25  # m over which one foot's lead on the other must range
_HIGHEST_WALKING_FOOT, _HIGHEST_RUNNING_FOOT = 0.08, 0.3  # m; the mean height of the lowest foot
_MOST_BOUNCE = 0.11  # m; the standard deviation of the hips' height

# Telling a run from a walk.
_RUN_AIRBORNE_SHARE = 0.1  # of a stride's frames; a run has more with no foot down
_SLOWEST_RUN = 0.7  # of the body's fastest walk
_WALK_NAME = re.compile(r"(?!.*(run|jog|sprint)).*walk", re.IGNORECASE)

# Choosing a stride. A difference of one tolerance costs one.
_SEAM_TOLERANCE = 3.0  # of the seam cost
_TURN_RATE_TOLERANCE = 0.25  # rad/s
_SPEED_CHANGE_TOLERANCE = 0.15  # of the speed, from the first frame to the last
_FIDGET_TOLERANCE = 4  # of the fidget penalty
_LIMP_TOLERANCE = 0.007  # m
_SPEED_TOLERANCE = 0.3  # the logarithm of the ratio to the requested speed
_BEARING_TOLERANCE = 0.2  # rad
_STIFF_ARMS_COST = 6.0
_MOST_LIMP_COST = 6.0
_POSTURE_WEIGHT = 2  # on the posture penalty, unless the clips were asked for
_UNUSUAL_POSTURE = 10.0  # the posture penalty of a crouch, a crawl or the like, which is a last resort
# The furthest from the requested bearing, in rad. Forward is stricter, since the starter set can serve there.
_WIDEST_FORWARD_BEARING, _WIDEST_OTHER_BEARING = 0.5, 0.9


class ClipRange(NamedTuple):
    """Frames of a clip, in terms that stay valid when the database is built again.

    Recipes store it in users' files as a plain list, so the order of the fields must not change.
    """

    key: int
    first: int
    last: int

    def rows(self, database: Database) -> Array | None:
        """Return its unmirrored rows, or None if no one segment of the database has them all."""
        count = self.last - self.first + 1
        row = database.row_of(self.key, False, self.first, count)
        return None if row is None else row + np.arange(count)


@dataclass(frozen=True, eq=False)
class Strides:
    """Arrays with an entry for each stride, which goes from a pose to the same pose two steps later."""

    database: Database
    first: Array  # rows
    last: Array
    speed: Array  # m/s
    bearing: Array  # of the root motion from the facing, rad
    runs: Array  # whether it is a run
    posture_penalty: Array  # its mean
    repeat_cost: Array  # how poor a cycle it would make, whatever is requested

    def best(self, usable: Array, speed: float, bearing: float, any_gait: bool, clip_costs: Array) -> int | None:
        """Return the best stride for a speed and a bearing, among those whose rows are all `usable`.

        `any_gait` says that the clips were asked for, so that an unusual posture costs nothing,
        and a walk may serve for a run or the reverse.
        """
        bearing_error = np.abs(np.angle(np.exp(1j * (self.bearing - bearing))))
        eligible = _range_sums(~usable, self.first, self.last + 1) == 0
        eligible &= bearing_error < (_WIDEST_OTHER_BEARING if bearing else _WIDEST_FORWARD_BEARING)
        if not any_gait:
            eligible = _preferring(eligible, self.posture_penalty < _UNUSUAL_POSTURE)

        profile = self.database.body.gait
        same_gait = self.runs == (speed > profile.fastest_walk)
        slowest, fastest = profile.either_gait_speeds
        either_will_do = any_gait or slowest < speed < fastest
        eligible = _preferring(eligible, same_gait) if either_will_do else eligible & same_gait
        if not eligible.any():
            return None

        costs = self.repeat_cost + (np.log(self.speed / speed) / _SPEED_TOLERANCE) ** 2
        costs += (bearing_error / _BEARING_TOLERANCE) ** 2
        costs += clip_costs[self.database.clip[self.first]]
        if not any_gait:
            costs += _POSTURE_WEIGHT * self.posture_penalty
        return int(np.where(eligible, costs, np.inf).argmin())

    def clip_range(self, stride: int) -> ClipRange:
        database, first, last = self.database, self.first[stride], self.last[stride]
        key = database.clips[database.clip[first]].key
        return ClipRange(int(key), int(database.frame[first]), int(database.frame[last]))


class _Windows(NamedTuple):
    """Ranges of rows that may be strides. The methods take a value for each row, and return one for each range."""

    first: Array
    last: Array  # left out of the statistics, since it repeats the first pose

    def mean(self, values: Array) -> Array:
        return _range_sums(values, self.first, self.last) / (self.last - self.first)

    def covariance(self, one: Array, other: Array) -> Array:
        return self.mean(one * other) - self.mean(one) * self.mean(other)

    def variance(self, values: Array) -> Array:
        return self.covariance(values, values)


@cached_per_database
def strides_of(database: Database) -> Strides:
    """Return the strides in a database's unmirrored segments."""
    joints, lead = database.joints, _foot_lead(database)
    windows, seam_cost = _with_matching_ends(database, _find_windows(database, lead))
    velocity = windows.mean(to_complex(database.root_motion))
    speed = np.maximum(np.abs(velocity) * RATE, 1e-6)
    turn_rate = windows.mean(database.root_motion[:, 2]) * RATE
    speed_change = (database.speeds[windows.last] - database.speeds[windows.first]) / speed
    repeat_cost = (
        seam_cost / _SEAM_TOLERANCE
        + (turn_rate / _TURN_RATE_TOLERANCE) ** 2
        + (speed_change / _SPEED_CHANGE_TOLERANCE) ** 2
        + _STIFF_ARMS_COST * _has_stiff_arm(database, windows)
        + windows.mean(database.fidget_penalty) / _FIDGET_TOLERANCE
        + np.minimum((_limp(database, windows) / _LIMP_TOLERANCE) ** 2, _MOST_LIMP_COST)
    )

    looks_like_run = _looks_like_run(database, windows, lead, speed)
    is_named_walk = _is_named_walk(database)[database.clip[windows.first]]
    valid = (speed > _LEAST_SPEED) & (np.abs(turn_rate) < _MOST_TURN_RATE) & (seam_cost < _MOST_SEAM_COST)
    valid &= windows.variance(lead) > _LEAST_LEAD_RANGE**2 / 8  # the variance of a sine with that range
    # Hopping and climbing also pass one foot by the other.
    highest_foot = np.where(looks_like_run | is_named_walk, _HIGHEST_RUNNING_FOOT, _HIGHEST_WALKING_FOOT)
    valid &= windows.mean(joints.balls[..., 2].min(axis=1)) < highest_foot
    valid &= windows.variance(joints.hips[:, 2]) < _MOST_BOUNCE**2
    return Strides(
        database=database,
        first=windows.first[valid],
        last=windows.last[valid],
        speed=speed[valid],
        bearing=np.angle(velocity)[valid],
        runs=(looks_like_run & ~is_named_walk)[valid],
        posture_penalty=windows.mean(database.posture_penalty)[valid],
        repeat_cost=repeat_cost[valid],
    )


@cached_per_database
def walk_cycles(database: Database) -> Array:
    """Return whether each clip is a loop whose strides are all walks, whatever their speed."""
    strides = strides_of(database)
    clips, stride_clips = np.arange(len(database.clips)), database.clip[strides.first]
    loops = np.array([entry.loops for entry in database.indexed])
    return loops & np.isin(clips, stride_clips) & ~np.isin(clips, stride_clips[strides.runs])


def _preferring(eligible: Array, preferred: Array) -> Array:
    """Return the eligible entries that are preferred, or all the eligible ones if none is."""
    both = eligible & preferred
    return both if both.any() else eligible


def _range_sums(values: Array, starts: Array, stops: Array) -> Array:
    totals = accumulate(values)
    return totals[stops] - totals[starts]


def _foot_lead(database: Database) -> Array:
    """Return how far the left foot of the first pair leads the right, along the direction of the root motion."""
    left, right = database.body.leg_pairs[0]
    apart = database.joints.ankles[:, left] - database.joints.ankles[:, right]
    direction = vec.unit(blur(database.root_motion[:, :2], _DIRECTION_BLUR))
    # Side steps open and close the feet about their usual width.
    sideways = apart[:, 1] - blur(apart[:, 1], _WIDTH_BLUR)
    return direction[:, 0] * apart[:, 0] + direction[:, 1] * sideways


def _find_windows(database: Database, lead: Array) -> _Windows:
    found = [
        start + _segment_windows(lead[start : start + len(segment.root)])
        for start, segment in zip(database.segment_starts, database.segments, strict=True)
        if not segment.mirrored
    ]
    return _Windows(*np.concatenate(found).T)


def _segment_windows(lead: Array) -> Array:
    """Return the first and last frame of each possible stride, as (strides, 2). The feet cross twice in a stride."""
    before = np.flatnonzero((lead[:-1] > 0) != (lead[1:] > 0))
    crossings = before + lead[before] / (lead[before] - lead[before + 1])
    windows = np.c_[crossings[:-2], crossings[2:]]
    end = len(lead) - 1
    if len(crossings) > 1:
        # A short segment may hold a stride only from its very first frame, or up to its last.
        first_length, last_length = 2 * np.diff(crossings)[[0, -1]]
        windows = np.r_[windows, [(0, first_length), (end - last_length, end)]]
    windows = np.round(windows).astype(int)
    lengths = windows[:, 1] - windows[:, 0]
    nearly_inside = (windows[:, 0] >= -1) & (windows[:, 1] <= end + 1)
    return windows[nearly_inside & (lengths >= _SHORTEST) & (lengths <= _LONGEST)].clip(0, end)


def _with_matching_ends(database: Database, windows: _Windows) -> tuple[_Windows, Array]:
    """Return the windows with each end moved to the nearby row that is most like its start, and their seam costs."""
    first, last = windows
    ends = last[:, None] + _END_SHIFTS
    in_segment = database.segment.take(ends, mode="clip") == database.segment[first, None]
    ends = np.where(in_segment, ends, last[:, None]).clip(0, len(database.segment) - 1)
    seam_costs = vec.squared_length(database.pose_features[ends] - database.pose_features[first, None])
    best = np.arange(len(first)), seam_costs.argmin(axis=1)
    return _Windows(first, ends[best]), seam_costs[best]


def _has_stiff_arm(database: Database, windows: _Windows) -> Array:
    hands_ahead = database.joints.hands[..., 0] - database.joints.hips[:, None, 0]
    return np.min([windows.variance(hand) for hand in hands_ahead.T], axis=0) < LEAST_ARM_SWING**2


def _limp(database: Database, windows: _Windows) -> Array:
    """Return the greatest difference in height between left and right steps, over the pairs of legs, in m.

    It comes from a capture's noise or from a tilted floor, and would show as a limp once the stride repeats.
    """
    ankle_heights, hip_heights = database.joints.ankles[..., 2], database.joints.hips[:, 2]
    limps = []
    for left, right in database.body.leg_pairs:
        stance_side = database.contacts[:, left].astype(int) - database.contacts[:, right]
        of_ankles = windows.mean(ankle_heights[:, right] - ankle_heights[:, left])
        of_hips = windows.covariance(stance_side, hip_heights)
        limps.append(np.hypot(of_ankles, of_hips))
    return np.max(limps, axis=0)


def _looks_like_run(database: Database, windows: _Windows, lead: Array, speed: Array) -> Array:
    """A walker vaults over the planted leg, so is lowest with the feet apart. A runner is then in the air."""
    profile = database.body.gait
    rises_with_feet_apart = windows.covariance(np.abs(lead), database.joints.hips[:, 2]) > 0
    is_airborne = windows.mean(~database.contacts.any(axis=1)) > _RUN_AIRBORNE_SHARE
    is_fast_enough = speed > _SLOWEST_RUN * profile.fastest_walk
    return (speed > profile.certain_run_speed) | (rises_with_feet_apart & is_airborne & is_fast_enough)


def _is_named_walk(database: Database) -> Array:
    """Return whether each clip is in place and named as a walk.

    A hand-keyed walk may float and slide so much that only its name tells it from a run.
    """
    clips = zip(database.clips, database.indexed, strict=True)
    return np.array([entry.in_place and bool(_WALK_NAME.match(clip.name)) for clip, entry in clips])
