"""Keeps each character's pose database, and rebuilds it whenever what it was made from has changed."""

import zlib
from dataclasses import dataclass

import bpy

from ...core.errors import Refusal
from ...core.walk import database
from ...core.walk.database import Clip, Database
from ...core.walk.signals import RATE
from ...core.walk.skeleton import Motion
from .. import caches, keys, versions
from . import actions, rigs


@dataclass(frozen=True)
class _Built:
    source: tuple
    motions: dict[tuple, Motion]
    database: Database


def current(rig: bpy.types.Object) -> Database:
    listed = [clip for clip in rig.arcstride_character.clips if clip.action and clip.enabled]
    if not listed:
        raise Refusal(f"the database is empty, because '{rig.name}' has no clips in use")
    skeleton = rigs.read_figure(rig).skeleton
    tilt, _, scale = rigs.stance(rig)
    modes = tuple((bone.rotation_mode, bone.bone.use_connect) for bone in rig.pose.bones)
    shape = (skeleton.names, skeleton.parents, skeleton.offsets.tobytes(), skeleton.rotations.tobytes())
    figure = hash((shape, modes, tuple(tilt), scale))
    prints = [(figure, clip.fps, _fingerprint(clip.action, rig)) for clip in listed]
    source = tuple((key, clip.action.name, clip.mirror) for key, clip in zip(prints, listed, strict=True))

    built = caches.databases.get(rig.session_uid)
    if built and built.source == source:
        return built.database
    motions = {}
    for key, clip in zip(prints, listed, strict=True):
        known = built and built.motions.get(key)
        motions[key] = known or actions.read_motion(rig, skeleton, clip.action, clip.fps, RATE)
    try:
        result = database.build([Clip(name, motions[key], mirror) for key, name, mirror in source])
    except Refusal as cause:
        raise Refusal(f"no database was built for '{rig.name}': {cause}") from cause
    caches.databases[rig.session_uid] = _Built(source, motions, result)
    return result


def _fingerprint(action: bpy.types.Action, rig: bpy.types.Object) -> int:
    """Blender does not say when an unassigned action is edited, so read its keys."""
    total = zlib.crc32(repr(action.frame_range[:]).encode())
    for curve in versions.action_curves(action, rig):
        label = f"{curve.data_path}{curve.array_index}{curve.mute}"
        total = zlib.crc32(keys.shape_of(curve), zlib.crc32(label.encode(), total))
    return total
