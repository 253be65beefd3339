"""Steering the search, seeing why, and changing one's mind."""

import bpy
import numpy as np
import pytest
from stage import curve, go, refused, select
from walking import BEND, captured, clips_played, joints, mannequin, match, review, straight, waypoint


def clip(rig, name):
    return next(each for each in rig.arcstride_character.clips if each.action.name == f"{name} (procedural)")


@pytest.mark.parametrize("clips", ["accad", "o3de"])
def test_planning_beats_reacting_before_any_warp(shared, clips):
    import paths

    rig, results = captured(shared / "mocap" / clips), {"PLANNED": [], "REACTIVE": []}
    for points, speed in (paths.SMOOTH | paths.CORNERS).values():
        for method, rows in results.items():
            match(rig, points, speed=speed, method=method, warp=False)
            rows.append((review(rig).path_error, len(review(rig).cuts)))
    planned, reactive = (np.mean(rows, axis=0) for rows in results.values())
    # One cut chosen differently changes all that follow, so leave room; tools/quality.py has the figures.
    assert planned[0] <= 0.5 * reactive[0]
    assert planned[1] <= 0.6 * reactive[1]
    assert reactive[0] < 0.3, "the greedy search got lost"


def test_clips_can_be_off_biased_excluded_protected_or_unmirrored():
    rig = mannequin()
    match(rig, straight(12), speed=1.25)
    favourite = max(set(played := clips_played(rig)), key=played.count)
    settings = clip(rig, favourite)
    settings.bias = 30
    match(rig)
    assert favourite not in clips_played(rig)
    settings.bias, settings.excluded, settings.no_entry, settings.mirror = -3, "40-60", "1-20, 100-400", False
    match(rig)
    seen = review(rig)
    choices = [seen.choice(row) for row in seen.rows]
    frames = {
        index: 1 + each.seconds * 30 for index, each in enumerate(choices) if each.clip.startswith(favourite + " (")
    }
    assert frames
    assert not any(40 <= frame <= 60 or choices[index].mirrored for index, frame in frames.items())
    assert all(20 < frames[cut] < 100 for cut in seen.cuts if cut in frames)
    assert np.abs(seen.rows[seen.cuts] - seen.rows[seen.cuts - 1] - 1).min() > 6, "no cut lands within 0.2 s"
    settings.excluded = "forty"
    refused(bpy.ops.arcstride.match_path, "has 'forty' where frames")


def test_a_waypoint_asks_for_a_tag():
    rig = mannequin()
    clip(rig, "Brisk Walk").tags = "Hurry, loud"
    waypoint(rig, place=0.4, use_tag=True, tag="hurry")
    waypoint(rig, place=0.7, use_tag=True, tag="")
    match(rig, straight(20))
    shares, played = review(rig).route.along / 20, np.array(clips_played(rig))
    assert set(played[(shares > 0.42) & (shares < 0.7)]) == {"Brisk Walk"}
    assert "Brisk Walk" not in played[(shares < 0.3) | (shares > 0.8)]
    rig.arcstride_character.waypoints[0].tag = "limp"
    refused(bpy.ops.arcstride.match_path, "tag 'limp', which no clip")


@pytest.mark.parametrize("by", ["speed", "tag", "property"])
def test_the_chooser_picks_among_databases(by):
    rig = mannequin()
    character = rig.arcstride_character
    for each in character.clips:
        each.database = "Slow" if each.action.name.startswith("Slow") else "Rest"
    special, rest = character.chooser.add(), character.chooser.add()
    character.chooser[0].database, rest.database = "Slow", "Rest"
    special = character.chooser[0]
    if by == "speed":
        special.fastest = 1.0
        waypoint(rig, place=0.5, speed=0.95)
    elif by == "tag":
        special.tag = "tired"
        waypoint(rig, place=0.5, use_tag=True, tag="tired")
    else:
        special.custom = 'so "tired"'
        for frame, value in ((150, 0.0), (151, 1.0)):
            rig[special.custom] = value
            rig.keyframe_insert('["so \\"tired\\""]', frame=frame)
    for _ in range(2):
        match(rig, straight(12), stops_standing=False)
        played = clips_played(rig)
        assert "Slow Walk" not in played[:100]
        assert set(played[-80:]) == {"Slow Walk"}


def test_the_schema_is_editable_and_the_default_written_out_is_the_default():
    rig = mannequin()
    match(rig, BEND)
    rows, schema = review(rig).rows, rig.arcstride_character.schema
    bpy.ops.arcstride.add_row(to="schema")
    rig.arcstride_character.plan = ""
    match(rig)
    assert np.array_equal(review(rig).rows, rows)
    for kind, settings in (
        ("PATH_VELOCITY", {"offsets": "-0.3, 0, 0.5"}),
        ("PATH_ACCELERATION", {}),
        ("HEADING", {"part": "HEAD"}),
        ("VELOCITY", {"part": "BONE", "bone": "forearm.R"}),
    ):
        channel = schema.add()
        channel.kind, channel.weight = kind, 20
        for name, value in settings.items():
            setattr(channel, name, value)
    match(rig, sample_rate=10)
    seen = review(rig)
    assert not np.array_equal(seen.rows, rows)
    assert {"Path Velocity", "Path Acceleration", "Head Heading", "forearm.R Velocity", "Gait Phase"} < set(
        seen.by_channel(100)
    )
    assert not (seen.database.frame[seen.rows[seen.cuts]] % 3).any()
    schema[-1].bone = "tail"
    refused(bpy.ops.arcstride.match_path, "bone named 'tail'")


def test_the_controls_pull_the_way_that_they_say():
    rig = mannequin()
    match(rig, BEND * 2, continuing=0.2, responsiveness=0.9)
    eager = review(rig)
    match(rig, continuing=5, responsiveness=0.1, search_interval=0.3)
    calm = review(rig)
    assert len(calm.cuts) < len(eager.cuts)
    assert calm.misfits.mean() > eager.misfits.mean()
    assert not (calm.cuts % 9).any()


def test_the_review_reports_what_blender_plays():
    rig = mannequin()
    match(rig, straight(8))
    seen = review(rig)
    assert seen.path_error * seen.database.scale == pytest.approx(np.abs(joints(rig)[:, 0, 1]).mean(), abs=2e-3)
    assert seen.slide < 0.005
    costs = [other.cost for other in seen.runners_up(100)]
    assert costs == sorted(costs)
    assert len({seen.choice(seen.rows[100]).clip, *(other.clip for other in seen.runners_up(100))}) == 4


@pytest.mark.parametrize("operator", ["block_clip", "another_take"])
def test_a_retake_changes_its_stretch_alone_and_is_kept(operator, tmp_path):
    rig = mannequin()
    match(rig, BEND * [4, 2, 1])
    before, played, rows = joints(rig), clips_played(rig), review(rig).rows
    go(430)
    getattr(bpy.ops.arcstride, operator)()
    after, now = joints(rig), round(np.interp(429 / 30, review(rig).route.times, np.arange(len(rows))))
    assert review(rig).rows[now] != rows[now]
    assert operator == "another_take" or clips_played(rig)[now] != played[now]
    assert np.abs(np.delete(after - before, slice(200, 660), axis=0)).max() < 1e-3

    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    select(rig := bpy.data.objects["Mannequin"])
    match(rig)
    assert np.array_equal(joints(rig), after)


def test_a_stored_take_bakes_unchanged_after_clips_are_added_and_settings_change():
    rig = mannequin()
    character = rig.arcstride_character
    clip(rig, "Walk").enabled = False
    match(rig, BEND)
    approved = joints(rig)
    clip(rig, "Walk").enabled, character.seed, character.continuing = True, 7, 0.1
    bpy.ops.arcstride.bake_again()
    assert joints(rig) == pytest.approx(approved, abs=2e-3)
    character.path = curve(BEND * 2)
    refused(bpy.ops.arcstride.bake_again, "no longer fits")


def test_editing_one_clip_indexes_only_that_clip_again():
    rig = mannequin()
    match(rig, BEND)
    before = review(rig).database.indexed
    clip(rig, "Jog").fps = 33
    match(rig)
    assert sum(old is not new for old, new in zip(before, review(rig).database.indexed, strict=True)) == 1
