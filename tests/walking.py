"""Characters, clips and paths for the walk's tests, and measures of what Blender evaluates."""

import bpy
import numpy as np
from mathutils import Matrix
from stage import curve

MANNEQUIN = ["hips", *(f"{part}.{side}" for part in ("thigh", "shin", "foot", "toe", "hand") for side in "LR")]
TOES = slice(7, 9)
_ALONG = np.linspace(0, 1, 200)
BEND = np.c_[8 * _ALONG, np.sin(5 * _ALONG), 0 * _ALONG]


def mannequin(fps=30):
    bpy.context.scene.render.fps = fps
    bpy.ops.arcstride.add_mannequin()
    return bpy.context.object


def captured(folder, *names, fps=30):
    bpy.context.scene.render.fps = fps
    assert bpy.ops.arcstride.import_clips(directory=str(folder), files=[{"name": name} for name in names]) == {
        "FINISHED"
    }
    return bpy.context.object


def match(rig, points=None, **settings):
    if points is not None:
        rig.arcstride_character.path = curve(points)
    for name, value in settings.items():
        setattr(rig.arcstride_character, name, value)
    bpy.context.view_layer.objects.active = rig
    assert bpy.ops.arcstride.match_path() == {"FINISHED"}


def joints(rig, names=MANNEQUIN, frames=None):
    first, last = rig.animation_data.action.frame_range
    result = []
    for frame in range(round(first), round(last) + 1) if frames is None else frames:
        bpy.context.scene.frame_set(int(frame // 1), subframe=frame % 1)
        result.append([(rig.matrix_world @ rig.pose.bones[name].head)[:] for name in names])
    return np.array(result)


def slide(toes, fps=30):
    """Return the mean speed of toes that are at their lowest for five frames running."""
    low = toes[..., 2] < toes[..., 2].min() + 0.004
    planted = np.all([low[shift : len(low) - 4 + shift] for shift in range(5)], axis=0)
    assert planted.mean() > 0.2
    return np.linalg.norm(np.diff(toes[2:-1, :, :2], axis=0), axis=2)[planted].mean() * fps


def bvh_text(rig, action_frames, frame_time="0.0333333", scale=100):
    """Write the rig's motion as a y-up BVH file would hold it, from Blender's evaluated poses."""
    y_up = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
    order, lines = [], ["HIERARCHY"]

    def numbers(values):
        return " ".join(f"{value:.5f}" for value in values)

    def describe(bone):
        order.append(bone)
        start = bone.parent.head_local if bone.parent else bone.head_local * 0
        channels = "3" if bone.parent else "6 Xposition Yposition Zposition"
        lines.extend(
            [
                f"{'JOINT' if bone.parent else 'ROOT'} {bone.name}",
                "{",
                f"OFFSET {numbers(y_up @ (bone.head_local - start) * scale)}",
            ]
        )
        lines.append(f"CHANNELS {channels} Zrotation Xrotation Yrotation")
        for child in bone.children:
            describe(child)
        if not bone.children:
            lines.extend(
                ["End Site", "{", f"OFFSET {numbers(y_up @ (bone.tail_local - bone.head_local) * scale)}", "}"]
            )
        lines.append("}")

    describe(rig.data.bones[0])
    lines += ["MOTION", f"Frames: {len(action_frames)}", f"Frame Time: {frame_time}"]
    turn = Matrix(y_up.tolist())
    for frame in action_frames:
        bpy.context.scene.frame_set(frame)
        world = {
            bone: turn @ (rig.pose.bones[bone.name].matrix @ bone.matrix_local.inverted()).to_3x3() @ turn.transposed()
            for bone in order
        }
        row = list(y_up @ rig.pose.bones[order[0].name].head * scale)
        for bone in order:
            x, y, z = ((world[bone.parent].transposed() @ world[bone]) if bone.parent else world[bone]).to_euler("YXZ")
            row += np.degrees([z, x, y]).tolist()
        lines.append(numbers(row))
    return "\n".join(lines) + "\n"
