"""Ten times the job, against ten times the cost of the job."""

import contextlib
import io
from collections.abc import Callable

import bpy
import checkout
import stage
import walking

from .measure import Cost, Row, Rows, measured
from .scenes import Chance, character, fresh, hills, lob, ours, path

_MOST_GROWTH = 12


def _tenfold(work: str, smaller: str, cost_at: Callable[[int], Cost], most: float = 10) -> Row:
    """Each size runs twice, since a machine hands out memory more slowly the first time.

    The larger may take `most` times as long.
    """
    small, large = (min(cost_at(size), cost_at(size)) for size in (1, 10))
    return Row(work, large, f"10 times {smaller}", Cost(10 * small.seconds, 10 * small.megabytes), 10 / most)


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


def among_movers(chance: Chance) -> Rows:
    def cost_at(count: int, from_a_hand: bool) -> Cost:
        fresh()
        stage.plane()
        if from_a_hand:
            walking.match(rig := walking.mannequin(), walking.straight(1.2 * count / 15 + 3))
            stage.launcher(holder=rig, holder_bone="hand.R", velocity=(1, -5, 4))
        else:
            stage.animate(stage.box("Cube", 1), "location", {1: (80, 0, 1), 2 * count + 99: (80, 50, 1)})
            stage.launcher(velocity=lob(chance))
        stage.configure(bpy.context.object, duration=3, volley_count=count)
        return measured(ours.bake_volley)

    for count in (10, 100):
        for where, from_a_hand in (("with an animated cube 80 m away", False), ("from a walking hand", True)):
            yield _tenfold(
                f"Bake a volley of {10 * count} {where}",
                str(count),
                lambda size, count=count, held=from_a_hand: cost_at(size * count, held),
                _MOST_GROWTH,
            )


def one_prop(chance: Chance) -> Rows:
    def cost_at(size: int) -> Cost:
        fresh()
        stage.plane()
        ball = stage.launcher(duration=2).arcstride_throw.projectile
        for index in range(1, 10 * size):
            stage.launcher(of=ball, start_frame=1 + 40 * index, duration=2, velocity=lob(chance))
        command = checkout.module("operators.command").execute
        with contextlib.redirect_stdout(io.StringIO()):
            command(["--dry-run"])
            return measured(lambda: command(["--dry-run"]))

    yield _tenfold("The command line on 100 throws of one prop", "10", cost_at, _MOST_GROWTH)


def distant_sea(_: Chance) -> Rows:
    def cost_at(size: int) -> Cost:
        fresh()
        stage.plane()
        sea = stage.terrain("Sea", lambda x, _: 0 * x, cells=round(699 * (size / 10) ** 0.5), location=(110, 0, 0))
        sea.modifiers.new("Wave", "WAVE")
        stage.launcher()
        bpy.context.view_layer.update()
        return measured(ours.predict)

    yield _tenfold("Predict 100 m from a deforming mesh of 490,000 vertices", "49,000", cost_at, _MOST_GROWTH)
