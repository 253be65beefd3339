"""Aiming balls, and throwing them from hand to hand."""

import bpy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stage import (
    G,
    animate,
    box,
    configure,
    distance_to_line,
    flight,
    go,
    launcher,
    line,
    link,
    matrices,
    places,
    plane,
    refused,
    select,
    turn_between,
)


def aim(made, **settings):
    configure(made, **settings)
    assert bpy.ops.arcstride.aim() == {"FINISHED"}
    return flight(made)


@pytest.mark.parametrize(("arc", "sign"), [("LOW", -1), ("HIGH", 1)])
def test_both_arcs_match_the_closed_form(arc, sign):
    made = launcher((0, 0, 1), speed=15, air_drag=False, target=link("Target", location=(0, 12, 3)))
    made.rotation_euler.z = 1
    aim(made, aim_arc=arc)
    throw = made.arcstride_throw
    elevation = np.arctan((225 + sign * np.sqrt(225**2 - G * (G * 144 + 4 * 225))) / (G * 12))
    assert (throw.speed, throw.heading, throw.elevation) == pytest.approx((15, np.pi / 2 - 1, elevation), abs=1e-4)


@pytest.mark.numerics
def test_aimed_throws_pass_through_the_target_with_drag_wind_and_spin():
    target = link("Target")
    made = launcher(
        (0, 0, 1), target=target, mass=0.2, spin=(0, 5, 20), wind_shear=True, apex_height=5, arrival_frame=40
    )

    @given(
        st.tuples(st.floats(2, 9), st.floats(-6, 6), st.floats(0, 4)),
        st.tuples(st.floats(-4, 4), st.floats(-4, 4)),
        st.sampled_from(["SPEED", "APEX", "FRAME"]),
        st.sampled_from(["LOW", "HIGH"]),
    )
    def check(place, wind, mode, arc):
        target.location = place
        flown = aim(made, speed=22, wind=(*wind, 0), aim_mode=mode, aim_arc=arc)
        assert distance_to_line(place, line(made))[0] < 2e-3
        if mode == "SPEED":
            assert made.arcstride_throw.speed == pytest.approx(22, abs=1e-3)
        elif mode == "APEX":
            assert line(made)[:, 2].max() == pytest.approx(6, abs=2e-3)
        else:
            assert flown.positions(np.array([39 / 24]))[0] == pytest.approx(place, abs=2e-3)

    check()


def test_it_leads_a_moving_target_and_lands_on_one_that_lies_on_the_floor():
    plane()
    target = link("Target")
    animate(target, "location", {1: (8, -5, 1), 60: (6, 6, 2)}, "BEZIER")
    made = launcher(speed=13, target=target)
    aim(made)
    bpy.ops.arcstride.bake_throw()
    frames = np.arange(10, 25, 0.01)
    assert np.linalg.norm(places(target, frames) - places(made.arcstride_throw.projectile, frames), axis=1).min() < 0.01
    assert aim(made, target=link("Spot", location=(7, 3, 0))).contacts[0].position == pytest.approx(
        (7, 3, 0.1), abs=0.01
    )
    assert aim(made, target=box("Crate", 0.5, location=(5, -4, 0.5))).contacts[0].collider == "Crate"


@pytest.mark.numerics
@pytest.mark.parametrize(("bounces", "mode"), [(1, "SPEED"), (2, "SPEED"), (1, "FRAME"), (2, "APEX")])
def test_it_arrives_after_a_number_of_bounces(bounces, mode):
    plane()
    made = launcher(speed=9, bounciness=0.8, target=link("Target", location=(8, 2, 0.5)), arrival_frame=50)
    flown = aim(made, aim_bounces=bounces, aim_mode=mode)
    arc = flown.positions(np.linspace(flown.contacts[bounces - 1].time, flown.contacts[bounces].time, 200))
    assert distance_to_line((8, 2, 0.5), arc)[0] < 0.01


def test_out_of_reach_or_blocked_says_which_and_by_how_much():
    made = launcher((0, 0, 0), velocity=(10, 0, 0), air_drag=False, target=link("Target", location=(20, 0, 0)))
    refused(bpy.ops.arcstride.aim, rf"out of reach by \d.* takes {np.sqrt(20 * G):.2f} m/s")
    made.arcstride_throw.target.location = (6, 0, 3)
    configure(made, aim_mode="APEX", apex_height=2)
    refused(bpy.ops.arcstride.aim, "1.00 m above the apex")
    box("Wall", (0.1, 3, 3), location=(3, 0, 0))
    made.arcstride_throw.target.location = (6, 0, 0)
    configure(made, aim_mode="SPEED")
    refused(bpy.ops.arcstride.aim, r"blocked by 'Wall', 3\.2\d m short.*high arc is clear")
    assert made.arcstride_throw.velocity[:] == (10, 0, 0)


def test_a_launcher_on_a_moving_object_passes_on_velocity_and_spin():
    cart = link("Cart")
    animate(cart, "location", {1: (0, 0, 1), 49: (6, 0, 1)})
    animate(cart, "rotation_euler", {1: (0, 0, 0), 49: (0, 0, 4)})
    go(1)
    made = launcher((1, 0, 1), holder=cart, velocity=(0, 0, 2), start_frame=13)
    start = flight().states[0]
    assert start.position == pytest.approx((1.5 + np.cos(1), np.sin(1), 1), abs=1e-4)
    assert start.velocity == pytest.approx((3 - 2 * np.sin(1), 2 * np.cos(1), 2), abs=0.01)
    assert start.spin == pytest.approx((0, 0, 2), abs=0.01)
    assert flight(made, inherit=0).states[0].velocity == pytest.approx((0, 0, 2))


@pytest.mark.sweep
@pytest.mark.parametrize("kind", ["BALL", "DISC"])
def test_one_skinned_character_throws_to_another_at_default_settings(kind):
    plane()
    rigs = []
    for x, turn in ((0, np.pi / 2), (4, -np.pi / 2)):
        bpy.ops.arcstride.add_mannequin()
        rigs.append(bpy.context.object)
        rigs[-1].location.x, rigs[-1].rotation_euler.z = x, turn
    thrower, catcher = rigs
    animate(
        thrower.pose.bones["upper_arm.R"],
        "rotation_quaternion",
        {1: (0.95, 0.3, 0, 0), 26: (0.8, -0.6, 0, 0)},
        "BEZIER",
    )
    animate(
        catcher.pose.bones["upper_arm.L"],
        "rotation_quaternion",
        {1: (1, 0, 0, 0), 25: (0.8, -0.6, 0, 0), 90: (1, 0, 0, 0)},
        "BEZIER",
    )
    made = launcher(
        kind=kind, start_frame=18, holder=thrower, holder_bone="hand.R", target=catcher, target_bone="hand.L"
    )
    flown = aim(made)
    bpy.ops.arcstride.bake_throw()
    assert (flown.ending.name, flown.contacts) == ("CAUGHT", [])

    prop, caught = made.arcstride_throw.projectile, 18 + 24 * flown.duration
    for rig, hand, frames in ((thrower, "hand.R", range(1, 19)), (catcher, "hand.L", range(int(caught) + 1, 100, 7))):
        grips = []
        for frame in frames:
            go(frame)
            grips.append(np.array((rig.matrix_world @ rig.pose.bones[hand].matrix).inverted() @ prop.matrix_world))
        assert np.ptp(grips, axis=0).max() < 2e-3
        by_the_rim = kind == "DISC" and rig == catcher
        assert np.linalg.norm(grips[0][:3, 3] - (0, 0.08, 0)) == pytest.approx(0.12 * by_the_rim, abs=0.02)
    for frame in (18, caught):
        before, after = matrices(prop, [frame - 0.01, frame + 0.01])
        assert np.linalg.norm(after[:3, 3] - before[:3, 3]) < 0.015
        assert np.linalg.norm(turn_between(before, after)) < 0.05
    select(made)
    assert flight(made, catch=False).contacts[0].collider.startswith("Mannequin Body")


@pytest.mark.numerics
@pytest.mark.parametrize("arrival", [35, 50, 65])
def test_a_disc_meets_a_runner_on_the_arrival_frame(arrival):
    plane()
    runner = link("Runner")
    animate(runner, "location", {1: (18, -6, 1.5), 73: (18, 6, 1.5)})
    made = launcher((0, 0, 1.2), "DISC", target=runner)
    aim(made, aim_mode="FRAME", arrival_frame=arrival)
    bpy.ops.arcstride.bake_throw()
    assert places(made.arcstride_throw.projectile, [arrival]) == pytest.approx(places(runner, [arrival]), abs=0.03)


@pytest.mark.parametrize(("arrival", "cause"), [(1, "must come after the release"), (4, "on the arrival frame")])
def test_an_arrival_frame_that_no_disc_can_make_is_refused(arrival, cause):
    launcher(kind="DISC", target=link("Target", location=(18, 0, 1)), aim_mode="FRAME", arrival_frame=arrival)
    refused(bpy.ops.arcstride.aim, cause)


def test_a_disc_is_aimed_alike_however_much_of_its_speed_the_hand_gives():
    plane()
    hand, target = link("Hand"), link("Target", location=(20, 0, 1.5))
    animate(hand, "location", {1: (-12, 7, 0), 25: (0, 0, 0)})
    go(25)
    still = aim(launcher((0, 0, 1.2), "DISC", target=target, velocity=(14, 0, 2))).states[0]
    made = launcher((0, 0, 1.2), "DISC", target=target, holder=hand, velocity=(2, 7, 2))
    assert aim(made).states[0].velocity == pytest.approx(still.velocity, abs=0.02)
    speed = made.arcstride_throw.speed
    target.location.y = 1
    aim(made, lock_speed=True)
    assert made.arcstride_throw.speed == pytest.approx(speed)


@pytest.mark.parametrize(("kind", "hold"), [("BALL", 0.1), ("DISC", 0.123)])
def test_a_catch_that_is_only_near_enough_is_drawn_into_the_hand(kind, hold):
    bpy.ops.arcstride.add_mannequin()
    catcher = bpy.context.object
    animate(catcher, "location", {1: (5, 0, 0), 49: (5, 0.1, 0)})
    go(1)
    made = launcher(kind=kind, speed=12, target=catcher, target_bone="hand.R")
    aim(made)
    made.location.z += 0.3
    caught = 1 + 24 * flight(made).duration
    bpy.ops.arcstride.bake_throw()
    frames = caught + np.arange(0, 8, 0.25)
    hand = places(catcher, frames, catcher.pose.bones["hand.R"].center.copy())
    gaps = np.linalg.norm(places(made.arcstride_throw.projectile, frames) - hand, axis=1)
    assert gaps[0] > 0.25
    assert gaps[16:] == pytest.approx(hold, abs=0.003)
    assert np.abs(np.diff(gaps)).max() < 0.04
