"""Builds a scene with a throw, a disc flight and a walk, by the same steps as an artist would."""

from math import ceil, radians

import bpy
import numpy as np
from mathutils import Vector

from . import finish, props, scene
from .flight import aim, bake, basket, launchers
from .walk import mannequin, walks

_PATH = [(-5.5, -1.2), (-3, -3), (0, -2.2), (2.5, -3.4), (5, -2)]


def build(context: bpy.types.Context) -> None:
    """Fill the context's scene, which should be empty."""
    stage = context.scene
    stage.render.fps, stage.frame_start = 30, 1
    stage.frame_set(1)
    _block(context, "Ground", (0, 0, -0.5), (60, 60, 0.5), (0.1, 0.16, 0.1))
    for step in range(4):
        _block(
            context, "Step", (-4.4 + 0.9 * step, 1.5, 0.8 - 0.2 * step), (0.45, 1, 0.8 - 0.2 * step), (0.45, 0.45, 0.48)
        )

    ball = _launcher(context, "BALL", (-5.6, 1.3, 2.3))
    throw = ball.arcstride_throw
    throw.velocity, throw.bounciness, throw.rolling_resistance, throw.start_frame = (2.2, 0.05, 2.8), 0.7, 0.12, 112

    stage.cursor.location = (5.5, 3, 0)
    target = basket.add_basket(context)
    stage.cursor.location = (0, 0, 0)
    disc = _launcher(context, "DISC", (-7.5, 4.5, 1.4))
    throw = disc.arcstride_throw
    throw.disc, throw.target, throw.start_frame = "PUTTER", target, 128
    throw.speed, throw.elevation, throw.hyzer = 12, radians(17), radians(-12)
    aim.aim(context, disc)
    finish(bake.bake_all(context, [ball, disc]))

    rig = mannequin.add_mannequin(context)
    rig.arcstride_character.path = _path(context)
    stage.frame_end = ceil(finish(walks.match_path(context, rig)).frames[1])
    _light_and_frame(context)
    scene.activate(context, ball)
    stage.frame_set(157)


def _launcher(context: bpy.types.Context, kind: str, place: tuple[float, float, float]) -> bpy.types.Object:
    for item in list(context.view_layer.objects.selected):
        item.select_set(False)
    launcher = launchers.add_launcher(context, kind)
    launcher.location, launcher.arcstride_throw.thickness = place, 0.02
    return launcher


def _block(
    context: bpy.types.Context, name: str, centre: tuple, half: tuple, colour: tuple[float, float, float]
) -> None:
    square = props.lathe(np.array([(0, -1), (2**0.5, -1), (2**0.5, 1), (0, 1)]), 4)
    turned = square @ np.array([[1, 1, 0], [-1, 1, 0], [0, 0, 2**0.5]]) / 2**0.5
    mesh = props.tube_mesh(name, [turned * half])
    mesh.shade_flat()
    mesh.materials.append(props.material(f"Demo {name}", colour))
    scene.add_object(context, name, mesh).location = centre


def _path(context: bpy.types.Context) -> bpy.types.Object:
    curve = bpy.data.curves.new("Mannequin Path", "CURVE")
    curve.dimensions, curve.bevel_depth, curve.resolution_u = "3D", 0.012, 24
    curve.materials.append(props.material("Demo Path", (0.2, 0.7, 1.0), glow=1.0))
    points = curve.splines.new("BEZIER").bezier_points
    points.add(len(_PATH) - 1)
    for point, place in zip(points, _PATH, strict=True):
        point.co, point.handle_left_type, point.handle_right_type = (*place, 0), "AUTO", "AUTO"
    return scene.add_object(context, curve.name, curve)


def _light_and_frame(context: bpy.types.Context) -> None:
    sun = scene.add_object(context, "Sun", bpy.data.lights.new("Sun", "SUN"))
    sun.data.energy, sun.data.angle, sun.rotation_euler = 4, radians(4), (radians(42), 0, radians(-35))
    camera = context.scene.camera = scene.add_object(context, "Camera", bpy.data.cameras.new("Camera"))
    camera.location, camera.data.lens = (1.5, -13.5, 5.2), 38
    camera.rotation_euler = (Vector((-0.3, 0, 0.7)) - camera.location).to_track_quat("-Z", "Y").to_euler()
    world = context.scene.world = bpy.data.worlds.new("Demo Sky")
    world.color = (0.3, 0.4, 0.55)
    if world.node_tree:
        next(node for node in world.node_tree.nodes if node.type == "BACKGROUND").inputs[0].default_value = (
            *world.color,
            1,
        )
