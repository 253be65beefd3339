"""Plays a plan's rows one after another, and blends each transition away on both sides of it."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from ..matching.database import poses_at
from ..matching.plan import Plan
from ..math.filters import RATE
from ..math.runs import debounced, runs
from ..math.vectors import Array
from ..rig.skeleton import Motion

# Transitions leave flickers in the foot contacts. Anything shorter than these is one.
_SHORTEST_SWING, _SHORTEST_CONTACT = 4, 2  # frames
# Contacts are lengthened to these, so that even a sprinter's foot is seen to stand.
_LEAST_LOCKED, _LEAST_ON_GROUND = 3, 5  # frames
_QUICK_DROP = 0.08  # m of the hips' height that the usual blend time can close; sinking into a crouch takes longer
_LONGEST_BLEND = 4.0  # times the usual


@dataclass(frozen=True, eq=False)
class BlendedPlan:
    motion: Motion  # in place, facing +x
    root_motion: Array  # the root's x, y and turn to each next frame, in its own axes
    locked: Array  # (frames, feet); where a foot must not move
    on_ground: Array  # likewise; where it is on the ground, if only brushing it


def blend_plan(plan: Plan, blend_time: float) -> BlendedPlan:
    database, rows, transitions = plan.database, plan.rows, plan.transitions
    # Each segment runs one frame over, to the moment of its transition, where it is compared with the next.
    ends = np.r_[transitions, len(rows)]
    played = np.insert(rows, ends, rows[ends - 1] + (database.frames_left[rows[ends - 1]] > 0))
    drops = np.abs(database.hips[rows[transitions], 2] - database.hips[rows[transitions - 1], 2])
    blend_times = blend_time * np.clip(drops / _QUICK_DROP, 1, _LONGEST_BLEND)
    inertializer = _Inertializer(np.diff(ends, prepend=0) + 1, blend_times)

    motion, hips_positions, hips_rotations = poses_at(database, played)
    motion = motion.posed(database.body.hips, hips_positions, hips_rotations)
    contacts = [debounced(foot, _SHORTEST_SWING, _SHORTEST_CONTACT) for foot in database.contacts[rows].T]
    return BlendedPlan(
        motion=motion.filtered(inertializer.blend_values),
        root_motion=inertializer.blend_steps(database.root_motion[played])[:-1],
        locked=np.stack([_lengthened(foot, _LEAST_LOCKED) for foot in contacts], axis=1),
        on_ground=np.stack([_lengthened(foot, _LEAST_ON_GROUND) for foot in contacts], axis=1),
    )


def _lengthened(contacts: Array, least: int) -> Array:
    contacts = contacts.copy()
    for start, stop in runs(contacts).tolist():
        missing = max(least - (stop - start), 0)
        contacts[max(start - (missing + 1) // 2, 0) : stop + missing // 2] = True
    return contacts


class _Inertializer:
    """Two-sided inertialization: the jump in value and in slope at each transition decays as a cubic on either side.

    Unlike a cross-fade, it needs no frames beyond the transition, and keeps both clips' fine detail.
    """

    def __init__(self, lengths: Array, seconds: Array) -> None:
        """`lengths` are the segments', each with its extra frame, and `seconds` the transitions' blend times."""
        self._ends = np.cumsum(lengths)[:-1] - 1
        self._kept = np.delete(np.arange(lengths.sum()), np.r_[self._ends, lengths.sum() - 1])
        half = np.maximum(np.round(seconds * RATE / 2), 1).astype(int)[:, None]
        offsets = np.arange(-half.max(initial=1), half.max(initial=1))

        # A matrix that adds each transition's offsets to the frames around it.
        frames = (self._ends - np.arange(len(self._ends)))[:, None] + offsets
        inside = np.flatnonzero((frames >= 0) & (frames < len(self._kept)))
        self._scatter = csr_array((np.ones(len(inside)), (frames.flat[inside], inside)), (len(self._kept), frames.size))

        nearness = np.maximum(1 - np.abs(offsets) / half, 0)
        share = np.where(offsets < 0, 0.5, -0.5)  # each side closes half of the jump
        self._value_decay = (share * nearness**2 * (3 - nearness) / 2)[..., None]
        self._slope_decay = (half * nearness**3 / 8)[..., None]
        self._step_decay = (share * np.maximum(1 - np.abs(offsets + 0.5) / half, 0) ** 2)[..., None]

    def blend_values(self, track: Array) -> Array:
        ends = self._ends
        jump = track[ends + 1] - track[ends]
        slope_jump = (track[ends + 2] - track[ends + 1]) - (track[ends] - track[ends - 1])
        return self._added(track, jump[:, None] * self._value_decay + slope_jump[:, None] * self._slope_decay)

    def blend_steps(self, steps: Array) -> Array:
        """Blend per-frame steps without changing their sum, so that the plan still ends where the search had it."""
        return self._added(steps, (steps[self._ends + 1] - steps[self._ends])[:, None] * self._step_decay)

    def _added(self, track: Array, offsets: Array) -> Array:
        blended = self._scatter @ offsets.reshape(-1, track.shape[1])
        blended += track.take(self._kept, axis=0)
        return blended
