"""Quaternion arithmetic against mathutils."""

import checkout
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mathutils import Euler, Quaternion, Vector

quat = checkout.module("core.math.quaternions")
vec = checkout.module("core.math.vectors")
triples = st.tuples(*[st.floats(-4, 4)] * 3)


@given(triples, triples, triples)
def test_products_and_turns(one, other, point):
    product = quat.multiply(*quat.from_rotation_vector(np.array([one, other])))
    assert quat.rotate(product, np.array(point)) == pytest.approx(
        (Quaternion(one) @ Quaternion(other) @ Vector(point))[:], abs=1e-4
    )


@given(triples, triples, st.sampled_from(["XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"]))
def test_euler_angles_round_trip_without_jumps(start, end, order):
    angles = np.linspace(start, end, 200)
    rotations = quat.from_euler(angles, order)
    assert abs(rotations[-1] @ Euler(end, order).to_quaternion()) == pytest.approx(1, abs=1e-5)
    found = quat.to_euler(rotations, order)
    assert np.abs((quat.from_euler(found, order) * rotations).sum(axis=1)) == pytest.approx(1)
    if np.abs(np.cos(angles[:, "XYZ".index(order[1])])).min() > 1e-4:
        assert np.abs(np.diff(found, axis=0)).max() < 0.1


@given(triples, triples)
def test_the_shortest_turn_between_directions(start, end):
    start, end = np.array(start), np.array(end)
    if min(np.linalg.norm(start), np.linalg.norm(end)) > 0.01:
        for target in (end, -start):
            assert quat.rotate(quat.between(start, target), vec.unit(start)) == pytest.approx(
                vec.unit(target), abs=1e-5
            )
