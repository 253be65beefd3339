"""Baked throws, as Blender evaluates them."""

from itertools import pairwise
from pathlib import Path

import bpy
import numpy as np
import pytest
from stage import (
    G,
    animate,
    box,
    configure,
    curves,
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


def bake(made):
    bpy.context.view_layer.objects.active = made
    assert bpy.ops.arcstride.bake_throw() == {"FINISHED"}
    return made.arcstride_throw.projectile


def every_key(item):
    return {
        (curve.data_path, curve.array_index): [
            (
                *key.co,
                *np.round([*key.handle_left, *key.handle_right], 4),
                key.interpolation,
                key.handle_left_type,
                key.type,
            )
            for key in curve.keyframe_points
        ]
        for curve in curves(item)
    }


@pytest.mark.parametrize(("fps", "base", "start", "slow"), [(24, 1, 1, 1), (30, 1.001, 1001, 1), (60, 1, -40, 0.25)])
def test_keys_are_on_the_flight_on_frames_at_contacts_and_between(fps, base, start, slow):
    bpy.context.scene.render.fps, bpy.context.scene.render.fps_base = fps, base
    plane()
    box("Wall", (0.1, 5, 2), location=(6, 0, 0))
    made = launcher(velocity=(12, 1, 2), start_frame=start, duration=2.5, time_scale=slow)
    flown, ball = flight(), bake(made)
    rate = fps / base / slow
    times = np.r_[np.arange(0, 2.5, 0.25 / rate), [hit.time for hit in flown.contacts]]
    baked = places(ball, start + times * rate)
    assert len(flown.contacts) > 3
    assert baked == pytest.approx(flown.positions(times), abs=1e-3)
    assert distance_to_line(baked, line(made)).max() < 1e-3


@pytest.mark.parametrize("mode", ["QUATERNION", "XYZ", "ZXY", "AXIS_ANGLE"])
def test_a_rolling_ball_turns_as_it_travels(mode):
    plane()
    made = launcher(
        (0, 0, 0.1), velocity=(3, 4, 0), spin=(-40, 30, 0), rolling_resistance=0, air_drag=False, duration=1
    )
    made.arcstride_throw.projectile.rotation_mode = mode
    poses = matrices(bake(made), np.arange(1, 24, 0.3))
    turns = np.array([turn_between(*pair) for pair in pairwise(poses)])
    assert turns == pytest.approx(np.tile([-0.5, 0.375, 0], (len(turns), 1)), abs=0.02)
    assert made.arcstride_throw.projectile.rotation_mode == mode


@pytest.mark.parametrize("scale", [(0.1, 0.1, 0.1), (-0.1, 0.1, 0.1)])
def test_an_off_centre_parented_prop_flies_by_its_centre(scale):
    plane()
    parent = link("Parent", rotation_euler=(0.3, 0.2, 1), scale=(2, 2, 2))
    animate(parent, "location", {1: (0, 0, 1), 60: (5, 5, 0)}, "BEZIER")
    go(1)
    bpy.ops.mesh.primitive_uv_sphere_add()
    ball = bpy.context.object
    for vertex in ball.data.vertices:
        vertex.co.x += 2
    ball.parent, ball.scale, ball.delta_location, ball.delta_rotation_euler = parent, scale, (0, 0, 0.5), (0.5, 0, 0)
    made = launcher(None, of=ball, velocity=(3, 0, 2), spin=(3, 9, 1), duration=2)
    before = matrices(ball, [1])[0]
    assert (made.arcstride_throw.radius, made.arcstride_throw.shape) == (pytest.approx(0.2, abs=1e-4), "SPHERE")
    flown, frames = flight(), np.arange(1, 49)
    bake(made)
    assert places(ball, frames, (2, 0, 0)) == pytest.approx(flown.positions((frames - 1) / 24), abs=1e-3)
    assert matrices(ball, [1])[0] == pytest.approx(before, abs=1e-4)


def test_baking_keeps_other_animation_and_clearing_restores_it():
    plane()
    made = launcher(start_frame=30, duration=1)
    ball = made.arcstride_throw.projectile
    animate(
        ball,
        "location",
        {1: (0, 5, 1), 10: (1, 3, 2), 20: (0, 2, 3), 40: (9, 9, 9), 80: (3, 3, 3), 90: (1, 1, 1)},
        "BEZIER",
    )
    animate(ball, "scale", {1: (1, 1, 1), 90: (1, 1, 1.01)})
    outside = [*np.arange(1, 20, 0.7), *np.arange(80, 90, 0.7)]
    keys, poses = every_key(ball), places(ball, outside)
    bake(made)
    configure(made, velocity=(1, 0, 6), duration=0.5)
    bake(made)
    assert places(ball, outside) == pytest.approx(poses, abs=1e-5)
    assert max(key[0] for key in every_key(ball)["location", 0] if key[-1] == "GENERATED") == 42
    assert every_key(ball)["scale", 2] == keys["scale", 2]
    bpy.ops.arcstride.clear_bake()
    assert every_key(ball) == keys


def test_clearing_an_unanimated_prop_puts_it_back():
    prop = box("Prop", 0.1, location=(1, 2, 3), rotation_euler=(0.1, 0.2, 0.3))
    made = launcher((0, 0, 5), of=prop, duration=1)
    bake(made)
    go(12)
    bake(made)
    bpy.ops.arcstride.clear_bake()
    go(13)
    assert (*prop.location, *prop.rotation_euler) == pytest.approx((1, 2, 3, 0.1, 0.2, 0.3))
    assert not bpy.data.actions


def test_a_shared_action_stays_as_it_was_for_its_other_user():
    made = launcher(duration=1)
    ball = made.arcstride_throw.projectile
    animate(ball, "location", {1: (0, 0, 1), 9: (1, 1, 1)})
    twin = ball.copy()
    keys = every_key(twin)
    bake(made)
    assert every_key(twin) == keys


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_two_throws_of_one_prop_take_turns(order):
    first = launcher(duration=3)
    ball = first.arcstride_throw.projectile
    throws = [first, launcher((5, 5, 5), of=ball, start_frame=30, duration=1)]
    flights = [flight(made) for made in throws]
    for index in order:
        bake(throws[index])
    assert places(ball, [13, 42, 70]) == pytest.approx(
        np.r_[flights[0].positions(np.array([0.5])), flights[1].positions(np.array([0.5, 1]))], abs=1e-3
    )
    select(throws[1])
    bpy.ops.arcstride.clear_bake()
    assert places(ball, [49]) == pytest.approx(flights[0].positions(np.array([2.0])), abs=1e-3)


@pytest.mark.parametrize("tolerance", [0.002, 0.05])
def test_a_sparse_bake_has_few_keys_within_its_tolerance(tolerance):
    plane()
    made = launcher(velocity=(9, 0, 8), mass=0.1, max_bounces=3, sparse=True, tolerance=tolerance)
    flown, ball = flight(), bake(made)
    times = np.arange(0, flown.duration, 0.01)
    assert np.linalg.norm(places(ball, 1 + 24 * times) - flown.positions(times), axis=1).max() < tolerance
    assert len(every_key(ball)["location", 0]) <= 4 * 4


def test_an_arrow_points_along_its_flight_and_sticks_by_its_head():
    plane()
    arrow = box("Arrow", (0.005, 0.4, 0.005), location=(0, 0, 2))
    made = launcher(None, of=arrow, shape="ARROW", radius=0.005, velocity=(15, 3, 8))
    flown = flight()
    bake(made)
    times = np.linspace(0, flown.duration, 9)
    velocities = flown.velocities(times)
    assert matrices(arrow, 1 + 24 * times)[:, :3, 1] == pytest.approx(
        velocities / np.linalg.norm(velocities, axis=1)[:, None], abs=0.01
    )
    assert -0.06 < places(arrow, [200], (0, 0.4, 0))[0, 2] < 0


def test_a_flight_that_is_cut_off_just_after_a_bounce_ends_where_it_should():
    plane()
    made = launcher((0, 0, 0.1 + G / 2 * (1 - 0.008 / 24) ** 2), velocity=(20, 0, 0), air_drag=False, duration=1)
    flown = flight()
    assert 24 * (1 - flown.contacts[0].time) == pytest.approx(0.008, abs=1e-3)
    assert places(bake(made), [25])[0] == pytest.approx(flown.states[-1].position, abs=1e-4)


def test_the_line_renders_and_draws_on_behind_the_projectile():
    material = bpy.data.materials.new("Trail")
    made = launcher(
        velocity=(6, 0, 5), duration=1, start_frame=10, thickness=0.02, draw_on=True, line_material=material
    )
    flown, curve = flight(), made.arcstride_throw.curve
    go(22)
    tube = curve.evaluated_get(bpy.context.evaluated_depsgraph_get()).to_mesh()
    assert max(vertex.co.x for vertex in tube.vertices) == pytest.approx(
        flown.positions(np.array([0.5]))[0, 0], abs=0.02
    )
    assert curve.active_material == material
    flight(draw_on=False)
    assert (curve.data.bevel_factor_end, len(bpy.data.actions)) == (1, 0)


def test_a_volley_is_seeded_spread_and_replaced_by_the_next():
    plane()
    made = launcher(volley_count=6, volley_spread=0.2, volley_interval=3, duration=1)
    box("Fin", 0.02, parent=made.arcstride_throw.projectile)

    def volley():
        bpy.ops.arcstride.bake_volley()
        throws = sorted(
            (item.arcstride_throw for item in bpy.data.objects if item.arcstride_throw.is_launcher),
            key=lambda throw: throw.start_frame,
        )
        assert [throw.start_frame for throw in throws] == [1, 4, 7, 10, 13, 16]
        assert all(throw.velocity.angle(throws[0].velocity) <= 0.2 and throw.curve for throw in throws)
        return (
            np.array([places(throw.projectile, [60])[0] for throw in throws]),
            len(bpy.data.objects),
            len(bpy.data.actions),
        )

    (first, *counts), (second, *again) = volley(), volley()
    assert (first.tolist(), counts) == (second.tolist(), again)
    assert len(np.unique(first, axis=0)) == 6
    configure(made, seed=1)
    assert not np.allclose(volley()[0], first)


def test_what_cannot_be_baked_is_refused_and_the_last_bake_stays():
    made = launcher(duration=1)
    ball = bake(made)
    keys = every_key(ball)
    configure(made, velocity=(float("nan"), 0, 0))
    refused(bpy.ops.arcstride.bake_throw, "Velocity is not a finite number")
    configure(made, velocity=(1e6, 0, 0))
    refused(bpy.ops.arcstride.bake_throw, "faster than the limit")
    configure(made, velocity=(1, 0, 0))
    ball.constraints.new("COPY_LOCATION").target = link("Anchor")
    refused(bpy.ops.arcstride.bake_throw, "constraint 'Copy Location'")
    assert every_key(ball) == keys
    configure(made, projectile=None)
    refused(bpy.ops.arcstride.bake_throw, "no projectile")


def test_every_preset_applies():
    made = launcher()
    files = [path for folder in bpy.utils.preset_paths("arcstride/ball") for path in Path(folder).glob("*.py")]
    masses = set()
    for path in files:
        bpy.ops.script.execute_preset(filepath=str(path), menu_idname="ARCSTRIDE_MT_ball_presets")
        masses.add(made.arcstride_throw.mass)
        assert flight(duration=0.5).duration == pytest.approx(0.5)
    assert len(masses) == len(files) >= 8


@pytest.mark.parametrize(("kind", "folder"), [("ball", "ball"), ("coefficient", "coefficients")])
def test_ones_own_presets_can_be_saved(kind, folder):
    launcher()
    getattr(bpy.ops.arcstride, f"add_{kind}_preset")(name="arcstride_test")
    path = Path(bpy.utils.preset_find("arcstride_test", f"arcstride/{folder}"))
    text = path.read_text()
    path.unlink()
    assert text.count("arcstride_throw.") >= 8
