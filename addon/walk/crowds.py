"""Many characters in one click: the selected ones on their own paths, or copies of one on each spline of its path."""

import random
from itertools import compress

import bpy

from ...core.errors import Refusal
from ...core.locomotion import solver
from ...core.locomotion.trajectory import plan_trajectory
from ...core.locomotion.walk import Walk
from ...core.matching.database import Database
from ...core.synthesis.recipes import Recipe
from .. import Job, copies, finish, ownership, rollback, stack
from ..subjects import holder
from . import bake, databases, paths, succession, walks
from .requests import WalkInput

# What copies from the last time take from their leader again.
_DIRECTION = (
    *("path", "start_frame", "pace", "speed", "arrival_frame", "starts_standing", "stops_standing", "loop"),
    *("smoothing", "facing", "facing_object", "facing_angle", "use_ground", "ground", "entry", "exit", "travel"),
)
_MATCHING_SHARE = 0.6  # of a crowd's time; the rest goes on keys


def match_crowd(context: bpy.types.Context, leader: bpy.types.Object) -> Job[list[str]]:
    """None gets its walk until all are keyed. Returns remarks."""
    settings = leader.arcstride_character
    selected = {item for item in context.view_layer.objects.selected if item.type == "ARMATURE" and not item.library}
    earlier = [
        item
        for item in context.scene.objects
        if item.type == "ARMATURE" and item.arcstride_character.crowd_of == leader
    ]
    selected = sorted((selected | {leader}) - set(earlier), key=lambda item: item.name)
    for rig in (*selected, *earlier):
        rollback.keep(rig.arcstride_character, "pace_factor", "delay", "variety", "library", "spline")
    crowd = selected if len(selected) > 1 else _on_splines(context, leader, earlier)
    surplus = [rig for rig in earlier if rig.arcstride_character.spline > len(crowd)] if len(selected) == 1 else []
    remarks = _dismiss(leader, surplus)
    chance = random.Random(settings.seed)
    for rig in crowd:
        own = rig.arcstride_character
        own.pace_factor = 1 + chance.uniform(-1, 1) * settings.crowd_pace
        own.delay, own.variety = chance.randint(0, settings.crowd_delay), chance.randint(1, 1_000_000)
        own.library = own.library or (holder(leader) if rig != leader and not own.clips else None)
    # New keys make Blender rebuild its dependency graph before the scene is next read, so they come last.
    solved, bakes = (yield from _solved(context, crowd)), []
    for rig, (inputs, walk) in zip(crowd, solved, strict=True):
        yield _MATCHING_SHARE + (1 - _MATCHING_SHARE) * len(bakes) / len(crowd), f"Keying {rig.name}"
        bakes.append(bake.key(context, rig, inputs, walk))
    members = [rig for rig in crowd if rig.arcstride_character.crowd_of == leader]
    with ownership.kept(members):
        bake.play(context, bakes)
    return [*remarks, *(f"{baked.rig.name}: {remark}" for baked in bakes for remark in baked.remarks)][:5]


def _solved(context: bpy.types.Context, crowd: list[bpy.types.Object]) -> Job[list[tuple[WalkInput, Walk]]]:
    """Plan every trajectory first, so that characters with the same clips can search one and the same database."""
    shared = databases.Shared()
    all_inputs = [finish(walks.read(context, rig, shared)) for rig in crowd]
    trajectories = [plan_trajectory(inputs.request, inputs.database, inputs.ground) for inputs in all_inputs]
    recipes: dict[Database, set[Recipe]] = {}
    for inputs, trajectory in zip(all_inputs, trajectories, strict=True):
        recipes.setdefault(inputs.database, set()).update(solver.needed_recipes(trajectory, inputs.stored_plan))

    solved = []
    for rig, inputs, trajectory in zip(crowd, all_inputs, trajectories, strict=True):
        yield _MATCHING_SHARE * len(solved) / len(crowd), f"Matching {rig.name}"
        try:
            walk = finish(solver.solve(trajectory, inputs.database, inputs.stored_plan, recipes[inputs.database]))
        except Refusal as cause:
            raise Refusal(f"'{rig.name}' was not matched: {cause}") from cause
        solved.append((inputs, walk))
    return solved


def _dismiss(leader: bpy.types.Object, surplus: list[bpy.types.Object]) -> list[str]:
    """Remove the copies whose splines are gone. One that the artist has made their own only leaves the crowd."""
    families = copies.Families()
    for rig in surplus:
        copies.adopt(families.of(rig), families.of(leader), "Crowd")
        for action in stack.all_actions(rig):
            succession.adopt(action)
    groups = [copies.with_their_actions(families.of(rig)) for rig in surplus]
    path = leader.arcstride_character.path
    goes = [
        is_ours and rig.arcstride_character.path == path
        for rig, is_ours in zip(surplus, ownership.removable(groups), strict=True)
    ]
    rollback.on_success(lambda: ownership.remove(list(compress(groups, goes))))
    kept = [rig for rig, is_ours in zip(surplus, goes, strict=True) if not is_ours]
    for own in (rig.arcstride_character for rig in kept):
        rollback.keep(own, "crowd_of", "path")
        own.crowd_of, own.path = None, None if own.path == path else own.path
    return [
        f"'{rig.name}' has no spline any more; it has been changed or built on, so it stays as it was" for rig in kept
    ]


def _on_splines(
    context: bpy.types.Context, leader: bpy.types.Object, earlier: list[bpy.types.Object]
) -> list[bpy.types.Object]:
    """The leader takes the first spline. Copies from the last time keep theirs, and any polish on them."""
    path = leader.arcstride_character.path
    count = len(paths.read_splines(context, path)) if path and path.type == "CURVE" else 0
    if count < 2 and not (count and earlier):
        raise Refusal("a crowd needs several selected characters, or a path with several splines")
    crowd = {rig.arcstride_character.spline: rig for rig in earlier} | {1: leader}
    leader.arcstride_character.spline = 1
    collection, family = next((rig.users_collection[0] for rig in earlier), None), copies.Families().of(leader)
    for spline in (spline for spline in range(2, count + 1) if spline not in crowd):
        if collection is None:
            collection = copies.new_collection(context, leader, "Crowd")
        tree = copies.copy_tree(family, collection)
        rig = crowd[spline] = tree[0]
        own = rig.arcstride_character
        if not rig.override_library:
            own.clips.clear()
        own.library, own.crowd_of, own.spline, own.plan = holder(leader), leader, spline, ""
        if rig.animation_data:
            stack.assign(rig, None)
            for track in list(rig.animation_data.nla_tracks):
                rig.animation_data.nla_tracks.remove(track)
        for item in tree:
            ownership.claim(item)
    for own in (rig.arcstride_character for rig in earlier if rig.arcstride_character.spline <= count):
        rollback.keep(own, *_DIRECTION)
        for name in _DIRECTION:
            setattr(own, name, getattr(leader.arcstride_character, name))
    return [crowd[spline] for spline in range(1, count + 1)]
