"""Measures, on a character's meshes, whatever hangs from it nearly to the ground."""

import bpy

from ...core.matching.database import Database
from ...core.rig.strands import Strand, low_chains, strand_of
from . import rigs
from .inheritance import rigid_axes
from .skins import RestMeshes

_SAMPLED_VERTICES = 3000


def read(rig: bpy.types.Object, database: Database, meshes: RestMeshes) -> tuple[Strand, ...]:
    skeleton, bones = database.indexed[0].motion.skeleton, rig.data.bones
    chains = low_chains(skeleton, database.body)
    if not chains:
        return ()
    skin = meshes.skin(meshes.spread(_SAMPLED_VERTICES), skeleton.names)
    carriers, matrices = skin.weights.argmax(axis=1), rigs.built_matrices(rig)
    size, strands = rigs.stance(rig).scale / database.scale, []
    for chain in chains:
        own = matrices[[bones.find(skeleton.names[bone]) for bone in chain]]
        points = [
            (skin.points[carriers == bone] - matrix[:3, 3]) @ rigid_axes(matrix[:3, :3]) * size
            for bone, matrix in zip(chain, own, strict=True)
        ]
        strands.append(strand_of(skeleton, database.body, chain, points))
    return tuple(filter(None, strands))
