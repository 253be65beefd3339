"""What is known of each bone: where it is, what skin it carries, what it is named, and what it really hangs from."""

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
_HEAD_OVER_HAT = 1.1  # times as much skin, at least; no neck has that much more than its head
_HEAD_POWER = 6  # of a point's height, as its vote for the bone that is the head

# Grafting a loose bone, such as a foot that hangs from the root, onto the bone that ends where it starts:
_LOW_ROOT = 0.15  # of the body's height; a root bone below this is on the floor, and not in the body
_MOST_HELD = 3  # bones of the body that a control may hold, such as a foot and its toes
_WIDEST_GAP = 0.4  # of the distance between the two bones' heads
_GUESSED_LENGTH_GAP = 0.15  # likewise; what counts for taking a bone to be longer or shorter than its tail
_LENGTH_RATIO = 2.5  # the most by which it may then differ from its parent's length
_SHORTER = 0.8  # that distance, at most, as a share of the distance to its own parent
_BEYOND_CHILDREN = 1.1  # times as far as any bone that hangs from it
_NEARNESS = 4.0  # misfit for each body height between them, so that the last bone of a straight limb wins
_MOST_DRIFT = 0.15  # of the distance between their heads, by which it may move in the other's axes


@dataclass(frozen=True, eq=False)
class Evidence:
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
        ends = self._tails.copy()
        for bone in np.flatnonzero(self.skinned & self.has_skin):
            points = self.points_of([bone]) - self.positions[0, bone]
            along = vec.unit(points.mean(axis=0))
            ends[bone] = quat.rotate(quat.inverse(self.rotations[0, bone]), along * (points @ along).max())
        return ends

    @cached_property
    def _tails(self) -> Array:
        """A bone with no tail is taken to lie in its own axes as its parent does in the parent's."""
        return np.where(self.skeleton.tips.any(axis=1, keepdims=True), self.skeleton.tips, self.skeleton.offsets)

    @cached_property
    def _carriers(self) -> Array:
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
        found = self.fleshy & ~self._carriers
        return found if found.any() else np.ones_like(found)

    @cached_property
    def parents(self) -> Array:
        """The parents, with loose bones grafted onto those that they continue. A parent may come after its child."""
        own = np.array(self.skeleton.parents)
        parents = own.copy()
        hosts = np.flatnonzero(self.fleshy & ~self._carriers)
        is_holder = np.append(self._carriers | self._is_mechanism, True)
        loose = np.flatnonzero(self.fleshy & ~self._carriers & is_holder[own])
        if not len(hosts) or not len(loose):
            return parents
        misfits = self._misfits(loose, hosts)
        spans = vec.length(self.positions[0, loose, None] - self.positions[0, hosts])
        rows, columns = np.nonzero(misfits < 1)
        for index in np.argsort(
            misfits[rows, columns] + _NEARNESS * spans[rows, columns] / self.stature, kind="stable"
        ):
            bone, host = loose[rows[index]], hosts[columns[index]]
            if parents[bone] == own[bone] and bone not in lineage(parents, host):
                parents[bone] = host
        return parents

    def _misfits(self, loose: Array, hosts: Array) -> Array:
        """Return (loose, hosts): how badly a bone continues another, where 1 is the most that is accepted."""
        parents = np.array(self.skeleton.parents)[loose]
        links = vec.length(self.positions[:, loose] - self.positions[:, parents])
        apart = self.positions[:, loose, None] - self.positions[:, None, hosts]
        in_host = quat.rotate(quat.inverse(self.rotations[:, None, hosts]), apart)
        mean = in_host.mean(axis=0)
        spans = vec.length(mean) + 1e-9 * self.stature

        skeleton = self.skeleton
        straight_on = quat.rotate(quat.inverse(skeleton.rotations[hosts]), skeleton.offsets[hosts])
        is_first = np.append(self._carriers, True)[np.array(skeleton.parents)[hosts]]  # so that its link is no limb's
        straight_on[is_first] = self._tails[hosts][is_first]
        guesses = np.stack([self.ends[hosts], self._tails[hosts], straight_on])[:, None]
        # A guess at a bone's end points the right way more surely than it has the right length.
        along, lengths = vec.unit(guesses), (vec.length(self.ends[hosts]), self._spans_above[hosts])
        nearest = np.clip(
            vec.dot(mean, along), np.minimum(*lengths) / _LENGTH_RATIO, np.maximum(*lengths) * _LENGTH_RATIO
        )
        off_line = vec.length(mean - nearest[..., None] * along) + _GUESSED_LENGTH_GAP * spans
        gaps = np.minimum(vec.length(mean - guesses), off_line).min(axis=0)
        # A bone whose own branches reach as far is continued already.
        in_branch = descendants(skeleton.parents)[hosts] & self.fleshy
        reaches = np.where(in_branch, vec.length(self.positions[0, hosts, None] - self.positions[0]), 0).max(axis=1)
        gaps[spans < _BEYOND_CHILDREN * reaches] = np.inf
        on_floor = self._carriers[parents] & (self.heights[0, parents] < _LOW_ROOT * self.stature)
        own_links = np.where((parents < 0) | on_floor | self._is_mechanism[parents], np.inf, links[0] + 1e-12)
        by_shape = np.where(spans < _SHORTER * own_links[:, None], gaps / (_WIDEST_GAP * spans), np.inf)
        if len(self.positions) == 1:
            return by_shape
        # In a motion, a loose bone moves freely about its parent, and keeps still in the axes of its host.
        by_motion = vec.length(in_host - mean).mean(axis=0) / (_MOST_DRIFT * spans)
        is_free = (parents < 0) | ~is_rigid(links)
        return np.where(is_free[:, None], np.maximum(by_motion, np.minimum(by_shape, 0.9)), np.inf)

    @cached_property
    def _spans_above(self) -> Array:
        """Each bone's distance from its parent, or from the nearest bone with skin that it hangs from."""
        parents = np.array(self.skeleton.parents)
        above = parents.copy()
        for bone, parent in enumerate(parents):
            if self.has_skin and parent >= 0 and not self.skinned[parent] and not self._carriers[parent]:
                above[bone] = above[parent]
        return np.where(above >= 0, vec.length(self.positions[0] - self.positions[0, above]), vec.length(self.ends))

    @cached_property
    def _is_mechanism(self) -> Array:
        """Whether a bone is a control or a holder: one that hangs from a root, with no flesh on it or between."""
        is_flesh = self.skinned if self.has_skin else self.fleshy
        below = descendants(self.skeleton.parents)
        # A limb may have all its skin on twist bones, but then that skin is on several bones.
        is_limb = (below & is_flesh).sum(axis=1) > _MOST_HELD
        return ~self._carriers & ~(below & ((is_flesh | is_limb) & ~self._carriers)[:, None]).any(axis=0)

    @cached_property
    def below(self) -> Array:
        """(bones, bones): whether the second bone is the first or hangs from it, by the grafted parents."""
        return descendants(self.parents.tolist())

    def likeliest_head(self, among: Array) -> int | None:
        """Return the one of some bones that carries most skin high up, as a head does."""
        if not (self.has_skin and self.skin and (among & self.skinned).any()):
            return None
        heights = self.skin.points[:, 2] - self.skin.points[:, 2].min()
        bone = int(np.where(among & self.skinned, heights**_HEAD_POWER @ self.skin.weights, -1).argmax())
        # A hat or a brow is higher still, but smaller than the head that it hangs from.
        amounts = self.skin.weights.sum(axis=0)
        parent = next((each for each in lineage(self.parents, bone)[1:] if self.skinned[each]), bone)
        return parent if among[parent] and amounts[parent] > _HEAD_OVER_HAT * amounts[bone] else bone

    @cached_property
    def is_grafted(self) -> Array:
        return self.parents != self.skeleton.parents

    def children(self, bone: int) -> list[int]:
        return np.flatnonzero(self.parents == bone).tolist()

    def chain(self, bone: int) -> list[int]:
        """Return the bones from a root down to this one, by the grafted parents."""
        return lineage(self.parents, bone)[::-1]

    def fork(self, *bones: int) -> int:
        """Return the lowest bone from which all of these hang, which may be one of them, or -1."""
        shared = self.below[:, list(bones)].all(axis=1)
        return next((bone for bone in lineage(self.parents, bones[0]) if shared[bone]), -1)

    def distance(self, one: int, other: int) -> float:
        return float(np.median(vec.length(self.positions[:, one] - self.positions[:, other])))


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
