"""Styles: which clips, and which parts of them, a tag and a row of the chooser ask for."""

from dataclasses import dataclass

import numpy as np

from ..clips.key_joints import KeyJoints
from ..errors import Refusal
from ..math import vectors as vec
from ..math.filters import blur
from ..math.vectors import Array
from .database import Database, cached_per_database

# Penalties on clips. They are finite, so that a wrong clip still beats none.
UNWANTED = 40.0  # on a clip that the tag or the chooser leaves out
TAG_NOT_ASKED_FOR = 2.0  # on a tagged clip, where nothing is asked for

PLAIN_GAIT = 0.5  # the gait penalty below which a row is ordinary walking, running or standing
_WALKING_SPEEDS = 0.3, 1.9  # m/s of the rows that define the plain posture

# Differences of posture that are just noticeable, in m. The distances below are in these units.
_HEIGHT_TOLERANCE = 0.03  # of the hips and of the head
_LEAN_TOLERANCE = 0.04  # of the head ahead of the hips
_HAND_TOLERANCE = 0.08
_POSTURE_BLUR = 0.4  # s, to remove the motion within a stride
_TYPICAL_PERCENTILE, _PEAK_PERCENTILE = 85, 97  # of a segment's distances from the plain posture
_DISTINCT_POSTURE = 4.0  # the distance from which a posture is a style of its own
_EXTREME_POSTURE = 3 * _DISTINCT_POSTURE  # the distance from which even a brief posture is


@dataclass(frozen=True, eq=False)
class Style:
    tag: str
    penalties: Array  # for each clip
    off_style: Array  # whether each row is in a clip with the tag, but does not show what it is tagged for

    @property
    def is_asked_for(self) -> bool:
        """Whether a tag or the chooser narrows the choice of clips."""
        return bool(self.tag) or self.penalties.max() >= UNWANTED

    @property
    def wanted(self) -> Array:
        """Whether each clip may play."""
        return self.penalties <= self.penalties.min() + TAG_NOT_ASKED_FOR


@cached_per_database
def style_of(
    database: Database,
    clip_tags: tuple[frozenset[str], ...],
    tag: str,
    chosen: frozenset[int] | None,
    is_chosen_by_tag: bool,
) -> Style:
    """Return the style for a waypoint's tag, which may be empty. The same arguments give the same object.

    `chosen` are the clips of the chooser's row that applies, if one does. If that row names the tag, its clips
    need not have it.
    """
    penalties = np.zeros(len(clip_tags), np.float32)
    if chosen is not None:
        penalties[[index not in chosen for index in range(len(clip_tags))]] = UNWANTED
    if tag and not is_chosen_by_tag:
        if not any(tag in tags for tags in clip_tags):
            raise Refusal(f"a waypoint asks for the tag '{tag}', which no clip in use has")
        penalties[[tag not in tags for tags in clip_tags]] += UNWANTED
    elif chosen is None:
        penalties[[bool(tags) for tags in clip_tags]] = TAG_NOT_ASKED_FOR
    tagged = np.flatnonzero(penalties == penalties.min()).tolist() if tag else []
    return Style(tag, penalties, _off_style(database, tuple(tagged)))


@cached_per_database
def _off_style(database: Database, clips: tuple[int, ...]) -> Array:
    """Return whether each row is in one of the clips, but much nearer to a plain walk than the rest of its segment.

    For example, a capture of crouching begins and ends upright.
    """
    off_style = np.zeros(len(database.clip), bool)
    plain = database.gait_penalty < PLAIN_GAIT
    if not clips or not plain.any():
        return off_style
    postures, in_clips = _postures(database.joints), np.isin(database.clip, clips)
    slowest, fastest = _WALKING_SPEEDS
    walking = plain & (database.speeds > slowest) & (database.speeds < fastest) & ~in_clips
    plain_posture = np.median(postures[walking if walking.any() else plain], axis=0)
    for segment in np.unique(database.segment[in_clips]):
        rows = np.flatnonzero(database.segment == segment)
        distances = vec.length(blur(postures[rows], _POSTURE_BLUR) - plain_posture)
        off_style[rows] = distances < _least_distance_in_style(distances)
    return off_style


def _postures(joints: KeyJoints) -> Array:
    """Return what describes each pose's posture, divided by the tolerances, as (poses, values)."""
    hips, head = joints.hips, joints.head
    heights = np.stack([hips[:, 2], head[:, 2]], axis=1, dtype=float)
    lean = (head[:, 0] - hips[:, 0]).astype(float)
    hands = (joints.hands - hips[:, None])[..., [0, 2]].reshape(len(hips), -1).astype(float)  # ahead and up
    return np.c_[heights / _HEIGHT_TOLERANCE, lean / _LEAN_TOLERANCE, hands / _HAND_TOLERANCE]


def _least_distance_in_style(distances: Array) -> float:
    """Return the threshold for one segment. It is zero if the posture is plain throughout, so that all is in style."""
    typical, peak = np.percentile(distances, [_TYPICAL_PERCENTILE, _PEAK_PERCENTILE])
    if_sustained = typical / 2 if typical > _DISTINCT_POSTURE else 0.0
    if_brief = _DISTINCT_POSTURE if peak > _EXTREME_POSTURE else 0.0
    return max(if_sustained, if_brief)
