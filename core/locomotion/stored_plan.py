"""A plan as it is stored with the character, so that an approved take bakes the same on any machine."""

import json
from dataclasses import dataclass
from typing import Any

from ..matching.gaits import ANY_STEP, LONGEST_STEP, ClipSpeeds
from ..matching.plan import Plan, PlannedSegment
from ..synthesis.recipes import Recipe
from .fingerprint import Fingerprint
from .trajectory import Trajectory

_FORMAT = 2
_COURSE_COLUMNS = 7


@dataclass(frozen=True)
class StoredPlan:
    segments: list[PlannedSegment]
    course: list[list[int]]  # the plan's query summary; the field's name is its key in the stored JSON
    retakes: int
    clip_speeds: ClipSpeeds
    fingerprint: Fingerprint

    @staticmethod
    def of(trajectory: Trajectory, plan: Plan) -> "StoredPlan":
        fingerprint = Fingerprint.of(trajectory, plan.database)
        return StoredPlan(plan.segments, plan.query_summary.tolist(), plan.retakes, trajectory.clip_speeds, fingerprint)

    @staticmethod
    def from_json(text: str) -> "StoredPlan":
        fields = json.loads(text)
        if "format" not in fields:
            fields = _from_format_1(fields)
        return StoredPlan(
            segments=[PlannedSegment(*segment) for segment in fields["segments"]],
            course=fields["course"],
            retakes=fields["retakes"],
            clip_speeds=fields["clip_speeds"],
            fingerprint=Fingerprint(**fields["fingerprint"]),
        )

    def to_json(self) -> str:
        fields = {"format": _FORMAT, **vars(self), "fingerprint": vars(self.fingerprint)}
        return json.dumps(fields, separators=(",", ":"))

    @property
    def recipes(self) -> set[Recipe]:
        """Of the synthesized clips that it plays."""
        return {Recipe.of(segment.clip_key) for segment in self.segments if isinstance(segment.clip_key, str)}

    @property
    def clip_keys(self) -> set[int]:
        """Of the clips that it plays, or that what it plays is synthesized from."""
        played = {segment.clip_key for segment in self.segments if isinstance(segment.clip_key, int)}
        return played | {source.key for recipe in self.recipes for source in (recipe.stride, recipe.stand)}

    def is_valid_for(self, now: Fingerprint) -> bool:
        return now.allows_plan(self.fingerprint, self.clip_keys, bool(self.retakes))

    def is_same_walk(self, trajectory: Trajectory, plan: Plan) -> bool:
        """Return whether playing a plan along a trajectory gives the walk that was baked from this one."""
        if plan.segments != self.segments:
            return False
        now = Fingerprint.of(trajectory, plan.database)
        return now.gives_same_walk(self.fingerprint, self.clip_keys, bool(self.retakes))


def _from_format_1(old: dict[str, Any]) -> dict[str, Any]:
    """Migrate a plan. Its course may have no positions; zeros favour no alignment with a new course over another."""
    return {
        "segments": old["pieces"],
        "course": [step + [0] * (_COURSE_COLUMNS - len(step)) for step in old["course"]],
        "retakes": old["retakes"],
        "clip_speeds": old["gaits"] | {LONGEST_STEP: ANY_STEP},
        "fingerprint": {
            "search": old["asked"],
            "settings": old.get("settings"),
            "clips": old.get("clips"),
            "labels": old.get("cast"),
            "outline": old["outline"],
        },
    }
