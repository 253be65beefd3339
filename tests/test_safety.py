"""Whatever the artist does in between, nothing crashes and no cache goes stale."""

import contextlib

import bpy
import checkout
import numpy as np
import pytest
from stage import animate, box, configure, curve, flight, go, launcher, line, link, mesh, places, plane, select
from walking import BEND, joints, mannequin, match, straight


def named(prefix):
    return next(
        (item for item in bpy.context.scene.objects if item.name.startswith(prefix) and "Line" not in item.name), None
    )


def attempt(item, operator):
    """Refusing is fine; an exception from inside is not."""
    select(item)
    try:
        operator()
    except RuntimeError as error:
        assert "Traceback" not in str(error)
        return False
    return True


def window():
    return checkout.module("addon.scene").window_of(bpy.context)


def edit_mesh(item, chance):
    select(item)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.transform.translate(value=(0, 0, chance.uniform(-0.2, 0.2)))
    bpy.ops.object.mode_set(mode="OBJECT")


def reload(path):
    bpy.ops.wm.save_as_mainfile(filepath=path)
    bpy.ops.wm.open_mainfile(filepath=path)
    bpy.ops.ed.undo_push()


def undo(step):
    bpy.ops.ed.undo_push()
    with contextlib.suppress(RuntimeError):
        bpy.ops.ed.undo()
        if step:
            bpy.ops.ed.redo()


@pytest.mark.parametrize("seed", range(6))
def test_random_edits_between_our_operators(seed, tmp_path):
    chance = np.random.default_rng(seed)
    plane(half=30)
    box("Block", 0.6, location=(5, 0, 0.4))
    launcher(duration=2)
    mannequin().arcstride_character.path = curve(straight(2) + np.array([0, 6, 0]))
    bpy.ops.ed.undo_push()
    ours = bpy.ops.arcstride
    steps = [
        ("Block", lambda item: setattr(item, "location", (chance.uniform(3, 7), 0, 0.4))),
        ("Block", lambda item: edit_mesh(item, chance)),
        ("Block", lambda item: animate(item, "location", {1: (5, 0, 0.4), 30: (chance.uniform(3, 7), 0, 0.4)})),
        ("Block", lambda item: item.modifiers.new("Bevel", "BEVEL")),
        ("Block", lambda item: item.hide_set(not item.hide_get())),
        ("Floor", lambda item: edit_mesh(item, chance)),
        *(
            (name, lambda item: (select(item), bpy.ops.object.duplicate()))
            for name in ("Block", "Throw", "Ball", "Mannequin")
        ),
        *(
            (name, lambda item: setattr(item, "name", item.name + ' "[é]\\'))
            for name in ("Block", "Throw", "Ball", "Mannequin")
        ),
        *((name, lambda item: bpy.data.objects.remove(item)) for name in ("Block", "Ball", "Path")),
        *(
            ("Throw", lambda item, op=op: attempt(item, op))
            for op in (ours.predict, ours.bake_throw, ours.bake_throw, ours.clear_bake)
        ),
        *(
            ("Mannequin", lambda item, op=op: attempt(item, op))
            for op in (ours.match_path, ours.another_take, ours.bake_again)
        ),
        ("Floor", lambda _: go(int(chance.integers(1, 60)))),
        ("Floor", lambda _: undo(chance.integers(2))),
        ("Floor", lambda _: undo(chance.integers(2))),
        ("Floor", lambda _: reload(str(tmp_path / "shot.blend"))),
    ]
    for index in chance.integers(len(steps), size=30):
        name, step = steps[index]
        if (item := named(name)) and (item.visible_get() or index == 4):
            step(item)
        if (made := named("Throw")) and attempt(made, ours.predict):
            cached = line(made)
            checkout.module("addon.caches").forget_all()
            flight(made)
            assert line(made) == pytest.approx(cached, abs=1e-5), index


def test_each_scene_has_its_own_colliders():
    plane()
    made = launcher(velocity=(0, 0, 0), max_bounces=0, duration=1)
    assert flight().contacts
    other = bpy.data.scenes.new("Other")
    other.collection.objects.link(made)
    window().scene = other
    assert not flight(made).contacts


def test_the_window_that_is_changed_never_belongs_to_a_closed_file():
    assert bpy.context.tool_settings  # in some Blenders, reading this gives the context to the scene
    checkout.empty_file()
    assert window().id_data == bpy.context.window_manager


def test_extreme_settings_and_empty_meshes_give_a_result_or_a_sentence():
    plane()
    mesh("Nothing", [], [])
    mesh("Speck", [(1, 0, 1)] * 3, [(0, 1, 2)])
    box("Flat", 1, location=(3, 0, 0.5), scale=(0, 0, 0))
    extremes = {
        "radius": (0, 1e9),
        "mass": (0, 1e9),
        "duration": (0,),
        "bounciness": (1,),
        "friction": (0, 1e9),
        "gravity_scale": (0, -1e9, 1e9),
        "time_scale": (0, 1e9),
        "air_density": (1e9, float("inf")),
        "speed": (0, 4000),
        "disc_spin": (0, 1e9, float("nan")),
        "wind": ((900, 0, 0),),
        "spin": ((1e9, 0, 0),),
    }
    for kind, prop in (
        ("BALL", None),
        ("DISC", None),
        ("BALL", link("Empty")),
        ("BALL", mesh("Card", [(0, 0, 0), (0.2, 0, 0), (0, 0.2, 0)], [(0, 1, 2)])),
    ):
        for name, value in ((name, value) for name, values in extremes.items() for value in values):
            made = launcher(kind=kind, of=prop, duration=0.6)
            configure(made, **{name: value})
            if attempt(made, bpy.ops.arcstride.bake_throw):
                assert np.isfinite(places(made.arcstride_throw.projectile, [1, 9, 30])).all(), (kind, name, value)
                bpy.ops.arcstride.clear_bake()
            bpy.data.objects.remove(made)


def test_a_baked_file_plays_the_same_without_the_add_on(tmp_path):
    plane()
    ball = launcher(duration=2).arcstride_throw.projectile
    bpy.ops.arcstride.bake_throw()
    match(rig := mannequin(), BEND / 2)
    before = places(ball, range(1, 50, 7)), joints(rig)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    checkout.disable_addon()
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"), use_scripts=False)
    after = places(bpy.data.objects["Ball"], range(1, 50, 7)), joints(bpy.data.objects["Mannequin"])
    checkout.enable_addon()
    assert all(map(np.array_equal, before, after))
