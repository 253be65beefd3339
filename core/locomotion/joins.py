"""Joins a walk to the artist's own animation: an entry, an exit, and actions played along the way."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.filters import smoothstep
from ..math.vectors import Array, rotate_z
from ..rig.body import LEFTWARD, BodyPlan, heading
from ..rig.ik import knee_hinge, solve_legs
from ..rig.skeleton import Motion
from ..synthesis.posing import breathing
from .request import Gesture
from .walk import Walk

JOIN_TIME = 0.5  # s of cross-fade into or out of a whole-body action
_MASK_TIME = 0.25  # s, for an action on part of the body
_SETTLING_TIME = 0.3  # s of standing beyond a whole-body action and its cross-fades
_STEP_HEIGHT = 0.04  # m, of a foot that steps across from one motion's stance to the other's
_IK_FADE = 12  # the leg solver fades in and out within a twelfth of a cross-fade


def wait_for(seconds: float) -> float:
    """Return how long the character must stand to play a whole-body action of this length."""
    return seconds + 2 * JOIN_TIME + _SETTLING_TIME


def joined_up(walk: Walk) -> Motion:
    """Return a walk's motion with its gestures, its entry's frames before it, and its exit's after."""
    request, body, rate = walk.trajectory.request, walk.body, walk.motion.rate
    joins, fade = request.joins, round(JOIN_TIME * rate)
    if not (joins.entry or joins.entry_frames or joins.exit or joins.gestures):
        return walk.motion
    stops = request.stops_standing and walk.trajectory.topology.has_ends
    # A character that has stopped fades into the exit afterwards, and one in stride during the walk's last frames.
    last = walk.motion.frames - 1
    fade_start, exit_start = (last, last + fade) if stops else (last - fade, last - fade)

    ends = [walk.motion.frames]
    if joins.exit:
        ends.append(exit_start + joins.exit.frames)
    if stops:  # it can then finish a gesture
        ends += [_arrival(walk, each) + each.motion.frames for each in joins.gestures if each.mask is not None]
    frames = np.arange(-joins.entry_frames, max(ends))
    result = _held(walk.motion, frames)

    if joins.entry_frames and not joins.entry:
        left = rotate_z(LEFTWARD, heading(walk.motion, body.legs)[0])
        result = breathing(result, body, frames / rate, smoothstep(-frames / (JOIN_TIME * rate)), left)
    for gesture in joins.gestures:
        result = _with_gesture(result, frames, walk, gesture)
    if joins.entry:
        entry = _held(joins.entry, frames + joins.entry_frames)
        result = _cross_faded(entry, result, body, frames / (JOIN_TIME * rate), request.starts_standing)
    if joins.exit:
        leaving = _held(_aligned(joins.exit, walk, fade_start), frames - exit_start)
        result = _cross_faded(result, leaving, body, (frames - fade_start) / fade, stops)
    return result


def _arrival(walk: Walk, gesture: Gesture) -> int:
    return round(walk.trajectory.arrivals[gesture.waypoint] * walk.motion.rate)


def _with_gesture(motion: Motion, frames: Array, walk: Walk, gesture: Gesture) -> Motion:
    """`frames` are those of the motion, counted from the start of the walk."""
    start = min(_arrival(walk, gesture), walk.motion.frames - 1)
    since, last = frames - start, gesture.motion.frames - 1
    if gesture.mask is not None:
        weight = smoothstep(np.minimum(since, last - since) / (_MASK_TIME * motion.rate))
        masked = [gesture.mask in motion.skeleton.chain(bone) for bone in range(len(motion.offsets))]
        return _mixed(motion, _held(gesture.motion, since), weight, masked)
    # A whole-body action is faded into before its first frame and out of after its last, so that none of it is lost.
    fade = JOIN_TIME * motion.rate
    progress = np.minimum(since, last + 2 * round(fade) - since) / fade
    played = _held(_aligned(gesture.motion, walk, start), since - round(fade))
    return _cross_faded(motion, played, walk.body, progress, standing=True)


def _held(motion: Motion, frames: Array) -> Motion:
    """Return a motion's frames, holding its first and last pose beyond its ends."""
    return motion.pick(np.clip(frames, 0, motion.frames - 1))


def _aligned(motion: Motion, walk: Walk, frame: int) -> Motion:
    """Return a motion moved so that it begins where the walk is on a frame, facing the same way."""
    body, pose = walk.body, walk.motion.pick(np.array([frame]))
    positions, rotations = motion.world(body.hips)
    turn = heading(pose, body.legs)[0] - heading(motion, body.legs)[0]
    origin = np.r_[pose.world(body.hips)[0][0, :2], walk.root_positions[frame, 2]]
    positions = origin + rotate_z(positions - positions[0] * [1, 1, 0], turn)
    return motion.posed(body.hips, positions, quat.multiply(quat.about(2, turn), rotations))


def _between(one: Array, other: Array, weight: Array) -> Array:
    """Interpolate two tracks of positions, or two of rotations."""
    return one + weight[:, None] * (other - one) if one.shape[1] == 3 else quat.mix(one, other, weight)


def _mixed(one: Motion, other: Motion, weight: Array, masked: list[bool] | None = None) -> Motion:
    """Interpolate each bone relative to its parent: all of them, or those that are `masked`."""

    def tracks(ours: Sequence[Array], theirs: Sequence[Array]) -> list[Array]:
        result = list(ours)
        for bone, (a, b) in enumerate(zip(ours, theirs, strict=True)):
            is_constant = len(a) == len(b) == 1 and np.allclose(a, b)
            if (masked is None or masked[bone]) and not is_constant:
                result[bone] = _between(a, b, weight)
        return result

    return replace(one, offsets=tracks(one.offsets, other.offsets), rotations=tracks(one.rotations, other.rotations))


def _cross_faded(one: Motion, other: Motion, body: BodyPlan, progress: Array, standing: bool) -> Motion:
    """Fade from one motion to the other as `progress` goes from 0 to 1. Standing feet step across, one at a time."""
    weight = smoothstep(progress)
    hips = [_between(a, b, weight) for a, b in zip(one.world(body.hips), other.world(body.hips), strict=True)]
    faded = _mixed(one, other, weight).posed(body.hips, *hips)
    if not standing:
        return faded
    balls, soles = [], []
    for index, leg in enumerate(body.legs):
        share = smoothstep(len(body.legs) * progress - index)
        start, end = leg.ball_positions(one), leg.ball_positions(other)
        lift = np.minimum(vec.length(end - start), _STEP_HEIGHT) * np.sqrt(4 * share * (1 - share))
        balls.append(_between(start, end, share) + lift[:, None] * [0, 0, 1])
        soles.append(_between(one.world(leg.ankle)[1], other.world(leg.ankle)[1], share))
    left = rotate_z(LEFTWARD, heading(faded, body.legs))
    hinges = [knee_hinge(faded, leg, left) for leg in body.legs]
    planted = solve_legs(faded, body.legs, balls, soles, hinges, np.ones((one.frames, len(body.legs))))
    return _mixed(faded, planted, np.clip(_IK_FADE * np.minimum(progress, 1 - progress), 0, 1))
