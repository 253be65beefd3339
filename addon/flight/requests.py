"""Reads a launcher and its scene into a throw, and flies it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from math import copysign, hypot
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Quaternion, Vector

from ...core.errors import Refusal
from ...core.flight.aiming import Target
from ...core.flight.air import Air
from ...core.flight.flight import Ending, Flight, Track
from ...core.flight.throw import DiscRelease, Throw
from ...core.math.key_fitting import closest_keys
from ...core.math.triples import scaled, triple
from ...core.math.vectors import Array
from .. import scene, spaces, stack, tracks
from ..colliders import collider_set, collision_world
from ..colliders.collision_world import Clock, Filter, SceneCollisionWorld
from ..settings import fields
from ..settings.disc import spin_per_speed
from . import bodies

FASTEST = 5000.0  # m/s
MOST_FRAMES = 50_000
_THROWER_TIME = 0.5  # s of the scene's time after the release in which the thrower does not collide
_CATCH_REACH = 0.25  # m beyond the projectile's own radius
_RIM_GRIP = 0.9  # of a disc's radius, from its centre to the middle of the hand
_SAME_SIZE = 1e-3
_GLANCE = 0.1  # frames back, for a moving launcher's velocity


@dataclass(frozen=True, eq=False)
class ThrowRequest:
    """A throw in metres, with what ties it to the scene."""

    throw: Throw
    world: SceneCollisionWorld
    clock: Clock
    unit: float
    axes: Quaternion  # the launcher's, at the release
    form: bodies.Form
    centre: Array
    colliders: collider_set.ColliderSet
    filter: Filter
    sized_on: float  # the frame whose size the form has
    rotation_channels: Mapping[str, Array]  # as an earlier throw leaves them


@dataclass(frozen=True, eq=False)
class Prediction:
    request: ThrowRequest
    flight: Flight
    forward: Array | None  # an arrow's axis

    @cached_property
    def times(self) -> Array:
        """Where the line has points: on every state and frame, and often enough to look smooth."""
        rate = self.request.clock.frames_per_second
        step = 1 / (rate * np.ceil(60 / rate))
        return np.union1d(self.flight.times, np.arange(0, self.flight.duration, step))

    @cached_property
    def points(self) -> Array:
        return self.flight.positions(self.times) / self.request.unit

    @cached_property
    def extent(self) -> tuple[float, float, float]:
        """The level distances to the first contact and to the end, and the height over the release, in metres."""
        flight = self.flight
        (x, y, z), landing = flight.states[0].position, (flight.contacts or flight.states[-1:])[0].position
        carry, reach = (hypot(place[0] - x, place[1] - y) for place in (landing, flight.states[-1].position))
        return carry, reach, float(self.points[:, 2].max()) * self.request.unit - z

    def poses(self, times: Array, visual_spin: float) -> tuple[Array, Array]:
        flight = self.flight
        return flight.positions(times), flight.attitudes(
            times, visual_spin
        ) if self.forward is None else flight.pointing(times, self.forward)

    @property
    def frames(self) -> tuple[float, float]:
        return self.request.clock.start, float(self.request.clock.frame(self.flight.duration))

    @property
    def signature(self) -> str:
        last = self.flight.states[-1]
        return " ".join(
            f"{value:.3f}"
            for value in (
                *self.flight.states[0].position,
                *last.position,
                *self.request.clock.frame(np.array([0, last.time])),
            )
        )


def prepare(
    context: bpy.types.Context, launcher: bpy.types.Object, rotation: Mapping[str, Array] | None = None
) -> ThrowRequest:
    """`rotation` has values that stand for the projectile's own rotation channels at the release."""
    prop, request = launcher.arcstride_throw.projectile, _prepared(context, launcher, rotation or {})
    frames = np.arange(request.clock.start, request.clock.frame(request.throw.duration) + 1)
    sizes = bodies.sizes(context, request.colliders, prop, frames) if prop else np.ones(1)
    if np.ptp(sizes) <= _SAME_SIZE * sizes.max():
        return request
    # It grows or shrinks on the way, and what matters is its size where it lands and where it stays.
    flight = request.throw.fly(request.world)
    times = np.array([(flight.contacts or flight.states[-1:])[0].time, flight.duration])
    landing = np.minimum(np.round(times * request.clock.frames_per_second).astype(int), len(frames) - 1)
    return _prepared(context, launcher, rotation or {}, float(frames[landing[sizes[landing].argmax()]]))


def _prepared(
    context: bpy.types.Context, launcher: bpy.types.Object, rotation: Mapping[str, Array], sized_on: float | None = None
) -> ThrowRequest:
    settings, unit = launcher.arcstride_throw, scene.metres_per_unit(context.scene)
    clock, seen = clock_of(context, launcher, settings.start_frame), collider_set.current(context, unit)
    chosen, sized_on = filter_of(seen.kin, launcher), clock.start if sized_on is None else sized_on
    world = collision_world.of_scene(context, seen, chosen, clock, settings.duration)

    place, axes, carried, turning = _launcher_motion(context, launcher, clock, launcher.session_uid in seen.animated)
    position, prop = scaled(triple(place), unit), settings.projectile
    form = bodies.forms_of(context, seen, [(prop, sized_on)])[0] if prop else bodies.NOTHING
    ground = (world.height_under(*position) or 0.0) if settings.wind_shear else None
    air = Air(
        scene.gravity(context.scene, settings.gravity_scale),
        settings.air_density,
        scaled(settings.wind, unit),
        ground,
        settings.gusts,
        settings.seed,
    )
    throw = Throw(
        bodies.projectile_of(settings, form, unit),
        air,
        position,
        scaled(axes @ settings.velocity, unit),
        settings.duration,
        settings.max_bounces,
        scaled(triple(carried), unit * settings.inherit),
        triple(axes @ settings.spin + turning * settings.inherit),
        _attitude(context, prop, clock, seen, rotation) if prop and settings.kind == "BALL" else (1.0, 0.0, 0.0, 0.0),
        _disc_release(settings) if settings.kind == "DISC" else None,
    )
    centre = bodies.centre_of(settings, form)
    return ThrowRequest(throw.clear_of(world), world, clock, unit, axes, form, centre, seen, chosen, sized_on, rotation)


def clock_of(context: bpy.types.Context, launcher: bpy.types.Object, release: int) -> Clock:
    """Return the clock of a throw on a frame, having refused settings that cannot be flown."""
    settings, unit = launcher.arcstride_throw, scene.metres_per_unit(context.scene)
    fields.require_finite(settings, "throw")
    clock = Clock(release, scene.frame_rate(context.scene) / settings.time_scale)
    if max(hypot(*settings.velocity), hypot(*settings.wind)) * unit > FASTEST:
        raise Refusal(f"the throw or its wind is faster than the limit of {FASTEST:g} m/s")
    if settings.duration * clock.frames_per_second > MOST_FRAMES:
        raise Refusal(f"the flight could last more than {MOST_FRAMES} frames; shorten its duration")
    above = launcher.parent
    while above and above != settings.projectile:
        above = above.parent
    if above:
        raise Refusal(f"the launcher rides its own projectile '{above.name}'")
    return clock


def _disc_release(settings: Any) -> DiscRelease:
    spin, per_speed = (0.0, spin_per_speed(settings)) if settings.spin_follows_speed else (settings.set_spin, 0.0)
    return DiscRelease(settings.nose, settings.bank, spin, per_speed, settings.wobble)


def glance_frames(release: float) -> Array:
    """Return the two frames, as Blender can hold them, that show a moving launcher's velocity."""
    return np.array([np.float32(release - max(_GLANCE, closest_keys(release))), release], float)


def _launcher_motion(
    context: bpy.types.Context, launcher: bpy.types.Object, clock: Clock, moves: bool
) -> tuple[Vector, Quaternion, Vector, Vector]:
    """Return the launcher's place, rotation, velocity and spin at the release."""
    if not moves:
        tracks.finite(launcher, np.array(launcher.matrix_world))
        place, axes, _ = launcher.matrix_world.decompose()
        return place, axes, Vector(), Vector()
    frames = glance_frames(clock.start)
    (was, turned, _), (place, axes, _) = (
        Matrix(m).decompose() for m in tracks.world_matrices(context, launcher, "", frames, True)
    )
    turn = axes @ turned.inverted()
    turn = Quaternion([part * copysign(1, turn.w) for part in turn])
    rate = clock.frames_per_second / (frames[1] - frames[0])
    return place, axes, (place - was) * rate, turn.axis * turn.angle * rate


def _attitude(
    context: bpy.types.Context,
    prop: bpy.types.Object,
    clock: Clock,
    seen: collider_set.ColliderSet,
    given: Mapping[str, Array],
) -> tuple[float, float, float, float]:
    """Return the projectile's own rotation on the release frame."""
    sources, frames = spaces.Sources(prop, seen.animated), np.array([float(clock.start)])
    if not (sources.moves or given):
        tracks.finite(prop, np.array(prop.matrix_world))
        w, x, y, z = prop.matrix_world.to_quaternion()
        size = hypot(w, x, y, z)
        return w / size, x / size, y / size, z / size
    values = np.array(getattr(prop, sources.rotation)[:])
    if stack.has_strips(prop):
        sources.varies = True
    elif not sources.varies:
        # Reading its curves spares a visit to that frame.
        for curve in (curve for layer in stack.layers(prop) for curve in layer.curves):
            if curve.data_path == sources.rotation:
                values[curve.array_index] = curve.evaluate(clock.start)
        given = {sources.rotation: values, **given}
    w, x, y, z = spaces.Space(context, sources, frames, given).attitude(clock.start).tolist()
    return w, x, y, z


def _character(kin: collider_set.Kin, item: bpy.types.Object | None) -> frozenset[int]:
    """Return the armature that an object belongs to, with all its meshes; or else the object and its children."""
    above = item
    while above and above.type != "ARMATURE":
        above = above.parent
    return frozenset(kin.family([above or item]))


def filter_of(kin: collider_set.Kin, launcher: bpy.types.Object) -> Filter:
    settings = launcher.arcstride_throw
    only = frozenset(item.session_uid for item in settings.colliders.all_objects) if settings.colliders else None
    catcher = _character(kin, settings.target if settings.catch else None)
    return Filter(only, catcher, _character(kin, launcher.parent), _THROWER_TIME * settings.time_scale)


def target_of(context: bpy.types.Context, launcher: bpy.types.Object, request: ThrowRequest) -> Target:
    settings = launcher.arcstride_throw
    if not (target := settings.target):
        raise Refusal("the throw has no target")
    moves = target.session_uid in request.colliders.animated
    frames = request.clock.start + np.arange(
        np.ceil(request.throw.duration * request.clock.frames_per_second) + 1 if moves else 1
    )
    points = tracks.world_matrices(context, target, settings.target_bone if target.pose else "", frames, moves)[
        :, :3, 3
    ]
    members = request.colliders.kin.family([target])
    names = frozenset(item.name for item in context.scene.objects if item.session_uid in members)
    return Target(Track.smooth(request.clock.time(frames), points * request.unit), names)


def predict(
    context: bpy.types.Context,
    launcher: bpy.types.Object,
    to_first_contact: bool = False,
    rotation: Mapping[str, Array] | None = None,
) -> Prediction:
    settings, request = launcher.arcstride_throw, prepare(context, launcher, rotation)
    throw = replace(request.throw, max_bounces=0) if to_first_contact else request.throw
    flight = None
    if settings.catch and settings.target:
        flight = _caught(throw, request, target_of(context, launcher, request), grip_of(settings, throw))
    if flight is None:
        # A catcher who is not going to catch it is in the way like anyone else.
        everyone = replace(request.filter, ignored=frozenset())
        flight = throw.fly(
            collision_world.of_scene(context, request.colliders, everyone, request.clock, throw.duration)
        )
    return Prediction(request, flight, bodies.forward_axis(settings) if bodies.is_arrow(settings) else None)


def grip_of(settings: Any, throw: Throw) -> float:
    """Return how far from its centre the projectile is caught: a hand takes a disc by the rim."""
    by_the_rim = settings.kind == "DISC" and settings.target.pose and settings.target_bone
    return _RIM_GRIP * throw.projectile.radius if by_the_rim else 0.0


def _caught(throw: Throw, request: ThrowRequest, target: Target, grip: float) -> Flight | None:
    """Most catches come before any bounce, which spares flying the rest."""
    for bounces in sorted({0, throw.max_bounces}):
        flight = replace(throw, max_bounces=bounces).fly(request.world)
        if (time := flight.first_approach(target.track, throw.projectile.radius + _CATCH_REACH)) is not None:
            return flight.until(_first_within(flight, target.track, grip, time), Ending.CAUGHT)
    return None


def _first_within(flight: Flight, track: Track, distance: float, closest: float) -> float:
    """Return when the approach that is closest at a time came within a distance, or that time if it never does."""

    def beyond(time: float) -> float:
        return float(np.linalg.norm(flight.positions(np.array([time])) - track.at(time))) - distance

    if beyond(closest) >= 0:
        return closest
    for inside, earlier in pairwise(np.arange(closest, 0, -0.005)):
        if beyond(earlier) > 0:
            return float(np.interp(0, [beyond(inside), beyond(earlier)], [inside, earlier]))
    return closest
