"""Lists what is visible in the scene as pieces of evaluated mesh, instances included."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import bpy
import numpy as np

from ...core.flight.collision_world import Surface
from ...core.math.vectors import Array
from .. import caches, ownership, timeline, tracks, unhiding
from ..scene import is_launcher
from ..subjects import bake_records
from .meshes import Geometry, MeshInstance, box_around, corners, evaluated_arrays, moved


@dataclass(eq=False)
class Piece:
    identity: tuple  # the same on every frame
    owner: bpy.types.Object  # the object in the scene: its instancer, if it has one
    source: bpy.types.Object
    geometry: Geometry
    solid: MeshInstance | None = None


@dataclass(eq=False)
class ColliderSet:
    pieces: list[Piece]
    matrices: Array  # into metres, as the boxes are
    boxes: Array
    owners: Array  # each piece's owner and source, as session_uids
    animated: dict[int, bool]
    unit: float
    kin: "Kin"
    never: set[int]  # projectiles and the add-on's own curves
    paths: set[int]  # of those, the characters'
    offstage: set[int]  # not in the picture, so met only as members of a chosen collection
    changing: dict[int, bpy.types.Object]  # the colliders that Blender evaluates on each frame; they may yet keep still
    selections: dict[tuple, Any] = field(default_factory=dict)

    @cached_property
    def changing_pieces(self) -> list[Piece]:
        return [piece for piece in self.pieces if piece.identity[0] in self.changing] if self.changing else []

    def of_kind(self, *kinds: str) -> Array:
        """Return which pieces have one of these kinds of surface."""
        return np.isin(self._kinds, kinds)

    @cached_property
    def _kinds(self) -> Array:
        _, firsts, which = np.unique(self.owners @ [2**32, 1], return_index=True, return_inverse=True)
        return np.array([settings_of(self.pieces[first]).kind for first in firsts.tolist()], str)[which]


def settings_of(piece: Any) -> Any:
    """An instance has its instancer's settings, unless only the instanced object has any."""
    return (piece.owner if is_set_to_collide(piece.owner) else piece.source).arcstride_collider


def is_set_to_collide(item: bpy.types.Object) -> bool:
    """Whoever gives an object a surface of its own means it to collide, rendered or not."""
    return item.arcstride_collider.kind != "SOLID" or item.arcstride_collider.override


def surface_of(piece: Any) -> Surface:
    settings = settings_of(piece)
    own = (settings.friction, settings.bounciness) if settings.override else (None, None)
    return Surface(piece.owner.name, *own, soft=settings.kind == "SOFT")


def visible_meshes(
    depsgraph: bpy.types.Depsgraph,
) -> Iterator[tuple[tuple, bpy.types.Object, bpy.types.DepsgraphObjectInstance]]:
    """Yield each piece's identity, owner and instance. Text, curves and surfaces come as instances of a mesh."""
    for instance in depsgraph.object_instances:
        if instance.object.type == "MESH" and instance.show_self:
            owner = (instance.parent or instance.object).original
            yield (owner.session_uid, *(instance.persistent_id if instance.is_instance else ())), owner, instance


def current(context: bpy.types.Context, unit: float) -> ColliderSet:
    depsgraph = context.evaluated_depsgraph_get()
    known = caches.store.collider_sets.get(depsgraph.as_pointer())
    if known and known.unit == unit:
        return known
    animated = timeline.find_animated(context)
    pieces, matrices, uids, used = [], [], [], {}
    for identity, owner, instance in visible_meshes(depsgraph):
        shown = instance.object
        key = (shown.data.session_uid, shown.data.as_pointer())
        if key not in used:
            used[key] = caches.store.geometry.get(key) or _geometry(shown, instance.is_instance)
        if geometry := used[key]:
            source = shown.original
            if geometry.source and not instance.is_instance:
                geometry.source = source
            geometry.owners.update((owner.session_uid, source.session_uid))
            pieces.append(Piece(identity, owner, source, geometry))
            first, second, third, _ = instance.matrix_world
            matrices += (*first[:], *second[:], *third[:], 0, 0, 0, 1)
            uids.append((identity[0], source.session_uid))
    caches.store.geometry.clear()
    caches.store.geometry.update({key: geometry for key, geometry in used.items() if geometry})
    in_metres = np.array(matrices, float).reshape(-1, 4, 4) * [[unit], [unit], [unit], [1]]
    boxes = box_around(
        moved(corners(np.array([piece.geometry.bounds for piece in pieces]).reshape(-1, 2, 3)), in_metres)
    )
    owners = np.array(uids, np.int64).reshape(-1, 2)
    kin, paths = Kin(context.scene), _paths(context.scene)
    never = _thrown(context.scene, kin) | paths
    for index in np.flatnonzero(~np.isfinite(in_metres).all(axis=(1, 2))).tolist():
        if pieces[index].identity[0] not in never:
            tracks.finite(pieces[index].owner, in_metres[index])
    # An animated object may have no piece on this frame, and yet have one later.
    uids = (animated.keys() | set(owners[np.isin(owners[:, 1], list(animated)), 0].tolist())) - never
    items = context.scene.objects if uids else ()
    changing = {item.session_uid: item for item in items if item.session_uid in uids and _may_have_faces(item)}
    offstage = _unrendered(context.scene, changing) | unhiding.revealed
    colliders = ColliderSet(pieces, in_metres, boxes, owners, animated, unit, kin, never, paths, offstage, changing)
    caches.store.collider_sets[depsgraph.as_pointer()] = colliders
    return colliders


def _geometry(shown: bpy.types.Object, is_instance: bool) -> Geometry | None:
    if is_instance or shown.original.mode == "EDIT":
        vertices, triangles = evaluated_arrays(shown)
        return Geometry.of_arrays(vertices, triangles) if len(triangles) else None
    return Geometry(shown.original, None, box_around(np.array(shown.bound_box, float))) if shown.data.polygons else None


def _may_have_faces(item: bpy.types.Object) -> bool:
    is_shape = item.type in ("MESH", "CURVE", "SURFACE", "FONT", "META", "CURVES", "POINTCLOUD") or item.is_instancer
    return is_shape and item.arcstride_collider.kind != "IGNORED"


def _unrendered(scene: bpy.types.Scene, changing: Container[int]) -> set[int]:
    """Return the cutters, guides and the like. A changing object's own switch is read on each frame instead."""
    hidden = {item for item in scene.objects if item.hide_render and item.session_uid not in changing}
    if any(collection.hide_render for collection in scene.collection.children_recursive):
        hidden |= set(scene.objects).difference(_rendered(scene.collection))
    return {item.session_uid for item in hidden if not is_set_to_collide(item)}


def _rendered(collection: bpy.types.Collection) -> Iterator[bpy.types.Object]:
    if not collection.hide_render:
        yield from collection.objects
        for child in collection.children:
            yield from _rendered(child)


def _paths(scene: bpy.types.Scene) -> set[int]:
    paths = (item.arcstride_character.path for item in scene.objects if item.type == "ARMATURE")
    return {path.session_uid for path in paths if path and path.type == "CURVE"}


def _thrown(scene: bpy.types.Scene, kin: "Kin") -> set[int]:
    """Return the projectiles and their lines."""
    roots, own = set(), set()
    for item in scene.objects:
        if item.arcstride_collider.line_of:
            own.add(item)
        elif is_launcher(item):
            roots.add(item.arcstride_throw.projectile)
        elif ownership.is_made(item) and bake_records(item):  # a volley's copy that another prop has replaced
            roots.add(item)
    return {item.session_uid for item in own} | kin.family(roots)


class Kin:
    """What is parented under each of a scene's objects, or deformed by it."""

    def __init__(self, scene: bpy.types.Scene) -> None:
        self._below: dict[int, list[int]] = {}
        self.skinned: set[int] = set()  # the armatures that deform a mesh
        parents = {item.parent for item in scene.objects}
        # A volley puts a launcher in the hand for each throw, and none has a surface.
        for item in (item for item in scene.objects if item in parents or not is_launcher(item)):
            if rig := item.find_armature() if item.type == "MESH" else None:
                self.skinned.add(rig.session_uid)
            for above in filter(None, {item.parent, rig}):
                self._below.setdefault(above.session_uid, []).append(item.session_uid)

    def family(self, roots: Iterable[bpy.types.Object | None]) -> set[int]:
        """Return the objects and all that goes with them."""
        found, pending = set(), [root.session_uid for root in roots if root]
        while pending:
            if (uid := pending.pop()) not in found:
                found.add(uid)
                pending += self._below.get(uid, ())
        return found
