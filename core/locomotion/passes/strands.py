"""The pass that keeps long hair, capes and tails out of the ground."""

import numpy as np
from scipy.ndimage import maximum_filter1d

from ...math import quaternions as quat
from ...math import vectors as vec
from ...math.filters import RATE, blur, smooth_envelope
from ...math.vectors import Array, rotate_z
from ...rig.body import FORWARD, UP, heading
from ...rig.skeleton import Motion
from ...rig.strands import Strand
from ..ground import heights
from ..path import SPACING
from .context import PassContext

_CLEARANCE = 0.04  # m
_EDGE_REACH = 0.14  # m along the path within which the highest ground counts
# From the tip up, each bone swings away from the body between two shares of a whole curl, and by at most an angle.
_CURL = ((0.0, 0.4), 1.1), ((0.25, 0.8), 0.9), ((0.5, 1.0), 0.5), ((0.7, 1.0), 0.25)  # rad
_RAISE = ((0.0, 1.0), 0.8), ((0.0, 1.0), 0.3)  # likewise from the top down, for one that trails
_TRIED_CURLS = np.linspace(0, 1, 11)
_SWAY_BLUR, _LIFT_BLUR = 0.2, 0.15  # s
_BEHIND = 0.05  # m; a strand that hangs within about this of the body's axis swings backward


def lift_strands(motion: Motion, context: PassContext) -> Motion:
    for strand in context.trajectory.request.strands:
        motion = _hanging(motion, context, strand)
        axes = np.cross(_outward(motion, context, strand), UP)
        if (curl := _least_curl(motion, context, strand, axes)).any():
            motion = _curled(motion, strand, axes, smooth_envelope(curl, _LIFT_BLUR * RATE))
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


def _least_curl(motion: Motion, context: PassContext, strand: Strand, axes: Array) -> Array:
    """Return the share of a whole curl that keeps a strand over the ground, and over that of both feet."""
    root, path = context.footsteps.root, context.trajectory.path
    # A strand is known only at a few points, between which the edge of a step could pass.
    profile = maximum_filter1d(path.points[:, 2], 2 * round(_EDGE_REACH / SPACING) + 1, mode="nearest")
    forward = rotate_z(FORWARD[:2], path.heading(root.distance))
    clearance = _CLEARANCE - context.trajectory.request.ball_height  # which raises every height of the ground
    curl, unclear = np.ones(motion.frames), np.arange(motion.frames)
    for share in _TRIED_CURLS:
        curled = _curled(motion.pick(unclear), strand, axes[unclear], np.array([share]))
        carried = zip(strand.bones, strand.points, strict=True)
        points = np.stack([curled.point(bone, point) for bone, own in carried for point in own], axis=1)
        # Where the ground rises behind, the lowest point need not be the nearest to it.
        ahead = vec.dot(points[..., :2] - root.positions[unclear, None, :2], forward[unclear, None])
        under_feet = context.footsteps.ground_heights[unclear].max(axis=1, keepdims=True)
        expected = np.maximum(np.interp(root.distance[unclear, None] + ahead, path.distance, profile), under_feet)
        nearest = np.arange(len(unclear)), (points[..., 2] - expected).argmin(axis=1)
        under = heights(path.ground, np.c_[points[nearest][:, :2], expected[nearest]], bearing=False)
        is_clear = points[nearest][:, 2] > np.maximum(under, expected[nearest]) + clearance
        curl[unclear[is_clear]], unclear = share, unclear[~is_clear]
        if not len(unclear):
            break
    return curl


def _curled(motion: Motion, strand: Strand, axes: Array, curl: Array) -> Motion:
    from_tip = reversed(list(zip(strand.bones[::-1], _CURL, strict=False)))
    for bone, (shares, most) in zip(strand.bones, _RAISE, strict=False) if strand.trails else from_tip:
        swing = quat.from_rotation_vector(axes * np.interp(curl, shares, (0, most))[:, None])
        motion = motion.posed(bone, rotation=quat.multiply(swing, motion.world(bone)[1]))
    return motion
