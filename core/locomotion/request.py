"""What the artist asks of a walk. Lengths are at adult size, and times are seconds from its start."""

from collections.abc import Callable
from dataclasses import dataclass

from ..matching.styles import ChooserRule
from ..math.vectors import Array


@dataclass(frozen=True)
class Waypoint:
    place: float  # the share of the path's length
    time: float | None = None
    wait: float = 0.0
    speed: float | None = None  # from here on
    tag: str | None = None  # from here on; empty for any clip


@dataclass(frozen=True, eq=False)
class WalkRequest:
    points: Array
    speed: float
    paces: Array | None = None  # a factor on the speed at each point
    times: Array | None = None  # when each point is passed, to follow an object; this overrides all other timing
    duration: float | None = None
    starts_standing: bool = True
    stops_standing: bool = True
    loop: bool = False
    smoothing: float = 0.1
    waypoints: tuple[Waypoint, ...] = ()
    facing: Callable[[Array, Array], Array] | None = None  # from times and places to headings; None follows the path
    first_heading: float | None = None
    warps: bool = True  # without the warp only the user's own clips can steer, so they play at any stretch
    tags: tuple[frozenset[str], ...] = ()  # of each clip
    rules: tuple[ChooserRule, ...] = ()
