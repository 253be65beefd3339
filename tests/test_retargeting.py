"""Any clips on any character, and crowds."""

from itertools import islice, pairwise
from pathlib import Path

import bpy
import checkout
import numpy as np
import pytest
from stage import contents, curve, link, refused, select
from walking import (
    BEND,
    MANNEQUIN,
    TOES,
    bvh_text,
    captured,
    joints,
    mannequin,
    match,
    plan_of,
    remarks,
    review,
    slide,
    speeds,
    straight,
    waypoint,
)

RIGIFY = ["DEF-spine", *(f"DEF-{part}.{side}" for part in ("thigh", "shin", "foot", "toe", "hand") for side in "LR")]


def rigify():
    bpy.ops.preferences.addon_enable(module="rigify")
    bpy.ops.object.armature_basic_human_metarig_add()
    bpy.ops.pose.rigify_generate()
    return bpy.context.object


def character(name, shared):
    bpy.context.scene.render.fps = 30
    if name == "rigify":
        return rigify()
    if name == "knight":
        bpy.ops.import_scene.gltf(filepath=str(shared / "mocap/characters/Knight.glb"))
    else:
        bpy.ops.import_scene.fbx(filepath=str(shared / "mocap/characters/mixamo_t_pose.fbx"))
    select(rig := next(item for item in bpy.data.objects if item.type == "ARMATURE"))
    return rig


def within_limits(rig, bones, names, size=1.0):
    import gait
    import paths
    import score

    for name in names:
        points, speed = (value * size for value in paths.SMOOTH[name])
        match(rig, points, speed=speed)
        assert not gait.shortfalls(
            score.measure(rig, score.BONES[bones], points, speed), running=name == "run_bends"
        ), name


@pytest.mark.numerics
@pytest.mark.parametrize("clips", ["cmu", "mixamo"])
def test_other_capture_sets_walk_within_the_limits(shared, clips):
    within_limits(captured(shared / "mocap" / clips), clips, ["straight", "circle", "run_bends"])


def test_in_place_cycles_get_their_travel_from_their_feet(shared):
    import paths
    import score

    rig = captured(shared / "mocap/unreal")
    for name in ("straight", "circle"):
        match(rig, paths.SMOOTH[name][0])
        figures = score.measure(rig, score.BONES["unreal"], paths.SMOOTH[name][0], 1.2)
        assert (figures["slide_cm_s"] < 0.5, figures["path_mean_cm"] < 3, figures["pace_error"] < 0.05) == (True,) * 3


@pytest.mark.sweep
@pytest.mark.parametrize("name", ["mixamo", "knight", "rigify"])
def test_captured_clips_drive_other_characters(shared, name):
    rig = character(name, shared)
    before = set(bpy.context.scene.objects)
    assert captured(shared / "mocap/accad") == rig
    assert set(bpy.context.scene.objects) == before
    within_limits(rig, name, ["slalom", "run_bends"], checkout.module("addon.walk.databases").current(rig).scale)
    keyed = {
        channel.data_path.split('"')[1]
        for channel in checkout.module("addon.versions").action_curves(rig.animation_data.action)
        if '"' in channel.data_path
    }
    assert not [bone for bone in keyed if any(word in bone for word in ("ORG", "DEF", "MCH", "tweak"))]
    if name == "knight":
        markers, marked = (joints(rig, names, [40, 90]) for names in (["IK-foot.l", "heelIK.r"], ["foot.l", "foot.r"]))
        assert markers == pytest.approx(marked, abs=1e-3)


@pytest.mark.numerics
def test_two_sets_work_together_in_one_database(shared):
    rig = captured(shared / "mocap/accad")
    captured(shared / "mocap/mixamo")
    for clip in rig.arcstride_character.clips:
        clip.tags = "theirs" if clip.source else ""
    waypoint(rig, place=0.5, use_tag=True, tag="theirs")
    within_limits(rig, "accad", ["straight"])
    assert {review(rig).choice(row).clip.startswith("Male1") for row in plan_of(rig).rows} == {True, False}


ODD = {
    "D1_009_KAN01_001.bvh": "never upright on two legs",
    "Take 001.bvh": "single pose",
    "standard_skeleton.bvh": "single pose",
    "rotation_first_root.bvh": "no pair of legs",
}


def test_odd_files_import_upright_at_real_size_or_are_refused_for_a_true_reason(shared):
    for path in sorted((shared / "mocap/odd").iterdir()):
        checkout.empty_file()
        if path.name in ODD:
            refused(
                bpy.ops.arcstride.import_clips, ODD[path.name], directory=str(path.parent), files=[{"name": path.name}]
            )
            continue
        rig = captured(path.parent, path.name)
        checkout.module("addon.versions").assign_action(rig, rig.arcstride_character.clips[0].action)
        head, hips = joints(rig, ["Head", "Hips"], [5])[0]
        assert 0.4 < head[2] - hips[2] < 0.8, path.name
        assert 1.2 < rig.data.bones["Head"].head_local.z < 1.8, path.name


def stranger():
    """Other names, rolls and proportions, in a T pose, with twist bones and a longer spine."""
    rig = link("Stranger", bpy.data.armatures.new("Stranger"), rotation_euler=(0, 0, 2), scale=(3, 3, 3))
    select(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    chance = np.random.default_rng(1)

    def chain(prefix, points, parent=None):
        for index, (head, tail) in enumerate(pairwise(points)):
            bone = rig.data.edit_bones.new(f"{prefix}{index}")
            bone.head, bone.tail, bone.roll, bone.parent = head, tail, chance.uniform(-3, 3), parent
            parent = bone

    bones = rig.data.edit_bones
    chain("a", [(0, 0, z) for z in (0.7, 0.8, 0.9, 1.0, 1.1, 1.25, 1.32, 1.5)])
    for name, x in (("b", 1), ("c", -1)):
        chain(
            name,
            [
                (0.1 * x, 0, 0.68),
                (0.1 * x, -0.01, 0.38),
                (0.1 * x, 0, 0.07),
                (0.1 * x, -0.12, 0.02),
                (0.1 * x, -0.18, 0.02),
            ],
            bones["a0"],
        )
        chain(name * 2, [(reach * x, 0, 1.2) for reach in (0.04, 0.17, 0.42, 0.65, 0.75)], bones["a4"])
        chain(f"twist {name}", [(0.5 * x, 0, 1.2), (0.6 * x, 0, 1.2)], bones[f"{name * 2}2"])
    bpy.ops.object.mode_set(mode="OBJECT")
    for bone in rig.pose.bones:
        bone.rotation_mode = "ZXY"
    return rig, ["a0", "b0", "c0", "b1", "c1", "b2", "c2", "b3", "c3", "bb3", "cc3"]


def test_a_nameless_stranger_walks_a_library_and_its_limbs_point_as_the_source_s_do():
    source = mannequin()
    rig, names = stranger()
    match(rig, BEND * 2.1, library=source, speed=2.5, lean=0)  # a bank raises the outer hand
    poses = joints(rig, names)
    assert slide(poses[:, TOES]) < 0.01
    assert poses[:, TOES, 2].min() == pytest.approx(0.06, abs=0.005)
    assert (poses[:, 0, 2] - poses[:, 9:, 2].T).min() > -0.3, "the arms have come down"
    way = np.gradient(poses[:, 0], axis=0)[60:-60, None]
    bulge = (poses[:, 3:5] - (poses[:, 1:3] + poses[:, 5:7]) / 2)[60:-60]
    assert (bulge * way).sum(axis=2).min() > 0, "the knees bend forward"
    paths = {each.data_path for each in checkout.module("addon.versions").action_curves(rig.animation_data.action)}
    assert {path for path in paths if "twist" in path} == {f'pose.bones["twist {s}0"].rotation_euler' for s in "bc"}

    bpy.ops.arcstride.find_bones()
    bones = rig.arcstride_character.bones
    assert (bones.hips, bones.chest, bones.forearm_left, bones.toe_right) == ("a0", "a4", "bb2", "c3")
    bones.shin_left = "c1"
    refused(bpy.ops.arcstride.match_path, "'c1' does not hang from 'b0'")


def test_rigify_is_keyed_on_its_controls_and_joins_hand_animation():
    source, rig = mannequin(), rigify()
    rig.pose.bones["torso"].location.z = -0.1
    bpy.context.view_layer.update()
    crouched = np.array([rig.pose.bones[name].head for name in RIGIFY])
    bpy.ops.arcstride.enter_from_pose()
    match(rig, BEND, library=source)
    keyed = {
        channel.data_path.split('"')[1]
        for channel in checkout.module("addon.versions").action_curves(rig.animation_data.action)
    }
    assert keyed > {"torso", "foot_ik.L", "foot_ik.R", "upper_arm_fk.L", "forearm_fk.R", "head"}
    poses, planned = joints(rig, RIGIFY), review(rig)
    assert poses[0] == pytest.approx(crouched, abs=0.01)
    skeleton = planned.walk.motion.skeleton
    meant = planned.walk.motion.positions([skeleton.names.index(name.replace("DEF", "ORG")) for name in RIGIFY])
    assert poses[30:] == pytest.approx(meant[30:] * planned.walk.plan.database.scale, abs=0.03)


def test_a_library_is_appended_from_another_file(tmp_path):
    mannequin()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"))
    checkout.empty_file()
    bpy.context.scene.render.fps = 24
    bpy.ops.wm.append(directory=str(tmp_path / "library.blend/Object"), filename="Mannequin")
    rig, names = stranger()
    match(rig, straight(16), library=bpy.data.objects["Mannequin"], speed=2.5)
    assert speeds(joints(rig, names), 24)[60:-60].mean() == pytest.approx(2.5, rel=0.03)
    assert not remarks(rig)


def test_gltf_takes_and_overrides(tmp_path):
    rig = mannequin()
    checkout.module("addon.versions").assign_action(rig, bpy.data.actions["Walk (procedural)"])
    truth, text = joints(rig, frames=range(1, 60)), bvh_text(rig, range(1, 60))
    for action in list(bpy.data.actions):
        if not action.name.startswith(("Walk (", "Idle")):
            bpy.data.actions.remove(action)
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "set.glb"), export_anim_slide_to_zero=True)
    checkout.empty_file()
    rig = captured(tmp_path)
    assert sorted(bpy.data.actions.keys()) == ["set Idle (procedural)", "set Walk (procedural)"]
    assert (len(bpy.data.objects), len(bpy.data.meshes), len(bpy.data.scenes)) == (1, 0, 1)
    checkout.module("addon.versions").assign_action(rig, bpy.data.actions["set Walk (procedural)"])
    assert joints(rig, frames=range(1, 60)) == pytest.approx(truth, abs=5e-3)

    checkout.empty_file()
    (tmp_path / "giant.bvh").write_text(text)
    bpy.ops.arcstride.import_clips(
        directory=str(tmp_path), files=[{"name": "giant.bvh"}], units="0.0254", frame_rate=60
    )
    (clip,) = bpy.context.object.arcstride_character.clips
    assert clip.found == "inches, Y up, 60 fps"
    assert bpy.context.object.data.bones["head"].head_local.z == pytest.approx(1.57 * 2.54, abs=0.01)
    assert np.ptp(clip.action.frame_range[:]) == pytest.approx(58 / 60 * 24, abs=1e-3)


def test_a_stopped_import_leaves_nothing(tmp_path):
    rig = mannequin()
    checkout.module("addon.versions").assign_action(rig, bpy.data.actions["Walk (procedural)"])
    for name in "abc":
        (tmp_path / f"{name}.bvh").write_text(bvh_text(rig, range(1, 20)))
    clips, before = checkout.module("addon.walk.clips"), contents()
    for steps in (1, 5):
        job = clips.import_files(bpy.context, None, sorted(tmp_path.iterdir()), clips.Overrides())
        with pytest.raises(GeneratorExit), checkout.module("addon.rollback").guarded(bpy.context):
            list(islice(job, steps))
            job.throw(GeneratorExit)
        assert contents() == before


def test_a_crowd_walks_the_splines_of_one_curve_with_one_database():
    rig, path = mannequin(), curve(straight(6))
    for lane in range(1, 4):
        spline = path.data.splines.new("POLY")
        spline.points.add(1)
        spline.points.foreach_set("co", [0, 2 * lane, 0, 1, 6, 2 * lane, 0, 1])
    rig.arcstride_character.path = path
    results = []
    for _ in range(2):
        select(rig)
        bpy.ops.arcstride.match_crowd()
        crowd = sorted(
            (item for item in bpy.data.objects if item.type == "ARMATURE"),
            key=lambda item: item.arcstride_character.spline,
        )
        results.append([member.animation_data.action.frame_range[:] for member in crowd])
    assert results[0] == results[1]
    assert len(set(results[0])) == len(crowd) == 4
    assert len({id(plan_of(member).database) for member in crowd}) == 1
    for lane, member in enumerate(crowd):
        poses = joints(member, MANNEQUIN)
        assert poses[-1, 0, :2] == pytest.approx((6, 2 * lane), abs=0.01)
        assert slide(poses[:, TOES]) < 0.005
        assert member.children[0].find_armature() == member


def test_a_crowd_that_cannot_be_matched_changes_nothing():
    first, second = mannequin(), mannequin()
    first.arcstride_character.path = curve(BEND)
    select(first, second)
    refused(bpy.ops.arcstride.match_crowd, "'Mannequin.001' has no path")
    assert first.arcstride_character.pace_factor == 1
    second.arcstride_character.path = curve(straight(4))
    bpy.ops.arcstride.match_crowd()
    assert joints(second)[-1, 0, 0] == pytest.approx(4, abs=0.01)


def test_a_mapping_is_saved_as_a_preset_with_its_names_kept_as_text():
    rig, name = mannequin(), "허리 'x\" \\ ]"
    rig.data.bones["hips"].name = name
    bones = rig.arcstride_character.bones
    bones.hips, bones.head = name, "head"
    bpy.ops.arcstride.add_mapping_preset(name="arcstride_test")
    bones.hips = bones.head = ""
    path = bpy.utils.preset_find("arcstride_test", "arcstride/mapping")
    bpy.ops.script.execute_preset(filepath=path, menu_idname="ARCSTRIDE_MT_mapping_presets")
    assert (bones.hips, bones.head) == (name, "head")
    Path(path).unlink()
