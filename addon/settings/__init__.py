"""What Arcstride stores in a .blend. These modules load with the add-on, so they import no numpy."""

import bpy
from bpy.props import CollectionProperty, PointerProperty

from .character import Block, Character, Waypoint
from .clips import BoneMap, Channel, Choice, Clip, ClipSet
from .collider import BakeRecord, Collider
from .throw import Throw

_CLASSES = (BoneMap, Clip, ClipSet, Choice, Channel, Waypoint, Block, Character, BakeRecord, Collider, Throw)
_ON_OBJECTS = {
    "arcstride_throw": PointerProperty(type=Throw),
    "arcstride_collider": PointerProperty(type=Collider),
    "arcstride_bakes": CollectionProperty(type=BakeRecord),
    "arcstride_character": PointerProperty(type=Character),
}


def register() -> None:
    for group in _CLASSES:
        bpy.utils.register_class(group)
    for name, definition in _ON_OBJECTS.items():
        setattr(bpy.types.Object, name, definition)


def unregister() -> None:
    for name in _ON_OBJECTS:
        delattr(bpy.types.Object, name)
    for group in reversed(_CLASSES):
        bpy.utils.unregister_class(group)
