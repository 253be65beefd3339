"""Short ways to declare a setting: named, explained, not animatable, and followed by the live line."""

from functools import cache
from math import isfinite
from typing import Any

import bpy
from bpy import props

from .. import Refusal, caches
from ..scene import LAST_FRAME


def changed(settings: bpy.types.PropertyGroup, _: object = None) -> None:
    caches.announce({settings.id_data.session_uid})


def scene_changed(_: object, __: object) -> None:
    caches.store.collider_sets.clear()
    caches.announce(None)


def _field(kind: Any, name: str, tip: str, **more: Any) -> Any:
    overridable = {"override": {"LIBRARY_OVERRIDABLE"}}
    return kind(name=name, description=tip, **({"options": set(), "update": changed} | overridable | more))


def number(name: str, tip: str, default: float, low: float, high: float, **more: Any) -> Any:
    return _field(props.FloatProperty, name, tip, default=default, min=low, max=high, **more)


def whole(name: str, tip: str, default: int, low: int, high: int, **more: Any) -> Any:
    return _field(props.IntProperty, name, tip, default=default, min=low, max=high, **more)


def frame(name: str, tip: str, default: int = 1) -> Any:
    return whole(name, tip, default, -LAST_FRAME, LAST_FRAME)


def switch(name: str, tip: str, default: bool = False, **more: Any) -> Any:
    return _field(props.BoolProperty, name, tip, default=default, **more)


def vector(name: str, tip: str, default: tuple[float, ...], most: float, **more: Any) -> Any:
    return _field(props.FloatVectorProperty, name, tip, default=default, size=len(default), min=-most, max=most, **more)


def choice(name: str, tip: str, items: list[tuple[str, str, str]], **more: Any) -> Any:
    """Files store an item's place in the list, so new items go at the end."""
    return _field(props.EnumProperty, name, tip, items=items, **more)


def text(name: str, tip: str, **more: Any) -> Any:
    return _field(props.StringProperty, name, tip, **more)


def link(name: str, tip: str, to: type = bpy.types.Object, **more: Any) -> Any:
    return _field(props.PointerProperty, name, tip, type=to, **more)


def derived(name: str, tip: str, get: Any, put: Any, **more: Any) -> Any:
    """A number that is worked out from other settings, and typed into them."""
    return props.FloatProperty(name=name, description=tip, get=get, set=put, options=set(), **more)


def require_finite(group: Any, subject: str) -> None:
    """Blender keeps a number within its limits, but lets a script set one that is not a number at all."""
    for name, label, is_array in _numbers(type(group)):
        value = getattr(group, name)
        if not isfinite(sum(value) if is_array else value):
            raise Refusal(f"the {subject}'s {label} is not a finite number")


@cache
def _numbers(kind: Any) -> list[tuple[str, str, bool]]:
    """Derived numbers follow from the stored ones."""
    declared = {name: field for base in kind.__mro__ for name, field in vars(base).get("__annotations__", {}).items()}
    floats = (own for own in kind.bl_rna.properties if own.type == "FLOAT")
    return [
        (own.identifier, own.name, own.is_array) for own in floats if "get" not in declared[own.identifier].keywords
    ]
