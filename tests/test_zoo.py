"""A seeded sample of real characters on real libraries, judged on the skinned mesh. `tools/quality.py` has it all."""

import importlib

import bpy
import numpy as np
import pytest
from walking import clips_played, match, remarks, review, straight, waypoint

pytestmark = pytest.mark.numerics

HIPS_AND_HEAD = ("Model:Hips", "Model:Head")


@pytest.fixture
def trials(shared):
    return importlib.import_module("trials")


def mixamo_on(trials, *patterns):
    files = [file for pattern in patterns for file in sorted(trials.zoo.MOCAP.glob(pattern))]
    rig = trials.cast(trials.zoo.PEOPLE["mixamo"], [])
    for folder in dict.fromkeys(file.parent for file in files):
        trials.zoo.give_clips(rig, [file for file in files if file.parent == folder])
    return rig


@pytest.mark.parametrize(
    ("person", "library"),
    [
        *(("mixamo", name) for name in ("no_clips", "walk_only", "in_place", "game_pack", "mixamo", "cmu", "accad")),
        ("manny", "walk_and_idle"),
    ],
)
def test_the_zoo_walks_and_runs_within_the_limits(trials, person, library):
    who, seed = trials.zoo.PEOPLE[person], len(library)
    rig = trials.cast(who, trials.zoo.LIBRARIES[library])
    cases = [trials.Case(seed, True), *[trials.Case(seed, False, running=True)] * (library in trials.WITH_A_RUN)]
    for case in cases:
        assert not case.shortfalls(case.walked(rig, who)), case
        assert not remarks(rig)


@pytest.mark.parametrize(("person", "library", "seed"), [("voxel", "in_place", 5568), ("casual", "mixamo", 10915)])
def test_a_brisk_bouncing_walk_on_short_legs_does_not_lunge(trials, person, library, seed):
    who, case = trials.zoo.PEOPLE[person], trials.Case(seed, waits=bool(seed % 2))
    assert not case.shortfalls(case.walked(trials.cast(who, trials.zoo.LIBRARIES[library]), who))


def test_random_subsets_of_clips_walk_within_the_limits(trials):
    who = trials.zoo.PEOPLE["mixamo"]
    rig = trials.with_every_set(who, leaving_out=("o3de", "cmu"))
    for seed in range(8):
        names, case = trials.use_subset(rig, seed), trials.Case(seed, waits=bool(seed % 2))
        assert not case.shortfalls(case.walked(rig, who)), names


def test_a_fast_walk_cycle_is_not_played_as_a_slow_run(trials):
    rig = mixamo_on(trials, "unreal/*.FBX")
    match(rig, straight(15), speed=2.3)
    assert "ThirdPersonWalk" not in clips_played(rig)


def carriage(rig):
    """Return how far along a straight the hips are on each frame, how high, and how far the head is ahead."""
    hips, head = importlib.import_module("score").sample(rig, HIPS_AND_HEAD).swapaxes(0, 1)
    return hips[:, 0], hips[:, 2], (head - hips)[:, 0]


def tag(rig, tags):
    for clip in rig.arcstride_character.clips:
        clip.tags = next((word for name, word in tags.items() if name in clip.action.name), "")


@pytest.mark.parametrize(
    "files", [("o3de/Crouching1.fbx", "o3de/Walk1.fbx"), ("actions/library.glb",)], ids=["capture", "pack"]
)
def test_a_crouch_plays_for_its_whole_stretch_and_only_there(trials, files):
    rig = mixamo_on(trials, *files)
    tag(rig, {"Crouch": "crouch"})
    waypoint(rig, place=0.3, use_tag=True, tag="crouch")
    waypoint(rig, place=0.5, wait=2)
    waypoint(rig, place=0.7, use_tag=True, tag="")
    match(rig, straight(12), speed=1.0)
    along, hips, _ = carriage(rig)
    assert hips[(along > 4.2) & (along < 7.8)].max() < 0.86 * hips[0]
    assert hips[(along < 3) | (along > 9)].min() > 0.9 * hips[0]
    assert not remarks(rig)


def test_the_upright_part_of_a_take_does_not_stand_in_for_its_crouch(trials):
    rig = mixamo_on(trials, "accad/Male1_B3_Walk.bvh", "actions/*Crouch*.bvh")
    tag(rig, {"Crouch": "crouch"})
    waypoint(rig, place=0.25, use_tag=True, tag="crouch")
    waypoint(rig, place=0.75, use_tag=True, tag="")
    match(rig, straight(12))
    (remark,) = remarks(rig)
    assert "the tag 'crouch' does not play" in remark


def test_styles_change_along_one_path(trials):
    rig, styles = mixamo_on(trials, "styles/*.bvh"), ("old", "proud", "tired")
    tag(rig, dict(zip(styles, styles, strict=True)))
    for index, style in enumerate(styles):
        waypoint(rig, place=(index + 1) / 4, use_tag=True, tag=style)
    match(rig, straight(20), speed=1.0)
    played, shares = (
        np.array(clips_played(rig)),
        review(rig).walk.trajectory.path.share(review(rig).walk.trajectory.distance),
    )
    for index, style in enumerate(("normal", *styles)):
        assert set(played[np.abs(shares - (index + 0.5) / 4) < 0.11]) == {f"walk_{style}"}
    along, _, stoop = carriage(rig)
    normal, old, proud, tired = (np.median(stoop[np.abs(along - middle) < 2]) for middle in (2.5, 7.5, 12.5, 17.5))
    assert min(old, tired) - 0.03 > normal > proud + 0.03


@pytest.mark.parametrize("asked", [False, True])
def test_a_wait_looks_around_only_when_asked_to(trials, asked):
    rig = mixamo_on(trials, "accad/*_A?_*.bvh", "accad/*_B[123]_*.bvh")
    tag(rig, {"LookAround": "look"} if asked else {})
    waypoint(rig, place=0.5, wait=8, use_tag=asked, tag="look")
    waypoint(rig, place=0.51, use_tag=True, tag="")
    match(rig, straight(8))
    arrives, turns = round(review(rig).walk.trajectory.arrivals[0] * 30), []
    for frame in range(arrives + 15, arrives + 225, 5):
        bpy.context.scene.frame_set(frame)
        turns.append((rig.matrix_world @ rig.pose.bones[HIPS_AND_HEAD[1]].matrix).to_quaternion())
    swing = np.degrees(max(2 * np.arccos(min(abs(turn.dot(turns[0])), 1)) for turn in turns))
    assert swing > 45 if asked else swing < 12


@pytest.mark.parametrize("first", ["A4_LookAround", "B3_Walk"])
def test_the_head_is_level_whichever_clip_of_a_skeleton_comes_first(trials, first):
    rig = mixamo_on(trials, f"accad/*_{first}.bvh")
    trials.zoo.give_clips(rig, sorted(trials.zoo.MOCAP.glob("accad/*_B1_*.bvh")))
    match(rig, straight(5))
    bpy.context.scene.frame_set(80)
    head = rig.pose.bones[HIPS_AND_HEAD[1]]
    turned = (rig.matrix_world @ head.matrix).to_3x3() @ (rig.matrix_world @ head.bone.matrix_local).to_3x3().inverted()
    assert turned[2][2] > np.cos(np.radians(18))


@pytest.mark.parametrize(("person", "speed"), [("platformer", 0.9), ("knight", 0.5), ("library", 1.2)])
def test_hand_keyed_cycles_walk_their_own_figures(trials, person, speed):
    who = trials.zoo.PEOPLE[person]
    rig = trials.cast(who, [who.file])
    match(rig, straight(5 * speed), speed=speed)
    assert any("walk" in name.casefold() for name in clips_played(rig))
    assert not remarks(rig)
    figures = trials.skin.measure(samples := trials.skin.sample(rig, who.limbs), straight(5 * speed) / samples.size)
    assert figures["longest_stride_m"] < 2.4
    assert figures["lunge_cm"] < 10
