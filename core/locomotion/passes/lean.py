"""The pass that leans the body into turns and slopes."""

import numpy as np

from ...math import quaternions as quat
from ...math.vectors import Array
from ...rig.body import UP
from ...rig.skeleton import Motion
from .context import PassContext

_HEAD_SHARE = 0.4  # of the body's lean; people keep their eyes nearly level


def lean_body(motion: Motion, context: PassContext) -> Motion:
    """The legs and the arms bank with the body, but keep hanging as they were when the trunk pitches."""
    body, lean = context.body, context.footsteps.lean
    limbs = [*(leg.thigh for leg in body.legs), *(arm.upper for arm in body.arms)]
    whole, banked = _tipping(lean.bank + lean.pitch), _tipping(lean.bank)
    turns = dict.fromkeys(limbs, banked) | {body.head: _tipping(_HEAD_SHARE * (lean.bank + lean.pitch))}
    rotations = {
        bone: quat.multiply(turn, motion.world(bone)[1]) for bone, turn in (turns | {body.hips: whole}).items()
    }

    # It tips about the middle of its hip joints, where the legs expect them.
    pivot = motion.positions([leg.thigh for leg in body.legs]).mean(axis=1)
    hips = pivot + quat.rotate(whole, motion.world(body.hips)[0] - pivot) - lean.hip_drop[:, None] * UP
    motion = motion.posed(body.hips, hips)
    for bone in sorted(rotations):  # parents first
        motion = motion.posed(bone, rotation=rotations[bone])
    return motion


def _tipping(toward: Array) -> Array:
    return quat.from_rotation_vector(np.c_[-toward[:, 1], toward[:, 0], np.zeros(len(toward))])
