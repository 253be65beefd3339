"""Which channels are compared when matching, and how much each counts."""

from dataclasses import dataclass
from enum import Enum


class Kind(Enum):
    PATH_POSITION = "Path Position"
    PATH_FACING = "Path Facing"
    PATH_VELOCITY = "Path Velocity"
    PATH_ACCELERATION = "Path Acceleration"
    POSITION = "Position"
    VELOCITY = "Velocity"
    HEADING = "Heading"
    PHASE = "Gait Phase"


@dataclass(frozen=True)
class Channel:
    kind: Kind
    weight: float = 1.0
    offsets: tuple[float, ...] = ()  # seconds from now, for the path's channels
    part: str = ""  # HIPS, TOES, ANKLES, HANDS or HEAD, which are found by themselves; or BONE
    bone: str = ""

    @property
    def is_path(self) -> bool:
        return self.kind.name.startswith("PATH")

    @property
    def label(self) -> str:
        subject = self.bone if self.part == "BONE" else self.part.title()
        return self.kind.value if self.is_path or self.kind is Kind.PHASE else f"{subject} {self.kind.value}"


_AHEAD = (0.17, 0.4, 0.8)
DEFAULT_SCHEMA = (
    Channel(Kind.PATH_POSITION, offsets=_AHEAD),
    Channel(Kind.PATH_FACING, offsets=_AHEAD),
    *(Channel(Kind.POSITION, part=part) for part in ("TOES", "ANKLES", "HIPS", "HANDS", "HEAD")),
    *(Channel(Kind.VELOCITY, part=part) for part in ("ANKLES", "HIPS", "HANDS")),
    Channel(Kind.PHASE),
)
