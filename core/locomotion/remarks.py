"""Tells the artist which kind of clip a walk lacks, and where."""

from enum import Enum, auto

import numpy as np

from ..matching.provenance import clip_origins, inherited
from ..math import vectors as vec
from ..math.filters import RATE, blur, derivative
from ..math.runs import runs
from ..math.vectors import Array
from .inspection import Fault
from .walk import Walk

_POOR_FIT = 14.0  # a frame's cost above which the warp, and not the clips, is making the motion
_FIT_BLUR = 0.3  # s
_MOST_SPEED_RATIO = 1.45  # to the nearest gait; beyond it, stride and cadence look wrong
_NOTICED_FACING_OFFSET = 0.1  # rad
_MOVING = 0.3  # m/s
_SHORTEST_GAP = 0.7 * RATE  # frames
# For naming the clip that is missing:
_MOSTLY_STANDING = 0.3  # the share of a stretch that moves, on its way into a wait and out
_SPRINTING = 5.0  # m/s
_SIDEWAYS = 0.5  # the cosine of the bearing, either way
_TIGHT_TURN = 0.6  # rad/s


class _Lack(Enum):
    FIT = auto()  # the clips play, but badly
    FALLBACK = auto()  # the starter set plays
    TAG = auto()  # other clips play than a tag or the chooser asks for


def remarks_on(walk: Walk) -> list[str]:
    """Return a sentence for each stretch that lacks a clip, in order along the path."""
    first, last = walk.trajectory.keyed_frames
    gaps = [
        (lack, slice(start, stop))
        for lack, frames in _lacking(walk).items()
        for start, stop in runs(frames).tolist()
        if stop - start > _SHORTEST_GAP and start < last and stop > first
    ]
    gaps.sort(key=lambda gap: max(gap[1].start, first))
    return [f"{_where(walk, frames).capitalize()} {_what(walk, lack, frames)}" for lack, frames in gaps]


def why_broken(walk: Walk, fault: Fault) -> str:
    frames = slice(fault.start, fault.stop)
    missing = _missing_clip(walk, _Lack.FIT, frames)
    return f"{_where(walk, frames)} the character would {fault.flaw.value}; add a clip of {missing}"


def _lacking(walk: Walk) -> dict[_Lack, Array]:
    """Return whether each frame of the trajectory has each lack."""
    trajectory, plan, database = walk.trajectory, walk.plan, walk.plan.database
    moving = vec.length(derivative(trajectory.roots[:, :2])) > _MOVING
    origins = clip_origins(database)[database.clip[plan.rows]]
    # One remark covers all of a gait's stretch, its waits included.
    falls_back = np.isin(trajectory.gait_index, trajectory.gait_index[(origins < 0) & moving])

    poor = blur(plan.frame_costs, _FIT_BLUR) > _POOR_FIT
    poor |= np.abs(trajectory.facing_offset) > _NOTICED_FACING_OFFSET
    poor |= np.abs(np.log(trajectory.cruise / trajectory.clip_speed)) > np.log(_MOST_SPEED_RATIO)

    off_style = np.zeros(len(plan.rows), bool)
    for index, gait in enumerate(trajectory.gaits):
        if gait.style.tag or gait.lacks_tag:
            is_wanted = np.r_[gait.style.wanted, False][origins] & ~inherited(database, gait.style.off_style)[plan.rows]
            off_style |= (trajectory.gait_index == index) & ~is_wanted
    return {_Lack.FIT: poor & moving & ~falls_back, _Lack.FALLBACK: falls_back, _Lack.TAG: off_style}


def _where(walk: Walk, frames: slice) -> str:
    span = walk.trajectory.path.span
    distances = np.clip(walk.trajectory.distance[frames][[0, -1]], *span) - span[0]
    start, end = (f"{distance * walk.plan.database.scale:.1f}" for distance in distances)
    return f"at {start} along the path" if start == end else f"from {start} to {end} along the path"


def _missing_clip(walk: Walk, lack: _Lack, frames: slice) -> str:
    trajectory = walk.trajectory
    if trajectory.moving[frames].mean() < _MOSTLY_STANDING:
        return "standing"
    speed = float(np.median(trajectory.cruise[frames]))
    forward = float(np.median(np.cos(trajectory.bearing[frames])))
    kind = "sprinting" if speed > _SPRINTING else "running" if speed > trajectory.profile.fastest_walk else "walking"
    if forward < _SIDEWAYS or trajectory.facing_offset[frames].any():
        kind += " backward" if forward < -_SIDEWAYS else " sideways"
    elif lack is not _Lack.FALLBACK and np.abs(derivative(trajectory.headings)[frames]).mean() > _TIGHT_TURN:
        kind += " round a tight turn"
    return f"{kind} at a speed of {speed * walk.plan.database.scale:.2g}"


def _what(walk: Walk, lack: _Lack, frames: slice) -> str:
    missing = _missing_clip(walk, lack, frames)
    if lack is _Lack.FALLBACK:
        return f"none of the clips serves, so the starter set stands in; add one of {missing}"
    if lack is _Lack.FIT:
        return f"the clips fit badly; add one of {missing}"
    gait = walk.trajectory.gaits[walk.trajectory.gait_index[(frames.start + frames.stop) // 2]]
    tag = gait.style.tag
    if tag and missing == "standing":
        return f"the tag '{tag}' does not play, because its clips do not stay put; use the waypoint's Play instead"
    cause = (
        "none of its clips has a whole stride that goes that way" if gait.lacks_tag else "its clips do not fit there"
    )
    if not tag:
        return f"the chooser's database does not play, because {cause}; give it a clip of {missing}"
    return f"the tag '{tag}' does not play, because {cause}; tag a clip of {missing}"
