"""What the panel and the viewport are given to show of the body. tests/window_overlays.py checks the pixels."""

import bpy
import checkout
import numpy as np
import pytest
import snapshots
from stage import link, select
from walking import joints, mannequin


@pytest.fixture
def body_view():
    return checkout.module("addon.walk.body_view")


def test_it_names_the_found_bones_follows_the_pose_and_changes_nothing(body_view):
    rig = mannequin()
    checkout.module("addon.versions").assign_action(rig, bpy.data.actions["Run (procedural)"])
    rig.location, rig.rotation_euler.z, rig.scale = (1, 2, 3), 1, (2, 2, 2)
    truth = joints(rig, ["shin.L", "toe.L"], [9])[0]
    before = snapshots.snapshot()
    view = body_view.of(rig)
    assert (view.cause, view.unsure, view.names["shin_left"], view.names["head"]) == ("", set(), "shin.L", "head")
    assert "collar_left" not in view.names
    knee = next(joint.point for joint in view.joints if joint.role == "shin_left")
    ball = next(link.end for link in view.limbs if view.skeleton.names[link.start.bone] == "foot.L")
    assert np.array(body_view.in_world(rig, view, [knee, ball])) == pytest.approx(truth, abs=1e-4)
    assert not snapshots.differences(before, snapshots.snapshot())


def test_playback_reuses_it_and_a_mapping_or_an_edit_renews_it(body_view, monkeypatch):
    rig = mannequin()
    checkout.module("addon.versions").assign_action(rig, bpy.data.actions["Run (procedural)"])
    bpy.context.view_layer.update()
    view = body_view.of(rig)
    with monkeypatch.context() as patched:
        patched.delattr(body_view.bodies, "found_body")
        bpy.context.scene.frame_set(7)
        assert body_view.of(rig) is view
    rig.arcstride_character.bones.head = "neck"
    assert body_view.of(rig).names["head"] == "neck"
    rig.data.bones["shin.L"].name = "calf"
    bpy.context.view_layer.update()
    assert body_view.of(rig).names["shin_left"] == "calf"


def test_the_picture_has_the_left_side_on_the_right_and_the_head_on_top(body_view):
    rig = mannequin()
    rig.rotation_euler.z = 2
    red, _, blue, _ = body_view.picture(body_view.of(rig), 100).T
    left, right, trunk = (
        np.argwhere(mask) for mask in (blue > red + 0.5, red > blue + 0.5, (red > 0.8) & (blue > 0.8))
    )
    assert right[:, 0].max() <= 51 and left[:, 0].min() >= 49
    assert left[:, 1].min() < 10 and trunk[:, 1].min() > 45 and trunk[:, 1].max() > 90


def test_parts_in_doubt_are_marked_until_they_are_chosen(body_view):
    rig = mannequin()
    bpy.data.batch_remove(rig.children)
    select(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    bones = rig.data.edit_bones
    for side in "LR":  # a second pair of arms, just like the first
        parent = bones["chest"]
        for part in ("upper_arm", "forearm", "hand"):
            twin, own = bones.new(f"second {part}.{side}"), bones[f"{part}.{side}"]
            twin.head, twin.tail, twin.parent = own.head, own.tail, parent
            twin.head.z -= 0.06
            parent = twin
    bpy.ops.object.mode_set(mode="OBJECT")
    view = body_view.of(rig)
    marked = {joint.role for joint in view.joints if joint.colour[1] < 0.2}
    assert "forearm_left" in marked and "shin_left" not in marked and marked == view.unsure
    rig.arcstride_character.bones.forearm_left = "forearm.L"
    assert "forearm_left" not in body_view.of(rig).unsure


def test_a_rig_that_is_refused_says_why(body_view):
    select(bare := link("Bare", bpy.data.armatures.new("Bare")))
    bpy.context.view_layer.update()
    assert "no bones" in body_view.of(bare).cause
    bpy.ops.object.armature_add()
    assert "no pair of legs" in body_view.of(bpy.context.object).cause
    rig = mannequin()
    rig.arcstride_character.bones.hips = "gone"
    assert "'gone'" in body_view.of(rig).cause
    rig.arcstride_character.bones.hips, rig.scale.x = "", 2
    bpy.context.view_layer.update()
    assert "uneven" in body_view.of(rig).cause
