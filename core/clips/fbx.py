"""Tells whether one node of a binary FBX file moves, without parsing the file.

Blender 4.5's own importer drops the keys of a null that it makes into the armature. The older importer keeps them
but is three times slower, so it is worth knowing whether there were any.
"""

import re
import struct
import zlib

import numpy as np

_ID = rb"L(.{8})"
# A connection of one object to a property of another: a curve to its curve node, or that to the node it animates.
_CONNECTION = re.compile(rb"CS\x02\0\0\0OP" + _ID + _ID + rb"S.\0\0\0(?:Lcl [TR]|d\|[XYZ])", re.DOTALL)
_CURVE = re.compile(rb"\x0eAnimationCurve" + _ID, re.DOTALL)
_VALUES = b"KeyValueFloatf"
_ARRAY_HEADER = struct.Struct("<4xII")  # whether it is compressed, and its length in bytes
_STILL = 0.01  # of the file's units or degrees; exporters' rounding is less


def node_moves(data: bytes, name: str) -> bool:
    """Return whether any take changes the position or the rotation of the node with this name."""
    label = name.encode() + b"\0\x01Model"
    place = data.find(b"S" + struct.pack("<I", len(label)) + label)
    if place < 0:
        return False
    connections, connected = _CONNECTION.findall(data), {data[place - 8 : place]}
    for _ in ("curve nodes", "curves"):
        connected = {child for child, parent in connections if parent in connected}
    curves = (found.end() for found in _CURVE.finditer(data) if found[1] in connected)
    return any(_spread(data, start) > _STILL for start in curves)


def _spread(data: bytes, curve: int) -> float:
    """Return the range of a curve's values, or zero if they cannot be read."""
    try:
        start = data.index(_VALUES, curve) + len(_VALUES)
        is_compressed, length = _ARRAY_HEADER.unpack_from(data, start)
        stored = memoryview(data)[start + _ARRAY_HEADER.size :][:length]
        return float(np.ptp(np.frombuffer(zlib.decompress(stored) if is_compressed else stored, "<f4")))
    except (ValueError, struct.error, zlib.error):
        return 0.0
