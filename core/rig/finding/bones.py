"""What is known of each bone: where it is, what skin it carries, and what it is named."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...math import quaternions as quat
from ...math import vectors as vec
from ...math.vectors import Array
from ..skeleton import Motion, Skeleton
from ..skin import Skin
from . import names

LOW, HIGH = 10, 90  # percentiles over the poses; a runner's or a sitter's leg hangs straight only now and then
_RIGID_RATIO = 0.7  # a link whose low length is less than this share of its high one is not a bone
_LEAST_WEIGHT = 0.15  # a bone with this much weight on some vertex is skinned
_FEWEST_SKINNED = 6  # bones; a mesh on fewer is a prop or a placeholder, and says nothing of the body


@dataclass(frozen=True, eq=False)
class Bones:
    """Poses with z up. Arrays have an entry for each bone. A link is the line from a bone's parent to it."""

    poses: Motion
    skin: Skin | None = None  # in the first pose

    @property
    def skeleton(self) -> Skeleton:
        return self.poses.skeleton

    @cached_property
    def positions(self) -> Array:
        """(poses, bones, 3)."""
        return self.poses.positions()

    @cached_property
    def rotations(self) -> Array:
        """(poses, bones, 4)."""
        return np.stack([self.poses.world(bone)[1] for bone in range(len(self.skeleton.names))], axis=1)

    @cached_property
    def named(self) -> dict[str, Array]:
        return names.hints(self.skeleton.names)

    @cached_property
    def carried(self) -> Array:
        """(points, bones): whether a bone has a real share in each point of the skin."""
        return self.skin.weights > _LEAST_WEIGHT if self.skin else np.zeros((0, len(self.skeleton.names)), bool)

    @cached_property
    def skinned(self) -> Array:
        return self.carried.any(axis=0)

    @cached_property
    def has_skin(self) -> bool:
        return bool(self.skinned.sum() >= _FEWEST_SKINNED)

    def points_of(self, bones: Array | list[int]) -> Array:
        """Return the points of the skin that some bones carry."""
        return self.skin.points[self.carried[:, bones].any(axis=1)] if self.skin else np.zeros((0, 3))

    @cached_property
    def fleshy(self) -> Array:
        """Whether a bone may be part of the body, by the skin on it or below it, or else by its name."""
        if not self.has_skin:
            return ~self.named["control"]
        return (descendants(self.skeleton.parents) & self.skinned).any(axis=1)

    @cached_property
    def ends(self) -> Array:
        """Where each bone ends, in its own axes: at the far end of its skin, or else at its tail."""
        ends = self.tails.copy()
        for bone in np.flatnonzero(self.skinned & self.has_skin):
            points = self.points_of([bone]) - self.positions[0, bone]
            along = vec.unit(points.mean(axis=0))
            ends[bone] = quat.rotate(quat.inverse(self.rotations[0, bone]), along * (points @ along).max())
        return ends

    @cached_property
    def tails(self) -> Array:
        """A bone with no tail is taken to lie in its own axes as its parent does in the parent's."""
        return np.where(self.skeleton.tips.any(axis=1, keepdims=True), self.skeleton.tips, self.skeleton.offsets)

    @cached_property
    def carriers(self) -> Array:
        """Whether most of the skeleton hangs from a bone, as from a root or the hips."""
        return (descendants(self.skeleton.parents) & self.fleshy).sum(axis=1) > self.fleshy.sum() / 2

    @cached_property
    def heights(self) -> Array:
        """(poses, bones): over the lowest joint of the body in each pose."""
        heights = self.positions[..., 2]
        return heights - heights[:, self._in_body].min(axis=1, keepdims=True)

    @cached_property
    def stature(self) -> float:
        """The height of the highest joint of the body, when it stands tall."""
        return max(float(np.percentile(self.heights[:, self._in_body].max(axis=1), HIGH)), 1e-9)

    @cached_property
    def _in_body(self) -> Array:
        found = self.fleshy & ~self.carriers
        return found if found.any() else np.ones_like(found)


def is_rigid(lengths: Array) -> Array:
    """Return whether each of some (poses, ...) lengths keeps steady enough to be a bone's."""
    shortest, longest = np.percentile(lengths, [LOW, HIGH], axis=0)
    return shortest >= _RIGID_RATIO * longest


def lineage(parents: Array | list[int], bone: int) -> list[int]:
    """Return a bone and its ancestors, nearest first."""
    bones = []
    while bone >= 0:
        bones.append(int(bone))
        bone = parents[bone]
    return bones


def descendants(parents: tuple[int, ...] | list[int]) -> Array:
    """Return (bones, bones): whether the second bone is the first or hangs from it."""
    below, table = np.zeros((len(parents), len(parents)), bool), np.array(parents)
    bones = ancestors = np.arange(len(parents))
    while len(bones):
        below[ancestors, bones] = True
        has_parent = table[ancestors] >= 0
        bones, ancestors = bones[has_parent], table[ancestors][has_parent]
    return below
