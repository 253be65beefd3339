"""Builds the bone map between two copies of one rig, from the bones' names."""

from dataclasses import replace

import numpy as np

from ...math import quaternions as quat
from ...math import vectors as vec
from ...math.vectors import Array
from ..body import BodyPlan, heading
from ..skeleton import Motion, RestPose, Skeleton
from .bone_map import BoneMap, Copy, Link, Source

_PROPORTION_TOLERANCE = 0.25  # the summed difference in bone lengths, each as a share of its skeleton's total
_SAME_AXES_COSINE = 0.97  # the mean cosine between two skeletons' local offsets above which they share joint axes


class _NameMatch:
    """The bones that two skeletons have in common."""

    def __init__(self, source: Skeleton, target: Skeleton) -> None:
        self.source, self.target = source, target
        exact = {name: bone for bone, name in enumerate(source.names)}
        bare = {_bare_name(name): bone for bone, name in enumerate(source.names)}
        found = (exact.get(name, bare.get(_bare_name(name))) for name in target.names)
        self.source_of = {bone: match for bone, match in enumerate(found) if match is not None}
        self.target_of = {match: bone for bone, match in self.source_of.items()}

    def has_same_parent(self, bone: int) -> bool:
        """Return whether a target bone's parent matches the parent of its source."""
        return self.source_of.get(self.target.parents[bone]) == self.source.parents[self.source_of[bone]]


def _bare_name(name: str) -> str:
    """Return a name without its case, or the namespace that exporters put before a colon or a bar."""
    return name.replace("|", ":").rpartition(":")[2].casefold()


def is_same_rig(motion: Motion, body: BodyPlan, rest_pose: RestPose) -> bool:
    """Return whether a skeleton has the motion's trunk and limbs: the same names and parents, in like proportion."""
    source, target = motion.skeleton, rest_pose.skeleton
    target_of = _NameMatch(source, target).target_of
    needed = list({bone for part in body.bones for bone in source.chain(part) if bone > body.hips})
    for bone in needed:
        if bone not in target_of or target.parents[target_of[bone]] != target_of.get(source.parents[bone]):
            return False
    source_lengths = vec.length(source.offsets[needed])
    target_lengths = vec.length(target.offsets[[target_of[bone] for bone in needed]])
    difference = np.abs(source_lengths / source_lengths.sum() - target_lengths / target_lengths.sum()).sum()
    return bool(difference < _PROPORTION_TOLERANCE)


def map_by_name(motion: Motion, body: BodyPlan, rest_pose: RestPose) -> BoneMap:
    """Return the map in which every target bone follows the motion's bone of the same name."""
    match = _NameMatch(motion.skeleton, rest_pose.skeleton)
    alignments = _alignments(match, body, rest_pose.joint_axes)
    root_chain = motion.skeleton.chain(body.hips)
    links = {}
    for bone, source in match.source_of.items():
        if source in root_chain:
            copy = Copy.WORLD_TRANSFORM
        elif match.has_same_parent(bone):
            copy = Copy.LOCAL_TRANSFORM
        else:
            copy = Copy.WORLD_ROTATION
        links[bone] = Link(Source(source, alignments[bone]), copy)

    source_legs = [[leg.thigh, leg.knee, leg.ankle] for leg in body.legs]
    target_legs = [[match.target_of[bone] for bone in leg] for leg in source_legs]
    # The source is measured in a frame of the clip, since its position channels can override its rest offsets.
    source_length = _total_length(motion.pick(np.array([motion.frames // 2])), source_legs)
    return BoneMap(match.target, links, _total_length(match.target.rest, target_legs) / source_length)


def _total_length(pose: Motion, chains: list[list[int]]) -> float:
    return float(vec.length(np.diff(pose.positions()[0, chains], axis=1)).sum())


def _alignments(match: _NameMatch, body: BodyPlan, joint_axes: Array) -> dict[int, Array]:
    """Return `Source.alignment` for each matched target bone."""
    source, target = match.source, match.target
    # Below the hips, offsets are bones and not root motion, so the two skeletons can be compared by them.
    comparable = [
        bone
        for bone, source_bone in match.source_of.items()
        if match.has_same_parent(bone) and body.hips in source.chain(source_bone)[:-1]
    ]
    parents = [target.parents[bone] for bone in comparable]
    target_offsets = quat.rotate(quat.inverse(joint_axes[parents]), target.offsets[comparable])
    source_offsets = source.offsets[[match.source_of[bone] for bone in comparable]]
    # With the same joint axes, local offsets point the same way whatever pose each skeleton rests in.
    agreement = (target_offsets * source_offsets).sum()
    if agreement > _SAME_AXES_COSINE * (vec.length(target_offsets) * vec.length(source_offsets)).sum():
        return {bone: quat.inverse(joint_axes[bone]) for bone in match.source_of}
    return _fitted_alignments(match, body, comparable)


def _fitted_alignments(match: _NameMatch, body: BodyPlan, comparable: list[int]) -> dict[int, Array]:
    """Rotate each bone of the target's rest pose onto the source's, and compare their axes there."""
    source, target, source_of = match.source, match.target, match.source_of
    source_joints, target_joints = source.rest.positions()[0], target.rest.positions()[0]
    target_legs = [replace(leg, thigh=match.target_of[leg.thigh]) for leg in body.legs]
    yaw = heading(source.rest, body.legs)[0] - heading(target.rest, target_legs)[0]
    fits = {-1: quat.to_matrix(quat.about(2, yaw))}
    alignments = {}
    for bone, parent in enumerate(target.parents):
        fits[bone] = fits[parent]
        if bone not in source_of:
            continue
        children = [child for child in comparable if target.parents[child] == bone]
        fits[bone] = quat.best_fit(
            target_joints[children] - target_joints[bone],
            source_joints[[source_of[child] for child in children]] - source_joints[source_of[bone]],
            prior=fits[parent],
        )
        fitted = quat.multiply(quat.from_matrix(fits[bone]), target.rest.world(bone)[1][0])
        alignments[bone] = quat.multiply(quat.inverse(source.rest.world(source_of[bone])[1][0]), fitted)
    return alignments
