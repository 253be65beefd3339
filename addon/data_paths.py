"""Reads and sets the property at an F-curve's data path."""

from typing import Any

import bpy


def _split(owner: bpy.types.ID, path: str) -> tuple[Any, str, bool]:
    """Return what holds the property, its name, and whether it is a custom one."""
    is_custom = path.endswith('"]')
    holder, _, name = path[:-2].rpartition('["') if is_custom else path.rpartition(".")
    return owner.path_resolve(holder) if holder else owner, bpy.utils.unescape_identifier(name), is_custom


def read(owner: bpy.types.ID, path: str) -> Any:
    """Return None for a bone or a modifier that is gone."""
    try:
        value = owner.path_resolve(path)
    except ValueError:
        return None
    if isinstance(value, str) and path.endswith('"]'):  # a custom choice, such as Rigify's, is stored as its number
        holder, name, _ = _split(owner, path)
        return holder[name]
    return value if isinstance(value, bool | int | float | str) else tuple(value)


def write(owner: bpy.types.ID, path: str, value: Any) -> None:
    holder, name, is_custom = _split(owner, path)
    if is_custom:
        holder[name] = value
        owner.update_tag()
    else:
        setattr(holder, name, value)
