"""Blender's own arrays, seen in place.

Where `foreach_get` goes through a function for each item, it is ten times slower than this. `tests/test_memory.py`
checks each layout on every version.
"""

import ctypes
from typing import Any

import numpy as np

from ..core.math.vectors import Array

_MEMORY = ctypes.c_char * 2**40


def view(collection: Any, record: np.dtype) -> Array:
    """Use it at once, and never keep it."""
    count = len(collection)
    memory: Any = _MEMORY.from_address(collection[0].as_pointer()) if count else b""
    return np.frombuffer(memory, record, count)
