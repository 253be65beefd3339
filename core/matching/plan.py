"""The result of a search: which database row plays on each frame."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..math.vectors import Array
from .costs import Costs
from .database import Database


class PlannedSegment(NamedTuple):
    """The frames between two transitions, in terms that stay valid when the database is built again."""

    clip_key: int | str
    mirrored: bool
    first_frame: int
    frames: int


@dataclass(frozen=True, eq=False)
class Plan:
    costs: Costs  # by which the rows were chosen
    rows: Array  # one for each frame of the query
    query_summary: Array  # what each search step was planned for; see `revision.summarize_query`
    retakes: int = 0  # how often the artist has asked for a stretch to be different

    @property
    def database(self) -> Database:
        return self.costs.database

    @cached_property
    def transitions(self) -> Array:
        """The frames on which the plan jumps to another row."""
        changes_segment = np.diff(self.database.segment[self.rows]) != 0
        return np.flatnonzero((np.diff(self.rows) != 1) | changes_segment) + 1

    @cached_property
    def segments(self) -> list[PlannedSegment]:
        database, starts = self.database, np.r_[0, self.transitions]
        lengths = np.diff(starts, append=len(self.rows)).tolist()
        return [
            PlannedSegment(
                database.clips[database.clip[row]].key,
                database.segments[database.segment[row]].mirrored,
                int(database.frame[row]),
                length,
            )
            for row, length in zip(self.rows[starts], lengths, strict=True)
        ]

    @cached_property
    def trajectory_errors(self) -> Array:
        """The squared differences between the query's trajectory features and the rows', as (frames, features)."""
        return (self.costs.query_features.values - self.database.trajectory_features[self.rows]) ** 2

    @cached_property
    def frame_costs(self) -> Array:
        """Each frame's trajectory cost, scaled so that it does not depend on the search interval."""
        return self.trajectory_errors.sum(axis=1) * self.costs.trajectory_weight / self.costs.step_weight


def rows_of(segments: list[PlannedSegment], database: Database) -> Array | None:
    """Return the rows that play the segments, or None if the database lacks any of their frames."""
    rows = []
    for segment in segments:
        if (row := database.row_of(*segment)) is None:
            return None
        rows += range(row, row + segment.frames)
    return np.array(rows)
