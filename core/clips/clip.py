"""A motion clip, with the artist's settings for it."""

from dataclasses import dataclass

from ..rig.skeleton import Motion

Spans = tuple[tuple[float, float], ...]  # in seconds from a clip's start


@dataclass(frozen=True, eq=False)
class Clip:
    name: str
    motion: Motion  # upright, at `RATE`, in any unit of length
    key: int | str = 0  # identifies it in a stored plan; a synthesized clip's is its recipe
    mirror: bool = True  # whether its mirror image is searched too
    loop: bool | None = None  # None detects it
    bias: float = 0.0  # added to the cost of playing it
    excluded: Spans = ()  # never played
    no_entry: Spans = ()  # played, but no transition lands in them
    turn: float = 0.0  # rad, added to the heading of its pelvis
    level: bool = False  # whether its floor is one height throughout
    plain: Motion | None = None  # of a retargeted clip: the motion before its hands were posed

    @property
    def is_retargeted(self) -> bool:
        return self.plain is not None and self.plain is not self.motion

    @property
    def indexing(self) -> tuple:
        """What its indexed form depends on. A clip for which this is unchanged need not be indexed again."""
        return id(self.motion), self.mirror, self.loop, self.turn, self.level
