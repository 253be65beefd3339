"""Measures a character's soles on its meshes."""

import bpy
import numpy as np

from ...core.matching.database import Database
from ...core.math import quaternions as quat
from ...core.math import vectors as vec
from ...core.math.vectors import Array
from ...core.rig.body import Leg
from ...core.rig.sole import Sole, assumed_sole, measured_sole, underside
from .. import caches
from . import rigs
from .databases import ReadCache
from .skins import RestMeshes

_PLAUSIBLE_BALL_HEIGHT = -0.01, 0.2  # m over its origin, in a character that is modelled standing there
_USUAL_BALL_HEIGHT = 0.02  # m
_SAME_JOINT = 0.002  # m; a control rig's deforming bones lie on those that drive them
_LEAST_WEIGHT = 0.4  # on the foot and its toes, for a vertex to be part of the shoe


def of(rig: bpy.types.Object, database: Database, shared: ReadCache | None) -> tuple[Sole, ...]:
    """Return a character's soles. A button measures them once for each armature; a live preview takes the last."""
    kept, key = caches.store.soles, (rig.data.session_uid, id(database))
    if shared is None and rig.session_uid in kept and kept[rig.session_uid][0] is database:
        return kept[rig.session_uid][1]
    measured = shared.soles if shared else {}
    if key not in measured:
        measured[key] = _read(rig, database)
    kept[rig.session_uid] = database, measured[key]
    return measured[key]


def _read(rig: bpy.types.Object, database: Database) -> tuple[Sole, ...]:
    """Return a sole for each leg. A foot that carries no vertices has its twin's, as under a Mirror modifier."""
    body, skeleton, meshes = database.body, database.indexed[0].motion.skeleton, RestMeshes(rig)
    at_rest = [assumed_sole(skeleton, body, leg, 0) for leg in body.legs]
    measured = [_measured(rig, database, meshes, leg, sole) for leg, sole in zip(body.legs, at_rest, strict=True)]
    soles = []
    for leg, sole, twin, assumed in zip(body.legs, measured, body.leg_twins, at_rest, strict=True):
        if not sole and (other := measured[twin]):
            sole = other.mirrored_onto(assumed, at_rest[twin])
        soles.append(sole or assumed_sole(skeleton, body, leg, _ball_height(database), database.ankle_height))
    return tuple(soles)


def _measured(rig: bpy.types.Object, database: Database, meshes: RestMeshes, leg: Leg, assumed: Sole) -> Sole | None:
    if not len(meshes.points):
        return None
    skeleton, bones = database.indexed[0].motion.skeleton, rig.data.bones
    size = rigs.stance(rig).scale / database.scale
    ankle_bone, ball = bones[skeleton.names[leg.ankle]], leg.ball(skeleton)
    axes = np.array(ankle_bone.matrix_local.to_3x3()) @ quat.to_matrix(assumed.foot_axes)
    ankle = quat.rotate(quat.inverse(assumed.foot_axes), -ball)

    def in_sole_axes(points: Array) -> Array:
        return (points - ankle_bone.head_local[:]) @ axes * size + ankle

    names = [bone.name for bone in bones]
    heads = in_sole_axes(rigs.rest_matrices(rig)[:, :3, 3])
    foot = {names[index] for index in np.flatnonzero(vec.length(heads - ankle) < _SAME_JOINT)}
    toes = {names[index] for index in np.flatnonzero(vec.length(heads) < _SAME_JOINT) if leg.toe is not None} - foot
    # Each other bone of the skeleton has a column too, so that its weights do not fall to a foot above it.
    others = sorted({skeleton.names[bone] for bone in database.body.bones} - foot - toes)
    roots = sorted({bone.name for bone in bones if not bone.parent} - foot - toes - {*others})
    skin = meshes.skin(underside(in_sole_axes(meshes.points), ankle), [*sorted(toes), *sorted(foot), *others, *roots])
    on_toes, on_shoe = (skin.weights[:, :count].sum(axis=1) for count in (len(toes), len(toes) + len(foot)))
    is_shoe = on_shoe >= _LEAST_WEIGHT
    return measured_sole(assumed, in_sole_axes(skin.points[is_shoe]), on_toes[is_shoe])


def _ball_height(database: Database) -> float:
    """Return how high the ball of a planted foot is over the ground, as the rest pose shows it."""
    skeleton, leg = database.indexed[0].motion.skeleton, database.body.legs[0]
    height = float(leg.ball_positions(skeleton.rest)[0, 2])
    lowest, highest = _PLAUSIBLE_BALL_HEIGHT
    return max(height, 0) if lowest < height < highest else _USUAL_BALL_HEIGHT
