"""Chooses a gait for each style, speed and bearing along a walk: a clip speed, and a stride to synthesize from."""

from dataclasses import dataclass, replace

import numpy as np

from ..math.filters import RATE
from ..math.runs import distinct_rows
from ..math.vectors import Array
from ..rig.gait_profile import GaitProfile
from .database import Database, cached_per_database
from .fallback import fallback_stride, locate
from .idles import calmest
from .strides import LEAST_ARM_SWING, ClipRange, strides_of
from .styles import PLAIN_GAIT, Style

# The clip speed that was chosen for each case, so that a stored plan gets the same again. The keys are stored in
# users' files as "<style index> <speed bin> <octant>": neither that format nor the two bin sizes may change.
ClipSpeeds = dict[str, float]
LONGEST_STEP = "longest step"  # the one other key there: the limit on walking steps, in m, that the timing had
ANY_STEP = 100.0  # its value where there was no limit, as in format 1
_SPEED_BIN = 0.02  # the logarithm of the ratio between neighbouring speeds
_OCTANT = np.pi / 4  # rad of bearing

# Synthesized clips have coarser speeds, so that similar walks share them.
_SYNTHESIZED_SPEED_BIN = 0.08
_SYNTHESIZED_WALK_SPEEDS = 0.02, 2.35  # m/s
_SYNTHESIZED_RUN_SPEEDS = 1.3, 7.0  # m/s

# The greatest ratios between a clip's speed and the requested one. Beyond them it looks hurried, or in slow motion.
_MOST_WALK_RATIO = 1.35
_MOST_RUN_RATIO = 1.2
_MOST_RATIO_ACROSS_GAITS = 1.06  # where one speed is a walk's and the other a run's

# Finding the speed at which the clips have most material.
_LEAST_ALIGNMENT = 0.9  # the cosine between a row's root motion and the requested bearing
_SAME_SPEED_RATIO = 1.06  # rows within this ratio of a speed count toward it
_AMPLE_FRAMES = 40 * RATE  # more than this at one speed is no better
_SPEED_TOLERANCE = 0.17  # the logarithm of the ratio to the requested speed that costs one

_ON_THE_SPOT_SPEED = 0.2  # m/s
_SHORTEST_PERFORMANCE = RATE  # frames on the spot
_CLEAR_ARM_SWING = 1.25 * LEAST_ARM_SWING  # m, as a standard deviation


@dataclass(frozen=True, eq=False, kw_only=True)
class Gait:
    style: Style
    speed: float  # of the clips to play, m/s
    bearing: float  # of the root motion from the facing, rad
    runs: bool
    stride: ClipRange | None  # that missing clips are synthesized from
    stand: ClipRange | None  # one frame of standing, or a stride to synthesize one from
    is_fallback: bool  # whether the stride is the starter set's, because no other serves
    lacks_tag: bool  # whether the clips that are asked for have no stride with this bearing
    performs: bool  # whether they have, instead, something to do on the spot, such as a dance

    # Measured on the stride. A walk is judged against these, so that a gait's own character is not a fault.
    posture_penalty: float = 0.0
    hip_height: float = 0.0  # m over the lowest foot, as a median
    hip_dip: float = 0.0  # m below that, at most
    swings_arms: bool = False
    step_length: float = 0.65  # m, at the gait's speed

    @property
    def synthesized_speed(self) -> float:
        return _synthesized_speed(self.speed, self.runs)


def gaits_along(
    database: Database,
    clip_speeds: ClipSpeeds,
    styles: list[Style],
    style_index: Array,
    cruise: Array,
    bearing: Array,
    warps: bool,
) -> tuple[list[Gait], Array]:
    """Return the distinct gaits, and the index of the one that applies at each time.

    The arrays have a value for each time. Speeds that are in `clip_speeds` are kept, and new choices are added to it.
    """
    speed_bins = np.round(np.log(cruise) / _SPEED_BIN)
    octants = np.round(bearing / _OCTANT) % 8
    cases, gait_index = distinct_rows(np.c_[style_index, speed_bins, octants].astype(int))
    gaits = []
    for style, speed_bin, octant in cases.tolist():
        key = f"{style} {speed_bin} {octant}"
        speed = float(np.exp(_SPEED_BIN * speed_bin))
        gait = _choose_gait(database, styles[style], speed, octant * _OCTANT, clip_speeds.get(key), warps)
        clip_speeds[key] = gait.speed
        gaits.append(gait)
    return gaits, gait_index


def runner_up(database: Database, gait: Gait, may_fall_back: bool) -> Gait:
    """Return the gait built on another clip's stride, or else on the starter set's; failing both, the same object."""
    if not gait.stride or gait.is_fallback:
        return gait
    strides, style = strides_of(database), gait.style
    other_clips = np.array([clip.key != gait.stride.key for clip in database.clips]) & (style.wanted | gait.lacks_tag)
    usable = (database.frames_left >= 0) & other_clips[database.clip] & ~style.off_style
    best = strides.best(usable, gait.speed, gait.bearing, any_gait=False, clip_costs=_clip_costs(database, style))
    if best is not None:
        other = replace(gait, stride=strides.clip_range(best), runs=bool(strides.runs[best]))
    elif may_fall_back and not gait.bearing and not style.is_asked_for:
        other = replace(gait, stride=fallback_stride(database, gait.runs), is_fallback=True)
    else:
        return gait
    if gait.stand == gait.stride:
        other = replace(other, stand=other.stride)
    return _measured(database, other) or gait


@cached_per_database
def _choose_gait(
    database: Database, style: Style, cruise: float, bearing: float, stored_speed: float | None, warps: bool
) -> Gait:
    strides, profile = strides_of(database), database.body.gait
    clip_costs = _clip_costs(database, style)
    playable = database.frames_left >= 0
    in_style = playable & style.wanted[database.clip] & ~style.off_style
    lacks_tag = style.is_asked_for and strides.best(in_style, cruise, bearing, True, clip_costs) is None
    usable = playable if lacks_tag else in_style
    any_gait = style.is_asked_for and not lacks_tag

    ordinary = usable if any_gait else usable & (database.gait_penalty < PLAIN_GAIT)
    native_speed = _native_speed(database, ordinary, cruise, bearing)
    fitting_speed = native_speed if native_speed and _can_play_at(profile, native_speed, cruise, warps) else None

    # The search mixes synthesized clips with the user's, so the stride should have the speed of those that will play.
    best = strides.best(usable, fitting_speed or cruise, bearing, any_gait, clip_costs)
    if best is not None:
        runs = bool(strides.runs[best])
        stride = strides.clip_range(best)
    else:
        runs = cruise > profile.fastest_walk
        stride = None if bearing else fallback_stride(database, runs)
    is_fallback = best is None and stride is not None

    if stored_speed:
        speed = stored_speed
    elif stride and (is_fallback or not fitting_speed):
        speed = _synthesized_speed(cruise, runs)
    else:
        speed = native_speed or cruise

    walk = None if runs else best
    stand = _choose_stand(database, usable, walk, clip_costs, is_tagged=any_gait and bool(style.tag))
    frames_on_the_spot = np.count_nonzero(in_style & (database.speeds < _ON_THE_SPOT_SPEED))
    gait = Gait(
        style=style,
        speed=speed,
        bearing=bearing,
        runs=runs,
        stride=stride,
        stand=stand or stride,
        is_fallback=is_fallback,
        lacks_tag=lacks_tag,
        performs=lacks_tag and frames_on_the_spot > _SHORTEST_PERFORMANCE,
    )
    return _measured(database, gait) or gait


def _choose_stand(
    database: Database, usable: Array, walk: int | None, clip_costs: Array, is_tagged: bool
) -> ClipRange | None:
    """Return the standing frame that goes with a walking stride, or else that stride.

    `walk` is the stride's index. A run has none, and stands as the usual walk does.
    """
    strides = strides_of(database)
    if walk is None:
        walk = strides.best(usable, database.body.gait.usual_walk_speed, 0.0, any_gait=False, clip_costs=clip_costs)
    stride = fallback_stride(database, runs=False) if walk is None else strides.clip_range(walk)
    return calmest(database, usable, locate(database, stride) if stride else None, clip_costs, is_tagged) or stride


def _measured(database: Database, gait: Gait) -> Gait | None:
    """Return the gait with the measurements of its stride, or None if it has none."""
    found = locate(database, gait.stride) if gait.stride else None
    if not found:
        return None
    source, rows = found
    joints = source.joints[rows]
    sole_heights = np.minimum(joints.balls[..., 2], joints.ankles[..., 2] - source.ankle_height)
    hip_heights = joints.hips[:, 2] - np.maximum(sole_heights.min(axis=1), 0)
    hip_height = float(np.median(hip_heights))
    arm_swings = (joints.hands - joints.hips[:, None])[..., 0].std(axis=0)
    profile, own_speed = database.body.gait, max(float(source.speeds[rows].mean()), _ON_THE_SPOT_SPEED)
    lengthening = profile.usual_stride(gait.speed, gait.runs) / profile.usual_stride(own_speed, gait.runs)
    return replace(
        gait,
        step_length=float(own_speed * (len(rows) - 1) / RATE * lengthening / 2),
        posture_penalty=float(source.posture_penalty[rows].mean()),
        hip_height=hip_height,
        hip_dip=hip_height - float(hip_heights.min()),
        swings_arms=bool(arm_swings.min() > _CLEAR_ARM_SWING),
    )


def _clip_costs(database: Database, style: Style) -> Array:
    return style.penalties + np.array([clip.bias for clip in database.clips])


def _can_play_at(profile: GaitProfile, clip_speed: float, cruise: float, warps: bool) -> bool:
    """Return whether clips of one speed can serve for another. With the warp off, any of the same gait can."""
    clips_run, should_run = clip_speed > profile.fastest_walk, cruise > profile.fastest_walk
    ratio = max(clip_speed / cruise, cruise / clip_speed)
    if clips_run != should_run:
        return ratio < _MOST_RATIO_ACROSS_GAITS
    return not warps or ratio < (_MOST_RUN_RATIO if should_run else _MOST_WALK_RATIO)


def _synthesized_speed(speed: float, runs: bool) -> float:
    speed = np.clip(speed, *(_SYNTHESIZED_RUN_SPEEDS if runs else _SYNTHESIZED_WALK_SPEEDS))
    speed_bin = np.round(np.log(speed) / _SYNTHESIZED_SPEED_BIN)
    return round(float(np.exp(_SYNTHESIZED_SPEED_BIN * speed_bin)), 3)


def _native_speed(database: Database, usable: Array, cruise: float, bearing: float) -> float | None:
    """Return a speed near the cruising speed at which many `usable` rows move steadily with a bearing."""
    rows = np.flatnonzero(database.steady & usable)
    speeds = database.speeds[rows]
    along_bearing = database.root_motion[rows, :2] @ [np.cos(bearing), np.sin(bearing)] * RATE
    aligned = along_bearing > _LEAST_ALIGNMENT * speeds
    speeds = np.sort(speeds[aligned] if aligned.any() or not bearing else speeds)
    if not len(speeds):
        return None
    bins = np.arange(np.floor(np.log(speeds[0]) / _SPEED_BIN), np.log(speeds[-1]) / _SPEED_BIN + 1)
    candidates = np.exp(_SPEED_BIN * bins)
    frames = speeds.searchsorted(candidates * _SAME_SPEED_RATIO) - speeds.searchsorted(candidates / _SAME_SPEED_RATIO)
    supply = np.log(np.clip(frames, 1e-30, _AMPLE_FRAMES))
    return float(candidates[np.argmin((np.log(candidates / cruise) / _SPEED_TOLERANCE) ** 2 - supply)])
