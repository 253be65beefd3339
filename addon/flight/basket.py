"""A disc golf target of regulation size: pole, tray, chains and top band."""

import bpy
import numpy as np

from ...core.math import quaternions as quat
from ...core.math import vectors as vec
from ...core.math.vectors import Array
from .. import props, scene

# In metres, within the PDGA's standard for a championship target.
_TRAY_RADIUS, _TRAY_RIM, _TRAY_FLOOR = 0.335, 0.82, 0.62
_TOP_RADIUS, _TOP = 0.28, 1.34
_SWEET_SPOT = 1.08


def add_basket(context: bpy.types.Context) -> bpy.types.Object:
    """Return the basket's root: an empty among the chains, which is the thing to aim at."""
    unit = scene.metres_per_unit(context.scene)
    scene.leave_edit_modes(context)
    root = scene.add_object(context, "Basket")
    root.location, root.empty_display_size = context.scene.cursor.location, 0.1 / unit
    root.location.z += _SWEET_SPOT / unit
    for name, tubes, kind, colour in (
        ("Basket Frame", _frame(), "SOFT", ("Arcstride Yellow", (0.9, 0.6, 0.02))),
        ("Basket Chains", _chains(), "FOLIAGE", ("Arcstride Steel", (0.55, 0.57, 0.6))),
    ):
        mesh = props.tube_mesh(name, [(tube - [0, 0, _SWEET_SPOT]) / unit for tube in tubes])
        mesh.materials.append(props.material(*colour))
        part = scene.add_object(context, name, mesh)
        part.parent, part.arcstride_collider.kind = root, kind
    scene.activate(context, root)
    return root


def _frame() -> list[Array]:
    pole = [(0, 0), (0.024, 0), (0.024, 0.01), (0.024, _TOP + 0.09), (0.024, _TOP + 0.1), (0, _TOP + 0.1)]
    floor = [(0, _TRAY_FLOOR), (_TRAY_RADIUS - 0.05, _TRAY_FLOOR)]
    band = [
        (0, _TOP + 0.01),
        (_TOP_RADIUS - 0.01, _TOP + 0.01),
        (_TOP_RADIUS, _TOP),
        (_TOP_RADIUS, _TOP + 0.01),
        (_TOP_RADIUS, _TOP + 0.1),
    ]
    circle = 0.006 * np.c_[np.cos(np.linspace(0, 2 * np.pi, 7)), np.sin(np.linspace(0, 2 * np.pi, 7))]
    wall = np.array(
        [
            (_TRAY_RADIUS - 0.05, _TRAY_FLOOR),
            (_TRAY_RADIUS - 0.012, 0.68),
            (_TRAY_RADIUS, 0.75),
            (_TRAY_RADIUS, _TRAY_RIM),
        ]
    )
    turned = [
        props.lathe(np.array(profile, float), 32) for profile in (pole, floor, band, *(circle + hoop for hoop in wall))
    ]
    return turned + _strands(wall, np.full(len(wall), 0.004), 24)


def _chains() -> list[Array]:
    drop = np.linspace(0, 1, 41)
    links = np.where(np.arange(len(drop)) % 2, 0.008, 0.003)
    heights = _TOP - drop * (_TOP - _TRAY_RIM + 0.06)
    return [
        strand
        for radius, count in ((_TOP_RADIUS - 0.02, 16), (0.14, 8))
        for strand in _strands(np.c_[0.04 + (radius - 0.04) * np.sqrt(1 - drop**2.2), heights], links, count)
    ]


def _strands(profile: Array, thickness: Array, count: int) -> list[Array]:
    """Return wires along a (radius, height) profile, evenly round the pole."""
    line = np.c_[profile[:, 0], np.zeros(len(profile)), profile[:, 1]]
    outward = np.cross([0, 1, 0], vec.unit(np.gradient(line, axis=0)))
    turns = np.linspace(0, 2 * np.pi, 5, endpoint=False)[:, None]
    wire = line[:, None] + thickness[:, None, None] * (np.cos(turns) * outward[:, None] + np.sin(turns) * [0, 1, 0])
    return [quat.rotate(quat.about(2, 2 * np.pi * index / count), wire) for index in range(count)]
