"""All that an artist would call their work, as plain values that compare and go into JSON."""

import bpy
import checkout
import numpy as np
from stage import contents

GROUPS = ("arcstride_throw", "arcstride_collider", "arcstride_character")


def plain(value):
    if isinstance(value, bpy.types.ID):
        return value.name
    if isinstance(value, bpy.types.PropertyGroup):
        return {key: plain(getattr(value, key)) for key in value.bl_rna.properties.keys()[1:]}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    return [plain(part) for part in value]


def settings():
    return {item.name: {group: plain(getattr(item, group)) for group in GROUPS} for item in bpy.data.objects}


def key_field(curve, name, width=2, kind=np.float32):
    """Return one property of all of a curve's keys. Reading them one by one would be most of some tests' time."""
    values = np.empty(width * len(curve.keyframe_points), kind)
    curve.keyframe_points.foreach_get(name, values)
    return values


def keys_of(action):
    curves = checkout.module("addon.versions").action_curves(action)
    return sorted((curve.data_path, curve.array_index, key_field(curve, "co").tolist()) for curve in curves)


def animation_of(item):
    data = item.animation_data
    strips = [
        (strip.action.name, strip.frame_start) for track in (data.nla_tracks if data else ()) for strip in track.strips
    ]
    return plain(data and data.action), strips


def snapshot():
    bpy.context.view_layer.update()
    return {
        "contents": contents(),
        "scene": bpy.context.scene.name,
        "selection": [plain(bpy.context.view_layer.objects.active), sorted(plain(bpy.context.selected_objects))],
        "settings": settings(),
        "actions": {
            action.name: (action.use_fake_user, plain(action.arcstride_bakes), keys_of(action))
            for action in bpy.data.actions
        },
        "objects": {item.name: (plain(item.matrix_basis), animation_of(item)) for item in bpy.data.objects},
    }


def differences(one, other, where=""):
    if isinstance(one, dict) and isinstance(other, dict) and one.keys() == other.keys():
        return [found for key in one for found in differences(one[key], other[key], f"{where}/{key}")]
    return [] if one == other else [where]
