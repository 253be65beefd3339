"""Carries a motion over to a character that has the same bones, in other axes or at another size."""

import numpy as np

from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.vectors import Array
from .body import BodyPlan, heading
from .skeleton import Motion, RestPose, Skeleton, collapsed


def transfer(motion: Motion, body: BodyPlan, figure: RestPose) -> Motion:
    source, target = motion.skeleton, figure.skeleton
    partners = _partners(source, target)
    thighs_to_ankles = [[leg.thigh, leg.knee, leg.ankle] for leg in body.legs]
    places = {bone: place for place, bone in partners.items()}
    scale = _span(target.rest, [[places[bone] for bone in leg] for leg in thighs_to_ankles]) / _span(
        motion.pick(np.array([motion.frames // 2])), thighs_to_ankles
    )
    axes = _axes(source, body, figure, partners)
    carriers = source.chain(body.hips)

    offsets, rotations = list(target.rest.offsets), list(target.rest.rotations)
    loose = []
    for bone, partner in partners.items():
        parent = target.parents[bone]
        if partner in carriers or partners.get(parent) != source.parents[partner]:
            loose.append(bone)
            continue
        back = quat.inverse(axes[parent])
        rotations[bone] = quat.multiply(back, quat.multiply(motion.rotations[partner], axes[bone]))
        if len(collapsed(motion.offsets[partner], 1e-4)) > 1:
            moved = motion.offsets[partner] - source.offsets[partner]
            offsets[bone] = target.offsets[bone] + scale * quat.rotate(back, moved)

    result = Motion(target, motion.rate, motion.frames, offsets, rotations)
    for bone in loose:
        position, rotation = motion.world(partners[bone])
        travel = position * scale if partners[bone] in carriers else None
        result = result.posed(bone, travel, quat.multiply(rotation, axes[bone]))
    return result


def _plain(name: str) -> str:
    """Exporters put a namespace before a colon or a bar."""
    return name.replace("|", ":").rpartition(":")[2].casefold()


def _partners(source: Skeleton, target: Skeleton) -> dict[int, int]:
    """Return the source bone for each target bone that has one."""
    exact = {name: bone for bone, name in enumerate(source.names)}
    plain = {_plain(name): bone for bone, name in enumerate(source.names)}
    found = (exact.get(name, plain.get(_plain(name))) for name in target.names)
    return {bone: partner for bone, partner in enumerate(found) if partner is not None}


def is_same_rig(motion: Motion, body: BodyPlan, figure: RestPose) -> bool:
    """Whether the figure has the motion's bones, by name and with their parents, and in like proportion."""
    source, target = motion.skeleton, figure.skeleton
    places = {partner: bone for bone, partner in _partners(source, target).items()}
    needed = {
        link for bone in body.roles.values() if bone is not None for link in source.chain(bone) if link > body.hips
    }
    if not all(bone in places and target.parents[places[bone]] == places.get(source.parents[bone]) for bone in needed):
        return False
    theirs, ours = (
        vec.length(source.offsets[list(needed)]),
        vec.length(target.offsets[[places[bone] for bone in needed]]),
    )
    return bool(np.abs(theirs / theirs.sum() - ours / ours.sum()).sum() < 0.25)


def _span(pose: Motion, chains: list[list[int]]) -> float:
    return float(vec.length(np.diff(pose.positions()[0, chains], axis=1)).sum())


def _axes(source: Skeleton, body: BodyPlan, figure: RestPose, partners: dict[int, int]) -> dict[int, Array]:
    """Return, for each bone, the turn that gives its world rotation from its partner's."""
    target = figure.skeleton
    links = [
        (target.parents[bone], bone)
        for bone, partner in partners.items()
        if partners.get(target.parents[bone]) == source.parents[partner] and body.hips in source.chain(partner)[:-1]
    ]
    parents, bones = (list(side) for side in zip(*links, strict=True)) if links else ([], [])
    ours = quat.rotate(quat.inverse(figure.joint_axes[parents]), target.offsets[bones])
    theirs = source.offsets[[partners[bone] for bone in bones]]
    # The same rig points its joints the same way in their own axes, whatever pose it rests in.
    if (ours * theirs).sum() > 0.97 * (vec.length(ours) * vec.length(theirs)).sum():
        return {bone: quat.inverse(figure.joint_axes[bone]) for bone in partners}

    # Another rig: bend our rest pose into theirs, link by link, and compare.
    places = {partner: bone for bone, partner in partners.items()}
    our_joints, their_joints = target.rest.positions()[0], source.rest.positions()[0]
    left = our_joints[places[body.legs[0].thigh]] - our_joints[places[body.legs[1].thigh]]
    facing = quat.about(2, heading(source.rest, body.legs)[0] - np.arctan2(-left[0], left[1]))
    bends = {-1: quat.to_matrix(facing)}
    axes = {}
    for bone, parent in enumerate(target.parents):
        bends[bone] = bends[parent]
        if bone in partners:
            ends = [child for above, child in links if above == bone]
            bends[bone] = quat.best_fit(
                our_joints[ends] - our_joints[bone],
                their_joints[[partners[end] for end in ends]] - their_joints[partners[bone]],
                bends[parent],
            )
            bent = quat.multiply(quat.from_matrix(bends[bone]), target.rest.world(bone)[1][0])
            axes[bone] = quat.multiply(quat.inverse(source.rest.world(partners[bone])[1][0]), bent)
    return axes
