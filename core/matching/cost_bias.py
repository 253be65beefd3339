"""The cost bias: the part of a row's cost that depends on what kind of motion it is, and not on its features.

All costs here are for a search step of the reference length; `Costs` scales them to the actual search interval.
"""

import numpy as np

from ..math.filters import RATE
from ..math.vectors import Array
from .database import Database
from .gaits import Gait
from .provenance import by_origin, inherited, is_synthesized_as
from .query import Query
from .strides import walk_cycles
from .styles import UNWANTED, Style

_SYNTHESIZED_COST = 2.5  # so that the user's clips play wherever they serve
_SEED_NOISE = 1.5  # the greatest random cost
_SEED_NOISE_PERIOD = int(2 * RATE)  # frames that share one random cost

_OUT_OF_STYLE_COST = 200.0  # more than any transition into the style costs, and less than a block
_LACKING_STYLE_COST = 8.0  # replaces that where the clips that are asked for cannot follow the trajectory

_GAIT_PENALTY_WEIGHT = 3.0
_AIRBORNE_ALLOWANCE = 0.08  # the share of time with no foot down that is free in a walk
_AIRBORNE_PENALTY = 20  # gait penalty for each unit of share beyond that
_WALK_CYCLE_COST = 10.0  # where the gait is a run
_IDLE_COST = 20.0  # where the query moves; at a low speed, an idle's trajectory cost alone is too small to reject it

# Where the query stands.
_STILLNESS_TOLERANCE = 0.06  # m/s of the hips or a foot that costs one
_MOST_MOVEMENT_COST = 25.0
_SYNTHESIZED_STAND_COST = 1.0  # offsets the movement cost of the user's idle, which sways more than a synthesized one
_FROZEN_COST = 8.0  # so that a held pose loses to the same pose breathing


def constant_bias(database: Database, seed: int, extra: Array | float) -> Array:
    """Return each row's bias that is the same on all frames: its clip's, a seed's noise if any, and an extra."""
    bias = np.array([clip.bias for clip in database.clips], np.float32)[database.clip]
    bias = bias + _SYNTHESIZED_COST * database.is_synthesized + extra
    return bias + seeded_noise(database, seed) if seed else bias


def seeded_noise(database: Database, seed: int) -> Array:
    """Return a random cost for each row, which is constant over short stretches of a segment."""
    starts_segment = np.diff(database.segment, prepend=-1) != 0
    stretch = np.cumsum((database.frame % _SEED_NOISE_PERIOD == 0) | starts_segment)
    return np.random.default_rng(seed).uniform(0, _SEED_NOISE, stretch[-1] + 1)[stretch]


def frame_bias(database: Database, query: Query, frame: int, constant: Array, moves: bool, stands: bool) -> Array:
    """Return each row's bias on one frame of the query, added to its constant bias.

    On a frame that turns on the spot, or is about to start or stop, the query neither `moves` nor `stands`.
    """
    gait = query.gaits[query.gait_index[frame]]
    style = gait.style
    performs = stands and gait.performs
    out_of_style_cost = _LACKING_STYLE_COST if gait.lacks_tag and not performs else _OUT_OF_STYLE_COST
    off_style = inherited(database, style.off_style)
    # What the artist has asked for is exempt from the costs of looking unusual.
    asked_for = (by_origin(database, style.wanted & style.is_asked_for) > 0) & ~off_style

    bias = constant + _style_costs(database, gait, out_of_style_cost)
    bias += _block_costs(database, style, query.penalties[frame])
    bias += out_of_style_cost * off_style + _unusual_motion_costs(database, gait, query.running[frame]) * ~asked_for
    if gait.runs:
        bias += _WALK_CYCLE_COST * by_origin(database, walk_cycles(database.own)) * ~database.is_synthesized
    if moves:
        bias += _IDLE_COST * database.idle
    if stands:
        bias += _movement_costs(database) * ~(asked_for & performs)
        frozen_costs = _FROZEN_COST * (database.frozen & ~asked_for)
        bias += np.where(database.is_synthesized, _SYNTHESIZED_STAND_COST, frozen_costs)
    return bias


def _style_costs(database: Database, gait: Gait, out_of_style_cost: float) -> Array:
    """Return the style's penalty on each row's clip, with `out_of_style_cost` in place of `UNWANTED`."""
    style = gait.style
    penalties = style.penalties + (out_of_style_cost - UNWANTED) * ~style.wanted
    wants_fallback = gait.is_fallback and not style.is_asked_for
    return by_origin(database, penalties, penalties.min() + (0.0 if wants_fallback else out_of_style_cost))


def _block_costs(database: Database, style: Style, frame_penalties: Array) -> Array:
    """Return the cost on rows of blocked clips. A synthesized stand is exempt, in case all are blocked."""
    return by_origin(database, frame_penalties - style.penalties) * ~is_synthesized_as(database, "stand")


def _unusual_motion_costs(database: Database, gait: Gait, running: bool) -> Array:
    """Return the cost of fidgeting, of a more unusual gait than the stride's, and of leaving the ground in a walk."""
    gait_penalty = np.maximum(database.gait_penalty - gait.posture_penalty, 0)
    if not running:
        gait_penalty += _AIRBORNE_PENALTY * np.maximum(database.airborne - _AIRBORNE_ALLOWANCE, 0)
    return _GAIT_PENALTY_WEIGHT * gait_penalty + database.fidget_penalty


def _movement_costs(database: Database) -> Array:
    return np.minimum((database.peak_speed / _STILLNESS_TOLERANCE) ** 2, _MOST_MOVEMENT_COST)
