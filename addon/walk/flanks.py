"""Measures, on a character's meshes, the sides that its arms swing past."""

import bpy
import numpy as np

from ...core.matching.database import Database
from ...core.rig.retarget.flanks import Flank, flanks_of
from . import rigs
from .inheritance import rigid_axes
from .skins import RestMeshes

_SAMPLED_VERTICES = 1500


def read(rig: bpy.types.Object, database: Database, meshes: RestMeshes) -> tuple[Flank, ...]:
    """Return none for a character with clips of its own, whose arms are where its animator wants them."""
    if not len(meshes.points) or not all(clip.is_retargeted for clip in database.clips):
        return ()
    skeleton, bones = database.indexed[0].motion.skeleton, rig.data.bones
    skin = meshes.skin(meshes.spread(_SAMPLED_VERTICES), skeleton.names)
    carriers = skin.weights.argmax(axis=1)
    matrices = rigs.built_matrices(rig)[[bones.find(name) for name in skeleton.names]]
    offsets = np.einsum(
        "pi,pij->pj", skin.points - matrices[carriers, :3, 3], rigid_axes(matrices[:, :3, :3])[carriers]
    )
    return flanks_of(skeleton, database.body, offsets * rigs.stance(rig).scale / database.scale, carriers)
