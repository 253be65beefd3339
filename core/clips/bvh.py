"""Reads Biovision hierarchy (BVH) text into a motion, in the file's own units and axes."""

import math
import re
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from ..errors import Refusal
from ..math import quaternions as quat
from ..math.vectors import Array
from ..rig.skeleton import Motion, Skeleton, collapsed

MOST_JOINTS = 2000
_LONGEST_NAME = 63  # bytes; Blender cuts a bone's name off there
_SHORTEST_FRAME, _LONGEST_FRAME = 1e-4, 1  # s
_RATE_TOLERANCE = 5e-4  # of the frame rate; one this close to a whole number is taken as that number
_SCALE_TOLERANCE = 0.01  # scale channels are ignored, with a remark if they differ from 1 by more
_BINARY_PROBE = 100  # characters that are searched for a NUL, which UTF-16 and binary files have
_QUOTED_WORD, _QUOTED_STATEMENT = 20, 30  # the most characters that a refusal quotes
_CHANNELS = [axis + kind for kind in ("position", "rotation", "scale") for axis in "xyz"]
_MOTION = re.compile(r"^[ \t]*MOTION[ \t]*$", re.IGNORECASE | re.MULTILINE)
_TIMING = re.compile(r"\s*Frames\s*:\s*(?P<frames>\S+)\s+Frame\s*Time\s*:[ \t]*(?P<time>\S+)", re.IGNORECASE)


@dataclass
class _Joint:
    name: str
    parent: int
    offset: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])
    tip: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])
    channels: list[str] = field(default_factory=list)


def read(text: str) -> tuple[Motion, list[str]]:
    """Return the motion, and a remark on each fault that did not prevent reading it."""
    if not text.strip():
        raise Refusal("it is empty")
    if "\0" in text[:_BINARY_PROBE]:
        raise Refusal("it is not UTF-8 text; save it again as UTF-8")
    if not text.lstrip().upper().startswith("HIERARCHY"):
        raise Refusal("it is not a BVH file, which starts with HIERARCHY")
    motion_section = _MOTION.search(text)
    if not motion_section:
        raise Refusal("it has no MOTION section")
    joints = _read_joints(text[: motion_section.start()])
    timing = _TIMING.match(text, motion_section.end())
    if not timing:
        raise Refusal("its MOTION section does not give Frames and Frame Time")
    line = text.count("\n", 0, timing.end()) + 1
    frame_time = _number(timing["time"], line)
    if not _SHORTEST_FRAME <= frame_time <= _LONGEST_FRAME:
        raise Refusal(
            f"the frame time on line {line} is {timing['time']}, "
            f"not between {_SHORTEST_FRAME} and {_LONGEST_FRAME} second"
        )
    width = sum(len(joint.channels) for joint in joints)
    rows, remarks = _read_rows(text[timing.end() :], line, width)
    if not remarks and timing["frames"].lstrip("0") != str(len(rows)):
        remarks.append(f"it declares {timing['frames']} frames and has {len(rows)}")
    scales = rows[:, [channel.endswith("scale") for joint in joints for channel in joint.channels]]
    if np.abs(scales - 1).max(initial=0) > _SCALE_TOLERANCE:
        remarks.append("the scaling of its joints was left out")
    return _motion(joints, rows, _rate(frame_time)), remarks


def _rate(frame_time: float) -> float:
    """Return the frame rate. Files round the frame time, as in 0.0333, where a whole rate was meant."""
    rate = 1 / frame_time
    return float(round(rate)) if abs(rate - round(rate)) < _RATE_TOLERANCE * rate else rate


def _number(word: str, line: int) -> float:
    try:
        value = float(word)
    except ValueError:
        value = math.nan
    if math.isfinite(value):
        return value
    if re.fullmatch(r"[-+]?\d*,\d+", word):
        raise Refusal(f"line {line} has a decimal comma ({word}) where BVH needs a point")
    raise Refusal(f"line {line} has '{word[:_QUOTED_WORD]}' where a number belongs")


def _read_joints(header: str) -> list[_Joint]:
    joints: list[_Joint] = []
    open_joints: list[int | None] = []  # None stands for an End Site
    pending: int | None = None  # the joint that the next brace opens
    for line, content in enumerate(header.split("\n"), 1):
        for statement in re.split(r"([{}])", content):
            keyword, *words = statement.split() or [""]
            keyword = keyword.upper()
            current = next((index for index in reversed(open_joints) if index is not None), -1)
            if keyword in ("ROOT", "JOINT"):
                if len(joints) == MOST_JOINTS:
                    raise Refusal(f"it has more than {MOST_JOINTS} joints")
                pending = len(joints)
                joints.append(_Joint(" ".join(words) or "Joint", current))
            elif keyword == "{":
                open_joints.append(pending)
                pending = None
            elif keyword == "}" and open_joints:
                open_joints.pop()
            elif keyword == "OFFSET" and current >= 0 and len(words) == 3:
                offset = [_number(word, line) for word in words]
                if open_joints[-1] is None:
                    joints[current].tip = offset
                else:
                    joints[current].offset = offset
            elif keyword == "CHANNELS" and current >= 0 and {w.lower() for w in words[1:]} <= set(_CHANNELS):
                joints[current].channels = [word.lower() for word in words[1:]]
            elif keyword not in ("", "HIERARCHY", "END"):
                raise Refusal(f"line {line} ('{statement.strip()[:_QUOTED_STATEMENT]}') is not part of a BVH hierarchy")
    if open_joints:
        raise Refusal("a brace in its hierarchy is never closed")
    if not any(joint.channels for joint in joints):
        raise Refusal("it has no animated joints")
    return joints


def _read_rows(text: str, first_line: int, width: int) -> tuple[Array, list[str]]:
    """Return (frames, width) channel values, and any remarks."""
    # Some old files end with the DOS end-of-file character.
    lines = [(number, row) for number, row in enumerate(text.split("\n"), first_line) if row.strip("\x1a \t")]
    remarks = []
    if lines and len(lines[-1][1].split()) < width:
        number, _ = lines.pop()
        remarks.append(f"its last row (line {number}) is cut short and was left out")
    if not lines:
        raise Refusal("it has no frames")
    try:
        rows = np.loadtxt([row for _, row in lines], ndmin=2, comments=None)
        if rows.shape[1] == width and np.isfinite(rows).all():
            return rows, remarks
    except ValueError:
        pass
    # Something is wrong: find the line, to name it.
    for number, row in lines:
        values = [_number(word, number) for word in row.split()]
        if len(values) != width:
            raise Refusal(f"line {number} has {len(values)} values for {width} channels")
    raise Refusal("its frames are not plain numbers")


def _bone_names(names: list[str]) -> tuple[str, ...]:
    """Return names that Blender can give to bones: short enough, and all different.

    A long name loses its beginning, since that is a namespace, and the end tells the joint and its side.
    """
    taken: dict[str, None] = {}  # an ordered set
    for name in names:
        numbered = (f"{name}.{number:03}" if number else name for number in count())
        fitting = (option.encode()[-_LONGEST_NAME:].decode(errors="ignore") for option in numbered)
        taken[next(option for option in fitting if option not in taken)] = None
    return tuple(taken)


def _motion(joints: list[_Joint], rows: Array, rate: float) -> Motion:
    skeleton = Skeleton(
        _bone_names([joint.name for joint in joints]),
        tuple(joint.parent for joint in joints),
        np.array([joint.offset for joint in joints]),
        np.tile(quat.IDENTITY, (len(joints), 1)),
        np.array([joint.tip for joint in joints]),
    )
    columns = iter(rows.T)
    offsets, rotations = [], []
    for joint in joints:
        offset, rotation = np.tile(joint.offset, (len(rows), 1)), quat.IDENTITY[None]
        for channel in joint.channels:
            axis, values = "xyz".index(channel[0]), next(columns)
            if channel.endswith("rotation"):
                rotation = quat.multiply(rotation, quat.about(axis, np.radians(values)))
            elif channel.endswith("position"):
                offset[:, axis] = values
        offsets.append(collapsed(offset))
        rotations.append(collapsed(rotation))
    return Motion(skeleton, rate, len(rows), offsets, rotations)
