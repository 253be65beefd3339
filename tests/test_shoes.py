"""Shoes as artists build them, judged on the meshes that Blender evaluates."""

import importlib
from itertools import pairwise

import bpy
import numpy as np
import pytest
from rigging import add_bone, add_skin
from stage import box, link, plane, select
from walking import joints, mannequin, match, straight


def lowest_points(items, frames):
    """Return the height of each object's lowest vertex on each frame."""
    heights = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        evaluated = [item.evaluated_get(bpy.context.evaluated_depsgraph_get()) for item in items]
        heights.append([min((item.matrix_world @ each.co).z for each in item.data.vertices) for item in evaluated])
    return np.array(heights)


def clog(rig, side, drop):
    """Return a block round a foot, which reaches `drop` below the floor at rest."""
    ankle = rig.data.bones[f"foot.{side}"].head_local
    item = box("Clog", (0.05, 0.15, 0.04 + drop / 2), location=(ankle.x, ankle.y - 0.07, 0.04 - drop / 2))
    bpy.context.view_layer.update()
    item.data.transform(item.matrix_world)
    item.matrix_world.identity()
    return item


def skinned(item, rig, side):
    item.vertex_groups.new(name=f"foot.{side}").add(range(len(item.data.vertices)), 1, "REPLACE")
    item.modifiers.new("Armature", "ARMATURE").object = rig
    return item


def plain(rig):
    return [skinned(clog(rig, side, 0.06), rig, side) for side in "LR"]


def on_bones(rig):
    clogs = [clog(rig, side, 0.06) for side in "LR"]
    for item, side in zip(clogs, "LR", strict=True):
        item.parent, item.parent_type, item.parent_bone = rig, "BONE", f"foot.{side}"
        bpy.context.view_layer.update()
        item.matrix_world = np.eye(4).tolist()
    return clogs


def mirrored_and_subdivided(rig):
    item = clog(rig, "L", 0.16)
    item.modifiers.new("Mirror", "MIRROR")
    item.modifiers.new("Subdivision", "SUBSURF").levels = 2
    item.vertex_groups.new(name="foot.R")
    return [skinned(item, rig, "L")]


def with_a_shape_key(rig):
    clogs = plain(rig)
    for item in clogs:
        item.shape_key_add(name="Basis")
        key = item.shape_key_add(name="Platform")
        key.value = 1
        for point in key.data:
            point.co.z -= 0.05
    return clogs


def bound_to_a_hidden_cage(rig):
    clogs = []
    for cage in plain(rig):
        clogs.append(item := link("Shoe", cage.data.copy()))
        item.vertex_groups.clear()
        item.modifiers.new("Bound", "SURFACE_DEFORM").target = cage
        select(item)
        bpy.ops.object.surfacedeform_bind(modifier="Bound")
        cage.hide_render = True
    return clogs


def beside_spare_outfits(rig):
    for hiding in ("exclude", "hide_render"):
        bpy.context.scene.collection.children.link(outfit := bpy.data.collections.new("Outfit"))
        for side in "LR":
            spare = skinned(clog(rig, side, 0.15), rig, side)
            spare.users_collection[0].objects.unlink(spare)
            outfit.objects.link(spare)
        layer = bpy.context.view_layer.layer_collection.children[outfit.name]
        setattr(layer if hiding == "exclude" else outfit, hiding, True)
    return plain(rig)


@pytest.mark.parametrize(
    "build", [plain, on_bones, mirrored_and_subdivided, with_a_shape_key, bound_to_a_hidden_cage, beside_spare_outfits]
)
def test_thick_soles_stand_on_the_floor(build):
    rig = mannequin()
    clogs, counts = build(rig), [len(each) for each in (bpy.data.scenes, bpy.data.meshes)]
    match(rig, straight(3))
    lowest = lowest_points(clogs, range(1, round(rig.animation_data.action.frame_range[1]), 2)).min(axis=1)
    assert lowest.min() > -0.008
    assert np.percentile(lowest, 95) < 0.008
    assert [len(each) for each in (bpy.data.scenes, bpy.data.meshes)] == counts


def test_a_shoe_that_is_changed_is_measured_again():
    rig = mannequin()
    match(rig, straight(2))
    clogs = plain(rig)
    match(rig)
    assert lowest_points(clogs, [1]) == pytest.approx(0, abs=0.003)


def vertices_over_time(item, rig, step=2):
    tracks = []
    for frame in range(1, round(rig.animation_data.action.frame_range[1]), step):
        bpy.context.scene.frame_set(frame)
        shown = item.evaluated_get(bpy.context.evaluated_depsgraph_get())
        tracks.append([(shown.matrix_world @ each.co)[:] for each in shown.data.vertices])
    return np.array(tracks)


@pytest.mark.numerics
@pytest.mark.parametrize("seed", range(4))
def test_a_plank_floor_is_walked_as_a_solid_one(seed):
    rig, chance = mannequin(), np.random.default_rng(seed)
    plane().location.z = -0.6
    deck = box("Deck", (9, 9, 0.02), location=(0, 0, -0.02))
    match(rig, straight(3))
    solid = joints(rig)
    bpy.data.objects.remove(deck)
    width, gap, angle = *chance.uniform((0.06, 0.003), (0.15, 0.03)), seed * np.pi / 6
    across = np.array([np.cos(angle), np.sin(angle), 0])
    for index in range(-20, 50):  # the path starts over a gap
        place = (index + 0.5) * (width + gap) * across - (0, 0, 0.02)
        box("Plank", (width / 2, 5, 0.02), location=place).rotation_euler.z = angle
    match(rig, plan="")
    assert joints(rig) == pytest.approx(solid, abs=0.003)


@pytest.mark.numerics
@pytest.mark.parametrize("kerb", [-0.08, 0.03, 0.13, 0.16])
def test_shoes_keep_out_of_a_kerb_that_runs_along_the_path(kerb):
    rig = mannequin()
    clogs = plain(rig)
    plane()
    box("Pavement", (9, 2, 0.15), location=(0, kerb + 2, 0))
    match(rig, straight(3))
    points = np.concatenate([vertices_over_time(item, rig) for item in clogs], axis=1)
    depths = np.minimum(points[..., 1] - kerb, 0.15 - points[..., 2]).max(axis=1)
    assert depths.max() < 0.02
    assert np.percentile(depths, 90) < 0.008


def bare(rig):
    """Return the mannequin without its mesh and its clips, to be given another shape."""
    bpy.data.batch_remove(rig.children)
    rig.arcstride_character.clips.clear()
    return rig


def test_a_digitigrade_walks_on_its_paws_with_its_hocks_raised():
    rig = bare(mannequin())
    bpy.ops.object.mode_set(mode="EDIT")
    for side in "LR":
        thigh, shin, foot, toe = (rig.data.edit_bones[f"{part}.{side}"] for part in ("thigh", "shin", "foot", "toe"))
        x = thigh.head.x
        thigh.tail = shin.head = (x, -0.17, 0.62)
        shin.tail = foot.head = (x, 0.13, 0.33)
        foot.tail = toe.head = (x, 0.02, 0.04)
        toe.tail = (x, -0.1, 0.04)
    bpy.ops.object.mode_set(mode="OBJECT")
    match(add_skin(rig), straight(4))
    hocks, paws = np.split(joints(rig, ["foot.L", "foot.R", "toe.L", "toe.R"])[..., 2], 2, axis=1)
    assert np.percentile(hocks - paws, 5) > 0.24
    assert np.percentile(paws.min(axis=1), 90) < 0.06
    assert vertices_over_time(rig.children[0], rig)[..., 2].min() > -0.01


@pytest.mark.numerics
def test_a_long_tail_is_raised_over_the_stairs_behind():
    rig, parent = bare(mannequin()), "hips"
    places = [(0, 0.1, 0.9), (0, 0.3, 0.78), (0, 0.5, 0.5), (0, 0.65, 0.25), (0, 0.85, 0.13), (0, 1.1, 0.11)]
    for index, ends in enumerate(pairwise(places)):
        parent = add_bone(rig, f"tail{index}", *ends, parent)
        rig.data.bones[parent].use_deform = True
    add_skin(rig)
    plane()
    for step in range(6):
        box("Step", (2, 2, 0.17 * (6 - step)), location=(0.28 * step - 1, 0, 0))
    match(rig, np.array([(0, 0, 1.02), (4.5, 0, 0)]))
    x, _, z = vertices_over_time(rig.children[0], rig)[:, -40:].T
    assert (z - 0.17 * np.clip(6 - np.ceil((x - 1) / 0.28), 0, 6)).min() > 0


@pytest.mark.numerics
@pytest.mark.parametrize(
    ("person", "seed", "climb"),
    [("manny", 1, 1), ("voxel", 2, -1), ("platformer", 3, -1), ("mmd_ponytail", 4, -1), ("sophia", 2001, -1)],
)
def test_real_shoes_and_long_hair_take_random_stairs_within_the_limits(shared, person, seed, climb):
    trials = importlib.import_module("trials")
    who, case = trials.zoo.PEOPLE[person], trials.StairCase(seed, climb)
    rig = trials.cast(who, trials.zoo.LIBRARIES["walk_only"])
    assert not case.shortfalls(case.walked(rig, who))
