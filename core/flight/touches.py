"""Finds where a tumbling shape touches, or is about to touch, the scene."""

from dataclasses import replace
from math import dist, hypot, inf
from typing import NamedTuple

import numpy as np

from ..math import vectors as vec
from ..math.triples import Vector, axes, dot, plus, triple
from ..math.vectors import Array
from .collision_world import CollisionWorld, SurfaceHit
from .flight import State
from .shapes import Shape

_MANY = 10  # probes awake
_SPARE = 1e-3  # m


class Touch(NamedTuple):
    gap: float
    arm: Vector  # from the centre of mass
    near: SurfaceHit  # its normal is the way the surface pushes


class Feelers:
    """A shape's probes. Each sleeps until the shape has moved far enough for it to matter."""

    def __init__(self, shape: Shape, world: CollisionWorld) -> None:
        self.shape, self.world = shape, world
        self.slack = np.zeros(len(shape.probes))

    def _open_space(self, state: State, away: Vector) -> tuple[Vector, float]:
        """Return the centre, in the shape's axes, and the radius of a large clear ball. One look vouches for it all."""
        far = 8 * self.shape.radius
        near = self.world.nearest(plus(state.position, away, far), state.time, 2 * far)
        x, y, z = axes(state.attitude)
        return (far * dot(x, away), far * dot(y, away), far * dot(z, away)), near.distance if near else 2 * far

    def stays_clear(self, before: State, after: State, away: Vector) -> bool:
        """Return whether the shape keeps off still surfaces between two states. `away` leads from the nearest."""
        centre, room = self._open_space(before, away)
        travel = plus(after.position, before.position, -1)
        later = plus(centre, triple(dot(axis, travel) for axis in axes(before.attitude)), -1)
        swing = 2 * dist(before.attitude, after.attitude) * self.shape.radius
        return max(self.shape.farthest_from(centre), self.shape.farthest_from(later)) + swing < room - _SPARE

    def feel(self, state: State, moved: float, ahead: float, away: Vector) -> list[Touch]:
        """Return the touches with gaps under `ahead`, given how far any point has moved since the last call."""
        shape, centre, time = self.shape, state.position, state.time
        rotation = np.array(axes(state.attitude))
        self.slack -= moved
        (awake,) = (self.slack < ahead).nonzero()
        if len(awake) > _MANY:
            middle, room = self._open_space(state, away)
            self.slack[awake] = room - vec.length(shape.probes[awake] - middle) - shape.spacing
            awake = awake[self.slack[awake] < ahead]
        spacing, nearest = shape.spacing, self.world.nearest
        limit, within = spacing + ahead + shape.radius, ahead + 0.01 * shape.radius
        probes, tips = (shape.probes[awake] @ rotation).tolist(), (shape.tips[awake] @ rotation).tolist()
        too_far = within + shape.rounding if shape.is_round else inf
        touches, faces, slack = [], {}, []
        for probe, tip in zip(probes, tips, strict=True):
            near = nearest(plus(centre, probe), time, limit)
            slack.append((near.distance if near else limit) - spacing)
            # Over a face, a round shape's gap is plain, and most are too wide to matter.
            if near and slack[-1] < ahead and not (near.on_face and near.distance > too_far):
                touches.append(touch := self._touch(near, probe, tip, rotation))
                if shape.is_round and touch.gap < within:
                    x, y, z = touch.near.normal
                    faces[round(100 * x), round(100 * y), round(100 * z)] = x, y, z
        self.slack[awake] = slack
        # A rim touches between its probes, where it leans farthest toward each surface.
        for normal in faces.values():
            across = plus(normal, triple(rotation[2]), -dot(normal, triple(rotation[2])))
            if (size := hypot(*across)) > 1e-3:
                probe = plus((0, 0, 0), across, (shape.rounding - shape.radius) / size)
                if near := nearest(plus(centre, probe), time, limit):
                    touches.append(self._touch(near, probe, probe, rotation))
        return [touch for touch in touches if touch.gap < ahead]

    def _touch(self, near: SurfaceHit, probe: Vector, tip: Vector, rotation: Array) -> Touch:
        shape, normal = self.shape, near.normal
        spot = plus(probe, normal, -near.distance)
        if not near.on_face:
            gap, outward = shape.gap_to(rotation @ spot)
            return Touch(gap, spot, replace(near, normal=triple(-outward @ rotation)))
        if dot(spot, normal) > 0 and near.distance < shape.depth:
            # The probe has slipped through a thin face; the centre knows which side is right.
            normal = (-normal[0], -normal[1], -normal[2])
            near = replace(near, normal=normal)
        return Touch(dot(plus(tip, spot, -1), normal) - shape.rounding, plus(tip, normal, -shape.rounding), near)


def fewest(touches: list[Touch], urgency: list[float], size: float, most: int = 5) -> list[Touch]:
    """Return the most urgent touch, then those farthest from the ones chosen, which hold a body as well as all."""
    if len(touches) <= most:
        return touches
    places = np.array([(*touch.arm, *touch.near.normal) for touch in touches]) * [1, 1, 1, size, size, size]
    favour = 30 * np.array(urgency)
    chosen = [int(favour.argmax())]
    apart = np.full(len(touches), np.inf)
    while len(chosen) < most:
        apart = np.minimum(apart, vec.length(places - places[chosen[-1]]))
        apart[chosen[-1]] = -np.inf
        chosen.append(int((apart + favour).argmax()))
    return [touches[index] for index in chosen]
