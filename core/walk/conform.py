"""Stands a file's motion upright at real size, and makes a character's skeleton from it."""

from dataclasses import dataclass

import numpy as np

from .. import quaternions as quat
from ..errors import Refusal
from ..quaternions import Array
from .anatomy import ADULT_LEG, Body, find_body, heading
from .skeleton import Motion, Skeleton, sampled

# Metres in a metre, centimetre, inch and millimetre. Anything else is scaled to an adult.
_UNITS = (1.0, 0.01, 0.0254, 0.001)
_PLAUSIBLE_LEG = (0.55, 1.15)
_BONE_AXIS = np.array([0.0, 1.0, 0.0])


@dataclass(frozen=True, eq=False)
class Figure:
    """A skeleton to pose, with the turn from each bone's axes to those its clips' files use."""

    skeleton: Skeleton
    joint_axes: Array


def upright(motion: Motion) -> tuple[Motion, Body]:
    """Return the motion with z up and in metres, and its body."""
    if motion.frames < 2:
        raise Refusal("it holds a single pose, not a motion")
    # People are taller than they are deep; files have either y or z up.
    poses, parents = sampled([motion], 40).positions(), np.array(motion.skeleton.parents)
    links = np.abs(poses - poses[:, parents])[:, parents >= 0]
    # A link that changes length is travel, not a bone.
    lengths = quat.length(links)
    height = (links * lengths[..., None])[:, np.ptp(lengths, axis=0) < 0.05 * lengths.max(axis=0)].sum(axis=(0, 1))
    turn = quat.about(0, np.pi / 2) if height[1] > height[2] else quat.IDENTITY
    body = find_body(sampled([motion.transformed(turn)], 60))
    low, high = _PLAUSIBLE_LEG
    unit = next((unit for unit in _UNITS if low < unit * body.leg_length < high), ADULT_LEG / body.leg_length)
    return motion.transformed(turn, unit), body


def figure_from(clips: list[tuple[Motion, Body]]) -> Figure:
    """Return a figure that stands on the origin facing -y, with each bone pointing down its limb."""
    pose, body = _standing_pose(clips)
    source = pose.skeleton
    pose = pose.transformed(quat.about(2, -np.pi / 2 - heading(pose, body.legs)[0]))
    tips = np.array([_tip(source, body, bone) for bone in range(len(source.names))])
    heads = pose.positions()[0]
    joints = np.array([pose.world(bone)[1][0] for bone in range(len(heads))])
    lowest = heads[_feet(body), 2].min()
    usual = (0.02 if body.legs[0].toe is not None else 0.09) * source.reach[body.legs[0].knee]
    # A rest pose that stands on the floor knows how thick its soles are.
    heads = heads - [*heads[body.hips, :2], 0 if -0.005 < lowest < 2.5 * usual else lowest - usual]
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
        quat.length(tips)[:, None] * _BONE_AXIS,
    )
    return Figure(skeleton, quat.multiply(quat.inverse(axes), joints))


def _feet(body: Body) -> list[int]:
    return [leg.ankle if leg.toe is None else leg.toe for leg in body.legs]


def _slouch(motion: Motion, body: Body) -> Array:
    """Return how far each frame is from standing tall and square, in leg lengths."""
    hips, head = motion.world(body.hips)[0], motion.world(body.head)[0]
    ankles = motion.positions([leg.ankle for leg in body.legs])
    thighs = motion.positions([leg.thigh for leg in body.legs])
    leg = motion.skeleton.reach[body.legs[0].knee]
    lean = quat.length((head - hips)[:, :2])
    hang = (thighs - ankles)[..., 2].min(axis=1)
    return 1 + (lean + quat.length(np.diff(ankles - thighs, axis=1)[:, 0]) / 4 - hang) / leg


def _standing_pose(clips: list[tuple[Motion, Body]]) -> tuple[Motion, Body]:
    """The file's own rest pose if it stands; else the best stance in any clip of that skeleton."""
    first, body = clips[0]
    rest = first.skeleton.rest
    if _slouch(rest, body)[0] < 0.35:
        return rest, body
    alike = [motion for motion, _ in clips if motion.skeleton.names == first.skeleton.names]
    poses = sampled(alike, 2000)
    return poses.pick(_slouch(poses, body).argmin(keepdims=True)), body


def _tip(skeleton: Skeleton, body: Body, bone: int) -> Array:
    """Aim a bone at the child that carries its limb on; an end bone goes on as its parent went."""
    size = skeleton.reach[body.legs[0].knee]
    children = [child for child in skeleton.children[bone] if quat.length(skeleton.offsets[child]) > 0.01 * size]
    midline = [child for child in children if body.twins[child] == child]
    if children and bone not in skeleton.chain(body.hips)[:-1]:
        return skeleton.offsets[max(midline or children, key=lambda child: skeleton.reach[child])]
    if quat.length(skeleton.tips[bone]) > 0.01 * size:
        return skeleton.tips[bone]
    onward = quat.rotate(quat.inverse(skeleton.rotations[bone]), skeleton.offsets[bone])
    span = quat.length(onward)
    return onward * min(0.5, 0.12 * size / span) if span > 0.01 * size else 0.05 * size * _BONE_AXIS
