"""Renders rows of a character's skinned poses into one picture, for judging a walk by eye."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import bpy
import checkout
import numpy as np

_CELL = np.array([1.25, 2.2])  # m across and up, for a figure of adult size
_PIXELS_A_METRE = 105


@dataclass(frozen=True)
class Still:
    """Seen along +y with the hips over the origin."""

    points: np.ndarray
    triangles: np.ndarray
    label: str
    floor: np.ndarray = field(default_factory=lambda: np.array([(-_CELL[0] / 2, 0), (_CELL[0] / 2, 0)]))  # x and z


def still(
    meshes: Sequence[bpy.types.Object], frame: int, centre: np.ndarray, heading: float, size: float, label: str = ""
) -> Still:
    """Return the meshes on a frame, turned so that `heading` points right, and scaled down by `size`."""
    points, triangles = _posed(meshes, frame)
    cosine, sine = np.cos(heading), np.sin(heading)
    turned = (points - [*centre[:2], 0]) @ [[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]]
    # A figure with a big head is drawn smaller, to fit its cell.
    return Still(turned / max(size, turned[:, 2].max() / (_CELL[1] - 0.2)), triangles, label or str(frame))


def on_profile(
    meshes: Sequence[bpy.types.Object], frame: int, size: float, profile: np.ndarray, origin: np.ndarray, zoom: float
) -> Still:
    """Return the meshes on a frame from the side, over the ground's x and z `profile`, cropped round `origin`."""
    points, triangles = _posed(meshes, frame)
    points, floor = (points / size - origin) * zoom, (profile - origin[::2]) * zoom
    inside = (np.abs(points[:, 0]) < _CELL[0] * 0.6) & (points[:, 2] < _CELL[1] - 0.3)
    floor = floor.clip([-_CELL[0] / 2, 0], [_CELL[0] / 2, _CELL[1]])
    return Still(points, triangles[inside[triangles].all(axis=1)], str(frame), floor)


def _posed(meshes: Sequence[bpy.types.Object], frame: int) -> tuple[np.ndarray, np.ndarray]:
    bpy.context.scene.frame_set(frame)
    graph, points, triangles = bpy.context.evaluated_depsgraph_get(), [], []
    for item in (mesh.evaluated_get(graph) for mesh in meshes):
        own, corners = np.empty(3 * len(item.data.vertices), "f"), np.empty(3 * len(item.data.loop_triangles), "i")
        item.data.vertices.foreach_get("co", own)
        item.data.loop_triangles.foreach_get("vertices", corners)
        matrix = np.array(item.matrix_world)
        triangles.append(corners.reshape(-1, 3) + sum(map(len, points)))
        points.append(own.reshape(-1, 3) @ matrix[:3, :3].T + matrix[:3, 3])
    return np.concatenate(points), np.concatenate(triangles)


def save(rows: Sequence[Sequence[Still]], path: Path) -> None:
    """Render the rows, first on top. This replaces the open file."""
    bpy.ops.wm.read_homefile(use_empty=True)
    scene, columns = bpy.context.scene, max(map(len, rows))
    skin, stone, ink = map(_material, ((0.5, 0.25, 0.12), (0.15, 0.2, 0.28), (0.01, 0.01, 0.01)))
    width, height = _CELL * [columns, len(rows)]
    for index, row in enumerate(rows):
        floor = (len(rows) - 1 - index) * _CELL[1] + 0.2
        for column, each in enumerate(row):
            place = (column + 0.5) * _CELL[0], 0, floor
            _add(_mesh(each.points, each.triangles), skin, place)
            _add(_under(each.floor), stone, place)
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


def _under(floor: np.ndarray) -> bpy.types.Mesh:
    """Return the ground's section, far enough behind the figure to catch no shadow."""
    points = np.array([(x, 4, height) for x, z in floor for height in (z, -0.012)])
    mesh = _mesh(points, np.arange(len(points) - 2)[:, None] + np.arange(3))
    mesh.shade_flat()
    return mesh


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
