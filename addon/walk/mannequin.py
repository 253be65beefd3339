"""Puts the mannequin into the scene: a rig, a skinned body, and the procedural starter clips."""

import bpy
import numpy as np

from ...core.clips.conform import Upright
from ...core.clips.rest_pose import rest_pose_from
from ...core.clips.starter_clips import NAMES, starter_clip
from ...core.math import quaternions as quat
from ...core.math import vectors as vec
from ...core.math.vectors import Array
from ...core.rig import mannequin
from ...core.rig.anatomy import find_body
from ...core.rig.retarget import retarget_same_rig
from .. import props, scene
from . import bodies, clips, rigs

_INTO_RIG = quat.about(2, -np.pi / 2)  # the core's mannequin faces +x, and a rig faces -y
_RING_POINTS = 16  # round a capsule
_CAP_LATITUDES = np.linspace(0, np.pi / 2, 6)  # of the rings of a capsule's cap
_HEEL_SETBACK = 0.4  # of the foot's half depth; how far behind the ankle the foot's capsule starts
_CAP_INSET = 0.9  # of a cap's radius; how far the head's and the chest's capsules are shortened
_COLOUR = (0.8, 0.55, 0.3)


def add_mannequin(context: bpy.types.Context) -> bpy.types.Object:
    motions = {name: starter_clip(name) for name in NAMES}
    walk = motions["Walk (procedural)"]
    body = find_body(walk)
    rig = rigs.create_rig(context, "Mannequin", rest_pose_from([Upright(walk, body, "")]))
    rig.data.display_type = "STICK"
    figure = bodies.placed_rest_pose(rig)
    for name, motion in motions.items():
        action = clips.write_clip(context, rig, name, retarget_same_rig(motion, body, figure))
        clips.list_clip(context, rig, action, found="Procedural")
    _add_body(context, rig)
    return rig


def _add_body(context: bpy.types.Context, rig: bpy.types.Object) -> None:
    """Add a mesh of capsules, each skinned to one bone."""
    size = 1 / scene.metres_per_unit(context.scene)
    parts = [(name, _limb(rig.data.bones[name], np.array(radii) * size)) for name, radii in mannequin.flesh().items()]
    for bone in rig.data.bones:
        if feature := mannequin.FEATURES.get(bone.name.partition(".")[0]):
            *offsets, radii = feature
            start, end = np.array(bone.head_local) + quat.rotate(_INTO_RIG, np.array(offsets) * size)
            parts.append((bone.name, _capsule(start, end, np.array(radii) * size)))
    mesh = props.tube_mesh("Mannequin Body", [rings for _, rings in parts])
    mesh.materials.append(props.material("Mannequin", _COLOUR))
    body = scene.add_object(context, "Mannequin Body", mesh)
    body.parent = rig
    count = 2 * len(_CAP_LATITUDES) * _RING_POINTS  # vertices a capsule
    for index, (name, _) in enumerate(parts):
        group = body.vertex_groups.get(name) or body.vertex_groups.new(name=name)
        group.add(list(range(index * count, (index + 1) * count)), 1.0, "REPLACE")
    body.modifiers.new("Armature", "ARMATURE").object = rig


def _limb(bone: bpy.types.Bone, radii: Array) -> Array:
    """Return the capsule round a bone."""
    head, tail = np.array(bone.head_local), np.array(bone.tail_local)
    if bone.name.startswith("foot"):
        head += [0, _HEEL_SETBACK * radii[0], radii[0] - head[2]]  # back and down, to make a heel
    # The head and the chest end within their bones; limbs overlap at the joints.
    inward = _CAP_INSET * vec.unit(tail - head)
    if bone.name == "head":
        head += inward * radii[:2].min()
    if bone.name in ("head", "chest"):
        tail -= inward * radii[2:].min()
    return _capsule(head, tail, radii)


def _capsule(head: Array, tail: Array, radii: Array) -> Array:
    """Return (rings, points, 3) for a tapered capsule. `radii` are half its depth and width at the head, then tail."""
    along = vec.unit(tail - head)
    across = vec.unit(np.array([1.0, 0, 0]) - along[0] * along)
    longitudes = np.linspace(0, 2 * np.pi, _RING_POINTS, endpoint=False)[:, None]

    def cap(centre: Array, depth: float, width: float, outward: Array) -> list[Array]:
        ring = np.cos(longitudes) * width * across + np.sin(longitudes) * depth * np.cross(along, across)
        height = min(depth, width)
        return [centre + ring * np.cos(angle) + height * np.sin(angle) * outward for angle in _CAP_LATITUDES]

    return np.array(cap(head, radii[0], radii[1], -along)[::-1] + cap(tail, radii[2], radii[3], along))
