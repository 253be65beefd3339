"""Carries a motion over to another hierarchy of the same bones."""

from ..math import quaternions as quat
from .skeleton import Motion, Skeleton, collapsed

_CONSTANT_OFFSET = 1e-6  # of the skeleton's size; rest poses are read in single precision


def reparented(motion: Motion, skeleton: Skeleton) -> Motion:
    """Return the motion on a skeleton with another order of bones and other parents, matched by name.

    Every bone keeps its world transform. One that the motion lacks stays at rest on its parent.
    """
    source = motion.skeleton
    indices = {name: index for index, name in enumerate(source.names)}
    offsets, rotations = list(skeleton.rest.offsets), list(skeleton.rest.rotations)
    # It shares the two lists, and is asked only for parents, which are filled in before their children.
    growing = Motion(skeleton, motion.rate, motion.frames, offsets, rotations)
    for bone, (name, parent) in enumerate(zip(skeleton.names, skeleton.parents, strict=True)):
        if (index := indices.get(name)) is None:
            continue
        if source.parents[index] == (indices.get(skeleton.names[parent]) if parent >= 0 else -1):
            offsets[bone], rotations[bone] = motion.offsets[index], motion.rotations[index]
            continue
        (origin, axes), (position, rotation) = growing.world(parent), motion.world(index)
        to_parent = quat.inverse(axes)
        offsets[bone] = collapsed(quat.rotate(to_parent, position - origin), _CONSTANT_OFFSET * skeleton.reach.max())
        rotations[bone] = collapsed(quat.continuous(quat.multiply(to_parent, rotation)))
    return growing
