"""Poses a body over planned steps, in the style of one gait cycle and one way of standing."""

from dataclasses import replace

import numpy as np

from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.filters import RATE, blur, derivative, smoothstep
from ..math.vectors import Array, rotate_z
from ..rig.body import LEFTWARD, BodyPlan
from ..rig.ik import knee_hinge, load_ramps, solve_legs
from ..rig.skeleton import Motion, joined
from .feet import FootMotion, foot_motion
from .performer import Performer
from .stepping import Steps

BREATH = 4.0  # s
_BREATH_ANGLE = 0.03  # rad, over the whole spine

# The stand changes into the stride's posture by the time that the pace times this is one. A runner leans and raises
# the arms over more of the way up to speed.
_POSTURE_GAIN = 2.5, 1.4  # walking, running
_POSTURE_BLUR = 0.12  # s
# The swing of the arms and the trunk, as a share of the cycle's own:
_SWING_EXPONENT = 0.8  # it grows with this power of the stride
_MOST_SWING = 1.25, 1.0  # walking, running
_SWING_BLUR = 0.08  # s

_WEIGHT_SHIFT, _WEIGHT_SHIFT_BLUR = 0.03, 0.15  # m toward the standing foot while stepping on the spot; s
_LEAN, _LEAN_BLUR = 0.025, 0.2  # rad for each m/s² of acceleration; s
_TIPTOE, _TRAILING = 0.04, 0.15  # m of a leg's reach that may come from its heel, once it is so many m behind the hips

# The height of a walker's hips:
_DEEPEST_DIP, _DIP_BLUR = 0.06, 0.06  # m by which they drop between steps, unless the legs cannot reach otherwise; s
_CONTACT_BLUR = 0.02  # s
_LEAST_LOAD = 1e-3  # of a foot that is on the ground, so that it still sets the height when it is the only one
_UNLOADING_PHASE, _UNLOADING_SPAN = 0.75, 0.2  # from the middle of its stance, a foot hands its load to the next


def synthesize(performer: Performer, root: Array, steps: list[Steps], phases: Array) -> tuple[Motion, Array]:
    """Return the motion for a root's x, y and heading, and whether each foot is on the ground."""
    cycle, body = performer.cycle, performer.cycle.body
    speeds = vec.length(derivative(root[:, :2]))
    pace = np.minimum(speeds / performer.speed, 1)
    feet = [foot_motion(performer, root, pace, *each) for each in zip(body.legs, cycle.feet, steps, strict=True)]
    on_ground = np.stack([foot.on_ground for foot in feet], axis=1)

    striding = blur(smoothstep(_POSTURE_GAIN[cycle.runs] * pace), _POSTURE_BLUR)
    swing = min(performer.stride_scale**_SWING_EXPONENT, _MOST_SWING[cycle.runs]) * blur(pace, _SWING_BLUR)
    motion = _with_toes(performer, _blended(performer, phases, striding, swing), feet)
    motion = breathing(motion, body, np.arange(len(root)) / RATE, 1 - striding)

    hips, rotation = motion.world(body.hips)
    weight_shift = _WEIGHT_SHIFT * (1 - striding) * blur(on_ground @ body.leg_sides, _WEIGHT_SHIFT_BLUR)
    hips = root * [1, 1, 0] + rotate_z(hips + np.outer(weight_shift, LEFTWARD), root[:, 2])
    lean = quat.about(1, _LEAN * blur(derivative(speeds), _LEAN_BLUR) * cycle.direction.real)
    motion = motion.posed(body.hips, hips, quat.multiply(quat.multiply(quat.about(2, root[:, 2]), lean), rotation))
    if not cycle.runs:
        motion = _vaulting(performer, motion, feet, striding, swing)

    balls, soles = [foot.ball for foot in feet], [foot.rotation for foot in feet]
    hinges = [knee_hinge(cycle.poses, leg, LEFTWARD) for leg in body.legs]
    load = np.minimum(load_ramps(on_ground), 1)
    # A foot that trails goes on tiptoe, so that the hips need not sink.
    ahead = rotate_z(np.stack(balls, axis=1) - motion.world(body.hips)[0][:, None], -root[:, 2:])[..., 0]
    return solve_legs(
        motion, body.legs, balls, soles, hinges, load, _TIPTOE * smoothstep(-ahead / _TRAILING)
    ), on_ground


def breathing(
    motion: Motion, body: BodyPlan, times: Array, depth: Array | float = 1.0, left: Array = LEFTWARD
) -> Motion:
    """Return a motion with its chest rising and falling under a level head. `left` is the body's left in the world."""
    skeleton, breath = motion.skeleton, (depth * np.sin(2 * np.pi * times / BREATH))[:, None]
    spine = skeleton.chain(body.chest)
    spine = spine[spine.index(body.hips) + 1 :] if body.hips in spine else spine[-1:]
    spine = [bone for bone in spine if not any(bone in skeleton.chain(leg.thigh) for leg in body.legs)]
    head = motion.world(body.head)[1]
    for bone in spine:
        rise = quat.from_rotation_vector(-_BREATH_ANGLE / len(spine) * breath * left)
        motion = motion.posed(bone, rotation=quat.multiply(rise, motion.world(bone)[1]))
    return motion.posed(body.head, rotation=head) if spine and body.head != body.chest else motion


def _blended(performer: Performer, phases: Array, striding: Array, swing: Array) -> Motion:
    """Return a blend of the cycle at its phases, the cycle's mean posture, and the stand."""
    cycle, striding, swing = performer.cycle, striding[:, None], swing[:, None]
    weights = np.c_[striding * swing * cycle.weights(phases), striding * (1 - swing), 1 - striding]
    return joined([cycle.poses, cycle.neutral, performer.stance]).filtered(weights.dot)


def _with_toes(performer: Performer, motion: Motion, feet: list[FootMotion]) -> Motion:
    """Bend each toe in step with its own foot, and not with the body."""
    cycle, rotations = performer.cycle, list(motion.rotations)
    for leg, foot in zip(cycle.body.legs, feet, strict=True):
        if leg.toe is not None and len(cycle.poses.rotations[leg.toe]) > 1:
            bent = vec.unit(cycle.weights(foot.stride_phases) @ quat.continuous(cycle.poses.rotations[leg.toe]))
            rotations[leg.toe] = quat.mix(performer.stance.rotations[leg.toe], bent, foot.roll)
    return replace(motion, rotations=rotations)


def _vaulting(performer: Performer, motion: Motion, feet: list[FootMotion], striding: Array, swing: Array) -> Motion:
    """Return a walk with its hips at the height that bends the standing knee as the cycle does, at any stride."""
    cycle, body = performer.cycle, performer.cycle.body
    rises, loads = [], []
    for leg, foot_cycle, foot in zip(body.legs, cycle.feet, feet, strict=True):
        # The leg's extension, from the hip joint to the ankle.
        in_cycle, standing = (
            vec.length(pose.world(leg.thigh)[0] - pose.world(leg.ankle)[0]) for pose in (cycle.poses, performer.stance)
        )
        mid_stance = cycle.weights(np.array([foot_cycle.centre])) @ in_cycle
        extension = mid_stance + np.minimum(swing, 1) * (cycle.weights(foot.stride_phases) @ in_cycle - mid_stance)
        extension = standing + striding * (extension - standing)

        to_hip = motion.world(leg.thigh)[0] - foot.ball + quat.rotate(foot.rotation, leg.ball(motion.skeleton))
        height = np.sqrt(np.maximum(extension**2 - vec.squared_length(to_hip[:, :2]), (extension / 2) ** 2))
        rises.append(height - to_hip[:, 2])
        unloading = smoothstep((foot.foot_phases - _UNLOADING_PHASE) / _UNLOADING_SPAN)
        loads.append(blur(foot.on_ground, _CONTACT_BLUR) * (1 + _LEAST_LOAD - unloading) + 1e-9)

    hips = motion.world(body.hips)[0]
    standing_height, striding_height = (pose.world(body.hips)[0][0, 2] for pose in (performer.stance, cycle.neutral))
    top = standing_height + striding * (striding_height - standing_height)
    dip = top - hips[:, 2] - np.average(rises, axis=0, weights=loads)
    dip = blur(_DEEPEST_DIP * np.tanh(dip / _DEEPEST_DIP), _DIP_BLUR)
    return motion.posed(body.hips, np.c_[hips[:, :2], top - dip])
