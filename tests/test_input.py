"""Files as other people have them: the right result, or one sentence, and never a stop to the other files."""

import json
import re

import addon_utils
import bpy
import checkout
import numpy as np
import pytest
from stage import launcher, refused, select
from test_clips import play, walk_file  # noqa: F401
from walking import MANNEQUIN, captured, joints, mannequin, only

NAMESPACE = "shot_010:crowd_extra_with_a_very_long_namespace:rig_v12:skeleton:"


def with_scale_channels(text):
    header, rows = text.split("0.0333333\n")
    header = header.replace("CHANNELS 6", "CHANNELS 9 Xscale Yscale Zscale", 1)
    return header + "0.0333333\n" + "".join(f"1 1 1 {row}\n" for row in rows.splitlines())


JOINT_NAMES = {
    "repeated": lambda text: re.sub(r"JOINT .*", "JOINT bone", text).encode(),
    "long": lambda text: re.sub(r"(JOINT|ROOT) ", rf"\1 {NAMESPACE}", text).encode(),
    "long and alike at the end": lambda text: re.sub(r"JOINT (.*)", rf"JOINT \1{'é' * 40}", text).encode(),
    "in another encoding": lambda text: text.replace(".L", "左").replace(".R", "右").encode("shift_jis"),
    "with scale channels": lambda text: with_scale_channels(text).encode(),
}


@pytest.mark.parametrize("how", JOINT_NAMES)
def test_any_joint_names_give_the_same_motion(walk_file, tmp_path, how):  # noqa: F811
    (tmp_path / "odd.bvh").write_bytes(JOINT_NAMES[how](walk_file[0]))
    rig = captured(tmp_path, "odd.bvh")
    play(rig, "odd")
    gaps = np.abs(joints(rig, rig.pose.bones.keys())[:, :, None] - walk_file[1][:, None]).max(axis=(0, 3))
    assert gaps.min(axis=0) == pytest.approx(np.zeros(len(MANNEQUIN)), abs=1e-3)


def test_utf_16_is_refused_for_that_and_the_rest_of_the_folder_imports(walk_file, tmp_path):  # noqa: F811
    (tmp_path / "a.bvh").write_text(walk_file[0], encoding="utf-16")
    (tmp_path / "b.bvh").write_text(re.sub(r"OFFSET .*", "OFFSET 1e308 -1e308 1e308", walk_file[0]))
    (tmp_path / "c.glb").write_bytes(b"glTF\2\0\0\0nonsense")
    refused(bpy.ops.arcstride.import_clips, "not UTF-8", directory=str(tmp_path), files=[{"name": "a.bvh"}])
    assert [clip.action.name for clip in captured(tmp_path).arcstride_character.clips] == ["stroll"]


def test_no_damage_to_one_file_stops_the_others(walk_file, tmp_path):  # noqa: F811
    chance, lines = np.random.default_rng(0), walk_file[0].split("\n")
    numbered = [index for index, line in enumerate(lines) if re.search(r"\d\.\d", line)]
    for _ in range(40):
        damaged = list(lines)
        for index in chance.choice(numbered, 3):
            damaged[index] = re.sub(
                r"-?\d+\.\d+", lambda _: chance.choice(["0", "-1e9", "1e30", "1e-30"]), lines[index]
            )
        (tmp_path / "a.bvh").write_text("\n".join(damaged))
        checkout.empty_file()
        assert "stroll" in [clip.action.name for clip in captured(tmp_path).arcstride_character.clips]


def test_every_take_of_an_fbx_that_blender_exported_is_imported(tmp_path):
    rig = mannequin()
    rig.name = "Armature"
    for action in list(bpy.data.actions):
        action.name = action.name.removesuffix(" (procedural)")
        if action.name not in ("Walk", "Slow Walk", "Start"):
            bpy.data.actions.remove(action)
    play(rig, "Walk")
    bpy.ops.export_scene.fbx(filepath=str(tmp_path / "pack.fbx"))
    checkout.empty_file()
    names = {clip.action.name for clip in captured(tmp_path).arcstride_character.clips}
    assert names == {"pack Walk", "pack Slow Walk", "pack Start"}


def test_a_glb_imports_with_the_gltf_add_on_off_and_leaves_it_off(tmp_path):
    play(only(mannequin(), "Walk"), "Walk (procedural)")
    bpy.ops.export_scene.gltf(
        filepath=str(tmp_path / "walk.glb"), export_animation_mode="ACTIVE_ACTIONS", export_anim_single_armature=False
    )
    checkout.empty_file()
    addon_utils.disable("io_scene_gltf2", default_set=True)
    try:
        assert len(captured(tmp_path).arcstride_character.clips) == 1
        assert addon_utils.check("io_scene_gltf2") == (False, False)
    finally:
        addon_utils.enable("io_scene_gltf2", default_set=True)


TABLE = np.array([[-10, -0.25, 0.15, -0.04], [0, 0.15, 0.1, -0.01], [12.5, 0.8, 0.3, 0.01]])
ANGLE, CL, CD, CM = TABLE.T


def table_file(folder, heading, columns, encoding="utf-8"):
    rows = (",".join(f"{value:.8g}" for value in row) for row in np.transpose(columns))
    (folder / "disc.csv").write_text("\n".join([heading, *rows]), encoding=encoding)
    return str(folder / "disc.csv")


@pytest.mark.parametrize(
    ("heading", "columns"),
    [
        ("Attack angle,CM,CD,CL", (ANGLE, CM, CD, CL)),
        ("alpha (Grad),CL,CD,CM", TABLE.T),
        ("CD,Grad,CL,CM", (CD, ANGLE, CL, CM)),
        ("alpha,CL/CD,CL,CD,CM", (ANGLE, CL / CD, CL, CD, CM)),
        ("AoA,Lift-to-drag,Lift coefficient,Drag coefficient,Pitching moment", (ANGLE, CL / CD, CL, CD, CM)),
        ("alpha,CL error,C_L,C_D,C_M", (ANGLE, 0 * CL, CL, CD, CM)),
        ("Winkel,CM,CD,CL", (ANGLE, CM, CD, CL)),
        ("Winkel,Auftrieb,Widerstand,Moment", TABLE.T),
        ("alpha,CL,CD,CM", (np.radians(ANGLE), CL, CD, CM)),
        ("alpha,CL,CD,CM\n[rad],-,-,-", (np.radians(ANGLE), CL, CD, CM)),
        ("", (np.radians(ANGLE), CL, CD, CM)),
    ],
)
def test_a_table_s_columns_are_found_by_whole_words(heading, columns, tmp_path):
    made = launcher(kind="DISC")
    bpy.ops.arcstride.load_disc_table(filepath=table_file(tmp_path, heading, columns))
    assert json.loads(made.arcstride_throw.table) == pytest.approx(TABLE, abs=1e-5)


@pytest.mark.parametrize(
    ("heading", "encoding", "cause"),
    [
        ("alpha,CL,Lift,CD,CM", "utf-8", "both 'CL' and 'Lift' could be CL"),
        ("alpha,Angle of yaw,CL,CD,CM", "utf-8", "both 'alpha' and 'Angle of yaw'"),
        ("alpha,CL/CD,CD,CM", "utf-8", "none of its headings names CL"),
        ("Winkel,Moment,Widerstand,Auftrieb", "utf-8", "none of its headings names"),
        ("alpha,CL,CD,CM", "utf-16", "not UTF-8"),
    ],
)
def test_an_ambiguous_table_is_refused_by_name(heading, encoding, cause, tmp_path):
    select(launcher(kind="DISC"))
    refused(bpy.ops.arcstride.load_disc_table, cause, filepath=table_file(tmp_path, heading, (*TABLE.T, CM), encoding))
