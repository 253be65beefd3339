"""Renders rows of a character's skinned poses into one picture, for judging a walk by eye."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
import checkout
import numpy as np

_CELL = np.array([1.25, 2.2])  # m across and up, for a figure of adult size
_PIXELS_A_METRE = 105


@dataclass(frozen=True)
class Still:
    """Seen along +y with the hips over the origin, on a floor at zero."""

    points: np.ndarray
    triangles: np.ndarray
    label: str


def still(
    meshes: Sequence[bpy.types.Object], frame: int, centre: np.ndarray, heading: float, size: float, label: str = ""
) -> Still:
    """Return the meshes on a frame, turned so that `heading` points right, and scaled down by `size`."""
    bpy.context.scene.frame_set(frame)
    graph, points, triangles = bpy.context.evaluated_depsgraph_get(), [], []
    for item in (mesh.evaluated_get(graph) for mesh in meshes):
        own, corners = np.empty(3 * len(item.data.vertices), "f"), np.empty(3 * len(item.data.loop_triangles), "i")
        item.data.vertices.foreach_get("co", own)
        item.data.loop_triangles.foreach_get("vertices", corners)
        matrix = np.array(item.matrix_world)
        triangles.append(corners.reshape(-1, 3) + sum(map(len, points)))
        points.append(own.reshape(-1, 3) @ matrix[:3, :3].T + matrix[:3, 3])
    cosine, sine = np.cos(heading), np.sin(heading)
    turned = (np.concatenate(points) - [*centre[:2], 0]) @ [[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]]
    # A figure with a big head is drawn smaller, to fit its cell.
    return Still(
        turned / max(size, turned[:, 2].max() / (_CELL[1] - 0.2)), np.concatenate(triangles), label or str(frame)
    )


def save(rows: Sequence[Sequence[Still]], path: Path) -> None:
    """Render the rows, first on top. This replaces the open file."""
    bpy.ops.wm.read_homefile(use_empty=True)
    scene, columns = bpy.context.scene, max(map(len, rows))
    skin, ink = _material((0.5, 0.25, 0.12)), _material((0.01, 0.01, 0.01))
    width, height = _CELL * [columns, len(rows)]
    for index, row in enumerate(rows):
        floor = (len(rows) - 1 - index) * _CELL[1] + 0.2
        line = np.array([(0, 2, 0), (width, 2, 0), (width, 2, -0.012), (0, 2, -0.012)])
        _add(_mesh(line, np.array([(0, 1, 2), (0, 2, 3)])), ink, (0, 0, floor))
        for column, each in enumerate(row):
            _add(_mesh(each.points, each.triangles), skin, ((column + 0.5) * _CELL[0], 0, floor))
            text = bpy.data.curves.new("Label", "FONT")
            text.body, text.size = each.label, 0.15  # pyright: ignore[reportAttributeAccessIssue]
            _add(text, ink, (column * _CELL[0] + 0.05, -2, floor - 0.16)).rotation_euler.x = np.pi / 2
    camera, sun = bpy.data.cameras.new("Camera"), bpy.data.lights.new("Sun", "SUN")
    camera.type, camera.ortho_scale = "ORTHO", max(width, height)
    scene.camera = _add(camera, None, (width / 2, -10, height / 2))
    scene.camera.rotation_euler.x = np.pi / 2
    sun.energy = 2.5  # pyright: ignore[reportAttributeAccessIssue]
    _add(sun, None, (0, 0, 0)).rotation_euler = (1.15, 0, 0.3)
    scene.world = bpy.data.worlds.new("World")
    scene.world.color = (0.7, 0.7, 0.7)
    scene.render.engine, scene.view_settings.view_transform = "CYCLES", "Standard"  # pyright: ignore
    scene.cycles.samples, scene.cycles.max_bounces, scene.cycles.use_denoising = 8, 1, False
    scene.render.resolution_x, scene.render.resolution_y = (round(_PIXELS_A_METRE * side) for side in (width, height))
    scene.render.filepath = str(path)
    bpy.ops.render.render(write_still=True)


def _mesh(points: np.ndarray, triangles: np.ndarray) -> bpy.types.Mesh:
    mesh = bpy.data.meshes.new("Still")
    mesh.from_pydata(points.tolist(), [], triangles.tolist())
    mesh.shade_smooth()
    return mesh


def _material(colour: tuple[float, float, float]) -> bpy.types.Material:
    return checkout.module("addon.props").material(str(colour), colour)


def _add(data: Any, material: bpy.types.Material | None, place: tuple[float, float, float]) -> bpy.types.Object:
    if material:
        data.materials.append(material)
    item = bpy.data.objects.new(data.name, data)
    item.location = place
    bpy.context.scene.collection.objects.link(item)
    return item
