"""Two-bone inverse kinematics that keeps knees from snapping straight."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.filters import smoothstep
from ..math.vectors import Array
from .body import Leg
from .skeleton import Motion

_UNSEEN_DROP, _MOST_PUSH_OFF = 0.015, 0.03  # m


def stand_on(
    motion: Motion,
    legs: Sequence[Leg],
    balls: Sequence[Array],
    soles: Sequence[Array],
    hinges: Sequence[Array],
    bearing: Array,
    tiptoe: Array | float = 0.0,
    trailing: Array | float = 0.0,
) -> Motion:
    """Return the motion with the balls of its feet on their tracks, lowering the hips where they must.

    `tiptoe` is how much of each leg's reach may come from raising its heel instead, and `trailing` where it is
    behind the body.
    """
    # A heel always lifts to give the first few millimetres.
    tiptoe = np.broadcast_to(0.005 + tiptoe, bearing.shape)
    skeleton = motion.skeleton
    ankles = [ball - quat.rotate(sole, leg.ball(skeleton)) for leg, ball, sole in zip(legs, balls, soles, strict=True)]
    hips = skeleton.fork(legs[0].thigh, legs[1].thigh)
    lacking = np.stack([_lacking(motion, leg, ankle) for leg, ankle in zip(legs, ankles, strict=True)], axis=1)
    # Before the hips are seen to sink for a foot that is left behind, it pushes off on its toes.
    tiptoe = np.maximum(tiptoe, trailing * np.clip(lacking - _UNSEEN_DROP, 0, _MOST_PUSH_OFF))
    drop = _smoothly_over(np.maximum(bearing * (lacking - tiptoe), 0).max(axis=1), motion.rate)
    motion = motion.posed(hips, motion.world(hips)[0] - drop[:, None] * [0, 0, 1])
    for foot in zip(legs, balls, soles, hinges, bearing.T, tiptoe.T, strict=True):
        motion = _plant(motion, *foot)
    return motion


def _comfortable_reach(thigh: Array, knee: Array, ankle: Array) -> Array:
    """The last percent of a leg's reach takes its knee through 16 degrees, so go only halfway there."""
    full = vec.length(knee - thigh) + vec.length(ankle - knee)
    now = vec.length(ankle - thigh)
    return now + 0.6 * np.maximum(0.997 * full - now, 0)


def _lacking(motion: Motion, leg: Leg, target: Array) -> Array:
    """Return how far the hips must sink for a leg's ankle to reach its target."""
    thigh, knee, ankle = (motion.world(bone)[0] for bone in (leg.thigh, leg.knee, leg.ankle))
    reach, gap = _comfortable_reach(thigh, knee, ankle), thigh - target
    return gap[:, 2] - np.sqrt(np.maximum(reach**2 - vec.length(gap[:, :2]) ** 2, (0.5 * reach) ** 2))


def _smoothly_over(needed: Array, rate: float) -> Array:
    spread = 0.07 * rate
    return gaussian_filter1d(maximum_filter1d(needed, 2 * round(1.5 * spread) + 1), spread, mode="nearest")


def _plant(motion: Motion, leg: Leg, ball: Array, sole: Array, hinge: Array, bearing: Array, tiptoe: Array) -> Motion:
    """Return the motion with the ball of a foot on its track and the foot near the rotation `sole`.

    A nearly straight knee magnifies every millimetre, so it takes only the smooth part of the
    change, and the foot rocks on its ball to make up the rest. `hinge` is the knee's axis in the
    thigh's axes.
    """
    thigh, knee, ankle = (motion.world(bone)[0] for bone in (leg.thigh, leg.knee, leg.ankle))
    a, b = vec.length(knee - thigh), vec.length(ankle - knee)

    def bend_for(span: Array) -> Array:
        return np.arccos(np.clip((span**2 - a**2 - b**2) / (2 * a * b), -1, 1))

    heel = -quat.rotate(sole, leg.ball(motion.skeleton))
    own = bend_for(vec.length(ankle - thigh))
    needed = bend_for(np.minimum(vec.length(ball + heel - thigh), _comfortable_reach(thigh, knee, ankle)))
    bend = own + gaussian_filter1d(needed - own, 0.05 * motion.rate, mode="nearest")
    span = np.sqrt(a**2 + b**2 + 2 * a * b * np.cos(bend))

    across = quat.rotate(motion.world(leg.thigh)[1], hinge)
    nimble = min(0.17 / float(vec.length(heel[0]) + 1e-9), 1) ** 2  # a long foot must rock less
    rising, axial = np.cross(across, heel), across * vec.dot(across, heel)[:, None]

    def rocked(angles: Array) -> tuple[Array, Array]:
        """Return the ankle's place from the ball, and how that changes with the angle."""
        cosine, sine = np.cos(angles)[:, None], np.sin(angles)[:, None]
        return axial + cosine * (heel - axial) + sine * rising, cosine * rising - sine * (heel - axial)

    rock = gain = np.zeros(motion.frames)
    for _ in range(3):
        lever, swing = rocked(rock)
        line = ball + lever - thigh
        gain = vec.dot(vec.unit(line), swing)
        rock = np.clip(
            rock + bearing * gain * (span - vec.length(line)) / (gain**2 + 0.04**2),
            -0.06 * nimble,
            (0.3 + 10 * tiptoe) * nimble,
        )
    # On tiptoe a foot can hardly change the leg's reach, and would thrash about in trying to.
    steady = gaussian_filter1d(rock, 0.04 * motion.rate, mode="nearest")
    rock = steady + smoothstep(np.abs(gain) / 0.05 - 1) * (rock - steady)
    lever = rocked(rock)[0]
    exact = np.minimum(vec.length(ball + lever - thigh), 0.9999 * (a + b))
    sole = quat.multiply(quat.from_rotation_vector(across * rock[:, None]), sole)
    # In the air the foot itself may give a little, or as much as it takes to stay within reach.
    give = (1 - bearing) * np.clip(
        span - exact, np.minimum(_comfortable_reach(thigh, knee, ankle) - exact, 0) - 0.004, 0.004
    )
    # A foot that is just leaving at speed gives at once, or its knee would shoot straight for a frame.
    moves = np.gradient(ball, axis=0) if motion.frames > 1 else np.zeros_like(ball)
    leaving = smoothstep(vec.length(moves) * motion.rate / 0.5 - 1)
    give = np.minimum(give, leaving * np.clip(span - exact + 0.002, -0.02, 0)) + np.maximum(give, 0)
    return _reach(motion, leg, ball + lever, exact + give, hinge).posed(leg.ankle, rotation=sole)


def _reach(motion: Motion, leg: Leg, target: Array, span: Array, hinge: Array) -> Motion:
    """Return the motion with the leg pointing at `target` and its ankle `span` from its hip."""
    (thigh, thigh_rotation), (knee, knee_rotation) = motion.world(leg.thigh), motion.world(leg.knee)
    upper, lower = knee - thigh, motion.world(leg.ankle)[0] - knee
    a, b = vec.length(upper), vec.length(lower)
    axis = quat.rotate(thigh_rotation, hinge)
    sideways = vec.dot(upper, axis) * vec.dot(lower, axis)
    cosine, sine = vec.dot(upper, lower) - sideways, vec.dot(np.cross(upper, lower), axis)
    wanted = ((span**2 - a**2 - b**2) / 2 - sideways) / np.hypot(cosine, sine)
    change = np.arccos(np.clip(wanted, -1, 1)) - np.arctan2(sine, cosine)
    bend = quat.from_rotation_vector(axis * change[:, None])
    swing = quat.between(upper + quat.rotate(bend, lower), target - thigh)
    motion = motion.posed(leg.thigh, rotation=quat.multiply(swing, thigh_rotation))
    return motion.posed(leg.knee, rotation=quat.multiply(swing, quat.multiply(bend, knee_rotation)))


def knee_hinge(motion: Motion, leg: Leg, left: Array) -> Array:
    """Return the axis about which a knee bends, in the thigh's axes; `left` serves if it never does."""
    thigh, knee, ankle = (motion.world(bone)[0] for bone in (leg.thigh, leg.knee, leg.ankle))
    axes = np.cross(vec.unit(knee - thigh), vec.unit(ankle - knee)) + 0.01 * left
    return vec.unit(quat.rotate(quat.inverse(motion.world(leg.thigh)[1]), axes).sum(axis=0))


def raised_by_heel(ankle_over_ball: Array, flat: float) -> Array:
    """Return how high the ball is while the foot stands on its heel."""
    return np.maximum(1.2 * (flat - ankle_over_ball) - 0.006, 0)
