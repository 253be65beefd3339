"""Keys a projectile: in the hand, along its flight, and with whatever catches it."""

from collections.abc import Callable
from functools import partial

import bpy
import numpy as np
from scipy.interpolate import CubicSpline

from ...core import quaternions as quat
from ...core.errors import Refusal
from ...core.flight.flight import Ending
from ...core.flight.key_fitting import fit_keys, spaced
from ...core.quaternions import Array
from .. import Job, keys, scene, timeline
from ..subjects import bake_records, stands_for
from . import bodies, key_layers, lines, shots
from .key_layers import Layer
from .shots import Prediction

_PLACE_TOLERANCE = 3e-4  # m, between the keys of a full bake
_TURN_TOLERANCE = 0.004  # rad
_DRAW_IN_TIME = 0.12  # s
# A place in metres and a rotation, for any frames.
_Poses = Callable[[Array], tuple[Array, Array]]


def bake_all(context: bpy.types.Context, launchers: list[bpy.types.Object]) -> Job[list[Prediction]]:
    """Bake launchers that each have their own projectile."""
    props, others, own_keys = [checked_projectile(context, launcher) for launcher in launchers], [], []
    for launcher, prop in zip(launchers, props, strict=True):
        key_layers.keep(prop)
        others.append(layers := [layer for layer in key_layers.lift_all(prop) if _is_another(layer, launcher)])
        own_keys.append(key_layers.transform_key_frames(prop))
        # An object must be as its earlier throws leave it, for this one to take over without a jump.
        key_layers.lay_all(prop, [layer for layer in layers if layer.release < launcher.arcstride_throw.start_frame])
    context.view_layer.update()
    bodies.forms_of(context, props, scene.metres_per_unit(context.scene))
    predictions = []
    for launcher, layers, frames in zip(launchers, others, own_keys, strict=True):
        yield len(predictions) / len(launchers), f"Baking {launcher.name}"
        predictions.append(made := shots.predict(context, launcher))
        layers.append(
            Layer(launcher, made.shot.clock.start, made.signature, _channels(context, launcher, made, frames))
        )
    for prop, layers in zip(props, others, strict=True):
        key_layers.lift_all(prop)
        key_layers.lay_all(prop, layers)
    for launcher, prediction in zip(launchers, predictions, strict=True):
        lines.show(context, launcher, prediction)
    return predictions


def _is_another(layer: Layer, launcher: bpy.types.Object) -> bool:
    """A deleted launcher's keys stay, unless this throw starts with them and so stands in for it."""
    if layer.launcher and layer.launcher.users_collection:
        return not stands_for(launcher, layer.launcher)
    return layer.release != launcher.arcstride_throw.start_frame


def clear(launcher: bpy.types.Object) -> None:
    for item in (items := baked_objects(launcher)):
        key_layers.keep(item)
        key_layers.lay_all(
            item, [layer for layer in key_layers.lift_all(item) if not stands_for(launcher, layer.launcher)]
        )
    for item in items:
        key_layers.drop_empty_action(item)


def baked_objects(launcher: bpy.types.Object) -> list[bpy.types.Object]:
    local = (item for item in bpy.data.objects if not item.library)
    return [item for item in local if any(stands_for(launcher, record.launcher) for record in bake_records(item))]


def checked_projectile(context: bpy.types.Context, launcher: bpy.types.Object) -> bpy.types.Object:
    prop = launcher.arcstride_throw.projectile
    if not prop or prop.name not in context.scene.objects:
        raise Refusal("the throw has no projectile in this scene to key")
    if prop.library:
        raise Refusal(f"'{prop.name}' is linked from another file, so it cannot be keyed")
    if prop.rigid_body and prop.rigid_body.type == "ACTIVE" and not prop.rigid_body.kinematic:
        raise Refusal(f"'{prop.name}' is an active rigid body, which would override its keys")
    for constraint in prop.constraints:
        if constraint.enabled and constraint.influence > 0:
            raise Refusal(f"the constraint '{constraint.name}' would pull '{prop.name}' off its flight")
    if prop.animation_data and prop.animation_data.use_tweak_mode:
        raise Refusal(f"'{prop.name}' has an NLA strip open for editing; leave tweak mode first")
    return prop


def _interpolated(frames: Array, matrices: Array) -> Callable[[Array], Array]:
    if len(frames) < 2 or not np.ptp(matrices, axis=0).any():
        return lambda wanted: np.broadcast_to(matrices[0], (len(wanted), 4, 4))
    return CubicSpline(frames, matrices)


def _rotations(matrices: Array) -> Array:
    left, _, right = np.linalg.svd(matrices[:, :3, :3])
    axes = left @ right
    return quat.from_matrix(axes * np.sign(np.linalg.det(axes))[:, None, None])


def _carried(
    context: bpy.types.Context,
    by: bpy.types.Object,
    bone: str,
    frames: Array,
    grasp: float,
    flying: _Poses,
    unit: float,
) -> _Poses:
    """Return poses that stay fixed to a carrier as they are on the frame `grasp`."""
    carrier = _interpolated(frames, timeline.world_matrices(context, by, bone, frames, True))
    (place,), (attitude,), home = *flying(np.array([grasp])), carrier(np.array([grasp]))
    back = quat.inverse(_rotations(home)[0])

    def poses(wanted: Array) -> tuple[Array, Array]:
        matrices = carrier(wanted)
        turns = quat.multiply(_rotations(matrices), back)
        return matrices[:, :3, 3] * unit + quat.rotate(turns, place - home[0, :3, 3] * unit), quat.multiply(
            turns, attitude
        )

    return poses


def _drawn_in(carried: _Poses, hand: Array, hold: float, grasp: float, frames_taken: float) -> _Poses:
    """Close the gap of a catch that was only near enough, until the centre is `hold` from the hand."""
    (place,), (attitude,) = carried(np.array([grasp]))
    gap = quat.rotate(quat.inverse(attitude), hand - place)
    slack = quat.unit(gap) * max(float(quat.length(gap)) - hold, 0)

    def poses(wanted: Array) -> tuple[Array, Array]:
        places, attitudes = carried(wanted)
        left = np.clip(1 - (wanted - grasp) / frames_taken, 0, 1)[:, None]
        return places + (1 - left**2) * quat.rotate(attitudes, slack), attitudes

    return poses


def _whole_frames(first: float, last: float) -> Array:
    return np.arange(np.ceil(first), np.floor(last) + 1)


def _story(
    context: bpy.types.Context, launcher: bpy.types.Object, prediction: Prediction, own_keys: Array
) -> tuple[_Poses, Array]:
    """Return the projectile's poses from first to last, and the frames on which its motion has a corner."""
    settings, shot, flight = launcher.arcstride_throw, prediction.shot, prediction.flight
    release, end = shot.clock.frame(np.array([0, flight.duration])).tolist()
    # Holding reaches to the scene's ends, or to the artist's nearest keys, or back to an earlier throw.
    first = max(context.scene.frame_start, np.floor(own_keys[own_keys < release].max(initial=-np.inf)) + 1)
    first = release if bake_records(settings.projectile) else first
    last = min(context.scene.frame_end, np.ceil(own_keys[own_keys > end].min(initial=np.inf)) - 1)

    def flying(frames: Array) -> tuple[Array, Array]:
        return prediction.poses(np.clip(shot.clock.time(frames), 0, flight.duration), settings.visual_spin)

    before = after = flying
    corners = [release, end, *shot.clock.frame(np.array([hit.time for hit in flight.contacts]))]
    if launcher.session_uid in shot.survey.animated and first < release:
        before = _carried(context, launcher, "", _whole_frames(first, release), release, flying, shot.unit)
        corners.append(first)
    carrier, bone = None, ""
    if flight.ending is Ending.CAUGHT:
        carrier, bone = settings.target, settings.target_bone if settings.target.pose else ""
    elif flight.ending is Ending.STUCK:
        carrier = context.scene.objects.get(flight.contacts[-1].collider)
    if carrier and carrier.session_uid in shot.survey.animated and last > end:
        after = _carried(
            context, carrier, bone, spaced(np.array([end]), _whole_frames(end, last)), end, flying, shot.unit
        )
        corners.append(last)
        if bone:
            hand = timeline.world_matrices(context, carrier, bone, np.array([end]), True)[0, :3, 3] * shot.unit
            hold = shots.grip_of(settings, shot.throw) or shot.throw.projectile.core
            after = _drawn_in(after, hand, hold, end, _DRAW_IN_TIME * shot.clock.frames_per_second)

    def poses(frames: Array) -> tuple[Array, Array]:
        places, attitudes = flying(frames)
        for part, within in ((before, frames < release), (after, frames > end)):
            if part is not flying and within.any():
                places[within], attitudes[within] = part(frames[within])
        return places, attitudes

    return poses, np.array(corners)


def _channels(
    context: bpy.types.Context, launcher: bpy.types.Object, prediction: Prediction, own_keys: Array
) -> dict[key_layers.Channel, keys.KeyTable]:
    settings, shot = launcher.arcstride_throw, prediction.shot
    prop, mode = settings.projectile, settings.projectile.rotation_mode
    poses, corners = _story(context, launcher, prediction, own_keys)
    every_frame = spaced(corners, _whole_frames(corners.min(), corners.max()))
    moves = bool(prop.parent) and prop.parent.session_uid in shot.survey.animated

    parent_space = partial(timeline.parent_space, prop)
    parents = _interpolated(
        every_frame, timeline.over_frames(context, every_frame, parent_space) if moves else parent_space()[None]
    )
    path = keys.rotation_path(mode)
    present = np.array(getattr(prop, path)[:])
    delta, mirroring = _beside_the_channels(prop, present)

    def locations(frames: Array) -> Array:
        places, attitudes = poses(frames)
        origins, spaces = (places - quat.rotate(attitudes, shot.centre)) / shot.unit, parents(frames)
        return (
            np.linalg.solve(spaces[:, :3, :3], (origins - spaces[:, :3, 3])[..., None])[..., 0] - prop.delta_location[:]
        )

    def rotations(frames: Array) -> Array:
        spaces = quat.multiply(_rotations(parents(frames if moves else frames[:1])), delta)
        return keys.rotation_values(
            quat.multiply(quat.inverse(spaces), quat.multiply(poses(frames)[1], mirroring)), mode, present
        )

    # Often enough that no turn can hide between two looks.
    fastest = max(np.hypot.reduce(state.spin) for state in prediction.flight.states) / shot.clock.frames_per_second
    checks = np.union1d(
        every_frame, np.arange(corners.min(), corners.max(), 1 / np.clip(np.ceil(fastest / 0.8), 2, 64))
    )
    place, turn = _tolerances(prop, shot, settings.tolerance * shot.unit if settings.sparse else _PLACE_TOLERANCE)
    start = spaced(corners, np.zeros(0)) if settings.sparse else every_frame
    fitted = {"location": fit_keys(locations, start, place, checks), path: fit_keys(rotations, start, turn, checks)}
    return {
        (name, index): keys.bezier_table(
            fit.frames, fit.values[:, index], fit.arriving[:, index], fit.leaving[:, index]
        )
        for name, fit in fitted.items()
        for index in range(fit.values.shape[1])
    }


def _beside_the_channels(prop: bpy.types.Object, channels: Array) -> tuple[Array, Array]:
    """Return what an object's rotation channels leave out: its delta before them, and a mirroring scale after."""
    mode, delta = prop.rotation_mode, prop.delta_rotation_quaternion.normalized()
    delta = delta if mode == "QUATERNION" else prop.delta_rotation_euler.to_quaternion()
    delta = quat.IDENTITY if mode == "AXIS_ANGLE" else np.array(delta)
    own = quat.multiply(delta, keys.rotations_from(channels[None], mode)[0])
    keyed = quat.multiply(_rotations(timeline.parent_space(prop)[None])[0], own)
    return delta, quat.multiply(quat.inverse(np.array(prop.matrix_world.to_quaternion())), keyed)


def _tolerances(prop: bpy.types.Object, shot: shots.Shot, metres: float) -> tuple[float, float]:
    """Share an error in the world between the location's and the rotation's channels."""
    place = 0.7 * metres / shot.unit / float(np.linalg.svd(timeline.parent_space(prop)[:3, :3])[1].max())
    turn = max(_TURN_TOLERANCE, min(0.5 * metres / max(shot.form.size, 1e-6), 0.05))
    turn = min(turn, 0.25 * metres / max(float(quat.length(shot.centre)), 1e-9))
    return place, turn / 2 if prop.rotation_mode == "QUATERNION" else turn
