"""Poses the twist bones that neither the clips nor the rig itself turn."""

from dataclasses import replace

import bpy

from ...core.locomotion.animation import Animation
from ...core.rig.retarget.twist import with_twist


def twisted(rig: bpy.types.Object, animation: Animation) -> Animation:
    body, names = animation.body, animation.motion.skeleton.names
    ends = (rig.data.bones.get(names[end]) for end in body.extremities)
    inline = {bone.name for end in ends if end for bone in end.parent_recursive}
    driven = {bone.name for bone in rig.pose.bones if any(each.enabled and each.influence for each in bone.constraints)}
    return replace(animation, motion=with_twist(animation.motion, body, inline, driven))
