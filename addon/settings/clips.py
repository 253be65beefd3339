"""A character's clips, the databases that group them, the chooser, and the schema."""

from math import pi
from typing import Any

import bpy

from ...core.rig.roles import ROLES
from .fields import choice, link, number, switch, text, whole


class Clip(bpy.types.PropertyGroup):
    action: link("Action", "The clip's keys", bpy.types.Action)
    key: whole("Key", "What a stored plan knows this clip by", 0, 0, 2**31 - 1, options={"HIDDEN"})
    source: link("Skeleton", "The armature that the action plays on, if not the character")
    found: text("File", "What the clip's file was found to have")
    turn: number(
        "Facing", "Added to the way that the pelvis faces, for a stance that is side-on", 0, -pi, pi, subtype="ANGLE"
    )
    floor: choice(
        "Floor",
        "Where the clip's floor is",
        [
            ("AUTO", "Follow Feet", "Under the planted feet, however it tilts"),
            ("LEVEL", "Level", "At one height throughout"),
        ],
    )
    fps: number("Frame Rate", "How many of the action's frames make a second", 24, 1, 10_000)
    enabled: switch("Use", "Search this clip", True)
    mirror: switch("Mirror", "Also search this clip with left and right swapped", True)
    loop: choice(
        "Loop",
        "Whether the clip's last frame is its first again",
        [
            ("AUTO", "Detect", "It loops if it ends on the pose that it began with"),
            ("ON", "Yes", ""),
            ("OFF", "No", ""),
        ],
    )
    tags: text("Tags", "Words, separated by commas, that a waypoint or the chooser can ask for")
    bias: number(
        "Cost Bias",
        "Above zero it is chosen less, and below zero more; a good match costs about one",
        0,
        -100,
        100,
        soft_min=-5,
        soft_max=20,
    )
    excluded: text("Excluded", "Frames of the action that are never played, such as 1-12, 80-95")
    no_entry: text("No Entry", "Frames of the action that may be played through but not jumped to, such as 30-45")
    database: text("Database", "The database that the clip belongs to; with none, it belongs to all")


class ClipSet(bpy.types.PropertyGroup):
    enabled: switch("Use", "Search this database's clips", True)
    bias: number("Cost Bias", "Added to the cost of each of its clips", 0, -100, 100, soft_min=-5, soft_max=20)


class Choice(bpy.types.PropertyGroup):
    """A row of the chooser. The first row whose conditions all hold picks the database."""

    database: text("Database", "The database to search where this row holds")
    slowest: number("Speed From", "The row holds from this cruising speed up", 0, 0, 1e5, unit="VELOCITY")
    fastest: number(
        "Speed To", "The row holds up to this cruising speed; zero sets no limit", 0, 0, 1e5, unit="VELOCITY"
    )
    tag: text("Tag", "The row holds where a waypoint asks for this tag")
    custom: text("Property", "The name of a custom property of the armature object, which may be keyed")
    least: number("Value From", "The row holds while the property is at least this", 0.5, -1e9, 1e9)
    most: number("Value To", "The row holds while the property is at most this", 1, -1e9, 1e9)


class Channel(bpy.types.PropertyGroup):
    kind: choice(
        "Compare",
        "What this channel compares",
        [
            ("PATH_POSITION", "Path Position", "Where the body is at other times"),
            ("PATH_FACING", "Path Facing", "Which way the body faces at other times"),
            ("PATH_VELOCITY", "Path Velocity", "How the body travels at other times"),
            ("PATH_ACCELERATION", "Path Acceleration", "How its travel changes at other times"),
            ("POSITION", "Position", "Where a part of the body is"),
            ("VELOCITY", "Velocity", "How a part of the body moves"),
            ("HEADING", "Heading", "Which way a part of the body faces"),
            ("PHASE", "Gait Phase", "Which feet are down, and how far the stride has got"),
        ],
    )
    weight: number("Weight", "How much this channel counts", 1, 0, 1000, soft_max=5)
    offsets: text(
        "Times", "Seconds from now, separated by commas; negative ones are in the past", default="0.17, 0.4, 0.8"
    )
    part: choice(
        "Of",
        "The part of the body",
        [(name.upper(), name, "") for name in ("Hips", "Toes", "Ankles", "Hands", "Head")]
        + [("BONE", "Bone", "Any bone")],
    )
    bone: text("Bone", "The bone to compare")


def role_label(role: str) -> str:
    return role.replace("_left", " L").replace("_right", " R").replace("_", " ").title()


def _bone_names(bones: bpy.types.PropertyGroup, _: object, __: str) -> list[str]:
    rig: Any = bones.id_data
    return rig.data.bones.keys() if rig.type == "ARMATURE" else []


class BoneMap(bpy.types.PropertyGroup):
    __annotations__ = {
        role: text(role.replace("_", " ").title(), "The bone for this part; if empty, it is found", search=_bone_names)
        for role in ROLES
    }
