"""The pose database: every frame of every take, and of its mirror image, as rows to search."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .. import quaternions as quat
from ..errors import Refusal
from ..quaternions import Array
from .anatomy import ADULT_LEG, Body, find_body
from .features import futures_of, pose_features, travel_features
from .mirror import Mirror, find_mirror
from .signals import RATE, blur, rate_of, turned
from .skeleton import Motion, sampled
from .takes import ANKLES, TOES, Take, study


@dataclass(frozen=True, eq=False)
class Clip:
    name: str
    motion: Motion  # upright, at `RATE`, in any unit of length
    mirror: bool = True


@dataclass(frozen=True, eq=False)
class Database:
    clips: Sequence[Clip]  # scaled to adult size
    scale: float  # the character's size, where an adult's is one
    body: Body
    ankle_height: float  # over the ball of a flat foot
    mirror: Mirror
    takes: Sequence[Take]
    starts: Array  # the row on which each take begins
    # One row a pose:
    take: Array
    remaining: Array  # frames of the take still to come
    pose: Array
    travel: Array
    oddness: Array
    steps: Array  # the root's move to the next frame, in its own axes
    gaits: Array  # the sorted speeds at which the clips go steadily forward


def build(clips: Sequence[Clip]) -> Database:
    body = find_body(sampled([clip.motion for clip in clips]))
    scale = body.leg_length / ADULT_LEG
    clips = [Clip(clip.name, clip.motion.transformed(scale=1 / scale), clip.mirror) for clip in clips]
    takes = [take for index, clip in enumerate(clips) for take in study(index, clip.motion, body)]
    if not takes:
        raise Refusal("the clips are too short or too broken to search")
    takes += [take.mirror() for take in takes if clips[take.clip].mirror]
    lengths = np.array([len(take.root) for take in takes])
    pose = np.concatenate([pose_features(take) for take in takes])
    return Database(
        clips=clips,
        scale=scale,
        body=body,
        ankle_height=_ankle_height(takes),
        mirror=find_mirror(sampled([clip.motion for clip in clips]), body),
        takes=takes,
        starts=np.cumsum(lengths) - lengths,
        take=np.repeat(np.arange(len(takes)), lengths),
        remaining=np.concatenate([np.arange(length)[::-1] for length in lengths]),
        pose=(pose - pose.mean(axis=0)).astype(np.float32),
        travel=np.concatenate([travel_features(t.root, futures_of(t.root)) for t in takes]).astype(np.float32),
        oddness=np.concatenate([take.oddness for take in takes]).astype(np.float32),
        steps=np.concatenate([_steps(take.root) for take in takes]),
        gaits=np.sort(np.concatenate([_steady_speeds(take) for take in takes if not take.mirrored])),
    )


def _steps(root: Array) -> Array:
    steps = turned(np.diff(root, axis=0), -root[:-1, 2])
    return np.r_[steps, steps[-1:]]


def _steady_speeds(take: Take) -> Array:
    velocity = _steps(take.root) * RATE
    speed = quat.length(velocity[:, :2])
    change = blur(np.abs(rate_of(speed)), 0.3)
    forward = velocity[:, 0] > np.maximum(0.95 * speed, 0.3)
    return speed[forward & (change < 0.2 * speed) & (np.abs(velocity[:, 2]) < 0.9) & (take.oddness < 0.5)]


def _ankle_height(takes: Sequence[Take]) -> float:
    heights = np.concatenate([(t.joints[:, ANKLES, 2] - t.joints[:, TOES, 2])[t.contacts] for t in takes])
    if not len(heights):
        raise Refusal("no foot in the clips ever rests on the ground, so they may be in-place cycles")
    return float(np.percentile(heights, 25))
