"""The command line: in a second Blender where there is an executable, and else in this one."""

import json
import os
import subprocess

import bpy
import checkout
import numpy as np
import pytest
from stage import box, curve, distance_to_line, launcher, line, link, places, plane
from walking import BEND, joints, mannequin, match, straight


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
    launcher(of=box("Crate", 0.2)).arcstride_throw.projectile.constraints.new("LIMIT_LOCATION")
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
    ],
)
def test_these_leave_the_file_alone(command, arguments, status, says):
    launcher(duration=0.5)
    got, printed = command(*arguments)
    assert (got, says in printed, "Traceback" in printed) == (status, True, False)
    assert not bpy.data.actions
