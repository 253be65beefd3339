"""Turns pixels into icons, which are the only pictures that a panel can show without adding data to the file."""

from typing import Any

import bpy.utils.previews

_collections: dict[str, Any] = {}


def icon_of(name: str, pixels: Any) -> int:
    """Return the icon of (rows, columns, 4) pixels. It replaces the last one of this name."""
    if name not in _collections:
        _collections[name] = bpy.utils.previews.new()
    _collections[name].clear()
    picture = _collections[name].new(name)
    picture.image_size = pixels.shape[1::-1]
    picture.image_pixels_float = pixels.ravel()
    return picture.icon_id


def forget() -> None:
    while _collections:
        bpy.utils.previews.remove(_collections.popitem()[1])
