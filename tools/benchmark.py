"""Times each feature through its operator, beside its baseline in the same run.

    uv run --group bench tools/benchmark.py [NAME ...]

The walk's benchmarks need the captures in ../shared.
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import Any

import checkout
import numpy as np

sys.path.append(str(checkout.ROOT / "tests"))
MOCAP = checkout.ROOT.parent / "shared" / "mocap"
Row = tuple[str, float, str, float]


def seconds(work: Callable[[int], object], repeats: int = 1) -> float:
    """Return the median time; `work` is told which repeat it is, so that it can change its input."""
    times = []
    for repeat in range(repeats):
        began = time.perf_counter()
        work(repeat)
        times.append(time.perf_counter() - began)
    return median(times)


def throws() -> Iterator[Row]:
    import bpy
    import stage

    for cells in (224, 707):
        checkout.empty_file()
        ground = stage.terrain(
            "Terrain", lambda x, y: 0.6 * np.sin(x / 4) * np.cos(y / 5) + 0.1 * np.sin(x + y), 50, cells
        )
        made = stage.launcher((0, 0, 2), duration=5)
        stage.flight()

        def velocity(repeat: int) -> tuple[float, float, float]:
            return 5 * np.cos(repeat), 5 * np.sin(repeat), 2

        ours = seconds(
            lambda repeat, made=made: (stage.configure(made, velocity=velocity(repeat)), bpy.ops.arcstride.predict()),
            25,
        )
        ball = made.arcstride_throw.projectile
        bpy.data.objects.remove(made)
        for item, kind, shape in ((ground, "PASSIVE", "MESH"), (ball, "ACTIVE", "SPHERE")):
            stage.select(item)
            bpy.ops.rigidbody.object_add()
            body: Any = item.rigid_body
            body.type, body.collision_shape, body.restitution = kind, shape, 0.77

        def simulate(repeat: int, ball: bpy.types.Object = ball) -> None:
            # Rigid bodies take their launch from two frames of keyed motion.
            stage.animate(ball, "location", {1: (0, 0, 2), 3: np.array(velocity(repeat)) / 12 + (0, 0, 2)})
            stage.animate(ball.rigid_body, "kinematic", {2: True, 3: False}, "CONSTANT")
            for frame in range(1, 121):
                bpy.context.scene.frame_set(frame)

        yield f"Predict a changed 5 s throw, {2 * cells**2:,} triangles", ours, "rigid bodies", seconds(simulate, 5)


def discs() -> Iterator[Row]:
    import bpy
    import stage
    from frispy.disc import Disc

    stage.plane()
    made = stage.launcher((0, 0, 1.2), "DISC", max_bounces=0, disc_spin=-50)
    lasts = stage.flight().duration
    ours = seconds(lambda repeat: (stage.configure(made, speed=13.8 + repeat / 100), bpy.ops.arcstride.predict()), 41)
    theirs = seconds(lambda _: Disc(z=1.2, vx=13.92, vz=1.46, theta=-0.19, dgamma=-50).compute_trajectory(lasts), 41)
    yield "Predict a disc to first contact", ours, "FrisPy", theirs
    stage.configure(made, max_bounces=1000)
    yield (
        "Predict a disc to rest",
        seconds(lambda _: bpy.ops.arcstride.predict(), 5),
        "FrisPy, to first contact",
        theirs,
    )
    stage.configure(made, disc="DRIVER", max_bounces=0, spin_follows_speed=True, target=stage.link("Target"))

    def aim(repeat: int) -> None:
        stage.configure(made, speed=20, elevation=0.2, bank=0)
        made.arcstride_throw.target.location = 60 * np.cos(repeat), 60 * np.sin(repeat), 0
        bpy.ops.arcstride.aim()

    yield "Aim a driver at 60 m", seconds(aim, 5), "one second", 1.0


def walks() -> Iterator[Row]:
    import bpy
    import stage

    for name in ("accad", "o3de"):
        checkout.empty_file()
        bpy.context.scene.render.fps = 30
        files = sorted((MOCAP / name).iterdir())
        importer = bpy.ops.import_anim.bvh if name == "accad" else bpy.ops.wm.fbx_import
        theirs = seconds(lambda _, files=files, importer=importer: [importer(filepath=str(file)) for file in files])
        checkout.empty_file()
        bpy.context.scene.render.fps = 30
        imported = seconds(lambda _, name=name: bpy.ops.arcstride.import_clips(directory=str(MOCAP / name)))
        built = seconds(lambda _: bpy.ops.arcstride.build_database())
        yield f"Import {name}", imported, "Blender's importer", theirs
        yield f"Import {name} and build its database", imported + built, "Blender's importer alone", theirs

        with tempfile.TemporaryDirectory() as folder:
            bpy.ops.wm.save_as_mainfile(filepath=f"{folder}/clips.blend", compress=True, copy=True)
            print(f"{name} makes a compressed .blend of {Path(folder, 'clips.blend').stat().st_size / 1e6:.0f} MB")

        rig, along = bpy.context.object, np.linspace(0, 62, 300)
        rig.arcstride_character.path = stage.curve(np.c_[along, 3 * np.sin(along / 4), 0 * along])
        ours = seconds(lambda _: bpy.ops.arcstride.match_path(), 3)
        last = round(rig.animation_data.action.frame_range[1])
        theirs = seconds(
            lambda _, last=last: bpy.ops.nla.bake(
                frame_start=1, frame_end=last, only_selected=False, bake_types={"POSE"}
            )
        )
        yield f"Match and bake {last / 30:.0f} s, {name}", ours, "nla.bake recording it", theirs


def crowds() -> Iterator[Row]:
    import bpy
    import stage

    def cast() -> list[bpy.types.Object]:
        checkout.empty_file()
        bpy.context.scene.render.fps = 30
        bpy.ops.arcstride.import_clips(directory=str(MOCAP / "accad"))
        bpy.ops.arcstride.build_database()
        leader, along = bpy.context.object, np.linspace(0, 21, 60)
        rigs = [leader, *(stage.link("Extra", leader.data) for _ in range(99))]
        for lane, rig in enumerate(rigs):
            rig.arcstride_character.path = stage.curve(np.c_[along, 2 * lane + np.sin(along / 3 + lane), 0 * along])
            rig.arcstride_character.library = leader if lane else None
        return rigs

    stage.select(*cast())
    ours, rigs = seconds(lambda _: bpy.ops.arcstride.match_crowd()), cast()
    theirs = seconds(lambda _: [(stage.select(rig), bpy.ops.arcstride.match_path()) for rig in rigs])
    yield "A crowd of 100, 20 s each", ours, "100 separate bakes", theirs


def main(names: list[str]) -> None:
    rows = []
    for group in (throws, discs, walks, crowds):
        if not names or group.__name__ in names:
            checkout.empty_file()
            checkout.enable_addon()
            rows += group()
            checkout.disable_addon()
    print("| Work | Time | Baseline | Its time | Times faster |\n|---|---|---|---|---|")
    for work, ours, baseline, theirs in rows:
        print(f"| {work} | {ours * 1e3:,.1f} ms | {baseline} | {theirs * 1e3:,.1f} ms | {theirs / ours:.3g} |")


if __name__ == "__main__":
    main(sys.argv[1:])
