"""Carries a motion over to another hierarchy of the same bones."""

from collections.abc import Container, Mapping

from ..math import quaternions as quat
from ..math.vectors import Array
from .skeleton import Motion, Skeleton, collapsed

_CONSTANT_OFFSET = 1e-6  # of the skeleton's size; rest poses are read in single precision

# A bone's world positions and rotations. Where either is None, that stays at rest on the bone's parent.
Placement = tuple[Array | None, Array | None]


def reparented(
    motion: Motion, skeleton: Skeleton, placed: Mapping[str, Placement] | None = None, resting: Container[str] = ()
) -> Motion:
    """Return the motion on a skeleton with another order of bones and other parents, matched by name.

    Every bone keeps its world transform, unless it is `placed` elsewhere. One that is `resting`, or that the motion
    lacks, stays at rest on its parent.
    """
    source, placed = motion.skeleton, placed or {}
    kept = {name: index for index, name in enumerate(source.names) if name not in placed and name not in resting}
    offsets, rotations = list(skeleton.rest.offsets), list(skeleton.rest.rotations)
    # It shares the two lists, and is asked only for parents, which are filled in before their children.
    growing = Motion(skeleton, motion.rate, motion.frames, offsets, rotations)
    for bone, (name, parent) in enumerate(zip(skeleton.names, skeleton.parents, strict=True)):
        index = kept.get(name)
        if index is not None and source.parents[index] == (kept.get(skeleton.names[parent]) if parent >= 0 else -1):
            offsets[bone], rotations[bone] = motion.offsets[index], motion.rotations[index]
            continue
        position, rotation = placed.get(name, (None, None)) if index is None else motion.world(index)
        if position is not None:
            origin, axes = growing.world(parent)
            offset = quat.rotate(quat.inverse(axes), position - origin)
            offsets[bone] = collapsed(offset, _CONSTANT_OFFSET * skeleton.reach.max())
        if rotation is not None:
            to_parent = quat.inverse(growing.world(parent)[1])
            rotations[bone] = collapsed(quat.continuous(quat.multiply(to_parent, rotation)))
    return growing
