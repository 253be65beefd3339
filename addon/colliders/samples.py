"""What is recorded of a dynamic collider on each frame."""

import zlib
from dataclasses import dataclass, field
from typing import NamedTuple

import bpy
import numpy as np

from ...core.math.vectors import Array
from .collider_set import Collider
from .meshes import box_around, evaluated_arrays, vertices_of

RIGID = 0  # the checksum that stands for the mesh of a collider that does not deform
_LANDMARK_COUNT = 64  # vertices of a deforming mesh that are followed to estimate the curvature of its motion
_LANDMARK_FRACTIONS = np.linspace(0, 1, _LANDMARK_COUNT, endpoint=False)


class Shape(NamedTuple):
    """A mesh on one frame, in its own coordinates."""

    checksum: int  # of its vertices
    bounds: Array
    landmarks: Array  # (n, 3), points whose motion stands for the whole mesh's
    arrays: tuple[Array, Array] | None  # its vertices and triangles, if they were asked for


class Sample(NamedTuple):
    """A collider on one frame."""

    matrix: Array  # to the world in metres
    shape: Shape
    rendered: bool


@dataclass(eq=False)
class ColliderTrack(Collider):
    """A collider with its samples by frame. It has none on the frames where it does not exist."""

    deforms: bool
    is_zone: bool  # made by a simulation zone, so known only on whole frames that were played from the start
    samples: dict[float, Sample] = field(default_factory=dict)


def checksum_of(vertices: Array) -> int:
    return zlib.crc32(vertices.data)


def read_shape(evaluated: bpy.types.Object, with_arrays: bool, previous: Shape | None) -> Shape | None:
    """Return an evaluated object's shape, or None if it has no faces. What is unchanged is shared with `previous`."""
    if not evaluated.data.polygons:
        return None
    vertices = vertices_of(evaluated.data)
    checksum = checksum_of(vertices)
    if previous and previous.checksum == checksum and (previous.arrays or not with_arrays):
        return previous
    if not with_arrays:
        arrays = None
    elif previous and previous.arrays and len(previous.arrays[0]) == len(vertices):
        arrays = vertices, previous.arrays[1]
    else:
        arrays = evaluated_arrays(evaluated)
    by_axis = np.ascontiguousarray(vertices.T)  # min and max are far quicker along contiguous memory
    bounds = box_around(by_axis.T).astype(float)
    landmarks = vertices[(_LANDMARK_FRACTIONS * len(vertices)).astype(int)]
    return Shape(checksum, bounds, landmarks, arrays)
