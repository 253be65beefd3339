"""Features describe the motion alone, and the pose table measures distances between them."""

from dataclasses import replace

import numpy as np
import pytest
import starters
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from core.matching.database import build
from core.matching.features import TrajectoryFeatures
from core.matching.pose_table import PoseTable
from core.matching.schema import DEFAULT_SCHEMA, Channel, Kind
from core.math import quaternions as quat
from core.math.filters import RATE
from core.math.vectors import rotate_z

EVERY_KIND = (
    *DEFAULT_SCHEMA,
    Channel(Kind.PATH_VELOCITY, offsets=(-0.2, 0.5)),
    Channel(Kind.PATH_ACCELERATION, offsets=(0.0,)),
    Channel(Kind.HEADING, part="HEAD"),
    Channel(Kind.POSITION, part="BONE", bone="forearm.L"),
)
angles, metres, seeds = st.floats(-np.pi, np.pi), st.floats(-50, 50), st.integers(0, 2**32 - 1)


def features_of(clip):
    database = build([clip], EVERY_KIND)
    return np.c_[database.trajectory_features, database.pose_features + database.mean_pose]


@pytest.fixture(scope="module")
def corner():
    clip = starters.clip("Walk Corner")
    return clip, features_of(clip)


@settings(max_examples=5)
@given(angle=angles, x=metres, y=metres)
def test_features_do_not_depend_on_where_or_which_way_a_clip_lies(corner, angle, x, y):
    clip, expected = corner
    moved = clip.motion.transformed(quat.about(2, np.array(angle)), shift=np.array([x, y, 0]))
    np.testing.assert_allclose(features_of(replace(clip, motion=moved)), expected, atol=1e-3)


@pytest.mark.parametrize("scale", [0.01, 0.6, 100])
def test_features_do_not_depend_on_the_size_of_the_character(corner, scale):
    clip, expected = corner
    resized = replace(clip, motion=clip.motion.transformed(scale=scale))
    np.testing.assert_allclose(features_of(resized), expected, atol=1e-3)


def test_a_named_bone_is_mirrored_as_the_key_joints_are():
    hands, left_hand = Channel(Kind.POSITION, part="HANDS"), Channel(Kind.POSITION, part="BONE", bone="hand.L")
    database = build([starters.clip("Walk Corner")], (DEFAULT_SCHEMA[0], hands, left_hand))
    of_joint, of_bone = (
        database.pose_features[:, database.channel_columns[each]][:, :3] for each in (hands, left_hand)
    )
    assert database.is_mirrored.any()
    np.testing.assert_allclose(of_joint / of_joint.std(), of_bone / of_bone.std(), atol=1e-4)


@given(turn_rate=st.floats(-2, 2), speed=st.floats(0, 5))
def test_a_steady_turn_has_the_same_trajectory_features_up_to_both_ends(turn_rate, speed):
    values = TrajectoryFeatures(starters.roots_turning(np.full(60, turn_rate), speed), DEFAULT_SCHEMA).values
    # Beyond the ends, the direction of movement may be out by as much as one frame's turn.
    tolerance = np.abs(values).max() * abs(turn_rate) / RATE + 1e-4
    np.testing.assert_allclose(values, np.tile(values[30], (61, 1)), atol=tolerance)


@given(ahead=st.floats(-1, 1), left=st.floats(-1, 1), angle=st.floats(-1, 1))
def test_features_relative_to_another_root_are_those_of_a_track_that_starts_there(ahead, left, angle):
    roots, frame = starters.wandering(0), int(RATE)
    displaced = roots.copy()
    displaced[frame] += rotate_z(np.array([ahead, left, angle]), roots[frame, 2])
    features = TrajectoryFeatures(roots, DEFAULT_SCHEMA)
    relative = features.relative_to(frame, np.array([ahead + 1j * left]), np.array([angle]))
    np.testing.assert_allclose(relative[0], TrajectoryFeatures(displaced, DEFAULT_SCHEMA).values[frame], atol=1e-4)


@given(seed=seeds, trajectory_weight=st.floats(0, 4), pose_weight=st.floats(0, 4))
def test_the_tables_product_is_the_weighted_squared_distance(seed, trajectory_weight, pose_weight):
    random = np.random.default_rng(seed)
    trajectories, poses, wanted = (random.normal(size=size).astype(np.float32) for size in ((50, 9), (50, 20), (4, 9)))
    sources, base_costs = random.integers(50, size=4), random.uniform(0, 10, 4)
    trajectory_costs = trajectory_weight * cdist(wanted, trajectories, "sqeuclidean")
    expected = base_costs[:, None] + trajectory_costs + pose_weight * cdist(poses[sources], poses, "sqeuclidean")

    table = PoseTable(trajectories, poses)
    vectors = table.cost_vectors(wanted, sources, trajectory_weight, pose_weight, base_costs)
    np.testing.assert_allclose(vectors @ table.rows.T, expected, atol=1e-3)
    np.testing.assert_allclose(table.trajectory_costs(wanted[0], trajectory_weight), trajectory_costs[0], atol=1e-3)

    bias, barred = random.uniform(0, 50, 50).astype(np.float32), range(sources[0] - 6, sources[0] + 7)
    allowed = [row for row in range(50) if row not in barred]
    assert table.best_row(vectors[0], bias, barred) == min(allowed, key=lambda row: expected[0, row] + bias[row])
