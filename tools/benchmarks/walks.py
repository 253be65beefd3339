"""Clips, searches and walks against their baselines."""

import tempfile
from itertools import cycle
from pathlib import Path

import bpy
import checkout
import numpy as np
import stage
import walking

from .measure import Cost, Row, Rows, measured, side_by_side
from .scenes import MOCAP, Chance, character, fresh, move_a_point, ours, path


def clips(_: Chance) -> Rows:
    for name in ("accad", "o3de"):
        yield from _importing(name)


def _importing(name: str) -> Rows:
    fresh()
    importer = bpy.ops.import_anim.bvh if name == "accad" else bpy.ops.wm.fbx_import
    checkout.module("addon.walk.clips")  # scipy's own loading is in the command line's figures
    theirs = measured(lambda: [importer(filepath=str(file)) for file in sorted((MOCAP / name).iterdir())])
    fresh()
    imported, built = measured(lambda: character(name)), measured(ours.build_database)
    yield Row(f"Import `{name}` and build its database", imported.plus(built), "Blender's importer", theirs, 1 / 1.5)
    with tempfile.TemporaryDirectory() as folder:
        bpy.ops.wm.save_as_mainfile(filepath=f"{folder}/clips.blend", compress=True, copy=True)
        size = Path(folder, "clips.blend").stat().st_size / 1e6
        bpy.ops.wm.open_mainfile(filepath=f"{folder}/clips.blend")
    reopened, rig = measured(ours.build_database), bpy.context.object

    def sample() -> None:
        poses = np.empty(16 * len(rig.pose.bones), np.float32)
        for clip in rig.arcstride_character.clips:
            checkout.module("addon.versions").assign_action(rig, clip.action)
            for frame in range(1, round(clip.action.frame_range[1]) + 1):
                bpy.context.scene.frame_set(frame)
                rig.pose.bones.foreach_get("matrix", poses)

    baseline, sampled, goal = "Sampling with `frame_set`", measured(sample), 4 if name == "o3de" else None
    yield Row(f"Build it alone (the clips take {size:.0f} MB compressed)", built, baseline, sampled, goal)
    yield Row("Build it after reopening the file", reopened, baseline, sampled, goal)


def matches(chance: Chance) -> Rows:
    for name in ("accad", "o3de"):
        yield from _matching(chance, name)


def _matching(chance: Chance, name: str) -> Rows:
    fresh()
    stage.plane()
    rig, walks = character(name), checkout.module("addon.walk.walks")
    settings = rig.arcstride_character
    walking.match(rig, path=path(chance, 10))

    def new_path() -> None:
        rig.animation_data_clear()  # the baseline's recording would count as the artist's work, and go on playing
        settings.path, settings.plan = path(chance, 60), ""

    def edit() -> None:
        move_a_point(chance, settings.path)

    def record() -> None:
        last = round(rig.animation_data.action.frame_range[1])
        bpy.ops.nla.bake(frame_start=1, frame_end=last, only_selected=False, bake_types={"POSE"})

    pairs = [(new_path, ours.match_path), (edit, ours.match_path), (edit, lambda: walks.preview(bpy.context, rig))]
    first, again, preview, theirs = side_by_side([*pairs, (int, record)], 15)
    yield Row(f"Match, clean and bake 60 s, `{name}`", first, "`nla.bake` recording it", theirs, 2)
    yield Row("Match again after moving one point", again, "The first match", first)
    yield Row("The live preview of such an edit", preview, "The first match", first, 5)


def crowds(chance: Chance) -> Rows:
    fresh()
    leader = character("accad")
    rigs = [leader, *(stage.link("Extra", leader.data) for _ in range(99))]
    for rig in rigs:
        rig.arcstride_character.path = path(chance, 20)
        rig.arcstride_character.library = leader if rig != leader else None
    ours.build_database()
    turns = cycle(rigs)
    one = measured(ours.match_path, 15, lambda: stage.select(next(turns)))
    crowd = measured(ours.match_crowd, 1, lambda: stage.select(*rigs))
    yield Row("A crowd of 100, 20 s each", crowd, "100 times one bake", Cost(100 * one.seconds, one.megabytes), 2)
