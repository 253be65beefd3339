"""The pass that carries the body along its path."""

import numpy as np

from ...math import quaternions as quat
from ...math.filters import RATE, blur, smooth_envelope
from ...math.vectors import Array, rotate_z
from ...rig.skeleton import Motion
from .context import PassContext

_STEP_BLUR = 0.2  # s
_USUAL_DIPS = 0.06, 0.09  # m from the top of a step; the bounds of what a gait's own stride allows
_MOST_RAISE = 0.03  # m
_RAISE_BLUR = 0.04  # s
_STAIR_DIP_REMOVED = 0.7


def place_hips(motion: Motion, context: PassContext) -> Motion:
    """Move a motion that plays in place onto the warped root."""
    hips, root = context.body.hips, context.footsteps.root
    sway, rotation = motion.world(hips)
    positions = context.footsteps.body_positions + rotate_z(sway, root.headings)
    positions[:, 2] += _needless_dips(sway[:, 2], context)
    return motion.posed(hips, positions, quat.multiply(quat.about(2, root.headings), rotation))


def _needless_dips(heights: Array, context: PassContext) -> Array:
    """Return how far to raise a walker's hips. They are lowered again wherever a leg cannot reach."""
    trajectory, root = context.trajectory, context.footsteps.root
    dips = (smooth_envelope(heights, _STEP_BLUR * RATE) - heights).clip(0)
    # A transition can deepen one step's dip. And over the short steps of stairs, any dip would only bend the knees.
    usual = (2 * np.array([gait.hip_dip for gait in trajectory.gaits])[trajectory.gait_index]).clip(*_USUAL_DIPS)
    excess = blur((dips - usual).clip(0, _MOST_RAISE) * trajectory.moving, _RAISE_BLUR)
    return np.maximum(excess, _STAIR_DIP_REMOVED * dips * np.abs(root.climb)) * (1 - root.running)
