"""Bakes a scene's walks and throws again, in an order in which each finds what it depends on."""

import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import bpy

from . import Refusal, caches, copies, drift, finish, ownership, rollback, scene, subjects, unhiding, workspace
from .flight import aim, bake
from .walk import databases, walks

Objects = list[bpy.types.Object]


@dataclass
class Result:
    name: str
    kind: str
    scene: str
    frames: tuple[float, ...] | None = None
    moved: float | None = None  # from the bake that it replaces, at most, in scene units
    error: str | None = None
    remarks: list[str] = field(default_factory=list)
    skipped: bool = False


def find_subjects(
    scenes: Sequence[bpy.types.Scene], names: Sequence[str], kind: str | None
) -> dict[bpy.types.Object, Result]:
    """Return what is to be baked, each in the first of the scenes that has it: all, or what goes by the names."""
    found, unknown = {}, set(names)
    for stage in scenes:
        for item in stage.objects:
            own = "walk" if _is_walk(item) else "throw" if _is_throw(item) else None
            named = _names(item).intersection(names) if own else set()
            unknown -= named
            if own and kind in (None, own) and (named or not (names or item.library)):
                result = found.setdefault(item, Result(item.name, own, stage.name))
                if item.arcstride_throw.cleared and item.name not in named:
                    result.skipped, result.remarks = True, ["Its bake was cleared; name its launcher to bake it again"]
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
        own = {item: result for item, result in results.items() if result.scene == name and not result.skipped}
        caches.settle_doubts()
        with unhiding.eyes_open(context), workspace.prepared(context, own):
            earlier = drift.Earlier.of(context, list(own))
            _Baking(context, own, afresh, aims).run()
            ends = {item: result.frames[1] for item, result in own.items() if result.frames and not result.error}
            for item, distance in earlier.distances(context, ends).items():
                own[item].moved = round(distance, 4)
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
            for batch in _batches(throwing, self.aims):
                self._attempt(self._throw, batch)

    def _walk(self, batch: Objects) -> None:
        for rig in batch:
            result = self.results[rig]
            if self._has_lost_its_spline(rig):
                result.skipped, result.remarks = True, ["Its spline is gone; Match Crowd takes it out of the crowd"]
                continue
            with ownership.kept([rig]):
                baked = finish(walks.match_path(self.context, rig, self.afresh, self.shared))
            result.frames, result.remarks = baked.frames, baked.remarks
            if baked.replaces and baked.replaces_work:
                result.remarks.append(f"It replaces '{baked.replaces.name}', which is kept in the file")
            baked.tidy()

    def _has_lost_its_spline(self, rig: bpy.types.Object) -> bool:
        own = rig.arcstride_character
        if not (own.crowd_of and own.path.type == "CURVE"):
            return False
        return own.spline > len(self.shared.splines(self.context, own.path))

    def _throw(self, batch: Objects) -> None:
        for launcher in batch:
            self.results[launcher].remarks = []
            if self.aims and launcher.arcstride_throw.target and not launcher.arcstride_throw.volley_of:
                self.results[launcher].remarks += filter(None, [aim.aim(self.context, launcher)])
        props = [launcher.arcstride_throw.projectile for launcher in batch if launcher.arcstride_throw.volley_of]
        ours = [prop for prop in props if all(map(ownership.is_ours, copies.with_their_actions([prop])))]
        for launcher, made in zip(batch, finish(bake.bake_all(self.context, batch)), strict=True):
            self.results[launcher].frames = made.prediction.frames
            self.results[launcher].remarks += made.remarks
        rollback.on_success(lambda: [ownership.claim(block) for block in copies.with_their_actions(ours)])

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


def _batches(launchers: Objects, aims: bool) -> Iterator[Objects]:
    """Throws that are baked together look at the scene once.

    Each needs its target baked first. To be aimed, a prop that tumbles also needs its earlier throws baked.
    """
    batch, thrown = [], set()
    for launcher in launchers:
        throw = launcher.arcstride_throw
        if throw.target in thrown or (aims and throw.target and throw.shape == "HULL" and throw.projectile in thrown):
            yield batch
            batch, thrown = [], set()
        batch.append(launcher)
        thrown.add(throw.projectile)
    if batch:
        yield batch
