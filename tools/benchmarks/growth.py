"""Ten times the job, against ten times the cost of the job."""

from collections.abc import Callable

import bpy
import checkout
import stage

from .measure import Cost, Row, Rows, measured
from .scenes import Chance, character, fresh, hills, lob, ours, path


def _tenfold(work: str, smaller: str, cost_at: Callable[[int], Cost]) -> Row:
    """Each size runs twice, since a machine hands out memory more slowly the first time."""
    small, large = (min(cost_at(size), cost_at(size)) for size in (1, 10))
    return Row(work, large, f"10 times {smaller}", Cost(10 * small.seconds, 10 * small.megabytes), 1)


def long_path(chance: Chance) -> Rows:
    fresh()
    stage.plane()
    rig = character("o3de")
    ours.build_database()

    def cost_at(size: int) -> Cost:
        rig.animation_data_clear()  # or freeing Blender's copy of the last walk would hide part of the peak
        rig.arcstride_character.path = path(chance, 60 * size)
        bpy.context.view_layer.update()
        return measured(lambda: ours.match_path(afresh=True))

    yield _tenfold("Match a 10-minute path", "1 minute", cost_at)


def many_clips(chance: Chance) -> Rows:
    def cost_at(size: int) -> Cost:
        fresh()
        rig, clips = character("accad"), checkout.module("addon.walk.clips")
        for action in [clip.action for clip in rig.arcstride_character.clips] * (4 * size - 1):
            clips.list_clip(bpy.context, rig, action.copy())
            rig.arcstride_character.clips[-1].fps = chance.uniform(27, 32)
        rig.arcstride_character.path = path(chance, 60)
        bpy.context.view_layer.update()
        return measured(ours.match_path)

    yield _tenfold("Index 3 hours of clips and match 60 s", "18 minutes", cost_at)


def many_triangles(chance: Chance) -> Rows:
    def first_at(size: int) -> Cost:
        fresh()
        hills(chance, size * 1_000_000)
        stage.launcher((0, 0, 2), duration=5)
        return measured(ours.predict)

    def changed_at(size: int) -> Cost:
        first_at(size)
        return measured(ours.predict, 41, lambda: stage.configure(bpy.context.object, velocity=lob(chance)))

    yield _tenfold("The first prediction on 10,000,000 triangles", "1,000,000", first_at)
    yield _tenfold("A throw in a new direction there", "1,000,000", changed_at)


def many_throws(chance: Chance) -> Rows:
    def cost_at(size: int) -> Cost:
        fresh()
        hills(chance, 100_000)
        stage.launcher((0, 0, 2), duration=3, volley_count=100 * size, volley_spread=1, volley_interval=0.1)
        return measured(ours.bake_volley)

    yield _tenfold("Bake a volley of 1,000", "100", cost_at)
