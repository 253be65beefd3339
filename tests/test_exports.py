"""Blender's own exporters, with their default options, write the walk and not the clips that it was made from."""

import bpy
import checkout
import numpy as np
import pytest
from stored_shot import FILES
from walking import bvh_text, captured, clip, joints, mannequin, match, straight

versions = checkout.module("addon.versions")


def reimported(path):
    """Export the scene, import it into an empty file, and return the names of the actions on its armature."""
    kind, fps = "gltf" if path.suffix == ".glb" else "fbx", bpy.context.scene.render.fps
    getattr(bpy.ops.export_scene, kind)(filepath=str(path))
    checkout.empty_file()
    bpy.context.scene.render.fps = fps
    getattr(bpy.ops.import_scene, kind)(filepath=str(path))
    on_bones = (each for each in bpy.data.actions if any("pose" in c.data_path for c in versions.action_curves(each)))
    return [action.name for action in on_bones]


@pytest.mark.parametrize("suffix", [".glb", ".fbx"])
def test_an_export_holds_the_walk_and_the_artist_s_own_clip_alone(tmp_path, suffix):
    rig = mannequin()
    own = clip(rig, "Walk").action.copy()
    own.name = "Strut"
    checkout.module("addon.walk.clips").add_action(bpy.context, rig, own)
    match(rig, straight(2))
    database, end = checkout.module("addon.caches").store.databases[rig.session_uid].database, joints(rig)[-1]
    assert checkout.module("addon.walk.databases").current(rig) is database, "marking the clips edits none"
    names = reimported(tmp_path / f"shot{suffix}")
    assert sorted("Strut" in name for name in names) == [False, True]
    rig = next(item for item in bpy.data.objects if item.type == "ARMATURE")
    versions.assign_action(rig, bpy.data.actions[next(name for name in names if "Mannequin Walk" in name)])
    assert joints(rig, frames=[200])[0] == pytest.approx(end, abs=2e-3)


@pytest.mark.parametrize("suffix", [".glb", ".fbx"])
def test_a_clip_still_plays_is_saved_and_is_exported_from_a_strip(tmp_path, suffix):
    rig = mannequin()
    versions.assign_action(rig, clip(rig, "Run").action)
    running, count = joints(rig), len(rig.arcstride_character.clips)
    match(rig, straight(2))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    rig = bpy.data.objects["Mannequin"]
    assert sum(bool(each.action) for each in rig.arcstride_character.clips) == count
    walk, run = rig.animation_data.action, clip(rig, "Run").action
    versions.assign_action(rig, run)
    assert np.array_equal(joints(rig), running)
    checkout.module("addon.stack").push_down(rig, "Run")
    versions.assign_action(rig, walk)
    assert sorted("Run" in name for name in reimported(tmp_path / f"shot{suffix}")) == [False, True]


@pytest.mark.parametrize(("stored", "suffix"), [("format-1.blend", ".glb"), ("format-2.blend", ".fbx")])
def test_the_clips_in_an_earlier_version_s_file_are_left_out_too(tmp_path, stored, suffix):
    bpy.ops.wm.open_mainfile(filepath=str(FILES / stored))
    names = reimported(tmp_path / f"shot{suffix}")
    assert any("Walk" in name for name in names)
    assert not any("procedural" in name for name in names)


def test_a_clip_that_is_imported_after_the_walk_is_left_out(tmp_path):
    match(rig := mannequin(), straight(2))
    (tmp_path / "late.bvh").write_text(bvh_text(rig, range(20, 50)))
    captured(tmp_path)
    assert "late" in bpy.data.actions
    (name,) = reimported(tmp_path / "shot.glb")
    assert "Mannequin Walk" in name
