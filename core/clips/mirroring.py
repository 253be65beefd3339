"""Swaps the left and right of a motion, whatever the rest pose and the bones' rolls."""

from dataclasses import dataclass, replace

import numpy as np

from ..math import quaternions as quat
from ..math.vectors import Array
from ..rig.body import BodyPlan, heading
from ..rig.skeleton import Motion
from ..rig.symmetry import REFLECT

# Reflecting y is a half turn about y with every axis reversed, and the reversals cancel in pairs.
_HALF_TURN = np.array([0.0, 0.0, 1.0, 0.0])


@dataclass(frozen=True, eq=False)
class Mirror:
    twins: tuple[int, ...]  # -1 for bones that keep their own pose
    axes: Array  # per bone, from its own axes to its twin's reversed ones; the last row is the world's

    def __call__(self, motion: Motion, frames: Array) -> Motion:
        """Return the motion with some of its frames reflected in the world's xz plane."""
        skeleton, part = motion.skeleton, motion.pick(frames)
        offsets, rotations = list(motion.offsets), list(motion.rotations)

        # Both are linear, so each bone has a matrix for its rotations and one for its offsets.
        back = quat.inverse(self.axes[list(skeleton.parents), None])
        turns = quat.multiply(back, quat.multiply(np.eye(4), self.axes[:-1, None]))
        shifts = quat.rotate(back, np.eye(3))

        def patched(track: Array, reflected: Array) -> Array:
            if len(track) == len(reflected) == 1 and np.abs(track - reflected).max() < 1e-6:
                return track
            track = track.repeat(motion.frames // len(track), axis=0)
            track[frames] = reflected
            return track

        for bone, twin in enumerate(self.twins if len(frames) else ()):
            if twin < 0:
                continue
            rotations[bone] = patched(rotations[bone], part.rotations[twin] @ turns[bone])
            # Only the change is mirrored, so that bones keep their own lengths.
            moved = part.offsets[twin] - skeleton.offsets[twin]
            offsets[bone] = patched(offsets[bone], skeleton.offsets[bone] - moved @ shifts[bone])
        return replace(motion, offsets=offsets, rotations=rotations)


def find_mirror(poses: Motion, body: BodyPlan) -> Mirror:
    """Joints must land on their twins; the twist that leaves open comes from the average pose."""
    skeleton = poses.skeleton
    unturn = quat.about(2, -heading(poses, body.legs))
    rotations = np.stack([poses.world(bone)[1] for bone in range(len(body.twins))])
    averages = quat.to_matrix(quat.multiply(unturn, rotations)).mean(axis=1)
    # Bones that no clip moves, such as a face or a scabbard, stay as they are and have no say.
    moving = [bone for bone, track in enumerate(poses.rotations) if len(track) > 1]
    involved = {link for bone in moving for link in skeleton.chain(bone)}
    twins = tuple(twin if {bone, twin} & involved else -1 for bone, twin in enumerate(body.twins))
    axes = np.tile(-np.eye(3), (len(twins), 1, 1))
    for bone, twin in enumerate(twins):
        if twin >= 0:
            children = [child for child in skeleton.children[bone] if twins[child] >= 0]
            prior = averages[twin].T @ np.diag(REFLECT) @ averages[bone]
            weighted = skeleton.offsets[children] * skeleton.reach[children, None] ** 2
            axes[bone] = quat.best_fit(weighted, skeleton.offsets[[twins[child] for child in children]], prior)
    return Mirror(twins, np.vstack([quat.from_matrix(-axes), _HALF_TURN]))
