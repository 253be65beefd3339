"""Turns a schema's channels into numbers: for a pose, and for the travel around it.

Each number is divided by the difference that an eye would just mind, for a body of adult size.
Unlike dividing by a database's spread, that lets the costs of any clips and databases be compared.
"""

from collections.abc import Sequence

import numpy as np

from .. import quaternions as quat
from ..errors import Refusal
from ..quaternions import Array
from .anatomy import Body, heading
from .pairing import REFLECT
from .schema import Channel, Kind
from .signals import RATE, accumulate, rate_of, turned
from .skeleton import Motion
from .takes import ANKLES, HANDS, HEAD, HIPS, TOES, Take

_PARTS = {"HIPS": slice(HIPS, HIPS + 1), "TOES": TOES, "ANKLES": ANKLES, "HANDS": HANDS, "HEAD": slice(HEAD, HEAD + 1)}
_PLACE_TOLERANCES = {"HIPS": 0.03, "TOES": 0.1, "ANKLES": (0.14, 0.14, 0.07), "HANDS": 0.16, "HEAD": 0.08, "BONE": 0.12}
_SPEED_TOLERANCES = {"HIPS": 0.25, "TOES": 0.9, "ANKLES": 0.9, "HANDS": 1.2, "HEAD": 0.4, "BONE": 1.0}
_HEADING_TOLERANCE, _CONTACT_TOLERANCE, _PHASE_TOLERANCE = 0.3, 1.2, 2.0


def pose_features(channel: Channel, take: Take, motion: Motion, body: Body) -> Array:
    if channel.kind is Kind.PHASE:
        values = np.c_[take.contacts / _CONTACT_TOLERANCE, _phase(take.contacts) / _PHASE_TOLERANCE]
    elif channel.kind is Kind.HEADING:
        values = _of_bones(channel, take, motion, body) / _HEADING_TOLERANCE
    else:
        places = (
            _of_bones(channel, take, motion, body) if channel.part == "BONE" else take.joints[:, _PARTS[channel.part]]
        )
        values = places / _PLACE_TOLERANCES[channel.part]
        if channel.kind is Kind.VELOCITY:
            values = turned(rate_of(take.in_world(places)), -take.root[:, 2:]) / _SPEED_TOLERANCES[channel.part]
    return values.reshape(len(take.root), -1) * np.sqrt(channel.weight)


def _phase(contacts: Array) -> Array:
    """Return a point that goes once round a circle with each stride, and is at its centre while standing."""
    stance = contacts[:, 0].astype(float) - contacts[:, 1]
    window = np.hanning(15)
    return np.c_[
        np.convolve(np.pad(stance, 7, "edge"), window / 7, "valid"),
        np.convolve(np.pad(stance, 7, "edge"), np.gradient(window) / 1.4, "valid"),
    ]


def _of_bones(channel: Channel, take: Take, motion: Motion, body: Body) -> Array:
    """Return bones' places, or the ways that they face, relative to the take's root."""
    skeleton, frames = motion.skeleton, take.start + np.arange(len(take.root))
    if channel.part == "BONE" and channel.bone not in skeleton.names:
        raise Refusal(f"the schema asks for a bone named '{channel.bone}', which the character does not have")
    feet = [leg.ankle for leg in body.legs]
    bones = {"HIPS": [body.hips], "TOES": feet, "ANKLES": feet, "HANDS": body.hands, "HEAD": [body.head]}.get(
        channel.part
    )
    forward = turned(np.array([1.0, 0, 0]), heading(skeleton.rest, body.legs)[0])
    values = []
    for bone in bones or [skeleton.names.index(channel.bone)]:
        bone = body.twins[bone] if take.mirrored and body.twins[bone] >= 0 else bone
        place, rotation = (track[frames] for track in motion.world(bone))
        if channel.kind is Kind.HEADING:
            value = quat.rotate(quat.multiply(rotation, quat.inverse(skeleton.rest.world(bone)[1])), forward)
        else:
            value = place - np.c_[take.root[:, :2] * (REFLECT[:2] if take.mirrored else 1), take.floor]
        values.append(turned(value * (REFLECT if take.mirrored else 1), -take.root[:, 2]))
    return np.stack(values, axis=1)


class Travel:
    """A root's track, with its last speed and turn carried on past either end."""

    def __init__(self, root: Array, schema: Sequence[Channel]) -> None:
        self.channels = [channel for channel in schema if channel.is_path]
        self._margin = int(max(abs(offset) for channel in self.channels for offset in channel.offsets) * RATE) + 8
        self._track = np.r_[_beyond(root[::-1], self._margin)[::-1], root, _beyond(root, self._margin)]

    def features(self, frames: Array, seen_from: Array) -> list[Array]:
        """Return each channel's features on the frames, relative to roots that need not be on the track."""
        return [self._channel(channel, frames, seen_from) * np.sqrt(channel.weight) for channel in self.channels]

    def _channel(self, channel: Channel, frames: Array, seen_from: Array) -> Array:
        offsets = np.array(channel.offsets)
        away, at = np.abs(offsets)[:, None], frames[:, None] + self._margin + np.round(offsets * RATE).astype(int)
        track = self._track
        # The further off in time, the less exactly it need match.
        if channel.kind is Kind.PATH_FACING:
            return (track[at, 2] - seen_from[:, 2:]) / (0.19 + 0.33 * away[:, 0] ** 2)
        if channel.kind is Kind.PATH_POSITION:
            values = (track[at, :2] - seen_from[:, None, :2]) / (0.01 + 0.13 * away + 0.29 * away**2)
        elif channel.kind is Kind.PATH_VELOCITY:
            values = (track[at + 1, :2] - track[at - 1, :2]) * RATE / 2 / (0.25 + 0.3 * away)
        else:
            values = (track[at + 4, :2] - 2 * track[at, :2] + track[at - 4, :2]) * (RATE / 4) ** 2 / (1.0 + away)
        return turned(values, -seen_from[:, 2:]).reshape(len(seen_from), -1)


def _beyond(root: Array, frames: int) -> Array:
    recent = min(len(root) - 1, int(0.2 * RATE))
    step = (root[-1] - root[-1 - recent]) / recent
    return root[-1] + accumulate(turned(step, step[2] * (np.arange(frames) + recent / 2)))[1:]
