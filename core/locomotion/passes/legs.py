"""The pass that solves the legs to the footsteps."""

import numpy as np

from ...math import quaternions as quat
from ...math import vectors as vec
from ...math.filters import smoothstep
from ...math.vectors import Array, to_complex
from ...rig.body import LEFTWARD
from ...rig.ik import RollRoom, knee_hinge, load_ramps, solve_legs
from ...rig.skeleton import Motion
from ..footsteps import FootstepPlan
from .context import PassContext

# The lower foot on a stair or a hill goes on tiptoe, so that the hips need not sink.
_TIPTOE_PER_DROP, _MOST_TIPTOE = 0.6, 0.045  # m per metre that it is below the body; m
_TRAILING = 0.15  # m behind the root, from where a foot may push off on its toes


def plant_legs(motion: Motion, context: PassContext) -> Motion:
    legs, footsteps, frames = context.body.legs, context.footsteps, context.frames
    tracks = [frames.without_overshoot(np.c_[foot.ball, foot.rotation, foot.toes]) for foot in footsteps.feet]
    balls, feet, toes = zip(*(np.hsplit(track, [3, 7]) for track in tracks), strict=True)
    ankles = [
        quat.multiply(vec.unit(rotation), quat.inverse(foot.sole.foot_axes))
        for rotation, foot in zip(feet, footsteps.feet, strict=True)
    ]
    hinges = [knee_hinge(context.blended.motion, leg, LEFTWARD) for leg in legs]
    load = np.clip(frames.smooth(load_ramps(footsteps.locked)), 0, 1)
    drops = footsteps.body_positions[:, 2:] - footsteps.ground_heights
    tiptoe = frames.smooth(np.clip(_TIPTOE_PER_DROP * drops, 0, _MOST_TIPTOE))
    rooms = [RollRoom(*map(frames.smooth, foot.roll_room)) for foot in footsteps.feet]
    motion = solve_legs(motion, legs, balls, ankles, hinges, load, tiptoe, frames.smooth(_trailing(footsteps)), rooms)
    for leg, foot, rotation in zip(legs, footsteps.feet, toes, strict=True):
        if leg.toe is not None:
            motion = motion.posed(leg.toe, rotation=quat.multiply(vec.unit(rotation), quat.inverse(foot.sole.toe_axes)))
    return motion


def _trailing(footsteps: FootstepPlan) -> Array:
    """Return (frames, feet) weights that rise to one as a foot falls behind the body."""
    root = footsteps.root
    velocity = to_complex(root.smooth_steps) * np.exp(1j * root.headings)
    into_direction = np.exp(-1j * np.angle(velocity))
    behind = [-(to_complex(foot.ball - footsteps.body_positions) * into_direction).real for foot in footsteps.feet]
    return smoothstep(np.stack(behind, axis=1) / _TRAILING)
