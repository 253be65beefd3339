"""Which launcher or character the artist means, given the active object."""

from typing import Any

import bpy
from mathutils import Quaternion, Vector

from . import Refusal, caches, formats, scene, versions

# The velocity handle is where the projectile would be after this long, if nothing acted on it.
HANDLE_TIME = 0.2  # s
THROW_TRACK = "Arcstride Throw"


def launcher(context: bpy.types.Context) -> bpy.types.Object | None:
    """The active launcher, or the one whose line or projectile is active."""
    active = context.view_layer.objects.active
    if not active or active.arcstride_throw.is_launcher:
        return active
    empties = filter(scene.is_launcher, context.scene.objects)
    return next(
        (item for item in empties if active in (item.arcstride_throw.projectile, item.arcstride_throw.curve)), None
    )


def character(context: bpy.types.Context) -> bpy.types.Object | None:
    """The active armature, or the one whose path or skin is active."""
    active = context.view_layer.objects.active
    if not active or active.type == "ARMATURE":
        return active
    if active.type == "MESH" and (rig := active.find_armature()):
        return rig
    rigs = (item for item in context.scene.objects if item.type == "ARMATURE")
    return next((rig for rig in rigs if rig.arcstride_character.path == active), None)


def holder(rig: bpy.types.Object) -> bpy.types.Object:
    """Return the character whose list of clips this one uses."""
    return rig.arcstride_character.library or rig


def list_owner(rig: bpy.types.Object, name: str) -> Any:
    """Return the settings that hold one of a character's lists: clips and databases may be a library's."""
    return (holder(rig) if name in ("clips", "databases") else rig).arcstride_character


def require_editable(item: bpy.types.Object) -> None:
    if item.library:
        raise Refusal(f"'{item.name}' is linked from another file; make a library override first")
    stored = item.arcstride_throw.format, item.arcstride_character.format
    formats.require_known(item, *stored)


def is_previewed(rig: bpy.types.Object) -> bool:
    """Return whether the walk that the overlay shows is not the one that was last baked."""
    return rig.session_uid in caches.store.previews


def action_records(item: bpy.types.Object | None) -> list[Any]:
    """Return what throws have keyed in an object's active action, in order of release."""
    action = item and item.animation_data and item.animation_data.action
    slots = (0, versions.slot_number(item)) if action else ()
    return [record for record in action.arcstride_bakes if record.slot in slots] if action else []


def throw_strips(item: bpy.types.Object | None) -> list[tuple[Any, Any]]:
    """Return the track and the strip of each throw that was baked into the NLA."""
    tracks = item.animation_data.nla_tracks if item and item.animation_data else ()
    strips = ((track, strip) for track in tracks if track.name.startswith(THROW_TRACK) for strip in track.strips)
    return [(track, strip) for track, strip in strips if strip.action and len(strip.action.arcstride_bakes) == 1]


def bake_records(item: bpy.types.Object | None) -> list[Any]:
    return action_records(item) + [strip.action.arcstride_bakes[0] for _, strip in throw_strips(item)]


def stands_for(launcher: bpy.types.Object, baked_by: bpy.types.Object | None) -> bool:
    """An override takes over what its linked original baked."""
    return launcher == baked_by or bool(launcher.override_library and launcher.override_library.reference == baked_by)


def bake_record(launcher: bpy.types.Object) -> Any:
    records = bake_records(launcher.arcstride_throw.projectile)
    return next((record for record in records if stands_for(launcher, record.launcher)), None)


def release_of(launcher: bpy.types.Object) -> tuple[Vector, Quaternion]:
    """Return the launcher's place and axes at the release, which for one that rides are not today's."""
    known = caches.store.predictions.get(launcher.session_uid)
    if known and launcher.session_uid in known.request.colliders.animated:
        return Vector(known.request.throw.position) / known.request.unit, known.request.axes
    return launcher.matrix_world.to_translation(), launcher.matrix_world.to_quaternion()


def handle_of(launcher: bpy.types.Object) -> Vector:
    place, axes = release_of(launcher)
    return place + axes @ launcher.arcstride_throw.velocity * HANDLE_TIME
