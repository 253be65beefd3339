"""Joins a walk to hand animation: into it, out of it, and actions played along the way."""

from dataclasses import dataclass, replace

import numpy as np

from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.filters import smoothstep
from ..math.vectors import Array, rotate_z
from ..rig.body import BodyPlan, heading
from ..rig.ik import knee_hinge, stand_on
from ..rig.skeleton import Motion
from ..synthesis.posing import breathing

JOIN_TIME = 0.5  # s
_MASK_TIME = 0.25  # s


@dataclass(frozen=True, eq=False)
class Joins:
    """Motions at the walk's own rate and size."""

    entry: Motion | None = None  # in the world, where the artist put it
    entry_frames: int = 0  # that come before the walk starts; with no entry, it stands and waits
    exit: Motion | None = None
    gestures: tuple[
        tuple[int, Motion, int | None], ...
    ] = ()  # a waypoint's index, what plays there, and a mask's top bone


def joined_up(
    walk: Motion, body: BodyPlan, joins: Joins, arrivals: list[float], floors: Array, standing: tuple[bool, bool]
) -> Motion:
    """Return the walk with the entry's frames before it, and the exit's after. `floors` are the ground's heights."""
    if not (joins.entry or joins.entry_frames or joins.exit or joins.gestures):
        return walk
    rate, walked = walk.rate, walk.frames
    ending = walked - 1 - (0 if standing[1] else round(JOIN_TIME * rate))
    ends = [walked]
    if joins.exit:
        ends.append(ending + joins.exit.frames + round(JOIN_TIME * rate) * standing[1])
    if standing[1]:
        # Whoever has stopped can finish a gesture.
        ends += [round(arrivals[at] * rate) + played.frames for at, played, mask in joins.gestures if mask is not None]
    frames = np.arange(-joins.entry_frames, max(ends))
    result = _played(walk, frames)
    if joins.entry_frames and not joins.entry:
        left = rotate_z(np.array([0.0, 1.0, 0.0]), heading(walk, body.legs)[0])
        result = breathing(result, body, frames / rate, smoothstep(-frames / (JOIN_TIME * rate)), left)
    for waypoint, gesture, mask in joins.gestures:
        start = min(round(arrivals[waypoint] * rate), walked - 1)
        fade = (JOIN_TIME if mask is None else _MASK_TIME) * rate
        # A whole-body action is eased into before its first frame and out of after its last, so none of it is lost.
        lead = round(fade) if mask is None else 0
        weight = np.minimum(frames - start, start + gesture.frames - 1 + 2 * lead - frames) / fade
        if mask is None:
            result = _stepped(
                result, _played(_placed(gesture, walk, body, start, floors), frames - start - lead), body, weight
            )
        else:
            within = np.array([mask in walk.skeleton.chain(bone) for bone in range(len(walk.offsets))])
            result = _mixed(result, _played(gesture, frames - start), smoothstep(weight), within)
    if joins.entry:
        result = _stepped(
            _played(joins.entry, frames + joins.entry_frames), result, body, frames / (JOIN_TIME * rate), standing[0]
        )
    if joins.exit:
        begins = ending + round(JOIN_TIME * rate) * standing[1]
        leaving = _played(_placed(joins.exit, walk, body, ending, floors), frames - begins)
        result = _stepped(result, leaving, body, (frames - ending) / round(JOIN_TIME * rate), standing[1])
    return result


def _played(motion: Motion, frames: Array) -> Motion:
    return motion.pick(np.clip(frames, 0, motion.frames - 1))


def _placed(motion: Motion, walk: Motion, body: BodyPlan, frame: int, floors: Array) -> Motion:
    """Return a motion moved so that it begins where the walk is on a frame, facing the same way."""
    there, (places, rotations) = walk.pick(np.array([frame])), motion.world(body.hips)
    turn = heading(there, body.legs)[0] - heading(motion, body.legs)[0]
    origin = np.r_[there.world(body.hips)[0][0, :2], floors[frame]]
    return motion.posed(
        body.hips,
        origin + rotate_z(places - places[0] * [1, 1, 0], turn),
        quat.multiply(quat.about(2, turn), rotations),
    )


def _between(one: Array, other: Array, weight: Array) -> Array:
    return one + weight[:, None] * (other - one) if one.shape[1] == 3 else quat.mix(one, other, weight)


def _mixed(one: Motion, other: Motion, weight: Array, within: Array | None = None) -> Motion:
    def tracks(ours: list[Array], theirs: list[Array]) -> list[Array]:
        return [
            a
            if (within is not None and not within[bone]) or (len(a) == len(b) == 1 and np.allclose(a, b))
            else _between(a, b, weight)
            for bone, (a, b) in enumerate(zip(ours, theirs, strict=True))
        ]

    return replace(
        one,
        offsets=tracks(list(one.offsets), list(other.offsets)),
        rotations=tracks(list(one.rotations), list(other.rotations)),
    )


def _stepped(one: Motion, other: Motion, body: BodyPlan, progress: Array, standing: bool = True) -> Motion:
    """Fade from one motion to the other as progress goes from 0 to 1. Standing feet step across in turn."""
    weight = smoothstep(progress)
    hips = [_between(a, b, weight) for a, b in zip(one.world(body.hips), other.world(body.hips), strict=True)]
    faded = _mixed(one, other, weight).posed(body.hips, *hips)
    if not standing:
        return faded
    balls, soles = [], []
    for leg, share in zip(body.legs, (smoothstep(2 * progress), smoothstep(2 * progress - 1)), strict=True):
        start, end = (leg.track(motion) for motion in (one, other))
        lift = np.minimum(vec.length(end - start), 0.04) * np.sqrt(4 * share * (1 - share))
        balls.append(_between(start, end, share) + lift[:, None] * [0, 0, 1])
        soles.append(_between(one.world(leg.ankle)[1], other.world(leg.ankle)[1], share))
    left = rotate_z(np.array([0.0, 1, 0]), heading(faded, body.legs))
    planted = stand_on(
        faded, body.legs, balls, soles, [knee_hinge(faded, leg, left) for leg in body.legs], np.ones((one.frames, 2))
    )
    return _mixed(faded, planted, np.clip(12 * np.minimum(progress, 1 - progress), 0, 1))
