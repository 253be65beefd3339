"""Blender's rules for what a bone takes from its parent: Inherit Rotation, Inherit Scale and Local Location.

A *plain* motion is what the bones' location and rotation channels would give if no bone were scaled and each turned
with its parent. An *evaluated* one has the positions and rotations that Blender gives them, before constraints. Only
the bones that do not inherit rotation, or that lie below a scaled bone, differ between the two.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...core.math import quaternions as quat
from ...core.math import vectors as vec
from ...core.math.vectors import Array
from ...core.rig.skeleton import Motion, Skeleton, collapsed

_EYE = np.eye(3)[None]
_UNSCALED = np.ones((1, 3))
_MOST_ROLL_STEPS, _ROLL_TOLERANCE = 30, 3e-6
_NO_STRETCH = 1e-6  # a stretch this near the identity changes nothing in single precision


class _Frame(NamedTuple):
    """What a bone inherits, in its parent's unscaled axes. Each has a row a frame, or one row if constant."""

    stretch: Array  # (3, 3): the parent's scale and shear, which its children's offsets always take
    axes: Array  # (3, 3): what the bone's plain rotation is multiplied by
    aligned_scale: Array  # (3,): applied along the bone's own axes


# From a bone's frame and its given offsets and rotations: its converted ones, and its plain rotations.
_Convert = Callable[[_Frame, Array, Array], tuple[Array, Array, Array]]


@dataclass(frozen=True, eq=False)
class Inheritance:
    """An armature's bones, parents first."""

    skeleton: Skeleton  # as it is in Edit Mode
    scale_modes: tuple[str, ...]  # each bone's Inherit Scale
    hinged: frozenset[int]  # the bones that do not inherit rotation
    location_axes: Array  # (bones, 4): from the axes of each bone's location channels to its parent's
    build: Mapping[int, Array]  # (1, 3) pose scales that are part of the character's shape; other bones have none

    def evaluated(self, plain: Motion, scales: Mapping[int, Array] | None = None) -> Motion:
        """Return the evaluated motion. `scales` has (frames, 3) tracks that replace the build's."""
        return self._converted(plain, {**self.build, **(scales or {})}, _evaluate, is_plain=True)[0]

    def plain(self, evaluated: Motion) -> Motion:
        """Return the plain motion that Blender evaluates as this one."""
        return self._converted(evaluated, self.build, _unevaluate, is_plain=False)[0]

    @cached_property
    def built(self) -> Skeleton:
        """The rest pose at the character's build."""
        if not self.build:
            return self.skeleton
        rest, lengths = self.evaluated(self.skeleton.rest), vec.length(self.built_matrices[:, :3, 1])
        offsets, rotations = np.concatenate(rest.offsets), np.concatenate(rest.rotations)
        return replace(self.skeleton, offsets=offsets, rotations=rotations, tips=self.skeleton.tips * lengths[:, None])

    @cached_property
    def built_matrices(self) -> Array:
        """(bones, 4, 4) matrices in armature space, with scale, of the rest pose at the character's build."""
        rest, stretches = self._converted(self.skeleton.rest, self.build, _evaluate, is_plain=True)
        matrices = np.tile(np.eye(4), (len(self.skeleton.names), 1, 1))
        for bone, matrix in enumerate(matrices):
            position, rotation = rest.world(bone)
            matrix[:3, :3], matrix[:3, 3] = (quat.to_matrix(rotation) @ stretches.get(bone, _EYE))[0], position[0]
        return matrices

    def _converted(
        self, motion: Motion, scales: Mapping[int, Array], convert: _Convert, is_plain: bool
    ) -> tuple[Motion, dict[int, Array]]:
        """Return the converted motion, and the scale and shear in its own axes of each bone that has any."""
        offsets, rotations = list(motion.offsets), list(motion.rotations)
        # It shares the two lists, and is asked only for parents, which are converted before their children.
        result = replace(motion, skeleton=self.skeleton, offsets=offsets, rotations=rotations)
        stretches: dict[int, Array] = {}
        for bone, parent in enumerate(self.skeleton.parents):
            stretch, aligned_scale = _EYE, _UNSCALED
            if parent in stretches or bone in self.hinged:
                frame = self._frame(bone, stretches.get(parent, _EYE), result if is_plain else motion)
                offsets[bone], rotations[bone], turn = convert(frame, offsets[bone], rotations[bone])
                axes = frame.axes @ quat.to_matrix(turn)
                stretch, aligned_scale = _transposed(rigid_axes(axes)) @ axes, frame.aligned_scale
            elif bone not in scales:
                continue
            stretch = collapsed(stretch * (scales.get(bone, _UNSCALED) * aligned_scale)[:, None])
            if np.abs(stretch - _EYE).max() > _NO_STRETCH:
                stretches[bone] = stretch
        return result, stretches

    def _frame(self, bone: int, stretch: Array, evaluated: Motion) -> _Frame:
        mode, parent, aligned_scale = self.scale_modes[bone], self.skeleton.parents[bone], _UNSCALED
        if bone in self.hinged:
            at_rest = quat.multiply(quat.inverse(evaluated.world(parent)[1]), self.skeleton.rest.world(parent)[1])
            axes = quat.to_matrix(collapsed(at_rest))
            if mode == "FULL":
                axes = axes * _sizes(stretch)[:, None]
            elif mode == "FIX_SHEAR":
                axes = axes * _sizes_of_volume(stretch)[:, None]
            elif mode == "ALIGNED":
                aligned_scale = _sizes_of_volume(stretch)
        elif mode in ("FULL", "FIX_SHEAR"):
            axes = stretch
        elif mode == "NONE_LEGACY":
            axes = stretch / _sizes(stretch)[:, None]
        else:
            axes = _orthonormal(stretch)
            if mode == "ALIGNED":
                aligned_scale = _sizes(_without_shear(stretch))
        if mode == "AVERAGE":
            axes = axes * np.cbrt(np.abs(np.linalg.det(stretch)))[:, None, None]
        elif mode == "FIX_SHEAR":
            rest = quat.to_matrix(self.skeleton.rotations[bone])
            axes = _without_shear(axes @ rest) @ rest.T
        return _Frame(stretch, axes, aligned_scale)


def _evaluate(frame: _Frame, offsets: Array, rotations: Array) -> tuple[Array, Array, Array]:
    return (frame.stretch @ offsets[..., None])[..., 0], _turned(frame.axes, rotations), rotations


def _unevaluate(frame: _Frame, offsets: Array, rotations: Array) -> tuple[Array, Array, Array]:
    inverse, aim = np.linalg.inv(frame.axes), rotations
    # That inverse gives the bone's direction exactly, but under uneven scale not its roll.
    plain = _turned(inverse, aim)
    for _ in range(_MOST_ROLL_STEPS):
        error = quat.multiply(quat.inverse(_turned(frame.axes, plain)), rotations)
        if np.abs(error[:, 1:]).max() < _ROLL_TOLERANCE:
            break
        aim = quat.multiply(aim, error)
        plain = _turned(inverse, aim)
    return collapsed((np.linalg.inv(frame.stretch) @ offsets[..., None])[..., 0]), plain, plain


def _turned(axes: Array, rotations: Array) -> Array:
    return collapsed(quat.continuous(quat.from_matrix(rigid_axes(axes @ quat.to_matrix(rotations)))))


def rigid_axes(axes: Array) -> Array:
    """Return the rotation matrices of bones with (..., 3, 3) axes, without their scale, shear or reflection."""
    result = _orthonormal(axes)
    result[..., 2] = np.cross(result[..., 0], result[..., 1])
    return result


def _transposed(matrices: Array) -> Array:
    return np.swapaxes(matrices, -1, -2)


def _sizes(axes: Array) -> Array:
    return vec.length(_transposed(axes))


def _sizes_of_volume(axes: Array) -> Array:
    """Return the axes' lengths, scaled evenly so that their product is the volume that the axes span."""
    sizes = _sizes(axes)
    return sizes * np.cbrt(np.abs(np.linalg.det(axes)) / sizes.prod(axis=-1))[..., None]


def _across(axes: Array) -> tuple[Array, Array, Array]:
    """Return the x axis, the unit y axis and the z axis, with x and z projected across y."""
    x, y, z = axes[..., 0], vec.unit(axes[..., 1]), axes[..., 2]
    return x - y * vec.dot(x, y)[..., None], y, z - y * vec.dot(z, y)[..., None]


def _orthonormal(axes: Array) -> Array:
    """Return unit axes at right angles. The bone's direction, y, is kept, and x and z give way equally."""
    x, y, z = _across(axes)
    between, apart = vec.unit(vec.unit(x) + vec.unit(z)), vec.unit(vec.unit(x) - vec.unit(z))
    return np.stack([vec.unit(between + apart), y, vec.unit(between - apart)], axis=-1)


def _without_shear(axes: Array) -> Array:
    """Return axes at right angles that keep the bone's length and its volume."""
    x, _, z = _across(axes)
    shrink = np.sqrt(vec.length(np.cross(vec.unit(x), vec.unit(z))))
    sizes = np.stack([vec.length(x) * shrink, vec.length(axes[..., 1]), vec.length(z) * shrink], axis=-1)
    return _orthonormal(axes) * sizes[..., None, :]
