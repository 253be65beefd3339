"""Prepares one clip for the database. This is the slow part of a build, so its result is reused between builds."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..clips import cycles
from ..clips.clip import Clip
from ..clips.segments import ClipSegment, segments_of
from ..math.vectors import Array
from ..rig.body import BodyPlan
from ..rig.skeleton import Motion
from .features import TrajectoryFeatures, pose_features
from .schema import Channel

# Results that are kept as long as the object that they were computed from. The key determines the type of the value.
Memo = dict[Hashable, Any]


@dataclass(frozen=True, eq=False)
class IndexedClip:
    """A clip at adult size, repeated if it loops, with root motion, split into segments, and with their features."""

    motion: Motion
    period: int  # frames after which the original clip's frames repeat
    in_place: bool  # whether the original had no root motion, so that this was inferred from the feet
    segments: list[ClipSegment]  # mirror images included
    pose_features: list[list[Array]]  # by segment, then by channel
    trajectory_features: list[TrajectoryFeatures]  # by segment
    synthesized: Memo = field(default_factory=dict, repr=False)  # what has been synthesized from its strides

    @property
    def loops(self) -> bool:
        return self.period < self.motion.frames


def index_clip(clip: Clip, scale: float, body: BodyPlan, schema: Sequence[Channel]) -> IndexedClip:
    """Return a clip indexed. `scale` is the character's size, where an adult's is one."""
    motion = clip.motion.transformed(scale=1 / scale)
    if clip.loop is not False:
        motion = cycles.closed(motion, body)
    loops = motion.frames > 2 and (cycles.is_loop(motion, body) if clip.loop is None else clip.loop)
    period = motion.frames
    if loops:
        period -= 1  # a loop's last frame repeats its first
        motion = cycles.repeated(motion, body)
    moving = cycles.with_root_motion(motion, body)
    segments = segments_of(moving, body, clip.turn, clip.level)
    if clip.mirror:
        segments += [segment.mirror() for segment in segments]
    return index_segments(moving, period, moving is not motion, segments, body, schema)


def index_segments(
    motion: Motion, period: int, in_place: bool, segments: list[ClipSegment], body: BodyPlan, schema: Sequence[Channel]
) -> IndexedClip:
    """Return an indexed clip of a motion's segments, by computing their features."""
    pose_channels = [channel for channel in schema if not channel.is_path]
    return IndexedClip(
        motion=replace(motion),  # the copy drops the cached world tracks, which are larger than the motion itself
        period=period,
        in_place=in_place,
        segments=segments,
        pose_features=[
            [pose_features(channel, segment, motion, body).astype(np.float32) for channel in pose_channels]
            for segment in segments
        ],
        trajectory_features=[TrajectoryFeatures(segment.root, schema) for segment in segments],
    )
