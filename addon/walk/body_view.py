"""What the sidebar and the viewport show of the body that is found in a rig. It changes no data."""

from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import bpy
import numpy as np
from mathutils import Vector

from ...core.errors import Refusal
from ...core.math import quaternions as quat
from ...core.math import vectors as vec
from ...core.math.vectors import Array, rotate_z
from ...core.rig.body import LEFT, UP, BodyPlan, heading
from ...core.rig.retarget.hands import find_hands
from ...core.rig.retarget.rest_stance import RestStance
from ...core.rig.skeleton import Skeleton
from .. import caches
from . import bodies, rigs

# The sides have the colours of their footprints.
_LEFT, _RIGHT, _TRUNK = (0.3, 0.8, 1.0, 1.0), (1.0, 0.55, 0.1, 1.0), (0.9, 0.9, 0.9, 1.0)
_UNSURE = (1.0, 0.1, 0.35, 1.0)
_HEAD_LENGTH = 0.15  # leg lengths, as it is drawn

# The picture. Widths are shares of its side.
_BACKGROUND, _OTHER_BONES = (0.08, 0.08, 0.08, 1.0), (0.24, 0.24, 0.24, 1.0)
_MARGIN, _LIMB_WIDTH, _THIN_WIDTH, _JOINT_WIDTH = 0.07, 0.016, 0.006, 0.034

Colour = tuple[float, float, float, float]


class Point(NamedTuple):
    bone: int
    offset: tuple[float, ...] = (0, 0, 0)  # in the bone's axes


class Link(NamedTuple):
    start: Point
    end: Point
    colour: Colour


class Joint(NamedTuple):
    role: str
    point: Point
    colour: Colour


@dataclass(frozen=True, eq=False)
class BodyView:
    cause: str = ""  # why no body is found
    skeleton: Skeleton | None = None
    body: BodyPlan | None = None
    names: dict[str, str] = field(default_factory=dict)  # of the armature's bone for each role that has one
    joints: list[Joint] = field(default_factory=list)
    limbs: list[Link] = field(default_factory=list)  # the spine too
    fingers: list[Link] = field(default_factory=list)

    @property
    def unsure(self) -> frozenset[str]:
        return self.body.unsure if self.body else frozenset()


def of(rig: bpy.types.Object) -> BodyView:
    """Return the view of a rig. A redraw costs one look-up, until Blender reports an edit."""
    key = rig.session_uid, *bodies.mapping(rig).items()
    if key not in caches.store.body_views:
        caches.store.body_views[key] = _read(rig)
    return caches.store.body_views[key]


def _read(rig: bpy.types.Object) -> BodyView:
    try:
        found = bodies.found_body(rig)
    except Refusal as cause:
        return BodyView(str(cause))
    candidates = [(found.rest_pose.skeleton, found.body)]
    if (cached := caches.store.databases.get(rig.session_uid)) and not bodies.mapping(rig):
        # The rig's own clips may have shown a body that its rest pose does not.
        candidates.append((cached.database.clips[0].motion.skeleton, cached.database.body))
    for skeleton, body in candidates:
        stand_ins = frozenset(skeleton.names).difference(rig.data.bones.keys())
        if body and stand_ins <= {skeleton.names[hand] for hand in body.hands}:
            return _view(skeleton, body, body.unsure, stand_ins)
    return BodyView(f"no body is found in '{rig.name}': {found.cause}")


@lru_cache(4)
def _view(skeleton: Skeleton, body: BodyPlan, unsure: frozenset[str], stand_ins: frozenset[str]) -> BodyView:
    """`stand_ins` are the hands that the armature lacks. `unsure` is given because equal bodies may differ in it."""

    def point(bone: int, offset: Array | None = None) -> Point:
        if skeleton.names[bone] in stand_ins:
            return Point(skeleton.parents[bone], tuple(skeleton.offsets[bone]))
        return Point(bone) if offset is None else Point(bone, tuple(offset))

    roles = {role: bone for role, bone in body.roles.items() if bone is not None}
    doubted = {bone for role, bone in roles.items() if role in unsure}

    def links(points: list[Point], colour: Colour) -> list[Link]:
        return [Link(start, end, _UNSURE if start.bone in doubted else colour) for start, end in pairwise(points)]

    stance = RestStance(skeleton, body)
    crown = point(body.head, quat.rotate(quat.inverse(stance.rotation(body.head)), _HEAD_LENGTH * body.leg_length * UP))
    limbs, fingers = links([*map(point, stance.chain_between(body.hips, body.head)), crown], _TRUNK), []
    for leg in body.legs:
        joints = [body.hips, leg.thigh, leg.knee, leg.ankle]
        limbs += links([*map(point, joints), point(leg.ankle, leg.ball(skeleton))], _colour(leg.side))
    for hand in find_hands(stance):
        arm = hand.arm
        limbs += links([point(bone) for bone in (body.chest, *arm.bones) if bone is not None], _colour(arm.side))
        for digit in hand.digits:
            fingers += links([point(bone) for bone in (arm.hand, *digit.bones)], _colour(arm.side))

    def colour_of(role: str) -> Colour:
        return _UNSURE if role in unsure else {"left": _LEFT, "right": _RIGHT}.get(role.rpartition("_")[2], _TRUNK)

    return BodyView(
        skeleton=skeleton,
        body=body,
        names={role: skeleton.names[bone] for role, bone in roles.items() if skeleton.names[bone] not in stand_ins},
        joints=[Joint(role, point(bone), colour_of(role)) for role, bone in roles.items()],
        limbs=limbs,
        fingers=fingers,
    )


def _colour(side: int) -> Colour:
    return _LEFT if side == LEFT else _RIGHT


def in_world(rig: bpy.types.Object, view: BodyView, points: list[Point]) -> list[Vector]:
    """Return where some of a view's points are in the rig's present pose."""
    if not view.skeleton:
        return []
    names, bones, scale = view.skeleton.names, rig.pose.bones, rigs.stance(rig).scale
    return [rig.matrix_world @ (bones[names[bone]].matrix @ (Vector(offset) / scale)) for bone, offset in points]


def picture(view: BodyView, size: int) -> Array:
    """Return RGBA pixels of the standing body from the front, over the rig's other bones."""
    pixels = np.full((size, size, 4), _BACKGROUND, np.float32)
    if not (view.skeleton and view.body):
        return pixels
    rest, facing = view.skeleton.rest, heading(view.skeleton.rest, view.body.legs)[0]

    def from_front(point: Point) -> Array:
        return rotate_z(rest.point(point.bone, np.array(point.offset, float))[0], -facing)[1:]

    shown = np.array([from_front(point) for link in (*view.limbs, *view.fingers) for point in link[:2]])
    centre, span = (shown.min(axis=0) + shown.max(axis=0)) / 2, np.ptp(shown, axis=0).max() / (1 - 2 * _MARGIN)
    parents = view.skeleton.parents
    below_hips = (bone for bone in range(len(parents)) if view.body.hips in view.skeleton.chain(bone)[:-1])
    others = [Link(Point(parents[bone]), Point(bone), _OTHER_BONES) for bone in below_hips]
    dots = [Link(joint.point, joint.point, joint.colour) for joint in view.joints]
    layers = (others, _THIN_WIDTH), (view.fingers, _THIN_WIDTH), (view.limbs, _LIMB_WIDTH), (dots, _JOINT_WIDTH)
    for links, width in layers:
        for *ends, colour in links:
            start, end = (size * (0.5 + (from_front(point) - centre) / span) for point in ends)
            _draw_line(pixels, start, end, size * width / 2, colour)
    return pixels


def _draw_line(pixels: Array, start: Array, end: Array, radius: float, colour: Colour) -> None:
    """Draw a line with round ends and smooth edges."""
    corners = np.array([np.minimum(start, end) - radius - 1, np.maximum(start, end) + radius + 2])
    (left, bottom), (right, top) = corners.clip(0, len(pixels)).astype(int)
    rows, columns = np.mgrid[bottom:top, left:right].reshape(2, -1)
    distances = vec.nearest_on_segments(start - np.c_[columns, rows], (end - start)[None])[1]
    cover = np.clip(radius + 0.5 - distances, 0, 1)[:, None]
    pixels[rows, columns] += cover * (colour - pixels[rows, columns])
