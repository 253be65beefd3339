"""Gives a plain rig the controls that a rigger would."""

import bpy
import numpy as np
from mathutils import Vector
from stage import link, mesh, select


def add_bone(rig, name, head, tail, parent=None, roll=0.0):
    select(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    bone = rig.data.edit_bones.new(name)
    bone.head, bone.tail, bone.roll, bone.use_deform = head, tail, roll, False
    bone.parent = parent and rig.data.edit_bones[parent]
    bpy.ops.object.mode_set(mode="OBJECT")
    return name


def copy_bone(rig, name, source, parent=None):
    bone = rig.data.bones[source]
    roll = bpy.types.Bone.AxisRollFromMatrix(bone.matrix_local.to_3x3())[1]
    return add_bone(rig, name, bone.head_local.copy(), bone.tail_local.copy(), parent, roll)


def control(rig, name, place, as_object=False, parent=None):
    """Return a bone's name, or an empty, at a place in armature space."""
    place = Vector(place)
    if not as_object:
        return add_bone(rig, name, place, place + Vector((0, 0.1 * rig.data.bones[0].length, 0)), parent)
    empty = link(name, location=rig.matrix_world @ place)
    bpy.context.view_layer.update()
    if parent:
        empty.parent, empty.matrix_parent_inverse = parent, parent.matrix_world.inverted()
    return empty


def constrain(rig, owner, kind, target=None, pole=None, **settings):
    constraint = rig.pose.bones[owner].constraints.new(kind)
    for item, part, value in (("target", "subtarget", target), ("pole_target", "pole_subtarget", pole)):
        if isinstance(value, str):
            setattr(constraint, item, rig)
            setattr(constraint, part, value)
        elif value:
            setattr(constraint, item, value)
    for name, value in settings.items():
        setattr(constraint, name, value)
    return constraint


def add_ik(rig, owner, as_object=False, parent=None, pole=None, end=None, **settings):
    """Add IK with a target at the bone's tail. `pole` is a pole angle, and the bone `end` copies its rotation."""
    head, tail = np.array(rig.data.bones[owner].head_local), np.array(rig.data.bones[owner].tail_local)
    target = control(rig, f"{owner} target", tail, as_object, parent)
    if pole is not None:
        settings |= {"pole_angle": pole, "pole": control(rig, f"{owner} pole", head - (0, 0.5, 0), as_object, target)}
    constrain(rig, owner, "IK", target, **({"chain_count": 2} | settings))
    if end:
        constrain(rig, end, "COPY_ROTATION", target)
    return target


def generated(full=False, rename=None, prepare=None):
    """Return a Rigify human. `rename` gives each metarig bone's new name, and `prepare` changes the metarig."""
    bpy.ops.preferences.addon_enable(module="rigify")
    (bpy.ops.object.armature_human_metarig_add if full else bpy.ops.object.armature_basic_human_metarig_add)()
    metarig = bpy.context.object
    if prepare:
        prepare(metarig)
    if full:  # the face's bones must keep their names
        bpy.ops.object.mode_set(mode="EDIT")
        for bone in [*(face := metarig.data.edit_bones["face"]).children_recursive, face]:
            metarig.data.edit_bones.remove(bone)
        bpy.ops.object.mode_set(mode="OBJECT")
    for bone in list(metarig.data.bones) if rename else ():
        bone.name = rename(bone.name)
    bpy.ops.pose.rigify_generate()
    bpy.data.objects.remove(metarig)
    return bpy.context.object


def add_skin(rig):
    """Skin a box to each deforming bone. Those of the feet reach the floor, and have heels."""
    points, faces, names = [], [], []
    for bone in (bone for bone in rig.data.bones if bone.use_deform):
        width = min(bone.length / 4, 0.05)
        box = [(x, y, z) for y in (0, bone.length) for x in (-width, width) for z in (-width, width)]
        corners = np.array([bone.matrix_local @ Vector(corner) for corner in box])
        if bone.head_local.z < 0.1:
            (x, back, top), front = bone.head_local, bone.tail_local.y
            back += 0.05 * (top > 0.05)
            corners = np.array([(x + side, y, z) for y in (back, front) for side in (-0.04, 0.04) for z in (0, top)])
        sides = ((0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3))
        faces += (np.array(sides) + len(points)).tolist()
        points += corners.tolist()
        names.append(bone.name)
    body = mesh("Body", points, faces)
    for index, name in enumerate(names):
        body.vertex_groups.new(name=name).add(list(range(8 * index, 8 * index + 8)), 1.0, "REPLACE")
    body.parent, body.modifiers.new("Armature", "ARMATURE").object = rig, rig
    select(rig)
    return rig


def without_root(rig):
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.remove(rig.data.edit_bones["root"])
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig
