"""Turns a schema's channels into numbers: for a pose, and for the travel around it.

Each number is divided by the difference that an eye would just mind, for a body of adult size.
Unlike dividing by a database's spread, that lets the costs of any clips and databases be compared.
"""

from collections.abc import Sequence

import numpy as np

from ..clips.key_joints import KeyJoints
from ..clips.segments import ClipSegment
from ..errors import Refusal
from ..math import quaternions as quat
from ..math.filters import RATE, accumulate, derivative
from ..math.vectors import Array, rotate_z, to_complex
from ..rig.body import BodyPlan, heading
from ..rig.skeleton import Motion
from ..rig.symmetry import REFLECT
from .schema import Channel, Kind

_PLACE_TOLERANCES = {"HIPS": 0.03, "TOES": 0.1, "ANKLES": (0.14, 0.14, 0.07), "HANDS": 0.16, "HEAD": 0.08, "BONE": 0.12}
_SPEED_TOLERANCES = {"HIPS": 0.25, "TOES": 0.9, "ANKLES": 0.9, "HANDS": 1.2, "HEAD": 0.4, "BONE": 1.0}
_HEADING_TOLERANCE, _CONTACT_TOLERANCE, _PHASE_TOLERANCE = 0.3, 1.2, 2.0


def pose_features(channel: Channel, segment: ClipSegment, motion: Motion, body: BodyPlan) -> Array:
    if channel.kind is Kind.PHASE:
        values = np.c_[segment.contacts / _CONTACT_TOLERANCE, _phase(segment.contacts) / _PHASE_TOLERANCE]
    elif channel.kind is Kind.HEADING:
        values = _of_bones(channel, segment, motion, body) / _HEADING_TOLERANCE
    else:
        places = (
            _of_bones(channel, segment, motion, body)
            if channel.part == "BONE"
            else _of_part(segment.joints, channel.part)
        )
        values = places / _PLACE_TOLERANCES[channel.part]
        if channel.kind is Kind.VELOCITY:
            values = (
                rotate_z(derivative(segment.in_world(places)), -segment.root[:, 2:]) / _SPEED_TOLERANCES[channel.part]
            )
    return values.reshape(len(segment.root), -1) * np.sqrt(channel.weight)


def _of_part(joints: KeyJoints, part: str) -> Array:
    """Return the positions of a schema's body part, as (frames, joints, 3)."""
    return {
        "HIPS": joints.hips[:, None],
        "TOES": joints.balls,
        "ANKLES": joints.ankles,
        "HANDS": joints.hands,
        "HEAD": joints.head[:, None],
    }[part]


def _phase(contacts: Array) -> Array:
    """Return a point that goes once round a circle with each stride, and is at its centre while standing."""
    stance = contacts[:, 0].astype(float) - contacts[:, 1]
    window = np.hanning(15)
    return np.c_[
        np.convolve(np.pad(stance, 7, "edge"), window / 7, "valid"),
        np.convolve(np.pad(stance, 7, "edge"), np.gradient(window) / 1.4, "valid"),
    ]


def _of_bones(channel: Channel, segment: ClipSegment, motion: Motion, body: BodyPlan) -> Array:
    """Return bones' places, or the ways that they face, relative to the take's root."""
    skeleton, frames = motion.skeleton, segment.start + np.arange(len(segment.root))
    if channel.part == "BONE" and channel.bone not in skeleton.names:
        raise Refusal(f"the schema asks for a bone named '{channel.bone}', which the character does not have")
    feet = [leg.ankle for leg in body.legs]
    bones = {"HIPS": [body.hips], "TOES": feet, "ANKLES": feet, "HANDS": body.hands, "HEAD": [body.head]}.get(
        channel.part
    )
    forward = rotate_z(np.array([1.0, 0, 0]), heading(skeleton.rest, body.legs)[0])
    values = []
    for bone in bones or [skeleton.names.index(channel.bone)]:
        bone = body.twins[bone] if segment.mirrored and body.twins[bone] >= 0 else bone
        place, rotation = (track[frames] for track in motion.world(bone))
        if channel.kind is Kind.HEADING:
            value = quat.rotate(quat.multiply(rotation, quat.inverse(skeleton.rest.world(bone)[1])), forward)
        else:
            value = place - np.c_[segment.root[:, :2] * (REFLECT[:2] if segment.mirrored else 1), segment.floor]
        values.append(rotate_z(value * (REFLECT if segment.mirrored else 1), -segment.root[:, 2]))
    return np.stack(values, axis=1)


class TrajectoryFeatures:
    """The path channels' features along a root's track, whose last speed and turn carry on past either end."""

    def __init__(self, root: Array, schema: Sequence[Channel]) -> None:
        channels = sorted((c for c in schema if c.is_path), key=lambda channel: channel.kind is Kind.PATH_FACING)
        margin = int(max(abs(offset) for channel in channels for offset in channel.offsets) * RATE) + 8
        track = np.r_[_beyond(root[::-1], margin)[::-1], root, _beyond(root, margin)]
        parts, shift_gains, turn_gains = [], [np.zeros(0)], [np.zeros(0)]
        for channel in channels:
            values, tolerances = _path_features(channel, track, margin + np.arange(len(root))[:, None])
            gains = np.sqrt(channel.weight) / tolerances
            parts.append((values * gains).view(float))
            if channel.kind is Kind.PATH_FACING:
                turn_gains.append(gains)
            else:
                shift_gains.append(gains * (channel.kind is Kind.PATH_POSITION))
        self.features = np.hstack(parts, dtype=np.float32)
        self.columns = columns_of(channels, parts)
        self._shift_gains, self._turn_gains = np.concatenate(shift_gains), np.concatenate(turn_gains)

    def seen_from(self, frame: int, shifts: Array, turns: Array) -> Array:
        """Return a frame's features for roots that are off the track, by complex shifts in its root's axes."""
        own, split = self.features[frame], 2 * len(self._shift_gains)
        result = np.empty((len(turns), len(own)), np.float32)
        moved = own[:split].view(np.complex64) - shifts[:, None] * self._shift_gains
        result[:, :split] = (moved * np.exp(-1j * turns)[:, None]).view(float)
        result[:, split:] = own[split:] - turns[:, None] * self._turn_gains
        return result


def columns_of(channels: Sequence[Channel], parts: Sequence[Array]) -> dict[Channel, slice]:
    ends = np.cumsum([part.shape[1] for part in parts]).tolist()
    return {channel: slice(end - part.shape[1], end) for channel, part, end in zip(channels, parts, ends, strict=True)}


def _path_features(channel: Channel, track: Array, frames: Array) -> tuple[Array, Array]:
    """Return values by frame and offset, with their tolerances: the further off in time, the looser."""
    offsets, places, headings = np.array(channel.offsets), to_complex(track), track[:, 2]
    away, at = np.abs(offsets), frames + np.round(offsets * RATE).astype(int)
    if channel.kind is Kind.PATH_FACING:
        return headings[at] - headings[frames], 0.19 + 0.33 * away**2
    if channel.kind is Kind.PATH_POSITION:
        values, tolerances = places[at] - places[frames], 0.01 + 0.13 * away + 0.29 * away**2
    elif channel.kind is Kind.PATH_VELOCITY:
        values, tolerances = (places[at + 1] - places[at - 1]) * RATE / 2, 0.25 + 0.3 * away
    else:
        values, tolerances = (places[at + 4] - 2 * places[at] + places[at - 4]) * (RATE / 4) ** 2, 1.0 + away
    return values * np.exp(-1j * headings[frames]), tolerances


def _beyond(root: Array, frames: int) -> Array:
    recent = min(len(root) - 1, int(0.2 * RATE))
    step = (root[-1] - root[-1 - recent]) / recent
    return root[-1] + accumulate(rotate_z(step, step[2] * (np.arange(frames) + recent / 2)))[1:]
