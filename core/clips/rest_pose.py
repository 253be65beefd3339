"""Makes a character's rest pose from imported clips."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.vectors import Array
from ..rig.body import BodyPlan, heading
from ..rig.skeleton import Motion, RestPose, Skeleton, sampled
from ..rig.standing import slouch_of, stands
from .conform import Upright

_BONE_AXIS = np.array([0.0, 1.0, 0.0])  # Blender's bones point along their y
_RIG_HEADING = -np.pi / 2  # Blender's characters face -y

# The height of a leg's last joint above the floor:
_USUAL_TOE_HEIGHT, _USUAL_ANKLE_HEIGHT = 0.02, 0.09  # leg lengths
_PLAUSIBLE_HEIGHTS = 0.5, 2.5  # times that; a pose within this range already stands on the floor
_SINK_TOLERANCE = 0.02  # m by which it may be lower still

# Finding a stance in the clips:
_SAMPLED_POSES = 2000
_LIFT_WEIGHT = 10  # of a foot's height above the lowest, where the slouch weighs 1
_UPRIGHT_SLOUCH = 0.2  # leg lengths beyond the least slouch within which poses, such as a walk's, count as upright

# The lengths of bones, in leg lengths:
_SHORTEST_BONE = 0.01  # an offset below this gives no direction
_LONGEST_END_BONE = 0.12
_DEFAULT_BONE = 0.05
_END_BONE_SHARE = 0.5  # of its parent's length


def rest_pose_from(clips: Sequence[Upright]) -> RestPose:
    """Return a rest pose that stands on the origin facing -y, with each bone pointing down its limb."""
    body = clips[0].body
    pose = _standing_pose(clips)
    source = pose.skeleton
    pose = pose.transformed(quat.about(2, _RIG_HEADING - heading(pose, body.legs)[0]))
    bones = range(len(source.names))
    heads = _on_origin(pose.positions()[0], source, body)
    joint_rotations = np.array([pose.world(bone)[1][0] for bone in bones])
    tips = np.array([_tip(source, body, bone) for bone in bones])

    directions = quat.rotate(joint_rotations, tips)
    directions[[leg.toe for leg in body.legs if leg.toe is not None], 2] = 0  # toes lie flat
    bone_rotations = quat.between(_BONE_AXIS, directions)
    parents = list(source.parents)
    parent_heads = np.vstack([heads, np.zeros(3)])[parents]
    into_parent = quat.inverse(np.vstack([bone_rotations, quat.IDENTITY])[parents])
    skeleton = Skeleton(
        source.names,
        source.parents,
        offsets=quat.rotate(into_parent, heads - parent_heads),
        rotations=quat.multiply(into_parent, bone_rotations),
        tips=vec.length(tips)[:, None] * _BONE_AXIS,
    )
    return RestPose(skeleton, quat.multiply(quat.inverse(bone_rotations), joint_rotations))


def _on_origin(joints: Array, skeleton: Skeleton, body: BodyPlan) -> Array:
    """Return joint positions moved to stand on the origin, with the bones above the hips on the origin itself."""
    leg = body.legs[0]
    usual = (_USUAL_ANKLE_HEIGHT if leg.toe is None else _USUAL_TOE_HEIGHT) * skeleton.reach[leg.knee]
    lowest = joints[[leg.end for leg in body.legs], 2].min()
    # A pose that is already on the floor keeps its height, which shows how thick its soles are.
    least, most = _PLAUSIBLE_HEIGHTS
    floor = 0 if least * usual - _SINK_TOLERANCE < lowest < most * usual else lowest - usual
    moved = joints - [*joints[body.hips, :2], floor]
    moved[skeleton.chain(body.hips)[:-1]] = 0
    return moved


def _standing_pose(clips: Sequence[Upright]) -> Motion:
    """Return the file's own rest pose if it stands, or else the best stance in the clips of that skeleton."""
    skeleton, body = clips[0].motion.skeleton, clips[0].body
    if stands(skeleton, body):
        return skeleton.rest
    poses = sampled([clip.motion for clip in clips if clip.motion.skeleton.names == skeleton.names], _SAMPLED_POSES)
    slouch = slouch_of(poses, body)
    pose = poses.pick(slouch.argmin(keepdims=True))

    # In clips that only walk, some foot is always in the air, so each leg comes from a pose that stands on it.
    rotations = list(pose.rotations)
    ankle_heights = poses.positions([leg.ankle for leg in body.legs])[..., 2]
    lifts = (ankle_heights - ankle_heights.min(axis=1, keepdims=True)) / body.leg_length
    for leg, lift in zip(body.legs, lifts.T, strict=True):
        best = poses.pick((slouch + _LIFT_WEIGHT * lift).argmin(keepdims=True))
        for bone in range(len(rotations)):
            if leg.thigh in skeleton.chain(bone):
                rotations[bone] = best.rotations[bone]
    pose = replace(pose, rotations=rotations)

    # In any one frame the actor may be looking about, so the trunk and the head take their mean rotations.
    upright_poses = poses.pick(np.flatnonzero(slouch < slouch.min() + _UPRIGHT_SLOUCH))
    to_heading = quat.about(2, heading(pose, body.legs) - heading(upright_poses, body.legs))
    carry_legs = {bone for leg in body.legs for bone in skeleton.chain(leg.thigh)}
    for bone in skeleton.chain(body.head):
        if bone not in carry_legs:
            mean = quat.to_matrix(quat.multiply(to_heading, upright_poses.world(bone)[1])).mean(axis=0, keepdims=True)
            pose = pose.posed(bone, rotation=quat.from_matrix(mean))
    return pose


def _tip(skeleton: Skeleton, body: BodyPlan, bone: int) -> Array:
    """Return where a bone should end, in its own axes: at the child that continues its chain, if it has one."""
    leg_length = skeleton.reach[body.legs[0].knee]
    shortest = _SHORTEST_BONE * leg_length
    children = [child for child in skeleton.children[bone] if vec.length(skeleton.offsets[child]) > shortest]
    if children and bone not in skeleton.chain(body.hips)[:-1]:
        midline = [child for child in children if body.twins[child] == child]
        return skeleton.offsets[max(midline or children, key=lambda child: skeleton.reach[child])]
    if vec.length(skeleton.tips[bone]) > shortest:
        return skeleton.tips[bone]
    from_parent = quat.rotate(quat.inverse(skeleton.rotations[bone]), skeleton.offsets[bone])
    parent_length = vec.length(from_parent)
    if parent_length > shortest:
        return from_parent * min(_END_BONE_SHARE, _LONGEST_END_BONE * leg_length / parent_length)
    return _DEFAULT_BONE * leg_length * _BONE_AXIS
