"""Many throws from one launcher, spread by its seed."""

import random
from math import acos, cos, pi

import bpy
from mathutils import Quaternion, Vector

from .. import Job, scene
from . import bake, key_layers


def members(launcher: bpy.types.Object) -> list[bpy.types.Object]:
    return [item for item in bpy.data.objects if item.type == "EMPTY" and item.arcstride_throw.volley_of == launcher]


def bake_volley(context: bpy.types.Context, launcher: bpy.types.Object) -> Job[None]:
    """Bake the launcher and its copies. The copies of an earlier volley go once the new ones are done."""
    settings, earlier = launcher.arcstride_throw, members(launcher)
    bake.checked_projectile(context, launcher)
    chance = random.Random(settings.seed)
    collection = bpy.data.collections.new(f"{launcher.name} Volley")
    scene.home(context, launcher).children.link(collection)
    copies = []
    for index in range(1, settings.volley_count):
        yield 0, f"Making copy {index}"
        copies.append(_vary(_copy(launcher, collection), index, chance))
    yield from bake.bake_all(context, [*copies, launcher])
    _remove(earlier)


def _copy(launcher: bpy.types.Object, collection: bpy.types.Collection) -> bpy.types.Object:
    copy = launcher.copy()
    collection.objects.link(copy)
    prop = scene.copy_tree(launcher.arcstride_throw.projectile, collection)
    key_layers.lift_all(prop)
    throw = copy.arcstride_throw
    throw.projectile, throw.curve, throw.volley_of, throw.catch, throw.live = prop, None, launcher, False, False
    return copy


def _vary(launcher: bpy.types.Object, index: int, chance: random.Random) -> bpy.types.Object:
    throw = launcher.arcstride_throw
    # Even over the cone's cap.
    off, around = acos(chance.uniform(cos(throw.volley_spread), 1)), chance.uniform(0, 2 * pi)
    velocity = Vector(throw.velocity)
    if velocity.length:
        side = Quaternion(velocity, around) @ velocity.orthogonal()
        throw.velocity = Quaternion(side, off) @ velocity * (1 + chance.uniform(-1, 1) * throw.volley_speed_spread)
    throw.start_frame += round(index * throw.volley_interval)
    return launcher


def _remove(launchers: list[bpy.types.Object]) -> None:
    collections = {collection for launcher in launchers for collection in launcher.users_collection}
    props = {launcher.arcstride_throw.projectile for launcher in launchers} - {None}
    lines = {launcher.arcstride_throw.curve for launcher in launchers} - {None}
    children = {item for item in bpy.data.objects if _descends(item, props)}
    actions = {prop.animation_data.action for prop in props if prop.animation_data} - {None}
    bpy.data.batch_remove([*launchers, *props, *children, *lines, *(line.data for line in lines)])
    bpy.data.batch_remove(
        [
            *(a for a in actions if not a.users),
            *(c for c in collections if c.name.rpartition(" ")[2].startswith("Volley") and not c.all_objects),
        ]
    )


def _descends(item: bpy.types.Object, roots: set[bpy.types.Object]) -> bool:
    return bool(item.parent) and (item.parent in roots or _descends(item.parent, roots))
