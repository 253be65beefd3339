"""Measures a projectile object, and turns a throw's settings into what flies."""

import json
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import accumulate
from math import isfinite, pi, sqrt
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...core.errors import Refusal
from ...core.flight import disc_curves, disc_presets
from ...core.flight.ball import HOLLOW, SOLID, Ball
from ...core.flight.disc import Disc
from ...core.flight.disc_presets import DiscModel, FlightNumbers
from ...core.flight.materials import Material
from ...core.flight.prop import Prop
from ...core.flight.shapes import Hull, hull_of
from ...core.flight.simulation import Projectile
from ...core.math.vectors import Array
from .. import caches, spaces, timeline, tracks
from ..colliders import collider_set
from ..colliders.meshes import box_around, evaluated_arrays, moved
from ..settings.disc import is_golf_disc

_ARROW_HEAD = 0.85  # how far toward its tip an arrow stops, from its middle


@dataclass(frozen=True, eq=False)
class Form:
    """The surface of a projectile and its children, in metres, about its origin and along its axes."""

    owners: set[int]
    points: Array
    triangles: Array
    scale: float  # the object's largest, in the world

    @cached_property
    def box(self) -> Array:
        return box_around(self.points) if len(self.points) else np.zeros((2, 3))

    @cached_property
    def middle(self) -> Array:
        return self.box.mean(axis=0)

    @cached_property
    def size(self) -> float:
        return float(np.ptp(self.box, axis=0).max())

    @cached_property
    def hull(self) -> Hull:
        return hull_of(self.points)


def rigid(matrix: Matrix) -> Matrix:
    """Return a transform without its scale."""
    location, rotation, _ = matrix.decompose()
    return Matrix.LocRotScale(location, rotation, None)


NOTHING = Form(set(), np.zeros((0, 3)), np.zeros((0, 3), int), 0.0)


def sizes(context: bpy.types.Context, seen: collider_set.ColliderSet, item: bpy.types.Object, frames: Array) -> Array:
    """Return an object's largest scale in the world on each frame; or just one, if nothing can change it."""
    sources = spaces.Sources(item, seen.animated)
    if not sources.may_resize:
        return np.array([_scale(item)])
    return np.linalg.norm(spaces.Space(context, sources, frames).axes(frames), axis=1).max(axis=1)


def _scale(item: bpy.types.Object) -> float:
    return max(abs(part) for part in item.matrix_world.to_scale()[:])


def forms_of(
    context: bpy.types.Context, seen: collider_set.ColliderSet, wanted: list[tuple[bpy.types.Object, float]]
) -> list[Form]:
    """Return objects' forms on frames. However many are asked for, the scene is gone through once a frame."""
    keys, missing = [], {}
    for item, frame in wanted:
        members = seen.kin.family([item])
        deforms = any(seen.animated.get(uid) for uid in members)
        changes = deforms or spaces.Sources(item, seen.animated).may_resize
        when = frame if changes and frame != context.scene.frame_current_final else None
        keys.append(key := (item.session_uid, seen.unit, frame if changes else None))
        if key not in caches.store.projectile_shapes:
            missing.setdefault(when, {})[key] = item, members
    _measure(context, missing.pop(None, {}), seen.unit)
    timeline.over_frames(context, missing, lambda frame: _measure(context, missing[frame], seen.unit))
    return [caches.store.projectile_shapes[key] for key in keys]


def _measure(context: bpy.types.Context, wanted: dict[tuple, tuple[bpy.types.Object, set[int]]], unit: float) -> None:
    meshes: dict[int, list[tuple[Array, Array]]] = {uid: [] for _, members in wanted.values() for uid in members}
    for identity, _, instance in collider_set.visible_meshes(context.evaluated_depsgraph_get()) if wanted else ():
        if identity[0] in meshes:
            vertices, faces = evaluated_arrays(instance.object)
            meshes[identity[0]].append((moved(vertices, np.array(instance.matrix_world, float)), faces))
    for key, (item, members) in wanted.items():
        tracks.finite(item, np.array(item.matrix_world))
        back = np.linalg.inv(np.array(rigid(item.matrix_world), float))
        parts = [part for uid in sorted(members) for part in meshes[uid]]
        firsts = accumulate((len(vertices) for vertices, _ in parts), initial=0)
        caches.store.projectile_shapes[key] = Form(
            members,
            np.concatenate([NOTHING.points, *(moved(vertices, back) * unit for vertices, _ in parts)]),
            np.concatenate(
                [NOTHING.triangles, *(faces + first for (_, faces), first in zip(parts, firsts, strict=False))]
            ),
            _scale(item),
        )


def forward_axis(throw: Any) -> Array:
    return np.eye(3)["XYZ".index(throw.forward[-1])] * (-1 if throw.forward[0] == "-" else 1)


def is_arrow(throw: Any) -> bool:
    return throw.kind == "BALL" and throw.shape == "ARROW"


def _tumbles(throw: Any, form: Form) -> bool:
    return throw.kind == "BALL" and throw.shape == "HULL" and throw.contact == "PHYSICAL" and form.size > 0


def centre_of(throw: Any, form: Form) -> Array:
    """Return the point of the form that follows the line."""
    if _tumbles(throw, form):
        return form.hull.centre
    middle = form.middle
    return middle + _ARROW_HEAD * forward_axis(throw) * (form.box[1] - middle) if is_arrow(throw) else middle


def projectile_of(throw: Any, form: Form, unit: float) -> Projectile:
    simple = throw.kind == "BALL" and throw.contact == "SIMPLE"
    material = Material(
        throw.friction, throw.bounciness, throw.rolling_resistance, simple, throw.sticky or is_arrow(throw)
    )
    if throw.kind == "DISC":
        return Disc(_disc_model(throw), material, throw.hold_attitude)
    drag = throw.drag_coefficient if throw.air_drag else 0.0
    # A radius that was taken from the object keeps in step with its scale.
    radius = throw.radius * (form.scale / throw.fitted_scale if throw.fitted_scale and form.scale else 1)
    ball = Ball(
        radius * unit, throw.mass, drag, HOLLOW if throw.hollow else SOLID, material, lift=throw.shape == "SPHERE"
    )
    return Prop(form.hull, ball) if _tumbles(throw, form) else ball


def flight_numbers(throw: Any) -> FlightNumbers:
    typed = FlightNumbers(throw.disc_speed, throw.disc_glide, throw.disc_turn, throw.disc_fade)
    return disc_presets.GOLF_DISCS.get(
        throw.disc, typed if throw.disc == "NUMBERS" else disc_presets.GOLF_DISCS["DRIVER"]
    )


def disc_body(throw: Any) -> DiscModel:
    """Return the stock disc whose size and inertia the throw's disc has."""
    return disc_presets.golf_disc(flight_numbers(throw)) if is_golf_disc(throw) else disc_presets.ultimate()


def _disc_model(throw: Any) -> DiscModel:
    kind, mass = throw.disc, throw.disc_weight / 1000
    if kind == "ULTIMATE":
        return disc_presets.ultimate()
    if kind not in ("LINEAR", "TABLE"):
        return disc_presets.golf_disc(flight_numbers(throw), mass)
    if kind == "TABLE" and not throw.table:
        raise Refusal("the disc has no coefficient table yet; load one from a CSV file")
    terms = (throw.lift_terms[:], throw.drag_terms[:], throw.least_drag_angle, throw.moment_terms[:])
    if kind == "LINEAR" and not (all(map(isfinite, np.hstack(terms))) and min(terms[1]) >= 0):
        raise Refusal("the disc's coefficients must be finite numbers, and its drag not negative")
    body = disc_body(throw)
    return replace(
        body,
        curves=_curves(throw.table if kind == "TABLE" else terms),
        mass=mass,
        diameter=sqrt(4 * throw.disc_area / pi) or body.diameter,
        axial=body.axial * mass / body.mass,
        transverse=body.transverse * mass / body.mass,
        roll_damping=throw.roll_damping,
        pitch_damping=throw.pitch_damping,
        spin_damping=throw.spin_damping,
        spin_roll=throw.spin_roll,
    )


@lru_cache(8)
def _curves(source: str | tuple) -> disc_curves.Curves:
    table = isinstance(source, str)
    return disc_curves.Curves.of(
        disc_curves.straight_through(np.array(json.loads(source))) if table else disc_curves.linear(*source)
    )
