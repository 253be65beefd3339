"""Walks are keyed on whatever drives a rig, and judged by what Blender evaluates."""

from dataclasses import replace

import bpy
import checkout
import numpy as np
import pytest
import stacks
from mathutils import Quaternion
from rigging import add_bone, add_ik, add_skin, constrain, control, copy_bone, generated, without_root
from scipy.spatial.transform import Rotation
from stage import animate, curve, go, link, mesh, refused, select
from walking import BEND, MANNEQUIN, TOES, joints, mannequin, match, only, remarks, review, slide, straight

actions, sampling = checkout.module("addon.walk.actions"), checkout.module("addon.walk.sampling")
skeletons, versions = checkout.module("core.rig.skeleton"), checkout.module("addon.versions")
FRAMES = np.arange(1.0, 5)


def random_rig(chance, count=10):
    rig = link("Tree", bpy.data.armatures.new("Tree"))
    select(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    bones = []
    for index in range(count):
        bone = rig.data.edit_bones.new(f'b"{index}')
        bone.head, bone.tail, bone.roll = *chance.normal(size=(2, 3)), chance.uniform(-3, 3)
        if (parent := chance.integers(max(index - 3, -1), index)) >= 0:
            bone.parent = bones[parent]
        bones.append(bone)
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def evaluated(rig, names, frames=FRAMES):
    """Return (frames, bones, 4, 4) matrices in armature space."""
    matrices = []
    for frame in frames:
        bpy.context.scene.frame_set(int(frame))
        matrices.append([np.array(rig.pose.bones[name].matrix, float) for name in names])
    return np.array(matrices)


def shuffled_skeleton(rig, chance):
    """Return the rig's bones at rest, in a random order and with random parents."""
    names = tuple(str(name) for name in chance.permutation(rig.data.bones.keys()))
    parents = tuple(int(chance.integers(-1, index)) for index in range(len(names)))
    world = np.array([*(np.array(rig.data.bones[name].matrix_local, float) for name in names), np.eye(4)])
    local = np.linalg.inv(world[list(parents)]) @ world[:-1]
    rotations = np.roll(Rotation.from_matrix(local[:, :3, :3]).as_quat(), 1, axis=1)
    return skeletons.Skeleton(names, parents, local[:, :3, 3], rotations, np.zeros((len(names), 3)))


def assert_plays(rig, motion, tolerance=1e-4):
    played = evaluated(rig, motion.skeleton.names)
    assert played[..., :3, 3] == pytest.approx(motion.positions(), abs=tolerance)
    for bone in range(played.shape[1]):
        axes = np.array([Quaternion(rotation).to_matrix() for rotation in motion.world(bone)[1]])
        columns = played[:, bone, :3, :3]
        assert columns / np.linalg.norm(columns, axis=1, keepdims=True) == pytest.approx(axes, abs=tolerance)


@pytest.mark.parametrize("seed", range(4))
def test_a_motion_of_any_hierarchy_is_written_and_read_by_bone_name(seed):
    chance = np.random.default_rng(seed)
    rig = random_rig(chance)
    skeleton = shuffled_skeleton(rig, chance)
    turns = chance.normal(size=(len(skeleton.names), len(FRAMES), 4))
    motion = replace(
        skeleton.rest, frames=len(FRAMES), rotations=list(turns / np.linalg.norm(turns, axis=2)[..., None])
    )
    action = actions.write_motion(rig, motion, "Motion", FRAMES)
    versions.assign_action(rig, action)
    assert_plays(rig, motion)
    assert_plays(rig, sampling.read_motion(rig, shuffled_skeleton(rig, chance), action, 24, 24, FRAMES))


def with_random_inheritance(rig, chance, even):
    modes = [item.identifier for item in bpy.types.Bone.bl_rna.properties["inherit_scale"].enum_items]
    for bone in rig.pose.bones:
        bone.bone.inherit_scale = chance.choice(modes)
        bone.bone.use_inherit_rotation, bone.bone.use_local_location = (chance.random(2) < 0.6).tolist()
        bone.rotation_mode = chance.choice(["QUATERNION", "ZXY"])
        if chance.random() < 0.6:
            bone.scale = np.broadcast_to(chance.choice([0.7, 0.85, 1.2, 1.4], 1 if even else 3), 3)
    return rig


def assert_points(rig, motion):
    """Under shear a bone has no one rotation, but it has a head and a direction."""
    played = evaluated(rig, motion.skeleton.names)
    assert played[..., :3, 3] == pytest.approx(motion.positions(), abs=2e-4)
    along = np.stack([motion.point(bone, np.array([0, 1, 0])) for bone in range(played.shape[1])], axis=1)
    directions = played[..., :3, 1] / np.linalg.norm(played[..., :3, 1], axis=2, keepdims=True)
    assert directions == pytest.approx(along - motion.positions(), abs=2e-4)


@pytest.mark.parametrize("seed", range(12))
def test_every_kind_of_inheritance_and_scale_is_read_and_written_as_blender_evaluates_it(seed):
    chance, even = np.random.default_rng(seed), seed % 3 == 0
    rig = with_random_inheritance(random_rig(chance), chance, even)
    skeleton, check = shuffled_skeleton(rig, chance), assert_plays if even else assert_points
    build = [bone.scale.copy() for bone in rig.pose.bones]
    for bone in rig.pose.bones:
        path = "rotation_quaternion" if bone.rotation_mode == "QUATERNION" else "rotation_euler"
        for name in ("location", path):
            animate(bone, name, {frame: chance.normal(size=len(getattr(bone, name))) for frame in FRAMES})
        if seed % 2 and chance.random() < 0.3:
            animate(bone, "scale", {frame: np.full(3, chance.uniform(0.5, 2)) for frame in FRAMES})
    motion = sampling.read_motion(rig, skeleton, rig.animation_data.action, 24, 24, FRAMES)
    check(rig, motion)

    rig.animation_data.action = None
    for bone, scale in zip(rig.pose.bones, build, strict=True):
        bone.scale = scale
    versions.assign_action(rig, actions.write_motion(rig, motion, "Motion", FRAMES))
    check(rig, motion)


SHORT = BEND[:70]


def walker():
    return only(mannequin(), "Idle", "Walk")


def planned(rig, names=MANNEQUIN):
    walk = review(rig).walk
    return walk.motion.positions(list(map(walk.motion.skeleton.names.index, names))) * walk.plan.database.scale


def walks_as_planned(rig, within=1e-3, names=MANNEQUIN, **settings):
    match(rig, SHORT, **settings)
    poses = joints(rig, names)
    assert poses == pytest.approx(planned(rig, names), abs=within)
    assert poses[-1, 0, :2] == pytest.approx(SHORT[-1, :2], abs=0.03)
    assert slide(poses[:, TOES]) < 0.01 + within
    return poses


def hinged(rig):
    rig.arcstride_character.clips.clear()  # their keys are for bones that inherit
    for name in ("thigh.L", "foot.R", "head", "upper_arm.L"):
        rig.data.bones[name].use_inherit_rotation = False
    rig.data.bones["hips"].use_local_location = False


def reversed_feet(rig):
    """The target is connected to a chain of roll bones, and the foot aims at a second target."""
    for side in "LR":
        ankle, ball = (rig.data.bones[f"{part}.{side}"].head_local.copy() for part in ("foot", "toe"))
        handle = control(rig, f"handle.{side}", (ankle.x, 0.05, 0), parent="root")
        roll = add_bone(rig, f"roll.{side}", ball, ankle, handle)
        constrain(rig, f"shin.{side}", "IK", control(rig, f"ankle.{side}", ankle, parent=roll), chain_count=2)
        constrain(rig, f"foot.{side}", "DAMPED_TRACK", control(rig, f"ball.{side}", ball, parent=handle))


def control_skeleton(rig):
    """The legs copy a second pair, which has the IK. Its target follows the root by a constraint."""
    for side in "LR":
        parent = "hips"
        for part in ("thigh", "shin", "foot"):
            parent = copy_bone(rig, f"ctrl {part}.{side}", f"{part}.{side}", parent)
            constrain(rig, f"{part}.{side}", "COPY_TRANSFORMS", parent)
        target = add_ik(rig, f"ctrl shin.{side}", pole=1.0, end=parent)
        constrain(rig, target, "CHILD_OF", "root")
    rig.arcstride_character.travel = "ROOT"


def added_rotations(rig):
    """As MMD's deforming legs do, these add the local rotations of a second pair."""
    for side in "LR":
        parent = "hips"
        for part in ("thigh", "shin", "foot"):
            parent = copy_bone(rig, f"ctrl {part}.{side}", f"{part}.{side}", parent)
            spaces = {"owner_space": "LOCAL", "target_space": "LOCAL"}
            constrain(rig, f"{part}.{side}", "COPY_ROTATION", parent, mix_mode="AFTER", **spaces)
        add_ik(rig, f"ctrl shin.{side}")


def on_both(part, end=None, **settings):
    return lambda rig: [add_ik(rig, f"{part}.{side}", end=end and f"{end}.{side}", **settings) for side in "LR"]


def on_the_object(rig):
    rig.location, rig.rotation_euler.z, rig.arcstride_character.travel = (1, 2, 0), 1, "OBJECT"
    on_both("shin", "foot", as_object=True, parent=rig, pole=-1.57)(rig)


RIGGINGS = {
    "inherit rotation off": hinged,
    "bone targets": on_both("shin"),
    "poles and copied feet": on_both("shin", "foot", pole=-1.57, parent="root"),
    "chains of three that copy rotation": on_both("foot", chain_count=3, use_rotation=True, pole=0.4),
    "half influence": on_both("shin", influence=0.5),
    "arms": on_both("forearm", "hand", pole=3.0),
    "empties": on_both("shin", "foot", as_object=True, pole=0.7),
    "empties for arms": on_both("forearm", as_object=True),
    "empties on the object": on_the_object,
    "reversed feet": reversed_feet,
    "a control skeleton": control_skeleton,
    "added rotations": added_rotations,
}


@pytest.mark.sweep
@pytest.mark.parametrize("rigging", RIGGINGS)
def test_a_rigged_mannequin_walks_as_planned_and_again_the_same(rigging):
    RIGGINGS[rigging](rig := walker())
    poses = walks_as_planned(rig, 2e-3)
    assert not remarks(rig)
    checkout.module("addon.caches").forget_all()
    bpy.ops.arcstride.bake_again()
    assert joints(rig, frames=[1, 40, 70]) == pytest.approx(poses[[0, 39, 69]], abs=1e-3)


@pytest.mark.numerics
def test_a_scaled_root_makes_a_larger_character_and_keeps_its_scale():
    rig = walker()
    usual = walks_as_planned(rig)
    rig.pose.bones["root"].scale = (1.1,) * 3
    for travel in ("HIPS", "ROOT"):
        poses = walks_as_planned(rig, travel=travel, speed=1.32)
        assert rig.pose.bones["foot.L"].matrix.to_scale()[:] == pytest.approx((1.1,) * 3, abs=1e-4)
        assert poses[0, :, 2] == pytest.approx(1.1 * usual[0, :, 2], abs=0.005)


@pytest.mark.numerics
def test_feet_stay_planted_under_uneven_scale_on_connected_bones():
    rig = walker()
    bpy.ops.object.mode_set(mode="EDIT")
    for side in "LR":
        for part in ("shin", "foot", "toe"):
            rig.data.edit_bones[f"{part}.{side}"].use_connect = True
    bpy.ops.object.mode_set(mode="OBJECT")
    rig.pose.bones["hips"].scale = (1.2, 1, 1.2)
    rig.arcstride_character.clips.clear()
    match(rig, SHORT)
    feet = ["hips", "foot.L", "foot.R"]
    assert joints(rig, feet) == pytest.approx(planned(rig, feet), abs=0.004)


@pytest.mark.numerics
def test_a_knee_that_is_held_to_a_hinge_still_plants_its_foot_and_a_stiff_one_is_refused():
    rig = walker()
    hinge = {"use_limit_y": True, "use_limit_z": True, "min_z": 0.05, "max_z": 0.05, "owner_space": "LOCAL"}
    limit = constrain(rig, "shin.L", "LIMIT_ROTATION", **hinge)
    rig.arcstride_character.clips.clear()
    match(rig, SHORT)
    feet = ["foot.L", "toe.L"]
    assert joints(rig, feet) == pytest.approx(planned(rig, feet), abs=0.003)
    limit.use_limit_x = True
    refused(bpy.ops.arcstride.match_path, "the constraint 'Limit Rotation' on its bone 'shin.L'")


@pytest.mark.numerics
def test_the_animator_s_foot_control_is_keyed_and_not_the_bones_under_it():
    reversed_feet(rig := walker())
    match(rig, SHORT)
    keyed = {curve.group.name for curve in versions.action_curves(rig.animation_data.action)}
    assert {"handle.L", "handle.R"} <= keyed
    assert not keyed & {"roll.L", "ankle.L", "ball.L"}


@pytest.mark.sweep
@pytest.mark.parametrize("by", ["constraint", "driver"])
def test_a_reverse_foot_whose_pivot_a_roll_control_turns_stays_on_its_footsteps(by):
    rig = walker()
    for side in "LR":
        foot, toe = (rig.data.bones[f"{part}.{side}"] for part in ("foot", "toe"))
        ankle, ball, tip = foot.head_local.copy(), toe.head_local.copy(), toe.tail_local.copy()
        handle = control(rig, f"handle.{side}", (ankle.x, 0.05, 0), parent="root")
        on_tip = add_bone(rig, f"tip.{side}", tip, ball, handle)
        on_ball = add_bone(rig, f"ball.{side}", ball, ankle, on_tip)
        constrain(rig, f"shin.{side}", "IK", control(rig, f"ankle.{side}", ankle, parent=on_ball), chain_count=2)
        constrain(rig, f"foot.{side}", "DAMPED_TRACK", on_ball)
        constrain(rig, f"toe.{side}", "DAMPED_TRACK", on_tip)
        if by == "driver":
            rig.pose.bones[on_ball].rotation_mode = "XYZ"
            rig.pose.bones[on_ball].driver_add("rotation_euler", 0).driver.expression = "0"
        else:
            roll = control(rig, f"roll.{side}", (ankle.x, 0.15, 0.05), parent=handle)
            constrain(rig, on_ball, "COPY_ROTATION", roll, owner_space="LOCAL", target_space="LOCAL")
    match(rig, SHORT)
    feet = ["foot.L", "foot.R", "toe.L", "toe.R"]
    assert joints(rig, feet) == pytest.approx(planned(rig, feet), abs=0.003)


def test_a_clip_that_is_keyed_on_ik_controls_is_read_through_its_constraints():
    on_both("shin", "foot", pole=-1.57)(rig := walker())
    animate(rig.pose.bones["hips"], "location", {1: (0, 0, 0), 4: (0, -0.2, 0)})
    animate(rig.pose.bones["shin.L target"], "location", {1: (0, 0, 0), 4: (0, -0.1, 0.2)})
    skeleton = checkout.module("addon.walk.bodies").rest_pose(rig).skeleton
    assert_plays(rig, sampling.read_motion(rig, skeleton, rig.animation_data.action, 30, 30, FRAMES), 1e-3)


def test_ik_empties_follow_walk_after_walk_and_a_shifted_strip():
    on_both("shin", as_object=True, pole=0)(rig := walker())
    first = walks_as_planned(rig, 2e-3)
    match(rig, straight(2) + np.array([0, 3, 0]), start_frame=200, use_strip=True)
    second = joints(rig, frames=range(200, 260, 7))
    assert second == pytest.approx(planned(rig)[:60:7], abs=2e-3)
    rig.animation_data.nla_tracks[-1].strips[0].frame_start_ui = 230
    bpy.ops.arcstride.bake_again()
    assert joints(rig, frames=range(230, 290, 7)) == pytest.approx(second, abs=2e-3)
    assert joints(rig, frames=range(1, 80, 7)) == pytest.approx(first[:79:7], abs=1e-4)


@pytest.mark.numerics
def test_a_crowd_s_copies_get_ik_empties_of_their_own():
    on_both("shin", as_object=True)(rig := walker())
    path = rig.arcstride_character.path = curve(straight(2))
    path.data.splines.new("POLY").points.add(1)
    path.data.splines[1].points.foreach_set("co", [0, 3, 0, 1, 2, 3, 0, 1])
    select(rig)
    bpy.ops.arcstride.match_crowd()
    for member in (item for item in bpy.data.objects if item.type == "ARMATURE"):
        assert joints(member, frames=[200])[0] == pytest.approx(planned(member)[-1], abs=2e-3)
    assert bpy.data.armatures[0].users == 2


@pytest.mark.numerics
def test_what_the_artist_has_the_head_watch_and_a_hand_hold_is_left_alone():
    rig, lamp = walker(), link("Lamp", location=(1, 3, 2))
    constrain(rig, "head", "DAMPED_TRACK", lamp)
    rail = add_ik(rig, "forearm.L", as_object=True)
    animate(rail, "location", {1: (0, 0.3, 1.2), 90: (3, 1.2, 1.2)})
    held = rail.animation_data.action
    match(rig, SHORT)
    assert (lamp.animation_data, rail.animation_data.action) == (None, held)
    go(40)
    head = rig.pose.bones["head"]
    assert head.vector.angle(lamp.location - head.head) < 1e-3


@pytest.mark.numerics
def test_markers_follow_the_hands_and_feet_but_other_helpers_do_not():
    rig = walker()
    base = control(rig, "a", (0, 0, 0))
    gun = control(rig, "b", rig.data.bones["hand.R"].head_local, parent=base)
    markers = {
        gun: "hand.R",
        copy_bone(rig, "c", "hand.L", gun): "hand.L",
        copy_bone(rig, "d", "foot.L", base): "foot.L",
    }
    twist = copy_bone(rig, "e", "foot.R", "shin.R")
    match(rig, SHORT)
    assert joints(rig, list(markers)) == pytest.approx(joints(rig, list(markers.values())), abs=1e-4)
    marker, foot = np.swapaxes(evaluated(rig, ["d", "foot.L"], [30, 40]), 0, 1)
    assert marker == pytest.approx(foot, abs=1e-4)
    assert np.abs(np.diff(evaluated(rig, [twist, "foot.R"], [30, 40]), axis=1)).max() > 0.1


@pytest.mark.sweep
@pytest.mark.parametrize("renamed", ["in the metarig", "after generating"])
def test_rigify_walks_the_same_under_any_names(renamed):
    chance, names = np.random.default_rng(0), {}

    def noise(name):
        return names.setdefault(name, "".join(chance.choice(list("abcdefgh"), 8)))

    source, watched = walker(), [f"DEF-{part}" for part in ("spine", "shin.L", "toe.R", "hand.L", "spine.006")]
    match(plain := add_skin(generated()), SHORT, library=source)
    if renamed == "in the metarig":
        rig = add_skin(generated(rename=noise))
        same = [f"DEF-{names[name.removeprefix('DEF-')]}" for name in watched]
    else:
        rig = add_skin(generated())
        for bone in list(rig.data.bones):
            bone.name = noise(bone.name)
        same = [names[name] for name in watched]
    match(rig, SHORT, library=source)
    frames = range(1, 100, 11)
    assert joints(rig, same, frames) == pytest.approx(joints(plain, watched, frames), abs=1e-3)
    assert joints(rig, same, [150])[0, 0, :2] == pytest.approx(SHORT[-1, :2], abs=0.08)


def with_flat_fingers(rig):
    hand = rig.data.bones["hand.L"]
    tail, step = np.array(hand.tail_local), np.array(hand.tail_local - hand.head_local) * 0.3
    for digit in range(4):
        parent, start = "hand.L", tail + np.array([0, 0.02 * digit - 0.03, 0])
        for joint in range(3):
            parent = add_bone(rig, f"f{digit}{joint}", start + joint * step, start + (joint + 1) * step, parent)
    return rig


@pytest.mark.sweep
@pytest.mark.parametrize("where", ["action", "strip", "combining strip", "walk"])
def test_the_artist_s_finger_keys_win_over_the_walk_s_even_if_straight(where):
    source, rig = walker(), with_flat_fingers(walker())
    rig.arcstride_character.library = source
    bent, straight_one, other = (rig.pose.bones[name] for name in ("f01", "f11", "f21"))
    if where == "walk":
        match(rig, straight(2))
    fist = Quaternion((1, 0, 0), 1.2)
    animate(bent, "rotation_quaternion", {1: fist, 40: fist})
    animate(straight_one, "rotation_quaternion", {1: Quaternion(), 40: Quaternion()})
    if "strip" in where:
        stacks.push_down(rig)
        rig.animation_data.nla_tracks[0].strips[0].blend_type = "REPLACE" if where == "strip" else "COMBINE"
    for length in (1.5, 2.5):
        match(rig, straight(length))
        go(20)
        assert bent.rotation_quaternion[:] == pytest.approx(fist[:], abs=1e-5)
        assert straight_one.rotation_quaternion.angle == pytest.approx(0, abs=1e-3)
        assert other.rotation_quaternion.angle > 0.1, "the rest are relaxed"


def vertices(frames):
    found = []
    for frame in frames:
        go(frame)
        graph = bpy.context.evaluated_depsgraph_get()
        meshes = (item.evaluated_get(graph) for item in bpy.data.objects if item.type == "MESH")
        found.append([(item.matrix_world @ each.co)[:] for item in meshes for each in list(item.data.vertices)[::40]])
    return np.array(found)


def test_a_root_bone_is_offered_and_changes_nothing_that_is_seen():
    rig, subjects = without_root(walker()), checkout.module("addon.subjects")
    rig.data.bones["hips"].use_local_location = rig.data.bones["hips"].use_inherit_rotation = False
    rig.arcstride_character.clips.clear()
    hat = mesh("Hat", [(0, 0, 0.1)], [])
    hat.parent, hat.parent_type, hat.parent_bone = rig, "BONE", "head"
    match(rig, SHORT)
    before, rig.arcstride_character.travel = vertices([1, 30, 60]), "ROOT"
    refused(bpy.ops.arcstride.match_path, "Add Root Bone")
    assert subjects.lacks_root(rig)
    bpy.ops.object.mode_set(mode="POSE")
    bpy.ops.ed.undo_push()
    bpy.ops.arcstride.add_root_bone("EXEC_DEFAULT", True)
    assert (rig.mode, subjects.lacks_root(rig)) == ("POSE", False)
    assert vertices([1, 30, 60]) == pytest.approx(before, abs=1e-4)
    refused(bpy.ops.arcstride.add_root_bone, "has a root bone already, 'root'")

    match(rig)
    assert vertices([1, 30, 60]) == pytest.approx(before, abs=2e-3)
    assert joints(rig, ["root"], [200])[0, 0] == pytest.approx(SHORT[-1], abs=0.03)
    bpy.ops.ed.undo()
    assert "root" not in bpy.data.objects["Mannequin"].data.bones


def test_linked_bones_get_no_root(tmp_path):
    bpy.data.libraries.write(str(tmp_path / "bones.blend"), {without_root(mannequin()).data})
    checkout.empty_file()
    with bpy.data.libraries.load(str(tmp_path / "bones.blend"), link=True) as (_, wanted):
        wanted.armatures = ["Mannequin"]
    select(link("Local", wanted.armatures[0]))
    refused(bpy.ops.arcstride.add_root_bone, "linked from another file")


@pytest.mark.parametrize("as_object", [False, True])
def test_a_walk_enters_from_a_pose_that_was_made_with_ik(as_object):
    rig = walker()
    target, _ = on_both("shin", "foot", as_object=as_object, pole=-1.57)(rig)
    rig.pose.bones["hips"].location.y = -0.2
    (target if as_object else rig.pose.bones[target]).location.z += 0.1
    posed = joints(rig, frames=[1])
    bpy.ops.arcstride.enter_from_pose()
    for _ in range(2):
        match(rig, SHORT)
        assert joints(rig, frames=[1]) == pytest.approx(posed, abs=0.01)


@pytest.mark.numerics
def test_ik_empties_repeat_with_a_loop():
    on_both("shin", as_object=True)(rig := walker())
    turn = np.linspace(0, 2 * np.pi, 60)
    match(rig, np.c_[np.cos(turn), np.sin(turn), 0 * turn], loop=True)
    first, last = rig.animation_data.action.frame_range
    assert joints(rig, frames=[last + 30]) == pytest.approx(joints(rig, frames=[first + 30]), abs=1e-4)
    assert joints(rig, frames=[last + 30])[0] == pytest.approx(planned(rig)[30], abs=2e-3)


@pytest.mark.numerics
def test_travel_on_the_object_is_refused_if_it_would_leave_the_skin_behind():
    rig = walker()
    rig.children[0].parent = None
    match(rig, straight(2))
    rig.arcstride_character.travel = "OBJECT"
    refused(bpy.ops.arcstride.match_path, "'Mannequin Body' is not a child of 'Mannequin'")


@pytest.mark.numerics
def test_a_copy_with_a_scaled_root_walks_its_library_s_clips_at_its_own_size():
    source = walker()
    rig = link("Giant", source.data)
    bpy.context.view_layer.update()
    rig.pose.bones["root"].scale = (1.3,) * 3
    poses = walks_as_planned(rig, library=source, speed=1.5)
    thigh = np.linalg.norm(poses[:, 1] - poses[:, 3], axis=1)
    assert thigh == pytest.approx(1.3 * source.data.bones["thigh.L"].length, abs=1e-3)
