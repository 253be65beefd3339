"""Plans where each foot goes: still while it is planted, and making up the warp's difference while it swings."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import distance_transform_cdt

from ..math import vectors as vec
from ..math.filters import RATE, accumulate, blur, follow
from ..math.runs import runs
from ..math.vectors import Array, rotate_z, to_complex
from ..rig.body import BodyPlan, Leg
from ..rig.gait_profile import GaitProfile
from . import swing
from .blend import BlendedPlan
from .contacts import FootContacts, foot_contacts
from .ground import HEIGHT, SHIFT, TILT, Ground, footholds
from .trajectory import Trajectory
from .warp import RootTrack


class _Weights(NamedTuple):
    """Of a least-squares term, on the frames that a foot is down and on the others."""

    down: float
    free: float

    def by(self, is_down: Array) -> Array:
        return np.where(is_down, self.down, self.free)


# A foot's every track is a least-squares fit (`follow`) to its steps, with a stiffness, and to targets, with a pull.
_HELD_STIFFNESS = 1e7  # a held foot must not move
_SWING_STIFFNESS = 0.02  # m; divided by the length of a step, so that the error goes where the foot is fastest
_LEAST_MOVE = 1e-4  # m in a frame; keeps the stiffness of a free foot that is still far below a held one's
_POSITION_PULL = _Weights(1.0, 0.004)
_HEIGHT_STIFFNESS = _Weights(1.0, 3.0)
_HEIGHT_PULL = _Weights(1e3, 0.1)
_FOOTHOLD_STIFFNESS = 1e3  # at most; a foothold outweighs the stiffness, and a swing only blends between two
_FOOTHOLD_PULL = _Weights(1e6, 1e-6)

_BRAKING_SPEEDS = 1.2, 3.0  # m/s between which a walker's braking of the foot changes into a runner's
_PUSH_OFF_FRAMES, _PUSH_OFF_GAIN = 4, 1.5  # for so long after a contact, a foot may accelerate so much harder
_BRAKING_LEAD = 0.4  # frames before a contact by which the foot is at rest
_SLOWEST_REACHING = 0.3  # m/s; below this, scaling the stride moves the feet less and less
_BODY_HEIGHT_BLUR = 0.13  # s


@dataclass(frozen=True, eq=False)
class FootTrack:
    ball: Array  # the ball of the foot, in the world
    to_ball: Array  # from the ankle
    rotation: Array  # a correction: a rotation vector's x and y to lie on the ground, and a twist about z
    ground_height: Array  # under it, or between its footprints
    footprints: Array  # x, y, z and heading of each contact


@dataclass(frozen=True, eq=False)
class FootstepPlan:
    """Arrays have a row for each frame of the trajectory, and a column for each foot."""

    feet: list[FootTrack]
    locked: Array
    on_ground: Array
    ground_heights: Array
    root: RootTrack
    body_positions: Array  # the root's, at the height of the ground that the feet are on


def plan_footsteps(
    trajectory: Trajectory, blended: BlendedPlan, root: RootTrack, body: BodyPlan, ankle_height: float
) -> FootstepPlan:
    contacts = foot_contacts(blended, root, body, ankle_height, ~trajectory.running)
    feet = [
        _foot_track(leg, foot, root, body.gait, ankle_height, trajectory.path.ground)
        for leg, foot in zip(body.legs, contacts, strict=True)
    ]
    on_ground = np.stack([foot.on_ground for foot in contacts], axis=1)
    for left, right in body.leg_pairs:
        ankles = [feet[index].ball - feet[index].to_ball for index in (left, right)]
        clips_gap = (contacts[left].ankle - contacts[right].ankle)[:, 1]
        detours = swing.detours(ankles, clips_gap, root.headings, on_ground[:, [left, right]], body.gait)
        for index, detour in zip((left, right), detours, strict=True):
            feet[index] = replace(feet[index], ball=feet[index].ball + detour)

    # The body follows its feet's heights and not the ground's below it, which on stairs is a sawtooth.
    ground_heights = np.stack([foot.ground_height for foot in feet], axis=1)
    body_height = blur(ground_heights.mean(axis=1), _BODY_HEIGHT_BLUR)
    return FootstepPlan(
        feet=feet,
        locked=blended.locked | np.stack([foot.locked for foot in contacts], axis=1),
        on_ground=on_ground,
        ground_heights=ground_heights,
        root=root,
        body_positions=np.c_[root.positions[:, :2], body_height],
    )


def _foot_track(
    leg: Leg, foot: FootContacts, root: RootTrack, profile: GaitProfile, ankle_height: float, ground: Ground | None
) -> FootTrack:
    # First as if on level ground.
    moves = _braked(foot, root, profile)
    stiffness = np.where(foot.held, _HELD_STIFFNESS, _SWING_STIFFNESS / (vec.length(moves) + _LEAST_MOVE))
    pull = _POSITION_PULL.by(foot.locked)
    targets = root.positions[:, :2] + rotate_z(_stride_scaled(foot.ball, root), root.headings)
    position = follow(moves, stiffness, targets, pull)
    target_heights = np.where(foot.on_ground, foot.heel_lift, foot.ball[:, 2])
    rises = foot.steps[:, 2] * ~foot.held
    height = follow(rises, _HEIGHT_STIFFNESS.by(foot.held), target_heights, _HEIGHT_PULL.by(foot.on_ground))
    position, height = swing.lifted(position, height, foot, root.running, profile)

    # A planted foot does not take part in the turn that the warp adds.
    warp_turn = root.headings - accumulate(root.steps[:, 2])
    twist = follow(np.zeros(len(moves)), stiffness, warp_turn, pull) - warp_turn
    to_ball = rotate_z(foot.ball - foot.ankle, root.headings + twist)

    # Then onto the real ground, blending from one foothold to the next through each swing.
    holds, footprints = _footholds(ground, leg, root, position, to_ball, foot.on_ground, ankle_height)
    blending = np.minimum(stiffness, _FOOTHOLD_STIFFNESS)
    holds = follow(np.zeros((len(moves), holds.shape[1])), blending, holds, _FOOTHOLD_PULL.by(foot.on_ground))
    position, ground_height, tilt = position + holds[:, SHIFT], holds[:, HEIGHT], holds[:, TILT]
    if ground is not None:
        heel_height = height - to_ball[:, 2] - ankle_height
        under_ball = np.c_[position, ground_height]
        height += swing.step_over(ground, leg.sole, under_ball, height, heel_height, to_ball, tilt, ~foot.on_ground)
    return FootTrack(np.c_[position, ground_height + height], to_ball, np.c_[tilt, twist], ground_height, footprints)


def _braked(foot: FootContacts, root: RootTrack, profile: GaitProfile) -> Array:
    """Return a foot's moves, limited to what a leg can brake and accelerate, whatever a transition has made of them."""
    moves = blur(foot.moves, swing.FOOT_SMOOTHING)
    if not foot.held.any():
        return moves
    braking = np.interp(vec.length(root.steps[:, :2]) * RATE, _BRAKING_SPEEDS, profile.foot_braking)
    pushing_off = np.convolve(foot.held, np.ones(_PUSH_OFF_FRAMES))[: len(foot.held)] > 0
    braking *= np.where(pushing_off, _PUSH_OFF_GAIN, 1)
    frames_from_contact = np.asarray(distance_transform_cdt(~foot.held))
    longest = np.maximum(frames_from_contact - _BRAKING_LEAD, 0) * braking / RATE**2
    return moves * np.minimum(longest / (vec.length(moves) + 1e-9), 1)[:, None]


def _stride_scaled(ball: Array, root: RootTrack) -> Array:
    """Return a ball's x and y from the root, scaled with the stride along the direction of movement."""
    direction = root.smooth_steps * RATE
    direction /= np.maximum(vec.length(direction), _SLOWEST_REACHING)[:, None]
    return ball[:, :2] + direction * ((root.stride_scale - 1) * vec.dot(ball[:, :2], direction))[:, None]


def _footholds(
    ground: Ground | None,
    leg: Leg,
    root: RootTrack,
    position: Array,
    to_ball: Array,
    on_ground: Array,
    ankle_height: float,
) -> tuple[Array, Array]:
    """Return a foot's foothold on each frame, as `footholds` has them, and its footprints."""
    spans = runs(on_ground)
    pitch = np.abs(to_ball[:, 2] + ankle_height)
    flattest = np.array([start + pitch[start:stop].argmin() for start, stop in spans.tolist()], int)
    headings, gradient = np.angle(to_complex(to_ball[flattest])), root.gradient[flattest]
    balls = position[spans.sum(axis=1) // 2]
    expected_heights = root.positions[flattest, 2] + vec.dot(balls - root.positions[flattest, :2], gradient)
    forward, left = (np.c_[axis, vec.dot(axis, gradient)] for axis in rotate_z(np.eye(2)[:, None], headings))
    holds = footholds(ground, leg.sole, np.c_[balls, expected_heights], forward, left)

    by_frame = np.zeros((len(position), holds.shape[1]))
    by_frame[:, HEIGHT] = root.positions[:, 2]
    by_frame[on_ground] = holds.repeat(spans[:, 1] - spans[:, 0], axis=0)
    return by_frame, np.c_[balls + holds[:, SHIFT], holds[:, HEIGHT], headings]
