"""Flights agree with closed forms and conservation laws."""

from itertools import product
from math import cos, pi, sin, sqrt, tanh

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planes import FLOOR, GROUND, Planes
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation

from core.flight import prop
from core.flight.air import Air
from core.flight.ball import HOLLOW, SOLID, Ball
from core.flight.collision_world import EmptyWorld
from core.flight.disc import Disc
from core.flight.disc_presets import ultimate
from core.flight.flight import Ending
from core.flight.materials import Material
from core.flight.prop import Prop
from core.flight.shapes import hull_of
from core.flight.throw import DiscRelease, Throw
from core.math.triples import ZERO

G = 9.81
RADIUS = 0.1
HALF_SIDES = np.array([0.05, 0.1, 0.2])
BOX_CORNERS = np.array(list(product((-1, 1), repeat=3))) * HALF_SIDES
BOX_MOMENTS = (np.sum(HALF_SIDES**2) - HALF_SIDES**2) / 3


def vectors(limit):
    return st.tuples(*[st.floats(-limit, limit)] * 3)


def fly(projectile, world, position=(0.0, 0.0, 1.0), velocity=ZERO, duration=2.0, **release):
    return Throw(projectile, Air(), position, velocity, duration, 1000, **release).fly(world)


def box(**material):
    return Prop(hull_of(BOX_CORNERS), Ball(RADIUS, material=Material(**material)))


def rotations(flight):
    return Rotation.from_quat(np.roll([state.attitude for state in flight.states], -1, axis=1))


def energies(flight, moments):
    """Return each state's energy per unit of mass, given the principal moments of inertia."""
    _, positions, velocities, spins, _, _ = map(np.array, zip(*flight.states, strict=True))
    body_spins = rotations(flight).inv().apply(spins)
    return G * positions[:, 2] + (np.sum(velocities**2, axis=1) + np.sum(moments * body_spins**2, axis=1)) / 2


@given(vectors(30))
def test_without_air_a_ball_follows_the_parabola(velocity):
    times = np.linspace(0, 2, 37)
    parabola = np.outer(times, velocity) + np.outer(times**2, (0, 0, -G / 2))
    assert fly(Ball(RADIUS), EmptyWorld(), ZERO, velocity).positions(times) == pytest.approx(parabola, abs=1e-9)


@given(st.floats(0.01, 2), st.floats(0.2, 1))
def test_a_falling_ball_approaches_its_terminal_speed(mass, drag):
    terminal = sqrt(2 * mass * G / (1.225 * drag * pi * RADIUS**2))
    for state in fly(Ball(RADIUS, mass, drag), EmptyWorld(), duration=4 * terminal / G).states:
        assert -state.velocity[2] == pytest.approx(terminal * tanh(G * state.time / terminal), rel=1e-4)


@given(st.floats(0.4, 0.95), st.floats(0.5, 5))
def test_each_bounce_is_slower_by_the_restitution(bounciness, height):
    flight = fly(Ball(RADIUS, material=Material(bounciness=bounciness)), FLOOR, (0, 0, height + RADIUS), duration=6)
    speeds = sqrt(2 * G * height) * bounciness ** np.arange(3)
    times = (2 * np.cumsum(speeds) - speeds[0]) / G
    assert [contact.speed for contact in flight.contacts[:3]] == pytest.approx(speeds, rel=1e-4)
    assert [contact.time for contact in flight.contacts[:3]] == pytest.approx(times, rel=1e-4)


@pytest.mark.parametrize("angle", [0.05, 0.3, 0.6])
@pytest.mark.parametrize(("inertia", "fraction"), [(SOLID, 5 / 7), (HOLLOW, 3 / 5)])
def test_a_ball_rolls_down_a_slope_without_slipping(angle, inertia, fraction):
    normal = (sin(angle), 0.0, cos(angle))
    ball = Ball(RADIUS, inertia=inertia, material=Material(friction=1, rolling=0))
    end = fly(ball, Planes(Slope=(normal, ZERO)), tuple(RADIUS * part for part in normal), duration=1).states[-1]
    speed = np.linalg.norm(end.velocity)
    assert speed == pytest.approx(fraction * G * sin(angle), rel=1e-3)
    assert end.spin[1] * RADIUS == pytest.approx(speed, rel=1e-3)


def test_a_sliding_ball_ends_up_rolling_at_five_sevenths_of_its_speed():
    flight = fly(Ball(RADIUS, material=Material(rolling=0)), FLOOR, (0, 0, RADIUS), (7, 0, 0), duration=1)
    assert flight.states[-1].velocity == pytest.approx((5, 0, 0), abs=1e-6)


def greatest_gain(flight):
    """Return the most energy that a ball gains over any stretch. Of two states at one time, the first only arrives."""
    after_each_time = energies(flight, SOLID * RADIUS**2)[np.diff(flight.times, append=np.inf) > 0]
    return (after_each_time - np.minimum.accumulate(after_each_time)).max()


@pytest.mark.parametrize("spin", [-30, 30])
def test_rolling_resistance_does_not_push_a_ball_that_has_no_friction(spin):
    ball = Ball(RADIUS, material=Material(friction=0, rolling=0.1))
    flight = fly(ball, FLOOR, (0, 0, RADIUS), (1, 0, 0), duration=1, spin=(0, spin, 0))
    assert flight.states[-1].velocity == pytest.approx((1, 0, 0), abs=1e-9)


def test_a_great_rolling_resistance_stops_a_ball_as_a_skid_would():
    ball = Ball(RADIUS, material=Material(friction=0.3, rolling=1))
    flight = fly(ball, FLOOR, (0, 0, RADIUS), (3, 0, 0), spin=(0, 3 / RADIUS, 0))
    assert flight.states[-1].position[0] == pytest.approx(3**2 / (2 * 0.3 * G), rel=0.01)


@given(vectors(4), vectors(30), st.floats(0, 1), st.floats(0, 0.9))
def test_a_ball_in_a_corner_never_gains_energy_or_enters_a_wall(velocity, spin, friction, bounciness):
    corner = Planes(Left=((1, 0, 2), ZERO), Right=((-1, 1, 2), ZERO), Back=((-1, -1, 2), ZERO))
    flight = fly(Ball(RADIUS, material=Material(friction, bounciness)), corner, velocity=velocity, spin=spin)
    assert greatest_gain(flight) < G * 1e-3  # what the millimetre of error in a contact's position is worth
    normals = np.array([normal for _, normal, _ in corner.planes])
    assert (flight.positions(np.linspace(0, 2, 500)) @ normals.T).min() > RADIUS - 1e-3


def test_a_hull_has_the_mass_properties_of_a_solid_box():
    hull = hull_of(np.r_[BOX_CORNERS, 0.9 * BOX_CORNERS[:3]] + (1, 2, 3))
    assert hull.centre == pytest.approx((1, 2, 3))
    assert hull.inertia == pytest.approx(np.diag(BOX_MOMENTS))


def errors_against_eulers_equations():
    errors = []
    for spin in np.random.default_rng(0).uniform(-10, 10, (30, 3)):
        flight = fly(box(), EmptyWorld(), spin=tuple(spin.tolist()), duration=0.5)
        attitudes = rotations(flight)
        body_spins = attitudes.inv().apply([state.spin for state in flight.states])
        assert np.abs(attitudes.apply(BOX_MOMENTS * body_spins) - BOX_MOMENTS * spin).max() < 1e-10
        euler = solve_ivp(lambda _, w: np.cross(BOX_MOMENTS * w, w) / BOX_MOMENTS, (0, 0.5), spin, rtol=1e-6)
        errors.append(np.abs(body_spins[-1] - euler.y[:, -1]).max() / np.linalg.norm(spin))
    return np.array(errors)


def test_a_free_prop_keeps_its_angular_momentum_and_follows_eulers_equations(monkeypatch):
    errors = errors_against_eulers_equations()
    # The error grows near the unstable middle axis, so the worst cases are judged by converging at second order.
    assert np.percentile(errors, 75) < 0.02
    monkeypatch.setattr(prop, "_MAX_ROTATION", prop._MAX_ROTATION / 2)
    finer = errors_against_eulers_equations()
    assert finer.max() < 0.02
    assert np.median(errors / finer) > 3.5


@pytest.mark.parametrize("seed", range(3))
def test_a_tumbling_box_loses_energy_and_rests_on_a_face(seed):
    velocity, spin = map(tuple, np.random.default_rng(seed).uniform(-3, 3, (2, 3)).tolist())
    flight = fly(box(bounciness=0.3), FLOOR, velocity=velocity, spin=spin, duration=6)
    energy = energies(flight, BOX_MOMENTS)
    assert (energy - np.minimum.accumulate(energy)).max() < 0.01
    assert flight.ending is Ending.REST
    assert np.abs(HALF_SIDES - flight.states[-1].position[2]).min() < 1e-3


def test_a_sliding_box_stops_where_coulomb_friction_says():
    flat = Rotation.from_euler("y", pi / 2).as_quat()[[3, 0, 1, 2]]
    flight = fly(box(friction=0.4), Planes(Ice=GROUND), (0, 0, HALF_SIDES[0]), (2, 0, 0), attitude=tuple(flat.tolist()))
    assert flight.states[-1].position[0] == pytest.approx(2**2 / (2 * 0.4 * G), rel=0.02)


def test_reversing_a_discs_spin_and_bank_mirrors_its_flight():
    right, left = (
        fly(Disc(ultimate()), EmptyWorld(), velocity=(14, 0, 2), disc=DiscRelease(0.05, 0.2 * sign, 50 * sign))
        for sign in (1, -1)
    )
    times = np.linspace(0, 2, 20)
    assert abs(right.states[-1].position[1]) > 0.5
    assert right.positions(times) == pytest.approx(left.positions(times) * (1, -1, 1), abs=1e-9)
