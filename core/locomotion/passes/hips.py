"""The pass that carries the body along its path."""

from ...math import quaternions as quat
from ...math.vectors import rotate_z
from ...rig.skeleton import Motion
from .context import PassContext


def place_hips(motion: Motion, context: PassContext) -> Motion:
    """Move a motion that plays in place onto the warped root."""
    hips, headings = context.body.hips, context.footsteps.root.headings
    sway, rotation = motion.world(hips)
    positions = context.footsteps.body_positions + rotate_z(sway, headings)
    return motion.posed(hips, positions, quat.multiply(quat.about(2, headings), rotation))
