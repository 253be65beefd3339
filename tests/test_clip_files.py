"""FBX, glTF and VRM clips as other programs export them, against the poses that Blender evaluated before export."""

import json
import struct

import bpy
import checkout
import numpy as np
import pytest
from stage import animate, link, refused, select
from walking import MANNEQUIN, captured, joints, mannequin

FRAMES = range(1, 31)
VRM_BONES = {"hips": "hips", "head": "neck", "leftUpperLeg": "thigh.L", "rightToes": "toe.R", "spine": "spine"}


def play(rig, action):
    checkout.module("addon.versions").assign_action(rig, action)


def performer(*names):
    """The mannequin with only these clips, playing the first."""
    rig = mannequin()
    kept = [bpy.data.actions[f"{name} (procedural)"] for name in names]
    bpy.data.batch_remove([action for action in bpy.data.actions if action not in kept])
    play(rig, kept[0])
    bpy.context.scene.frame_end = FRAMES[-1]
    return rig


def travelling(item):
    animate(item, "location", {1: (0, 0, 0), 30: (1, 2, 0)})
    animate(item, "rotation_euler", {1: (0, 0, 0.3), 30: (0, 0, 1)})


def export(path, **options):
    if path.suffix == ".fbx":
        bpy.ops.export_scene.fbx(
            filepath=str(path),
            bake_anim_use_all_actions=False,
            bake_anim_use_nla_strips=False,
            bake_anim_simplify_factor=0,
            add_leaf_bones=False,
        )
    else:
        bpy.ops.export_scene.gltf(filepath=str(path), **{"export_animation_mode": "ACTIVE_ACTIONS"} | options)


def imported(path):
    checkout.empty_file()
    link("hips")  # so that the importers must number their own
    select()
    return captured(path.parent, path.name)


def assert_plays(rig, truth, clip=0):
    """A clip may be turned about the vertical and moved along the floor as a whole."""
    play(rig, rig.arcstride_character.clips[clip].action)
    poses = joints(rig, frames=FRAMES)
    assert poses[..., 2] == pytest.approx(truth[..., 2], abs=2e-3)
    ours, theirs = (each[..., 0] + 1j * each[..., 1] for each in (poses, truth))
    ours, theirs = ours - ours.mean(), theirs - theirs.mean()
    turn = np.vdot(ours, theirs)
    assert np.abs(ours * turn / abs(turn) - theirs).max() < 2e-3


@pytest.mark.sweep
@pytest.mark.parametrize("carrier", ["object", "parent", "grandparent"])
@pytest.mark.parametrize("suffix", [".fbx", ".glb"])
def test_travel_on_the_object_or_a_parent_is_kept(tmp_path, suffix, carrier):
    rig = performer("Walk")
    if carrier != "object":
        rig.parent = link("Offset", location=(0.5, 0, 0))
        rig.parent.parent = link("Null")
    travelling({"object": rig, "parent": rig.parent, "grandparent": bpy.data.objects.get("Null")}[carrier])
    truth = joints(rig, frames=FRAMES)
    export(path := tmp_path / f"carried{suffix}")
    assert_plays(imported(path), truth)


def test_an_action_that_is_added_from_another_armature_keeps_its_parents_travel():
    player = performer("Walk")
    player.parent = link("Null")
    travelling(player.parent)
    truth, action = joints(player, frames=FRAMES), player.animation_data.action
    bpy.context.scene.frame_set(12)
    select(rig := link("Other", player.data.copy()))
    bpy.ops.arcstride.add_clip(action=action.name)
    assert_plays(rig, truth)


def test_an_fbx_of_nulls_is_a_skeleton(tmp_path):
    rig = performer("Walk Arc")
    truth, nulls = joints(rig, frames=FRAMES), {}
    for bone in rig.pose.bones:
        null = nulls[bone] = link(bone.name)
        null.parent = nulls.get(bone.parent)
        follow = null.constraints.new("COPY_TRANSFORMS")
        follow.target, follow.subtarget = rig, bone.name
    bpy.ops.export_scene.fbx(
        filepath=str(path := tmp_path / "nulls.fbx"),
        object_types={"EMPTY"},
        bake_anim_use_all_actions=False,
        bake_anim_use_nla_strips=False,
        bake_anim_simplify_factor=0,
    )
    assert_plays(imported(path), truth)


def read_glb(path):
    data = path.read_bytes()
    end = 20 + struct.unpack_from("<I", data, 12)[0]
    return json.loads(data[20:end]), bytearray(data[end + 8 :])


def write_glb(path, document, binary):
    text = json.dumps(document).encode()
    chunks = b""
    for kind, chunk in ((b"JSON", text + b" " * (-len(text) % 4)), (b"BIN\0", bytes(binary))):
        chunks += struct.pack("<I", len(chunk)) + kind + chunk
    path.write_bytes(b"glTF" + struct.pack("<II", 2, 12 + len(chunks)) + chunks)


def without_skin(document):
    del document["skins"], document["meshes"]
    for node in document["nodes"]:
        node.pop("skin", None), node.pop("mesh", None)


def with_humanoid(document, extension, bones):
    nodes = {node["name"]: index for index, node in enumerate(document["nodes"])}
    if extension == "VRM":
        listed = [{"bone": bone, "node": nodes[name]} for bone, name in bones.items()] + [{"bone": "jaw", "node": -1}]
    else:
        listed = {bone: {"node": nodes[name]} for bone, name in bones.items()}
    document["extensions"] = {extension: {"humanoid": {"humanBones": listed}}}
    document["extensionsUsed"] = [extension]


@pytest.fixture
def stroll(tmp_path):
    """A glTF file's JSON and buffer, the joints that it should give, and those of its rest pose."""
    rig = performer("Walk Arc")
    truth, rest = joints(rig, frames=FRAMES), np.array([rig.data.bones[name].head_local for name in MANNEQUIN])
    export(tmp_path / "stroll.glb")
    return *read_glb(tmp_path / "stroll.glb"), truth, rest


@pytest.mark.parametrize("suffix", [".glb", ".gltf"])
def test_joints_without_a_skin_keep_their_motion_and_their_rest_pose(stroll, tmp_path, suffix):
    document, binary, truth, rest = stroll
    without_skin(document)
    path = tmp_path / "걷기 100%" / f"bare{suffix}"
    path.parent.mkdir()
    if suffix == ".glb":
        write_glb(path, document, binary)
    else:
        (path.parent / "bare data.bin").write_bytes(binary)
        document["buffers"][0]["uri"] = "bare%20data.bin"
        path.write_text(json.dumps(document))
    rig = imported(path)
    assert np.array([rig.data.bones[name].head_local for name in MANNEQUIN]) == pytest.approx(rest, abs=1e-3)
    assert_plays(rig, truth)


@pytest.mark.parametrize(
    ("name", "extension"), [("a.vrm", "VRM"), ("a.VRM", "VRMC_vrm"), ("a.vrma", "VRMC_vrm_animation")]
)
def test_a_vrm_files_own_bone_map_is_obeyed(stroll, tmp_path, name, extension):
    document, binary, truth, _ = stroll
    with_humanoid(document, extension, VRM_BONES)
    if name.endswith("vrma"):
        without_skin(document)
        document["extensionsRequired"] = [extension]
    write_glb(tmp_path / name, document, binary)
    rig = imported(tmp_path / name)
    bones = rig.arcstride_character.bones
    assert (bones.head, bones.thigh_left, bones.toe_right, bones.chest) == ("neck", "thigh.L", "toe.R", "")
    assert_plays(rig, truth)


def test_a_bone_map_that_makes_no_body_is_passed_over(stroll, tmp_path):
    document, binary, truth, _ = stroll
    with_humanoid(document, "VRMC_vrm", {"leftUpperLeg": "thigh.L", "leftLowerLeg": "shin.R"})
    write_glb(tmp_path / "wrong.vrm", document, binary)
    rig = imported(tmp_path / "wrong.vrm")
    assert not rig.arcstride_character.bones.shin_left
    assert_plays(rig, truth)


def test_damaged_gltf_files_get_one_sentence(stroll, tmp_path):
    document, binary, *_ = stroll
    without_skin(document)
    hips = next(index for index, node in enumerate(document["nodes"]) if node["name"] == "hips")
    document["nodes"][document["nodes"][hips]["children"][0]].setdefault("children", []).append(hips)
    document["nodes"] = [node | {"children": []} if node["name"] == "root" else node for node in document["nodes"]]
    write_glb(tmp_path / "loop.vrma", document, binary)
    (tmp_path / "cut.vrm").write_bytes((tmp_path / "stroll.glb").read_bytes()[:500])
    (tmp_path / "list.gltf").write_text("[1, 2]")
    for name, cause in (("loop.vrma", "hangs from itself"), ("cut.vrm", "is damaged"), ("list.gltf", "not a glTF")):
        refused(bpy.ops.arcstride.import_clips, f"'{name}'.*{cause}", directory=str(tmp_path), files=[{"name": name}])


@pytest.mark.parametrize(("value", "cause"), [(float("nan"), "not a finite number"), (1e12, "impossibly far")])
def test_one_bad_take_is_named_and_the_others_import(tmp_path, value, cause):
    truth = joints(performer("Walk Arc", "Run Arc"), frames=FRAMES)
    export(path := tmp_path / "pack.glb", export_animation_mode="ACTIONS")
    document, binary = read_glb(path)
    run = next(each for each in document["animations"] if each["name"].startswith("Run"))
    moves = (run["samplers"][each["sampler"]] for each in run["channels"] if each["target"]["path"] == "translation")
    longest = max((document["accessors"][each["output"]] for each in moves), key=lambda each: each["count"])
    struct.pack_into("<f", binary, document["bufferViews"][longest["bufferView"]]["byteOffset"] + 60, value)
    write_glb(path, document, binary)
    checkout.empty_file()
    bpy.context.scene.render.fps = 30
    clips = checkout.module("addon.walk.clips")
    outcome = checkout.module("addon").finish(clips.import_files(bpy.context, None, [path], clips.Overrides()))
    (refusal,) = outcome.refusals
    assert (outcome.added, refusal.startswith("'pack Run Arc"), cause in refusal) == (1, True, True)
    assert_plays(bpy.context.object, truth)


@pytest.mark.parametrize(("name", "metres"), [("skinless_walk.glb", 3.2), ("object_travel.fbx", 2.0)])
def test_other_peoples_exports_travel_as_far_as_their_files_say(shared, name, metres):
    rig = captured(shared / "mocap/exports", name)
    play(rig, action := rig.arcstride_character.clips[0].action)
    hips = "Hips" if "Hips" in rig.data.bones else "pelvis"
    start, end = joints(rig, [hips], action.frame_range)[:, 0]
    assert np.linalg.norm(end - start) == pytest.approx(metres, abs=0.05)
