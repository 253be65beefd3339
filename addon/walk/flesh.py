"""Keeps what has been measured on a character's meshes: the parts that must stay clear of the ground and each other."""

from typing import NamedTuple

import bpy

from ...core.matching.database import Database
from ...core.rig.retarget.flanks import Flank
from ...core.rig.sole import Sole
from ...core.rig.strands import Strand
from .. import caches
from . import flanks, modified_meshes, soles, strands
from .skins import RestMeshes, parts_of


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
    with modified_meshes.of(parts_of(rig)) as modified:
        sources = rig, database, RestMeshes(rig, modified)
        return Flesh(database, soles.read(*sources), strands.read(*sources), flanks.read(*sources))
