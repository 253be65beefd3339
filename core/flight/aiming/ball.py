"""Aims a ball or a prop: at its present speed, by an apex, or at a time; directly, or after bounces."""

from dataclasses import replace
from math import hypot

from ...errors import Refusal
from ..collision_world import CollisionWorld
from ..throw import Throw
from .ball_options import TOLERANCE, BallOptions
from .bounces import aim_after_bounces
from .direct import DirectThrows
from .target import Blocked, Target, check_arrival, check_clear


def aim_ball(throw: Throw, world: CollisionWorld, target: Target, options: BallOptions) -> Throw:
    """Return the throw with a velocity that reaches the target, or raise a `Refusal` that says why none does."""
    check_arrival(throw, options.time)
    target = target.reachable(throw.projectile.inner_radius, world)
    if options.bounces:
        return aim_after_bounces(throw, world, target.track, options)
    aimed = _aim_directly(throw, target, options)
    try:
        check_clear(aimed, world, target, TOLERANCE)
    except Blocked as blocked:
        if options.keeps_speed and _is_clear(throw, world, target, BallOptions(high=not options.high)):
            raise Blocked(f"{blocked}; the {'low' if options.high else 'high'} arc is clear") from None
        raise
    return aimed


def _aim_directly(throw: Throw, target: Target, options: BallOptions) -> Throw:
    throws = DirectThrows(throw, target.track)
    if options.time is not None:
        velocity = throws.velocity_for_time(options.time)
    elif options.apex is not None:
        velocity = throws.velocity_for_apex(options.apex)
    else:
        velocity = throws.velocity_for_speed(hypot(*throw.velocity), options.high)
    return replace(throw, velocity=velocity)


def _is_clear(throw: Throw, world: CollisionWorld, target: Target, options: BallOptions) -> bool:
    try:
        check_clear(_aim_directly(throw, target, options), world, target, TOLERANCE)
    except Refusal:
        return False
    return True
