"""Finding the body in other people's rigs and in mutants of them, judged on what Blender evaluates."""

import importlib

import bpy
import checkout
import numpy as np
import pytest
from mathutils import Matrix
from stage import curve, refused, select
from walking import BEND, MANNEQUIN, captured, clips_played, joints, mannequin, match, straight

PEOPLE = "mixamo knight biped manny mannequiny casual sophia voxel robot platformer mmd_short_hair mmd_ponytail library"


@pytest.fixture
def mutants(shared):
    return importlib.import_module("mutants")


@pytest.mark.numerics
@pytest.mark.parametrize("person", PEOPLE.split())
def test_each_person_s_bones_are_found(mutants, person):
    assert not mutants.unchanged(person).misread_roles()


@pytest.mark.numerics
def test_a_loose_hand_whose_joint_is_outside_the_mesh_is_found_by_its_blended_skin(mutants):
    mutant = mutants.mutant(9016)
    assert mutant.person == "voxel"
    assert "foot and hand from the root" in mutant.changes
    assert not mutant.misread_roles()


@pytest.mark.numerics
@pytest.mark.parametrize("seed", [0, 2, 7, 9])
def test_mutants_are_understood_and_walk_within_the_limits(mutants, seed):
    mutant = mutants.mutant(seed)
    assert len(mutant.changes) > 2
    assert not mutant.misread_roles(), mutant
    mutants.zoo.give_clips(mutant.rig, mutants.zoo.LIBRARIES["walk_and_idle"])
    figures = mutants.zoo.walk(mutant.rig, mutant.limbs, mutants.zoo.wander(seed, 4))
    assert not mutants.skin.shortfalls(figures), mutant


@pytest.mark.numerics
@pytest.mark.parametrize("person", ["library", "robot"], ids=["skin on its root", "hips ahead of its legs"])
def test_the_whole_mesh_arrives_at_the_end_of_the_path(mutants, person):
    who = mutants.zoo.PEOPLE[person]
    figures = mutants.zoo.trial(who, mutants.zoo.LIBRARIES["walk_only"], straight(3))
    assert figures["tear_cm"] < 5
    assert figures["end_cm"] < 2


@pytest.mark.parametrize("animal", ["fox", "spider", "kaiju", "wolf"])
def test_an_animal_is_refused(mutants, animal):
    if animal == "wolf":
        bpy.ops.preferences.addon_enable(module="rigify")
        bpy.ops.object.armature_wolf_metarig_add()
    rig = bpy.context.object if animal == "wolf" else mutants.zoo.load(mutants.zoo.ANIMALS[animal])
    rig.arcstride_character.path = curve(BEND)
    select(rig)
    refused(bpy.ops.arcstride.match_path, "never upright on two legs")


@pytest.mark.numerics
@pytest.mark.parametrize(
    ("file", "hips", "limbs", "library"),
    [
        ("character_creator", "CC_Base_Hip", "Thigh Calf Foot ToeBase Hand", "no_clips"),
        ("rigify_deform_only", "DEF-spine", "thigh shin foot toe hand", "walk_and_idle"),
    ],
)
def test_rigs_without_a_mesh_walk_within_the_limits(shared, file, hips, limbs, library):
    gait, paths, score, zoo = map(importlib.import_module, ("gait", "paths", "score", "zoo"))
    bpy.context.scene.render.fps = 30
    bpy.ops.import_scene.gltf(filepath=str(shared / f"mocap/characters/{file}.glb"), loglevel=50)
    rig = next(item for item in bpy.data.objects if item.type == "ARMATURE")
    pattern = "CC_Base_{{}}_{}" if file == "character_creator" else "DEF-{}.{{}}"
    names = score.bones(hips, " ".join(map(pattern.format, limbs.split())), "L R")
    zoo.give_clips(rig, zoo.LIBRARIES[library])
    points, speed = paths.SMOOTH["slalom"]
    match(rig, points, speed=speed)
    assert not gait.shortfalls(score.measure(rig, names, points, speed))
    ends = joints(rig, rig.pose.bones.keys(), rig.animation_data.action.frame_range[1:])[0]
    assert (np.linalg.norm(ends[:, :2] - points[-1, :2], axis=1) > 1).sum() <= 1, "only a root stays behind"


@pytest.mark.numerics
@pytest.mark.parametrize(("file", "speed"), [("makehuman_walk", 1.0), ("soma", 1.0), ("run_rests_lying", 3.0)])
def test_a_character_that_is_made_from_an_odd_clip_walks_in_one_piece(shared, file, speed):
    rig = captured(shared / "mocap/exports", f"{file}.bvh")
    match(rig, straight(6), speed=speed)
    bpy.ops.arcstride.find_bones()
    bones = rig.arcstride_character.bones
    head, hand, foot = joints(rig, [bones.head, bones.hand_left, bones.foot_right])[-1]
    assert np.array([head, hand, foot])[:, :2] == pytest.approx(np.tile([6, 0], (3, 1)), abs=0.5)
    assert head[2] > 1.3 > hand[2] > 0.2 > foot[2]


@pytest.mark.sweep
@pytest.mark.parametrize("turned", ["the object", "the bones"])
def test_a_character_that_rests_lying_down_walks_as_it_does_when_it_rests_standing(turned):
    source, standing, lying = mannequin(), mannequin(), mannequin()
    for clip in source.arcstride_character.clips:
        clip.enabled = clip.action.name in ("Walk (procedural)", "Idle (procedural)")
    for rig in (standing, lying):
        rig.arcstride_character.clips.clear()
        rig.animation_data_clear()
        rig.data.bones["head"].name = "skull"  # so that neither takes the clips as they are
    on_its_back = Matrix.Rotation(-np.pi / 2, 4, "X")
    if turned == "the object":
        lying.matrix_world = on_its_back
    else:
        for data in (lying.data, lying.children[0].data):
            data.transform(on_its_back)
    bpy.context.view_layer.update()
    for rig in (standing, lying):
        match(rig, BEND, library=source)
    assert joints(lying, MANNEQUIN) == pytest.approx(joints(standing, MANNEQUIN), abs=0.01)


@pytest.mark.parametrize("holder", ["root", "Helper"])
def test_one_stray_weight_that_is_painted_later_does_not_tear_the_mesh(holder):
    rig = mannequin()
    mesh = rig.children[0]
    select(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.new("Helper").tail = 0, 0, 0.1
    bpy.ops.object.mode_set(mode="OBJECT")
    group = mesh.vertex_groups.get(holder) or mesh.vertex_groups.new(name=holder)
    bpy.ops.arcstride.build_database()
    group.add([len(mesh.data.vertices) // 2], 0.1, "REPLACE")
    mesh.data.update()
    bpy.context.view_layer.update()
    match(rig, straight(10))
    bpy.context.scene.frame_set(round(rig.animation_data.action.frame_range[1]))
    posed = mesh.evaluated_get(bpy.context.evaluated_depsgraph_get())
    assert min((posed.matrix_world @ vertex.co).x for vertex in posed.data.vertices) > 9.6


@pytest.mark.parametrize(("value", "cause"), [(np.nan, "not a finite number"), (1e30, "impossibly far")])
def test_an_unusable_clip_is_left_out_and_named(capfd, value, cause):
    rig = mannequin()
    clip = next(clip for clip in rig.arcstride_character.clips if clip.action.name == "Walk (procedural)")
    curves = checkout.module("addon.versions").action_curves(clip.action)
    next(each for each in curves if each.data_path.endswith("location")).keyframe_points[0].co.y = value
    match(rig, straight(4))
    assert joints(rig)[-1, 0, 0] == pytest.approx(4, abs=0.01)
    assert "Walk" not in clips_played(rig)
    (warning,) = [line for line in "".join(capfd.readouterr()).splitlines() if "left out" in line]
    assert "'Walk (procedural)'" in warning
    assert cause in warning


def test_clips_whose_skeleton_has_no_body_are_left_out(shared, capfd):
    rig = mannequin()
    captured(shared / "mocap/accad", "Male1_B3_Walk.bvh", "Male1_A1_Stand.bvh")
    rig.arcstride_character.clips[-1].source.arcstride_character.bones.head = "Hat"
    match(rig, straight(4))
    assert not any(name.startswith("Male1") for name in clips_played(rig))
    assert "is left out with 1 more, because" in "".join(capfd.readouterr())
