"""A mesh that is cut into tiles collides as it would whole."""

import checkout
import numpy as np
import pytest
from mathutils.bvhtree import BVHTree
from stage import flight, launcher, terrain


def soup(chance):
    return chance.uniform(-5, 5, (30_000, 1, 3)) + chance.normal(0, 0.1, (30_000, 3, 3))


def statue_on_a_floor(chance):
    statue = chance.normal(0, 0.1, (100_000, 1, 3)) + chance.normal(0, 0.002, (100_000, 3, 3))
    return np.r_[statue, [[(-900, -900, -1), (900, -900, -1), (0, 900, -1)]]]


def fan(chance):
    rim = chance.normal(0, 3, (17_000, 1, 3)) + chance.normal(0, 0.01, (17_000, 2, 3))
    return np.concatenate([np.zeros((17_000, 1, 3)), rim], axis=1)


def level_sheet(chance):
    return soup(chance) * [1, 1, 0]


def soup_with_bad_vertices(chance):
    corners = soup(chance)
    corners[:2, :, 0], corners[2:4, :, 2] = np.nan, np.inf
    return corners


@pytest.mark.sweep
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [soup, statue_on_a_floor, fan, level_sheet, soup_with_bad_vertices])
def test_tiles_answer_as_one_tree_does(shape):
    chance = np.random.default_rng(3)
    corners = chance.permutation(shape(chance)).astype(np.float32)
    vertices, triangles = corners.reshape(-1, 3), np.arange(3 * len(corners)).reshape(-1, 3)
    tiled = checkout.module("addon.colliders.trees").tree_of(vertices, triangles, most=16_000)
    sound = triangles[np.isfinite(corners).all(axis=(1, 2))]
    whole = BVHTree.FromPolygons(vertices.tolist(), sound.tolist())
    assert isinstance(tiled, BVHTree) == (shape is fan)
    for point in (chance.normal(size=(150, 3)) * chance.choice([0.1, 3, 10], (150, 1))).tolist():
        limit, way = chance.choice([0.2, 50]), chance.normal(size=3)
        place, normal, triangle, distance = tiled.find_nearest(point, limit)
        assert distance == pytest.approx(whole.find_nearest(point, limit)[3], abs=1e-5)
        if place is not None:
            assert (corners[triangle] - place) @ normal == pytest.approx(0, abs=1e-3)
        for ray in ((0, 0, -1), (way / np.linalg.norm(way)).tolist()):
            assert tiled.ray_cast(point, ray)[3] == pytest.approx(whole.ray_cast(point, ray)[3], abs=1e-4)


def test_a_ball_bounces_down_a_slope_of_millions_of_triangles_as_down_one_of_two():
    ends, made = [], launcher((0, 0, 2), velocity=(3, 1, 0), duration=3)
    for cells in (1, 1001):
        slope = terrain("Slope", lambda x, y: -0.1 * x, 20, cells, rotation_euler=(0, 0.05, 0.4))
        for scale in ((1, 1, 1), (1, 1.5, 2)):
            slope.scale = scale
            flown = flight(made)
            assert len(flown.contacts) > 2
            ends.append(flown.states[-1].position)
        slope.hide_set(True)
    assert np.array(ends[2:]) == pytest.approx(np.array(ends[:2]), abs=5e-3)
