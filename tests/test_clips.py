"""Importing clips: the right motion, at the right speed, or one sentence and no change."""

import re

import bpy
import checkout
import numpy as np
import pytest
from stage import animate, contents, link, refused, select
from walking import MANNEQUIN, bvh_text, captured, joints, mannequin


def play(rig, name):
    checkout.module("addon.versions").assign_action(rig, bpy.data.actions[name])


@pytest.fixture
def walk_file(tmp_path):
    """A BVH file of a known motion: its text, and the joints that it should give."""
    rig = mannequin()
    play(rig, "Walk Arc (procedural)")
    text, truth = bvh_text(rig, range(1, 41)), joints(rig, frames=range(1, 41))
    checkout.empty_file()
    (tmp_path / "stroll.bvh").write_text(text)
    return text, truth


@pytest.mark.parametrize("fps", [24, 30, 60])
def test_a_bvh_clip_becomes_an_action_at_its_real_speed_and_size(walk_file, tmp_path, fps):
    scene = bpy.context.scene
    scene.frame_start, scene.frame_end = 7, 77
    rig = captured(tmp_path, "stroll.bvh", fps=fps)
    assert [clip.action.name for clip in rig.arcstride_character.clips] == ["stroll"]
    assert (scene.render.fps, scene.frame_start, scene.frame_end, len(bpy.data.objects)) == (fps, 7, 77, 1)
    play(rig, "stroll")
    assert joints(rig, frames=1 + np.arange(40) * fps / 30) == pytest.approx(walk_file[1], abs=1e-3)


SAVED_AS = {
    "byte-order mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old Mac line ends": lambda text: text.replace("\n", "\r"),
    "blank lines and tabs": lambda text: "\n" + text.replace("\n", " \n\n\t"),
    "braces on the joints' lines": lambda text: text.replace("\n{", " {"),
    "a wrong frame count": lambda text: text.replace("Frames: 40", "Frames: 99"),
    "a cut-off last row": lambda text: text + "1.0 2.0 3.",
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_a_bvh_as_people_save_it_gives_the_same_clip(walk_file, tmp_path, how):
    (tmp_path / "걷기 1.BVH").write_bytes(SAVED_AS[how](walk_file[0]).encode())
    rig = captured(tmp_path, "걷기 1.BVH")
    play(rig, "걷기 1")
    assert joints(rig) == pytest.approx(walk_file[1], abs=1e-3)


def test_names_with_spaces_quotes_and_any_script_are_kept_and_animate(walk_file, tmp_path):
    names = {"thigh.L": '왼쪽 "허벅지"', "shin.R": "shin [R]\\"}
    text = walk_file[0]
    for old, new in names.items():
        text = text.replace(old, new)
    (tmp_path / "odd.bvh").write_text(text, encoding="utf-8", newline="")
    rig = captured(tmp_path, "odd.bvh")
    play(rig, "odd")
    assert joints(rig, [names.get(name, name) for name in MANNEQUIN]) == pytest.approx(walk_file[1], abs=1e-3)


BROKEN = {
    "it is empty": lambda text: "",
    "not a BVH file": lambda text: "Dear diary",
    r"line \d+ has a decimal comma": lambda text: re.sub(r"(\d)\.(\d)", r"\1,\2", text),
    r"line \d+ has 'nan'": lambda text: text[: text.rindex(" ")] + " nan\n",
    "frame time on line": lambda text: text.replace("0.0333333", "0"),
    "does not give Frames and Frame Time": lambda text: text.replace("Frame Time: 0.0333333\n", ""),
    "a single pose": lambda text: "\n".join(text.splitlines()[:-39]),
    "more than 2000 joints": lambda text: "HIERARCHY\n" + "JOINT a {\n" * 3000 + "MOTION\n",
}


@pytest.mark.parametrize("cause", BROKEN)
def test_an_unusable_file_gets_one_sentence_and_changes_nothing(walk_file, tmp_path, cause):
    (tmp_path / "bad.bvh").write_text(BROKEN[cause](walk_file[0]))
    refused(bpy.ops.arcstride.import_clips, f"'bad.bvh'.*{cause}", directory=str(tmp_path), files=[{"name": "bad.bvh"}])


def test_unreadable_files_are_refused_and_the_others_still_import(walk_file, tmp_path):
    (tmp_path / "junk.fbx").write_bytes(b"Kaydara FBX Binary  \x00\x1a\x00" + bytes(range(200)))
    (tmp_path / "notes.txt").write_text("notes")
    for name, cause in (("junk.fbx", "FBX"), ("gone.bvh", "cannot be opened"), ("notes.txt", "not a BVH, FBX or glTF")):
        refused(
            bpy.ops.arcstride.import_clips,
            f"'{name}'.*(?:{cause}|no skeleton)",
            directory=str(tmp_path),
            files=[{"name": name}],
        )
    assert [clip.action.name for clip in captured(tmp_path).arcstride_character.clips] == ["stroll"]


def test_an_fbx_clip_leaves_the_scene_as_it_was(tmp_path):
    rig = mannequin()
    play(rig, "Run Arc (procedural)")
    bpy.context.scene.frame_end = 40
    truth = joints(rig, frames=range(1, 41))
    bpy.ops.export_scene.fbx(
        filepath=str(tmp_path / "Dash.fbx"),
        bake_anim_use_all_actions=False,
        bake_anim_use_nla_strips=False,
        bake_anim_simplify_factor=0,
        add_leaf_bones=False,
    )
    checkout.empty_file()
    bpy.context.scene.render.fps = 25
    animate(moved := link("Moved"), "location", {1: (0, 0, 0)})
    bpy.context.view_layer.update()
    moved.location.x = 5
    before = contents()
    rig = captured(tmp_path, "Dash.fbx", fps=25)
    assert moved.matrix_world.translation.x == 5, "an unkeyed move survives"
    assert contents() == (
        before[0] | {"objects": ["Character", "Moved"], "armatures": ["Character"], "actions": ["Dash", "MovedAction"]},
        *before[1:],
    )
    play(rig, "Dash")
    assert joints(rig, frames=1 + np.arange(40) * 25 / 30) == pytest.approx(truth, abs=1e-3)


def test_our_bvh_reader_agrees_with_blenders_importer(shared):
    path = shared / "mocap/accad/Male1_B12_WalkTurnRight90.bvh"
    bpy.context.scene.render.fps = 30
    bpy.ops.import_anim.bvh(filepath=str(path), global_scale=0.01)
    theirs, names = bpy.context.object, bpy.context.object.pose.bones.keys()
    truth = joints(theirs, names, range(1, 100, 7))
    select()
    rig = captured(path.parent, path.name)
    assert rig.data.bones["Head"].head_local.z > rig.data.bones["Hips"].head_local.z + 0.5 > 1.4
    play(rig, rig.arcstride_character.clips[0].action.name)
    assert joints(rig, names, range(1, 100, 7)) == pytest.approx(truth, abs=1e-3)

    # Each also plays on the other, though their bones' axes and rest poses differ.
    bpy.ops.arcstride.add_clip(action=theirs.animation_data.action.name)
    select(theirs)
    captured(path.parent, path.name)
    for character in (rig, theirs):
        play(character, character.arcstride_character.clips[-1].action.name)
        assert joints(character, names, range(1, 100, 7)) == pytest.approx(truth, abs=2e-3)


def test_an_action_in_the_file_is_listed_and_taken_off_again():
    rig = mannequin()
    clips = rig.arcstride_character.clips
    count, name = len(clips), clips[-1].action.name
    bpy.ops.arcstride.remove_row(of="clips")
    assert len(clips) == count - 1
    bpy.ops.arcstride.add_clip(action=name)
    assert clips[-1].action.name == name
    refused(bpy.ops.arcstride.add_clip, "already a clip", action=name)
    refused(bpy.ops.arcstride.add_clip, "animates no bone", action=bpy.data.actions.new("Blank").name)
