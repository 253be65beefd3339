"""Many throws from one launcher, spread by its seed."""

import random
from math import acos, cos, pi
from typing import Any

import bpy
from mathutils import Quaternion, Vector

from .. import Job, caches, copies, ownership, rollback
from ..subjects import bake_records
from . import bake, lines

_PLACE = "arcstride_place"  # on a member: its place in the volley
_CHECKED = 4  # copies at most; each frame that is looked at evaluates them all


def members(leader: bpy.types.Object) -> dict[bpy.types.Object, set[Any]]:
    """Return each copy of a launcher, with all the data that was made for it."""
    launchers = [item for item in bpy.data.objects if item.type == "EMPTY" and item.arcstride_throw.volley_of == leader]
    props = {launcher: {launcher.arcstride_throw.projectile} - {None} for launcher in launchers}
    for item in bpy.data.objects if launchers else ():
        for record in bake_records(item):
            props.get(record.launcher, set()).add(item)
    families, own = copies.Families(), leader.arcstride_throw.projectile
    found, original = {}, families.of(own) if own else []
    for launcher in launchers:
        copies.adopt([launcher], [leader], "Volley")
        parts = [launcher]
        for prop in props[launcher]:
            copies.adopt(family := families.of(prop), original if prop != own else [], "Volley")
            parts += family
        if line := launcher.arcstride_throw.curve:
            lines.adopt(line)
            parts += [line, line.data]
        found[launcher] = copies.with_their_actions(parts)
    return found


def bake_volley(context: bpy.types.Context, launcher: bpy.types.Object) -> Job[list[str]]:
    """Bake the launcher and its copies, and return remarks.

    The copies of an earlier volley go once the new ones are done, but for those that the artist has made their own.
    """
    settings, earlier = launcher.arcstride_throw, members(launcher)
    prop = bake.checked_projectile(launcher, set(context.scene.objects))
    goes = dict(zip(earlier, ownership.removable(list(earlier.values())), strict=True))
    kept = [member for member in earlier if not goes[member] and member.users_collection]
    # With the copies in the scene, each frame would take as much longer to play as there are frames to play.
    releases = [
        settings.start_frame + round(index * settings.volley_interval) for index in range(settings.volley_count)
    ]
    bake.foresee(context, [(launcher, release) for release in releases])
    chance, family = random.Random(settings.seed), copies.Families().of(prop)
    by_release = {release: index for index, release in enumerate(releases)}
    taken = {each.get(_PLACE) or by_release.get(each.arcstride_throw.start_frame) for each in kept}
    collection, made = copies.new_collection(context, launcher, "Volley"), {}
    for index, release in enumerate(releases[1:], 1):
        yield 0, f"Making copy {index}"
        velocity = _varied(settings, chance)
        if index not in taken:
            copy, tree = _copy(launcher, family, collection)
            copy.arcstride_throw.velocity, copy.arcstride_throw.start_frame, copy[_PLACE] = velocity, release, index
            made[copy] = family = tree  # which has no throws left to take off
    with caches.muted():  # new copies change nothing that was sampled
        context.view_layer.update()
    caches.store.collider_sets.clear()
    checked = list(made)[:: len(made) // _CHECKED + 1]
    *_, own = yield from bake.bake_all(context, [*made, launcher], alike=made.keys() - checked)
    for copy, tree in made.items():
        for block in copies.with_their_actions([copy, *tree]):
            ownership.claim(block)
    rollback.on_success(lambda: ownership.remove([blocks for member, blocks in earlier.items() if goes[member]]))
    if not made:
        rollback.on_success(lambda: bpy.data.collections.remove(collection))
    remark = f"{len(kept)} throw(s) of the last volley have been changed or built on, so they stay as they were"
    return own.remarks + [remark] * bool(kept)


def _copy(
    launcher: bpy.types.Object, family: list[bpy.types.Object], collection: bpy.types.Collection
) -> tuple[bpy.types.Object, list[bpy.types.Object]]:
    copy, tree = launcher.copy(), copies.copy_tree(family, collection)
    collection.objects.link(copy)
    bake.without_throws(tree[0])
    throw = copy.arcstride_throw
    throw.projectile, throw.curve, throw.volley_of, throw.catch, throw.live = tree[0], None, launcher, False, False
    return copy, tree


def _varied(throw: Any, chance: random.Random) -> Vector:
    # Even over the cone's cap.
    off, around = acos(chance.uniform(cos(throw.volley_spread), 1)), chance.uniform(0, 2 * pi)
    velocity = Vector(throw.velocity)
    if not velocity.length:
        return velocity
    side = Quaternion(velocity, around) @ velocity.orthogonal()
    return Quaternion(side, off) @ velocity * (1 + chance.uniform(-1, 1) * throw.volley_speed_spread)
