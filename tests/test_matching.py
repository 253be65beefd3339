"""Steering the search, seeing why, and changing one's mind."""

import bpy
import checkout
import numpy as np
import pytest
from mathutils import Vector
from numpy.lib.stride_tricks import sliding_window_view
from snapshots import snapshot
from stage import curve, go, refused, select
from walking import (
    BEND,
    TOES,
    a_long_walk,
    captured,
    clip,
    clips_played,
    joints,
    mannequin,
    match,
    plan_of,
    review,
    slide,
    straight,
    wander,
    waypoint,
)


@pytest.mark.numerics
@pytest.mark.parametrize("clips", ["accad", "o3de"])
def test_planning_beats_reacting_before_any_warp(shared, clips):
    import paths

    rig, results = captured(shared / "mocap" / clips), {"PLANNED": [], "REACTIVE": []}
    for points, speed in (paths.SMOOTH | paths.CORNERS).values():
        for method, rows in results.items():
            match(rig, points, speed=speed, method=method, warp=False)
            rows.append((review(rig).path_error, len(plan_of(rig).transitions)))
    planned, reactive = (np.mean(rows, axis=0) for rows in results.values())
    # One cut chosen differently changes all that follow, so leave room; tools/quality.py has the figures.
    assert planned[0] <= 0.5 * reactive[0]
    assert planned[1] <= 0.6 * reactive[1]
    assert reactive[0] < 0.3, "the greedy search got lost"


@pytest.mark.numerics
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
    choices = [seen.choice(row) for row in seen.walk.plan.rows]
    frames = {
        index: 1 + each.seconds * 30 for index, each in enumerate(choices) if each.clip.startswith(favourite + " (")
    }
    assert frames
    assert not any(40 <= frame <= 60 or choices[index].mirrored for index, frame in frames.items())
    assert all(20 < frames[cut] < 100 for cut in seen.walk.plan.transitions if cut in frames)
    assert (
        np.abs(
            seen.walk.plan.rows[seen.walk.plan.transitions] - seen.walk.plan.rows[seen.walk.plan.transitions - 1] - 1
        ).min()
        > 6
    ), "no cut lands within 0.2 s"
    settings.excluded = "forty"
    refused(bpy.ops.arcstride.match_path, "has 'forty' where frames")


def test_a_waypoint_asks_for_a_tag():
    rig = mannequin()
    clip(rig, "Brisk Walk").tags = "Hurry, loud"
    waypoint(rig, place=0.4, use_tag=True, tag="hurry")
    waypoint(rig, place=0.7, use_tag=True, tag="")
    match(rig, straight(20))
    shares, played = review(rig).walk.trajectory.distance / 20, np.array(clips_played(rig))
    assert set(played[(shares > 0.42) & (shares < 0.7)]) == {"Brisk Walk"}
    assert "Brisk Walk" not in played[(shares < 0.3) | (shares > 0.8)]
    rig.arcstride_character.waypoints[0].tag = "limp"
    refused(bpy.ops.arcstride.match_path, "tag 'limp', which no clip")


@pytest.mark.numerics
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


@pytest.mark.numerics
def test_the_schema_is_editable_and_the_default_written_out_is_the_default():
    rig = mannequin()
    match(rig, BEND)
    rows, schema = plan_of(rig).rows, rig.arcstride_character.schema
    bpy.ops.arcstride.add_row(to="schema")
    rig.arcstride_character.plan = ""
    match(rig)
    assert np.array_equal(plan_of(rig).rows, rows)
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
    assert not np.array_equal(seen.walk.plan.rows, rows)
    assert {"Path Velocity", "Path Acceleration", "Head Heading", "forearm.R Velocity", "Gait Phase"} < set(
        seen.by_channel(100)
    )
    assert not (seen.walk.plan.database.frame[seen.walk.plan.rows[seen.walk.plan.transitions]] % 3).any()
    schema[-1].bone = "tail"
    refused(bpy.ops.arcstride.match_path, "bone named 'tail'")


def test_the_review_reports_what_blender_plays():
    rig = mannequin()
    match(rig, straight(8))
    seen = review(rig)
    assert seen.path_error * seen.walk.plan.database.scale == pytest.approx(
        np.abs(joints(rig)[:, 0, 1]).mean(), abs=2e-3
    )
    assert seen.slide < 0.005
    costs = [other.cost for other in seen.runners_up(100)]
    assert costs == sorted(costs)
    assert len({seen.choice(seen.walk.plan.rows[100]).clip, *(other.clip for other in seen.runners_up(100))}) == 4


@pytest.mark.numerics
@pytest.mark.parametrize("operator", ["block_clip", "another_take"])
def test_a_retake_changes_its_stretch_alone_and_is_kept(operator, tmp_path):
    rig = mannequin()
    match(rig, BEND * [4, 2, 1])
    before, played, rows = joints(rig), clips_played(rig), plan_of(rig).rows
    go(430)
    getattr(bpy.ops.arcstride, operator)()
    after, now = joints(rig), round(np.interp(429 / 30, review(rig).walk.trajectory.times, np.arange(len(rows))))
    assert plan_of(rig).rows[now] != rows[now]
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
    before = plan_of(rig).database.indexed
    clip(rig, "Jog").fps = 33
    match(rig)
    assert sum(old is not new for old, new in zip(before, plan_of(rig).database.indexed, strict=True)) == 1


@pytest.mark.numerics
@pytest.mark.parametrize("move", [(0, 1.5, 0), (0.3, -1, 0), (0, 0.02, 0)])
def test_after_moving_a_point_the_rest_of_the_take_stays(move, tmp_path):
    rig = mannequin()
    points = a_long_walk(rig)
    go(150)
    bpy.ops.arcstride.another_take()
    before, was = plan_of(rig).rows, joints(rig)
    points[9].co += Vector(move)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    match(rig)
    seen, poses = review(rig), joints(rig)
    assert np.array_equal(seen.walk.plan.rows[:400], before[:400])
    assert poses[:400] == pytest.approx(was[:400], abs=3e-3), "so polish before the edit still fits"
    assert np.array_equal(seen.walk.plan.rows[-100:], before[-100:])
    assert np.linalg.norm(poses[:, 0, :2] - points[9].co[:2], axis=1).min() < 0.08
    assert slide(poses[:, TOES]) < 0.005

    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    match(rig := bpy.data.objects["Mannequin"])
    assert joints(rig) == pytest.approx(poses, abs=1e-5), "no cache has a say"
    bpy.ops.arcstride.match_path(afresh=True)
    assert not np.array_equal(plan_of(rig).rows[:400], before[:400])


def test_a_clip_that_was_edited_along_with_the_path_is_read_again():
    rig = mannequin()
    points = a_long_walk(rig)
    points[9].co.y += 1
    for each in rig.arcstride_character.clips:
        # Blender tells nobody of a new curve.
        curves = checkout.module("addon.versions").action_curves(each.action)
        curves.new('pose.bones["head"].location', index=1).keyframe_points.insert(1, 0.2)
    match(rig)
    go(100)
    assert rig.pose.bones["head"].location.y == pytest.approx(0.2, abs=1e-3)


@pytest.mark.sweep
@pytest.mark.parametrize("edit", ["value", "frame", "removal", "modifier", "mute"])
def test_so_is_one_in_which_a_single_key_or_curve_that_plays_was_edited(edit):
    rig, chance = mannequin(), np.random.default_rng(len(edit))
    points = a_long_walk(rig)
    for _ in range(4):
        seen = review(rig)
        row = seen.walk.plan.rows[chance.integers(100, 400)]
        action = bpy.data.actions[seen.choice(row).clip]
        curves = checkout.module("addon.versions").action_curves(action)
        curve = chance.choice([c for c in curves if len(c.keyframe_points) > 9 and not (c.mute or c.modifiers)])
        frame = action.frame_range[0] + seen.choice(row).seconds * rig.arcstride_character.clips[0].fps
        key = min(curve.keyframe_points, key=lambda key: abs(key.co.x - frame))
        if edit == "removal":
            curve.keyframe_points.remove(key)
        elif edit == "modifier":
            curve.modifiers.new("NOISE").strength = 0.01
        else:
            key.co += Vector((0.1 * (edit == "frame"), 0.01 * (edit == "value")))
            curve.mute = edit == "mute"
        points[9].co.y += 0.2
        match(rig)
        assert plan_of(rig).database is not seen.walk.plan.database


def test_a_preview_is_what_is_then_baked_and_changes_nothing():
    rig, walks = mannequin(), checkout.module("addon.walk.walks")
    points, is_previewed = a_long_walk(rig), checkout.module("addon.subjects").is_previewed
    walks.preview(bpy.context, rig)
    assert not is_previewed(rig)
    points[4].co.y -= 1
    before = snapshot()
    walks.preview(bpy.context, rig)
    assert is_previewed(rig)
    assert snapshot() == before
    shown = review(rig)
    match(rig)
    assert np.array_equal(shown.walk.plan.rows, plan_of(rig).rows)
    assert not is_previewed(rig)


@pytest.mark.numerics
def test_a_preview_follows_a_clip_that_is_edited_on_the_character():
    rig, walks, versions = mannequin(), checkout.module("addon.walk.walks"), checkout.module("addon.versions")
    a_long_walk(rig)
    action = bpy.data.actions[review(rig).choice(plan_of(rig).rows[200]).clip]
    versions.assign_action(rig, action)
    bpy.context.view_layer.update()
    walks.preview(bpy.context, rig)
    before = plan_of(rig).database.own
    for frame in range(1, 20):
        rig.pose.bones["head"].rotation_quaternion = 0.8, 0.6, 0, 0
        rig.pose.bones["head"].keyframe_insert("rotation_quaternion", frame=frame)
    bpy.context.view_layer.update()
    walks.preview(bpy.context, rig)
    assert plan_of(rig).database.own is not before
    assert plan_of(rig).database.own is checkout.module("addon.walk.databases").current(rig)
    assert checkout.module("addon.subjects").is_previewed(rig)


@pytest.mark.numerics
def test_a_pose_query_finds_what_a_scan_of_every_pose_finds(shared):
    rig = captured(shared / "mocap" / "accad")
    match(rig, *wander(2)[:1], method="REACTIVE")
    seen = review(rig)
    database, costs, same = seen.walk.plan.database, seen.walk.plan.costs, []
    for frame in range(1, len(seen.walk.plan.rows)):
        source, wanted, bias = (
            seen.walk.plan.rows[frame - 1] + 1,
            costs.query_features.values[[frame]],
            costs.bias(frame).transition,
        )
        scan = bias + costs.trajectory_weight[frame] * ((database.trajectory_features - wanted) ** 2).sum(axis=1)
        scan += costs.pose_weight * ((database.pose_features - database.pose_features[source]) ** 2).sum(axis=1)
        scan[max(source - 6, 0) : source + 7] = np.inf
        query = costs.transition_vectors(frame, wanted, np.array([source]))[0]
        same.append(scan[database.table.best_row(query, bias, range(source - 6, source + 7))] < scan.min() + 1e-3)
    assert all(same)


@pytest.mark.numerics
@pytest.mark.parametrize("end", [0, -1])
def test_a_block_and_its_retake_keep_their_spot_when_the_path_grows(end):
    def near_the_spot():
        seen = review(rig)
        return (
            np.abs(
                seen.walk.trajectory.path.position(seen.walk.trajectory.distance)[:, 0] * seen.walk.plan.database.scale
                - spot
            )
            < 0.3
        )

    rig = mannequin()
    match(rig, path=curve([(x, 0, 0) for x in (0, 4, 10, 20, 26, 30)]))
    go(380)
    spot, blocked = joints(rig, frames=[380])[0, 0, 0], clips_played(rig)[379]
    bpy.ops.arcstride.block_clip()
    approved = plan_of(rig).rows[379 - 45 : 379 + 45]
    for _ in range(4):
        rig.arcstride_character.path.data.splines[0].points[end].co.x += 2.3 if end else -2.3
        match(rig)
        assert (sliding_window_view(plan_of(rig).rows, len(approved)) == approved).all(axis=1).any()
    bpy.ops.arcstride.match_path(afresh=True)
    played = np.array(clips_played(rig))
    assert blocked in played
    assert blocked not in played[near_the_spot()]


@pytest.mark.numerics
@pytest.mark.parametrize("grown", [2.3, -2.3])
@pytest.mark.parametrize("end", [0, -1])
def test_moving_one_end_of_a_straight_leaves_the_steps_at_the_other(end, grown):
    rig = mannequin()
    match(rig, path=curve([(0, 0, 0), (20, 0, 0)]))
    kept = slice(330) if end else slice(-330, None)
    toes, played = joints(rig)[kept, TOES], plan_of(rig).rows[kept]
    rig.arcstride_character.path.data.splines[0].points[end].co.x += grown if end else -grown
    match(rig)
    assert np.array_equal(plan_of(rig).rows[kept], played)
    for before, after in zip(toes.swapaxes(0, 1), joints(rig)[:, TOES].swapaxes(0, 1), strict=True):
        prints, now = (toe[1:][np.linalg.norm(np.diff(toe, axis=0), axis=1) < 1e-3] for toe in (before, after))
        assert np.linalg.norm(prints[:, None] - now, axis=2).min(axis=1).max() < (0.001 if end else 0.1)
