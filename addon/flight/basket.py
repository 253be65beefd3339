"""Adds a disc golf target of regulation size: pole, tray, chains and top band."""

import bpy
import numpy as np

from ...core.math import quaternions as quat
from ...core.math import vectors as vec
from ...core.math.vectors import Array
from .. import props, scene

_YELLOW = props.Paint("Arcstride Yellow", (0.9, 0.6, 0.02))
_STEEL = props.Paint("Arcstride Steel", (0.55, 0.57, 0.6))

# In metres, within the PDGA's standard for a championship target. Heights are above the ground.
_TRAY_RADIUS = 0.335
_TRAY_RIM = 0.82
_TRAY_FLOOR = 0.62
_TOP_RADIUS = 0.28
_TOP = 1.34
_AIM_HEIGHT = 1.08  # of the root empty, among the chains
_ROOT_DISPLAY_SIZE = 0.1

# The frame, as (radius, height) profiles about the pole.
_POLE = [(0, 0), (0.024, 0), (0.024, 0.01), (0.024, _TOP + 0.09), (0.024, _TOP + 0.1), (0, _TOP + 0.1)]
_FLOOR = [(0, _TRAY_FLOOR), (_TRAY_RADIUS - 0.05, _TRAY_FLOOR)]
_WALL = [_FLOOR[-1], (_TRAY_RADIUS - 0.012, 0.68), (_TRAY_RADIUS, 0.75), (_TRAY_RADIUS, _TRAY_RIM)]
_BAND = [
    (0, _TOP + 0.01),
    (_TOP_RADIUS - 0.01, _TOP + 0.01),
    (_TOP_RADIUS, _TOP),
    (_TOP_RADIUS, _TOP + 0.01),
    (_TOP_RADIUS, _TOP + 0.1),
]
_FRAME_SEGMENTS = 32
_HOOP_THICKNESS = 0.006  # m, the radius of the wire hoop at each point of the wall
_HOOP_SIDES = 6
_RIB_THICKNESS = 0.004  # m, the radius of the wall's upright wires
_RIB_COUNT = 24
_WIRE_SIDES = 5

_CHAIN_RINGS = ((_TOP_RADIUS - 0.02, 16), (0.14, 8))  # the radius that each ring hangs from, and its number of chains
_CHAIN_END_RADIUS = 0.04  # m, where the chains gather round the pole
_CHAIN_DROP = _TOP - _TRAY_RIM + 0.06  # m
_CHAIN_SAG = 2.2  # the exponent of a chain's curve; two would be an ellipse
_CHAIN_POINTS = 41
_LINK_THICKNESS = (0.008, 0.003)  # m; a chain's radius alternates between these, to look like links


def add_basket(context: bpy.types.Context) -> bpy.types.Object:
    """Add a basket at the 3D cursor, and return its root: an empty among the chains, which is the thing to aim at."""
    unit = scene.metres_per_unit(context.scene)
    scene.leave_edit_modes(context)
    root = scene.add_object(context, "Basket")
    root.empty_display_size = _ROOT_DISPLAY_SIZE / unit
    root.location = context.scene.cursor.location
    root.location.z += _AIM_HEIGHT / unit
    for name, tubes, surface, paint in (
        ("Basket Frame", _frame(), "SOFT", _YELLOW),
        ("Basket Chains", _chains(), "FOLIAGE", _STEEL),
    ):
        mesh = props.tube_mesh(name, [(tube - [0, 0, _AIM_HEIGHT]) / unit for tube in tubes])
        mesh.materials.append(props.material(*paint))
        part = scene.add_object(context, name, mesh)
        part.parent = root
        part.arcstride_collider.kind = surface
    scene.activate(context, root)
    return root


def _frame() -> list[Array]:
    wall = np.array(_WALL)
    angles = np.linspace(0, 2 * np.pi, _HOOP_SIDES + 1)
    hoop_section = _HOOP_THICKNESS * np.c_[np.cos(angles), np.sin(angles)]
    profiles = [_POLE, _FLOOR, _BAND, *(hoop_section + point for point in wall)]
    lathed = [props.lathe(np.array(profile, float), _FRAME_SEGMENTS) for profile in profiles]
    return lathed + _wires(wall, np.full(len(wall), _RIB_THICKNESS), _RIB_COUNT)


def _chains() -> list[Array]:
    drop = np.linspace(0, 1, _CHAIN_POINTS)
    thickness = np.where(np.arange(_CHAIN_POINTS) % 2, *_LINK_THICKNESS)
    heights = _TOP - drop * _CHAIN_DROP
    chains = []
    for top_radius, count in _CHAIN_RINGS:
        radii = _CHAIN_END_RADIUS + (top_radius - _CHAIN_END_RADIUS) * np.sqrt(1 - drop**_CHAIN_SAG)
        chains += _wires(np.c_[radii, heights], thickness, count)
    return chains


def _wires(profile: Array, thickness: Array, count: int) -> list[Array]:
    """Return tubes along a (radius, height) profile, spaced evenly round the pole."""
    centres = np.c_[profile[:, 0], np.zeros(len(profile)), profile[:, 1]]
    outward = np.cross([0, 1, 0], vec.unit(np.gradient(centres, axis=0)))
    angles = np.linspace(0, 2 * np.pi, _WIRE_SIDES, endpoint=False)[:, None]
    section = np.cos(angles) * outward[:, None] + np.sin(angles) * [0, 1, 0]
    wire = centres[:, None] + thickness[:, None, None] * section
    return [quat.rotate(quat.about(2, 2 * np.pi * index / count), wire) for index in range(count)]
