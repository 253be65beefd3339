"""The example that joins a walk, a disc's flight and a catch, as Blender evaluates it."""

from itertools import pairwise

import bpy
import catch
import numpy as np
import pytest
from mathutils.bvhtree import BVHTree
from stage import go, matrices, places, turn_between
from walking import TOES, joints, slide


@pytest.fixture
def shot():
    thrower, catcher, launcher = catch.build()
    return thrower, catcher, launcher.arcstride_throw.projectile


def grips(rig, disc, frames):
    """Return the disc's matrices about the middle of the right hand."""
    hand, result = rig.pose.bones["hand.R"], []
    for frame in frames:
        go(frame)
        result.append(np.array((rig.matrix_world @ hand.matrix).inverted() @ disc.matrix_world))
        result[-1][1, 3] -= hand.length / 2
    return np.array(result)


def surface(item, without=()):
    shown = item.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    skipped = {vertex.index for vertex in item.data.vertices for own in vertex.groups if own.group in without}
    faces = [face.vertices[:] for face in shown.polygons if face.vertices[0] not in skipped]
    return BVHTree.FromPolygons([item.matrix_world @ vertex.co for vertex in shown.vertices], faces)


@pytest.mark.numerics
def test_the_disc_goes_from_hand_to_hand_without_a_jump(shot):
    thrower, catcher, disc = shot
    for rig, frames in (
        (thrower, range(1, catch.RELEASE + 1)),
        (catcher, range(catch.CATCH, bpy.context.scene.frame_end + 1)),
    ):
        held = grips(rig, disc, frames)
        assert np.ptp(held, axis=0).max() < 0.005
        assert 0.11 < np.linalg.norm(held[0, :3, 3]) < 0.14  # by the rim
        assert abs(held[0, 0, 2]) > 0.96  # flat to the palm
        body = next(child for child in rig.children if child.type == "MESH")
        hands = [body.vertex_groups[name].index for name in ("hand.L", "hand.R")]
        for frame in frames[::4]:
            go(frame)
            assert not surface(body, hands).overlap(surface(disc)), frame
    assert np.linalg.norm(grips(catcher, disc, [catch.CATCH - 2])[0, :3, 3]) > 0.5

    # Nothing moves faster than the throw itself, even over a tenth of a frame.
    for frame in (catch.RELEASE, catch.CATCH):
        poses = matrices(disc, frame + np.arange(-2, 2, 0.1))
        assert np.linalg.norm(np.diff(poses[:, :3, 3], axis=0), axis=1).max() * 10 * catch.FPS < 15
        assert max(np.linalg.norm(turn_between(*pair)) for pair in pairwise(poses)) < 0.15

    line = places(disc, range(catch.RELEASE - 1, catch.CATCH))
    swung, thrown = np.diff(line[:3], axis=0)
    assert swung @ thrown > 0.9 * np.linalg.norm(swung) * np.linalg.norm(thrown)
    assert 15 < np.linalg.norm(line[-1] - line[0]) < 25
    assert 0.9 < line[:, 2].min() < line[:, 2].max() < 3


@pytest.mark.numerics
def test_both_run_on_feet_that_do_not_slide(shot):
    thrower, catcher, _ = shot
    for rig, running in ((thrower, 30), (catcher, catch.CATCH)):
        poses = joints(rig)
        assert slide(poses[:, TOES]) < 0.01
        assert poses[:, TOES, 2].min() > 0.015
        assert np.linalg.norm(np.diff(poses[:, : TOES.stop], 2, axis=0), axis=2).max() * catch.FPS**2 < 100
        assert np.linalg.norm(np.diff(joints(rig, ["hips"], [running - 5, running + 5]), axis=0)) * catch.FPS / 10 > 3
    throwing = joints(thrower, frames=range(catch.RELEASE - 9, catch.RELEASE + 20))
    assert np.ptp(throwing[:, TOES], axis=0).max() < 0.002
