"""What the artist asks of a walk. Lengths are at adult size, and times are seconds from its start."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..quaternions import Array


@dataclass(frozen=True)
class Waypoint:
    place: float  # the share of the path's length
    time: float | None = None
    wait: float = 0.0
    speed: float | None = None  # from here on
    tag: str | None = None  # from here on; empty for any clip


@dataclass(frozen=True)
class Rule:
    """A row of the chooser: where all its conditions hold, only these clips are searched."""

    clips: frozenset[int]
    speeds: tuple[float, float] = (0.0, np.inf)
    tag: str = ""
    holds: Callable[[Array], Array] | None = None  # by time, for a custom property


@dataclass(frozen=True, eq=False)
class Direction:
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
    rules: tuple[Rule, ...] = ()
