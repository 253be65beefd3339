"""Motions, clip segments and single bones all mirror alike."""

import numpy as np
import pytest
from figures import centaur, person, with_random_axes

from core.clips.mirroring import find_mirror, mirrored_bone_track
from core.clips.segments import segments_of
from core.rig.skeleton import joined


@pytest.fixture(params=[(person, 1), (person, 2), (centaur, 3)], scope="module")
def case(request):
    """A turning walk with random bone axes, its body, and its mirror."""
    figure, seed = request.param
    (turning, body), (straight, _) = figure(), figure("Walk")
    mirror = find_mirror(with_random_axes(joined([straight, figure("Idle")[0]]), seed), body)
    return with_random_axes(turning, seed), body, mirror


def whole(mirror, motion):
    return mirror(motion, np.arange(motion.frames))


def test_each_joint_lands_on_the_reflection_of_its_twin(case):
    motion, body, mirror = case
    mirrored = whole(mirror, motion)
    assert np.abs(mirrored.positions() - motion.positions(body.twins) * [1, -1, 1]).max() < 1e-3
    for bone in range(len(body.twins)):
        track = mirrored_bone_track(lambda each: motion.world(each)[0], bone, body)
        assert np.abs(track - mirrored.world(bone)[0]).max() < 1e-3


def test_mirroring_twice_changes_nothing(case):
    motion, body, mirror = case
    assert np.abs(whole(mirror, whole(mirror, motion)).positions() - motion.positions()).max() < 1e-3
    (segment,) = segments_of(motion, body)
    twice = segment.mirror().mirror()
    assert not twice.mirrored
    assert np.array_equal(twice.root, segment.root)
    assert np.array_equal(twice.contacts, segment.contacts)
    assert np.array_equal(twice.joints.positions, segment.joints.positions)


def test_the_mirror_of_a_segment_is_the_segment_of_the_mirrored_motion(case):
    motion, body, mirror = case
    (segment,), (expected,) = segments_of(motion, body), segments_of(whole(mirror, motion), body)
    mirrored = segment.mirror()
    assert np.abs(mirrored.root - expected.root).max() < 1e-3
    assert np.abs(mirrored.joints.positions - expected.joints.positions).max() < 1e-3
    assert (mirrored.contacts == expected.contacts).mean() > 0.99


def test_only_the_chosen_frames_are_mirrored(case):
    motion, _, mirror = case
    half = mirror(motion, np.arange(0, motion.frames, 2)).positions()
    assert np.allclose(half[1::2], motion.positions()[1::2])
    assert np.allclose(half[::2], whole(mirror, motion).positions()[::2])
