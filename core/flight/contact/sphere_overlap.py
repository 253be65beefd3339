"""Finds a rolling sphere's contacts after a step, and removes any overlap that the step has left."""

from dataclasses import replace
from math import hypot, sqrt

from ...math.triples import ZERO, Vector, dot, lerp, plus, scaled
from ..air import Air
from ..collision_world import CollisionWorld, SurfaceHit
from ..flight import State
from ..materials import BOUNCE_SPEED
from ..separation import least_separation, separating_velocity
from ..sweep import CONTACT_TOLERANCE
from .sphere_solver import Sphere

SAME_SURFACE_COSINE = 0.98  # between two normals; above it, a contact continues the last step's
_SAME_FACE_COSINE = 0.9999  # between two normals; above it, two contacts are duplicates

_QUERY_SHIFT = 0.2  # radii toward a former contact, from where it is the nearest surface if it is still there
_SEPARATION_ITERATIONS = 6
_WEDGED_OVERLAP = 1 / 6  # of the contact margin; if more overlap remains, the ball is wedged

_REWIND_ITERATIONS = 4
_REWIND_SLACK = 0.01  # of the step; an impact that lies further before the step's start is not rewound to
_MAX_IMPACT_OVERLAP = 10 * CONTACT_TOLERANCE  # m

_MIN_STEP_FRACTION = 0.02  # a step that is cut short keeps this much of its time, so that time advances


def resolve_overlap(
    ball: Sphere,
    start: State,
    end: State,
    hit: SurfaceHit | None,
    contacts: list[SurfaceHit],
    margin: float,
    air: Air,
    world: CollisionWorld,
) -> tuple[list[State], list[SurfaceHit], float] | None:
    """Return the states to log for a step, the new contacts, and an impact speed; or None if the ball is wedged.

    `hit` is the surface nearest to the step's end, and `contacts` are those at its start. The impact speed is zero
    unless the ball has struck the last new contact, in which case the step has been cut short at that impact.
    """
    if hit is None:
        return [end], [], 0.0
    radius = ball.radius
    is_clear = hit.distance > radius - CONTACT_TOLERANCE
    if is_clear and len(contacts) == 1 and dot(hit.normal, contacts[0].normal) > SAME_SURFACE_COSINE:
        return [end], [hit], 0.0

    strikes = hit.distance < radius + CONTACT_TOLERANCE and hit.closing_speed(end.velocity) > BOUNCE_SPEED
    if strikes and (impact := _rewind_to_impact(start, end, hit, radius, world)):
        state, hit = impact
        return [state], [hit], hit.closing_speed(state.velocity)

    contacts = _refresh_contacts(end, hit, contacts, radius, margin, world)
    separated = _separate(end, contacts, radius, world)
    if separated is None:
        return None
    position, contacts = separated
    if min(contact.distance for contact in contacts) < radius - _WEDGED_OVERLAP * margin:
        return None
    if position is end.position:
        return [end], contacts, 0.0
    return _stop_at(position, ball, start, end, contacts, air), contacts, 0.0


def _rewind_to_impact(
    start: State, end: State, hit: SurfaceHit, radius: float, world: CollisionWorld
) -> tuple[State, SurfaceHit] | None:
    """Return the state and the surface at the moment within a step when the ball struck, if it can be found."""
    span = end.time - start.time
    fraction, state = 1.0, end
    for _ in range(_REWIND_ITERATIONS):
        closing = hit.closing_speed(state.velocity)
        if hit.distance > radius - CONTACT_TOLERANCE or closing < BOUNCE_SPEED:
            break
        fraction -= (radius - hit.distance) / (closing * span)
        if fraction < -_REWIND_SLACK:
            return None
        fraction = max(fraction, 0.0)
        state = State(
            start.time + fraction * span,
            lerp(start.position, end.position, fraction),
            lerp(start.velocity, end.velocity, fraction),
            lerp(start.spin, end.spin, fraction),
            end.attitude,
        )
        hit = world.nearest(state.position, state.time, radius - CONTACT_TOLERANCE) or replace(hit, distance=radius)
    if hit.closing_speed(state.velocity) > BOUNCE_SPEED and hit.distance > radius - _MAX_IMPACT_OVERLAP:
        return state, hit
    return None


def _refresh_contacts(
    state: State, nearest: SurfaceHit, former: list[SurfaceHit], radius: float, margin: float, world: CollisionWorld
) -> list[SurfaceHit]:
    """Return the nearest surface, and those of the former contacts that are still within the margin."""
    contacts = [nearest]
    shift = _QUERY_SHIFT * radius
    for contact in former:
        hit = world.nearest(plus(state.position, contact.normal, -shift), state.time, radius + margin - shift)
        if hit and all(dot(hit.normal, other.normal) < _SAME_FACE_COSINE for other in contacts):
            contacts.append(replace(hit, distance=hit.distance + shift * dot(contact.normal, hit.normal)))
    return contacts


def _separate(
    state: State, contacts: list[SurfaceHit], radius: float, world: CollisionWorld
) -> tuple[Vector, list[SurfaceHit]] | None:
    """Return the position moved out of all surfaces and the contacts there, or None if there is no room."""
    position = state.position
    for _ in range(_SEPARATION_ITERATIONS):
        if min(contact.distance for contact in contacts) > radius - CONTACT_TOLERANCE:
            break
        shift = least_separation([each.normal for each in contacts], [radius - each.distance for each in contacts])
        if shift is None or hypot(*shift) > radius:
            return None
        position = plus(position, shift)
        contacts = [replace(each, distance=each.distance + dot(shift, each.normal)) for each in contacts]
        if hit := world.nearest(position, state.time, radius - CONTACT_TOLERANCE):
            contacts = [each for each in contacts if dot(hit.normal, each.normal) < _SAME_FACE_COSINE]
            contacts.append(hit)
    return position, contacts


def _stop_at(
    position: Vector, ball: Sphere, start: State, end: State, contacts: list[SurfaceHit], air: Air
) -> list[State]:
    """Return two states at a position short of the step's end: arriving, then no longer moving into the contacts."""
    time, velocity, spin = end.time, end.velocity, end.spin
    displacement = plus(position, start.position, -1)
    if all(contact.velocity == ZERO for contact in contacts):
        # The ball gets there before the step ends, and pays for any height gained out of its kinetic energy.
        whole_step = plus(end.position, start.position, -1)
        fraction = dot(displacement, whole_step) / (dot(whole_step, whole_step) + 1e-30)
        time = start.time + (time - start.time) * min(max(fraction, _MIN_STEP_FRACTION), 1)
        potential_gain = -dot(air.gravity, plus(position, end.position, -1))
        if potential_gain > 0:
            kinetic = (dot(velocity, velocity) + ball.inertia * ball.radius**2 * dot(spin, spin)) / 2
            factor = sqrt(1 - potential_gain / kinetic) if kinetic > potential_gain else 0.0
            velocity, spin = scaled(velocity, factor), scaled(spin, factor)
    touching = [contact for contact in contacts if contact.distance < ball.radius + CONTACT_TOLERANCE] or contacts
    leaving = separating_velocity(velocity, touching) or velocity
    # The arriving velocity must lie along the displacement, or the cubic between the states would bulge.
    arriving = scaled(displacement, 1 / (time - start.time))
    arriving = scaled(arriving, min(hypot(*velocity) / (hypot(*arriving) + 1e-12), 1))
    return [State(time, position, arriving, spin, end.attitude), State(time, position, leaving, spin, end.attitude)]
