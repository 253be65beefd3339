"""Measures, frame by frame, what the eye would catch in a posed walk."""

from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d

from ..matching.strides import LEAST_ARM_SWING
from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.filters import RATE, accumulate, blur, derivative
from ..math.resampling import cubic_resampling
from ..math.runs import runs, without_short_runs
from ..math.vectors import Array, rotate_z
from .footsteps import sole_heights
from .missing_clips import cues
from .path import lengths_along
from .walk import Walk

_ONE_SECOND = int(RATE)  # frames; about one stride
_GAIT_CHANGE = int(2.4 * RATE)  # frames round a change of gait in which either gait's limits and hip height apply
_LEVEL = 0.02  # m; ground that varies more within a stride bends the legs for a reason
_LOWER_THAN_STRIDE = 0.05  # m; other clips than the gait's own stride may carry the hips this much lower

_SEEN_DOWN_HEIGHT, _SEEN_DOWN_FRAMES = 0.009, 4  # m under the sole; frames
_TOUCHING = 0.015  # m
_CREEPING = 0.025  # m/s; slide is not reported on the frames where the foot is slower
_SLIDE_WINDOW = int(2 * RATE)  # frames over which slide is averaged
_STRAIGHT_KNEE = 0.22  # rad
_SHIN_SAMPLES = 0, 0.33, 0.67, 1  # shares of one shin, whose distance from the other is measured

_CUE_MARGIN = int(0.4 * RATE)  # frames either side of a small move in which its steps may fall
_MISSED_TURN, _MISSED_DISTANCE = 0.3, 0.35  # what the clips may leave out of it: rad, and a share of its length

_ARM_SWING_BLUR = 0.6  # s; about half a stride
_ARM_SWING_WINDOW = int(1.5 * RATE)  # frames of cruising, in the middle of which the arms should swing
_VISIBLE_ARM_SWING = 0.75 * LEAST_ARM_SWING  # m, as a standard deviation
_RIGID_ARM_SWING = 1e-3  # m added to any swing, so that the measure of a rigid arm is finite


class Measures:
    """Samples a walk `RATE` times a second, so that the scene's frame rate has no say in what is found.

    Each public method returns one value for each sample.
    """

    def __init__(self, walk: Walk) -> None:
        self.walk, self.body, trajectory = walk, walk.body, walk.trajectory
        scene_times = np.arange(walk.motion.frames) / walk.motion.rate
        times = np.arange(max(int(scene_times[-1] * RATE + 1e-6), 2) + 1) / RATE
        self._nearest = np.round(times * walk.motion.rate).astype(int).clip(0, len(scene_times) - 1)
        is_resampled = walk.motion.rate != RATE and len(scene_times) > 3
        self._resampling = cubic_resampling(times, scene_times) if is_resampled else None

        # The trajectory's frame at each sample.
        self.frames = np.round(np.interp(times, trajectory.times, np.arange(len(trajectory.times)))).astype(int)
        self.cruise = trajectory.cruise[self.frames]
        self.running = _near_gait_change(trajectory.running[self.frames])
        # What a tag asks for on the spot, such as sitting down, is not judged as a walk.
        self.performing = _near_gait_change(self.of_gait("performs") & ~trajectory.moving[self.frames])

        self._root = self._sampled(walk.root_positions)[:, :2]
        self._cruising = vec.length(derivative(self._root)) > self.cruise / 2
        self._planted = walk.planted[self._nearest]
        self._ground = self._sampled(walk.frames.smooth(walk.footsteps.ground_heights)[walk.frames.keyed])
        highest = maximum_filter1d(self._ground.max(axis=1), _ONE_SECOND)
        self.level = highest - minimum_filter1d(self._ground.min(axis=1), _ONE_SECOND) < _LEVEL

    def of_gait(self, name: str) -> Array:
        """Return a field of the gait that applies."""
        trajectory = self.walk.trajectory
        return np.array([getattr(gait, name) for gait in trajectory.gaits])[trajectory.gait_index[self.frames]]

    def floating(self) -> Array:
        """The height of the lowest sole, in m. A single frame in the air is not seen."""
        return minimum_filter1d(self._sole_heights.min(axis=1), 2)

    def sinking(self) -> Array:
        """How far the hips are below their usual height over the lowest sole, in m."""
        lowest_sole = (self._sole_heights + self._ground).min(axis=1)
        heights = self._joint(self.body.hips)[:, 2] - lowest_sole
        usual = self.of_gait("hip_height")
        for stride_height in np.unique(usual):
            in_gait = usual == stride_height
            cruising = in_gait & self._cruising & self.level
            if cruising.sum() > _ONE_SECOND:
                usual[in_gait] = max(np.median(heights[cruising]), stride_height - _LOWER_THAN_STRIDE)
        return minimum_filter1d(usual, _GAIT_CHANGE) - heights

    def gliding(self) -> Array:
        """How far the body moves from a foot's lift-off to its landing, in m."""
        return self._swing_lengths(self._planted)

    def skimming(self) -> Array:
        """The same, between footfalls that last long enough to be seen."""
        # Toes that bend are seen to stand only once their ball is down.
        bends = [foot.sole.bends for foot in self.walk.footsteps.feet]
        balls = self._sampled(np.stack([leg.ball_positions(self.walk.motion)[:, 2] for leg in self.body.legs], axis=1))
        down = np.where(bends, balls - self._ground, self._sole_heights) < _SEEN_DOWN_HEIGHT
        seen = np.stack([without_short_runs(foot, _SEEN_DOWN_FRAMES) for foot in down.T], axis=1)
        return self._swing_lengths(seen) * self.level * (self.cruise < self.body.gait.sprint_speed)

    def leaning(self) -> Array:
        """How far the body has moved with all feet planted, in m."""
        distances = np.zeros(len(self.frames))
        for start, stop in runs(self._planted.all(axis=1)).tolist():
            distances[start:stop] = vec.length(self._root[start:stop] - self._root[start])
        return distances

    def splitting(self) -> Array:
        """How far apart the ankles of a pair of legs are while both are planted, in m."""
        ankles, planted = self._legs[2], self._planted.T
        gaps = [vec.length(ankles[a] - ankles[b]) * (planted[a] & planted[b]) for a, b in self.body.leg_pairs]
        # Wide shoes stand apart anyway.
        widest = max(foot.sole.width for foot in self.walk.footsteps.feet)
        return np.sqrt((np.max(gaps, axis=0) ** 2 - max(widest - self.body.gait.ankle_gap, 0) ** 2).clip(0))

    def marching(self) -> Array:
        """How long the character should have been standing, in s, where a foot is in the air."""
        busy = self.walk.trajectory.moving.copy()
        for start, stop in self.walk.trajectory.turns.tolist():
            busy[start:stop] = True
        busy, seconds = busy[self.frames], np.zeros(len(self.frames))
        for start, stop in runs(~busy).tolist():
            # At either end of the walk there is no stop or start to excuse a step.
            since = np.arange(stop - start) + (0 if start else len(busy))
            until = np.arange(stop - start)[::-1] + (0 if stop < len(busy) else len(busy))
            seconds[start:stop] = np.minimum(since, 2 * until) / RATE
        return seconds * ~self._planted.all(axis=1)

    def sliding(self) -> Array:
        """The mean speed of the slowest point on the ground, in m/s. A foot that rolls always has one that is still."""
        points = np.concatenate(self._soles, axis=2)
        touching = np.maximum(points[1:, 2], points[:-1, 2]) < _TOUCHING
        speeds = np.hypot(*np.diff(points[:, :2], axis=0).swapaxes(0, 1)) * RATE
        speeds = np.where(touching, speeds, np.inf).min(axis=1)
        # The frames on which a runner lands and leaves are partly in the air.
        speeds = np.r_[np.where(np.isfinite(maximum_filter1d(speeds, 3)) & self.level[1:], speeds, 0), 0]
        return uniform_filter1d(speeds, _SLIDE_WINDOW, mode="constant") * (speeds > _CREEPING)

    def jolts(self) -> Array:
        """The greatest acceleration of the hips, hands and ankles, in m/s²."""
        bones = [self.body.hips, *self.body.hands, *(leg.ankle for leg in self.body.legs)]
        second_differences = np.diff(np.stack([self._joint(bone) for bone in bones]), 2, axis=1)
        return np.pad(vec.length(second_differences).max(axis=0) * RATE**2, 1)

    def snapping(self) -> Array:
        """How much a straight knee's rate of bending changes in a frame, in rad."""
        thighs, shins = vec.unit(np.diff(self._legs, axis=0))
        bends = np.arccos(np.clip(vec.dot(thighs, shins), -1, 1))
        return np.pad((np.diff(bends, 2) * (bends[:, 1:-1] < _STRAIGHT_KNEE)).max(axis=0), 1)

    def crossing(self) -> Array:
        """A shin's width over the least gap between the middles of two shins."""
        knees, shins = self._legs[1], self._legs[2] - self._legs[1]
        gaps = [
            vec.nearest_on_segments(knees[other] - knees[one] - share * shins[one], shins[other])[1]
            for one, other in combinations(range(len(knees)), 2)
            for share in _SHIN_SAMPLES
        ]
        return self.body.gait.shin_width / (np.min(gaps, axis=0) + 1e-6)

    def dragging(self) -> Array:
        """What the clips leave out of a small move between two stands, over what they may.

        Such a move changes the trajectory features too little for the search to notice.
        """
        trajectory, database, rows = self.walk.trajectory, self.walk.plan.database, self.walk.plan.rows
        steps = database.root_motion[rows]
        angle, distance = accumulate(steps[:, 2]), accumulate(vec.length(steps[:, :2]))
        missed = np.zeros(len(rows))
        for recipe, start, stop in cues(trajectory):
            first, last = max(start - _CUE_MARGIN, 0), min(stop + _CUE_MARGIN, len(rows) - 1)
            if recipe.kind == "turn":
                wanted = trajectory.headings[last] - trajectory.headings[first]
                missed[start:stop] = abs(angle[last] - angle[first] - wanted) / _MISSED_TURN
            else:
                stepped = 0.0 if database.contacts[rows[first:last]].all() else distance[last] - distance[first]
                missed[start:stop] = abs(stepped / recipe.shape[0] - 1) / _MISSED_DISTANCE
        return missed[self.frames]

    def stiffness(self) -> Array:
        """The least arm swing that shows, over the hands' own; only where the gait's stride swings its arms."""
        hips, headings = self._joint(self.body.hips), self._sampled(self.walk.root_headings)
        ahead = np.stack([rotate_z(self._joint(hand) - hips, -headings)[:, 0] for hand in self.body.hands], axis=1)
        variance = blur((ahead - blur(ahead, _ARM_SWING_BLUR)) ** 2, _ARM_SWING_BLUR)
        is_judged = minimum_filter1d(self._cruising, _ARM_SWING_WINDOW) * self.of_gait("swings_arms")
        return is_judged * _VISIBLE_ARM_SWING / (np.sqrt(variance.min(axis=1)) + _RIGID_ARM_SWING)

    def _sampled(self, track: Array) -> Array:
        return track[self._nearest] if self._resampling is None else self._resampling.dot(track)

    def _joint(self, bone: int) -> Array:
        return self._sampled(self.walk.motion.world(bone)[0])

    @cached_property
    def _legs(self) -> Array:
        """The thigh, knee and ankle joints, as (joints, legs, samples, 3)."""
        joints = [[self._joint(bone) for bone in (leg.thigh, leg.knee, leg.ankle)] for leg in self.body.legs]
        return np.array(joints).swapaxes(0, 1)

    @cached_property
    def _soles(self) -> list[Array]:
        """Each sole's points, with their heights over its ground, as (samples, 3, points)."""
        walk, soles = self.walk, []
        for index, (leg, foot) in enumerate(zip(self.body.legs, walk.footsteps.feet, strict=True)):
            sole, ball = foot.sole, self._sampled(leg.ball_positions(walk.motion))
            rotations = (vec.unit(self._sampled(quat.continuous(each))) for each in sole.rotations(walk.motion, leg))
            points = sole.offsets(*rotations)
            over_floor = ball[:, 2] - self._ground[:, index] + walk.trajectory.request.ball_height
            points[:, 2] = sole_heights(points, over_floor, foot.ground_normal[self.frames])
            points[:, :2] += ball[:, :2, None]
            soles.append(points)
        return soles

    @cached_property
    def _sole_heights(self) -> Array:
        """The height of each sole's lowest point, as (samples, feet)."""
        return np.stack([points[:, 2].min(axis=1) for points in self._soles], axis=1)

    def _swing_lengths(self, down: Array) -> Array:
        distance = lengths_along(self._root)
        lengths = np.zeros(len(distance))
        for foot in down.T:
            for start, stop in runs(~foot).tolist():
                length = distance[min(stop, len(distance) - 1)] - distance[max(start - 1, 0)]
                lengths[start:stop] = np.maximum(lengths[start:stop], length)
        return lengths


def _near_gait_change(mask: Array) -> Array:
    return np.asarray(maximum_filter1d(mask, _GAIT_CHANGE), bool)
