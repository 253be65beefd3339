"""Chooses, for each style, speed and direction along a walk, the speed of clip to play and the stride to build on."""

from dataclasses import dataclass, replace

import numpy as np

from ..math.filters import RATE
from ..math.runs import distinct_rows
from ..math.vectors import Array
from .database import Database, cached_per_database
from .fallback import fallback_stride, located
from .idles import calmest
from .strides import LEAST_ARM_SWING, ClipRange, strides_of
from .styles import Style

ClipSpeeds = dict[str, float]  # by case, for a stored plan to choose again

_PACE_STEP, _MADE_STEP = 0.02, 0.08  # logarithms of the ratios between speeds that are told apart
# Ratios of speeds. A clip played further from its own looks hurried, or in slow motion.
_WALK_STRETCH, _RUN_STRETCH, _CHANGE_OF_GAIT = 1.35, 1.2, 1.06
_MADE_WALKS, _MADE_RUNS = (0.02, 2.35), (1.3, 7.0)  # m/s
_ON_THE_SPOT = 0.2  # m/s
_PLAIN = 0.5  # oddness


@dataclass(frozen=True, eq=False)
class Gait:
    style: Style
    speed: float  # of the clips to be played
    bearing: float  # of the travel from the facing
    stride: ClipRange | None  # that missing clips are made from
    runs: bool
    stand: ClipRange | None  # one frame of standing, or a stride to make one from
    is_fallback: bool  # whether the stride is the starter set's, for want of any other
    lacks_tag: bool  # whether the clips with the tag have no stride that goes this way
    performs: bool  # whether they have, instead, something to do on the spot, such as a dance
    # What the stride itself does is no fault in a walk.
    gait_penalty: float = 0.0
    height: float = 0.0  # of its hips over the lower foot, as a rule
    dip: float = 0.0  # of its hips below that
    swings_arms: bool = False

    @property
    def synthesized_speed(self) -> float:
        return _synthesized_speed(self.speed, self.runs)


def gaits_along(
    database: Database,
    speeds: ClipSpeeds,
    styles: list[Style],
    style: Array,
    cruise: Array,
    bearing: Array,
    warps: bool,
) -> tuple[list[Gait], Array]:
    """Return each distinct gait, and which applies at each time. New choices are added to `speeds`."""
    cases = np.c_[style, np.round(np.log(cruise) / _PACE_STEP), np.round(bearing / (np.pi / 4)) % 8].astype(int)
    cases, which = distinct_rows(cases)
    gaits = []
    for index, pace, octant in cases.tolist():
        key, asked = f"{index} {pace} {octant}", styles[index]
        gaits.append(_gait(database, asked, pace, octant, speeds.get(key), warps))
        speeds[key] = gaits[-1].speed
    return gaits, which


def _gait(database: Database, style: Style, pace: int, octant: int, stored: float | None, warps: bool) -> Gait:
    known = database.derived.setdefault(_gait, {})
    key = style.tag, style.penalties.tobytes(), pace, octant, stored, warps
    if key not in known:
        known[key] = _chosen(database, style, float(np.exp(_PACE_STEP * pace)), octant * np.pi / 4, stored, warps)
    return known[key]


def _chosen(database: Database, style: Style, cruise: float, bearing: float, stored: float | None, warps: bool) -> Gait:
    strides, playable = strides_of(database), database.frames_left >= 0
    usable, costs = playable & style.wanted[database.clip] & ~style.off_style, style.penalties + _biases(database)
    lacks_tag = style.is_asked_for and strides.best(usable, cruise, bearing, True, costs) is None
    stays_put = np.count_nonzero(usable & (database.speeds < _ON_THE_SPOT)) > RATE
    usable, is_asked_for = playable if lacks_tag else usable, style.is_asked_for and not lacks_tag

    own = _own_speed(database, usable & ((database.gait_penalty < _PLAIN) | is_asked_for), cruise, bearing)
    fits = own is not None and (
        _can_stretch(database, own, cruise)
        or (not warps and (own > database.body.gait.fastest_walk) == (cruise > database.body.gait.fastest_walk))
    )
    # The search turns to made clips where the user's own will not do, so they should be alike.
    near = own if own and fits else cruise
    best = strides.best(usable, near, bearing, is_asked_for, costs)
    if best is not None:
        stride, runs = strides.span(best), bool(strides.runs[best])
    else:
        runs = cruise > database.body.gait.fastest_walk
        stride = None if bearing else fallback_stride(database, runs)
    is_fallback = best is None and stride is not None
    speed = stored or (_synthesized_speed(cruise, runs) if stride and (is_fallback or not fits) else own or cruise)

    # A runner stands as a walker does.
    walk = (
        best
        if best is not None and not runs
        else strides.best(usable, database.body.gait.usual_walk_speed, 0.0, False, costs)
    )
    stand = _stand(
        database, usable, None if walk is None else strides.span(walk), costs, is_asked_for and bool(style.tag)
    )
    gait = Gait(style, speed, bearing, stride, runs, stand or stride, is_fallback, lacks_tag, lacks_tag and stays_put)
    return _with_habits(gait, *found) if stride and (found := located(database, stride)) else gait


def runner_up(database: Database, gait: Gait, may_fall_back: bool) -> Gait:
    """Return the gait built on another clip's stride, or else on the starter set's; failing both, as it is."""
    if not gait.stride or gait.is_fallback:
        return gait
    strides, style = strides_of(database), gait.style
    others = np.array([clip.key != gait.stride.key for clip in database.clips]) & (style.wanted | gait.lacks_tag)
    usable = (database.frames_left >= 0) & others[database.clip] & ~style.off_style
    best = strides.best(usable, gait.speed, gait.bearing, False, style.penalties + _biases(database))
    if best is not None:
        other = replace(gait, stride=strides.span(best), runs=bool(strides.runs[best]))
    elif may_fall_back and not gait.bearing and not style.is_asked_for:
        other = replace(gait, stride=fallback_stride(database, gait.runs), is_fallback=True)
    else:
        return gait
    if not other.stride or not (found := located(database, other.stride)):
        return gait
    return _with_habits(replace(other, stand=other.stride if gait.stand == gait.stride else gait.stand), *found)


def _stand(
    database: Database, usable: Array, walk: ClipRange | None, costs: Array, is_tagged: bool
) -> ClipRange | None:
    walk = walk or fallback_stride(database, False)
    return calmest(database, usable, located(database, walk) if walk else None, costs, is_tagged) or walk


def _with_habits(gait: Gait, database: Database, rows: Array) -> Gait:
    hips, hands = database.joints[rows].hips, database.joints[rows].hands
    soles = np.minimum(
        database.joints[rows].balls[..., 2], database.joints[rows].ankles[..., 2] - database.ankle_height
    )
    heights = hips[:, 2] - np.maximum(soles.min(axis=1), 0)
    height = float(np.median(heights))
    return replace(
        gait,
        gait_penalty=float(database.posture_penalty[rows].mean()),
        height=height,
        dip=height - float(heights.min()),
        swings_arms=bool((hands - hips[:, None])[..., 0].std(axis=0).min() > 2 * LEAST_ARM_SWING),
    )


@cached_per_database
def _biases(database: Database) -> Array:
    return np.array([clip.bias for clip in database.clips])


def _can_stretch(database: Database, own: float, cruise: float) -> bool:
    most = (_WALK_STRETCH, _CHANGE_OF_GAIT, _RUN_STRETCH)[
        int(own > database.body.gait.fastest_walk) + int(cruise > database.body.gait.fastest_walk)
    ]
    return max(own / cruise, cruise / own) < most


def _synthesized_speed(speed: float, runs: bool) -> float:
    speed = np.clip(speed, *(_MADE_RUNS if runs else _MADE_WALKS))
    return round(float(np.exp(_MADE_STEP * np.round(np.log(speed) / _MADE_STEP))), 3)


def _own_speed(database: Database, usable: Array, cruise: float, bearing: float) -> float | None:
    """Return a speed near the cruising speed at which the clips have plenty of steady travel that way."""
    rows = np.flatnonzero(database.steady & usable)
    speeds = database.speeds[rows]
    that_way = database.root_motion[rows, :2] @ [np.cos(bearing), np.sin(bearing)] * RATE > 0.9 * speeds
    speeds = np.sort(speeds[that_way] if that_way.any() or not bearing else speeds)
    if not len(speeds):
        return None
    steps = np.arange(np.floor(np.log(speeds[0]) / _PACE_STEP), np.log(speeds[-1]) / _PACE_STEP + 1)
    options = np.exp(_PACE_STEP * steps)
    frames = np.searchsorted(speeds, options * 1.06) - np.searchsorted(speeds, options / 1.06)
    plenty = np.log(np.clip(frames, 1e-30, 40 * RATE))
    return float(options[np.argmin((np.log(options / cruise) / 0.17) ** 2 - plenty)])
