"""Every operator from a script, in a small shot and in a large one."""

import tempfile
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import bpy
import stage

from .measure import Row, Rows, measured
from .scenes import MOCAP, Chance, fresh, hills, lob, ours, path

# Triangles of ground, throws in a volley, the captures, and the walk's seconds.
SHOTS = {"small": (2_000, 5, "mixamo", 10), "large": (1_000_000, 100, "o3de", 60)}
_NOT_FOR_SCRIPTS = ("drag_velocity", "add_ball_preset", "add_coefficient_preset", "add_mapping_preset")
Click = tuple[str, dict[str, Any]]


def clicks(chance: Chance, size: str, folder: Path) -> Iterator[Click]:
    """Build a shot step by step, yielding each operator for the caller to run."""
    triangles, volley, clips, seconds = SHOTS[size]
    hills(chance, triangles)
    yield "add_throw", {}
    made = bpy.context.object
    made.location.z = 2
    stage.configure(made, velocity=lob(chance), volley_count=volley, duration=4)
    yield "predict", {}
    stage.configure(made, speed=12, target=stage.link("Target", location=(*lob(chance)[:2], 1.5)))
    for name in ("aim", "bake_throw", "clear_bake", "bake_volley", "add_basket"):
        stage.select(made)
        yield name, {}
    stage.launcher((0, 0, 2), "DISC")
    (folder / "disc.csv").write_text("alpha,cl,cd,cm\n-10,-0.3,0.1,-0.03\n0,0.15,0.08,-0.01\n20,1.1,0.4,0.03\n")
    yield "load_disc_table", {"filepath": str(folder / "disc.csv")}

    yield "add_mannequin", {}
    stage.select()
    yield "import_clips", {"directory": str(MOCAP / clips)}
    rig = bpy.context.object
    yield "add_clip", {"action": rig.arcstride_character.clips[0].action.copy().name}
    yield "remove_row", {"of": "clips"}
    yield from (("build_database", {}), ("find_bones", {}), ("draw_path", {}))
    bpy.ops.object.mode_set(mode="OBJECT")
    rig.arcstride_character.path = path(chance, seconds)
    stage.select(rig)
    yield from (("add_row", {"to": "waypoints"}), ("match_path", {}))
    stage.go(15 * seconds)
    for name in ("another_take", "block_clip", "bake_again", "add_polish_layer", "enter_from_pose"):
        yield name, {}
    rig.arcstride_character.entry = None
    extras = [stage.link("Extra", rig.data) for _ in range(4)]
    for extra in extras:
        extra.arcstride_character.path = path(chance, seconds)
    stage.select(rig, *extras)
    yield "match_crowd", {}


def operators(chance: Chance) -> Rows:
    fresh()
    ours.demo()  # whatever loads on first use
    costs: dict[str, list] = {}
    for size in SHOTS:
        fresh()
        with tempfile.TemporaryDirectory() as folder:
            for name, arguments in chain(clicks(chance, size, Path(folder)), [("demo", {})]):
                operator: Callable = getattr(ours, name)
                bpy.context.view_layer.update()
                costs.setdefault(name, []).append(measured(lambda run=operator, given=arguments: run(**given)))
    assert set(costs) | set(_NOT_FOR_SCRIPTS) == set(dir(ours)), "an operator is not timed"
    for name, (small, large) in costs.items():
        yield Row(f"`{name}`, large shot", large, "Small shot", small)
