"""Quaternions, forward kinematics, finding the body, and inverse kinematics."""

from dataclasses import replace

import numpy as np
import pytest
from figures import angles_between, as_scipy, balls, centaur, clip, person, random_rotations, with_random_axes
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from core.errors import Refusal
from core.math import quaternions as quat
from core.rig import mannequin
from core.rig.anatomy import find_body
from core.rig.body import LEFTWARD
from core.rig.ik import knee_hinge, solve_legs
from core.rig.skeleton import Motion, Skeleton
from core.rig.standing import stands

seeds = st.integers(0, 10_000)
few = settings(max_examples=8)


@few
@given(seeds)
def test_quaternions_agree_with_scipy(seed):
    one, other = random_rotations(20, seed), random_rotations(20, seed + 1)
    vectors = np.random.default_rng(seed).normal(size=(20, 3))
    assert quat.to_matrix(quat.multiply(one, other)) == pytest.approx((as_scipy(one) * as_scipy(other)).as_matrix())
    assert quat.rotate(one, vectors) == pytest.approx(as_scipy(one).apply(vectors))
    assert quat.rotate(quat.inverse(one), vectors) == pytest.approx(as_scipy(one).apply(vectors, inverse=True))
    assert quat.to_rotation_vector(one) == pytest.approx(as_scipy(one).as_rotvec())
    assert quat.to_matrix(quat.from_rotation_vector(vectors)) == pytest.approx(
        Rotation.from_rotvec(vectors).as_matrix()
    )
    yzx = Rotation.from_euler("yzx", vectors[:, [1, 2, 0]])
    assert quat.to_matrix(quat.from_euler(vectors, "YZX")) == pytest.approx(yzx.as_matrix())


def test_the_best_fit_recovers_a_rotation():
    errors = []
    for seed in range(200):
        rotation, points = as_scipy(random_rotations(1, seed)[0]), np.random.default_rng(seed).normal(size=(12, 3))
        errors.append(np.abs(quat.best_fit(points, rotation.apply(points), np.eye(3)) - rotation.as_matrix()).max())
    # A little of the prior is left, and most where the points lie nearly on a line.
    assert np.percentile(errors, 95) < 2e-3
    assert max(errors) < 4e-3


@few
@given(seeds)
def test_forward_kinematics_agrees_with_scipy_on_a_random_tree(seed):
    chance, count, frames = np.random.default_rng(seed), 10, 5
    parents = tuple(int(chance.integers(-1, bone)) for bone in range(count))
    offsets = chance.normal(size=(count, 3))
    skeleton = Skeleton(tuple(map(str, range(count))), parents, offsets, random_rotations(count, seed), offsets)
    rotations = random_rotations(count * frames, seed).reshape(count, frames, 4)
    motion = Motion(skeleton, 30, frames, skeleton.rest.offsets, list(rotations))
    world = {-1: (np.zeros(3), Rotation.identity())}
    for bone, parent in enumerate(parents):
        position, rotation = world[parent]
        world[bone] = position + rotation.apply(offsets[bone]), rotation * as_scipy(rotations[bone])
        assert np.allclose(motion.world(bone)[0], world[bone][0])
        assert np.allclose(quat.to_matrix(motion.world(bone)[1]), world[bone][1].as_matrix())


def test_posing_a_bone_moves_its_children_and_nothing_else():
    motion, body = person()
    leg, rotation = body.legs[0], random_rotations(motion.frames, 0)
    before, posed = motion.positions(), motion.posed(leg.knee, rotation=rotation)
    assert angles_between(posed.world(leg.knee)[1], rotation).max() < 1e-7
    moved = np.abs(posed.positions() - before).max(axis=(0, 2)) > 1e-9
    assert np.flatnonzero(moved).tolist() == [leg.ankle, leg.toe]


@few
@given(seeds)
def test_the_body_is_found_with_noise_for_names_and_any_axes_heading_and_size(seed):
    chance, names = np.random.default_rng(seed), mannequin.skeleton().names
    scale = chance.uniform(0.01, 100)
    motion = with_random_axes(clip(), seed).transformed(quat.about(2, chance.uniform(0, 7)), scale)
    noise = tuple(f"b{number}" for number in chance.permutation(len(names)))
    body = find_body(replace(motion, skeleton=replace(motion.skeleton, names=noise)))
    expected = {
        role: role.replace("_left", ".L").replace("_right", ".R") for role in body.roles if "collar" not in role
    }
    assert {role: names[bone] for role, bone in body.roles.items() if bone is not None} == expected
    assert len(expected) == 17
    assert [names[twin] for twin in body.twins] == [name.translate(str.maketrans("LR", "RL")) for name in names]
    assert body.leg_length == pytest.approx(scale * (np.hypot(0.43, 0.025) + np.hypot(0.435, 0.025)), rel=1e-4)


def test_a_mapping_overrides_what_is_found_and_must_make_chains():
    rest = mannequin.skeleton().rest
    assert find_body(rest, {"head": "neck"}).head == rest.skeleton.names.index("neck")
    with pytest.raises(Refusal, match="does not hang from"):
        find_body(rest, {"shin_left": "shin.R"})
    with pytest.raises(Refusal, match="not one of its bones"):
        find_body(rest, {"head": "hat"})


@pytest.mark.parametrize("figure", [person, centaur])
def test_a_rest_pose_stands_unless_it_lies_down(figure):
    motion, body = figure()
    assert stands(motion.skeleton, body)
    assert not stands(motion.transformed(quat.about(1, 1.5)).skeleton, body)


@pytest.mark.parametrize("figure", [person, centaur])
@few
@given(seed=seeds)
def test_planted_feet_reach_their_targets_and_bones_keep_their_lengths(figure, seed):
    motion, body = figure("Idle")
    motion = with_random_axes(motion.pick(np.arange(10)), seed)
    moves = np.random.default_rng(seed).uniform([-0.25, -0.1, -0.05], [0.25, 0.1, 0.2], (len(body.legs), 3))
    targets = balls(motion, body) + moves
    soles = [motion.world(leg.ankle)[1] for leg in body.legs]
    hinges = [knee_hinge(motion, leg, LEFTWARD) for leg in body.legs]
    solved = solve_legs(motion, body.legs, list(targets.swapaxes(0, 1)), soles, hinges, np.ones(targets.shape[:2]))
    assert np.abs(balls(solved, body) - targets).max() < 1e-6
    for leg in body.legs:
        before, after = (np.diff(each.positions(leg.bones), axis=1) for each in (motion, solved))
        assert np.allclose(np.linalg.norm(after, axis=2), np.linalg.norm(before, axis=2))
        assert (np.cross(after[:, 0], after[:, 1])[:, 1] > 0).all(), "a knee bends backward"
