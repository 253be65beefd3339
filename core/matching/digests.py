"""Short texts that change when a database's clips do.

They are coarse sums, so that rounding on another machine does not count as a change. They go into checksums in
users' files: any change to what is summed, or to the formats, makes every stored plan stale.
"""

import numpy as np

from .database import Database, cached_per_database

_FRAME_SPACING = 5  # between the frames whose rotations are summed


@cached_per_database
def database_digest(database: Database) -> str:
    sums = (np.abs(features).sum(dtype=float) for features in (database.pose_features, database.trajectory_features))
    return " ".join(f"{total:.4g}" for total in sums)


@cached_per_database
def clip_digests(database: Database) -> list[str]:
    """Return a digest of each clip alone. Pose features depend on the mean of all clips, so rotations replace them.

    Retargeted hands are left out. They do not affect the search, and plans were stored without them.
    """
    row_sums = np.abs(database.trajectory_features).sum(axis=1)
    trajectory_sums = np.bincount(database.clip, row_sums, len(database.clips))
    digests = []
    for clip, trajectory_sum in zip(database.clips, trajectory_sums, strict=True):
        rotations = (clip.plain or clip.motion).rotations
        rotation_sum = sum(np.abs(track[::_FRAME_SPACING]).sum(dtype=float) for track in rotations)
        digests.append(f"{trajectory_sum:.4g} {rotation_sum:.5g}")
    return digests
