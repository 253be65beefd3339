"""Carries a motion over to a different humanoid.

Each mapped bone turns as its counterpart does. Limbs are compared by where they point and which way
they bend, so an A pose, a T pose and any bone roll all serve. The legs are then solved to the source's
footprints, scaled to the target's stride.
"""

import numpy as np

from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.filters import blur, follow
from ..math.vectors import Array, rotate_z
from .body import ADULT_LEG, Arm, BodyPlan, Leg, heading
from .ik import stand_on
from .skeleton import Motion, Skeleton

_FORWARD, _LEFT, _UP = np.eye(3)
_SPLAYED = 0.2  # rad; a rest pose with legs farther apart than this has its soles tilted with them


class _Stance:
    """A standing rest pose, seen as if it faced +x."""

    def __init__(self, skeleton: Skeleton, body: BodyPlan) -> None:
        self.skeleton, self.body = skeleton, body
        self.unturn = quat.about(2, -heading(skeleton.rest, body.legs)[0])
        self.joints = quat.rotate(self.unturn, skeleton.rest.positions()[0])

    def rotation(self, bone: int) -> Array:
        return quat.multiply(self.unturn, self.skeleton.rest.world(bone)[1][0])

    def limb(self, start: int, end: int) -> Array:
        """Return the axes of a segment: along it, and about which it swings forward."""
        along = vec.unit(self.joints[end] - self.joints[start])
        hinge = vec.unit(np.cross(_FORWARD, along))
        return quat.from_matrix(np.stack([along, hinge, np.cross(along, hinge)], axis=1))

    def ball(self, leg: Leg) -> Array:
        return quat.rotate(self.rotation(leg.ankle), leg.ball(self.skeleton))

    def sole(self, leg: Leg) -> Array:
        shin, ball = self.joints[leg.knee] - self.joints[leg.ankle], self.ball(leg)
        splay = np.arctan2(-shin[1], shin[2])
        toe_out = np.arctan2(ball[1], ball[0]) if leg.toe is not None else 0.0
        return quat.multiply(quat.about(2, toe_out), quat.about(0, splay * (abs(splay) > _SPLAYED)))

    def elbow_room(self, arm: Arm) -> float:
        """Return the angle by which a hanging arm must stand out to clear the hips."""
        flank = vec.length(self.joints[self.body.legs[0].thigh] - self.joints[self.body.legs[1].thigh])
        shoulder = abs(self.joints[arm.upper, 1] - self.joints[self.body.hips, 1])
        return float(
            np.arctan2(max(1.2 * flank - shoulder, 0), 0.8 * vec.length(self.joints[arm.hand] - self.joints[arm.upper]))
        )

    def bulk(self) -> float:
        """Return the length of the bones from the hips to a hand."""
        chain = self.path(self.body.hips, self.body.hands[0])[0]
        return float(vec.length(np.diff(self.joints[chain], axis=0)).sum()) + 1e-9

    def path(self, low: int, high: int) -> tuple[list[int], Array]:
        """Return the bones from one up to another, and how far along that each begins."""
        chain = self.skeleton.chain(high)
        chain = (
            chain[chain.index(low) :]
            if low in chain
            else [low, *chain[chain.index(self.skeleton.fork(low, high)) + 1 :]]
        )
        along = np.r_[0, np.cumsum(vec.length(np.diff(self.joints[chain], axis=0)) + 1e-9)]
        return chain, along / max(along[-1], 1e-9)


def retarget(motion: Motion, body: BodyPlan, skeleton: Skeleton, target: BodyPlan) -> Motion:
    """Both skeletons rest standing. Bones of the target that have no counterpart keep their rest pose."""
    size = target.leg_length / ADULT_LEG
    motion = motion.transformed(scale=ADULT_LEG / body.leg_length)
    result = skeleton.rest.transformed(scale=1 / size)
    theirs, ours = _Stance(motion.skeleton, body), _Stance(result.skeleton, target)

    def turn(bone: int, their_axes: Array = quat.IDENTITY, our_axes: Array = quat.IDENTITY) -> Array:
        """Return how a source bone has turned from rest, for a target bone that rests in other axes."""
        neutral = quat.multiply(quat.inverse(theirs.rotation(bone)), quat.multiply(their_axes, quat.inverse(our_axes)))
        return quat.multiply(motion.world(bone)[1], neutral)

    turns = {target.hips: turn(body.hips)}
    for their_ends, our_ends in (
        ((body.hips, body.chest), (target.hips, target.chest)),
        ((body.chest, body.head), (target.chest, target.head)),
    ):
        (sources, places), (bones, shares) = theirs.path(*their_ends), ours.path(*our_ends)
        for bone, at in zip(bones[1:], np.interp(shares, places, np.arange(len(places)))[1:], strict=True):
            turns[bone] = quat.mix(turn(sources[int(at)]), turn(sources[int(np.ceil(at))]), np.array([at % 1]))
    for side, source, arm in zip((1, -1), body.arms, target.arms, strict=False):
        room = quat.about(0, side * max(ours.elbow_room(arm) - theirs.elbow_room(source), 0))
        spread = quat.multiply(turns[target.chest], quat.multiply(room, quat.inverse(turns[target.chest])))
        forearm = theirs.limb(source.elbow, source.hand), ours.limb(arm.elbow, arm.hand)
        upper = turn(source.upper, theirs.limb(source.upper, source.elbow), ours.limb(arm.upper, arm.elbow))
        for bone, rotation in (
            (arm.upper, upper),
            (arm.elbow, turn(source.elbow, *forearm)),
            (arm.hand, turn(source.hand, *forearm)),
        ):
            turns[bone] = quat.multiply(spread, rotation)
        if arm.collar is not None and source.collar is not None:
            turns[arm.collar] = turn(source.collar)
    # A big body on short legs swings less, or its hands would fly about.
    if (swing := theirs.bulk() / ours.bulk()) < 0.85:
        for bone, rotation in turns.items():
            turns[bone] = quat.mix(vec.unit(blur(quat.continuous(rotation), 0.15)), rotation, np.array([swing]))
    for source, leg in zip(body.legs, target.legs, strict=True):
        turns[leg.thigh] = turn(source.thigh, theirs.limb(source.thigh, source.knee), ours.limb(leg.thigh, leg.knee))
        turns[leg.knee] = turn(source.knee, theirs.limb(source.knee, source.ankle), ours.limb(leg.knee, leg.ankle))
        feet = theirs.sole(source), ours.sole(leg)
        # A foot that is big for its leg rocks less, or its heel would be at the knee.
        share = float(np.clip(vec.length(theirs.ball(source)) / vec.length(ours.ball(leg)), 0.3, 1))
        for bone, other in ((leg.ankle, source.ankle), (leg.toe, source.ankle if source.toe is None else source.toe)):
            if bone is not None:
                turns[bone] = _levelled(turn(other, *feet), share)

    result = Motion(result.skeleton, motion.rate, motion.frames, result.offsets, result.rotations)
    for bone in sorted(turns):
        result = result.posed(bone, rotation=quat.continuous(quat.multiply(turns[bone], ours.rotation(bone))))
    return _planted(result, motion, theirs, ours).transformed(scale=size)


def _levelled(rotations: Array, share: float) -> Array:
    """Return rotations with only a share of their tilt."""
    level = vec.unit(rotations * [1, 0, 0, 1])
    return quat.mix(level, rotations, np.array([share]))


def _planted(result: Motion, motion: Motion, theirs: _Stance, ours: _Stance) -> Motion:
    """Put the hip joints, then the balls of the feet, where the source has them."""
    pairs = list(zip(theirs.body.legs, ours.body.legs, strict=True))
    taller = np.mean([theirs.ball(source)[2] - ours.ball(leg)[2] for source, leg in pairs])
    their_thighs, our_thighs = (
        each.positions([leg.thigh for leg in stance.body.legs]) for each, stance in ((motion, theirs), (result, ours))
    )
    shift = their_thighs.mean(axis=1) - our_thighs.mean(axis=1)
    result = result.posed(ours.body.hips, result.world(ours.body.hips)[0] + shift + taller * _UP)
    facing, balls = np.unwrap(heading(motion, theirs.body.legs)), []
    for side, (source, leg) in zip((1, -1), pairs, strict=True):
        wider = (vec.length(np.diff(our_thighs[0], axis=0)) - vec.length(np.diff(their_thighs[0], axis=0)))[0] / 2
        longer = ours.ball(leg)[0] - theirs.ball(source)[0]
        beside = rotate_z(np.array([longer, 0.8 * side * wider, 0]), _steadied(facing, motion, source))
        balls.append(source.ball_positions(motion) + beside)
    soles = [result.world(leg.ankle)[1] for leg in ours.body.legs]
    hinges = [quat.rotate(quat.inverse(ours.rotation(leg.thigh)), _LEFT) for leg in ours.body.legs]
    low = np.stack([ball[:, 2] for ball in balls], axis=1)
    bearing = np.clip(2 - (low - low.min(axis=1, keepdims=True)) / 0.04, 0, 1)
    return stand_on(result, ours.body.legs, balls, soles, hinges, bearing)


def _steadied(facing: Array, motion: Motion, leg: Leg) -> Array:
    """Return the body's heading, catching up only while a foot moves, so that an offset by it does not slide."""
    if motion.frames < 3:
        return facing
    moved = vec.length(np.diff(leg.ball_positions(motion), axis=0))
    return follow(np.zeros(len(moved)), 0.002 / (moved**2 + 1e-8), facing, np.ones(motion.frames))
