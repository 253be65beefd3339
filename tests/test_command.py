"""The command line: in a second Blender where there is an executable, and else in this one."""

import json
import os
import subprocess

import bpy
import checkout
import numpy as np
import pytest
from stage import animate, box, curve, distance_to_line, launcher, line, link, matrices, places, plane, select
from walking import BEND, facing, joints, mannequin, match, straight


@pytest.fixture
def command(tmp_path, capfd):
    """Save the scene, run the command on it, open what it saved, and return the status and what it printed."""

    def run(*arguments, opens="shot.blend"):
        bpy.ops.wm.save_as_mainfile(filepath=(shot := str(tmp_path / "shot.blend")))
        arguments = list(map(str, arguments))
        capfd.readouterr()
        if bpy.app.binary_path:
            profile, module = checkout.installed_profile(tmp_path / "profile")
            line = [bpy.app.binary_path, "--background", "--addons", module, shot, "--command", "arcstride"]
            status = subprocess.run([*line, *arguments], env=os.environ | profile, timeout=100).returncode
        else:
            bpy.ops.wm.open_mainfile(filepath=shot)
            status = checkout.module("operators.command").execute(arguments)
        printed = capfd.readouterr()
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / opens))
        return status, printed.out + printed.err

    return run


def report_in(printed):
    return json.JSONDecoder().raw_decode(printed[printed.index('{\n  "ok"') :])[0]


def test_everything_is_baked_again_in_order_and_saved(command, tmp_path):
    floor, rig = plane(), mannequin()
    match(rig, straight(4))
    launcher(holder=rig, holder_bone="hand.R", start_frame=200, duration=3)
    bpy.ops.arcstride.bake_throw()
    rig.arcstride_character.path, floor.location.z = curve(straight(5) + np.array([0, 3, 0])), 0.2

    status, printed = command("--report", tmp_path / "report.json")
    report = json.loads((tmp_path / "report.json").read_text(encoding="utf-8"))
    assert (status, report["ok"], report) == (0, True, report_in(printed))
    assert {(each["name"], each["kind"]) for each in report["results"]} == {("Mannequin", "walk"), ("Throw", "throw")}
    rig, ball = bpy.data.objects["Mannequin"], bpy.data.objects["Ball"]
    assert joints(rig, ["hips"], [200])[0, 0, :2] == pytest.approx([5, 3], abs=0.03)
    assert np.linalg.norm(places(ball, [200])[0] - joints(rig, ["hand.R"], [200])[0, 0]) < 0.12
    assert places(ball, range(200, 290))[:, 2].min() == pytest.approx(0.3, abs=0.02)


def test_an_approved_take_bakes_the_same_unless_asked_afresh(command):
    match(rig := mannequin(), BEND * 2)
    first = joints(rig)
    bpy.context.scene.frame_set(200)
    bpy.ops.arcstride.another_take()
    approved = joints(rig)
    assert command()[0] == 0
    assert joints(bpy.data.objects["Mannequin"]) == pytest.approx(approved, abs=1e-4)
    assert command("--afresh")[0] == 0
    assert joints(bpy.data.objects["Mannequin"]) == pytest.approx(first, abs=1e-4)
    assert np.abs(first - approved).max() > 0.05


def test_named_throws_alone_are_aimed_and_saved_elsewhere(command, tmp_path):
    plane()
    target = link("Target", location=(6, 2, 1))
    for name in ('투구 "[1]"', "Other"):
        made = launcher(duration=2, target=target, speed=12)
        made.arcstride_throw.projectile.name = name
    status, _ = command('투구 "[1]"', "--aim", "--output", tmp_path / "out.blend", opens="out.blend")
    assert status == 0
    assert distance_to_line(np.array([6, 2, 1]), line(bpy.data.objects["Throw"]))[0] < 0.01
    assert [item.name for item in bpy.data.objects if item.animation_data] == ['투구 "[1]"']
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    assert not bpy.data.actions


def test_one_failure_is_named_and_nothing_is_saved(command):
    plane()
    launcher(duration=1)
    launcher(of=box("Crate", 0.2)).arcstride_throw.projectile.constraints.new("LIMIT_LOCATION").use_max_x = True
    status, printed = command()
    report = report_in(printed)
    assert (status, report["ok"], report["saved"]) == (1, False, None)
    assert [bool(each["error"]) for each in report["results"]] == [False, True]
    assert "would pull 'Crate'" in report["errors"][0]
    assert not bpy.data.actions


@pytest.mark.parametrize(
    ("arguments", "status", "says"),
    [
        (["--help"], 0, "--dry-run"),
        (["--list"], 0, '"name": "Throw"'),
        (["--dry-run"], 0, '"saved": null'),
        (["--frames"], 2, "unrecognized"),
        (["Nobody"], 1, "named 'Nobody'"),
        (["--only", "walks"], 1, "no walks to bake"),
        (["--output", "nowhere/out.blend"], 1, "no folder"),
        (["--output", "tests"], 1, "not the name of a .blend"),
        (["--report", "nowhere/shot.blend"], 1, "would overwrite"),
        (["--report", "tests"], 1, "cannot be written"),
        (["--scene", "Other"], 1, "no scene named"),
    ],
)
def test_these_leave_the_file_alone(command, arguments, status, says):
    launcher(duration=0.5)
    got, printed = command(*arguments)
    assert (got, says in printed, "Traceback" in printed) == (status, True, False)
    assert not bpy.data.actions


def test_hidden_things_and_other_scenes_are_baked_where_they_are(command):
    plane()
    made = launcher((3, 0, 1), duration=3, speed=12, target=link("Target", location=(9, 2, 1)))
    rig = mannequin()
    path = rig.arcstride_character.path = curve(straight(3))
    path.location, shut = (10, 5, 0), bpy.data.collections.new("Shut")
    bpy.context.scene.collection.children.link(shut)
    for item in (made, path):
        item.users_collection[0].objects.unlink(item)
        shut.objects.link(item)
    bpy.context.view_layer.layer_collection.children["Shut"].exclude = True
    made.arcstride_throw.target.hide_viewport = made.arcstride_throw.projectile.hide_viewport = True
    checkout.module("addon.scene").window_of(bpy.context).scene = bpy.data.scenes.new("Empty")

    assert command("--aim")[0] == 0
    assert bpy.context.scene.name == "Empty"
    checkout.module("addon.scene").window_of(bpy.context).scene = bpy.data.scenes["Scene"]
    bpy.context.view_layer.update()
    assert not any(bpy.data.objects[name].visible_get() for name in ("Throw", "Path", "Target", "Ball"))
    assert joints(bpy.data.objects["Mannequin"], ["hips"])[-1, 0, :2] == pytest.approx([13, 5], abs=0.02)
    bpy.data.objects["Ball"].hide_viewport = False
    flown = places(bpy.data.objects["Ball"], np.arange(1, 30, 0.25))
    assert flown[0] == pytest.approx([3, 0, 1], abs=1e-4)
    assert distance_to_line(np.array([9, 2, 1]), flown)[0] < 0.01


def test_one_run_settles_those_who_watch_and_catch(command):
    plane()
    watcher, catcher = mannequin(), mannequin()
    watcher.name, catcher.name = "A", "B"
    match(catcher, straight(3) + np.array([6, 0, 0]))
    made = launcher(target=catcher, target_bone="hand.L", aim_mode="FRAME", arrival_frame=50, duration=3)
    match(catcher, facing="OBJECT", facing_object=made.arcstride_throw.projectile)
    match(watcher, straight(2) + np.array([0, 4, 0]), facing="OBJECT", facing_object=link("Hat", parent=catcher))
    catcher.arcstride_character.path.location.y, catcher.arcstride_character.travel = 4.5, "OBJECT"
    select(catcher)
    bpy.ops.object.mode_set(mode="EDIT")

    assert command("--aim")[0] == 0
    assert bpy.context.mode == "EDIT_ARMATURE"
    bpy.ops.object.mode_set(mode="OBJECT")
    watcher, catcher, ball = (bpy.data.objects[name] for name in ("A", "B", "Ball"))
    assert np.linalg.norm(places(ball, [70])[0] - joints(catcher, ["hand.L"], [70])[0, 0]) < 0.2
    assert facing(joints(watcher, frames=range(30, 70))).mean() == pytest.approx(0.07, abs=0.1)
    assert watcher.animation_data.action.name == "A Walk"


def test_a_missing_library_is_not_baked_around(command, tmp_path):
    bpy.data.libraries.write(str(tmp_path / "set.blend"), {plane()})
    checkout.empty_file()
    with bpy.data.libraries.load(str(tmp_path / "set.blend"), link=True) as (_, wanted):
        wanted.objects = ["Floor"]
    bpy.context.scene.collection.objects.link(wanted.objects[0])
    launcher(duration=1)
    (tmp_path / "set.blend").unlink()
    status, printed = command()
    assert (status, "'Floor' is missing" in printed, len(bpy.data.actions)) == (1, True, 0)


def test_the_eye_icon_changes_nothing_and_is_left_as_it_was(command):
    plane().hide_set(True)
    launcher(duration=3)
    assert command()[0] == 0
    assert places(bpy.data.objects["Ball"], range(1, 73))[:, 2].min() == pytest.approx(0.1, abs=0.01)
    assert bpy.data.objects["Floor"].hide_get()


def test_a_cleared_throw_is_left_alone_unless_it_is_named(command):
    ball = launcher(duration=1).arcstride_throw.projectile
    bpy.ops.arcstride.bake_throw()
    bpy.ops.arcstride.clear_bake()
    animate(ball, "location", {1: (0, 0, 0), 21: (0, 2, 0)})
    status, printed = command()
    assert (status, report_in(printed)["results"][0]["skipped"]) == (0, True)
    assert places(bpy.data.objects["Ball"], [11])[0] == pytest.approx([0, 1, 0])
    assert command("Throw")[0] == 0
    assert places(bpy.data.objects["Ball"], [11])[0, 0] > 1


def test_the_report_says_how_far_each_result_has_moved(command):
    def moved():
        return {each["name"]: each["moved"] for each in report_in(command()[1])["results"]}

    mannequin().arcstride_character.path = curve(straight(3))
    launcher((0, 5, 1), duration=1)
    assert moved() == {"Mannequin": None, "Throw": None}
    assert moved() == {"Mannequin": 0, "Throw": 0}
    bpy.data.objects["Path"].location.y, bpy.data.objects["Throw"].location.z = 2, 1.5
    assert moved() == pytest.approx({"Mannequin": 2, "Throw": 0.5}, abs=0.01)
    bpy.data.objects["Throw"].arcstride_throw.duration = 3
    assert moved()["Throw"] > 20


def test_many_throws_of_one_prop_bake_together_as_they_do_one_by_one(command):
    plane()
    crate = box("Crate", (0.1, 0.2, 0.3))
    for index in range(4):
        launcher((index, 0, 2), of=crate, start_frame=1 + 20 * index, duration=1, spin=(3, 1, index))
        bpy.ops.arcstride.bake_throw()
    before = matrices(crate, range(1, 90))
    assert command()[0] == 0
    assert matrices(bpy.data.objects["Crate"], range(1, 90)) == pytest.approx(before, abs=1e-3)
