"""The version of the data stored in a .blend. A new version needs a migration, and a sample file in tests/files."""

import bpy

from . import Refusal

FORMAT = 2


def require_known(item: bpy.types.Object, *formats: int) -> None:
    """Refuse an object if any of its stored format versions is newer than this add-on's."""
    if max(formats, default=0) > FORMAT:
        raise Refusal(f"'{item.name}' was set up by a newer Arcstride; update the add-on to work on it")
