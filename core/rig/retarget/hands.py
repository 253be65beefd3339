"""Finds a hand's fingers, its thumb and which way its palm faces, from the shape of the rest pose."""

import re
from dataclasses import dataclass

import numpy as np

from ...math import quaternions as quat
from ...math import vectors as vec
from ...math.vectors import Array
from ..body import FORWARD, UP, Arm, BodyPlan
from ..skeleton import Skeleton
from .rest_stance import RestStance

MOST_PHALANGES = 3  # any further bone only marks the fingertip

# A prop's bone with an end marker has just the shape of a short finger.
_PROP_NAME = re.compile(r"weapon|prop|slot|socket|attach|sword|shield|(?<![a-z])ik(?![a-z])", re.IGNORECASE)
_COINCIDENT = 0.01  # forearm lengths; a bone that is shorter only passes its parent's rotation on
_AT_THE_WRIST = 0.35  # forearm lengths from it
_REACH_RANGE = 0.4, 1.8  # of the median chain's reach from the wrist; a chain outside this is no digit
_FEWEST_PLAIN_DIGITS = 3  # one or two single bones on a hand are props or helpers
_MITTEN_COSINE = 0.8  # a hand's only chain is a finger if it goes on from the forearm at least this straight
_LEAST_THUMB_SCORE = 0.65  # see `_thumb_score`; little fingers score about 0.3, and thumbs over 1
_NEAREST_KNUCKLE = 0.39  # of the way from the wrist to a finger's last joint; a knuckle is at a half or more
_TIP_COUPLING = 2 / 3  # a finger's last joint bends by this share of the one before
_THUMB_ASIDE_COSINE = 0.5  # a thumb may stand 60 degrees out of the plane of its palm


@dataclass(frozen=True, eq=False)
class Digit:
    """A finger from its knuckle on, or a thumb."""

    bones: list[int]
    directions: Array  # (bones, 3): where each points at rest, in the palm's axes


@dataclass(frozen=True, eq=False)
class Hand:
    arm: Arm
    carrier: int  # the bone that the digits hang from: the hand, or the forearm of a rig that has no hand bone
    # The palm's rotation in the rest stance. Its x runs to the knuckles and its y to the thumb's side. A left palm
    # faces +z, and a right one -z.
    palm: Array
    fingers: list[Digit]  # from the thumb's side
    thumb: Digit | None
    bones: list[int]  # all that lie between the wrist and the fingertips

    @property
    def digits(self) -> list[Digit]:
        return [*self.fingers, self.thumb] if self.thumb else self.fingers


def finger_bones(skeleton: Skeleton, body: BodyPlan) -> set[int]:
    """Return the bones of all fingers and thumbs, with their metacarpals and end markers."""
    return {bone for hand in find_hands(RestStance(skeleton, body)) for bone in hand.bones}


def find_hands(stance: RestStance) -> list[Hand]:
    """Return a hand for each arm. One without fingers is taken to rest straight, with its thumb's side in front."""
    return [_hand(stance, arm) for arm in stance.body.arms]


def _hand(stance: RestStance, arm: Arm) -> Hand:
    # Here and below, joints are measured from the wrist.
    skeleton, joints = stance.skeleton, stance.joints - stance.joints[arm.hand]
    forearm, usual_side = quat.rotate(stance.forearm_axes(arm), np.array([FORWARD, UP]))
    carrier, chains = _carrier_and_chains(skeleton, joints, arm)
    if not chains:
        return Hand(arm, carrier, _axes(forearm, usual_side), [], None, [])

    thumb = _thumb(joints, chains)
    fingers = _from_knuckles(joints, [chain for chain in chains if chain is not thumb])
    knuckles = joints[[finger[0] for finger in fingers]]
    along = knuckles.mean(axis=0)
    palm = _axes(along, _thumb_side(knuckles, joints[thumb].mean(axis=0) if thumb else None, along, usual_side))
    in_palm = quat.rotate(quat.inverse(palm), joints)
    fingers.sort(key=lambda finger: -in_palm[finger[0], 1])
    bones = {bone for chain in chains for bone in skeleton.chain(chain[-1])} - set(skeleton.chain(arm.hand))
    return Hand(
        arm,
        carrier,
        palm,
        fingers=[_digit(in_palm, finger, _TIP_COUPLING) for finger in fingers],
        thumb=_digit(in_palm, thumb, 0.0) if thumb else None,
        bones=sorted(bones),
    )


def _axes(along: Array, aside: Array) -> Array:
    x = vec.unit(along)
    to_x = quat.between(FORWARD, x)
    _, y, z = quat.rotate(quat.inverse(to_x), aside)
    return quat.multiply(to_x, quat.about(0, np.arctan2(z, y)))


def _carrier_and_chains(skeleton: Skeleton, joints: Array, arm: Arm) -> tuple[int, list[list[int]]]:
    forearm = -joints[arm.elbow]
    if not skeleton.children[arm.hand]:
        beside = [bone for bone in skeleton.children[arm.elbow] if bone != arm.hand]
        at_wrist = [bone for bone in beside if vec.length(joints[bone]) < _AT_THE_WRIST * vec.length(forearm)]
        if len(chains := _digit_chains(skeleton, joints, at_wrist, forearm)) >= _FEWEST_PLAIN_DIGITS:
            return arm.elbow, chains
    return arm.hand, _digit_chains(skeleton, joints, skeleton.children[arm.hand], forearm)


def _digit_chains(skeleton: Skeleton, joints: Array, tops: list[int], forearm: Array) -> list[list[int]]:
    """Return the unbranched chains from these bones down that are alike enough to be a hand's digits."""
    shortest = _COINCIDENT * vec.length(forearm)
    chains = [chain for bone in tops for chain in _branches(skeleton, joints, bone, shortest)]
    chains = _without_connectors(joints, chains, shortest)
    chains = [chain for chain in chains if not _PROP_NAME.search(skeleton.names[chain[0]].rpartition(":")[2])]
    jointed = [chain for chain in chains if len(chain) > 1]
    if len(jointed) == 1 and len(jointed[0]) >= MOST_PHALANGES:
        is_mitten = vec.unit(joints[jointed[0][-1]]) @ vec.unit(forearm) > _MITTEN_COSINE
        return jointed if is_mitten and vec.length(joints[jointed[0][-1]]) < vec.length(forearm) else []
    if len(jointed) > 1:
        # A chain of far fewer bones is a helper with an end marker, unless the hand has no other thumb.
        usual = np.percentile([len(chain) for chain in jointed], 75)
        chains = [chain for chain in jointed if len(chain) > usual - 2]
        short = [chain for chain in jointed if chain not in chains]
        if short and not _thumb(joints, chains):
            chains.append(max(short, key=lambda chain: float(vec.length(joints[chain[-1]]))))
    elif len(chains) < _FEWEST_PLAIN_DIGITS:
        return []
    reaches = vec.length(joints[[chain[-1] for chain in chains]])
    least, most = np.multiply(_REACH_RANGE, np.median(reaches))
    chains = [chain for chain, reach in zip(chains, reaches, strict=True) if max(least, shortest) < reach < most]
    return chains if len(chains) > 1 else []


def _branches(skeleton: Skeleton, joints: Array, bone: int, shortest: float) -> list[list[int]]:
    """Return the chains from a bone to its leaves, each from its last fork and without bones of no length."""
    below = [chain for child in skeleton.children[bone] for chain in _branches(skeleton, joints, child, shortest)]
    # A single bone beside a longer chain is a helper, such as a knuckle's, and makes no fork.
    below = [chain for chain in below if len(chain) > 1] or below
    if len(below) != 1:
        return below or [[bone]]
    return below if vec.length(joints[below[0][0]] - joints[bone]) < shortest else [[bone, *below[0]]]


def _without_connectors(joints: Array, chains: list[list[int]], shortest: float) -> list[list[int]]:
    """Drop the first bones of chains that fan out from one point. A shorter chain among them does begin there."""
    if not chains:
        return []
    heads, counts = joints[[chain[0] for chain in chains]], np.array([len(chain) for chain in chains])
    together = vec.length(heads[:, None] - heads) < shortest
    return [
        chain[1:] if group.sum() > 1 and len(chain) == counts[group].max() > 2 else chain
        for chain, group in zip(chains, together, strict=True)
    ]


def _thumb(joints: Array, chains: list[list[int]]) -> list[int] | None:
    if len(chains) < 2:
        return None
    scores = [_thumb_score(joints, chain, [other for other in chains if other is not chain]) for chain in chains]
    return chains[int(np.argmax(scores))] if max(scores) > _LEAST_THUMB_SCORE else None


def _thumb_score(joints: Array, chain: list[int], others: list[list[int]]) -> float:
    """Return how far a chain stands apart: by how much nearer the wrist it begins, and the angle at which it leaves."""
    fingers = _from_knuckles(joints, others)
    knuckles = joints[[finger[0] for finger in fingers]]
    along = vec.unit(knuckles.mean(axis=0))
    # As a finger it would begin where the others do, counting from the tip.
    base = joints[chain[-min(len(chain), max(map(len, fingers)))]]
    nearer = 1 - base @ along / max(float((knuckles @ along).mean()), 1e-9)
    outer = joints[chain].mean(axis=0)
    return float(2 * nearer + np.arccos(np.clip(vec.unit(outer) @ along, -1, 1)) / 2)


def _from_knuckles(joints: Array, chains: list[list[int]]) -> list[list[int]]:
    """Return fingers without their metacarpals. Those with as many bones as each other are judged together."""

    def has_metacarpal(count: int) -> bool:
        if count < MOST_PHALANGES:
            return False
        alike = joints[[chain for chain in chains if len(chain) == count]]
        links = vec.length(np.diff(alike, axis=1, prepend=0))
        return bool(links[:, 0].sum() < _NEAREST_KNUCKLE * links.sum())

    return [chain[1:] if has_metacarpal(len(chain)) else chain for chain in chains]


def _thumb_side(knuckles: Array, thumb: Array | None, along: Array, usual: Array) -> Array:
    """Return the direction across the palm toward the thumb: along the row of knuckles, if there is one."""

    def across(vectors: Array) -> Array:
        return vectors - np.multiply.outer(vectors @ vec.unit(along), vec.unit(along))

    hint = vec.unit(across(usual if thumb is None else thumb))
    if len(knuckles) == 1:
        return usual if hint @ vec.unit(across(usual)) > _THUMB_ASIDE_COSINE else hint
    row = np.linalg.svd(across(knuckles))[2][0]
    return row * np.copysign(1, row @ hint)


def _digit(joints: Array, chain: list[int], coupling: float) -> Digit:
    """Tails are often an importer's guess, so a last bone with no end marker goes on as the digit was curving."""
    links = vec.unit(np.diff(joints[chain], axis=0, prepend=np.zeros((1, 3))))
    bend = quat.to_rotation_vector(quat.between(links[-2], links[-1])) if len(chain) > 2 else np.zeros(3)
    last = quat.rotate(quat.from_rotation_vector(coupling * bend), links[-1])
    return Digit(chain[:MOST_PHALANGES], np.vstack([links[1:], last])[:MOST_PHALANGES])
