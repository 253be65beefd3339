"""Describes, for the clips panel, what indexing found out about a clip."""

import numpy as np

from ..math import vectors as vec
from .indexing import IndexedClip
from .rows import root_motion_of

_LEAST_DISTANCE = 0.5  # m that a clip must cover for its direction to be reported
_LEAST_FLOOR_RANGE = 0.01  # m by which its floor must vary for that to be reported


def findings_of(indexed: IndexedClip) -> list[str]:
    segments = [segment for segment in indexed.segments if not segment.mirrored]
    displacement = sum((root_motion_of(segment.root)[:, :2].sum(axis=0) for segment in segments), np.zeros(2))
    floor_range = max((float(np.ptp(segment.floor)) for segment in segments), default=0)
    dropped_frames = indexed.motion.frames - sum(len(segment.root) for segment in segments)

    findings = []
    if indexed.loops:
        findings.append("loops")
    if indexed.in_place:
        findings.append("in place")
    if vec.length(displacement) > _LEAST_DISTANCE:
        bearing = np.degrees(np.arctan2(displacement[1], displacement[0]))
        findings.append(f"travels {bearing:.0f}° to the left of its facing")
    if floor_range > _LEAST_FLOOR_RANGE:
        findings.append(f"floor varies by {floor_range * 100:.0f} cm")
    if dropped_frames:
        findings.append(f"{dropped_frames} stray frames left out")
    return findings
