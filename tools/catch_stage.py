"""The field, colours, light and cameras of `catch.py`. Nothing here uses the add-on."""

from math import radians
from typing import Any

import bpy

Triple = tuple[float, float, float]

_STRIPE = 2.5  # m


def _surface(owner: Any, kind: str) -> Any:
    """Return the inputs of a material's or a world's shader."""
    if not owner.node_tree:
        owner.use_nodes = True
    return next(node for node in owner.node_tree.nodes if node.type == kind).inputs


def _matte(name: str, colour: Triple) -> bpy.types.Material:
    material = bpy.data.materials.new(name)
    inputs = _surface(material, "BSDF_PRINCIPLED")
    material.diffuse_color = inputs["Base Color"].default_value = (*colour, 1)
    inputs["Specular IOR Level"].default_value = 0.1
    return material


def add_field() -> None:
    """Mown in stripes, which show the speed of whatever the camera follows."""
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=240, y_subdivisions=1, size=240 * _STRIPE)
    field = bpy.context.object
    field.name = "Field"
    for name, colour in (("Light Grass", (0.085, 0.19, 0.04)), ("Dark Grass", (0.06, 0.145, 0.03))):
        field.data.materials.append(_matte(name, colour))
    for stripe in field.data.polygons:
        stripe.material_index = stripe.index % 2


def dress(rig: bpy.types.Object, colour: Triple) -> None:
    rig.children[0].data.materials[0] = _matte(rig.name, colour)


def add_daylight() -> None:
    bpy.ops.object.light_add(type="SUN", rotation=(radians(48), 0, radians(200)))
    sun = bpy.context.object.data
    sun.energy, sun.angle = 3, radians(3)
    scene: Any = bpy.context.scene
    scene.world, scene.view_settings.view_transform = bpy.data.worlds.new("Sky"), "Standard"
    _surface(scene.world, "BACKGROUND")["Color"].default_value = (0.42, 0.58, 0.8, 1)


def add_camera(name: str, keys: dict[int, tuple[Triple, Triple]]) -> None:
    """Each key is where the camera is, and what it looks at. The scene cuts to it on the first."""
    bpy.ops.object.empty_add(radius=0.1)
    focus = bpy.context.object
    focus.name = f"{name} Focus"
    bpy.ops.object.camera_add()
    camera = bpy.context.scene.camera = bpy.context.object
    camera.name = name
    bpy.context.scene.timeline_markers.new(name, frame=min(keys)).camera = camera
    camera.data.lens, camera.data.clip_end = 42, 1000
    tracking: Any = camera.constraints.new("TRACK_TO")
    tracking.target = focus
    for frame, places in keys.items():
        for item, place in zip((camera, focus), places, strict=True):
            item.location = place
            item.keyframe_insert("location", frame=frame)
