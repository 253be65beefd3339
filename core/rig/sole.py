"""The underside of a foot: measured from the mesh, or else assumed from the bones. Lengths are at adult size.

A sole's axes have their origin at the ball of the foot, with x forward, y left and z up when it lies flat.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.spatial import ConvexHull

from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.vectors import Array
from .body import LEFTWARD, UP, BodyPlan, Leg
from .skeleton import Motion, Skeleton

SHIN, FOOT, TOES = range(3)
MOST_TOE_BEND = 1.0  # rad

# Without a mesh:
_HEEL_BEHIND_ANKLE, _TOE_LENGTH, _HALF_WIDTH = 0.04, 0.08, 0.03  # m
_SHORTEST_FOOT = 0.02  # m from the ankle to the ball, seen from above; a shorter one does not show its direction

# Choosing the vertices whose weights are read:
_ABOVE_ANKLE, _LONGEST_SHOE = 0.05, 0.7  # m
_CELL = 0.01  # m; seen from above, only the lowest vertex in each square of this size is kept
_FEWEST_POINTS = 4

# Finding the face that a shoe stands on:
_TILT_COST = 0.05  # m/rad²; against the height of its middle, so that a rounded sole stays as it rests
_MOST_TILT = 0.7  # rad from the rest pose
# The points that are kept are those that touch the ground at some pitch and roll, in rad.
_PITCHES = (-1.5, -0.7, -0.35, -0.15, -0.04, 0.04, 0.15, 0.35, 0.6, 0.9, 1.2, 1.57)
_ROLLS = (-0.25, 0.0, 0.25)


@dataclass(frozen=True, eq=False)
class Sole:
    """The shin, the foot and the toes carry it. On some figures the shin has the whole heel."""

    axes: Array  # (3, 4): the sole's axes, as rotations in those of each of the three bones
    ankle: Array
    points: Array  # (points, 3): the few that can touch the ground
    weights: Array  # (points, 3)

    @property
    def bends(self) -> bool:
        return bool(self.weights[:, TOES].any())

    @property
    def heel(self) -> float:
        """How far forward of the ball the sole begins, which is negative."""
        return float(self.points[:, 0].min())

    @property
    def tip(self) -> float:
        return float(self.points[:, 0].max())

    @property
    def depth(self) -> float:
        """The ball's height over the ground in a flat foot."""
        return float(-self.points[:, 2].min())

    @property
    def width(self) -> float:
        return float(np.ptp(self.points[:, 1]))

    def rotations(self, motion: Motion, leg: Leg) -> list[Array]:
        """Return the world rotations of the sole's axes, as each of the three bones carries them."""
        return [quat.multiply(motion.world(bone)[1], axes) for bone, axes in zip(_bones(leg), self.axes, strict=True)]

    def offsets(self, shin: Array, foot: Array, toes: Array) -> Array:
        """Return the points from the ball, as (frames, 3, points), given (frames, 4) rotations of the sole's axes."""
        # The shin turns about the ankle, and the foot carries that.
        on_shin, on_toes = (self.points - self.ankle).T * self.weights[:, SHIN], self.points.T * self.weights[:, TOES]
        parts = [(foot, self.points.T - on_shin - on_toes), (shin, on_shin), (toes, on_toes)]
        # With the frames innermost in memory, finding each frame's lowest point is several times as fast.
        offsets = np.zeros((3, len(self.points), len(foot)))
        for rotations, carried in parts:
            if carried.any():
                offsets += carried.T @ quat.to_matrix(rotations).transpose(1, 2, 0)
        return offsets.transpose(2, 0, 1)

    def stiffened(self) -> "Sole":
        """Return the same sole with toes that do not bend."""
        return replace(self, weights=self.weights @ np.eye(3)[[SHIN, FOOT, FOOT]])

    def tilted(self, rotation: Array) -> "Sole":
        """Return the same sole in axes that are turned by a rotation."""
        ankle, points = (quat.rotate(quat.inverse(rotation), each) for each in (self.ankle, self.points))
        return Sole(quat.multiply(self.axes, rotation), ankle, points, self.weights)


def _bones(leg: Leg) -> tuple[int, int, int]:
    return leg.knee, leg.ankle, leg.end


def ball_height(soles: Sequence[Sole]) -> float:
    """Return how high the balls of flat feet are over the ground, on average."""
    return sum(sole.depth for sole in soles) / max(len(soles), 1)


def assumed_sole(skeleton: Skeleton, body: BodyPlan, leg: Leg, depth: float, ankle_height: float | None = None) -> Sole:
    """Return an ordinary sole, `depth` under the ball.

    It is flat in the rest pose, or else where the ankle is `ankle_height` over the ball.
    """
    rest, twin = skeleton.rest, body.legs[body.leg_twins[body.legs.index(leg)]]
    thighs, ankles = (rest.positions([getattr(each, joint) for each in (leg, twin)])[0] for joint in ("thigh", "ankle"))
    left = vec.unit(leg.side * (thighs[0] - thighs[1]))
    # A rest pose that stands gives the vertical exactly; one that lies down gives it only by its legs.
    along_legs = vec.unit((thighs - ankles).sum(axis=0))
    up = UP if along_legs[2] > np.cos(_MOST_TILT) else along_legs
    ankle_rotation = rest.world(leg.ankle)[1][0]
    to_ball = quat.rotate(ankle_rotation, leg.ball(skeleton))
    length = float(vec.length(np.cross(up, to_ball)))
    if leg.toe is not None and length > _SHORTEST_FOOT:
        left = np.cross(up, to_ball)
    forward = vec.unit(np.cross(left, up))
    axes = quat.from_matrix(np.stack([forward, np.cross(up, forward), up], axis=1))
    if ankle_height is not None:
        sines = np.clip(np.array([-to_ball @ up, ankle_height]) / (vec.length(to_ball) + 1e-9), -1, 1)
        axes = quat.multiply(axes, quat.about(1, -np.diff(np.arcsin(sines))[0]))
    stations = np.array([-length - _HEEL_BEHIND_ANKLE, 0, _TOE_LENGTH])
    points = np.array(list(product(stations, (-_HALF_WIDTH, _HALF_WIDTH), [-depth])))
    own_axes = np.array([quat.multiply(quat.inverse(rest.world(bone)[1][0]), axes) for bone in _bones(leg)])
    carriers = np.where((points[:, 0] >= 0) & (leg.toe is not None), TOES, FOOT)
    return Sole(own_axes, quat.rotate(quat.inverse(axes), -to_ball), points, np.eye(3)[carriers])


def underside(points: Array, ankle: Array) -> Array:
    """Return the indices of the mesh's points that may be on a sole. All are in the assumed sole's axes."""
    near = np.flatnonzero((points[:, 2] < ankle[2] + _ABOVE_ANKLE) & (vec.length(points[:, :2]) < _LONGEST_SHOE))
    near = near[points[near, 2].argsort(kind="stable")]
    return near[np.unique(vec.to_complex(np.round(points[near] / _CELL)), return_index=True)[1]]


def measured_sole(assumed: Sole, points: Array, weights: Array) -> Sole | None:
    """Return the sole of a leg that carries these points, which are in the assumed sole's axes."""
    if len(points) < _FEWEST_POINTS:
        return None
    whole = replace(assumed, points=points, weights=weights).tilted(quat.between(UP, _standing_normal(points)))
    pitches, rolls, bends = np.array(list(product(_PITCHES, _ROLLS, (0, MOST_TOE_BEND)))).T
    foot, toes = (
        quat.multiply(quat.about(0, rolls), quat.about(1, angles))
        for angles in (pitches, pitches - pitches.clip(0, bends))
    )
    lowest = whole.offsets(foot, foot, toes)[:, 2].argmin(axis=1)
    sides = whole.points @ LEFTWARD
    kept = np.unique([*lowest, whole.points[:, 2].argmin(), sides.argmin(), sides.argmax()])
    return replace(whole, points=whole.points[kept], weights=weights[kept])


def _standing_normal(points: Array) -> Array:
    """Return the direction that is up when the shoe is set down on a floor."""
    # Joggling gives even a flat sheet a hull.
    normals = np.r_[[UP], -ConvexHull(points, qhull_options="QJ").equations[:, :3]]
    tilts = np.arccos(normals[:, 2].clip(-1, 1))
    normals, tilts = normals[tilts < _MOST_TILT], tilts[tilts < _MOST_TILT]
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    heights = (middle - points) @ normals.T
    return normals[(heights.max(axis=0) / normals[:, 2] + _TILT_COST * tilts**2).argmin()]
