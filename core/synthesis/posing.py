"""Poses a body over planned steps, in the style of one gait cycle and one way of standing."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import PchipInterpolator

from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.filters import RATE, accumulate, blur, derivative, smoothstep
from ..math.resampling import interpolated
from ..math.vectors import Array, rotate_z, to_complex
from ..rig.body import BodyPlan, Leg
from ..rig.ik import knee_hinge, raised_by_heel, stand_on
from ..rig.skeleton import Motion, joined
from .gait_cycle import FootCycle, GaitCycle, along_cycle
from .stepping import Steps, stride_frames

BREATH = 4.0  # s
_ROLLING = 0.25  # s in which a foot rolls flat after its last step, or off the ground before its first
_LEAST_ROLL = 0.2  # of the cycle's, for a step on the spot
_LEAST_LIFT = 0.04  # m
_MOST_SWING = 1.25  # of the cycle's own, for a walk with longer strides than it has
_WEIGHT_SHIFT = 0.03  # m toward the standing foot, while stepping on the spot
_LEAN = 0.025  # rad for each m/s² of gathering speed
_TIPTOE = 0.04  # m of a trailing leg's reach that may come from raising its heel
_DEEPEST_DIP = 0.06  # m by which the hips drop between steps, unless the legs cannot reach otherwise
_HEEL = 0.2  # m behind the ball


@dataclass(frozen=True, eq=False)
class Performer:
    cycle: GaitCycle
    stance: Motion  # one frame, relative to the root
    speed: float  # the cruising speed

    @property
    def stagger(self) -> Array:
        """How far ahead of its place in the stride each foot stands, along the way that the body goes."""
        balls = np.concatenate([leg.ball_positions(self.stance) for leg in self.cycle.body.legs])
        ahead = (to_complex(balls) * self.cycle.speed / self.cycle.velocity).real
        return (ahead - ahead.mean()) * (abs(self.cycle.velocity.real) > abs(self.cycle.velocity.imag))

    @property
    def stride(self) -> float:
        """The stride's length, as a share of the cycle's own."""
        return self.speed * stride_frames(self.cycle, self.speed) / RATE / self.cycle.length


@dataclass(frozen=True, eq=False)
class _Foot:
    ball: Array
    sole: Array
    down: Array
    within: Array  # of its own cycle: 0 at lift-off, a half on landing
    phases: Array  # of the stride
    roll: Array  # the share of the cycle's own rolling


def synthesize(performer: Performer, root: Array, steps: list[Steps], phases: Array) -> tuple[Motion, Array]:
    """Return the motion for a root's x, y and heading, and where each foot is down."""
    cycle, body = performer.cycle, performer.cycle.body
    speeds = vec.length(derivative(root[:, :2]))
    pace = np.minimum(speeds / performer.speed, 1)
    feet = [_foot(performer, root, pace, *each) for each in zip(body.legs, cycle.feet, steps, strict=True)]
    down = np.stack([foot.down for foot in feet], axis=1)

    # A runner leans and raises the arms over more of the way up to speed.
    under_way = blur(smoothstep((1.4 if cycle.runs else 2.5) * pace), 0.12)
    swing = min(performer.stride**0.8, 1.0 if cycle.runs else _MOST_SWING) * blur(pace, 0.08)
    motion = _blended(performer, phases, under_way, swing)
    rotations = list(motion.rotations)
    for leg, foot in zip(body.legs, feet, strict=True):
        if leg.toe is not None and len(bends := cycle.poses.rotations[leg.toe]) > 1:
            bent = vec.unit(cycle.weights(foot.phases) @ quat.continuous(bends))
            rotations[leg.toe] = quat.mix(performer.stance.rotations[leg.toe], bent, foot.roll)
    motion = breathing(replace(motion, rotations=rotations), body, np.arange(len(root)) / RATE, 1 - under_way)

    hips, facing = motion.world(body.hips)
    hips = hips + np.outer(_WEIGHT_SHIFT * (1 - under_way) * blur(down @ [1.0, -1.0], 0.15), [0, 1, 0])
    lean = quat.about(1, _LEAN * blur(derivative(speeds), 0.2) * (cycle.velocity / cycle.speed).real)
    turn = quat.multiply(quat.about(2, root[:, 2]), lean)
    motion = motion.posed(body.hips, root * [1, 1, 0] + rotate_z(hips, root[:, 2]), quat.multiply(turn, facing))
    if not cycle.runs:
        motion = _vaulting(performer, motion, feet, under_way, swing)
    hinges = [knee_hinge(cycle.poses, leg, np.array([0.0, 1.0, 0.0])) for leg in body.legs]
    balls, soles = [foot.ball for foot in feet], [foot.sole for foot in feet]
    # A foot that trails goes on tiptoe, to spare the hips from sinking.
    ahead = rotate_z(np.stack(balls, axis=1) - motion.world(body.hips)[0][:, None], -root[:, 2:])[..., 0]
    tiptoe = _TIPTOE * smoothstep(-ahead / 0.15)
    return stand_on(motion, body.legs, balls, soles, hinges, np.minimum(2.5 * blur(down, 0.05), 1), tiptoe), down


def breathing(
    motion: Motion, body: BodyPlan, times: Array, depth: Array | float = 1.0, left: Array | None = None
) -> Motion:
    """Return a motion with its chest rising and falling under a level head. `left` is the body's; else it faces +x."""
    left = np.array([0.0, 1.0, 0.0]) if left is None else left
    breath = (depth * np.sin(2 * np.pi * times / BREATH))[:, None]
    spine = motion.skeleton.chain(body.chest)
    spine = spine[spine.index(body.hips) + 1 :] if body.hips in spine else spine[-1:]
    spine = [bone for bone in spine if bone not in motion.skeleton.chain(body.legs[0].thigh)]
    head = motion.world(body.head)[1]
    for bone in spine:
        rise = quat.from_rotation_vector(-0.03 / len(spine) * breath * left)
        motion = motion.posed(bone, rotation=quat.multiply(rise, motion.world(bone)[1]))
    return motion.posed(body.head, rotation=head) if spine and body.head != body.chest else motion


def _vaulting(performer: Performer, motion: Motion, feet: list[_Foot], under_way: Array, swing: Array) -> Motion:
    """Return a walk with its hips as high as bends the standing knee as it bends in the cycle, at any stride."""
    cycle, body = performer.cycle, performer.cycle.body
    rises, loads = [], []
    for leg, own, foot in zip(body.legs, cycle.feet, feet, strict=True):
        lengths, standing = (
            vec.length(pose.world(leg.thigh)[0] - pose.world(leg.ankle)[0]) for pose in (cycle.poses, performer.stance)
        )
        upright = cycle.weights(np.array([own.centre])) @ lengths
        length = upright + np.minimum(swing, 1) * (cycle.weights(foot.phases) @ lengths - upright)
        length = standing + under_way * (length - standing)
        gap = motion.world(leg.thigh)[0] - foot.ball + quat.rotate(foot.sole, leg.ball(motion.skeleton))
        rises.append(np.sqrt(np.maximum(length**2 - vec.squared_length(gap[:, :2]), (length / 2) ** 2)) - gap[:, 2])
        # The weight passes to a foot as soon as it lands, so the one behind may go on tiptoe.
        loads.append(blur(foot.down, 0.02) * (1.001 - smoothstep((foot.within - 0.75) / 0.2)) + 1e-9)
    hips = motion.world(body.hips)[0]
    standing, striding = (pose.world(body.hips)[0][0, 2] for pose in (performer.stance, cycle.neutral))
    top = standing + under_way * (striding - standing)
    dip = top - hips[:, 2] - np.average(rises, axis=0, weights=loads)
    dip = blur(_DEEPEST_DIP * np.tanh(dip / _DEEPEST_DIP), 0.06)
    return motion.posed(body.hips, np.c_[hips[:, :2], top - dip])


def _blended(performer: Performer, phases: Array, under_way: Array, swing: Array) -> Motion:
    """Return poses between the stance, the cycle's average carriage, and the cycle at its phases."""
    cycle, under_way, swing = performer.cycle, under_way[:, None], swing[:, None]
    weights = np.c_[under_way * swing * cycle.weights(phases), under_way * (1 - swing), 1 - under_way]
    return joined([cycle.poses, cycle.neutral, performer.stance]).filtered(weights.dot)


def _foot(performer: Performer, root: Array, pace: Array, leg: Leg, own: FootCycle, steps: Steps) -> _Foot:
    cycle, times = performer.cycle, np.arange(len(root)) / RATE
    step, within, roll = _timing(performer, times, pace, own, steps)
    along = step + along_cycle(own.progress, within)
    prints = np.arange(len(steps.anchors))
    striding = np.interp(along, prints, smoothstep(1.5 * np.interp(steps.anchors, times, pace)))

    # A swing follows the root round a bend; going straight to its next print would take it through the other leg.
    beyond = _extended(root, round(3 * stride_frames(cycle, performer.speed)))
    clock = (np.arange(len(beyond)) - (len(beyond) - len(root)) // 2) / RATE
    moves = np.diff(beyond, axis=0)
    effort = accumulate(vec.length(moves[:, :2]) + 0.2 * np.abs(moves[:, 2]) + 1e-9)
    efforts = np.interp(steps.anchors, clock, effort)
    passing = interpolated(np.interp(along, prints, efforts), effort, beyond)
    size = np.minimum(np.r_[np.diff(efforts), 0][step.clip(0)] / cycle.length, 1.1)

    standing, way = leg.ball_positions(performer.stance)[:, :2], cycle.velocity / cycle.speed
    # A shorter stride also leaves the foot less far ahead of the hip, or behind it.
    thigh, flat_foot = cycle.neutral.world(leg.thigh)[0][0], quat.rotate(own.flat, leg.ball(cycle.poses.skeleton))
    lead = np.dot(own.offset - (thigh + flat_foot / 2)[:2], [way.real, way.imag]) * (1 - min(performer.stride, 1))
    offset = standing + striding[:, None] * (own.offset - lead * np.array([way.real, way.imag]) - standing)
    offset += np.outer(size * along_cycle(own.aside, within), [-way.imag, way.real])
    flat = quat.mix(performer.stance.world(leg.ankle)[1], own.flat[None], striding)
    sole = quat.mix(flat, vec.unit(along_cycle(own.rotations, within)), roll)

    toward = quat.rotate(sole, leg.ball(cycle.poses.skeleton))
    raised = raised_by_heel(-toward[:, 2], cycle.ankle_height)
    # Rolling over its heel draws the ball back.
    offset -= vec.unit(toward[:, :2]) * (_HEEL - np.sqrt(np.maximum(_HEEL**2 - raised**2, 0)))[:, None]
    arc = np.sin(2 * np.pi * np.minimum(within, 0.5))
    lift = along_cycle(own.height, within) * size * smoothstep(arc / 0.6)
    height = np.maximum(raised + _LEAST_LIFT * smoothstep(arc / 0.8), lift)
    down = (within >= 0.5) | (within <= 0)
    ball = np.c_[passing[:, :2] + rotate_z(offset, passing[:, 2]), height]
    return _Foot(
        ball, quat.multiply(quat.about(2, passing[:, 2]), sole), down, within, along_cycle(own.phases, within), roll
    )


def _timing(
    performer: Performer, times: Array, pace: Array, own: FootCycle, steps: Steps
) -> tuple[Array, Array, Array]:
    """Return each frame's step, where it is in the foot's cycle, and how much of the cycle's roll it takes.

    A foot rolls as far as the body's pace leaves it behind or ahead, and lies flat through any long stance.
    """
    longest = 1.1 * stride_frames(performer.cycle, performer.speed) / RATE * max(own.duty, 0.6)
    flat = 0.5 + 0.5 * (own.flat_phase - own.phases[len(own.phases) // 2]) / own.duty
    rolls = np.interp(np.r_[steps.lifts, steps.lands], times, pace) * min(performer.stride**0.7, 1.1)
    lifting, landing = np.maximum(rolls, _LEAST_ROLL).reshape(2, -1)
    keys = [(min(times[0], *steps.lifts[:1]) - 2 * _ROLLING, flat - 1, 0.0)]
    rested = np.r_[np.inf, steps.lifts[1:] - steps.lands[:-1], np.inf]
    lies_flat = (rested > longest) | (not pace.any())
    for index, (lift, land) in enumerate(zip(steps.lifts, steps.lands, strict=True)):
        before, after = np.minimum(rested[index : index + 2] / 2.1, _ROLLING)
        if lies_flat[index]:
            keys.append((lift - before, index - 1 + flat, 0.0))
        keys += [(lift, index, lifting[index]), (land, index + 0.5, landing[index])]
        if lies_flat[index + 1]:
            keys.append((land + after, index + flat, 0.0))
    keys.append((max(times[-1], keys[-1][0]) + _ROLLING, keys[-1][1], 0.0))
    moments, places, gains = np.array(keys).T
    step, within = np.divmod(np.interp(times, moments, places), 1)
    return step.astype(int), within, PchipInterpolator(moments, gains)(times)


def _extended(root: Array, frames: int) -> Array:
    """Return a root's track carried straight on at both ends, where the prints of its first and last steps lie."""
    count = np.arange(1, frames + 1)[:, None] * [1, 1, 0]
    return np.r_[root[0] - count[::-1] * (root[1] - root[0]), root, root[-1] + count * (root[-1] - root[-2])]
