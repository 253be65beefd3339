"""Keeps what has been measured of the parts of a character that meet the ground, or that its arms pass."""

from typing import NamedTuple

import bpy

from ...core.matching.database import Database
from ...core.rig.retarget.flanks import Flank
from ...core.rig.sole import Sole
from ...core.rig.strands import Strand
from .. import caches
from . import flanks, soles, strands
from .skins import RestMeshes


class Underside(NamedTuple):
    database: Database  # whose skeleton and scale it is for
    soles: tuple[Sole, ...]
    strands: tuple[Strand, ...]
    flanks: tuple[Flank, ...]


def of(rig: bpy.types.Object, database: Database, in_job: dict[int, Underside] | None) -> Underside:
    """A button's job measures each armature once, and lists it `in_job`. A live preview takes the last measurement."""
    known = caches.store.undersides.get(rig.session_uid) if in_job is None else in_job.get(rig.data.session_uid)
    if not known or known.database is not database:
        meshes = RestMeshes(rig)
        known = Underside(
            database,
            soles.read(rig, database, meshes),
            strands.read(rig, database, meshes),
            flanks.read(rig, database, meshes),
        )
    if in_job is not None:
        in_job[rig.data.session_uid] = known
    caches.store.undersides[rig.session_uid] = known
    return known
