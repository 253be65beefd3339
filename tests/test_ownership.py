"""Only what we made, and the artist has not touched since, is changed or removed."""

import bpy
import checkout
import numpy as np
import pytest
import stacks
from mixes import TOUCHES, with_a_finger
from stacks import drive, press, push_down
from stage import animate, box, configure, curve, curves, flight, go, launcher, line, link, places, plane, select
from test_safety import reload
from walking import BEND, clip, clips_played, joints, mannequin, match, straight, waypoint

ASIDE = np.array([0, 4, 0])


@pytest.mark.sweep
@pytest.mark.parametrize("touches", [(), *((name,) for name in TOUCHES), ("renamed", "marked", "pushed down")])
def test_a_second_walk_leaves_the_first_and_each_plays_on_its_own_frames(touches):
    match(rig := mannequin(), straight(3))
    first = rig.animation_data.action
    for name in touches:
        TOUCHES[name](rig, first)
    kept, before = stacks.contents_of(first), joints(rig, frames=range(1, 300, 9))
    for length in (3, 4):
        rig.arcstride_character.path, rig.arcstride_character.start_frame = curve(straight(length) + ASIDE), 300
        assert bpy.ops.arcstride.match_path("INVOKE_DEFAULT") == {"FINISHED"}
        assert stacks.contents_of(first) == kept
        assert joints(rig, frames=range(1, 300, 9)) == pytest.approx(before, abs=1e-5)
        assert joints(rig, frames=[300, 600])[:, 0, :2] == pytest.approx(np.array([(0, 4), (length, 4)]), abs=0.02)
    assert sum("arcstride_walk" in action and action.users > 0 for action in bpy.data.actions) == 2


def test_the_first_of_two_walks_can_be_matched_again():
    match(rig := mannequin(), straight(3))
    match(rig, straight(3) + ASIDE, start_frame=300)
    second = joints(rig, frames=range(300, 420, 9))
    match(rig, straight(5), start_frame=1)
    assert joints(rig, frames=range(300, 420, 9)) == pytest.approx(second, abs=1e-5)
    assert joints(rig, frames=[1, 299])[:, 0, :2] == pytest.approx(np.array([(0, 0), (5, 0)]), abs=0.02)
    assert len(rig.animation_data.nla_tracks) == 1


def test_a_first_walk_that_grows_does_not_cover_the_second():
    match(rig := mannequin(), first := straight(3))
    rig.animation_data.action.name = "Approved"
    match(rig, straight(3) + ASIDE, start_frame=150)
    second = joints(rig, frames=range(150, 270, 5))
    match(rig, first, start_frame=1, speed=0.6)
    assert joints(rig, frames=range(150, 270, 5)) == pytest.approx(second, abs=1e-5)


def test_a_walk_that_was_slid_to_later_frames_stays_there():
    match(rig := mannequin(), straight(3), use_strip=True)
    rig.animation_data.nla_tracks[0].strips[0].frame_start_ui = 200
    slid = joints(rig, frames=range(200, 330, 9))
    match(rig, straight(3) + ASIDE)
    assert joints(rig, frames=range(200, 330, 9)) == pytest.approx(slid, abs=1e-5)
    assert joints(rig, frames=[1, 190])[:, 0, :2] == pytest.approx(np.array([(0, 4), (3, 4)]), abs=0.02)


def test_a_walk_that_was_made_stepped_is_kept():
    match(rig := mannequin(), straight(2))
    for key in curves(rig)[4].keyframe_points:
        key.interpolation = "CONSTANT"
    stepped = rig.animation_data.action
    match(rig)
    assert stepped.use_fake_user


def test_a_throw_s_action_that_was_renamed_is_kept_as_it_is():
    press("bake_throw", made := launcher(duration=1))
    approved = made.arcstride_throw.projectile.animation_data.action
    approved.name, kept = "Approved", stacks.contents_of(approved)
    configure(made, speed=3)
    for button in ("bake_throw", "bake_throw", "clear_bake"):
        press(button, made)
        assert stacks.contents_of(approved) == kept
    assert [(action.name, action.use_fake_user) for action in bpy.data.actions] == [("Approved", True)]


def test_a_trimmed_strip_stays_as_it_is():
    match(rig := mannequin(), straight(4), use_strip=True)
    strip = rig.animation_data.nla_tracks[0].strips[0]
    strip.action_frame_end = 60
    kept = stacks.work()
    match(rig, straight(3))
    assert kept[2] <= stacks.work()[2]
    assert stacks.contents_of(strip.action) == kept[0][strip.action.name]
    assert joints(rig, frames=[250])[0, 0, :2] == pytest.approx([3, 0], abs=0.02)


@pytest.mark.parametrize("when", ["before the first match", "into the walk", "as samples"])
def test_finger_keys_go_on_playing(when):
    rig = with_a_finger(mannequin())
    if when == "into the walk":
        match(rig, straight(2))
    animate(finger := rig.pose.bones["finger"], "location", {1: (0, 0, 0), 41: (0, 0.04, 0)})
    if when == "as samples":
        stacks.to_samples(rig)
    for length in (3, 4):
        match(rig, straight(length))
        for frame in (11, 31):
            go(frame)
            assert finger.location.y == pytest.approx((frame - 1) / 1000, abs=1e-6)
    assert not rig.animation_data.nla_tracks


@pytest.mark.sweep
@pytest.mark.parametrize("change", [{"tags": "sad"}, {"enabled": False}, {"bias": -1}])
def test_retakes_outlast_a_change_to_a_clip_that_the_walk_does_not_use(change):
    match(rig := mannequin(), BEND)
    go(100)
    bpy.ops.arcstride.another_take()
    approved, played = joints(rig), clips_played(rig)
    assert not [name for name in clips_played(rig) if "Run" in name]
    for name, value in change.items():
        setattr(clip(rig, "Run"), name, value)
    for _ in range(2):
        match(rig)
        assert clips_played(rig) == played
        assert joints(rig) == pytest.approx(approved, abs=0.005)  # the ankles' height is measured on all the clips


def test_a_clip_that_is_given_the_tag_that_a_waypoint_asks_for_plays_there():
    waypoint(rig := mannequin(), place=0.7, use_tag=True, tag="tired")
    clip(rig, "Walk").tags = "tired"
    match(rig, straight(20))
    clip(rig, "Walk").tags, clip(rig, "Slow Walk").tags = "", "tired"
    match(rig)
    assert clips_played(rig)[-90] == "Slow Walk"


def test_on_an_override_a_new_walk_over_the_library_s_strip_survives_reopening(tmp_path):
    match(mannequin(), straight(3), use_strip=True)
    shot = bpy.data.collections.new("Shot")
    for item in bpy.context.scene.objects:
        shot.objects.link(item)
    bpy.data.libraries.write(str(tmp_path / "library.blend"), {shot})
    checkout.empty_file()
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, wanted):
        wanted.collections = ["Shot"]
    bpy.context.scene.collection.children.link(linked := wanted.collections[0])
    linked.override_hierarchy_create(bpy.context.scene, bpy.context.view_layer, do_fully_editable=True)
    bpy.context.scene.collection.children.unlink(linked)
    for length in (6, 5):
        match(rig := bpy.data.collections["Shot", None].objects["Mannequin"], straight(length) + ASIDE)
        go(60)
        bpy.ops.arcstride.another_take()
        before = joints(rig, frames=range(1, 250, 9))
        assert before[-1, 0, :2] == pytest.approx([length, 4], abs=0.02)
        reload(str(tmp_path / "shot.blend"))
        rig = bpy.data.collections["Shot", None].objects["Mannequin"]
        assert joints(rig, frames=range(1, 250, 9)) == pytest.approx(before, abs=1e-5)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("buttons", [("clear_bake",), ("bake_throw", "bake_throw", "clear_bake")])
def test_a_key_set_inside_the_flight_comes_back(buttons, sparse):
    made = launcher(duration=1, sparse=sparse)
    ball = made.arcstride_throw.projectile
    press("bake_throw", made)
    go(10)
    ball.location = (7, 8, 9)
    ball.keyframe_insert("location")
    for button in buttons:
        press(button, made)
    assert [[key.co[:] for key in each.keyframe_points] for each in curves(ball)] == [[(10, at)] for at in (7, 8, 9)]


def test_a_key_set_in_one_throw_outlasts_the_baking_and_clearing_of_another():
    first = launcher(duration=1)
    ball = first.arcstride_throw.projectile
    press("bake_throw", first)
    animate(ball, "location", {10: (7, 8, 9)}, "BEZIER")
    second = launcher((5, 5, 5), of=ball, start_frame=40, duration=1)
    for button in ("bake_throw", "clear_bake"):
        press(button, second)
        assert places(ball, [10])[0] == pytest.approx([7, 8, 9])


def test_an_edited_strip_of_a_throw_stays():
    made = launcher(duration=1, start_frame=30)
    animate(ball := made.arcstride_throw.projectile, "location", {1: (0, 0, 1), 9: (0, 1, 1)})
    push_down(ball)
    press("bake_throw", made)
    strip = ball.animation_data.nla_tracks[-1].strips[0]
    strip.action_frame_end = 40
    configure(made, speed=3)
    press("bake_throw", made)
    assert stacks.miss(made) < 1e-3
    press("clear_bake", made)
    assert ball.animation_data.nla_tracks[-1].strips[0] == strip


def test_a_throw_that_was_pushed_down_stays_under_a_shorter_one_and_does_not_come_back():
    press("bake_throw", made := launcher(duration=2))
    strip = push_down(made.arcstride_throw.projectile)
    kept = stacks.contents_of(strip.action)
    configure(made, duration=1, speed=3)
    press("bake_throw", made)
    assert stacks.miss(made, until=100) < 1e-3
    assert stacks.contents_of(strip.action) == kept


BUILT_ON = {
    "a camera on it": lambda member: link("Camera", bpy.data.cameras.new("Camera"), parent=member.projectile),
    "a camera tracking it": lambda member: setattr(
        link("Eye").constraints.new("TRACK_TO"), "target", member.projectile
    ),
    "a prop of one's own": lambda member: setattr(member, "projectile", box("Vase", 0.1)),
    "renamed": lambda member: setattr(member.projectile, "name", "Hero"),
    "scaled": lambda member: setattr(member.projectile, "scale", (2, 2, 2)),
    "with a mesh of its own": lambda member: setattr(member.projectile, "data", member.projectile.data.copy()),
    "re-aimed": lambda member: setattr(member, "speed", 2),
    "re-keyed": lambda member: animate(member.projectile, "location", {9: (3, 3, 3)}, "BEZIER"),
    "re-parented": lambda member: setattr(member.projectile, "parent", link("Cart")),
    "its line renamed": lambda member: setattr(member.curve, "name", "Trail"),
}


@pytest.mark.parametrize("how", BUILT_ON)
def test_a_volley_leaves_the_copies_that_the_artist_has_built_on(how):
    made = launcher(duration=1, volley_count=4, thickness=0.01, draw_on=True)
    press("bake_volley", made)
    member = bpy.data.objects["Throw.002"].arcstride_throw
    BUILT_ON[how](member)
    theirs, count = places(member.projectile, range(1, 30, 4)), len(bpy.data.objects)
    configure(made, speed=9)
    for _ in range(2):
        press("bake_volley", made)
        assert len(bpy.data.objects) == count
        assert places(member.projectile, range(1, 30, 4)) == pytest.approx(theirs)
    others = [item.arcstride_throw for item in bpy.data.objects if item.arcstride_throw.volley_of]
    assert sorted(throw.start_frame for throw in others if throw.speed > 8) == [3, 7]
    assert all(block.users for block in (*bpy.data.actions, *bpy.data.curves))


def test_a_volley_that_was_saved_or_baked_by_the_command_line_is_still_replaced(tmp_path):
    press("bake_volley", launcher(duration=1, volley_count=4))
    count = len(bpy.data.objects), len(bpy.data.actions), len(bpy.data.collections)
    bpy.context.scene.gravity.z = -5
    reload(str(tmp_path / "shot.blend"))
    assert checkout.module("operators.command").execute(["--dry-run"]) == 0
    configure(made := bpy.data.objects["Throw"], speed=12)
    press("bake_volley", made)
    assert (len(bpy.data.objects), len(bpy.data.actions), len(bpy.data.collections)) == count
    assert min(item.arcstride_throw.speed for item in bpy.data.objects if item.arcstride_throw.volley_of) > 10


def test_keys_and_drivers_on_the_line_s_data_stay():
    made = launcher(duration=1, thickness=0.02, draw_on=True)
    flight()
    data = made.arcstride_throw.curve.data
    animate(data, "bevel_depth", {1: 0.01, 21: 0.03})
    drive(data, "bevel_factor_start", None, "frame / 100")
    for settings in ({"speed": 9}, {"draw_on": False}, {"draw_on": True}):
        flight(made, **settings)
        go(11)
        assert made.arcstride_throw.curve.data == data
        assert (data.bevel_depth, data.bevel_factor_start) == pytest.approx((0.02, 0.11))
        assert (data.bevel_factor_end < 1) == made.arcstride_throw.draw_on
    animate(data, "bevel_factor_end", {11: 0.123})
    flight(made, speed=4)
    go(11)
    assert data.bevel_factor_end == pytest.approx(0.123)


@pytest.mark.parametrize(
    "touch",
    [
        lambda drawn: setattr(drawn, "name", "Trail"),
        lambda drawn: setattr(drawn, "parent", link("Cart")),
        lambda drawn: setattr(drawn.location, "x", 2),
        lambda drawn: setattr(drawn.data.splines[0].points[3].co, "z", 9),
    ],
)
def test_a_line_that_the_artist_has_changed_stays_and_the_throw_gets_a_new_one(touch):
    made = launcher(duration=1)
    flight()
    touch(drawn := made.arcstride_throw.curve)
    before = [point.co[:] for point in drawn.data.splines[0].points], drawn.location[:]
    end = flight(made, speed=12).states[-1].position
    assert ([point.co[:] for point in drawn.data.splines[0].points], drawn.location[:]) == before
    assert line(made)[-1] == pytest.approx(end, abs=1e-5)


@pytest.mark.parametrize("built_on", [False, True])
def test_a_crowd_s_copy_goes_with_its_spline_unless_it_is_built_on(built_on):
    plane()
    rig, path = mannequin(), curve(straight(2))
    for y in (2, 4):
        spline = path.data.splines.new("POLY")
        spline.points.add(1)
        spline.points.foreach_set("co", (0, y, 0, 1, 2, y, 0, 1))
    rig.arcstride_character.path = path
    bpy.ops.arcstride.match_crowd()
    if built_on:
        link("Camera", parent=bpy.data.objects["Mannequin.002"])
    path.data.splines.remove(path.data.splines[2])
    assert checkout.module("operators.command").execute(["--dry-run"]) == 0
    select(rig)
    bpy.ops.arcstride.match_crowd()
    assert len([item for item in bpy.data.objects if item.name.startswith("Mannequin Body")]) == 2 + built_on
    assert checkout.module("operators.command").execute(["--dry-run"]) == 0


def test_a_live_preview_adds_removes_and_keys_nothing():
    made, live = launcher(duration=1, thickness=0.02, draw_on=True), checkout.module("addon.live")
    flight()
    drawn = made.arcstride_throw.curve
    for step in (
        lambda: None,
        lambda: link("Twin", drawn.data),
        lambda: drawn.users_collection[0].objects.unlink(drawn),
    ):
        step()
        made.location.z += 1
        before = {block.session_uid for block in checkout.module("addon.scene").all_data()}, stacks.work()
        live._mark_stale(None)
        live._catch_up()
        assert stacks.prediction(made).points[0, 2] == pytest.approx(made.location.z)
        assert ({block.session_uid for block in checkout.module("addon.scene").all_data()}, stacks.work()) == before
