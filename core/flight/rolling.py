"""A ball against surfaces: bouncing, then sliding and rolling, on one face or several, to rest."""

from math import hypot, inf, sqrt
from typing import TYPE_CHECKING

from .air import Air
from .flight import Ending, Log, State
from .impulses import least_push, rub, simple_bounce
from .materials import BOUNCE_SPEED, cushioned
from .simulation import goes_on, rest, through_foliage
from .surroundings import Near, Surroundings
from .sweep import TOUCHING, stride
from .vectors import ZERO, Vector, dot, plus, scaled

if TYPE_CHECKING:
    from .ball import Ball

_LONGEST_STEP = 1 / 50  # s
_AT_REST = 1e-3  # m/s
_SAME_FACE = 0.9999  # the cosine between two normals
_RATTLE = 12  # this many impacts without getting anywhere, and the ball is in a crack


def meet(ball: "Ball", near: Near, air: Air, world: Surroundings, log: Log) -> None:
    state = log.states[-1]
    closing = dot(plus(near.velocity, state.velocity, -1), near.normal)
    rattling = len(log.contacts) >= _RATTLE and state.time - log.contacts[-_RATTLE].time < 1e-5
    if ball.material.sticky:
        log.hit(state, near, closing)
        log.ending = Ending.STUCK
    elif closing < BOUNCE_SPEED or rattling or not _bounce(ball, near, closing, log):
        _roll(ball, near, air, world, log)


def _bounce(ball: "Ball", near: Near, closing: float, log: Log) -> bool:
    """Return whether that leaves the ball in the air, or ends the flight."""
    state = log.states[-1]
    if not log.hit(state, near, closing):
        return True
    friction, bounciness, _ = ball.material.against(near.surface)
    if closing * bounciness < BOUNCE_SPEED:
        bounciness = 0.0
    if ball.material.simple:
        velocity, spin = (
            simple_bounce(state.velocity, near, friction, bounciness),
            scaled(state.spin, max(1 - friction, 0)),
        )
    else:
        push = closing * (1 + bounciness)
        velocity = plus(state.velocity, near.normal, push)
        velocity, spin, _ = rub(velocity, state.spin, near, ball.radius, ball.inertia, friction * push)
    log.states.append(cushioned(State(state.time, state.position, velocity, spin, state.attitude), near))
    return bounciness > 0


def _roll(ball: "Ball", near: Near, air: Air, world: Surroundings, log: Log) -> None:
    radius, states = ball.radius, log.states
    reach, skin = min(stride(0, radius), radius / 2), min(3e-3, radius / 10)
    supports, still = [near], 0
    while supports and goes_on(log):
        state = states[-1]
        if world.has_foliage:
            state, _ = through_foliage(state, radius, world, log)
        time, position, velocity = state[:3]
        pull = ball.acceleration(time, position[2], velocity, ZERO, air)
        span = min(
            _LONGEST_STEP, log.duration - time, reach / (hypot(*velocity) + sqrt(reach * hypot(*pull)) / 4 + 1e-9)
        )
        if not supports[0].on_face:
            span /= 5  # round an edge, the push turns as the ball goes
        if world.moves:
            span = min(span, world.safe_time(position, velocity, time, radius))
        moved = _step(ball, state, supports, pull, span)
        settled = moved and _settle(ball, state, moved, supports, skin, air, world)
        if not settled:
            log.ending = Ending.WEDGED
            return
        arrivals, supports, blow = settled
        states += arrivals
        state = states[-1]
        if blow and _bounce(ball, supports[-1], blow, log):
            return
        slowing = hypot(*state.velocity) <= hypot(*velocity) + 1e-7
        still = still + 1 if supports and slowing and hypot(*state.velocity) + radius * hypot(*state.spin) < _AT_REST else 0
        if still > 2:
            rest(log, radius, world)


def _step(ball: "Ball", state: State, supports: list[Near], pull: Vector, span: float) -> State | None:
    """Advance under the supports' push, friction and rolling resistance. None if they crush the ball."""
    time, position, start, spin, attitude, _ = state
    radius, material = ball.radius, ball.material
    inertia, spin = (inf, ZERO) if material.simple else (ball.inertia, spin)
    velocity = plus(start, pull, span)
    # A support bears on the ball if the ball would reach it within this step, and too gently to bounce.
    bearing = []
    for near in supports:
        gap, carried = near.distance - radius, dot(near.velocity, near.normal)
        before, after = carried - dot(start, near.normal), carried - dot(velocity, near.normal)
        if gap < TOUCHING or (gap < (before + after) / 2 * span and before < BOUNCE_SPEED):
            bearing.append((near, carried))
    normals = [near.normal for near, _ in bearing]
    rubs, loads, resisted = [ZERO] * len(bearing), [0.0] * len(bearing), ZERO
    push = ZERO
    # One support is solved outright; several push the ball into each other, and need a few rounds.
    for _ in range(len(bearing) and (1 if len(bearing) == 1 else 12)):
        velocity = plus(velocity, push, -1)
        pushed = least_push(normals, [carried - dot(velocity, near.normal) for near, carried in bearing])
        if pushed is None:
            return None
        push, loads = pushed
        velocity, torque = plus(velocity, push), 0.0
        for index, (near, _) in enumerate(bearing):
            friction, _, rolling = material.against(near.surface)
            velocity, spin, rubs[index] = rub(
                velocity, spin, near, radius, inertia, friction * loads[index], rubs[index]
            )
            torque += rolling * loads[index]
        if torque and not material.simple:
            velocity, spin, resisted = _resist(ball, velocity, spin, bearing[0][0], torque, resisted)
    travel = scaled(plus(start, velocity), span / 2)
    if bearing:
        # Close each gap exactly, where the mean velocity would leave a little or take too much.
        needs = [carried * span - (near.distance - radius) - dot(travel, near.normal) for near, carried in bearing]
        if len(bearing) == 1 and loads[0]:
            travel = plus(travel, normals[0], needs[0])
        elif (lift := least_push(normals, needs)) is not None:
            travel = plus(travel, lift[0])
    return State(time + span, plus(position, travel), velocity, spin, attitude)


def _resist(
    ball: "Ball", velocity: Vector, spin: Vector, near: Near, torque: float, given: Vector
) -> tuple[Vector, Vector, Vector]:
    """Brake the spin by a torque impulse of at most `torque` times the radius; friction passes it on to the travel."""
    radius, (nx, ny, nz) = ball.radius, near.normal
    x, y, z = plus(given, spin, -radius * (1 + ball.inertia))
    size = sqrt(x * x + y * y + z * z)
    total = (x, y, z) if size <= torque else (x * torque / size, y * torque / size, z * torque / size)
    x, y, z = scaled(plus(total, given, -1), 1 / (1 + ball.inertia))
    return plus(velocity, (y * nz - z * ny, z * nx - x * nz, x * ny - y * nx)), plus(spin, (x, y, z), 1 / radius), total


def _settle(
    ball: "Ball", before: State, state: State, supports: list[Near], skin: float, air: Air, world: Surroundings
) -> tuple[list[State], list[Near], float] | None:
    """Look at the scene after a step. Returns the states to log, what the ball now touches, and the speed
    of any blow against the last of those, which the ball is then taken back to."""
    radius, time, position = ball.radius, state.time, state.position
    near = world.nearest(position, time, radius + skin)
    if near is None:
        return [state], [], 0.0
    if near.distance > radius - TOUCHING and len(supports) == 1 and dot(near.normal, supports[0].normal) > 0.98:
        return [state], [near], 0.0

    closing = dot(plus(near.velocity, state.velocity, -1), near.normal)
    if near.distance < radius and closing > BOUNCE_SPEED:
        struck = _back_to_touch(before, state, near, radius, world)
        if struck:
            return [struck[0]], [struck[1]], struck[2]
    found = [near]
    for old in supports:
        # Seen from a little way toward it, a former support is the nearest surface if it is still there.
        shift = radius / 5
        again = world.nearest(plus(position, old.normal, -shift), time, radius + skin - shift)
        if again and all(dot(again.normal, other.normal) < _SAME_FACE for other in found):
            found.append(again._replace(distance=again.distance + shift * dot(old.normal, again.normal)))
    for _ in range(6):
        if min(other.distance for other in found) > radius - TOUCHING:
            break
        pushed = least_push([other.normal for other in found], [radius - other.distance for other in found])
        if pushed is None or hypot(*pushed[0]) > radius:
            return None
        position = plus(position, pushed[0])
        found = [other._replace(distance=other.distance + dot(pushed[0], other.normal)) for other in found]
        if near := world.nearest(position, time, radius - TOUCHING):
            found = [*(other for other in found if dot(near.normal, other.normal) < _SAME_FACE), near]
    if min(other.distance for other in found) < radius - skin / 6:
        return None
    return _held_back(before, state, position, ball, air, found), found, 0.0


def _back_to_touch(
    before: State, state: State, near: Near, radius: float, world: Surroundings
) -> tuple[State, Near, float] | None:
    span, share, at = state.time - before.time, 1.0, state
    for _ in range(4):
        closing = dot(plus(near.velocity, at.velocity, -1), near.normal)
        if near.distance > radius - TOUCHING or closing < BOUNCE_SPEED:
            break
        share -= (radius - near.distance) / (closing * span)
        if share < -0.01:
            return None
        share = max(share, 0.0)
        position, velocity, spin = (
            plus(a, plus(b, a, -1), share) for a, b in zip(before[1:4], state[1:4], strict=True)
        )
        at = State(before.time + share * span, position, velocity, spin, state.attitude)
        deeper = world.nearest(position, at.time, radius - TOUCHING)
        near = deeper or near._replace(distance=radius)
    closing = dot(plus(near.velocity, at.velocity, -1), near.normal)
    return (at, near, closing) if closing > BOUNCE_SPEED and near.distance > radius - 10 * TOUCHING else None


def _held_back(before: State, state: State, position: Vector, ball: "Ball", air: Air, supports: list[Near]) -> list[State]:
    """Return the ball arriving at a position pushed clear of the surfaces, then no longer moving into them."""
    if position is state.position:
        return [state]
    time, velocity, spin = state.time, state.velocity, state.spin
    if all(near.velocity == ZERO for near in supports):
        # It got there sooner than the whole step would have taken, and any climb came out of its speed.
        travel, radius = plus(state.position, before.position, -1), ball.radius
        share = dot(plus(position, before.position, -1), travel) / (dot(travel, travel) + 1e-30)
        time = before.time + (time - before.time) * min(max(share, 0.02), 1)
        climb = -dot(air.gravity, plus(position, state.position, -1))
        energy = (dot(velocity, velocity) + ball.inertia * radius**2 * dot(spin, spin)) / 2
        kept = 1.0 if climb <= 0 else sqrt(1 - climb / energy) if energy > climb else 0.0
        velocity, spin = scaled(velocity, kept), scaled(spin, kept)
    arrival = State(time, position, velocity, spin, state.attitude)
    touching = [near for near in supports if near.distance < ball.radius + TOUCHING] or supports
    stop = least_push([near.normal for near in touching], [dot(plus(near.velocity, velocity, -1), near.normal) for near in touching])
    return [arrival, arrival._replace(velocity=plus(velocity, stop[0]))] if stop else [arrival]
