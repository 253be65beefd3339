"""Builds meshes and materials for the objects that the add-on adds."""

from collections.abc import Sequence
from typing import NamedTuple

import bpy
import numpy as np

from ..core.math.vectors import Array

LATHE_SEGMENTS = 48


class Paint(NamedTuple):
    """A material's name and its linear RGB colour."""

    name: str
    colour: tuple[float, float, float]


def material(name: str, colour: tuple[float, float, float], glow: float = 0.0) -> bpy.types.Material:
    """Return the material of this name, which is created on first use. `glow` is its emission strength."""
    if existing := bpy.data.materials.get(name):
        return existing
    created = bpy.data.materials.new(name)
    created.diffuse_color = (*colour, 1)
    if not created.node_tree:
        created.use_nodes = True
    inputs = next(node for node in created.node_tree.nodes if node.type == "BSDF_PRINCIPLED").inputs
    inputs["Base Color"].default_value = inputs["Emission Color"].default_value = (*colour, 1)
    inputs["Emission Strength"].default_value = glow
    return created


def tube_mesh(name: str, tubes: Sequence[Array]) -> bpy.types.Mesh:
    """Return a smooth mesh that skins each (rings, around, 3) array of points."""
    faces, first = [], 0
    for rings, around, _ in (tube.shape for tube in tubes):
        ring_vertices = first + np.arange(rings * around).reshape(rings, around)
        next_around = np.roll(ring_vertices, -1, axis=1)
        quads = np.stack([ring_vertices[:-1], next_around[:-1], next_around[1:], ring_vertices[1:]], axis=-1)
        faces += quads.reshape(-1, 4).tolist()
        first += rings * around
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(np.concatenate([tube.reshape(-1, 3) for tube in tubes]).tolist(), [], faces)
    mesh.shade_smooth()
    return mesh


def lathe(profile: Array, around: int = LATHE_SEGMENTS) -> Array:
    """Return the (points, around, 3) rings made by revolving (radius, height) points, bottom first, about z."""
    angles = np.linspace(0, 2 * np.pi, around, endpoint=False)
    radii, heights = profile[:, :1], profile[:, 1:]
    return np.stack(np.broadcast_arrays(radii * np.cos(angles), radii * np.sin(angles), heights), axis=-1)


def paint(mesh: bpy.types.Mesh, paints: Sequence[Paint], choices: Array) -> None:
    """Give a mesh materials. `choices` has each face's index into `paints`."""
    for name, colour in paints:
        mesh.materials.append(material(name, colour))
    mesh.polygons.foreach_set("material_index", choices.astype(np.int32))
