"""Bakes a scene's walks and throws again, in an order in which each finds what it depends on."""

import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import bpy

from . import Refusal, finish, rollback, subjects
from .flight import aim, bake
from .walk import databases, matches, walks


@dataclass
class Result:
    name: str
    kind: str
    frames: tuple[float, float] | None = None
    error: str | None = None
    remarks: list[str] = field(default_factory=list)


def chosen(scene: bpy.types.Scene, names: Sequence[str]) -> list[bpy.types.Object]:
    """Return the named launchers and characters; a projectile's name stands for its launchers. With none, all."""
    ours = [item for item in scene.objects if _is_throw(item) or _is_walk(item)]
    if not names:
        return [item for item in ours if not item.library]
    found = []
    for name in names:
        named = [item for item in ours if item.name == name]
        named = named or [item for item in ours if _is_throw(item) and item.arcstride_throw.projectile.name == name]
        if not named:
            raise Refusal(f"the scene '{scene.name}' has no throw, and no character with a path, named '{name}'")
        found += named
    return list(dict.fromkeys(found))


def _is_throw(item: bpy.types.Object) -> bool:
    return item.arcstride_throw.is_launcher and bool(item.arcstride_throw.projectile)


def _is_walk(item: bpy.types.Object) -> bool:
    return item.type == "ARMATURE" and bool(item.arcstride_character.path)


def described(item: bpy.types.Object) -> Result:
    return Result(item.name, "walk" if _is_walk(item) else "throw")


def rebake(context: bpy.types.Context, items: list[bpy.types.Object], afresh: bool, aims: bool) -> list[Result]:
    """Hands and colliders must move before throws are flown, but whoever follows a projectile goes after them."""
    results, shared = {item: described(item) for item in items}, databases.Shared()
    launchers = sorted(filter(_is_throw, items), key=lambda item: item.arcstride_throw.start_frame)
    thrown = {launcher.arcstride_throw.projectile for launcher in launchers}

    def follows(rig: bpy.types.Object) -> bool:
        character = rig.arcstride_character
        return character.path in thrown or (character.facing == "OBJECT" and character.facing_object in thrown)

    def walk(batch: list[bpy.types.Object]) -> None:
        for rig in batch:
            baked = walks.keyed(rig, finish(matches.match(context, rig, shared, afresh))).play()
            results[rig].frames, results[rig].remarks = (*baked.action.frame_range,), baked.remarks  # type: ignore[assignment]

    def throw(batch: list[bpy.types.Object]) -> None:
        for launcher in batch:
            if aims and launcher.arcstride_throw.target:
                results[launcher].remarks = list(filter(None, [aim.aim(context, launcher)]))
        for launcher, made in zip(batch, finish(bake.bake_all(context, batch)), strict=True):
            results[launcher].frames = made.shot.clock.start, float(made.shot.clock.frame(made.flight.duration))

    def attempt(work: Callable[[list[bpy.types.Object]], None], batch: list[bpy.types.Object]) -> None:
        try:
            for item in batch:
                subjects.require_editable(item)
            with rollback.guarded(context):
                work(batch)
        except Exception as error:
            if len(batch) > 1:
                for item in batch:
                    attempt(work, [item])
                return
            results[batch[0]].error = str(error) if isinstance(error, Refusal) else traceback.format_exc()

    rigs = list(filter(_is_walk, items))
    for rig in (rig for rig in rigs if not follows(rig)):
        attempt(walk, [rig])
    for batch in _batches(launchers):
        attempt(throw, batch)
    for rig in filter(follows, rigs):
        attempt(walk, [rig])
    return list(results.values())


def _batches(launchers: list[bpy.types.Object]) -> Iterator[list[bpy.types.Object]]:
    """Throws that are baked together look at the scene once. Each needs its own projectile, and its target baked."""
    batch: dict[bpy.types.Object, bpy.types.Object] = {}
    for launcher in launchers:
        if launcher.arcstride_throw.projectile in batch or launcher.arcstride_throw.target in batch:
            yield list(batch.values())
            batch = {}
        batch[launcher.arcstride_throw.projectile] = launcher
    if batch:
        yield list(batch.values())
