"""The passes that solve the legs to the footsteps."""

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, minimum_filter1d

from ...math import quaternions as quat
from ...math import vectors as vec
from ...math.filters import follow, smooth_envelope, smoothstep
from ...math.vectors import Array, to_complex
from ...rig.body import LEFTWARD, Leg
from ...rig.ik import FootGoal, RollRoom, knee_hinge, load_ramps, most_heel_lift, solve_leg, with_hips_in_reach
from ...rig.skeleton import Motion
from ...rig.sole import FOOT, TOES, Sole
from ..footsteps import FootstepPlan, FootTrack, sole_heights
from .context import PassContext

# The lower foot on a stair or a hill goes on tiptoe, so that the hips need not sink.
_TIPTOE_PER_DROP, _MOST_TIPTOE = 0.6, 0.045  # m per metre that it is below the body; m
_TRAILING = 0.15  # m behind the root, from where a foot may push off on its toes

_FULLY_DOWN = 0.99  # a frame between a contact and a swing is not down
_UNSEEN = 0.005  # m by which a sole may be in the ground, or over it
_LANDING_GAP = 0.005  # m more that it may be over the ground on the first or last frame of a contact
_SETTLING_TOLERANCES = 0.006, 0.011  # m, for each round; moving the foot turns the shin again
_SETTLING_BLUR, _SETTLING_REACH = 0.025, 0.4  # s
_MOST_SLIP = 0.3  # m/s; a faster foot is leaving
_SLIP_FADE, _HELD_STIFFNESS = 0.1, 1e5  # s in which a shift fades in a swing; against a swing's stiffness of one


def lower_hips(motion: Motion, context: PassContext) -> Motion:
    """This runs on the trajectory's frames, since the scene's may miss the moment of the longest reach."""
    footsteps = context.footsteps
    balls = [foot.ball for foot in footsteps.feet]
    ankles = [_bone_rotation(foot, foot.rotation, FOOT) for foot in footsteps.feet]
    load = load_ramps(footsteps.locked).clip(0, 1)
    return with_hips_in_reach(motion, context.body.legs, balls, ankles, load, *_heel_raising(footsteps))


def plant_legs(motion: Motion, context: PassContext) -> Motion:
    footsteps, frames = context.footsteps, context.frames
    loads = np.clip(frames.smooth(load_ramps(footsteps.locked)), 0, 1)
    heel_lifts = frames.smooth(most_heel_lift(*_heel_raising(footsteps)))
    for leg, foot, load, heel_lift in zip(context.body.legs, footsteps.feet, loads.T, heel_lifts.T, strict=True):
        motion = _planted(motion, context, leg, foot, load, heel_lift)
    return motion


def _planted(motion: Motion, context: PassContext, leg: Leg, foot: FootTrack, load: Array, heel_lift: Array) -> Motion:
    frames, hinge = context.frames, knee_hinge(context.blended.motion, leg, LEFTWARD)
    tracks = frames.without_overshoot(np.c_[foot.ball, foot.rotation, foot.toes, foot.ground_height])
    ball, rotation, toes, ground_height = np.hsplit(tracks, [3, 7, 11])
    room = RollRoom(*map(frames.smooth, foot.roll_room))
    goal = FootGoal(ball, _bone_rotation(foot, rotation, FOOT), hinge, load, heel_lift, room, mends_snaps=True)

    def solved(goal: FootGoal) -> Motion:
        result = solve_leg(motion, leg, goal)
        return result if leg.toe is None else result.posed(leg.toe, rotation=_bone_rotation(foot, toes, TOES))

    result = solved(goal)
    floor = ground_height[:, 0] - context.trajectory.request.ball_height
    is_down = frames.linear(foot.on_ground[:, None])[:, 0] > _FULLY_DOWN
    normals = frames.linear(foot.ground_normal)
    for tolerance in _SETTLING_TOLERANCES:
        if (correction := _settling(result, leg, foot.sole, floor, normals, is_down, tolerance)) is None:
            break
        result = solved(goal := goal._replace(ball=goal.ball + correction))
    return result


def _settling(
    motion: Motion, leg: Leg, sole: Sole, floor: Array, normals: Array, is_down: Array, tolerance: float
) -> Array | None:
    """Return how to move a foot so that its sole is on the ground and still there, unless it is already.

    The footsteps were planned without the shin, which carries part of some shoes.
    """
    ball, offsets = leg.ball_positions(motion), sole.offsets(*sole.rotations(motion, leg))
    heights = sole_heights(offsets, ball[:, 2] - floor, normals)
    lowest, sigma = heights.min(axis=1), _SETTLING_BLUR * motion.rate
    hovering = (lowest - np.where(minimum_filter1d(is_down, 3), 0, _LANDING_GAP)) * is_down
    is_off = np.maximum(-lowest, hovering) > tolerance
    if not is_off.any():
        return None
    # Only the steps that need it are touched, so that an edit to one stretch leaves the rest alone.
    is_near = maximum_filter1d(is_off, 2 * round(_SETTLING_REACH * motion.rate) + 1)
    depth, gap = (-lowest - _UNSEEN).clip(0) * is_near, (lowest - _UNSEEN).clip(0) * is_down * is_near
    # Of the points that touch, the one that moves least is held.
    moves = np.diff(offsets[:, :2] + ball[:, :2, None], axis=0)
    touching = heights[1:] + heights[:-1] < (lowest[1:] + lowest[:-1])[:, None] + 2 * _UNSEEN
    held = np.where(touching, np.hypot(moves[:, 0], moves[:, 1]), np.inf).argmin(axis=1)
    stays = is_down[1:] & is_down[:-1]
    most = _MOST_SLIP / motion.rate * (stays & is_near[1:])[:, None]
    slips = moves[np.arange(len(held)), :, held].clip(-most, most)
    pull = np.full(len(ball), (_SLIP_FADE * motion.rate) ** -2)
    shift = follow(-slips, np.where(stays, _HELD_STIFFNESS, 1), np.zeros((len(ball), 2)), pull)
    lowering = np.minimum(gaussian_filter1d(gap, 2 * sigma, mode="nearest"), lowest.clip(0))
    return np.c_[shift, smooth_envelope(depth, sigma) - lowering]


def _bone_rotation(foot: FootTrack, rotation: Array, part: int) -> Array:
    return quat.multiply(vec.unit(rotation), quat.inverse(foot.sole.axes[part]))


def _heel_raising(footsteps: FootstepPlan) -> tuple[Array, Array]:
    """Return, as (frames, feet), the metres that each foot may go on tiptoe, and whether it may push off."""
    can_rise = 1 + footsteps.root.climb.clip(max=0)[:, None]  # down stairs, the footsteps already land toes first
    drops = footsteps.body_positions[:, 2:] - footsteps.ground_heights
    return can_rise * np.clip(_TIPTOE_PER_DROP * drops, 0, _MOST_TIPTOE), can_rise * _trailing(footsteps)


def _trailing(footsteps: FootstepPlan) -> Array:
    """Return (frames, feet) weights that rise to one as a foot falls behind the body."""
    root = footsteps.root
    velocity = to_complex(root.smooth_steps) * np.exp(1j * root.headings)
    into_direction = np.exp(-1j * np.angle(velocity))
    behind = [-(to_complex(foot.ball - footsteps.body_positions) * into_direction).real for foot in footsteps.feet]
    return smoothstep(np.stack(behind, axis=1) / _TRAILING)
