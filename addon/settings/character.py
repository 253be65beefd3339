"""A character's settings, `armature.arcstride_character`."""

import bpy
from bpy.props import CollectionProperty

from .fields import frame, link, number, scene_changed, switch, whole


class Clip(bpy.types.PropertyGroup):
    action: link("Action", "The clip's keys", bpy.types.Action)
    fps: number("Frame Rate", "How many of the action's frames make a second", 24, 0.01, 10_000)
    enabled: switch("Use", "Search this clip", True)
    mirror: switch("Mirror", "Also search this clip with left and right swapped", True)


class Character(bpy.types.PropertyGroup):
    format: whole("Format", "The version of these settings; zero before the first clip", 0, 0, 1000, options={"HIDDEN"})
    clips: CollectionProperty(type=Clip, override={"LIBRARY_OVERRIDABLE", "USE_INSERTION"})
    active_clip: whole("Active Clip", "The clip whose settings are shown", 0, 0, 1_000_000)
    path: link("Path", "The curve to walk along", poll=lambda _, item: item.type == "CURVE", update=scene_changed)
    speed: number("Speed", "The cruising speed", 1.2, 0.001, 1e5, unit="VELOCITY")
    start_frame: frame("Start Frame", "The frame on which the walk begins")
