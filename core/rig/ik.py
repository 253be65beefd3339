"""Two-bone inverse kinematics that keeps knees from snapping straight. Lengths are for a body of adult size."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.filters import blur, smooth_envelope, smoothstep
from ..math.vectors import Array
from .body import UP, Leg
from .skeleton import Motion

# The last percent of a leg's reach takes its knee through 16 degrees, so a leg is never asked for all of it.
_USABLE_REACH = 0.997  # of the leg's length
_REACH_GAIN = 0.6  # the share of the way from its animated extension to that which a leg will go
_HARD_REACH = 0.9999  # of the leg's length; never exceeded
_KNEE_BLUR = 0.05  # s over which a change in the knee's bend is smoothed
_SNAP_BLUR, _SNAPPING_BEND = 0.035, 0.2  # s; rad, below which a dip in the bend is a snap
_HINGE_BIAS = 0.01  # the weight of the default knee axis, against the sine of the knee's bend

_LOAD_BLUR, _LOAD_GAIN = 0.05, 2.5  # s; a gain that makes a foot's load full on a contact's first frame

# Lowering the hips:
_LEAST_HEEL_LIFT = 0.005  # m of reach that a heel always gives first
_UNNOTICED_DROP = 0.015  # m that the hips sink before a trailing foot pushes off on its toes instead
_MOST_PUSH_OFF = 0.03  # m of reach that pushing off gives
_LEAST_LEG_HEIGHT = 0.5  # of the leg's reach; the hips sink no lower over a foot that is far away
_DROP_BLUR = 0.07  # s

# Rolling a foot over its ball:
_ROLL_ITERATIONS = 3
_ROLL_DAMPING = 0.04  # m/rad; of the damped least-squares step
_MOST_ROLL_BACK, _MOST_ROLL_FORWARD = 0.06, 0.3  # rad
_ROLL_PER_HEEL_LIFT = 10  # rad/m that `tiptoe` adds to the forward limit
_FULL_ROLL_FOOT = 0.17  # m from ankle to ball; a longer foot's limits shrink with the square of its length
_LEAST_LEVERAGE = 0.05  # m/rad; a roll that changes the reach by less is smoothed, and by twice this is not
_ROLL_BLUR = 0.04  # s

# Letting a foot miss its target, to keep the knee smooth:
_SWING_SLACK = 0.004  # m, for an unloaded foot
_LIFT_OFF_SPEED = 0.5  # m/s above which a foot may lag behind; fully at twice this
_LIFT_OFF_TOLERANCE = 0.002  # m by which the leg must be overextended for that
_STIRRING_SPEED = 0.15  # m/s, likewise, for no more than the slack of a swing
_MOST_LIFT_OFF_LAG = 0.02  # m

# A foot that stands on its heel:
_BALL_RISE_GAIN = 1.2  # the ball's height for each metre by which it has risen relative to the ankle
_BALL_RISE_TOLERANCE = 0.006  # m of that height which are ignored


class RollRoom(NamedTuple):
    """What the ground allows of a foot's roll, on each frame."""

    back: Array  # rad by which the heel may be lowered
    forward: Array  # the share of the usual angle by which it may be raised
    ball_moves: Array  # (frames, 3): for each radian by which the heel is raised, if it rolls over a point ahead


_ABOUT_THE_BALL = RollRoom(np.array([np.inf]), np.ones(1), np.zeros((1, 3)))


class FootGoal(NamedTuple):
    """One leg's share of the arguments of `solve_legs`."""

    ball: Array
    sole: Array
    hinge: Array
    load: Array
    tiptoe: Array
    room: RollRoom = _ABOUT_THE_BALL
    # Whether the animated knee's own snaps are taken out too. Clips are left as they are, since they are checksummed.
    mends_snaps: bool = False


def solve_legs(
    motion: Motion,
    legs: Sequence[Leg],
    balls: Sequence[Array],
    soles: Sequence[Array],
    hinges: Sequence[Array],
    load: Array,
    tiptoe: Array | float = 0.0,
) -> Motion:
    """Return the motion with the balls of its feet on their targets, lowering the hips where they must.

    For each leg, `balls` has (frames, 3) world positions, `soles` the ankle's (frames, 4) world rotations, and
    `hinges` the knee's axis in the thigh's axes. The rest are (frames, legs): `load` is from 0 for a foot in the
    air to 1 for a planted one, and `tiptoe` the metres of reach that may come from raising the heel.
    """
    motion = with_hips_in_reach(motion, legs, balls, soles, load, tiptoe)
    heel_lifts = np.broadcast_to(_LEAST_HEEL_LIFT + tiptoe, load.shape)
    for leg, *goal in zip(legs, balls, soles, hinges, load.T, heel_lifts.T, strict=True):
        motion = solve_leg(motion, leg, FootGoal(*goal))
    return motion


def with_hips_in_reach(
    motion: Motion,
    legs: Sequence[Leg],
    balls: Sequence[Array],
    soles: Sequence[Array],
    load: Array,
    tiptoe: Array | float,
    trailing: Array | float = 0.0,
) -> Motion:
    """Lower the hips until each loaded foot can reach. `trailing` is 1 where a foot is behind, and may push off."""
    skeleton = motion.skeleton
    ankles = [ball - quat.rotate(sole, leg.ball(skeleton)) for leg, ball, sole in zip(legs, balls, soles, strict=True)]
    shortfall = np.stack([_shortfall(motion, leg, ankle) for leg, ankle in zip(legs, ankles, strict=True)], axis=1)
    heel_lift = most_heel_lift(tiptoe, trailing, shortfall)
    drop = smooth_envelope(np.maximum(load * (shortfall - heel_lift), 0).max(axis=1), _DROP_BLUR * motion.rate)
    hips = skeleton.common_ancestor(*(leg.thigh for leg in legs))
    return motion.posed(hips, motion.world(hips)[0] - drop[:, None] * UP)


def most_heel_lift(tiptoe: Array | float, trailing: Array | float, shortfall: Array | float = np.inf) -> Array:
    """Return the metres of reach that raising a heel may give, where a leg is so much too short."""
    return np.maximum(_LEAST_HEEL_LIFT + tiptoe, trailing * np.clip(shortfall - _UNNOTICED_DROP, 0, _MOST_PUSH_OFF))


def _joint_positions(motion: Motion, leg: Leg) -> tuple[Array, Array, Array]:
    return motion.world(leg.thigh)[0], motion.world(leg.knee)[0], motion.world(leg.ankle)[0]


def _comfortable_reach(hip: Array, knee: Array, ankle: Array) -> Array:
    """Return the distance from hip to ankle to which a leg may be extended."""
    full = vec.length(knee - hip) + vec.length(ankle - knee)
    animated = vec.length(ankle - hip)
    return animated + _REACH_GAIN * np.maximum(_USABLE_REACH * full - animated, 0)


def _shortfall(motion: Motion, leg: Leg, target: Array) -> Array:
    """Return how far the hips must sink for a leg's ankle to reach its target."""
    hip, knee, ankle = _joint_positions(motion, leg)
    reach = _comfortable_reach(hip, knee, ankle)
    gap = hip - target
    return gap[:, 2] - np.sqrt(np.maximum(reach**2 - vec.length(gap[:, :2]) ** 2, (_LEAST_LEG_HEIGHT * reach) ** 2))


def solve_leg(motion: Motion, leg: Leg, goal: FootGoal) -> Motion:
    """Return the motion with the ball of one foot on its target, and the foot near its target rotation.

    A nearly straight knee magnifies every millimetre, so it takes only the smooth part of the change, and the foot
    rolls over its ball to make up the rest. A span is a distance from hip to ankle.
    """
    hip, knee, ankle = _joint_positions(motion, leg)
    thigh, shin = vec.length(knee - hip), vec.length(ankle - knee)
    reach = _comfortable_reach(hip, knee, ankle)

    def bend_for(span: Array) -> Array:
        return np.arccos(np.clip((span**2 - thigh**2 - shin**2) / (2 * thigh * shin), -1, 1))

    ball_to_ankle = -quat.rotate(goal.sole, leg.ball(motion.skeleton))
    animated_bend = bend_for(vec.length(ankle - hip))
    needed_bend = bend_for(np.minimum(vec.length(goal.ball + ball_to_ankle - hip), reach))
    bend = animated_bend + gaussian_filter1d(needed_bend - animated_bend, _KNEE_BLUR * motion.rate, mode="nearest")
    if goal.mends_snaps:
        notches = (gaussian_filter1d(bend, _SNAP_BLUR * motion.rate, mode="nearest") - bend).clip(0)
        bend += notches * smoothstep(2 - bend / _SNAPPING_BEND)
    smooth_span = np.sqrt(thigh**2 + shin**2 + 2 * thigh * shin * np.cos(bend))

    axis = quat.rotate(motion.world(leg.thigh)[1], goal.hinge)
    roll, target = _foot_roll(goal, hip, ball_to_ankle, axis, smooth_span, motion.rate)
    sole = quat.multiply(quat.from_rotation_vector(axis * roll[:, None]), goal.sole)
    exact_span = np.minimum(vec.length(target - hip), _HARD_REACH * (thigh + shin))
    span = exact_span + _slack(goal, smooth_span - exact_span, reach - exact_span, motion.rate)
    return two_bone_ik(motion, leg, target, span, goal.hinge).posed(leg.ankle, rotation=sole)


def _foot_roll(
    goal: FootGoal, hip: Array, ball_to_ankle: Array, axis: Array, span: Array, rate: float
) -> tuple[Array, Array]:
    """Return the angles about `axis` that bring a loaded foot's ankle `span` from the hip, and the ankle's track."""
    axial = axis * vec.dot(axis, ball_to_ankle)[:, None]
    # With the frames innermost in memory, scaling by a value for each frame is several times as fast.
    radial, tangential, centre, hip, moves = map(
        np.asfortranarray,
        (ball_to_ankle - axial, np.cross(axis, ball_to_ankle), goal.ball + axial, hip, goal.room.ball_moves),
    )

    def rolled(angles: Array) -> tuple[Array, Array]:
        """Return the ankle's position, and its derivative by the angle."""
        cosine, sine = np.cos(angles)[:, None], np.sin(angles)[:, None]
        ball_moves = moves * (angles >= 0)[:, None]
        ankle = centre + cosine * radial + sine * tangential + ball_moves * angles[:, None]
        return ankle, cosine * tangential - sine * radial + ball_moves

    limit_scale = min(_FULL_ROLL_FOOT / float(vec.length(ball_to_ankle[0]) + 1e-9), 1) ** 2
    lowest = -np.minimum(_MOST_ROLL_BACK * limit_scale, goal.room.back)
    highest = (_MOST_ROLL_FORWARD + _ROLL_PER_HEEL_LIFT * goal.tiptoe) * limit_scale * goal.room.forward
    roll = leverage = np.zeros(len(hip))
    for _ in range(_ROLL_ITERATIONS):
        ankle, ankle_per_angle = rolled(roll)
        hip_to_ankle = ankle - hip
        leverage = vec.dot(vec.unit(hip_to_ankle), ankle_per_angle)
        step = goal.load * leverage * (span - vec.length(hip_to_ankle)) / (leverage**2 + _ROLL_DAMPING**2)
        roll = np.clip(roll + step, lowest, highest)
    # On tiptoe, rolling hardly changes the span, so the solution jitters.
    smooth = gaussian_filter1d(roll, _ROLL_BLUR * rate, mode="nearest")
    roll = smooth + smoothstep(np.abs(leverage) / _LEAST_LEVERAGE - 1) * (roll - smooth)
    return roll, rolled(roll)[0]


def _slack(goal: FootGoal, to_smooth: Array, to_reach: Array, rate: float) -> Array:
    """Return what to add to the exact span, given how far the smooth span and the comfortable reach are from it."""
    # In the air, a foot may miss by a little, or by as much as it takes to stay within reach.
    in_air = (1 - goal.load) * np.clip(to_smooth, np.minimum(to_reach, 0) - _SWING_SLACK, _SWING_SLACK)
    # A foot that lifts off at speed lags at once, or its knee would snap straight for a frame.
    moves = np.gradient(goal.ball, axis=0) if len(goal.ball) > 1 else np.zeros_like(goal.ball)
    speeds = vec.length(moves) * rate
    lag = smoothstep(speeds / _LIFT_OFF_SPEED - 1) * np.clip(to_smooth + _LIFT_OFF_TOLERANCE, -_MOST_LIFT_OFF_LAG, 0)
    if goal.mends_snaps:
        lag = np.minimum(lag, smoothstep(speeds / _STIRRING_SPEED - 1) * np.clip(to_smooth, -_SWING_SLACK, 0))
    return np.minimum(in_air, lag) + np.maximum(in_air, 0)


def two_bone_ik(motion: Motion, leg: Leg, target: Array, span: Array, hinge: Array) -> Motion:
    """Return the motion with the leg pointing at `target` and its ankle `span` from its hip."""
    hip, thigh_rotation = motion.world(leg.thigh)
    knee, knee_rotation = motion.world(leg.knee)
    thigh, shin = knee - hip, motion.world(leg.ankle)[0] - knee
    axis = quat.rotate(thigh_rotation, hinge)
    # The law of cosines in the plane of the hinge. The bones' parts along its axis do not change with the bend.
    axial = vec.dot(thigh, axis) * vec.dot(shin, axis)
    cosine, sine = vec.dot(thigh, shin) - axial, vec.dot(np.cross(thigh, shin), axis)
    wanted_cosine = ((span**2 - vec.length(thigh) ** 2 - vec.length(shin) ** 2) / 2 - axial) / np.hypot(cosine, sine)
    change = np.arccos(np.clip(wanted_cosine, -1, 1)) - np.arctan2(sine, cosine)
    bend = quat.from_rotation_vector(axis * change[:, None])
    swing = quat.between(thigh + quat.rotate(bend, shin), target - hip)
    motion = motion.posed(leg.thigh, rotation=quat.multiply(swing, thigh_rotation))
    return motion.posed(leg.knee, rotation=quat.multiply(swing, quat.multiply(bend, knee_rotation)))


def load_ramps(contacts: Array) -> Array:
    """Return (frames, legs) contacts eased in and out. Capped at one, that is the `load` of `solve_legs`."""
    return _LOAD_GAIN * blur(contacts, _LOAD_BLUR)


def knee_hinge(motion: Motion, leg: Leg, left: Array) -> Array:
    """Return the axis about which a knee bends, in the thigh's axes. The world vector `left` is the default."""
    hip, knee, ankle = _joint_positions(motion, leg)
    axes = np.cross(vec.unit(knee - hip), vec.unit(ankle - knee)) + _HINGE_BIAS * left
    return vec.unit(quat.rotate(quat.inverse(motion.world(leg.thigh)[1]), axes).sum(axis=0))


def ball_height_on_heel(ankle_over_ball: Array, flat: float) -> Array:
    """Return how high the ball is while the foot stands on its heel. `flat` is `ankle_over_ball` for a flat foot."""
    return np.maximum(_BALL_RISE_GAIN * (flat - ankle_over_ball) - _BALL_RISE_TOLERANCE, 0)
