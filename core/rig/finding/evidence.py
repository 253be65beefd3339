"""All that the search for a body goes by: what is known of the bones, and what each really hangs from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...math import vectors as vec
from ...math.vectors import Array
from .bones import Bones, descendants, lineage
from .grafting import grafted_parents

_HEAD_POWER = 6  # of a point's height, as its vote for the bone that is the head
_HEAD_OVER_HAT = 1.1  # times as much skin, at least; no neck has that much more than its head


@dataclass(frozen=True, eq=False)
class Evidence(Bones):
    @cached_property
    def parents(self) -> Array:
        return grafted_parents(self)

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
