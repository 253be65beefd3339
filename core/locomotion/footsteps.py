"""Plans where each foot goes: still while planted, making up the difference while it swings."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import distance_transform_cdt, maximum_filter1d

from ..math import vectors as vec
from ..math.filters import RATE, accumulate, blur, follow, smoothstep
from ..math.runs import runs
from ..math.vectors import Array, rotate_z, to_complex
from ..rig.ik import raised_by_heel
from .ground import HEEL, TIP, Ground, footholds, heights

_CLEARANCE, _RUNNING_CLEARANCE = 0.03, 0.05  # m
_ANKLE_GAP = 0.1  # m; between their middles, as they pass
_BRAKING = (36.0, 54.0)  # m/s², walking and running
SOFTENING = 0.024  # s
_LONGEST_HANDOVER = 7  # frames; any longer is a hop
_SEEN_STANDING = 5  # frames
_UNSEEN_SLIDE = 0.15  # m/s, for a frame or two
_UNFELT = 0.005  # m; a foot is not lifted for less
_STRETCH = 90  # frames; where nothing rises under so many, none of them is looked under


@dataclass(frozen=True, eq=False)
class Root:
    """The root's steps in the clips, and where the warp has put it."""

    steps: Array
    stride: Array
    places: Array
    heading: Array
    rise: Array  # the ground's expected gradient, as (x, y)
    running: Array  # from 0 to 1


@dataclass(frozen=True, eq=False)
class Foot:
    track: Array  # of the ball
    turn: Array  # rotation vectors: about z to stop it twisting, about x and y to lie on the ground
    level: Array  # the height of the ground that it is between
    prints: Array  # x, y, z and heading
    toward: Array  # from the ankle to the ball


@dataclass(frozen=True, eq=False)
class Contact:
    """How a foot meets the ground in the spliced clips."""

    ball: Array  # relative to the root, on each frame
    ankle: Array
    raised: Array  # the ball's height while the foot is on its heel
    planted: Array  # where it is on the ground, if only brushing it
    fixed: Array
    own: Array  # the ball's move to each next frame, in the root's axes
    moves: Array  # the same over the ground, at the route's stride
    held: Array  # the moves that it must not make


def contact_of(ball: Array, ankle: Array, fixed: Array, planted: Array, root: Root, flat: float) -> Contact:
    """`ball` and `ankle` are relative to the root, and `flat` is the ankle's height over the ball in a flat foot."""
    own = rotate_z(ball[1:], root.steps[:, 2]) + root.steps * [1, 1, 0] - ball[:-1]
    moves = rotate_z(own[:, :2], root.heading[:-1]) * root.stride[1:, None]
    raised = raised_by_heel((ankle - ball)[:, 2], flat)
    # A runner's heel takes the whole weight at once, so it cannot roll in as a walker's may.
    down = fixed & ((raised < 0.01) | (root.running > 0.5))
    held = down[1:] & down[:-1]
    # A runner's foot is already on its way in the last moment that it is down.
    leaving = planted[1:] & ~np.r_[planted[2:], True] & np.r_[False, held[:-1]] & (vec.length(moves) * RATE > 0.6)
    gone = np.r_[False, leaving]
    # It may as well be in the air by then, once it has been seen to stand.
    stood = np.convolve(planted, np.ones(_SEEN_STANDING + 1))[: len(planted)] > _SEEN_STANDING
    planted = planted & ~(gone & stood & (root.running > 0.5))
    return Contact(ball, ankle, raised, planted, fixed & ~gone, own, moves, held & ~leaving)


def always_supported(feet: list[Contact], walking: Array) -> list[Contact]:
    """Hold a walker's stiller foot wherever captured contacts leave a moment between one foot and the next."""
    speeds = np.stack([vec.length(foot.moves) * RATE for foot in feet])
    unheld, bridged = ~np.any([foot.held for foot in feet], axis=0), np.zeros(speeds.shape, bool)
    for start, stop in runs(unheld).tolist():
        is_brief = stop - start <= _LONGEST_HANDOVER and start > 0 and stop < len(unheld)
        if is_brief and walking[start] and speeds[:, start:stop].min(axis=0).max() > _UNSEEN_SLIDE:
            before, after = (int(np.argmax([foot.held[step] for foot in feet])) for step in (start - 1, stop))
            handover = start + int(np.cumsum(np.r_[0, (speeds[before] - speeds[after])[start:stop]]).argmin())
            bridged[before, start:handover] = bridged[after, handover:stop] = True
    frames = np.pad(bridged, [(0, 0), (1, 0)]) | np.pad(bridged, [(0, 0), (0, 1)])
    return [
        replace(foot, planted=foot.planted | down, fixed=foot.fixed | down, held=foot.held | held)
        for foot, held, down in zip(feet, bridged, frames, strict=True)
    ]


def footsteps(contact: Contact, root: Root, flat: float, ground: Ground | None) -> Foot:
    ball, ankle, raised, planted, fixed, own, moves, held = vars(contact).values()
    steps, heading = root.steps, root.heading
    moves = _braked(moves, held, steps)
    stiffness = np.where(held, 1e7, 0.02 / (vec.length(moves) + 1e-4))
    pull = np.where(fixed, 1.0, 0.004)
    track = follow(moves, stiffness, root.places[:, :2] + rotate_z(_reaching(ball, root), heading), pull)
    height = follow(
        own[:, 2] * ~held, np.where(held, 1.0, 3.0), np.where(planted, raised, ball[:, 2]), np.where(planted, 1e3, 0.1)
    )
    track, height = _swung(track, height, raised, planted, root.running)
    added_turn = heading - accumulate(steps[:, 2])
    twist = follow(np.zeros(len(own)), stiffness, added_turn, pull) - added_turn

    toward = rotate_z(ball - ankle, heading + twist)
    stands, prints = _stands(ground, root, track, toward, planted, flat)
    stands = follow(np.zeros((len(own), 5)), np.minimum(stiffness, 1e3), stands, np.where(planted, 1e6, 1e-6))
    track, level, tilts = track + stands[:, :2], stands[:, 2], stands[:, 3:]
    height += _over_edges(ground, np.c_[track, level], height, height - toward[:, 2] - flat, toward, planted, tilts)
    return Foot(np.c_[track, level + height], np.c_[tilts, twist], level, prints, toward)


def _braked(moves: Array, held: Array, steps: Array) -> Array:
    """A foot comes to rest and sets off at a pace that a leg can manage, even where a cut says otherwise."""
    braking = np.interp(vec.length(steps[:, :2]) * RATE, (1.2, 3.0), _BRAKING)
    braking *= np.where(np.convolve(held, np.ones(4))[: len(held)] > 0, 1.5, 1)  # setting off is quicker
    most = np.maximum(np.asarray(distance_transform_cdt(~held)) - 0.4, 0) * braking / RATE**2 if held.any() else np.inf
    moves = blur(moves, SOFTENING)
    return moves * np.minimum(most / (vec.length(moves) + 1e-9), 1)[:, None]


def _reaching(ball: Array, root: Root) -> Array:
    """With shorter or longer strides, the feet reach less or more far along the way that the root goes."""
    way = blur(np.r_[root.steps, root.steps[-1:]][:, :2], 0.2) * RATE
    way /= np.maximum(vec.length(way), 0.3)[:, None]
    return ball[:, :2] + way * ((root.stride - 1) * vec.dot(ball[:, :2], way))[:, None]


def _swung(track: Array, height: Array, raised: Array, planted: Array, running: Array) -> tuple[Array, Array]:
    """Lift a moving foot clear, where captured ones often scuff the ground, and take the edge off a toe's flick."""
    speed = vec.length(np.diff(track, axis=0)) * RATE
    before, after = np.r_[speed[0], speed], np.r_[speed, speed[-1]]
    lift = np.maximum(_CLEARANCE * smoothstep(np.minimum(before, after) / 1.2), raised)
    # With no other foot to carry a runner, one that skims the ground is seen to slide, heel and all.
    leaping = running * (raised + _RUNNING_CLEARANCE * smoothstep((before + after) / 2))
    free = np.c_[track, np.where(planted, height, np.maximum(height, np.maximum(lift, leaping)))]
    free += (blur(free, SOFTENING) - free) * ~planted[:, None]
    return free[:, :2], free[:, 2]


def _stands(
    ground: Ground | None, root: Root, track: Array, toward: Array, planted: Array, flat: float
) -> tuple[Array, Array]:
    """Return how the foot stands on each frame, as `footholds` has it, and its prints."""
    spans, flatness = runs(planted), np.abs(toward[:, 2] + flat)
    frames = np.array([start + flatness[start:stop].argmin() for start, stop in spans.tolist()], int)
    angles, spots, rise = np.angle(to_complex(toward[frames])), track[spans.sum(axis=1) // 2], root.rise[frames]
    expected = root.places[frames, 2] + vec.dot(spots - root.places[frames, :2], rise)
    axes = (np.c_[axis, vec.dot(axis, rise)] for axis in rotate_z(np.eye(2)[:, None], angles))
    holds = footholds(ground, np.c_[spots, expected], *axes)
    stands = root.places[:, 2:] * [0, 0, 1, 0, 0]
    stands[planted] = holds.repeat(spans[:, 1] - spans[:, 0], axis=0)
    return stands, np.c_[spots + holds[:, :2], holds[:, 2], angles]


def passing_clear(feet: list[Foot], own_gap: Array, heading: Array, planted: Array) -> list[Array]:
    """Return the feet's tracks, with a swinging one taken round the other where the warp has brought them close.

    `own_gap` is how far the first ankle is to the left of the second in the clips.
    """
    first, second = (to_complex(foot.track - foot.toward) for foot in feet)
    forward, side = np.exp(1j * heading), np.sign(own_gap)
    gap = (first - second) / forward
    lacking = np.maximum(np.minimum(np.abs(own_gap), _ANKLE_GAP) - side * gap.imag, 0)
    # Feet that cross over on purpose are left to it.
    lacking *= smoothstep(2 - np.abs(gap.real) / 0.12) * smoothstep(np.abs(own_gap) / 0.05)
    push = 1j * forward * blur(side * maximum_filter1d(lacking, 5), 0.07)
    free = _mid_swing(~planted)
    pushes = push[:, None] * [1, -1] * free / np.maximum(free.sum(axis=1, keepdims=True), 1)
    return [
        foot.track + np.c_[own.real, own.imag, np.zeros(len(own))] for foot, own in zip(feet, pushes.T, strict=True)
    ]


def _mid_swing(swinging: Array) -> Array:
    """Return a weight that eases in after a foot has left the ground, and out before it lands."""
    return smoothstep(2.2 * blur(swinging, 0.04) - 1.0) * swinging


def _over_edges(
    ground: Ground | None, track: Array, height: Array, heel_height: Array, toward: Array, planted: Array, tilts: Array
) -> Array:
    """Return how much higher a swinging foot must go to clear whatever lies between its prints."""
    needed = np.zeros(len(track))
    if ground is None or planted.all():
        return needed
    swinging = ~planted
    # A foot that points down is shorter from above.
    forward = (toward * [1, 1, 0] / vec.length(toward)[:, None])[swinging] * 1.1
    forward[:, 2] = tilts[swinging, 0] * forward[:, 1] - tilts[swinging, 1] * forward[:, 0]
    probes = track[swinging, None] + np.array([[TIP + 0.02], [0], [HEEL]]) * forward[:, None]
    # Keys fall between these frames, so the tip looks ahead to where it is going and the heel back.
    way = np.gradient(track, axis=0)[swinging] * [0.6, 0.6, 0]
    probes += np.array([[1], [0], [-1]]) * way[:, None]
    above = np.zeros(probes.shape[:2])
    for part in (slice(start, start + _STRETCH) for start in range(0, len(probes), _STRETCH)):
        if ground.extent(probes[part].reshape(-1, 3))[1] > probes[part, :, 2].min() + _UNFELT:
            above[part] = heights(ground, probes[part]) - probes[part, :, 2]
    clear = np.c_[height, height, np.maximum(heel_height, 0)][swinging]
    needed[swinging] = np.where(above > _UNFELT, above + 0.015 - clear, 0).max(axis=1, initial=0)
    smooth = blur(maximum_filter1d(needed, 3), 0.035) * _mid_swing(swinging)
    return np.maximum(smooth, needed - 0.015)
