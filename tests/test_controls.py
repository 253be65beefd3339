"""Walks are keyed on whatever drives a rig, and judged by what Blender evaluates."""

from dataclasses import replace

import bpy
import checkout
import numpy as np
import pytest
from mathutils import Quaternion
from scipy.spatial.transform import Rotation
from stage import link, select

actions, sampling = checkout.module("addon.walk.actions"), checkout.module("addon.walk.sampling")
skeletons, versions = checkout.module("core.rig.skeleton"), checkout.module("addon.versions")
FRAMES = np.arange(1.0, 5)


def random_rig(chance, count=10):
    rig = link("Tree", bpy.data.armatures.new("Tree"))
    select(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    bones = []
    for index in range(count):
        bone = rig.data.edit_bones.new(f'b"{index}')
        bone.head, bone.tail, bone.roll = *chance.normal(size=(2, 3)), chance.uniform(-3, 3)
        if (parent := chance.integers(max(index - 3, -1), index)) >= 0:
            bone.parent = bones[parent]
        bones.append(bone)
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def evaluated(rig, names, frames=FRAMES):
    """Return (frames, bones, 4, 4) matrices in armature space."""
    matrices = []
    for frame in frames:
        bpy.context.scene.frame_set(int(frame))
        matrices.append([np.array(rig.pose.bones[name].matrix, float) for name in names])
    return np.array(matrices)


def shuffled_skeleton(rig, chance):
    """Return the rig's bones at rest, in a random order and with random parents."""
    names = tuple(str(name) for name in chance.permutation(rig.data.bones.keys()))
    parents = tuple(int(chance.integers(-1, index)) for index in range(len(names)))
    world = np.array([*(np.array(rig.data.bones[name].matrix_local, float) for name in names), np.eye(4)])
    local = np.linalg.inv(world[list(parents)]) @ world[:-1]
    rotations = np.roll(Rotation.from_matrix(local[:, :3, :3]).as_quat(), 1, axis=1)
    return skeletons.Skeleton(names, parents, local[:, :3, 3], rotations, np.zeros((len(names), 3)))


def assert_plays(rig, motion, tolerance=1e-4):
    played = evaluated(rig, motion.skeleton.names)
    assert played[..., :3, 3] == pytest.approx(motion.positions(), abs=tolerance)
    for bone in range(played.shape[1]):
        axes = np.array([Quaternion(rotation).to_matrix() for rotation in motion.world(bone)[1]])
        columns = played[:, bone, :3, :3]
        assert columns / np.linalg.norm(columns, axis=1, keepdims=True) == pytest.approx(axes, abs=tolerance)


@pytest.mark.parametrize("seed", range(4))
def test_a_motion_of_any_hierarchy_is_written_and_read_by_bone_name(seed):
    chance = np.random.default_rng(seed)
    rig = random_rig(chance)
    skeleton = shuffled_skeleton(rig, chance)
    turns = chance.normal(size=(len(skeleton.names), len(FRAMES), 4))
    motion = replace(
        skeleton.rest, frames=len(FRAMES), rotations=list(turns / np.linalg.norm(turns, axis=2)[..., None])
    )
    action = actions.write_motion(rig, motion, "Motion", FRAMES)
    versions.assign_action(rig, action)
    assert_plays(rig, motion)
    assert_plays(rig, sampling.read_motion(rig, shuffled_skeleton(rig, chance), action, 24, 24, FRAMES))
