"""The database's rows, and what is found in them."""

from dataclasses import replace

import numpy as np
import pytest
import starters

from core.clips.key_joints import KeyJoints
from core.matching.database import SynthesizedClip, build, extended, poses_at
from core.matching.digests import clip_digests
from core.matching.idles import calmest
from core.matching.provenance import by_origin
from core.matching.strides import strides_of
from core.math.filters import RATE


def test_every_row_is_found_again_by_its_clip_and_frame():
    database = starters.database()
    for row, (clip, frame) in enumerate(zip(database.clip, database.frame, strict=True)):
        key, mirrored, count = database.clips[clip].key, database.is_mirrored[row], database.frames_left[row] + 1
        assert database.row_of(key, mirrored, frame, count) == row
        assert database.row_of(key, mirrored, frame, count + 1) is None


def test_rows_play_up_to_an_excluded_range():
    database = build([starters.clip("Walk Corner", mirror=False, excluded=((1.0, 2.0),))])
    first, last = round(RATE), round(2 * RATE)
    assert database.frames_left[:first].tolist() == list(range(first))[::-1]
    assert (database.frames_left[first : last + 1] == -1).all()
    assert database.frames_left[last + 1 :].tolist() == list(range(len(database.frame) - last - 1))[::-1]


def test_the_poses_of_rows_have_the_joints_that_were_matched():
    database = starters.database()
    rows = np.random.default_rng(0).integers(len(database.frame), size=50)
    motion, hips_positions, hips_rotations = poses_at(database, rows)
    posed = KeyJoints.of(motion.posed(database.body.hips, hips_positions, hips_rotations), database.body)
    np.testing.assert_allclose(posed.positions, database.joints[rows].positions, atol=5e-3)


def test_a_build_indexes_only_new_clips_and_keeps_the_digests_of_the_others():
    before = build([starters.clip("Walk Corner")])
    after = build([starters.clip("Idle"), *before.clips], before=before, body=before.body)
    assert after.indexed[1] is before.indexed[0]
    assert clip_digests(after)[1] == clip_digests(before)[0]


def test_a_synthesized_clip_follows_the_users_rows_and_belongs_to_its_origin():
    database = starters.database()
    origin = starters.NAMES.index("Walk")
    sources = starters.rows_of_clip(database, "Walk")
    copy = replace(database.clips[origin], key="copy")
    longer = extended(database, [SynthesizedClip(copy, database.indexed[origin], "cycle", origin, sources, 0.0)])

    rows = longer.row_of("copy", False, 0, len(sources)) + np.arange(len(sources))
    assert rows[0] == len(database.frame)
    assert np.array_equal(longer.pose_features[: rows[0]], database.pose_features)
    assert np.array_equal(longer.pose_features[rows], database.pose_features[sources])
    assert (by_origin(longer, np.arange(len(database.clips)))[rows] == origin).all()


def test_the_strides_of_the_starter_walk_have_its_speed():
    database = starters.database()
    strides = strides_of(database)
    of_walk = database.clip[strides.first] == starters.NAMES.index("Walk")
    assert of_walk.any()
    assert strides.speed[of_walk] * database.scale == pytest.approx(starters.WALK_SPEED, rel=0.03)
    assert not strides.runs.any()


def test_a_second_pair_of_legs_that_copies_the_first_changes_no_stride_or_stand():
    clips = [starters.clip(name, mirror=False) for name in ("Idle", "Walk")]
    biped = build(clips)
    quadruped = build(clips, body=replace(biped.body, legs=2 * biped.body.legs))
    assert quadruped.contacts.shape[1] == 4
    assert np.array_equal(strides_of(quadruped).first, strides_of(biped).first)
    stands = [calmest(each, each.frames_left >= 0, None, np.zeros(2), False) for each in (biped, quadruped)]
    assert stands[0] is not None
    assert stands[1] == stands[0]
