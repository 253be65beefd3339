"""Characters, clips and paths for the walk's tests, and measures of what Blender evaluates."""

import bpy
import checkout
import numpy as np
from mathutils import Matrix
from scipy.interpolate import CubicSpline
from stage import curve

MANNEQUIN = ["hips", *(f"{part}.{side}" for part in ("thigh", "shin", "foot", "toe", "hand") for side in "LR")]
TOES = slice(7, 9)
MOVERS = ("root", "hips")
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
    if frames is None:
        first, last = rig.animation_data.action.frame_range
        frames = range(round(first), round(last) + 1)
    result = []
    for frame in frames:
        bpy.context.scene.frame_set(int(frame // 1), subframe=frame % 1)
        result.append([(rig.matrix_world @ rig.pose.bones[name].head)[:] for name in names])
    return np.array(result)


def slide(toes, fps=30, share=0.2):
    """Return the mean speed of toes that are at their lowest for five frames running."""
    low = toes[..., 2] < toes[..., 2].min() + 0.004
    planted = np.all([low[shift : len(low) - 4 + shift] for shift in range(5)], axis=0)
    assert planted.mean() > share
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
        channels = "3" if bone.name not in MOVERS else "6 Xposition Yposition Zposition"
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
        row = []
        for bone in order:
            if bone.name in MOVERS:
                start = rig.pose.bones[bone.parent.name].head if bone.parent else bone.head_local * 0
                offset = turn @ (rig.pose.bones[bone.name].head - start) * scale
                row.extend(world[bone.parent].transposed() @ offset if bone.parent else offset)
            x, y, z = ((world[bone.parent].transposed() @ world[bone]) if bone.parent else world[bone]).to_euler("YXZ")
            row += np.degrees([z, x, y]).tolist()
        lines.append(numbers(row))
    return "\n".join(lines) + "\n"


def straight(length, points=2):
    return np.linspace((0, 0, 0), (length, 0, 0), points)


def waypoint(rig, **settings):
    added = rig.arcstride_character.waypoints.add()
    for name, value in settings.items():
        setattr(added, name, value)


def clip(rig, name):
    return next(each for each in rig.arcstride_character.clips if each.action.name == f"{name} (procedural)")


def a_long_walk(rig):
    along = np.linspace(0, 45, 16)
    path = rig.arcstride_character.path = curve(np.c_[along, 2 * np.sin(along / 3), 0 * along], smooth=True)
    match(rig)
    return path.data.splines[0].bezier_points


def only(rig, *names):
    """Turn off all of the mannequin's clips but these."""
    for each in rig.arcstride_character.clips:
        each.enabled = each.action.name.partition(" (procedural)")[0] in names
    return rig


def made_played(rig):
    return np.array([review(rig).choice(row).synthesized for row in plan_of(rig).rows])


def steps_taken(poses):
    """Return how many times a toe leaves the ground."""
    lifted = poses[:, TOES, 2] > poses[:, TOES, 2].min() + 0.015
    return int((lifted[1:] & ~lifted[:-1]).sum())


def review(rig):
    return checkout.module("addon.caches").store.reviews[rig.session_uid]


def plan_of(rig):
    return review(rig).walk.plan


def remarks(rig):
    return review(rig).remarks


def clips_played(rig):
    return [review(rig).choice(row).clip.removesuffix(" (procedural)") for row in plan_of(rig).rows]


def speeds(poses, fps=30):
    return np.linalg.norm(np.diff(poses[:, 0, :2], axis=0), axis=1) * fps


def facing(poses):
    left = poses[:, 1] - poses[:, 2]
    return np.arctan2(-left[:, 0], left[:, 1])


def blemishes(poses, fps=30):
    """Measure what the eye catches and a scorer of feet and hips does not."""
    thighs, knees, ankles = poses[:, 1:3], poses[:, 3:5], poses[:, 5:7]
    upper, lower = (part / np.linalg.norm(part, axis=2, keepdims=True) for part in (knees - thighs, ankles - knees))
    bend = np.degrees(np.arccos(np.clip((upper * lower).sum(axis=2), -1, 1)))
    shins = knees[:, :, None] + np.linspace(0, 1, 9)[:, None] * (ankles - knees)[:, :, None]
    return {
        # A knee that shoots straight and rebounds in one frame.
        "knee_snap_deg": np.diff(bend, 2, axis=0)[bend[1:-1] < 12].max(initial=0) * (fps / 30) ** 2,
        "shin_gap_m": np.linalg.norm(shins[:, 0, :, None] - shins[:, 1, None], axis=3).min(),
        "lowest_hips_m": (poses[:, 0, 2] - ankles[..., 2].min(axis=1)).min(),
    }


def wander(seed):
    """Return a seeded path and speed: walks from 0.8 to 1.6 m/s, and every fourth a run."""
    chance = np.random.default_rng(seed)
    speed = chance.uniform(0.8, 1.6) if seed % 4 else chance.uniform(2.5, 3.6)
    headings = np.cumsum(chance.normal(0, 0.8 if speed < 2 else 0.5, 6))
    legs = chance.uniform(2.5, 4) * max(1, speed / 1.2) * np.c_[np.cos(headings), np.sin(headings), 0 * headings]
    return CubicSpline(np.arange(7), np.r_[np.zeros((1, 3)), np.cumsum(legs, axis=0)])(np.linspace(0, 6, 400)), speed
