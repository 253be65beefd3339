"""Corrections that a motion needs on a body of different proportions.

Each takes the result so far, the source motion and the two rest stances, all at adult size, and returns a new result.
"""

import numpy as np

from ...math import quaternions as quat
from ...math import vectors as vec
from ...math.filters import blur, follow
from ...math.vectors import Array, rotate_z
from ..body import LEFTWARD, UP, Arm, BodyPlan, heading
from ..ik import solve_legs
from ..skeleton import Motion
from .by_role import matched_limbs
from .rest_stance import RestStance

_HIP_CLEARANCE = 1.2  # how far from the midline a hanging arm must pass, in distances between the hip joints
_HIP_LEVEL = 0.8  # how far down the arm it passes the hips, as a share of its length
_FULL_SWING_RATIO = 0.85  # the source's upper body over the target's, below which the target's swing is reduced
_SWING_BLUR = 0.15  # s; the swing is what a blur this wide takes out
_LEAST_FOOT_TILT = 0.3  # the share of the source's tilt that even the longest foot keeps
_STANCE_WIDTH_GAIN = 0.8  # the share of a difference in hip width that the footprints take
_LOAD_HEIGHT = 0.04  # m above the lowest foot up to which a foot is fully loaded; at twice this it is free
_HEADING_STIFFNESS = 0.002  # m²; over a foot's squared move in a frame, how stiffly its heading is held


def _clear_hips(result: Motion, motion: Motion, source: RestStance, target: RestStance) -> Motion:
    """Spread the arms of a body whose hips are wider, for its shoulders, than the source's."""
    for source_arm, arm in matched_limbs(source.body.arms, target.body.arms):
        angle = clearance_angle(target, arm) - clearance_angle(source, source_arm)
        if angle > 0:
            chest = _rotation_from_rest(result, target, target.body.chest)
            spread = quat.multiply(chest, quat.multiply(quat.about(0, arm.side * angle), quat.inverse(chest)))
            result = result.posed(arm.upper, rotation=quat.multiply(spread, result.world(arm.upper)[1]))
    return result


def clearance_angle(stance: RestStance, arm: Arm) -> float:
    """Return the angle by which a hanging arm must stand out to clear the hips."""
    body, joints = stance.body, stance.joints
    left, right = (body.legs[index].thigh for index in body.leg_pairs[0])
    hip_width = vec.length(joints[left] - joints[right])
    shoulder = abs(joints[arm.upper, 1] - joints[body.hips, 1])
    arm_length = vec.length(joints[arm.hand] - joints[arm.upper])
    return float(np.arctan2(max(_HIP_CLEARANCE * hip_width - shoulder, 0), _HIP_LEVEL * arm_length))


def _reduce_swing(result: Motion, motion: Motion, source: RestStance, target: RestStance) -> Motion:
    """Damp the trunk and arms of a big body on short legs, whose hands would otherwise move too fast."""
    ratio = _hips_to_hand(source) / _hips_to_hand(target)
    if ratio >= _FULL_SWING_RATIO:
        return result
    body = target.body
    upper_body = [*target.chain_between(body.hips, body.chest), *target.chain_between(body.chest, body.head)[1:]]
    for source_arm, arm in matched_limbs(source.body.arms, body.arms):
        upper_body += [arm.upper, arm.elbow, arm.hand]
        if arm.collar is not None and source_arm.collar is not None:
            upper_body.append(arm.collar)

    rotations = {leg.thigh: result.world(leg.thigh)[1] for leg in body.legs}  # the legs do not follow the hips
    for bone in upper_body:
        rotation = result.world(bone)[1]
        rotations[bone] = quat.mix(vec.unit(blur(rotation, _SWING_BLUR)), rotation, np.array([ratio]))
    return _with_world_rotations(result, rotations)


def _hips_to_hand(stance: RestStance) -> float:
    """Return the length of the bones from the hips to a hand, as a measure of the upper body's size."""
    return float(stance.bone_lengths(stance.chain_between(stance.body.hips, stance.body.hands[0])).sum()) + 1e-9


def _reduce_foot_tilt(result: Motion, motion: Motion, source: RestStance, target: RestStance) -> Motion:
    """Tilt a foot less if it is long for its leg, so that its heel does not rise to the knee."""
    rotations = {}
    for source_leg, leg in matched_limbs(source.body.legs, target.body.legs):
        share = max(vec.length(source.ball(source_leg)) / vec.length(target.ball(leg)), _LEAST_FOOT_TILT)
        if share >= 1:
            continue
        for bone in {leg.ankle, leg.end}:
            tilted = _rotation_from_rest(result, target, bone)
            level = vec.unit(tilted * [1, 0, 0, 1])  # the part about z
            rotations[bone] = quat.multiply(quat.mix(level, tilted, np.array([share])), target.rotation(bone))
    return _with_world_rotations(result, rotations)


def _plant_feet(result: Motion, motion: Motion, source: RestStance, target: RestStance) -> Motion:
    """Move the hip joints to the source's, and solve the legs for the source's footprints."""
    body = target.body
    source_legs = [source_leg for source_leg, _ in matched_limbs(source.body.legs, body.legs)]
    source_thighs = motion.positions([leg.thigh for leg in source_legs])
    target_thighs = result.positions([leg.thigh for leg in body.legs])
    # (legs, 3): how much further each ball is from its ankle than the source's.
    foot_growth = np.array(
        [target.ball(leg) - source.ball(source_leg) for source_leg, leg in zip(source_legs, body.legs, strict=True)]
    )
    shift = source_thighs.mean(axis=1) - target_thighs.mean(axis=1)
    result = result.posed(body.hips, result.world(body.hips)[0] + shift - foot_growth[:, 2].mean() * UP)

    # Footprints move forward for a longer foot, outward for wider hips, and with their pair of legs along the body.
    widening = _half_widths(target_thighs[0], body) - _half_widths(source_thighs[0], body)
    rest_shifts = target.joints[[leg.thigh for leg in body.legs]] - source.joints[[leg.thigh for leg in source_legs]]
    pair_shifts = (rest_shifts[:, 0] + rest_shifts[body.leg_twins, 0]) / 2
    forward = foot_growth[:, 0] + (pair_shifts - pair_shifts.mean())
    leftward = _STANCE_WIDTH_GAIN * body.leg_sides * widening
    headings = heading(motion, source.body.legs)
    balls = []
    for source_leg, x, y in zip(source_legs, forward, leftward, strict=True):
        ball = source_leg.ball_positions(motion)
        balls.append(ball + rotate_z(np.array([x, y, 0]), _held_while_planted(headings, ball)))

    soles = [result.world(leg.ankle)[1] for leg in body.legs]
    hinges = [quat.rotate(quat.inverse(target.rotation(leg.thigh)), LEFTWARD) for leg in body.legs]
    heights = np.stack([ball[:, 2] for ball in balls], axis=1)
    load = np.clip(2 - (heights - heights.min(axis=1, keepdims=True)) / _LOAD_HEIGHT, 0, 1)
    return solve_legs(result, body.legs, balls, soles, hinges, load)


def _half_widths(thighs: Array, body: BodyPlan) -> Array:
    """Return half the distance from each of (legs, 3) hip joints to its twin."""
    return vec.length(thighs - thighs[body.leg_twins]) / 2


def _held_while_planted(headings: Array, ball: Array) -> Array:
    """Return headings that change only while a foot moves, so that an offset along them does not make it slide."""
    if len(ball) < 3:
        return headings
    moves = vec.length(np.diff(ball, axis=0))
    return follow(np.zeros(len(moves)), _HEADING_STIFFNESS / (moves**2 + 1e-8), headings, np.ones(len(ball)))


def _rotation_from_rest(motion: Motion, stance: RestStance, bone: int) -> Array:
    return quat.multiply(motion.world(bone)[1], quat.inverse(stance.rotation(bone)))


def _with_world_rotations(motion: Motion, rotations: dict[int, Array]) -> Motion:
    for bone in sorted(rotations):  # parents first
        motion = motion.posed(bone, rotation=quat.continuous(rotations[bone]))
    return motion


CORRECTIONS = (_clear_hips, _reduce_swing, _reduce_foot_tilt, _plant_feet)
