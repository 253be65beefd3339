"""The pass that keeps long hair, capes and tails out of the ground."""

import numpy as np

from ...math import quaternions as quat
from ...math import vectors as vec
from ...math.filters import RATE, blur, smooth_envelope
from ...math.vectors import Array, rotate_z
from ...rig.body import FORWARD, UP, heading
from ...rig.skeleton import Motion
from ...rig.strands import Strand
from ..ground import heights
from .context import PassContext

_CLEARANCE = 0.04  # m
# How far each bone may swing away from the body, from the tip up, so that the strand curls and has no corner.
_MOST_SWINGS = 1.6, 0.6, 0.35, 0.15  # rad
_TRIALS = 6  # angles for each
_SWAY_BLUR, _LIFT_BLUR = 0.2, 0.15  # s
_BEHIND = 0.05  # m; a strand that hangs within about this of the body's axis swings backward


def lift_strands(motion: Motion, context: PassContext) -> Motion:
    for strand in context.trajectory.request.strands:
        motion = _hanging(motion, context, strand)
        outward = _outward(motion, context, strand)
        for count, most in reversed(list(enumerate(_MOST_SWINGS[: len(strand.bones)], 1))):
            motion = _lifted(motion, context, Strand(strand.bones[-count:], strand.points[-count:]), outward, most)
    return motion


def _hanging(motion: Motion, context: PassContext, strand: Strand) -> Motion:
    """Have a strand that the clips leave rigid follow the back, or each nod would sweep it through the legs."""
    if any(len(motion.rotations[bone]) > 1 for bone in strand.bones):
        return motion
    rest, chest, top = motion.skeleton.rest, context.body.chest, strand.bones[0]
    on_chest = quat.multiply(quat.inverse(rest.world(chest)[1]), rest.world(top)[1])
    back = vec.unit(blur(quat.continuous(motion.world(chest)[1]), _SWAY_BLUR))
    return motion.posed(top, rotation=quat.multiply(back, on_chest))


def _outward(motion: Motion, context: PassContext, strand: Strand) -> Array:
    """Return, on each frame, the horizontal direction in which a strand hangs from the body at rest."""
    rest, body = motion.skeleton.rest, context.body
    offset = rest.world(strand.bones[-1])[0] - rest.positions([leg.ankle for leg in body.legs]).mean(axis=1)
    direction = rotate_z(offset * [1, 1, 0], -heading(rest, body.legs)) - _BEHIND * FORWARD
    return rotate_z(vec.unit(direction), context.footsteps.root.headings)


def _lifted(motion: Motion, context: PassContext, strand: Strand, outward: Array, most: float) -> Motion:
    """Swing the end of a strand outward by the least angle that keeps it over the ground, and over both feet's."""
    position, rotation = motion.world(strand.bones[0])
    points = [motion.point(bone, point) for bone, own in zip(strand.bones, strand.points, strict=True) for point in own]
    offsets, axes = np.stack(points, axis=1) - position[:, None], np.cross(outward, UP)
    under_feet = context.footsteps.ground_heights.max(axis=1)
    needed, unclear = np.full(motion.frames, most), np.arange(motion.frames)
    for angle in np.linspace(0, most, _TRIALS):
        swung = quat.rotate(quat.from_rotation_vector(axes[unclear, None] * angle), offsets[unclear])
        tips = position[unclear] + swung[np.arange(len(swung)), swung[..., 2].argmin(axis=1)]
        under_tips = heights(context.trajectory.path.ground, np.c_[tips[:, :2], under_feet[unclear]])
        is_clear = tips[:, 2] > np.maximum(under_tips, under_feet[unclear]) + _CLEARANCE
        needed[unclear[is_clear]], unclear = angle, unclear[~is_clear]
        if not len(unclear):
            break
    if not needed.any():
        return motion
    swing = quat.from_rotation_vector(axes * smooth_envelope(needed, _LIFT_BLUR * RATE)[:, None])
    return motion.posed(strand.bones[0], rotation=quat.multiply(swing, rotation))
