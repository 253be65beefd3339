"""Computes the pose features and the trajectory features that a schema asks for.

Each feature is divided by a fixed tolerance: the difference that is just noticeable on a body of adult size.
Unlike normalizing by a database's standard deviation, that makes costs comparable between clips and databases.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..clips.key_joints import KeyJoints
from ..clips.mirroring import mirrored_bone_track
from ..clips.segments import ClipSegment
from ..errors import Refusal
from ..math import quaternions as quat
from ..math.filters import RATE, accumulate, derivative
from ..math.vectors import Array, rotate_z, to_complex
from ..rig.body import FORWARD, BodyPlan, heading
from ..rig.skeleton import Motion
from .schema import Channel, Kind


class _PartTolerance(NamedTuple):
    position: float | tuple[float, float, float]  # m, for all axes or for each
    velocity: float  # m/s


class _GrowingTolerance(NamedTuple):
    """A polynomial in a sample's distance from the present, in seconds. Far samples need match less closely."""

    constant: float
    linear: float = 0.0
    quadratic: float = 0.0

    def at(self, seconds: Array) -> Array:
        return self.constant + self.linear * seconds + self.quadratic * seconds**2


_PART_TOLERANCES = {
    "HIPS": _PartTolerance(position=0.03, velocity=0.25),
    "TOES": _PartTolerance(position=0.1, velocity=0.9),
    "ANKLES": _PartTolerance(position=(0.14, 0.14, 0.07), velocity=0.9),
    "HANDS": _PartTolerance(position=0.16, velocity=1.2),
    "HEAD": _PartTolerance(position=0.08, velocity=0.4),
    "BONE": _PartTolerance(position=0.12, velocity=1.0),
}
_TRAJECTORY_TOLERANCES = {
    Kind.PATH_POSITION: _GrowingTolerance(0.01, linear=0.13, quadratic=0.29),  # m
    Kind.PATH_FACING: _GrowingTolerance(0.19, quadratic=0.33),  # rad
    Kind.PATH_VELOCITY: _GrowingTolerance(0.25, linear=0.3),  # m/s
    Kind.PATH_ACCELERATION: _GrowingTolerance(1.0, linear=1.0),  # m/s²
}
_HEADING_TOLERANCE = 0.3  # of a unit vector, so about radians
_CONTACT_TOLERANCE = 1.2  # of a contact, which is 0 or 1
_PHASE_TOLERANCE = 2.0  # of a point on a circle of about unit radius

_PHASE_RADIUS = 7  # frames either side over which contacts are smoothed into a phase
_PHASE_RATE_SCALE = 1.4  # divides the phase's rate of change, to make its two coordinates about equal in range
_ACCELERATION_SPAN = 4  # frames either side, for the finite difference
_EXTRA_MARGIN = 8  # frames extrapolated beyond the furthest sample, for finite differences and rounding
_EXTRAPOLATION_BASE = int(0.2 * RATE)  # frames at each end of a track whose mean velocity is continued


def pose_features(channel: Channel, segment: ClipSegment, motion: Motion, body: BodyPlan) -> Array:
    """Return a pose channel's weighted features, as (frames, features). `motion` is the segment's whole clip."""
    if channel.kind is Kind.PHASE:
        values = np.c_[segment.contacts / _CONTACT_TOLERANCE, _phase(segment.contacts, body) / _PHASE_TOLERANCE]
    elif channel.kind is Kind.HEADING:
        values = _of_bones(channel, segment, motion, body) / _HEADING_TOLERANCE
    else:
        if channel.part == "BONE":
            positions = _of_bones(channel, segment, motion, body)
        else:
            positions = _of_part(segment.joints, channel.part)
        tolerance = _PART_TOLERANCES[channel.part]
        if channel.kind is Kind.VELOCITY:
            world_velocities = derivative(segment.in_world(positions))
            values = rotate_z(world_velocities, -segment.root[:, 2:]) / tolerance.velocity
        else:
            values = positions / tolerance.position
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


def _phase(contacts: Array, body: BodyPlan) -> Array:
    """Return the gait phase of the first pair of legs, as (frames, 2).

    It is a point that goes once round a circle with each stride, and is at the centre while standing.
    """
    left, right = body.leg_pairs[0]
    stance_side = np.pad(contacts[:, left].astype(float) - contacts[:, right], _PHASE_RADIUS, "edge")
    window = np.hanning(2 * _PHASE_RADIUS + 1)  # its sum is its radius
    smoothed = np.convolve(stance_side, window / _PHASE_RADIUS, "valid")
    rate = np.convolve(stance_side, np.gradient(window) / _PHASE_RATE_SCALE, "valid")
    return np.c_[smoothed, rate]


def _of_bones(channel: Channel, segment: ClipSegment, motion: Motion, body: BodyPlan) -> Array:
    """Return the positions, or the facing directions, of a channel's bones in the root's axes: (frames, bones, 3)."""
    frames = segment.start + np.arange(len(segment.root))
    root_positions = np.c_[segment.root[:, :2], segment.floor]
    is_heading = channel.kind is Kind.HEADING

    def track_of(bone: int) -> Array:
        return _facings(bone, motion, body, frames) if is_heading else motion.world(bone)[0][frames]

    values = []
    for bone in _bones_of(channel, motion, body):
        track = mirrored_bone_track(track_of, bone, body) if segment.mirrored else track_of(bone)
        in_world_axes = track if is_heading else track - root_positions
        values.append(rotate_z(in_world_axes, -segment.root[:, 2]))
    return np.stack(values, axis=1)


def _bones_of(channel: Channel, motion: Motion, body: BodyPlan) -> Sequence[int]:
    if channel.part != "BONE":
        feet = [leg.ankle for leg in body.legs]
        parts = {"HIPS": [body.hips], "TOES": feet, "ANKLES": feet, "HANDS": body.hands, "HEAD": [body.head]}
        return parts[channel.part]
    if channel.bone not in motion.skeleton.names:
        raise Refusal(f"the schema asks for a bone named '{channel.bone}', which the character does not have")
    return [motion.skeleton.names.index(channel.bone)]


def _facings(bone: int, motion: Motion, body: BodyPlan, frames: Array) -> Array:
    """Return the world directions of the axis of a bone that points forward at rest."""
    rest = motion.skeleton.rest
    forward = rotate_z(FORWARD, heading(rest, body.legs)[0])
    from_rest = quat.multiply(motion.world(bone)[1][frames], quat.inverse(rest.world(bone)[1]))
    return quat.rotate(from_rest, forward)


class TrajectoryFeatures:
    """The trajectory features of each frame of a root track, which is (frames, 3): x, y and heading.

    The columns hold planar vectors first, as x and y, and then facing angles.
    """

    def __init__(self, root: Array, schema: Sequence[Channel]) -> None:
        channels = [channel for channel in schema if channel.is_path]
        channels.sort(key=lambda channel: channel.kind is Kind.PATH_FACING)
        furthest = max(abs(offset) for channel in channels for offset in channel.offsets)
        margin = int(furthest * RATE) + _EXTRA_MARGIN
        track = np.r_[_extrapolated(root[::-1], margin)[::-1], root, _extrapolated(root, margin)]
        frames = margin + np.arange(len(root))[:, None]

        blocks, shift_gains, angle_gains = [], [np.zeros(0)], [np.zeros(0)]
        for channel in channels:
            gains = np.sqrt(channel.weight) / _TRAJECTORY_TOLERANCES[channel.kind].at(np.abs(channel.offsets))
            blocks.append((_samples(channel, track, frames) * gains).view(float))
            if channel.kind is Kind.PATH_FACING:
                angle_gains.append(gains)
            elif channel.kind is Kind.PATH_POSITION:
                shift_gains.append(gains)
            else:
                shift_gains.append(np.zeros_like(gains))  # a shift of the root changes no velocity or acceleration
        self.values = np.hstack(blocks, dtype=np.float32)
        self.columns = columns_of(channels, blocks)
        self._shift_gains = np.concatenate(shift_gains)
        self._angle_gains = np.concatenate(angle_gains)

    def relative_to(self, frame: int, shifts: Array, angles: Array) -> Array:
        """Return a frame's features relative to roots that are off the track, as (roots, features).

        Each root is shifted from the track's by a complex number, in that root's axes, and rotated by an angle.
        """
        on_track = self.values[frame]
        first_angle = 2 * len(self._shift_gains)
        shifted = on_track[:first_angle].view(np.complex64) - shifts[:, None] * self._shift_gains
        result = np.empty((len(angles), len(on_track)), np.float32)
        result[:, :first_angle] = (shifted * np.exp(-1j * angles)[:, None]).view(float)
        result[:, first_angle:] = on_track[first_angle:] - angles[:, None] * self._angle_gains
        return result


def columns_of(channels: Sequence[Channel], blocks: Sequence[Array]) -> dict[Channel, slice]:
    """Return each channel's columns, once the channels' blocks of features are stacked side by side."""
    columns, start = {}, 0
    for channel, block in zip(channels, blocks, strict=True):
        columns[channel] = slice(start, start + block.shape[1])
        start += block.shape[1]
    return columns


def _samples(channel: Channel, track: Array, frames: Array) -> Array:
    """Return a trajectory channel's samples in each frame's root axes, as (frames, offsets). Vectors are complex."""
    positions, headings = to_complex(track), track[:, 2]
    at = frames + np.round(np.array(channel.offsets) * RATE).astype(int)
    if channel.kind is Kind.PATH_FACING:
        return headings[at] - headings[frames]
    if channel.kind is Kind.PATH_POSITION:
        vectors = positions[at] - positions[frames]
    elif channel.kind is Kind.PATH_VELOCITY:
        vectors = (positions[at + 1] - positions[at - 1]) * RATE / 2
    else:
        span = _ACCELERATION_SPAN
        vectors = (positions[at + span] - 2 * positions[at] + positions[at - span]) * (RATE / span) ** 2
    return vectors * np.exp(-1j * headings[frames])


def _extrapolated(root: Array, frames: int) -> Array:
    """Return frames that continue a root track at its final speed and turn rate."""
    base = min(len(root) - 1, _EXTRAPOLATION_BASE)
    step = (root[-1] - root[-1 - base]) / base
    angles = step[2] * (np.arange(frames) + base / 2)
    return root[-1] + accumulate(rotate_z(step, angles))[1:]
