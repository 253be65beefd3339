"""Corrects a motion by trial, on a rig that does not play its keys as a plain skeleton would.

A limit on a knee, a foot that half copies a control, or uneven scale on connected bones can each move a foot. Blender
plays the keys, and the hips and the feet are then aimed past their places by as much as they missed.
"""

from dataclasses import dataclass

import bpy
import numpy as np

from ...core.math import quaternions as quat
from ...core.math import vectors as vec
from ...core.math.vectors import Array
from ...core.rig import ik
from ...core.rig.body import BodyPlan
from ...core.rig.skeleton import Motion
from . import actions, constraints, player
from .actions import Keying

_CLOSE_ENOUGH = 1e-3  # of the leg's length
_LEVER = 0.2  # of the leg's length; a wrong rotation counts by how far it moves a point this far away, as a toe is
_SAMPLES = 24  # frames that are tried first, which on most rigs show that nothing is amiss
_MOST_TRIALS = 6
_LEAST_GAIN = 0.9  # trials end once one leaves more than this share of the miss


@dataclass(frozen=True)
class Corrected:
    keying: Keying
    miss: float  # the furthest that the hips or a foot are still from their places, in leg lengths
    worst_frames: tuple[int, ...] = ()  # where that is, counted from zero


def corrected(rig: bpy.types.Object, motion: Motion, body: BodyPlan) -> Corrected:
    """Return the channels that come nearest to playing a motion in armature space."""
    keying = actions.keying(rig, motion, body)
    if keying.is_exact:
        return Corrected(keying, 0.0)
    few = motion.pick(np.linspace(0, motion.frames - 1, _SAMPLES).astype(int))
    if _misses(few, body, *_tried(rig, few, body, actions.keying(rig, few, body))).max() < _CLOSE_ENOUGH:
        return Corrected(keying, 0.0)

    aim, best, least = motion, Corrected(keying, np.inf), np.inf
    for _ in range(_MOST_TRIALS):
        positions, rotations = _tried(rig, motion, body, keying)
        misses = _misses(motion, body, positions, rotations)
        if not misses.mean() < _LEAST_GAIN * least:
            break
        best, least = Corrected(keying, float(misses.max()), (int(misses.max(axis=1).argmax()),)), misses.mean()
        if best.miss < _CLOSE_ENOUGH:
            break
        aim = _aimed_past(aim, motion, body, positions, rotations)
        keying = actions.keying(rig, aim, body)
    return best


def _joints(body: BodyPlan) -> list[int]:
    return [body.hips, *(leg.ankle for leg in body.legs)]


def _tried(rig: bpy.types.Object, motion: Motion, body: BodyPlan, keying: Keying) -> tuple[Array, Array]:
    """Return the joints' positions and rotations as Blender plays them. Other objects are not keyed yet."""
    frames = np.arange(motion.frames, dtype=float)
    action = actions.write(rig, keying, "Trial", frames)
    try:
        names = [motion.skeleton.names[joint] for joint in _joints(body)]
        outside = [link for link in constraints.links(rig) if link.looks_outside]
        return player.transforms(rig, names, action, frames, outside)
    finally:
        bpy.data.actions.remove(action)


def _misses(wanted: Motion, body: BodyPlan, positions: Array, rotations: Array) -> Array:
    """Return (frames, joints) distances in leg lengths."""
    joints = _joints(body)
    hips, ankle = wanted.skeleton.rest.positions(joints[:2])[0]
    turns = quat.multiply(np.stack([wanted.world(joint)[1] for joint in joints], axis=1), quat.inverse(rotations))
    apart = vec.length(wanted.positions(joints) - positions) / vec.length(ankle - hips)
    return np.maximum(apart, _LEVER * vec.length(quat.to_rotation_vector(turns)))


def _aimed_past(aim: Motion, wanted: Motion, body: BodyPlan, positions: Array, rotations: Array) -> Motion:
    places = []
    for index, joint in enumerate(_joints(body)):
        (position, rotation), (aimed_position, aimed_rotation) = wanted.world(joint), aim.world(joint)
        turn = quat.multiply(rotation, quat.inverse(rotations[:, index]))
        places.append((aimed_position + position - positions[:, index], quat.multiply(turn, aimed_rotation)))
    aim = aim.posed(body.hips, *places[0])
    left = vec.unit(np.sum([leg.side * wanted.world(leg.thigh)[0] for leg in body.legs], axis=0))
    for leg, (position, rotation) in zip(body.legs, places[1:], strict=True):
        span = vec.length(position - aim.world(leg.thigh)[0])
        aim = ik.two_bone_ik(aim, leg, position, span, ik.knee_hinge(wanted, leg, left))
        aim = aim.posed(leg.ankle, rotation=rotation)
    return aim
