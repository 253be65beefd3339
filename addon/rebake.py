"""Bakes a scene's walks and throws again, in an order in which each finds what it depends on."""

import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import bpy

from . import Refusal, finish, rollback, scene, subjects, unhiding
from .flight import aim, bake
from .walk import databases, matches, walks

Objects = list[bpy.types.Object]


@dataclass
class Result:
    name: str
    kind: str
    scene: str
    frames: tuple[float, ...] | None = None
    error: str | None = None
    remarks: list[str] = field(default_factory=list)


def chosen(scenes: Sequence[bpy.types.Scene], names: Sequence[str], kind: str | None) -> dict[bpy.types.Object, Result]:
    """Return what is to be baked, each in the first of the scenes that has it: all, or what goes by the names."""
    found, unknown = {}, set(names)
    for stage in scenes:
        for item in stage.objects:
            own = "walk" if _is_walk(item) else "throw" if _is_throw(item) else None
            named = _names(item).intersection(names) if own else set()
            unknown -= named
            if own and kind in (None, own) and (named or not (names or item.library)):
                found.setdefault(item, Result(item.name, own, stage.name))
    if unknown:
        raise Refusal(f"there is no throw, and no character with a path, named '{min(unknown)}'")
    return found


def _is_throw(item: bpy.types.Object) -> bool:
    return item.arcstride_throw.is_launcher and bool(item.arcstride_throw.projectile)


def _is_walk(item: bpy.types.Object) -> bool:
    return item.type == "ARMATURE" and bool(item.arcstride_character.path)


def _names(item: bpy.types.Object) -> set[str]:
    """A throw also goes by its projectile's name, and a member of a volley or a crowd by its leader's."""
    throw, leader = item.arcstride_throw, item.arcstride_throw.volley_of or item.arcstride_character.crowd_of
    return {each.name for each in (item, throw.projectile, leader) if each}


def rebake(context: bpy.types.Context, results: dict[bpy.types.Object, Result], afresh: bool, aims: bool) -> None:
    """Bake each, and fill in its result."""
    window = scene.window_of(context)
    shown, layer, edited = window.scene, window.view_layer, context.mode == "EDIT_ARMATURE"
    if edited:  # an armature holds its rest pose meanwhile
        bpy.ops.object.mode_set(mode="OBJECT")
    for name in dict.fromkeys(result.scene for result in results.values()):
        if window.scene.name != name:
            window.scene = bpy.data.scenes[name]
        own = {item: result for item, result in results.items() if result.scene == name}
        with unhiding.evaluated(context, own):
            _Baking(context, own, afresh, aims).run()
    if window.scene != shown:
        window.scene, window.view_layer = shown, layer
    if edited:
        bpy.ops.object.mode_set(mode="EDIT")


@dataclass
class _Baking:
    context: bpy.types.Context
    results: dict[bpy.types.Object, Result]
    afresh: bool
    aims: bool
    shared: databases.Shared = field(default_factory=databases.Shared)

    def run(self) -> None:
        """Hands and colliders must move before throws are flown.

        Whoever follows or faces a projectile then goes again, and so do the throws from and to their hands.
        """
        rigs = sorted(filter(_is_walk, self.results), key=lambda rig: len(_leaders(rig)))
        launchers = sorted(filter(_is_throw, self.results), key=lambda item: item.arcstride_throw.start_frame)
        thrown = {launcher.arcstride_throw.projectile for launcher in launchers}
        followers = [rig for rig in rigs if _leaders(rig) & thrown]
        theirs = [item for item in launchers if {item.parent, item.arcstride_throw.target}.intersection(followers)]
        for walking, throwing in ((rigs, launchers), (followers, theirs)):
            for rig in walking:
                self._attempt(self._walk, [rig])
            for batch in _batches(throwing):
                self._attempt(self._throw, batch)

    def _walk(self, batch: Objects) -> None:
        for rig in batch:
            baked = walks.keyed(rig, finish(matches.match(self.context, rig, self.afresh, self.shared))).play()
            remarks = baked.remarks
            if baked.replaces and baked.replaces_work:
                remarks = [*remarks, f"It replaces '{baked.replaces.name}', which is kept in the file"]
            baked.tidy()
            self.results[rig].frames, self.results[rig].remarks = baked.action.frame_range[:], remarks

    def _throw(self, batch: Objects) -> None:
        for launcher in batch:
            if self.aims and launcher.arcstride_throw.target and not launcher.arcstride_throw.volley_of:
                self.results[launcher].remarks = list(filter(None, [aim.aim(self.context, launcher)]))
        for launcher, made in zip(batch, finish(bake.bake_all(self.context, batch)), strict=True):
            self.results[launcher].frames = made.shot.clock.start, float(made.shot.clock.frame(made.flight.duration))

    def _attempt(self, work: Callable[[Objects], None], batch: Objects) -> None:
        """If a batch fails, each is tried alone, to tell which it was."""
        try:
            for item in batch:
                self.results[item].error = None
                subjects.require_editable(item)
            with rollback.guarded(self.context):
                work(batch)
        except Exception as error:
            if len(batch) == 1:
                self.results[batch[0]].error = str(error) if isinstance(error, Refusal) else traceback.format_exc()
            for item in batch if len(batch) > 1 else ():
                self._attempt(work, [item])


def _leaders(rig: bpy.types.Object) -> set[bpy.types.Object]:
    """Return all that a character follows or faces, all that those ride, and so on."""
    found, pending = set(), [rig]
    while pending:
        character = (item := pending.pop()).arcstride_character
        ahead = {item.parent, character.path, character.facing_object if character.facing == "OBJECT" else None}
        pending += (new := ahead - found - {None})
        found |= new
    return found


def _batches(launchers: Objects) -> Iterator[Objects]:
    """Throws that are baked together look at the scene once. Each needs its own projectile, and its target baked."""
    batch: dict[bpy.types.Object, bpy.types.Object] = {}
    for launcher in launchers:
        if launcher.arcstride_throw.projectile in batch or launcher.arcstride_throw.target in batch:
            yield list(batch.values())
            batch = {}
        batch[launcher.arcstride_throw.projectile] = launcher
    if batch:
        yield list(batch.values())
