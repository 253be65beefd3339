"""A ball against closed forms and conservation laws."""

import bpy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stage import G, box, flight, launcher, line, mesh, plane, terrain


def energies(flown, radius=0.1, inertia=0.4):
    return np.array(
        [
            G * s.position[2] + (np.dot(s.velocity, s.velocity) + inertia * radius**2 * np.dot(s.spin, s.spin)) / 2
            for s in {state.time: state for state in flown.states}.values()
        ]
    )


def test_the_line_is_the_parabola_under_the_scenes_gravity():
    bpy.context.scene.gravity = gravity = (0.5, 0, -3.7)
    made = launcher((1, 2, 3), velocity=(4, 0, 5), air_drag=False, duration=3)
    made.rotation_euler.z = np.pi / 2
    flight()
    points = line(made)
    times = (points[:, 1:2] - 2) / 4
    assert points == pytest.approx([1, 2, 3] + times * [0, 4, 5] + times**2 / 2 * gravity, abs=1e-4)
    assert times[-1] == pytest.approx(3)


def test_predict_updates_one_curve_and_a_duplicate_gets_its_own():
    made = launcher()
    flight()
    curve, count = made.arcstride_throw.curve, len(bpy.data.objects)
    flight(velocity=(1, 1, 1))
    assert (made.arcstride_throw.curve, len(bpy.data.objects)) == (curve, count)
    before = line(made)
    bpy.ops.object.duplicate()
    flight(velocity=(0, 9, 1))
    assert bpy.context.object.arcstride_throw.curve != curve
    assert np.array_equal(line(made), before)


def test_simple_bounces_land_on_their_closed_form():
    plane()
    made = launcher((0, 0, 1.1), contact="SIMPLE", air_drag=False)

    @given(st.floats(0.5, 30), st.floats(-10, 10), st.floats(0, 0.9), st.floats(0.4, 1), st.integers(0, 3))
    def check(forward, up, friction, bounciness, bounces):
        flight(velocity=(forward, 0, up), friction=friction, bounciness=bounciness, max_bounces=bounces)
        landing = np.sqrt(up**2 + 2 * G)
        hops = [forward * (1 - friction) ** n * 2 * landing * bounciness**n / G for n in range(1, bounces + 1)]
        assert line(made)[-1] == pytest.approx([forward * (up + landing) / G + sum(hops), 0, 0.1], abs=1e-3)

    plane("Wide Floor", 400)
    check()


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("offset", [(0, 0), (0.06, 0), (0.05, 0.04)], ids=["face", "edge", "corner"])
def test_faces_edges_and_corners_reflect_from_either_side(offset, side):
    bpy.context.scene.use_gravity = False
    mesh("Tile", [(0.0, 0, 0), (-1, 0, 0), (-1, -1, 0), (0, -1, 0)], [(0, 1, 2, 3)])
    x, y = (offset[0] or -0.5), (offset[1] or -0.5)
    launcher(
        (x, y, side),
        velocity=(0, 0, -200 * side),
        contact="SIMPLE",
        friction=0,
        bounciness=1,
        air_drag=False,
        duration=0.01,
    )
    flown = flight()
    normal = np.array([*offset, side * np.sqrt(0.01 - np.dot(offset, offset))]) / 0.1
    assert flown.contacts[0].normal == pytest.approx(normal, abs=1e-3)
    assert flown.states[-1].velocity == pytest.approx([0, 0, -200 * side] + 400 * abs(normal[2]) * normal, abs=0.3)


@pytest.mark.parametrize("contact", ["SIMPLE", "PHYSICAL"])
def test_ever_smaller_bounces_come_to_rest(contact):
    plane()
    launcher(velocity=(1, 0, 0), contact=contact, bounciness=0.9, duration=60)
    flown = flight()
    assert flown.ending.name == "REST"
    assert flown.states[-1].position[2] == pytest.approx(0.1, abs=1e-4)


def test_a_drop_with_drag_follows_its_closed_form():
    made = launcher((0, 0, 0), velocity=(0, 0, 0), radius=0.02, mass=0.0027, drag_coefficient=0.5, duration=5)
    terminal = np.sqrt(2 * 0.0027 * G / (1.225 * 0.5 * np.pi * 0.02**2))
    times = np.linspace(0, 5, 51)
    fall = terminal**2 / G * np.log(np.cosh(G * times / terminal))
    assert flight().positions(times)[:, 2] == pytest.approx(-fall, abs=1e-3)
    assert line(made)[-1, 2] == pytest.approx(-fall[-1], abs=1e-3)


def test_wind_carries_spin_curves_and_shear_spares_the_low_ball():
    launcher((0, 0, 1.5), velocity=(0, 0, 0), gravity_scale=0, mass=0.001, duration=20, wind=(3, 0, 0))
    assert flight().states[-1].velocity == pytest.approx((3, 0, 0), abs=0.02)
    plane(location=(0, 0, 1.2))
    assert flight(wind_shear=True).states[-1].velocity[0] == pytest.approx(3 * np.log(4) / np.log(16), abs=0.02)
    curved = flight(velocity=(20, 0, 0), mass=0.43, wind=(0, 0, 0), duration=0.01, spin=(0, 0, 50)).states[-1]
    lift = 1.225 / 2 * np.pi * 0.01 * 400 / (2.32 + 0.4 / 0.25) / 0.43
    assert curved.velocity[1] == pytest.approx(lift * 0.01, rel=0.01)


@pytest.mark.parametrize(("hollow", "share"), [(False, 5 / 7), (True, 3 / 5)])
def test_a_ball_rolls_down_a_meshed_slope_without_bumps(hollow, share):
    slope = np.radians(17)
    normal, down = np.array([np.sin(slope), 0, np.cos(slope)]), np.array([np.cos(slope), 0, -np.sin(slope)])
    terrain("Slope", lambda x, y: -np.tan(slope) * x, cells=90)
    launcher(
        0.1 * normal - 5 * down + [0, 0.03, 0],
        velocity=(0, 0, 0),
        air_drag=False,
        rolling_resistance=0,
        hollow=hollow,
        duration=3,
    )
    flown, times = flight(), np.linspace(0.1, 3, 300)
    assert flown.positions(times) @ down + 5 == pytest.approx(share * G * np.sin(slope) * times**2 / 2, rel=0.002)
    assert flown.positions(times) @ normal == pytest.approx(0.1, abs=3e-5)
    assert flown.states[-1].spin[1] * 0.1 == pytest.approx(np.linalg.norm(flown.states[-1].velocity), rel=1e-3)
    assert not flown.contacts


def test_a_sliding_ball_takes_up_rolling_at_five_sevenths_and_resistance_stops_it():
    plane()
    launcher((0, 0, 0.1), velocity=(3.5, 0, 0), air_drag=False, friction=0.2, rolling_resistance=0, duration=2)
    assert flight().states[-1].velocity == pytest.approx((2.5, 0, 0), abs=1e-3)
    stopped = flight(spin=(0, 35, 0), rolling_resistance=0.1, friction=0.5, duration=20)
    assert stopped.ending.name == "REST"
    assert stopped.states[-1].position[0] == pytest.approx(3.5**2 / (2 * 0.1 * G / 1.4), rel=0.005)


def test_a_ball_rolls_along_a_groove_at_its_closed_form_rate():
    slope, wall = np.radians(10), np.radians(45)
    terrain("Groove", lambda x, y: np.tan(wall) * np.abs(y), cells=20, rotation_euler=(0, slope, 0))
    up = np.array([np.sin(slope), 0, np.cos(slope)])
    launcher(0.1 / np.cos(wall) * up, velocity=(0, 0, 0), air_drag=False, rolling_resistance=0, friction=1, duration=3)
    travelled = np.linalg.norm(flight().states[-1].position - 0.1 / np.cos(wall) * up)
    assert travelled == pytest.approx(G * np.sin(slope) / (1 + 0.4 / np.cos(wall) ** 2) * 4.5, rel=0.01)


def test_a_ball_rolls_off_a_ledge_and_round_its_edge():
    plane()
    box("Table", (1, 1, 0.5), location=(0, 0, 0.5))
    launcher((0, 0, 1.1), velocity=(2, 0, 0), spin=(0, 20, 0), air_drag=False, rolling_resistance=0, max_bounces=0)
    assert flight().states[-1].position == pytest.approx((1 + 2 * np.sqrt(2 / G), 0, 0.1), abs=0.02)
    slowly = flight(velocity=(0.2, 0, 0), spin=(0, 2, 0), friction=5)
    # It leaves the edge where cos(angle) = 10/17, a little sooner for its speed.
    assert slowly.states[-1].velocity[0] == pytest.approx(np.sqrt(G * 0.1 * 0.604) * 0.604, rel=0.05)


def test_contacts_never_add_energy_and_a_bowl_brings_the_ball_to_rest():
    terrain("Bowl", lambda x, y: 0.12 * (x * x + y * y) + 0.05 * np.sin(3 * x) * np.cos(2 * y), half=8, cells=60)
    launcher((1, 0.5, 2), air_drag=False, rolling_resistance=0.08, duration=90)

    @given(
        st.tuples(*[st.floats(-3, 3)] * 3), st.tuples(*[st.floats(-30, 30)] * 3), st.floats(0.2, 1.2), st.floats(0, 0.8)
    )
    def check(velocity, spin, friction, bounciness):
        flown = flight(velocity=velocity, spin=spin, friction=friction, bounciness=bounciness)
        energy = energies(flown)
        assert (energy - np.minimum.accumulate(energy)).max() < 2e-3
        assert flown.ending.name == "REST"

    check()


def test_colliders_have_their_own_material_or_are_ignored_or_limited_by_a_collection():
    floor, roof = plane(), plane("Sheet", location=(0, 0, 0.5))
    launcher((0, 0, 1.1), velocity=(0, 0, 0), air_drag=False, max_bounces=1)
    assert flight().contacts[0].collider == "Sheet"
    roof.arcstride_collider.kind = "IGNORED"
    floor.arcstride_collider.override, floor.arcstride_collider.bounciness = True, 0.25
    first, second = flight().contacts
    assert (first.collider, second.speed / first.speed) == ("Floor", pytest.approx(0.25, abs=1e-3))
    only = bpy.data.collections.new("Only")
    only.objects.link(roof)
    assert not flight(colliders=only).contacts


def test_gravity_scale_and_sticking():
    plane()
    launcher((0, 0, 1.1), velocity=(1, 0, 0), air_drag=False, gravity_scale=0.25, sticky=True)
    flown = flight()
    assert (flown.ending.name, flown.duration) == ("STUCK", pytest.approx(np.sqrt(8 / G), abs=1e-4))


@pytest.mark.parametrize("seed", range(4))
def test_a_crate_settles_flat_on_the_floor(seed):
    chance = np.random.default_rng(seed)
    plane()
    crate = box("Crate", (0.3, 0.2, 0.15), location=(0, 0, 1.5), rotation_euler=chance.uniform(-3, 3, 3))
    launcher(None, of=crate, velocity=chance.uniform(-4, 4, 3), spin=chance.uniform(-8, 8, 3))
    flown = flight()
    bpy.ops.arcstride.bake_throw()
    lows = []
    for frame in range(1, int(flown.duration * 24) + 4):
        bpy.context.scene.frame_set(frame)
        heights = sorted((crate.matrix_world @ vertex.co).z for vertex in crate.data.vertices)
        lows.append(heights[0])
    assert flown.ending.name == "REST"
    assert heights[:4] == pytest.approx([0] * 4, abs=1.5e-3)
    assert min(lows) > -2e-3


def test_a_crate_rests_across_a_thin_rail_and_on_a_slope_by_friction():
    box("Rail", (0.02, 2, 0.1), location=(0.11, 0, 0))
    box("Rail", (0.02, 2, 0.1), location=(-0.13, 0, 0))
    crate = box("Crate", (0.3, 0.3, 0.2), location=(0, 0, 0.5))
    made = launcher(None, of=crate, velocity=(0, 0, 0))
    assert flight().states[-1].position == pytest.approx((0, 0, 0.3), abs=5e-3)
    plane(location=(20, 0, 0), half=8, rotation_euler=(0, 0.3, 0))
    crate.rotation_euler.y, made.location = 0.3, (20 + 0.2 * np.sin(0.3), 0, 0.2 * np.cos(0.3))
    assert flight(friction=0.5).ending.name == "REST"
    slid = flight(friction=0.1, duration=1, air_drag=False).states[-1].velocity
    assert np.linalg.norm(slid) == pytest.approx(G * (np.sin(0.3) - 0.1 * np.cos(0.3)), rel=0.03)
