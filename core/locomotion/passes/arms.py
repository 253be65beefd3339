"""The pass that keeps arms beside the body's skin, whether that is stouter or slimmer than its bones suggest."""

import numpy as np

from ...math import quaternions as quat
from ...math.filters import RATE, smooth_envelope
from ...math.vectors import Array
from ...rig.body import FORWARD
from ...rig.retarget.flanks import Flank
from ...rig.skeleton import Motion
from .context import PassContext

_MOST_SPREAD = 0.5  # rad; arms that stand out further look worse than arms that sink in
_SPREAD_BLUR = 0.2  # s; so that the arm is held out through its whole swing, and does not flap


def clear_arms(motion: Motion, context: PassContext) -> Motion:
    """Take back what retargeting guessed from the bones, and spread each arm by what the skin needs."""
    hips = context.body.hips
    for flank in context.trajectory.request.flanks:
        motion = _spread(motion, hips, flank, np.array([-flank.slack]))
        needed = flank.spread_needed(motion, hips).clip(max=_MOST_SPREAD + flank.slack)
        motion = _spread(motion, hips, flank, smooth_envelope(needed, _SPREAD_BLUR * RATE))
    return motion


def _spread(motion: Motion, hips: int, flank: Flank, angles: Array) -> Motion:
    forward = quat.rotate(quat.multiply(motion.world(hips)[1], quat.inverse(flank.axes)), FORWARD)
    turn = quat.from_rotation_vector(flank.arm.side * angles[:, None] * forward)
    return motion.posed(flank.arm.upper, rotation=quat.multiply(turn, motion.world(flank.arm.upper)[1]))
