"""Measures a character's soles on its meshes."""

import bpy
import numpy as np

from ...core.matching.database import Database
from ...core.math import quaternions as quat
from ...core.math import vectors as vec
from ...core.math.vectors import Array
from ...core.rig.body import Leg
from ...core.rig.sole import FOOT, SHIN, TOES, Sole, assumed_sole, measured_sole, underside
from . import constraints, controls, rigs
from .inheritance import rigid_axes
from .skins import RestMeshes

_PLAUSIBLE_BALL_HEIGHT = -0.01, 0.2  # m over its origin, in a character that is modelled standing there
_USUAL_BALL_HEIGHT = 0.02  # m
_SAME_JOINT = 0.002  # m; a control rig's deforming bones lie on those that drive them
_ELSEWHERE = 3  # the part for bones that are none of the three
_LEAST_WEIGHT = 0.6  # on the shin, the foot and its toes, for a vertex to be part of the shoe


def read(rig: bpy.types.Object, database: Database, meshes: RestMeshes) -> tuple[Sole, ...]:
    """Return a sole for each leg. One that carries no vertices gets an ordinary sole."""
    body, skeleton = database.body, database.indexed[0].motion.skeleton
    stiff_toes, soles = controls.stiff_toes(rig, constraints.links(rig), skeleton, body), []
    for leg in body.legs:
        sole = _measured(rig, database, meshes, leg, assumed_sole(skeleton, body, leg, 0))
        sole = sole or assumed_sole(skeleton, body, leg, _ball_height(database), database.ankle_height)
        soles.append(sole.stiffened() if skeleton.names[leg.end] in stiff_toes else sole)
    return tuple(soles)


def _measured(rig: bpy.types.Object, database: Database, meshes: RestMeshes, leg: Leg, assumed: Sole) -> Sole | None:
    if not len(meshes.points):
        return None
    skeleton, bones = database.indexed[0].motion.skeleton, rig.data.bones
    size = rigs.stance(rig).scale / database.scale
    matrices = rigs.built_matrices(rig)
    ankle = matrices[bones.find(skeleton.names[leg.ankle])]
    axes = rigid_axes(ankle[:3, :3]) @ quat.to_matrix(assumed.axes[FOOT])

    def in_sole_axes(points: Array) -> Array:
        return (points - ankle[:3, 3]) @ axes * size + assumed.ankle

    # A bone serves for the part whose joint it starts at, or along which it lies. Any other follows its parent.
    heads = in_sole_axes(matrices[:, :3, 3])
    knee = heads[bones.find(skeleton.names[leg.knee])]
    parts = np.full(len(heads), _ELSEWHERE)
    parts[vec.nearest_on_segments(knee - heads, np.tile(assumed.ankle - knee, (len(heads), 1)))[1] < _SAME_JOINT] = SHIN
    if leg.toe is not None:
        parts[vec.length(heads) < _SAME_JOINT] = TOES
    parts[vec.length(heads - assumed.ankle) < _SAME_JOINT] = FOOT
    of_body = {skeleton.names[bone] for bone in database.body.bones}
    named = {
        bone.name: part
        for bone, part in zip(bones, parts.tolist(), strict=True)
        if part != _ELSEWHERE or bone.name in of_body or not bone.parent
    }
    skin = meshes.skin(underside(in_sole_axes(meshes.points), assumed.ankle), list(named))
    weights = skin.weights @ np.eye(_ELSEWHERE + 1)[list(named.values()), :_ELSEWHERE]
    totals = weights.sum(axis=1)
    is_shoe = totals >= _LEAST_WEIGHT
    return measured_sole(assumed, in_sole_axes(skin.points[is_shoe]), weights[is_shoe] / totals[is_shoe, None])


def _ball_height(database: Database) -> float:
    """Return how high the ball of a planted foot is over the ground, as the rest pose shows it."""
    skeleton, leg = database.indexed[0].motion.skeleton, database.body.legs[0]
    height = float(leg.ball_positions(skeleton.rest)[0, 2])
    lowest, highest = _PLAUSIBLE_BALL_HEIGHT
    return max(height, 0) if lowest < height < highest else _USUAL_BALL_HEIGHT
