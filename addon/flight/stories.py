"""A projectile's whole story: in the hand, along its flight, and with whatever catches it."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, floor, inf

import bpy
import numpy as np

from ...core.flight.flight import Ending
from ...core.math import quaternions as quat
from ...core.math import vectors as vec
from ...core.math.key_fitting import spaced
from ...core.math.vectors import Array
from .. import scene, spaces, stack, tracks
from . import requests, strip_layers
from .requests import Prediction

_DRAW_IN_TIME = 0.12  # s
_VOLLEY_HOLD = 1.0  # s for which a hand holds each copy; if it held all from the start, keys would grow as the square
# A place in metres and a rotation, for any frames.
Poses = Callable[[Array], tuple[Array, Array]]


@dataclass(frozen=True)
class Story:
    poses: Poses
    corners: Array  # the frames on which its motion has a corner, its first and last among them
    appears: bool  # whether it is to be out of sight before its first frame


def whole_frames(first: float, last: float) -> Array:
    return np.arange(np.ceil(first), np.floor(last) + 1)


def own_frames(prop: bpy.types.Object) -> list[stack.Span]:
    """Return when an object's own animation has it: on each key of the active action, and throughout each strip."""
    found = []
    for layer in stack.layers(prop):
        if layer.track:
            found += filter(None, [strip_layers.own_span(layer)])
        else:
            curves = [curve for curve in layer.curves if curve.data_path in spaces.POSE_PATHS]
            found += {(key.co.x,) * 2 for curve in curves for key in curve.keyframe_points}
            found += [curve.range()[:] for curve in curves if curve.sampled_points]
    return found


def hold_start(context: bpy.types.Context, throw: bpy.types.PropertyGroup, release: float, is_copy: bool) -> float:
    """Return the earliest frame from which a moving launcher may carry its projectile."""
    start = scene.frame_range(context.scene)[0]
    held = ceil(max(_VOLLEY_HOLD * scene.frame_rate(context.scene), throw.volley_interval))
    return max(start, release - held) if is_copy else start


def of(
    context: bpy.types.Context,
    launcher: bpy.types.Object,
    prediction: Prediction,
    sources: spaces.Sources,
    own: list[stack.Span],
    was_thrown: bool,
) -> Story:
    """A parent, a driver or an earlier throw keeps the projectile until the release."""
    settings, request, flight = launcher.arcstride_throw, prediction.request, prediction.flight
    release, end = request.clock.frame(np.array([0, flight.duration])).tolist()
    # Holding reaches to the scene's ends, or to the artist's nearest keys.
    start, finish = scene.frame_range(context.scene)
    earliest = hold_start(context, settings, release, bool(settings.volley_of))
    let_go = max((floor(min(last, release)) + 1 for first, last in own if first <= release), default=-inf)
    is_free = not (was_thrown or sources.rides or sources.driven.difference(spaces.SCALES))
    first, last = max(earliest, let_go) if is_free else release, min(finish, np.ceil(stack.resumes(own, end)) - 1)

    def flying(frames: Array) -> tuple[Array, Array]:
        return prediction.poses(np.clip(request.clock.time(frames), 0, flight.duration), settings.visual_spin)

    before = after = flying
    corners = [release, end, *request.clock.frame(np.array([hit.time for hit in flight.contacts]))]
    if launcher.session_uid in request.colliders.animated and first < release:
        before = _carried(context, launcher, "", whole_frames(first, release), release, flying, request.unit)
        corners.append(first)
    carrier, bone = None, ""
    if flight.ending is Ending.CAUGHT:
        carrier, bone = settings.target, settings.target_bone if settings.target.pose else ""
    elif flight.ending is Ending.STUCK:
        carrier = context.scene.objects.get(flight.contacts[-1].collider)
    if carrier and carrier.session_uid in request.colliders.animated and last > end:
        frames = spaced(np.array([end]), whole_frames(end, last))
        after = _carried(context, carrier, bone, frames, end, flying, request.unit)
        if bone:
            hand = tracks.world_matrices(context, carrier, bone, np.array([end]), True)[0, :3, 3] * request.unit
            hold = requests.grip_of(settings, request.throw) or request.throw.projectile.inner_radius
            after = _drawn_in(after, hand, hold, end, _DRAW_IN_TIME * request.clock.frames_per_second)
    # To lie still, it needs keys for as long as a parent or a driver would move it.
    if last > end and (after is not flying or sources.rides or sources.driven):
        corners.append(last)

    def poses(frames: Array) -> tuple[Array, Array]:
        places, attitudes = flying(frames)
        for part, within in ((before, frames < release), (after, frames > end)):
            if part is not flying and within.any():
                places[within], attitudes[within] = part(frames[within])
        return places, attitudes

    return Story(poses, np.array(corners), before is not flying and earliest > start and not own)


def _carried(
    context: bpy.types.Context,
    by: bpy.types.Object,
    bone: str,
    frames: Array,
    grasp: float,
    flying: Poses,
    unit: float,
) -> Poses:
    """Return poses that stay fixed to a carrier as they are on the frame `grasp`."""
    carrier = spaces.interpolated(frames, tracks.world_matrices(context, by, bone, frames, True))
    (place,), (attitude,), home = *flying(np.array([grasp])), carrier(np.array([grasp]))
    back = quat.inverse(spaces.rotations_of(home)[0])

    def poses(wanted: Array) -> tuple[Array, Array]:
        matrices = carrier(wanted)
        turns = quat.multiply(spaces.rotations_of(matrices), back)
        return matrices[:, :3, 3] * unit + quat.rotate(turns, place - home[0, :3, 3] * unit), quat.multiply(
            turns, attitude
        )

    return poses


def _drawn_in(carried: Poses, hand: Array, hold: float, grasp: float, frames_taken: float) -> Poses:
    """Close the gap of a catch that was only near enough, until the centre is `hold` from the hand."""
    (place,), (attitude,) = carried(np.array([grasp]))
    gap = quat.rotate(quat.inverse(attitude), hand - place)
    slack = vec.unit(gap) * max(float(vec.length(gap)) - hold, 0)

    def poses(wanted: Array) -> tuple[Array, Array]:
        places, attitudes = carried(wanted)
        left = np.clip(1 - (wanted - grasp) / frames_taken, 0, 1)[:, None]
        return places + (1 - left**2) * quat.rotate(attitudes, slack), attitudes

    return poses
