"""Keeps a swinging foot clear of the floor, of steps, and of the other leg."""

import numpy as np
from scipy.ndimage import maximum_filter1d

from ..math import vectors as vec
from ..math.filters import RATE, blur, smoothstep
from ..math.vectors import Array, to_complex
from ..rig.body import Sole
from ..rig.gait_profile import GaitProfile
from .contacts import FootContacts
from .ground import Ground, heights

FOOT_SMOOTHING = 0.024  # s; takes the edge off a foot's flick
_FULL_LIFT_SPEED = 1.2  # m/s of a walker's foot at which it has its whole clearance
_FULL_RUNNING_LIFT_SPEED = 1.0  # m/s, likewise

# A correction to a swing eases in after lift-off and out before landing, as a blur of the swing with this gain.
_EASE_BLUR, _EASE_GAIN = 0.04, 2.2  # s; factor

_PASSING_LENGTH = 0.12  # m; ankles that are nearer than this lengthwise are passing, and twice this apart are clear
_CROSSOVER_GAP = 0.05  # m; feet that come nearer than this in the clips cross over on purpose, and are left to it
_DETOUR_WINDOW, _DETOUR_BLUR = 5, 0.07  # frames; s

_UNFELT = 0.005  # m; a foot is not lifted over less
_EDGE_MARGIN = 0.015  # m by which it clears a step
_TIP_MARGIN = 0.02  # m ahead of the sole, where the ground is probed too
_FLAT_FOOT_GAIN = 1.1  # a flat foot's ankle is above its ball, so from above it is shorter than that bone by this
_LOOK_AHEAD = 0.6  # frames; keys fall between these frames, so the tip is probed ahead of itself and the heel behind
_STEP_OVER_WINDOW, _STEP_OVER_BLUR = 3, 0.035  # frames; s
_BATCH = 90  # frames; where the ground's bounds show that nothing rises under so many, no ray is cast


def lifted(
    position: Array, height: Array, foot: FootContacts, running: Array, profile: GaitProfile
) -> tuple[Array, Array]:
    """Return a foot's x and y, and its height, lifted and smoothed while it swings. Captured feet often scuff."""
    speed = vec.length(np.diff(position, axis=0)) * RATE
    before, after = np.r_[speed[0], speed], np.r_[speed, speed[-1]]
    walking_clearance, running_clearance = profile.swing_clearance
    walker = np.maximum(walking_clearance * smoothstep(np.minimum(before, after) / _FULL_LIFT_SPEED), foot.heel_lift)
    # With no other foot on the ground, a runner's that skims it is seen to slide, so the heel must clear it too.
    runner = running * (
        foot.heel_lift + running_clearance * smoothstep((before + after) / 2 / _FULL_RUNNING_LIFT_SPEED)
    )
    track = np.c_[position, np.where(foot.on_ground, height, np.maximum(height, np.maximum(walker, runner)))]
    track += (blur(track, FOOT_SMOOTHING) - track) * ~foot.on_ground[:, None]
    return track[:, :2], track[:, 2]


def detours(
    ankles: list[Array], clips_gap: Array, headings: Array, on_ground: Array, profile: GaitProfile
) -> list[Array]:
    """Return offsets for a left and a right foot that take the swinging one round the other.

    The warp can bring feet closer than the clips have them. `clips_gap` is how far the left ankle is to the left of
    the right one in the clips.
    """
    forward, side = np.exp(1j * headings), np.sign(clips_gap)
    gap = (to_complex(ankles[0]) - to_complex(ankles[1])) / forward
    lacking = np.maximum(np.minimum(np.abs(clips_gap), profile.ankle_gap) - side * gap.imag, 0)
    lacking *= smoothstep(2 - np.abs(gap.real) / _PASSING_LENGTH) * smoothstep(np.abs(clips_gap) / _CROSSOVER_GAP)
    apart = 1j * forward * blur(side * maximum_filter1d(lacking, _DETOUR_WINDOW), _DETOUR_BLUR)
    freedom = _mid_swing(~on_ground)
    offsets = apart[:, None] * [1, -1] * freedom / np.maximum(freedom.sum(axis=1, keepdims=True), 1)
    return [np.c_[offset.real, offset.imag, np.zeros(len(offset))] for offset in offsets.T]


def step_over(
    ground: Ground,
    sole: Sole,
    under_ball: Array,
    ball_height: Array,
    heel_height: Array,
    to_ball: Array,
    tilt: Array,
    swinging: Array,
) -> Array:
    """Return how much higher a swinging foot must go to clear whatever lies between its footprints.

    `under_ball` is on the line from one footprint to the next, and the heights are over that.
    """
    needed = np.zeros(len(under_ball))
    if not swinging.any():
        return needed
    forward = (to_ball * [1, 1, 0] / vec.length(to_ball)[:, None])[swinging] * _FLAT_FOOT_GAIN
    forward[:, 2] = tilt[swinging, 0] * forward[:, 1] - tilt[swinging, 1] * forward[:, 0]
    # Three probes on each frame: the tip, the ball and the heel.
    probes = under_ball[swinging, None] + np.array([[sole.tip + _TIP_MARGIN], [0], [sole.heel]]) * forward[:, None]
    ahead = np.gradient(under_ball, axis=0)[swinging] * [_LOOK_AHEAD, _LOOK_AHEAD, 0]
    probes += np.array([[1], [0], [-1]]) * ahead[:, None]

    rises = np.zeros(probes.shape[:2])
    for start in range(0, len(probes), _BATCH):
        batch = slice(start, start + _BATCH)
        if ground.extent(probes[batch].reshape(-1, 3))[1] > probes[batch, :, 2].min() + _UNFELT:
            rises[batch] = heights(ground, probes[batch]) - probes[batch, :, 2]
    probe_heights = np.c_[ball_height, ball_height, np.maximum(heel_height, 0)][swinging]
    needed[swinging] = np.where(rises > _UNFELT, rises + _EDGE_MARGIN - probe_heights, 0).max(axis=1, initial=0)
    smooth = blur(maximum_filter1d(needed, _STEP_OVER_WINDOW), _STEP_OVER_BLUR) * _mid_swing(swinging)
    return np.maximum(smooth, needed - _EDGE_MARGIN)


def _mid_swing(swinging: Array) -> Array:
    """Return a weight that eases in after a foot has left the ground, and out before it lands."""
    return smoothstep(_EASE_GAIN * blur(swinging, _EASE_BLUR) - 1.0) * swinging
