"""Throws and discs against their baselines."""

from typing import Any

import bpy
import checkout
import numpy as np
import stage

from .measure import Cost, Row, Rows, measured, side_by_side, typical
from .scenes import Chance, fresh, hills, lob, ours


def throws(chance: Chance) -> Rows:
    for triangles, goal in ((100_000, 20), (1_000_000, 100)):
        yield from _against_rigid_bodies(chance, triangles, goal)


def _against_rigid_bodies(chance: Chance, triangles: int, goal: float) -> Rows:
    """How far a ball rolls depends on the hills, so there are several."""
    rounds = [_on_new_hills(chance, triangles) for _ in range(5)]
    first, changed, theirs = (typical(costs) for costs in zip(*rounds, strict=True))
    yield Row(f"Predict a changed 5 s throw, {triangles:,} triangles", changed, "Rigid bodies", theirs, goal)
    yield Row("The first prediction, which builds the tree", first, "Rigid bodies", theirs)


def _on_new_hills(chance: Chance, triangles: int) -> tuple[Cost, Cost, Cost]:
    checkout.empty_file()
    ground, made = hills(chance, triangles), stage.launcher((0, 0, 2), duration=5)
    first = measured(ours.predict)
    changed = measured(ours.predict, 41, lambda: stage.configure(made, velocity=lob(chance)))
    ball = made.arcstride_throw.projectile
    bpy.data.objects.remove(made)
    for item, kind, shape in ((ground, "PASSIVE", "MESH"), (ball, "ACTIVE", "SPHERE")):
        stage.select(item)
        bpy.ops.rigidbody.object_add()
        body: Any = item.rigid_body
        body.type, body.collision_shape, body.restitution = kind, shape, 0.77

    def launch() -> None:
        # Rigid bodies take their launch from two frames of keyed motion.
        stage.animate(ball, "location", {1: (0, 0, 2), 3: np.array(lob(chance)) / 12 + (0, 0, 2)})
        stage.animate(ball.rigid_body, "kinematic", {2: True, 3: False}, "CONSTANT")

    return first, changed, measured(lambda: [stage.go(frame) for frame in range(1, 121)], 3, launch)


def instances(chance: Chance) -> Rows:
    places, costs = np.c_[chance.uniform(-150, 150, (10_000, 2)), np.full(10_000, 0.3)], []
    lobs = [lob(chance) for _ in range(41)]
    for shown in (places, places[np.hypot(*places[:, :2].T) < 30]):
        fresh()
        stage.plane(half=300)
        stage.box("Rock", 0.4, parent=stage.mesh("Scatter", shown, [], instance_type="VERTS"))
        made, turns = stage.launcher((1, 0, 2), duration=5), iter(lobs)
        ours.predict()
        costs.append(measured(ours.predict, 41, lambda m=made, t=turns: stage.configure(m, velocity=next(t))))
    yield Row("Predict a changed throw among 10,000 instances", costs[0], "Only those near it", costs[1], 0.5)


def discs(chance: Chance) -> Rows:
    from frispy.disc import Disc

    fresh()
    stage.plane()
    made, theirs = stage.launcher((0, 0, 1.2), "DISC", max_bounces=0, disc_spin=-50), []

    def vary() -> None:
        stage.configure(made, speed=chance.uniform(12, 16), elevation=chance.uniform(0.05, 0.2))

    def copy_the_throw() -> None:
        throw, lasts = made.arcstride_throw, stage.flight().duration
        (x, _, z), pitch = throw.velocity, throw.elevation + throw.nose
        theirs[:] = {"z": 1.2, "vx": x, "vz": z, "theta": -pitch, "dgamma": -50}, lasts

    pairs = [(vary, ours.predict), (copy_the_throw, lambda: Disc(**theirs[0]).compute_trajectory(theirs[1]))]
    cost, baseline = side_by_side(pairs, 201)
    yield Row("Predict a disc to first contact", cost, "FrisPy's default solver", baseline, 3)
    stage.configure(made, max_bounces=1000)
    yield Row("Predict a disc to rest", measured(ours.predict, 9, vary))
    stage.configure(made, disc="DRIVER", max_bounces=0, spin_follows_speed=True, target=stage.link("Target"))

    def retarget() -> None:
        stage.configure(made, speed=20, elevation=0.2, bank=0)
        made.arcstride_throw.target.location = 60 * lob(chance).to_2d().normalized().to_3d()

    yield Row("Aim a driver at 60 m", measured(ours.aim, 5, retarget))
