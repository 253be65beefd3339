"""Adds launchers to the scene, with a new ball or disc or for the artist's own object."""

import json
from math import pi, radians
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Vector

from ...core.errors import Refusal
from ...core.flight import disc_table
from ...core.math.triples import from_polar
from ...core.math.vectors import Array
from .. import props, scene
from ..colliders import collider_set
from ..formats import FORMAT
from ..settings.disc import is_golf_disc
from . import bodies

_RELEASE_HEIGHT = 1.2  # m over the 3D cursor
_PROP_DENSITY = 300.0  # kg/m³ of its bounding sphere: something like wood
_ROUND = 0.85  # a hull's inner radius over its outer, above which it rolls like a ball
_OUR_DISC = "arcstride_disc"


def add_launcher(context: bpy.types.Context, kind: str) -> bpy.types.Object:
    scene.leave_edit_modes(context)
    unit, prop = scene.metres_per_unit(context.scene), _chosen(context)
    launcher = scene.add_object(context, "Disc Throw" if kind == "DISC" else "Throw")
    launcher.empty_display_type, launcher.empty_display_size = "ARROWS", 0.3 / unit
    throw = launcher.arcstride_throw
    throw.format, throw.kind, throw.start_frame = FORMAT, kind, scene.present_frame(context.scene)
    throw.velocity, throw.radius = throw.velocity / unit, throw.radius / unit
    throw.apex_height, throw.tolerance = throw.apex_height / unit, throw.tolerance / unit
    if kind == "DISC":
        throw.velocity, throw.nose = from_polar(14 / unit, 0, radians(6)), radians(5)
        # As on mown grass.
        throw.friction, throw.bounciness, throw.rolling_resistance, throw.duration = 0.7, 0.12, 0.16, 30
    if prop is None:
        mesh = _disc_mesh(throw, unit) if kind == "DISC" else _ball_mesh(throw.radius)
        prop = scene.add_object(context, mesh.name, mesh)
        prop.location, prop.rotation_mode = (
            context.scene.cursor.location + Vector((0, 0, _RELEASE_HEIGHT / unit)),
            "QUATERNION",
        )
        launcher.location, throw.fitted_scale = prop.location, 1
    else:
        form = bodies.forms_of(
            context, collider_set.current(context, unit), [(prop, context.scene.frame_current_final)]
        )[0]
        if kind == "BALL" and form.size:
            _fit(throw, form, unit)
        launcher.location = bodies.rigid(prop.matrix_world) @ Vector(bodies.centre_of(throw, form) / unit)
    throw.projectile = prop
    scene.activate(context, launcher)
    return launcher


def _chosen(context: bpy.types.Context) -> bpy.types.Object | None:
    """Return the selected object to throw; a launcher, a line or a character is not one."""
    context.view_layer.update()
    selected = sorted(context.view_layer.objects.selected, key=lambda item: item != context.view_layer.objects.active)
    for item in selected:
        if not (item.arcstride_throw.is_launcher or item.arcstride_collider.line_of or item.arcstride_character.clips):
            return item
    return None


def _fit(throw: Any, form: bodies.Form, unit: float) -> None:
    throw.radius, throw.mass = form.size / 2 / unit, _PROP_DENSITY * pi / 6 * form.size**3
    throw.fitted_scale = form.scale
    throw.forward = "XYZ"[int(np.ptp(form.box, axis=0).argmax())]
    if -form.hull.planes[:, 3].max() < _ROUND * form.hull.radius:
        throw.shape, throw.bounciness = "HULL", 0.3


def _ball_mesh(radius: float) -> bpy.types.Mesh:
    angles = np.linspace(0, pi, 25)
    mesh = props.tube_mesh("Ball", [props.lathe(radius * np.c_[np.sin(angles), -np.cos(angles)])])
    # Two colours, so that the spin shows.
    props.paint(
        mesh,
        [("Arcstride Red", (0.8, 0.06, 0.03)), ("Arcstride White", (0.9, 0.9, 0.85))],
        np.arange(len(mesh.polygons)) // 8 % 2,
    )
    return mesh


def _disc_profile(throw: Any) -> Array:
    """A flight plate on a rim that is wider and sharper the faster the disc."""
    golf = is_golf_disc(throw)
    numbers = bodies.flight_numbers(throw)
    model = bodies.disc_body(throw)
    radius, half = model.diameter / 2, model.height / 2
    rim, nose = (0.008 + 0.0012 * numbers.speed, -0.55 + 0.04 * numbers.speed) if golf else (0.0075, -0.45)
    shoulder = 1.6 * rim if golf else 0.035
    turn = np.linspace(0, pi / 2, 8)[:, None]
    under = [
        (0, half - 0.002),
        (radius - shoulder, 0.75 * half - 0.002),
        (radius - rim, 0.1 * half),
        (radius - rim, -0.9 * half),
    ]
    lower = [radius - 0.85 * rim, nose * half] + np.c_[
        np.sin(turn) * 0.85 * rim, -(np.cos(turn) ** (1 + 0.08 * numbers.speed * golf)) * (1 + nose) * half
    ]
    upper = [radius - shoulder, nose * half] + np.c_[np.cos(turn) * shoulder, np.sin(turn) * (0.75 - nose) * half]
    plate = [(share * (radius - shoulder), half * (1 - 0.25 * share**2)) for share in (0.85, 0.6, 0.3, 0)]
    return np.concatenate([under, lower, upper[1:], plate])


def _disc_mesh(throw: Any, unit: float) -> bpy.types.Mesh:
    profile = _disc_profile(throw)
    mesh = props.tube_mesh("Disc", [props.lathe(profile / unit)])
    ring, sector = np.divmod(np.arange(len(mesh.polygons)), 48)
    stamp = (ring >= len(profile) - 4) & ((sector < 10) | (ring == len(profile) - 2))
    props.paint(mesh, [("Arcstride Blue", (0.02, 0.3, 0.85)), ("Arcstride White", (0.9, 0.9, 0.85))], stamp)
    mesh[_OUR_DISC] = len(mesh.vertices)
    return mesh


def refit_disc_mesh(throw: Any) -> None:
    """Give a disc that Arcstride made the shape of the disc now chosen. An edited or shared mesh is left alone."""
    old = throw.projectile and throw.projectile.data
    if old and old.get(_OUR_DISC) and old.users == 1 and old[_OUR_DISC] == len(old.vertices):
        points = props.lathe(_disc_profile(throw) / scene.metres_per_unit(bpy.context.scene))
        old.vertices.foreach_set("co", points.astype(np.float32).ravel())
        old.update()


def load_table(throw: Any, path: Path) -> str:
    """Keep a CSV file's coefficients in the .blend, fly by them, and say what was read."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            table, in_radians = disc_table.read_table(file.read(disc_table.MOST_CHARACTERS + 1))
    except OSError as error:
        raise Refusal(f"'{path.name}' cannot be opened ({error.strerror})") from error
    except Refusal as cause:
        raise Refusal(f"'{path.name}' was not loaded: {cause}") from cause
    if throw.disc not in ("LINEAR", "TABLE"):
        model = bodies.disc_body(throw)
        throw.disc_body = "GOLF" if is_golf_disc(throw) else "ULTIMATE"
        throw.roll_damping, throw.pitch_damping, throw.spin_damping = (
            model.roll_damping,
            model.pitch_damping,
            model.spin_damping,
        )
    throw.table, throw.table_name, throw.disc = json.dumps(table.tolist()), path.name, "TABLE"
    return f"{len(table)} rows, from {table[0, 0]:.3g}° to {table[-1, 0]:.3g}°" + " (it has radians)" * in_radians
