"""Mirroring. There is one rule: each part takes its twin's values, reflected in the world's xz plane.

Points and directions are reflected as they are. `Mirror` expresses the same reflection in each bone's own axes, so
that it can mirror a motion's local tracks whatever the rest pose and the bones' rolls.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..math import quaternions as quat
from ..math.vectors import Array
from ..rig.body import BodyPlan, heading
from ..rig.skeleton import Motion
from ..rig.symmetry import REFLECT
from .key_joints import KeyJoints

_REFLECTION = np.diag(REFLECT)
_SYMMETRY_TOLERANCE = 1e-6  # a constant track that mirroring changes by less stays one row


def reflected(vectors: Array) -> Array:
    """Return 2D or 3D points or directions, reflected in the xz plane."""
    return vectors * REFLECT[: vectors.shape[-1]]


def mirrored_root(root: Array) -> Array:
    """Return the mirror image of (frames, 3) rows of x, y and heading."""
    return np.c_[reflected(root[:, :2]), -root[:, 2]]


def mirrored_contacts(contacts: Array, body: BodyPlan) -> Array:
    """Return the mirror image of (frames, legs) contacts."""
    return contacts[:, body.leg_twins]


def mirrored_key_joints(joints: KeyJoints, body: BodyPlan) -> KeyJoints:
    return replace(joints, positions=reflected(joints.positions[..., KeyJoints.twins(body), :]))


def mirrored_bone_track(track_of: Callable[[int], Array], bone: int, body: BodyPlan) -> Array:
    """Return a bone's track in the mirror image of a motion. A bone with no twin is reflected by itself.

    `track_of` returns any bone's world positions or directions in the motion as it is.
    """
    twin = body.twins[bone]
    return reflected(track_of(twin if twin >= 0 else bone))


@dataclass(frozen=True, eq=False)
class Mirror:
    """Mirrors the motions of one skeleton."""

    twins: tuple[int, ...]  # -1 for bones that keep their own pose
    # (bones + 1, 4): the reflection from each bone's axes to its twin's, and last the world's. A reflection is not
    # a rotation, but its negative is, and the two signs cancel between a bone and its parent.
    axes: Array

    def __call__(self, motion: Motion, frames: Array) -> Motion:
        """Return the motion with these frames mirrored."""
        skeleton, original = motion.skeleton, motion.pick(frames)
        offsets, rotations = list(motion.offsets), list(motion.rotations)
        if not len(frames):
            return replace(motion, offsets=offsets, rotations=rotations)

        # Mirroring is linear, so each bone has a matrix for its rotations and one for its offsets.
        into_parent = quat.inverse(self.axes[list(skeleton.parents), None])
        rotation_maps = quat.multiply(into_parent, quat.multiply(np.eye(4), self.axes[:-1, None]))
        offset_maps = -quat.rotate(into_parent, np.eye(3))

        def patched(track: Array, mirrored: Array) -> Array:
            if len(track) == len(mirrored) == 1 and np.abs(track - mirrored).max() < _SYMMETRY_TOLERANCE:
                return track
            track = track.repeat(motion.frames // len(track), axis=0)
            track[frames] = mirrored
            return track

        for bone, twin in enumerate(self.twins):
            if twin < 0:
                continue
            rotations[bone] = patched(rotations[bone], original.rotations[twin] @ rotation_maps[bone])
            # Only the translation from rest is mirrored, so that bones keep their own lengths.
            translation = original.offsets[twin] - skeleton.offsets[twin]
            offsets[bone] = patched(offsets[bone], skeleton.offsets[bone] + translation @ offset_maps[bone])
        return replace(motion, offsets=offsets, rotations=rotations)


def find_mirror(poses: Motion, body: BodyPlan) -> Mirror:
    """Return the mirror that puts each joint on its twin. The twist that this leaves open comes from the mean pose."""
    skeleton = poses.skeleton
    to_forward = quat.about(2, -heading(poses, body.legs))
    rotations = np.stack([poses.world(bone)[1] for bone in range(len(body.twins))])
    mean_axes = quat.to_matrix(quat.multiply(to_forward, rotations)).mean(axis=1)
    # Bones that no clip moves, such as a face or a scabbard, are neither mirrored nor used in the fit.
    moving = [bone for bone, track in enumerate(poses.rotations) if len(track) > 1]
    involved = {ancestor for bone in moving for ancestor in skeleton.chain(bone)}
    twins = tuple(twin if {bone, twin} & involved else -1 for bone, twin in enumerate(body.twins))
    reflections = np.tile(-np.eye(3), (len(twins), 1, 1))
    for bone, twin in enumerate(twins):
        if twin >= 0:
            children = [child for child in skeleton.children[bone] if twins[child] >= 0]
            prior = mean_axes[twin].T @ _REFLECTION @ mean_axes[bone]
            weighted = skeleton.offsets[children] * skeleton.reach[children, None] ** 2
            reflections[bone] = quat.best_fit(weighted, skeleton.offsets[[twins[child] for child in children]], prior)
    return Mirror(twins, quat.from_matrix(-np.concatenate([reflections, [_REFLECTION]])))
