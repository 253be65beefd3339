"""Seeded shots in closed rooms of bare faces, judged by geometry that shares nothing with the sweep."""

import bpy
import checkout
import numpy as np
from stage import box, flight, launcher, mesh


def distances(points, triangles):
    """Return each point's distance to the nearest triangle."""
    best = np.full(len(points), np.inf)
    for corners in triangles:
        normal = np.cross(corners[1] - corners[0], corners[2] - corners[0])
        inside = np.ones(len(points), bool)
        for start, end in zip(corners, np.roll(corners, -1, axis=0), strict=True):
            edge, offset = end - start, points - start
            inside &= offset @ np.cross(normal, edge) >= 0
            along = np.clip(offset @ edge / (edge @ edge), 0, 1)
            best = np.minimum(best, np.linalg.norm(offset - along[:, None] * edge, axis=1))
        best = np.where(inside, np.minimum(best, np.abs((points - corners[0]) @ normal) / np.linalg.norm(normal)), best)
    return best


def furnish(chance):
    """Return the triangles of a room with a wedge, thin sheets and a rod."""
    box("Room", (3, 2.5, 2), location=(0, 0, 2))
    gap = chance.uniform(0.1, 0.8)
    mesh("Wedge", [(-3, -2.5, 0), (-3, 2.5, 0), (-0.5, 2.5, 2.5 * gap), (-0.5, -2.5, 2.5 * gap)], [(0, 1, 2, 3)])
    for _ in range(4):
        mesh("Sheet", chance.uniform((-3, -2.5, 0), (3, 2.5, 4), 3) + chance.uniform(-1.2, 1.2, (3, 3)), [(0, 1, 2)])
    box(
        "Rod",
        (0.002, 0.002, 3),
        location=chance.uniform((-1, -1, 1), (2, 1, 2)),
        rotation_euler=chance.uniform(-1, 1, 3),
    )
    bpy.context.view_layer.update()
    return np.array(
        [
            [item.matrix_world @ item.data.vertices[v].co for v in face.vertices]
            for item in bpy.data.objects
            for face in item.data.loop_triangles
        ],
        float,
    )


def worst_entry(seed, shots):
    """Return how far any ball in one seeded room went into a wall, in metres."""
    checkout.empty_file()
    chance = np.random.default_rng(seed)
    triangles = furnish(chance)
    made, worst = launcher(duration=1.5), -np.inf
    while shots:
        radius, place = np.exp(chance.uniform(np.log(0.01), np.log(0.3))), chance.uniform((-3, -2.5, 0), (3, 2.5, 4))
        if distances(place[None], triangles)[0] <= radius:
            continue
        direction = chance.normal(size=3)
        made.location = place
        flown = flight(
            radius=radius,
            velocity=direction / np.linalg.norm(direction) * np.exp(chance.uniform(0, np.log(300))),
            spin=chance.normal(size=3) * 20,
            friction=chance.uniform(0, 1),
            bounciness=chance.uniform(0, 0.95),
            contact=str(chance.choice(["SIMPLE", "PHYSICAL"])),
            air_drag=bool(chance.integers(2)),
        )
        # Looks half a radius apart cannot step over a wall.
        steps = np.linalg.norm(np.diff(flown.positions(flown.times), axis=0), axis=1)
        counts = np.maximum(np.ceil(2 * steps / radius), 3).astype(int)
        points = flown.positions(np.interp(np.arange(counts.sum() + 1), np.r_[0, np.cumsum(counts)], flown.times))
        worst = max(worst, radius - distances(points, triangles).min())
        assert (np.abs(points - [0, 0, 2]) < [3, 2.5, 2]).all(), (seed, shots)
        assert flown.ending.name != "WEDGED", (seed, shots)
        shots -= 1
    return worst
