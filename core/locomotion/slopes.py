"""How slopes and stairs change the speed and the stride."""

import numpy as np

from ..math.vectors import Array
from ..rig.gait_profile import GaitProfile
from .path import Path

_UPHILL_SLOWING = 1.0  # the speed falls by a factor of e for this rise per metre: to 70% at 20 degrees
_HALF_STRIDE_SLOPE = 0.56  # the rise per metre at which strides are half as long
_SHORTEST_STRIDE = 0.42  # of a level one
_SLOWEST_CADENCE_STRIDE = 0.8  # a stride that a slope shortens to this share is made up for by cadence; less is not
_CLIMBING_CADENCE = 0.9  # of a level walk's, on the way up stairs
_TWO_TREADS = 0.3  # of the way from a walk's speed to a run's, beyond which a runner takes two treads at a time
_LONGEST_DOUBLE = 0.8  # m; longer treads are taken one at a time even so


def speed_shares(path: Path, cruise: Array, profile: GaitProfile) -> Array:
    """Return the share of the cruising speed that the ground allows at each point of the path."""
    on_slopes = np.minimum(_steep_stride(path.slopes) / _SLOWEST_CADENCE_STRIDE, _uphill_share(path.slopes))
    if not path.staircases:
        return on_slopes
    # This changes smoothly with the speed, so that the iteration that meets deadlines converges.
    running = profile.running_share(cruise)
    walk, run = (2 * cruise / profile.usual_stride(cruise, runs) for runs in (False, True))
    step_rate = (walk + running * (run - walk)) * np.where(path.climb > 0, _CLIMBING_CADENCE, 1)
    treads = 1 + running * _can_double(path.treads)
    return _blended(on_slopes, np.minimum(step_rate * treads * path.treads / cruise, 1), np.abs(path.climb))


def treads_per_step(treads: Array, cruise: Array, runs: Array, profile: GaitProfile) -> Array:
    return 1 + (runs & (profile.running_share(cruise) > _TWO_TREADS) & _can_double(treads))


def stride_scales(path: Path, distance: Array, level_scale: Array, clip_step: Array, treads_a_step: Array) -> Array:
    """Return the stride, as a share of the clips' own, at some distances. On stairs, a step covers whole treads."""
    slopes, treads, climb = (
        np.interp(distance, path.distance, each) for each in (path.slopes, path.treads, path.climb)
    )
    on_slopes = level_scale * np.minimum(_steep_stride(slopes), np.sqrt(_uphill_share(slopes)))
    return _blended(on_slopes, treads_a_step * treads / clip_step, np.abs(climb))


def _can_double(treads: Array) -> Array:
    return 2 * treads < _LONGEST_DOUBLE


def _uphill_share(slopes: Array) -> Array:
    return np.exp(-slopes.clip(0, _HALF_STRIDE_SLOPE) / _UPHILL_SLOWING)


def _steep_stride(slopes: Array) -> Array:
    return np.maximum(1 / (1 + (np.abs(slopes) / _HALF_STRIDE_SLOPE) ** 3), _SHORTEST_STRIDE)


def _blended(off_stairs: Array, on_stairs: Array, weight: Array) -> Array:
    """Return a harmonic mean, which keeps the count of steps on the stairs however they are eased into."""
    return 1 / ((1 - weight) / off_stairs + weight / on_stairs)
