"""Puts the mannequin into the scene: a rig, a skinned body, and the procedural starter clips."""

import bpy
import numpy as np

from ...core.clips.conform import Upright
from ...core.clips.rest_pose import figure_from
from ...core.clips.starter_clips import NAMES, starter_clip
from ...core.math import quaternions as quat
from ...core.math import vectors as vec
from ...core.math.vectors import Array
from ...core.rig import mannequin
from ...core.rig.anatomy import find_body
from ...core.rig.retarget import retarget_same_rig
from .. import props, scene
from . import clips, rigs

_INTO_RIG = quat.about(2, -np.pi / 2)  # a rig faces -y
_AROUND = 16
_CAP = np.linspace(0, np.pi / 2, 6)


def add_mannequin(context: bpy.types.Context) -> bpy.types.Object:
    motions = {name: starter_clip(name) for name in NAMES}
    walk = motions["Walk (procedural)"]
    body = find_body(walk)
    rig = rigs.create_rig(context, "Mannequin", figure_from([Upright(walk, body, "")]))
    rig.data.display_type = "STICK"
    figure = rigs.placed_figure(rig)
    for name, motion in motions.items():
        clips.list_clip(
            context,
            rig,
            clips.write_clip(context, rig, name, retarget_same_rig(motion, body, figure)),
            found="Procedural",
        )
    _add_body(context, rig)
    return rig


def _add_body(context: bpy.types.Context, rig: bpy.types.Object) -> None:
    size = 1 / scene.metres_per_unit(context.scene)
    parts = [(name, _limb(rig.data.bones[name], np.array(flesh) * size)) for name, flesh in mannequin.flesh().items()]
    for bone in rig.data.bones:
        if feature := mannequin.FEATURES.get(bone.name.partition(".")[0]):
            ends = np.array(bone.head_local) + quat.rotate(_INTO_RIG, np.array(feature[:2]) * size)
            parts.append((bone.name, _capsule(ends[0], ends[1], np.array(feature[2]) * size)))
    mesh = props.tube_mesh("Mannequin Body", [rings for _, rings in parts])
    mesh.materials.append(props.material("Mannequin", (0.8, 0.55, 0.3)))
    body = scene.add_object(context, "Mannequin Body", mesh)
    body.parent = rig
    count = 2 * len(_CAP) * _AROUND
    for index, (name, _) in enumerate(parts):
        group = body.vertex_groups.get(name) or body.vertex_groups.new(name=name)
        group.add(list(range(index * count, (index + 1) * count)), 1.0, "REPLACE")
    body.modifiers.new("Armature", "ARMATURE").object = rig


def _limb(bone: bpy.types.Bone, flesh: Array) -> Array:
    head, tail = np.array(bone.head_local), np.array(bone.tail_local)
    if bone.name.startswith("foot"):
        head += [0, 0.4 * flesh[0], flesh[0] - head[2]]  # back and down, to make a heel
    # The head and the chest end within their bones; limbs overlap at the joints.
    inward = 0.9 * vec.unit(tail - head)
    if bone.name == "head":
        head += inward * flesh[:2].min()
    if bone.name in ("head", "chest"):
        tail -= inward * flesh[2:].min()
    return _capsule(head, tail, flesh)


def _capsule(head: Array, tail: Array, flesh: Array) -> Array:
    """Return rings of points for a tapered capsule."""
    along = vec.unit(tail - head)
    across = vec.unit(np.array([1.0, 0, 0]) - along[0] * along)
    turns = np.linspace(0, 2 * np.pi, _AROUND, endpoint=False)[:, None]
    rings = []
    for centre, (depth, width), outward, angles in ((head, flesh[:2], -1, _CAP[::-1]), (tail, flesh[2:], 1, _CAP)):
        bulge = min(depth, width)
        ring = np.cos(turns) * width * across + np.sin(turns) * depth * np.cross(along, across)
        rings += [centre + ring * np.cos(angle) + outward * bulge * np.sin(angle) * along for angle in angles]
    return np.array(rings)
