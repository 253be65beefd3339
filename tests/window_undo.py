"""Random edits, buttons, undo and redo in a real window, with Draw On and both live previews on. window.py runs it."""

import os
import sys

import bpy
import checkout
import numpy as np
import stage
import walking
from screen import area, clear, event, look_at, view, window

MIDDLE = view.x + view.width / 3, view.y + view.height / 2
_MOST_OBJECTS = 40


def type_in(*keys):
    event("MOUSEMOVE", "NOTHING", MIDDLE)
    for chord in keys:
        *held, name = chord.split("+")
        typed = {"unicode": "1"} if name == "ONE" else {}
        event(name, "PRESS", MIDDLE, **dict.fromkeys(held, True), **typed)
        event(name, "RELEASE", MIDDLE, **dict.fromkeys(held, True))
        yield 0.0
    yield 0.0


def call(operator, **arguments):
    """As a click would: with an undo step, and with a refusal only shown."""
    with bpy.context.temp_override(window=window, area=area, region=view):
        try:
            if operator.poll():
                operator("EXEC_DEFAULT", True, **arguments)
        except RuntimeError as error:
            assert "Traceback" not in str(error), error
    yield from ()


def put(owner, name, value):
    setattr(owner, name, value)
    bpy.ops.ed.undo_push()
    yield from ()


def unlink(item):
    item.users_collection[0].objects.unlink(item)
    bpy.ops.ed.undo_push()
    yield from ()


def key_its_data(item):
    item.data.keyframe_insert("bevel_depth")
    bpy.ops.ed.undo_push()
    yield from ()


def name_the_colliders(item):
    yield from put(
        item.arcstride_throw, "colliders", None if item.arcstride_throw.colliders else bpy.data.collections["Set"]
    )


def exclude_the_set(_):
    branch = bpy.context.view_layer.layer_collection.children["Set"]
    yield from put(branch, "exclude", not branch.exclude)


def move_a_point(_):
    yield from type_in("TAB", "A", "G", "Y", "ONE", "RET", "TAB")


KINDS = {
    "launcher": lambda item: item.arcstride_throw.is_launcher and not item.arcstride_throw.volley_of,
    "line": lambda item: item.arcstride_collider.line_of,
    "block": lambda item: item.name.startswith(("Block", "Ball")),
    "rig": lambda item: item.type == "ARMATURE",
    "path": lambda item: item.name.startswith("Path"),
}


def steps(chance):
    ours, objects = bpy.ops.arcstride, bpy.ops.object
    moves = [lambda _: type_in("G", "Z", "ONE", "RET"), lambda _: type_in("alt+G")]
    return [
        *((None, lambda _: type_in("ctrl+Z")),) * 10,
        *((None, lambda _: type_in("ctrl+shift+Z")),) * 4,
        (None, lambda _: type_in("RIGHT_ARROW")),
        *((kind, move) for kind in ("launcher", "launcher", "block", "path") for move in moves),
        *(
            ("launcher", lambda _, op=op: call(op))
            for op in (ours.predict, ours.predict, ours.bake_throw, ours.clear_bake)
        ),
        ("launcher", lambda _: call(ours.bake_volley)),
        ("launcher", lambda item: put(item.arcstride_throw, "speed", chance.uniform(3, 9))),
        ("launcher", lambda item: put(item.arcstride_throw, "draw_on", chance.random() < 0.8)),
        ("launcher", lambda item: put(item.arcstride_throw, "line_material", bpy.data.materials.new("Trail"))),
        ("line", lambda _: call(objects.delete)),
        ("line", lambda _: call(objects.duplicate, linked=True)),
        ("line", unlink),
        ("launcher", name_the_colliders),
        (None, exclude_the_set),
        ("line", key_its_data),
        ("block", lambda _: type_in("I")),
        ("block", lambda _: call(objects.duplicate)),
        *(("rig", lambda _, op=op: call(op)) for op in (ours.match_path, ours.another_take, ours.add_polish_layer)),
        ("rig", lambda item: put(item.arcstride_character, "speed", chance.uniform(0.8, 1.5))),
        ("path", move_a_point),
    ]


def state():
    keyed = checkout.module("addon.keys").fingerprint
    blocks = {block.session_uid for block in checkout.module("addon.scene").all_data()}
    return blocks, [keyed(action) for action in bpy.data.actions if "Draw On" in action.name]


def random_steps():
    chance, count, errors = np.random.default_rng(int(os.getenv("SEED", "0"))), int(os.getenv("STEPS", "80")), []
    sys.excepthook = lambda *error: (errors.append(error), sys.__excepthook__(*error))
    clear()
    look_at((4, 0, 0.5), 14)
    stage.animate(stage.box("Block", 0.5), "location", {1: (5, 0, 0.5), 40: (4, 0, 0.5)})
    bpy.context.scene.collection.children.link(proxies := bpy.data.collections.new("Set"))
    proxies.objects.link(proxy := stage.plane("Proxy", location=(0, 0, -0.5)))
    bpy.context.scene.collection.objects.unlink(proxy)
    stage.go(20)
    walking.match(walking.mannequin(), walking.straight(4, 3) + np.array([0, 3, 0]))
    stage.launcher((0, 0, 1), duration=2, thickness=0.02, draw_on=True, volley_count=3)
    stage.flight()
    for _ in range(bpy.context.preferences.edit.undo_steps + 1):  # so that undo never goes back past the scene
        bpy.ops.ed.undo_push()
    choices, done, previews = steps(chance), 0, set()
    while done < count:
        kind, step = choices[chance.integers(len(choices))]
        items = [item for item in bpy.context.view_layer.objects if item and kind and KINDS[kind](item)]
        if kind and (not items or bpy.context.mode != "OBJECT" or (kind == "block" and len(items) > _MOST_OBJECTS)):
            yield from type_in("TAB") if bpy.context.mode != "OBJECT" else ()
            continue
        item = items[chance.integers(len(items))] if kind else None
        if item:
            item.hide_select = False
            stage.select(item)
        yield from step(item)
        before = state()
        yield 0.03
        assert state() == before, "a timer or a handler has added, removed or keyed something"
        assert not errors
        caches = checkout.module("addon.caches")
        previews |= {name for name in ("predictions", "previews") if getattr(caches.store, name)}
        done += 1
    assert previews == {"predictions", "previews"}, "both live previews ran"
    print(f"window: {done} random steps", flush=True)
