"""Keeps what has been measured on a character's meshes: the parts that must stay clear of the ground and each other."""

from typing import NamedTuple

import bpy
import numpy as np

from ...core.matching.database import Database
from ...core.math.vectors import Array
from ...core.rig.retarget.flanks import Flank, flanks_of
from ...core.rig.sole import Sole
from ...core.rig.strands import Strand, low_chains, strand_of
from .. import caches
from . import modified_meshes, rigs, soles
from .inheritance import rigid_axes
from .skins import RestMeshes, parts_of

_SAMPLED_VERTICES = 2000


class Flesh(NamedTuple):
    database: Database  # whose skeleton and scale it is for
    soles: tuple[Sole, ...]
    strands: tuple[Strand, ...]
    flanks: tuple[Flank, ...]


def of(rig: bpy.types.Object, database: Database, in_job: dict[int, Flesh] | None) -> Flesh:
    """A button's job measures each armature once, and lists it `in_job`. A live preview takes the last measurement."""
    known = caches.store.flesh.get(rig.session_uid) if in_job is None else in_job.get(rig.data.session_uid)
    if not known or known.database is not database:
        known = _measured(rig, database)
    if in_job is not None:
        in_job[rig.data.session_uid] = known
    caches.store.flesh[rig.session_uid] = known
    return known


def _measured(rig: bpy.types.Object, database: Database) -> Flesh:
    skeleton, body = database.indexed[0].motion.skeleton, database.body
    # A character with clips of its own has its arms where its animator wants them.
    moves_arms, chains = all(clip.is_retargeted for clip in database.clips), low_chains(skeleton, body)
    with modified_meshes.of(parts_of(rig)) as modified:
        meshes = RestMeshes(rig, modified)
        own_soles = soles.read(rig, database, meshes)
        if not (len(meshes.points) and (moves_arms or chains)):
            return Flesh(database, own_soles, (), ())
        points, carriers = _carried(rig, database, meshes)
    strands = (strand_of(skeleton, body, chain, [points[carriers == bone] for bone in chain]) for chain in chains)
    flanks = flanks_of(skeleton, body, points, carriers) if moves_arms else ()
    return Flesh(database, own_soles, tuple(filter(None, strands)), flanks)


def _carried(rig: bpy.types.Object, database: Database, meshes: RestMeshes) -> tuple[Array, Array]:
    """Return a sample of the vertices at adult size, each in the axes of the bone that carries it, and those bones."""
    names = database.indexed[0].motion.skeleton.names
    skin = meshes.skin(meshes.spread(_SAMPLED_VERTICES), names)
    carriers = skin.weights.argmax(axis=1)
    matrices = rigs.built_matrices(rig)[[rig.data.bones.find(name) for name in names]]
    from_heads, axes = skin.points - matrices[carriers, :3, 3], rigid_axes(matrices[:, :3, :3])[carriers]
    return np.einsum("pi,pij->pj", from_heads, axes) * rigs.stance(rig).scale / database.scale, carriers
