"""A rigid shape against surfaces: skipping, tumbling, rolling on a rim, sliding, and coming to rest."""

from math import hypot, inf, sqrt
from typing import Protocol

import numpy as np

from ..math.triples import ZERO, Vector, axes, cross, dot, plus, scaled
from ..math.vectors import Array
from .air import Air
from .collision_world import CollisionWorld
from .flight import Ending, FlightLog, State
from .materials import BOUNCE_SPEED, Material, cushioned
from .shapes import Shape
from .simulation import Projectile, goes_on, rest, through_foliage
from .touches import Feelers, Touch, fewest

_STEP = 1 / 150  # s
_MOST_TURN = 0.12  # rad in a step
_CONTACT = 5e-4  # m; nearer than this, a blow lands
_ROUNDS = 12
_REST_TIME, _REST_DRIFT = 0.3, 1e-3  # s, m


class Body(Projectile, Protocol):
    @property
    def shape(self) -> Shape: ...
    @property
    def material(self) -> Material: ...


def tumble(body: Body, air: Air, world: CollisionWorld, log: FlightLog) -> None:
    shape, states = body.shape, log.states
    feelers, moved, touches = Feelers(shape, world), 0.0, []
    anchor, drift = len(states), 0.0
    while goes_on(log):
        state = states[-1]
        if world.has_foliage:
            state, _ = through_foliage(state, shape.radius, world, log)
        centre = world.nearest(state.position, state.time, 1.1 * shape.radius)
        if centre is None:
            return
        frame = axes(state.attitude)
        axis = frame[2] if shape.is_round else ZERO
        turning = hypot(*plus(state.spin, axis, -dot(state.spin, axis)))
        speed = hypot(*plus(state.velocity, centre.velocity, -1)) + turning * shape.radius + 0.1
        reach = 0.9 * shape.depth + 0.25 * centre.distance
        span = min(
            _STEP,
            reach / speed,
            _MOST_TURN / (turning + 1e-9),
            body.longest_step(state, air),
            log.duration - state.time,
        )
        if world.moves and world.next_motion(state.position, 2 * shape.radius, state.time, state.time + span) < inf:
            span = min(span, world.safe_time(state.position, state.velocity, state.time, shape.depth))
            moved = inf
        elif not touches and feelers.stays_clear(state, after := body.advance(state, span, air), centre.normal):
            states.append(after)
            anchor, moved = len(states), moved + 2 * speed * span
            continue
        touches = feelers.feel(state, moved, speed * span + 2 * _CONTACT, centre.normal)
        if touches:
            rotation = np.array(frame)
            span = _collide(body, touches, rotation.T @ shape.inverse_inertia @ rotation, axis, span, air, log)
            if log.ending:
                return
        states.append(body.advance(states[-1], span, air))
        moved = speed * span + hypot(*plus(states[-1].velocity, state.velocity, -1)) * span
        moved += hypot(*plus(states[-1].spin, state.spin, -1)) * shape.radius * span

        drift += _progress(state, states[-1], shape)
        if drift > _REST_DRIFT or not touches:
            anchor, drift = len(states), 0.0
        elif states[-1].time - states[anchor - 1].time > _REST_TIME:
            rest(log, shape.radius, world)
            anchor, drift = len(states), 0.0


def _progress(before: State, after: State, shape: Shape) -> float:
    turn = 2 * hypot(*(a - b for a, b in zip(before.attitude, after.attitude, strict=True))) + abs(
        after.twist - before.twist
    )
    return max(hypot(*plus(after.position, before.position, -1)) + turn * shape.radius - 2e-5, 0)


def _collide(
    body: Body, touches: list[Touch], inverse_inertia: Array, axis: Vector, span: float, air: Air, log: FlightLog
) -> float:
    """Give the latest state the impulses that keep it out of the surfaces; return the step to take."""
    state, shape = log.states[-1], body.shape

    def lever(touch: Touch) -> Vector:
        # Spin about a round shape's axis brings no part of it nearer to anything.
        arm = cross(touch.arm, touch.near.normal)
        return plus(arm, axis, -dot(arm, axis))

    def closing(touch: Touch) -> float:
        return dot(plus(touch.near.velocity, state.velocity, -1), touch.near.normal) - dot(state.spin, lever(touch))

    speeds = [closing(touch) for touch in touches]
    # Go only as far as the next blow, so that it lands where it should.
    for touch, speed in zip(touches, speeds, strict=True):
        if speed > 2 * BOUNCE_SPEED and touch.gap > _CONTACT:
            span = min(span, (touch.gap - _CONTACT / 4) / speed)
    speed, struck = max(
        zip(speeds, touches, strict=True), key=lambda pair: pair[0] if pair[1].gap <= _CONTACT else -1e9
    )
    if struck.gap <= _CONTACT and speed > (2 * BOUNCE_SPEED if log.contacts else 0):
        if body.material.sticky:
            log.ending = Ending.STUCK
        # One landing is a quick run of blows, on one corner or part of the rim after another.
        if not log.contacts or state.time - log.contacts[-1].time > 0.05:
            if not log.hit(state, struck.near, speed):
                return span
            state = cushioned(state, struck.near)

    urgency = [speed * span - touch.gap for touch, speed in zip(touches, speeds, strict=True)]
    if max(urgency) < -hypot(*air.gravity) * span**2 / 2 - 1e-5:
        return span  # nothing is reached in this step
    chosen = fewest(touches, urgency, shape.radius)
    rows = []
    for touch in chosen:
        friction, bounciness, rolling = body.material.against(touch.near.surface)
        blow = closing(touch)
        parting = bounciness * blow if touch.gap <= _CONTACT and blow > 2 * BOUNCE_SPEED else -max(touch.gap, 0) / span
        rows.append(_Row(touch, lever(touch), inverse_inertia, parting, friction, rolling * shape.radius))
    # Solve for the mean velocity over the step, which gravity will have changed by half.
    fall = scaled(air.gravity, span / 2)
    velocity, spin = _solve(rows, plus(state.velocity, fall), state.spin, inverse_inertia)
    velocity = plus(velocity, fall, -1)

    deepest = min(chosen, key=lambda touch: touch.gap)
    position = plus(state.position, deepest.near.normal, 0.5 * max(-deepest.gap - 1e-4, 0))
    if all(touch.near.velocity == ZERO for touch in chosen):
        # Friction and bounce together, or a push out of the surface, must not add energy.
        inertia = np.linalg.inv(inverse_inertia)
        had, has = (
            dot(v, v) + float(w @ inertia @ w)
            for v, w in ((state.velocity, np.array(state.spin)), (velocity, np.array(spin)))
        )
        allowed = max(had + 2 * dot(air.gravity, plus(position, state.position, -1)), 0) + 1.01 * dot(fall, fall)
        if has > allowed:
            velocity, spin = scaled(velocity, sqrt(allowed / has)), scaled(spin, sqrt(allowed / has))
    log.states.append(State(state.time, position, velocity, spin, state.attitude, state.twist))
    return span


class _Row:
    """One touch in the solver: its three directions, and the impulse along each so far."""

    def __init__(
        self, touch: Touch, lever: Vector, inverse_inertia: Array, parting: float, friction: float, rolling: float
    ) -> None:
        normal = touch.near.normal
        side = cross(normal, (1.0, 0.0, 0.0) if abs(normal[0]) < 0.7 else (0.0, 1.0, 0.0))
        side = scaled(side, 1 / hypot(*side))
        directions = (normal, side, cross(normal, side))
        levers = (lever, cross(touch.arm, side), cross(touch.arm, directions[2]))
        turns = (np.array(levers) @ inverse_inertia).tolist()
        self.jacobians = [(*direction, *arm) for direction, arm in zip(directions, levers, strict=True)]
        self.responses = [(*direction, *turn) for direction, turn in zip(directions, turns, strict=True)]
        self.goals = [dot(touch.near.velocity, direction) for direction in directions]
        self.goals[0] += parting
        gives = [1 + dot(arm, turn) for arm, turn in zip(levers, turns, strict=True)]
        # One mass for both tangents keeps friction opposed to the slip.
        self.masses = (1 / gives[0], 1 / max(gives[1:]))
        self.friction, self.rolling = friction, rolling
        self.impulses = [0.0, 0.0, 0.0]


def _solve(rows: list[_Row], velocity: Vector, spin: Vector, inverse_inertia: Array) -> tuple[Vector, Vector]:
    """Projected Gauss-Seidel over the touches, then rolling resistance."""
    (vx, vy, vz), (wx, wy, wz) = velocity, spin
    for _ in range(_ROUNDS):
        changed = 0.0
        for row in rows:
            totals = row.impulses
            for group in ((0,), (1, 2)):
                wanted = []
                for index in group:
                    a, b, c, d, e, f = row.jacobians[index]
                    slip = a * vx + b * vy + c * vz + d * wx + e * wy + f * wz - row.goals[index]
                    wanted.append(totals[index] - slip * row.masses[group[0]])
                if len(group) == 1:
                    wanted[0] = max(wanted[0], 0.0)
                elif (size := hypot(*wanted)) > (most := row.friction * totals[0]):
                    wanted = [part * most / size for part in wanted]
                for index, total in zip(group, wanted, strict=True):
                    if change := total - totals[index]:
                        a, b, c, d, e, f = row.responses[index]
                        vx, vy, vz = vx + a * change, vy + b * change, vz + c * change
                        wx, wy, wz = wx + d * change, wy + e * change, wz + f * change
                        totals[index], changed = total, changed + abs(change)
                if not any(totals):
                    break
        if changed < 1e-4:
            break
    spin = (wx, wy, wz)
    if (rate := hypot(*spin)) and (torque := sum(row.rolling * row.impulses[0] for row in rows)):
        give = float(np.array(spin) @ inverse_inertia @ spin) / rate**2
        spin = scaled(spin, max(1 - torque * give / rate, 0))
    return (vx, vy, vz), spin
