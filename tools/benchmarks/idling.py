"""What the add-on costs someone who is not using it."""

import bpy
import checkout
import stage

from .measure import Cost, Row, Rows, measured, side_by_side
from .scenes import Chance, fresh


def enabling(chance: Chance) -> Rows:
    """It must be the first thing that its process does."""
    checkout.add_repository()
    yield Row("Enable the add-on", measured(checkout.enable_addon), "The limit", Cost(0.05, 0), 1)
    fresh()
    for index in range(200):
        stage.animate(stage.box(f"Box {index}", 1), "location", {1: (0, 0, 0), 100: chance.uniform(-9, 9, 3)})

    def play() -> None:
        for frame in range(1, 101):
            bpy.context.scene.frame_set(frame)

    off, on = side_by_side([(checkout.disable_addon, play), (checkout.enable_addon, play)], 15)
    yield Row("Play 100 frames of 200 moving objects", on, "With the add-on disabled", off, 0.95)
