"""The schema: which channels are compared when matching, and the weight of each."""

from dataclasses import dataclass
from enum import Enum


# The reprs of `Kind` and `Channel` go into a checksum in users' files. Keep their names, values and field order.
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
    """One group of features. Its repr is part of a stored checksum; see `Kind`."""

    kind: Kind
    weight: float = 1.0
    offsets: tuple[float, ...] = ()  # s from the present at which a trajectory channel is sampled
    part: str = ""  # HIPS, TOES, ANKLES, HANDS or HEAD, which the body plan supplies; or BONE
    bone: str = ""  # the bone's name, if the part is BONE

    @property
    def is_path(self) -> bool:
        """Whether it gives trajectory features. All other channels give pose features."""
        return self.kind.name.startswith("PATH")

    @property
    def label(self) -> str:
        if self.is_path or self.kind is Kind.PHASE:
            return self.kind.value
        subject = self.bone if self.part == "BONE" else self.part.title()
        return f"{subject} {self.kind.value}"


_TRAJECTORY_OFFSETS = (0.17, 0.4, 0.8)  # s
DEFAULT_SCHEMA = (
    Channel(Kind.PATH_POSITION, offsets=_TRAJECTORY_OFFSETS),
    Channel(Kind.PATH_FACING, offsets=_TRAJECTORY_OFFSETS),
    *(Channel(Kind.POSITION, part=part) for part in ("TOES", "ANKLES", "HIPS", "HANDS", "HEAD")),
    *(Channel(Kind.VELOCITY, part=part) for part in ("ANKLES", "HIPS", "HANDS")),
    Channel(Kind.PHASE),
)
