"""Gives a rig a root bone, to carry its travel."""

from itertools import count

import bpy
from mathutils import Vector

from ...core.errors import Refusal
from .. import caches, scene, stack, versions
from . import actions, bodies, constraints

_LENGTH = 0.25  # of the rig's extent


def add(context: bpy.types.Context, rig: bpy.types.Object) -> str:
    """Add a bone at the armature's origin, above all others, and return its name.

    It has the armature's own axes and carries no skin, so every key and every mesh looks as it did.
    """
    if rig.data.library or rig.data.override_library:
        raise Refusal(f"the bones of '{rig.name}' are linked from another file; add a root bone in that file")
    if not rig.visible_get():
        raise Refusal(f"'{rig.name}' is hidden; show it first")
    found = bodies.found_body(rig)
    if found.body and len(above := found.rest_pose.skeleton.chain(found.body.hips)) > 1:
        raise Refusal(f"'{rig.name}' has a root bone already, '{found.rest_pose.skeleton.names[above[0]]}'")

    name = _unused_name(rig)
    # A bone that follows another by a constraint would move twice under a parent.
    tops = [bone.name for bone in rig.pose.bones if not (bone.parent or constraints.adoptive_parent(rig, bone))]
    extent = max((bone.tail_local - rig.data.bones[0].head_local).length for bone in rig.data.bones)
    with scene.editing(context, rig):
        bones = rig.data.edit_bones
        root = bones.new(name)
        root.tail, root.use_deform = Vector((0, _LENGTH * extent, 0)), False
        for top in tops:
            # These two settings did nothing without a parent.
            bones[top].use_connect, bones[top].use_inherit_rotation, bones[top].inherit_scale = False, True, "FULL"
            bones[top].parent = root
    caches.store.databases.pop(rig.session_uid, None)  # the sidebar would go on offering a root for its skeleton
    return name


def _unused_name(rig: bpy.types.Object) -> str:
    """Return a name that no bone has, and that no keys which are left from a former bone refer to."""
    own_clips = (clip.action for clip in rig.arcstride_character.clips if clip.action and not clip.source)
    curves = (
        curve for action in (*stack.all_actions(rig), *own_clips) for curve in versions.action_curves(action, rig)
    )
    keyed = {curve.data_path.rpartition(".")[0] + "." for curve in curves}
    names = (f"root.{number:03}" if number else "root" for number in count())
    return next(name for name in names if name not in rig.data.bones and actions.prefix(name) not in keyed)
