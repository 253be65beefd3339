"""Aimed throws agree with closed forms, and reach random targets."""

from dataclasses import replace
from math import atan, hypot, sqrt

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from planes import FLOOR, GROUND, Planes

from core.errors import Refusal
from core.flight.aiming import Target, parameters, residuals
from core.flight.aiming.ball import aim_ball
from core.flight.aiming.ball_options import BallOptions
from core.flight.aiming.disc import Locks, aim_disc
from core.flight.aiming.parameters import Parameter, ParameterBlock
from core.flight.aiming.solver import AimGoal, solve
from core.flight.air import Air
from core.flight.ball import Ball
from core.flight.collision_world import EmptyWorld
from core.flight.disc import Disc
from core.flight.disc_presets import GOLF_DISCS, golf_disc
from core.flight.flight import Track
from core.flight.materials import Material
from core.flight.throw import DiscRelease, Throw
from core.math.triples import ZERO, from_polar, polar

G = 9.81
OPEN = EmptyWorld()
IN_VACUUM = Throw(Ball(0.1), Air(), ZERO, (15.0, 0.0, 0.0), duration=5.0, max_bounces=10)
DRIVE = Throw(
    Disc(golf_disc(GOLF_DISCS["MIDRANGE"])),
    Air(wind=(-1.0, 2.0, 0.0)),
    (0.0, 0.0, 1.3),
    from_polar(20, 0, 0.15),
    duration=10.0,
    max_bounces=0,
    disc=DiscRelease(bank=0.1, spin_per_speed=-5),
)
few = settings(max_examples=10)


def at(*point):
    return Target(Track(np.zeros(1), np.array([point], float)))


def miss(throw, target):
    return throw.fly(OPEN).closest(target.track)[1]


@few
@given(st.floats(1, 15), st.floats(-3, 3), st.booleans())
def test_both_arcs_match_the_closed_form(x, z, high):
    root = sqrt(15**4 - G * (G * x**2 + 2 * z * 15**2))
    elevation = atan((15**2 + (root if high else -root)) / (G * x))
    aimed = aim_ball(IN_VACUUM, OPEN, at(x, 0, z), BallOptions(high=high))
    assert polar(aimed.velocity) == pytest.approx((15, 0, elevation), abs=1e-4)


@pytest.mark.parametrize("high", [False, True])
def test_the_arcs_are_told_apart_at_the_limit_of_the_range(high):
    distance = 0.9995 * 15**2 / G
    low = np.arcsin(0.9995) / 2
    aimed = aim_ball(IN_VACUUM, OPEN, at(distance, 0, 0), BallOptions(high=high))
    assert polar(aimed.velocity)[2] == pytest.approx(np.pi / 2 - low if high else low, abs=1e-4)


@few
@given(st.floats(0, 15), st.floats(-3, 1), st.floats(1.5, 8))
def test_an_apex_matches_the_closed_form(x, z, apex):
    time = sqrt(2 * apex / G) + sqrt(2 * (apex - z) / G)
    aimed = aim_ball(IN_VACUUM, OPEN, at(x, 0, z), BallOptions(apex=apex))
    assert aimed.velocity == pytest.approx((x / time, 0, sqrt(2 * G * apex)), abs=1e-3)


@settings(max_examples=20)
@given(
    st.integers(0, 10_000),
    st.sampled_from([BallOptions(), BallOptions(high=True), BallOptions(apex=4), BallOptions(time=1.2)]),
)
def test_a_moving_target_is_hit_with_drag_wind_spin_and_a_moving_hand(seed, options):
    start, drift, wind, spin, carried = np.random.default_rng(seed).uniform(-1, 1, (5, 3))
    target = Target(Track(np.array([0.0, 5.0]), np.array([start, start + drift]) * (5, 5, 1)))
    throw = replace(
        IN_VACUUM,
        projectile=Ball(0.1, drag=0.47),
        air=Air(wind=tuple((3 * wind).tolist())),
        spin=tuple((15 * spin).tolist()),
        carried=tuple(carried.tolist()),
    )
    aimed = aim_ball(throw, OPEN, target, options)
    assert miss(aimed, target) < 1e-3
    if options.keeps_speed:
        assert hypot(*aimed.velocity) == pytest.approx(15, abs=1e-4)
    elif options.time:
        assert aimed.fly(OPEN).closest(target.track)[0] == pytest.approx(options.time, abs=1e-3)
    else:
        assert aimed.fly(OPEN).positions(np.linspace(0, 5, 2000))[:, 2].max() == pytest.approx(4, abs=1e-3)


def test_a_perfect_bounce_goes_by_the_mirror_image_of_the_target():
    ball = Ball(0.1, material=Material(friction=0, bounciness=1))
    wall = Planes(Wall=((0, -1, 0), (0, 3.1, 0)))
    aimed = aim_ball(replace(IN_VACUUM, projectile=ball), wall, at(8, 1, 0), BallOptions(time=1, bounces=1))
    assert aimed.velocity == pytest.approx((8, 5, G / 2), abs=1e-3)


@pytest.mark.parametrize(
    ("world", "target", "options", "message"),
    [
        (OPEN, at(30, 0, 0), BallOptions(), f"out of reach by .* takes {sqrt(30 * G):.2f} m/s"),
        (OPEN, at(5, 0, 3), BallOptions(apex=2), "1.00 m above the apex"),
        (OPEN, at(5, 0, 0), BallOptions(time=0.001), "no speed up to 2000 m/s"),
        (OPEN, at(5, 0, 0), BallOptions(time=6), "within the flight's duration"),
        (OPEN, at(5, 0, 0), BallOptions(bounces=1), "no throw bounces that often"),
        (Planes(Roof=((0, 0, 1), (0, 0, 4))), at(5, 0, 0), BallOptions(high=True), "by 'Roof'.*low arc is clear"),
    ],
)
def test_a_refusal_names_its_cause(world, target, options, message):
    with pytest.raises(Refusal, match=message):
        aim_ball(IN_VACUUM, world, target, options)


@few
@given(st.floats(25, 50), st.floats(-3, 3), st.sampled_from(["speed", "elevation", "bank"]))
def test_a_disc_reaches_its_target_and_keeps_what_is_locked(distance, heading, lock):
    target = at(*from_polar(distance, heading, 0.03))
    aimed, line = aim_disc(DRIVE, FLOOR, target, Locks(**{lock: True}), "ANY")
    speed, _, elevation = polar(aimed.velocity)
    kept = {"speed": speed - 20, "elevation": elevation - 0.15, "bank": aimed.disc.bank - 0.1}
    assert (line, aimed.duration) == ("STRAIGHT", DRIVE.duration)
    assert miss(aimed, target) < 0.01
    assert kept[lock] == pytest.approx(0, abs=1e-9)


def test_a_disc_arrives_on_time_or_is_refused():
    aimed, _ = aim_disc(DRIVE, FLOOR, at(30, 5, 1), Locks(), "ANY", arrival=2.0)
    assert aimed.fly(OPEN).positions(np.array([2.0]))[0] == pytest.approx((30, 5, 1), abs=0.01)
    with pytest.raises(Refusal, match="out of reach on the arrival frame"):
        aim_disc(DRIVE, FLOOR, at(30, 5, 1), Locks(), "ANY", arrival=0.5)
    with pytest.raises(Refusal, match="blocked by 'Wall'"):
        aim_disc(DRIVE, Planes(Floor=GROUND, Wall=((1, 0, 0), (9, 0, 0))), at(30, 5, 1), Locks(), "STRAIGHT")


def linear_goal(total, horizontal, vertical):
    """Return a goal with one constraint, vx + vz = total, on two parameters."""
    block = ParameterBlock((horizontal, vertical), lambda throw, x, z: replace(throw, velocity=(x, 0.0, z)))
    return AimGoal(
        replace(IN_VACUUM, air=Air(gravity=ZERO), duration=1.0),
        [block],
        lambda throw: throw.fly(OPEN),
        [lambda flight: np.array([sum(flight.states[-1].position) - total])],
        precision=1e-9,
    )


@pytest.mark.parametrize(
    ("vertical", "expected"),
    [
        (Parameter(1), (6, 6)),
        (Parameter(2), (3, 9)),
        (Parameter(2, high=4), (8, 4)),
        (Parameter(2, high=0, locked=True), (11, 1)),
    ],
)
def test_the_solver_makes_the_least_scaled_change_within_bounds_and_locks(vertical, expected):
    solution = solve(linear_goal(12, Parameter(1), vertical), [1, 1])
    assert solution.miss < 1e-9
    assert solution.values == pytest.approx(expected)


def test_a_new_parameter_and_a_new_residual_need_no_change_to_the_solver():
    """Frees the sidespin, to curve a ball through a point on its way."""
    throw = replace(IN_VACUUM, projectile=Ball(0.11, drag=0.25), duration=1.0)
    sidespin = ParameterBlock((Parameter(20),), lambda throw, rate: replace(throw, spin=(0.0, 0.0, rate)))
    goal = AimGoal(
        throw,
        [parameters.cartesian_velocity(Parameter(5)), sidespin],
        lambda throw: throw.fly(OPEN),
        [residuals.end_position(at(20, 0, 0).track), lambda flight: flight.positions(np.array([0.5]))[:, 1] + 0.5],
        precision=1e-5,
    )
    solution = solve(goal, [20, 0, 5, 0])
    assert solution.miss < 1e-5
    assert goal.throw_for(solution.values).spin[2] > 0
