"""Measures, frame by frame, what the eye would catch in a performed walk."""

from functools import cached_property

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d

from ..matching.database import Database
from ..matching.strides import LEAST_ARM_SWING
from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.filters import RATE, accumulate, blur, derivative
from ..math.resampling import cubic_resampling
from ..math.runs import runs, without_short_runs
from ..math.vectors import Array, rotate_z
from ..rig.body import Leg
from .missing_clips import cues
from .trajectory import Trajectory
from .walker import Walk

_CREEPING = 0.025  # m/s; a slower foot is not where the slide is
_TOUCHING = 0.015  # m; twice that for a runner, whose shoes swing far below the joints
_STRAIGHT_KNEE = 0.22  # rad
_SHIN_WIDTH = 0.084  # m
_UNMADE_TURN, _UNMADE_WAY = 0.3, 0.35  # rad; share of the distance
SPRINT = 4.5  # m/s; beyond this, longer and harder steps are to be expected
_DOWN, _SEEN_DOWN = 0.009, 4  # m under the ball; frames
_HEEL = 0.04  # m behind the ankle
_LEVEL = 0.02  # m; ground that varies more within a stride bends the legs for a reason
_STYLE_CHANGE = 1.2  # s either side of a change of gait, in which the hips may be at either's height


class Measures:
    """A walk `RATE` times a second, so that the scene's own rate has no say in what is found."""

    def __init__(self, database: Database, trajectory: Trajectory, rows: Array, walk: Walk) -> None:
        self.database, self.trajectory, self.rows, self.walk = database, trajectory, rows, walk
        own = np.arange(walk.motion.frames) / walk.motion.rate
        times = np.arange(max(int(own[-1] * RATE + 1e-6), 2) + 1) / RATE
        self._nearest = np.round(times * walk.motion.rate).astype(int).clip(0, len(own) - 1)
        is_resampled = walk.motion.rate != RATE and len(own) > 3
        self._evenly = cubic_resampling(times, own).dot if is_resampled else lambda track: track[self._nearest]
        self.frames = np.round(np.interp(times, trajectory.times, np.arange(len(rows)))).astype(int)
        self.gait_index, self.travelling = trajectory.gait_index[self.frames], trajectory.travelling[self.frames]
        self.running = np.asarray(
            maximum_filter1d(trajectory.running[self.frames], int(2 * _STYLE_CHANGE * RATE)), bool
        )
        self.cruising = vec.length(derivative(self._evenly(walk.places)[:, :2])) > trajectory.cruise[self.frames] / 2
        # What a tag asks for on the spot, such as sitting down, is not judged as a walk.
        performing = self.of_gait("performs") & ~self.travelling
        self.performing = np.asarray(maximum_filter1d(performing, int(2 * _STYLE_CHANGE * RATE)), bool)
        self.levels = self._evenly(walk.levels)
        highest, lowest = self.levels.max(axis=1), self.levels.min(axis=1)
        self.level = maximum_filter1d(highest, int(RATE)) - minimum_filter1d(lowest, int(RATE)) < _LEVEL

    def of_gait(self, name: str) -> Array:
        return np.array([getattr(gait, name) for gait in self.trajectory.gaits])[self.gait_index]

    def _track(self, bone: int) -> Array:
        return self._evenly(self.walk.motion.world(bone)[0])

    @cached_property
    def soles(self) -> Array:
        """The ball and the heel of each foot, over its ground, as (frames, feet, points, 3)."""
        legs, motion = self.database.body.legs, self.walk.motion
        feet = [[leg.track(motion), motion.point(leg.ankle, self._heel(leg))] for leg in legs]
        soles = np.stack([np.stack([self._evenly(point) for point in foot], axis=1) for foot in feet], axis=1)
        soles[..., 2] -= self.levels[..., None]
        return soles

    def _heel(self, leg: Leg) -> Array:
        """Return the heel in the ankle's axes, from the frame on which the foot lies flattest."""
        ankle, rotation = self.walk.motion.world(leg.ankle)
        back, planted = ankle - leg.track(self.walk.motion), self.walk.planted[:, self.database.body.legs.index(leg)]
        frame = int((np.abs(back[:, 2] - self.database.ankle_height) + ~planted).argmin())
        heel = _HEEL * vec.unit(back[frame] * [1, 1, 0]) - [0, 0, self.database.ankle_height]
        return quat.rotate(quat.inverse(rotation[frame]), heel)

    def floating(self) -> Array:
        # A single frame is not seen.
        return minimum_filter1d(self.soles[..., 2].min(axis=(1, 2)), 2)

    def sinking(self) -> Array:
        body = self.database.body
        heights = self._track(body.hips)[:, 2] - (self.soles[..., 2].min(axis=2) + self.levels).min(axis=1)
        usual = self.of_gait("height")
        for own in (usual == height for height in np.unique(usual)):
            if (own & self.cruising & self.level).sum() > RATE:
                # Other clips than the gait's own stride may carry the hips a little higher or lower.
                usual[own] = max(np.median(heights[own & self.cruising & self.level]), usual[own][0] - 0.05)
        return minimum_filter1d(usual, int(2 * _STYLE_CHANGE * RATE)) - heights

    def gliding(self) -> Array:
        return self._swing_lengths(self.walk.planted[self._nearest])

    def skimming(self) -> Array:
        down = self.soles[:, :, 0, 2] < _DOWN
        seen = np.stack([without_short_runs(foot, _SEEN_DOWN) for foot in down.T], axis=1)
        return self._swing_lengths(seen) * self.level * (self.trajectory.cruise[self.frames] < SPRINT)

    def _swing_lengths(self, down: Array) -> Array:
        """How far the body goes from one planting of a foot to the next."""
        travelled = accumulate(vec.length(np.diff(self._evenly(self.walk.places)[:, :2], axis=0)))
        lengths = np.zeros(len(travelled))
        for planted in down.T:
            for start, stop in runs(~planted).tolist():
                length = travelled[min(stop, len(travelled) - 1)] - travelled[max(start - 1, 0)]
                lengths[start:stop] = np.maximum(lengths[start:stop], length)
        return lengths

    def leaning(self) -> Array:
        """How far the body has gone since a foot last lifted."""
        places, leans = self._evenly(self.walk.places)[:, :2], np.zeros(len(self.frames))
        for start, stop in runs(self.walk.planted[self._nearest].all(axis=1)).tolist():
            leans[start:stop] = vec.length(places[start:stop] - places[start])
        return leans

    def splitting(self) -> Array:
        """How far apart the feet are while both are down."""
        return vec.length(np.diff(self.legs[2], axis=0)[0]) * self.walk.planted[self._nearest].all(axis=1)

    def marching(self) -> Array:
        busy = self.trajectory.travelling.copy()
        for start, stop in self.trajectory.turns.tolist():
            busy[start:stop] = True
        busy, seconds = busy[self.frames], np.zeros(len(self.frames))
        for start, stop in runs(~busy).tolist():
            since = np.arange(stop - start) + (0 if start else len(busy))
            until = np.arange(stop - start)[::-1] + (0 if stop < len(busy) else len(busy))
            seconds[start:stop] = np.minimum(since, 2 * until) / RATE
        return seconds * ~self.walk.planted[self._nearest].all(axis=1)

    def sliding(self) -> Array:
        """A foot that rolls without sliding always has a point that keeps still."""
        heights = self.soles[..., 2]
        touching = np.maximum(heights[1:], heights[:-1]) < np.where(self.running[1:], 2, 1)[:, None, None] * _TOUCHING
        speeds = np.where(touching, vec.length(np.diff(self.soles[..., :2], axis=0)) * RATE, np.inf).min(axis=(1, 2))
        # The frames on which a runner lands and leaves are partly in the air.
        speeds = np.where(np.isfinite(maximum_filter1d(speeds, 3)) & self.level[1:], speeds, 0)
        speeds = np.r_[speeds, 0]
        return uniform_filter1d(speeds, int(2 * RATE), mode="constant") * (speeds > _CREEPING)

    def jolts(self) -> Array:
        body = self.database.body
        bones = [body.hips, *body.hands, *(leg.ankle for leg in body.legs)]
        jolts = vec.length(np.diff(np.stack([self._track(bone) for bone in bones]), 2, axis=1)).max(axis=0)
        return np.pad(jolts * RATE**2, 1)

    @cached_property
    def legs(self) -> Array:
        """Thigh, knee and ankle, as (joints, legs, frames, 3)."""
        legs = self.database.body.legs
        return np.array([[self._track(bone) for bone in (leg.thigh, leg.knee, leg.ankle)] for leg in legs]).swapaxes(
            0, 1
        )

    def snapping(self) -> Array:
        upper, lower = vec.unit(np.diff(self.legs, axis=0))
        bends = np.arccos(np.clip(vec.dot(upper, lower), -1, 1))
        return np.pad((np.diff(bends, 2) * (bends[:, 1:-1] < _STRAIGHT_KNEE)).max(axis=0), 1)

    def crossing(self) -> Array:
        (knee, other_knee), (shin, other_shin) = self.legs[1], self.legs[2] - self.legs[1]
        gaps = [
            vec.nearest_on_segments(other_knee - knee - share * shin, other_shin)[1] for share in (0, 0.33, 0.67, 1)
        ]
        return _SHIN_WIDTH / (np.min(gaps, axis=0) + 1e-6)

    def dragging(self) -> Array:
        """A move between two stands is too small for the search to feel, if its clips leave it out."""
        lacking, margin = np.zeros(len(self.rows)), int(0.4 * RATE)
        steps = self.database.root_motion[self.rows]
        turned, travelled = accumulate(steps[:, 2]), accumulate(vec.length(steps[:, :2]))
        for recipe, start, stop in cues(self.trajectory):
            first, last = max(start - margin, 0), min(stop + margin, len(self.rows) - 1)
            if recipe.kind == "turn":
                asked = self.trajectory.headings[last] - self.trajectory.headings[first]
                lacking[start:stop] = abs(turned[last] - turned[first] - asked) / _UNMADE_TURN
            else:
                stepped = not self.database.contacts[self.rows[first:last]].all()
                lacking[start:stop] = (
                    abs((travelled[last] - travelled[first]) * stepped / recipe.shape[0] - 1) / _UNMADE_WAY
                )
        return lacking[self.frames]

    def stiffness(self) -> Array:
        """Only where the gait's own stride swings its arms."""
        body, headings = self.database.body, self._evenly(self.walk.headings)
        hands = np.stack(
            [rotate_z(self._track(hand) - self._track(body.hips), -headings)[:, 0] for hand in body.hands], 1
        )
        swing = np.sqrt(blur((hands - blur(hands, 0.6)) ** 2, 0.6).min(axis=1))
        judged = minimum_filter1d(self.cruising, int(1.5 * RATE)) * self.of_gait("swings_arms")
        return judged * 0.75 * LEAST_ARM_SWING / (swing + 1e-3)
