"""Shoes as artists build them, judged on the meshes that Blender evaluates."""

import importlib

import bpy
import numpy as np
import pytest
from stage import box
from walking import mannequin, match, straight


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


@pytest.mark.parametrize("build", [plain, on_bones, mirrored_and_subdivided, with_a_shape_key])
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
