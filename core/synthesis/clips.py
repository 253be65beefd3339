"""Makes the clips that a library lacks from a stride that it has, and adds them to its database."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy.interpolate import PchipInterpolator

from ..clips.clip import Clip
from ..clips.segments import segments_of
from ..matching.database import Database, IndexedClip, SynthesizedClip, extended, featured
from ..matching.fallback import located
from ..math.filters import RATE, accumulate, blur, smoothstep
from ..math.vectors import Array, rotate_z
from ..rig.gait_profile import GaitProfile
from ..rig.skeleton import Motion
from . import stances
from .gait_cycle import GaitCycle, gait_cycle
from .posing import BREATH, Performer, breathing, synthesize
from .recipes import KNOT_TIME, Recipe
from .stepping import stride_frames, striding, turning

_CYCLE_TIME = 6.0  # s; long enough that it seldom needs a cut
_STAND_BEFORE, _STAND_AFTER = 0.8, 1.3  # s, to cover a route's own
_ROUNDING = 0.14  # s by which a route's changes of speed are blurred
_CORNER_TURNING = 2.3  # rad/s at the tightest
_KEPT_DATABASES, _KEPT_CLIPS = 4, 200


def with_synthesized_clips(database: Database, recipes: Iterable[Recipe]) -> Database:
    """Recipes whose frames are no longer in the clips are left out."""
    ordered, known = tuple(sorted(recipes)), database.derived.setdefault(with_synthesized_clips, {})
    if ordered not in known:
        synthesized = [clip for recipe in ordered if (clip := _made(database, recipe))]
        _keep(known, ordered, extended(database, synthesized), _KEPT_DATABASES)
    return known[ordered]


def _keep(cache: dict, key: object, value: object, most: int) -> None:
    if len(cache) >= most:
        del cache[next(iter(cache))]
    cache[key] = value


def _made(database: Database, recipe: Recipe) -> SynthesizedClip | None:
    strode, stood = (located(database, span) for span in (recipe.stride, recipe.stand))
    if not strode or not stood:
        return None
    (home, rows), (stand_home, stand_rows) = strode, stood
    clip = int(home.clip[rows[0]])
    # Kept with the stride's own clip, it outlives a change to any other.
    known = home.indexed[clip].synthesized
    key = recipe, stand_home.indexed[stand_home.clip[stand_rows[0]]], round(home.ankle_height, 3)
    if key not in known:
        if (cast := (recipe.stride, recipe.runs, recipe.stand, *key[1:])) not in known:
            is_pose = len(stand_rows) == 1
            stance = stances.held(*stood) if is_pose else stances.from_cycle(gait_cycle(*stood, False))
            _keep(known, cast, (gait_cycle(home, rows, recipe.runs), stance), _KEPT_CLIPS)
        motion, down = _performed(recipe, *known[cast])
        _keep(known, key, _indexed(database, motion, down, float(home.posture_penalty[rows].mean())), _KEPT_CLIPS)
    source = home.clips[clip]
    listed = Clip(source.name, known[key].motion, recipe.key, mirror=False, bias=max(source.bias, 0))
    sources = np.concatenate([own for owner, own in (strode, stood) if owner is database] or [np.zeros(0, int)])
    return SynthesizedClip(
        listed, known[key], recipe.kind, clip if home is database else -1, sources, home.seconds_in(rows[0])
    )


def _indexed(database: Database, motion: Motion, down: Array, gait_penalty: float) -> IndexedClip:
    segments = []
    for segment in segments_of(motion, database.body, level=True):
        odd = np.full(len(segment.root), gait_penalty)
        contacts = down[segment.start : segment.start + len(odd)]
        segments.append(
            replace(segment, contacts=contacts, gait_penalty=odd, posture_penalty=odd, fidget_penalty=0 * odd)
        )
    return featured(motion, motion.frames, False, segments, database.body, database.schema)


def _performed(recipe: Recipe, cycle: GaitCycle, stance: Motion) -> tuple[Motion, Array]:
    """Return a recipe's motion, and where each foot is down."""
    performer = Performer(cycle, stance, recipe.speed)
    if recipe.kind == "stand":
        times = np.arange(2 * BREATH * RATE + 1) / RATE
        still = replace(stance, rate=RATE, frames=len(times))
        return breathing(still, cycle.body, times), np.ones((len(times), 2), bool)
    if recipe.kind == "turn":
        knots = _STAND_AFTER + KNOT_TIME * np.arange(len(recipe.shape))
        times = np.arange(0, knots[-1] + _STAND_AFTER, 1 / RATE)
        headings = PchipInterpolator(knots, np.radians(recipe.shape))(times.clip(knots[0], knots[-1]))
        return synthesize(performer, np.c_[np.zeros((len(times), 2)), headings], turning(headings), 0 * times)
    speeds, headings = _travel(recipe, cycle.body.gait, stride_frames(cycle, recipe.speed) / RATE)
    # A cycle that crabs a little is straightened, and one that goes sideways or backward keeps its way.
    way = cycle.velocity / cycle.speed if cycle.velocity.real < 0.85 * cycle.speed else 1 + 0j
    places = accumulate(rotate_z(np.outer(speeds[1:], [way.real, way.imag]), headings[1:]) / RATE)
    steps, phases = striding(cycle, recipe.speed, speeds, recipe.phase, performer.stagger)
    return synthesize(performer, np.c_[places, headings], steps, phases)


def _travel(recipe: Recipe, profile: GaitProfile, period: float) -> tuple[Array, Array]:
    """Return the root's speed and heading on each frame, as a route would have them. `period` is a stride's."""
    speed, kind = recipe.speed, recipe.kind
    rate, cruising = profile.acceleration(speed), 1.2 * period
    ramp = speed / rate
    if kind == "corner":
        angle = np.radians(recipe.shape[0])
        lasts = max(1.5 * abs(angle) / _CORNER_TURNING, 1.0)
        times = np.arange(0, lasts + 2 * (cruising + ramp / 2), 1 / RATE)
        slowest = min(speed, 1.1 * rate / _CORNER_TURNING * min(1.6 / max(abs(angle), 0.1), 1) ** 0.7)
        speeds = np.minimum(slowest + rate * np.abs(times - times[-1] / 2), speed)
        return blur(speeds, _ROUNDING), angle * smoothstep((times - times[-1] / 2) / lasts + 0.5)
    if kind == "steps":
        top = min(speed, np.sqrt(recipe.shape[0] * rate))
        keys = [(_STAND_AFTER, 0), (top / rate, top), (recipe.shape[0] / top - top / rate, top), (top / rate, 0)]
        keys.append((_STAND_AFTER, 0))
    elif kind == "start":
        keys = [(_STAND_BEFORE, 0), (ramp, speed), (cruising + period / 2, speed)]
    elif kind == "stop":
        keys = [(0, speed), (cruising, speed), (ramp, 0), (_STAND_AFTER, 0)]
    else:
        keys = [(0, speed), (_CYCLE_TIME, speed)]
    lengths, values = np.array(keys).T
    times = np.arange(0, lengths.sum(), 1 / RATE)
    return blur(np.interp(times, np.cumsum(lengths), values), _ROUNDING), np.zeros(len(times))
