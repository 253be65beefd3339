"""Meshes and materials for the things that Arcstride adds."""

from collections.abc import Sequence

import bpy
import numpy as np

from ..core.math.vectors import Array


def material(name: str, colour: tuple[float, float, float], glow: float = 0.0) -> bpy.types.Material:
    """Return the material of this name, made on first use."""
    if existing := bpy.data.materials.get(name):
        return existing
    made = bpy.data.materials.new(name)
    made.diffuse_color = (*colour, 1)
    if not made.node_tree:
        made.use_nodes = True
    inputs = next(node for node in made.node_tree.nodes if node.type == "BSDF_PRINCIPLED").inputs
    inputs["Base Color"].default_value = inputs["Emission Color"].default_value = (*colour, 1)
    inputs["Emission Strength"].default_value = glow
    return made


def tube_mesh(name: str, tubes: Sequence[Array]) -> bpy.types.Mesh:
    """Return a smooth mesh that skins each (rings, around, 3) array of points."""
    faces, first = [], 0
    for rings, around, _ in (tube.shape for tube in tubes):
        here = first + np.arange(rings * around).reshape(rings, around)
        beside = np.roll(here, -1, axis=1)
        faces += np.stack([here[:-1], beside[:-1], beside[1:], here[1:]], axis=-1).reshape(-1, 4).tolist()
        first += rings * around
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(np.concatenate([tube.reshape(-1, 3) for tube in tubes]).tolist(), [], faces)
    mesh.shade_smooth()
    return mesh


def lathe(profile: Array, around: int = 48) -> Array:
    """Return the rings made by turning (radius, height) points, listed bottom first, about z."""
    turns = np.linspace(0, 2 * np.pi, around, endpoint=False)
    radii, heights = profile[:, :1], profile[:, 1:]
    return np.stack(np.broadcast_arrays(radii * np.cos(turns), radii * np.sin(turns), heights), axis=-1)


def paint(mesh: bpy.types.Mesh, colours: Sequence[tuple[str, tuple[float, float, float]]], choices: Array) -> None:
    """Give each face one of the named colours."""
    for name, colour in colours:
        mesh.materials.append(material(name, colour))
    mesh.polygons.foreach_set("material_index", choices.astype(np.int32))
