"""A motion clip, with the artist's settings for it."""

from dataclasses import dataclass

from ..rig.skeleton import Motion

Spans = tuple[tuple[float, float], ...]  # in seconds from a clip's start


@dataclass(frozen=True, eq=False)
class Clip:
    name: str
    motion: Motion  # upright, at `RATE`, in any unit of length
    key: int | str = 0  # what a stored plan knows it by; a made clip's is its recipe
    mirror: bool = True
    loop: bool | None = None  # None works it out
    bias: float = 0.0
    excluded: Spans = ()
    no_entry: Spans = ()
    turn: float = 0.0  # added to the way that its pelvis faces
    level: bool = False  # whether its floor is one height throughout

    @property
    def indexing(self) -> tuple:
        return id(self.motion), self.mirror, self.loop, self.turn, self.level
