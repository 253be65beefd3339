"""The version of what is stored in a .blend. Raising it takes a migration, and a file of its own in tests/files."""

import bpy

from . import Refusal

FORMAT = 2


def require_known(item: bpy.types.Object, *formats: int) -> None:
    if max(formats, default=0) > FORMAT:
        raise Refusal(f"'{item.name}' was set up by a newer Arcstride; update the add-on to work on it")
