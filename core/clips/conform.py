"""Stands a file's motion upright at real size, and makes a character's skeleton from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..errors import Refusal
from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.vectors import Array
from ..rig.anatomy import find_body, slouch_of, stands
from ..rig.body import ADULT_LEG, BodyPlan, heading
from ..rig.skeleton import Motion, RestPose, Skeleton, sampled

# Anything else is scaled to an adult.
_UNITS = {1.0: "metres", 0.01: "centimetres", 0.0254: "inches", 0.001: "millimetres"}
_PLAUSIBLE_LEG = (0.55, 1.15)
_UPRIGHT = 0.2  # leg lengths of slouch, beyond the least, in which walking still counts
_BONE_AXIS = np.array([0.0, 1.0, 0.0])


@dataclass(frozen=True)
class Overrides:
    """What the artist says of a file, in place of what would be worked out."""

    unit: float | None = None  # metres
    up: str | None = None  # such as "Y" or "-Z"
    rate: float | None = None


@dataclass(frozen=True, eq=False)
class Upright:
    motion: Motion  # with z up, in metres
    body: BodyPlan
    found: str  # what it was in its file


def upright(motions: Sequence[Motion], overrides: Overrides = Overrides(), z_up: bool = False) -> list[Upright]:
    """Return a file's takes, which share a skeleton, an up axis and a unit.

    They are judged together, because a sprint, a swim or a death by itself misleads as to which way is up and
    which limbs are legs. `z_up` says that an importer has already turned the file by the axes that it declares.
    """
    skeleton, failures = motions[0].skeleton, []
    poses = sampled(motions, 60)
    tries = [(up, poses) for up in ([overrides.up] if overrides.up else _likely_ups(poses))]
    if z_up and overrides.up in (None, "Z") and _rests_standing(skeleton):
        tries = [("Z", poses), ("Z", skeleton.rest)]
    for up, evidence in tries:
        turn = quat.between(np.eye(3)["XYZ".index(up[-1])] * (-1 if up[0] == "-" else 1), np.array([0.0, 0.0, 1.0]))
        try:
            body = _biped(evidence.transformed(turn))
        except Refusal as cause:
            failures.append(cause)
            continue
        low, high = _PLAUSIBLE_LEG
        unit = overrides.unit or next(
            (unit for unit in _UNITS if low < unit * body.leg_length < high), ADULT_LEG / body.leg_length
        )
        body, found = replace(body, leg_length=body.leg_length * unit), _UNITS.get(unit, f"{unit * 100:.3g} cm units")
        timed = [replace(motion, rate=overrides.rate or motion.rate) for motion in motions]
        return [Upright(each.transformed(turn, unit), body, f"{found}, {up} up, {each.rate:.4g} fps") for each in timed]
    raise failures[0]


def _rests_standing(skeleton: Skeleton) -> bool:
    try:
        return stands(skeleton, _biped(skeleton.rest))
    except Refusal:
        return False


def _likely_ups(poses: Motion) -> list[str]:
    """People are taller than they are deep or wide, and files have y or z up if they possibly can."""
    places, parents = poses.positions(), np.array(poses.skeleton.parents)
    links = (places - places[:, parents])[:, parents >= 0]
    # A link that changes length is travel, not a bone.
    lengths = vec.length(links)
    extent = (np.abs(links) * lengths[..., None])[:, np.ptp(lengths, axis=0) <= 0.2 * lengths.max(axis=0)].sum(
        axis=(0, 1)
    )
    first = "XYZ"[int((extent * [0.4, 1, 1]).argmax())]
    return [first, f"-{first}", *sorted({"Y", "Z"} - {first})]


def _biped(poses: Motion) -> BodyPlan:
    body = find_body(poses)
    trunk = vec.unit(poses.world(body.head)[0] - poses.world(body.hips)[0])
    if body.head != body.hips and np.percentile(trunk[:, 2], 90) < 0.6:
        raise Refusal("its body is never upright on two legs, as a person's is")
    return body


def figure_from(clips: Sequence[Upright]) -> RestPose:
    """Return a figure that stands on the origin facing -y, with each bone pointing down its limb."""
    body = clips[0].body
    pose = _standing_pose(clips)
    source = pose.skeleton
    pose = pose.transformed(quat.about(2, -np.pi / 2 - heading(pose, body.legs)[0]))
    tips = np.array([_tip(source, body, bone) for bone in range(len(source.names))])
    heads = pose.positions()[0]
    joints = np.array([pose.world(bone)[1][0] for bone in range(len(heads))])
    lowest = heads[_feet(body), 2].min()
    usual = (0.02 if body.legs[0].toe is not None else 0.09) * source.reach[body.legs[0].knee]
    # A rest pose that stands on the floor knows how thick its soles are.
    heads = heads - [*heads[body.hips, :2], 0 if usual / 2 - 0.02 < lowest < 2.5 * usual else lowest - usual]
    heads[source.chain(body.hips)[:-1]] = 0

    directions = quat.rotate(joints, tips)
    directions[[leg.toe for leg in body.legs if leg.toe is not None], 2] = 0
    axes = quat.between(_BONE_AXIS, directions)
    parents = list(source.parents)
    parent_heads = np.vstack([heads, np.zeros(3)])[parents]
    into_parent = quat.inverse(np.vstack([axes, quat.IDENTITY])[parents])
    skeleton = Skeleton(
        source.names,
        source.parents,
        quat.rotate(into_parent, heads - parent_heads),
        quat.multiply(into_parent, axes),
        vec.length(tips)[:, None] * _BONE_AXIS,
    )
    return RestPose(skeleton, quat.multiply(quat.inverse(axes), joints))


def _feet(body: BodyPlan) -> list[int]:
    return [leg.ankle if leg.toe is None else leg.toe for leg in body.legs]


def _standing_pose(clips: Sequence[Upright]) -> Motion:
    """The file's own rest pose if it stands; else the best stance in any clip of that skeleton."""
    skeleton, body = clips[0].motion.skeleton, clips[0].body
    if stands(skeleton, body):
        return skeleton.rest
    poses = sampled([clip.motion for clip in clips if clip.motion.skeleton.names == skeleton.names], 2000)
    slouch = slouch_of(poses, body)
    pose = poses.pick(slouch.argmin(keepdims=True))
    rotations = list(pose.rotations)
    # In clips that only walk, one foot is always in the air; take each leg from when it is stood on.
    for leg, other in (body.legs, body.legs[::-1]):
        lifted = np.maximum((poses.world(leg.ankle)[0] - poses.world(other.ankle)[0])[:, 2], 0) / body.leg_length
        best = poses.pick((slouch + 10 * lifted).argmin(keepdims=True))
        for bone in (bone for bone in range(len(rotations)) if leg.thigh in skeleton.chain(bone)):
            rotations[bone] = best.rotations[bone]
    pose, upright = replace(pose, rotations=rotations), poses.pick(np.flatnonzero(slouch < slouch.min() + _UPRIGHT))
    # In any one frame the actor may be looking about, so the trunk and the head are as they are on average.
    turns = quat.about(2, heading(pose, body.legs) - heading(upright, body.legs))
    for bone in (bone for bone in skeleton.chain(body.head) if bone not in skeleton.chain(body.legs[0].thigh)):
        usual = quat.to_matrix(quat.multiply(turns, upright.world(bone)[1])).mean(axis=0, keepdims=True)
        pose = pose.posed(bone, rotation=quat.from_matrix(usual))
    return pose


def _tip(skeleton: Skeleton, body: BodyPlan, bone: int) -> Array:
    """Aim a bone at the child that carries its limb on; an end bone goes on as its parent went."""
    size = skeleton.reach[body.legs[0].knee]
    children = [child for child in skeleton.children[bone] if vec.length(skeleton.offsets[child]) > 0.01 * size]
    midline = [child for child in children if body.twins[child] == child]
    if children and bone not in skeleton.chain(body.hips)[:-1]:
        return skeleton.offsets[max(midline or children, key=lambda child: skeleton.reach[child])]
    if vec.length(skeleton.tips[bone]) > 0.01 * size:
        return skeleton.tips[bone]
    onward = quat.rotate(quat.inverse(skeleton.rotations[bone]), skeleton.offsets[bone])
    span = vec.length(onward)
    return onward * min(0.5, 0.12 * size / span) if span > 0.01 * size else 0.05 * size * _BONE_AXIS
