"""Plans where each foot goes: still while it is planted, and making up the warp's difference while it swings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import distance_transform_cdt

from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.filters import RATE, accumulate, blur, follow
from ..math.runs import runs
from ..math.vectors import Array, rotate_z
from ..rig.body import LEFTWARD, UP, BodyPlan, Leg
from ..rig.gait_profile import GaitProfile
from ..rig.ik import RollRoom
from ..rig.skeleton import Motion
from ..rig.sole import Sole
from . import foot_roll, swing
from .balance import Lean, plan_lean
from .blend import BlendedPlan
from .contacts import FootContacts, foot_contacts
from .foot_roll import FOOT_SMOOTHING, FootAngles
from .ground import HEIGHT, SHIFT, TILT, footholds
from .path import Path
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
_WIDEST_STANCE = 0.5  # m between the ankles; wider shoes than this brush each other
_STAIR_ARC = 0.25  # of the height of a level swing; on stairs, the steps shape the rest
_SHORT_FOOT, _SHORT_FOOT_GAIN = 0.18, 1.0  # m from the ankle to the tip; m of a step for each that it lacks
_STANCE_BLUR = 0.4  # s
_BODY_HEIGHT_BLUR = 0.13  # s


@dataclass(frozen=True, eq=False)
class FootTrack:
    """In the world."""

    sole: Sole
    ball: Array
    to_ball: Array  # from the ankle
    rotation: Array  # of the sole's axes
    toes: Array  # likewise, as the toes carry them
    roll_room: RollRoom
    on_ground: Array
    ground_height: Array  # under it, or between its footprints
    ground_normal: Array  # likewise
    footprints: Array  # x, y, z and heading of each contact


def sole_heights(offsets: Array, ball_heights: Array, normals: Array) -> Array:
    """Return how far each of a sole's (frames, 3, points) offsets is from a sloping floor under its ball."""
    return np.einsum("fi,fip->fp", normals, offsets) + (ball_heights * normals[:, 2])[:, None]


@dataclass(frozen=True, eq=False)
class FootstepPlan:
    """Arrays have a row for each frame of the trajectory, and a column for each foot."""

    feet: list[FootTrack]
    locked: Array
    ground_heights: Array
    root: RootTrack
    lean: Lean
    body_positions: Array  # the root's, at the height of the ground that the feet are on


def plan_footsteps(
    trajectory: Trajectory, blended: BlendedPlan, root: RootTrack, body: BodyPlan, soles: Sequence[Sole]
) -> FootstepPlan:
    contacts, lean = foot_contacts(blended, root, body, ~trajectory.running), plan_lean(trajectory, blended, root, body)
    gaps, widening = _gaps(contacts, soles, body)
    feet = []
    for leg, sole, foot, wider in zip(body.legs, soles, contacts, widening.T, strict=True):
        foot = replace(foot, ball=foot.ball + leg.side * wider[:, None] * LEFTWARD)
        level = _on_level_ground(blended.motion, leg, sole, foot, root, lean, body.gait)
        feet.append(_on_real_ground(level, sole, foot, root, trajectory))
    on_ground = np.stack([foot.on_ground for foot in contacts], axis=1)
    for left, right in body.leg_pairs:
        ankles = [feet[index].ball - feet[index].to_ball for index in (left, right)]
        gap, down = gaps[:, left] + 2 * widening[:, left], on_ground[:, [left, right]]
        detours = swing.detours(ankles, gap, root.headings, down, soles[left], body.gait)
        for index, detour in zip((left, right), detours, strict=True):
            feet[index] = replace(feet[index], ball=feet[index].ball + detour)

    # The body follows its feet's heights and not the ground's below it, which on stairs is a sawtooth.
    ground_heights = np.stack([foot.ground_height for foot in feet], axis=1)
    body_height = blur(ground_heights.mean(axis=1), _BODY_HEIGHT_BLUR)
    return FootstepPlan(
        feet=feet,
        locked=blended.locked | np.stack([foot.locked for foot in contacts], axis=1),
        ground_heights=ground_heights,
        root=root,
        lean=lean,
        body_positions=np.c_[root.positions[:, :2], body_height],
    )


def _gaps(contacts: list[FootContacts], soles: Sequence[Sole], body: BodyPlan) -> tuple[Array, Array]:
    """Return, as (frames, feet), how far each ankle is outside its twin, and how far a wide shoe must move out."""
    sideways = np.stack([foot.ankle[:, 1] for foot in contacts], axis=1)
    gaps = (sideways - sideways[:, body.leg_twins]) * body.leg_sides
    widths = np.minimum([sole.width for sole in soles], _WIDEST_STANCE)
    return gaps, (widths - np.maximum(blur(gaps, _STANCE_BLUR), body.gait.ankle_gap)).clip(0) / 2


@dataclass(frozen=True, eq=False)
class _LevelFoot:
    """A foot on the warped path, as if the ground were level."""

    position: Array  # of its ball
    height: Array  # above the ball's in a flat foot
    to_ball: Array
    angles: FootAngles
    toes: Array
    roll_room: RollRoom
    stiffness: Array  # of each move


def _on_level_ground(
    motion: Motion, leg: Leg, sole: Sole, foot: FootContacts, root: RootTrack, lean: Lean, profile: GaitProfile
) -> _LevelFoot:
    moves = _braked(foot, root, profile)
    stiffness = np.where(foot.held, _HELD_STIFFNESS, _SWING_STIFFNESS / (vec.length(moves) + _LEAST_MOVE))
    pull = _POSITION_PULL.by(foot.locked)

    # A planted foot does not take part in the turn that the warp adds.
    clips_heading = accumulate(root.steps[:, 2])
    heading = clips_heading + follow(np.zeros(len(moves)), stiffness, root.headings - clips_heading, pull)
    angles, toes, grip = foot_roll.turned(motion, leg, sole, foot, heading, root, profile)
    rotation = angles.rotations
    offsets = sole.offsets(rotation, rotation, toes)  # the shin's own rotation is not known until the leg is solved
    least_height = -offsets[:, 2].min(axis=1) - sole.depth

    rolling = foot_roll.rolling_moves(sole, offsets[:-1], offsets[1:], grip[1:])
    near_contact = np.maximum(blur(foot.held, FOOT_SMOOTHING), foot.held)[:, None]
    targets = root.positions[:, :2] + rotate_z(_stride_scaled(foot, sole, root), root.headings)
    position = follow(moves + near_contact * rolling, stiffness, targets + lean.foot_shift(np.zeros(1)), pull)

    arc = 1 - (1 - _STAIR_ARC) * np.abs(foot.climb)
    target_heights = np.where(foot.on_ground, least_height, arc * foot.ball[:, 2])
    rises = arc[1:] * foot.steps[:, 2] * ~foot.held
    height = follow(rises, _HEIGHT_STIFFNESS.by(foot.held), target_heights, _HEIGHT_PULL.by(foot.on_ground))
    position, height = swing.lifted(position, height, least_height, foot.on_ground, root.running, profile)
    position += lean.foot_shift(height - least_height) - lean.foot_shift(np.zeros(1))
    to_ball = quat.rotate(rotation, -sole.ankle)
    room = foot_roll.roll_room(sole, angles, toes, offsets, grip, height - least_height, foot.climb)
    return _LevelFoot(position, height, to_ball, angles, toes, room, stiffness)


def _on_real_ground(
    level: _LevelFoot, sole: Sole, foot: FootContacts, root: RootTrack, trajectory: Trajectory
) -> FootTrack:
    """Move a foot onto its footholds, blending from one to the next through each swing."""
    ground, ball_height = trajectory.path.ground, trajectory.request.ball_height
    holds, footprints = _footholds(trajectory.path, sole, root, level, foot.on_ground, foot.tread_places)
    blending = np.minimum(level.stiffness, _FOOTHOLD_STIFFNESS)
    holds = follow(np.zeros((len(blending), holds.shape[1])), blending, holds, _FOOTHOLD_PULL.by(foot.on_ground))
    tilt = quat.from_rotation_vector(np.c_[holds[:, TILT], np.zeros(len(holds))])
    rotation, toes = (quat.continuous(quat.multiply(tilt, each)) for each in (level.angles.rotations, level.toes))
    normal, ground_height = quat.rotate(tilt, UP), holds[:, HEIGHT]

    # The ground's heights are raised by `ball_height`. On a slope, the foot stands square to it.
    on_floor = np.c_[level.position + holds[:, SHIFT], ground_height - ball_height]
    ball = on_floor + UP * ((level.height + sole.depth) / normal[:, 2])[:, None]
    if ground is not None:
        ball = swing.stepping_over(ground, sole, ball, rotation, toes, ~foot.on_ground, foot.climb, ball_height)
    return FootTrack(
        sole, ball, level.to_ball, rotation, toes, level.roll_room, foot.on_ground, ground_height, normal, footprints
    )


def _braked(foot: FootContacts, root: RootTrack, profile: GaitProfile) -> Array:
    """Return a foot's moves, limited to what a leg can brake and accelerate, whatever a transition has made of them."""
    moves = blur(foot.moves, FOOT_SMOOTHING)
    if not foot.held.any():
        return moves
    braking = np.interp(vec.length(root.steps[:, :2]) * RATE, _BRAKING_SPEEDS, profile.foot_braking)
    pushing_off = np.convolve(foot.held, np.ones(_PUSH_OFF_FRAMES))[: len(foot.held)] > 0
    braking *= np.where(pushing_off, _PUSH_OFF_GAIN, 1)
    frames_from_contact = np.asarray(distance_transform_cdt(~foot.held))
    longest = np.maximum(frames_from_contact - _BRAKING_LEAD, 0) * braking / RATE**2
    return moves * np.minimum(longest / (vec.length(moves) + 1e-9), 1)[:, None]


def _stride_scaled(foot: FootContacts, sole: Sole, root: RootTrack) -> Array:
    """Return a ball's x and y from the root, with its ankle's scaled by the stride along the direction of movement."""
    direction = root.smooth_steps * RATE
    direction /= np.maximum(vec.length(direction), _SLOWEST_REACHING)[:, None]
    # A short foot gains little reach by pushing off, so it lands further ahead and trails less.
    ahead = _SHORT_FOOT_GAIN * max(_SHORT_FOOT - (sole.tip - sole.ankle[0]), 0)
    along = (root.stride_scale - 1) * vec.dot(foot.ankle[:, :2], direction) + ahead
    return foot.ball[:, :2] + direction * along[:, None]


def _footholds(
    path: Path, sole: Sole, root: RootTrack, level: _LevelFoot, on_ground: Array, tread_places: Array
) -> tuple[Array, Array]:
    """Return a foot's foothold on each frame, as `footholds` has them, and its footprints."""
    spans, pitch, position = runs(on_ground), np.abs(level.angles.pitch), level.position
    flattest = np.array([start + pitch[start:stop].argmin() for start, stop in spans.tolist()], int)
    balls, headings, gradient = position[flattest], level.angles.yaw[flattest], root.gradient[flattest]
    places = np.array([np.fmin.reduce(tread_places[start:stop]) for start, stop in spans.tolist()])
    to_treads = _to_treads(path, balls, places)
    balls = balls + to_treads
    expected_heights = root.positions[flattest, 2] + vec.dot(balls - root.positions[flattest, :2], gradient)
    forward, left = (np.c_[axis, vec.dot(axis, gradient)] for axis in rotate_z(np.eye(2)[:, None], headings))
    holds = footholds(path.ground, sole, np.c_[balls, expected_heights], forward, left)
    footprints = np.c_[balls + holds[:, SHIFT], holds[:, HEIGHT], headings]
    holds[:, SHIFT] += to_treads

    by_frame = np.zeros((len(position), holds.shape[1]))
    by_frame[:, HEIGHT] = root.positions[:, 2]
    by_frame[on_ground] = holds.repeat(spans[:, 1] - spans[:, 0], axis=0)
    return by_frame, footprints


def _to_treads(path: Path, balls: Array, places: Array) -> Array:
    """Return the moves along the path that bring the balls of feet to their places, where those are not NaN."""
    known = np.nan_to_num(places)
    along = rotate_z(np.array([1.0, 0.0]), path.heading(known))
    return along * (vec.dot(path.position(known)[:, :2] - balls, along) * np.isfinite(places))[:, None]
