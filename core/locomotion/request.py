"""What the artist asks of a walk, as plain values.

Lengths are in metres for a body that is scaled to adult size, and times are seconds from the start of the walk.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..matching.costs import Matching
from ..math.resampling import interpolated
from ..math.vectors import Array
from ..rig.retarget.flanks import Flank
from ..rig.skeleton import Motion
from ..rig.sole import Sole, ball_height
from ..rig.strands import Strand


class Samples(NamedTuple):
    """Something in the scene that changes with time. It is linear between samples, and held beyond them."""

    times: Array
    values: Array  # (times, components)

    def at(self, times: Array) -> Array:
        return interpolated(times, self.times, self.values)


@dataclass(frozen=True)
class Waypoint:
    place: float  # a share of the path's length
    time: float | None = None  # when to be there
    wait: float = 0.0
    speed: float | None = None  # from here on
    tag: str | None = None  # from here on; empty for any clip


@dataclass(frozen=True)
class Block:
    """A clip that may not play between two shares of the path's length."""

    clip_key: int
    start: float
    end: float


@dataclass(frozen=True)
class ClipLabels:
    """What waypoints and the chooser can ask for a clip by."""

    key: int
    tags: frozenset[str] = frozenset()
    database: str = ""


@dataclass(frozen=True, eq=False)
class ChooserRule:
    """A row of the chooser: where all its conditions hold, only these clips are searched."""

    clips: frozenset[int]  # indices into the request's clips
    speeds: tuple[float, float] = (0.0, np.inf)
    tag: str = ""
    custom: Samples | None = None  # a custom property, which must lie within the limits
    limits: tuple[float, float] = (-np.inf, np.inf)


@dataclass(frozen=True, eq=False)
class Gesture:
    """An action that plays at a waypoint."""

    waypoint: int
    motion: Motion
    mask: int | None  # it plays on this bone and its descendants; with None, the character stops to play it whole


@dataclass(frozen=True, eq=False)
class Joins:
    """The artist's own animation to join the walk to, at the scene's frame rate."""

    entry: Motion | None = None  # in the world, where the artist put it
    entry_frames: int = 0  # that come before the walk starts; with no entry, the character stands and waits
    exit: Motion | None = None
    gestures: tuple[Gesture, ...] = ()


@dataclass(frozen=True, eq=False)
class WalkRequest:
    """Heights are raised by `ball_height`, so that the path lies where the ball of a planted foot belongs."""

    points: Array  # of the path, as it was drawn
    speed: float
    fps: float = 30.0
    first_frame: int = 1
    soles: tuple[Sole, ...] = ()  # one for each leg; with none, the balls of ordinary feet are on the path
    strands: tuple[Strand, ...] = ()
    flanks: tuple[Flank, ...] = ()

    smoothing: float = 0.1  # m; the standard deviation of the path's blur
    loop: bool = False
    approach: Array | None = None  # a point from which the character walks to the start of the path
    approach_has_tag: bool = False  # whether a tag at the path's start applies to the approach too

    speed_factors: Array | None = None  # at each of the points
    point_times: Array | None = None  # when each point is passed, to follow an object; it overrides all other timing
    duration: float | None = None
    starts_standing: bool = True
    stops_standing: bool = True
    waypoints: tuple[Waypoint, ...] = ()

    facing: float | Samples | None = None  # a heading, or the x and y of a target; None follows the path
    first_heading: float | None = None
    lean: float = 1.0  # scales the lean into turns and slopes

    clips: tuple[ClipLabels, ...] = ()  # in the database's order
    rules: tuple[ChooserRule, ...] = ()
    blocks: tuple[Block, ...] = ()
    matching: Matching = field(default_factory=Matching)
    joins: Joins = Joins()

    @property
    def ball_height(self) -> float:
        return ball_height(self.soles)

    @property
    def walked_points(self) -> Array:
        """The path's points, after that of the approach."""
        return self.points if self.approach is None else np.r_[[self.approach], self.points]
