"""How a foot and its toes are turned, so that the sole rolls from heel to toe. The ground is taken to be level."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.filters import RATE, blur, smoothstep
from ..math.runs import runs
from ..math.vectors import Array
from ..rig.body import Leg
from ..rig.gait_profile import GaitProfile
from ..rig.ik import RollRoom
from ..rig.skeleton import Motion
from ..rig.sole import MOST_TOE_BEND, TOES, Sole
from .contacts import FootContacts
from .ground import HEEL_MARGIN
from .warp import RootTrack

FOOT_SMOOTHING = 0.024  # s; takes the edge off a foot's flick
# The longer the foot, the farther each flick of it throws the ankle, and the more its rotation is smoothed.
_USUAL_FOOT, _MOST_EXTRA_SMOOTHING = 0.16, 2.2  # m from the ankle to the ball; factor

# A long shoe pitches less, or it would lift the ankle to the knee.
_USUAL_LEVER = 0.22  # m from the ankle to the point that the foot rolls over
_USUAL_HEEL = 1.4  # how far the heel is from the ball, over the ankle's distance
_LEAST_PITCH_SHARE = 0.3

# Laying a planted foot flat. A capture's foot is often tilted by a few degrees throughout.
_MOST_ROLL, _MOST_BIAS = 0.35, 0.2  # rad that are taken out; a steeper pitch is a tiptoe, and is kept
_STEADY_PITCH = 0.3  # rad/s; the frames on which the pitch changes more slowly show its bias
_FAR_FROM_FLAT = 0.6  # rad; from here the pitch is the clips' own, since the legs need its reach
_WOBBLE = 0.03  # rad of pitch that are absorbed
_MOST_TWIST = 0.25  # rad about z that are absorbed; more is a pivot
_EASE = 0.05  # s over which these corrections come and go

# On stairs, people land on the ball of the foot: flat on the way up, and toes first on the way down.
_CLIMBING_PUSH_OFF, _DESCENDING_PUSH_OFF = 0.7, 0.5  # of the clips' pitch
_TOES_FIRST, _LOWERING_HEEL = 0.35, 0.09  # rad; s
_SLIGHT_OVERHANG = 0.005  # m
_LEAVING = 3  # frames at the end of a contact in which it may roll off, if the other foot is down
_REACHING_DOWN = 0.2  # s before a landing

_GRIP_HEIGHT = 0.025  # m; toes are laid flat as the ball of a planted foot comes down through this
_BEND_FADE = 3.0  # the bend fades out within a third of a toe's length, once the toe could hang straight down
_TOE_SMOOTHING = 0.015  # s
_CONTACT_PATCH = 0.002  # m; points within about this height of the lowest share the contact
_TRIAL_ROLL = 0.15  # rad; about what the leg solver adds
_SOFT_SOLE = 0.002  # m by which it may press a heel into the ground
_TOE_PREFERENCE = 0.01  # m by which toes that grip count as lower than they are


@dataclass(frozen=True, eq=False)
class FootAngles:
    """A sole's rotation: its pitch, with the toes down, then its roll, then its yaw."""

    yaw: Array
    roll: Array
    pitch: Array

    @staticmethod
    def of(rotations: Array) -> "FootAngles":
        (_, left_x, _), (_, left_y, _), (forward_z, left_z, up_z) = quat.to_matrix(rotations).transpose(1, 2, 0)
        yaw = np.unwrap(np.arctan2(-left_x, left_y))
        return FootAngles(yaw, np.arcsin(left_z.clip(-1, 1)), np.arctan2(-forward_z, up_z))

    @cached_property
    def rotations(self) -> Array:
        return quat.from_euler(np.stack([self.roll, self.pitch, self.yaw], axis=1), "YXZ")


def turned(
    motion: Motion, leg: Leg, sole: Sole, foot: FootContacts, heading: Array, root: RootTrack, profile: GaitProfile
) -> tuple[FootAngles, Array, Array]:
    """Return a foot's angles, its toes' rotations, and how firmly those grip the ground, from 0 to 1.

    The motion plays in place, and is turned by `heading`.
    """
    _, own_foot, own_toes = sole.rotations(motion, leg)
    size = np.clip(vec.length(sole.ankle) / _USUAL_FOOT, 1, _MOST_EXTRA_SMOOTHING)
    angles = FootAngles.of(vec.unit(blur(quat.continuous(own_foot), FOOT_SMOOTHING * size)))
    angles = replace(angles, pitch=angles.pitch * np.where(angles.pitch > 0, *_pitch_shares(sole)))
    angles = _on_stairs(_laid_flat(angles, foot.on_ground, root.running), sole, foot, root)
    angles = replace(angles, yaw=_steadied(angles.yaw + heading, foot.on_ground))
    if not sole.bends:
        return angles, angles.rotations, np.zeros(len(heading))
    bend = quat.multiply(quat.inverse(own_foot), own_toes)
    on_heel = sole.heel * np.sin(angles.pitch.clip(max=0))
    height = np.where(foot.on_ground, on_heel, np.maximum(foot.ball[:, 2], on_heel))
    clearance = np.interp(root.running, (0, 1), profile.swing_clearance)
    return angles, *_laid_toes(quat.multiply(angles.rotations, bend), sole, height, clearance, foot.on_ground)


def rolling_moves(sole: Sole, before: Array, after: Array, grip: Array) -> Array:
    """Return how far the ball moves, in x and y, as a sole rolls without slipping from some offsets to others."""
    heights = (before[:, 2] + after[:, 2]) / 2 - _TOE_PREFERENCE * grip[:, None] * sole.weights[:, TOES] ** 4
    shares = np.exp((heights.min(axis=1, keepdims=True) - heights) / _CONTACT_PATCH)
    return np.einsum("fip,fp->fi", before[:, :2] - after[:, :2], shares / shares.sum(axis=1, keepdims=True))


def roll_room(
    sole: Sole, angles: FootAngles, toes: Array, before: Array, grip: Array, clearance: Array, climb: Array
) -> RollRoom:
    """Return how the leg solver may roll a foot with the offsets `before`, which is `clearance` over the ground."""
    raised = replace(angles, pitch=angles.pitch + _TRIAL_ROLL).rotations
    after = sole.offsets(raised, raised, toes if sole.bends else raised)
    rise = before[:, 2].min(axis=1) - after[:, 2].min(axis=1)
    # A foot that stands on its heel is left to come down flat first.
    is_flat = smoothstep(1 + angles.pitch / _WOBBLE)
    moves = np.c_[rolling_moves(sole, before, after, grip), rise] * (rise > 0)[:, None] / _TRIAL_ROLL
    back = angles.pitch.clip(0) + (clearance + _SOFT_SOLE) / -sole.heel
    # On stairs the knees are well bent, and need little help from the feet to move smoothly.
    return RollRoom(
        back * (1 - np.abs(climb)),
        np.interp(climb, (-1, 0, 1), (0, 1, _CLIMBING_PUSH_OFF)) * blur(is_flat, _EASE) ** 2,
        blur(moves, _EASE),
    )


def _pitch_shares(sole: Sole) -> Array:
    """Return how much of the clips' pitch a shoe takes, toes down and toes up. Retargeting knew only of its ball."""
    to_ball = float(-sole.ankle[0])
    levers = np.array([to_ball + (0 if sole.bends else sole.tip), -sole.heel / _USUAL_HEEL])
    return (max(to_ball, _USUAL_LEVER) / levers.clip(_USUAL_LEVER)).clip(_LEAST_PITCH_SHARE, 1)


def _laid_flat(angles: FootAngles, on_ground: Array, running: Array) -> FootAngles:
    """Return a foot that lies flat while it bears weight."""
    spans, planted = runs(on_ground), _eased(on_ground)
    if not len(spans):
        return angles
    steadiness = on_ground / (1 + (np.gradient(angles.pitch) * RATE / _STEADY_PITCH) ** 4)
    biases = np.add.reduceat(steadiness * angles.pitch, spans[:, 0]) / np.add.reduceat(steadiness, spans[:, 0])
    # A heel that rises slowly is no bias, so one is at most the pitch in the middle of the contact at its flattest.
    middles = spans + np.diff(spans) // 4 * [1, -1]
    flattest = np.array([angles.pitch[start:stop].min() for start, stop in middles.tolist()])
    # A runner may stay on the ball of the foot, but nobody stays on the heel.
    raised = np.minimum(biases, flattest).clip(0) * smoothstep(2 - biases / _MOST_BIAS) * (1 - running[spans[:, 0]])
    bias = _through_contacts(raised + biases.clip(-_MOST_BIAS, 0), spans, len(on_ground))
    pitch = angles.pitch - bias * (1 - smoothstep(np.abs(angles.pitch - bias) / _FAR_FROM_FLAT))
    pitch -= planted * _WOBBLE * np.tanh(pitch / _WOBBLE)
    return FootAngles(angles.yaw, angles.roll - planted * angles.roll.clip(-_MOST_ROLL, _MOST_ROLL), pitch)


def _on_stairs(angles: FootAngles, sole: Sole, foot: FootContacts, root: RootTrack) -> FootAngles:
    on_ground, down = foot.on_ground, (-foot.climb).clip(0)
    push_off = np.interp(foot.climb, (-1, 0, 1), (_DESCENDING_PUSH_OFF, 1, _CLIMBING_PUSH_OFF))
    pitch = angles.pitch * np.where(angles.pitch > 0, push_off, 1 - np.abs(foot.climb))
    if not down.any():
        return replace(angles, pitch=pitch)
    frames, landings = np.arange(len(pitch)), np.flatnonzero(on_ground[1:] & ~on_ground[:-1]) + 1
    bounds = np.r_[-np.inf, landings, np.inf]
    following = bounds.searchsorted(frames, "right")
    since, until = (frames - bounds[following - 1]) / RATE, (bounds[following] - frames) / RATE
    landing = np.exp(-(np.minimum(since / _LOWERING_HEEL, until / _REACHING_DOWN) ** 2))
    pitch += down * landing * (_TOES_FIRST - pitch).clip(0)
    # A foot whose front is over the edge has only its heel to stand on.
    bearing = on_ground & (foot.is_alone | np.r_[on_ground[_LEAVING:], np.ones(_LEAVING, bool)])
    overhang = HEEL_MARGIN - sole.heel + (0 if sole.bends else sole.tip) - root.treads
    return replace(
        angles, pitch=pitch * (1 - down * smoothstep(overhang / _SLIGHT_OVERHANG) * _eased(bearing, _LOWERING_HEEL))
    )


def _steadied(yaw: Array, on_ground: Array) -> Array:
    """Return a heading that keeps still through each contact, unless the foot pivots."""
    spans = runs(on_ground)
    if not len(spans):
        return yaw
    held = _through_contacts(yaw[spans.sum(axis=1) // 2], spans, len(yaw))
    change = (held - yaw).clip(-_MOST_TWIST, _MOST_TWIST)
    frames = np.arange(len(yaw))
    return yaw + np.interp(frames, frames[on_ground], change[on_ground]) * _eased(on_ground)


def _laid_toes(toes: Array, sole: Sole, height: Array, clearance: Array, on_ground: Array) -> tuple[Array, Array]:
    """Return the toes' rotations, flat and still while their foot is down and out of the ground as it leaves.

    `height` is the ball's, above that in a flat foot. The second result is how firmly they grip, from 0 to 1.
    """
    angles = FootAngles.of(toes)
    room = np.maximum(height - clearance, 0) / max(sole.tip, _GRIP_HEIGHT)
    fade = smoothstep(1 + _BEND_FADE - _BEND_FADE * room)
    bend = blur((angles.pitch - np.arcsin(room.clip(max=1))).clip(0, MOST_TOE_BEND) * fade, _TOE_SMOOTHING)
    grip = on_ground * (1 - smoothstep(height / _GRIP_HEIGHT))
    grip = np.maximum(grip, blur(grip, _TOE_SMOOTHING))
    yaw = angles.yaw + grip * (_steadied(angles.yaw, on_ground) - angles.yaw)
    return FootAngles(yaw, angles.roll * (1 - grip), (angles.pitch - bend) * (1 - grip)).rotations, grip


def _through_contacts(values: Array, spans: Array, frames: int) -> Array:
    """Return a value for each frame: its contact's own, or a blend of the two round its swing."""
    return np.interp(np.arange(frames), (spans - [0, 0.5]).ravel(), values.repeat(2))


def _eased(on_ground: Array, seconds: float = _EASE) -> Array:
    """Return a weight that is one throughout each contact, and fades just outside it."""
    return np.maximum(smoothstep(2 * blur(on_ground, seconds)), on_ground)
