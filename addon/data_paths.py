"""Reads and sets the property at an F-curve's data path."""

from typing import Any

import bpy


def _split(owner: bpy.types.ID, path: str) -> tuple[Any, str, bool]:
    """Return the struct that holds the property, the property's name, and whether it is a custom property."""
    is_custom = path.endswith('"]')
    if is_custom:
        holder_path, _, name = path.removesuffix('"]').rpartition('["')
    else:
        holder_path, _, name = path.rpartition(".")
    holder = owner.path_resolve(holder_path) if holder_path else owner
    return holder, bpy.utils.unescape_identifier(name), is_custom


def read(owner: bpy.types.ID, path: str) -> Any:
    """Return a copy of the property's value, or None if its bone or modifier no longer exists."""
    try:
        value = owner.path_resolve(path)
    except ValueError:
        return None
    if isinstance(value, str) and path.endswith('"]'):  # a custom enum, such as Rigify's, is stored as an integer
        holder, name, _ = _split(owner, path)
        return holder[name]
    return value if isinstance(value, bool | int | float | str) else tuple(value)


def write(owner: bpy.types.ID, path: str, value: object) -> None:
    holder, name, is_custom = _split(owner, path)
    if is_custom:
        holder[name] = value
        owner.update_tag()
    else:
        setattr(holder, name, value)
