"""Whatever the artist does in between, nothing crashes and no cache goes stale."""

import contextlib

import bpy
import checkout
import numpy as np
import pytest
from stage import (
    animate,
    box,
    configure,
    curve,
    curves,
    distance_to_line,
    flight,
    go,
    launcher,
    line,
    link,
    mesh,
    places,
    plane,
    refused,
    select,
)
from walking import BEND, joints, mannequin, match, straight, waypoint

SEEDS = 6


def named(prefix):
    fitting = (item for item in bpy.context.scene.objects if item.name.startswith(prefix))
    return next((item for item in fitting if "Line" not in item.name and "Body" not in item.name), None)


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


def move_a_point(path, chance):
    select(path)
    bpy.ops.object.mode_set(mode="EDIT")
    path.data.splines[0].points[int(chance.integers(4))].co.y += chance.uniform(-0.5, 0.5)
    bpy.ops.object.mode_set(mode="OBJECT")


def edit_a_clip(rig, chance):
    for clip in rig.arcstride_character.clips:
        channels = checkout.module("addon.versions").action_curves(clip.action)
        keys = channels.find('pose.bones["hips"].location', index=1).keyframe_points
        keys.foreach_get("co", points := np.empty(2 * len(keys), np.float32))
        points[1::2] *= chance.uniform(0.95, 1.05)
        keys.foreach_set("co", points)


def edit_a_bone(rig, chance):
    select(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["hand.L"].head.z += chance.uniform(-0.02, 0.02)
    bpy.ops.object.mode_set(mode="OBJECT")


def shift_keys(item):
    for channel in curves(item) if item.animation_data else ():
        channel.keyframe_points[-1].co.x += 5


def another_scene():
    window().scene = bpy.context.scene.copy()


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


@pytest.mark.sweep
@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_edits_between_our_operators(seed, tmp_path):
    chance = np.random.default_rng(seed)
    plane(half=30)
    block = box("Block", 0.6, location=(5, 0, 0.4))
    if seed % 2:
        animate(block, "location", {1: (6, 0, 0.4), 30: (4.5, 0, 0.4)})
    launcher(duration=2)
    rig = mannequin()
    rig.location.y, rig.arcstride_character.path = 6, curve(straight(9, 4) + np.array([0, 6, 0]))
    bpy.ops.ed.undo_push()
    ours = bpy.ops.arcstride
    steps = [
        ("Block", lambda item: setattr(item, "location", (chance.uniform(3, 7), 0, 0.4))),
        ("Block", lambda item: edit_mesh(item, chance)),
        ("Block", lambda item: animate(item, "location", {1: (5, 0, 0.4), 30: (chance.uniform(3, 7), 0, 0.4)})),
        ("Block", lambda item: item.modifiers.new("Bevel", "BEVEL")),
        ("Block", lambda item: item.hide_set(not item.hide_get())),
        ("Block", lambda item: setattr(item, "hide_viewport", not item.hide_viewport)),
        ("Block", lambda item: shift_keys(item)),
        ("Block", lambda item: setattr(item, "parent", None if item.parent else named("Floor"))),
        ("Floor", lambda item: setattr(item, "location", (0, 0, chance.uniform(-0.3, 0)))),
        ("Floor", lambda _: setattr(bpy.context.scene.render, "fps", int(chance.choice([24, 30, 50])))),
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
        ("Path", lambda item: move_a_point(item, chance)),
        ("Path", lambda item: move_a_point(item, chance)),
        ("Mannequin", lambda item: edit_a_clip(item, chance)),
        ("Mannequin", lambda item: edit_a_bone(item, chance)),
        ("Mannequin", lambda item: setattr(item, "scale", (chance.uniform(0.8, 1.2),) * 3)),
        ("Floor", lambda _: another_scene()),
        ("Floor", lambda _: go(int(chance.integers(1, 60)))),
        ("Floor", lambda _: undo(chance.integers(2))),
        ("Floor", lambda _: undo(chance.integers(2))),
        ("Floor", lambda _: reload(str(tmp_path / "shot.blend"))),
    ]
    for index in chance.integers(len(steps), size=30):
        name, step = steps[index]
        if (item := named(name)) and (item.visible_get() or index in (4, 5)):
            step(item)
        if (made := named("Throw")) and attempt(made, ours.predict):
            cached = line(made)
            checkout.module("addon.caches").forget_scene()
            flight(made)
            assert line(made) == pytest.approx(cached, abs=1e-5), index
        if chance.random() < 0.2 and (rig := named("Mannequin")) and attempt(rig, ours.match_path):
            cached = joints(rig, frames=[20, 100, 170])
            checkout.module("addon.caches").forget_all()
            ours.bake_again()
            assert joints(rig, frames=[20, 100, 170]) == pytest.approx(cached, abs=1e-4), index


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


@pytest.mark.numerics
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


@pytest.mark.numerics
def test_extreme_walks_give_a_result_or_a_sentence():
    rig, nan = mannequin(), float("nan")
    character = rig.arcstride_character
    character.path = usual = curve(straight(3))
    paths = [
        curve(points)
        for points in (
            np.zeros((1, 3)),
            np.zeros((4, 3)),
            straight(1e9),
            straight(nan),
            straight(3)[:, ::-1],
            [(0, 0, 0), (2, 0, 0), (0, 0, 0)],
        )
    ]
    waypoint(rig)
    extremes = {
        character: {
            "path": (
                *paths,
                link("Empty"),
                mesh("Nothing", [], []),
                link("Blank", bpy.data.curves.new("Blank", "CURVE")),
            ),
            "speed": (0, -1, 1e9, nan),
            "start_frame": (-(10**6), 10**6),
            "smoothing": (0, 1e9, nan),
            "blend_time": (0, 1e9),
            "search_interval": (0, 1e9),
            "continuing": (0, 1e9),
            "responsiveness": (0, 1),
            "pace_factor": (0, 1e9),
            "loop": (True,),
        },
        character.waypoints[0]: {"place": (0, 1, nan), "wait": (1e9,), "speed": (1e-9, 1e9), "use_frame": (True,)},
        character.clips[1]: {"fps": (0, 1e9, nan), "bias": (-1e9, 1e9), "turn": (1e9,), "excluded": ("1-99999",)},
    }
    for owner, settings in extremes.items():
        for name, value in ((name, value) for name, values in settings.items() for value in values):
            held = getattr(owner, name)
            setattr(owner, name, value)
            if attempt(rig, bpy.ops.arcstride.match_path):
                first, last = rig.animation_data.action.frame_range
                assert np.abs(joints(rig, frames=np.linspace(first, last, 9))).max() < 10, (name, value)
            setattr(owner, name, held)
    assert character.path == usual


@pytest.mark.parametrize("mode", ["POSE", "EDIT"])
def test_the_frame_the_mode_and_the_artist_s_action_stay(mode):
    rig = mannequin()
    animate(rig.pose.bones["head"], "location", {1: (0, 0, 0), 9: (0, 0.1, 0)})
    own, rig.arcstride_character.path = rig.animation_data.action, curve(straight(3))
    edited = rig if mode == "POSE" else rig.arcstride_character.path
    select(edited)
    bpy.ops.object.mode_set(mode=mode)
    go(40.5)
    for operator in (bpy.ops.arcstride.match_path, bpy.ops.arcstride.another_take, bpy.ops.arcstride.bake_again):
        operator()
        assert (edited.mode, bpy.context.scene.frame_current_final, bpy.context.object) == (mode, 40.5, edited)
    assert own.use_fake_user


def linked_shot(folder):
    """Return a collection with a baked throw and a walk, linked from another file into a scene with a floor."""
    floor = plane()
    launcher((0, 3, 1), duration=1)
    bpy.ops.arcstride.bake_throw()
    match(mannequin(), straight(3))
    shot = bpy.data.collections.new("Shot")
    for item in set(bpy.context.scene.objects) - {floor}:
        shot.objects.link(item)
    bpy.data.libraries.write(str(folder / "library.blend"), {shot})
    checkout.empty_file()
    plane(location=(0, 0, 0.3))
    with bpy.data.libraries.load(str(folder / "library.blend"), link=True) as (_, wanted):
        wanted.collections = ["Shot"]
    bpy.context.scene.collection.children.link(wanted.collections[0])
    return wanted.collections[0]


def test_linked_data_is_refused_with_the_way_out(tmp_path):
    shot = linked_shot(tmp_path)
    for name, operator in (("Throw", bpy.ops.arcstride.bake_throw), ("Mannequin", bpy.ops.arcstride.match_path)):
        select(shot.objects[name])
        refused(operator, "make a library override")


def test_overrides_are_baked_again_and_keep_it_through_reopening(tmp_path):
    linked = linked_shot(tmp_path)
    linked.override_hierarchy_create(bpy.context.scene, bpy.context.view_layer, do_fully_editable=True)
    bpy.context.scene.collection.children.unlink(linked)

    def state():
        named = {item.name.split(".")[0]: item for item in bpy.data.collections["Shot", None].objects}
        return places(named["Ball"], range(1, 26, 3)), joints(named["Mannequin"]), line(named["Throw"])

    for _ in range(2):
        shot = bpy.data.collections["Shot", None]
        select(made := shot.objects["Throw"])
        made.arcstride_throw.speed += 2
        bpy.ops.arcstride.bake_throw()
        match(shot.objects["Mannequin"], straight(5), speed=1)
        before = state()
        assert before[0][:, 2].min() > 0.39
        assert distance_to_line(before[0], before[2]).max() < 1e-3
        assert before[1][-1, 0, 0] == pytest.approx(5, abs=0.02)
        reload(str(tmp_path / "shot.blend"))
        for after, was in zip(state(), before, strict=True):
            assert after == pytest.approx(was, abs=1e-5)
    shot = bpy.data.collections["Shot", None]
    assert (
        shot.objects["Throw"].arcstride_throw.speed,
        shot.objects["Mannequin"].arcstride_character.speed,
    ) == pytest.approx((10.4, 1), abs=0.01)
    select(shot.objects["Throw"])
    bpy.ops.arcstride.clear_bake()
    assert not np.ptp(state()[0], axis=0).any()
    bpy.ops.arcstride.bake_volley()
    select(rig := shot.objects["Mannequin"])
    refused(bpy.ops.arcstride.remove_row, "comes from a linked file", of="clips")
    rig.arcstride_character.clips[0].bias = 2
    rig.arcstride_character.path.data.splines.new("POLY").points.add(1)
    rig.arcstride_character.path.data.splines[1].points[1].co = (0, 3, 0, 1)
    bpy.ops.arcstride.add_row(to="waypoints")
    bpy.ops.arcstride.match_crowd()
    assert len([item for item in bpy.context.scene.objects if item.type == "ARMATURE"]) == 2
    reload(str(tmp_path / "shot.blend"))
    character = bpy.data.collections["Shot", None].objects["Mannequin"].arcstride_character
    assert (character.clips[0].bias, len(character.waypoints), len(character.clips) > 9) == (2, 1, True)


def test_what_a_newer_version_stored_is_left_alone():
    launcher().arcstride_throw.format = checkout.module("addon.formats").FORMAT + 1
    refused(bpy.ops.arcstride.bake_throw, "newer Arcstride")
