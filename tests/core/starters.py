"""Databases of starter clips, and queries for them."""

from functools import cache

import numpy as np

from core.clips.clip import Clip
from core.clips.starter_clips import starter_clip
from core.matching.costs import Costs, Matching
from core.matching.database import build
from core.matching.gaits import gaits_along
from core.matching.query import Query
from core.matching.styles import style_of
from core.math.filters import RATE

WALK_SPEED = 1.25  # m/s, of the starter walk
NAMES = ("Idle", "Walk", "Walk Arc", "Walk Wide Arc", "Walk Corner")


def clip(name, **settings):
    return Clip(name, starter_clip(name + " (procedural)"), NAMES.index(name), **settings)


@cache
def database():
    return build([clip(name) for name in NAMES])


def rows_of_clip(database, name, mirrored=False):
    index = [each.name for each in database.clips].index(name)
    return np.flatnonzero((database.clip == index) & (database.is_mirrored == mirrored))


def roots_turning(turn_rates, speed=WALK_SPEED):
    """Return a root track at an even speed, from a turn rate for each frame."""
    headings = np.r_[0, np.cumsum(turn_rates)] / RATE
    positions = np.r_[0, np.cumsum(speed / RATE * np.exp(0.5j * (headings[1:] + headings[:-1])))]
    return np.c_[positions.real, positions.imag, headings]


def wandering(seed, steps=40):
    """Return a root track of whole search steps, which changes its turn rate every second or so."""
    return roots_turning(np.repeat(np.random.default_rng(seed).uniform(-0.8, 0.8, steps // 10), 10 * Matching().step))


def costs_for(database, roots, **settings):
    frames = len(roots)
    style = style_of(database, (frozenset(),) * len(database.clips), "", None, False)
    speeds = np.full(frames, WALK_SPEED)
    gaits, gait_index = gaits_along(database, {}, [style], np.zeros(frames, int), speeds, np.zeros(frames), True)
    query = Query(
        roots=roots,
        positions=roots[:, :2],
        clip_speed=speeds,
        is_running_speed=np.zeros(frames, bool),
        gaits=gaits,
        gait_index=gait_index,
        penalties=np.tile(style.penalties, (frames, 1)),
    )
    return Costs(database, query, Matching(**settings))


def finish(search):
    """Run a generator to its end, and return its result."""
    while True:
        try:
            next(search)
        except StopIteration as stop:
            return stop.value
