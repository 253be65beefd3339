"""What every pose pass may read."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import PchipInterpolator

from ...math.resampling import cubic_resampling, interpolated
from ...math.vectors import Array
from ...rig.body import BodyPlan
from ..blend import BlendedPlan
from ..footsteps import FootstepPlan
from ..trajectory import Trajectory

_EASE_OUT = 0.2  # s in which the last of the sway after a stop eases into the hold that follows the last key
_STOPPED = 1e-3  # m along the path in the last frame


class SceneFrames:
    """Resamples tracks from the trajectory's frames to the scene's."""

    def __init__(self, trajectory: Trajectory) -> None:
        fps = trajectory.request.fps
        count, margin = round(trajectory.duration * fps) + 1, round(trajectory.topology.margin * fps)
        times = np.arange(-margin, count + margin) / fps
        if trajectory.distance[-1] - trajectory.distance[-2] < _STOPPED:
            times -= np.maximum(times - times[-1] + _EASE_OUT, 0) ** 2 / (2 * _EASE_OUT)
        self.keyed = margin + np.arange(count)  # which of the frames are to be keyed
        self._times, self._known = times, trajectory.times
        self._cubic = cubic_resampling(times, trajectory.times)

    def smooth(self, track: Array) -> Array:
        return self._cubic.dot(track)

    def linear(self, track: Array) -> Array:
        return interpolated(self._times, self._known, track)

    def without_overshoot(self, track: Array) -> Array:
        """Resample smoothly, keeping what is still exactly still."""
        return PchipInterpolator(self._known, track.round(12))(self._times)


@dataclass(frozen=True, eq=False)
class PassContext:
    """Tracks in here are at the trajectory's frames; `frames` takes them to the scene's."""

    body: BodyPlan
    trajectory: Trajectory
    blended: BlendedPlan
    footsteps: FootstepPlan
    frames: SceneFrames
