"""The pass that solves the legs to the footsteps."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...math import quaternions as quat
from ...math import vectors as vec
from ...math.filters import smoothstep
from ...math.vectors import Array, to_complex
from ...rig.body import LEFTWARD, Leg
from ...rig.ik import knee_hinge, load_ramps, solve_legs
from ...rig.skeleton import Motion
from ..footsteps import FootstepPlan
from ..swing import FOOT_SMOOTHING
from .context import PassContext

# The lower foot on a stair or a hill goes on tiptoe, so that the hips need not sink.
_TIPTOE_PER_DROP, _MOST_TIPTOE = 0.6, 0.045  # m per metre that it is below the body; m
_TRAILING = 0.15  # m behind the root, from where a foot may push off on its toes
# The longer the foot, the farther each flick of it throws the ankle, and the more its rotation is smoothed.
_USUAL_FOOT, _MOST_EXTRA_SMOOTHING = 0.16, 2.2  # m from the ankle to the ball; factor


def plant_legs(motion: Motion, context: PassContext) -> Motion:
    legs, footsteps, frames = context.body.legs, context.footsteps, context.frames
    balls = [frames.without_overshoot(foot.ball) for foot in footsteps.feet]
    soles = [_sole(motion, leg, frames.smooth(foot.rotation)) for leg, foot in zip(legs, footsteps.feet, strict=True)]
    hinges = [knee_hinge(context.blended.motion, leg, LEFTWARD) for leg in legs]
    load = np.clip(frames.smooth(load_ramps(footsteps.locked)), 0, 1)
    drops = footsteps.body_positions[:, 2:] - footsteps.ground_heights
    tiptoe = frames.smooth(np.clip(_TIPTOE_PER_DROP * drops, 0, _MOST_TIPTOE))
    return solve_legs(motion, legs, balls, soles, hinges, load, tiptoe, frames.smooth(_trailing(footsteps)))


def _trailing(footsteps: FootstepPlan) -> Array:
    """Return (frames, feet) weights that rise to one as a foot falls behind the body."""
    root = footsteps.root
    velocity = to_complex(root.smooth_steps) * np.exp(1j * root.headings)
    into_direction = np.exp(-1j * np.angle(velocity))
    behind = [-(to_complex(foot.ball - footsteps.body_positions) * into_direction).real for foot in footsteps.feet]
    return smoothstep(np.stack(behind, axis=1) / _TRAILING)


def _sole(motion: Motion, leg: Leg, correction: Array) -> Array:
    """Return a foot's world rotation: the clips' own, smoothed, and corrected as its footsteps ask."""
    tilt, twist = quat.from_rotation_vector(correction * [1, 1, 0]), quat.about(2, correction[:, 2])
    size = np.clip(vec.length(leg.ball(motion.skeleton)) / _USUAL_FOOT, 1, _MOST_EXTRA_SMOOTHING)
    sigma = FOOT_SMOOTHING * size * motion.rate
    smoothed = gaussian_filter1d(motion.world(leg.ankle)[1], sigma, axis=0, mode="nearest")
    return quat.multiply(quat.multiply(tilt, twist), vec.unit(smoothed))
