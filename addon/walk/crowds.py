"""Many characters in one click: the selected ones on their own paths, or copies of one on each spline of its path."""

import random

import bpy

from ...core.errors import Refusal
from ...core.locomotion import solver
from ...core.locomotion.trajectory import plan_trajectory
from ...core.locomotion.walk import Walk
from ...core.matching.database import Database
from ...core.synthesis.recipes import Recipe
from .. import Job, copies, finish, ownership, rollback, stack
from ..subjects import clip_owner
from . import bake, databases, paths, stamps, targets, walks
from .requests import WalkInput

# The settings that old copies take from their leader again.
_FROM_LEADER = (
    *("path", "start_frame", "pace", "speed", "arrival_frame", "starts_standing", "stops_standing", "loop"),
    *("smoothing", "facing", "facing_object", "facing_angle", "use_ground", "ground", "entry", "exit", "travel"),
    "lean",
)
_MATCHING_SHARE = 0.6  # of a crowd's time; the rest goes on keys
_MOST_REMARKS = 5
_MOST_VARIETY = 1_000_000  # the setting's own limit


def match_crowd(context: bpy.types.Context, leader: bpy.types.Object) -> Job[list[str]]:
    """Bake a walk for every member, and return remarks. None gets its walk until all are keyed."""
    armatures = (item for item in context.scene.objects if item.type == "ARMATURE")
    old_copies = [item for item in armatures if item.arcstride_character.crowd_of == leader]
    selected = {item for item in context.view_layer.objects.selected if item.type == "ARMATURE" and not item.library}
    crowd = sorted((selected | {leader}) - set(old_copies), key=lambda item: item.name)
    for rig in (*crowd, *old_copies):
        rollback.keep(rig.arcstride_character, "pace_factor", "delay", "variety", "library", "spline")
    remarks = []
    if len(crowd) == 1:
        crowd = _on_splines(context, leader, old_copies)
        remarks = _dismiss(leader, [rig for rig in old_copies if rig.arcstride_character.spline > len(crowd)])
    _vary(leader, crowd)

    # New keys make Blender rebuild its dependency graph before the scene is next read, so they come last.
    solved = yield from _solved(context, crowd)
    bakes = []
    for rig, (inputs, walk) in zip(crowd, solved, strict=True):
        yield _MATCHING_SHARE + (1 - _MATCHING_SHARE) * len(bakes) / len(crowd), f"Keying {rig.name}"
        bakes.append(bake.key(context, rig, inputs, walk))
    with ownership.kept([rig for rig in crowd if rig.arcstride_character.crowd_of == leader]):
        bake.play(context, bakes)
    remarks += [f"{baked.rig.name}: {remark}" for baked in bakes for remark in baked.remarks]
    return remarks[:_MOST_REMARKS]


def _vary(leader: bpy.types.Object, crowd: list[bpy.types.Object]) -> None:
    """Give each member a seeded pace, delay and choice of clips; and the leader's clips, if it has none."""
    spread = leader.arcstride_character
    chance = random.Random(spread.seed)
    for rig in crowd:
        member = rig.arcstride_character
        member.pace_factor = 1 + chance.uniform(-1, 1) * spread.crowd_pace
        member.delay = chance.randint(0, spread.crowd_delay)
        member.variety = chance.randint(1, _MOST_VARIETY)
        if rig != leader and not (member.library or member.clips):
            member.library = clip_owner(leader)


def _solved(context: bpy.types.Context, crowd: list[bpy.types.Object]) -> Job[list[tuple[WalkInput, Walk]]]:
    """Plan every trajectory first, so that characters with the same clips can search one and the same database."""
    shared = databases.ReadCache()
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
    """Remove the copies whose splines are gone, and return remarks. One that the artist has changed is only let go."""
    families, path = copies.FileHierarchy(), leader.arcstride_character.path
    for rig in surplus:
        copies.adopt(families.of(rig), families.of(leader), "Crowd")
        for action in stack.all_actions(rig):
            stamps.adopt(action)
    groups = [copies.with_their_actions(families.of(rig)) for rig in surplus]
    removed, remarks = [], []
    for rig, group, is_ours in zip(surplus, groups, ownership.removable(groups), strict=True):
        member = rig.arcstride_character
        if is_ours and member.path == path:
            removed.append(group)
            continue
        rollback.keep(member, "crowd_of", "path")
        member.crowd_of = None
        if member.path == path:
            member.path = None
        remarks.append(f"'{rig.name}' has no spline any more; it has been changed or built on, so it stays as it was")
    rollback.on_success(lambda: ownership.remove(removed))
    return remarks


def _on_splines(
    context: bpy.types.Context, leader: bpy.types.Object, old_copies: list[bpy.types.Object]
) -> list[bpy.types.Object]:
    """Return a character for each spline of the leader's path: the leader, then old copies or new ones."""
    settings = leader.arcstride_character
    count = len(paths.read_splines(context, settings.path)) if settings.path and settings.path.type == "CURVE" else 0
    if count < 2 and not (count and old_copies):
        raise Refusal("a crowd needs several selected characters, or a path with several splines")
    settings.spline = 1
    by_spline = {rig.arcstride_character.spline: rig for rig in old_copies} | {1: leader}
    if missing := [spline for spline in range(2, count + 1) if spline not in by_spline]:
        collection = (
            old_copies[0].users_collection[0] if old_copies else copies.new_collection(context, leader, "Crowd")
        )
        family = list(dict.fromkeys([*copies.FileHierarchy().of(leader), *targets.objects_of(leader)]))
        by_spline |= {spline: _new_copy(family, collection, spline) for spline in missing}
    for rig in old_copies:
        if rig.arcstride_character.spline <= count:
            rollback.keep(rig.arcstride_character, *_FROM_LEADER)
            for name in _FROM_LEADER:
                setattr(rig.arcstride_character, name, getattr(settings, name))
    return [by_spline[spline] for spline in range(1, count + 1)]


def _new_copy(family: list[bpy.types.Object], collection: bpy.types.Collection, spline: int) -> bpy.types.Object:
    """Copy the leader, which is the first of its family, without its clips or its animation."""
    leader, tree = family[0], copies.copy_tree(family, collection)
    rig, member = tree[0], tree[0].arcstride_character
    if not rig.override_library:
        member.clips.clear()
    member.library = clip_owner(leader)
    member.crowd_of = leader
    member.spline = spline
    member.plan = ""
    if rig.animation_data:
        stack.assign(rig, None)
        for track in list(rig.animation_data.nla_tracks):
            rig.animation_data.nla_tracks.remove(track)
    for item in tree:
        ownership.claim(item)
    return rig
