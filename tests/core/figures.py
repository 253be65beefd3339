"""Bodies and motions for the tests of `core`, all made from the mannequin."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from core.clips.starter_clips import starter_clip
from core.math import quaternions as quat
from core.rig.anatomy import find_body
from core.rig.skeleton import Motion, Skeleton

HIND_LEGS = 0.6  # m behind the front ones


def clip(name="Walk Arc"):
    return starter_clip(f"{name} (procedural)")


def person(name="Walk Arc"):
    return clip(name), find_body(clip(name).skeleton.rest)


def centaur(name="Walk Arc", behind=HIND_LEGS):
    """The mannequin with a copy of its legs, and of their tracks, hung from the hips further back."""
    motion, body = person(name)
    skeleton = motion.skeleton
    copied = [bone for leg in body.legs for bone in leg.bones]
    copy_of = {bone: len(skeleton.names) + index for index, bone in enumerate(copied)}
    order = [*range(len(skeleton.names)), *copied]
    shifts = np.zeros((len(order), 3))
    shifts[[copy_of[leg.thigh] for leg in body.legs], 0] = -behind
    longer = Skeleton(
        (*skeleton.names, *(f"hind_{skeleton.names[bone]}" for bone in copied)),
        (*skeleton.parents, *(copy_of.get(skeleton.parents[bone], body.hips) for bone in copied)),
        skeleton.offsets[order] + shifts,
        skeleton.rotations[order],
        skeleton.tips[order],
    )
    offsets = [motion.offsets[bone] + shift for bone, shift in zip(order, shifts, strict=True)]
    hind = [
        replace(leg, thigh=copy_of[leg.thigh], knee=copy_of[leg.knee], ankle=copy_of[leg.ankle], toe=copy_of[leg.toe])
        for leg in body.legs
    ]
    twins = (*body.twins, *(copy_of[body.twins[bone]] for bone in copied))
    return (
        Motion(longer, motion.rate, motion.frames, offsets, [motion.rotations[bone] for bone in order]),
        replace(body, legs=(*body.legs, *hind), twins=twins),
    )


def random_rotations(count, seed):
    rotations = np.random.default_rng(seed).normal(size=(count, 4))
    return rotations / np.linalg.norm(rotations, axis=1, keepdims=True)


def as_scipy(rotations):
    return Rotation.from_quat(np.roll(rotations, -1, axis=-1))


def angles_between(one, other):
    return (as_scipy(one).inv() * as_scipy(other)).magnitude()


def with_random_axes(motion, seed):
    """The same movement of the same joints, with every bone's own axes rotated at random."""
    skeleton = motion.skeleton
    axes = random_rotations(len(skeleton.names), seed)
    into_parent = quat.inverse(np.vstack([axes, quat.IDENTITY])[list(skeleton.parents)])

    def tracks(of):
        offsets = [quat.rotate(back, track) for back, track in zip(into_parent, of.offsets, strict=True)]
        rotations = [
            quat.multiply(back, quat.multiply(track, own))
            for back, track, own in zip(into_parent, of.rotations, axes, strict=True)
        ]
        return offsets, rotations

    rest_offsets, rest_rotations = map(np.concatenate, tracks(skeleton.rest))
    tips = quat.rotate(quat.inverse(axes), skeleton.tips)
    rolled = Skeleton(skeleton.names, skeleton.parents, rest_offsets, rest_rotations, tips)
    return Motion(rolled, motion.rate, motion.frames, *tracks(motion))


def with_offsets_scaled(skeleton, **factors):
    """The skeleton with the offsets of the named bones, on both sides, scaled."""
    scales = [factors.get(name.partition(".")[0], 1) for name in skeleton.names]
    return replace(skeleton, offsets=skeleton.offsets * np.array(scales)[:, None])


def balls(motion, body):
    return np.stack([leg.ball_positions(motion) for leg in body.legs], axis=1)
