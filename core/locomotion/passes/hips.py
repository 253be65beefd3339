"""The pass that carries the body along its path."""

from ...math import quaternions as quat
from ...math.filters import RATE, smooth_envelope
from ...math.vectors import rotate_z
from ...rig.skeleton import Motion
from .context import PassContext

_STEP_BLUR = 0.2  # s
_DIP_REMOVED = 0.7


def place_hips(motion: Motion, context: PassContext) -> Motion:
    """Move a motion that plays in place onto the warped root."""
    hips, root = context.body.hips, context.footsteps.root
    sway, rotation = motion.world(hips)
    positions = context.footsteps.body_positions + rotate_z(sway, root.headings)
    if root.climb.any():
        # A walker's hips dip for a long step. Over the short steps of stairs, that would only bend the knees.
        dips = (smooth_envelope(sway[:, 2], _STEP_BLUR * RATE) - sway[:, 2]).clip(0)
        positions[:, 2] += _DIP_REMOVED * dips * abs(root.climb) * (1 - root.running)
    return motion.posed(hips, positions, quat.multiply(quat.about(2, root.headings), rotation))
