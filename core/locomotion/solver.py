"""Decides how a walk is found: by a new search, by revising the stored plan, from that plan as it is, or by a retake.

Each function that searches is a generator, which yields the frame of the trajectory that it has reached.
"""

from collections.abc import Generator
from dataclasses import replace

import numpy as np
from scipy.ndimage import maximum_filter1d

from ..errors import Refusal
from ..matching.cost_bias import seeded_noise
from ..matching.costs import Costs
from ..matching.database import Database
from ..matching.gaits import runner_up
from ..matching.plan import Plan, rows_of
from ..matching.provenance import clip_origins
from ..matching.revision import Revision, summarize_query
from ..math.filters import RATE
from ..math.vectors import Array
from ..synthesis.clips import with_synthesized_clips
from ..synthesis.recipes import Recipe
from .fingerprint import Fingerprint
from .missing_clips import recipes_for
from .remarks import why_broken
from .repair import Attempt, attempt, repaired, whole_steps
from .request import Block
from .stored_plan import StoredPlan
from .trajectory import Trajectory
from .walk import Walk

_MARGIN = int(0.8 * RATE)  # frames either side of a stretch in which to find a transition out of the plan and back
_LONGEST_RETAKE = int(2.5 * RATE)  # frames either side of the playhead
_SAME_FRAME_COST = 8.0  # in a retake, of a frame that the last take played
_SAME_CLIP_COST = 2.0  # and of the rest of its clip, since another lap of the same cycle would look no different
_POOR = 0.6  # badness per second at which a search with other synthesized clips is worth its time
_LEAST_JUDGED_TIME = 10.0  # s; so that one small fault does not make a short walk poor

Solving = Generator[int, None, Walk]


def needed_recipes(trajectory: Trajectory, stored: StoredPlan | None) -> set[Recipe]:
    """Return the clips to synthesize for a trajectory, and for whatever is kept of a stored plan."""
    return recipes_for(trajectory) | (stored.recipes if stored else set())


def solve(
    trajectory: Trajectory, database: Database, stored: StoredPlan | None = None, recipes: set[Recipe] | None = None
) -> Solving:
    """Return the walk along a trajectory. Where nothing that it depends on has changed, a stored plan is kept.

    A crowd gives the `recipes` of all its members, so that they share one database.
    """
    now = Fingerprint.of(trajectory, database)
    kept = stored if stored and stored.is_valid_for(now) else None
    database = with_synthesized_clips(database, recipes or needed_recipes(trajectory, kept))
    costs = Costs(database, trajectory, trajectory.request.matching)

    if kept and (revision := _revision(trajectory, costs, kept, now)):
        rows = yield from revision.searched(costs)
        plan = Plan(costs, rows, revision.query_summary, kept.retakes)
        walk = _accepted((yield from repaired(trajectory, plan, _changed(rows, revision.rows))))
        if now.has_new_clips(kept.fingerprint):
            remark = "The take was kept for its retakes; Match Afresh tries the clips that are new or changed"
            return replace(walk, remarks=(remark,))
        return walk

    walk = _accepted((yield from _afresh(trajectory, costs)))
    if stored and stored.retakes:
        remark = "So much has changed that the whole path was matched again, without its retakes"
        return replace(walk, remarks=(remark,))
    return walk


def replay(trajectory: Trajectory, database: Database, stored: StoredPlan) -> Walk:
    """Return the stored plan's walk without searching. The trajectory must have been given its clip speeds."""
    return _accepted(attempt(trajectory, _restored(trajectory, database, stored)))


def another_take(
    trajectory: Trajectory, database: Database, stored: StoredPlan, scene_frame: int, seed: int
) -> Solving:
    """Return the stored walk with the segment that plays on a frame of the scene searched again, to differ."""
    plan = _restored(trajectory, database, stored)
    first, last = _playing_stretch(trajectory, plan, _playing_frame(trajectory, scene_frame))
    played, clips = plan.rows[first:last], plan.database.clip
    bias = seeded_noise(plan.database, seed + plan.retakes + 1)
    bias[played] += _SAME_FRAME_COST
    bias[np.isin(clips, clips[played])] += _SAME_CLIP_COST
    biased = Costs(plan.database, trajectory, trajectory.request.matching, bias)
    walk = _accepted((yield from _retaken(trajectory, replace(plan, costs=biased), first, last)))
    return replace(walk, plan=replace(walk.plan, costs=plan.costs))


def block_clip(trajectory: Trajectory, database: Database, stored: StoredPlan, scene_frame: int) -> Solving:
    """Return the stored walk without the clip that plays on a frame. The new block is the last of its request's."""
    plan = _restored(trajectory, database, stored)
    frame = _playing_frame(trajectory, scene_frame)
    first, last = _playing_stretch(trajectory, plan, frame)
    origins = clip_origins(plan.database)[plan.database.clip]
    clip = database.clips[origin := int(origins[plan.rows[frame]])]
    if origin < 0 or int(clip.key) < 0:
        raise Refusal("the starter set plays here, for want of any other clip; import one to take its place")

    # The shares are stored in single precision, and must block the same frames when they are read back.
    start, end = trajectory.path.to_drawn(trajectory.distance[[first, last]]).astype(np.float32).tolist()
    trajectory = trajectory.with_block(database, Block(int(clip.key), start, end))
    costs = Costs(plan.database, trajectory, trajectory.request.matching)
    result = yield from _retaken(trajectory, Plan(costs, plan.rows, summarize_query(costs), plan.retakes), first, last)
    if result.is_broken or origins[result.walk.plan.rows[frame]] == origin:
        raise Refusal(f"no other clip can stand in for '{clip.name}' here")
    return result.walk


def _revision(trajectory: Trajectory, costs: Costs, stored: StoredPlan, now: Fingerprint) -> Revision | None:
    rows = rows_of(stored.segments, costs.database)
    if rows is None:
        return None
    relabelled = now.has_new_labels(stored.fingerprint)
    return Revision.of(costs, rows, np.array(stored.course), relabelled, trajectory.topology.has_ends)


def _afresh(trajectory: Trajectory, costs: Costs) -> Generator[int, None, Attempt]:
    """Search the whole trajectory. If the result is poor, try again with clips synthesized from another stride."""
    best = yield from _searched(trajectory, costs)
    if best.badness <= _POOR * max(trajectory.duration, _LEAST_JUDGED_TIME) or costs.matching.reactive:
        return best
    database = costs.database.own
    gaits = [runner_up(database, gait, best.is_broken) for gait in trajectory.gaits]
    if gaits == trajectory.gaits:
        return best
    trajectory = replace(trajectory, gaits=gaits)
    database = with_synthesized_clips(database, recipes_for(trajectory))
    other = yield from _searched(trajectory, Costs(database, trajectory, costs.matching))
    # The first stride was the better match for the user's gait, so the second must halve the faults to win.
    return other if other.badness < best.badness / 2 else best


def _searched(trajectory: Trajectory, costs: Costs) -> Generator[int, None, Attempt]:
    rows = yield from trajectory.topology.search_all(costs)
    return (yield from repaired(trajectory, Plan(costs, rows, summarize_query(costs)), np.ones(len(rows), bool)))


def _restored(trajectory: Trajectory, database: Database, stored: StoredPlan) -> Plan:
    database = with_synthesized_clips(database, needed_recipes(trajectory, stored))
    rows = rows_of(stored.segments, database)
    if rows is None or len(rows) != len(trajectory.times):
        raise Refusal("the stored plan no longer fits the path, the pace or the clips; match the path again")
    costs = Costs(database, trajectory, trajectory.request.matching)
    return Plan(costs, rows, summarize_query(costs), stored.retakes)


def _playing_frame(trajectory: Trajectory, scene_frame: int) -> int:
    frame = trajectory.frame_at(scene_frame)
    if frame is None:
        raise Refusal("the current frame is not within the walk")
    return frame


def _playing_stretch(trajectory: Trajectory, plan: Plan, frame: int) -> tuple[int, int]:
    """Return the transitions before and after a frame, or nearer frames where those are far off."""
    first, last = trajectory.keyed_frames
    before = plan.transitions[plan.transitions <= frame].max(initial=first)
    after = plan.transitions[plan.transitions > frame].min(initial=last)
    return max(int(before), frame - _LONGEST_RETAKE), min(int(after), frame + _LONGEST_RETAKE)


def _retaken(trajectory: Trajectory, plan: Plan, first: int, last: int) -> Generator[int, None, Attempt]:
    stretch = whole_steps(trajectory, first - _MARGIN, last + _MARGIN)
    rows = yield from trajectory.topology.search_again(plan.costs, plan.rows, [stretch])
    retake = replace(plan, rows=rows, retakes=plan.retakes + 1)
    return (yield from repaired(trajectory, retake, _changed(rows, plan.rows)))


def _changed(rows: Array, before: Array) -> Array:
    """Return whether each frame is near one whose row has changed."""
    return np.asarray(maximum_filter1d(rows != before, 2 * _MARGIN + 1), bool)


def _accepted(result: Attempt) -> Walk:
    """Refuse a broken walk, which must be neither keyed nor shown as if it could be."""
    if broken := [fault for fault in result.faults if fault.is_broken]:
        raise Refusal(why_broken(result.walk, max(broken, key=lambda fault: fault.stop - fault.start)))
    return result.walk
