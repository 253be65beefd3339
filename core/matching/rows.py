"""The database's arrays, which have one row for each frame of each clip segment."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from ..clips.clip import Clip, Spans
from ..clips.segments import ClipSegment
from ..math import vectors as vec
from ..math.filters import RATE, blur, derivative
from ..math.vectors import Array, rotate_z, to_complex
from .indexing import IndexedClip

_AIRBORNE_BLUR = 0.2  # s
_IDLE_WINDOW = int(2 * RATE)  # frames in which all feet stay down
_FROZEN_WINDOW = int(RATE)  # frames in which no joint is faster than `_FROZEN_SPEED`
_FROZEN_SPEED = 0.0005  # m/s; the faintest breathing is several times this
_PEAK_SPEED_WINDOW = 9  # frames
_PEAK_SPEED_LEAD = 3  # frames by which that window is centred ahead, on what is about to play

# Limits of steady locomotion.
_STEADY_LEAST_SPEED = 0.25  # m/s
_STEADY_MOST_ACCELERATION = 0.2  # of the speed, per second
_STEADY_MOST_TURN_RATE = 0.9  # rad/s
_ACCELERATION_BLUR = 0.3  # s


@dataclass(frozen=True, eq=False)
class Rows:
    segment: Array  # index in the database's segments
    clip: Array  # index in its clips
    frame: Array  # of the indexed clip's motion
    frames_left: Array  # that may play after this one; -1 if the row is itself excluded
    allows_transition: Array  # whether a transition may land on it
    pose_features: Array
    trajectory_features: Array

    gait_penalty: Array  # see `ClipSegment` for these three
    posture_penalty: Array
    fidget_penalty: Array
    airborne: Array  # the share of the time around it in which no foot is down
    frozen: Array  # whether nothing at all moves around it
    idle: Array  # whether no step is taken near it
    steady: Array  # whether it moves at an even speed, fairly straight, and is not excluded
    peak_speed: Array  # of the fastest of the hips and feet, over the next few frames

    contacts: Array  # (rows, legs)
    root_positions: Array  # in the clip, as complex numbers
    root_headings: Array
    root_motion: Array  # the root's change of x, y and heading to the next frame, in its own axes
    # Relative to the root. Poses are built from this, so it has the double precision that `Database.joints` lacks.
    hips: Array


def rows_of_clips(
    clips: Sequence[Clip], indexed: Sequence[IndexedClip], first_clip: int = 0, first_segment: int = 0
) -> Rows:
    """Return the rows of all the clips' segments. Clips and segments are numbered from the given indices."""
    parts: list[Rows] = []
    for clip_index, (clip, entry) in enumerate(zip(clips, indexed, strict=True), first_clip):
        for index in range(len(entry.segments)):
            parts.append(_segment_rows(clip, entry, index, clip_index, segment_index=first_segment + len(parts)))
    return concatenated(parts)


def concatenated(parts: Sequence[Rows]) -> Rows:
    return Rows(*(np.concatenate([getattr(part, array.name) for part in parts]) for array in fields(Rows)))


def root_motion_of(root: Array) -> Array:
    """Return a root track's change to each next frame, in the root's axes. The last frame repeats the one before."""
    steps = rotate_z(np.diff(root, axis=0), -root[:-1, 2])
    return np.concatenate([steps, steps[-1:]])


def _segment_rows(clip: Clip, indexed: IndexedClip, index_in_clip: int, clip_index: int, segment_index: int) -> Rows:
    segment = indexed.segments[index_in_clip]
    count = len(segment.root)
    frame = segment.start + np.arange(count)
    seconds = frame % indexed.period / RATE
    excluded = _within(seconds, clip.excluded)
    root_motion = root_motion_of(segment.root)
    return Rows(
        segment=np.full(count, segment_index),
        clip=np.full(count, clip_index),
        frame=frame,
        frames_left=_frames_left(excluded),
        allows_transition=~_within(seconds, clip.no_entry),
        pose_features=np.hstack(indexed.pose_features[index_in_clip]),
        trajectory_features=indexed.trajectory_features[index_in_clip].values,
        gait_penalty=segment.gait_penalty.astype(np.float32),
        posture_penalty=segment.posture_penalty.astype(np.float32),
        fidget_penalty=segment.fidget_penalty.astype(np.float32),
        airborne=blur(~segment.contacts.any(axis=1), _AIRBORNE_BLUR).astype(np.float32),
        frozen=_is_frozen(segment),
        idle=minimum_filter1d(segment.contacts.all(axis=1), _IDLE_WINDOW),
        steady=_is_steady(root_motion) & ~excluded,
        peak_speed=_peak_speed(segment).astype(np.float32),
        contacts=segment.contacts,
        root_positions=to_complex(segment.root),
        root_headings=segment.root[:, 2],
        root_motion=root_motion,
        hips=segment.joints.hips,
    )


def _within(seconds: Array, spans: Spans) -> Array:
    """Return whether each time is in one of the spans, to the nearest frame."""
    inside = np.zeros(len(seconds), bool)
    for start, end in spans:
        inside |= (seconds > start - 0.5 / RATE) & (seconds < end + 0.5 / RATE)
    return inside


def _frames_left(excluded: Array) -> Array:
    """Return how many frames follow each before the segment ends or one is excluded; -1 for an excluded frame."""
    frames = np.arange(len(excluded))
    stops = np.append(frames[excluded], len(frames))
    return stops[stops.searchsorted(frames)] - frames - 1


def _peak_speed(segment: ClipSegment) -> Array:
    speeds = vec.length(derivative(segment.in_world(segment.joints.hips_and_feet))).max(axis=1)
    return maximum_filter1d(speeds, _PEAK_SPEED_WINDOW, origin=-_PEAK_SPEED_LEAD)


def _is_frozen(segment: ClipSegment) -> Array:
    speeds = vec.length(derivative(segment.joints.positions)).max(axis=1)
    return maximum_filter1d(speeds, _FROZEN_WINDOW) < _FROZEN_SPEED


def _is_steady(root_motion: Array) -> Array:
    velocity = root_motion * RATE
    speed = vec.length(velocity[:, :2])
    acceleration = blur(np.abs(derivative(speed)), _ACCELERATION_BLUR)
    return (
        (speed > _STEADY_LEAST_SPEED)
        & (acceleration < _STEADY_MOST_ACCELERATION * speed)
        & (np.abs(velocity[:, 2]) < _STEADY_MOST_TURN_RATE)
    )
