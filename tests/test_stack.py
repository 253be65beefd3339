"""A bake plays as predicted whatever the object already has, and changes nothing outside its frames."""

import bpy
import checkout
import mixes
import numpy as np
import pytest
import stacks
from stacks import drive, miss, moving_parent, played, press, push_down
from stage import animate, box, configure, curve, curves, flight, go, launcher, link, places, plane, refused, select
from test_retargeting import rigify
from walking import BEND, joints, mannequin, match, straight


@pytest.mark.parametrize("name", [name for name in mixes.STACKS if name != "a constraint"])
def test_a_throw_plays_on_its_line_and_clears_without_a_trace(name):
    plane()
    made = launcher(start_frame=mixes.RELEASE, duration=2)
    ball, frames = made.arcstride_throw.projectile, np.arange(1, 150, 0.7)
    ball.rotation_mode = "XYZ"
    mixes.STACKS[name](mixes.ThrowRequest(np.random.default_rng(1), 0, 1), ball)
    before, arranged = played(ball, frames), stacks.arrangement(ball)
    earlier = frames < mixes.RELEASE - 0.1
    for speed in (5, 7):
        configure(made, speed=speed)
        press("bake_throw", made)
        assert miss(made) < 1e-3
        if np.ptp(before, axis=0).any():
            assert played(ball, frames[earlier]) == pytest.approx(before[earlier], abs=1e-4)
    press("clear_bake", made)
    assert played(ball, frames) == pytest.approx(before, abs=1e-5)
    assert stacks.arrangement(ball) == arranged or name == "a shared action"


def test_a_prop_that_is_parented_to_a_hand_stays_where_it_comes_to_rest():
    plane()
    match(rig := mannequin(), straight(8))
    prop = box("Prop", 0.05, parent=rig, parent_type="BONE", parent_bone="hand.R")
    made = launcher((2, 1, 1), of=prop, shape="SPHERE", start_frame=40, rolling_resistance=1)
    held = played(prop, range(1, 40))
    press("bake_throw", made)
    assert stacks.prediction(made).frames[1] < 150
    assert miss(made, until=250) < 1e-3
    assert played(prop, range(1, 40)) == pytest.approx(held, abs=1e-5)


@pytest.mark.parametrize("kind", ["CHILD_OF", "LIMIT_LOCATION"])
def test_a_constraint_that_keys_can_work_with_is_no_reason_to_refuse(kind):
    made = launcher(duration=1)
    added = made.arcstride_throw.projectile.constraints.new(kind)
    if kind == "CHILD_OF":
        added.target = moving_parent(link("Rider"))
    else:
        added.use_min_z, added.min_z = True, -5
    press("bake_throw", made)
    assert miss(made, until=100) < 1e-3


def test_drivers_on_both_a_channel_and_its_delta_are_named():
    made = launcher(duration=1)
    for path in ("location", "delta_location"):
        drive(made.arcstride_throw.projectile, path, 0, "1")
    refused(bpy.ops.arcstride.bake_throw, "the driver of")
    assert not made.arcstride_throw.curve


def test_a_constraint_that_lets_go_in_time_is_honoured_and_one_that_does_not_is_named():
    made = launcher(start_frame=20, duration=1)
    ball = made.arcstride_throw.projectile
    (holds := ball.constraints.new("COPY_LOCATION")).target = hand = link("Hand")
    animate(hand, "location", {1: (0, 2, 1), 60: (0, 0, 1)})
    animate(holds, "influence", {1: 1.0, 20: 0.0}, "CONSTANT")
    held = played(ball, range(1, 20))
    press("bake_throw", made)
    assert miss(made) < 1e-3
    assert played(ball, range(1, 20))[:, :3, 3] == pytest.approx(held[:, :3, 3], abs=1e-5)
    configure(made, start_frame=5)
    kept = stacks.work()
    refused(bpy.ops.arcstride.bake_throw, "the constraint 'Copy Location'")
    assert stacks.work() == kept


@pytest.mark.parametrize("frame", [270_000, 864_000, 1_048_570, -1_048_570])
def test_any_legal_frame_can_be_thrown_on(frame):
    plane()
    hand, side = link("Hand"), np.sign(frame)
    animate(hand, "location", {frame - 20: (0, 0, 0), frame + 4: (0, 2, 0)})
    bpy.context.scene.frame_start = max(frame - 10, 0)
    made = launcher(start_frame=frame, duration=0.15 if frame > 1e6 else 2, spin=(0, 40, 0), holder=hand)
    press("bake_throw", made)
    assert stacks.prediction(made).flight.states[0].velocity == pytest.approx((5, 2, 4), abs=0.01)
    assert side < 0 or miss(made) < 1e-3


@pytest.mark.parametrize("stretched", [200, 50, 130])
def test_time_stretching_slows_the_throw_with_the_hand(stretched):
    plane()
    animate(hand := link("Hand"), "location", {1: (0, 0, 1), 61: (0, 5, 1)})
    made = launcher(holder=hand, start_frame=31, duration=2)
    press("bake_throw", made)
    ball, frames = made.arcstride_throw.projectile, range(1, 80)
    plain = played(ball, frames)
    bpy.context.scene.render.frame_map_new = stretched
    press("bake_throw", made)
    assert played(ball, frames[2:]) == pytest.approx(plain[2:], abs=1e-3)
    assert played(ball, [20, 31])[:, :3, 3] == pytest.approx(played(hand, [20, 31])[:, :3, 3], abs=1e-3)


@pytest.mark.parametrize("shape", ["SPHERE", "HULL"])
@pytest.mark.parametrize("grown", [10, 30])
def test_a_prop_whose_scale_is_keyed_rests_on_the_floor(shape, grown):
    plane()
    bpy.ops.mesh.primitive_uv_sphere_add(radius=0.1) if shape == "SPHERE" else bpy.ops.mesh.primitive_cube_add(size=0.2)
    animate(prop := bpy.context.object, "scale", {1: (1, 1, 1), grown: (3.3, 3.3, 3.3)})
    go(1)
    made = launcher((0, 0, 2), of=prop, start_frame=20, rolling_resistance=1)
    assert made.arcstride_throw.shape == shape
    press("bake_throw", made)
    assert places(prop, [250])[0, 2] == pytest.approx(0.33, abs=2e-3)


def test_a_volley_from_a_moving_hand_holds_each_copy_before_it_goes():
    animate(hand := link("Hand"), "location", {1: (0, 0, 1), 201: (0, 10, 1)})
    press("bake_volley", launcher(holder=hand, start_frame=100, duration=0.5, volley_count=3))
    for throw in (item.arcstride_throw for item in bpy.data.objects if item.arcstride_throw.volley_of):
        poses = played(throw.projectile, frames := [50, throw.start_frame - 20, throw.start_frame])
        assert np.linalg.det(poses) == pytest.approx([0, 1, 1], abs=1e-4)
        assert poses[1:, :3, 3] == pytest.approx(places(hand, frames[1:]), abs=1e-3)


@pytest.fixture
def walked():
    """A character, and its walk with nothing in the way."""
    match(rig := mixes.with_a_finger(mannequin()), BEND / 2, start_frame=mixes.RELEASE)
    frames = range(mixes.RELEASE, 160, 7)
    truth = joints(rig, frames=frames)
    bpy.data.actions.remove(rig.animation_data.action)
    for bone in rig.pose.bones:
        bone.matrix_basis.identity()
    return rig, frames, truth


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("name", "travel"),
    [
        *((name, "HIPS") for name in ("an empty combine layer", "an empty half layer", "solo", "a strip on the thigh")),
        *((name, travel) for name in ("a moving parent", "a delta", "a turned delta") for travel in ("HIPS", "OBJECT")),
        ("sampled hips", "ROOT"),
        ("a driver", "OBJECT"),
    ],
)
def test_a_walk_plays_on_its_path(walked, name, travel):
    rig, frames, truth = walked
    mixes.WALK_STACKS[name](mixes.ThrowRequest(np.random.default_rng(1), 0, 1), rig)
    before, kept = joints(rig, frames=range(1, mixes.RELEASE, 4)), stacks.work()
    for _ in range(2):
        match(rig, travel=travel)
        assert joints(rig, frames=frames) == pytest.approx(truth, abs=1e-3)
        mixes.is_intact(kept)
        if kept[2] or name in ("sampled hips", "a moving parent", "a driver"):
            assert joints(rig, frames=range(1, mixes.RELEASE, 4)) == pytest.approx(before, abs=1e-5)


def test_a_clip_that_is_playing_goes_on_until_a_later_walk_starts():
    rig = mannequin()
    checkout.module("addon.versions").assign_action(rig, bpy.data.actions["Start (procedural)"])
    before = joints(rig, frames=range(1, 200, 9))
    match(rig, straight(2), start_frame=200)
    assert joints(rig, frames=range(1, 200, 9)) == pytest.approx(before, abs=1e-5)
    assert joints(rig, frames=[400])[0, 0, :2] == pytest.approx([2, 0], abs=0.02)


def test_later_animation_takes_over_from_a_walk(walked):
    rig, frames, truth = walked
    animate(rig.pose.bones["hips"], "location", {300: (0, 1, 0), 320: (1, 0, 0)})
    later = joints(rig, frames=range(300, 330, 5))
    match(rig)
    assert joints(rig, frames=frames) == pytest.approx(truth, abs=1e-3)
    assert joints(rig, frames=[299])[0, 0, :2] == pytest.approx(BEND[-1, :2] / 2, abs=0.02)
    assert joints(rig, frames=range(300, 330, 5)) == pytest.approx(later, abs=1e-5)


@pytest.mark.parametrize("start", [1, 30])
def test_animation_that_is_still_going_on_takes_over_at_once_and_the_walk_is_the_active_action(start):
    animate((rig := mannequin()).pose.bones["hips"], "location", {1: (0, 1, 0), 400: (1, 0, 0)})
    outside = [*range(1, start), *range(200, 420, 20)]
    before = joints(rig, frames=outside)
    for length in (3, 2):
        match(rig, straight(length), start_frame=start)
        assert joints(rig)[[0, -1], 0, :2] == pytest.approx(np.array([(0, 0), (length, 0)]), abs=0.02)
        assert joints(rig, frames=outside) == pytest.approx(before, abs=1e-5)
    bpy.ops.arcstride.add_polish_layer()
    assert joints(rig, frames=outside) == pytest.approx(before, abs=1e-5)


def test_a_walk_goes_with_a_ship_that_carries_its_path(walked):
    rig, frames, truth = walked
    ship = rig.arcstride_character.path.parent = moving_parent(rig)
    go(1)
    match(rig)
    on_deck = [
        np.c_[pose, np.ones(len(pose))] @ deck[:3].T for pose, deck in zip(truth, played(ship, frames), strict=True)
    ]
    assert joints(rig, frames=frames) == pytest.approx(np.array(on_deck), abs=1e-3)


def test_a_walk_that_cannot_play_is_rolled_back_with_the_cause():
    match(rig := mannequin(), straight(3), use_strip=True)
    rig.pose.bones["shin.L"].constraints.new("DAMPED_TRACK").target = link("Anchor")
    kept, plan = stacks.work(), rig.arcstride_character.plan
    rig.arcstride_character.path = curve(straight(5))
    refused(bpy.ops.arcstride.match_path, "the constraint 'Damped Track' on its bone 'shin.L'")
    assert (stacks.work(), rig.arcstride_character.plan) == (kept, plan)
    assert [(track.name, track.mute) for track in rig.animation_data.nla_tracks] == [("Arcstride Walk", False)]


@pytest.mark.skipif(bpy.app.version < (4, 4), reason="actions have no slots")
def test_entering_from_an_action_with_two_slots_uses_this_character_s():
    other, rig = mannequin(), mannequin()
    for bone in other.pose.bones:
        animate(bone, "location", {1: (0, 0, 0), 9: (0, 0.2, 0)})
    entry = other.animation_data.action
    rig.animation_data_create().action, other.animation_data.action = entry, None
    rig.animation_data.action_slot = entry.slots.new("OBJECT", "Second")
    animate(rig.pose.bones["head"], "location", {1: (0, 0, 0), 9: (0.05, 0, 0)})
    posed = joints(rig, ["head", "hips"], [5])
    for _ in range(2):
        match(rig, straight(3), entry=entry, start_frame=20)
        assert joints(rig, ["head", "hips"], [5]) == pytest.approx(posed, abs=1e-4)


def test_the_buttons_work_in_tweak_mode():
    match(rig := mannequin(), straight(2), use_strip=True)
    made = launcher((0, 5, 1), start_frame=20, duration=1)
    animate(ball := made.arcstride_throw.projectile, "location", {1: (0, 0, 1), 9: (0, 1, 1)})
    push_down(ball)
    for item, subject, button in ((rig, rig, "add_polish_layer"), (ball, made, "bake_throw")):
        track = item.animation_data.nla_tracks.active = item.animation_data.nla_tracks[0]
        track.strips[0].select, item.animation_data.use_tweak_mode = True, True
        press(button, subject)
    assert rig.animation_data.action.name == "Mannequin Polish"
    assert miss(made) < 1e-3


NAN = float("nan")
UNSOUND = {
    "gravity is not a finite": lambda _: setattr(bpy.context.scene.gravity, "z", NAN),
    "'Throw' is not a finite": lambda made: setattr(made.location, "x", NAN),
    "'Ball' is not a finite": lambda made: setattr(made.arcstride_throw.projectile.location, "x", NAN),
    "'Floor' is not a finite": lambda _: setattr(bpy.data.objects["Floor"].scale, "x", NAN),
    "'Cart' is not a finite": lambda _: with_a_nan_key(box("Cart", 1)),
    "'Hand' is not a finite|'Throw' is not a finite": lambda made: setattr(
        made, "parent", with_a_nan_key(link("Hand"))
    ),
    "'Target' is not a finite": lambda made: configure(made, target=link("Target", location=(NAN, 0, 0)), catch=True),
    "parent of 'Ball' is scaled to zero": lambda made: setattr(
        made.arcstride_throw.projectile, "parent", link("Speck", scale=(0, 0, 0))
    ),
}


def with_a_nan_key(item):
    animate(item, "location", {1: (9, 0, 0), 20: (9, 1, 0)})
    curves(item)[0].keyframe_points[1].co.y = NAN
    return item


@pytest.mark.parametrize("cause", UNSOUND)
def test_a_throw_among_unsound_numbers_is_refused_by_name(cause):
    plane()
    UNSOUND[cause](made := launcher(start_frame=10, duration=1))
    refused(bpy.ops.arcstride.bake_throw, cause)
    if made.arcstride_throw.target:
        refused(bpy.ops.arcstride.aim, cause)


def test_a_walk_among_unsound_numbers_is_refused_by_name():
    rig = mannequin()
    character, rig.parent = rig.arcstride_character, link("Speck", scale=(0, 0, 0))
    character.path = curve(straight(2))
    select(rig)
    refused(bpy.ops.arcstride.match_path, "parent of 'Mannequin' is scaled to zero")
    rig.parent, rig.location.x = None, NAN
    select(rig)
    refused(bpy.ops.arcstride.match_path, "'Mannequin' is not a finite")
    rig.location.x, character.facing, character.facing_object = 0, "OBJECT", with_a_nan_key(link("Bird"))
    refused(bpy.ops.arcstride.match_path, "'Bird' is not a finite")
    character.facing = "PATH"
    checkout.module("addon.versions").action_curves(character.clips[1].action)[0].keyframe_points[0].co.y = NAN
    for clip in character.clips:
        clip.enabled = clip == character.clips[1]
    refused(bpy.ops.arcstride.match_path, "has a key that is not a finite")


def test_a_flight_past_the_last_legal_frame_gives_a_result():
    plane()
    animate(box("Cart", 1), "location", {1: (9, 0, 0), 20: (9, 1, 0)})
    launcher(start_frame=1_048_574, duration=1)
    assert flight().duration == pytest.approx(1)
    assert bpy.ops.arcstride.bake_throw() == {"FINISHED"}


@pytest.mark.parametrize("name", ["mannequiny.glb", "Knight.glb", "mixamo_t_pose.fbx"])
def test_a_character_walks_as_it_was_imported_with_one_of_its_takes_playing(name, shared):
    path = str(shared / "mocap/characters" / name)
    bpy.ops.import_scene.fbx(filepath=path) if name.endswith("fbx") else bpy.ops.import_scene.gltf(filepath=path)
    select(rig := next(item for item in bpy.context.scene.objects if item.type == "ARMATURE"))
    take = rig.animation_data.action
    match(rig, straight(2))
    bpy.ops.arcstride.find_bones()
    assert joints(rig, [rig.arcstride_character.bones.hips], [250])[0, 0, :2] == pytest.approx([2, 0], abs=0.03)
    assert take.use_fake_user


@pytest.mark.parametrize("travel", ["HIPS", "ROOT", "OBJECT"])
def test_a_tilted_rig_with_connected_hips_and_a_nearly_even_scale_stays_on_a_long_path(travel):
    rig = mannequin()
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["root"].tail = rig.data.edit_bones["hips"].head
    rig.data.edit_bones["hips"].use_connect = True
    bpy.ops.object.mode_set(mode="OBJECT")
    rig.arcstride_character.clips.clear()
    rig.scale, rig.rotation_euler = (1.0015, 1, 1), (0.0123, 0.0077, 0.4)
    match(rig, straight(60), travel=travel)
    assert joints(rig, frames=[2000])[0, 0, :2] == pytest.approx([60, 0], abs=0.02)


def test_rigify_walks_after_hand_animation_and_keeps_its_switches():
    source, rig = mannequin(), rigify()
    animate(rig.pose.bones["torso"], "location", {1: (0, 0, 0), 50: (0, 0, -0.2)})
    animate(rig.pose.bones["hips"], "location", {1: (0, 0, 0), 50: (0.2, 0, 0)})
    rig.pose.bones["thigh_parent.L"]["IK_parent"] = 0
    before = joints(rig, ["DEF-spine", "DEF-foot.L"], range(1, 100, 9))
    match(rig, straight(3), library=source, start_frame=100)
    assert joints(rig, ["DEF-spine", "DEF-foot.L"], range(1, 100, 9)) == pytest.approx(before, abs=1e-4)
    assert rig.pose.bones["thigh_parent.L"]["IK_parent"] == 0
    assert joints(rig, ["DEF-spine"], [300])[0, 0, :2] == pytest.approx([3, 0], abs=0.08)
