"""A ball against surfaces: bouncing, then sliding and rolling, on one face or several, to rest."""

from dataclasses import replace
from math import dist, hypot, inf, sqrt
from typing import Protocol

from ..math.triples import ZERO, Vector, dot, plus, scaled
from .air import Air
from .collision_world import CollisionWorld, SurfaceHit
from .flight import Ending, FlightLog, State
from .impulses import least_push, press, simple_bounce
from .materials import BOUNCE_SPEED, Material, cushioned
from .simulation import goes_on, rest, through_foliage
from .sweep import TOUCHING, safe_advance

_LONGEST_STEP = 1 / 30  # s
_AT_REST = 1e-3  # m/s
_SHALLOW = 1e-4  # m
_SAME_FACE = 0.9999  # the cosine between two normals
_CRUISE = 2.5  # times the usual step, across an open plane
_RATTLE = 12  # this many impacts without getting anywhere, and the ball is in a crack


class Sphere(Protocol):
    """What ball contact needs to know of a projectile."""

    @property
    def radius(self) -> float: ...
    @property
    def inertia(self) -> float: ...
    @property
    def material(self) -> Material: ...

    def acceleration(self, time: float, height: float, velocity: Vector, spin: Vector, air: Air) -> Vector: ...


def meet(ball: Sphere, near: SurfaceHit, air: Air, world: CollisionWorld, log: FlightLog) -> None:
    state = log.states[-1]
    closing = dot(plus(near.velocity, state.velocity, -1), near.normal)
    rattling = len(log.contacts) >= _RATTLE and state.time - log.contacts[-_RATTLE].time < 1e-5
    if ball.material.sticky:
        log.hit(state, near, closing)
        log.ending = Ending.STUCK
    elif closing < BOUNCE_SPEED or rattling or not _bounce(ball, near, closing, log):
        _roll(ball, near, air, world, log)


def _bounce(ball: Sphere, near: SurfaceHit, closing: float, log: FlightLog) -> bool:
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
        velocity, spin, _ = press(
            state.velocity, state.spin, near, ball.radius, ball.inertia, friction, 0.0, closing * bounciness
        )
    log.states.append(cushioned(State(state.time, state.position, velocity, spin, state.attitude), near))
    return bounciness > 0


def _roll(ball: Sphere, first: SurfaceHit, air: Air, world: CollisionWorld, log: FlightLog) -> None:
    radius, states = ball.radius, log.states
    reach, skin = min(safe_advance(0, radius), radius / 2.0), min(3e-3, radius / 10.0)
    supports, still, near, short_steps = [first], 0, None, 0
    # From rest, gravity alone carries the ball a quarter of its reach in this time.
    longest = min(_LONGEST_STEP, sqrt(reach / (2.0 * hypot(*air.gravity) + 1e-9)))
    while supports and goes_on(log):
        short_steps += 1
        if short_steps > _CRUISE and len(supports) == 1 and supports[0].on_face:
            supports, short_steps = [_cruise(ball, supports[0], (reach, skin, longest), air, world, log)], 1
        state = through_foliage(states[-1], radius, world, log)[0] if world.has_foliage else states[-1]
        time, position, velocity, _, _, _ = state
        speed = hypot(*velocity)
        span = min(reach / speed if speed * longest > reach else longest, log.duration - time)
        if not supports[0].on_face:
            span = max(span / 8.0, min(span, 1e-4))  # round an edge, the push turns as the ball goes
        if world.moves and world.next_motion(position, 2.0 * radius, time, time + span) < inf:
            span = min(span, world.safe_time(position, velocity, time, radius))
        pull = ball.acceleration(time, position[2], velocity, ZERO, air)
        while moved := _step(ball, state, supports, pull, span):
            near = world.nearest(moved.position, moved.time, radius + skin)
            # A step that ends well into something new may have gone deeper still on the way.
            if (
                near is None
                or near.distance > radius - _SHALLOW
                or span < 2e-5
                or any(dot(near.normal, old.normal) > 0.98 for old in supports)
            ):
                break
            span /= 3
        settled = moved and _settle(ball, state, moved, near, supports, skin, air, world)
        if not settled:
            log.ending = Ending.WEDGED
            return
        arrivals, supports, blow = settled
        states += arrivals
        if blow and _bounce(ball, supports[-1], blow, log):
            return
        state = states[-1]
        slow = speed < _AT_REST and hypot(*state.velocity) <= speed + 1e-7 and radius * hypot(*state.spin) < _AT_REST
        still = still + 1 if slow and supports else 0
        if still > 2:
            rest(log, radius, world)


def _cruise(
    ball: Sphere,
    support: SurfaceHit,
    limits: tuple[float, float, float],
    air: Air,
    world: CollisionWorld,
    log: FlightLog,
) -> SurfaceHit:
    """Take longer steps for as long as a much larger ball, on the same spot, would go into nothing.

    Between two looks, that leaves as shallow a waist as the ball itself does between two short steps.
    """
    states, wide, (reach, skin, longest) = log.states, _CRUISE**2 * ball.radius, limits
    state, lift = states[-1], wide - ball.radius
    while (speed := hypot(*state.velocity)) * longest > 1.5 * reach:
        if world.moves and world.next_motion(state.position, 2.0 * wide, state.time, state.time + longest) < inf:
            break
        if world.has_foliage and world.foliage(state.position, state.time, wide):
            break
        near = world.nearest(plus(state.position, support.normal, lift), state.time, wide + skin)
        if not near or near.distance < wide - _SHALLOW or (along := dot(near.normal, support.normal)) < 0.995:
            break
        if (distance := near.distance - lift * along) < ball.radius - TOUCHING:
            break
        if near.on_face or support.distance > ball.radius + TOUCHING:
            support = SurfaceHit(distance, near.normal, near.on_face, near.surface, near.velocity)
        elif (own := world.nearest(state.position, state.time, ball.radius + skin)) and own.on_face:
            support = own  # a crease, and not a ledge that it has been borne past
        else:
            break
        if state is not states[-1]:
            states.append(state)
        span = min(_CRUISE * reach / speed, longest)
        pull = ball.acceleration(state.time, state.position[2], state.velocity, ZERO, air)
        if state.time + 2.0 * span > log.duration or not (state := _step(ball, state, [support], pull, span)):
            break
    return support


def _step(ball: Sphere, state: State, supports: list[SurfaceHit], pull: Vector, span: float) -> State | None:
    """Advance under the supports' push, friction and rolling resistance. None if they crush the ball."""
    time, (x, y, z), (vx, vy, vz), spin, attitude, _ = state
    (ax, ay, az), radius, material = pull, ball.radius, ball.material
    inertia, spin = (inf, ZERO) if material.simple else (ball.inertia, spin)
    velocity = (vx + ax * span, vy + ay * span, vz + az * span)
    # A support bears on the ball if the ball would reach it within this step, and too gently to bounce.
    bearing = []
    for near in supports:
        gap, (nx, ny, nz), (ux, uy, uz) = near.distance - radius, near.normal, near.velocity
        closing = (ux - vx) * nx + (uy - vy) * ny + (uz - vz) * nz
        if gap < TOUCHING or (
            closing < BOUNCE_SPEED and gap < (closing - (ax * nx + ay * ny + az * nz) * span / 2.0) * span
        ):
            friction, _, rolling = material.against(near.surface)
            velocity, spin, given = press(velocity, spin, near, radius, inertia, friction, rolling)
            bearing.append([near, given, friction, rolling, closing * span / 2.0 - gap])
    if len(bearing) > 1:
        shared = _share_load(bearing, velocity, spin, radius, inertia)
        if shared is None:
            return None
        velocity, spin = shared
    half = span / 2.0
    x, y, z = x + half * (vx + velocity[0]), y + half * (vy + velocity[1]), z + half * (vz + velocity[2])
    # Close each gap exactly, where the mean velocity would leave a little or take too much.
    if len(bearing) == 1 and bearing[0][1][0]:
        (nx, ny, nz), lift = bearing[0][0].normal, bearing[0][4]
        x, y, z = x + lift * nx, y + lift * ny, z + lift * nz
    elif len(bearing) > 1:
        needs = [lift - half * dot(plus(velocity, near.velocity, -1), near.normal) for near, *_, lift in bearing]
        x, y, z = plus((x, y, z), least_push([entry[0].normal for entry in bearing], needs) or ZERO)
    return State(time + span, (x, y, z), velocity, spin, attitude)


def _share_load(
    bearing: list[list], velocity: Vector, spin: Vector, radius: float, inertia: float
) -> tuple[Vector, Vector] | None:
    """Several supports push the ball into each other: go round until they agree, then end exactly clear of all."""
    for _ in range(25):
        before = velocity
        for entry in bearing:
            near, given, friction, rolling, _ = entry
            velocity, spin, entry[1] = press(velocity, spin, near, radius, inertia, friction, rolling, 0.0, given)
        if dist(before, velocity) < 1e-6:
            break
    stopped = _stopped(velocity, [entry[0] for entry in bearing])
    return stopped and (stopped, spin)


def _stopped(velocity: Vector, supports: list[SurfaceHit]) -> Vector | None:
    """Return the nearest velocity that goes into none of the supports."""
    push = least_push(
        [near.normal for near in supports], [dot(plus(near.velocity, velocity, -1), near.normal) for near in supports]
    )
    return push and plus(velocity, push)


def _settle(
    ball: Sphere,
    before: State,
    state: State,
    near: SurfaceHit | None,
    supports: list[SurfaceHit],
    skin: float,
    air: Air,
    world: CollisionWorld,
) -> tuple[list[State], list[SurfaceHit], float] | None:
    """Deal with what is `near` after a step. Returns the states to log, what the ball now touches, and the speed
    of any blow against the last of those, which the ball is then taken back to."""
    radius, time, position = ball.radius, state.time, state.position
    if near is None:
        return [state], [], 0.0
    if near.distance > radius - TOUCHING and len(supports) == 1 and dot(near.normal, supports[0].normal) > 0.98:
        return [state], [near], 0.0

    closing = dot(plus(near.velocity, state.velocity, -1), near.normal)
    if near.distance < radius + TOUCHING and closing > BOUNCE_SPEED:
        struck = _back_to_touch(before, state, near, radius, world)
        if struck:
            return [struck[0]], [struck[1]], struck[2]
    found = [near]
    for old in supports:
        # Seen from a little way toward it, a former support is the nearest surface if it is still there.
        shift = radius / 5
        again = world.nearest(plus(position, old.normal, -shift), time, radius + skin - shift)
        if again and all(dot(again.normal, other.normal) < _SAME_FACE for other in found):
            found.append(replace(again, distance=again.distance + shift * dot(old.normal, again.normal)))
    for _ in range(6):
        if min(other.distance for other in found) > radius - TOUCHING:
            break
        pushed = least_push([other.normal for other in found], [radius - other.distance for other in found])
        if pushed is None or hypot(*pushed) > radius:
            return None
        position = plus(position, pushed)
        found = [replace(other, distance=other.distance + dot(pushed, other.normal)) for other in found]
        if near := world.nearest(position, time, radius - TOUCHING):
            found = [*(other for other in found if dot(near.normal, other.normal) < _SAME_FACE), near]
    if min(other.distance for other in found) < radius - skin / 6:
        return None
    return _held_back(before, state, position, ball, air, found), found, 0.0


def _back_to_touch(
    before: State, state: State, near: SurfaceHit, radius: float, world: CollisionWorld
) -> tuple[State, SurfaceHit, float] | None:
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
        near = deeper or replace(near, distance=radius)
    closing = dot(plus(near.velocity, at.velocity, -1), near.normal)
    return (at, near, closing) if closing > BOUNCE_SPEED and near.distance > radius - 10 * TOUCHING else None


def _held_back(
    before: State, state: State, position: Vector, ball: Sphere, air: Air, supports: list[SurfaceHit]
) -> list[State]:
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
    stopped = _stopped(velocity, touching)
    # The velocity on arrival must agree with the way that it came, or the arc between the states would bulge.
    chord = scaled(plus(position, before.position, -1), 1 / (time - before.time))
    chord = scaled(chord, min(hypot(*velocity) / (hypot(*chord) + 1e-12), 1))
    return [arrival._replace(velocity=chord), arrival._replace(velocity=stopped or velocity)]
