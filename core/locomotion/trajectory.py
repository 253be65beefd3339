"""Where the character should be, which way it should face and which clips suit, on each frame."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import maximum_filter1d

from ..clips.segments import ROOT_SMOOTHING
from ..matching.database import Database
from ..matching.gaits import ClipSpeeds, Gait, gaits_along
from ..matching.strides import FASTEST_WALK, strides_of
from ..math import vectors as vec
from ..math.filters import RATE, accumulate, blur, derivative, smoothstep
from ..math.resampling import blurred_through_ends
from ..math.runs import runs
from ..math.vectors import Array
from .chooser import styles_along
from .path import GroundPath
from .request import WalkRequest
from .timing import Timing, slope_stride

_EASING_OFF = 0.1  # of the speed, for each radian a second of turning
_CRABBING = 0.37  # rad; how far from its own direction a clip can be made to travel
_ROUNDING = ROOT_SMOOTHING / 2 * RATE  # frames
_SLACK = 4.0  # s
_PLAIN = 3.0  # oddness below which a stride shows a way that the character can go
_AT_REST = 0.03  # of the cruising speed
_PAUSE = 0.4  # s between standing and stepping round
_STEPPING_ROUND = 0.05  # rad/s
_LEAST_TURN = 0.25  # rad; the hips turn by less than this over planted feet


@dataclass(frozen=True, eq=False)
class Trajectory:
    """One row for each frame of clip to be played. Clips play faster or slower, with longer or shorter
    strides, where the speed asked for lies between those that they have. A loop has three laps."""

    path: GroundPath
    times: Array  # s
    duration: float
    distance: Array
    headings: Array
    follows_path: bool
    bearing: Array  # of the travel from the facing that was asked for
    given_way: Array  # how far the facing is turned from that, for want of clips
    stride_scale: Array
    roots: Array  # what the clips must do, before their strides are scaled
    cruise: Array
    clip_speed: Array  # the clips' own cruising speed
    penalties: Array  # (frames, clips)
    gaits: list[Gait]
    gait_index: Array  # which of the gaits applies
    pins: Array
    lap: int  # frames; zero if it does not loop
    waypoints: list[float]  # along the line
    arrivals: list[float]  # at them
    speeds: ClipSpeeds  # of the gaits, for a stored plan to choose again

    @cached_property
    def travelling(self) -> Array:
        return vec.length(derivative(self.roots[:, :2])) > _AT_REST * self.clip_speed

    @cached_property
    def running(self) -> Array:
        return np.array([gait.runs for gait in self.gaits])[self.gait_index] | (self.cruise > FASTEST_WALK)

    @cached_property
    def turns(self) -> Array:
        """The first frame of each turn on the spot, and the one after its last."""
        rate = derivative(self.headings) * ~self.travelling
        spans = np.r_[runs(rate > _STEPPING_ROUND), runs(rate < -_STEPPING_ROUND)]
        return spans[np.abs(self.headings[spans[:, 1] - 1] - self.headings[spans[:, 0]]) > _LEAST_TURN]


def schedule(
    database: Database,
    line: GroundPath,
    timing: Timing,
    direction: WalkRequest,
    fps: float,
    step: int,
    speeds: ClipSpeeds,
) -> Trajectory:
    """Work out what is wanted at even times, and then pick that out for each frame of clip."""
    times, own = _even_times(timing, fps, direction.loop)
    along, cruise = (np.interp(own, timing.times, values) for values in (timing.along, timing.cruise))
    facing = line.heading(along) if direction.facing is None else np.unwrap(direction.facing(times, line.place(along)))
    asked_bearing = line.heading(along) - facing
    travelling = derivative(along) > _AT_REST * cruise
    given_way = _giving_way(database, asked_bearing, travelling) if direction.facing else np.zeros(len(times))
    facing = np.unwrap(facing + given_way)
    styles, style = styles_along(database, direction, times, cruise, _passed(direction, timing, own, line.share(along)))
    speeds = dict(speeds)
    # Whoever stands goes no way at all, and stands as a forward walker does.
    bearing = (line.heading(along) - facing) * maximum_filter1d(travelling, int(2 * _PAUSE * RATE))
    gaits, gait_index = gaits_along(database, speeds, styles, style, cruise, bearing, direction.warps)
    gait = np.array([each.speed for each in gaits])[gait_index]
    # Actors ease off in a bend, so that is where the clips' strides must be longest.
    gait *= 1 - _EASING_OFF * np.minimum(blur(np.abs(derivative(blur(facing, 0.3))), 0.4), 1)
    stride, cadence = _stride_and_cadence(cruise / gait, np.interp(along, line.along, line.slopes))
    at = _frames_among(times, cadence, step, direction.loop)

    def rows(values: Array, gain: float | None = None) -> Array:
        picked = np.interp(at, np.arange(len(values)), values)
        lap = picked[-1] - picked[0] if gain is None else gain
        return np.r_[picked[:-1] - lap, picked[:-1], picked + lap] if direction.loop else picked

    duration, times, stride = float(times[-1]), rows(times), blur(rows(stride, 0), 0.1)
    # A plain blur would flatten both ends of a walk that enters or leaves in stride.
    along = (
        blur(rows(along), ROOT_SMOOTHING / 2)
        if direction.loop
        else np.clip(blurred_through_ends(rows(along), _ROUNDING), *line.span)
    )
    winding = 2 * np.pi * round((facing[-1] - facing[0]) / (2 * np.pi))
    headings = _turning_from(direction.first_heading, blur(rows(facing, winding), 1.5 * ROOT_SMOOTHING), times)
    places = blurred_through_ends(line.place(along)[:, :2], _ROUNDING)
    gait_index = gait_index[np.round(rows(np.arange(len(gait_index)), 0)).astype(int)]
    return Trajectory(
        path=line,
        times=times,
        duration=duration,
        distance=along,
        headings=headings,
        follows_path=direction.facing is None,
        bearing=rows(asked_bearing, 0),
        given_way=rows(given_way, 0),
        stride_scale=stride,
        roots=np.c_[accumulate(np.diff(places, axis=0) / stride[1:, None]), headings],
        cruise=rows(cruise, 0),
        clip_speed=rows(gait, 0),
        penalties=np.array([each.style.penalties for each in gaits])[gait_index],
        gaits=gaits,
        gait_index=gait_index,
        pins=np.unique([0, len(times) - 1, *(np.abs(times - pin).argmin() for pin in timing.pins)]),
        lap=len(at) - 1 if direction.loop else 0,
        waypoints=[line.at_share(waypoint.place) for waypoint in direction.waypoints],
        arrivals=timing.arrivals,
        speeds=speeds,
    )


def _even_times(timing: Timing, fps: float, loops: bool) -> tuple[Array, Array]:
    """Return even times that end on one of the scene's frames, and the timing's own time at each.

    Rounding stretches a loop evenly, but otherwise only the last seconds, so that an edit changes nothing before it.
    """
    duration = max(round(timing.times[-1] * fps), 2) / fps
    times = np.linspace(0, duration, max(round(duration * RATE), 8) + 1)
    knots = [0.0, *([] if loops else [max([duration - _SLACK, 0, *timing.pins])])]
    return times, np.interp(times, [*knots, duration], [*knots, timing.times[-1]])


def _passed(direction: WalkRequest, timing: Timing, times: Array, shares: Array) -> Array:
    """Return whether each waypoint has been reached at each time. A wait is its own, however its place rounds."""
    passed = shares >= np.array([waypoint.place for waypoint in direction.waypoints])[:, None] - 1e-6
    for row, waypoint, arrival in zip(passed, direction.waypoints, timing.arrivals, strict=False):
        row |= (times >= arrival) & (waypoint.wait > 0)
    return passed


def _stride_and_cadence(haste: Array, slopes: Array) -> tuple[Array, Array]:
    """People go faster by longer and by quicker steps in about equal parts. Both are shares of the clips' own."""
    haste = np.exp(blur(np.log(haste), 0.4))
    stride, hill = np.clip(np.sqrt(haste), 0.55, 1.15), slope_stride(slopes)
    return stride * hill, np.clip(haste / stride, 0.4, 2.5) / np.maximum(hill, 0.8)


def _frames_among(times: Array, cadence: Array, step: int, loops: bool) -> Array:
    """Return where each frame of clip falls among the even times. They too are rounded, to whole steps."""
    played = accumulate(np.diff(times) * RATE * (cadence[1:] + cadence[:-1]) / 2)
    count = max(round(played[-1] / step), 2) * step
    exact = 0 if loops else max(count - _SLACK * RATE, 0)
    frames = np.interp(np.arange(count + 1), [0, exact, count], [0, exact, played[-1]])
    return np.interp(frames, played, np.arange(len(times)))


def _turning_from(first: float | None, headings: Array, times: Array) -> Array:
    if first is None:
        return headings
    turn = (first - headings[0] + np.pi) % (2 * np.pi) - np.pi
    return headings + turn * (1 - smoothstep((times - 0.4) / _turning_time(turn)))


def _turning_time(angle: float) -> float:
    return 0.5 + 0.3 * abs(angle)


def _giving_way(database: Database, bearing: Array, travelling: Array) -> Array:
    """Return the least turn after which some clip travels that way. Without it, the body would be dragged.

    A body that stands for long enough steps round to face as it was asked.
    """
    if not travelling.any():
        return np.zeros(len(bearing))
    strides = strides_of(database)
    # Walking forward can always be made.
    ways = np.unique(np.r_[0, strides.bearing[strides.gait_penalty < _PLAIN].round(1)])
    apart = (bearing[:, None] - ways + np.pi) % (2 * np.pi) - np.pi
    nearest = apart[np.arange(len(bearing)), np.abs(apart).argmin(axis=1)]
    given = nearest - nearest.clip(-_CRABBING, _CRABBING)
    for start, stop in runs(~travelling).tolist():
        # Each end at which it travels, with the seconds from there to each frame of the stand.
        sides = [(start - 1, np.arange(stop - start))] * (start > 0)
        sides += [(stop, np.arange(stop - start)[::-1])] * (stop < len(given))
        if sum(_PAUSE + _turning_time(given[end]) for end, _ in sides) <= (stop - start) / RATE:
            fades = [
                given[end] * (1 - smoothstep((away / RATE - _PAUSE) / _turning_time(given[end]))) for end, away in sides
            ]
            given[start:stop] = np.sum(fades, axis=0)
    return given
