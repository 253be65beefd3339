"""Finds where a tumbling shape touches, or is about to touch, the scene."""

from math import hypot
from typing import NamedTuple

import numpy as np

from .. import quaternions as quat
from ..quaternions import Array
from .flight import State
from .shapes import Shape
from .surroundings import Near, Surroundings
from .vectors import Vector, axes, dot, plus, triple

_MANY = 10  # probes awake


class Touch(NamedTuple):
    gap: float
    arm: Vector  # from the centre of mass
    near: Near  # its normal is the way the surface pushes


class Feelers:
    """A shape's probes. Each sleeps until the shape has moved far enough for it to matter."""

    def __init__(self, shape: Shape, world: Surroundings) -> None:
        self.shape, self.world = shape, world
        self.slack = np.zeros(len(shape.probes))

    def feel(self, state: State, moved: float, ahead: float, away: Vector) -> list[Touch]:
        """Return the touches with gaps under `ahead`, given how far any point has moved since the last call.

        `away` leads from the nearest surface.
        """
        shape, centre, time = self.shape, state.position, state.time
        rotation = np.array(axes(state.attitude))
        self.slack -= moved
        awake = np.flatnonzero(self.slack < ahead)
        if len(awake) > _MANY:
            # One look from out in the open vouches for every probe that lies well inside the clear space around it.
            far = 8 * shape.radius
            near = self.world.nearest(plus(centre, away, far), time, 2 * far)
            room = (near.distance if near else 2 * far) - quat.length(shape.probes[awake] - far * (rotation @ away))
            self.slack[awake] = room - shape.spacing
            awake = awake[self.slack[awake] < ahead]
        limit = shape.spacing + ahead + shape.radius
        probes, tips = (shape.probes[awake] @ rotation).tolist(), (shape.tips[awake] @ rotation).tolist()
        touches, faces, slack = [], {}, []
        for probe, tip in zip(probes, tips, strict=True):
            near = self.world.nearest(plus(centre, probe), time, limit)
            slack.append((near.distance if near else limit) - shape.spacing)
            if near and slack[-1] < ahead:
                touches.append(touch := self._touch(near, probe, tip, rotation))
                if shape.is_round and touch.gap < ahead + 0.01 * shape.radius:
                    faces[tuple(round(part, 2) for part in touch.near.normal)] = touch.near.normal
        self.slack[awake] = slack
        # A rim touches between its probes, where it leans farthest toward each surface.
        for normal in faces.values():
            across = plus(normal, triple(rotation[2]), -dot(normal, triple(rotation[2])))
            if (size := hypot(*across)) > 1e-3:
                probe = plus((0, 0, 0), across, (shape.rounding - shape.radius) / size)
                if near := self.world.nearest(plus(centre, probe), time, limit):
                    touches.append(self._touch(near, probe, probe, rotation))
        return [touch for touch in touches if touch.gap < ahead]

    def _touch(self, near: Near, probe: Vector, tip: Vector, rotation: Array) -> Touch:
        shape, normal = self.shape, near.normal
        spot = plus(probe, normal, -near.distance)
        if not near.on_face:
            gap, outward = shape.gap_to(rotation @ spot)
            return Touch(gap, spot, near._replace(normal=triple(-outward @ rotation)))
        if dot(spot, normal) > 0 and near.distance < shape.depth:
            # The probe has slipped through a thin face; the centre knows which side is right.
            normal = (-normal[0], -normal[1], -normal[2])
            near = near._replace(normal=normal)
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
        apart = np.minimum(apart, quat.length(places - places[chosen[-1]]))
        apart[chosen[-1]] = -np.inf
        chosen.append(int((apart + favour).argmax()))
    return [touches[index] for index in chosen]
