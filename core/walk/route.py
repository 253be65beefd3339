"""Where the character should be, which way it should face and which clips suit, on each frame."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import convolve1d

from ..errors import Refusal
from ..quaternions import Array
from ..sampling import blurred_through_ends
from .database import Database
from .direction import Direction
from .line import Line
from .signals import RATE, accumulate, blur, planar, rate_of, smoothstep
from .takes import TRAVEL_BLUR
from .timing import Timing, slope_stride

# Costs for each search. Finite, so that a wrong clip still beats none: a tagged walk may lack an idle.
UNWANTED, _TAG_NOT_ASKED_FOR = 40.0, 2.0
_EASING_OFF = 0.1  # of the speed, for each radian a second of turning
_CRABBING = 0.15  # rad; how far from its own direction a clip can be made to travel
_ROUNDING = TRAVEL_BLUR / 2 * RATE  # frames
_SLACK = 4.0  # s
Gaits = dict[str, float]


@dataclass(frozen=True, eq=False)
class Route:
    """One row for each frame of clip to be played. Clips play faster or slower, with longer or shorter
    strides, where the speed asked for lies between those that they have. A loop has three laps."""

    line: Line
    times: Array  # s
    duration: float
    along: Array
    headings: Array
    follows_path: bool
    bearing: Array  # of the travel from the facing that was asked for
    given_way: Array  # how far the facing is turned from that, for want of clips
    stride: Array
    roots: Array  # what the clips must do, before their strides are scaled
    cruise: Array
    gait: Array  # the clips' own cruising speed
    penalties: Array  # (frames, clips)
    styled: Array  # whether particular clips were asked for, however odd
    pins: Array
    lap: int  # frames; zero if it does not loop
    waypoints: list[float]  # along the line
    arrivals: list[float]  # at them
    gaits: Gaits  # the choices of gait, for a stored plan to make again


def schedule(
    database: Database, line: Line, timing: Timing, direction: Direction, fps: float, step: int, gaits: Gaits
) -> Route:
    """Work out what is wanted at even times, and then pick that out for each frame of clip."""
    times, own = _even_times(timing, fps, direction.loop)
    along, cruise = (np.interp(own, timing.times, values) for values in (timing.along, timing.cruise))
    facing = line.heading(along) if direction.facing is None else np.unwrap(direction.facing(times, line.place(along)))
    asked_bearing = line.heading(along) - facing
    given_way = _giving_way(database, asked_bearing) if direction.facing else np.zeros(len(times))
    facing = np.unwrap(facing + given_way)
    styles, style = _styles(database, direction, times, cruise, line.share(along))
    gaits = dict(gaits)
    gait = _gaits(database, gaits, styles, style, cruise, line.heading(along) - facing)
    # Actors ease off in a bend, so that is where the clips' strides must be longest.
    gait *= 1 - _EASING_OFF * np.minimum(blur(np.abs(rate_of(blur(facing, 0.3))), 0.4), 1)
    stride, cadence = _stride_and_cadence(cruise / gait, np.interp(along, line.along, line.slopes))
    at = _frames_among(times, cadence, step, direction.loop)

    def rows(values: Array, gain: float | None = None) -> Array:
        picked = np.interp(at, np.arange(len(values)), values)
        lap = picked[-1] - picked[0] if gain is None else gain
        return np.r_[picked[:-1] - lap, picked[:-1], picked + lap] if direction.loop else picked

    duration, times, stride = float(times[-1]), rows(times), blur(rows(stride, 0), 0.1)
    # A plain blur would flatten both ends of a walk that enters or leaves in stride.
    along = (
        blur(rows(along), TRAVEL_BLUR / 2)
        if direction.loop
        else np.clip(blurred_through_ends(rows(along), _ROUNDING), *line.span)
    )
    winding = 2 * np.pi * round((facing[-1] - facing[0]) / (2 * np.pi))
    headings = _turning_from(direction.first_heading, blur(rows(facing, winding), 1.5 * TRAVEL_BLUR), times)
    places = blurred_through_ends(line.place(along)[:, :2], _ROUNDING)
    style = style[np.round(rows(np.arange(len(style)), 0)).astype(int)]
    return Route(
        line=line,
        times=times,
        duration=duration,
        along=along,
        headings=headings,
        follows_path=direction.facing is None,
        bearing=rows(asked_bearing, 0),
        given_way=rows(given_way, 0),
        stride=stride,
        roots=np.c_[accumulate(np.diff(places, axis=0) / stride[1:, None]), headings],
        cruise=rows(cruise, 0),
        gait=rows(gait, 0),
        penalties=styles[style],
        styled=(styles.max(axis=1) >= UNWANTED)[style],
        pins=np.unique([0, len(times) - 1, *(np.abs(times - pin).argmin() for pin in timing.pins)]),
        lap=len(at) - 1 if direction.loop else 0,
        waypoints=[line.at_share(waypoint.place) for waypoint in direction.waypoints],
        arrivals=timing.arrivals,
        gaits=gaits,
    )


def _even_times(timing: Timing, fps: float, loops: bool) -> tuple[Array, Array]:
    """Return even times that end on one of the scene's frames, and the timing's own time at each.

    Rounding stretches a loop evenly, but otherwise only the last seconds, so that an edit changes nothing before it.
    """
    duration = max(round(timing.times[-1] * fps), 2) / fps
    times = np.linspace(0, duration, max(round(duration * RATE), 8) + 1)
    knots = [0.0, *([] if loops else [max([duration - _SLACK, 0, *timing.pins])])]
    return times, np.interp(times, [*knots, duration], [*knots, timing.times[-1]])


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
    return headings + turn * (1 - smoothstep((times - 0.4) / (0.5 + 0.3 * abs(turn))))


def _giving_way(database: Database, bearing: Array) -> Array:
    """Return the least turn after which some clip travels that way. Without it, the body would be dragged."""
    steps = planar(database.steps[(database.remaining >= 0) & (database.speeds > 0.25)])
    counts, edges = np.histogram(np.angle(steps), 36, (-np.pi, np.pi))
    plenty = (counts > 0) & (convolve1d(counts, np.ones(5), mode="wrap") >= min(RATE, counts.max()))
    if not plenty.any():
        return np.zeros(len(bearing))
    apart = (bearing[:, None] - (edges[:-1] + np.pi / 36)[plenty] + np.pi) % (2 * np.pi) - np.pi
    nearest = apart[np.arange(len(bearing)), np.abs(apart).argmin(axis=1)]
    return nearest - nearest.clip(-_CRABBING, _CRABBING)


def _distinct(rows: Array) -> tuple[Array, Array]:
    """Return the distinct rows, and which each is. Most repeat the one before, which makes this quick."""
    changes = np.r_[True, np.diff(rows, axis=0).any(axis=1)]
    distinct, which = np.unique(rows[changes], axis=0, return_inverse=True)
    return distinct, which.ravel()[np.cumsum(changes) - 1]


def _styles(
    database: Database, direction: Direction, times: Array, cruise: Array, shares: Array
) -> tuple[Array, Array]:
    """Return each distinct set of penalties on the clips, and which of them applies at each time."""
    tags, tag = [""], np.zeros(len(times), int)
    for waypoint in sorted(direction.waypoints, key=lambda waypoint: waypoint.place):
        if waypoint.tag is not None:
            tag[shares >= waypoint.place - 1e-6] = len(tags)
            tags.append(waypoint.tag)
    rule = np.full(len(times), -1)
    for index, row in reversed(list(enumerate(direction.rules))):
        holds = (cruise >= row.speeds[0]) & (cruise <= row.speeds[1]) & (row.holds(times) if row.holds else True)
        rule[holds & np.array([row.tag in ("", name) for name in tags])[tag]] = index
    pairs, style = _distinct(np.c_[tag, rule])
    own = direction.tags or (frozenset(),) * len(database.clips)
    styles = np.zeros((len(pairs), len(own)), np.float32)
    for penalties, (name, chosen) in zip(
        styles, ((tags[t], direction.rules[r] if r >= 0 else None) for t, r in pairs), strict=True
    ):
        if chosen:
            penalties[[index not in chosen.clips for index in range(len(own))]] = UNWANTED
        if name and not (chosen and chosen.tag):
            if not any(name in each for each in own):
                raise Refusal(f"a waypoint asks for the tag '{name}', which no clip in use has")
            penalties[[name not in each for each in own]] += UNWANTED
        elif not chosen:
            penalties[[bool(each) for each in own]] = _TAG_NOT_ASKED_FOR
    return styles, style


def _gaits(database: Database, chosen: Gaits, styles: Array, style: Array, cruise: Array, bearing: Array) -> Array:
    """Return a speed near the cruising speed at which the clips have plenty of steady travel that way."""
    steady = np.flatnonzero(database.steady)
    velocities, speeds = database.steps.take(steady, axis=0)[:, :2] * RATE, database.speeds[steady]
    clips, plain = database.clip[steady], database.oddness[steady] < 0.5
    if not len(speeds):
        raise Refusal("none of the clips travels at a steady pace")
    cases = np.c_[style, np.round(np.log(cruise) / 0.02), np.round(bearing / (np.pi / 4)) % 8].astype(int)
    cases, which = _distinct(cases)
    for index, pace, octant in cases.tolist():
        if (key := f"{index} {pace} {octant}") not in chosen:
            wanted = (styles[index] <= styles[index].min() + _TAG_NOT_ASKED_FOR)[clips] & (
                plain | (styles[index].max() >= UNWANTED)
            )
            that_way = velocities @ [np.cos(octant * np.pi / 4), np.sin(octant * np.pi / 4)] > 0.9 * speeds
            options = next(speeds[rows] for rows in (wanted & that_way, wanted, speeds > 0) if rows.any())
            chosen[key] = _nearest(np.sort(options), np.exp(0.02 * pace))
    return np.array([chosen[" ".join(map(str, case))] for case in cases.tolist()])[which]


def _nearest(speeds: Array, wanted: float) -> float:
    options = np.exp(0.02 * np.arange(np.floor(np.log(speeds[0]) / 0.02), np.log(speeds[-1]) / 0.02 + 1))
    frames = np.searchsorted(speeds, options * 1.06) - np.searchsorted(speeds, options / 1.06)
    plenty = np.log(np.clip(frames, 1e-30, 40 * RATE))
    return float(options[np.argmin((np.log(options / wanted) / 0.17) ** 2 - plenty)])
