"""The pass that solves the legs to the footsteps."""

from collections.abc import Sequence

import numpy as np

from ...math import quaternions as quat
from ...math import vectors as vec
from ...math.filters import smooth_envelope, smoothstep
from ...math.vectors import Array, to_complex
from ...rig.body import LEFTWARD, UP, Leg
from ...rig.ik import RollRoom, knee_hinge, load_ramps, solve_legs
from ...rig.skeleton import Motion
from ...rig.sole import FOOT, TOES
from ..foot_roll import SOFT_SOLE, overhanging
from ..footsteps import FootstepPlan, FootTrack, sole_heights
from .context import PassContext, SceneFrames

# The lower foot on a stair or a hill goes on tiptoe, so that the hips need not sink.
_TIPTOE_PER_DROP, _MOST_TIPTOE = 0.6, 0.045  # m per metre that it is below the body; m
_UNSEEN_DEPTH = 0.008  # m
_LIFT_BLUR = 0.025  # s
_TRAILING = 0.15  # m behind the root, from where a foot may push off on its toes


def plant_legs(motion: Motion, context: PassContext) -> Motion:
    legs, footsteps, frames = context.body.legs, context.footsteps, context.frames
    balls, ankles, toes = zip(*(_targets(foot, frames) for foot in footsteps.feet), strict=True)
    hinges = [knee_hinge(context.blended.motion, leg, LEFTWARD) for leg in legs]
    load = np.clip(frames.smooth(load_ramps(footsteps.locked)), 0, 1)
    drops = footsteps.body_positions[:, 2:] - footsteps.ground_heights
    can_rise = 1 - np.stack([overhanging(foot.sole, footsteps.root) for foot in footsteps.feet], axis=1)
    tiptoe = frames.smooth(can_rise * np.clip(_TIPTOE_PER_DROP * drops, 0, _MOST_TIPTOE))
    trailing = frames.smooth(can_rise * _trailing(footsteps))
    rooms = [RollRoom(*map(frames.smooth, foot.roll_room)) for foot in footsteps.feet]

    def solved(balls: Sequence[Array]) -> Motion:
        result = solve_legs(motion, legs, balls, ankles, hinges, load, tiptoe, trailing, rooms)
        for leg, rotation in zip(legs, toes, strict=True):
            result = result if leg.toe is None else result.posed(leg.toe, rotation=rotation)
        return result

    # The footsteps were planned without the shins, which carry part of some shoes.
    result = solved(balls)
    depths = np.stack([_depth(result, leg, foot, context) for leg, foot in zip(legs, footsteps.feet, strict=True)])
    if depths.max() < _UNSEEN_DEPTH:
        return result
    lifts = smooth_envelope((depths.T - SOFT_SOLE).clip(0), _LIFT_BLUR * motion.rate)
    return solved([ball + lift[:, None] * UP for ball, lift in zip(balls, lifts.T, strict=True)])


def _targets(foot: FootTrack, frames: SceneFrames) -> tuple[Array, Array, Array]:
    """Return the ball's positions, and the world rotations of the ankle and of the toe."""
    ball, *rotations = np.hsplit(frames.without_overshoot(np.c_[foot.ball, foot.rotation, foot.toes]), [3, 7])
    ankle, toe = (
        quat.multiply(vec.unit(rotation), quat.inverse(axes))
        for rotation, axes in zip(rotations, foot.sole.axes[[FOOT, TOES]], strict=True)
    )
    return ball, ankle, toe


def _depth(motion: Motion, leg: Leg, foot: FootTrack, context: PassContext) -> Array:
    """Return how far a sole is in the ground on each frame."""
    floor = context.frames.without_overshoot(foot.ground_height) - context.trajectory.request.ball_height
    offsets, normals = foot.sole.offsets(*foot.sole.rotations(motion, leg)), context.frames.linear(foot.ground_normal)
    return -sole_heights(offsets, leg.ball_positions(motion)[:, 2] - floor, normals).min(axis=1)


def _trailing(footsteps: FootstepPlan) -> Array:
    """Return (frames, feet) weights that rise to one as a foot falls behind the body."""
    root = footsteps.root
    velocity = to_complex(root.smooth_steps) * np.exp(1j * root.headings)
    into_direction = np.exp(-1j * np.angle(velocity))
    behind = [-(to_complex(foot.ball - footsteps.body_positions) * into_direction).real for foot in footsteps.feet]
    return smoothstep(np.stack(behind, axis=1) / _TRAILING)
