"""Decides, for each foot of a blended plan, on which frames it is held still."""

from dataclasses import dataclass, replace

import numpy as np

from ..math import vectors as vec
from ..math.filters import RATE, blur
from ..math.runs import runs
from ..math.vectors import Array, rotate_z
from ..rig.body import BodyPlan
from .blend import BlendedPlan
from .warp import RootTrack

_TOE_OFF_SPEED = 0.6  # m/s; a foot that moves this fast in a contact's last frame is already leaving
_SEEN_STANDING = 5  # frames of contact after which a runner's leaving foot counts as in the air
_LONGEST_HANDOVER = 7  # frames with no foot held; any longer is a hop
_CLIMB_BLUR, _CLIMB_GAIN = 0.1, 2.0  # s; a gain that makes it whole on a contact's first frame
_UNSEEN_SLIDE = 0.15  # m/s, for a frame or two


@dataclass(frozen=True, eq=False)
class FootContacts:
    """One foot in the blended clips. `steps`, `moves` and `held` are for the move to each next frame."""

    ball: Array  # relative to the root
    ankle: Array
    on_ground: Array  # if only brushing it
    is_alone: Array  # where no other foot has been down for a whole frame
    locked: Array
    climb: Array  # as the root's, but whole throughout each contact with a tread
    tread_places: Array  # its column of the root's
    steps: Array  # of the ball, in the root's axes
    moves: Array  # the same over the ground, at the trajectory's stride
    held: Array  # the moves on which it may only roll


def foot_contacts(blended: BlendedPlan, root: RootTrack, body: BodyPlan, walking: Array) -> list[FootContacts]:
    return _always_supported([_contacts_of(blended, root, body, index) for index in range(len(body.legs))], walking)


def _contacts_of(blended: BlendedPlan, root: RootTrack, body: BodyPlan, index: int) -> FootContacts:
    leg, locked, on_ground = body.legs[index], blended.locked[:, index], blended.on_ground[:, index]
    ball, ankle = leg.ball_positions(blended.motion), blended.motion.world(leg.ankle)[0]
    steps = rotate_z(ball[1:], root.steps[:, 2]) + root.steps * [1, 1, 0] - ball[:-1]
    moves = rotate_z(steps[:, :2], root.headings[:-1]) * root.stride_scale[1:, None]
    running, held = root.running > 0.5, locked[1:] & locked[:-1]

    is_last_move = on_ground[1:] & ~np.r_[on_ground[2:], True] & np.r_[False, held[:-1]]
    leaving = is_last_move & (vec.length(moves) * RATE > _TOE_OFF_SPEED)
    has_left = np.r_[False, leaving]
    has_stood = np.convolve(on_ground, np.ones(_SEEN_STANDING + 1))[: len(on_ground)] > _SEEN_STANDING
    on_ground = on_ground & ~(has_left & has_stood & running)
    others = np.delete(blended.on_ground, index, axis=1).any(axis=1)
    is_alone = ~(others & np.r_[True, others[:-1]])
    climb, places = _climb(root, index, on_ground), root.tread_places[:, index]
    return FootContacts(
        ball, ankle, on_ground, is_alone, locked & ~has_left, climb, places, steps, moves, held & ~leaving
    )


def _climb(root: RootTrack, index: int, on_ground: Array) -> Array:
    if not root.climb.any():
        return root.climb
    on_treads = np.zeros(len(on_ground))
    for start, stop in runs(on_ground).tolist():
        if np.isfinite(root.tread_places[start:stop, index]).any():
            on_treads[start:stop] = np.sign(root.climb[start:stop].sum())
    return (root.climb + _CLIMB_GAIN * blur(on_treads, _CLIMB_BLUR)).clip(-1, 1)


def _always_supported(feet: list[FootContacts], walking: Array) -> list[FootContacts]:
    """Hold a walker's slower foot wherever captured contacts leave a gap between one foot and the next."""
    speeds = np.stack([vec.length(foot.moves) * RATE for foot in feet])
    held = np.array([foot.held for foot in feet])
    bridged = np.zeros(speeds.shape, bool)
    for start, stop in runs(~held.any(axis=0)).tolist():
        is_handover = stop - start <= _LONGEST_HANDOVER and start > 0 and stop < held.shape[1]
        if is_handover and walking[start] and speeds[:, start:stop].min(axis=0).max() > _UNSEEN_SLIDE:
            before, after = held[:, start - 1].argmax(), held[:, stop].argmax()
            # Hand over on the frame that leaves the least sliding to be taken out.
            handover = start + int(np.cumsum(np.r_[0, (speeds[before] - speeds[after])[start:stop]]).argmin())
            bridged[before, start:handover] = True
            bridged[after, handover:stop] = True
    frames = np.pad(bridged, [(0, 0), (1, 0)]) | np.pad(bridged, [(0, 0), (0, 1)])
    return [
        replace(foot, on_ground=foot.on_ground | down, locked=foot.locked | down, held=foot.held | moves)
        for foot, moves, down in zip(feet, bridged, frames, strict=True)
    ]
