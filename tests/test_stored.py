"""What each released format stored, in Blender 4.2, opens whole and can be worked on."""

import json

import bpy
import checkout
import numpy as np
import pytest
from snapshots import settings
from stage import places, select
from stored_shot import FILES, FRAMES, played

ABOVE_THE_KNEES = [0, 1, 2, 9, 10]


@pytest.fixture(params=range(1, checkout.module("addon.formats").FORMAT + 1))
def expected(request):
    bpy.ops.wm.open_mainfile(filepath=str(FILES / f"format-{request.param}.blend"))
    return json.loads(bpy.data.texts["Expected"].as_string())


def holds(now, then):
    """Later versions may add settings."""
    if isinstance(then, dict):
        return all(holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == (pytest.approx(then, abs=1e-5) if isinstance(then, float) else then)


def plays_as(expected, within):
    for name, poses in played().items():
        assert poses == pytest.approx(np.array(expected["played"][name]), abs=within), name


def test_its_settings_and_keys_are_whole(expected):
    assert holds(settings(), expected["settings"])
    plays_as(expected, 1e-4)


def test_its_throws_and_its_approved_take_bake_again_the_same(expected):
    """The take plays the same frames of the same clips. Its feet now roll on the mesh's soles, and it banks."""
    character = bpy.data.objects["Mannequin"].arcstride_character
    read_plan = checkout.module("core.locomotion.stored_plan").StoredPlan.from_json
    approved, character.lean = read_plan(character.plan), 0
    for name, operator in (("Throw", "bake_throw"), ("Disc Throw", "bake_throw"), ("Mannequin", "match_path")):
        select(bpy.data.objects[name])
        assert getattr(bpy.ops.arcstride, operator)() == {"FINISHED"}
    assert (read_plan(character.plan).segments, read_plan(character.plan).retakes) == (approved.segments, 1)
    errors = {name: np.abs(poses - expected["played"][name]) for name, poses in played().items()}
    assert max(errors["Crate"].max(), errors["Disc"].max()) < 2e-3
    assert errors["Mannequin"][:, ABOVE_THE_KNEES, :2].max() < 2e-3
    assert errors["Mannequin"].max() < 0.035


def test_the_keys_that_its_bake_displaced_come_back(expected):
    select(bpy.data.objects["Throw"])
    bpy.ops.arcstride.clear_bake()
    assert places(bpy.data.objects["Crate"], FRAMES) == pytest.approx(np.array(expected["unbaked"]), abs=1e-4)


def test_a_released_volley_and_its_lines_are_still_ours_but_for_what_is_built_on():
    """The file has a floor and a volley of four with Draw On, baked by 0.1.0, and a camera on the second ball."""
    bpy.ops.wm.open_mainfile(filepath=str(FILES / "format-1-volley.blend"))
    counts = [len(each) for each in (bpy.data.objects, bpy.data.actions, bpy.data.curves)]
    select(made := bpy.data.objects["Throw"])
    drawn, made.arcstride_throw.speed = made.arcstride_throw.curve, 12
    bpy.ops.arcstride.bake_volley()
    assert made.arcstride_throw.curve == drawn
    assert bpy.data.objects["Camera"].parent.name == "Ball.001"
    assert sorted(item.arcstride_throw.speed > 10 for item in bpy.data.objects if item.arcstride_throw.volley_of) == [
        False,
        True,
        True,
    ]
    assert [len(each) for each in (bpy.data.objects, bpy.data.actions, bpy.data.curves)] == counts
