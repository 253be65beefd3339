"""Random inputs for the benchmarks."""

import bpy
import checkout
import numpy as np
import stage
from mathutils import Vector

MOCAP = checkout.SHARED / "mocap"
Chance = np.random.Generator
ours = bpy.ops.arcstride


def fresh() -> None:
    checkout.empty_file()
    bpy.context.scene.render.fps = 30


def hills(chance: Chance, triangles: int, half: int = 50) -> bpy.types.Object:
    a, b, c = chance.uniform(0, 6, 3)
    return stage.terrain(
        "Terrain",
        lambda x, y: 0.6 * np.sin(x / 4 + a) * np.cos(y / 5 + b) + 0.1 * np.sin(x + y + c),
        half,
        round((triangles / 2) ** 0.5),
    )


def lob(chance: Chance) -> Vector:
    heading, speed = chance.uniform(0, 2 * np.pi), chance.uniform(4, 7)
    return Vector((speed * np.cos(heading), speed * np.sin(heading), chance.uniform(1, 4)))


def character(clips: str) -> bpy.types.Object:
    """Add the mannequin, or a character made from a folder of captures."""
    stage.select()
    ours.add_mannequin() if clips == "mannequin" else ours.import_clips(directory=str(MOCAP / clips))
    return bpy.context.object


def path(chance: Chance, seconds: float) -> bpy.types.Object:
    """Add a Bézier curve that wanders about the origin, with a point every few steps."""
    points, heading = [np.zeros(3)], chance.uniform(0, 2 * np.pi)
    for _ in range(round(seconds * 1.16 / 4.5)):
        homeward = np.arctan2(-points[-1][1], -points[-1][0])
        heading += chance.normal(0, 0.55) + (np.linalg.norm(points[-1]) > 25) * np.sin(homeward - heading)
        points.append(points[-1] + 4.5 * np.array([np.cos(heading), np.sin(heading), 0]))
    return stage.curve(points, smooth=True)


def move_a_point(chance: Chance, curve: bpy.types.Object) -> None:
    points, angle = curve.data.splines[0].bezier_points, chance.uniform(0, 2 * np.pi)
    points[int(chance.integers(1, len(points) - 1))].co += 0.5 * Vector((np.cos(angle), np.sin(angle), 0))
