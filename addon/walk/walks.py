"""What the walk buttons do. Each reads a request, has the core solve it, and bakes or shows the result."""

from collections.abc import Generator

import bpy

from ...core.errors import Refusal
from ...core.locomotion import solver
from ...core.locomotion.fingerprint import is_same_trajectory
from ...core.locomotion.review import Review
from ...core.locomotion.stored_plan import StoredPlan
from ...core.locomotion.trajectory import Trajectory, plan_trajectory
from ...core.locomotion.walk import Walk
from ...core.math.filters import RATE
from .. import Job, caches, finish, rollback, scene
from . import bake, databases, requests
from .bake import Baked
from .requests import WalkInput

_LONGEST_PREVIEW = 180 * RATE  # frames of a trajectory that may be searched afresh between two redraws


def match_path(
    context: bpy.types.Context, rig: bpy.types.Object, afresh: bool = False, shared: databases.ReadCache | None = None
) -> Job[Baked]:
    inputs = yield from read(context, rig, shared or databases.ReadCache())
    trajectory = plan_trajectory(inputs.request, inputs.database, inputs.ground)
    solving = solver.solve(trajectory, inputs.database, None if afresh else inputs.stored_plan)
    walk = yield from _with_progress(solving, trajectory)
    return _baked(context, rig, inputs, walk)


def bake_again(context: bpy.types.Context, rig: bpy.types.Object) -> Baked:
    inputs, trajectory, stored = _stored_take(context, rig)
    return _baked(context, rig, inputs, solver.replay(trajectory, inputs.database, stored))


def another_take(context: bpy.types.Context, rig: bpy.types.Object) -> Baked:
    inputs, trajectory, stored = _stored_take(context, rig)
    frame, seed = scene.current_frame(context.scene), rig.arcstride_character.seed
    return _baked(context, rig, inputs, finish(solver.another_take(trajectory, inputs.database, stored, frame, seed)))


def block_clip(context: bpy.types.Context, rig: bpy.types.Object) -> Baked:
    inputs, trajectory, stored = _stored_take(context, rig)
    walk = finish(solver.block_clip(trajectory, inputs.database, stored, scene.current_frame(context.scene)))
    block = walk.trajectory.request.blocks[-1]
    name = next(clip.name for clip in inputs.database.clips if clip.key == block.clip_key)
    start, end = inputs.drawn.anchor(block.start), inputs.drawn.anchor(block.end)
    baked = _baked(context, rig, inputs, walk)
    rows = rig.arcstride_character.blocks
    row = rows.add()
    rollback.on_failure(lambda: rows.remove(len(rows) - 1))
    row.name, row.clip = name, block.clip_key
    start.store(row, "start")
    end.store(row, "end")
    return baked


def preview(context: bpy.types.Context, rig: bpy.types.Object) -> None:
    """Show what Match Path would now give, if the character has a database. Nothing is keyed."""
    path, uid, store = rig.arcstride_character.path, rig.session_uid, caches.store
    is_drawn = path and (path.type != "CURVE" or len(path.data.splines))
    database = databases.for_preview(rig) if is_drawn else None
    if not database:
        store.reviews.pop(uid, None)
        return
    inputs = requests.read(context, rig, database)
    trajectory = plan_trajectory(inputs.request, database, inputs.ground)
    shown = store.reviews.get(uid)
    if not (
        shown and shown.walk.plan.database.own is database and is_same_trajectory(shown.walk.trajectory, trajectory)
    ):
        if len(trajectory.times) > _LONGEST_PREVIEW:
            store.reviews.pop(uid, None)
            return
        shown = Review(finish(solver.solve(trajectory, database, inputs.stored_plan)))
    store.reviews[uid] = shown
    if inputs.stored_plan and inputs.stored_plan.is_same_walk(trajectory, shown.walk.plan):
        store.previews.discard(uid)
    else:
        store.previews.add(uid)


def read(context: bpy.types.Context, rig: bpy.types.Object, shared: databases.ReadCache) -> Job[WalkInput]:
    """Bring a character's database up to date, and read its request."""
    requests.check(rig)  # before the wait for a database
    database = yield from databases.refreshing(rig, shared)
    return requests.read(context, rig, database, shared)


def _stored_take(context: bpy.types.Context, rig: bpy.types.Object) -> tuple[WalkInput, Trajectory, StoredPlan]:
    inputs = finish(read(context, rig, databases.ReadCache()))
    if not (stored := inputs.stored_plan):
        raise Refusal(f"'{rig.name}' has no stored plan yet; match a path first")
    return inputs, plan_trajectory(inputs.request, inputs.database, inputs.ground, stored.clip_speeds), stored


def _with_progress(solving: Generator[int, None, Walk], trajectory: Trajectory) -> Job[Walk]:
    try:
        while True:
            yield next(solving) / len(trajectory.times), "Matching"
    except StopIteration as done:
        return done.value


def _baked(context: bpy.types.Context, rig: bpy.types.Object, inputs: WalkInput, walk: Walk) -> Baked:
    baked = bake.key(context, rig, inputs, walk)
    bake.play(context, [baked])
    return baked
