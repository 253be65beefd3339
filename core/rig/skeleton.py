"""Skeletons, their motions, and forward kinematics."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.vectors import Array

_CONSTANT_TOLERANCE = 1e-6  # a track whose values all stay this close to its first row is constant
_FEWEST_SAMPLES = 8  # poses taken from each motion, however many motions there are
_GOLDEN_RATIO = 0.618034  # as a spacing of samples, it cannot fall into step with a gait


@dataclass(frozen=True, eq=False)
class Skeleton:
    """Bones at rest, parents first. Offsets and rotations are relative to the parent."""

    names: tuple[str, ...]
    parents: tuple[int, ...]  # -1 for a root
    offsets: Array  # (bones, 3)
    rotations: Array  # (bones, 4)
    tips: Array  # (bones, 3): where each bone ends, in its own axes

    @cached_property
    def children(self) -> list[list[int]]:
        result: list[list[int]] = [[] for _ in self.names]
        for bone, parent in enumerate(self.parents):
            if parent >= 0:
                result[parent].append(bone)
        return result

    @cached_property
    def reach(self) -> Array:
        """For each bone, the length of the longest chain that starts at its parent and passes through it."""
        below = np.zeros(len(self.names))
        lengths = vec.length(self.offsets)
        for bone in reversed(range(len(self.names))):
            if (parent := self.parents[bone]) >= 0:
                below[parent] = max(below[parent], below[bone] + lengths[bone])
        return below + lengths

    @cached_property
    def rest(self) -> "Motion":
        return Motion(self, 1.0, 1, list(self.offsets[:, None]), list(self.rotations[:, None]))

    @cached_property
    def _chains(self) -> list[list[int]]:
        chains: list[list[int]] = []
        for bone, parent in enumerate(self.parents):
            chains.append([*chains[parent], bone] if parent >= 0 else [bone])
        return chains

    def chain(self, bone: int) -> list[int]:
        """Return the bones from the root down to this one."""
        return self._chains[bone] if bone >= 0 else []

    def common_ancestor(self, *bones: int) -> int:
        """Return the bones' lowest common ancestor, which may be one of them, or -1 if they have none."""
        return max(set.intersection(*(set(self.chain(bone)) for bone in bones)), default=-1)


@dataclass(frozen=True, eq=False)
class Motion:
    """Each bone's offsets and rotations relative to its parent: a row a frame, or one row if constant."""

    skeleton: Skeleton
    rate: float
    frames: int
    offsets: Sequence[Array]
    rotations: Sequence[Array]
    _world: dict[int, tuple[Array, Array]] = field(default_factory=dict, init=False, repr=False)

    def world(self, bone: int) -> tuple[Array, Array]:
        """Return a bone's world positions (frames, 3) and rotations (frames, 4); bone -1 is the world itself."""
        if bone < 0:
            return np.zeros((self.frames, 3)), np.tile(quat.IDENTITY, (self.frames, 1))
        if bone not in self._world:
            for link in self.skeleton.chain(bone):
                if link not in self._world:
                    position, rotation = self.world(self.skeleton.parents[link])
                    self._world[link] = (
                        position + quat.rotate(rotation, self.offsets[link]),
                        quat.multiply(rotation, self.rotations[link]),
                    )
        return self._world[bone]

    def positions(self, bones: Sequence[int] | None = None) -> Array:
        """Return (frames, bones, 3) world positions, of all bones by default."""
        wanted = range(len(self.offsets)) if bones is None else bones
        return np.stack([self.world(bone)[0] for bone in wanted], axis=1)

    def point(self, bone: int, offset: Array) -> Array:
        """Return the world track of a point fixed to a bone."""
        position, rotation = self.world(bone)
        return position + quat.rotate(rotation, offset)

    def pick(self, frames: Array) -> "Motion":
        """Return the motion made of these frames, in this order."""

        def rows(tracks: Sequence[Array]) -> list[Array]:
            return [track if len(track) == 1 else track.take(frames, axis=0) for track in tracks]

        return Motion(self.skeleton, self.rate, len(frames), rows(self.offsets), rows(self.rotations))

    def filtered(self, apply: Callable[[Array], Array]) -> "Motion":
        """Return the motion with a linear filter or resampling, which takes (frames, columns), run over it."""
        tracks = [*self.offsets, *self.rotations]
        bones = len(self.offsets)  # tracks from this index on are rotations
        moving = [index for index, track in enumerate(tracks) if len(track) > 1]
        columns = apply(np.hstack([quat.continuous(tracks[i]) if i >= bones else tracks[i] for i in moving]))
        ends = np.cumsum([tracks[index].shape[1] for index in moving])
        for index, part in zip(moving, np.hsplit(columns, ends[:-1]), strict=True):
            tracks[index] = vec.unit(part) if index >= bones else part
        return Motion(self.skeleton, self.rate, len(columns), tracks[:bones], tracks[bones:])

    def posed(self, bone: int, position: Array | None = None, rotation: Array | None = None) -> "Motion":
        """Return the motion with a bone at a world position or rotation; its children follow."""
        origin, axes = self.world(self.skeleton.parents[bone])
        offsets, rotations = list(self.offsets), list(self.rotations)
        if position is not None:
            offsets[bone] = quat.rotate(quat.inverse(axes), position - origin)
        if rotation is not None:
            rotations[bone] = quat.multiply(quat.inverse(axes), rotation)
        result = replace(self, offsets=offsets, rotations=rotations)
        unaffected = {other: track for other, track in self._world.items() if bone not in self.skeleton.chain(other)}
        result._world.update(unaffected)
        return result

    def transformed(self, rotation: Array = quat.IDENTITY, scale: float = 1.0, shift: Array | float = 0.0) -> "Motion":
        """Return the motion and its skeleton, rotated and scaled about the origin. `shift` moves only the motion."""
        skeleton = self.skeleton
        offsets, rotations = [track * scale for track in self.offsets], list(self.rotations)
        rest_offsets, rest_rotations = skeleton.offsets * scale, skeleton.rotations.copy()
        for root in (bone for bone, parent in enumerate(skeleton.parents) if parent < 0):
            offsets[root] = quat.rotate(rotation, offsets[root]) + shift
            rotations[root] = quat.multiply(rotation, rotations[root])
            rest_offsets[root] = quat.rotate(rotation, rest_offsets[root])
            rest_rotations[root] = quat.multiply(rotation, rest_rotations[root])
        skeleton = replace(skeleton, offsets=rest_offsets, rotations=rest_rotations, tips=skeleton.tips * scale)
        return Motion(skeleton, self.rate, self.frames, offsets, rotations)


def collapsed(track: Array, tolerance: float = _CONSTANT_TOLERANCE) -> Array:
    """Return a track's first row alone if the rest repeat it."""
    return track[:1] if np.abs(track - track[0]).max() <= tolerance else track


def joined(motions: Sequence[Motion]) -> Motion:
    """Return motions of one skeleton played one after another."""

    def join(tracks: Sequence[Array]) -> Array:
        if _are_one_constant(tracks):
            return tracks[0]
        return np.concatenate(
            [t if len(t) == m.frames else t.repeat(m.frames, axis=0) for t, m in zip(tracks, motions, strict=True)]
        )

    return Motion(
        motions[0].skeleton,
        motions[0].rate,
        sum(motion.frames for motion in motions),
        [join(tracks) for tracks in zip(*(motion.offsets for motion in motions), strict=True)],
        [join(tracks) for tracks in zip(*(motion.rotations for motion in motions), strict=True)],
    )


def _are_one_constant(tracks: Sequence[Array]) -> bool:
    if max(map(len, tracks)) > 1:
        return False
    # Most are identical, and comparing bytes is the quick way to find that.
    return len({track.tobytes() for track in tracks}) == 1 or len(collapsed(np.concatenate(tracks))) == 1


def sampled(motions: Sequence[Motion], frames: int = 400) -> Motion:
    """Return about `frames` poses, spread evenly over the motions, for statistics."""
    per_motion = max(frames // len(motions), _FEWEST_SAMPLES)
    shares = (0.5 + np.arange(per_motion) * _GOLDEN_RATIO) % 1
    return joined([motion.pick((shares * motion.frames).astype(int)) for motion in motions])


@dataclass(frozen=True, eq=False)
class RestPose:
    """A character's skeleton, and how its bones' axes relate to those of the file that it was made from."""

    skeleton: Skeleton
    joint_axes: Array  # (bones, 4): the file's joint axes, in each bone's own
